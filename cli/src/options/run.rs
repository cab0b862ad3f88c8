//! The options of `irtool run`, which `eval` also reads, and the options that give a running program its input.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use bytesize::ByteSize;
use clap::Args;
use irtool_frontends::{Frontend, Pace, RunOptions, Scratch, Source};
use irtool_ir::Module;

use super::{Input, Passes, Watch, seconds};
use crate::console::terminal::tell;
use crate::files::{self, InputPath, OutputPath, programs};

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub passes: Passes,
    /// Run on this back end: interp, cranelift or llvm [default: cranelift, or interp with --trace]
    #[arg(long, value_name = "NAME")]
    pub backend: Option<String>,
    /// Print each statement that the interpreter executes, on standard error
    #[arg(long)]
    pub trace: bool,
    /// Write the symbols of the native code to /tmp/perf-PID.map, where profilers look for them
    #[arg(long)]
    pub perf_map: bool,
    /// Do not check the claims (unproved types and bounds) or redo the reference counting in an IR file or from an `exec:` pass. A false claim can then crash the program
    #[arg(long)]
    pub trust: bool,
    /// `eval` gives this once the same run has passed with the claims of `exec:` passes checked
    #[arg(long, hide = true)]
    pub external_claims_hold: bool,
    /// Write timings and counts to this file, as JSON
    #[arg(long, value_name = "OUT.json")]
    pub stats: Option<OutputPath>,
    /// Count executed statements for --stats in native code too, which slows it down
    #[arg(long, requires = "stats")]
    pub count_instructions: bool,
    /// Count how often each block runs, and write that profile to this file for --profile
    #[arg(long, value_name = "OUT")]
    pub profile_out: Option<OutputPath>,
    /// Stop the run after this long, and fail. Compiling gets the same time again, and at least 10 seconds
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub time_limit: Option<Duration>,
    /// Limit the program's heap to this size, such as 500MB. Its call stack has the same limit again [default: 2GiB]
    #[arg(long, value_name = "SIZE")]
    pub max_memory: Option<ByteSize>,
    /// Run in turbo mode, which does not wait for the screen between frames
    #[arg(long, help_heading = "Scratch", conflicts_with = "deterministic")]
    pub turbo: bool,
    /// Use a virtual clock and seeded random numbers, so that every run is the same
    #[arg(long)]
    pub deterministic: bool,
    /// Write the program's final state to this file, as JSON
    #[arg(long, value_name = "OUT.json")]
    pub state: Option<OutputPath>,
    /// Write a picture of the stage at the end of the run to this file
    #[arg(long, value_name = "OUT.png", value_parser = OutputPath::with_extension_only("png"), help_heading = "Scratch")]
    pub screenshot: Option<OutputPath>,
    /// Record the stage throughout the run to this file, as an animated GIF
    #[arg(long, value_name = "OUT.gif", value_parser = OutputPath::with_extension_only("gif"), help_heading = "Scratch")]
    pub record: Option<OutputPath>,
    #[command(flatten)]
    pub play: Play,
    #[command(flatten)]
    pub watch: Watch,
}

#[derive(Args, Clone, Default, PartialEq)]
pub struct Play {
    /// Seed the random number generator [default: 1 if deterministic]
    #[arg(long)]
    pub seed: Option<u32>,
    /// Honour the frame rate, turbo mode, stage size, fencing and limits that TurboWarp has stored in the project
    #[arg(long, help_heading = "Scratch")]
    pub stored_settings: bool,
    /// Stop after this many frames [default: 1800 if deterministic]
    #[arg(long, value_name = "N", help_heading = "Scratch")]
    pub frames: Option<u64>,
    /// Give the program this file as its standard input. For Scratch, replay the key presses, clicks and answers in this file of JSON lines [default: NAME.stdin or NAME.input.jsonl beside the program, if deterministic]
    #[arg(long = "input", value_name = "FILE")]
    pub events: Option<InputPath>,
    /// Take the costumes' pictures from this project, when running IR that was lowered from it
    #[arg(long, value_name = "PROJECT", help_heading = "Scratch")]
    pub assets: Option<InputPath>,
    /// The arguments that are passed to the program
    #[arg(last = true, value_name = "ARGS")]
    pub arguments: Vec<String>,
}

impl Play {
    /// The file of input events or of standard input: the one that is named, or else the one beside a program that runs
    /// deterministically.
    pub fn events_for(&self, input: &Input, module: &Module, pace: Pace) -> Option<PathBuf> {
        if let Some(named) = &self.events {
            return Some(named.to_path_buf());
        }
        let is_scratch = module.host.as_ref().is_some_and(|host| host.name == Scratch::STANDARD.name());
        let beside = if is_scratch { programs::events_path(&input.file) } else { programs::stdin_path(&input.file) };
        let has_input = is_scratch || module.symbols.memory.max_size > 0;
        Some(beside).filter(|path| has_input && pace == Pace::Deterministic && path.exists())
    }

    /// `own_assets` is the program's own source, unless that is IR. It prints a warning if the run will not follow the
    /// project's stored settings.
    pub fn run_options(
        &self,
        input: &Input,
        module: &Module,
        pace: Pace,
        own_assets: Option<Source>,
    ) -> Result<RunOptions> {
        let options = RunOptions {
            arguments: self.arguments.clone(),
            pace,
            frames: self.frames,
            seed: self.seed,
            stored_settings: self.stored_settings,
            input: self.events_for(input, module, pace).as_deref().map(files::read).transpose()?,
            assets: self.assets.as_deref().map(files::read).transpose()?.or(own_assets),
            ..RunOptions::default()
        };
        if let Some(warning) = Scratch::settings_warning(module, &options) {
            tell(format_args!("warning: {}: {warning}", files::name_of(&input.file)));
        }
        Ok(options)
    }
}
