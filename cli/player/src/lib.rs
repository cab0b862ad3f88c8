//! The process around a running program: its options, standard streams, signals, limits and output files.
//!
//! `irtool run` uses all of this after it has compiled a program. A *player* is an executable that has nothing else, and
//! whose [`main`] runs the [bundle](irtool_hosts::Bundle) that `irtool build` has written after it.

pub mod allocator;
pub mod console;
pub mod failure;
pub mod files;
pub mod options;
pub mod run;
mod standalone;
pub mod window;

pub use allocator::Allocator;
pub use standalone::{Program, main, open_own_file, own_file, run_command};
