//! `irtool brili`, and the semantics of the reference interpreter on every back end.

use std::io::{BufRead, BufReader, Write};

use irtool::Program;
use irtool::frontends::{Brili, RunOptions, Source};

use crate::command::Folder;
use crate::support::ways;

/// What a program prints, and then its count or the first line of its error. Every way must agree.
fn interpret(text: &str) -> String {
    let module = Brili::read(&Source::new("a", text)).and_then(|program| program.lower(true));
    let program = Program { module: module.unwrap_or_else(|error| panic!("{error:#}\n{text}")), trusted: true };
    let mut transcripts = ways().into_iter().map(|way| {
        let mut output = Vec::new();
        let mut count = None;
        let read_count = |machine: &_| count = Brili::executed(machine);
        let finished = way.compile(&program).run_and_inspect(&RunOptions::default(), &mut output, read_count).unwrap();
        assert_eq!(finished.leaked, 0, "{way}\n{text}");
        let ending =
            finished.trap.map_or_else(|| format!("#{}", count.unwrap()), |trap| format!("! {}", trap.message()));
        (String::from_utf8(output).unwrap().replace('\n', "; ") + &ending, way)
    });
    let (first, _) = transcripts.next().unwrap();
    transcripts.for_each(|(other, way)| assert_eq!(other, first, "{way}\n{text}"));
    first
}

/// Each case is the rest of a `@main` that has executed three instructions.
fn assert_cases(cases: &[(&str, &str)]) {
    let others =
        "@one: int { x: int = const 1; print x; ret x; } @nothing {} @lies: int { t: bool = const true; ret t; }
        @same(x: any): any { ret x; } @twice {} @twice {} @fill(p: ptr<int>) { x: int = const 1; store p x; }";
    for (body, expected) in cases {
        let start = "one: int = const 1; yes: bool = const true; no: bool = const false;";
        assert_eq!(interpret(&format!("@main {{ {start} {body} }} {others}")), *expected, "{body}");
    }
}

#[test]
fn what_the_reference_accepts_is_accepted_and_counted() {
    assert_cases(&[
        (".a: .b: nop; jmp .c; nonsense; .c: ret; print gone;", "#6"),
        ("br yes .a .missing; .a: br yes .b .c; .c: x: int = add yes; call @missing; .b: print one;", "1; #6"),
        ("jmp .a; .a: print one; ret; .a: print yes;", "1; #6"),
        ("x: bool = add one one; y: what = id x; add one one; z: int = print y;", "2; #7"),
        (
            "a: int = const 3.0; b: int = const -2.5; c: any = const 1.5; d: float = const 2; print a b c d;",
            "3 -3 1 2.00000000000000000; #8",
        ),
        ("x: bool = and no gone; u: bool = undef; y: bool = or yes u; print x y;", "false true; #7"),
        ("x: any = call @lies; y: bool = call @same x; print y;", "true; #9"),
        ("u: int = undef; v: any = call @same u; set w v; w: int = get; x: int = id w;", "#9"),
        ("x: int = call @one; ret x;", "1; #8"),
        (
            "p: ptr<any> = alloc one; store p yes; x: any = load p; store p p; q: any = load p; print x q; free q;",
            "true [object Object]; #10",
        ),
        ("a: char = const '\u{ffff}'; b: char = const '😀'; c: bool = clt b a; print c;", "true; #7"),
    ]);
}

#[test]
fn what_fails_in_the_reference_fails_when_it_is_reached() {
    assert_cases(&[
        ("print one; x: int = get;", "1; ! no `set` has run before the `get` of `x`, so it is not defined"),
        (
            "br no .a .b; .a: set x one; .b: x: int = get;",
            "! no `set` has run before the `get` of `x`, so it is not defined",
        ),
        ("br no .a .b; .a: x: int = const 1; .b: set y x;", "! `x` is not defined"),
        ("br no .a .b; .a: x: int = const 1; .b: y: int = id x;", "! `x` is not defined"),
        ("u: int = undef; x: int = add u one;", "! `u` is not defined"),
        ("x: bool = and yes one;", "! `one` is of type int, not bool"),
        ("call @one;", "1; ! `@one` is declared to return int, and the call has no variable for it"),
        ("x = call @one;", "1; ! a `call` with a result needs a type"),
        ("x: int = call @nothing;", "! this gives no value for `x`"),
        ("x: int = call @lies;", "! the value for `x` is not a defined int"),
        ("x: bool = call @lies;", "! `@lies` is declared to return int, not bool"),
        ("call @twice;", "! `@twice` is defined twice"),
        ("br no .a .missing; .a:", "! there is no label `.missing`"),
        ("p: ptr<bool> = alloc one; store p one;", "! the stored `one` is of type int, not bool"),
        ("p: ptr<float> = alloc one; call @fill p;", "! the stored `x` is of type int, not float"),
        ("p: int = alloc one;", "! the type of an `alloc` must be a pointer"),
        (
            ".a: x: int = phi one .a;",
            "! the reference interpreter has `set` and `get` in place of `phi`, which `irtool run` runs",
        ),
    ]);
}

