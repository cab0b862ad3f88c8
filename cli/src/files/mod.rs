//! The files that a command line names. `-` stands for standard input or standard output.
//!
//! Every path among a command's arguments is an [`InputPath`] or an [`OutputPath`]. The guard in `command/guard.rs`
//! finds them by their types before the command starts, so a new command or option is guarded without asking for it.

mod folder;
mod identity;
mod output;
pub mod programs;

use std::io::Write;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::{PathBufValueParser, TypedValueParser, ValueParser, ValueParserFactory};
pub use folder::OutputFolder;
pub use identity::FileId;
use irtool_frontends::Source;
use irtool_passes::PassFailure;
pub use output::{Destination, OutputPath, write_golden_file};

/// A file or folder that a command reads.
#[derive(Clone, PartialEq)]
pub struct InputPath(pub PathBuf);

impl Deref for InputPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl ValueParserFactory for InputPath {
    type Parser = ValueParser;

    fn value_parser() -> ValueParser {
        PathBufValueParser::new().map(InputPath).into()
    }
}

pub fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

/// What messages call an input.
pub fn name_of(path: &Path) -> String {
    if is_standard(path) { "<stdin>".to_owned() } else { path.display().to_string() }
}

pub fn read(path: &Path) -> Result<Source> {
    if is_standard(path) { Source::read_from(name_of(path), std::io::stdin()) } else { Source::read(path) }
}

/// Saves the input of a failed pass in a new temporary file, on which `irtool opt` shows the fault again.
pub fn save_reproducer(failure: &PassFailure) -> std::io::Result<PathBuf> {
    let (mut file, path) = tempfile::Builder::new().prefix("irtool-crash-").suffix(".ir").tempfile()?.keep()?;
    file.write_all(format!("{:#}", failure.input).as_bytes()).map(|()| path)
}
