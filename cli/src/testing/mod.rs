//! The harness for golden-file tests, both irtool's and a plug-in's. `docs/testing.md` says how to write them.
//!
//! `irtool test` runs the same tests without Rust. Here, each function takes a folder of tests, and panics if any of
//! them fails or if the folder has none. Snapshots are kept by insta, so `INSTA_UPDATE=always cargo test` rewrites them.

mod calls;
mod directives;
mod golden_files;
mod harness;
mod patterns;
mod ways;

use std::path::{Path, PathBuf};

use anyhow::Result;
pub use directives::directives;
pub(crate) use golden_files::Mode;
pub(crate) use harness::{Event, Harness, Kind, is_script};
use irtool_frontends::Source;
use irtool_ir::Diagnostic;
pub use ways::{Ending, Way};

use crate::{Program, Toolchain};

/// Each program's `opt:` line says which passes to run. The result must match its `CHECK:` lines or its snapshot, and
/// each `run:` line must hold before and after, in every [`Way`]. With the options of each `check:` line,
/// `irtool check` must find nothing.
pub fn passes(toolchain: &Toolchain, folder: impl AsRef<Path>) {
    test_each(toolchain, programs_in(toolchain, folder.as_ref()), |harness, path| harness.test_passes(path));
}

/// Each program prints its `.expected` file, in every [`Way`]. Each line of its `.args` file, if any, is an argument.
pub fn programs(toolchain: &Toolchain, folder: impl AsRef<Path>) {
    test_each(toolchain, programs_in(toolchain, folder.as_ref()), |harness, path| harness.test_output(path));
}

/// Each WebAssembly script (`.wast`) passes, in every [`Way`].
pub fn scripts(toolchain: &Toolchain, folder: impl AsRef<Path>) {
    test_each(toolchain, files_in(folder.as_ref(), harness::is_script), |harness, path| harness.test_script(path));
}

/// Each file is refused with the errors in its snapshot. Gives those that are diagnostics.
pub fn errors(toolchain: &Toolchain, folder: impl AsRef<Path>) -> Vec<Diagnostic> {
    test_each(toolchain, programs_in(toolchain, folder.as_ref()), |harness, path| harness.test_errors(path)).concat()
}

fn test_each<T>(toolchain: &Toolchain, paths: Vec<PathBuf>, test: impl Fn(&Harness<'_>, &Path) -> Result<T>) -> Vec<T> {
    let harness = Harness { toolchain, backend: None, level: None, mode: Mode::Insta, listener: &|_| {} };
    let mut results = Vec::new();
    let mut failures = Vec::new();
    for path in paths {
        match test(&harness, &path) {
            Ok(result) => results.push(result),
            Err(error) => failures.push(format!("{}: {error:#}", path.display())),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    results
}

/// The files that some front end takes, in order.
fn programs_in(toolchain: &Toolchain, folder: &Path) -> Vec<PathBuf> {
    files_in(folder, |path| toolchain.frontend_for(path).is_some())
}

fn files_in(folder: &Path, is_test: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    let entries =
        folder.canonicalize().and_then(std::fs::read_dir).unwrap_or_else(|error| panic!("{folder:?}: {error}"));
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.expect("the folder can be read").path()).collect();
    paths.retain(|path| is_test(path));
    paths.sort();
    assert!(!paths.is_empty(), "there is no test in {folder:?}");
    paths
}

/// A file, by its bare name, so that messages are the same wherever it lies.
pub fn source(path: &Path) -> Source {
    harness::read(path).unwrap_or_else(|error| panic!("{error:#}"))
}

pub fn load(toolchain: &Toolchain, path: &Path) -> Program {
    harness::load(toolchain, &source(path)).unwrap_or_else(|error| panic!("{path:?}: {error:#}"))
}
