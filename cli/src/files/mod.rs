//! The files that a command line names. This adds the compiler's kinds of file to [those of a run](irtool_player::files).

mod folder;
pub mod programs;

use std::io::Write;
use std::path::PathBuf;

pub use folder::OutputFolder;
use irtool_passes::PassFailure;
pub use irtool_player::files::*;

/// Saves the input of a failed pass in a new temporary file, on which `irtool opt` shows the fault again.
pub fn save_reproducer(failure: &PassFailure) -> std::io::Result<PathBuf> {
    let (mut file, path) = tempfile::Builder::new().prefix("irtool-crash-").suffix(".ir").tempfile()?.keep()?;
    file.write_all(format!("{:#}", failure.input).as_bytes()).map(|()| path)
}
