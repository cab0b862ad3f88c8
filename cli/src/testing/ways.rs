//! The configurations in which a test runs a program. Each is a back end with a pipeline, and all of them must give the
//! same result.

use std::fmt;

use irtool_frontends::RunOptions;
use irtool_passes::Step;

use crate::{Compiled, Pipeline, Program, Toolchain};

#[derive(Clone)]
pub struct Way<'t> {
    pub toolchain: &'t Toolchain,
    pub backend: &'static str,
    pub pipeline: Pipeline,
}

pub struct Ending {
    /// With its backtrace.
    pub trap: Option<String>,
    pub state: Option<String>,
    pub picture: Option<Vec<u8>>,
    pub allocations: u64,
}

impl Way<'_> {
    /// Every back end at -O0 and -O2, and the interpreter on flat IR, where it checks the reference counting.
    /// The first, which runs no pass, defines what the rest must do.
    pub fn all(toolchain: &Toolchain) -> Vec<Way<'_>> {
        let backends = toolchain.backends.iter().map(|backend| (backend.name(), None));
        let ways = backends.chain([("interp", Some(Step::from("track-garbage")))]).flat_map(|(backend, pass)| {
            [0, 2].map(|level| {
                let passes = pass.iter().cloned().collect();
                Way { toolchain, backend, pipeline: Pipeline { passes, verify_each: true, ..Pipeline::level(level) } }
            })
        });
        ways.collect()
    }

    pub fn compile(&self, program: &Program) -> Compiled {
        let backend = self.toolchain.backend(self.backend);
        let compiled = backend.and_then(|backend| self.toolchain.compile(program.clone(), &self.pipeline, backend));
        compiled.unwrap_or_else(|error| panic!("{self}: {error:#}\n{}", program.module))
    }

    /// What the program prints, and how it ends. It must leak nothing, even if it traps.
    pub fn run(&self, program: &Program, options: &RunOptions) -> (String, Ending) {
        let mut output = Vec::new();
        let finished = self.compile(program).run(options, &mut output).unwrap_or_else(|error| panic!("{error:#}"));
        assert!(finished.leaked == 0, "{self} leaks\n{}", program.module);
        let trap = finished.trap.map(|trap| trap.to_string());
        (
            String::from_utf8_lossy(&output).into(),
            Ending { trap, state: finished.state, picture: finished.picture, allocations: finished.allocations },
        )
    }
}

/// As the options of `irtool run`.
impl fmt::Display for Way<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--backend {} -O{}", self.backend, self.pipeline.level)?;
        self.pipeline.passes.iter().try_for_each(|step| write!(f, " --pass {step}"))
    }
}