#[test]
fn a_failed_guard_restores_variables_and_nothing_else() {
    assert_cases(&[
        ("speculate; one: int = const 2; guard yes .a; commit; .a: print one;", "2; #8"),
        ("speculate; one: bool = id yes; guard no .a; commit; .a: print one;", "1; #7"),
        ("speculate; x: int = const 2; guard no .a; .a: print x;", "! `x` is not defined"),
        ("p: ptr<int> = alloc one; speculate; store p one; set s one; guard no .a; .a: x: int = load p; s: int = get; print x s; free p;", "1 1; #12"),
        // The depth of these speculations is known only at run time.
        (
            "n: int = const 0; top: int = const 3; .up: speculate; n: int = add n one; c: bool = lt n top; br c .up .down;
             .down: print n; c: bool = lt n one; br c .end .undo; .undo: guard no .down; .end:",
            "3; 2; 1; 0; #32",
        ),
        ("speculate; speculate; commit; commit;", "! a `commit` is outside any speculation"),
        ("guard yes .a; guard no .a; .a:", "! a `guard` fails outside any speculation"),
        ("speculate; call @nothing;", "! a `call` is reached during a speculation"),
        ("speculate; ret;", "! a `ret` is reached during a speculation"),
        ("speculate; guard yes .missing;", "! the end of a function is reached during a speculation"),
    ]);
}

#[test]
fn json_may_have_null_lists_and_malformed_code_that_is_not_reached() {
    let json = |rest: &str| {
        interpret(&format!(
            r#"{{"imports": [1], "functions": [{{"name": "f", "type": null, "instrs": []}}, {{"name": "main", "args": null, "instrs": [
            {{"op": "const", "dest": "a", "type": "int", "value": 3.0, "args": null, "funcs": null, "labels": null}}, {{}},
            {{"op": "print", "args": ["a"], "dest": null, "type": null, "label": null}}, {rest}]}}]}}"#
        ))
    };
    assert_eq!(json(r#"{"op": "ret"}, {"op": "const", "value": "ab"}, {"op": "print", "args": 5}"#), "3; #3");
    assert_eq!(json(r#"{"op": "const", "dest": "c", "value": "ab"}"#), "3; ! a char is one character");
    assert_eq!(json(r#"{"op": null, "label": "a"}"#), r#"3; ! an "op" is null: leave the key out"#);
    assert!(json(r#"{"op": "call", "funcs": ["f"]}"#).starts_with("3; ! `@f` is declared to return"));
}

#[test]
fn the_command_has_the_arguments_and_statuses_of_the_reference() {
    let echo = "@main(n: int, x: float, t: bool, c: char) { print n x t c; }";
    let json = r#"{"functions": [{"name": "main", "instrs": [{"op": "nop"}]}]}"#;
    let saved = format!("\u{feff}\r\n{json}\r\n");
    let cases = [
        ("brili -5 -1e2 true -", echo, 0, "-5 -100.00000000000000000 true -\n", ""),
        ("brili -p 1e3 .5 false é", echo, 0, "1000 0.50000000000000000 false é\n", "total_dyn_inst: 1\n"),
        ("brili 0x10 Infinity -p true 7", echo, 0, "16 Infinity true 7\n", "total_dyn_inst: 1\n"),
        ("brili -p", &saved, 0, "", "total_dyn_inst: 1\n"),
        ("brili -p", "@main {}", 0, "", "total_dyn_inst: 0\n"),
        ("brili 1.5 1 true c", echo, 2, "", "error: the argument \"1.5\" for `n` is not of type int\n"),
        ("brili 1 NaN true c", echo, 2, "", "error: the argument \"NaN\" for `x` is not of type float\n"),
        ("brili 1", json, 2, "", "error: @main takes 0 argument(s), and is given 1\n"),
        ("brili", "@f {}", 2, "", "error: the program has no `@main`\n"),
        ("brili", "@main {} @main {}", 2, "", "error: `@main` is defined twice\n"),
        (
            "brili -p",
            "@main { z: int = const 0; print z;\n z: int = div z z; }",
            2,
            "0\n",
            "error: division by zero\n  at @main, line 2\n",
        ),
        ("brili", "{\"functions\": [", 1, "", "error: EOF while parsing a list\n"),
        ("brili", "", 1, "", "error: the input is empty"),
    ];
    for (line, input, status, output, errors) in cases {
        let outcome = Folder::with(&[]).feed(line, input.as_bytes());
        assert_eq!((outcome.status, outcome.output.as_str()), (status, output), "{line}: {outcome:?}");
        let has_errors = if status == 0 { outcome.errors == errors } else { outcome.errors.starts_with(errors) };
        assert!(has_errors && (status == 0 || !outcome.errors.contains("total_dyn_inst")), "{line}: {outcome:?}");
    }
}

#[test]
fn a_program_that_never_ends_has_printed_when_it_is_stopped() {
    let folder = Folder::with(&[]);
    let mut child = folder.command("brili -p").spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"@main { a: int = const 1; print a; .l: jmp .l; }").unwrap();
    let mut line = String::new();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
    rustix::process::kill_process(rustix::process::Pid::from_child(&child), rustix::process::Signal::TERM).unwrap();
    assert_eq!((line.as_str(), child.wait().unwrap().code()), ("1\n", Some(130)));
}

#[test]
fn run_recognises_both_forms_by_their_contents() {
    let json = r#"{"functions": [{"name": "main", "args": [{"name": "irtool", "type": "int"}], "instrs": [
        {"op": "print", "args": ["irtool"], "labels": null}]}]}"#;
    let folder = Folder::with(&[("a.json", json.as_bytes())]);
    assert_eq!(folder.output("run a.json -- 4"), "4\n");
    assert_eq!(folder.feed("run - -- 4", json.as_bytes()).output, "4\n");
    assert_eq!(folder.feed("run -", b"# text\n\n@main { a: any = const 1; print a; ret; print gone; }").output, "1\n");
}
