//! The formulas of the operations on the bits of integers, and on the signs and encodings of floats.

use super::{Sort, Term, Terms};
use crate::ops::{NAN_BITS, SINGLE_NAN_BITS};

impl Terms {
    fn on_words(&self, name: &'static str, a: Term, b: Term) -> Term {
        self.builtin(Sort::Word, name, &[a, b])
    }

    fn masked(&self, word: Term, mask: u64) -> Term {
        self.on_words("bvand", word, self.literal(Sort::Word, mask))
    }

    fn negated(&self, word: Term) -> Term {
        self.builtin(Sort::Word, "bvneg", &[word])
    }

    /// One of SMT-LIB's shifts, with the count taken modulo 64.
    pub(super) fn shift(&self, name: &'static str, word: Term, count: Term) -> Term {
        self.on_words(name, word, self.masked(count, 63))
    }

    pub(super) fn rotate(&self, word: Term, count: Term) -> Term {
        self.on_words("bvor", self.shift("bvshl", word, count), self.shift("bvlshr", word, self.negated(count)))
    }

    /// A word that holds the same half twice rotates as that half does.
    pub(super) fn rotate32(&self, word: Term, count: Term) -> Term {
        let low = self.masked(word, u32::MAX.into());
        let twice = self.on_words("bvor", low, self.on_words("bvshl", low, self.word(32)));
        self.masked(self.rotate(twice, count), u32::MAX.into())
    }

    pub(super) fn sign_extend(&self, word: Term, bits: Term) -> Term {
        let dropped = self.negated(bits);
        self.shift("bvashr", self.shift("bvshl", word, dropped), dropped)
    }

    /// Adds neighbouring fields of 1, 2, 4 and so on bits.
    pub(super) fn count_ones(&self, word: Term) -> Term {
        [1, 2, 4, 8, 16, 32].into_iter().fold(word, |sums, width: i64| {
            let lower_fields = u64::MAX / ((1 << width) + 1);
            let upper = self.on_words("bvlshr", sums, self.word(width));
            self.on_words("bvadd", self.masked(sums, lower_fields), self.masked(upper, lower_fields))
        })
    }

    pub(super) fn leading_zeros(&self, word: Term) -> Term {
        (0..64).fold(self.word(64), |fewer, bit: i64| {
            self.ite(self.equal(self.masked(word, 1 << bit), self.word(0)), fewer, self.word(63 - bit))
        })
    }

    pub(super) fn trailing_zeros(&self, word: Term) -> Term {
        (0..64).rev().fold(self.word(64), |more, bit: i64| {
            self.ite(self.equal(self.masked(word, 1 << bit), self.word(0)), more, self.word(bit))
        })
    }

    /// The first of `results` if `lesser` is less than `greater`, and otherwise the second. SMT-LIB's `fp.min` would
    /// ignore NaN, and leave the order of the zeros open.
    pub(super) fn extreme(&self, lesser: Term, greater: Term, results: [Term; 2]) -> Term {
        let is_nan = self.or(self.test("fp.isNaN", &[lesser]), self.test("fp.isNaN", &[greater]));
        let differ_in_sign = self.and(self.test("fp.isNegative", &[lesser]), self.test("fp.isPositive", &[greater]));
        let is_less = self.or(self.test("fp.lt", &[lesser, greater]), differ_in_sign);
        self.ite(is_nan, self.double(f64::NAN), self.ite(is_less, results[0], results[1]))
    }

    pub(super) fn copy_sign(&self, number: Term, sign: Term) -> Term {
        let magnitude = self.builtin(Sort::Double, "fp.abs", &[number]);
        self.ite(self.test("fp.isNegative", &[sign]), self.builtin(Sort::Double, "fp.neg", &[magnitude]), magnitude)
    }

    fn demoted(&self, number: Term) -> Term {
        self.builtin(Sort::Single, "(_ to_fp 8 24) RNE", &[number])
    }

    fn promoted(&self, single: Term) -> Term {
        self.builtin(Sort::Double, "(_ to_fp 11 53) RNE", &[single])
    }

    pub(super) fn nearest_single(&self, number: Term) -> Term {
        self.promoted(self.demoted(number))
    }

    pub(super) fn double_with_bits(&self, bits: Term) -> Term {
        self.builtin(Sort::Double, "(_ to_fp 11 53)", &[bits])
    }

    pub(super) fn single_with_bits(&self, bits: Term) -> Term {
        self.promoted(self.decoded(self.builtin(Sort::Half, "(_ extract 31 0)", &[bits])))
    }

    fn decoded(&self, half: Term) -> Term {
        self.builtin(Sort::Single, "(_ to_fp 8 24)", &[half])
    }

    /// SMT-LIB has no function from a float to its bits, so this is the word that converts to the number.
    pub(super) fn bits_of_double(&self, number: Term) -> Term {
        let bits = self.unknown(Sort::Word, "to_bits", &[number]);
        self.note(bits, self.equal(self.double_with_bits(bits), number));
        self.ite(self.test("fp.isNaN", &[number]), self.literal(Sort::Word, NAN_BITS), bits)
    }

    pub(super) fn bits_of_single(&self, number: Term) -> Term {
        let single = self.demoted(number);
        let half = self.unknown(Sort::Half, "to_bits32", &[single]);
        self.note(half, self.equal(self.decoded(half), single));
        let bits = self.builtin(Sort::Word, "(_ zero_extend 32)", &[half]);
        self.ite(self.test("fp.isNaN", &[number]), self.word(SINGLE_NAN_BITS.into()), bits)
    }
}
