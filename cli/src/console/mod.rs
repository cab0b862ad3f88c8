//! The command's process: its standard streams, its signals, its limits and its child processes.

pub mod child;
pub mod progress;

pub use irtool_player::console::*;
