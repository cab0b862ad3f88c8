//! The errors that change how a command reports its failure, or the status that it exits with.

use std::fmt;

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
