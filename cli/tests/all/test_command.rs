//! `irtool test`.

use crate::command::{Folder, HELLO};
use crate::support::root;

const DOUBLE: &str = "func @main(%x: int) -> int {\n %0: int = mul %x, 2\n return %0\n}\n";

fn with_rule(rule: &str, directives: &str) -> Folder {
    let folder = Folder::with(&[]);
    std::fs::create_dir(folder.path("tests")).unwrap();
    std::fs::write(folder.path("tests/my.rules"), rule).unwrap();
    let test = format!("; opt: --pass rewrite<file=my.rules>\n{directives}\n{DOUBLE}");
    std::fs::write(folder.path("tests/a.ir"), test).unwrap();
    folder
}

#[test]
fn a_snapshot_is_blessed_and_then_compared() {
    let folder = with_rule("double: mul(x, 2) => add(x, x)\n", "; run: @main(4) == 8");
    folder.assert_fails("test tests", 1, &["tests/a.ir: there is no a.snap", "1 of 1 test(s) failed"]);
    assert_eq!(folder.output("test tests --bless"), "tests/a.ir: ok, wrote tests/a.snap\n1 test(s) passed\n");
    assert!(folder.read("tests/a.snap").contains("add %x, %x"));
    assert_eq!(folder.output("test tests --bless"), "tests/a.ir: ok\n1 test(s) passed\n");
    assert_eq!(folder.shell("cd tests && irtool test a.ir --backend cranelift").status, 0);
    // The library finds the same rules and reads the same snapshot.
    irtool::testing::passes(&irtool::Toolchain::default(), folder.path("tests"));

    std::fs::write(folder.path("tests/my.rules"), "double: mul(x, 2) => sub(x, neg(x))\n").unwrap();
    folder.assert_fails("test tests", 1, &["differs from a.snap", "-    %0: int = add %x, %x", "int = neg %x"]);
}

#[test]
fn a_miscompilation_is_never_blessed() {
    for (directive, cause) in [
        (
            "; run: @main(4) == 8",
            "line 2, `run: @main(4) == 8`: after the passes, with `--backend interp -O0`: it gives 6",
        ),
        ("; CHECK-NOT: add", "line 2, `CHECK-NOT: add`: this is on line 3 of the output"),
        ("; run: @main(true) traps", "the argument true is not of type `int`"),
        ("; run: @main() traps", "@main takes 1 argument(s)"),
        ("; run: @other(1) traps", "there is no function @other"),
        ("; run: main(1) = 2", "this is neither"),
        ("; opt: --pass nonsense\n; CHECK: add", "there is no pass \"nonsense\""),
        ("; RUN: @main(4) == 8", "this directive is spelled `run:`"),
        ("; CHECK: add\n; check_not: add", "this directive is spelled `CHECK-NOT:`"),
        ("", "it has no `run:`, `check:` or `CHECK:` line"),
    ] {
        let folder = with_rule("double: mul(x, 2) => add(x, 2)\n", directive);
        folder.assert_fails("test tests --bless", 1, &[cause]);
        assert!(!folder.path("tests/a.snap").exists());
    }
}

#[test]
fn a_result_that_only_prints_alike_is_a_difference() {
    let test = "; opt: --pass 'exec:sed s/\\\"sub\\\"/\\\"add\\\"/'\n; run: @main(-0.0) == 0\n; CHECK: return\n\
                func @main(%x: num) -> num {\n %0: num = sub %x, 0.0\n return %0\n}\n";
    Folder::with(&[("a.ir", test.as_bytes())]).assert_fails("test a.ir", 1, &["it gives 0.0, but first gave -0.0"]);
}

#[test]
fn a_changed_trap_or_shared_global_is_a_difference() {
    let test = "; opt: --pass 'exec:sed s/mine/other/'\n; run: @main() traps\n; CHECK: trap\n\
                shared @g: str = \"\"\nfunc @main() -> int {\n %0: unit = store @g, \"mine\"\n trap \"end\"\n}\n";
    Folder::with(&[("a.ir", test.as_bytes())]).assert_fails("test a.ir", 1, &["it leaves \"other\" in @g"]);
    let test = test.replace("\"mine\"", "\"same\"").replace("\"end\"", "\"mine\"");
    Folder::with(&[("a.ir", test.as_bytes())]).assert_fails("test a.ir", 1, &["it traps with \"other\""]);
}

