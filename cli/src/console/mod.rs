//! The command's process: its standard streams, its signals, its limits and its child processes.

pub mod child;
pub mod program_output;
pub mod program_streams;
pub mod progress;
pub mod signals;
pub mod terminal;
pub mod watchdog;
