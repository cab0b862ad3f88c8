//! Files that a released irtool wrote. They must keep opening whole, and keep doing what they did.

use std::path::{Path, PathBuf};

use irtool::frontends::{Pace, RunOptions};

use crate::command::Folder;
use crate::scratch::{read_state, same};
use crate::support::{files, load, root, source, ways};

#[test]
fn every_stored_form_of_one_module_reads_as_that_module() {
    let expected = std::fs::read_to_string(&files("stored", "ir")[0]).unwrap();
    for path in ["ir", "irb", "json"].iter().flat_map(|extension| files("stored", extension)) {
        assert_eq!(format!("{:#}", load(&path).module), expected, "{path:?}");
    }
}

/// Each folder holds one program, stored at several stages.
fn stored_programs() -> Vec<PathBuf> {
    let entries = root().join("testdata/stored").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let folders: Vec<PathBuf> = entries.filter(|path| path.is_dir()).collect();
    assert!(folders.len() >= 11, "{folders:?}");
    folders
}

fn run_options(folder: &Path) -> RunOptions {
    let project = folder.join("project.sb3");
    let arguments = std::fs::read_to_string(folder.join("arguments")).unwrap_or_default();
    RunOptions {
        arguments: arguments.lines().map(String::from).collect(),
        pace: Pace::Deterministic,
        frames: Some(120),
        assets: project.exists().then(|| source(&project)),
        wants_state: true,
        ..RunOptions::default()
    }
}

#[test]
fn stored_programs_print_what_they_printed_and_end_in_the_same_state() {
    // LLVM is given the same flat IR as Cranelift, and would take most of the time.
    let ways: Vec<_> =
        ways().into_iter().filter(|way| way.backend != "llvm" && way.pipeline.passes.is_empty()).collect();
    for folder in stored_programs() {
        let options = run_options(&folder);
        let expected_output = std::fs::read_to_string(folder.join("output.expected")).unwrap();
        let expected_state = std::fs::read_to_string(folder.join("state.expected")).ok();
        for path in ["O0.irb", "O2.irb", "flat.irb"].map(|name| folder.join(name)) {
            let program = load(&path);
            for way in &ways {
                let (output, ending) = way.run(&program, &options);
                let trap = ending.trap.map(|trap| format!("trap: {trap}\n")).unwrap_or_default();
                assert_eq!(output + &trap, expected_output, "{path:?} on {way}");
                if let Some(expected) = &expected_state {
                    // Maths libraries differ in the last bit.
                    let state = read_state(&ending.state.unwrap());
                    assert!(same(&state, &read_state(expected), 1e-12), "{path:?} on {way}\n{state}");
                }
            }
        }
    }
}

/// So the text and JSON files run as the binary ones do.
#[test]
fn stored_text_and_json_hold_the_same_module_as_the_binary_file() {
    for name in ["externs/O0", "externs/O2", "pen/O0", "pen/O2", "tiny/O0", "tiny/O2", "bril/O0", "bril/O2"] {
        let path = root().join("testdata/stored").join(name);
        let printed = |extension| load(&path.with_extension(extension)).module.to_string();
        assert!(printed("ir") == printed("irb") && printed("json") == printed("irb"), "{name}");
    }
}

#[test]
fn the_stored_profile_of_a_project_still_finds_its_blocks() {
    let stored = |name: &str| std::fs::read(root().join("testdata/stored/warp_polling").join(name)).unwrap();
    let folder = Folder::with(&[("p.sb3", &stored("project.sb3")), ("profile", &stored("project.profile"))]);
    let output = folder.output("run p.sb3 --deterministic --frames 120 --profile profile");
    assert_eq!(output.as_bytes(), stored("output.expected"));
    let cold_blocks = |line: &str| folder.output(line).matches("\ncold ").count();
    assert!(cold_blocks("opt p.sb3 --profile profile") > cold_blocks("opt p.sb3"));
}
