//! Typed externs, the externs that a toolchain offers, and the effects `argmem` and `commutes`.

use irtool::frontends::RunOptions;
use irtool::ir::{Effects, Module, Op, Type, text};
use irtool::passes::Step;
use irtool::runtime::{Extern, HeapCounts, List, Plain, Trap, Value, link};
use irtool::{CheckOptions, Pipeline, Program, Toolchain};

use crate::forms::assert_round_trips;
use crate::support::{Way, lower, parse};

fn toolchain(externs: impl IntoIterator<Item = Extern>) -> Toolchain {
    externs.into_iter().fold(Toolchain::default(), Toolchain::with_extern)
}

/// A module with two entry points that pass their parameters to the extern. One does so in a cold block.
fn wrapper(offer: &Extern) -> Program {
    let symbols = Module::default().symbols;
    let types: Vec<String> = offer.signature.params.iter().map(|&typ| symbols.show(typ).to_string()).collect();
    let names: Vec<String> = (0..types.len()).map(|index| format!("%p{index}")).collect();
    let params: Vec<String> = names.iter().zip(&types).map(|(name, typ)| format!("{name}: {typ}")).collect();
    let effects: Vec<String> = offer.effects.iter_names().map(|(name, _)| name.to_lowercase()).collect();
    let (name, result) = (offer.name, symbols.show(offer.signature.result));
    let (params, call) = (params.join(", "), format!("%r: {result} = call @{name}({})\n return %r", names.join(", ")));
    parse(&format!(
        "extern @{name}({}) -> {result} {}
        shared @rarely: bool = true
        entry func @hot({params}) -> {result} {{\n {call}\n}}
        entry func @rare({params}) -> {result} {{
        entry:\n %0: bool = load @rarely\n branch %0, seldom, never
        cold seldom:\n {call}
        never:\n trap \"never\"\n}}",
        types.join(", "),
        effects.join(" "),
    ))
}

/// Calls an extern in every way, and compares the result or the trap's message. Nothing may leak.
#[track_caller]
fn assert_calls(offer: Extern, arguments: impl Fn() -> Vec<Value>, expected: &str) {
    let program = wrapper(&offer);
    for way in Way::all(&toolchain([offer])) {
        for entry in ["hot", "rare"] {
            let live_before = HeapCounts::now().live();
            let compiled = way.compile(&program);
            let function = compiled.machine().image().symbols.function_named(entry).unwrap();
            let outcome = compiled.machine().call(function, arguments(), &mut Plain(&mut Vec::new()));
            let shown = outcome.map_or_else(|trap| trap.message().to_owned(), |value| value.to_string());
            assert_eq!(shown, expected, "@{entry} on {way}");
            drop(compiled);
            assert_eq!(HeapCounts::now().live(), live_before, "@{entry} on {way}");
        }
    }
}

fn one_of_each() -> Vec<Value> {
    vec![i64::MIN.into(), 1.5.into(), true.into(), "x".into(), "long text".into(), i64::MAX.into()]
}

const ONE_OF_EACH: &str = "-9223372036854775808 1.5 true x long text 9223372036854775807";

#[test]
fn a_typed_extern_takes_and_returns_each_type() {
    let show = |integer: i64, number: f64, truth: bool, letter: &[u16], text: &[u16], value: &Value| {
        format!("{integer} {number} {truth} {} {} {value}", Value::from(letter), Value::from(text))
    };
    assert_calls(Extern::typed("f", show), one_of_each, ONE_OF_EACH);
    assert_calls(Extern::typed("f", || i64::MIN), Vec::new, "-9223372036854775808");
    assert_calls(Extern::typed("f", || -7_i32), Vec::new, "-7");
    assert_calls(Extern::typed("f", f64::hypot), || vec![3.0.into(), 4.0.into()], "5");
    assert_calls(Extern::typed("f", |truth: bool| !truth), || vec![false.into()], "true");
    assert_calls(Extern::typed("f", || ()), Vec::new, &Value::UNIT.to_string());
    assert_calls(Extern::typed("f", Value::clone), || vec!["long text".into()], "long text");
    let length = Extern::typed("f", |list: List<'_>| list.len() as i64);
    assert_eq!(length.effects, Effects::READS | Effects::ARGMEM);
    assert_calls(length, || vec![Value::list(vec![Value::UNIT])], "1");
    let captured = Vec::from([10, 20, 30]);
    assert_calls(Extern::typed("f", move |at: i64| -> i64 { captured[at as usize] }), || vec![2.into()], "30");
}

#[test]
fn an_extern_on_values_takes_any_number_of_arguments() {
    let show: fn(&[Value]) -> Value =
        |arguments| arguments.iter().map(Value::to_string).collect::<Vec<_>>().join(" ").as_str().into();
    let types = [Type::INT, Type::NUM, Type::BOOL, Type::STR, Type::STR, Type::ANY];
    assert_calls(Extern::pure("f", &types, Type::STR, show), one_of_each, ONE_OF_EACH);
    let twice = || [one_of_each(), one_of_each()].concat();
    assert_calls(Extern::pure("f", &types.repeat(2), Type::STR, show), twice, &[ONE_OF_EACH; 2].join(" "));
    for (typ, value) in types.into_iter().zip(one_of_each()) {
        let identity = Extern::pure("f", &[typ], typ, |arguments| arguments[0].clone());
        assert_calls(identity, || vec![value.clone()], &value.to_string());
    }
}

#[test]
fn a_nan_from_an_extern_cannot_pass_for_a_pointer() {
    assert_calls(Extern::typed("f", || f64::from_bits(u64::MAX)), Vec::new, "NaN");
}

#[test]
fn a_failure_or_a_panic_is_a_trap() {
    let fails = Extern::typed("f", |_: &[u16]| Err::<i64, _>(Trap::new("not today")));
    assert_eq!(fails.effects, Effects::TRAPS);
    assert_calls(fails, || vec!["long text".into()], "not today");
    let panics = Extern::typed("f", |text: &[u16]| -> bool { panic!("{} units", text.len()) });
    assert_calls(panics, || vec!["long text".into()], "the extern @f has panicked: 9 units");
    let panics = Extern::pure("f", &[], Type::INT, |_| panic!("on values"));
    assert_calls(panics, Vec::new, "the extern @f has panicked: on values");
}

#[test]
fn a_signature_that_disagrees_with_the_rust_function_is_a_trap() {
    let refused = |found: &str, declared: &str| {
        format!("the result of the extern @f is refused: it is `{found}`, not `{declared}`")
    };
    assert_calls(Extern::typed("f", || 8_i64).returning(Type::STR), Vec::new, &refused("small", "str"));
    assert_calls(Extern::typed("f", || i64::MAX).returning(Type::SMALL), Vec::new, &refused("wide", "small"));
    assert_calls(Extern::typed("f", || Value::from(true)).returning(Type::STR), Vec::new, &refused("true", "str"));
    let mut widened = Extern::typed("f", |text: &[u16]| text.len() as i64);
    widened.signature.params[0] = Type::INT;
    assert_calls(widened, || vec![8.into()], "the arguments of an extern do not fit its Rust function");
}

#[test]
fn a_toolchain_offers_its_externs_beside_those_of_any_host() {
    let toolchain = toolchain([Extern::typed("hypot", f64::hypot), Extern::typed("tiny.show", || true)]);
    let text = lower("a.tiny", "fn main() { print(str([1])); }").module.to_string();
    assert!(text.contains("extern @tiny.show"), "{text}");
    let added = "extern @hypot(num, num) -> num
        entry func @diagonal(%x: num) -> num {\n %0: num = call @hypot(%x, 4.0)\n return %0\n}\n";
    let program = parse(&(added.to_owned() + &text));
    for way in Way::all(&toolchain) {
        assert_eq!(way.run(&program, &RunOptions::default()).0, "[1]\n", "{way}");
        let compiled = way.compile(&program);
        let function = compiled.machine().image().symbols.function_named("diagonal").unwrap();
        let result = compiled.machine().call(function, vec![3.0.into()], &mut Plain(&mut Vec::new()));
        assert_eq!(result.unwrap().as_num(), Some(5.0), "{way}");
    }

    let main = "func @main() -> unit {\n %0: num = call @diagonal(3.0)\n %1: unit = print %0\n return\n}";
    let mut program = parse(&(added.to_owned() + main));
    let verdict = toolchain.check(program.clone(), &Pipeline::level(2), &CheckOptions::default()).unwrap();
    assert!(verdict.culprit.is_none() && verdict.inconclusive.is_empty(), "{verdict}");
    toolchain.optimise(&mut program.module, &Pipeline::level(2), &mut ()).unwrap();
    assert!(program.module.to_string().contains("print 5.0"), "{}", program.module);
}

#[test]
fn a_declaration_may_be_more_conservative_than_the_offer() {
    let links = |declared: &str, offered: Effects| {
        let module = parse(&format!("extern @f(list, list) -> int {declared}")).module;
        link(&module.symbols, &[Extern::hosted("f", &[Type::LIST; 2], Type::INT, offered)]).is_ok()
    };
    let reads_arguments = Effects::READS | Effects::ARGMEM;
    assert!(links("reads argmem", reads_arguments));
    assert!(links("reads writes io", reads_arguments | Effects::COMMUTES));
    assert!(links("reads argmem", Effects::empty()));
    assert!(!links("reads argmem", Effects::READS));
    assert!(!links("reads argmem", reads_arguments | Effects::WRITES));
    assert!(!links("argmem", reads_arguments));
    assert!(!links("commutes", Effects::empty()));
}

const PROMISES: &str = "
extern @max(int, int) -> int commutes
extern @sum(list) -> int reads argmem
extern @fill(list) -> unit writes argmem
var @step: int = 1

entry func @main(%a: int, %b: int, %out: list) -> int {
entry:
    %own: list = list_new
    %ab: int = call @max(%a, %b)
    %ba: int = call @max(%b, %a)
    jump loop
loop:
    %i: int = phi [entry: %ab], [loop: %next]
    %step: int = load @step
    %of_own: int = call @sum(%own)
    %of_out: int = call @sum(%out)
    %0: unit = call @fill(%out)
    %1: int = add %of_own, %of_out
    %2: int = add %1, %step
    %next: int = add %i, %2
    %3: bool = lt %next, %ba
    branch %3, loop, done
done:
    return %next
}";

#[test]
fn argmem_and_commutes_are_kept_in_every_form() {
    let module = parse(PROMISES).module;
    let effects: Vec<Effects> = module.symbols.externs.values().map(|declared| declared.effects).collect();
    assert_eq!(effects, [Effects::COMMUTES, Effects::READS | Effects::ARGMEM, Effects::WRITES | Effects::ARGMEM]);
    assert!(module.to_string().contains("-> int commutes") && module.to_string().contains("-> int reads argmem"));
    assert_round_trips(&module);
    for params in ["int", "int, num", "int, int, int"] {
        let errors = text::parse(&format!("extern @f({params}) -> int commutes")).map(drop).unwrap_err();
        assert!(errors.to_string().contains("two parameters of one type"), "{errors}");
    }
}

#[test]
fn cse_and_licm_profit_from_argmem_and_commutes() {
    let optimised = |text: &str| {
        let mut module = parse(text).module;
        let pipeline = Pipeline { passes: Step::parse_list("cse,licm").unwrap(), ..Pipeline::default() };
        Toolchain::default().optimise(&mut module, &pipeline, &mut ()).unwrap();
        module
    };
    let calls = |module: &Module| module.bodies.iter().flat_map(|body| body.find(Op::Call)).count();
    let left_in_loop = |module: &Module| {
        let text = module.to_string();
        let body = text.split_once("\nloop:").unwrap().1;
        ["load @step", "@sum(%own)", "@sum(%out)"].map(|statement| body.contains(statement))
    };
    let with = optimised(PROMISES);
    let without = optimised(&PROMISES.replace(" argmem", "").replace(" commutes", ""));
    assert_eq!((calls(&with), calls(&without)), (4, 5));
    assert_eq!(left_in_loop(&with), [false, false, true], "{with}");
    assert_eq!(left_in_loop(&without), [true, true, true], "{without}");
}

#[test]
fn a_memo_lasts_only_while_its_list_is_appended_to() {
    let count_calls = |list: List<'_>| {
        list.with_memo(|_, calls: Option<&mut u32>| {
            calls.map_or(0, |calls| {
                *calls += 1;
                *calls
            })
        })
    };
    let steps = [
        ("grown", "list_push %grown, 1.0", 1),
        ("grown", "list_push %grown, 2.0", 2),
        ("grown", "list_insert %grown, 0, 3.0", 1),
        ("grown", "list_insert %grown, 3, 4.0", 2),
        ("grown", "list_clear %grown", 1),
        // These lists never have a memo, since native code could change them without discarding it.
        ("replaced", "list_set %replaced, 0, 1.0", 0),
        ("shrunk", "list_remove %shrunk, 0", 0),
    ];
    let mut text = "extern @count_calls(list) -> natural reads argmem\n".to_owned();
    let mut body = String::new();
    for name in ["grown", "replaced", "shrunk"] {
        text += &format!("const @{name}: list = []\n");
        body += &format!("%{name}: list = load @{name}\n");
    }
    for (index, (list, change, _)) in steps.iter().enumerate() {
        body += &format!("%changed{index}: any = {change}\n%calls{index}: natural = call @count_calls(%{list})\n");
        body += &format!("%printed{index}: unit = print %calls{index}\n");
    }
    let program = parse(&format!("{text}func @main() -> unit {{\n{body}return\n}}"));
    let expected: String = steps.iter().map(|(_, _, calls)| format!("{calls}\n")).collect();
    for way in Way::all(&toolchain([Extern::typed("count_calls", count_calls)])) {
        assert_eq!(way.run(&program, &RunOptions::default()).0, expected, "{way}");
    }
}
