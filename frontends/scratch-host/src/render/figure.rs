//! A picture in its place on the stage, ready to be sensed or painted.

use std::cell::Cell;
use std::sync::Arc;

use super::bitmap::{CLEAR, Pixel};
use super::gamut::Gamut;
use super::geometry::single;
use super::viewport::Area;
use super::{Bitmap, Effects, Placement, Point, Rect};

/// Looking for flat colour does not pay in a picture that has more pixels than this to each point that is sensed.
const MAX_PIXELS_PER_POINT: f64 = 128.0;

#[derive(Clone)]
pub struct Figure {
    pub(super) bitmap: Arc<Bitmap>,
    pub(super) placement: Placement,
    /// As Scratch rounds it for sensing.
    inverse: [[f64; 3]; 2],
    pub(super) effects: Effects,
    pub(super) distorts: bool,
    tints: bool,
    /// A pixel, and what it is tinted to. Flat colours are the rule, so the next is likely the same.
    last_tint: Cell<(Pixel, Pixel)>,
    /// Whether its pixels run into each other.
    pub(super) smooth: bool,
    /// Whether its bitmap is a costume's, which never changes.
    is_costume: bool,
}

/// Two figures that exist at once and have the same key look the same.
#[derive(PartialEq, Eq, Hash)]
pub struct Key {
    bitmap_address: usize,
    placement: [[u64; 2]; 4],
    effects: [u64; 7],
    smooth: bool,
}

/// The part of a picture that the points of a rectangle are sensed in.
struct Footprint {
    /// None if it is not worth reading, or cannot be told.
    pixels: Option<Area>,
    /// Whether every point lies on the picture.
    is_within: bool,
}

impl Figure {
    pub fn new(bitmap: Arc<Bitmap>, placement: Placement, effects: Effects, smooth: bool) -> Figure {
        let (distorts, tints) = (effects.distorts(), effects.tints());
        Figure {
            bitmap,
            placement,
            inverse: placement.inverse().map(|row| row.map(single)),
            effects,
            distorts,
            tints,
            last_tint: Cell::default(),
            smooth,
            is_costume: true,
        }
    }

    /// With pixels of a width and height in the stage's units.
    pub fn upright(bitmap: Arc<Bitmap>, top_left: Point, pixel_size: [f64; 2]) -> Figure {
        let size = [bitmap.width as f64 * pixel_size[0], bitmap.height as f64 * pixel_size[1]];
        Figure {
            is_costume: false,
            ..Figure::new(bitmap, Placement::upright(size, top_left), Effects::default(), false)
        }
    }

    pub fn without_ghost(self) -> Figure {
        Figure { effects: self.effects.without_ghost(), last_tint: Cell::default(), ..self }
    }

    pub fn key(&self) -> Key {
        Key {
            bitmap_address: Arc::as_ptr(&self.bitmap).addr(),
            placement: self.placement.bits(),
            effects: self.effects.0.map(f64::to_bits),
            smooth: self.smooth,
        }
    }

    #[inline]
    fn sensed_at(&self, point: Point) -> Point {
        let inner = locate(&self.inverse, point).map(round_as_sensed);
        if self.distorts && is_inside(inner) { self.effects.distort(inner, self.placement.size) } else { inner }
    }

    #[inline]
    pub fn touches(&self, point: Point) -> bool {
        self.bitmap.covers(self.sensed_at(point), self.smooth)
    }

    #[inline(always)]
    pub fn colour_at(&self, point: Point) -> Pixel {
        match self.sensed_at(point) {
            inner @ [0.0..=1.0, 0.0..=1.0] => self.tinted(self.bitmap.sense(inner)),
            _ => CLEAR,
        }
    }

    #[inline]
    fn tinted(&self, pixel: Pixel) -> Pixel {
        if self.tints && self.last_tint.get().0 != pixel {
            self.last_tint.set((pixel, self.effects.tint(pixel)));
        }
        if self.tints { self.last_tint.get().1 } else { pixel }
    }

    /// It holds every [colour](Figure::colour_at) that the figure has.
    pub fn gamut(&self) -> Gamut {
        if self.is_costume && !self.tints { self.bitmap.gamut() } else { Gamut::ALL }
    }

    /// True only if it [touches](Figure::touches) no point of a rectangle.
    pub fn misses(&self, rect: Rect) -> bool {
        let is_clear = |area: Area| area.pixels() == 0 || self.bitmap.flat_colour(&area) == Some(CLEAR);
        self.footprint(rect, self.smooth).pixels.is_some_and(is_clear)
    }

    /// The [colour](Figure::colour_at) that it has at every point of a rectangle, if it is known to have one.
    pub fn flat_colour(&self, rect: Rect) -> Option<Pixel> {
        let Footprint { pixels, is_within } = self.footprint(rect, false);
        let area = pixels?;
        let colour = if area.pixels() == 0 { CLEAR } else { self.bitmap.flat_colour(&area)? };
        (is_within || colour == CLEAR).then(|| self.tinted(colour))
    }

    /// Every step from a point to its pixel is monotonic, rounding included, so two corners bound each coordinate.
    #[inline]
    fn footprint(&self, rect: Rect, with_neighbours: bool) -> Footprint {
        /// Far beyond the picture, and well within what [`Bitmap::sensed_cell`] can count.
        const FAR: f64 = 1e3;
        let extreme = |sign: f64| {
            self.inverse.map(|row @ [per_x, per_y, _]| {
                let x = if sign * per_x > 0.0 { rect.right } else { rect.left };
                let y = if sign * per_y > 0.0 { rect.top } else { rect.bottom };
                round_as_sensed(coordinate(row, [x, y])).clamp(-FAR, FAR)
            })
        };
        let (least, most) = (extreme(-1.0), extreme(1.0));
        let is_within = (0..2).all(|axis| least[axis] >= 0.0 && most[axis] <= 1.0);
        let is_beside = (0..2).any(|axis| most[axis] < 0.0 || least[axis] > 1.0);
        let is_numeric = (0..2).all(|axis| least[axis] <= most[axis]);
        if !is_numeric || (self.distorts && !is_beside) {
            return Footprint { pixels: None, is_within };
        }
        let ((left, top), (right, bottom)) = (self.bitmap.sensed_cell(least), self.bitmap.sensed_cell(most));
        let span = |first: i64, last: i64, side: usize| {
            let [start, end] = [first, last + 1 + i64::from(with_neighbours)].map(|at| at.clamp(0, side as i64));
            start as usize..end as usize
        };
        let area = Area { columns: span(left, right, self.bitmap.width), rows: span(top, bottom, self.bitmap.height) };
        let is_cheap = area.pixels() as f64 <= MAX_PIXELS_PER_POINT * rect.points();
        Footprint { pixels: is_cheap.then_some(area), is_within }
    }
}

#[inline]
fn round_as_sensed(coordinate: f64) -> f64 {
    if coordinate.abs() < 1e-6 { 0.0 } else { single(coordinate) }
}

#[inline]
fn coordinate([per_x, per_y, offset]: [f64; 3], [x, y]: Point) -> f64 {
    x * per_x + y * per_y + offset + 0.5
}

/// The point of a costume that lies at a point of the stage, by a [`Placement::inverse`].
#[inline]
pub fn locate(inverse: &[[f64; 3]; 2], point: Point) -> Point {
    [coordinate(inverse[0], point), coordinate(inverse[1], point)]
}

#[inline]
pub fn is_inside(point: Point) -> bool {
    matches!(point, [0.0..1.0, 0.0..1.0])
}
