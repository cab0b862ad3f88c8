//! The command line of a program that runs by itself, without the compiler.

use std::ffi::OsString;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser};
use irtool_hosts::{Bundle, Compiled, RunOptions, Runner};
use irtool_ir::HostSection;
use walkdir::WalkDir;

use crate::allocator::within_address_space_limit;
use crate::console::program_output::ProgramOutput;
use crate::console::terminal::tell;
use crate::console::watchdog;
use crate::failure::{self, Failure};
use crate::files::{self, InputPath, guard};
use crate::options::{RunFlags, is_scratch};
use crate::run::{Extras, Supervisor};
use crate::window::{Open, WindowFlags, title_of};

/// A program that has been compiled by irtool.
#[derive(Parser)]
#[command(version = irtool_runtime::artifact::FINGERPRINT)]
struct Arguments {
    /// Run without a window, as `irtool run` does
    #[arg(long, help_heading = "Window", conflicts_with = "WindowFlags")]
    headless: bool,
    #[command(flatten)]
    flags: RunFlags,
    #[command(flatten)]
    window: WindowFlags,
}

/// Compiled code that has yet to be given a machine.
pub trait Program {
    /// What messages call it.
    fn name(&self) -> &str;

    fn host(&self) -> Option<&HostSection>;

    /// Whether it has a linear memory.
    fn has_memory(&self) -> bool;

    /// How to open the window that it plays in by default. None if it has no window.
    fn window(&self) -> Option<Open> {
        None
    }

    fn load(self, runner: &'static dyn Runner, options: &mut RunOptions) -> Result<Compiled>;
}

/// The bundle in this process's own executable.
struct OwnBundle {
    bundle: Bundle,
    open_window: Option<Open>,
}

impl Program for OwnBundle {
    fn name(&self) -> &str {
        self.bundle.name()
    }

    fn host(&self) -> Option<&HostSection> {
        self.bundle.host()
    }

    fn has_memory(&self) -> bool {
        self.bundle.has_memory()
    }

    fn window(&self) -> Option<Open> {
        self.open_window.filter(|_| is_scratch(self.host()) && !self.bundle.is_headless())
    }

    #[allow(unsafe_code)]
    fn load(self, runner: &'static dyn Runner, options: &mut RunOptions) -> Result<Compiled> {
        // SAFETY: it comes from the same file as the code that is running.
        unsafe { self.bundle.load(runner, options) }
    }
}

pub fn own_file() -> Result<PathBuf> {
    std::env::current_exe().context("cannot find this program's own file")
}

/// The file that this process runs from, even if its name has since been removed or given to another.
pub fn open_own_file() -> Result<File> {
    File::open("/proc/self/exe").context("cannot read this program's own file")
}

/// The whole of a player: runs the bundle in its own file, with the runner that `runner_for` finds.
pub fn main(
    runner_for: impl FnOnce(Option<&HostSection>) -> Result<&'static dyn Runner>,
    open_window: Option<Open>,
) -> ExitCode {
    let start = Instant::now();
    let play = || -> Result<u8> {
        let bundle = Bundle::of_file(open_own_file()?).context(own_file()?.display().to_string())?;
        let runner = runner_for(bundle.host())?;
        Ok(run_command(
            OwnBundle { bundle, open_window },
            runner,
            std::env::args_os(),
            &mut ProgramOutput::new(false)?,
            start,
        ))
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
    match command(&program).try_get_matches_from(words) {
        Ok(matches) => {
            run(program, runner, &matches, output, start).map_or_else(|error| failure::report(&error), |()| 0)
        }
        Err(error) => failure::report_usage(&error),
    }
}

/// The program's own arguments need no `--` before them, and its help leaves out what does not apply to it.
fn command(program: &impl Program) -> clap::Command {
    let is_scratch = is_scratch(program.host());
    Arguments::command().mut_args(|option| match option.get_help_heading() {
        Some("Scratch") => option.hide(!is_scratch),
        Some("Window") => option.hide(program.window().is_none()),
        _ if option.get_id() != "arguments" => option,
        _ if is_scratch => option.hide(true),
        _ => option.last(false).trailing_var_arg(true).allow_hyphen_values(true),
    })
}

fn run(
    program: impl Program,
    runner: &'static dyn Runner,
    matches: &ArgMatches,
    output: &mut dyn Write,
    start: Instant,
) -> Result<()> {
    let Arguments { headless, flags, window: window_flags } = Arguments::from_arg_matches(matches)?;
    let open_window = program.window().filter(|_| !headless);
    if open_window.is_none() && matches.contains_id("WindowFlags") {
        return Err(Failure::Usage(anyhow!("this program has no window, and so takes no option for one")).into());
    }
    let _bound = watchdog::bound_memory(flags.max_memory);
    let executable = own_file()?;
    guard::check_paths(matches, || inputs(&executable, matches), None)?;

    let name = program.name().to_owned();
    let host = program.host();
    let mut options =
        flags.ask_for_results(flags.play.run_options(&executable, host, program.has_memory(), flags.pace())?)?;
    let window = open_window.map(|open| open(&title_of(&executable), &window_flags, &flags)).transpose();
    let window = window.map_err(|cause| anyhow!("cannot open a window: {cause}; --headless runs without one"))?;
    window.as_ref().inspect(|window| window.adjust(&mut options));
    if let Some(warning) = host.and_then(|host| runner.warning(host, &options)) {
        tell(format_args!("warning: {name}: {warning}"));
    }
    let compiled = program.load(runner, &mut options).with_context(|| name.clone())?;
    let compiled = match window {
        Some(window) => window.attach(compiled, runner)?,
        None => compiled,
    };
    let supervisor = Supervisor {
        name: &name,
        flags: &flags,
        input_record: &window_flags.record_input,
        has_input: true,
        load_time: start.elapsed(),
        compile_time: Duration::ZERO,
    };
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