#[test]
fn tests_that_share_a_golden_file_are_not_blessed_together() {
    let folder = Folder::with(&[("a.ir", HELLO.as_bytes()), ("a.tiny", b"fn main() { print(1); }")]);
    folder.assert_fails("test a.ir a.tiny --bless", 1, &["a.ir and a.tiny share their golden files"]);
    assert!(!folder.path("a.expected").exists());
}

#[test]
fn patterns_need_no_snapshot_however_the_file_is_saved() {
    let test = format!("\u{feff};opt:--pass 'exec:sh pass.sh'\n; CHECK: add %x, 2 \n;run: @main( 2 )==4\n{DOUBLE}");
    let folder = Folder::with(&[("a.ir", test.replace('\n', "\r\n").as_bytes()), ("pass.sh", b"sed s/mul/add/")]);
    assert_eq!(folder.shell("here=$PWD; cd / && irtool test \"$here\" --bless --backend interp").status, 0);
    assert!(!folder.path("a.snap").exists());
}

#[test]
fn programs_and_broken_files_are_tests_by_the_files_beside_them() {
    let folder = Folder::with(&[
        ("hello.ir", HELLO.as_bytes()),
        ("hello.json", b"{\"state\": 1}"),
        ("broken.tiny", b"fn main( {"),
        ("broken.snap", b""),
        ("sum.bril", b"# ARGS: 2 3\n@main(a: int, b: int) { c: int = add a b; print c; print a; }"),
        ("sum.expected", b"\xef\xbb\xbf5\r\n2"),
    ]);
    folder.assert_fails("test hello.ir", 1, &["it is not a test"]);
    assert!(folder.output("test . --bless").ends_with("2 test(s) passed; 1 other program(s) are not tests\n"));
    assert!(folder.read("broken.snap").contains("--> broken.tiny:1"));
    folder.output("test hello.ir --bless");
    assert_eq!(folder.read("hello.expected"), "hello\n");
    assert!(folder.output("test .").ends_with("3 test(s) passed\n"));

    std::fs::write(folder.path("hello.expected"), "bye\n").unwrap();
    std::fs::write(folder.path("broken.tiny"), "fn main() {}").unwrap();
    folder.assert_fails("test .", 1, &["-bye\n+hello", "it is not refused", "2 of 3 test(s) failed"]);
}

#[test]
fn a_test_that_hangs_does_not_hide_the_rest() {
    let endless = b"; run: @main() traps\nfunc @main() -> unit {\na: jump b\nb: jump b\n}";
    let folder = Folder::with(&[("a.ir", endless), ("b.ir", HELLO.as_bytes()), ("b.expected", b"hello\n")]);
    let outcome = folder.feed("test . --time-limit 3 --backend interp", b"");
    assert_eq!((outcome.status, outcome.output.as_str()), (1, "./a.ir: FAILED\n./b.ir: ok\n"));
    assert!(outcome.errors.contains("before the passes, with `--backend interp -O0`: still running"), "{outcome:?}");
}

#[test]
fn nothing_to_test_is_an_error() {
    let folder = Folder::with(&[("hello.ir", HELLO.as_bytes())]);
    folder.assert_fails("test .", 1, &["there is no test in ."]);
    folder.assert_fails("test gone", 1, &["cannot read gone"]);
    folder.assert_fails("test -", 2, &["standard input"]);
    folder.assert_fails("test . --backend gcc", 2, &["there is no back end"]);
}

#[test]
fn the_command_reads_the_snapshots_that_insta_wrote() {
    let folder = Folder::with(&[]);
    std::os::unix::fs::symlink(root().join("testdata"), folder.path("testdata")).unwrap();
    let said = folder.output("test testdata/errors testdata/passes/inline_two_returns.ir");
    assert!(said.contains("json_calls.json: ok") && said.contains("inline_two_returns.ir: ok"), "{said}");
}
