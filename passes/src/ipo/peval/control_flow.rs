//! Moves a path along edges, into and out of unfolded calls, and through branches.

use irtool_ir::analysis::{Cfg, Loops};
use irtool_ir::{Atom, BlockId, Const, Op, Rhs, SsaId, Statement, StmtId, Symbol};
use rustc_hash::FxHashMap;

use super::evaluator::OverBudget;
use super::heap::PartialValue;
use super::remarks::{EscapeReason, Event};
use super::residual::ProgramPoint;
use super::state::State;
use super::unfolding::ContextId;
use super::versions::{Exit, LiveValue};
use super::walk::{Fork, Path, Refinement, Step, Walk, remember};

/// The kind of edge by which a path comes to a statement.
#[derive(Clone, Copy, PartialEq)]
enum EdgeKind {
    /// No other edge goes to the statement.
    Sole,
    Forward,
    LoopEntry,
    Back,
}

/// A value that an edge defines: a phi of its target, or the result of the call that it returns from.
struct Binding {
    id: SsaId,
    value: PartialValue,
}

impl Walk<'_, '_> {
    pub fn enter_call(&mut self, context: ContextId, arguments: Vec<PartialValue>) {
        let callee = self.evaluator.body(context);
        self.emitter().record(Event::Unfolded(callee.id));
        self.path.point = ProgramPoint { context, id: callee.first_after_phis(callee.entry()) };
        for (&param, argument) in callee.params().iter().zip(arguments) {
            self.bind(param, argument);
        }
    }

    /// Continues in the caller, or emits a `return` if the path is in the outermost function.
    pub fn return_from_call(&mut self, result: PartialValue) -> Result<Step, OverBudget> {
        let Some(call) = self.evaluator.contexts[self.path.point.context].call else {
            let result = self.materialize(result, EscapeReason::Returned);
            self.emitter().emit(Statement::Return(result));
            return Ok(Step::Ends);
        };
        let has_several_returns = self.evaluator.facts.with_several_returns.contains(self.source().id);
        let kind = if has_several_returns { EdgeKind::Forward } else { EdgeKind::Sole };
        self.path.point = call;
        let caller = self.source();
        let next = caller.next(call.id).expect("a terminator follows");
        self.take_edge(next, vec![Binding { id: caller.def(call.id).id, value: result }], kind)
    }

    pub fn go_to(&mut self, target: BlockId) -> Result<Step, OverBudget> {
        let function = self.source();
        let from = function.block_of(self.path.point.id);
        let cfg = self.evaluator.analysis::<Cfg>(function);
        let kind = if cfg.predecessors(target).len() == 1 {
            EdgeKind::Sole
        } else if cfg.is_back_edge(from, target) {
            EdgeKind::Back
        } else if cfg.heads_cycle(target) {
            EdgeKind::LoopEntry
        } else {
            EdgeKind::Forward
        };
        let phis = function.phi_inputs(from, target).map(|(id, input)| Binding { id, value: self.value_of(input) });
        self.take_edge(function.first_after_phis(target), phis.collect(), kind)
    }

    /// Moves to a statement of the same shadow frame. The path ends there if other paths may come there too.
    fn take_edge(&mut self, to: StmtId, bindings: Vec<Binding>, kind: EdgeKind) -> Result<Step, OverBudget> {
        let point = ProgramPoint { id: to, ..self.path.point };
        if kind == EdgeKind::Sole || (kind == EdgeKind::Forward && self.is_only_path_to(point)) {
            self.path.point = point;
            for Binding { id, value } in bindings {
                self.bind(id, value);
            }
            return Ok(Step::Continues);
        }
        // Another path may still need the old value of a phi, so the bindings are not written to the shadow frames.
        let value_after_edge = |live: &LiveValue| {
            let binding = bindings.iter().find(|binding| live.context == point.context && live.value == binding.id);
            binding.map_or_else(|| self.frames[&(live.context, live.value)], |binding| binding.value)
        };
        let live = self.evaluator.merge_point(point).live.clone();
        let variables = std::mem::take(&mut self.path.variables).into();
        let state = State::new(live.iter().map(value_after_edge), &self.path.heap, variables);
        let version = self.evaluator.arrive(point, &state, kind == EdgeKind::Back)?;
        self.exits.push(Exit { from: self.path.block, state, to: version });
        Ok(Step::Ends)
    }

    /// Whether no other path has come to a point, and none that is waiting could come to it by forward edges.
    fn is_only_path_to(&self, point: ProgramPoint) -> bool {
        let evaluator = &*self.evaluator;
        self.forks.is_empty()
            && !evaluator.merge_points.contains_key(&point)
            && evaluator.worklist.first().is_none_or(|(next, _)| *next > evaluator.priority(point))
    }

    /// Takes a `branch` or a `switch` if its selector is known. Otherwise emits it, and forks a path for each target.
    pub fn branch(&mut self, terminator: &Statement, selector: Atom) -> Result<Step, OverBudget> {
        let selector = self.value_of(selector);
        let constant = selector.as_const().or(Const::sole_value_of(self.refined_type(selector)));
        if let Some(target) = constant.and_then(|constant| terminator.target_for(constant)) {
            return self.go_to(target);
        }
        let selector = self.materialize(selector, EscapeReason::Used);
        let function = self.source();
        let mut targets = function.distinct_successors(function.block_of(self.path.point.id));
        // Forks are followed last to first. The exits of a loop are then done before the path that stays in the loop.
        let loops = self.evaluator.analysis::<Loops>(function);
        targets.sort_by_key(|&target| (function.is_cold(target), loops.position(target)));
        // Each fork may come to need its own copy of the heap.
        let heap_size: usize = self.path.heap.objects().map(|object| 1 + object.items.len()).sum();
        self.evaluator.spend(targets.len() * (1 + heap_size / 16))?;

        let mut residual_targets = FxHashMap::default();
        for target in targets {
            let start = ProgramPoint { id: function.first_after_phis(target), ..self.path.point };
            let mut path = Path { block: self.evaluator.code.add_block(start), ..self.path.clone() };
            if let (&Statement::Branch(_, [if_true, if_false]), Atom::Value(condition)) = (terminator, selector)
                && if_true != if_false
            {
                self.refine(&mut path, condition, target == if_true);
            }
            residual_targets.insert(target, path.block);
            self.forks.push(Fork { path, target });
        }
        let mut residual = terminator.clone();
        for operand in residual.operands_mut() {
            *operand = selector;
        }
        for target in residual.targets_mut() {
            *target = residual_targets[target];
        }
        self.emitter().emit(residual);
        Ok(Step::Ends)
    }

    /// Tells a fork the outcome of the condition and, if that is a type test, the type of the tested value.
    fn refine(&self, fork: &mut Path, condition: SsaId, holds: bool) {
        remember(&mut fork.refinements, Refinement { value: condition, typ: Const::Bool(holds).typ() });
        if let Some(test) = self.path.tests.iter().find(|test| test.result == condition)
            && let Rhs::Op(Op::Is, operands) = &test.rhs
            && let [Atom::Value(value), Atom::Symbol(Symbol::Type(tested))] = operands[..]
        {
            let before = self.refined_type(PartialValue::Dynamic(value));
            let typ = if holds { before.meet(tested) } else { before.without(tested) };
            remember(&mut fork.refinements, Refinement { value, typ });
        }
    }
}
