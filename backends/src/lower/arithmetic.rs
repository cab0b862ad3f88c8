//! Lowers arithmetic and comparisons.

use irtool_ir::{Atom, Const, Op, Repr, Type};
use irtool_runtime::native::Helper;

use super::{Binary, Comparison, Emitter, Lowering, Ty, Unary};

impl<E: Emitter> Lowering<'_, E> {
    pub(super) fn unary(&mut self, op: Unary, typ: Type, operand: Atom) -> E::Value {
        let operand = self.operand_as(operand, typ);
        self.e.unary(op, operand)
    }

    pub(super) fn binary(&mut self, op: Binary, typ: Type, left: Atom, right: Atom) -> E::Value {
        let (a, b) = (self.operand_as(left, typ), self.operand_as(right, typ));
        self.e.binary(op, a, b)
    }

    fn is_int(&self, operand: Atom) -> bool {
        self.type_of(operand).repr() == Repr::Int
    }

    pub(super) fn arithmetic(&mut self, on_ints: Binary, on_nums: Binary, left: Atom, right: Atom) -> E::Value {
        match self.is_int(left) {
            true => self.binary(on_ints, Type::INT, left, right),
            false => self.binary(on_nums, Type::NUM, left, right),
        }
    }

    pub(super) fn compare(&mut self, how: Comparison, left: Atom, right: Atom) -> E::Value {
        if let Some(flag) = self.narrow_comparison(how, left, right) {
            return flag;
        }
        let typ = if self.is_int(left) { Type::INT } else { Type::NUM };
        let (a, b) = (self.operand_as(left, typ), self.operand_as(right, typ));
        self.e.compare(how, a, b)
    }

    pub(super) fn select(&mut self, if_true: Atom, if_false: Atom, condition: Atom, result: Type) -> E::Value {
        let (a, b) = (self.operand_as(if_true, result), self.operand_as(if_false, result));
        let condition = self.operand_as(condition, Type::BOOL);
        self.e.select(condition, a, b)
    }

    pub(super) fn negate(&mut self, operand: Atom) -> E::Value {
        match self.is_int(operand) {
            true => self.binary(Binary::Sub, Type::INT, 0.into(), operand),
            false => self.unary(Unary::FloatNeg, Type::NUM, operand),
        }
    }

    pub(super) fn multiply(&mut self, left: Atom, right: Atom) -> E::Value {
        // Adding a double to itself is faster than multiplying it by two, and Cranelift does not make that change.
        if left == 2.0.into() {
            self.binary(Binary::FloatAdd, Type::NUM, right, right)
        } else if right == 2.0.into() {
            self.binary(Binary::FloatAdd, Type::NUM, left, left)
        } else {
            self.arithmetic(Binary::Mul, Binary::FloatMul, left, right)
        }
    }

    pub(super) fn round(&mut self, operand: Atom) -> E::Value {
        let number = self.operand_as(operand, Type::NUM);
        let (up, half, one) = (self.e.unary(Unary::Ceil, number), self.float(0.5), self.float(1.0));
        let (middle, down) = (self.e.binary(Binary::FloatSub, up, half), self.e.binary(Binary::FloatSub, up, one));
        let is_nearer_down = self.e.compare(Comparison::Gt, middle, number);
        self.e.select(is_nearer_down, down, up)
    }

    pub(super) fn rotate32(&mut self, value: Atom, count: Atom) -> E::Value {
        let half = self.narrow_operation(Op::Rotate32, &[value, count], Ty::Half);
        self.e.unary(Unary::ZeroExtend, half)
    }

    pub(super) fn extend_sign(&mut self, value: Atom, bits: Atom) -> E::Value {
        if let Some(bits @ (8 | 16 | 32)) = bits.as_int() {
            let half = self.number_in(value, Ty::Half);
            return self.e.unary(Unary::SignExtend(bits as u32, Ty::Word), half);
        }
        let (value, dropped) = (self.operand_as(value, Type::INT), self.negate(bits));
        let raised = self.e.binary(Binary::ShiftLeft, value, dropped);
        self.e.binary(Binary::ShiftRightSigned, raised, dropped)
    }

    /// Lowers any operation for which [`Op::is_division`] holds.
    pub(super) fn divide(&mut self, op: Op, dividend: Atom, divisor: Atom) -> E::Value {
        match op {
            _ if self.is_int(dividend) => {
                let words = [dividend, divisor].map(|atom| self.operand_as(atom, Type::INT));
                self.divide_ints(op, words, divisor, Ty::Word)
            }
            Op::Div => self.binary(Binary::FloatDiv, Type::NUM, dividend, divisor),
            _ => self.remainder_of_nums(dividend, divisor),
        }
    }

    /// Divides `a` by `b`, which holds the divisor. Both are of type `ty`.
    pub(super) fn divide_ints(&mut self, op: Op, [a, b]: [E::Value; 2], divisor: Atom, ty: Ty) -> E::Value {
        let machine_op = match op {
            Op::Div => Binary::Div,
            Op::Rem => Binary::Rem,
            Op::DivUnsigned => Binary::DivUnsigned,
            _ => Binary::RemUnsigned,
        };
        let plain = |this: &mut Self| this.e.binary(machine_op, a, b);
        if matches!(divisor, Atom::Const(Const::Int(known)) if known != 0 && known != -1) {
            return plain(self);
        }
        let zero = self.number_in(0.into(), ty);
        let is_zero = self.e.compare(Comparison::Eq, b, zero);
        self.trap_if(is_zero, |this| this.helper(Helper::DivisionByZero, &[]));
        if matches!(op, Op::DivUnsigned | Op::RemUnsigned) {
            return plain(self);
        }
        // The hardware faults on the least integer over -1, where we wrap.
        let minus_one = self.number_in((-1).into(), ty);
        let is_safe = self.e.compare(Comparison::Ne, b, minus_one);
        self.choose((is_safe, ty), plain, |this| if op == Op::Div { this.e.binary(Binary::Sub, zero, a) } else { zero })
    }

    /// A remainder is always exactly representable. So if `x - q * y`, rounded only once, lies in `0..y` for a whole
    /// `q`, it is the remainder. That fails only where the division has rounded past a whole number.
    fn remainder_of_nums(&mut self, dividend: Atom, divisor: Atom) -> E::Value {
        let (a, b) = (self.operand_as(dividend, Type::NUM), self.operand_as(divisor, Type::NUM));
        let is_unsigned = self.type_of(dividend).is_within(Type::UNSIGNED);
        let (x, y) = (if is_unsigned { a } else { self.e.unary(Unary::Abs, a) }, self.e.unary(Unary::Abs, b));
        let divisor = divisor.as_num().map(f64::abs).filter(|size| (1.0..1e300).contains(size));
        let is_exact = divisor.is_some_and(|size| size.to_bits() << 12 == 0);
        let ratio = match divisor {
            // Rounded up, so that a multiple of the divisor does not come out just short.
            Some(size) => {
                let reciprocal = self.float(if is_exact { size.recip() } else { size.recip().next_up() });
                self.e.binary(Binary::FloatMul, x, reciprocal)
            }
            None => self.e.binary(Binary::FloatDiv, x, y),
        };
        let (quotient, minus_y) = (self.e.unary(Unary::Floor, ratio), self.e.unary(Unary::FloatNeg, y));
        let rest = self.e.fused_multiply_add(quotient, minus_y, x);
        let signed = if is_unsigned { rest } else { self.e.binary(Binary::CopySign, rest, a) };
        if is_exact {
            return signed;
        }

        let (slow, join) = (self.block(&[], true), self.block(&[Ty::Float], false));
        // Doubles without a sign are ordered as their bits are.
        let (rest, y) = (self.boxed(rest, Type::NUM), self.boxed(y, Type::NUM));
        let is_in_range = self.e.compare(Comparison::Below, rest, y);
        self.e.branch(is_in_range, (join, &[signed]), (slow, &[]));
        self.arm(slow, true, join, |this| {
            let words = [this.boxed(a, Type::NUM), this.boxed(b, Type::NUM)];
            let boxed = this.helper(Helper::Rem, &words);
            Some(this.unbox(boxed, Type::NUM))
        });
        self.e.enter(join)[0]
    }
}
