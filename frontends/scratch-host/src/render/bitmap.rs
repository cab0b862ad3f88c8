//! Pixels.

use std::io::Cursor;
use std::ops::Range;
use std::sync::OnceLock;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, imageops};

use super::Point;
use super::blend::mix;
use super::gamut::Gamut;
use super::viewport::Area;

/// Red, green, blue and alpha, with the first three multiplied by the last.
pub type Pixel = [u8; 4];

pub const CLEAR: Pixel = [0; 4];
pub const WHITE: Pixel = [255; 4];

/// The most pixels in one costume, or in a picture of the stage.
pub const MAX_PIXELS: f64 = (1 << 26) as f64;

#[derive(Clone, Default)]
pub struct Bitmap {
    pub width: usize,
    pub height: usize,
    /// Row by row from the top.
    pub pixels: Vec<Pixel>,
    gamut: OnceLock<Gamut>,
}

/// None if the header is broken, or if the file has lost its end.
fn decoder(bytes: &[u8]) -> Option<impl ImageDecoder> {
    let reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format().ok()?;
    let end: &[u8] = match reader.format()? {
        ImageFormat::Png => b"IEND",
        ImageFormat::Jpeg => b"\xff\xd9",
        _ => &bytes[bytes.len() - 1..],
    };
    reader.into_decoder().ok().filter(|_| bytes.windows(end.len()).rev().any(|word| word == end))
}

/// The size of a picture, from its header, once it is turned as its camera says.
pub fn measure(bytes: &[u8]) -> Option<[f64; 2]> {
    use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
    let mut decoder = decoder(bytes)?;
    let (width, height) = decoder.dimensions();
    let is_turned = matches!(decoder.orientation(), Ok(Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH));
    Some(if is_turned { [height, width] } else { [width, height] }.map(f64::from))
}

impl Bitmap {
    pub fn new(width: usize, height: usize, pixels: Vec<Pixel>) -> Bitmap {
        Bitmap { width, height, pixels, gamut: OnceLock::new() }
    }

    pub fn blank(width: usize, height: usize) -> Bitmap {
        Bitmap::new(width, height, vec![CLEAR; width * height])
    }

    /// It is worked out once, and so is only for a bitmap that changes no more.
    pub fn gamut(&self) -> Gamut {
        *self.gamut.get_or_init(|| Gamut::around(&self.pixels))
    }

    /// Scratch doubles a picture that has only one pixel to the stage's unit.
    pub fn decode(bytes: &[u8], wanted_width: f64) -> Option<Bitmap> {
        let fits = |(width, height): (u32, u32)| f64::from(width) * f64::from(height) <= MAX_PIXELS;
        let mut decoder = decoder(bytes).filter(|decoder| fits(decoder.dimensions()))?;
        let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
        let mut image = DynamicImage::from_decoder(decoder).ok()?;
        image.apply_orientation(orientation);
        let mut image = image.into_rgba8();
        if f64::from(image.width()) < wanted_width {
            image = imageops::resize(&image, 2 * image.width(), 2 * image.height(), imageops::FilterType::Nearest);
        }
        let pixels = image.pixels().map(|&image::Rgba([r, g, b, a])| [times(r, a), times(g, a), times(b, a), a]);
        Some(Bitmap::new(image.width() as usize, image.height() as usize, pixels.collect()))
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[Pixel] {
        &self.pixels[row * self.width..][..self.width]
    }

    #[inline]
    pub fn row_mut(&mut self, row: usize) -> &mut [Pixel] {
        &mut self.pixels[row * self.width..][..self.width]
    }

    /// The colour that all of an area has, if there is one.
    pub fn flat_colour(&self, area: &Area) -> Option<Pixel> {
        let mut rows = area.rows.clone().map(|row| &self.row(row)[area.columns.clone()]);
        let first = rows.next()?;
        let (&colour, rest) = first.split_first()?;
        // Comparing whole slices is `memcmp`, and going upwards meets a difference sooner.
        (rest == &first[..rest.len()] && rows.rev().all(|row| row == first)).then_some(colour)
    }

    /// Clear outside.
    #[inline]
    fn at(&self, column: i64, row: i64) -> Pixel {
        let is_inside = (column as usize) < self.width && (row as usize) < self.height;
        if is_inside { self.pixels[row as usize * self.width + column as usize] } else { CLEAR }
    }

    #[inline]
    fn clamped(&self, column: i64, row: i64) -> Pixel {
        self.at(column.min(self.width as i64 - 1).max(0), row.min(self.height as i64 - 1).max(0))
    }

    /// Sensing spreads a costume over one pixel less than drawing does. What is no number is far outside.
    #[inline]
    pub fn sensed_cell(&self, [u, v]: Point) -> (i64, i64) {
        (floor(u * (self.width as f64 - 1.0)), floor(v * (self.height as f64 - 1.0)))
    }

    /// Whether there is anything at a point. If `smooth`, its neighbours to the right and below count too.
    #[inline]
    pub fn covers(&self, point: Point, smooth: bool) -> bool {
        let (column, row) = self.sensed_cell(point);
        let has = |right, down| self.at(column + right, row + down)[3] > 0;
        has(0, 0) || (smooth && (has(1, 0) || has(0, 1) || has(1, 1)))
    }

    #[inline]
    pub fn sense(&self, point: Point) -> Pixel {
        let (column, row) = self.sensed_cell(point);
        self.clamped(column, row)
    }

    /// It must have pixels.
    #[inline(always)]
    pub fn sample(&self, [u, v]: Point, smooth: bool) -> Pixel {
        if smooth {
            let rows = Taps::linear(v, self.height);
            Taps::linear(u, self.width).interpolate(self.row(rows.first()), self.row(rows.second()), rows.weight)
        } else {
            self.pixels[Taps::nearest(v, self.height).first() * self.width + Taps::nearest(u, self.width).first()]
        }
    }
}

/// The two neighbouring rows or columns that a sample is taken from.
#[derive(Clone, Copy)]
pub struct Taps {
    indices: [u32; 2],
    /// Of the second, in 256ths.
    pub weight: u8,
}

impl Taps {
    /// A bitmap at half size is sampled just between its pixels. Chromium's 16 bits of fraction decide which it is.
    #[inline]
    fn fixed_point(share: f64, side: usize) -> i64 {
        i64::from((share * 65536.0 + 0.001) as i32) * side as i64
    }

