//! The command line: parses the arguments, guards the paths, runs the command, and reports its failure.
//!
//! The exit status is 0 for success, 1 for bad input, a trap or a failed check, 2 for bad usage, and 130 after a
//! signal to stop. `run` also passes on the status that a program exits with. This module is the top of the crate: nothing else imports it.

mod arguments;
mod brili;
mod build;
mod check;
mod completions;
mod guard;
mod listings;
mod opt;
mod play;
mod run;
mod test;
mod watch;

use std::process::ExitCode;

use anyhow::Result;
use arguments::{Arguments, Command};
use clap::{ArgMatches, CommandFactory, FromArgMatches};
use irtool_hosts::Bundle;
use irtool_passes::PassError;
use irtool_player::allocator;
use play::PlayInWindow;

use crate::console::terminal::tell;
use crate::console::watchdog;
use crate::failure::{self, USAGE};
use crate::{Toolchain, files, workbench};

/// The whole command line, for a binary of your own with more in its toolchain.
///
/// `test`, `fuzz`, `reduce`, `eval` and `check` on a folder start the same binary again, with other arguments.
/// The binary is also the player of a program that `build` has written after a copy of it.
pub fn main(toolchain: &Toolchain) -> ExitCode {
    if irtool_player::open_own_file().is_ok_and(|file| Bundle::is_in(&file)) {
        return irtool_player::main(|host| toolchain.runner_for(host), play::OPEN_WINDOW);
    }
    #[cfg(feature = "llvm")]
    if irtool_runtime::address_space_limit().is_some() {
        irtool_backends::Llvm::on_fatal_error(|reason| allocator::give_up(format_args!("LLVM: {reason}")));
    }
    allocator::within_address_space_limit(|| run_command(toolchain)).into()
}

fn run_command(toolchain: &Toolchain) -> u8 {
    match Arguments::command().try_get_matches() {
        Ok(matches) => execute(toolchain, &matches).map_or_else(|error| report_failure(&error), |()| 0),
        Err(error) => failure::report_usage(&error),
    }
}

fn execute(toolchain: &Toolchain, matches: &ArgMatches) -> Result<()> {
    let command = Arguments::from_arg_matches(matches)?.command;
    let _bound = watchdog::bound_memory(match &command {
        Command::Run(run) | Command::Play(PlayInWindow { run, .. }) => run.flags.max_memory,
        _ => None,
    });
    let rewritten = if let Command::Opt(opt) = &command { opt.input_to_rewrite(toolchain) } else { None };
    files::guard::check_paths(matches, || guard::inputs(toolchain, matches), rewritten)?;
    match command {
        Command::Opt(arguments) => opt::opt(toolchain, &arguments),
        Command::Verify(input) => input.load(toolchain).map(drop),
        Command::Run(arguments) => run::run(toolchain, &arguments, None),
        Command::Play(arguments) => run::run(toolchain, &arguments.run, Some(&arguments.window)),
        Command::Build(arguments) => build::build(toolchain, &arguments),
        Command::Check(arguments) => check::check(toolchain, arguments),
        Command::Test(arguments) => test::test(toolchain, &arguments),
        Command::Fuzz(arguments) => workbench::fuzz(toolchain, &arguments),
        Command::Reduce(arguments) => workbench::reduce(toolchain, &arguments),
        Command::Prove(arguments) => workbench::prove(toolchain, &arguments),
        Command::Explain(arguments) => workbench::explain(toolchain, &arguments),
        Command::Report(arguments) => workbench::report(toolchain, &arguments),
        Command::Eval(arguments) => workbench::eval(toolchain, &arguments),
        Command::Brili(arguments) => brili::brili(toolchain, arguments),
        Command::Completions { shell } => completions::print(toolchain, shell),
        Command::Trial(arguments) => workbench::trial(toolchain, &arguments),
    }
}

fn report_failure(error: &anyhow::Error) -> u8 {
    let status = failure::report(error);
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
    if let Some(PassError::Usage(_)) = error.downcast_ref() { USAGE } else { status }
}
