//! One costume's pictures, each made when it is first needed.

use std::rc::Rc;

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

enum Picture {
    Unread,
    Bitmap(Rc<Bitmap>),
    Vector(Box<Drawing>, FxHashMap<Detail, Rc<Bitmap>>),
}

pub struct Skin {
    pub costume: Costume,
    picture: Picture,
    /// What that takes, counting each byte of a vector's file as a pixel.
    pixels: usize,
    /// The largest size that it has been shown or sensed at, in percent, and the detail for that.
    largest: (f64, Detail),
    /// The one that was last traced, and how.
    outline: Option<(Detail, Effects, Vec<Point>)>,
}

impl Skin {
    pub fn new(costume: Costume) -> Skin {
        Skin { costume, picture: Picture::Unread, pixels: 0, largest: (0.0, LEAST_DETAIL), outline: None }
    }

    pub fn detail_for(&self, percent: f64) -> Detail {
        let [width, height] = self.costume.size;
        let sharpest = (LONGEST_SIDE / width.max(height).ceil().max(1.0)).log2().floor().max(0.0);
        let affordable = (MAX_PIXELS / (width * height)).sqrt().log2().floor();
        // Scratch holds the size in single precision, where the 100.00000002 of a converted project is 100.
        let scale = single(percent).abs() / 100.0;
        (scale.log2().ceil().min(sharpest).max(LEAST_DETAIL.into()).min(affordable)) as Detail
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

    pub fn bitmap(&mut self, detail: Detail) -> Rc<Bitmap> {
        match &mut self.picture {
            Picture::Unread => Rc::default(),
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
        self.outline.take_if(|known| known.0 != detail || known.1.distortion() != effects.distortion());
        &self.outline.get_or_insert_with(|| (detail, effects, outline::trace(bitmap, self.costume.size, effects))).2
    }
}
