//! One run of a pipeline.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::time::Instant;

use cranelift_entity::{EntitySet, SecondaryMap};
use irtool_ir::analysis::{Analyses, ModRef};
use irtool_ir::{FuncId, Module, Revision, verify};
use rustc_hash::FxHashMap;

use super::pass::Run;
use super::sizes::Sizes;
use super::{Fault, Manager, Observer, Pass, PassContext, PassError, Step};
use crate::utils::{remove_unreachable, untrack};

pub enum Problem {
    /// An error that needs no search for its cause.
    Plain(PassError),
    Fault(Step, Fault),
}

pub struct Attempt<'a> {
    manager: &'a Manager<'a>,
    observer: &'a mut dyn Observer,
    analyses: Analyses,
    /// Kept for as long as only passes that keep it have run.
    modref: Option<Rc<ModRef>>,
    /// For each member of a group, the revision of each function at the start of the member's latest run on it.
    seen: FxHashMap<&'static str, SecondaryMap<FuncId, Option<Revision>>>,
    /// The observer's answers, for a replay.
    pub admitted: Vec<bool>,
    /// On a replay, the module before the latest pass.
    pub input: Option<Module>,
}

impl<'a> Attempt<'a> {
    /// With an `input`, the attempt verifies the module after each pass, and keeps a copy from before it.
    pub fn new(manager: &'a Manager<'a>, observer: &'a mut dyn Observer, input: Option<Module>) -> Attempt<'a> {
        let analyses = Analyses::default();
        Attempt { manager, observer, analyses, modref: None, seen: FxHashMap::default(), admitted: Vec::new(), input }
    }

    pub fn all(&mut self, module: &mut Module, steps: &[Step]) -> Result<(), Problem> {
        module.bodies.iter_mut().for_each(|function| remove_unreachable(function, &mut self.analyses));
        steps.iter().try_for_each(|step| self.offer(step, module, EntitySet::new()))
    }

    fn find(&self, step: &Step) -> Result<&'a Pass, Problem> {
        self.manager.find(step).map_err(Problem::Plain)
    }

    /// Runs a step, unless it is disabled or the observer refuses it. It may skip the functions that are `settled`.
    fn offer(&mut self, step: &Step, module: &mut Module, mut settled: EntitySet<FuncId>) -> Result<(), Problem> {
        let pass = self.find(step)?;
        match pass.run {
            _ if self.manager.is_disabled(pass) => return Ok(()),
            Run::Group(_) => {}
            Run::OnModule(_) if self.admits(pass, None) => {}
            Run::OnModule(_) => return Ok(()),
            Run::OnFunction(_) => {
                let mut is_any_admitted = module.bodies.iter().next().is_none();
                for id in module.bodies.ids() {
                    if !settled.contains(id) && self.admits(pass, Some(&module.symbols.funcs[id].name)) {
                        is_any_admitted = true;
                    } else {
                        settled.insert(id);
                    }
                }
                if !is_any_admitted {
                    return Ok(());
                }
            }
        }
        self.apply(pass, step, module, settled)
    }

    fn admits(&mut self, pass: &Pass, function: Option<&str>) -> bool {
        let is_admitted = self.observer.admits(pass, function);
        self.admitted.push(is_admitted);
        is_admitted
    }

    fn apply(
        &mut self,
        pass: &Pass,
        step: &Step,
        module: &mut Module,
        settled: EntitySet<FuncId>,
    ) -> Result<(), Problem> {
        for &name in pass.needs {
            let needed = self.find(&name.into())?;
            if (needed.is_done)(module) {
                continue;
            }
            if self.manager.is_disabled(needed) {
                let message = format!("`{name}` is disabled, but `{}` needs it", pass.name);
                return Err(Problem::Plain(PassError::Usage(message)));
            }
            self.apply(needed, &name.into(), module, EntitySet::new())?;
        }
        match pass.run {
            Run::Group(members) => self.run_to_fixed_point(members, module),
            _ => self.run_observed(pass, step, module, settled),
        }
    }

    /// Runs each member again on the functions that have changed since it last left them as they were.
    fn run_to_fixed_point(&mut self, members: &[&'static str], module: &mut Module) -> Result<(), Problem> {
        for _ in 0..Pass::MAX_ROUNDS {
            for &name in members {
                let seen = self.seen.entry(name).or_default();
                let mut settled = EntitySet::new();
                let mut has_work = false;
                for function in module.bodies.iter() {
                    if seen[function.id].replace(function.revision()) == Some(function.revision()) {
                        settled.insert(function.id);
                    } else {
                        has_work = true;
                    }
                }
                if has_work {
                    self.offer(&name.into(), module, settled)?;
                }
            }
        }
        Ok(())
    }

    fn run_observed(
        &mut self,
        pass: &Pass,
        step: &Step,
        module: &mut Module,
        settled: EntitySet<FuncId>,
    ) -> Result<(), Problem> {
        if let Some(input) = &mut self.input {
            input.clone_from(module);
        }
        self.observer.before(pass, module);
        let sizes = self.observer.wants_remarks().then(|| Sizes::of(module));
        let start = Instant::now();
        if !pass.keeps_flat {
            untrack(module);
        }
        let mut context = PassContext::new(pass, step, self.manager.externs, &mut self.analyses);
        context.remarks = sizes.is_some().then(Vec::new);
        context.manager = Some(self.manager);
        context.settled = settled;
        context.modref = self.modref.take();
        let outcome = catch_unwind(AssertUnwindSafe(|| run(pass, module, &mut context)));
        let time = start.elapsed();
        self.modref = context.modref.filter(|_| pass.keeps_modref);

        if let Err(payload) = outcome {
            let message =
                payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
            let function =
                context.focus.and_then(|id| module.symbols.funcs.get(id)).map(|declared| declared.name.clone());
            let fault = Fault::Panic { function, message: message.unwrap_or("no message").into() };
            return Err(Problem::Fault(step.clone(), fault));
        }
        if let Some(reason) = context.failure {
            return Err(Problem::Plain(PassError::Refused(step.clone(), reason)));
        }
        if self.manager.verify_each || self.input.is_some() {
            verify(module).map_err(|errors| Problem::Fault(step.clone(), Fault::Invalid(errors)))?;
        }
        let mut remarks = context.remarks.unwrap_or_default();
        if let Some(before) = sizes {
            before.remark_on_the_rest(module, &mut remarks);
        }
        self.observer.after(pass, module, time, &remarks);
        Ok(())
    }
}

fn run(pass: &Pass, module: &mut Module, context: &mut PassContext<'_>) {
    match pass.run {
        Run::OnModule(run) => run(module, context),
        Run::OnFunction(run) => {
            for function in module.bodies.iter_mut() {
                if !context.is_settled(function.id) {
                    context.focus(function.id);
                    run(function, &mut module.symbols, context);
                }
            }
        }
        Run::Group(_) => unreachable!("a group is run member by member"),
    }
}
