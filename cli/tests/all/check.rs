//! `irtool check`, as users call it. `faulty.rs` has the faults that it must find in passes and back ends.

use crate::command::{Folder, HELLO};

/// Checks a program with a pass that is a `sed` script, and gives what the check reports.
fn difference(statements: &str, script: &str) -> String {
    let program = format!("func @main(%x: num) -> unit {{\n{statements}\nreturn\n}}");
    let folder = Folder::with(&[("a.ir", program.as_bytes()), ("pass.sed", script.as_bytes())]);
    let outcome = folder.shell("irtool check a.ir -O0 --pass 'exec:sed -f pass.sed' -- -0.0");
    assert_eq!(outcome.status, 1, "{outcome:?}");
    outcome.errors.strip_prefix("error: a.ir: the pass `exec:sed -f pass.sed` (step 1) ").unwrap().to_owned()
}

#[test]
fn values_that_print_alike_are_told_apart() {
    let times_one = r#"s/"add"/"mul"/; s/{"num":0.0}/{"num":1.0}/"#;
    assert_eq!(
        difference("%0: num = add %x, 0.0\n%1: unit = print %0", times_one),
        "changes the printed values at line 1\nbefore: \"num 0.0\"\nafter: \"num -0.0\"\n"
    );
    let in_list = "%0: num = add %x, 0.0\n%l: list = list_new\n%1: unit = list_push %l, %0\n%2: unit = print %l";
    let cases = [
        (in_list, times_one, "list, num -0.0"),
        ("%0: unit = print 7", r#"s/{"int":7}/{"num":7}/"#, "num 7.0"),
        ("%0: unit = print 7", r#"s/{"int":7}/{"str":"7"}/"#, r#"str \"7\""#),
        (r#"%0: unit = print "\ud800""#, "s/55296/55297/", "str [d801]"),
    ];
    for (statements, script, after) in cases {
        let found = difference(statements, script);
        assert!(found.ends_with(&format!("after: \"{after}\"\n")), "{found}");
    }
}

fn programs() -> Folder {
    let folder = Folder::with(&[
        ("a.ir", HELLO.as_bytes()),
        ("b.bril", b"# ARGS: 4\n@main(n: int) { m: int = add n n; print m; }"),
        ("notes.json", b"{}"),
    ]);
    std::fs::create_dir(folder.path("more")).unwrap();
    std::fs::write(folder.path("more/c.tiny"), "fn main() { print(args()[0]); }").unwrap();
    std::fs::write(folder.path("more/c.args"), "x\n").unwrap();
    folder
}

fn passing(output: &str) -> Vec<&str> {
    output
        .lines()
        .filter(|line| !line.contains("traps"))
        .filter_map(|line| Some(line.split_once(": ok: ")?.0))
        .collect()
}

#[test]
fn a_folder_is_checked_program_by_program_with_their_arguments() {
    let folder = programs();
    assert_eq!(passing(&folder.output("check . --backend cranelift")), ["./a.ir", "./b.bril", "./more/c.tiny"]);
    assert_eq!(passing(&folder.output("check more a.ir --backend interp")), ["more/c.tiny", "a.ir"]);
    folder.assert_fails("check . --pass inlin", 2, &["did you mean `inline`"]);
    std::fs::create_dir(folder.path("empty")).unwrap();
    folder.assert_fails("check empty", 1, &["there is no program in empty"]);
}

#[test]
fn a_fault_or_a_crash_in_one_program_hides_no_other() {
    let folder = programs();
    let wrong = folder.shell("irtool check . -O0 --backend interp --pass 'exec:sed s/hello/bye/'");
    assert_eq!((wrong.status, passing(&wrong.output)), (1, vec!["./b.bril", "./more/c.tiny"]));
    assert!(wrong.errors.starts_with("error: ./a.ir: the pass `exec:sed s/hello/bye/`"), "{wrong:?}");
    assert!(wrong.errors.ends_with("error: 1 of 3 programs failed the check\n"), "{wrong:?}");

    // The pass's parent is the process that checks that one program.
    std::fs::write(folder.path("crash.sh"), "cat > seen; grep -q hello seen && kill -9 $PPID; cat seen").unwrap();
    let crashed = folder.shell("irtool check . -O0 --backend interp --pass 'exec:sh crash.sh'");
    assert_eq!((crashed.status, passing(&crashed.output).len()), (1, 2));
    assert!(crashed.errors.contains("./a.ir: the check crashes (signal: 9"), "{crashed:?}");
}
