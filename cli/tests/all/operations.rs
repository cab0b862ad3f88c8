//! Native code has its own version of most operations. Each is held to the runtime's, on awkward values.

use irtool::ir::{Atom, Op, Operand, Type};
use irtool::runtime::{Plain, Trap, Value, ops};

use crate::support::{parse, ways};

fn samples() -> Vec<Value> {
    let ints = [0, 1, -1, 2, 7, -7, (1 << 47) - 1, 1 << 47, -(1 << 47), -(1 << 47) - 1, i64::MAX, i64::MIN];
    let sizes = [
        0.0,
        5e-324,
        0.1,
        0.3,
        0.49999999999999994,
        0.5,
        1.0,
        2.5,
        9.0,
        10.0,
        49.0,
        140737488355327.0,
        140737488355328.0,
        2f64.powi(51),
        4503599627370497.0,
        2f64.powi(63),
        1e300,
    ];
    let nums = sizes.into_iter().chain([f64::MAX, f64::INFINITY]).flat_map(|size| [size, -size]).chain([f64::NAN]);
    let texts = ["", " ", "7", "x", "X", "é", "\0", "  ", " 12 ", "1e999", "word"];
    (ints.map(Value::from).into_iter())
        .chain(nums.map(Value::from))
        .chain(texts.map(Value::from))
        .chain([Value::UNIT, true.into(), false.into()])
        .collect()
}

/// Tells 0 from -0, and text from numbers.
fn describe(outcome: Result<Value, Trap>) -> String {
    match outcome {
        Ok(value) => {
            format!("{:?} {value} {:?}", value.typ(), value.as_num().filter(|n| !n.is_nan()).map(f64::to_bits))
        }
        Err(trap) => format!("trap: {}", trap.message()),
    }
}

const UNIONS: [&str; 22] = [
    "any",
    "unit",
    "bool",
    "true",
    "int",
    "small",
    "wide",
    "num",
    "ordered",
    "finite|nan",
    "inf|str",
    "str",
    "int|num",
    "natural",
    "whole",
    "unsigned",
    "plus|minus_inf",
    "negative|plus_inf|str",
    "minus|nan",
    "num|empty",
    "ordered|empty",
    "text",
];

type Definition = dyn Fn(&mut [Value]) -> Result<Value, Trap>;

struct Case {
    params: Vec<&'static str>,
    rhs: String,
    expected: Box<Definition>,
}

fn type_named(name: &str) -> Type {
    parse(&format!("func @f(%a: {name}) -> unit {{\n return\n}}"))
        .module
        .symbols
        .funcs
        .values()
        .next()
        .unwrap()
        .signature
        .params[0]
}

/// One function for each case, called with every sample that fits.
fn check(cases: Vec<Case>) {
    let text = cases.iter().enumerate().map(|(index, case)| {
        let params: Vec<String> = case.params.iter().enumerate().map(|(at, typ)| format!("%p{at}: {typ}")).collect();
        format!("func @f{index}({}) -> any {{\n %r: any = {}\n return %r\n}}\n", params.join(", "), case.rhs)
    });
    let (program, samples) = (parse(&text.collect::<String>()), samples());
    for way in ways() {
        let compiled = way.compile(&program);
        for (case, (id, decl)) in cases.iter().zip(&program.module.symbols.funcs) {
            let lists = decl.signature.params.iter().fold(vec![vec![]], |lists: Vec<Vec<Value>>, &typ| {
                let fitting = samples.iter().filter(|sample| sample.typ().is_within(typ));
                fitting
                    .flat_map(|sample| lists.iter().map(|list| [list, std::slice::from_ref(sample)].concat()))
                    .collect()
            });
            assert!(!lists.is_empty());
            for mut arguments in lists {
                let shown: Vec<String> = arguments.iter().map(Value::to_string).collect();
                let actual = describe(compiled.machine().call(id, arguments.clone(), &mut Plain(&mut Vec::new())));
                assert_eq!(
                    actual,
                    describe((case.expected)(&mut arguments)),
                    "{} of {:?} {shown:?} on {way}",
                    case.rhs,
                    case.params
                );
            }
        }
    }
}

