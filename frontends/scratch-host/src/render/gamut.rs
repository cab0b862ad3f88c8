//! Interval arithmetic on colours. Blending only takes weighted means, so a stack of pictures shows no colour outside the
//! box around all of theirs.

use std::ops::RangeInclusive;

use super::bitmap::Pixel;

/// Bounds on red, green and blue without the factor of alpha. A premultiplied channel may be 1 beyond them, so that the
/// rounding in a faint pixel does not widen them.
#[derive(Clone, Copy)]
pub struct Gamut {
    low: [f32; 3],
    high: [f32; 3],
}

impl Gamut {
    pub const EMPTY: Gamut = Gamut { low: [f32::INFINITY; 3], high: [f32::NEG_INFINITY; 3] };
    pub const ALL: Gamut = Gamut { low: [f32::NEG_INFINITY; 3], high: [f32::INFINITY; 3] };

    pub fn of(pixel: Pixel) -> Gamut {
        let bound =
            |slack: f32| [0, 1, 2].map(|channel| (f32::from(pixel[channel]) + slack) * 255.0 / f32::from(pixel[3]));
        Gamut { low: bound(1.0), high: bound(-1.0) }
    }

    pub fn around(pixels: &[Pixel]) -> Gamut {
        pixels.chunk_by(PartialEq::eq).map(|run| Gamut::of(run[0])).fold(Gamut::EMPTY, Gamut::union)
    }

    pub fn union(self, other: Gamut) -> Gamut {
        Gamut {
            low: [0, 1, 2].map(|channel| self.low[channel].min(other.low[channel])),
            high: [0, 1, 2].map(|channel| self.high[channel].max(other.high[channel])),
        }
    }

    /// False only if no opaque blend of so many layers has each channel in its range.
    pub fn may_blend_to(&self, wanted: &[RangeInclusive<u8>; 3], layers: usize) -> bool {
        // Each layer brings its slack, and a rounding.
        let error = 2.0 * layers as f32;
        (0..3).all(|channel| {
            let least = (self.low[channel] - error).min(255.0);
            let most = self.high[channel] + error;
            least <= f32::from(*wanted[channel].end()) && most >= f32::from(*wanted[channel].start())
        })
    }
}
