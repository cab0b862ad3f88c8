//! Reading and writing the files that the command line names. `-` is standard input or output.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use irtool_frontends::Source;
use irtool_passes::PassFailure;

pub fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn name_of(path: &Path) -> String {
    if is_standard(path) { "<stdin>".to_owned() } else { path.display().to_string() }
}

pub fn read(path: &Path) -> Result<Source> {
    if is_standard(path) { Source::read_from(name_of(path), std::io::stdin()) } else { Source::read(path) }
}

/// A reader that has gone away has seen enough, which is no failure.
pub fn unless_closed(result: std::io::Result<()>) -> Result<()> {
    result
        .or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
        .context("cannot write the output")
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    if is_standard(path) {
        let mut output = std::io::stdout();
        return unless_closed(output.write_all(bytes).and_then(|()| output.flush()));
    }
    replace(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}

/// Whether writing one would replace the other.
pub fn are_same(a: &Path, b: &Path) -> bool {
    !is_standard(a) && !is_standard(b) && a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

/// For finding out before a long job, and not after it.
pub fn can_write(path: &Path) -> Result<()> {
    let folder = std::path::absolute(path)?.with_file_name("");
    let tried = match std::fs::metadata(path) {
        Ok(metadata) if metadata.is_dir() => Err(ErrorKind::IsADirectory.into()),
        Ok(metadata) if !metadata.is_file() => Ok(()),
        _ if is_standard(path) => Ok(()),
        _ => tempfile::tempfile_in(folder).map(drop),
    };
    tried.with_context(|| format!("cannot write {}", path.display()))
}

/// An existing file is replaced only by a complete one, and keeps its permissions and the links to its name.
fn replace(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let existing = std::fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        // A device or a pipe cannot be replaced, and has no old contents to lose.
        return std::fs::write(path, bytes);
    }
    let path = if existing.is_some() { path.canonicalize()? } else { std::path::absolute(path)? };
    let create = |path: &Path| std::fs::File::create_new(path);
    let mut draft = tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), create)?;
    existing.map(|metadata| draft.as_file().set_permissions(metadata.permissions())).transpose()?;
    draft.write_all(bytes)?;
    draft.as_file().sync_all()?;
    draft.persist(&path).map(drop).map_err(|failure| failure.error)
}

/// Keeps what a failed pass was given in a new temporary file, for `irtool opt` to show the fault again.
pub fn save_reproducer(failure: &PassFailure) -> std::io::Result<PathBuf> {
    let (mut file, path) = tempfile::Builder::new().prefix("irtool-crash-").suffix(".ir").tempfile()?.keep()?;
    file.write_all(format!("{:#}", failure.input).as_bytes()).map(|()| path)
}
