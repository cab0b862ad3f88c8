//! Tells whether two paths or streams are one file, whatever links lead to it.

use std::fs::{File, Metadata};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FileId {
    device: u64,
    inode: u64,
}

impl FileId {
    pub fn of(metadata: &Metadata) -> FileId {
        FileId { device: metadata.dev(), inode: metadata.ino() }
    }

    /// None if there is no such file.
    pub fn of_path(path: &Path) -> Option<FileId> {
        path.metadata().ok().as_ref().map(FileId::of)
    }

    /// None if the stream is closed.
    pub fn of_stream(stream: impl AsFd) -> Option<FileId> {
        let file = File::from(stream.as_fd().try_clone_to_owned().ok()?);
        file.metadata().ok().as_ref().map(FileId::of)
    }
}
