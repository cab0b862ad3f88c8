//! Lowers operations on strings. The common cases are inline, and the others call the runtime.

use irtool_ir::{Atom, Const, Type};
use irtool_runtime::native::Helper;
use irtool_runtime::value::layout::*;

use super::{Binary, Comparison, Emitter, Lowering, Region, Ty, Unary};

/// A unit is written as a whole word, which takes the room of so many.
const UNITS_IN_WORD: u64 = 4;

impl<E: Emitter> Lowering<'_, E> {
    pub(super) fn str_len(&mut self, text: Atom) -> E::Value {
        let text = self.boxed_operand(text);
        let is_long = self.has_tag(text, TEXT, RECORD);
        self.choose(
            (is_long, Ty::Word),
            |this| this.load_from(text, LENGTH),
            |this| {
                let letters = this.with_word(Binary::ShiftRight, text, LETTER_SHIFT.into());
                this.with_word(Binary::And, letters, 1)
            },
        )
    }

    pub(super) fn str_at(&mut self, text: Atom, index: Atom) -> E::Value {
        let (text, index) = (self.boxed_operand(text), self.operand_as(index, Type::INT));
        let is_long = self.has_tag(text, TEXT, RECORD);
        let fetch = |this: &mut Self| {
            let (object, distance) = (this.address(text), this.with_word(Binary::ShiftLeft, index, 1));
            let address = this.e.binary(Binary::Add, object, distance);
            let unit = this.e.load_unit(address, TEXT_UNITS);
            this.with_word(Binary::Or, unit, LETTER)
        };
        let of_long = |this: &mut Self| {
            let length = this.load_from(text, LENGTH);
            let exists = this.e.compare(Comparison::Below, index, length);
            this.choose((exists, Ty::Word), fetch, |this| this.word(EMPTY))
        };
        self.choose((is_long, Ty::Word), of_long, |this| {
            let (is_first, empty) = (this.compare_word(Comparison::Eq, index, 0), this.word(EMPTY));
            this.e.select(is_first, text, empty)
        })
    }

    /// Goes on if the condition holds, and else to `otherwise`.
    fn require(&mut self, condition: E::Value, otherwise: E::Block) {
        let next = self.block(&[], false);
        self.e.branch(condition, (next, &[]), (otherwise, &[]));
        self.e.enter(next);
    }

    /// Adds a letter in place to text that has room, and that nothing else holds.
    pub(super) fn concat(&mut self, left: Atom, right: Atom) -> E::Value {
        let (text, more) = (self.boxed_operand(left), self.boxed_operand(right));
        let is_long =
            |atom: Atom| matches!(atom, Atom::Const(Const::Str(id)) if self.scope.symbols.texts()[id].len() != 1);
        if self.cold || !self.in_loop || left.as_const().is_some() || is_long(right) {
            return self.helper_that_can_trap(Helper::Concat, &[text, more]);
        }
        let (slow, join) = (self.block(&[], false), self.block(&[Ty::Word], false));
        let unit = self.with_word(Binary::Sub, more, LETTER);
        let is_letter = self.compare_word(Comparison::Below, unit, 1 << u16::BITS);
        self.require(is_letter, slow);
        let is_long = self.has_tag(text, TEXT, RECORD);
        self.require(is_long, slow);
        let [count, length, capacity] = [COUNT, LENGTH, CAPACITY].map(|field| self.load_from(text, field));
        let is_ours = self.compare_word(Comparison::Eq, count, 1);
        self.require(is_ours, slow);
        let needed = self.with_word(Binary::Add, length, UNITS_IN_WORD);
        let has_room = self.e.compare(Comparison::Le, needed, capacity);
        self.require(has_room, slow);

        let (object, distance, zero) = (self.address(text), self.with_word(Binary::ShiftLeft, length, 1), self.word(0));
        let (end, longer) = (self.e.binary(Binary::Add, object, distance), self.with_word(Binary::Add, length, 1));
        self.e.store(Region::Runtime, unit, end, TEXT_UNITS);
        self.e.store(Region::Runtime, longer, object, LENGTH);
        (0..TEXT_FACTS).for_each(|fact| self.e.store(Region::Runtime, zero, object, TEXT_WORD_KEY + 8 * fact));
        self.e.jump((join, &[text]));
        self.arm(slow, false, join, |this| Some(this.helper_that_can_trap(Helper::Concat, &[text, more])));
        self.e.enter(join)[0]
    }

    /// Long text remembers its key, and that of a letter is the letter.
    pub(super) fn word_key(&mut self, value: Atom) -> E::Value {
        let boxed = self.boxed_operand(value);
        let (short, slow, join) = (self.block(&[], false), self.block(&[], true), self.block(&[Ty::Word], false));
        let is_long = self.has_tag(boxed, TEXT, TEXT);
        self.require(is_long, short);
        let known = self.load_from(boxed, TEXT_WORD_KEY);
        let is_known = self.compare_word(Comparison::Ne, known, 0);
        self.e.branch(is_known, (join, &[known]), (slow, &[]));

        self.e.enter(short);
        let unit = self.with_word(Binary::Sub, boxed, LETTER);
        let [is_ascii, is_digit, is_upper] = [(1, 127), (b'0', 10), (b'A', 26)].map(|(first, count)| {
            let distance = self.with_word(Binary::Sub, unit, first.into());
            self.compare_word(Comparison::Below, distance, count)
        });
        self.require(is_ascii, slow);
        let lowered = self.with_word(Binary::Or, unit, 0x20);
        let letter = self.e.select(is_upper, lowered, unit);
        let (letter, is_digit) =
            (self.with_word(Binary::ShiftLeft, letter, 56), self.e.unary(Unary::FlagToWord, is_digit));
        let mark = self.with_word(Binary::ShiftLeft, is_digit, 1);
        let key = self.e.binary(Binary::Or, letter, mark);
        self.e.jump((join, &[key]));

        self.arm(slow, true, join, |this| Some(this.helper(Helper::WordKey, &[boxed])));
        let key = self.e.enter(join)[0];
        self.drop_temporary(value, boxed);
        key
    }
}
