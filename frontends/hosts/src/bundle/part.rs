//! A range of an open file, which reads as a file of its own.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

/// Each clone has its own position.
#[derive(Clone, Debug)]
pub struct FilePart {
    file: Arc<File>,
    start: u64,
    length: u64,
    position: u64,
}

impl FilePart {
    pub(super) fn new(file: &Arc<File>, range: Range<u64>) -> FilePart {
        FilePart { file: file.clone(), start: range.start, length: range.end.saturating_sub(range.start), position: 0 }
    }
}

impl Read for FilePart {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.length.saturating_sub(self.position).min(buffer.len() as u64) as usize;
        let count = self.file.read_at(&mut buffer[..wanted], self.start + self.position.min(self.length))?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for FilePart {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(offset) => self.length.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
