//! Decides which calls to unfold, and keeps the context of each unfolded call.

use irtool_ir::analysis::{Node, Region};
use irtool_ir::{Const, FuncId, Function, Place};

use super::evaluator::{Evaluator, OverBudget};
use super::heap::{Heap, Object, ObjectId, PartialValue};
use super::residual::ProgramPoint;
use super::versions::SpecializationKey;

/// An index into [`Evaluator::contexts`].
pub type ContextId = usize;

/// The most unfolded calls that may be nested.
const MAX_DEPTH: usize = 128;
/// A callee of up to this many statements is unfolded for any constant argument.
const SMALL_CALLEE: usize = 24;
/// A callee of up to this many statements is unfolded if a constant decides a branch, or if all arguments are constant.
const MEDIUM_CALLEE: usize = 160;

/// The part of a shadow frame that is the same on every path.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct CallContext {
    pub function: FuncId,
    /// The call that was unfolded. It is None for the function that is being evaluated.
    pub call: Option<ProgramPoint>,
    /// What is known of the arguments. An unfolded call records this only if its callee is recursive.
    pub arguments: Vec<Option<SpecializationKey>>,
}

impl<'a> Evaluator<'a> {
    pub fn body(&self, context: ContextId) -> &'a Function {
        &self.bodies[self.contexts[context].function]
    }

    /// A point, and then each unfolded call around it, from the innermost outwards.
    pub fn call_stack(&self, point: ProgramPoint) -> impl Iterator<Item = ProgramPoint> {
        std::iter::successors(Some(point), |point| self.contexts[point.context].call)
    }

    /// Returns the context in which to evaluate the callee, or None if the call is left for run time.
    pub fn unfold(
        &mut self,
        call: ProgramPoint,
        callee: FuncId,
        arguments: &[PartialValue],
        heap: &Heap,
    ) -> Result<Option<ContextId>, OverBudget> {
        if !self.is_worth_unfolding(call, callee, arguments, heap) {
            return Ok(None);
        }
        let mut context = CallContext { function: callee, call: Some(call), arguments: Vec::new() };
        if self.facts.calls.is_recursive(callee) {
            context.arguments = arguments.iter().map(|&argument| SpecializationKey::of(argument, heap)).collect();
            let enclosing = self.call_stack(call).map(|outer| &self.contexts[outer.context]);
            if enclosing.filter(|outer| outer.function == callee).any(|outer| !self.makes_progress(outer, &context)) {
                return Ok(None);
            }
        }
        if self.call_stack(call).count() >= MAX_DEPTH {
            return Err(OverBudget);
        }
        let (id, _) = self.contexts.insert_full(context);
        Ok(Some(id))
    }

    fn is_worth_unfolding(&self, call: ProgramPoint, callee: FuncId, arguments: &[PartialValue], heap: &Heap) -> bool {
        let facts = self.facts;
        let size = self.bodies[callee].size();
        if size > self.budget.size || self.feedback.not_unfolded.contains(&callee) {
            return false;
        }
        let params = facts.params(callee).iter().zip(arguments);
        let constants: Vec<(Node, Const)> =
            params.filter_map(|(&param, argument)| Some((param, argument.as_const()?))).collect();
        let is_recursive = facts.calls.is_recursive(callee);
        let is_primitive = self.symbols.funcs[callee].inline;
        let is_all_constant = !arguments.is_empty() && constants.len() == arguments.len();
        if !is_recursive && (is_primitive || (is_all_constant && size <= MEDIUM_CALLEE)) {
            return true;
        }

        let caller = self.body(call.context);
        if caller.is_cold(caller.block_of(call.id)) {
            return false;
        }
        // A recursion that only updates an object makes no progress through it, and so would soon let it escape.
        let is_static_data = |object: ObjectId| !is_recursive || !self.is_updated_by(callee, &heap[object]);
        let has_static_data = arguments.iter().filter_map(|argument| argument.as_object()).any(is_static_data)
            || constants.iter().any(|&(param, constant)| facts.is_scanned_string(param, constant));
        if has_static_data {
            return true;
        }
        let max_size = |param: &Node| if facts.decides_branch.contains(param) { MEDIUM_CALLEE } else { SMALL_CALLEE };
        let constant_pays = constants.iter().any(|(param, _)| size <= max_size(param));
        !is_recursive && (facts.may_allocate_result(&caller[call.id]) || constant_pays)
    }

    /// Whether a function may write a field of a record.
    fn is_updated_by(&self, function: FuncId, object: &Object) -> bool {
        let writes = &self.facts.modref.of_function(function).writes;
        let mut fields = object.shape.iter().flat_map(|&shape| &self.symbols.shapes[shape].fields);
        fields.any(|&field| writes.overlaps(Region::Place(Place::Field(field))))
    }

    /// Whether a recursive call has moved on through static data. That data is finite, so such unfolding ends.
    fn makes_progress(&self, outer: &CallContext, inner: &CallContext) -> bool {
        let changes = outer.arguments.iter().zip(&inner.arguments);
        self.facts.params(inner.function).iter().zip(changes).any(|(&param, (&old, &new))| match new {
            _ if old == new => false,
            Some(SpecializationKey::Const(constant)) => {
                self.feedback.is_key(param) || self.facts.is_scanned_string(param, constant)
            }
            Some(SpecializationKey::Object(_)) => true,
            None => false,
        })
    }
}
