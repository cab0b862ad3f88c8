//! The command line. Its exit status is 0 for success, 1 for bad input or a trap, 2 for bad usage, and 130 after Ctrl-C.

pub mod arguments;
pub mod check;
mod completions;
mod opt;
pub mod progress;
pub mod run;
pub mod terminal;
mod watch;
pub mod watchdog;

use std::fmt;
use std::process::ExitCode;

use anyhow::{Context, Result};
use arguments::{Arguments, Command, Input, Passes};
use clap::Parser;
use irtool_frontends::Source;
use irtool_ir::Diagnostics;
use irtool_passes::PassError;

use terminal::tell;

use crate::{Program, Toolchain, files, profile, workbench};

/// The whole command line, for a binary of your own with more in its toolchain.
///
/// `reduce` and `eval` start the same binary again, with other arguments.
pub fn main(toolchain: &Toolchain) -> ExitCode {
    crate::allocator::within_address_space_limit(|| run_command(toolchain))
}

fn run_command(toolchain: &Toolchain) -> ExitCode {
    let command = Arguments::parse().command;
    let _bound = watchdog::bound_memory(if let Command::Run(run) = &command { run.max_memory } else { None });
    let result = match command {
        Command::Opt(arguments) => opt::opt(toolchain, &arguments),
        Command::Verify(input) => load(toolchain, &input).map(drop),
        Command::Run(arguments) => run::run(toolchain, &arguments),
        Command::Check(arguments) => check::check(toolchain, &arguments),
        Command::Reduce(arguments) => workbench::reduce(toolchain, &arguments),
        Command::Explain(arguments) => workbench::explain(toolchain, &arguments),
        Command::Report(arguments) => workbench::report(toolchain, &arguments),
        Command::Eval(arguments) => workbench::eval(toolchain, &arguments),
        Command::Completions { shell } => completions::print(toolchain, shell),
        Command::Trial(arguments) => workbench::trial(toolchain, &arguments),
    };
    let Err(error) = result else { return ExitCode::SUCCESS };
    crate::allocator::silence_other_threads();
    match error.downcast_ref() {
        Some(Failure::Rendered(text)) => tell(text),
        _ => tell(format_args!("error: {error:#}")),
    }
    if let Some(PassError::Failed(failure)) = error.downcast_ref() {
        match files::save_reproducer(failure) {
            Ok(path) => tell(format_args!(
                "note: to see it again, run: irtool opt --pass '{}' {}",
                failure.step,
                path.display()
            )),
            Err(error) => tell(format_args!("note: its input could not be saved: {error}")),
        }
    }
    ExitCode::from(match (error.downcast_ref(), error.downcast_ref()) {
        (Some(Failure::Usage(_)), _) | (_, Some(PassError::Usage(_))) => 2,
        (Some(Failure::Interrupted), _) => INTERRUPTED,
        _ => 1,
    })
}

/// What shells give for a command that Ctrl-C has ended.
const INTERRUPTED: u8 = 130;

/// The errors that are not reported in the usual way.
#[derive(Debug)]
pub enum Failure {
    Usage(anyhow::Error),
    /// Diagnostics, ready to print.
    Rendered(String),
    Interrupted,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Failure::Usage(error) => write!(f, "{error:#}"),
            Failure::Rendered(text) => f.write_str(text),
            Failure::Interrupted => f.write_str("interrupted"),
        }
    }
}

impl std::error::Error for Failure {}

/// Gives the file too, which may hold more than the program.
fn load(toolchain: &Toolchain, input: &Input) -> Result<(Program, Source)> {
    let from = input.from.as_ref().map(|name| toolchain.frontend(name)).transpose().map_err(Failure::Usage)?;
    let source = files::read(&input.file)?;
    let program = toolchain.load(&source, from).map_err(|error| match error.downcast_ref::<Diagnostics>() {
        Some(diagnostics) => {
            let text = std::str::from_utf8(&source.bytes).unwrap_or_default();
            Failure::Rendered(diagnostics.render(&source.name, text)).into()
        }
        None => error.context(source.name.clone()),
    })?;
    toolchain
        .warnings(&program.module)
        .iter()
        .for_each(|warning| tell(format_args!("warning: {}: {warning}", source.name)));
    Ok((program, source))
}

/// As [`load`], with the profile that the passes are given.
pub fn load_for(passes: &Passes, toolchain: &Toolchain, input: &Input) -> Result<(Program, Source)> {
    let (mut program, source) = load(toolchain, input)?;
    if let Some(path) = &passes.profile {
        profile::read(&files::read(path)?, &source).with_context(|| files::name_of(path))?.apply(&mut program.module);
    }
    Ok((program, source))
}
