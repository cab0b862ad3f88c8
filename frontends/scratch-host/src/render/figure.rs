//! A picture in its place on the stage, ready to be sensed or painted.

use std::cell::Cell;
use std::rc::Rc;

use super::bitmap::{Pixel, blend};
use super::colour::to_byte;
use super::geometry::single;
use super::{Bitmap, Effects, Placement, Point, Rect};

#[derive(Clone)]
pub struct Figure {
    bitmap: Rc<Bitmap>,
    placement: Placement,
    /// As Scratch rounds it for sensing.
    inverse: [[f64; 3]; 2],
    effects: Effects,
    distorts: bool,
    tints: bool,
    /// A pixel, and what it is tinted to. Flat colours are the rule, so the next is likely the same.
    last_tint: Cell<(Pixel, Pixel)>,
    /// Whether its pixels run into each other.
    smooth: bool,
}

impl Figure {
    pub fn new(bitmap: Rc<Bitmap>, placement: Placement, effects: Effects, smooth: bool) -> Figure {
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
        }
    }

    /// With one pixel to the stage's unit.
    pub fn upright(bitmap: Rc<Bitmap>, top_left: Point) -> Figure {
        let placement = Placement::upright([bitmap.width as f64, bitmap.height as f64], top_left);
        Figure::new(bitmap, placement, Effects::default(), false)
    }

    pub fn without_ghost(self) -> Figure {
        Figure { effects: self.effects.without_ghost(), last_tint: Cell::default(), ..self }
    }

    #[inline]
    fn sensed_at(&self, point: Point) -> Point {
        let ([u, v], rounded) =
            (locate(&self.inverse, point), |at: f64| if at.abs() < 1e-6 { 0.0 } else { single(at) });
        let inner = [rounded(u), rounded(v)];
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
            _ => [0; 4],
        }
    }

    #[inline]
    fn tinted(&self, pixel: Pixel) -> Pixel {
        if self.tints && self.last_tint.get().0 != pixel {
            self.last_tint.set((pixel, self.effects.tint(pixel)));
        }
        if self.tints { self.last_tint.get().1 } else { pixel }
    }

    /// Onto a picture of the whole stage.
    pub fn paint(&self, stage: &mut Bitmap, within: Rect) {
        let edges = stage.edges();
        let area = within.pixels_within(edges).and_then(|within| within.overlap(self.placement.bounds().snapped()));
        let Some(area) = area.filter(|_| !self.effects.is_unseen()) else { return };
        // Along a side of odd length, whole coordinates are the middles of pixels.
        let span = |from: f64, to: f64, count: usize| from as usize..((to + 0.5) as usize).min(count);
        let columns = span(area.left - edges.left, area.right - edges.left, stage.width);
        let rows = span(edges.top - area.top, edges.top - area.bottom, stage.height);
        let inverse = self.placement.inverse();
        for row in rows {
            let (mut x, y) = (edges.left + columns.start as f64 + 0.5, edges.top - row as f64 - 0.5);
            for below in &mut stage.pixels[row * stage.width..][columns.clone()] {
                let inner = locate(&inverse, [x, y]);
                x += 1.0;
                if !is_inside(inner) {
                    continue;
                }
                let inner = if self.distorts { self.effects.distort(inner, self.placement.size) } else { inner };
                let tinted = self.tinted(self.bitmap.sample(inner, self.smooth));
                match tinted[3] {
                    0 => {}
                    255 => *below = tinted,
                    _ => blend(below, tinted),
                }
            }
        }
    }
}

#[inline]
fn locate(inverse: &[[f64; 3]; 2], [x, y]: Point) -> Point {
    let along = |[per_x, per_y, offset]: [f64; 3]| x * per_x + y * per_y + offset + 0.5;
    [along(inverse[0]), along(inverse[1])]
}

#[inline]
fn is_inside(point: Point) -> bool {
    matches!(point, [0.0..1.0, 0.0..1.0])
}

/// What figures show at a point, over white. The first is in front.
#[inline]
pub fn colour_below(figures: &[Figure], point: Point) -> [u8; 3] {
    let (mut sum, mut clearness) = ([0; 3], 1.0);
    let mut add = |pixel: Pixel, share: f64| {
        sum.iter_mut().zip(pixel).for_each(|(sum, more)| *sum = to_byte(f64::from(*sum) + f64::from(more) * share));
    };
    for pixel in figures.iter().map(|figure| figure.colour_at(point)).filter(|&pixel| pixel != [0; 4]) {
        if let ([red, green, blue, 255], 1.0) = (pixel, clearness) {
            return [red, green, blue];
        }
        add(pixel, clearness);
        clearness *= 1.0 - f64::from(pixel[3]) / 255.0;
        if clearness == 0.0 {
            break;
        }
    }
    add([255; 4], clearness);
    sum
}
