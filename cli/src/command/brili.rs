//! `irtool brili`: stands in for Bril's reference interpreter, with its command line, its count and its exit status.

use std::path::Path;

use anyhow::{Result, anyhow};
use clap::Args;
use irtool_backends::Cranelift;
use irtool_frontends::{Brili, RunOptions, Source};
use irtool_ir::Diagnostics;
use irtool_player::run::listen;
use irtool_runtime::Cause;

use crate::console::program_output::ProgramOutput;
use crate::console::terminal::tell;
use crate::failure::Failure;
use crate::{Pipeline, Program, Toolchain, files};

#[derive(Args)]
pub struct Interpret {
    /// Print `total_dyn_inst: N` on standard error, where N is the number of Bril instructions that were executed
    #[arg(short = 'p')]
    profiles: bool,
    /// The arguments that are passed to @main
    #[arg(value_name = "ARGS", allow_hyphen_values = true)]
    arguments: Vec<String>,
}

/// Input that is not Bril has the status 1. An error of the program or of its arguments has 2, which is also the status
/// of [`Failure::Usage`].
pub fn brili(toolchain: &Toolchain, command: Interpret) -> Result<()> {
    let Interpret { mut profiles, mut arguments } = command;
    // The flag may follow the arguments, where the parser takes it for one of them.
    if let Some(position) = arguments.iter().position(|word| word == "-p") {
        arguments.remove(position);
        profiles = true;
    }
    let source = files::read(Path::new("-"))?;
    let program = Brili::read(&source).map_err(|error| match render(&error, &source) {
        Some(text) => Failure::Rendered(text).into(),
        None => error,
    })?;
    let options =
        RunOptions { arguments: program.arguments(&arguments).map_err(Failure::Usage)?, ..Default::default() };
    let module = program.lower(profiles).map_err(|error| match render(&error, &source) {
        Some(text) => Failure::Usage(anyhow!("{}", text.trim_start_matches("error: "))),
        None => Failure::Usage(error),
    })?;

    let compiled = toolchain.compile(Program { module, trusted: true }, &Pipeline::level(2), &Cranelift)?;
    let stop = listen(compiled.machine().store().interrupter(), None)?;
    let mut output = ProgramOutput::new(false)?;
    let mut executed = None;
    let finished = compiled.run_and_inspect(&options, &mut output, |machine| executed = Brili::executed(machine));
    output.finish()?;
    match finished?.trap {
        Some(trap) if trap.cause() == Cause::Interruption => match stop.get() {
            Some(_) => Err(Failure::Interrupted.into()),
            // The reader of the output has closed its pipe.
            None => Ok(()),
        },
        Some(trap) => Err(Failure::Usage(anyhow!("{trap}")).into()),
        None => {
            executed.inspect(|count| tell(format_args!("total_dyn_inst: {count}")));
            Ok(())
        }
    }
}

fn render(error: &anyhow::Error, source: &Source) -> Option<String> {
    Some(error.downcast_ref::<Diagnostics>()?.render(&source.name, source.text().unwrap_or_default()))
}
