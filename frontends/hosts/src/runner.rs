//! The run-time half of a front end.

use std::any::Any;
use std::io::Write;
use std::rc::Rc;

use anyhow::{Result, bail};
use irtool_ir::HostSection;
use irtool_runtime::{Extern, Machine};

use crate::run::{NO_MAIN, run_plainly};
use crate::{BrilRunner, RunOptions, RunReport, TinyRunner, WasiRunner};

/// Runs the compiled programs of one language.
pub trait Runner {
    /// What its host offers.
    fn externs(&self) -> &[Extern] {
        &[]
    }

    /// An error means that the program could not be started; a trap is in the report.
    fn run(&self, machine: &Rc<Machine>, options: &RunOptions, output: &mut dyn Write) -> Result<RunReport> {
        run_plainly(machine, options, output)
    }

    /// The error for a module that has no `@main`, in the terms of the language.
    fn why_no_main(&self) -> &'static str {
        NO_MAIN
    }

    /// Whether a run with these options can use the program's *lean* variant, from which the front end has removed
    /// something that only some runs need.
    fn allows_lean(&self, _host: &HostSection, _options: &RunOptions) -> bool {
        false
    }

    /// For a caller that knows a runner's type, and drives its programs in another way than by [`Runner::run`].
    fn as_any(&self) -> Option<&dyn Any> {
        None
    }

    /// What a user should know before a run with these options.
    fn warning(&self, _host: &HostSection, _options: &RunOptions) -> Option<String> {
        None
    }
}

/// Runs a module that has no host section, by calling `@main`.
pub struct PlainRunner;

impl Runner for PlainRunner {}

/// The one of this crate's runners that a host section names.
pub fn runner_for(host: Option<&HostSection>) -> Result<&'static dyn Runner> {
    Ok(match host.map(|host| host.name.as_str()) {
        None => &PlainRunner,
        Some("tiny") => &TinyRunner,
        Some("bril") => &BrilRunner,
        Some("wasm") => &WasiRunner,
        Some(other) => bail!("the program needs the host {other:?}, which is not here"),
    })
}
