//! The grammar of the command line.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use clap::{Args, Parser, Subcommand, ValueEnum};

use irtool_passes::Step;

use crate::Pipeline;
use crate::workbench::{Eval, Explain, Reduce, Report, Trial};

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
    /// Run a program after every pass and on every back end, and name the first step that changes what it does
    #[command(after_help = "Example: irtool check project.sb3 --frames 100")]
    Check(Check),
    /// Shrink a failing program to a few lines of IR and the fewest passes that still fail, as a golden test
    #[command(after_help = "Example: irtool reduce project.sb3 --pass my-pass -o bug.ir")]
    Reduce(Reduce),
    /// Say why a program is slow: what stays boxed or dynamic in its hot loops, and what causes that
    #[command(after_help = "Example: irtool explain project.sb3")]
    Explain(Explain),
    /// Write one page with the source, the IR after each pass, the graph and the machine code
    #[command(after_help = "Example: irtool report program.tiny -o report.html")]
    Report(Report),
    /// Measure pipelines on a set of programs, against a baseline
    #[command(after_help = "Example: irtool eval benchmarks/ --leave-one-out --csv worth.csv")]
    Eval(Eval),
    /// Print the script that lets a shell complete commands, options and the names of passes
    #[command(after_help = "Example: irtool completions bash > ~/.local/share/bash-completion/completions/irtool")]
    Completions { shell: clap_complete::Shell },
    /// One attempt of `reduce`, in a process that may crash
    #[command(hide = true)]
    Trial(Trial),
}

#[derive(Args)]
pub struct Input {
    /// An .ir, .irb, .json, .sb3, .tiny or .bril file, an unzipped Scratch project, or - for standard input
    pub file: PathBuf,
    /// The front end to read it with, where its name does not tell
    #[arg(long, value_name = "NAME")]
    pub from: Option<String>,
}

#[derive(Args)]
pub struct Passes {
    /// The optimisation level [default: 0 for opt, and else 2]
    #[arg(short = 'O', value_name = "LEVEL", value_parser = clap::value_parser!(u8).range(0..=2), overrides_with = "level")]
    level: Option<u8>,
    /// The back end's own optimisation level [default: that of -O]
    #[arg(long, value_name = "LEVEL", value_parser = clap::value_parser!(u8).range(0..=2))]
    effort: Option<u8>,
    /// Run these passes, after those of the level: `--pass a --pass b`, or `--passes 'a,b<key=value>'`. `exec:COMMAND` is a program of your own
    #[arg(long = "pass", visible_alias = "passes", value_name = "PASSES", value_parser = steps)]
    passes: Vec<Steps>,
    /// Leave this pass out
    #[arg(long = "disable-pass", value_name = "NAME")]
    disabled: Vec<String>,
    /// Optimise for what `irtool run --profile-out` has counted
    #[arg(long, value_name = "FILE")]
    pub profile: Option<PathBuf>,
    /// Run the verifier after each pass
    #[arg(long)]
    verify_each: bool,
}

#[derive(Clone)]
struct Steps(Vec<Step>);

fn steps(text: &str) -> Result<Steps, String> {
    Step::parse_list(text).map(Steps)
}

impl Arguments {
    /// Reads the words that follow the program's name.
    pub fn read(words: impl IntoIterator<Item = impl Into<OsString>>) -> Result<Command, clap::Error> {
        Arguments::try_parse_from(["irtool".into()].into_iter().chain(words.into_iter().map(Into::into)))
            .map(|all| all.command)
    }
}

