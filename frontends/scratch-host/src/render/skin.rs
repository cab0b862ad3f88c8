//! One costume's pictures, each made when it is first needed.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::bitmap::MAX_PIXELS;
use super::geometry::single;
use super::svg::Drawing;
use super::{Bitmap, Effects, Fonts, Point, outline};
use crate::manifest::Costume;

/// A vector is rasterised with 2 to this power pixels to the stage's unit.
pub type Detail = i8;

const LEAST_DETAIL: Detail = -8;
/// Scratch goes beyond one pixel to the unit only while no side is longer than this.
const LONGEST_SIDE: f64 = 2048.0;
/// Sharpening a vector for a large window stops at so many pixels.
const MAX_SHARPENED_PIXELS: f64 = (1 << 24) as f64;
/// Clones share a costume, but each has a size and effects of its own.
const MAX_OUTLINES: usize = 16;

struct Outline {
    detail: Detail,
    effects: Effects,
    corners: Vec<Point>,
}

enum Picture {
    Unread,
    Bitmap(Arc<Bitmap>),
    Vector(Box<Drawing>, FxHashMap<Detail, Arc<Bitmap>>),
}

pub struct Skin {
    pub costume: Costume,
    picture: Picture,
    /// What that takes, counting each byte of a vector's file as a pixel.
    pixels: usize,
    /// The largest size that it has been shown or sensed at, in percent, and the detail for that.
    largest: (f64, Detail),
    /// Those that were last traced, oldest first.
    outlines: Vec<Outline>,
}

impl Skin {
    pub fn new(costume: Costume) -> Skin {
        Skin { costume, picture: Picture::Unread, pixels: 0, largest: (0.0, LEAST_DETAIL), outlines: Vec::new() }
    }

    pub fn detail_for(&self, percent: f64) -> Detail {
        let [width, height] = self.costume.size;
        let sharpest = (LONGEST_SIDE / width.max(height).ceil().max(1.0)).log2().floor().max(0.0);
        let affordable = (MAX_PIXELS / (width * height)).sqrt().log2().floor();
        // Scratch holds the size in single precision, where the 100.00000002 of a converted project is 100.
        let scale = single(percent).abs() / 100.0;
        (scale.log2().ceil().min(sharpest).max(LEAST_DETAIL.into()).min(affordable)) as Detail
    }

    /// For a picture that has `scale` pixels to the stage's unit.
    pub fn detail_at_scale(&self, percent: f64, scale: f64) -> Detail {
        if scale <= 1.0 {
            return self.detail_for(percent * scale);
        }
        let [width, height] = self.costume.size;
        let wanted = (single(percent).abs() / 100.0 * scale).log2().ceil();
        let affordable = (MAX_SHARPENED_PIXELS / (width * height)).sqrt().log2().floor();
        let plain = self.detail_for(percent);
        (wanted.min(affordable).min(f64::from(plain) + scale.log2().ceil()) as Detail).max(plain)
    }

    #[inline]
    pub fn note_size(&mut self, percent: f64) -> Detail {
        if percent.abs() > self.largest.0 {
            self.largest = (percent.abs(), self.detail_for(percent));
        }
        self.largest.1
    }

    pub fn is_loaded(&self) -> bool {
        !matches!(self.picture, Picture::Unread)
    }

    pub fn pixels(&self) -> usize {
        self.pixels
    }

    pub fn unload(&mut self) {
        (self.picture, self.pixels) = (Picture::Unread, 0);
    }

    /// A picture that is missing, or that proves broken only now, becomes a question mark.
    pub fn load(&mut self, bytes: Option<&[u8]>, fonts: Fonts) {
        self.picture = if self.costume.vector {
            let drawing = bytes.and_then(|bytes| Drawing::parse(bytes, fonts)).unwrap_or_else(Drawing::question_mark);
            Picture::Vector(drawing.into(), FxHashMap::default())
        } else {
            let bitmap = bytes.and_then(|bytes| Bitmap::decode(bytes, 2.0 * self.costume.size[0]));
            Picture::Bitmap(bitmap.unwrap_or_else(Drawing::question_mark_bitmap).into())
        };
        self.pixels = if let Picture::Bitmap(bitmap) = &self.picture {
            bitmap.pixels.len()
        } else {
            bytes.map_or(0, <[u8]>::len)
        };
    }

    pub fn bitmap(&mut self, detail: Detail) -> Arc<Bitmap> {
        match &mut self.picture {
            Picture::Unread => Arc::default(),
            Picture::Bitmap(bitmap) => bitmap.clone(),
            Picture::Vector(drawing, made) => {
                let rasterise = || {
                    let bitmap = drawing.rasterise(2_f64.powi(detail.into()));
                    self.pixels += bitmap.pixels.len();
                    bitmap.into()
                };
                made.entry(detail).or_insert_with(rasterise).clone()
            }
        }
    }

    pub fn outline(&mut self, bitmap: &Bitmap, detail: Detail, effects: Effects) -> &[Point] {
        let fits = |known: &Outline| known.detail == detail && known.effects.distortion() == effects.distortion();
        let index = self.outlines.iter().rposition(fits).unwrap_or_else(|| {
            if self.outlines.len() == MAX_OUTLINES {
                self.outlines.remove(0);
            }
            self.outlines.push(Outline {
                detail,
                effects,
                corners: outline::trace(bitmap, self.costume.size, effects),
            });
            self.outlines.len() - 1
        });
        &self.outlines[index].corners
    }
}
