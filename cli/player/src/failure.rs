//! The errors that change how a command reports its failure, or the status that it exits with.

use std::fmt;

use crate::console::terminal::tell;

/// The exit status for a command line that is wrong.
pub const USAGE: u8 = 2;
/// The exit status after a signal has stopped a command. Shells give it for Ctrl-C.
pub const INTERRUPTED: u8 = 130;

#[derive(Debug)]
pub enum Failure {
    /// The command line is wrong, and the status is 2.
    Usage(anyhow::Error),
    /// Diagnostics that are ready to print, with no `error:` before them.
    Rendered(String),
    /// A signal has stopped the command.
    Interrupted,
    /// The program that was run has asked to exit with this status, which is not 0. Nothing is printed.
    Exit(u8),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Failure::Usage(error) => write!(f, "{error:#}"),
            Failure::Rendered(text) => f.write_str(text),
            Failure::Interrupted => f.write_str("interrupted"),
            Failure::Exit(status) => write!(f, "the program exits with status {status}"),
        }
    }
}

impl std::error::Error for Failure {}

/// Prints a command's error, and gives the status to exit with.
pub fn report(error: &anyhow::Error) -> u8 {
    crate::allocator::silence_other_threads();
    match error.downcast_ref() {
        Some(&Failure::Exit(status)) => return status,
        Some(Failure::Rendered(text)) => tell(text),
        _ => tell(format_args!("error: {error:#}")),
    }
    match error.downcast_ref() {
        Some(Failure::Usage(_)) => USAGE,
        Some(Failure::Interrupted) => INTERRUPTED,
        _ => 1,
    }
}

/// Prints the help that has been asked for, or what is wrong with a command line, and gives the status to exit with.
pub fn report_usage(error: &clap::Error) -> u8 {
    if !error.use_stderr() {
        error.exit();
    }
    // The message may quote a file's name, which must reach a terminal as plain text.
    tell(error.to_string().trim_end());
    USAGE
}
