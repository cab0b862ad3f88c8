//! The files that a command line names. `-` stands for standard input or standard output.
//!
//! Every path among a command's arguments is an [`InputPath`] or an [`OutputPath`]. The [`guard`] finds them by their
//! types before the command starts, so a new command or option is guarded without asking for it.

pub mod guard;
mod identity;
mod output;

use std::ops::Deref;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::{PathBufValueParser, TypedValueParser, ValueParser, ValueParserFactory};
pub use identity::FileId;
use irtool_hosts::Source;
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

/// Where a Scratch project's default input events lie.
pub fn events_path(program: &Path) -> PathBuf {
    beside(program, "input.jsonl")
}

/// Where the default standard input of a deterministic run lies.
pub fn stdin_path(program: &Path) -> PathBuf {
    beside(program, "stdin")
}

/// A folder that is given as `.` or `..` has no name to put the extension on until it is resolved.
pub fn beside(program: &Path, extension: &str) -> PathBuf {
    let resolved = program.file_name().is_none().then(|| program.canonicalize().ok()).flatten();
    resolved.as_deref().unwrap_or(program).with_extension(extension)
}
