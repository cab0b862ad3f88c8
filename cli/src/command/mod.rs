//! The command line. Its exit status is 0 for success, 1 for bad input or a trap, and 2 for bad usage.

mod arguments;
mod run;

use std::fmt;
use std::process::ExitCode;

use anyhow::{Context, Result};
use arguments::{Arguments, Command, Emit, Input, Opt};
use clap::Parser;
use irtool_backends::Listing;
use irtool_ir::Diagnostics;

use crate::{Program, Toolchain, files};

pub fn main(toolchain: &Toolchain) -> ExitCode {
    let result = match Arguments::parse().command {
        Command::Opt(arguments) => opt(toolchain, &arguments),
        Command::Verify(input) => load(toolchain, &input).map(drop),
        Command::Run(arguments) => run::run(toolchain, &arguments),
    };
    let Err(error) = result else { return ExitCode::SUCCESS };
    match error.downcast_ref() {
        Some(Failure::Rendered(text)) => eprintln!("{text}"),
        _ => eprintln!("error: {error:#}"),
    }
    ExitCode::from(if let Some(Failure::Usage(_)) = error.downcast_ref() { 2 } else { 1 })
}

/// The errors that are not reported in the usual way.
#[derive(Debug)]
enum Failure {
    Usage(anyhow::Error),
    /// Diagnostics, ready to print.
    Rendered(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Failure::Usage(error) => error.fmt(f),
            Failure::Rendered(text) => f.write_str(text),
        }
    }
}

impl std::error::Error for Failure {}

fn load(toolchain: &Toolchain, input: &Input) -> Result<Program> {
    let from = input.from.as_ref().map(|name| toolchain.frontend(name)).transpose().map_err(Failure::Usage)?;
    let source = files::read(&input.file)?;
    toolchain.load(&source, from).map_err(|error| {
        match (error.downcast_ref::<Diagnostics>(), std::str::from_utf8(&source.bytes)) {
            (Some(diagnostics), Ok(text)) => Failure::Rendered(diagnostics.render(&source.name, text)).into(),
            _ => error.context(source.name),
        }
    })
}

fn opt(toolchain: &Toolchain, arguments: &Opt) -> Result<()> {
    let pipeline = arguments.passes.pipeline(0);
    toolchain.check(&pipeline).map_err(Failure::Usage)?;
    let native = match arguments.emit {
        Emit::Ir => None,
        Emit::Llvm => Some(("llvm", Listing::OwnIr)),
        Emit::Clif => Some(("cranelift", Listing::OwnIr)),
        Emit::Asm => Some((arguments.backend.as_str(), Listing::Assembly)),
    };
    let native =
        native.map(|(name, listing)| Ok((toolchain.backend(name)?, listing))).transpose().map_err(Failure::Usage)?;
    let mut program = load(toolchain, &arguments.input)?;
    let text = match native {
        Some((backend, listing)) => toolchain.list(program, &pipeline, backend, listing),
        None => toolchain.optimise(&mut program.module, &pipeline).map(|()| program.module.to_string()),
    };
    files::write(&arguments.output, &text.with_context(|| files::name_of(&arguments.input.file))?)
}
