//! The path guard, and the ways in which outputs are written.

use std::collections::BTreeMap;
use std::os::unix::fs::{FileTypeExt, symlink};
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::command::{Folder, HELLO};
use crate::sb3::{project, say, zip};

/// One input of every kind, and links to some.
fn inputs() -> Folder {
    let mut unzipped: Value = serde_json::from_str(&project(json!({"a": say("hi")}))).unwrap();
    unzipped["targets"][0]["costumes"] = json!([{"name": "a", "md5ext": "back.png"}]);
    let folder = Folder::with(&[
        ("p.sb3", &zip("project.json", &project(json!({"a": say("hi")})))),
        ("p.input.jsonl", b"\n"),
        ("keys", b"\n"),
        ("a.ir", HELLO.as_bytes()),
        ("b.tiny", b"fn main() {}"),
        ("b.args", b"1\n"),
        ("pass.sh", b"cat"),
    ]);
    std::fs::create_dir(folder.path("dir")).unwrap();
    std::fs::write(folder.path("dir/project.json"), unzipped.to_string()).unwrap();
    image::RgbImage::new(2, 2).save(folder.path("dir/back.png")).unwrap();
    symlink("p.sb3", folder.path("soft")).unwrap();
    symlink("dir", folder.path("linked")).unwrap();
    std::fs::hard_link(folder.path("p.sb3"), folder.path("hard")).unwrap();
    folder.output("run a.ir --profile-out counts");
    folder.output("opt a.ir --emit irb -o packed");
    folder
}

fn contents(folder: &Folder) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let paths = walkdir::WalkDir::new(folder.path("")).into_iter().map(|entry| entry.unwrap().into_path());
    paths.map(|path| (path.clone(), std::fs::read(path).ok())).collect()
}

/// Each command must be refused before it runs a program or changes a file.
fn assert_refused(folder: &Folder, lines: &[&str], status: i32, cause: &str) {
    let before = contents(folder);
    for line in lines {
        let outcome = folder.shell(&format!("irtool {line}"));
        let is_refused = outcome.status == status && outcome.errors.contains(cause) && outcome.output.is_empty();
        assert!(is_refused, "{line}: {outcome:?}");
        assert!(contents(folder) == before, "{line} changes a file");
    }
}

#[test]
fn no_command_replaces_an_input() {
    let lines = [
        "run p.sb3 --state p.sb3",
        "run p.sb3 --stats dir/../p.sb3",
        "run p.sb3 --profile-out soft",
        "run p.sb3 --state hard",
        "run soft --state p.sb3",
        "run p.sb3 --record soft",
        "run - --state p.sb3 < p.sb3",
        "run p.sb3 --state /dev/stdout >> p.sb3",
        "run p.sb3 --input keys --state keys",
        "run p.sb3 --deterministic --state p.input.jsonl",
        "run dir --state dir/project.json",
        "run dir --screenshot linked/back.png",
        "run dir/project.json --screenshot dir/back.png",
        "run a.ir --assets dir --stats dir/project.json",
        "run a.ir --profile counts --profile-out counts",
        "opt p.sb3 -o p.sb3",
        "opt dir -o dir/project.json",
        "opt dir/project.json -o dir/project.json",
        "opt a.ir --emit json -o a.ir",
        "opt packed -o packed",
        "opt a.ir --list-passes -o a.ir",
        "opt a.ir --pass 'exec:sh pass.sh' -o pass.sh",
        "report a.ir -o a.ir",
        "reduce a.ir -o a.ir",
        "reduce p.sb3 --input keys -o keys",
        "reduce a.ir --test 'sh pass.sh' -o pass.sh",
        "eval . --json dir/project.json",
        "eval . --csv b.args",
        "eval a.ir --pipeline '-O2 --profile=counts' --json counts",
        "eval a.ir --pipeline \"--pass 'exec:sh pass.sh'\" --svg pass.sh",
    ];
    assert_refused(&inputs(), &lines, 2, "which would be lost");
}

#[test]
fn two_outputs_cannot_be_one_file() {
    let folder = inputs();
    symlink("new", folder.path("dangling")).unwrap();
    let lines = [
        "run a.ir --state new --stats new",
        "run a.ir --state dir/new --stats linked/new",
        "run a.ir --state new --profile-out dangling",
        "run a.ir --state soft --stats hard",
        "eval a.ir --csv new --svg ./new",
    ];
    assert_refused(&folder, &lines, 2, "are one file");
    assert_eq!(folder.output("run a.ir --state /dev/null --stats /dev/null"), "hello\n");
}