    #[inline]
    fn clamped(indices: [i64; 2], weight: u8, side: usize) -> Taps {
        Taps { indices: indices.map(|index| index.min(side as i64 - 1).max(0) as u32), weight }
    }

    /// `share` runs from 0 to 1 along a side of so many pixels.
    #[inline]
    pub fn nearest(share: f64, side: usize) -> Taps {
        Taps::clamped([Taps::fixed_point(share, side) >> 16; 2], 0, side)
    }

    #[inline]
    pub fn linear(share: f64, side: usize) -> Taps {
        // In 256ths of a pixel, from the middle of the first.
        let position = ((Taps::fixed_point(share, side) + 128) >> 8) - 128;
        Taps::clamped([position >> 8, (position >> 8) + 1], position as u8, side)
    }

    #[inline]
    pub fn first(self) -> usize {
        self.indices[0] as usize
    }

    #[inline]
    pub fn second(self) -> usize {
        self.indices[1] as usize
    }

    /// Bilinear interpolation between these columns of two rows.
    #[inline(always)]
    pub fn interpolate(self, upper: &[Pixel], lower: &[Pixel], weight_of_lower: u8) -> Pixel {
        let [a, b, c, d] = [upper[self.first()], upper[self.second()], lower[self.first()], lower[self.second()]];
        // Most of a drawing is flat colour.
        if (a == b) & (c == d) & (a == c) {
            return a;
        }
        mix(mix(a, b, self.weight), mix(c, d, self.weight), weight_of_lower)
    }
}

/// The whole numbers above `low` and up to `high`, from 0 and below `limit`.
#[inline]
pub fn between(low: f64, high: f64, limit: usize) -> Range<usize> {
    // What is no number becomes 0. The sum is not negative, so the cast rounds it down.
    let above = |bound: f64| ((bound + 1.0) as u32 as usize).min(limit);
    let end = above(high);
    above(low).min(end)..end
}

/// Rounds down, within a range that no picture reaches. This is faster than `f64::floor` without SSE 4.
#[inline]
pub fn floor(number: f64) -> i64 {
    const FAR: f64 = (1_u64 << 40) as f64;
    let number = if number > -FAR && number < FAR { number } else { -FAR };
    let whole = number as i64;
    whole - i64::from(whole as f64 > number)
}

#[inline]
fn times(a: u8, b: u8) -> u8 {
    ((u16::from(a) * u16::from(b) + 127) / 255) as u8
}
