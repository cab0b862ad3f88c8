//! Visits the functions from the entry points down, and evaluates each promising one until an attempt fits the budgets.

use std::collections::VecDeque;
use std::rc::Rc;

use cranelift_entity::EntitySet;
use irtool_ir::analysis::Frequencies;
use irtool_ir::text::Name;
use irtool_ir::{FuncId, Function, Module, Op, Rhs, Scope, StmtId};

use super::binding_times::BindingTimes;
use super::clones::{Clones, Specialization};
use super::evaluator::{Budget, Evaluator};
use super::feedback::Feedback;
use super::remarks::Remark;
use super::source_facts::SourceFacts;
use crate::PassContext;

/// After this many attempts have failed, a function is left as it is.
const MAX_ATTEMPTS: usize = 6;

pub struct Driver<'a, 'c> {
    context: &'a mut PassContext<'c>,
    facts: SourceFacts,
    frequencies: Rc<Frequencies>,
    clones: Clones,
    function_budget: Budget,
    /// What the rest of the module may still use.
    module_budget: Budget,
    /// The functions that have been found to be reachable. Some may have been visited already.
    pending: VecDeque<FuncId>,
    /// Where to record binding times, if they are wanted. Every function is then evaluated, promising or not.
    binding_times: Option<&'a mut BindingTimes>,
}

/// The changes to make to one function.
struct Rewrite {
    id: FuncId,
    /// None if the function keeps its body.
    body: Option<Function>,
    /// The calls to redirect to clones, each with its new right-hand side.
    redirected_calls: Vec<(StmtId, Rhs)>,
}

/// The outcome of one attempt at a function.
enum Attempt {
    Improved {
        body: Box<Function>,
        remarks: Vec<Remark>,
    },
    NothingGained,
    /// The attempt was over budget, and this remark tells what the next one will leave to run time.
    Retry(String),
    /// The attempt was over budget, and nothing is left to rule out.
    GiveUp,
}

impl<'a, 'c> Driver<'a, 'c> {
    pub fn new(
        module: &Module,
        context: &'a mut PassContext<'c>,
        binding_times: Option<&'a mut BindingTimes>,
    ) -> Driver<'a, 'c> {
        let size = context.number("size");
        let growth = context.number("growth");
        let work = context.number("work");
        let module_size: usize = module.bodies.iter().map(Function::size).sum();
        Driver {
            facts: SourceFacts::new(module, context.analyses),
            frequencies: context.analyses.of_module(module),
            clones: Clones::new(growth / 8 + module_size / 16),
            function_budget: Budget { size, growth, work },
            module_budget: Budget {
                size,
                growth: growth.saturating_mul(2).saturating_add(module_size / 8),
                work: work.saturating_mul(8).saturating_add(16 * module_size),
            },
            pending: module.roots().into(),
            binding_times,
            context,
        }
    }

    /// The source bodies stay unchanged until the end, because any of them may still be unfolded. A function that all
    /// its callers have unfolded is never visited, and is removed.
    pub fn run(mut self, module: &mut Module) {
        let mut visited = EntitySet::new();
        let mut rewrites = Vec::new();
        while let Some(id) = self.pending.pop_front() {
            if visited.insert(id) {
                self.context.focus(id);
                rewrites.push(self.visit(id, module));
            }
        }
        for Rewrite { id, body, redirected_calls } in rewrites {
            if let Some(body) = body {
                module.bodies.insert(body);
            }
            for (call, rhs) in redirected_calls {
                module.bodies[id].set_rhs(call, rhs);
            }
        }
        for id in module.bodies.ids() {
            if !visited.contains(id) {
                module.bodies.remove(id);
            }
        }
    }

