//! Takes the functions from the entry points down, and tries each that is promising until an attempt fits the budgets.

use std::collections::VecDeque;

use cranelift_entity::EntitySet;
use irtool_ir::text::Name;
use irtool_ir::{FuncId, Function, Module, Op, Rhs, Scope, StmtId};

use super::Times;
use super::copies::{Copies, Request, forward_to_original};
use super::evaluator::{Evaluator, Limits};
use super::lessons::Lessons;
use super::report::Note;
use super::survey::Survey;
use crate::PassContext;

/// After so many attempts a function is left as it is.
const MAX_ATTEMPTS: usize = 6;

pub struct Driver<'a, 'c> {
    context: &'a mut PassContext<'c>,
    survey: Survey,
    copies: Copies,
    each: Limits,
    /// What the rest of the module may still take.
    left: Limits,
    times: Option<Times>,
}

/// What becomes of one function.
struct Outcome {
    id: FuncId,
    /// None if it keeps the one that it has.
    body: Option<Function>,
    calls_of_copies: Vec<(StmtId, Rhs)>,
}

impl<'a, 'c> Driver<'a, 'c> {
    pub fn new(module: &Module, context: &'a mut PassContext<'c>, times: Option<Times>) -> Driver<'a, 'c> {
        let [size, growth, work] = ["size", "growth", "work"].map(|name| context.number(name));
        let total: usize = module.bodies.iter().map(Function::size).sum();
        let left = Limits {
            size,
            growth: growth.saturating_mul(2).saturating_add(total / 8),
            work: work.saturating_mul(8).saturating_add(16 * total),
        };
        let copies = Copies::new(module, growth / 8 + total / 16, context.analyses);
        let survey = Survey::new(module, context.analyses);
        Driver { context, survey, copies, each: Limits { size, growth, work }, left, times }
    }

    /// The source stays as it is until the end. A function that all its callers have unfolded is never walked, and goes.
    pub fn run(mut self, module: &mut Module) -> Option<Times> {
        let (mut pending, mut seen, mut outcomes) = (VecDeque::from(module.roots()), EntitySet::new(), Vec::new());
        while let Some(id) = pending.pop_front() {
            if seen.insert(id) {
                self.context.focus(id);
                outcomes.push(self.take(id, module, &mut pending));
            }
        }
        for Outcome { id, body, calls_of_copies } in outcomes {
            body.into_iter().for_each(|body| module.bodies.insert(body));
            calls_of_copies.into_iter().for_each(|(site, call)| module.bodies[id].set_rhs(site, call));
        }
        module.bodies.ids().into_iter().filter(|&id| !seen.contains(id)).for_each(|id| drop(module.bodies.remove(id)));
        self.times
    }

    fn take(&mut self, id: FuncId, module: &mut Module, callees: &mut VecDeque<FuncId>) -> Outcome {
        let (request, mut lessons) = (self.copies.request_for(id, module), Lessons::default());
        let body = self.evaluate(id, &request, module, &mut lessons);
        if body.is_none() && id != request.source {
            callees.push_back(request.source);
            return Outcome { id, body: Some(forward_to_original(id, &request, module)), calls_of_copies: Vec::new() };
        }
        let function = body.as_ref().unwrap_or_else(|| &module.bodies[id]);
        callees.extend(function.find(Op::Spawn).filter_map(|site| Some(function[site].as_spawn()?.0)));
        let mut calls_of_copies = Vec::new();
        let scope = Scope { symbols: &module.symbols, function };
        let frequencies = &self.copies.frequencies;
        let frequency =
            std::cell::LazyCell::new(|| frequencies.of_copy(scope, request.source, &mut Default::default()));
        let requests: Vec<_> = (function.find(Op::Call))
            .filter_map(|site| {
                let callee = function[site].as_call()?.0;
                let request = Request::for_call(function, site, &self.survey, &lessons, &module.symbols);
                let is_hot =
                    |_: &Request| frequencies.of(callee).repeats() || frequency.depth(function.block_of(site)) > 0;
                Some((site, callee, request.filter(is_hot)))
            })
            .collect();
        for (site, callee, request) in requests {
            let size = module.bodies[callee].size();
            let Some((copy, call)) =
                request.and_then(|request| self.copies.call(request, &function[site], size, &mut module.symbols))
            else {
                callees.push_back(callee);
                continue;
            };
            let name = Name('@', &module.symbols.funcs[callee].name);
            self.context.remark(function.location(site), || format!("calls a copy of {name} for its constants"));
            callees.push_back(copy);
            calls_of_copies.push((site, call));
        }
        Outcome { id, body, calls_of_copies }
    }

    /// None if there is nothing to gain, or no way to stay within the budgets.
    fn evaluate(
        &mut self,
        id: FuncId,
        request: &Request,
        module: &mut Module,
        lessons: &mut Lessons,
    ) -> Option<Function> {
        let (source, is_copy) = (&module.bodies[request.source], id != request.source);
        let params = module.symbols.funcs[id].signature.params.clone();
        let is_wanted = is_copy || self.times.is_some() || self.survey.is_promising(source, &module.symbols);
        if !is_wanted || params.iter().any(|typ| typ.is_never()) {
            return None;
        }
        for _ in (0..MAX_ATTEMPTS).take_while(|_| source.size() <= self.each.size) {
            let limits = self.each.min(self.left);
            let (bodies, symbols) = (&module.bodies, &mut module.symbols);
            let mut evaluator = Evaluator::new(bodies, symbols, self.context.externs, &self.survey, lessons, limits);
            evaluator.notes_times = self.times.is_some();
            let linked = evaluator.settle(request, &params).ok().map(|()| evaluator.link());
            self.left.work -= limits.work - evaluator.limits.work;
            let Some(linked) = linked.filter(|linked| linked.size.saturating_sub(source.size()) <= limits.growth)
            else {
                let Some(culprit) = evaluator.learn() else { break };
                self.context.remark(None, || evaluator.blame(culprit));
                continue;
            };
            self.times.iter_mut().for_each(|times| evaluator.add_times(&linked, times));
            if !is_copy && evaluator.notes(&linked).all(|note| matches!(note.0, Note::Time(..))) {
                return None;
            }
            self.left.growth -= linked.size.saturating_sub(source.size());
            if self.context.wants_remarks() {
                evaluator
                    .remarks(&linked)
                    .into_iter()
                    .for_each(|(location, remark)| self.context.remark(location, || remark));
            }
            return Some(evaluator.finish(linked, request.blank(id, &params, source), self.context.analyses));
        }
        self.context.remark(None, || "left as it is: it is over budget".into());
        None
    }
}
