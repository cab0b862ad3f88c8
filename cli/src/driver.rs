//! Takes a file through a front end, the passes and a back end.

use std::io::Write;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use irtool_backends::{BACKENDS, Backend, Listing};
use irtool_frontends::{FRONTENDS, Frontend, RunOptions, Source};
use irtool_ir::Module;
use irtool_passes::{FLATTEN, Manager, PASSES, Pass, distrust, pipeline};
use irtool_runtime::{Executed, HeapCounts, Interrupter, Machine};

/// The front ends, passes and back ends to choose from.
pub struct Toolchain {
    pub frontends: Vec<&'static dyn Frontend>,
    pub passes: Vec<Pass>,
    pub backends: Vec<&'static dyn Backend>,
}

impl Default for Toolchain {
    fn default() -> Toolchain {
        Toolchain { frontends: FRONTENDS.to_vec(), passes: PASSES.to_vec(), backends: BACKENDS.to_vec() }
    }
}

/// A verified module.
#[derive(Clone)]
pub struct Program {
    pub module: Module,
    /// Whether its claims are those of our own front ends and passes.
    pub trusted: bool,
}

/// Which passes to run: those of a level, and then more.
#[derive(Clone, Debug, Default)]
pub struct Pipeline {
    pub level: u8,
    pub passes: Vec<String>,
    pub disabled: Vec<String>,
    pub verify_each: bool,
}

impl Pipeline {
    pub fn level(level: u8) -> Pipeline {
        Pipeline { level, ..Pipeline::default() }
    }
}

fn names(names: impl Iterator<Item = &'static str>) -> String {
    names.collect::<Vec<_>>().join(", ")
}

impl Toolchain {
    pub fn frontend(&self, name: &str) -> Result<&'static dyn Frontend> {
        let found = self.frontends.iter().copied().find(|frontend| frontend.name() == name);
        found.with_context(|| {
            format!("there is no front end {name:?}; there are {}", names(self.frontends.iter().map(|f| f.name())))
        })
    }

    pub fn backend(&self, name: &str) -> Result<&'static dyn Backend> {
        match self.backends.iter().find(|backend| backend.name() == name) {
            Some(&backend) => Ok(backend),
            None if name == "llvm" => {
                bail!("this irtool has no LLVM back end: install LLVM 19 and build with `--features llvm`")
            }
            None => bail!("there is no back end {name:?}; there are {}", names(self.backends.iter().map(|b| b.name()))),
        }
    }

    /// Lowers a file with the given front end, or with the one that its extension or its first bytes call for.
    pub fn load(&self, source: &Source, from: Option<&dyn Frontend>) -> Result<Program> {
        ensure!(!source.bytes.trim_ascii().is_empty(), "the file is empty");
        let extension = Path::new(&source.name).extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let find =
            |fits: &dyn Fn(&dyn Frontend) -> bool| self.frontends.iter().copied().find(|&frontend| fits(frontend));
        let frontend = from
            .or_else(|| find(&|frontend| frontend.extensions().contains(&extension.as_str())))
            .or_else(|| find(&|frontend| frontend.recognises(&source.bytes)))
            .or(self.frontends.first().copied())
            .context("there are no front ends")?;
        Ok(Program { module: frontend.lower(source)?, trusted: !frontend.reads_ir() })
    }

    /// The front end that runs a module: the one that its host section names, or else the first.
    fn host_of(&self, module: &Module) -> Result<&'static dyn Frontend> {
        match &module.host {
            Some(host) => self.frontend(&host.name).context("the host section cannot be run"),
            None => self.frontends.first().copied().context("there are no front ends"),
        }
    }

    fn manager<'a>(&'a self, pipeline: &'a Pipeline, module: Option<&Module>) -> Manager<'a> {
        let externs = module.and_then(|module| self.host_of(module).ok()).map_or(&[][..], |host| host.externs());
        Manager { passes: &self.passes, externs, disabled: &pipeline.disabled, verify_each: pipeline.verify_each }
    }

    /// Whether every pass that the pipeline names exists.
    pub fn check(&self, pipeline: &Pipeline) -> Result<()> {
        let manager = self.manager(pipeline, None);
        Ok(pipeline.passes.iter().chain(&pipeline.disabled).try_for_each(|name| manager.find(name).map(drop))?)
    }

    pub fn optimise(&self, module: &mut Module, options: &Pipeline) -> Result<()> {
        let manager = self.manager(options, Some(module));
        manager.run(module, &pipeline(options.level))?;
        Ok(manager.run(module, &options.passes)?)
    }

    /// The module as a back end is to be given it.
    fn prepare(&self, program: Program, pipeline: &Pipeline, backend: &dyn Backend) -> Result<Module> {
        let Program { mut module, trusted } = program;
        if !trusted {
            distrust(&mut module);
        }
        self.optimise(&mut module, pipeline)?;
        if backend.needs_flat() && !module.flat {
            self.manager(pipeline, Some(&module)).run(&mut module, FLATTEN)?;
        }
        Ok(module)
    }

    pub fn list(
        &self,
        program: Program,
        pipeline: &Pipeline,
        backend: &dyn Backend,
        listing: Listing,
    ) -> Result<String> {
        backend.list(&self.prepare(program, pipeline, backend)?, pipeline.level, listing)
    }

    pub fn compile(&self, program: Program, pipeline: &Pipeline, backend: &dyn Backend) -> Result<Compiled> {
        let host = self.host_of(&program.module)?;
        let module = Rc::new(self.prepare(program, pipeline, backend)?);
        let code = backend.compile(&module, pipeline.level)?;
        let live_before = HeapCounts::now().live();
        let machine = Machine::new(module, code, host.externs()).map_err(|reason| anyhow!(reason))?;
        Ok(Compiled { machine, host, live_before })
    }
}

/// A program that is ready to run.
pub struct Compiled {
    machine: Machine,
    host: &'static dyn Frontend,
    live_before: u64,
}

/// How a run ended.
#[derive(Debug)]
pub struct Finished {
    /// The message and backtrace, if it trapped.
    pub trap: Option<String>,
    /// Whether it was stopped from outside.
    pub interrupted: bool,
    pub state: Option<String>,
    pub allocations: u64,
    /// The objects that are left once the program's state is dropped.
    pub leaked: u64,
    pub executed: Option<Executed>,
}

impl Compiled {
    /// For calling its entry points directly.
    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    pub fn interrupter(&self) -> Interrupter {
        self.machine.store().interrupter()
    }

    pub fn run(self, options: &RunOptions, output: &mut dyn Write) -> Result<Finished> {
        let Compiled { machine, host, live_before } = self;
        // Freeing goes as deep as objects are nested, so that too happens on the large stack.
        irtool_runtime::on_large_stack(|| {
            let made_before = HeapCounts::now().made;
            let report = host.run(&machine, options, output)?;
            let allocations = HeapCounts::now().made - made_before;
            let interrupted = report.trap.as_ref().is_some_and(|trap| trap.is_interruption());
            let trap = report.trap.filter(|_| !interrupted).map(|trap| trap.describe(&machine.module().symbols));
            let executed = machine.executed();
            drop(machine);
            let leaked = HeapCounts::now().live().saturating_sub(live_before);
            Ok(Finished { trap, interrupted, state: report.state, allocations, leaked, executed })
        })
    }
}
