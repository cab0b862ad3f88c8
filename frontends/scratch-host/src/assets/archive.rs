//! The files of a project, wherever they lie.

use std::cell::OnceCell;
use std::io::{BufReader, Cursor, Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use indexmap::IndexSet;
use rustc_hash::FxHashMap;
use zip::{ZipArchive, ZipReadOptions};

use super::Picture;
use irtool_hosts::{FilePart, Source};

pub const PROJECT: &str = "project.json";
pub const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
/// The most bytes in one file, once it is unpacked.
const MAX_FILE: u64 = 512 << 20;
/// The most in all the files of a zip, and in all that are read for the costumes, some of which may share one.
pub const MAX_TOTAL: u64 = 2 << 30;
const MAX_FILES: usize = 100_000;

pub enum Archive {
    Zip(Zip),
    /// A project.json by itself, and the folder that it is in.
    Loose {
        project: Vec<u8>,
        folder: Option<Folder>,
    },
}

pub fn is_json(bytes: &[u8]) -> bool {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start().starts_with(b"{")
}

impl Archive {
    pub fn open(source: &Source) -> Result<Archive> {
        if is_json(&source.bytes) {
            let folder = source.path.as_deref().and_then(Path::parent).map(Folder::new);
            return Ok(Archive::Loose { project: source.bytes.clone(), folder });
        }
        Zip::open(Cursor::new(source.bytes.clone())).map(Archive::Zip)
    }

    /// For what [`pack`](super::pack) has made.
    pub fn open_packed(part: FilePart) -> Result<Archive> {
        Zip::open(BufReader::new(part)).map(Archive::Zip)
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
        let bytes = match self {
            Archive::Zip(zip) => zip.read(name),
            Archive::Loose { project, .. } if name == PROJECT => return Ok(Some(project.clone())),
            Archive::Loose { folder, .. } => {
                let path = folder.as_ref().and_then(|folder| folder.find(name));
                path.map(|path| read_to_limit(std::fs::File::open(path)?))
            }
        };
        let bytes = bytes.transpose().with_context(|| format!("cannot read {name:?}"))?;
        if bytes.as_ref().is_some_and(|bytes| bytes.len() as u64 > MAX_FILE) {
            bail!(TooLarge(name.to_owned()));
        }
        Ok(bytes)
    }

    pub fn has(&self, name: &str) -> bool {
        match self {
            Archive::Zip(zip) => zip.entries.contains_key(name),
            Archive::Loose { folder, .. } => folder.as_ref().is_some_and(|folder| folder.find(name).is_some()),
        }
    }

    /// The files that have been read in spite of a wrong checksum.
    pub fn damaged(&self) -> Vec<&str> {
        match self {
            Archive::Zip(zip) => zip.damaged.iter().map(String::as_str).collect(),
            Archive::Loose { .. } => Vec::new(),
        }
    }
}

/// Reads one byte beyond the limit, by which the caller knows a file that exceeds it.
fn read_to_limit(file: impl Read) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(MAX_FILE + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

trait ZipFile: Read + Seek {}

impl<T: Read + Seek> ZipFile for T {}

pub struct Zip {
    zip: ZipArchive<Box<dyn ZipFile>>,
    /// The index of the entry that each file name means.
    entries: FxHashMap<String, usize>,
    damaged: IndexSet<String>,
}

impl Zip {
    fn open(file: impl ZipFile + 'static) -> Result<Zip> {
        let zip = ZipArchive::new(Box::new(file) as Box<dyn ZipFile>)
            .map_err(|error| anyhow!("a Scratch project is a zip file, and this is not a whole one ({error})"))?;
        ensure!(zip.len() <= MAX_FILES, "the zip has more files than the limit of {MAX_FILES}");
        let total = zip.decompressed_size().unwrap_or_default();
        ensure!(total <= MAX_TOTAL.into(), "the zip unpacks to more than the limit of {} GiB", MAX_TOTAL >> 30);
        Ok(Zip { entries: entries_by_name(&zip), zip, damaged: IndexSet::new() })
    }

    /// Scratch does not compare checksums, so a file that only fails that test is read all the same.
    fn read(&mut self, name: &str) -> Option<std::io::Result<Vec<u8>>> {
        let index = *self.entries.get(name)?;
        let mut attempt = |options| read_to_limit(self.zip.by_index_with_options(index, options)?);
        Some(attempt(ZipReadOptions::new()).or_else(|_| {
            let bytes = attempt(ZipReadOptions::new().ignore_crc32(true))?;
            self.damaged.insert(name.to_owned());
            Ok(bytes)
        }))
    }
}

/// A name means the file beside project.json, or else the least deep file of that name. Some Windows tools write
/// backslashes between folders.
fn entries_by_name(zip: &ZipArchive<Box<dyn ZipFile>>) -> FxHashMap<String, usize> {
    let named = zip.file_names().enumerate().filter_map(|(index, path)| Some((path.ok()?.replace('\\', "/"), index)));
    let mut paths: Vec<(String, usize)> = named.collect();
    paths.sort_by_cached_key(|(path, _)| path.matches('/').count());
    let mut folders = paths.iter().filter_map(|(path, _)| path.strip_suffix(PROJECT));
    let home = folders.find(|folder| folder.is_empty() || folder.ends_with('/')).unwrap_or_default();

    let from_home = paths.iter().filter_map(|(path, index)| Some((path.strip_prefix(home)?, *index)));
    let anywhere = paths.iter().filter_map(|(path, index)| Some((path.rsplit('/').next()?, *index)));
    let mut entries = FxHashMap::default();
    for (name, index) in from_home.chain(anywhere).filter(|(name, _)| !name.is_empty()) {
        entries.entry(name.to_owned()).or_insert(index);
    }
    entries
}

/// Where an unzipped project lies.
pub struct Folder {
    path: PathBuf,
    subfolders: OnceCell<Vec<PathBuf>>,
}

impl Folder {
    pub fn new(path: &Path) -> Folder {
        Folder { path: path.to_owned(), subfolders: OnceCell::new() }
    }

    /// A project names only files in its own folder or one folder down, and no links, so that it cannot make us read
    /// any other.
    pub fn find(&self, name: &str) -> Option<PathBuf> {
        if Path::new(name).file_name() != Some(name.as_ref()) {
            return None;
        }
        let plain_file = |folder: &PathBuf| {
            let path = folder.join(name);
            path.symlink_metadata().ok()?.is_file().then_some(path)
        };
        plain_file(&self.path).or_else(|| self.subfolders.get_or_init(|| self.list()).iter().find_map(plain_file))
    }

    fn list(&self) -> Vec<PathBuf> {
        // The parent of a bare file name is the empty path, which cannot be listed.
        let entries = std::fs::read_dir(Path::new(".").join(&self.path)).into_iter().flatten().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        let mut paths: Vec<PathBuf> = folders.map(|entry| entry.path()).collect();
        paths.sort();
        paths
    }
}

#[derive(Debug)]
pub struct TooLarge(String);

impl std::fmt::Display for TooLarge {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?} unpacks to more than the limit of {} MiB", self.0, MAX_FILE >> 20)
    }
}
