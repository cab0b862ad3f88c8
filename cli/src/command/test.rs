//! `irtool test`: finds golden tests, and runs each in a process of its own, since a wrong pass may crash or hang.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::channel;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use clap::Args;

use crate::Toolchain;
use crate::console::child::{self, Ended};
use crate::console::terminal::{self, BAD, DOUBTFUL, GOOD, inert, styled, tell};
use crate::failure::Failure;
use crate::files::{self, InputPath, programs};
use crate::options::seconds;
use crate::testing::{Event, Harness, Kind, Mode, is_script};

/// A child process reports each [`Event`] on standard output, as a line that starts with one of these.
const STARTING: &str = "irtool test is starting ";
const BLESSED: &str = "irtool test has blessed ";

const WHAT_A_TEST_IS: &str =
    "A test has an `opt:`, `run:`, `check:` or `CHECK:` comment, or a NAME.expected or NAME.snap beside it";

#[derive(Args)]
pub struct Test {
    /// Tests, and folders to search for them. A test is a program with `opt:`, `run:`, `check:`, `CHECK:` or `CHECK-NOT:` comments, a program with its output in NAME.expected, a broken file with its errors in NAME.snap, or a WebAssembly script (.wast)
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<InputPath>,
    /// Run only on this back end: interp, cranelift or llvm [default: all that are built in]
    #[arg(long, value_name = "NAME")]
    backend: Option<String>,
    /// Run programs and scripts only at this optimisation level, from 0 to 2 [default: both 0 and 2]
    #[arg(short = 'O', value_name = "LEVEL", value_parser = clap::value_parser!(u8).range(0..=2), overrides_with = "level")]
    level: Option<u8>,
    /// Write each NAME.snap and NAME.expected that is missing or differs, if the rest of its test passes
    #[arg(long)]
    bless: bool,
    /// Fail a test that takes longer than this
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "60")]
    time_limit: Duration,
    /// Run the one test in this process. The command gives this to its child processes
    #[arg(long, hide = true)]
    in_process: bool,
}

pub fn test(toolchain: &Toolchain, arguments: &Test) -> Result<()> {
    if let Some(name) = &arguments.backend {
        toolchain.backend(name).map_err(Failure::Usage)?;
    }
    if arguments.paths.iter().any(|path| files::is_standard(path)) {
        return Err(Failure::Usage(anyhow!("a test is a file with others beside it, and not standard input")).into());
    }
    if arguments.in_process {
        return arguments.paths.iter().try_for_each(|path| run_in_process(toolchain, arguments, path));
    }
    let Found { tests, others } = find(toolchain, &arguments.paths)?;
    if arguments.bless {
        refuse_shared_golden_files(&tests)?;
    }
    let failures = run_all(arguments, &tests)?;
    let passed_over = if others > 0 { format!("; {others} other program(s) are not tests") } else { String::new() };
    ensure!(failures == 0, "{failures} of {} test(s) failed{passed_over}", tests.len());
    terminal::print(format!("{} test(s) passed{passed_over}\n", tests.len()))
}

/// Tests whose names differ only in the extension share their golden files, so one would overwrite the other's.
fn refuse_shared_golden_files(tests: &[PathBuf]) -> Result<()> {
    let mut by_stem = HashMap::new();
    for test in tests {
        if let Some(other) = by_stem.insert(test.with_extension(""), test).filter(|&other| other != test) {
            bail!("{} and {} share their golden files: bless only one, or rename one", other.display(), test.display());
        }
    }
    Ok(())
}

fn run_in_process(toolchain: &Toolchain, arguments: &Test, path: &Path) -> Result<()> {
    let kind = match Kind::of(path)? {
        Some(kind) => kind,
        None if arguments.bless => Kind::Output,
        None => bail!("it is not a test. {WHAT_A_TEST_IS}. With --bless, its output is saved as NAME.expected"),
    };
    let listener = |event: Event<'_>| {
        let line = match event {
            Event::Starting(step) => format!("{STARTING}{}\n", inert(step)),
            Event::Blessed(file) => format!("{BLESSED}{}\n", inert(file.display())),
        };
        drop(terminal::print(line));
    };
    let mode = if arguments.bless { Mode::Bless } else { Mode::Compare };
    let harness =
        Harness { toolchain, backend: arguments.backend.as_deref(), level: arguments.level, mode, listener: &listener };
    harness.test(path, kind).map_err(|error| Failure::Rendered(format!("{error:#}")).into())
}

