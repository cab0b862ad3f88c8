//! Planted faulty passes and a faulty back end, each of which must be named.

use irtool::ir::{Function, Module, Op, Position, Rhs, Statement, Type};
use irtool::passes::{Fault, Pass, PassError, Step};
use irtool::{CheckOptions, Culprit, Pipeline, Toolchain, Verdict};

use crate::faults::{Sloppy, each};
use crate::support::{files, load, parse};

const PROGRAM: &str = "
var @last: int = 0
shared @input: any = 1.5
func @double(%n: int) -> int {
    %0: int = add %n, %n
    return %0
}
func @main() -> unit {
entry:
    %any: any = load @input
    %text: str = to_str %any
    %0: unit = print %text
    jump loop
loop:
    %i: int = phi [entry: 1], [loop: %next]
    %next: int = call @double(%i)
    %1: unit = print %next
    %2: unit = store @last, %i
    %3: bool = lt %next, 8
    branch %3, loop, done
done:
    return
}";

fn off_by_one(function: &mut Function) {
    each(function, Op::Lt, |f, id, operands| f.set_rhs(id, Rhs::op(Op::Le, &operands)));
}

const FAULTY: [Pass; 8] = [
    Pass::on_function("off-by-one", "", |f, _, _| off_by_one(f)),
    Pass::on_function("drop-stores", "", |f, _, _| each(f, Op::Store, |f, id, _| f.remove(id))),
    Pass::on_function("false-claim", "", |f, _, _| {
        each(f, Op::ToStr, |f, id, operands| f.set_rhs(id, Rhs::op(Op::Assume, &operands)));
    }),
    Pass::on_function("drop-releases", "", |f, _, _| each(f, Op::Release, |f, id, _| f.remove(id))).on_flat(),
    Pass::on_function("release-twice", "", |f, _, _| {
        each(f, Op::Release, |f, id, operands| {
            _ = f.insert_op(Position::After(id), Type::UNIT, Op::Release, &operands)
        });
    })
    .on_flat(),
    Pass::on_function("spin", "", |f, _, _| each(f, Op::Lt, |f, id, _| f.replace_def(id, true.into()))),
    Pass::on_function("wrong-type", "", |f, _, _| each(f, Op::Add, |f, id, _| f.set_type(f.def(id).id, Type::STR))),
    Pass::on_function("panic", "", |f, _, _| {
        assert!(f.all_statements().all(|id| !matches!(f[id], Statement::Branch(..))), "planted");
    }),
];

fn toolchain() -> Toolchain {
    let mut toolchain = Toolchain::default();
    toolchain.passes.extend(FAULTY);
    toolchain
}

fn pipeline(passes: &str) -> Pipeline {
    Pipeline { passes: Step::parse_list(passes).unwrap(), ..Pipeline::default() }
}

fn check(toolchain: &Toolchain, text: &str, passes: &str) -> anyhow::Result<Verdict> {
    toolchain.check(parse(text), &pipeline(passes), &CheckOptions { fuel: 10_000, ..CheckOptions::default() })
}

#[test]
fn check_names_the_pass_that_changes_output_state_or_trap_or_leaks() {
    let cases = [
        ("off-by-one", "changes the output at line 5\nbefore: its end\nafter: \"16\""),
        ("drop-stores", "changes the final state at line 4\nbefore: \"\\\"last\\\": \\\"int 4\\\",\""),
        ("false-claim", "changes how the program ends\nbefore: no trap\nafter: trap: a value of type `plus`"),
    ];
    for (name, change) in cases {
        let verdict = check(&toolchain(), PROGRAM, &format!("inline,fold,{name},dce")).unwrap();
        let Culprit { step, change: found, .. } = verdict.culprit.unwrap_or_else(|| panic!("{name} is not found out"));
        assert!(step.starts_with(&format!("the pass `{name}`")) && found.starts_with(change), "{step} {found}");
    }
    for (name, rule) in [("drop-releases", "leak"), ("release-twice", "double-release")] {
        let error = check(&toolchain(), PROGRAM, &format!("inline,fold,{name},dce")).unwrap_err().to_string();
        assert!(error.starts_with(&format!("the pass `{name}` left invalid IR\nerror[{rule}]")), "{error}");
    }
}

#[test]
fn check_names_a_back_end() {
    let mut toolchain = toolchain();
    toolchain.backends.push(&Sloppy(off_by_one));
    assert_eq!(check(&toolchain, PROGRAM, "").unwrap().culprit.unwrap().step, "the back end `sloppy`");
}

