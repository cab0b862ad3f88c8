//! The interpreter on nested functions and tasks, where it is the reference for the passes that lower them.

use irtool::backends::Interpreter;
use irtool::frontends::RunOptions;
use irtool::ir::{Atom, Module, Op, Rhs, Symbol};
use irtool::passes::Pass;
use irtool::{CheckOptions, Pipeline, Program, Symptom, Toolchain};

use crate::faults::each;
use crate::support::{load, lower, parse, root, transcript, ways};

const COUNTER: &str = "
fn counter() { let n = 0; return fn() { n = n + 1; return n; }; }
fn numbers(next) { let first = next(); yield first; yield first + next(); }
fn main() { let task = spawn numbers(counter()); print(resume(task), resume(task)); }";

fn run_pass(module: &mut Module, name: &str) {
    let pipeline = Pipeline { passes: vec![name.into()], ..Pipeline::default() };
    Toolchain::default().optimise(module, &pipeline, &mut ()).unwrap();
}

/// Runs a program with a toolchain that has no pass at all.
fn interpret(program: Program) -> String {
    let mut toolchain = Toolchain::default();
    toolchain.passes.clear();
    let mut output = Vec::new();
    let compiled = toolchain.compile(program, &Pipeline::level(0), &Interpreter).unwrap();
    let finished = compiled.run(&RunOptions::default(), &mut output).unwrap();
    assert!(finished.trap.is_none() && finished.leaked == 0, "{finished:?}");
    String::from_utf8(output).unwrap()
}

/// Checks [`COUNTER`] with a faulty pass in the place of the built-in one of that name.
fn assert_blamed(faulty: Pass) {
    let mut toolchain = Toolchain::default();
    let name = faulty.name;
    let built_in = toolchain.passes.iter_mut().find(|pass| pass.name == name).unwrap();
    *built_in = faulty;
    let verdict = toolchain.check(lower("a.tiny", COUNTER), &Pipeline::level(0), &CheckOptions::default()).unwrap();
    let culprit = verdict.culprit.expect("the fault is found");
    assert!(culprit.step.starts_with(&format!("the pass `{name}`")), "{culprit:?}");
    assert_eq!(culprit.symptom, Symptom::WrongResult, "{culprit:?}");
}

#[test]
fn closures_and_tasks_run_with_no_pass() {
    assert_eq!(interpret(lower("a.tiny", COUNTER)), "1 3\n");
}

#[test]
fn check_blames_a_lowering_of_closures_that_loses_stores_to_captured_variables() {
    assert_blamed(Pass::on_module("closures", "", |module, _| {
        run_pass(module, "closures");
        for function in module.bodies.iter_mut() {
            each(function, Op::Set, |function, id, _| function.replace_def(id, Atom::UNIT));
        }
    }));
}

#[test]
fn check_blames_a_lowering_of_tasks_that_resumes_in_the_wrong_state() {
    let faulty = Pass::on_module("coroutines", "", |module, _| {
        run_pass(module, "coroutines");
        let state = module.symbols.lookup("numbers.frame.state").expect("@numbers is a state machine");
        let Symbol::Field(state) = state else { panic!("the state is a field") };
        for function in module.bodies.iter_mut() {
            each(function, Op::Set, |function, id, operands| {
                if operands[1] == state.into() {
                    function.set_rhs(id, Rhs::op(Op::Set, &[operands[0], operands[1], 0.into()]));
                }
            });
        }
    });
    assert_blamed(faulty.needs(&["ssa"]));
}

#[test]
fn a_switch_of_tasks_costs_the_same_at_any_depth() {
    // Copying the whole stack at each of these switches would move 10^10 stack frames.
    let text = "fn descend(n) { yield n; if n > 0 { descend(n - 1); } yield n; }
        fn main() { let task = spawn descend(100000); let count = 0;
            while !done(task) { resume(task); count = count + 1; } print(count); }";
    assert_eq!(interpret(lower("a.tiny", text)), "200003\n");
}

#[test]
fn the_final_state_is_the_same_with_and_without_lowering() {
    let tiny = "let f = nil; let t = nil; fn body() { yield 1; }
        fn main() { let n = 1; f = fn() { n = n + 1; }; t = spawn body(); resume(t); }";
    let cases = [
        (lower("a.tiny", tiny), ["\"closure\"", "\"task\""]),
        (load(&root().join("testdata/programs/environment_chain.ir")), ["\"closure\": \"closure\"", "outer.unused"]),
    ];
    for (program, parts) in cases {
        let options = RunOptions { wants_state: true, ..RunOptions::default() };
        let states: Vec<String> = ways().iter().map(|way| way.run(&program, &options).1.state.unwrap()).collect();
        assert!(parts.iter().all(|part| states[0].contains(part)), "{}", states[0]);
        states.iter().for_each(|state| assert_eq!(state, &states[0]));
    }
}

#[test]
fn each_misuse_of_a_closure_or_task_traps_alike_in_every_way() {
    let cases = [
        ("any = apply %task()", "what is called is not a function"),
        ("any = apply %closure()", "the function @task takes 1 argument(s), and is given 0"),
        ("any = apply %closure(%task)", "a value of type `record<@task>` is not of the type that is needed here"),
        ("list = cast %any", "a value of type `record<@closure>` is not of the type that is needed here"),
        ("any = resume %closure", "this is not a task"),
        ("bool = done %closure", "this is not a task"),
    ];
    for (misuse, message) in cases {
        // The function takes the name that the shape of tasks would have.
        let text = format!(
            "func @task(%n: int) -> int {{\n return %n\n}}\nfunc @main() -> unit {{\n%task: record = spawn @task(1)\n\
             %closure: record = closure @task, ()\n%any: any = box %closure\n%0: {misuse}\nreturn\n}}"
        );
        assert_eq!(transcript(&parse(&text), &[]), format!("{message}\n  at @main, line 8"));
    }
}

#[test]
fn the_claim_of_a_stack_record_is_checked_across_a_suspension() {
    let trap_if_returning = |result: &str| {
        let text = format!(
            "record @Box {{\n var @Box.value: int = 5\n}}\n\
             func @body() -> any {{\n%box: record<@Box> = local @Box()\n%0: unit = yield 1\n\
             %value: int = get %box, @Box.value\nreturn {result}\n}}\n\
             func @main() -> unit {{\n%task: record = spawn @body()\n%0: any = resume %task\n\
             %1: any = resume %task\nreturn\n}}"
        );
        ways()[0].run(&parse(&text), &RunOptions::default()).1.trap
    };
    assert_eq!(trap_if_returning("%value"), None);
    assert!(trap_if_returning("%box").unwrap().starts_with("a record on the stack outlives its call"));
}
