//! What a pass is, and what it is given.

use std::rc::Rc;

use cranelift_entity::EntitySet;
use irtool_ir::analysis::{Analyses, ModRef};
use irtool_ir::{FuncId, Function, LocId, Module, Symbols};
use irtool_runtime::Extern;

use super::{Manager, Placement, Step};
use crate::utils::{Simplifier, growth_budget};

/// A pass is given a verified module that has no unreachable block, and leaves one.
#[derive(Clone, Copy)]
pub struct Pass {
    pub name: &'static str,
    /// Other names that it answers to, such as the one that it has in textbooks or in LLVM.
    pub aliases: &'static [&'static str],
    pub summary: &'static str,
    /// The passes whose work must have been done first.
    pub needs: &'static [&'static str],
    pub options: &'static [PassOption],
    /// Where the pass joins the optimisation levels without being asked for, if it does.
    pub placement: Option<Placement>,
    /// Whether a module already is as the pass would leave it, so that a need for it is met.
    pub(crate) is_done: fn(&Module) -> bool,
    /// Whether it minds ownership. Any other pass is given a module with no `retain` or `release`.
    pub(crate) keeps_flat: bool,
    pub(crate) keeps_modref: bool,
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
    Group(&'static [&'static str]),
}

impl Pass {
    /// A group stops after this many rounds, even if it has not reached a fixed point. Most reach one in three.
    pub const MAX_ROUNDS: usize = 8;

    const fn new(name: &'static str, summary: &'static str, run: Run) -> Pass {
        Pass {
            name,
            aliases: &[],
            summary,
            needs: &[],
            options: &[],
            placement: None,
            is_done: |_| false,
            keeps_flat: false,
            keeps_modref: false,
            run,
        }
    }

    /// A pass that is run on each function in turn.
    pub const fn on_function(name: &'static str, summary: &'static str, run: FunctionPass) -> Pass {
        Pass::new(name, summary, Run::OnFunction(run))
    }

    /// A pass that is run once on the whole module, and so can use the analyses of modules.
    pub const fn on_module(name: &'static str, summary: &'static str, run: ModulePass) -> Pass {
        Pass::new(name, summary, Run::OnModule(run))
    }

    /// A pass that runs other passes in turn, until none of them changes anything.
    pub const fn group(name: &'static str, summary: &'static str, members: &'static [&'static str]) -> Pass {
        Pass::new(name, summary, Run::Group(members))
    }

    pub const fn also_called(self, aliases: &'static [&'static str]) -> Pass {
        Pass { aliases, ..self }
    }

    /// Makes the pass a part of each optimisation level that has the phase, once the pass is added to a toolchain.
    pub const fn placed(self, placement: Placement) -> Pass {
        Pass { placement: Some(placement), ..self }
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

    /// Promises that the pass adds no function, makes no function touch a region of memory that it did not touch
    /// before, and moves no list to where it could not get before. [`PassContext::modref`] can then be reused after it.
    pub const fn keeping_modref(self) -> Pass {
        Pass { keeps_modref: true, ..self }
    }

    /// The name, and then the aliases.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + Clone + use<> {
        [self.name].into_iter().chain(self.aliases.iter().copied())
    }

    pub fn answers_to(&self, name: &str) -> bool {
        self.names().any(|own| own == name)
    }

    /// The passes of a group. Any other pass has none.
    pub fn members(&self) -> &'static [&'static str] {
        if let Run::Group(members) = self.run { members } else { &[] }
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
    /// For an `exec:` pass, which says only as it runs which passes it needs.
    pub(crate) manager: Option<&'a Manager<'a>>,
    pub(crate) focus: Option<FuncId>,
    /// None if nobody wants them.
    pub(crate) remarks: Option<Vec<Remark>>,
    pub(crate) failure: Option<String>,
    pub(crate) settled: EntitySet<FuncId>,
    pub(crate) modref: Option<Rc<ModRef>>,
}

impl<'a> PassContext<'a> {
    /// A context for running the code of a pass outside a pipeline, as a view may. It gathers no remarks.
    pub fn new(pass: &'a Pass, step: &'a Step, externs: &'a [Extern], analyses: &'a mut Analyses) -> PassContext<'a> {
        PassContext {
            analyses,
            externs,
            pass,
            step,
            manager: None,
            focus: None,
            remarks: None,
            failure: None,
            settled: EntitySet::new(),
            modref: None,
        }
    }

    /// The value of one of the pass's own options.
    pub fn option(&self, name: &str) -> &str {
        let declared =
            self.pass.options.iter().find(|option| option.name == name).expect("the pass declares this option");
        self.step.options.iter().rfind(|(key, _)| key == name).map_or(declared.default, |(_, value)| value)
    }

    pub fn number(&self, name: &str) -> usize {
        self.option(name).parse().expect("the option's default is a number")
    }

    /// How many statements the pass may add to the module. That is its own limit, in the option of this name, and at
    /// most the [shared budget](growth_budget) unless the user has set the option.
    pub fn budget(&self, name: &str, module: &Module) -> usize {
        let is_set = self.step.options.iter().any(|(key, _)| key == name);
        if is_set { self.number(name) } else { self.number(name).min(growth_budget(module)) }
    }

    /// For a pass over the module to say which function it is at, for remarks and in case it panics.
    pub fn focus(&mut self, function: FuncId) {
        self.focus = Some(function);
    }

    /// Whether this pass, as a member of a group, has already left the function as it is now. A pass over the module
    /// may then skip that function.
    pub fn is_settled(&self, function: FuncId) -> bool {
        self.settled.contains(function)
    }

    /// The mod/ref analysis of the module, for a pass that runs often. It may date from before some passes that
    /// [keep it](Pass::keeping_modref), and is then still right, but may name memory that is no longer touched.
    pub fn modref(&mut self, module: &Module) -> Rc<ModRef> {
        self.modref.get_or_insert_with(|| self.analyses.of_module(module)).clone()
    }

    /// Runs a simplifier on a function. Each rule that applies gets a remark, and a faulty rule fails the pass.
    pub fn simplify(&mut self, simplifier: &Simplifier<'_>, function: &mut Function, symbols: &mut Symbols) {
        let outcome = simplifier.run(function, symbols, |rule, location| {
            self.remark(location, || format!("applied the rule `{}`", rule.name));
        });
        if let Err(reason) = outcome {
            self.fail(reason);
        }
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
