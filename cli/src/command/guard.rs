//! The path guard, which every command passes before it does any work.
//!
//! It refuses an output that is an input, two outputs that are one file, and an output that cannot be written. It finds
//! the paths by their types among the parsed arguments, so no command has to list its own, and none can leave one out.

use std::any::Any;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use clap::ArgMatches;
use irtool_passes::Step;

use crate::Toolchain;
use crate::failure::Failure;
use crate::files::{self, Destination, FileId, InputPath, OutputPath, programs};
use crate::options::{CommandLine, Steps};

/// `rewritten` is the one input that the command may replace, as `opt x.ir -o x.ir` does.
pub fn check_paths(toolchain: &Toolchain, matches: &ArgMatches, rewritten: Option<&Path>) -> Result<()> {
    let outputs = values_of_type::<OutputPath>(matches);
    refuse_lost_inputs(toolchain, matches, &outputs, rewritten)?;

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
fn values_of_type<T: Any + Clone + Send + Sync>(matches: &ArgMatches) -> Vec<&T> {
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
    toolchain: &Toolchain,
    matches: &ArgMatches,
    outputs: &[&OutputPath],
    rewritten: Option<&Path>,
) -> Result<()> {
    // Only a regular file that exists has contents to lose, and without one the inputs need not be searched.
    let existing: Vec<_> = outputs.iter().filter(|output| !files::is_standard(output) && output.is_file()).collect();
    if existing.is_empty() {
        return Ok(());
    }
    let rewritten = rewritten.and_then(FileId::of_path);
    for input in inputs(toolchain, matches) {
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

/// Every file that the command may read. Some of these paths lead nowhere.
fn inputs(toolchain: &Toolchain, matches: &ArgMatches) -> Vec<PathBuf> {
    let mut inputs = Vec::new();
    for path in values_of_type::<InputPath>(matches) {
        inputs.extend(programs::files_of(toolchain, path));
        if path.is_dir() {
            // If the folder cannot be searched, the command itself fails, before it writes anything.
            let found = programs::search(toolchain, path).unwrap_or_default();
            inputs.extend(found.iter().flat_map(|program| programs::files_of(toolchain, program)));
        }
    }
    for Steps(steps) in values_of_type(matches) {
        inputs.extend(steps.iter().flat_map(files_of_step));
    }
    for line in values_of_type::<CommandLine>(matches) {
        for word in shlex::split(line).unwrap_or_default() {
            let value =
                word.strip_prefix("--").and_then(|option| option.split_once('=')).map_or(&*word, |(_, value)| value);
            inputs.extend(Step::parse_list(value).unwrap_or_default().iter().flat_map(files_of_step));
            inputs.push(value.into());
        }
    }
    inputs
}

/// The words of an `exec:` pass's command, such as its script, and the value of an option called `file`.
fn files_of_step(step: &Step) -> Vec<PathBuf> {
    let command = step.name.split_once(':').filter(|_| step.is_external()).map(|(_, command)| command);
    let words = command.and_then(shlex::split).unwrap_or_default();
    let options = step.options.iter().filter(|(key, _)| key == "file").map(|(_, value)| value.clone());
    words.into_iter().chain(options).map(PathBuf::from).collect()
}

#[cfg(test)]
mod tests {
    use std::any::TypeId;
    use std::ffi::OsString;

    use clap::CommandFactory;

    use super::*;
    use crate::command::arguments::Arguments;

    /// The guard cannot see a path of any other type.
    #[test]
    fn every_path_on_the_command_line_is_an_input_or_an_output() {
        let mut commands = vec![Arguments::command()];
        let mut outputs = 0;
        while let Some(command) = commands.pop() {
            for argument in command.get_arguments() {
                let has_type = |id: TypeId| argument.get_value_parser().type_id() == id;
                let has_name = |starts: &[&str]| {
                    let mut names = argument.get_value_names().into_iter().flatten();
                    names.any(|name| starts.iter().any(|start| name.starts_with(start)))
                };
                let place = format!("`{}` of `{}`", argument.get_id(), command.get_name());
                assert!(!has_type(TypeId::of::<PathBuf>()) && !has_type(TypeId::of::<OsString>()), "{place}");
                let is_output = has_type(TypeId::of::<OutputPath>());
                assert!(is_output || !has_name(&["OUT"]), "{place} must be an OutputPath");
                let is_input = has_type(TypeId::of::<InputPath>());
                assert!(
                    is_output || is_input || !has_name(&["FILE", "PATH", "PROJECT"]),
                    "{place} must be an InputPath"
                );
                outputs += usize::from(is_output);
            }
            commands.extend(command.get_subcommands().cloned());
        }
        assert!(outputs >= 11, "only {outputs} outputs were found");
    }
}
