//! The path guard, which every command passes before it does any work.
//!
//! It refuses an output that is an input, two outputs that are one file, and an output that cannot be written. It finds
//! the paths by their types among the parsed arguments, so no command has to list its own, and none can leave one out.

use std::any::Any;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use clap::ArgMatches;

use crate::failure::Failure;
use crate::files::{self, Destination, FileId, OutputPath};

/// `inputs` lists every file that the command may read. `rewritten` is the one input that the command may replace, as `opt x.ir -o x.ir` does.
pub fn check_paths(
    matches: &ArgMatches,
    inputs: impl FnOnce() -> Vec<PathBuf>,
    rewritten: Option<&Path>,
) -> Result<()> {
    let outputs = values_of_type::<OutputPath>(matches);
    refuse_lost_inputs(inputs, &outputs, rewritten)?;

    let mut claimed: Vec<(Target, &OutputPath)> = Vec::new();
    for output in outputs {
        let Some(target) = Target::of(output, output.probe()?) else { continue };
        if let Some((_, earlier)) = claimed.iter().find(|(other, _)| *other == target) {
            let (first, second) = (earlier.display(), output.display());
            return refuse(format!("the outputs {first} and {second} are one file, so one of them would be lost"));
        }
        claimed.push((target, output));
    }
    Ok(())
}

fn refuse(message: String) -> Result<()> {
    Err(Failure::Usage(anyhow!(message)).into())
}

/// The values of every argument that has this type, in the command and its subcommands.
pub fn values_of_type<T: Any + Clone + Send + Sync>(matches: &ArgMatches) -> Vec<&T> {
    let levels = std::iter::successors(Some(matches), |level| level.subcommand().map(|(_, inner)| inner));
    levels
        .flat_map(|level| level.ids().filter_map(|id| level.try_get_many(id.as_str()).ok().flatten()).flatten())
        .collect()
}

/// A file that only one output may go to.
#[derive(PartialEq)]
enum Target {
    Existing(FileId),
    New(PathBuf),
}

impl Target {
    /// None for the standard streams and for devices such as `/dev/null`, which take one output after another.
    fn of(output: &Path, destination: Destination) -> Option<Target> {
        match (destination, output.metadata()) {
            (Destination::Stdout | Destination::Stderr, _) => None,
            (_, Ok(metadata)) if metadata.file_type().is_char_device() => None,
            (_, Ok(metadata)) => Some(Target::Existing(FileId::of(&metadata))),
            (Destination::File(path), Err(_)) => Some(Target::New(path)),
            (Destination::Stream, Err(_)) => None,
        }
    }
}

fn refuse_lost_inputs(
    inputs: impl FnOnce() -> Vec<PathBuf>,
    outputs: &[&OutputPath],
    rewritten: Option<&Path>,
) -> Result<()> {
    // Only a regular file that exists has contents to lose, and without one the inputs need not be searched.
    let existing: Vec<_> = outputs.iter().filter(|output| !files::is_standard(output) && output.is_file()).collect();
    if existing.is_empty() {
        return Ok(());
    }
    let rewritten = rewritten.and_then(FileId::of_path);
    for input in inputs() {
        let id = if files::is_standard(&input) { FileId::of_stream(std::io::stdin()) } else { FileId::of_path(&input) };
        if id.is_none() || id == rewritten {
            continue;
        }
        if let Some(output) = existing.iter().find(|output| FileId::of_path(output) == id) {
            let (output, input) = (output.display().to_string(), files::name_of(&input));
            let which = if output == input { "an input".to_owned() } else { format!("the input {input}") };
            return refuse(format!("the output {output} is also {which}, which would be lost"));
        }
    }
    Ok(())
}