#[test]
fn running_out_of_fuel_stack_or_memory_is_inconclusive() {
    let mut toolchain = toolchain();
    toolchain.backends.retain(|backend| backend.name() == "interp");
    let verdict = check(&toolchain, PROGRAM, "spin").unwrap();
    assert!(verdict.culprit.is_none() && verdict.inconclusive[0].0.contains("`spin`"), "{verdict}");

    let recursion = "func @main() -> unit {\n %0: unit = call @main()\n return\n}";
    let doubling = "func @main() -> unit {\nentry: jump a\na: %s: str = phi [entry: \"ab\"], [a: %t]\n %t: str = concat %s, %s\n jump a\n}";
    for (text, reason) in [(recursion, "nested too deeply"), (doubling, "a string would be longer")] {
        let verdict = toolchain.check(parse(text), &Pipeline::level(2), &CheckOptions::default()).unwrap();
        assert!(
            verdict.culprit.is_none()
                && verdict.to_string().starts_with("inconclusive: the input")
                && verdict.to_string().contains(reason)
        );
    }
}

#[test]
fn check_is_clean_on_the_test_files() {
    let paths = [files("passes", "ir"), files("scratch/states", "sb3")].concat();
    let programs = paths.iter().map(|path| (path, load(path)));
    let runnable =
        |module: &Module| module.main().map_or(module.host.is_some(), |main| module.bodies[main].params().is_empty());
    for (path, program) in programs.filter(|(_, program)| runnable(&program.module)).step_by(3) {
        let mut options = CheckOptions::default();
        options.run.frames = Some(20);
        let verdict = Toolchain::default().check(program, &Pipeline::level(2), &options).unwrap();
        assert!(
            verdict.culprit.is_none() && verdict.inconclusive.is_empty() && verdict.agreeing >= 2,
            "{path:?}: {verdict}"
        );
    }
}

#[test]
fn a_pass_that_panics_or_leaves_invalid_ir_is_named_with_an_input_that_shows_it_again() {
    for (name, message) in [
        ("panic", "the pass `panic` panicked in @main: planted"),
        ("wrong-type", "the pass `wrong-type` left invalid IR"),
    ] {
        let mut module = parse(PROGRAM).module;
        let error = toolchain()
            .optimise(&mut module, &pipeline(&format!("inline,{name},simplify-cfg,unssa")), &mut ())
            .unwrap_err();
        assert!(error.to_string().starts_with(message) && error.to_string().contains("in @main"), "{error}");
        assert_eq!(module.to_string(), parse(PROGRAM).module.to_string(), "a failure changes nothing");

        let Ok(PassError::Failed(failure)) = error.downcast() else { panic!("another error") };
        assert_eq!(matches!(failure.fault, Fault::Panic { .. }), name == "panic");
        assert!(!failure.input.to_string().contains("call @double"), "the input is what `inline` left");
        let saved = tempfile::TempPath::try_from_path(irtool::save_reproducer(&failure).unwrap()).unwrap();
        let again = toolchain().optimise(&mut load(&saved).module, &pipeline(name), &mut ());
        assert_eq!(again.unwrap_err().to_string(), PassError::Failed(failure).to_string());
    }
}

#[test]
fn a_file_is_held_to_its_own_claims() {
    let verdict = |head: &str, body: &str| {
        let program = parse(&format!("{head}\nfunc @main() -> unit {{\n{body}\nreturn\n}}"));
        let program = irtool::Program { trusted: false, ..program };
        toolchain().check(program, &Pipeline::level(0), &CheckOptions::default()).unwrap().to_string()
    };
    let (made, release) = ("%l: list = list_new\n", "%0: unit = release %l\n");
    assert!(verdict("form flat", &[made, release].concat()).starts_with("ok"));
    assert!(verdict("", "%x: str = assume 1").contains("which traps: a value of type `small` is not of the type"));
}

#[test]
fn a_false_claim_about_a_list_traps_on_every_back_end() {
    let claims = [("any = list_at %l, 0", false), ("any = list_at %l, 1", true), ("any = list_at %l, -1", true)];
    let puts = [
        ("unit = list_put %l, 0, 2, int", false),
        ("unit = list_put %l, 1, 2, int", true),
        ("unit = list_put %l, 0, 2, str", true),
    ];
    for (claim, is_false) in claims.into_iter().chain(puts) {
        let text =
            format!("const @xs: list = [7]\nfunc @main() -> unit {{\n%l: list = load @xs\n%0: {claim}\nreturn\n}}");
        let program = irtool::Program { trusted: false, ..parse(&text) };
        assert_eq!(crate::support::transcript(&program, &[]).contains("is not of the type"), is_false, "{claim}");
    }
}
