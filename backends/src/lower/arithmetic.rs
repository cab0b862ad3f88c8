//! Lowers arithmetic and comparisons.

use irtool_ir::{Atom, Const, Repr, Type};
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
        let typ = if self.is_int(left) { Type::INT } else { Type::NUM };
        let (a, b) = (self.operand_as(left, typ), self.operand_as(right, typ));
        self.e.compare(how, a, b)
    }

    pub(super) fn select(&mut self, if_true: Atom, if_false: Atom, condition: Atom) -> E::Value {
        let (a, b) = (self.operand(if_true), self.operand(if_false));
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

    pub(super) fn shift_right(&mut self, left: Atom, right: Atom) -> E::Value {
        let (a, b) = (self.operand_as(left, Type::INT), self.operand_as(right, Type::INT));
        let distance = self.with_word(Binary::And, b, 63);
        self.e.binary(Binary::ShiftRightSigned, a, distance)
    }

    pub(super) fn divide(&mut self, dividend: Atom, divisor: Atom) -> E::Value {
        match self.is_int(dividend) {
            true => self.divide_ints(Binary::Div, dividend, divisor),
            false => self.binary(Binary::FloatDiv, Type::NUM, dividend, divisor),
        }
    }

    pub(super) fn remainder(&mut self, dividend: Atom, divisor: Atom) -> E::Value {
        match self.is_int(dividend) {
            true => self.divide_ints(Binary::Rem, dividend, divisor),
            false => self.remainder_of_nums(dividend, divisor),
        }
    }

    /// `op` is the machine's division or remainder.
    fn divide_ints(&mut self, op: Binary, dividend: Atom, divisor: Atom) -> E::Value {
        let (a, b) = (self.operand_as(dividend, Type::INT), self.operand_as(divisor, Type::INT));
        let plain = |this: &mut Self| this.e.binary(op, a, b);
        if matches!(divisor, Atom::Const(Const::Int(known)) if known != 0 && known != -1) {
            return plain(self);
        }
        let is_zero = self.compare_word(Comparison::Eq, b, 0);
        self.trap_if(is_zero, |this| this.helper(Helper::DivisionByZero, &[]));
        // The hardware faults on the least integer over -1, where we wrap.
        let is_safe = self.compare_word(Comparison::Ne, b, u64::MAX);
        self.choose((is_safe, Ty::Word), plain, |this| {
            let zero = this.word(0);
            if op == Binary::Div { this.e.binary(Binary::Sub, zero, a) } else { zero }
        })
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
