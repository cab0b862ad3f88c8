//! Tiny's traps and limits, and what its closures cost. Whole programs are in `testdata/tiny`.

use std::time::{Duration, Instant};

use irtool::Toolchain;
use irtool::frontends::{RunOptions, Source};
use irtool::{CheckOptions, Pipeline};

use crate::command::Folder;
use crate::support::{files, load, lower, transcript, ways};

#[test]
fn each_fault_traps_with_its_line() {
    let faults = [
        (r#"1 + "a""#, "`+` needs two numbers or two strings, not a number and a string"),
        ("[] * 2", "`*` needs a number, not a list"),
        ("-nil", "`-` needs a number, not nil"),
        ("true && 1", "`&&` needs a boolean, not a number"),
        ("!main", "`!` needs a boolean, not a function"),
        ("if 0 {}", "a condition needs a boolean, not a number"),
        ("nil < 1", "only two numbers or two strings have an order, not nil and a number"),
        (r#""a" > 1"#, "only two numbers or two strings have an order, not a string and a number"),
        ("[1][1]", "the index 1 is out of range for a length of 1"),
        (r#""ab"[-1]"#, "the index -1 is out of range for a length of 2"),
        ("[1][0.5]", "the index 0.5 is not a whole number in range"),
        (r#"[1]["0"]"#, "an index must be a number, not a string"),
        ("[][0] = 1", "the index 0 is out of range for a length of 0"),
        (r#""ab"[0] = "c""#, "only a list's items can be assigned, not those of a string"),
        ("({ x: 1 }).y = 2", "a record has no field `y`: it has only `x`"),
        ("({ y: 1, z: 2 }).x += 1", "a record has no field `x`: it has only `y`, `z`"),
        ("({}).x", "a record has no field `x`: it is empty"),
        ("main.x", "a function has no field `x`"),
        ("nil.x", "nil has no field `x`"),
        ("5()", "what is called is not a function"),
        ("[main][0](1)", "the function @main takes 0 argument(s), and is given 1"),
        (
            "fn one(a) {} fn other(a) {} [one, other][len(args())]()",
            "the function @other takes 1 argument(s), and is given 0",
        ),
        ("for x in 3 {}", "`for` needs a list, a string or a range, not a number"),
        (r#"for i in 0.."9" {}"#, "`..` needs a number, not a string"),
        (r#"let s = "a"; s -= 1"#, "`-` needs a number, not a string"),
        ("[1][1] += 1", "the index 1 is out of range for a length of 1"),
        ("1 & 1 == 1", "`&` needs a number, not a boolean"),
        ("~nil", "`~` needs a number, not nil"),
        (r#"let s = "8"; s >>>= 1"#, "`>>>` needs a number, not a string"),
        ("min(1, nil)", "`min` needs a number, not nil"),
        (r#"max("a", 1)"#, "`max` needs a number, not a string"),
        (r#"join("a", "")"#, "`join` needs a list, not a string"),
        ("join([], 0)", "`join` needs a string as its separator, not a number"),
        ("pop([])", "`pop` needs a list that is not empty"),
        (r#"slice("ab", 1, 3)"#, "the slice from 1 to 3 is out of range"),
        ("chr(65536)", "`chr` needs a whole number from 0 to 65535, not 65536"),
        ("resume(main)", "`resume` needs a task, not a function"),
        ("let t = spawn abs(1); resume(t); resume(t)", "a task that has ended is resumed"),
        ("yield 1", "`yield` is reached outside a task: `spawn` starts one"),
        ("error([1])", "[1]"),
    ];
    // One program holds them all, since compiling takes longer than running.
    let arms = faults.iter().enumerate().map(|(at, fault)| format!("if which == {at} {{ {}; }}\n", fault.0));
    let program =
        lower("faults.tiny", &format!("fn main() {{ let which = num(args()[0]);\n{}}}", arms.collect::<String>()));
    for way in ways() {
        for (at, (_, message)) in faults.iter().enumerate().filter(|(at, _)| way.backend != "llvm" || at % 8 == 0) {
            let (_, ending) = way.run(&program, &RunOptions { arguments: vec![at.to_string()], ..Default::default() });
            assert_eq!(ending.trap.unwrap(), format!("{message}\n  at @main, line {}", at + 2), "{way}");
        }
    }
}

#[test]
fn an_assignment_outside_its_block_does_not_change_a_let() {
    let main = "fn main() { fn g() { return type(f); } print(g()); let f = fn() {};";
    let other = "fn other() { let f = 1; f = 2; }";
    assert_eq!(
        transcript(&lower("a.tiny", &format!("{other} {main} }} {}", other.replace("other", "last"))), &[]),
        "function\n"
    );
    assert_eq!(transcript(&lower("a.tiny", &format!("{main} f = 1; }}")), &[]), "nil\n");
}

#[test]
fn a_function_without_a_name_is_called_by_its_line() {
    let text = "fn call(f) { f(1); }\nfn main() {\ncall(fn(a, b) {});\n}";
    let message = "the function @fn.line3 takes 2 argument(s), and is given 1";
    assert_eq!(transcript(&lower("a.tiny", text), &[]), format!("{message}\n  at @call, line 1\n  at @main, line 3"));
}

#[test]
fn a_for_loop_executes_no_more_than_its_while_loop() {
    let pairs = [
        ("for i in 0..n { sum += i % 7; }", "let i = 0; while i < n { sum = sum + i % 7; i = i + 1; }"),
        ("for x in xs { sum += x; }", "let i = 0; while i < len(xs) { sum = sum + xs[i]; i = i + 1; }"),
        ("for i in 0..len(xs) { xs[i] *= 2; }", "let i = 0; while i < len(xs) { xs[i] = xs[i] * 2; i = i + 1; }"),
        ("for c in text { sum += ord(c); }", "let i = 0; while i < len(text) { sum = sum + ord(text[i]); i = i + 1; }"),
    ];
    let way = ways().into_iter().find(|way| way.backend == "interp" && way.pipeline.level == 2).unwrap();
    let run = |body: &str| {
        let text = format!(
            "fn main() {{ let n = 1000 * len(args()); let xs = []; let text = \"\"; let sum = 0;
             while len(xs) < n {{ push(xs, len(xs)); text = text + \"a\"; }}
             {body} print(sum, xs[n - 1]); }}"
        );
        let options = RunOptions { arguments: vec!["x".into()], ..Default::default() };
        let mut output = Vec::new();
        let finished = way.compile(&lower("a.tiny", &text)).run(&options, &mut output).unwrap();
        assert!(finished.trap.is_none(), "{body}");
        (output, finished.executed.unwrap().instructions)
    };
    for (for_loop, while_loop) in pairs {
        let (output, instructions) = run(for_loop);
        let (expected, limit) = run(while_loop);
        assert_eq!(output, expected);
        // The slack is for statements outside the loop, which has 1000 iterations.
        assert!(instructions <= limit + 20, "{for_loop}: {instructions} against {limit}");
    }
}

/// If each item copied the text so far, this would copy 400 GB.
#[test]
fn join_takes_linear_time() {
    let text = r#"fn main() {
        let words = [];
        for i in 0..200000 { push(words, "12345678"); }
        print(len(join(words, ", ")));
    }"#;
    let program = lower("a.tiny", text);
    for way in ways().iter().filter(|way| way.backend == "cranelift") {
        let start = Instant::now();
        assert_eq!(way.run(&program, &RunOptions::default()).0, "1999998\n", "{way}");
        assert!(start.elapsed() < Duration::from_secs(10), "{way}");
    }
}

#[test]
fn a_task_cannot_resume_itself() {
    let text = "let task = nil;\nfn run() { print(done(task)); resume(task); }\nfn main() { task = spawn run(); resume(task); }";
    let expected = "false\na task that is running is resumed\n  at @run, line 2\n  at @main, line 3";
    assert_eq!(transcript(&lower("a.tiny", text), &[]), expected);
}

#[test]
fn tasks_that_resume_each_other_without_end_trap() {
    let program = lower("a.tiny", "fn deeper() { resume(spawn deeper()); }\nfn main() { deeper(); }");
    for way in ways().iter().filter(|way| way.pipeline.level == 2 && way.pipeline.passes.is_empty()) {
        assert!(way.run(&program, &RunOptions::default()).1.trap.unwrap().starts_with("calls are nested too deeply"));
    }
}

#[test]
fn frames_that_nothing_outlives_cost_no_allocation() {
    let allocations = |body: &str| {
        let text = format!(
            "fn times(n, f) {{ while n > 0 {{ f(n); n = n - 1; }} }}
             fn counter() {{ let n = 0; return fn() {{ n = n + 1; }}; }}
             fn work(n) {{ {body} }}
             fn main() {{ let i = 0; while i < 100 {{ work(i); i = i + 1; }} counter()(); }}"
        );
        let program = lower("a.tiny", &text);
        // At -O0 the interpreter is run with no `stack`.
        let ways = ways().into_iter().filter(|way| way.backend != "interp" || way.pipeline.level > 0);
        let ways = ways.filter(|way| way.pipeline.passes.is_empty());
        ways.map(|way| way.run(&program, &RunOptions::default()).1.allocations).collect::<Vec<_>>()
    };
    // The one counter makes a frame and a closure.
    let free = [
        "let sum = 0; fn add(k) { if k > 0 { sum = sum + k; add(k - 1); } } add(3);",
        "let sum = 0; times(3, fn(k) { sum = sum + k * n; });",
        "while n > 90 { let own = n; times(2, fn(k) { n = own - k; }); }",
    ];
    free.iter().for_each(|body| assert!(allocations(body).iter().all(|&made| made <= 2), "{body}"));
    assert!(allocations("push(args(), fn() { return n; });").iter().all(|&made| made >= 300));

    let knuth = load(&files("tiny", "tiny").into_iter().find(|path| path.ends_with("man_or_boy.tiny")).unwrap());
    // It makes 700 frames, and a few strings to print.
    let native = ways().into_iter().find(|way| way.backend == "cranelift" && way.pipeline.level == 0).unwrap();
    assert!(native.run(&knuth, &RunOptions::default()).1.allocations < 20);
}

#[test]
fn check_agrees_on_every_program() {
    for path in files("tiny", "tiny") {
        let run = RunOptions { arguments: vec!["x".into()], ..Default::default() };
        let options = CheckOptions { run, ..Default::default() };
        let verdict = Toolchain::default().check(load(&path), &Pipeline::level(2), &options).unwrap();
        assert!(verdict.to_string().starts_with("ok"), "{path:?}: {verdict}");
    }
}

#[test]
fn long_runs_are_not_deep_and_deep_nests_are_refused() {
    let (sum, arms) = (" + x".repeat(5000), "if x == 0 {} else ".repeat(3000));
    let nested = format!("{} return x; {}", "fn f() { ".repeat(300), "} return f(); ".repeat(300));
    let text = format!("fn main() {{ let x = 1; {arms} {{ print(0{sum}, g(7)); }} }}\nfn g(x) {{ {nested} }}");
    assert_eq!(ways()[0].run(&lower("a.tiny", &text), &RunOptions::default()).0, "5000 7\n");

    for opener in ["(", "[", "-", "{", "fn() { ", "f(", "if true { ", "1 + ("] {
        let source = Source::new("a.tiny", format!("fn main() {{ {}", opener.repeat(100_000)));
        let error = Toolchain::default().load(&source, None).err().unwrap().to_string();
        assert!(error.contains("nested more than 2000 deep"), "{opener}: {error}");
    }
}

#[test]
fn bitwise_code_becomes_integer_operations() {
    let text = "fn main() { let x = 1; for i in 0..1000 { x ^= x << 13; x = (x * 31 + (x >>> 17)) | 0; } print(x); }";
    let optimised = Folder::with(&[("a.tiny", text.as_bytes())]).output("opt -O2 a.tiny");
    assert!(optimised.contains("= bit_xor ") && !optimised.contains("= to_int "), "{optimised}");
}