impl Passes {
    pub fn pipeline(&self, default_level: u8) -> Pipeline {
        Pipeline {
            level: self.level.unwrap_or(default_level),
            effort: self.effort,
            passes: self.passes.iter().flat_map(|steps| steps.0.clone()).collect(),
            disabled: self.disabled.clone(),
            verify_each: self.verify_each,
            ..Pipeline::default()
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Watching passes, on standard error")]
pub struct Watch {
    /// Print the IR before each run of these passes
    #[arg(long, value_name = "PASSES", value_delimiter = ',')]
    pub print_before: Vec<String>,
    /// Print the IR after each run of these passes
    #[arg(long, value_name = "PASSES", value_delimiter = ',')]
    pub print_after: Vec<String>,
    /// Print the IR after every pass
    #[arg(long)]
    pub print_after_all: bool,
    /// Print the IR after each pass that changes it, whole or as a difference
    #[arg(long, value_name = "HOW", value_enum, num_args = 0..=1, require_equals = true, default_missing_value = "whole")]
    pub print_changed: Option<Changes>,
    /// Say how long each pass took
    #[arg(long)]
    pub time_passes: bool,
    /// Say what each pass did, or why it did not
    #[arg(long)]
    pub remarks: bool,
    /// Number each run of a pass, on a function or on the module, and skip those after the first N
    #[arg(long, value_name = "N")]
    pub bisect_limit: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Changes {
    Whole,
    Diff,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Emit {
    /// irtool's IR as text
    Ir,
    /// The same in binary
    Irb,
    /// The same as JSON
    Json,
    /// Control-flow graphs for Graphviz
    Dot,
    /// LLVM IR
    Llvm,
    /// Cranelift IR
    Clif,
    /// The assembly of --backend
    Asm,
}

#[derive(Args)]
#[command(mut_arg("file", |file| file.required(false).required_unless_present("list_passes")))]
pub struct Opt {
    #[command(flatten)]
    pub input: Option<Input>,
    #[command(flatten)]
    pub passes: Passes,
    /// List the passes, their options and the analyses, and do nothing else
    #[arg(long)]
    pub list_passes: bool,
    /// Write here, and not to standard output
    #[arg(short, long, value_name = "OUT", default_value = "-", hide_default_value = true)]
    pub output: PathBuf,
    /// What to write [default: what OUT's extension says, or ir]
    #[arg(long, value_enum)]
    pub emit: Option<Emit>,
    /// Print text, with what an analysis finds beside it. --list-passes names them
    #[arg(long, value_name = "NAME", conflicts_with = "emit")]
    pub print_analysis: Option<String>,
    /// In text, also give the line that each statement was read from
    #[arg(long)]
    pub locations: bool,
    /// For --emit asm: cranelift or llvm
    #[arg(long, value_name = "NAME", default_value = "cranelift")]
    pub backend: String,
    #[command(flatten)]
    pub watch: Watch,
}

#[derive(Args, Clone, PartialEq)]
pub struct Play {
    /// Seed the random numbers [default: 1 if deterministic]
    #[arg(long, help_heading = "Scratch")]
    pub seed: Option<u32>,
    /// Stop after this many frames [default: 1800 if deterministic]
    #[arg(long, value_name = "N", help_heading = "Scratch")]
    pub frames: Option<u64>,
    /// Play these keys, clicks and answers [default: NAME.input.jsonl beside the project, if deterministic]
    #[arg(long = "input", value_name = "FILE", help_heading = "Scratch")]
    pub events: Option<PathBuf>,
    /// Take the costumes' pictures from this project, for IR that was lowered from it
    #[arg(long, value_name = "PROJECT", help_heading = "Scratch")]
    pub assets: Option<PathBuf>,
    /// The arguments of @main
    #[arg(last = true, value_name = "ARGS")]
    pub arguments: Vec<String>,
}

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub passes: Passes,
    /// Try only this back end. With interp, only the passes are checked
    #[arg(long, value_name = "NAME")]
    pub backend: Option<String>,
    /// Give up on a run of the interpreter after this many statements
    #[arg(long, value_name = "N", default_value_t = crate::CheckOptions::default().fuel)]
    pub fuel: u64,
    /// Blame a step after which the program runs out of fuel, stack or memory, if the input took under a tenth of the fuel
    #[arg(long)]
    pub strict: bool,
    /// Give the passes the claims in an IR file as they are, as a front end's are given
    #[arg(long)]
    pub trust: bool,
    #[command(flatten)]
    pub play: Play,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub passes: Passes,
    /// interp, cranelift or llvm [default: cranelift, or interp with --trace]
    #[arg(long, value_name = "NAME")]
    pub backend: Option<String>,
    /// Show each statement that the interpreter executes, on standard error
    #[arg(long)]
    pub trace: bool,
    /// Name the native code for profilers, in /tmp/perf-PID.map
    #[arg(long)]
    pub perf_map: bool,
    /// Rely on the claims and the reference counting in an IR file, or from an `exec:` pass. A false one can then crash the program
    #[arg(long)]
    pub trust: bool,
    /// Write times and counts here, as JSON
    #[arg(long, value_name = "OUT.json")]
    pub stats: Option<PathBuf>,
    /// Count the executed statements for --stats in native code too, which slows it
    #[arg(long, requires = "stats")]
    pub count_instructions: bool,
    /// Count how often each block runs, and write that here for --profile
    #[arg(long, value_name = "OUT")]
    pub profile_out: Option<PathBuf>,
    /// Stop the run, as a failure, after this long. Compiling gets as long, and at least 10 seconds
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub time_limit: Option<Duration>,
    /// The most memory for the program's objects, and as much again for its calls, such as 500MB [default: 2GiB]
    #[arg(long, value_name = "SIZE")]
    pub max_memory: Option<ByteSize>,
    /// Do not wait for the screen between frames
    #[arg(long, help_heading = "Scratch", conflicts_with = "deterministic")]
    pub turbo: bool,
    /// Use a virtual clock and seeded random numbers, so that every run is the same
    #[arg(long, help_heading = "Scratch")]
    pub deterministic: bool,
    /// Write the final state here, as JSON
    #[arg(long, value_name = "OUT.json")]
    pub state: Option<PathBuf>,
    /// Write the stage here, as it looks at the end
    #[arg(long, value_name = "OUT.png", value_parser = |path: &str| picture_file(path, "png"), help_heading = "Scratch")]
    pub screenshot: Option<PathBuf>,
    /// Write the whole run here, as an animation
    #[arg(long, value_name = "OUT.gif", value_parser = |path: &str| picture_file(path, "gif"), help_heading = "Scratch")]
    pub record: Option<PathBuf>,
    #[command(flatten)]
    pub play: Play,
    #[command(flatten)]
    pub watch: Watch,
}

pub fn seconds(text: &str) -> Result<Duration, String> {
    Duration::try_from_secs_f64(text.parse().map_err(|error| format!("{error}"))?).map_err(|error| error.to_string())
}

/// Refuses a name that promises another format than the one that is written.
fn picture_file(path: &str, format: &str) -> Result<PathBuf, String> {
    let path = PathBuf::from(path);
    match path.extension() {
        Some(other) if !other.eq_ignore_ascii_case(format) => Err(format!("only a .{format} file can be written")),
        _ => Ok(path),
    }
}
