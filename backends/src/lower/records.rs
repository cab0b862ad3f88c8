//! Lowers the allocation of records, on the heap or in the stack frame.

use cranelift_entity::EntityRef;
use irtool_ir::{Atom, Init, Op, ShapeId, Symbol, Type};
use irtool_runtime::native::Helper;
use irtool_runtime::value::layout::*;
use irtool_runtime::{heap, store};

use super::{Binary, Comparison, Emitter, Lowering, Region, Ty, offset};

impl<E: Emitter> Lowering<'_, E> {
    fn record_bytes(&self, shape: ShapeId) -> u64 {
        RECORD_FIELDS as u64 + 8 * self.scope.symbols.shapes[shape].fields.len() as u64
    }

    pub(super) fn reserve_locals(&mut self) {
        let function = self.scope.function;
        let sizes = function.find(Op::Local).map(|id| match function[id].operands().next() {
            Some(Atom::Symbol(Symbol::Shape(shape))) => self.record_bytes(shape),
            _ => unreachable!("verified: a shape"),
        });
        let bytes: u64 = sizes.sum();
        self.locals = (bytes > 0).then(|| (self.e.reserve_stack(bytes as usize / 8), 0));
    }

    pub(super) fn record(&mut self, op: Op, shape: Atom, given: &[Atom]) -> E::Value {
        let Atom::Symbol(Symbol::Shape(shape)) = shape else { unreachable!("verified: a shape") };
        let symbols = self.scope.symbols;
        let fields = &symbols.shapes[shape].fields;
        let (index, count) = (self.word(shape.index() as u64), self.word(fields.len() as u64));
        if symbols.starts_with_list(shape) {
            let array = self.lay_out(given).0;
            return self.helper_that_can_trap(Helper::New, &[index, array]);
        }
        let record = match op {
            Op::Local => self.place_on_stack(shape, index, count),
            _ => self.allocate(shape, index, count),
        };
        let (object, mut given) = (self.address(record), given.iter());
        for field in fields.iter().map(|&field| &symbols.fields[field]) {
            let value = match field.cell.init {
                Some(Init::Const(constant)) => {
                    let boxed = self.boxed_operand(constant.into());
                    // A wide integer's box is new, but a text's is the store's.
                    self.count(boxed, constant.typ().meet(Type::STR), 1);
                    boxed
                }
                _ => self.storable(*given.next().expect("verified: a value for each such field")),
            };
            self.e.store(Region::Fields, value, object, RECORD_FIELDS + offset(field.index));
        }
        record
    }

    /// Hot code takes the record from a free list, unless the list is empty or the cycle collector must track it.
    fn allocate(&mut self, shape: ShapeId, index: E::Value, count: E::Value) -> E::Value {
        let Some(list) = heap::free_list(self.record_bytes(shape) as usize).filter(|_| self.is_hot) else {
            return self.helper_that_can_trap(Helper::Allocate, &[index, count]);
        };
        let (slow, join) = (self.block(&[], false), self.block(&[Ty::Word], false));
        let shape_word = offset(store::shape_word(self.scope.symbols, shape));
        let length = self.e.load(Ty::Word, Region::Constant, self.store, shape_word);
        let is_untracked = self.compare_word(Comparison::Ne, length, 0);
        self.require(is_untracked, slow);
        let heap = self.e.load(Ty::Word, Region::Constant, self.store, offset(store::HEAP));
        let object = self.e.load(Ty::Word, Region::Runtime, heap, list);
        let is_free = self.compare_word(Comparison::Ne, object, 0);
        self.require(is_free, slow);

        let next = self.e.load(Ty::Word, Region::Runtime, object, 0);
        self.e.store(Region::Runtime, next, heap, list);
        let made = self.e.load(Ty::Word, Region::Runtime, heap, heap::MADE);
        let made = self.with_word(Binary::Add, made, 1);
        self.e.store(Region::Runtime, made, heap, heap::MADE);
        let record = self.write_header(object, length, UNWATCHED as u64, index);
        self.e.jump((join, &[record]));
        self.arm(slow, false, join, |this| Some(this.helper_that_can_trap(Helper::Allocate, &[index, count])));
        self.e.enter(join)[0]
    }

    /// Returns the record's box.
    fn write_header(&mut self, object: E::Value, length: E::Value, capacity: u64, shape: E::Value) -> E::Value {
        let header = [(COUNT, self.word(1)), (LENGTH, length), (CAPACITY, self.word(capacity)), (RECORD_SHAPE, shape)];
        header.into_iter().for_each(|(at, word)| self.e.store(Region::Runtime, word, object, at));
        self.with_word(Binary::Or, object, RECORD)
    }

    fn place_on_stack(&mut self, shape: ShapeId, index: E::Value, count: E::Value) -> E::Value {
        let (base, used) = self.locals.expect("the prologue has made room");
        self.locals = Some((base, used + self.record_bytes(shape)));
        let object = self.with_word(Binary::Add, base, used);
        self.write_header(object, count, ON_STACK, index)
    }
}
