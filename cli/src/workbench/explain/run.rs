//! The short run that `explain` takes its profile from. It is the fully optimised program as native code, with counters.

use std::rc::Rc;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use irtool_backends::{Metered, Metering};
use irtool_frontends::{Pace, RunOptions, Source};
use irtool_ir::Module;
use irtool_ir::analysis::Site;
use irtool_runtime::{Cause, Interrupter, Machine, Trap};
use rustc_hash::FxHashMap;

use super::sizes::{Probes, Sizes};
use super::{Ending, RunSummary};
use crate::console::watchdog::deadline;
use crate::files::{self, programs};
use crate::options::{Input, Play, seconds};
use crate::{Pipeline, Program, Toolchain};

/// How long a run has to stop by itself after the time limit.
const GRACE: Duration = Duration::from_secs(20);

#[derive(Args)]
pub struct RunFlags {
    /// Do not run the program. Loops are then ranked by --profile, or else by their depth
    #[arg(long, conflicts_with_all = ["fuel", "time_limit", "seed", "frames", "events", "assets", "arguments"])]
    pub no_run: bool,
    /// Stop the run after about this many machine operations
    #[arg(long, value_name = "N", default_value_t = 5_000_000_000)]
    fuel: u64,
    /// Stop the run after this long, even if it has fuel left. Its counts then differ from run to run
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "10")]
    time_limit: Duration,
    #[command(flatten)]
    play: Play,
}

/// What a run has counted.
pub struct Counts {
    /// The flat module that has run.
    pub module: Rc<Module>,
    pub statements: FxHashMap<Site, Metering>,
    pub sizes: FxHashMap<Site, Sizes>,
}

impl RunFlags {
    /// Without arguments on the command line, a program gets those that `check` and `eval` would find for it.
    pub fn options(&self, input: &Input, program: &Program, source: Source) -> Result<RunOptions> {
        let own_assets = program.trusted.then_some(source);
        let mut options =
            crate::options::run_options(&self.play, input, &program.module, Pace::Deterministic, own_assets)?;
        if options.arguments.is_empty() && !files::is_standard(&input.file) && input.file.is_file() {
            options.arguments = programs::arguments_of(&input.file)?;
        }
        Ok(options)
    }

    /// Whether the user has given the run an input. It is then an error if the run cannot start.
    pub fn has_input(&self) -> bool {
        !self.play.arguments.is_empty() || self.play.events.is_some() || self.play.assets.is_some()
    }

    /// Compiles and runs a program. An error means that it could not be started.
    pub fn run(
        &self,
        toolchain: &Toolchain,
        program: Program,
        pipeline: &Pipeline,
        options: &RunOptions,
    ) -> Result<(Counts, RunSummary)> {
        let backend = Metered::with_fuel(self.fuel);
        let mut module = toolchain.prepare(program, pipeline, &backend, &mut ())?;
        let probes = Probes::add_to(&mut module);
        let module = Rc::new(module);
        let compiled = toolchain.generate(module.clone(), &backend, &pipeline.settings())?;

        let _timer = interrupt_after(self.time_limit, compiled.machine().store().interrupter())?;
        let reason = "the program is still in one operation well past the time limit; use --no-run to skip the run";
        let _last_resort = deadline(self.time_limit.saturating_add(GRACE), reason.into());
        let mut statements = FxHashMap::default();
        let mut sizes = FxHashMap::default();
        let read = |machine: &Machine| {
            statements = backend.read();
            sizes = probes.read(machine.store(), &mut statements);
        };
        let finished = compiled.run_and_inspect(options, &mut std::io::sink(), read)?;
        Ok((Counts { module, statements, sizes }, summary(finished.trap, &backend)))
    }
}

fn summary(trap: Option<Trap>, backend: &Metered) -> RunSummary {
    let (ending, message) = match trap {
        None => (Ending::Finished, None),
        Some(trap) if trap.cause() != Cause::Interruption => (Ending::Trap, Some(trap.message().to_owned())),
        Some(_) if backend.is_out_of_fuel() => (Ending::Fuel, None),
        Some(_) => (Ending::TimeLimit, None),
    };
    RunSummary { ending, message }
}

/// Interrupts the run, unless the result is dropped in time.
fn interrupt_after(limit: Duration, interrupter: Interrupter) -> Result<Sender<()>> {
    let (guard, dropped) = channel();
    let wait = move || {
        if dropped.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
            interrupter.interrupt();
        }
    };
    std::thread::Builder::new().spawn(wait).context("cannot start a thread for the time limit")?;
    Ok(guard)
}
