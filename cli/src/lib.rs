//! irtool as a library: the driver that joins front ends, passes and back ends, and the command line on top of it.
//!
//! ```
//! use irtool::{Pipeline, Toolchain, frontends::{RunOptions, Source}};
//!
//! let text = "func @main() -> unit {\n %0: int = mul 6, 7\n %1: unit = print %0\n return\n}";
//! let toolchain = Toolchain::default();
//! let program = toolchain.load(&Source::new("answer.ir", text), None)?;
//! let compiled = toolchain.compile(program, &Pipeline::level(2), toolchain.backend("cranelift")?)?;
//! let mut output = Vec::new();
//! compiled.run(&RunOptions::default(), &mut output)?;
//! assert_eq!(output, b"42\n");
//! # anyhow::Ok(())
//! ```
//!
//! | To | Start at |
//! | --- | --- |
//! | Add a pass or a front end, and keep the whole command line | [`Toolchain::with_pass`], [`Toolchain::with_frontend`], [`main`] |
//! | Build or edit IR | [`ir::Builder`], [`ir::Function`] |
//! | Test either with golden files | [`testing`], [`Toolchain::check`] |
//! | Compile a program for another process to load | [`Toolchain::bundle`] |
//! | Embed a Scratch project | [`scratch::Embedding`] |

mod build;
mod check;
mod command;
mod console;
mod driver;
mod files;
mod options;
pub mod profile;
pub mod random;
pub mod scratch;
pub mod testing;
mod workbench;

pub use build::BuildOptions;
pub use check::{CheckOptions, Culprit, Symptom, Verdict};
pub use command::main;
pub use driver::{Form, Pipeline, Program, Toolchain};
pub use files::save_reproducer;
pub use irtool_hosts::{Compiled, Finished};
pub use irtool_player::Allocator;
use irtool_player::failure;
pub use {
    anyhow, irtool_backends as backends, irtool_frontends as frontends, irtool_hosts as hosts, irtool_ir as ir,
    irtool_passes as passes, irtool_runtime as runtime,
};
