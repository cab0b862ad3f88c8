//! The tests that are one file each. `testdata/README.md` says how to write them.

use std::path::Path;

use irtool::frontends::RunOptions;
use irtool::ir::{Diagnostics, Rule};
use irtool::passes::Step;
use irtool::runtime::{HeapCounts, Plain, Value};
use irtool::{Pipeline, Program, Toolchain};

use crate::support::{Way, files, load, parse, source};

fn assert_snapshot(beside: &Path, text: &str) {
    let name = beside.file_stem().unwrap().to_str().unwrap();
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(beside.parent().unwrap());
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, text));
}

fn directives<'a>(text: &'a str, name: &str) -> Vec<&'a str> {
    text.lines().filter_map(|line| line.strip_prefix("; ")?.strip_prefix(name)?.strip_prefix(": ")).collect()
}

fn value(text: &str) -> Value {
    (text.parse::<i64>().map(Value::from))
        .or(text.parse::<f64>().map(Value::from))
        .or(text.parse::<bool>().map(Value::from))
        .unwrap_or_else(|_| text.trim_matches('"').into())
}

/// Checks `@f(1, 2) == 3` or `@f(0) traps`, and gives what the call has printed.
fn check_run(program: &Program, way: &Way, run: &str) -> Vec<u8> {
    let (name, rest) = run.strip_prefix('@').and_then(|call| call.split_once('(')).expect("a call");
    let (arguments, expected) = rest.split_once(") ").expect("an outcome");
    let live_before = HeapCounts::now().live();
    let mut printed = Vec::new();
    let outcome = {
        let compiled = way.compile(program);
        let function = compiled.machine().module().symbols.function_named(name).unwrap();
        let arguments = arguments.split_terminator(", ").map(value).collect();
        compiled.machine().call(function, arguments, &mut Plain(&mut printed)).map(|result| format!("== {result}"))
    };
    assert_eq!(outcome.as_deref().unwrap_or("traps"), expected, "{run} on {way:?}: {outcome:?}\n{}", program.module);
    assert!(outcome.is_err() || HeapCounts::now().live() == live_before, "{run} leaks on {way:?}");
    printed
}

#[test]
fn passes_give_their_snapshots_and_keep_behaviour() {
    for path in files("passes", "ir") {
        let text = std::fs::read_to_string(&path).unwrap();
        let mut pipeline = Pipeline { verify_each: true, ..Pipeline::default() };
        for word in directives(&text, "opt").concat().split_whitespace().filter(|&word| word != "--pass") {
            match word.strip_prefix("-O") {
                Some(level) => pipeline.level = level.parse().unwrap(),
                None => pipeline.passes.extend(Step::parse_list(word).unwrap()),
            }
        }
        let before = Program { trusted: true, ..load(&path) };
        let mut after = before.clone();
        Toolchain::default()
            .optimise(&mut after.module, &pipeline, &mut ())
            .unwrap_or_else(|error| panic!("{path:?}: {error}"));
        let printed = after.module.to_string();
        assert_snapshot(&path, &printed);
        let after = parse(&printed);
        assert_eq!(after.module.to_string(), printed, "{path:?} does not parse back");

        let runs = directives(&text, "run");
        assert!(!runs.is_empty(), "{path:?} has no `; run:` line");
        for run in runs {
            let ways = Way::all();
            let expected = check_run(&before, &ways[0], run);
            for (program, way) in ways.iter().flat_map(|way| [(&before, way), (&after, way)]) {
                assert_eq!(check_run(program, way, run), expected, "{path:?}: {run} on {way:?}");
            }
        }
    }
}

#[test]
fn every_pass_has_a_golden_test() {
    let texts: Vec<String> = files("passes", "ir").iter().map(|path| std::fs::read_to_string(path).unwrap()).collect();
    for pass in Toolchain::default().passes {
        let runs_it = |line: &&str| line.split_whitespace().any(|word| word == pass.name);
        assert!(texts.iter().any(|text| directives(text, "opt").iter().any(runs_it)), "none for {}", pass.name);
    }
}

#[test]
fn programs_print_what_is_expected() {
    for path in files("programs", "ir") {
        let (program, expected) = (load(&path), std::fs::read_to_string(path.with_extension("expected")).unwrap());
        for way in Way::all() {
            let (output, finished) = way.run(&program, &RunOptions::default());
            let trap = finished.trap.map(|trap| format!("trap: {trap}\n"));
            // How deep an endless recursion gets depends on the back end.
            let transcript = output + &trap.unwrap_or_default();
            assert_eq!(transcript.split("  and ").next().unwrap(), expected, "{path:?} on {way:?}");
        }
    }
}

#[test]
fn broken_files_give_their_errors_and_cover_every_rule() {
    // No file can hold another builder's id. `builder.rs` tests that rule.
    let mut broken = vec![Rule::ForeignId];
    for path in [files("errors", "ir"), files("errors", "json")].concat() {
        let source = source(&path);
        let errors: Diagnostics =
            Toolchain::default().load(&source, None).err().expect("it is broken").downcast().unwrap();
        assert_snapshot(&path, &errors.render(&source.name, std::str::from_utf8(&source.bytes).unwrap()));
        broken.extend(errors.0.iter().map(|error| error.rule));
    }
    let untested: Vec<_> = Rule::ALL.iter().filter(|rule| !broken.contains(rule)).collect();
    assert!(untested.is_empty(), "{untested:?}");
}
