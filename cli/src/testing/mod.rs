//! The harness for golden-file tests, both irtool's and a plug-in's. `testdata/README.md` says how to write them.
//!
//! Each function takes a folder of tests. It panics at the first test that fails, or if the folder has none. Snapshots
//! are kept by insta, so `INSTA_UPDATE=always cargo test` rewrites them.

mod ways;

use std::path::{Path, PathBuf};

use irtool_frontends::RunOptions;
use irtool_ir::{Diagnostic, Diagnostics, text};
use irtool_runtime::{HeapCounts, Plain, Value};
pub use ways::{Ending, Way};

use crate::files::InputPath;
use crate::options::{self, CheckFlags, CheckRequest, Input};
use crate::{Pipeline, Program, Toolchain, files};

/// Each program's `opt:` line says which passes to run. The result must be its snapshot, and each `run:` line must
/// hold before and after, in every [`Way`]. With the options of each `check:` line, `irtool check` must find nothing.
pub fn passes(toolchain: &Toolchain, folder: impl AsRef<Path>) {
    for path in programs_in(toolchain, folder.as_ref()) {
        let text = std::fs::read_to_string(&path).expect("a pass's test is text");
        let passes = directives(&text, "opt").join(" ");
        let checks = directives(&text, "check");
        checks.iter().for_each(|options| assert_agrees(toolchain, &path, &format!("{passes} {options}")));
        let pipeline = Pipeline { verify_each: true, ..as_check(&path, &passes).passes.pipeline(0) };
        let before = Program { trusted: true, ..load(toolchain, &path) };
        let mut module = before.module.clone();
        toolchain.optimise(&mut module, &pipeline, &mut ()).unwrap_or_else(|error| panic!("{path:?}: {error}"));
        let printed = module.to_string();
        assert_snapshot(&path, &printed);
        let after = Program { module: text::parse(&printed).expect("printed IR parses"), trusted: true };
        assert_eq!(after.module.to_string(), printed, "{path:?} does not parse back");

        let (runs, ways) = (directives(&text, "run"), Way::all(toolchain));
        assert!(runs.len() + checks.len() > 0, "{path:?} has no `run:` or `check:` line");
        for run in runs {
            if run == "nothing" {
                ways.iter().for_each(|way| drop([&before, &after].map(|program| way.compile(program))));
                continue;
            }
            let expected = check_run(&before, &ways[0], run);
            for (program, way) in ways.iter().flat_map(|way| [(&before, way), (&after, way)]) {
                assert_eq!(check_run(program, way, run), expected, "{path:?}: {run} on {way}");
            }
        }
    }
}

/// Reads options as `irtool check` does. The files that they name lie beside the test.
fn as_check(path: &Path, options: &str) -> CheckFlags {
    let words = shlex::split(options).unwrap_or_else(|| panic!("{path:?}: a quote is not closed in `{options}`"));
    let mut flags: CheckFlags = options::parse(words).unwrap_or_else(|error| panic!("{path:?}: {error}"));
    for InputPath(file) in [&mut flags.play.events, &mut flags.play.assets].into_iter().flatten() {
        *file = path.with_file_name("").join(&*file);
    }
    flags
}

fn assert_agrees(toolchain: &Toolchain, path: &Path, options: &str) {
    let input = Input { file: InputPath(path.to_owned()), from: None };
    let verdict = CheckRequest::of(toolchain, &input, &as_check(path, options), 0)
        .and_then(|request| toolchain.check(request.program, &request.pipeline, &request.options))
        .unwrap_or_else(|error| panic!("{path:?}: {error:#}"));
    assert!(verdict.culprit.is_none() && verdict.inconclusive.is_empty(), "{path:?}: {verdict}");
}

/// Each program prints its `.expected` file, in every [`Way`]. Each line of its `.args` file, if any, is an argument.
pub fn programs(toolchain: &Toolchain, folder: impl AsRef<Path>) {
    for path in programs_in(toolchain, folder.as_ref()) {
        let beside = |extension| std::fs::read_to_string(path.with_extension(extension));
        let expected = beside("expected").unwrap_or_else(|error| panic!("{path:?} has no .expected file: {error}"));
        let arguments = beside("args").unwrap_or_default().lines().map(String::from).collect();
        let (program, options) =
            (load(toolchain, &path), RunOptions { arguments, assets: Some(source(&path)), ..RunOptions::default() });
        for way in Way::all(toolchain) {
            let (output, ending) = way.run(&program, &options);
            // How deep an endless recursion gets depends on the back end.
            let trap = ending.trap.map(|trap| format!("trap: {}\n", trap.split("\n  and ").next().unwrap_or(&trap)));
            assert_eq!(output + &trap.unwrap_or_default(), expected, "{path:?} on {way}");
        }
    }
}

