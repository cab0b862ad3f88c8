//! Pixels.

use std::io::Cursor;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, RgbaImage, imageops};

use super::{Point, Rect};

/// Red, green, blue and alpha, with the first three multiplied by the last.
pub type Pixel = [u8; 4];

/// The most pixels in one costume.
pub const MAX_PIXELS: f64 = (1 << 26) as f64;

#[derive(Clone, Default)]
pub struct Bitmap {
    pub width: usize,
    pub height: usize,
    /// Row by row from the top.
    pub pixels: Vec<Pixel>,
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
    pub fn blank(width: usize, height: usize) -> Bitmap {
        Bitmap::filled(width, height, [0; 4])
    }

    pub fn filled(width: usize, height: usize, pixel: Pixel) -> Bitmap {
        Bitmap { width, height, pixels: vec![pixel; width * height] }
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
        Some(Bitmap { width: image.width() as usize, height: image.height() as usize, pixels: pixels.collect() })
    }

    /// The edges of the stage, if this is a picture of all of it.
    #[inline]
    pub fn edges(&self) -> Rect {
        Rect::centred([self.width as f64, self.height as f64])
    }

    /// It must be opaque.
    pub fn into_image(self) -> RgbaImage {
        RgbaImage::from_raw(self.width as u32, self.height as u32, self.pixels.into_flattened()).expect("it is whole")
    }

    /// Clear outside.
    #[inline]
    fn at(&self, column: i64, row: i64) -> Pixel {
        let is_inside = (column as usize) < self.width && (row as usize) < self.height;
        if is_inside { self.pixels[row as usize * self.width + column as usize] } else { [0; 4] }
    }

    #[inline]
    fn clamped(&self, column: i64, row: i64) -> Pixel {
        self.at(column.min(self.width as i64 - 1).max(0), row.min(self.height as i64 - 1).max(0))
    }

    /// Sensing spreads a costume over one pixel less than drawing does. What is no number is far outside.
    #[inline]
    fn sensed_cell(&self, [u, v]: Point) -> (i64, i64) {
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

    #[inline]
    pub fn sample(&self, [u, v]: Point, smooth: bool) -> Pixel {
        // A bitmap at half size is sampled just between its pixels. Chromium's 16 bits of fraction decide which it is.
        let fixed = |share: f64, side: usize| (share * 65536.0 + 0.001) as i32 as i64 * side as i64;
        let (x, y) = (fixed(u, self.width), fixed(v, self.height));
        if !smooth {
            return self.clamped(x >> 16, y >> 16);
        }
        // In 256ths of a pixel, from the middle of the first.
        let [x, y] = [x, y].map(|coordinate| ((coordinate + 128) >> 8) - 128);
        let row =
            |down| mix(self.clamped(x >> 8, (y >> 8) + down), self.clamped((x >> 8) + 1, (y >> 8) + down), x as u8);
        mix(row(0), row(1), y as u8)
    }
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

#[inline]
fn mix(a: Pixel, b: Pixel, share_of_b: u8) -> Pixel {
    gather(spread(a) * (256 - u64::from(share_of_b)) + spread(b) * u64::from(share_of_b) + HALVES)
}

/// Every channel times `factor` / 255, rounded.
#[inline]
pub fn scaled(pixel: Pixel, factor: u8) -> Pixel {
    let product = spread(pixel) * u64::from(factor) + HALVES;
    gather(product + (product >> 8 & LOW_BYTES))
}

#[inline]
pub fn blend(below: &mut Pixel, above: Pixel) {
    let rest = scaled(*below, 255 - above[3]);
    *below = std::array::from_fn(|channel| above[channel].saturating_add(rest[channel]));
}
