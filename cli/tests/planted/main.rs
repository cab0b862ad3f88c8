//! `fuzz`, `reduce`, `eval` and `report` on faulty passes and a faulty back end.
//!
//! They start their own binary again, so this test is also a plug-in: with `PLANTED` set, it is irtool with the faults.

mod classic;
#[path = "../all/faults.rs"]
mod faults;

use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use faults::{Sloppy, each};
use irtool::Toolchain;
use irtool::ir::{Function, Op, Rhs, Type, text};
use irtool::passes::Pass;
use rustix::process::{Pid, Signal, kill_process};

fn swap(function: &mut Function, op: Op) {
    each(function, op, |function, id, operands| function.set_rhs(id, Rhs::op(op, &[operands[1], operands[0]])));
}

const FAULTY: [Pass; 7] = [
    Pass::on_function("swap-sub", "", |f, _, _| swap(f, Op::Sub)),
    Pass::on_function("swap-lt", "", |f, _, _| swap(f, Op::Lt)),
    Pass::on_function("wrong-type", "", |f, _, _| each(f, Op::Mul, |f, id, _| f.set_type(f.def(id).id, Type::STR))),
    Pass::on_function("leak", "", |f, _, _| each(f, Op::Release, |f, id, _| f.remove(id))).on_flat(),
    Pass::on_function("panic", "", |f, _, _| assert!(!(f.has_phis() && f.uses(Op::Lt)), "{} statements", f.size())),
    Pass::on_function("abort", "", |f, _, _| each(f, Op::Lt, |_, _, _| std::process::abort())),
    Pass::on_function("hang", "", |f, _, _| each(f, Op::Lt, |_, _, _| std::thread::sleep(Duration::MAX))),
];

fn planted() -> Toolchain {
    FAULTY.into_iter().fold(Toolchain::default(), Toolchain::with_pass)
}

/// The same passes, once they have been mended.
fn mended() -> Toolchain {
    FAULTY
        .iter()
        .map(|pass| Pass::on_function(pass.name, "", |_, _, _| {}))
        .fold(Toolchain::default(), Toolchain::with_pass)
}

fn command(line: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(shlex::split(line).unwrap()).env("PLANTED", "1").env("RUST_BACKTRACE", "0");
    command.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../testdata"));
    command
}

/// Its exit status, and all that it prints.
fn irtool(line: &str) -> (Option<i32>, String) {
    let done = command(line).output().unwrap();
    (done.status.code(), String::from_utf8([done.stdout, done.stderr].concat()).unwrap())
}

fn statements(golden: &str) -> usize {
    text::parse(golden).unwrap().bodies.iter().map(Function::size).sum()
}

/// Checks the size of the result, its pipeline and the failure that it tells of, and gives the folder that it is in.
fn assert_reduces(line: &str, most: usize, passes: &str, failure: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let (status, said) = irtool(&format!("reduce -o {}/bug.ir {line}", folder.path().display()));
    assert_eq!(status, Some(0), "{line}: {said}");
    let golden = std::fs::read_to_string(folder.path().join("bug.ir")).unwrap();
    assert!(statements(&golden) <= most && golden.contains(failure), "{line}:\n{golden}");
    assert!(golden.lines().any(|found| found == format!("; opt: {passes}").trim_end()), "{line}:\n{golden}");

    if let Some((_, shown)) = said.split_once("to see it fail, run: ").filter(|_| !line.contains("--time-limit")) {
        let (status, said) = irtool(shown.split_once(' ').unwrap().1);
        assert!(status != Some(0) && status != Some(2), "{shown}: {said}");
    }
    folder
}

fn a_wrong_result_becomes_a_golden_test_that_fails_until_the_pass_is_mended() {
    let cases = [
        ("swap-lt", "scratch/states/fence_png.sb3"),
        ("swap-sub", "tiny/man_or_boy.tiny"),
        ("swap-lt", "bril/arithmetic.bril -- 1 2 true x"),
    ];
    for (pass, input) in cases {
        let line = format!("--pass licm,{pass},dce {input}");
        let folder = assert_reduces(&line, 8, &format!("--pass {pass}"), "changes the");
        let harness = |toolchain: &str| {
            let mut child = Command::new(std::env::current_exe().unwrap());
            child.env("HARNESS", toolchain).env("INSTA_UPDATE", "always").arg(folder.path()).output().unwrap()
        };
        assert!(String::from_utf8(harness("planted").stderr).unwrap().contains(&format!("the pass `{pass}`")));
        assert!(harness("mended").status.success());
    }
}

