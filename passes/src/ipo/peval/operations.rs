//! Evaluates one operation. It tries the shadow heap, the constant lists and folding, and otherwise emits the
//! operation.

use irtool_ir::{Atom, Effects, Op, Place, Rhs, Role, Scope, Type};
use smallvec::SmallVec;

use super::heap::PartialValue;
use super::remarks::EscapeReason;
use super::state::ConstantVariable;
use super::walk::{ComputedTest, Refinement, Walk, remember};
use crate::rules::{Rules, Term};
use crate::utils::{Variable, decide, evaluate};

/// An operation of the source, with the values that its operands have on the current path.
#[derive(Clone, Copy)]
pub struct Operation<'a> {
    pub op: Op,
    pub operands: &'a [Atom],
    /// One value for each operand that is not a symbol.
    pub values: &'a [PartialValue],
    /// The type of the definition.
    declared: Type,
}

impl Operation<'_> {
    /// The operands that the operation has in the residual code. It is None if one of them is a virtual object.
    fn residual_operands(self) -> Option<SmallVec<[Atom; 3]>> {
        let mut values = self.values.iter();
        let residual = |&atom: &Atom| if atom.as_symbol().is_some() { Some(atom) } else { values.next()?.as_atom() };
        self.operands.iter().map(residual).collect()
    }

    /// Why the virtual operands of the operation escape if it is left for run time.
    fn escape_reason(self) -> EscapeReason {
        let has_role = |role| self.op.info().roles.contains(&role);
        if has_role(Role::Index) && matches!(self.values, [PartialValue::Virtual(_), ..]) {
            EscapeReason::Indexed
        } else if has_role(Role::Stored) || matches!(self.op, Op::New | Op::Local) {
            EscapeReason::Stored
        } else if has_role(Role::Passed) {
            EscapeReason::Passed
        } else {
            EscapeReason::Used
        }
    }
}

impl Walk<'_, '_> {
    /// Returns the result of an operation, or None if it cannot have a result of its declared type on this path.
    pub fn evaluate(&mut self, op: Op, operands: &[Atom], declared: Type) -> Option<PartialValue> {
        let values: SmallVec<[PartialValue; 4]> =
            operands.iter().filter(|atom| atom.as_symbol().is_none()).map(|&atom| self.value_of(atom)).collect();
        let operation = Operation { op, operands, values: &values, declared };
        let result = (self.evaluate_on_shadow_heap(operation))
            .or_else(|| self.read_constant_list(operation))
            .or_else(|| self.fold(operation))
            .unwrap_or_else(|| self.residualize(operation));

        let typ = self.type_of(result);
        if !typ.overlaps(declared) {
            return None;
        }
        if typ.is_within(declared) {
            return Some(result);
        }
        // The source may claim a narrower type for an item of a list than the shadow heap knows.
        let operand = self.materialize(result, EscapeReason::Used);
        Some(PartialValue::Dynamic(self.emitter().op(typ.meet(declared), Op::Assume, &[operand])))
    }

    /// The variable that an operation accesses, if a path can track it. That is a global or a field of a parameter,
    /// since those mean the same in every version.
    fn tracked_variable(&self, operation: Operation<'_>) -> Option<Variable> {
        match (Place::accessed_by(operation.op, operation.operands)?, operation.values.first()) {
            (place @ Place::Global(_), _) => Some(Variable { place, holder: None }),
            (place, Some(&PartialValue::Dynamic(holder))) if self.evaluator.code.is_param(holder) => {
                Some(Variable { place, holder: Some(holder.into()) })
            }
            _ => None,
        }
    }

