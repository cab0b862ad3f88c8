//! The command line of a program that runs by itself, without the compiler.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result};
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser};
use irtool_hosts::{Bundle, Compiled, RunOptions, Runner};
use irtool_ir::HostSection;
use walkdir::WalkDir;

use crate::allocator::within_address_space_limit;
use crate::console::program_output::ProgramOutput;
use crate::console::terminal::tell;
use crate::console::watchdog;
use crate::failure;
use crate::files::{self, InputPath, guard};
use crate::options::{RunFlags, is_scratch};
use crate::run::{Extras, Supervisor};

/// A program that has been compiled by irtool.
#[derive(Parser)]
#[command(version = irtool_runtime::artifact::FINGERPRINT)]
struct Arguments {
    /// Run without a window, as `irtool run` does
    #[arg(long, help_heading = "Scratch")]
    headless: bool,
    #[command(flatten)]
    flags: RunFlags,
}

/// Compiled code that has yet to be given a machine.
pub trait Program {
    /// What messages call it.
    fn name(&self) -> &str;

    fn host(&self) -> Option<&HostSection>;

    /// Whether it has a linear memory.
    fn has_memory(&self) -> bool;

    fn load(self, runner: &'static dyn Runner, options: &mut RunOptions) -> Result<Compiled>;
}

/// The bundle in this process's own executable.
struct OwnBundle(Bundle);

impl Program for OwnBundle {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn host(&self) -> Option<&HostSection> {
        self.0.host()
    }

    fn has_memory(&self) -> bool {
        self.0.has_memory()
    }

    #[allow(unsafe_code)]
    fn load(self, runner: &'static dyn Runner, options: &mut RunOptions) -> Result<Compiled> {
        // SAFETY: it comes from the same file as the code that is running.
        unsafe { self.0.load(runner, options) }
    }
}

pub fn own_file() -> Result<PathBuf> {
    std::env::current_exe().context("cannot find this program's own file")
}

/// The whole of a player: runs the bundle in its own file, with the runner that `runner_for` finds.
pub fn main(runner_for: impl FnOnce(Option<&HostSection>) -> Result<&'static dyn Runner>) -> ExitCode {
    let start = Instant::now();
    let play = || -> Result<u8> {
        let bundle = Bundle::open(&own_file()?)?;
        let runner = runner_for(bundle.host())?;
        Ok(run_command(OwnBundle(bundle), runner, std::env::args_os(), &mut ProgramOutput::new(false)?, start))
    };
    within_address_space_limit(|| play().unwrap_or_else(|error| failure::report(&error))).into()
}

/// Runs a program as a command line says, and gives the status to exit with. Loading has begun at `start`.
pub fn run_command(
    program: impl Program,
    runner: &'static dyn Runner,
    words: impl IntoIterator<Item = OsString>,
    output: &mut dyn Write,
    start: Instant,
) -> u8 {
    match command(program.host()).try_get_matches_from(words) {
        Ok(matches) => {
            run(program, runner, &matches, output, start).map_or_else(|error| failure::report(&error), |()| 0)
        }
        Err(error) => failure::report_usage(&error),
    }
}

/// The program's own arguments need no `--` before them, and its help leaves out what does not apply to it.
fn command(host: Option<&HostSection>) -> clap::Command {
    if is_scratch(host) {
        return Arguments::command().mut_arg("arguments", |arguments| arguments.hide(true));
    }
    Arguments::command()
        .mut_arg("arguments", |arguments| arguments.last(false).trailing_var_arg(true).allow_hyphen_values(true))
        .mut_args(|option| {
            let is_for_scratch = option.get_help_heading() == Some("Scratch");
            option.hide(is_for_scratch)
        })
}

fn run(
    program: impl Program,
    runner: &'static dyn Runner,
    matches: &ArgMatches,
    output: &mut dyn Write,
    start: Instant,
) -> Result<()> {
    let flags = Arguments::from_arg_matches(matches)?.flags;
    let _bound = watchdog::bound_memory(flags.max_memory);
    let executable = own_file()?;
    guard::check_paths(matches, || inputs(&executable, matches), None)?;

    let name = program.name().to_owned();
    let host = program.host();
    let mut options =
        flags.ask_for_results(flags.play.run_options(&executable, host, program.has_memory(), flags.pace())?)?;
    if let Some(warning) = host.and_then(|host| runner.warning(host, &options)) {
        tell(format_args!("warning: {name}: {warning}"));
    }
    let compiled = program.load(runner, &mut options).with_context(|| name.clone())?;
    let (load_time, compile_time) = (start.elapsed(), Default::default());
    let supervisor = Supervisor { name: &name, flags: &flags, has_input: true, load_time, compile_time };
    supervisor.run(compiled, options, output, |_| Extras::default())
}

/// Every file that the run may read. An unzipped project has its assets in its folder, or one folder down.
fn inputs(executable: &Path, matches: &ArgMatches) -> Vec<PathBuf> {
    let named = guard::values_of_type::<InputPath>(matches).into_iter().flat_map(|path| {
        let folder = path.parent().filter(|_| path.ends_with("project.json")).map(|folder| Path::new(".").join(folder));
        let within = WalkDir::new(folder.as_deref().unwrap_or(path)).max_depth(2).into_iter().flatten();
        within.map(walkdir::DirEntry::into_path).chain([path.to_path_buf()])
    });
    named.chain([executable.to_owned(), files::events_path(executable), files::stdin_path(executable)]).collect()
}
