//! A file that has been read whole.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

const MAX_BYTES: u64 = 1 << 30;

/// A file's contents, and what to call it in messages.
#[derive(Clone, Debug)]
pub struct Source {
    pub name: String,
    pub bytes: Vec<u8>,
    /// Where it lies, for a front end whose programs have files beside them.
    pub path: Option<PathBuf>,
}

impl Source {
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Source {
        Source { name: name.into(), bytes: bytes.into(), path: None }
    }

    /// A folder stands for the project.json in it.
    pub fn read(path: impl AsRef<Path>) -> Result<Source> {
        let path = if path.as_ref().is_dir() { path.as_ref().join("project.json") } else { path.as_ref().to_owned() };
        let name = path.display().to_string();
        let file = std::fs::File::open(&path).with_context(|| format!("cannot read {name}"))?;
        Ok(Source { path: Some(path), ..Source::read_from(name, file)? })
    }

    pub fn read_from(name: String, reader: impl Read) -> Result<Source> {
        let mut bytes = Vec::new();
        reader.take(MAX_BYTES + 1).read_to_end(&mut bytes).with_context(|| format!("cannot read {name}"))?;
        ensure!(bytes.len() as u64 <= MAX_BYTES, "{name} is larger than the limit of {} GiB", MAX_BYTES >> 30);
        Ok(Source::new(name, bytes))
    }

    pub fn text(&self) -> Result<&str> {
        let text = std::str::from_utf8(&self.bytes).map_err(|error| anyhow!("this is not UTF-8 text: {error}"))?;
        ensure!(!text.contains('\0'), "this is not UTF-8 text: it holds zero bytes");
        Ok(text)
    }
}
