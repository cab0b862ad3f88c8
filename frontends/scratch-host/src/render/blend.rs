//! Arithmetic on premultiplied pixels: one at a time, and by spans with the processor's vector instructions. Both give
//! the same bytes, so a picture does not depend on the machine.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u32x8};

use super::bitmap::Pixel;

/// The four channels, each in a quarter of a word, so that one multiplication serves them all.
#[inline]
fn spread(pixel: Pixel) -> u64 {
    let word = u64::from(u32::from_le_bytes(pixel));
    (word | word << 24) & LOW_BYTES
}

const LOW_BYTES: u64 = 0x00ff_00ff_00ff_00ff;
const HALVES: u64 = 0x0080_0080_0080_0080;

/// The high byte of each quarter.
#[inline]
fn gather(quarters: u64) -> Pixel {
    let bytes = quarters >> 8 & LOW_BYTES;
    ((bytes | bytes >> 24) as u32).to_le_bytes()
}

/// Linear interpolation. The share is in 256ths.
#[inline]
pub fn mix(a: Pixel, b: Pixel, share_of_b: u8) -> Pixel {
    gather(spread(a) * (256 - u64::from(share_of_b)) + spread(b) * u64::from(share_of_b) + HALVES)
}

/// Every channel times `factor` / 255, rounded.
#[inline]
pub fn scaled(pixel: Pixel, factor: u8) -> Pixel {
    let product = spread(pixel) * u64::from(factor) + HALVES;
    gather(product + (product >> 8 & LOW_BYTES))
}

/// Porter and Duff's "source over".
#[inline]
pub fn over(above: Pixel, below: Pixel) -> Pixel {
    let rest = scaled(below, 255 - above[3]);
    std::array::from_fn(|channel| above[channel].saturating_add(rest[channel]))
}

/// A vector with a pixel in each lane.
pub trait Pixels<S: Simd>: SimdInt<S, Element = u32, ByteVector: SimdInt<S>> {
    #[inline(always)]
    fn load(simd: S, pixels: &[Pixel]) -> Self {
        Self::from_bytes(SimdBase::from_slice(simd, pixels.as_flattened()))
    }

    #[inline(always)]
    fn store(self, pixels: &mut [Pixel]) {
        self.to_bytes().store_slice(pixels.as_flattened_mut());
    }

    /// As [`scaled`].
    #[inline(always)]
    fn scaled(self, factors: Self) -> Self {
        let (low_bytes, halves) = (LOW_BYTES as u32, HALVES as u32);
        let even = (self & low_bytes) * factors + halves;
        let odd = (self >> 8 & low_bytes) * factors + halves;
        let even = (even + (even >> 8 & low_bytes)) >> 8 & low_bytes;
        let odd = (odd + (odd >> 8 & low_bytes)) & !low_bytes;
        even | odd
    }

    /// As [`over`].
    #[inline(always)]
    fn over(self, below: Self) -> Self {
        let rest = below.scaled(self >> 24 ^ 255);
        Self::from_bytes(self.to_bytes().saturating_add(rest.to_bytes()))
    }
}

impl<S: Simd, V: SimdInt<S, Element = u32, ByteVector: SimdInt<S>>> Pixels<S> for V {}

const LANES: usize = 8;

/// Lays one span over another of the same length.
pub fn blend_span(below: &mut [Pixel], above: &[Pixel]) {
    dispatch!(Level::new(), simd => blend_span_with(simd, below, above));
}

#[inline(always)]
fn blend_span_with<S: Simd>(simd: S, below: &mut [Pixel], above: &[Pixel]) {
    let (below, last_below) = below.as_chunks_mut::<LANES>();
    let (above, last_above) = above.as_chunks::<LANES>();
    for (below, above) in below.iter_mut().zip(above) {
        let above = u32x8::load(simd, above);
        let alpha = above >> 24;
        if alpha.simd_eq(255).all_true() {
            above.store(below);
        } else if alpha.simd_eq(0).any_false() {
            above.over(u32x8::load(simd, below)).store(below);
        }
    }
    for (below, &above) in last_below.iter_mut().zip(last_above) {
        *below = over(above, *below);
    }
}

/// Lays one colour over a span.
#[inline(always)]
pub fn fill_span<S: Simd>(simd: S, span: &mut [Pixel], colour: Pixel) {
    if colour[3] == 255 {
        return span.fill(colour);
    }
    let colours = u32x8::splat(simd, u32::from_le_bytes(colour));
    let (chunks, rest) = span.as_chunks_mut::<LANES>();
    for chunk in chunks {
        colours.over(u32x8::load(simd, chunk)).store(chunk);
    }
    for pixel in rest {
        *pixel = over(colour, *pixel);
    }
}
