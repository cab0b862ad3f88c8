//! Lowers the values that [`Widths`](super::widths::Widths) holds in 32 bits or in a float's register, and converts
//! between the machine types that can hold one number.

use irtool_ir::{Atom, MemoryAccess, Op, Repr, SsaId, Type};

use super::widths::{is_half_mask, is_single_constant};
use super::{Binary, Comparison, Emitter, Lowering, Ty, Unary};

impl<E: Emitter> Lowering<'_, E> {
    /// The machine type that holds a value.
    pub(super) fn held(&self, value: SsaId) -> Ty {
        self.widths.of(value).unwrap_or_else(|| self.type_of(value.into()).repr().into())
    }

    /// An unboxed number in a machine type. For an integer, a float type holds its bits, and 32 bits its low half.
    pub(super) fn number_in(&mut self, atom: Atom, ty: Ty) -> E::Value {
        let Atom::Value(value) = atom else { return self.constant_in(atom, ty) };
        let (held, from) = (self.values[value].expect("verified: a definition comes first"), self.held(value));
        match self.type_of(atom).repr() {
            _ if from == ty => held,
            Repr::Int => self.move_bits(held, from, ty),
            Repr::Num => self.e.unary(if ty == Ty::Single { Unary::Demote } else { Unary::Promote }, held),
            // Only `never` is left, so this code never runs.
            _ => self.e.constant(ty, 0),
        }
    }

    fn constant_in(&mut self, atom: Atom, ty: Ty) -> E::Value {
        match (atom.as_num(), atom.as_int().unwrap_or_default(), ty) {
            (Some(number), _, Ty::Single) => self.e.constant(ty, (number as f32).to_bits().into()),
            (Some(number), ..) => self.float(number),
            (None, integer, Ty::Half | Ty::Single) => {
                let half = self.e.constant(Ty::Half, (integer as u32).into());
                self.move_bits(half, Ty::Half, ty)
            }
            (None, integer, _) => {
                let word = self.word(integer.cast_unsigned());
                self.move_bits(word, Ty::Word, ty)
            }
        }
    }

    fn move_bits(&mut self, bits: E::Value, from: Ty, to: Ty) -> E::Value {
        let (step, reached) = match (from, to) {
            _ if from == to => return bits,
            (Ty::Float, _) => (Unary::FloatToBits, Ty::Word),
            (Ty::Single, _) => (Unary::FloatToBits, Ty::Half),
            (Ty::Word, Ty::Float) | (Ty::Half, Ty::Single) => (Unary::BitsToFloat, to),
            (Ty::Word, _) => (Unary::LowHalf, Ty::Half),
            _ => (Unary::ZeroExtend, Ty::Word),
        };
        let bits = self.e.unary(step, bits);
        self.move_bits(bits, reached, to)
    }

    /// Lowers an operation whose result is held in `ty`, and not as its representation says.
    pub(super) fn narrow_operation(&mut self, op: Op, operands: &[Atom], ty: Ty) -> E::Value {
        match op {
            _ if let Some(load) = MemoryAccess::by(op, operands) => self.load_memory(load, ty),
            Op::ToBits | Op::ToBits32 => self.encode(operands[0], ty),
            Op::Select => {
                let [if_true, if_false] = [operands[0], operands[1]].map(|atom| self.number_in(atom, ty));
                let condition = self.operand_as(operands[2], Type::BOOL);
                self.e.select(condition, if_true, if_false)
            }
            _ if ty == Ty::Half => self.half_operation(op, operands),
            _ => self.single_operation(op, operands),
        }
    }

    /// The low half of an integer. That of a 32-bit extension is taken from its operand.
    fn half(&mut self, atom: Atom) -> E::Value {
        let source = self.widths.as_signed_half(self.scope.function, atom);
        self.number_in(source.unwrap_or(atom), Ty::Half)
    }

    fn half_operation(&mut self, op: Op, operands: &[Atom]) -> E::Value {
        let machine_op = match (op, operands) {
            (Op::BitAnd, &[value, mask]) if is_half_mask(mask) => return self.half(value),
            (Op::Neg, &[value]) => return self.half_operation(Op::Sub, &[0.into(), value]),
            (Op::SignExtend, &[value, bits]) => {
                let (half, bits) = (self.half(value), bits.as_int().expect("the count is a constant") as u32);
                return if bits == 32 { half } else { self.e.unary(Unary::SignExtend(bits, Ty::Half), half) };
            }
            (_, &[dividend, divisor]) if op.is_division() => {
                let (a, b) = (self.half(dividend), self.half(divisor));
                return self.divide_ints(op, [a, b], divisor, Ty::Half);
            }
            (Op::Add, _) => Binary::Add,
            (Op::Sub, _) => Binary::Sub,
            (Op::Mul, _) => Binary::Mul,
            (Op::BitAnd, _) => Binary::And,
            (Op::BitOr, _) => Binary::Or,
            (Op::BitXor, _) => Binary::Xor,
            (Op::ShiftLeft, _) => Binary::ShiftLeft,
            (Op::ShiftRight, _) => Binary::ShiftRightSigned,
            (Op::ShiftRightUnsigned, _) => Binary::ShiftRight,
            (Op::Rotate32, _) => Binary::Rotate,
            _ => unreachable!("{op:?} has no 32-bit form"),
        };
        let is_shift = matches!(op, Op::ShiftLeft | Op::ShiftRight | Op::ShiftRightUnsigned);
        let right = match self.scope.function.made_by(operands[1]) {
            Some((Op::BitAnd, &[count, mask])) if is_shift && mask == 31.into() => count,
            _ => operands[1],
        };
        let (a, b) = (self.half(operands[0]), self.half(right));
        self.e.binary(machine_op, a, b)
    }

    pub(super) fn single_operation(&mut self, op: Op, operands: &[Atom]) -> E::Value {
        let a = self.number_in(operands[0], Ty::Single);
        let machine_op = match op {
            Op::ToSingle | Op::FromBits32 => return a,
            Op::Neg => return self.e.unary(Unary::FloatNeg, a),
            Op::Abs => return self.e.unary(Unary::Abs, a),
            Op::Floor => return self.e.unary(Unary::Floor, a),
            Op::Ceil => return self.e.unary(Unary::Ceil, a),
            Op::Trunc => return self.e.unary(Unary::Trunc, a),
            Op::RoundEven => return self.e.unary(Unary::RoundEven, a),
            Op::Sqrt => return self.e.unary(Unary::Sqrt, a),
            Op::CopySign => return self.copy_sign(operands[0], operands[1], Ty::Single),
            Op::Add => Binary::FloatAdd,
            Op::Sub => Binary::FloatSub,
            Op::Mul => Binary::FloatMul,
            Op::Div => Binary::FloatDiv,
            Op::Min => Binary::Min,
            Op::Max => Binary::Max,
            _ => unreachable!("{op:?} has no single-precision form"),
        };
        let b = self.number_in(operands[1], Ty::Single);
        self.e.binary(machine_op, a, b)
    }

    /// Compares two numbers in 32 bits, if that gives the same result and saves extending them.
    pub(super) fn narrow_comparison(&mut self, how: Comparison, left: Atom, right: Atom) -> Option<E::Value> {
        let (function, widths, both) = (self.scope.function, &self.widths, [left, right]);
        if self.type_of(left).repr() == Repr::Num {
            let is_single = |atom: Atom| widths.is(atom, Ty::Single) || is_single_constant(atom);
            let are_singles = both.into_iter().all(is_single) && both.iter().any(|atom| atom.as_value().is_some());
            let [a, b] = are_singles.then(|| both.map(|atom| self.number_in(atom, Ty::Single)))?;
            return Some(self.e.compare(how, a, b));
        }
        let is_extended =
            |atom: Atom| widths.is(atom, Ty::Half) || matches!(function.made_by(atom), Some((Op::SignExtend, _)));
        // Sign extension keeps both the signed and the unsigned order, and zero extension only the unsigned.
        let are_signed = both.iter().all(|&atom| widths.as_signed_half(function, atom).is_some());
        let are_unsigned = both.iter().all(|&atom| widths.is_unsigned_half(atom));
        let ignores_sign = matches!(how, Comparison::Eq | Comparison::Ne | Comparison::Below);
        if !both.into_iter().any(is_extended) || !(are_signed || (are_unsigned && ignores_sign)) {
            return None;
        }
        let [a, b] = both.map(|atom| self.half(atom));
        Some(self.e.compare(how, a, b))
    }
}
