//! The process's standard streams, its signals and its limits.

pub mod program_output;
pub mod program_streams;
pub mod signals;
pub mod terminal;
pub mod watchdog;
