//! Runs passes by name, each after whatever it needs.

use std::fmt;

use irtool_ir::{Diagnostics, Function, Module, Symbols, verify};
use irtool_runtime::Extern;

use crate::{garbage, simplify_cfg};

/// A pass is given a verified module that is not flat and has no unreachable block, and leaves none.
#[derive(Clone, Copy)]
pub struct Pass {
    pub name: &'static str,
    /// The passes whose work must have been done first.
    pub needs: &'static [&'static str],
    /// Whether a module already is as the pass would leave it, so that a need for it is met.
    is_done: fn(&Module) -> bool,
    run: Run,
}

#[derive(Clone, Copy)]
enum Run {
    OnFunction(fn(&mut Function, &mut PassContext<'_>)),
    OnModule(fn(&mut Module)),
}

/// What a pass over one function can see of the rest.
pub struct PassContext<'a> {
    pub symbols: &'a mut Symbols,
    /// What the host offers. Those with a body and no effects can be run while compiling.
    pub externs: &'a [Extern],
}

impl Pass {
    pub const fn on_function(name: &'static str, run: fn(&mut Function, &mut PassContext<'_>)) -> Pass {
        Pass { name, needs: &[], is_done: |_| false, run: Run::OnFunction(run) }
    }

    pub const fn on_module(name: &'static str, run: fn(&mut Module)) -> Pass {
        Pass { name, needs: &[], is_done: |_| false, run: Run::OnModule(run) }
    }

    pub const fn needs(self, needs: &'static [&'static str]) -> Pass {
        Pass { needs, ..self }
    }

    pub const fn done_when(self, is_done: fn(&Module) -> bool) -> Pass {
        Pass { is_done, ..self }
    }
}

#[derive(Debug)]
pub enum PassError {
    Unknown { name: String, known: Vec<&'static str> },
    Disabled { name: &'static str, needed_by: &'static str },
    InvalidOutput { name: &'static str, errors: Diagnostics },
}

impl fmt::Display for PassError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            PassError::Unknown { name, known } => {
                write!(f, "there is no pass {name:?}; there are {}", known.join(", "))
            }
            PassError::Disabled { name, needed_by } => write!(f, "`{name}` is disabled, but `{needed_by}` needs it"),
            PassError::InvalidOutput { name, errors } => write!(f, "the pass `{name}` left invalid IR\n{errors}"),
        }
    }
}

impl std::error::Error for PassError {}

pub struct Manager<'a> {
    pub passes: &'a [Pass],
    pub externs: &'a [Extern],
    pub disabled: &'a [String],
    /// Whether to run the verifier after each pass.
    pub verify_each: bool,
}

impl Manager<'_> {
    pub fn find(&self, name: &str) -> Result<&Pass, PassError> {
        let known = || self.passes.iter().map(|pass| pass.name).collect();
        self.passes
            .iter()
            .find(|pass| pass.name == name)
            .ok_or_else(|| PassError::Unknown { name: name.into(), known: known() })
    }

    /// Runs the named passes in order, but for those that are disabled.
    pub fn run(&self, module: &mut Module, names: &[impl AsRef<str>]) -> Result<(), PassError> {
        let passes: Vec<&Pass> = names.iter().map(|name| self.find(name.as_ref())).collect::<Result<_, _>>()?;
        if !passes.is_empty() {
            module.bodies.iter_mut().for_each(simplify_cfg::remove_unreachable);
        }
        passes.into_iter().filter(|pass| !self.is_disabled(pass)).try_for_each(|pass| self.apply(pass, module))
    }

    fn is_disabled(&self, pass: &Pass) -> bool {
        self.disabled.iter().any(|name| name == pass.name)
    }

    fn apply(&self, pass: &Pass, module: &mut Module) -> Result<(), PassError> {
        garbage::untrack(module);
        for name in pass.needs {
            match self.find(name)? {
                needed if (needed.is_done)(module) => {}
                needed if self.is_disabled(needed) => return Err(PassError::Disabled { name, needed_by: pass.name }),
                needed => self.apply(needed, module)?,
            }
        }
        match pass.run {
            Run::OnModule(run) => run(module),
            Run::OnFunction(run) => {
                let mut context = PassContext { symbols: &mut module.symbols, externs: self.externs };
                module.bodies.iter_mut().for_each(|function| run(function, &mut context));
            }
        }
        if self.verify_each {
            verify(module).map_err(|errors| PassError::InvalidOutput { name: pass.name, errors })?;
        }
        Ok(())
    }
}