/// Each file is refused with the errors in its snapshot. Gives those that are diagnostics.
pub fn errors(toolchain: &Toolchain, folder: impl AsRef<Path>) -> Vec<Diagnostic> {
    let mut all = Vec::new();
    for path in programs_in(toolchain, folder.as_ref()) {
        let source = source(&path);
        let Err(error) = toolchain.load(&source, None) else { panic!("{path:?} is not refused") };
        match error.downcast::<Diagnostics>() {
            Ok(errors) => {
                assert_snapshot(&path, &errors.render(&source.name, source.text().unwrap_or_default()));
                all.extend(errors.0);
            }
            Err(error) => assert_snapshot(&path, &format!("{error:#}")),
        }
    }
    all
}

/// The files that some front end takes, in order.
fn programs_in(toolchain: &Toolchain, folder: &Path) -> Vec<PathBuf> {
    let entries =
        folder.canonicalize().and_then(std::fs::read_dir).unwrap_or_else(|error| panic!("{folder:?}: {error}"));
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.expect("the folder can be read").path()).collect();
    paths.retain(|path| toolchain.frontend_for(path).is_some());
    paths.sort();
    assert!(!paths.is_empty(), "there is no test in {folder:?}");
    paths
}

/// A file, by its bare name, so that messages are the same wherever it lies.
pub fn source(path: &Path) -> irtool_frontends::Source {
    let mut source = files::read(path).unwrap_or_else(|error| panic!("{error:#}"));
    source.name = path.file_name().unwrap_or_default().to_string_lossy().into();
    source
}

pub fn load(toolchain: &Toolchain, path: &Path) -> Program {
    let source = source(path);
    toolchain.load(&source, None).unwrap_or_else(|error| match error.downcast::<Diagnostics>() {
        Ok(errors) => panic!("{}", errors.render(&source.name, source.text().unwrap_or_default())),
        Err(error) => panic!("{path:?}: {error:#}"),
    })
}

fn assert_snapshot(beside: &Path, text: &str) {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(beside.parent().expect("a test is in a folder"));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(beside.file_stem().unwrap_or_default().to_string_lossy().as_ref(), text));
}

/// What follows `NAME: ` in each comment that starts so.
pub fn directives<'a>(text: &'a str, name: &str) -> Vec<&'a str> {
    let comment = |line: &'a str| line.trim().strip_prefix([';', '#']).or(line.trim().strip_prefix("//"));
    text.lines().filter_map(|line| comment(line)?.trim_start().strip_prefix(name)?.strip_prefix(": ")).collect()
}

fn value(text: &str) -> Value {
    (text.parse::<i64>().map(Value::from))
        .or(text.parse::<f64>().map(Value::from))
        .or(text.parse::<bool>().map(Value::from))
        .unwrap_or_else(|_| text.trim_matches('"').into())
}

/// Checks `@f(1, 2) == 3` or `@f(0) traps`, and gives what the call has printed.
fn check_run(program: &Program, way: &Way<'_>, run: &str) -> Vec<u8> {
    let parts = run.strip_prefix('@').and_then(|call| call.split_once('('));
    let Some((name, (arguments, expected))) = parts.and_then(|(name, rest)| Some((name, rest.split_once(") ")?)))
    else {
        panic!("`{run}` is neither `@f(ARGUMENTS) == RESULT` nor `@f(ARGUMENTS) traps`")
    };
    let (live_before, mut printed) = (HeapCounts::now().live(), Vec::new());
    let outcome = {
        let compiled = way.compile(program);
        let function = compiled.machine().module().symbols.function_named(name).expect("the function exists");
        let arguments = arguments.split_terminator(", ").map(value).collect();
        compiled.machine().call(function, arguments, &mut Plain(&mut printed)).map(|result| format!("== {result}"))
    };
    assert_eq!(outcome.as_deref().unwrap_or("traps"), expected, "{run} on {way}: {outcome:?}\n{}", program.module);
    assert!(outcome.is_err() || HeapCounts::now().live() == live_before, "{run} leaks on {way}");
    printed
}
