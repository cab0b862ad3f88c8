//! The files of a project, wherever they lie.

use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use zip::ZipArchive;

use crate::Source;
use crate::scratch::sb2::Picture;

pub const PROJECT: &str = "project.json";
pub const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
/// The most bytes in one file, once it is unpacked.
const MAX_FILE: u64 = 512 << 20;
/// The most in all the files of a zip, and in all that are read for the costumes, some of which may share one.
pub const MAX_TOTAL: u64 = 2 << 30;
const MAX_FILES: usize = 100_000;

pub enum Archive {
    /// The prefix is empty, unless the project was zipped with the folder around it.
    Zip { zip: ZipArchive<Cursor<Vec<u8>>>, prefix: String },
    /// A project.json by itself, and the folder that it is in.
    Loose { project: Vec<u8>, folder: Option<PathBuf> },
}

pub fn is_json(bytes: &[u8]) -> bool {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start().starts_with(b"{")
}

/// A project names only files of its own folder, and no links, so that it cannot make us read any other.
fn plain_file(folder: Option<&Path>, name: &str) -> Option<PathBuf> {
    let path = folder.filter(|_| Path::new(name).file_name() == Some(name.as_ref()))?.join(name);
    path.symlink_metadata().ok()?.is_file().then_some(path)
}

impl Archive {
    pub fn open(source: &Source) -> Result<Archive> {
        if is_json(&source.bytes) {
            let folder = source.path.as_deref().and_then(Path::parent).map(Path::to_owned);
            return Ok(Archive::Loose { project: source.bytes.clone(), folder });
        }
        let zip = ZipArchive::new(Cursor::new(source.bytes.clone()))
            .map_err(|error| anyhow!("a Scratch project is a zip file, and this is not a whole one ({error})"))?;
        ensure!(zip.len() <= MAX_FILES, "the zip has more files than the limit of {MAX_FILES}");
        let total = zip.decompressed_size().unwrap_or_default();
        ensure!(total <= MAX_TOTAL.into(), "the zip unpacks to more than the limit of {} GiB", MAX_TOTAL >> 30);
        let prefixes = zip.file_names().filter_map(|name| Some(name.ok()?.strip_suffix(PROJECT)?.to_owned()));
        let prefix = prefixes.filter(|prefix| prefix.is_empty() || prefix.ends_with('/')).min_by_key(String::len);
        Ok(Archive::Zip { zip, prefix: prefix.unwrap_or_default() })
    }

    /// None if there is no such file.
    pub fn read(&mut self, name: &str) -> Result<Option<Vec<u8>>> {
        self.read_counting(name, &mut 0)
    }

    /// Adds the bytes that it unpacks to a count. A costume of Scratch 2 is converted from its files.
    pub fn read_counting(&mut self, name: &str, unpacked: &mut u64) -> Result<Option<Vec<u8>>> {
        let mut read = |name: &str| Ok(self.read_file(name)?.inspect(|bytes| *unpacked += bytes.len() as u64));
        match Picture::named(name) {
            Some(picture) => picture.convert(read),
            None => read(name),
        }
    }

    fn read_file(&mut self, name: &str) -> Result<Option<Vec<u8>>> {
        let file: std::io::Result<Box<dyn Read>> = match self {
            Archive::Zip { zip, prefix } => {
                let Some(index) = zip.index_for_name(&format!("{prefix}{name}")) else { return Ok(None) };
                zip.by_index(index).map(|file| Box::new(file) as _).map_err(Into::into)
            }
            Archive::Loose { project, .. } if name == PROJECT => return Ok(Some(project.clone())),
            Archive::Loose { folder, .. } => {
                let Some(path) = plain_file(folder.as_deref(), name) else { return Ok(None) };
                std::fs::File::open(path).map(|file| Box::new(file) as _)
            }
        };
        let mut bytes = Vec::new();
        let read = file.and_then(|file| file.take(MAX_FILE + 1).read_to_end(&mut bytes));
        read.with_context(|| format!("cannot read {name:?}"))?;
        if bytes.len() as u64 > MAX_FILE {
            bail!(TooLarge(name.to_owned()));
        }
        Ok(Some(bytes))
    }

    pub fn has(&self, name: &str) -> bool {
        match self {
            Archive::Zip { zip, prefix } => zip.index_for_name(&format!("{prefix}{name}")).is_some(),
            Archive::Loose { folder, .. } => plain_file(folder.as_deref(), name).is_some(),
        }
    }
}

#[derive(Debug)]
pub struct TooLarge(String);

impl std::fmt::Display for TooLarge {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?} unpacks to more than the limit of {} MiB", self.0, MAX_FILE >> 20)
    }
}
