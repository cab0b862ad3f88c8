//! Chooses the type to guard a value for, and emits guards and their side exits.

use irtool_ir::{Atom, BlockId, Op, Repr, SsaId, Statement, Type};

use super::Cloner;

/// The narrowest type that is both likely and worth a guard. A counter gains from being whole, and a boxed value gains
/// from being a number.
pub(super) fn profitable_type(likely: Type, proved: Type, is_counter: bool) -> Option<Type> {
    if likely.is_never() {
        None
    } else if is_counter && likely.is_within(Type::NATURAL) {
        Some(Type::NATURAL)
    } else if is_counter && likely.is_within(Type::WHOLE) {
        Some(Type::WHOLE)
    } else if proved.repr() == Repr::Boxed && likely.is_within(Type::ORDERED) {
        Some(Type::ORDERED)
    } else {
        None
    }
}

impl Cloner<'_> {
    /// The type that the clone of a value should be guarded for, if any.
    pub(super) fn type_to_guard(&self, original: SsaId, clone: Atom) -> Option<Type> {
        let counters = self.general.counters;
        let likely = self.general.likely.of_atom(self.function.id, original.into());
        if counters.naturals.contains(original) && likely.overlaps(Type::NATURAL) {
            return Some(Type::NATURAL);
        }
        profitable_type(likely, self.function.type_of(clone), counters.values.contains(original))
    }

    /// Guards the clone of a value for its likely type, if that pays. Returns the value to use from here on.
    pub(super) fn guard_likely_type(&mut self, original: SsaId, clone: Atom) -> Atom {
        match self.type_to_guard(original, clone) {
            Some(wanted) => self.guard_type(clone, wanted),
            None => clone,
        }
    }

    /// Guards that a value has a type, and returns the value narrowed to that type.
    pub(super) fn guard_type(&mut self, value: Atom, wanted: Type) -> Atom {
        let typ = self.function.type_of(value);
        if typ.is_within(wanted) {
            return value;
        }
        let has_type = self.emit_op(Type::BOOL, Op::Is, &[value, wanted.into()]);
        self.guard(has_type);
        self.emit_op(typ.meet(wanted), Op::Assume, &[value])
    }

    pub(super) fn guard_in_bounds(&mut self, list: Atom, index: Atom) {
        let length = self.emit_op(Type::SMALL, Op::ListLen, &[list]);
        let is_in_bounds = self.emit_op(Type::BOOL, Op::Below, &[index, length]);
        self.guard(is_in_bounds);
    }

    /// Continues in a new block if the condition holds, and takes the side exit otherwise.
    fn guard(&mut self, condition: Atom) {
        let next = self.function.add_block_after(self.cursor.block);
        let side_exit = self.side_exit();
        self.emit(Statement::Branch(condition, [next, side_exit]));
        self.cursor.block = next;
    }

    /// The side exit of the current side-exit region. The first request for it adds the block.
    pub(super) fn side_exit(&mut self) -> BlockId {
        *self.connections.side_exits.entry(self.cursor.resume_point).or_insert_with(|| {
            let exit = self.function.reserve_block(Some("exit"));
            self.function.place_block(exit, None);
            self.function.set_cold(exit, true);
            exit
        })
    }
}