    /// The result of an operation, if constants, types or the facts of the path decide it.
    fn fold(&mut self, operation: Operation<'_>) -> Option<PartialValue> {
        let Operation { op, operands, values, declared } = operation;
        match (op, values) {
            // A cast that this path has tested for cannot fail. The caller still gives the result the cast's type.
            (Op::Cast, &[value]) if self.refined_type(value).is_within(declared) => return Some(value),
            (_, &[value]) if op.is_copy() => return self.type_of(value).is_within(declared).then_some(value),
            (Op::Poll, _) if self.path.has_polled => return Some(PartialValue::UNIT),
            (Op::Load | Op::Get, _) if let Some(variable) = self.tracked_variable(operation) => {
                let known = self.path.variables.iter().find(|known| known.variable == variable)?;
                return Some(PartialValue::Static(known.constant));
            }
            _ => {}
        }
        let scope = Scope { symbols: self.evaluator.symbols, function: self.source() };
        if let Some(atom) = decide(scope, op, operands, declared, |atom| self.refined_type(self.value_of(atom))) {
            return Some(self.value_of(atom));
        }
        let operands = operation.residual_operands()?;
        if let Some(constant) = evaluate(op, &operands, self.evaluator.symbols, self.evaluator.externs) {
            if op == Op::StrAt {
                self.note_index_of_opcode(operation);
            }
            return Some(PartialValue::Static(constant));
        }
        // A rule whose result is another operation is applied later, when the residual code has been linked.
        let rewritten = Rules::built_in().apply(op, &operands, &self.evaluator.code, self.evaluator.symbols);
        if let Some((_, Term::Atom(atom @ (Atom::Const(_) | Atom::Value(_))))) = rewritten {
            return Some(PartialValue::from_atom(atom));
        }
        let rhs = Rhs::Op(op, operands);
        self.path.tests.iter().find(|test| test.rhs == rhs).map(|test| PartialValue::Dynamic(test.result))
    }

    /// Leaves an operation for run time: materialises its operands, emits it, and updates the facts of the path.
    fn residualize(&mut self, operation: Operation<'_>) -> PartialValue {
        let reason = operation.escape_reason();
        let materialize = |&value: &PartialValue| PartialValue::from_atom(self.materialize(value, reason));
        let values: SmallVec<[PartialValue; 4]> = operation.values.iter().map(materialize).collect();
        let operation = Operation { values: &values, ..operation };
        let operands = operation.residual_operands().expect("the operands have been materialised");
        let op = operation.op;
        let scope = Scope { symbols: self.evaluator.symbols, function: self.source() };
        let typ = scope.result_type_given(op, &operands, operation.declared, |atom| self.evaluator.code.type_of(atom));
        let effects = scope.effects(op, operation.operands);

        // Unfolding may have put a `local` in a loop, so it becomes a `new`, and the `stack` pass decides again.
        let result = self.emitter().op(typ, if op == Op::Local { Op::New } else { op }, &operands);
        self.update_variables(operation);
        if op == Op::Poll {
            self.path.has_polled = true;
        } else if effects.intersects(Effects::IO | Effects::YIELDS) {
            self.path.has_polled = false;
        }
        if let (Op::Cast, &[Atom::Value(value)]) = (op, &operands[..]) {
            remember(&mut self.path.refinements, Refinement { value, typ });
        }
        if effects.is_empty() && typ == Type::BOOL && op != Op::Assume {
            remember(&mut self.path.tests, ComputedTest { rhs: Rhs::Op(op, operands), result });
        }
        PartialValue::Dynamic(result)
    }

    /// Forgets the variables that an emitted operation may write, and remembers a constant that it stores.
    fn update_variables(&mut self, operation: Operation<'_>) {
        let scope = Scope { symbols: self.evaluator.symbols, function: self.source() };
        let statement = &scope.function[self.path.point.id];
        let modref = &self.evaluator.facts.modref;
        self.path.variables.retain(|known| !modref.may_write(scope, statement, known.variable.region()));
        if operation.op.info().roles.contains(&Role::Stored)
            && let Some(&PartialValue::Static(constant)) = operation.values.last()
            && let Some(variable) = self.tracked_variable(operation)
        {
            remember(&mut self.path.variables, ConstantVariable { variable, constant });
        }
    }
}
