//! The binary, as users call it.

use std::io::Write;
use std::process::{Command, Stdio};

use irtool::Toolchain;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::sb3::{project, say, zip};
use crate::support::root;

pub const HELLO: &str = "func @main() -> unit {\n %0: unit = print \"hello\"\n return\n}\n";

pub struct Folder(TempDir);

#[derive(Debug)]
pub struct Outcome {
    pub status: i32,
    pub output: String,
    pub errors: String,
}

impl Outcome {
    pub fn of(done: std::process::Output) -> Outcome {
        let [output, errors] = [done.stdout, done.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Outcome { status: done.status.code().expect("no signal"), output, errors }
    }
}

impl Folder {
    pub fn with(files: &[(&str, &[u8])]) -> Folder {
        let folder = Folder(TempDir::new().unwrap());
        files.iter().for_each(|(name, bytes)| std::fs::write(folder.0.path().join(name), bytes).unwrap());
        folder
    }

    pub fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_irtool"));
        command
            .args(line.split(' '))
            .current_dir(&self.0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    /// Runs a shell script in the folder, with `irtool` on its path.
    pub fn shell(&self, script: &str) -> Outcome {
        let binaries = std::path::Path::new(env!("CARGO_BIN_EXE_irtool")).parent().unwrap();
        let search_path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
        let mut shell = Command::new("sh");
        Outcome::of(shell.args(["-c", script]).env("PATH", search_path).current_dir(&self.0).output().unwrap())
    }

    pub fn feed(&self, line: &str, input: &[u8]) -> Outcome {
        let mut child = self.command(line).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        Outcome::of(child.wait_with_output().unwrap())
    }

    pub fn output(&self, line: &str) -> String {
        let outcome = self.feed(line, b"");
        assert_eq!((outcome.status, outcome.errors.as_str()), (0, ""), "{line}");
        outcome.output
    }

    pub fn assert_fails(&self, line: &str, status: i32, words: &[&str]) {
        let outcome = self.feed(line, b"");
        assert!(
            outcome.status == status && words.iter().all(|word| outcome.errors.contains(word)),
            "{line}: {outcome:?}"
        );
    }
}

pub fn backends() -> impl Iterator<Item = &'static str> {
    Toolchain::default().backends.into_iter().map(|backend| backend.name())
}

#[test]
fn a_bad_file_gets_one_error_with_its_name_and_cause() {
    let folder = Folder::with(&[
        ("empty.ir", b" \n"),
        ("empty.sb3", b""),
        ("text.sb3", b"hello"),
        ("bytes.ir", b"\xff\xfe"),
        ("bad.ir", b"func"),
    ]);
    let causes = [
        ("gone.ir", "No such file"),
        ("empty.ir", "is empty"),
        ("empty.sb3", "is empty"),
        ("text.sb3", "zip file"),
        ("bytes.ir", "not UTF-8"),
        ("bad.ir", "error[syntax]"),
        (".", "directory"),
    ];
    for command in ["opt", "verify", "run"] {
        causes.iter().for_each(|(file, cause)| folder.assert_fails(&format!("{command} {file}"), 1, &[file, cause]));
    }
}

#[test]
fn bad_usage_has_status_2() {
    let folder = Folder::with(&[("a.ir", HELLO.as_bytes())]);
    folder.assert_fails("opt --pass inlin a.ir", 2, &["inlin", "inline"]);
    folder.assert_fails("run --disable-pass nothing a.ir", 2, &["nothing"]);
    folder.assert_fails("run --backend gcc a.ir", 2, &["cranelift"]);
    folder.assert_fails("verify --from cobol a.ir", 2, &["scratch"]);
    folder.assert_fails("opt -O3 a.ir", 2, &["3"]);
    folder.assert_fails("run --time-limit=-1 a.ir", 2, &["negative"]);
}

#[test]
fn an_output_file_is_replaced_only_by_a_complete_result() {
    let folder = Folder::with(&[("a.ir", HELLO.as_bytes()), ("bad.ir", b"func"), ("out.ir", b"precious")]);
    folder.assert_fails("opt bad.ir -o out.ir", 1, &["bad.ir"]);
    assert_eq!(folder.read("out.ir"), "precious");
    folder.assert_fails("opt a.ir -o nowhere/out.ir", 1, &["cannot write nowhere/out.ir"]);
    assert_eq!(folder.output("opt a.ir -o out.ir"), "");
    assert_eq!(folder.read("out.ir"), folder.output("opt a.ir"));
    assert_eq!(std::fs::read_dir(&folder.0).unwrap().count(), 3);
}

#[test]
fn standard_input_takes_ir_as_people_save_it_and_projects() {
    let folder = Folder::with(&[]);
    let typed = format!("\u{feff}; a comment\r\n{}", HELLO.trim_end().replace('\n', "\r\n").replace(" %", "\t%"));
    assert_eq!(folder.feed("run -", typed.as_bytes()).output, "hello\n");
    assert_eq!(folder.feed("run -", typed.replace("\r\n", "\r").as_bytes()).output, "hello\n");
    assert_eq!(folder.feed("run - --turbo", &zip("project.json", &project(json!({"a": say("hi")})))).output, "hi\n");
}

#[test]
fn main_takes_typed_arguments() {
    let text = "func @main(%n: int, %s: str) -> int {\n %0: int = neg %n\n %1: unit = print %0\n %2: unit = print %s\n return 9\n}";
    let folder = Folder::with(&[("a.ir", text.as_bytes())]);
    assert_eq!(folder.output("run a.ir -- -4 007"), "4\n007\n");
    folder.assert_fails("run a.ir -- x y", 1, &["\"x\" is not of type `int`"]);
    folder.assert_fails("run a.ir", 1, &["2 argument"]);
}

#[test]
fn every_listing_shows_the_code() {
    let folder = Folder::with(&[("a.ir", b"func @f(%x: num) -> num {\n %0: num = sqrt %x\n return %0\n}")]);
    let mut listings = vec![("--emit clif", " = sqrt v"), ("--emit asm", "sqrt")];
    if cfg!(feature = "llvm") {
        listings.extend([("--emit llvm", "@llvm.sqrt.f64"), ("--emit asm --backend llvm", "sqrt")]);
    } else {
        folder.assert_fails("opt a.ir --emit llvm", 2, &["--features llvm"]);
    }
    listings
        .iter()
        .for_each(|(emit, code)| assert!(folder.output(&format!("opt a.ir {emit}")).contains(code), "{emit}"));
}

#[test]
fn a_trap_has_the_same_backtrace_on_every_back_end_and_through_inlining() {
    let text = "func @half(%n: int) -> int {\n %0: int = div 2, %n\n return %0\n}\n\
                func @main(%n: int) -> int {\n %0: int = call @half(%n)\n return %0\n}";
    let folder = Folder::with(&[("a.ir", text.as_bytes())]);
    for (backend, level) in backends().flat_map(|backend| [(backend, 0), (backend, 2)]) {
        let expected = "error: a.ir: trap: division by zero\n  at @half, line 2\n  at @main, line 6\n";
        folder.assert_fails(&format!("run a.ir --backend {backend} -O{level} -- 0"), 1, &[expected]);
    }
}

#[test]
fn a_time_limit_stops_loops_and_recursion_and_the_state_is_still_written() {
    let recursion = "func @main(%n: int) -> unit {\n %z: bool = eq %n, 0\n branch %z, done, more\nmore:\n %m: int = sub %n, 1\n\
                     %a: unit = call @main(%m)\n %b: unit = call @main(%m)\n jump done\ndone:\n return\n}";
    let count = json!({"opcode": "data_changevariableby", "fields": {"VARIABLE": ["n", "n"]}, "inputs": {"VALUE": [1, [4, "1"]]}});
    let forever = zip(
        "project.json",
        &project(json!({"a": {"opcode": "control_forever", "inputs": {"SUBSTACK": [2, "b"]}}, "b": count})),
    );
    let spin = b"func @main() -> unit {\n jump spin\nspin:\n jump spin\n}";
    let folder = Folder::with(&[("spin.ir", spin), ("tree.ir", recursion.as_bytes()), ("p.sb3", &forever)]);
    for backend in backends() {
        for program in ["spin.ir", "tree.ir -- 200", "p.sb3 --turbo --state state.json"] {
            folder.assert_fails(
                &format!("run --backend {backend} --time-limit 0.3 {program}"),
                1,
                &["time limit of 0.3 s"],
            );
        }
        assert_eq!(folder.json("state.json")["stopped"], "interrupted");
    }
}

#[test]
fn a_variable_that_a_loop_keeps_in_a_register_is_in_the_state_of_a_stopped_run() {
    let text = "var @n: int = 0\nfunc @main() -> unit {\n jump spin\nspin:\n %0: int = load @n\n %1: int = add %0, 1\n\
                %2: unit = store @n, %1\n jump spin\n}";
    let folder = Folder::with(&[("a.ir", text.as_bytes())]);
    assert!(folder.output("opt -O2 a.ir").contains("stopping"));
    for backend in backends() {
        folder.assert_fails(
            &format!("run --backend {backend} --time-limit 0.1 --state s.json a.ir"),
            1,
            &["time limit"],
        );
        let state = folder.read("s.json");
        assert!(state.contains("\"int ") && !state.contains("\"int 0\""), "{backend}: {state}");
    }
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let folder =
        Folder::with(&[("a.ir", b"func @main() -> unit {\n jump again\nagain:\n %0: unit = print 1\n jump again\n}")]);
    let blocks = json!({"a": {"opcode": "control_forever", "inputs": {"SUBSTACK": [2, "b"]}}, "b": say("y")});
    std::fs::write(folder.0.path().join("p.sb3"), zip("project.json", &project(blocks))).unwrap();
    for line in ["run a.ir", "run p.sb3 --time-limit 20"] {
        let mut child = folder.command(line).spawn().unwrap();
        drop(child.stdout.take());
        let done = child.wait_with_output().unwrap();
        assert_eq!((done.status.code(), done.stderr.as_slice()), (Some(0), &b""[..]), "{line}");
    }
}

#[test]
fn statistics_count_allocations() {
    let lists = "func @main() -> unit {\n %0: list = list_new\n %1: list = list_new\n return\n}";
    let folder = Folder::with(&[("a.ir", lists.as_bytes())]);
    for backend in backends() {
        folder.output(&format!("run a.ir -O0 --backend {backend} --stats s.json"));
        let stats = folder.json("s.json");
        assert_eq!((&stats["allocations"], &stats["leaked"]), (&json!(2), &json!(0)), "{backend}");
        assert!(["load_ms", "compile_ms", "run_ms"].iter().all(|key| stats[key].as_f64().unwrap() > 0.0));
        assert_eq!(stats["instructions"].as_u64(), (backend == "interp").then_some(3));
    }
}

#[test]
fn questions_are_answered_from_an_input_file_or_from_standard_input() {
    let ask = json!({"opcode": "sensing_askandwait", "inputs": {"QUESTION": [1, [10, "Name?"]]}, "next": "b"});
    let blocks = json!({"a": ask, "b": {"opcode": "looks_say", "inputs": {"MESSAGE": [2, "c"]}}, "c": {"opcode": "sensing_answer"}});
    let folder = Folder::with(&[
        ("p.sb3", &zip("project.json", &project(blocks))),
        ("in.jsonl", "\u{feff}\r\n{\"frame\": 2, \"answer\": \"Zoë\"}\r\n".as_bytes()),
        ("bad.jsonl", b"\n{\"frame\": 1, \"key\": \"shift\", \"down\": true}"),
    ]);
    assert_eq!(folder.output("run p.sb3 --deterministic --input in.jsonl"), "Zoë\n");
    folder.assert_fails("run p.sb3 --input bad.jsonl", 1, &["bad.jsonl, line 2", "a key is"]);
    let typed = folder.feed("run p.sb3", b"Ada\n");
    assert_eq!((typed.errors.as_str(), typed.output.as_str()), ("Name?\n", "Ada\n"));
    assert_eq!(folder.feed("run p.sb3", b"").status, 0);
    assert_eq!(folder.feed("run p.sb3", b"caf\xe9\r\n").output, "caf\u{fffd}\n");
}

#[test]
fn a_saved_project_runs_and_a_damaged_host_section_is_refused() {
    let demo = root().join("testdata/scratch/primes.sb3");
    let folder = Folder::with(&[("p.sb3", &std::fs::read(&demo).unwrap())]);
    folder.output("opt p.sb3 -o p.ir");
    assert_eq!(folder.output("run p.ir"), std::fs::read_to_string(demo.with_extension("expected")).unwrap());
    let damages = [
        ("\"stage\": 0", "\"stage\": 9", "the stage is not a target"),
        ("\"costume\": 0", "\"costume\": 9", "a costume that it does not have"),
        ("\"entry\": \"", "\"entry\": \"x", "there is no function"),
        ("(any) -> unit io", "(any) -> unit", "another signature"),
        ("host scratch", "host other", "no front end \"other\""),
    ];
    for (old, new, cause) in damages {
        let outcome = folder.feed("run -", folder.read("p.ir").replace(old, new).as_bytes());
        assert!(outcome.status == 1 && outcome.errors.contains(cause), "{outcome:?}");
    }
}