fn each_kind_of_failure_is_kept() {
    let program = "tiny/staged/vectors.tiny -- 3";
    assert_reduces(&format!("--pass wrong-type {program}"), 3, "--pass wrong-type", "error[type-mismatch]");
    assert_reduces("--pass leak tiny/man_or_boy.tiny", 3, "--pass leak", "error[leak]");
    assert_reduces(&format!("--pass panic {program}"), 6, "--pass panic", "panicked in");
    assert_reduces(&format!("--pass abort {program}"), 3, "--pass abort", "SIGABRT");
    assert_reduces(
        "-O0 --pass swap-sub --backend interp bril/countdown.bril --fuel 99999",
        8,
        "--pass swap-sub",
        "run away",
    );
    assert_reduces("--backend sloppy tiny/man_or_boy.tiny", 6, "", "the back end `sloppy` changes");
    assert_reduces("-O0 --pass hang --time-limit 0.5 passes/polls_loop_heads.ir", 3, "--pass hang", "still running");
}

fn a_script_decides_and_the_pipeline_shrinks_too() {
    let script = r#"sh -c '"$0" opt --pass "$IRTOOL_PASSES" "$1" | grep -q poll' "#;
    let test =
        shlex::try_quote(&format!("{script}{}", std::env::current_exe().unwrap().display())).unwrap().into_owned();
    assert_reduces(
        &format!("-O1 --pass polls --test {test} tiny/staged/vectors.tiny"),
        3,
        "--effort 1",
        "This succeeds",
    );
}

fn what_does_not_fail_is_refused() {
    for (line, status, words) in [
        ("tiny/man_or_boy.tiny --backend interp", 1, "`irtool check` finds no fault"),
        ("tiny/man_or_boy.tiny --test false", 1, "does not succeed on the input (exit status: 1)"),
        ("tiny/man_or_boy.tiny --test ./no-such-script", 1, "cannot run ./no-such-script"),
        ("tour/sum.tiny --backend interp --pass exec:./no-such-pass", 1, "nothing to reduce: the pass"),
        // The limit is for each pass, and not for the runs between them.
        ("tour/sum.tiny --backend interp --time-limit 1", 1, "finds no fault"),
        ("tour/sum.tiny -o bug.irb", 2, "a golden test is text"),
        ("bril/memory.bril --backend interp", 1, "@main takes 1 argument(s)"),
        ("tiny/man_or_boy.tiny -o tiny/../tiny/man_or_boy.tiny", 2, "would be lost"),
    ] {
        let (found, said) = irtool(&format!("reduce {line}"));
        assert!(found == Some(status) && said.contains(words), "{line}: {said}");
    }
}

fn ctrl_c_or_kill_leaves_the_best_so_far() {
    [Signal::INT, Signal::TERM].into_iter().for_each(assert_leaves_the_best);
}

fn assert_leaves_the_best(signal: Signal) {
    // The script accepts the input and three smaller cases, and then waits to be stopped.
    let folder = tempfile::tempdir().unwrap();
    let (log, place) = (folder.path().join("log"), folder.path().display());
    let script = format!(
        "cd {place}; test $(cat log | wc -l) -lt 4 || {{ touch waiting; sleep 100; }}; cp $0 last.ir; echo >> log"
    );
    std::fs::write(&log, "").unwrap();
    let mut reduce = command("reduce scratch/primes.sb3 --time-limit 100 --test");
    let reduce = reduce.arg(format!("sh -c '{script}'")).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    while !folder.path().join("waiting").exists() {
        std::thread::sleep(Duration::from_millis(5));
    }
    kill_process(Pid::from_child(&reduce), signal).unwrap();
    let done = reduce.wait_with_output().unwrap();
    assert_eq!(done.status.code(), Some(130));
    assert!(
        String::from_utf8(done.stdout)
            .unwrap()
            .ends_with(&std::fs::read_to_string(folder.path().join("last.ir")).unwrap())
    );
}

fn eval_carries_on_past_each_kind_of_failure() {
    let pipelines = ["swap-lt", "abort", "hang", "dce"].map(|pass| format!("--pipeline '-O1 --pass {pass}'"));
    let (status, said) = irtool(&format!("eval bril/arithmetic.bril --runs 1 --time-limit 2 {}", pipelines.join(" ")));
    let failures = ["its output differs from that of `-O0`", "SIGABRT", "still running after 2 s"];
    assert!(status == Some(1) && failures.iter().all(|failure| said.contains(failure)), "{said}");
    assert!(
        said.lines().any(|line| line.starts_with("arithmetic.bril  -O1 --pass dce") && line.contains(" ms")),
        "{said}"
    );
}

fn a_report_is_written_up_to_the_pass_that_fails() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("page.html");
    let line = format!("report --pass wrong-type tiny/staged/vectors.tiny -o {}", page.display());
    let done = command(&line).env("TMPDIR", folder.path()).output().unwrap();
    assert!(done.status.code() == Some(1) && String::from_utf8(done.stderr).unwrap().contains("left invalid IR"));
    assert!(std::fs::read_to_string(page).unwrap().ends_with("</html>\n"));
}

