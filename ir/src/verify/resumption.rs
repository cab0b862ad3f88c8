//! The rule that a resume function never yields. It suspends by returning a signal, and has no coroutine state of its
//! own in which a `yield` could save it.

use cranelift_entity::EntitySet;

use super::{Errors, Rule, Subject};
use crate::analysis::CallGraph;
use crate::{FuncId, Function, Module, Op, Symbol};

pub(super) fn check(errors: &mut Errors<'_>) {
    let module = errors.module;
    let resumes: Vec<FuncId> = module.symbols.shapes.values().filter_map(|shape| shape.resume).collect();
    if resumes.is_empty() || !module.uses_any(&[Op::Yield]) {
        return;
    }
    let yielding = may_yield(module);
    for resume in resumes.into_iter().filter(|&resume| yielding.contains(resume)) {
        let message = "this resume function may yield, itself or in what it calls";
        errors.add(Subject::Symbol(Symbol::Func(resume)), Rule::FrameShape, message);
    }
}

/// If any closure's function may yield, every call of a closure counts as yielding.
fn may_yield(module: &Module) -> EntitySet<FuncId> {
    let calls = CallGraph::new(module);
    let mut yielding = calls.yielding(module);
    if module.bodies.iter().flat_map(closure_targets).any(|target| yielding.contains(target)) {
        let appliers = module.bodies.iter().filter(|body| body.uses(Op::Apply) || body.uses(Op::ApplyIn));
        let mut pending: Vec<FuncId> = appliers.map(|body| body.id).collect();
        while let Some(function) = pending.pop() {
            if yielding.insert(function) {
                pending.extend(calls.callers(function));
            }
        }
    }
    yielding
}

fn closure_targets(function: &Function) -> impl Iterator<Item = FuncId> {
    function.find(Op::Closure).filter_map(|id| function[id].named_function())
}