#[derive(Default)]
struct Found {
    tests: Vec<PathBuf>,
    /// How many programs in the folders are not tests.
    others: usize,
}

fn find(toolchain: &Toolchain, roots: &[InputPath]) -> Result<Found> {
    let mut found = Found::default();
    for root in roots {
        let candidates = programs::search_for(root, |path| is_script(path) || toolchain.frontend_for(path).is_some())?;
        if !programs::is_collection(root) {
            found.tests.push(root.to_path_buf());
            continue;
        }
        // A program may have a .json file of the same name beside it, such as its final state.
        let is_json = |path: &Path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
        let stems: HashSet<_> = candidates.iter().filter(|it| !is_json(it)).map(|it| it.with_extension("")).collect();
        let known = found.tests.len();
        for path in candidates.iter().filter(|path| !is_json(path) || !stems.contains(&path.with_extension(""))) {
            match Kind::of(path) {
                Ok(None) => found.others += usize::from(!is_json(path)),
                // A file that cannot be read fails as a test, and does not hide the rest.
                Ok(Some(_)) | Err(_) => found.tests.push(path.clone()),
            }
        }
        ensure!(found.tests.len() > known, "there is no test in {}. {WHAT_A_TEST_IS}", root.display());
    }
    Ok(found)
}

/// Runs the tests on all cores, reports them in order, and gives the number that failed.
fn run_all(arguments: &Test, tests: &[PathBuf]) -> Result<usize> {
    child::listen_for_signals()?;
    let next = AtomicUsize::new(0);
    std::thread::scope(|scope| {
        let (sender, results) = channel();
        for _ in 0..std::thread::available_parallelism().map_or(1, NonZero::get).min(tests.len()) {
            let (sender, next) = (sender.clone(), &next);
            scope.spawn(move || {
                loop {
                    let index = next.fetch_add(1, Ordering::Relaxed);
                    let Some(path) = tests.get(index) else { break };
                    if sender.send((index, run_in_child(arguments, path))).is_err() {
                        break;
                    }
                }
            });
        }
        drop(sender);

        let mut waiting = BTreeMap::new();
        let mut reported = 0;
        let mut failures = 0;
        for (index, ended) in results {
            waiting.insert(index, ended?);
            while let Some(ended) = waiting.remove(&reported) {
                report(&tests[reported], &ended, arguments.time_limit)?;
                failures += usize::from(!ended.succeeded());
                reported += 1;
            }
        }
        Ok(failures)
    })
}

fn run_in_child(arguments: &Test, path: &Path) -> Result<Ended> {
    let mut words: Vec<OsString> = vec!["--in-process".into()];
    words.extend(arguments.backend.as_ref().map(|name| format!("--backend={name}").into()));
    words.extend(arguments.level.map(|level| format!("-O{level}").into()));
    words.extend(arguments.bless.then(|| "--bless".into()));
    child::run(child::own_command("test")?.args(words).arg("--").arg(path), arguments.time_limit)
}

fn report(path: &Path, ended: &Ended, time_limit: Duration) -> Result<()> {
    let events = |prefix| ended.output.start.lines().filter_map(move |line| line.strip_prefix(prefix));
    let verdict = if ended.succeeded() { styled(GOOD, "ok") } else { styled(BAD, "FAILED") };
    let blessed: String =
        events(BLESSED).map(|file| format!(", {} {}", styled(DOUBTFUL, "wrote"), inert(file))).collect();
    terminal::show(&format!("{}: {verdict}{blessed}\n", inert(path.display())))?;
    if ended.succeeded() {
        return Ok(());
    }
    let step = events(STARTING).next_back().unwrap_or("loading");
    let said = ended.errors.start.trim_end();
    let cause = match ended.status {
        Some(status) if status.code() == Some(1) => said.to_owned(),
        Some(status) => format!("{step}: it crashes ({status})\n{said}"),
        None => {
            let limit = time_limit.as_secs_f64();
            let note = "note: a program that is only slow needs a longer --time-limit, or `--backend cranelift`";
            format!("{step}: still running at the time limit of {limit} s\n{note}\n{said}")
        }
    };
    tell(format_args!("error: {}: {}\n", path.display(), cause.trim_end()));
    Ok(())
}
