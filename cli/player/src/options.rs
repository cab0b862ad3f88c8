//! The options of a run that do not concern compiling, which `irtool run` and a built program share.
//!
//! The doc comment on each field is its `--help` text.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use bytesize::ByteSize;
use clap::Args;
use irtool_hosts::{Pace, RunOptions};
use irtool_ir::HostSection;

use crate::files::{self, InputPath, OutputPath};

#[derive(Args)]
pub struct RunFlags {
    /// Write timings and counts to this file, as JSON
    #[arg(long, value_name = "OUT.json")]
    pub stats: Option<OutputPath>,
    /// Write the symbols of the native code to /tmp/perf-PID.map, where profilers look for them
    #[arg(long)]
    pub perf_map: bool,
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
    /// Show the monitors in that picture
    #[arg(long, requires = "screenshot", help_heading = "Scratch")]
    pub monitors: bool,
    /// Record the stage throughout the run to this file, as an animated GIF
    #[arg(long, value_name = "OUT.gif", value_parser = OutputPath::with_extension_only("gif"), help_heading = "Scratch")]
    pub record: Option<OutputPath>,
    /// Record the run's sound to this file. It needs no sound device
    #[arg(long, value_name = "OUT.wav", value_parser = OutputPath::with_extension_only("wav"), help_heading = "Scratch")]
    pub record_sound: Option<OutputPath>,
    #[command(flatten)]
    pub play: Play,
}

impl RunFlags {
    pub fn pace(&self) -> Pace {
        match (self.deterministic, self.turbo) {
            (true, _) => Pace::Deterministic,
            (_, true) => Pace::Turbo,
            _ => Pace::RealTime,
        }
    }

    /// Adds to a run's options the results that it is to give.
    pub fn ask_for_results(&self, options: RunOptions) -> Result<RunOptions> {
        Ok(RunOptions {
            wants_state: self.state.is_some(),
            wants_picture: self.screenshot.is_some(),
            shows_monitors: self.monitors,
            recording: self.record.as_ref().map(OutputPath::spool).transpose()?.map(Into::into),
            sound_recording: self.record_sound.as_ref().map(OutputPath::spool).transpose()?.map(Into::into),
            ..options
        })
    }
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
    /// Take the costumes and sounds from this project, when running IR that was lowered from it
    #[arg(long, value_name = "PROJECT", help_heading = "Scratch")]
    pub assets: Option<InputPath>,
    /// The arguments that are passed to the program
    #[arg(last = true, value_name = "ARGS")]
    pub arguments: Vec<String>,
}

impl Play {
    /// The file of input events or of standard input: the one that is named, or else the one beside a program that runs
    /// deterministically.
    pub fn events_for(
        &self,
        program: &Path,
        host: Option<&HostSection>,
        has_memory: bool,
        pace: Pace,
    ) -> Option<PathBuf> {
        if let Some(named) = &self.events {
            return Some(named.to_path_buf());
        }
        let beside = if is_scratch(host) { files::events_path(program) } else { files::stdin_path(program) };
        let has_input = is_scratch(host) || has_memory;
        Some(beside).filter(|path| has_input && pace == Pace::Deterministic && path.exists())
    }

    /// For the program at a path, which has this host section and perhaps a linear memory.
    pub fn run_options(
        &self,
        program: &Path,
        host: Option<&HostSection>,
        has_memory: bool,
        pace: Pace,
    ) -> Result<RunOptions> {
        Ok(RunOptions {
            arguments: self.arguments.clone(),
            pace,
            frames: self.frames,
            seed: self.seed,
            stored_settings: self.stored_settings,
            input: self.events_for(program, host, has_memory, pace).as_deref().map(files::read).transpose()?,
            assets: self.assets.as_deref().map(files::read).transpose()?,
            ..RunOptions::default()
        })
    }
}

pub fn is_scratch(host: Option<&HostSection>) -> bool {
    host.is_some_and(|host| host.name == "scratch")
}

pub fn seconds(text: &str) -> Result<Duration, String> {
    Duration::try_from_secs_f64(text.parse().map_err(|error| format!("{error}"))?).map_err(|error| error.to_string())
}
