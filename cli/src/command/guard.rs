//! Tells the [path guard](irtool_player::files::guard) which files a command may read.

use std::path::PathBuf;

use clap::ArgMatches;
use irtool_passes::Step;

use crate::Toolchain;
use crate::files::guard::values_of_type;
use crate::files::{InputPath, programs};
use crate::options::{CommandLine, Steps};

/// Every file that the command may read. Some of these paths lead nowhere.
pub fn inputs(toolchain: &Toolchain, matches: &ArgMatches) -> Vec<PathBuf> {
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
    use crate::files::OutputPath;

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