#[test]
fn an_output_that_cannot_be_written_is_refused_before_the_run() {
    let folder = inputs();
    symlink("loop", folder.path("loop")).unwrap();
    let too_long = format!("run a.ir --stats {}", "x".repeat(300));
    let lines = [
        "run a.ir --state missing/s.json",
        "run a.ir --stats dir",
        "run a.ir --stats new/",
        "run a.ir --profile-out keys/below",
        "run a.ir --state loop",
        "run a.ir --state /dev/fd/77",
        "run p.sb3 --record missing/a.gif",
        &too_long,
    ];
    assert_refused(&folder, &lines, 1, "cannot write");
    // Permissions do not bind the superuser.
    if !rustix::process::geteuid().is_root() {
        folder.shell("chmod a-w keys");
        assert_refused(&folder, &["run a.ir --state keys"], 1, "Permission denied");
    }
}

#[test]
fn ir_is_rewritten_in_place_in_its_own_form() {
    let folder =
        Folder::with(&[("a.ir", b"func @main() -> unit {\n %0: int = add 1, 2\n %1: unit = print %0\n return\n}")]);
    for name in ["b.irb", "b.json", "a.ir"] {
        folder.output(&format!("opt a.ir -o {name}"));
        folder.output(&format!("opt {name} --pass fold -o ./{name}"));
        assert!(folder.output(&format!("opt {name}")).contains("print 3"), "{name}");
    }
}

#[test]
fn other_files_in_a_project_folder_may_be_written_again() {
    let folder = inputs();
    for _ in 0..2 {
        assert_eq!(folder.output("run dir --state dir/state.json --screenshot dir/shot.png"), "hi\n");
    }
}

#[test]
fn a_link_is_written_through() {
    let folder = inputs();
    symlink("dir/new.json", folder.path("link")).unwrap();
    for _ in 0..2 {
        folder.output("run a.ir --stats link");
        assert!(folder.path("link").is_symlink() && folder.json("dir/new.json")["leaked"] == 0);
    }
}

#[test]
fn streams_are_appended_to_and_never_replaced() {
    let folder = Folder::with(&[("a.ir", HELLO.as_bytes())]);
    let state = "{\n  \"result\": null,\n  \"globals\": {}\n}\n";
    let cases = [
        ("--state /dev/stdout >> log", format!("old\nhello\n{state}")),
        ("--state /dev/stdout > log", format!("hello\n{state}")),
        ("--state log >> log", format!("old\nhello\n{state}")),
        ("--state /dev/stdout | cat >> log", format!("old\nhello\n{state}")),
        ("--state /dev/stderr 2>> log", format!("old\n{state}")),
        ("--state /dev/fd/3 3>> log", format!("old\n{state}")),
        ("--state pipe & cat pipe >> log; wait", format!("old\n{state}")),
    ];
    folder.shell("mkfifo pipe");
    for (rest, expected) in cases {
        let outcome = folder.shell(&format!("echo old > log; irtool run a.ir {rest}"));
        assert_eq!((folder.read("log"), outcome.errors.as_str()), (expected, ""), "{rest}");
    }
    assert!(folder.path("pipe").metadata().unwrap().file_type().is_fifo());
}

#[test]
fn the_extension_of_an_output_picks_its_format_or_is_refused() {
    let folder = inputs();
    let mut formats = vec![("clif", "clif"), ("s", "asm"), ("S", "asm"), ("dot", "dot"), ("txt", "ir")];
    formats.extend(cfg!(feature = "llvm").then_some(("ll", "llvm")));
    for (extension, emit) in formats {
        folder.output(&format!("opt a.ir -o out.{extension}"));
        assert_eq!(folder.read(&format!("out.{extension}")), folder.output(&format!("opt a.ir --emit {emit}")));
    }
    let lines = ["opt a.ir -o x.sb3", "opt a.ir -o x.TINY", "opt a.ir -o x.bril", "opt a.ir --emit ir -o b.tiny"];
    assert_refused(&folder, &lines, 2, "but cannot write them");
    assert_refused(&folder, &["opt a.ir --print-analysis loops -o x.irb"], 2, "writes text IR");
    assert_refused(&folder, &["reduce a.ir -o x.tiny"], 2, "a golden test is text");
}
