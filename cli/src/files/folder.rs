//! Writes files into a folder that a command line names.

use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::{PathBufValueParser, TypedValueParser, ValueParser, ValueParserFactory};

/// A folder to which a command adds files. No file in it is ever replaced, so the guard need not know of it.
#[derive(Clone)]
pub struct OutputFolder(PathBuf);

impl ValueParserFactory for OutputFolder {
    type Parser = ValueParser;

    fn value_parser() -> ValueParser {
        PathBufValueParser::new().map(OutputFolder).into()
    }
}

impl OutputFolder {
    /// Makes the folder if need be. It is an error if a file of this name has other contents.
    pub fn add(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let path = self.0.join(name);
        let write = || -> io::Result<()> {
            std::fs::create_dir_all(&self.0)?;
            let mut draft = tempfile::Builder::new().make_in(&self.0, |name| std::fs::File::create_new(name))?;
            draft.write_all(bytes)?;
            match draft.persist_noclobber(&path).map_err(|failure| failure.error) {
                Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
                Err(_) if std::fs::read(&path)? != bytes => Err(io::Error::other("it exists, with other contents")),
                _ => Ok(()),
            }
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }
}
