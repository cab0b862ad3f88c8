//! Specialises the operations of the clone: conversions of likely numbers vanish, and list accesses become unchecked.
//!
//! The general `to_num` replaces NaN with another number. The clone omits that test and marks the result *unguarded*.
//! Arithmetic propagates NaN, so the guard is deferred for as long as a value only feeds more arithmetic in the same
//! side-exit region. One guard at the end of an expression then covers all of its operands.

use irtool_ir::{Atom, Op, Repr, SSADef, StmtId, Traits, Type};

use super::Cloner;

/// The clone of an operation's result.
struct Specialized {
    value: Atom,
    /// Whether the value may be NaN where the general code's would not be.
    is_unguarded: bool,
}

impl Cloner<'_> {
    pub(super) fn clone_operation(&mut self, id: StmtId) {
        let original = self.function.def(id).id;
        let Specialized { value: mut clone, is_unguarded } = self.specialize(id);
        let users = self.function.users(original);
        let outlives_region = users.iter().any(|&user| !self.is_in_same_region(user, id));
        let is_worth_deferring = !outlives_region || self.feeds_another_guard(id, &users);

        if is_unguarded && is_worth_deferring && self.can_defer_guard(id, &users) {
            self.unguarded.extend(clone.as_value());
            self.clones.values.insert(original, clone);
            if outlives_region {
                self.awaiting_guard.push(id);
            }
            return;
        }
        if is_unguarded {
            let wanted = self.type_to_guard(original, clone).unwrap_or(Type::ORDERED);
            clone = self.guard_type(clone, wanted);
        }
        self.clones.values.insert(original, clone);
        if outlives_region || self.has_side_effect(id) {
            self.share(id);
        }

        // The operation has now run. If it has a side effect, a guard on its result must resume after it.
        let next = self.function.next(id).expect("a terminator follows");
        self.cursor.resume_point = self.resume_points[next].expect("the block's resume points have been found");
        if !self.cursor.is_appending {
            let guarded = self.guard_likely_type(original, clone);
            self.clones.values.insert(original, guarded);
        }
    }

    /// Emits the fast form of an operation, after any guards that it needs.
    fn specialize(&mut self, id: StmtId) -> Specialized {
        let (op, operands) = self.function[id].as_op().expect("phis are cloned separately");
        let operands: Vec<Atom> = operands.iter().map(|&operand| self.clones.atom(operand)).collect();
        let typ = self.function.def(id).typ;
        let is_unguarded =
            operands.iter().filter_map(|operand| operand.as_value()).any(|value| self.unguarded.contains(value));
        match op {
            Op::Concat => self.cursor.is_appending = true,
            Op::Store | Op::Set => self.cursor.is_appending = false,
            _ => {}
        }
        let value = match (op, &operands[..]) {
            _ if self.cursor.is_appending => self.emit_op(typ, op, &operands),
            (Op::ToNum, &[number, _]) if self.converts_likely_number(id) => return self.omit_conversion(number),
            (Op::ListGet, &[list, index, _]) => {
                self.guard_in_bounds(list, index);
                self.emit_op(self.item_type(id), Op::ListAt, &[list, index])
            }
            (Op::ListSet, &[list, index, item]) => {
                self.guard_in_bounds(list, index);
                self.emit_op(Type::UNIT, Op::ListPut, &[list, index, item, Type::ANY.into()]);
                true.into()
            }
            _ if is_unguarded => self.emit_op(typ.join(Type::NAN), op, &operands),
            _ => self.emit_op(typ, op, &operands),
        };
        Specialized { value, is_unguarded }
    }

    /// Uses the operand of a `to_num` as its result.
    fn omit_conversion(&mut self, number: Atom) -> Specialized {
        let typ = self.function.type_of(number);
        if typ.repr() == Repr::Boxed {
            return Specialized { value: self.guard_type(number, Type::ORDERED), is_unguarded: true };
        }
        Specialized { value: self.emit_op(typ, Op::Assume, &[number]), is_unguarded: typ.overlaps(Type::NAN) }
    }

    /// The type of a `list_get` whose index is in bounds, so that it cannot return its default.
    fn item_type(&self, list_get: StmtId) -> Type {
        let certain = self.general.certain;
        let list = self.function[list_get].operands().next().expect("the first operand is the list");
        let items = certain.of(certain.items_of(self.function.id, list));
        let declared = self.function.def(list_get).typ;
        if items.is_never() { declared } else { declared.meet(items) }
    }

    /// Whether a statement is a `to_num` whose operand is likely to be a number other than NaN already.
    pub(super) fn converts_likely_number(&self, id: StmtId) -> bool {
        let Some((Op::ToNum, &[operand, _])) = self.function[id].as_op() else { return false };
        let likely = self.general.likely.of_atom(self.function.id, operand);
        !likely.is_never() && likely.is_within(Type::ORDERED)
    }

    /// Whether two statements are in the same block and the same side-exit region.
    fn is_in_same_region(&self, a: StmtId, b: StmtId) -> bool {
        self.function.block_of(a) == self.function.block_of(b) && self.resume_points[a] == self.resume_points[b]
    }

    /// Whether a NaN from this definition is sure to reach a later guard in the same side-exit region. The guard of a
    /// counter is never deferred, because it must also test that the counter is whole.
    fn can_defer_guard(&self, definition: StmtId, users: &[StmtId]) -> bool {
        let propagates_nan =
            |&user: &StmtId| self.function[user].is(Traits::PROPAGATES_NAN) || self.converts_likely_number(user);
        let mut local_users = users.iter().filter(|&&user| self.is_in_same_region(user, definition)).peekable();
        let is_counter = self.general.counters.values.contains(self.function.def(definition).id);
        local_users.peek().is_some() && local_users.all(propagates_nan) && !is_counter
    }

    /// Whether a user in the same side-exit region may produce a NaN itself, and so probably needs a guard anyway.
    fn feeds_another_guard(&self, definition: StmtId, users: &[StmtId]) -> bool {
        let local_users = users.iter().filter(|&&user| self.is_in_same_region(user, definition));
        local_users.filter_map(|&user| self.function[user].as_def()).any(|def| def.typ.overlaps(Type::NAN))
    }

    /// Runs at the end of a side-exit region or a block. By then, a NaN in any unguarded value would have propagated to
    /// a guard and failed it. So this claims that the values that are used later are not NaN.
    pub(super) fn claim_guarded_values(&mut self) {
        for id in std::mem::take(&mut self.awaiting_guard) {
            let &SSADef { id: value, typ, .. } = self.function.def(id);
            let unguarded = self.clones.values[&value];
            let claimed_type = typ.meet(self.function.type_of(unguarded)).meet(Type::ORDERED);
            let claimed = self.emit_op(claimed_type, Op::Assume, &[unguarded]);
            self.clones.values.insert(value, claimed);
            self.share(id);
        }
    }
}
