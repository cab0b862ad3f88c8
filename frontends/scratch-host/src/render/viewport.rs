//! How the stage maps to the pixels of a picture of it.

use std::ops::Range;

use super::bitmap::MAX_PIXELS;
use super::{Point, Rect};

/// A rectangle of pixels, counted from the top left.
#[derive(Clone, Default)]
pub struct Area {
    pub columns: Range<usize>,
    pub rows: Range<usize>,
}

impl Area {
    pub fn pixels(&self) -> usize {
        self.columns.len() * self.rows.len()
    }
}

/// It is empty, but in order, if they do not meet.
#[inline]
pub fn intersection(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    let start = a.start.max(b.start);
    start..a.end.min(b.end).max(start)
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Viewport {
    /// Of the stage.
    pub edges: Rect,
    /// Pixels to the stage's unit.
    pub scale: f64,
    pub width: usize,
    pub height: usize,
    /// The scale along each axis, once the sides are rounded to whole pixels.
    density: [f64; 2],
    /// The reciprocals of those.
    pub pixel_size: [f64; 2],
}

impl Viewport {
    const LEAST_SCALE: f64 = 1.0 / 64.0;

    pub fn new(edges: Rect, scale: f64) -> Viewport {
        let size = edges.size();
        let largest = (MAX_PIXELS / (size[0] * size[1])).sqrt();
        let scale = scale.max(Viewport::LEAST_SCALE).min(largest);
        let sides = size.map(|side| (side * scale).round().max(1.0));
        let density = [0, 1].map(|axis| sides[axis] / size[axis]);
        let [width, height] = sides.map(|side| side as usize);
        Viewport { edges, scale, width, height, density, pixel_size: density.map(f64::recip) }
    }

    pub fn whole(&self) -> Area {
        Area { columns: 0..self.width, rows: 0..self.height }
    }

    /// In pixels from the top left corner.
    #[inline]
    pub fn project(&self, [x, y]: Point) -> Point {
        [(x - self.edges.left) * self.density[0], (self.edges.top - y) * self.density[1]]
    }

    /// Where the middle of a pixel lies on the stage.
    #[inline]
    pub fn centre(&self, column: usize, row: usize) -> Point {
        // Signed numbers convert in one instruction.
        let [right, down] = [column, row].map(|index| f64::from(index as i32) + 0.5);
        [self.edges.left + right * self.pixel_size[0], self.edges.top - down * self.pixel_size[1]]
    }

    /// Moves a point with whole coordinates to the nearest corner of a pixel. At scale 1 Scratch leaves it as it is.
    pub fn snap(&self, point: Point) -> Point {
        if self.scale == 1.0 {
            return point;
        }
        let [right, down] = self.project(point).map(f64::round);
        [self.edges.left + right * self.pixel_size[0], self.edges.top - down * self.pixel_size[1]]
    }

    /// The pixels whose middles may lie in a rectangle.
    pub fn area(&self, rect: Rect) -> Area {
        let [left, top] = self.project([rect.left, rect.top]);
        let [right, bottom] = self.project([rect.right, rect.bottom]);
        let span = |from: f64, to: f64, count: usize| intersection(&(from as usize..(to + 0.5) as usize), &(0..count));
        Area { columns: span(left, right, self.width), rows: span(top, bottom, self.height) }
    }
}
