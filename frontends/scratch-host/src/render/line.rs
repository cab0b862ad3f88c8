//! The pen's lines: round at the ends, and fading out over their last pixel.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x4, i32x4, u32x4};

use super::Point;
use super::bitmap::{CLEAR, Pixel, between};
use super::blend::{Pixels, fill_span};
use super::viewport::{Area, Viewport, intersection};

/// So many pixels are shaded at once.
const LANES: usize = 4;
/// A line that reaches less far from its middle has too few fully covered pixels to fill them apart.
const LEAST_FILLED_REACH: f64 = 4.0;

#[derive(Clone, Copy)]
pub struct Line {
    pub ends: [Point; 2],
    pub width: f32,
    pub colour: Pixel,
}

/// Some whole rows of a picture.
pub struct Strip<'a> {
    pub pixels: &'a mut [Pixel],
    pub first_row: usize,
    pub width: usize,
}

impl Strip<'_> {
    #[inline]
    fn row_mut(&mut self, row: usize) -> &mut [Pixel] {
        &mut self.pixels[(row - self.first_row) * self.width..][..self.width]
    }
}

/// A line in the coordinates of a picture, where the middles of pixels are whole numbers.
///
/// A pixel's coverage is `reach` less its distance from the segment, kept between 0 and 1. Spans only save work, so a
/// span may include pixels that the line misses.
struct Segment {
    start: Point,
    /// Of length 1.
    along: Point,
    length: f64,
    reach: f64,
    colour: Pixel,
}

impl Line {
    /// Roughly how many it touches at scale 1.
    pub fn pixels(&self) -> f64 {
        let [[x1, y1], [x2, y2]] = self.ends;
        let breadth = f64::from(self.width) + LANES as f64;
        ((x2 - x1).abs() + (y2 - y1).abs() + breadth) * breadth
    }

    /// Draws its part in a strip of the viewport, and gives a rectangle around that part.
    #[inline]
    pub fn draw(&self, layer: &mut Strip<'_>, viewport: &Viewport) -> Area {
        // Scratch moves these two widths onto the pixels, where they are sharp.
        let nudge = if self.width == 1.0 || self.width == 3.0 { 0.5 } else { 0.0 };
        let [start, end] = self.ends.map(|[x, y]| {
            let [right, down] = viewport.project([x + nudge, y]);
            [right - 0.5, down - nudge * viewport.scale - 0.5]
        });
        let reach = (f64::from(self.width) * viewport.scale + 1.0) / 2.0;
        let extent = |axis: usize, margin: f64, limit: usize| {
            between(start[axis].min(end[axis]) - margin, start[axis].max(end[axis]) + margin, limit)
        };
        let end_of_strip = layer.first_row + layer.pixels.len() / layer.width;
        let rows = intersection(&extent(1, reach, viewport.height), &(layer.first_row..end_of_strip));
        if rows.is_empty() {
            return Area::default();
        }
        let columns = extent(0, reach, layer.width);
        let (dx, dy) = (end[0] - start[0], end[1] - start[1]);
        let length = (dx * dx + dy * dy).sqrt();
        // Without fencing, a sprite can stand infinitely far away.
        if columns.is_empty() || !length.is_finite() {
            return Area::default();
        }
        let along = if length > 0.0 { [dx / length, dy / length] } else { [1.0, 0.0] };
        let segment = Segment { start, along, length, reach, colour: self.colour };
        let body = intersection(&extent(1, -reach, viewport.height), &rows);
        let body = if body.is_empty() { rows.end..rows.end } else { body };
        dispatch!(Level::new(), simd => {
            segment.draw_caps(simd, layer, (rows.start..body.start).chain(body.end..rows.end));
            segment.draw_body(simd, layer, body);
        });
        Area { columns, rows }
    }
}

impl Segment {
    /// For the rows that the round ends reach.
    #[inline(always)]
    fn draw_caps<S: Simd>(&self, simd: S, layer: &mut Strip<'_>, rows: impl Iterator<Item = usize>) {
        let is_filled = self.reach >= LEAST_FILLED_REACH;
        for row in rows {
            let touched = self.columns(row, self.reach, layer.width);
            let solid = if is_filled { self.columns(row, self.reach - 1.0, layer.width) } else { 0..0 };
            self.draw_row::<S, true>(simd, layer.row_mut(row), row, touched, solid);
        }
    }

