//! Lowers the conversions between numbers and other values. Hot code converts booleans, letters and strings whose
//! number is known without a call.

use irtool_ir::{Atom, Repr, Type};
use irtool_runtime::native::Helper;
use irtool_runtime::value::layout::*;

use super::{Binary, Comparison, Emitter, Lowering, Region, Ty, Unary};

const ZERO_DIGIT: u64 = LETTER + b'0' as u64;

/// The sum of this and a double below 2^51 in magnitude has no fraction, and has the nearest integer in its low bits.
const BIAS: f64 = 1.5 * (1_u64 << 52) as f64;

/// The whole number nearest to a double below 2^51 in magnitude. For any other double, `integer` is beyond that range.
struct Rounded<E: Emitter> {
    integer: E::Value,
    double: E::Value,
}

impl<E: Emitter> Lowering<'_, E> {
    /// The operation `to_int`.
    pub(super) fn truncate(&mut self, number: Atom) -> E::Value {
        if !self.type_of(number).is_within(Type::WHOLE) {
            return self.unary(Unary::FloatToInt, Type::NUM, number);
        }
        let number = self.operand_as(number, Type::NUM);
        self.round_by_bias(number).integer
    }

    /// This needs neither a branch nor a conversion instruction, which is slow and depends on its target register.
    fn round_by_bias(&mut self, number: E::Value) -> Rounded<E> {
        let bias = self.float(BIAS);
        let sum = self.e.binary(Binary::FloatAdd, number, bias);
        let bits = self.e.unary(Unary::FloatToBits, sum);
        Rounded {
            integer: self.with_word(Binary::Sub, bits, BIAS.to_bits()),
            double: self.e.binary(Binary::FloatSub, sum, bias),
        }
    }

    /// Whether a box, which reads as `number`, holds a whole double. `wanted` is `natural` or `whole`.
    pub(super) fn is_whole(&mut self, boxed: E::Value, number: E::Value, wanted: Type) -> E::Value {
        let limit = Type::WHOLE_LIMIT as u64;
        let Rounded { integer, double } = self.round_by_bias(number);
        let bits = self.boxed(double, Type::NUM);
        // Both this and the excess are 0 if all is well, so one branch tests the two.
        let error = self.e.binary(Binary::Sub, bits, boxed);
        let excess = if wanted == Type::NATURAL {
            self.with_word(Binary::ShiftRight, integer, limit.ilog2().into())
        } else {
            // The first sum is below twice the limit unless the integer is too small, and the second unless it is too
            // large.
            let [first, second] = [limit - 1, limit].map(|offset| self.with_word(Binary::Add, integer, offset));
            let both = self.e.binary(Binary::Or, first, second);
            self.with_word(Binary::ShiftRight, both, (2 * limit).ilog2().into())
        };
        let faults = self.e.binary(Binary::Or, error, excess);
        self.compare_word(Comparison::Eq, faults, 0)
    }

    /// The operation `to_num`.
    pub(super) fn read_as_number(&mut self, atom: Atom, fallback: Atom) -> E::Value {
        let typ = self.type_of(atom);
        self.convert_unless_ordered(atom, |this| {
            // A blank string is 0, so `numeric` will do only if that cannot be told from the fallback.
            if typ.overlaps(Type::STR) && fallback != 0.0.into() {
                let words = [this.boxed_operand(atom), this.boxed_operand(fallback)];
                let boxed = this.helper(Helper::ToNum, &words);
                return this.unbox(boxed, Type::NUM);
            }
            let fallback = this.operand_as(fallback, Type::NUM);
            if !typ.overlaps(Type::BOOL.or(Type::INT).or(Type::TEXT)) {
                return fallback;
            }
            this.read_other_kind(atom, Some(fallback))
        })
    }

    pub(super) fn numeric(&mut self, atom: Atom) -> E::Value {
        if self.type_of(atom).repr() == Repr::Num {
            return self.operand(atom);
        }
        self.convert_unless_ordered(atom, |this| this.read_other_kind(atom, None))
    }

    /// Converts an unboxed integer or boolean, or an ordered double. It leaves any other value to `convert`.
    fn convert_unless_ordered(&mut self, atom: Atom, convert: impl FnOnce(&mut Self) -> E::Value) -> E::Value {
        let typ = self.type_of(atom);
        let value = self.operand(atom);
        match typ.repr() {
            Repr::Int => self.e.unary(Unary::IntToFloat, value),
            Repr::Bool => {
                let bit = self.e.unary(Unary::FlagToWord, value);
                self.e.unary(Unary::IntToFloat, bit)
            }
            _ if !typ.overlaps(Type::NUM) => convert(self),
            _ => {
                let number = self.operand_as(atom, Type::NUM);
                let is_ordered = self.is(atom, Type::ORDERED);
                self.choose((is_ordered, Ty::Float), |_| number, convert)
            }
        }
    }

    /// The operation `numeric` on a value that is no ordered double, with `fallback` in place of NaN.
    fn read_other_kind(&mut self, atom: Atom, fallback: Option<E::Value>) -> E::Value {
        let typ = self.type_of(atom);
        let boxed = self.boxed_operand(atom);
        let replace_nan = |this: &mut Self, number: E::Value| {
            let number = this.unbox(number, Type::NUM);
            let Some(fallback) = fallback else { return number };
            let is_ordered = this.e.compare(Comparison::Ordered, number, number);
            this.e.select(is_ordered, number, fallback)
        };
        let may_be_long = typ.overlaps(Type::TEXT) && self.may_be_on_heap(atom);
        if typ.overlaps(Type::INT) || (may_be_long && !self.is_hot) {
            let number = self.helper(Helper::Numeric, &[boxed]);
            return replace_nan(self, number);
        }
        let otherwise = fallback.unwrap_or_else(|| self.float(f64::NAN));
        let join = self.block(&[Ty::Float], false);
        if typ.overlaps(Type::TEXT) {
            // The letters come first, since they are what is converted most often.
            self.read_small_number(boxed, ZERO_DIGIT, 10, join);
        }
        if may_be_long {
            let (on_heap, inline) = (self.block(&[], false), self.block(&[], false));
            let is_on_heap = self.has_tag(boxed, TEXT, TEXT);
            self.e.branch(is_on_heap, (on_heap, &[]), (inline, &[]));
            self.arm(on_heap, false, join, |this| {
                let number = this.remembered_number(boxed);
                Some(replace_nan(this, number))
            });
            self.e.enter(inline);
        }
        if typ.overlaps(Type::BOOL) {
            self.read_small_number(boxed, FALSE, 2, join);
        }
        self.e.jump((join, &[otherwise]));
        self.e.enter(join)[0]
    }

    /// If the box is one of the `count` that start at `zero`, jumps to `join` with its distance from `zero`.
    fn read_small_number(&mut self, boxed: E::Value, zero: u64, count: u64, join: E::Block) {
        let distance = self.with_word(Binary::Sub, boxed, zero);
        let is_in_range = self.compare_word(Comparison::Below, distance, count);
        let (found, next) = (self.block(&[], false), self.block(&[], false));
        self.e.branch(is_in_range, (found, &[]), (next, &[]));
        self.arm(found, false, join, |this| Some(this.e.unary(Unary::IntToFloat, distance)));
        self.e.enter(next);
    }

    /// The bits of the operation `numeric` on a string on the heap.
    fn remembered_number(&mut self, text: E::Value) -> E::Value {
        let object = self.address(text);
        let inverted = self.e.load(Ty::Word, Region::Runtime, object, TEXT_NUMERIC);
        let is_known = self.compare_word(Comparison::Ne, inverted, 0);
        let invert = |this: &mut Self| {
            let ones = this.word(u64::MAX);
            this.e.binary(Binary::Sub, ones, inverted)
        };
        self.choose((is_known, Ty::Word), invert, |this| this.helper(Helper::Numeric, &[text]))
    }

    /// The operation `to_str`.
    pub(super) fn read_as_text(&mut self, value: Atom) -> E::Value {
        let typ = self.type_of(value);
        let boxed = self.boxed_operand(value);
        let join = self.block(&[Ty::Word], false);
        if typ.overlaps(Type::STR) {
            let is_text = self.is(value, Type::STR);
            let other = self.block(&[], false);
            self.e.branch(is_text, (join, &[boxed]), (other, &[]));
            self.e.enter(other);
        }
        if self.is_hot && typ.overlaps(Type::NATURAL) {
            self.spell_digit(value, join);
        }
        let slow = self.block(&[], typ.overlaps(Type::STR));
        self.e.jump((slow, &[]));
        self.arm(slow, typ.overlaps(Type::STR), join, |this| Some(this.helper_that_can_trap(Helper::ToStr, &[boxed])));
        self.e.enter(join)[0]
    }

    /// If the value is a whole number from 0 to 9, jumps to `join` with its letter.
    fn spell_digit(&mut self, value: Atom, join: E::Block) {
        let number = self.operand_as(value, Type::NUM);
        let Rounded { integer: digit, double } = self.round_by_bias(number);
        let other = self.block(&[], false);
        let is_small = self.compare_word(Comparison::Below, digit, 10);
        self.require(is_small, other);
        if !self.type_of(value).is_within(Type::WHOLE) {
            let is_whole = self.e.compare(Comparison::Eq, double, number);
            self.require(is_whole, other);
        }
        let letter = self.with_word(Binary::Add, digit, ZERO_DIGIT);
        self.e.jump((join, &[letter]));
        self.e.enter(other);
    }
}
