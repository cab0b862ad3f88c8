//! Finds a bundle in a file, checks that it is whole, and loads it.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use flate2::read::DeflateDecoder;
use irtool_ir::HostSection;
use irtool_runtime::Artifact;
use irtool_runtime::artifact::decode;

use super::{CHECKSUM_BYTES, FilePart, HEADER_BYTES, Index, MAGIC, elf};
use crate::{Compiled, RunOptions, Runner};

/// A program that `irtool build` has written.
pub struct Bundle {
    file: Arc<File>,
    index: Index,
    end_of_index: u64,
}

impl Bundle {
    /// Whether an executable has been made by `irtool build`, whatever state its bundle is in.
    pub fn is_in(executable: &File) -> bool {
        elf::has_headers_last(executable)
    }

    /// Opens a built executable or a bare bundle. It fails if the file is damaged, or is for another runtime.
    pub fn open(path: &Path) -> Result<Bundle> {
        let name = path.display();
        let file = File::open(path).with_context(|| format!("cannot read {name}"))?;
        Bundle::of_file(file).with_context(|| name.to_string())
    }

    /// As [`Bundle::open`], but an error does not name the file.
    pub fn of_file(file: File) -> Result<Bundle> {
        let file = Arc::new(file);
        let Header { length, index } =
            Header::find(&file).context("this file holds no program that `irtool build` has written, or is damaged")?;
        let actual = file.metadata()?.len();
        ensure!(actual >= length, "this file is cut off: it has {actual} of its {length} bytes");
        ensure!(actual == length, "this file is damaged: it has {actual} bytes, and was built with {length}");
        ensure!(has_right_checksum(&file, length)?, "this file is damaged: its checksum is wrong");

        let mut bytes = Vec::new();
        FilePart::new(&file, index.clone()).read_to_end(&mut bytes)?;
        Ok(Bundle { file, index: decode(&bytes).map_err(|reason| anyhow!(reason))?, end_of_index: index.end })
    }

    /// What messages call the program.
    pub fn name(&self) -> &str {
        &self.index.name
    }

    pub fn host(&self) -> Option<&HostSection> {
        self.index.host.as_ref()
    }

    /// Whether the program has a linear memory.
    pub fn has_memory(&self) -> bool {
        self.index.has_memory
    }

    /// Whether it has been built to run without a window.
    pub fn is_headless(&self) -> bool {
        self.index.is_headless
    }

    fn part(&self, range: &Range<u64>) -> FilePart {
        FilePart::new(&self.file, self.end_of_index + range.start..self.end_of_index + range.end)
    }

    /// Loads the code for a run with these options, and gives them the bundle's assets.
    ///
    /// # Safety
    /// A bundle holds machine code, so it must be trusted as any executable must.
    #[allow(unsafe_code)]
    pub unsafe fn load(&self, runner: &'static dyn Runner, options: &mut RunOptions) -> Result<Compiled> {
        options.packed_assets = self.index.assets.as_ref().map(|range| self.part(range));
        let lean =
            self.index.lean.as_ref().filter(|_| self.host().is_some_and(|host| runner.allows_lean(host, options)));
        let artifact = self.artifact_at(lean.unwrap_or(&self.index.artifact))?;
        // SAFETY: by the caller's promise.
        let code = unsafe { artifact.load() }.map_err(|reason| anyhow!(reason))?;
        Compiled::new(Box::new(code), runner.externs(), |machine, options, output| runner.run(machine, options, output))
    }

    fn artifact_at(&self, range: &Range<u64>) -> Result<Artifact> {
        let mut part = self.part(range);
        let mut length = [0; size_of::<u64>()];
        part.read_exact(&mut length)?;
        let mut bytes = Vec::with_capacity(u64::from_le_bytes(length) as usize);
        DeflateDecoder::new(part).read_to_end(&mut bytes)?;
        decode(&bytes).map_err(|reason| anyhow!(reason))
    }
}

struct Header {
    /// Of the whole file.
    length: u64,
    index: Range<u64>,
}

impl Header {
    fn find(file: &File) -> Option<Header> {
        let start = elf::end_of_headers(file).unwrap_or(0);
        let mut header = [0; HEADER_BYTES];
        file.read_exact_at(&mut header, start).ok()?;
        let (&[length, index_length], _) = header.strip_prefix(MAGIC)?.as_chunks() else { return None };
        let index_start = start + HEADER_BYTES as u64;
        let index = index_start..index_start.saturating_add(u64::from_le_bytes(index_length));
        Some(Header { length: u64::from_le_bytes(length), index })
    }
}

/// The file passes through a small buffer, since fresh memory would cost more time than the checksum does.
fn has_right_checksum(file: &Arc<File>, length: u64) -> Result<bool> {
    let end = length - CHECKSUM_BYTES as u64;
    let mut reader = BufReader::with_capacity(64 << 10, FilePart::new(file, 0..end));
    let mut checksum = crc32fast::Hasher::new();
    while let chunk @ [_, ..] = reader.fill_buf()? {
        checksum.update(chunk);
        let count = chunk.len();
        reader.consume(count);
    }
    let mut stated = [0; CHECKSUM_BYTES];
    file.read_exact_at(&mut stated, end)?;
    Ok(checksum.finalize() == u32::from_le_bytes(stated))
}