    /// For the rows between the ends, which meet only the two straight sides.
    #[inline(always)]
    fn draw_body<S: Simd>(&self, simd: S, layer: &mut Strip<'_>, rows: Range<usize>) {
        if rows.is_empty() {
            return;
        }
        let [cos, sin] = self.along;
        let slope = cos / sin;
        let outer = self.reach / sin.abs();
        let inner = (self.reach - 1.0) / sin.abs();
        let is_filled = self.reach >= LEAST_FILLED_REACH;
        // With spans of one length, the branches are predictable.
        let span = (2.0 * outer).ceil() + 0.001;
        for row in rows {
            let middle = self.start[0] + (f64::from(row as i32) - self.start[1]) * slope;
            let touched = between(middle - outer, middle - outer + span, layer.width);
            let solid = if is_filled { between(middle - inner, middle + inner, layer.width) } else { 0..0 };
            self.draw_row::<S, false>(simd, layer.row_mut(row), row, touched, solid);
        }
    }

    #[inline(always)]
    fn draw_row<S: Simd, const HAS_CAP: bool>(
        &self,
        simd: S,
        pixels: &mut [Pixel],
        row: usize,
        touched: Range<usize>,
        solid: Range<usize>,
    ) {
        let mut column = touched.start;
        if !solid.is_empty() {
            column = self.shade::<S, HAS_CAP>(simd, pixels, row, column..solid.start);
            if column < solid.end {
                fill_span(simd, &mut pixels[column..solid.end], self.colour);
                column = solid.end;
            }
        }
        self.shade::<S, HAS_CAP>(simd, pixels, row, column..touched.end);
    }

    /// Blends by coverage. It rounds the span up to whole vectors, and gives the column after the last.
    #[inline(always)]
    fn shade<S: Simd, const HAS_CAP: bool>(
        &self,
        simd: S,
        pixels: &mut [Pixel],
        row: usize,
        columns: Range<usize>,
    ) -> usize {
        let colour = u32x4::splat(simd, u32::from_le_bytes(self.colour));
        let mut column = columns.start;
        while column < columns.end {
            let ink = colour.scaled(self.coverage::<S, HAS_CAP>(simd, column, row));
            let rest = &mut pixels[column..];
            if let Some(chunk) = rest.first_chunk_mut::<LANES>() {
                ink.over(u32x4::load(simd, chunk)).store(chunk);
            } else {
                let mut padded = [CLEAR; LANES];
                padded[..rest.len()].copy_from_slice(rest);
                ink.over(u32x4::load(simd, &padded)).store(&mut padded);
                rest.copy_from_slice(&padded[..rest.len()]);
            }
            column += LANES;
        }
        column
    }

    /// From 0 to 255, for a pixel and those to its right.
    #[inline(always)]
    fn coverage<S: Simd, const HAS_CAP: bool>(&self, simd: S, column: usize, row: usize) -> u32x4<S> {
        let [cos, sin] = self.along;
        let x = f64x4::simd_from(simd, [0.0, 1.0, 2.0, 3.0]) + f64::from(column as i32) - self.start[0];
        let y = f64x4::splat(simd, f64::from(row as i32) - self.start[1]);
        let aside = y * cos - x * sin;
        let distance = if HAS_CAP {
            let along = x * cos + y * sin;
            let beyond = along - along.max(0.0).min(self.length);
            (beyond * beyond + aside * aside).sqrt()
        } else {
            aside.abs()
        };
        let levels = ((f64x4::splat(simd, self.reach) - distance) * 255.0 + 0.5).max(0.0).min(255.0).floor();
        let (levels, _) = levels.narrow(levels).split();
        levels.to_int::<i32x4<S>>().bitcast()
    }

    /// Those within a distance of it: from the first to the last place where the row meets an end or a side.
    #[inline]
    fn columns(&self, row: usize, distance: f64, width: usize) -> Range<usize> {
        let (y, [cos, sin]) = (f64::from(row as i32) - self.start[1], self.along);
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
