//! Lowers the allocation of records, on the heap or in the stack frame.

use cranelift_entity::EntityRef;
use irtool_ir::{Atom, Init, Op, ShapeId, Symbol, Type};
use irtool_runtime::native::Helper;
use irtool_runtime::value::layout::*;

use super::{Binary, Emitter, Lowering, Region, offset};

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
            _ => self.helper_that_can_trap(Helper::Allocate, &[index, count]),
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

    fn place_on_stack(&mut self, shape: ShapeId, index: E::Value, count: E::Value) -> E::Value {
        let (base, used) = self.locals.expect("the prologue has made room");
        self.locals = Some((base, used + self.record_bytes(shape)));
        let object = self.with_word(Binary::Add, base, used);
        let header = [(COUNT, self.word(1)), (LENGTH, count), (CAPACITY, self.word(ON_STACK)), (RECORD_SHAPE, index)];
        header.into_iter().for_each(|(at, word)| self.e.store(Region::Runtime, word, object, at));
        self.with_word(Binary::Or, object, RECORD)
    }
}
