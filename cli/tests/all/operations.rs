//! Native code has its own version of most operations. Each is held to the runtime's, on awkward values.

use irtool::ir::text::parse_int;
use irtool::ir::{Atom, Op, Operand, Type};
use irtool::random::edge_values::{HALVES, NAN_ENCODINGS, SINGLES};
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

/// The limits of 32-bit integers, shift counts and singles, and the encodings of NaNs. A case has them if it takes only
/// unboxed numbers.
fn narrow_samples() -> impl Iterator<Item = Value> {
    let ints = HALVES
        .into_iter()
        .chain([63, 64, -32, -0x8000_0000, 1 << 32])
        .chain(NAN_ENCODINGS.into_iter().step_by(3).map(u64::cast_signed));
    ints.map(Value::from).chain(SINGLES.map(Value::from))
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
    /// The right-hand side of the result, after those of any values `%0`, `%1` and so on, with `; ` between them.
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
        let mut steps: Vec<&str> = case.rhs.split("; ").collect();
        let last = steps.pop().unwrap();
        let earlier: String = steps.iter().enumerate().map(|(at, step)| format!(" %{at}: {step}\n")).collect();
        format!("func @f{index}({}) -> any {{\n{earlier} %r: any = {last}\n return %r\n}}\n", params.join(", "))
    });
    let (program, plain) = (parse(&text.collect::<String>()), samples());
    let numbers: Vec<Value> = plain.iter().cloned().chain(narrow_samples()).collect();
    let ways = ways();
    let compiled: Vec<_> = ways.iter().map(|way| way.compile(&program)).collect();
    for (case, (id, decl)) in cases.iter().zip(&program.module.symbols.funcs) {
        let samples = if case.params.iter().all(|typ| ["int", "num"].contains(typ)) { &numbers } else { &plain };
        let lists = decl.signature.params.iter().fold(vec![vec![]], |lists: Vec<Vec<Value>>, &typ| {
            let fitting = samples.iter().filter(|sample| sample.typ().is_within(typ));
            fitting.flat_map(|sample| lists.iter().map(|list| [list, std::slice::from_ref(sample)].concat())).collect()
        });
        assert!(!lists.is_empty());
        for arguments in lists {
            let shown: Vec<String> = arguments.iter().map(Value::to_string).collect();
            let expected = describe((case.expected)(&mut arguments.clone()));
            for (way, compiled) in ways.iter().zip(&compiled) {
                let actual = describe(compiled.machine().call(id, arguments.clone(), &mut Plain(&mut Vec::new())));
                assert_eq!(actual, expected, "{} of {:?} {shown:?} on {way}", case.rhs, case.params);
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
            (Op::Select, _) => {
                let pairs = [["small"; 2], ["finite"; 2], ["bool"; 2], ["unit"; 2], ["str"; 2], ["int", "inf|str"]];
                pairs.map(|[if_true, if_false]| vec![if_true, if_false, "bool"]).into()
            }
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

/// A case of several steps, such as `int = add %p0, %p1; bit_and %0, 255`, whose constants are integers.
fn chain(params: [&'static str; 2], rhs: String) -> Case {
    let steps = rhs.clone();
    let expected = move |arguments: &mut [Value]| {
        let mut results: Vec<Value> = Vec::new();
        for step in steps.split("; ") {
            let (name, operands) = step.rsplit("= ").next().unwrap().split_once(' ').unwrap();
            let operand = |word: &str| match (word.strip_prefix("%p"), word.strip_prefix('%')) {
                (Some(index), _) => arguments[index.parse::<usize>().unwrap()].clone(),
                (_, Some(index)) => results[index.parse::<usize>().unwrap()].clone(),
                _ => parse_int(word).unwrap().into(),
            };
            let mut operands: Vec<Value> = operands.split(", ").map(operand).collect();
            results.push(ops::eval(Op::named(name).unwrap(), &mut operands).unwrap()?);
        }
        Ok(results.pop().unwrap())
    };
    Case { params: params.into(), rhs, expected: Box::new(expected) }
}

/// The back ends compute these in 32-bit registers.
#[test]
fn narrow_arithmetic_agrees_with_the_runtime() {
    let unsigned = "int = bit_and %p0, 0xffffffff; int = bit_and %p1, 0xffffffff";
    let signed = "int = sign_extend %p0, 32; int = sign_extend %p1, 32";
    let mixed = "int = sign_extend %p0, 16; int = bit_and %p1, 31";
    let counted = "int = bit_and %p0, 0xffffffff; int = bit_and %p1, 31";
    let mut cases = Vec::new();
    for (extensions, names) in [
        (unsigned, "add sub mul bit_xor div_unsigned rem_unsigned div shift_left rotate32"),
        (signed, "div rem div_unsigned"),
        (mixed, "shift_right shift_right_unsigned rem"),
        (counted, "shift_left shift_right shift_right_unsigned"),
    ] {
        let masked = |name| format!("{extensions}; int = {name} %0, %1; bit_and %2, 0xffffffff");
        let compared = ["lt", "eq", "below"].map(|name| format!("{extensions}; {name} %0, %1"));
        cases.extend(names.split(' ').map(masked).chain(compared).map(|rhs| chain(["int"; 2], rhs)));
    }
    for name in ["add", "sub", "mul", "div", "min", "max", "copy_sign"] {
        let rounded = format!("num = to_single %p0; num = to_single %p1; num = {name} %0, %1; to_single %2");
        cases.push(chain(["num"; 2], rounded));
    }
    for (decode, encode) in [("from_bits", "to_bits"), ("from_bits32", "to_bits32")] {
        for step in ["add %0, %1", "min %0, %1", "copy_sign %0, %1", "neg %0", "sqrt %0", "round_even %0"] {
            cases.push(chain(["int"; 2], format!("num = {decode} %p0; num = {decode} %p1; num = {step}; {encode} %2")));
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
    let nums: Vec<Value> =
        samples().into_iter().chain(narrow_samples()).filter(|sample| sample.as_num().is_some()).collect();
    let values = [0, 1].map(|index| Atom::Value(scope.function.params()[index]));
    for (a, b) in nums.iter().flat_map(|a| nums.iter().map(move |b| (a, b))) {
        let constant = Atom::from(b.as_num().unwrap());
        let type_of = |atom: Atom| if atom == values[0] { a.typ() } else { b.typ() };
        let unary =
            [Op::Neg, Op::Abs, Op::Floor, Op::Ceil, Op::Round, Op::Sqrt, Op::Trunc, Op::RoundEven, Op::ToSingle]
                .map(|op| (op, vec![values[0]]));
        let operands = [values, [values[0], constant], [constant, values[0]], [values[0]; 2]];
        let binary = [Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Rem, Op::Min, Op::Max, Op::CopySign]
            .map(|op| operands.map(|pair| (op, pair.to_vec())));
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
