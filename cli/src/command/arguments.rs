//! The grammar of the command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::Pipeline;

/// A compiler research toolkit around one linear SSA IR, and a fast Scratch.
#[derive(Parser)]
#[command(name = "irtool", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Verify a program, run passes on it, and print the result
    #[command(after_help = "Example: irtool opt --pass inline file.ir")]
    Opt(Opt),
    /// Report every rule that a program breaks
    #[command(after_help = "Example: irtool verify file.ir")]
    Verify(Input),
    /// Compile a program and run it
    #[command(after_help = "Example: irtool run project.sb3 --turbo")]
    Run(Run),
}

#[derive(Args)]
pub struct Input {
    /// An .ir or .sb3 file, or - for standard input
    pub file: PathBuf,
    /// The front end to read it with, where its name does not tell
    #[arg(long, value_name = "NAME")]
    pub from: Option<String>,
}

#[derive(Args)]
pub struct Passes {
    /// The optimisation level [default: 0 for opt, 2 for run]
    #[arg(short = 'O', value_name = "LEVEL", value_parser = clap::value_parser!(u8).range(0..=2), overrides_with = "level")]
    level: Option<u8>,
    /// Run this pass, after those of the level
    #[arg(long = "pass", value_name = "NAME")]
    passes: Vec<String>,
    /// Leave this pass out
    #[arg(long = "disable-pass", value_name = "NAME")]
    disabled: Vec<String>,
    /// Run the verifier after each pass
    #[arg(long)]
    verify_each: bool,
}

impl Passes {
    pub fn pipeline(&self, default_level: u8) -> Pipeline {
        let Passes { level, passes, disabled, verify_each } = self;
        Pipeline {
            level: level.unwrap_or(default_level),
            passes: passes.clone(),
            disabled: disabled.clone(),
            verify_each: *verify_each,
        }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Emit {
    /// irtool's IR
    Ir,
    /// LLVM IR
    Llvm,
    /// Cranelift IR
    Clif,
    /// The assembly of --backend
    Asm,
}

#[derive(Args)]
pub struct Opt {
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub passes: Passes,
    /// Write here, and not to standard output
    #[arg(short, long, value_name = "OUT", default_value = "-", hide_default_value = true)]
    pub output: PathBuf,
    /// What to print
    #[arg(long, value_enum, default_value = "ir")]
    pub emit: Emit,
    /// For --emit asm: cranelift or llvm
    #[arg(long, value_name = "NAME", default_value = "cranelift")]
    pub backend: String,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub passes: Passes,
    /// interp, cranelift or llvm
    #[arg(long, value_name = "NAME", default_value = "cranelift")]
    pub backend: String,
    /// Rely on the claims and the reference counting in an IR file. A false one can then crash the program
    #[arg(long)]
    pub trust: bool,
    /// Write times and counts here, as JSON
    #[arg(long, value_name = "OUT.json")]
    pub stats: Option<PathBuf>,
    /// Stop the run, as a failure, after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub time_limit: Option<Duration>,
    /// Do not wait for the screen between frames
    #[arg(long, help_heading = "Scratch", conflicts_with = "deterministic")]
    pub turbo: bool,
    /// Use a virtual clock and seeded random numbers, so that every run is the same
    #[arg(long, help_heading = "Scratch")]
    pub deterministic: bool,
    /// Seed the random numbers [default: 1 if deterministic]
    #[arg(long, help_heading = "Scratch")]
    pub seed: Option<u32>,
    /// Stop after this many frames [default: 1800 if deterministic]
    #[arg(long, value_name = "N", help_heading = "Scratch")]
    pub frames: Option<u64>,
    /// Play these keys, clicks and answers [default: NAME.input.jsonl beside the project, if deterministic]
    #[arg(long = "input", value_name = "FILE", help_heading = "Scratch")]
    pub events: Option<PathBuf>,
    /// Write the final state here, as JSON
    #[arg(long, value_name = "OUT.json", help_heading = "Scratch")]
    pub state: Option<PathBuf>,
    /// The arguments of @main
    #[arg(last = true, value_name = "ARGS")]
    pub arguments: Vec<String>,
}

fn seconds(text: &str) -> Result<Duration, String> {
    Duration::try_from_secs_f64(text.parse().map_err(|error| format!("{error}"))?).map_err(|error| error.to_string())
}
