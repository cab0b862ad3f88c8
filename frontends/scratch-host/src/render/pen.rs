//! The pen's lines: round at the ends, and fading out over their last pixel.

use std::ops::Range;

use super::bitmap::{Pixel, blend, floor, scaled};
use super::{Bitmap, Point};

#[derive(Clone, Copy)]
pub struct Line {
    pub ends: [Point; 2],
    pub width: f32,
    pub colour: Pixel,
}

/// A line in the coordinates of a picture, where the middles of pixels are whole numbers.
struct Segment {
    start: Point,
    /// Of length 1.
    along: Point,
    length: f64,
}

impl Line {
    pub fn draw(&self, layer: &mut Bitmap) {
        // Scratch moves these two widths onto the pixels, where they are sharp.
        let nudge = if self.width == 1.0 || self.width == 3.0 { 0.5 } else { 0.0 };
        let (edges, width) = (layer.edges(), layer.width);
        let [start, end] = self.ends.map(|[x, y]| [x + nudge - edges.left - 0.5, edges.top - y - nudge - 0.5]);
        let (dx, dy) = (end[0] - start[0], end[1] - start[1]);
        let length = (dx * dx + dy * dy).sqrt();
        // Without fencing, a sprite can stand infinitely far away.
        if !length.is_finite() {
            return;
        }
        let segment =
            Segment { start, along: if length > 0.0 { [dx / length, dy / length] } else { [1.0, 0.0] }, length };

        let reach = (f64::from(self.width) + 1.0) / 2.0;
        for row in between(start[1].min(end[1]) - reach, start[1].max(end[1]) + reach, layer.height) {
            let (pixels, touched) = (&mut layer.pixels[row * width..][..width], segment.columns(row, reach, width));
            let solid = if reach > 2.0 { segment.columns(row, reach - 1.0, width) } else { 0..0 };
            let solid = if solid.is_empty() { touched.end..touched.end } else { solid };
            for column in (touched.start..solid.start).chain(solid.end..touched.end) {
                let coverage = reach - segment.distance([column as f64, row as f64]);
                blend(&mut pixels[column], scaled(self.colour, (coverage * 255.0 + 0.5) as u8));
            }
            match self.colour[3] {
                255 => pixels[solid].fill(self.colour),
                _ => pixels[solid].iter_mut().for_each(|pixel| blend(pixel, self.colour)),
            }
        }
    }
}

/// The whole numbers above `low` and up to `high`, from 0 and below `limit`.
#[inline]
fn between(low: f64, high: f64, limit: usize) -> Range<usize> {
    let [start, end] = [low, high].map(|bound| (floor(bound.clamp(-1.0, limit as f64 - 1.0)) + 1) as usize);
    start.min(end)..end
}

impl Segment {
    #[inline]
    fn distance(&self, [x, y]: Point) -> f64 {
        let (x, y, [cos, sin]) = (x - self.start[0], y - self.start[1], self.along);
        let (along, aside) = (x * cos + y * sin, y * cos - x * sin);
        let beyond = along - along.clamp(0.0, self.length);
        if beyond == 0.0 { aside.abs() } else { (beyond * beyond + aside * aside).sqrt() }
    }

    /// Those within a distance of it: from the first to the last place where the row meets an end or a side.
    #[inline]
    fn columns(&self, row: usize, distance: f64, width: usize) -> Range<usize> {
        let (y, [cos, sin]) = (row as f64 - self.start[1], self.along);
        let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
        let mut meet = |x: f64, half: f64| {
            low = if x - half < low { x - half } else { low };
            high = if x + half > high { x + half } else { high };
        };
        for (along, side) in [(0.0, distance), (self.length, -distance)] {
            let half_squared = distance * distance - (y - along * sin).powi(2);
            if half_squared > 0.0 {
                meet(along * cos, half_squared.sqrt());
            }
            let crossing = (y - side * cos) / sin;
            if (0.0..=self.length).contains(&crossing) {
                meet(crossing * cos - side * sin, 0.0);
            }
        }
        between(self.start[0] + low, self.start[0] + high, width)
    }
}
