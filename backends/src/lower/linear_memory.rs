//! Lowers the operations on the linear memory.
//!
//! A bounds check is one unsigned comparison of the address with the [bound](store::bound) for the width of the access.
//! That bound is a constant if the memory cannot grow, and otherwise a word of the store.

use irtool_ir::{Atom, MemoryAccess, Type};
use irtool_runtime::native::Helper;
use irtool_runtime::store;

use super::{Comparison, Emitter, Lowering, Region, Ty, Unary, offset};

impl<E: Emitter> Lowering<'_, E> {
    pub(super) fn load_memory(&mut self, load: MemoryAccess, ty: Ty) -> E::Value {
        let (base, index) = self.locate_bytes(load);
        self.e.load_bytes(ty, load.width, base, index)
    }

    pub(super) fn store_memory(&mut self, store: MemoryAccess) {
        let stored = store.stored.expect("a store has a value");
        let ty = match store.width {
            8 if self.widths.is(stored, Ty::Float) => Ty::Float,
            4 if self.widths.is(stored, Ty::Single) => Ty::Single,
            8 => Ty::Word,
            _ => Ty::Half,
        };
        let value = self.number_in(stored, ty);
        let (base, index) = self.locate_bytes(store);
        self.e.store_bytes(value, store.width, base, index);
    }

    /// The memory's base and the address within it, which has been checked if the access asks for that.
    fn locate_bytes(&mut self, access: MemoryAccess) -> (E::Value, E::Value) {
        let index = self.operand_as(access.address, Type::INT);
        if access.is_checked {
            let bound = self.bound(access.width);
            let is_outside = self.e.compare(Comparison::NotBelow, index, bound);
            self.trap_if_out_of_bounds(is_outside);
        }
        (self.e.load(Ty::Word, Region::Constant, self.store, offset(store::MEMORY_BASE)), index)
    }

    pub(super) fn bound(&mut self, width: u64) -> E::Value {
        let memory = &self.scope.symbols.memory;
        if !memory.can_grow() {
            return self.word(store::bound(memory.size, width));
        }
        self.e.load(Ty::Word, Region::Bounds, self.store, offset(store::bound_word(width)))
    }

    /// Leaves an operation to the runtime, which takes each operand as a word and returns a boxed `result`.
    pub(super) fn in_runtime(&mut self, helper: Helper, operands: &[Atom], result: Type) -> E::Value {
        let word = |&operand: &Atom| {
            let value = self.operand(operand);
            if self.type_of(operand).is_within(Type::BOOL) { self.e.unary(Unary::FlagToWord, value) } else { value }
        };
        let words: Vec<E::Value> = operands.iter().map(word).collect();
        let boxed = self.helper_that_can_trap(helper, &words);
        self.unbox(boxed, result)
    }
}