#[test]
fn operations_on_values_agree_with_the_runtime() {
    let mut cases = Vec::new();
    for &op in Op::ALL.iter().filter(|&&op| op.info().facts.effects.difference(irtool::ir::Effects::TRAPS).is_empty()) {
        let signatures: Vec<Vec<&str>> = match (op, op.info().operands) {
            (Op::Is | Op::Cast | Op::Assume | Op::Poll | Op::Frame | Op::FrameFor, _) => continue,
            (Op::ToInt, _) => ["num", "whole"].map(|typ| vec![typ]).into(),
            (Op::StrKey | Op::WordKey, _) => ["any", "str"].map(|typ| vec![typ]).into(),
            (Op::Select, _) => ["small", "finite"].map(|typ| vec![typ, typ, "bool"]).into(),
            (Op::Same, _) => ["any", "num", "int", "str", "unit", "bool"]
                .iter()
                .flat_map(|&typ| [vec![typ, "any"], vec![typ; 2]])
                .collect(),
            (_, operands @ [Operand::Number, ..]) => {
                ["int", "num", "finite"].map(|typ| vec![typ; operands.len()]).into()
            }
            (_, [Operand::Anything | Operand::AnythingConsumed, rest @ ..]) => {
                UNIONS.map(|typ| [vec![typ], vec!["num"; rest.len()]].concat()).into()
            }
            (_, operands) => {
                let accepts = |operand: &Operand, name| {
                    [Operand::Of, Operand::Consumed].map(|kind| kind(type_named(name))).contains(operand)
                };
                vec![
                    operands
                        .iter()
                        .map(|operand| UNIONS.into_iter().find(|name| accepts(operand, name)).unwrap())
                        .collect(),
                ]
            }
        };
        for params in signatures {
            let rhs = format!("{} {}", op.info().name, ["%p0", "%p1", "%p2"][..params.len()].join(", "));
            cases.push(Case { params, rhs, expected: Box::new(move |arguments| ops::eval(op, arguments).unwrap()) });
        }
    }
    check(cases);
}

/// Constants take other paths in folding, in type prediction and in both code generators.
#[test]
fn arithmetic_with_a_constant_agrees_with_the_runtime() {
    let ints = ["0", "1", "-1", "7", "8"].map(|text| ("int", text, Value::from(text.parse::<i64>().unwrap())));
    let nums = ["0.0", "-1.0", "0.5", "2.0", "3.0", "256.0", "1e289", "1e308", "inf"];
    let nums = nums
        .into_iter()
        .flat_map(|text| ["num", "finite"].map(|typ| (typ, text, Value::from(text.parse::<f64>().unwrap()))));
    let mut cases = Vec::new();
    for (typ, text, constant) in ints.into_iter().chain(nums) {
        for op in [Op::Add, Op::Mul, Op::Div, Op::Rem] {
            let constant = constant.clone();
            let expected = Box::new(move |arguments: &mut [Value]| {
                ops::eval(op, &mut [arguments[0].clone(), constant.clone()]).unwrap()
            });
            cases.push(Case { params: vec![typ], rhs: format!("{} %p0, {text}", op.info().name), expected });
        }
    }
    check(cases);
}

/// Whatever an operation gives on the samples must lie within the type that is predicted from theirs.
#[test]
fn predicted_types_hold_what_arithmetic_gives() {
    let module = parse("func @f(%a: num, %b: num) -> unit {\n return\n}").module;
    let scope = module.scope(module.bodies.ids()[0]);
    let nums: Vec<Value> = samples().into_iter().filter(|sample| sample.as_num().is_some()).collect();
    let values = [0, 1].map(|index| Atom::Value(scope.function.params()[index]));
    for (a, b) in nums.iter().flat_map(|a| nums.iter().map(move |b| (a, b))) {
        let constant = Atom::from(b.as_num().unwrap());
        let type_of = |atom: Atom| if atom == values[0] { a.typ() } else { b.typ() };
        let unary = [Op::Neg, Op::Abs, Op::Floor, Op::Ceil, Op::Round, Op::Sqrt].map(|op| (op, vec![values[0]]));
        let operands = [values, [values[0], constant], [constant, values[0]], [values[0]; 2]];
        let binary = [Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Rem].map(|op| operands.map(|pair| (op, pair.to_vec())));
        for (op, atoms) in unary.into_iter().chain(binary.into_iter().flatten()) {
            let mut given: Vec<Value> =
                atoms.iter().map(|&atom| if atom == values[0] { a } else { b }.clone()).collect();
            let result = ops::eval(op, &mut given).unwrap().unwrap();
            let predicted = scope.result_type_given(op, &atoms, Type::ANY, type_of);
            assert!(result.typ().is_within(predicted), "{op:?} {atoms:?} of {a} and {b} gives {result}");
        }
    }
}

#[test]
fn type_tests_agree_with_the_runtime() {
    let pairs = UNIONS.into_iter().flat_map(|have| UNIONS.map(|wanted| (have, wanted)));
    let cases = pairs.map(|(have, name)| {
        let wanted = type_named(name);
        let expected = Box::new(move |arguments: &mut [Value]| Ok(arguments[0].typ().is_within(wanted).into()));
        Case { params: vec![have], rhs: format!("is %p0, {name}"), expected }
    });
    check(cases.collect());
}
