//! The command line. Its exit status is 0 for success, 1 for bad input or a trap, 2 for bad usage, and 130 after Ctrl-C.

mod arguments;
mod opt;
mod progress;
mod run;
mod watch;
mod watchdog;

use std::fmt;
use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use arguments::{Arguments, Check, Command, Input, Passes};
use clap::Parser;
use irtool_frontends::{Pace, Source};
use irtool_ir::Diagnostics;
use irtool_passes::PassError;

use crate::{CheckOptions, Program, Toolchain, files, profile};

pub fn main(toolchain: &Toolchain) -> ExitCode {
    let command = Arguments::parse().command;
    let _bound = watchdog::bound_memory(if let Command::Run(run) = &command { run.max_memory } else { None });
    let result = match command {
        Command::Opt(arguments) => opt::opt(toolchain, &arguments),
        Command::Verify(input) => load(toolchain, &input).map(drop),
        Command::Run(arguments) => run::run(toolchain, &arguments),
        Command::Check(arguments) => check(toolchain, &arguments),
    };
    let Err(error) = result else { return ExitCode::SUCCESS };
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

/// Writes a line to standard error. If that has been closed, there is nowhere left to say so.
///
/// It may hold a program's names, which must not be able to command the terminal.
fn tell(line: impl fmt::Display) {
    let line =
        format!("{line}\n").replace(|letter: char| letter.is_control() && !matches!(letter, '\n' | '\t'), "\u{fffd}");
    let _ = std::io::stderr().write_all(line.as_bytes());
}

/// The errors that are not reported in the usual way.
#[derive(Debug)]
enum Failure {
    Usage(anyhow::Error),
    /// Diagnostics, ready to print.
    Rendered(String),
    Interrupted,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Failure::Usage(error) => error.fmt(f),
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
fn load_for(passes: &Passes, toolchain: &Toolchain, input: &Input) -> Result<(Program, Source)> {
    let (mut program, source) = load(toolchain, input)?;
    if let Some(path) = &passes.profile {
        profile::read(&files::read(path)?, &source).with_context(|| files::name_of(path))?.apply(&mut program.module);
    }
    Ok((program, source))
}

fn check(toolchain: &Toolchain, arguments: &Check) -> Result<()> {
    let pipeline = arguments.passes.pipeline(2);
    toolchain.validate(&pipeline).map_err(Failure::Usage)?;
    arguments.backend.iter().try_for_each(|name| toolchain.backend(name).map(drop)).map_err(Failure::Usage)?;
    let ((program, source), name) =
        (load_for(&arguments.passes, toolchain, &arguments.input)?, files::name_of(&arguments.input.file));
    let run = run::options(&arguments.input, &arguments.play, Pace::Deterministic, program.trusted.then_some(source))?;
    let verdict = toolchain
        .check(program, &pipeline, &CheckOptions { run, fuel: arguments.fuel, backend: arguments.backend.clone() })
        .with_context(|| name.clone())?;
    if verdict.culprit.is_some() {
        bail!("{name}: {verdict}");
    }
    files::write("-".as_ref(), format!("{verdict}\n").as_bytes())
}
