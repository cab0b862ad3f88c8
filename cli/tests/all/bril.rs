//! Bril's traps and its JSON form. Whole programs are in `testdata/bril`.

use irtool::Toolchain;
use irtool::frontends::Source;
use irtool::ir::Diagnostics;

use crate::support::{lower, transcript};

#[test]
fn each_error_traps_with_its_line() {
    let faults = [
        ("x: int = div one zero;", "division by zero"),
        ("q: ptr<int> = alloc zero;", "a region has from 1 to 2^28 cells, not 0"),
        ("x: int = load p;", "the cell at offset 0 is loaded before it is stored"),
        ("q: ptr<int> = ptradd p one; store q one;", "the cell at offset 1 is outside its region of 1"),
        ("q: ptr<int> = ptradd p one; free q;", "a pointer that is freed is not to the start of its region"),
        ("free p; store p one;", "a region is used after it has been freed"),
        ("free p; free p;", "a region is freed twice"),
        ("t: bool = const true; store p t;", "the stored `t` is of type bool, not int"),
        ("x: int = get;", "no `set` has run before the `get` of `x`, so it is not defined"),
        ("x: int = const 55296; c: char = int2char x;", "55296 is not the code point of a character"),
        ("x: int = undef; y: int = id x; print y;", "`y` is not defined"),
        ("jmp .use; x: int = const 1; .use: print x;", "`x` is not defined"),
    ];
    for (fault, message) in faults {
        let text = format!("@main {{ zero: int = const 0; one: int = const 1; p: ptr<int> = alloc one;\n{fault}\n}}");
        assert_eq!(transcript(&lower("a.bril", &text), &[]), format!("{message}\n  at @main, line 2"));
    }
}

#[test]
fn what_is_checked_around_a_function_traps_too() {
    let program = lower("a.bril", "@main(c: char) { one: int = const 1; p: ptr<int> = alloc one; print c; }");
    assert_eq!(transcript(&program, &["x"]), "x\n1 region(s) of memory have not been freed");
    assert_eq!(transcript(&program, &["xy"]), "an argument of type char is one character, not xy");
    let program = lower("a.bril", "@f: int { nop; }\n@main { x: int = call @f; }");
    assert_eq!(transcript(&program, &[]), "@f ends without returning a value\n  at @f, line 1\n  at @main, line 2");
}

fn from_json(text: &str) -> irtool::anyhow::Result<irtool::Program> {
    let toolchain = Toolchain::default();
    toolchain.load(&Source::new("a.json", text), Some(toolchain.frontend("bril-json")?))
}

#[test]
fn json_lowers_as_text_does() {
    let text = "@f(p: ptr<ptr<int>>): float { x: float = const 2; ret x; }
        @main { n: int = const 9007199254740993; c: char = const '\\n'; t: bool = const true; br t .a .a;
        .a: p: ptr<ptr<int>> = alloc n; x: float = call @f p; print x c; }";
    let json = r#"{"functions": [
        {"name": "f", "args": [{"name": "p", "type": {"ptr": {"ptr": "int"}}}], "type": "float", "instrs": [
            {"op": "const", "dest": "x", "type": "float", "value": 2, "pos": {"row": 1, "col": 1}},
            {"op": "ret", "args": ["x"]}]},
        {"name": "main", "instrs": [
            {"op": "const", "dest": "n", "type": "int", "value": 9007199254740993},
            {"op": "const", "dest": "c", "type": "char", "value": "\n"},
            {"op": "const", "dest": "t", "type": "bool", "value": true},
            {"op": "br", "args": ["t"], "labels": ["a", "a"]},
            {"label": "a"},
            {"op": "alloc", "dest": "p", "type": {"ptr": {"ptr": "int"}}, "args": ["n"]},
            {"op": "call", "dest": "x", "type": "float", "funcs": ["f"], "args": ["p"]},
            {"op": "print", "args": ["x", "c"], "funcs": [], "labels": []}]}]}"#;
    assert_eq!(from_json(json).unwrap().module.to_string(), lower("a.bril", text).module.to_string());
}

#[test]
fn bad_json_is_refused_at_its_line() {
    let json = r#"{"functions": [{"name": "main", "instrs": [
        {"dest": "x"},
        {"op": "const", "dest": "c", "type": "char", "value": "ab"},
        {"op": "id", "dest": "y", "type": "text", "args": ["x"]},
        {"op": "print", "args": "x"}]}]}"#;
    let errors: Diagnostics = from_json(json).err().unwrap().downcast().unwrap();
    assert_eq!(errors.0.iter().map(|error| error.span.unwrap().line).collect::<Vec<_>>(), [2, 3, 4, 5]);
}

#[test]
fn imports_are_refused_by_name() {
    let json = from_json(r#"{"imports": [{"path": "x"}], "functions": [{"name": "main"}]}"#);
    let source = Source::new("a.bril", "from lib import @f;\n@main {}");
    for refusal in [json, Toolchain::default().load(&source, None)] {
        assert!(refusal.err().unwrap().to_string().contains("imports are not supported"));
    }
}
