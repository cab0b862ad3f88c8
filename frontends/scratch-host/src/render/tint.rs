//! Applies the colour, brightness and ghost effects to spans of pixels.

use super::Effects;
use super::bitmap::{CLEAR, Pixel};

/// The memo has 2 to this power entries at most.
const MAX_MEMO_BITS: u32 = 12;

/// [`Effects::tint`], with a direct-mapped memo.
pub struct Tint {
    effects: Effects,
    /// Pixels, and what they become. Clear stays clear, so a new memo is valid.
    memo: Vec<(Pixel, Pixel)>,
}

impl Tint {
    /// For about so many pixels. None if the effects change no colours.
    pub fn new(effects: Effects, pixels: usize) -> Option<Tint> {
        let entries = (pixels / 16).next_power_of_two().min(1 << MAX_MEMO_BITS);
        effects.tints().then(|| Tint { effects, memo: vec![(CLEAR, CLEAR); entries] })
    }

    pub fn apply(&mut self, span: &mut [Pixel]) {
        let mask = self.memo.len() - 1;
        for pixel in span {
            // Fibonacci hashing.
            let hash = u32::from_le_bytes(*pixel).wrapping_mul(0x9e37_79b9) >> (u32::BITS - MAX_MEMO_BITS);
            let (plain, tinted) = &mut self.memo[hash as usize & mask];
            if plain != pixel {
                *plain = *pixel;
                *tinted = self.effects.tint(*pixel);
            }
            *pixel = *tinted;
        }
    }
}
