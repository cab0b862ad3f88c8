//! Lowers operations on strings. The common cases are inline, and the others call the runtime.

use irtool_ir::{Atom, Const, Type};
use irtool_runtime::native::Helper;
use irtool_runtime::text::NO_WORD;
use irtool_runtime::value::layout::*;
use irtool_runtime::{Value, store};

use super::{Binary, Comparison, Emitter, Lowering, Region, Ty, offset};

/// A unit is written as a whole word, which takes the room of so many.
const UNITS_IN_WORD: u64 = 4;

/// A letter that is to be added to an unshared string on the heap.
struct Extension<E: Emitter> {
    text: E::Value,
    unit: E::Value,
    length: E::Value,
    /// Where to go if the string has no room.
    slow: E::Block,
}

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

    fn unit_address(&mut self, text: E::Value, index: E::Value) -> E::Value {
        let units = self.load_from(text, TEXT_UNITS);
        let distance = self.with_word(Binary::ShiftLeft, index, 1);
        self.e.binary(Binary::Add, units, distance)
    }

    pub(super) fn str_at(&mut self, text: Atom, index: Atom) -> E::Value {
        let (text, index) = (self.boxed_operand(text), self.operand_as(index, Type::INT));
        let is_long = self.has_tag(text, TEXT, RECORD);
        let fetch = |this: &mut Self| {
            let address = this.unit_address(text, index);
            let unit = this.e.load_unit(address, 0);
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

    pub(super) fn concat(&mut self, text: Atom, more: Atom) -> E::Value {
        self.extend(Helper::Concat, text, more, |this, Extension { text, unit, length, slow }| {
            let capacity = this.load_from(text, CAPACITY);
            let needed = this.with_word(Binary::Add, length, UNITS_IN_WORD);
            let has_room = this.e.compare(Comparison::Le, needed, capacity);
            this.require(has_room, slow);
            let end = this.unit_address(text, length);
            this.e.store(Region::Runtime, unit, end, 0);
        })
    }

    pub(super) fn prepend(&mut self, text: Atom, more: Atom) -> E::Value {
        self.extend(Helper::Prepend, text, more, |this, Extension { text, unit, slow, .. }| {
            let capacity = this.load_from(text, CAPACITY);
            let has_buffer = this.compare_word(Comparison::Ne, capacity, 0);
            this.require(has_buffer, slow);
            let object = this.address(text);
            let units = this.load_from(text, TEXT_UNITS);
            let offset = this.e.binary(Binary::Sub, units, object);
            let has_room = this.compare_word(Comparison::Ge, offset, TEXT_BUFFER as u64 + 2 * UNITS_IN_WORD);
            this.require(has_room, slow);

            let in_high_bytes = this.with_word(Binary::ShiftLeft, unit, 48);
            this.e.store(Region::Runtime, in_high_bytes, units, -8);
            let first = this.with_word(Binary::Sub, units, 2);
            this.e.store(Region::Runtime, first, object, TEXT_UNITS);
            let capacity = this.with_word(Binary::Add, capacity, 1);
            this.e.store(Region::Runtime, capacity, object, CAPACITY);
        })
    }

    /// Hot code adds a letter in place to a string that nothing else holds, if `write` finds room for the letter. All
    /// other cases call the helper.
    fn extend(
        &mut self,
        helper: Helper,
        text: Atom,
        more: Atom,
        write: impl FnOnce(&mut Self, Extension<E>),
    ) -> E::Value {
        let is_long = matches!(more, Atom::Const(Const::Str(id)) if self.scope.symbols.texts()[id].len() != 1);
        let may_fit = self.is_hot && text.as_const().is_none() && !is_long;
        let (text, more) = (self.boxed_operand(text), self.boxed_operand(more));
        if !may_fit {
            return self.helper_that_can_trap(helper, &[text, more]);
        }
        let (slow, join) = (self.block(&[], false), self.block(&[Ty::Word], false));
        let unit = self.with_word(Binary::Sub, more, LETTER);
        let is_letter = self.compare_word(Comparison::Below, unit, 1 << u16::BITS);
        self.require(is_letter, slow);
        let is_on_heap = self.has_tag(text, TEXT, RECORD);
        self.require(is_on_heap, slow);
        let count = self.load_from(text, COUNT);
        let is_unshared = self.compare_word(Comparison::Eq, count, 1);
        self.require(is_unshared, slow);

        let length = self.load_from(text, LENGTH);
        write(self, Extension { text, unit, length, slow });
        let object = self.address(text);
        let longer = self.with_word(Binary::Add, length, 1);
        self.e.store(Region::Runtime, longer, object, LENGTH);
        let zero = self.word(0);
        (0..TEXT_FACTS).for_each(|fact| self.e.store(Region::Runtime, zero, object, TEXT_WORD_KEY + 8 * fact));
        self.e.jump((join, &[text]));
        self.arm(slow, false, join, |this| Some(this.helper_that_can_trap(helper, &[text, more])));
        self.e.enter(join)[0]
    }

    /// A key that a string on the heap remembers in a field, or else has the helper compute. `of_other` makes the key of
    /// any other box.
    fn remembered_key(
        &mut self,
        value: Atom,
        field: i32,
        helper: Helper,
        of_other: impl FnOnce(&mut Self, E::Value) -> E::Value,
    ) -> E::Value {
        let boxed = self.boxed_operand(value);
        let (other, join) = (self.block(&[], false), self.block(&[Ty::Word], false));
        if self.may_be_on_heap(value) {
            let unknown = self.block(&[], true);
            let is_on_heap = self.has_tag(boxed, TEXT, TEXT);
            self.require(is_on_heap, other);
            let remembered = self.load_from(boxed, field);
            let is_known = self.compare_word(Comparison::Ne, remembered, 0);
            self.e.branch(is_known, (join, &[remembered]), (unknown, &[]));
            self.arm(unknown, true, join, |this| Some(this.helper(helper, &[boxed])));
        } else {
            self.e.jump((other, &[]));
        }
        self.arm(other, false, join, |this| Some(of_other(this, boxed)));
        let key = self.e.enter(join)[0];
        self.drop_temporary(value, boxed);
        key
    }

    pub(super) fn str_key(&mut self, value: Atom) -> E::Value {
        self.remembered_key(value, TEXT_STR_KEY, Helper::StrKey, |this, boxed| {
            let unit = this.with_word(Binary::Sub, boxed, LETTER);
            let is_letter = this.compare_word(Comparison::Below, unit, 1 << u16::BITS);
            let is_empty = this.compare_word(Comparison::Eq, boxed, EMPTY);
            let above_nul = this.with_word(Binary::Sub, unit, 1);
            let is_packed = this.compare_word(Comparison::Below, above_nul, 0x7f);
            let [of_empty, of_no_string, of_unpacked] = [0, -1, -2].map(|key: i64| this.word(key.cast_unsigned()));
            let of_no_letter = this.e.select(is_empty, of_empty, of_no_string);
            let of_letter = this.e.select(is_packed, unit, of_unpacked);
            this.e.select(is_letter, of_letter, of_no_letter)
        })
    }

    pub(super) fn word_key(&mut self, value: Atom) -> E::Value {
        self.remembered_key(value, TEXT_WORD_KEY, Helper::WordKey, Self::word_key_of_other)
    }

    /// The store has a table of the letters' keys.
    fn word_key_of_other(&mut self, boxed: E::Value) -> E::Value {
        let unit = self.with_word(Binary::Sub, boxed, LETTER);
        let is_ascii = self.compare_word(Comparison::Below, unit, store::LETTER_KEYS as u64);
        let look_up = |this: &mut Self| {
            let distance = this.with_word(Binary::ShiftLeft, unit, 3);
            let entry = this.e.binary(Binary::Add, this.store, distance);
            this.e.load(Ty::Word, Region::Runtime, entry, offset(store::letter_keys_word(this.scope.symbols)))
        };
        self.choose((is_ascii, Ty::Word), look_up, |this| {
            let is_empty = this.compare_word(Comparison::Eq, boxed, EMPTY);
            let [of_empty, no_word] = [Value::EMPTY.word_key(), NO_WORD].map(|key| this.word(key.cast_unsigned()));
            this.e.select(is_empty, of_empty, no_word)
        })
    }
}
