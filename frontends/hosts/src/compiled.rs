//! A program that is ready to run, whether it has just been compiled or has been loaded.

use std::io::Write;
use std::rc::Rc;

use anyhow::{Result, anyhow};
use irtool_runtime::{Executable, Executed, Extern, HeapCounts, Machine, Trap};

use crate::{RunOptions, RunReport};

type Run = dyn Fn(&Rc<Machine>, &RunOptions, &mut dyn Write) -> Result<RunReport>;

/// A program that is ready to run.
pub struct Compiled {
    machine: Rc<Machine>,
    run: Box<Run>,
    live_before: u64,
}

/// How a run ended.
#[derive(Debug)]
pub struct Finished {
    pub trap: Option<Trap>,
    /// The status that the program has asked to exit with, or else 0.
    pub exit_status: u8,
    pub state: Option<String>,
    pub picture: Option<Vec<u8>>,
    /// Whether the recordings that the options ask for are complete.
    pub has_recorded: bool,
    pub recorded_input: Option<String>,
    pub allocations: u64,
    /// The objects that are left once the program's state is dropped.
    pub leaked: u64,
    pub executed: Option<Executed>,
}

impl Compiled {
    /// Makes a machine of the code. `run` is as [`Runner::run`](crate::Runner::run).
    pub fn new(
        code: Box<dyn Executable>,
        externs: &[Extern],
        run: impl Fn(&Rc<Machine>, &RunOptions, &mut dyn Write) -> Result<RunReport> + 'static,
    ) -> Result<Compiled> {
        let live_before = HeapCounts::now().live();
        let machine = Machine::new(code, externs).map_err(|reason| anyhow!(reason))?;
        Ok(Compiled { machine: machine.into(), run: Box::new(run), live_before })
    }

    /// Puts another way to run it in the place of its host's.
    pub fn running_with(
        self,
        run: impl Fn(&Rc<Machine>, &RunOptions, &mut dyn Write) -> Result<RunReport> + 'static,
    ) -> Compiled {
        Compiled { run: Box::new(run), ..self }
    }

    /// For calling its entry points directly, or interrupting it.
    pub fn machine(&self) -> &Rc<Machine> {
        &self.machine
    }

    /// Runs it to its end. An error means that it could not be started; a trap is in the result.
    pub fn run(self, options: &RunOptions, output: &mut dyn Write) -> Result<Finished> {
        self.run_and_inspect(options, output, |_| {})
    }

    /// Lends the machine after the run, before its state is dropped.
    pub fn run_and_inspect(
        self,
        options: &RunOptions,
        output: &mut dyn Write,
        inspect: impl FnOnce(&Machine),
    ) -> Result<Finished> {
        let Compiled { machine, run, live_before } = self;
        // The host may recurse too, as it does to draw a costume.
        irtool_runtime::on_large_stack(|| {
            let made_before = HeapCounts::now().made;
            let RunReport { trap, exit_status, state, picture, has_recorded, recorded_input } =
                run(&machine, options, output)?;
            let executed = machine.executed();
            let allocations = HeapCounts::now().made - made_before - executed.map_or(0, |executed| executed.locals);
            inspect(&machine);
            drop(machine);
            Ok(Finished {
                trap,
                exit_status,
                state,
                picture,
                has_recorded,
                recorded_input,
                allocations,
                leaked: HeapCounts::now().live().saturating_sub(live_before),
                executed,
            })
        })?
    }
}
