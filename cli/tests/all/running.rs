//! A running program seen from outside: its output on a pipe, and the signals that stop it.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::command::{Folder, backends};
use crate::sb3::{project, say, zip};

const BUSY: &str = "func @main() -> unit {\n %0: unit = print \"started\"\n jump spin\nspin:\n jump spin\n}";

fn busy_programs() -> Folder {
    let mut first = say("started");
    first["next"] = "b".into();
    let count = json!({"opcode": "data_changevariableby", "fields": {"VARIABLE": ["n", "n"]}, "inputs": {"VALUE": [1, [4, "1"]]}});
    let blocks = json!({"a": first, "b": {"opcode": "control_forever", "inputs": {"SUBSTACK": [2, "c"]}}, "c": count});
    Folder::with(&[("a.ir", BUSY.as_bytes()), ("p.sb3", &zip("project.json", &project(blocks)))])
}

/// Waits for the first line. If that stayed in a buffer, it would come only with the time limit, and status 1.
fn start(mut command: Command) -> Child {
    let mut child = command.args(["--time-limit", "60"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    assert_eq!(line, "started\n");
    child
}

fn stop(child: Child, signal: Signal) {
    kill_process(Pid::from_child(&child), signal).unwrap();
    assert_eq!(child.wait_with_output().unwrap().status.code(), Some(130), "{signal:?}");
}

#[test]
fn a_pipe_sees_a_line_while_the_program_is_still_busy() {
    let folder = busy_programs();
    for backend in backends() {
        stop(start(folder.command(&format!("run a.ir --backend {backend}"))), Signal::INT);
    }
}

#[test]
fn every_signal_to_stop_still_gets_the_state_the_statistics_and_the_pictures_written() {
    for (signal, pace) in [(Signal::INT, " --turbo"), (Signal::TERM, " --turbo"), (Signal::HUP, "")] {
        let folder = busy_programs();
        let line = format!("run p.sb3 --state s.json --stats t.json --screenshot a.png --record a.gif{pace}");
        stop(start(folder.command(&line)), signal);
        assert_eq!(folder.json("s.json")["stopped"], "interrupted");
        assert!(folder.json("t.json")["run_ms"].as_f64() > Some(0.0));
        for picture in ["a.png", "a.gif"] {
            assert_eq!(image::open(folder.path(picture)).unwrap().width(), 480);
        }
    }
}

#[test]
fn a_run_under_nohup_outlives_a_hang_up() {
    let folder = busy_programs();
    let mut command = Command::new("nohup");
    command.args([env!("CARGO_BIN_EXE_irtool"), "run", "a.ir"]).current_dir(folder.path("")).stderr(Stdio::piped());
    let mut child = start(command);
    kill_process(Pid::from_child(&child), Signal::HUP).unwrap();
    std::thread::sleep(Duration::from_millis(300));
    assert_eq!(child.try_wait().unwrap(), None);
    stop(child, Signal::TERM);
}

#[test]
fn kill_ends_a_run_that_is_blocked_on_its_output() {
    let flood = BUSY.replace("spin:\n", "spin:\n %1: unit = print \"more\"\n");
    let folder = Folder::with(&[("a.ir", flood.as_bytes())]);
    let mut child = start(folder.command("run a.ir"));
    // Nothing reads the pipe, so it fills.
    std::thread::sleep(Duration::from_secs(1));
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    let mut errors = String::new();
    child.stderr.take().unwrap().read_to_string(&mut errors).unwrap();
    assert!(errors.contains("has not stopped 5 s after the signal") && !child.wait().unwrap().success(), "{errors}");
}

#[test]
fn much_output_arrives_whole_and_in_order() {
    let folder = Folder::with(&[("a.tiny", b"fn main() { let i = 0; while i < 200000 { print(i); i = i + 1; } }")]);
    let expected: String = (0..200_000).map(|number| format!("{number}\n")).collect();
    assert!(folder.output("run a.tiny") == expected);
    let full = folder.shell("irtool run a.tiny > /dev/full");
    assert!(full.status == 1 && full.errors.contains("cannot write the output: No space left"), "{full:?}");
}
