//! Lowers the loads and stores of globals, fields and list items. Memory always holds NaN-boxed values.

use irtool_ir::{Atom, Op, Place, Regions, Repr, Statement, StmtId, Type};
use irtool_runtime::native::Helper;
use irtool_runtime::store;
use irtool_runtime::value::layout::*;

use super::{Binary, Comparison, Emitter, Lowering, Region, Ty, offset};

/// How many statements back a store looks for the previous store to its variable.
const MAX_SEARCH: usize = 16;

#[derive(Clone, Copy, PartialEq)]
struct Variable {
    place: Place,
    /// The record of a field, or the name of a global.
    holder: Atom,
}

/// A load or a store of a global or a field.
struct Access {
    variable: Variable,
    stored: Option<Atom>,
}

impl Access {
    fn of(statement: &Statement) -> Option<Access> {
        let (op, operands) = statement.as_op()?;
        let variable = Variable { place: Place::accessed_by(op, operands)?, holder: operands[0] };
        Some(Access { variable, stored: operands.last().copied().filter(|_| !op.info().facts.writes.is_empty()) })
    }
}

impl<E: Emitter> Lowering<'_, E> {
    /// The region, base and offset of a place, whose holder is `operands[0]` if it has one.
    fn locate(&mut self, place: Place, operands: &[Atom]) -> (Region, E::Value, i32) {
        match place {
            Place::Global(id) => (Region::Globals, self.store, offset(store::global_word(id))),
            Place::Field(id) => (
                Region::Fields,
                self.address_of(operands[0]),
                RECORD_FIELDS + offset(self.scope.symbols.fields[id].index),
            ),
        }
    }

    fn address_of(&mut self, object: Atom) -> E::Value {
        let boxed = self.boxed_operand(object);
        if self.cold || !self.in_loop {
            return self.address(boxed);
        }
        let mask = self.e.load(Ty::Word, Region::Constant, self.store, offset(store::ADDRESS_BITS));
        self.e.binary(Binary::And, boxed, mask)
    }

    /// Whether an atom is alive, and what its type says, from the function's entry to its exit.
    fn lasts(&self, holder: Atom) -> bool {
        let function = self.scope.function;
        holder.as_value().and_then(|value| function.definition(value)).is_none_or(|id| {
            let place = function[id].as_op().and_then(|(op, operands)| Place::accessed_by(op, operands));
            matches!(place, Some(place @ Place::Global(_)) if self.scope.symbols.is_const(place))
        })
    }

    pub(super) fn read(&mut self, op: Op, operands: &[Atom]) -> E::Value {
        let place = Place::accessed_by(op, operands).expect("verified: a global or a field");
        let typ = self.scope.symbols.cell(place).typ;
        let (mut region, base, offset) = self.locate(place, operands);
        if self.scope.symbols.is_const(place) && self.lasts(operands[0]) {
            region = Region::Constant;
        }
        self.load_as(typ, (region, base, offset))
    }

    fn load_as(&mut self, typ: Type, (region, base, offset): (Region, E::Value, i32)) -> E::Value {
        if typ.repr() == Repr::Num {
            return self.e.load(Ty::Float, region, base, offset);
        }
        let boxed = self.e.load(Ty::Word, region, base, offset);
        self.unbox(boxed, typ)
    }

    pub(super) fn write(&mut self, op: Op, operands: &[Atom]) {
        let place = Place::accessed_by(op, operands).expect("verified: a global or a field");
        let (region, base, offset) = self.locate(place, operands);
        let may_own_old_value = self.current.is_none_or(|store| self.may_own_old_value(store));
        let old = if may_own_old_value { self.scope.symbols.cell(place).typ } else { Type::NEVER };
        self.overwrite((region, base, offset), old, operands[operands.len() - 1]);
    }

    /// Whether a `retain` stands between a load of its operand and a store to the same variable. It then cancels the
    /// store's release, so neither is done.
    pub(super) fn takes_reference(&self, retain: StmtId) -> bool {
        let function = self.scope.function;
        let Some((Op::Retain, &[Atom::Value(value)])) = function[retain].as_op() else { return false };
        let is_counted = function.type_of(value).is_counted();
        let load = function.definition(value).filter(|&load| is_counted && function.next(load) == Some(retain));
        let loaded = load.and_then(|load| Access::of(&function[load])).filter(|access| access.stored.is_none());
        let stored = function.next(retain).and_then(|next| Access::of(&function[next]));
        loaded.zip(stored).is_some_and(|(load, store)| store.stored.is_some() && load.variable == store.variable)
    }

    /// Whether the variable that a statement stores to may hold a reference that the store must release.
    fn may_own_old_value(&self, store: StmtId) -> bool {
        let function = self.scope.function;
        let variable = Access::of(&function[store]).expect("the statement is a store").variable;
        let earlier = std::iter::successors(function.previous(store), |&id| function.previous(id));
        if function.previous(store).is_some_and(|previous| self.takes_reference(previous)) {
            return false;
        }
        for statement in earlier.take(MAX_SEARCH).map(|id| &function[id]) {
            match Access::of(statement) {
                Some(Access { variable: written, stored: Some(old) }) if written.place == variable.place => {
                    return written != variable || self.may_be_on_heap(old);
                }
                _ if self.scope.facts_of(statement).writes.contains(Regions::ALL) => break,
                _ => {}
            }
        }
        true
    }

    /// Stores an operand, and releases the `old` that was there.
    fn overwrite(&mut self, (region, base, offset): (Region, E::Value, i32), old: Type, atom: Atom) {
        let value = self.storable(atom);
        let previous = old.overlaps(Type::HEAP).then(|| self.e.load(Ty::Word, region, base, offset));
        self.e.store(region, value, base, offset);
        previous.inspect(|&previous| self.count_expecting(previous, old, -1, self.type_of(atom).is_within(Type::STR)));
    }

    /// An operand's box, but a double stays in its own kind of register on its way to memory.
    pub(super) fn storable(&mut self, atom: Atom) -> E::Value {
        let unboxed = self.scope.function.unboxed(atom);
        if self.type_of(unboxed).repr() == Repr::Num {
            self.outgoing(unboxed, Type::NUM)
        } else {
            self.boxed_operand(atom)
        }
    }

    fn list_head(&mut self, list: Atom, field: i32) -> E::Value {
        let object = self.address_of(list);
        self.e.load(Ty::Word, Region::ListHeads, object, field)
    }

    fn item_address(&mut self, list: Atom, index: E::Value) -> E::Value {
        let (items, distance) = (self.list_head(list, LIST_ITEMS), self.with_word(Binary::ShiftLeft, index, 3));
        self.e.binary(Binary::Add, items, distance)
    }

    pub(super) fn list_len(&mut self, list: Atom) -> E::Value {
        self.list_head(list, LIST_LENGTH)
    }

    /// The index, and whether the list has an item there. Without a sign, a negative index is too large.
    fn check_index(&mut self, list: Atom, index: Atom) -> (E::Value, E::Value) {
        let (index, length) = (self.operand_as(index, Type::INT), self.list_len(list));
        (index, self.e.compare(Comparison::Below, index, length))
    }

    pub(super) fn list_get(&mut self, list: Atom, index: Atom, fallback: Atom, typ: Type) -> E::Value {
        let (index, exists) = self.check_index(list, index);
        let fetch = |this: &mut Self| {
            let address = this.item_address(list, index);
            this.e.load(Ty::Word, Region::ListItems, address, 0)
        };
        let item = self.choose((exists, Ty::Word), fetch, |this| this.boxed_operand(fallback));
        self.unbox(item, typ)
    }

    pub(super) fn list_at(&mut self, list: Atom, index: Atom, typ: Type) -> E::Value {
        let index = self.operand_as(index, Type::INT);
        let address = self.item_address(list, index);
        self.load_as(typ, (Region::ListItems, address, 0))
    }

    pub(super) fn list_put(&mut self, list: Atom, index: Atom, item: Atom, old: Type) {
        let index = self.operand_as(index, Type::INT);
        let address = self.item_address(list, index);
        self.overwrite((Region::ListItems, address, 0), old, item);
    }

    pub(super) fn list_set(&mut self, list: Atom, index: Atom, item: Atom) -> E::Value {
        let (index, exists) = self.check_index(list, index);
        let replace = |this: &mut Self| {
            let address = this.item_address(list, index);
            this.overwrite((Region::ListItems, address, 0), Type::ANY, item);
            this.flag(true)
        };
        self.choose((exists, Ty::Flag), replace, |this| {
            let unused = this.boxed_operand(item);
            this.count(unused, this.type_of(item), -1);
            this.flag(false)
        })
    }

    pub(super) fn list_insert(&mut self, list: Atom, index: Atom, item: Atom) -> E::Value {
        let words = [self.boxed_operand(list), self.operand_as(index, Type::INT), self.boxed_operand(item)];
        let is_done = self.helper_that_can_trap(Helper::ListInsert, &words);
        self.unbox(is_done, Type::BOOL)
    }

    /// Hot code removes the last item inline, since lists are often used as stacks.
    pub(super) fn list_remove(&mut self, list: Atom, index: Atom) -> E::Value {
        let join = self.block(&[Ty::Flag], false);
        let other = self.block(&[], false);
        if self.is_hot && index.as_const().is_none() {
            let (index, exists) = self.check_index(list, index);
            self.require(exists, other);
            let length = self.list_len(list);
            let next = self.with_word(Binary::Add, index, 1);
            let is_last = self.e.compare(Comparison::Eq, next, length);
            self.require(is_last, other);
            let address = self.item_address(list, index);
            let item = self.e.load(Ty::Word, Region::ListItems, address, 0);
            let object = self.address_of(list);
            self.e.store(Region::ListHeads, index, object, LIST_LENGTH);
            self.count(item, Type::ANY, -1);
            let is_done = self.flag(true);
            self.e.jump((join, &[is_done]));
        } else {
            self.e.jump((other, &[]));
        }
        self.arm(other, false, join, |this| {
            let words = [this.boxed_operand(list), this.operand_as(index, Type::INT)];
            let is_done = this.helper(Helper::ListRemove, &words);
            Some(this.unbox(is_done, Type::BOOL))
        });
        self.e.enter(join)[0]
    }

    pub(super) fn list_clear(&mut self, list: Atom) {
        let list = self.boxed_operand(list);
        self.helper(Helper::ListClear, &[list]);
    }

    pub(super) fn list_push(&mut self, list: Atom, item: Atom) -> E::Value {
        let (length, capacity) = (self.list_len(list), self.list_head(list, LIST_CAPACITY));
        let has_room = self.e.compare(Comparison::Below, length, capacity);
        let boxed = self.boxed_operand(list);
        let append = |this: &mut Self| {
            let address = this.item_address(list, length);
            this.overwrite((Region::ListItems, address, 0), Type::NEVER, item);
            let (object, longer) = (this.address_of(list), this.with_word(Binary::Add, length, 1));
            this.e.store(Region::ListHeads, longer, object, LIST_LENGTH);
            this.zero(Repr::Unit)
        };
        self.choose((has_room, Ty::Flag), append, |this| {
            let item = this.boxed_operand(item);
            this.helper_that_can_trap(Helper::ListPush, &[boxed, item]);
            this.zero(Repr::Unit)
        })
    }
}
