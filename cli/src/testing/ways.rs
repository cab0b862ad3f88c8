//! The configurations in which a test runs a program. Each is a back end with a pipeline, and all of them must give the
//! same result.

use std::fmt;
use std::io::{self, Write};

use anyhow::{Result, ensure};
use irtool_frontends::RunOptions;
use irtool_passes::Step;

use crate::{Compiled, Finished, Pipeline, Program, Toolchain};

#[derive(Clone)]
pub struct Way<'t> {
    pub toolchain: &'t Toolchain,
    pub backend: &'static str,
    pub pipeline: Pipeline,
}

pub struct Ending {
    /// With its backtrace.
    pub trap: Option<String>,
    pub exit_status: u8,
    pub state: Option<String>,
    pub picture: Option<Vec<u8>>,
    pub allocations: u64,
}

impl Way<'_> {
    /// Every back end at -O0 and -O2, and the interpreter on flat IR, where it checks the reference counting.
    /// The first, which runs no pass, defines what the rest must do.
    pub fn all(toolchain: &Toolchain) -> Vec<Way<'_>> {
        Way::at_levels(toolchain, &[0, 2])
    }

    pub(super) fn at_levels<'t>(toolchain: &'t Toolchain, levels: &[u8]) -> Vec<Way<'t>> {
        let backends = toolchain.backends.iter().map(|backend| (backend.name(), None));
        let ways = backends.chain([("interp", Some(Step::from("track-garbage")))]).flat_map(|(backend, pass)| {
            levels.iter().map(move |&level| {
                let passes = pass.iter().cloned().collect();
                Way { toolchain, backend, pipeline: Pipeline { passes, verify_each: true, ..Pipeline::level(level) } }
            })
        });
        ways.collect()
    }

    pub fn compile(&self, program: &Program) -> Compiled {
        self.try_compile(program).unwrap_or_else(|error| panic!("{self}: {error:#}\n{}", program.module))
    }

    /// What the program prints, and how it ends. It must leak nothing, even if it traps.
    pub fn run(&self, program: &Program, options: &RunOptions) -> (String, Ending) {
        self.try_run(program, options).unwrap_or_else(|error| panic!("{self}: {error:#}\n{}", program.module))
    }

    pub(super) fn try_compile(&self, program: &Program) -> Result<Compiled> {
        self.toolchain.compile(program.clone(), &self.pipeline, self.toolchain.backend(self.backend)?)
    }

    pub(super) fn try_run(&self, program: &Program, options: &RunOptions) -> Result<(String, Ending)> {
        let mut output = Capture::default();
        let Finished { trap, exit_status, state, picture, allocations, leaked, .. } =
            self.try_compile(program)?.run(options, &mut output)?;
        ensure!(leaked == 0, "it leaks {leaked} object(s)");
        Ok((
            output.into_text()?,
            Ending { trap: trap.map(|trap| trap.to_string()), exit_status, state, picture, allocations },
        ))
    }
}

/// Collects a program's output up to a limit, since a wrong pass may make it print without end.
#[derive(Default)]
pub(super) struct Capture {
    bytes: Vec<u8>,
    has_overflowed: bool,
}

impl Capture {
    const LIMIT: usize = 64 << 20;

    pub fn into_text(self) -> Result<String> {
        ensure!(!self.has_overflowed, "it prints more than {} MiB", Capture::LIMIT >> 20);
        Ok(String::from_utf8_lossy(&self.bytes).into())
    }
}

impl Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.has_overflowed |= self.bytes.len() + bytes.len() > Capture::LIMIT;
        if self.has_overflowed { Err(io::ErrorKind::StorageFull.into()) } else { self.bytes.write(bytes) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// As the options of `irtool run`.
impl fmt::Display for Way<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--backend {} -O{}", self.backend, self.pipeline.level)?;
        self.pipeline.passes.iter().try_for_each(|step| write!(f, " --pass {step}"))
    }
}
