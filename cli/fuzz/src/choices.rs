//! Bytes as a series of choices. Once they run out, each is the first.

use irtool::ir::{Kinds, Type};
use irtool::random::edge_values::{DOUBLES, INTEGERS};

pub struct Choices<'a>(pub &'a [u8]);

impl Choices<'_> {
    pub fn byte(&mut self) -> u8 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    pub fn below(&mut self, end: usize) -> usize {
        let high = if end > 256 { self.byte() } else { 0 };
        usize::from(u16::from_be_bytes([high, self.byte()])) % end
    }

    pub fn flag(&mut self) -> bool {
        self.below(2) == 1
    }

    pub fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.below(all.len())]
    }

    pub fn typ(&mut self) -> Type {
        let usual =
            [Type::ANY, Type::UNIT, Type::BOOL, Type::INT, Type::NUM, Type::STR, Type::LIST, Type::RECORD, Type::NEVER];
        let chosen = usual.get(self.below(usual.len() + 3)).copied();
        chosen.unwrap_or_else(|| Type::of(Kinds::from_bits_retain(u16::from_be_bytes([self.byte(), self.byte()]))))
    }

    pub fn int(&mut self) -> i64 {
        self.pick(&INTEGERS)
    }

    pub fn num(&mut self) -> f64 {
        self.pick(&DOUBLES)
    }
}

/// Any bytes will do, so these only differ.
pub fn seeds() -> Vec<Vec<u8>> {
    let byte = |seed: u32, at: u32| {
        ((seed * 257 + at + 1).wrapping_mul(0x9e37_79b9).rotate_left(at % 13).wrapping_mul(0x85eb_ca6b) >> 24) as u8
    };
    (0..200).map(|seed| (0..8 + seed % 24).map(|at| byte(seed, at)).collect()).collect()
}
