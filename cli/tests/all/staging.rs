//! What partial evaluation leaves of whole programs, and what a profile changes.

use irtool::frontends::RunOptions;
use irtool::passes::{Counters, Profile};
use irtool::{Finished, Pipeline, Program, Toolchain};

use crate::command::Folder;
use crate::support::{load, lower, root, transcript};

fn run(program: &Program, backend: &str, rounds: u64) -> Finished {
    let toolchain = Toolchain::default();
    let compiled = toolchain.compile(program.clone(), &Pipeline::level(2), toolchain.backend(backend).unwrap());
    let options = RunOptions { arguments: vec![rounds.to_string()], ..Default::default() };
    let finished = compiled.unwrap().run(&options, &mut Vec::new()).unwrap();
    assert!(finished.trap.is_none(), "{:?}", finished.trap);
    finished
}

#[test]
fn a_round_of_a_staged_program_allocates_nothing_and_does_little() {
    // The most statements in a round. Only the matcher still calls, to backtrack.
    let limits = [
        ("boxes", 8),
        ("iterators", 12),
        ("machine", 4),
        ("matcher", 40),
        ("stack_machine", 8),
        ("tree", 12),
        ("vectors", 120),
    ];
    for (name, most) in limits {
        let program = load(&root().join(format!("testdata/tiny/staged/{name}.tiny")));
        transcript(&program, &["20"]);
        let [few, more] = [1000, 2000].map(|rounds| run(&program, "cranelift", rounds).allocations);
        assert_eq!(few, more, "{name}");
        let [few, more] = [1000, 2000].map(|rounds| run(&program, "interp", rounds).executed.unwrap());
        let round = (more.instructions - few.instructions) / 1000;
        assert!(round <= most, "a round of {name} takes {round}");
        assert!(more.calls == few.calls || name == "matcher", "{name}");
    }
}

#[test]
fn a_shadow_frame_shows_in_a_backtrace_and_resumes() {
    let program = lower(
        "frames.tiny",
        "fn inner(box) { yield box.n; box.n = box.n + 1; yield box.n; return box.missing; }
        fn outer(box) { return inner(box); }
        fn body() { let other = { missing: 0 }; let box = { n: 1 }; outer({ box: box }.box); }
        fn main() { let task = spawn body(); while true { print(resume(task)); } }",
    );
    let lines = "\n  at @inner, line 1\n  at @outer, line 2\n  at @body, line 3\n  at @main, line 4";
    assert_eq!(transcript(&program, &[]), format!("1\n2\na record has no field `missing`: it has only `n`{lines}"));
    assert!(!optimised(program).contains("@inner"));
}

#[test]
fn endless_static_computation_is_left_to_run_time() {
    for body in [
        "fn f(r) { return f({ next: r }); } f(nil);",
        "fn f(r, n) { f({ a: r }, n + 1); f({ b: r }, n + 1); } f([], 0);",
        "fn f(s) { if s[0] == \"a\" { f(s + s); } } f(\"a\");",
        "let xs = [0]; let i = 0; while true { push(xs, xs[i] + 1); i = i + 1; }",
        "let at = { next: nil }; at.next = at; while true { at = { next: at.next }; }",
        "fn fib(n) { if n.v < 2 { return n; } return { v: fib({ v: n.v - 1 }).v + fib({ v: n.v - 2 }).v }; } print(fib({ v: 90 }));",
    ] {
        let text = optimised(lower("endless.tiny", &format!("fn main() {{ {body} }}")));
        assert!(text.lines().count() < 1000, "{body}\n{text}");
    }
}

#[test]
fn long_lists_of_objects_merge_and_escape_within_the_budgets() {
    let list = |item: &str, count: usize| format!("[{}]", vec![item; count].join(", "));
    let (first, second) = (list("{ a: 1 }", 40), list("{ b: 2 }", 40));
    let merged = format!("fn main() {{ let xs = {first}; if len(args()) == 0 {{ xs = {second}; }} print(xs[39]); }}");
    assert_eq!(transcript(&lower("a.tiny", &merged), &[]), "{b: 2}\n");
    let exits: String = (0..900).map(|at| format!("if n == {at} {{ return xs; }}")).collect();
    let text = format!("fn f(n) {{ let xs = {}; {exits} }} fn main() {{ print(f(len(args()))); }}", list("1", 2000));
    assert!(optimised(lower("a.tiny", &text)).lines().count() < 20_000);
}

fn optimised(mut program: Program) -> String {
    Toolchain::default().optimise(&mut program.module, &Pipeline::level(2), &mut ()).unwrap();
    program.module.to_string()
}