    /// Evaluates a function, and queues the functions that it still calls or spawns.
    fn visit(&mut self, id: FuncId, module: &mut Module) -> Rewrite {
        let specialization = self.clones.specialization_of(id, module);
        let source = specialization.source;
        let mut feedback = Feedback::default();
        let body = self.evaluate(id, &specialization, module, &mut feedback);
        if body.is_none() && id != source {
            self.pending.push_back(source);
            return Rewrite { id, body: Some(specialization.thunk(id, module)), redirected_calls: Vec::new() };
        }

        let function = body.as_ref().unwrap_or_else(|| &module.bodies[id]);
        let spawns = function.find(Op::Spawn).filter_map(|spawn| function[spawn].as_spawn());
        self.pending.extend(spawns.map(|(callee, _)| callee));
        let mut frequency = None;
        let mut redirected_calls = Vec::new();
        for call in function.find(Op::Call) {
            let Some((callee, arguments)) = function[call].as_call() else { continue };
            let scope = Scope { symbols: &module.symbols, function };
            let mut is_hot = || {
                let compute = || self.frequencies.of_copy(scope, source, self.context.analyses);
                self.frequencies.of(callee).repeats()
                    || frequency.get_or_insert_with(compute).depth(function.block_of(call)) > 0
            };
            if let Some(wanted) = Specialization::for_call(scope, call, &self.facts, &feedback)
                && is_hot()
                && let Some(clone) = self.clones.declare(&wanted, module.bodies[callee].size(), &mut module.symbols)
            {
                let name = Name('@', &module.symbols.funcs[callee].name);
                self.context.remark(function.location(call), || format!("cloned {name} for its constant arguments"));
                redirected_calls.push((call, wanted.call(clone, arguments)));
                self.pending.push_back(clone);
            } else {
                self.pending.push_back(callee);
            }
        }
        Rewrite { id, body, redirected_calls }
    }

    /// Returns the function's new body. It is None if there is nothing to gain, or if no attempt fits the budgets.
    fn evaluate(
        &mut self,
        id: FuncId,
        specialization: &Specialization,
        module: &mut Module,
        feedback: &mut Feedback,
    ) -> Option<Function> {
        let source = module.scope(specialization.source);
        let is_clone = id != specialization.source;
        let is_wanted = is_clone || self.binding_times.is_some() || self.facts.is_promising(source);
        let is_never_called = module.symbols.funcs[id].signature.params.iter().any(|typ| typ.is_never());
        if !is_wanted || is_never_called {
            return None;
        }
        let attempts = if source.function.size() <= self.function_budget.size { MAX_ATTEMPTS } else { 0 };
        for _ in 0..attempts {
            match self.attempt(id, specialization, module, feedback) {
                Attempt::Improved { body, remarks } => {
                    for Remark { location, text } in remarks {
                        self.context.remark(location, || text);
                    }
                    return Some(*body);
                }
                Attempt::NothingGained => return None,
                Attempt::Retry(remark) => self.context.remark(None, || remark),
                Attempt::GiveUp => break,
            }
        }
        self.context.remark(None, || "left the function unchanged, because it is over budget".into());
        None
    }

    fn attempt(
        &mut self,
        id: FuncId,
        specialization: &Specialization,
        module: &mut Module,
        feedback: &mut Feedback,
    ) -> Attempt {
        let budget = self.function_budget.min(self.module_budget);
        let params = module.symbols.funcs[id].signature.params.clone();
        let wants_remarks = self.context.wants_remarks();
        let mut evaluator = Evaluator::new(module, self.context, &self.facts, feedback, budget, &params);
        evaluator.records_binding_times = self.binding_times.is_some();
        let source = &evaluator.bodies[specialization.source];

        let outcome = evaluator.run_to_fixed_point(specialization);
        self.module_budget.work -= budget.work - evaluator.budget.work;
        if outcome.is_err() {
            return Attempt::over_budget(&mut evaluator);
        }
        let linked = evaluator.link();
        let growth = linked.size.saturating_sub(source.size());
        if growth > budget.growth {
            return Attempt::over_budget(&mut evaluator);
        }

        if let Some(times) = &mut self.binding_times {
            evaluator.add_binding_times(&linked, times);
        }
        if id == specialization.source && !evaluator.has_gained(&linked) {
            return Attempt::NothingGained;
        }
        self.module_budget.growth -= growth;
        let remarks = if wants_remarks { evaluator.remarks(&linked) } else { Vec::new() };
        let body = evaluator.finish(linked, specialization.empty_function(id, &params, source));
        Attempt::Improved { body: Box::new(body), remarks }
    }
}

impl Attempt {
    fn over_budget(evaluator: &mut Evaluator<'_>) -> Attempt {
        match evaluator.rule_out_likeliest_cause() {
            Some(cause) => Attempt::Retry(evaluator.describe_cause(cause)),
            None => Attempt::GiveUp,
        }
    }
}
