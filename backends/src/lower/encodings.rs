//! Lowers the operations that show the bits of a float, and keeps the payloads of NaNs out of sight.
//!
//! The IR has one NaN, but `from_bits` only moves bits, and hardware passes a NaN's sign and payload on. So a register may
//! hold any NaN. Arithmetic and comparisons cannot tell them apart. The NaN is made canonical only where its bits would
//! show: in `to_bits` and `copy_sign`, and wherever a double leaves a function that decodes floats, since there a payload
//! could pass for the tag of a box.

use irtool_ir::{Atom, Type};
use irtool_runtime::ops::{NAN_BITS, SINGLE_NAN_BITS};

use super::{Binary, Comparison, Emitter, Lowering, Ty, Unary};

impl<E: Emitter> Lowering<'_, E> {
    /// The float of type `ty` whose bits are the encoding of a number.
    pub(super) fn encode(&mut self, number: Atom, ty: Ty) -> E::Value {
        let float = self.number_in(number, ty);
        if !self.type_of(number).overlaps(Type::NAN) {
            return float;
        }
        // A branch is predicted, where a selection would lengthen the path from arithmetic to memory.
        let is_ordered = self.e.compare(Comparison::Ordered, float, float);
        let is_nan = self.e.unary(Unary::Not, is_ordered);
        let nan = if ty == Ty::Single { SINGLE_NAN_BITS.into() } else { NAN_BITS };
        let (replace, join) = (self.block(&[], true), self.block(&[ty], false));
        self.e.branch(is_nan, (replace, &[]), (join, &[float]));
        self.arm(replace, true, join, |this| Some(this.e.constant(ty, nan)));
        self.e.enter(join)[0]
    }

    pub(super) fn copy_sign(&mut self, magnitude: Atom, sign: Atom, ty: Ty) -> E::Value {
        let (magnitude, sign) = (self.number_in(magnitude, ty), self.encode(sign, ty));
        self.e.binary(Binary::CopySign, magnitude, sign)
    }

    /// A double of type `typ` that is safe to box, to store, or to hand to another function.
    pub(super) fn without_payload(&mut self, double: E::Value, typ: Type) -> E::Value {
        if !(self.widths.decodes_floats && typ.overlaps(Type::NAN)) {
            return double;
        }
        let is_ordered = self.e.compare(Comparison::Ordered, double, double);
        let (bits, nan) = (self.e.unary(Unary::FloatToBits, double), self.word(NAN_BITS));
        let bits = self.e.select(is_ordered, bits, nan);
        self.e.unary(Unary::BitsToFloat, bits)
    }

    /// An argument or a result, in the representation of `wanted`.
    pub(super) fn outgoing(&mut self, atom: Atom, wanted: Type) -> E::Value {
        let value = self.operand_as(atom, wanted);
        if Ty::from(wanted.repr()) == Ty::Float { self.without_payload(value, self.type_of(atom)) } else { value }
    }
}
