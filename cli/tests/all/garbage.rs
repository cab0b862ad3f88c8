//! What is freed, and what is counted as leaked.

use std::rc::Rc;

use irtool::backends::Settings;
use irtool::frontends::RunOptions;
use irtool::ir::analysis::Cyclic;
use irtool::ir::{Atom, Op, Rule, verify};
use irtool::{Pipeline, Program, Toolchain};

use crate::support::{files, load, lower, root, ways};

fn flat(program: Program) -> irtool::ir::Module {
    let toolchain = Toolchain::default();
    toolchain.prepare(program, &Pipeline::level(2), toolchain.backend("cranelift").unwrap(), &mut ()).unwrap()
}

#[test]
fn a_release_that_is_removed_is_an_error_and_behind_the_verifiers_back_a_leak() {
    let toolchain = Toolchain::default();
    let whole = flat(lower("a.tiny", "fn main() { let i = 0; while i < 5 { print([i]); i = i + 1; } }"));
    let (mut broken, main) = (whole.clone(), whole.main().unwrap());
    let function = &mut broken.bodies[main];
    let release = function.find(Op::Release).next().unwrap();
    function.replace_def(release, Atom::UNIT);
    assert_eq!(verify(&broken).unwrap_err().0[0].rule, Some(Rule::Leak));
    for &backend in &toolchain.backends {
        let leaked = [&whole, &broken].map(|module| {
            let compiled = toolchain.generate(Rc::new(module.clone()), backend, &Settings::default()).unwrap();
            compiled.run(&RunOptions::default(), &mut Vec::new()).unwrap().leaked
        });
        assert_eq!(leaked, [0, 5], "{}", backend.name());
    }
}

#[test]
fn cycles_are_collected_while_the_program_runs() {
    let makers = [
        "let r = { own: nil, n: i }; r.own = r; keep = r;",
        "let xs = [i]; push(xs, { holder: xs }); keep = xs;",
        "let f = nil; f = fn() { return f; }; keep = f;",
        "let t = nil; fn body() { let own = t; yield i; return own; } t = spawn body(); resume(t); keep = t;",
    ];
    for maker in makers {
        let text = format!(
            "let keep = nil;
            fn make(i) {{ {maker} }}
            fn main() {{
                make(0); let first = keep; let shown = str(first);
                let i = 0; while i < 20000 {{ make(i); i = i + 1; }}
                print(str(first) == shown);
            }}"
        );
        let program = lower("a.tiny", &text);
        for way in ways() {
            let toolchain = Toolchain::default();
            let compiled =
                toolchain.compile(program.clone(), &way.pipeline, toolchain.backend(way.backend).unwrap()).unwrap();
            compiled.machine().set_memory_limit(100_000);
            let mut output = Vec::new();
            let finished = compiled.run(&RunOptions::default(), &mut output).unwrap();
            assert!(finished.trap.is_none() && finished.allocations >= 20_000, "{maker} on {way}: {finished:?}");
            assert_eq!((&output[..], finished.leaked), (&b"true\n"[..], 0), "{maker} on {way}");
        }
    }
}

#[test]
fn a_frame_that_is_resumed_by_hand_may_hold_itself() {
    let text = "record @F resumes @step {\n shared @F.mailbox: any = ()\n}\n\
                func @step(%f: record<@F>) -> int {\n %0: unit = set %f, @F.mailbox, %f\n return 0\n}\n\
                func @main() -> unit {\n %f: record<@F> = new @F()\n %0: int = call @step(%f)\n return\n}";
    // A way's run fails if it leaks.
    ways().iter().for_each(|way| assert_eq!(way.run(&lower("a.ir", text), &RunOptions::default()).1.trap, None));
}

#[test]
fn a_dropped_task_frees_all_that_it_holds_at_any_depth() {
    let program = lower(
        "a.tiny",
        "fn descend(n) { let own = [str(n) + \"th\"]; if n > 0 { descend(n - 1); } yield own; print(own); }
        fn main() { let task = spawn descend(50); print(resume(task)); spawn descend(len(args())); }",
    );
    // A way's run fails if it leaks.
    ways().iter().for_each(|way| assert_eq!(way.run(&program, &RunOptions::default()).0, "[\"0th\"]\n"));
}

#[test]
fn nothing_is_watched_where_no_cycle_can_form() {
    let projects = ["semantics", "states", "bench/workloads"].map(|folder| files(&format!("scratch/{folder}"), "sb3"));
    let trees = root().join("testdata/tiny/bench/records.tiny");
    for path in projects.concat().into_iter().chain([trees]) {
        assert!(Cyclic::of(&flat(load(&path))).is_none(), "{path:?}");
    }
}

#[test]
fn the_interpreter_sees_a_heap_record_hold_one_on_the_stack() {
    let mut module = flat(load(&root().join("testdata/programs/trap_in_recursion.ir")));
    for function in module.bodies.iter_mut() {
        let Some(held) = function.find(Op::New).next() else { continue };
        function.set_rhs(held, irtool::ir::Rhs::Op(Op::Local, function[held].operands().collect()));
    }
    let toolchain = Toolchain::default();
    let compiled = toolchain.generate(Rc::new(module), toolchain.backend("interp").unwrap(), &Settings::default());
    let options = RunOptions { arguments: vec!["3".into()], ..RunOptions::default() };
    let trap = compiled.unwrap().run(&options, &mut Vec::new()).unwrap().trap.unwrap();
    assert_eq!(trap.message(), "a record on the heap holds one on the stack");
}