/// Gives the golden test of the fault that must be found. `toolchain` is the variable that chooses the faults.
fn fuzz(toolchain: &str, options: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("bug.ir");
    let done = command(&format!("fuzz {options} -o {}", path.display())).env(toolchain, "1").output().unwrap();
    let said = String::from_utf8(done.stderr).unwrap();
    assert!(done.status.code() == Some(1) && said.contains("to see it fail, run: "), "{options}: {said}");
    std::fs::read_to_string(path).unwrap()
}

/// The only option is the pass, so at most 2,000 programs are tried.
fn assert_fuzz_finds(pass: &str, most_statements: usize) {
    let golden = fuzz("CLASSIC", &format!("--pass {pass}"));
    assert!(golden.starts_with(&format!("; | the pass `{pass}`")), "{golden}");
    assert!(statements(&golden) <= most_statements, "{golden}");
}

fn fuzz_survives_a_panic_a_crash_and_a_hang_and_blames_a_back_end() {
    for (options, failure) in [
        ("--pass panic --backend interp", "the pass `panic` panicked"),
        ("--pass abort --backend interp", "`abort` ends the process (signal: 6"),
        ("--pass hang --time-limit 0.5 --backend interp --scalar --acyclic", "still running"),
        ("-O0 --backend sloppy", "the back end `sloppy` changes"),
    ] {
        let golden = fuzz("PLANTED", options);
        assert!(golden.contains(failure) && statements(&golden) <= 10, "{options}:\n{golden}");
    }
}

/// With no samples, the arguments are the solver's.
fn prove_refutes_each_local_rewrite_with_arguments() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("f.ir");
    let bodies = [
        ("minus-zero", "%x: num) -> num {\n %1: num = sub 0.0, %x"),
        ("nan", "%x: num) -> bool {\n %0: bool = lt %x, 1.0\n %1: bool = not %0"),
        ("least-integer", "%x: int) -> bool {\n %0: int = neg %x\n %1: bool = lt %0, 0"),
        ("overflow", "%x: int) -> bool {\n %0: int = add %x, 3\n %1: bool = gt %0, %x"),
        ("signed-division", "%x: int) -> int {\n %1: int = div %x, 8"),
        ("rounding", "%x: num) -> num {\n %0: num = add %x, 1.0\n %1: num = add %0, 2.0"),
    ];
    assert_eq!(bodies.map(|(pass, _)| pass), classic::LOCAL.map(|pass| pass.name));
    for (pass, body) in bodies {
        std::fs::write(&path, format!("func @f({body}\n return %1\n}}")).unwrap();
        let mut prove = command(&format!("prove --pass {pass} --samples 0 {}", path.display()));
        let done = prove.env("CLASSIC", "1").output().unwrap();
        let said = String::from_utf8(done.stdout).unwrap();
        assert!(done.status.code() == Some(1) && said.starts_with("differs: @f, with %x = "), "{pass}: {said}");
    }
}

fn main() -> ExitCode {
    if std::env::var_os("CLASSIC").is_some() {
        // This toolchain lacks the faulty back end, which `fuzz` would find first.
        let passes = classic::LOCAL.into_iter().chain(classic::GLOBAL);
        return irtool::main(&passes.fold(Toolchain::default(), Toolchain::with_pass));
    }
    if std::env::var_os("PLANTED").is_some() {
        return irtool::main(&planted().with_backend(&Sloppy(|function| swap(function, Op::Sub))));
    }
    if let Ok(name) = std::env::var("HARNESS") {
        irtool::testing::passes(
            &if name == "planted" { planted() } else { mended() },
            std::env::args().nth(1).unwrap(),
        );
        return ExitCode::SUCCESS;
    }
    macro_rules! tests {
        ($($test:ident),*) => { [$((stringify!($test), $test as fn())),*] };
    }
    let tests = tests![
        a_wrong_result_becomes_a_golden_test_that_fails_until_the_pass_is_mended,
        each_kind_of_failure_is_kept,
        a_script_decides_and_the_pipeline_shrinks_too,
        what_does_not_fail_is_refused,
        ctrl_c_or_kill_leaves_the_best_so_far,
        eval_carries_on_past_each_kind_of_failure,
        prove_refutes_each_local_rewrite_with_arguments,
        a_report_is_written_up_to_the_pass_that_fails,
        fuzz_survives_a_panic_a_crash_and_a_hang_and_blames_a_back_end
    ];
    let trial = |(name, test): (&str, fn())| {
        libtest_mimic::Trial::test(name, move || {
            test();
            Ok(())
        })
    };
    let finds = |pass: Pass, most_statements| {
        libtest_mimic::Trial::test(format!("fuzz_finds_{}", pass.name.replace('-', "_")), move || {
            assert_fuzz_finds(pass.name, most_statements);
            Ok(())
        })
    };
    let mut trials = Vec::from(tests.map(trial));
    trials.extend(classic::LOCAL.map(|pass| finds(pass, 10)));
    trials.extend(classic::GLOBAL.map(|pass| finds(pass, 25)));
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), trials).exit_code()
}
