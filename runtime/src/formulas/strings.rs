//! Strings in formulas. A string is one word, so equality is exact, but most functions of strings are uninterpreted.

use std::rc::Rc;

use super::{Sort, Term, Terms};
use crate::ops::MAX_TEXT;
use crate::{Value, cast};

/// `str_key` packs each character of a short string into this many bits.
const PACKED_BITS: u32 = 7;

impl Terms {
    /// The word of a constant string. The uninterpreted functions of strings get their true values for it.
    pub(super) fn text(&self, text: &Value) -> Term {
        let units: Rc<[u16]> = text.as_str().expect("a string").into();
        let known = self.0.borrow().text_indices.get(&units).copied();
        let index = known.unwrap_or_else(|| self.0.borrow().texts.len());
        let word = self.word(if text.str_key() >= 0 { text.str_key() } else { -1 - index as i64 });
        if known.is_none() {
            self.tabulate("str_len", word, self.word(units.len() as i64));
            self.tabulate("word_key", word, self.word(text.word_key()));
            self.tabulate("numeric", word, self.double(cast::numeric(text)));
            self.tabulate("to_num", word, self.double(cast::to_num(text)));
            let tables = &mut *self.0.borrow_mut();
            tables.texts.push(units.clone());
            tables.text_indices.insert(units, index);
        }
        word
    }

    /// A string that a word stands for.
    pub(super) fn text_of_word(&self, word: i64) -> Value {
        if word >= 0 {
            let rests =
                std::iter::successors(Some(word), |rest| Some(rest >> PACKED_BITS)).take_while(|&rest| rest > 0);
            return rests.map(|rest| (rest % (1 << PACKED_BITS)) as u16).collect::<Vec<_>>().as_slice().into();
        }
        match self.0.borrow().texts.get(!word as usize) {
            Some(units) => units[..].into(),
            None => format!("a long string {}", !word).as_str().into(),
        }
    }

    /// An uninterpreted function of one string, which is exact on the empty string and on every constant.
    pub(super) fn of_text(&self, sort: Sort, name: &str, text: Term) -> Term {
        self.text(&Value::EMPTY);
        self.unknown(sort, name, &[text])
    }

    pub(super) fn text_length(&self, text: Term) -> Term {
        let length = self.of_text(Sort::Word, "str_len", text);
        let is_empty = self.equal(text, self.word(0));
        self.note(length, self.or(is_empty, self.is_between(length, 1, MAX_TEXT as i64)));
        length
    }

    pub(super) fn text_key(&self, text: Term) -> Term {
        let is_packed = self.test("bvsle", &[self.word(0), text]);
        self.ite(is_packed, text, self.builtin(Sort::Word, "bvnot", &[self.text_length(text)]))
    }

    /// A string that is not empty, and of which nothing else is known.
    pub(super) fn some_text(&self, name: &str, operands: &[Term]) -> Term {
        let text = self.unknown(Sort::Word, name, operands);
        self.note(text, self.not(self.equal(text, self.word(0))));
        text
    }

    pub(super) fn concatenation(&self, left: Term, right: Term) -> Term {
        let is_empty = |text| self.equal(text, self.word(0));
        self.ite(is_empty(left), right, self.ite(is_empty(right), left, self.some_text("concat", &[left, right])))
    }
}
