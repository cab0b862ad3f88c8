//! Scratch projects of our own, against what the official VM does with them.

use std::path::Path;

use irtool::frontends::{Pace, RunOptions, Source};
use irtool::{Pipeline, Program, Toolchain};
use serde_json::Value;

use crate::support::{Way, files, load, root, source, ways};

fn options(project: &Path) -> RunOptions {
    let input = Some(project.with_extension("input.jsonl")).filter(|path| path.exists()).map(|path| source(&path));
    let assets = Some(source(project));
    RunOptions {
        pace: Pace::Deterministic,
        frames: Some(120),
        input,
        assets,
        wants_state: true,
        ..RunOptions::default()
    }
}

fn expected(project: &Path, extension: &str) -> String {
    std::fs::read_to_string(project.with_extension(extension)).unwrap()
}

fn check_what_is_said(backend: &str) {
    for path in files("scratch/semantics", "sb3").into_iter().chain(files("scratch", "sb3")) {
        let program = load(&path);
        for way in ways().into_iter().filter(|way| way.backend == backend) {
            let (output, finished) = way.run(&program, &options(&path));
            assert_eq!((output, finished.trap), (expected(&path, "expected"), None), "{path:?} on {way}");
        }
    }
}

#[test]
fn projects_say_what_scratch_says_on_the_interpreter() {
    check_what_is_said("interp");
}

#[test]
fn projects_say_what_scratch_says_on_cranelift() {
    check_what_is_said("cranelift");
}

#[test]
#[cfg(feature = "llvm")]
fn projects_say_what_scratch_says_on_llvm() {
    check_what_is_said("llvm");
}

/// serde_json cannot read half a surrogate pair, so every escape is turned into plain text, and a string that has
/// one is spelt with them throughout.
pub fn read_state(text: &str) -> Value {
    fn respell(value: &mut Value) {
        match value {
            Value::String(text) if text.contains("<U>") => {
                let mut parts = text.split("<U>");
                let mut units: Vec<u16> = parts.next().unwrap().encode_utf16().collect();
                for part in parts {
                    units.push(u16::from_str_radix(&part[..4], 16).unwrap());
                    units.extend(part[4..].encode_utf16());
                }
                *text = String::from_utf16(&units).unwrap_or_else(|_| format!("{units:x?}"));
            }
            Value::Array(items) => items.iter_mut().for_each(respell),
            Value::Object(members) => members.values_mut().for_each(respell),
            _ => {}
        }
    }
    let mut state = serde_json::from_str(&text.replace("\\u", "<U>")).unwrap();
    respell(&mut state);
    state
}

pub fn same(a: &Value, b: &Value, tolerance: f64) -> bool {
    match (a, b, a.as_f64().zip(b.as_f64())) {
        (_, _, Some((a, b))) => {
            a == b || (a.fract() != 0.0 || b.fract() != 0.0) && (a - b).abs() <= tolerance * a.abs().max(1.0)
        }
        (Value::Array(a), Value::Array(b), _) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b, tolerance))
        }
        (Value::Object(a), Value::Object(b), _) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b, tolerance)))
        }
        _ => a == b,
    }
}

fn check_state(program: &Program, path: &Path, way: &Way) {
    let mut wanted = read_state(&expected(path, "json"));
    // Maths libraries differ in the last bit.
    let tolerance = if wanted.as_object_mut().unwrap().remove("usedLibm").unwrap() == true { 1e-12 } else { 0.0 };
    let state = read_state(&way.run(program, &options(path)).1.state.unwrap());
    assert!(same(&state, &wanted, tolerance), "{path:?} on {way}\n{state}\n{wanted}");
}

#[test]
fn projects_end_in_the_state_that_scratch_reaches() {
    for path in files("scratch/states", "sb3").into_iter().chain(files("scratch/sb2", "sb2")) {
        let program = load(&path);
        ways().iter().for_each(|way| check_state(&program, &path, way));
    }
}

#[test]
fn projects_saved_as_ir_do_the_same() {
    let toolchain = Toolchain::default();
    let flat = Pipeline { passes: vec!["track-garbage".into()], ..Pipeline::level(2) };
    let way = ways().into_iter().rfind(|way| way.backend == "cranelift").unwrap();
    let paths = [files("scratch/states", "sb3"), files("scratch/semantics", "sb3"), files("scratch/sb2", "sb2")];
    for path in paths.concat() {
        for pipeline in [&Pipeline::level(0), &flat] {
            let mut program = load(&path);
            toolchain.optimise(&mut program.module, pipeline, &mut ()).unwrap();
            let saved = toolchain.load(&Source::new("saved.ir", program.module.to_string()), None).unwrap();
            assert!(saved.module.to_string() == program.module.to_string(), "{path:?} does not parse back");
            match path.with_extension("json").exists() {
                true => check_state(&saved, &path, &way),
                false => assert_eq!(way.run(&saved, &options(&path)).0, expected(&path, "expected"), "{path:?}"),
            }
        }
    }
}

#[test]
fn every_pace_gives_the_same_words() {
    let path = root().join("testdata/scratch/semantics/broadcast_and_wait_rounds.sb3");
    for pace in [Pace::RealTime, Pace::Turbo] {
        for way in ways() {
            assert_eq!(
                way.run(&load(&path), &RunOptions { pace, ..RunOptions::default() }).0,
                expected(&path, "expected")
            );
        }
    }
}

/// A hot loop over a list has no call but on cold paths, and holds its counters unboxed.
#[test]
fn arithmetic_and_list_access_need_no_runtime_call() {
    use irtool::ir::{Op, Repr};
    let mut module = load(&root().join("testdata/scratch/bench/workloads/matmul.sb3")).module;
    Toolchain::default().optimise(&mut module, &Pipeline::level(2), &mut ()).unwrap();
    let mut reads = 0;
    for function in module.bodies.iter() {
        let loops = irtool::ir::analysis::Cfg::new(function).cyclic_blocks();
        for id in loops.iter().filter(|&block| !function.is_cold(block)).flat_map(|block| function.statements(block)) {
            assert!(!matches!(function[id].as_op(), Some((Op::Call, _))) || function[id].as_call().is_some());
            assert!(!function[id].is_phi() || function.def(id).typ.repr() != Repr::Boxed);
            reads += usize::from(matches!(function[id].as_op(), Some((Op::ListGet, _))));
        }
    }
    assert!(reads >= 2);
}