fn profile_of(mut program: Program, backend: &str) -> Profile {
    let (toolchain, counters, mut profile) = (Toolchain::default(), Counters::add_to(&mut program.module), None);
    let compiled = toolchain.compile(program, &Pipeline::level(2), toolchain.backend(backend).unwrap()).unwrap();
    let read = |machine: &irtool::runtime::Machine| profile = Some(counters.read(machine.store()));
    assert_eq!(compiled.run_and_inspect(&RunOptions::default(), &mut Vec::new(), read).unwrap().leaked, 0);
    profile.unwrap()
}

#[test]
fn a_profile_counts_blocks_and_decides_what_is_inlined() {
    let long = "print(n); ".repeat(200);
    let mut program = lower(
        "skewed.tiny",
        &format!(
            "fn often(n) {{ if n < 0 {{ {long} }} return n + 1; }}
            fn seldom(n) {{ {} return n; }}
            fn main() {{
                let i = often(0) + seldom(0);
                while i < 5000 {{
                    if i < 3 {{ seldom(i); }}
                    i = often(i);
                }}
            }}",
            "print(n); ".repeat(20)
        ),
    );
    let profile = profile_of(program.clone(), "cranelift");
    assert_eq!(profile, profile_of(program.clone(), "interp"));
    assert_eq!(profile.0["main"]["line 6"][..2], [4999, 2]);

    let calls = |text: String| ["call @often", "call @seldom"].map(|call| text.matches(call).count().min(2));
    assert_eq!(calls(optimised(program.clone())), [2, 1]);
    profile.apply(&mut program.module);
    assert_eq!(calls(optimised(program)), [1, 2]);
}

#[test]
fn a_profile_is_for_one_program_and_keeps_opening() {
    let stored = |name: &str| std::fs::read(root().join("testdata/stored").join(name)).unwrap();
    let (program, profile) = (stored("profiled.tiny"), stored("version1.profile"));
    let text = String::from_utf8(profile.clone()).unwrap();
    let folder = Folder::with(&[
        ("a.tiny", &program),
        ("b.tiny", b"fn main() {}"),
        ("stored", &profile),
        ("resaved", format!("\u{feff}{}", text.replace('\n', "\r\n")).as_bytes()),
        ("newer", text.replace("\"irtool_profile\": 1", "\"irtool_profile\": 2").as_bytes()),
        ("cut", &profile[..profile.len() / 2]),
    ]);
    assert_eq!(folder.output("run a.tiny --profile-out new"), "1999\n");
    let cold = |flags: &str| folder.output(&format!("opt a.tiny{flags}")).matches("cold then").count();
    assert_eq!(["", " --profile new", " --profile stored", " --profile resaved"].map(cold), [0, 1, 1, 1]);
    assert!(folder.output("check a.tiny --profile new").starts_with("ok"));
    folder.assert_fails("run b.tiny --profile new", 1, &["new: this is the profile of another program than b.tiny"]);
    folder.assert_fails("run a.tiny --profile newer", 1, &["version 2"]);
    folder.assert_fails("run a.tiny --profile cut", 1, &["cut: this is not a profile", "line"]);
}

#[test]
fn analyses_print_beside_ir_that_still_parses() {
    let machine = std::fs::read_to_string(root().join("testdata/tiny/staged/machine.tiny")).unwrap();
    let with_a_counted_loop =
        machine.replace("fn main() {", "fn main() { let k = 0; while k < 3 { k = k + 1; } print(k & 1);");
    let folder = Folder::with(&[("a.tiny", with_a_counted_loop.as_bytes())]);
    let plain = folder.output("opt -O1 a.tiny");
    let notes = [
        ("binding-times", "; %program partly static: a list of 12; %n dynamic"),
        ("likely-types", "; likely "),
        ("likelihood", "; 8.000"),
        ("liveness", "; live: %program"),
        ("dominators", "; dominated by entry"),
        ("post-dominators", "; post-dominated by "),
        ("loops", "; loop header"),
        ("induction", " by 1"),
        ("ranges", "; [0, "),
        ("bits", "; zeros 0x"),
        ("value-flow", " -> items of L"),
        ("aliases", "; class L"),
        ("mod-ref", "; reads length of L"),
    ];
    assert_eq!(notes.len(), Toolchain::default().views.len());
    for (view, note) in notes {
        let text = folder.output(&format!("opt -O1 a.tiny --print-analysis {view}"));
        assert!(text.contains(note), "{text}");
        assert_eq!(lower("a.ir", &text).module.to_string(), plain);
    }
    let times = folder.output("opt a.tiny --print-analysis binding-times");
    assert!(times.lines().any(|line| line.contains("%pc: any = phi") && line.ends_with("; static")), "{times}");
    folder.assert_fails("opt a.tiny --print-analysis binding-time", 2, &["did you mean `binding-times`?"]);
}
