//! The groups of options that several commands share, and the code that turns them into programs and pipelines.
//!
//! The doc comment on each field is its `--help` text.

mod check;
mod cpu;
mod input;
mod passes;
mod run;

use std::ops::Deref;

pub use check::{CheckFlags, CheckRequest};
use clap::Args;
pub use cpu::CpuOption;
pub use input::Input;
pub use irtool_player::options::{Play, seconds};
pub use passes::{Changes, Passes, Steps, Watch};
pub use run::{Run, quiet_run_options, run_options, warn_of_settings};

/// Parses one group of options from words that are not the process's own, such as those of a golden test.
pub fn parse<T: Args>(words: impl IntoIterator<Item = String>) -> anyhow::Result<T> {
    let command = T::augment_args(clap::Command::new("irtool").no_binary_name(true));
    command.try_get_matches_from(words).and_then(|matches| T::from_arg_matches(&matches)).map_err(|error| {
        let message = error.to_string();
        let without_usage = message.split("\n\n").next().unwrap_or_default();
        anyhow::anyhow!("{}", without_usage.trim_start_matches("error: "))
    })
}

/// An option's value that is itself a command line. The guard takes each file that it names for an input.
#[derive(Clone)]
pub struct CommandLine(String);

impl From<String> for CommandLine {
    fn from(text: String) -> CommandLine {
        CommandLine(text)
    }
}

impl Deref for CommandLine {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}
