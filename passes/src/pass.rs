//! What a pass is, and what it is given.

use irtool_ir::analysis::Analyses;
use irtool_ir::{FuncId, Function, LocId, Module, Symbols};
use irtool_runtime::Extern;

use crate::Step;

/// A pass is given a verified module that has no unreachable block, and leaves one.
#[derive(Clone, Copy)]
pub struct Pass {
    pub name: &'static str,
    pub summary: &'static str,
    /// The passes whose work must have been done first.
    pub needs: &'static [&'static str],
    pub options: &'static [PassOption],
    /// Whether a module already is as the pass would leave it, so that a need for it is met.
    pub(crate) is_done: fn(&Module) -> bool,
    /// Whether it minds ownership. Any other pass is given a module with no `retain` or `release`.
    pub(crate) keeps_flat: bool,
    pub(crate) run: Run,
}

/// Set as `pass<name=value>`. If the default is a whole number, the value must be one too.
#[derive(Clone, Copy)]
pub struct PassOption {
    pub name: &'static str,
    pub default: &'static str,
    pub meaning: &'static str,
}

type FunctionPass = fn(&mut Function, &mut Symbols, &mut PassContext<'_>);
type ModulePass = fn(&mut Module, &mut PassContext<'_>);

#[derive(Clone, Copy)]
pub(crate) enum Run {
    OnFunction(FunctionPass),
    OnModule(ModulePass),
}

impl Pass {
    const fn new(name: &'static str, summary: &'static str, run: Run) -> Pass {
        Pass { name, summary, needs: &[], options: &[], is_done: |_| false, keeps_flat: false, run }
    }

    pub const fn on_function(name: &'static str, summary: &'static str, run: FunctionPass) -> Pass {
        Pass::new(name, summary, Run::OnFunction(run))
    }

    pub const fn on_module(name: &'static str, summary: &'static str, run: ModulePass) -> Pass {
        Pass::new(name, summary, Run::OnModule(run))
    }

    pub const fn needs(self, needs: &'static [&'static str]) -> Pass {
        Pass { needs, ..self }
    }

    pub const fn with_options(self, options: &'static [PassOption]) -> Pass {
        Pass { options, ..self }
    }

    /// Says when a need for this pass is met already. Without it, the pass runs each time that it is needed.
    pub const fn done_when(self, is_done: fn(&Module) -> bool) -> Pass {
        Pass { is_done, ..self }
    }

    /// Makes it a pass that takes and leaves flat IR. It sets `needs`, so a later one must name `track-garbage` too.
    pub const fn on_flat(self) -> Pass {
        Pass { keeps_flat: true, needs: &["track-garbage"], ..self }
    }
}

/// What a pass did, or why it did not.
#[derive(Clone, Debug)]
pub struct Remark {
    pub function: Option<FuncId>,
    pub location: Option<LocId>,
    pub message: String,
}

pub struct PassContext<'a> {
    pub analyses: &'a mut Analyses,
    /// What the host offers. Those with a body and no effects can be run while compiling.
    pub externs: &'a [Extern],
    pub(crate) pass: &'a Pass,
    pub(crate) step: &'a Step,
    pub(crate) focus: Option<FuncId>,
    /// None if nobody wants them.
    pub(crate) remarks: Option<Vec<Remark>>,
    pub(crate) failure: Option<String>,
}

impl<'a> PassContext<'a> {
    pub(crate) fn new(
        pass: &'a Pass,
        step: &'a Step,
        externs: &'a [Extern],
        analyses: &'a mut Analyses,
    ) -> PassContext<'a> {
        PassContext { analyses, externs, pass, step, focus: None, remarks: None, failure: None }
    }

    /// The value of one of the pass's own options.
    pub fn option(&self, name: &str) -> &str {
        let declared =
            self.pass.options.iter().find(|option| option.name == name).expect("the pass declares this option");
        self.step.options.iter().rfind(|given| given.0 == name).map_or(declared.default, |given| &given.1)
    }

    pub fn number(&self, name: &str) -> usize {
        self.option(name).parse().expect("the option's default is a number")
    }

    /// For a pass over the module to say which function it is at, for remarks and in case it panics.
    pub fn focus(&mut self, function: FuncId) {
        self.focus = Some(function);
    }

    /// Stops the pipeline once the pass returns, with this as the reason.
    pub fn fail(&mut self, reason: String) {
        self.failure.get_or_insert(reason);
    }

    pub fn wants_remarks(&self) -> bool {
        self.remarks.is_some()
    }

    pub fn remark(&mut self, location: Option<LocId>, message: impl FnOnce() -> String) {
        if let Some(remarks) = &mut self.remarks {
            remarks.push(Remark { function: self.focus, location, message: message() });
        }
    }
}
