//! Hosts: what a compiled program needs around it while it runs. This crate has those of plain IR, Tiny, Bril and
//! WebAssembly, and `irtool-scratch-host` has Scratch's. Neither has a reader, a pass or a back end.
//!
//! A [`Runner`] offers a program its externs and runs it to its end. A [`Bundle`] is what `irtool build` has written.
//!
//! ```no_run
//! use irtool_hosts::{Bundle, RunOptions, runner_for};
//!
//! let bundle = Bundle::open("hello".as_ref())?;
//! let runner = runner_for(bundle.host())?;
//! let mut options = RunOptions::default();
//! // SAFETY: we trust this file as we would if we ran it.
//! let compiled = unsafe { bundle.load(runner, &mut options)? };
//! compiled.run(&options, &mut std::io::stdout())?;
//! # anyhow::Ok(())
//! ```

mod bril;
mod bundle;
mod compiled;
mod run;
mod runner;
mod source;
mod streams;
mod tiny;
mod wasi;

pub use bril::BrilRunner;
pub use bundle::{Bundle, BundleContents, FilePart};
pub use compiled::{Compiled, Finished};
pub use run::{Pace, RunOptions, RunReport, call_main};
pub use runner::{PlainRunner, Runner, runner_for};
pub use source::Source;
pub use streams::{Console, Streams};
pub use tiny::TinyRunner;
pub use wasi::{WasiHost, WasiRunner};
