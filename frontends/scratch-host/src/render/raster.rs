//! A figure as the pixels of a viewport, made span by span.
//!
//! A pixel's colour depends only on where it is, and never on the span that it is asked for in. So repainting a part of
//! a picture gives what painting all of it would.

use std::ops::Range;

use super::bitmap::{CLEAR, Pixel, Taps, between};
use super::blend::blend_span;
use super::figure::{is_inside, locate};
use super::tint::Tint;
use super::viewport::{Area, Viewport, intersection};
use super::{Figure, Point, Rect};

pub struct Raster {
    pub figure: Figure,
    /// It is clear outside this.
    pub area: Area,
    viewport: Viewport,
    inverse: [[f64; 3]; 2],
    /// None until it is first painted.
    sampler: Option<Sampler>,
    /// For each row of the area, what has been made of it. Empty unless the raster [keeps](Raster::keep_rows) them.
    kept: Vec<Option<Span>>,
}

/// A row, without its clear ends.
struct Span {
    start: usize,
    pixels: Box<[Pixel]>,
}

struct Sampler {
    mapping: Mapping,
    tint: Option<Tint>,
}

/// How the columns of the area map to those of the picture.
enum Mapping {
    /// One to one, from this column of the picture on.
    Shifted(usize),
    /// In the same way in every row.
    Upright(Vec<Taps>),
    /// Turned or distorted.
    General,
}

impl Raster {
    /// Clipped to the whole units around a rectangle.
    pub fn new(figure: Figure, clip: Rect, viewport: &Viewport) -> Raster {
        let is_seen = !figure.effects.is_unseen() && !figure.bitmap.pixels.is_empty();
        let bounds = figure.placement.bounds().snapped();
        let shown = clip.pixels_within(viewport.edges).and_then(|clip| clip.overlap(bounds)).filter(|_| is_seen);
        Raster {
            area: shown.map(|shown| viewport.area(shown)).unwrap_or_default(),
            viewport: *viewport,
            inverse: figure.placement.inverse(),
            figure,
            sampler: None,
            kept: Vec::new(),
        }
    }

    /// Whether painting it again would take more than copying.
    pub fn is_worth_keeping(&self) -> bool {
        !matches!(self.sampler, Some(Sampler { mapping: Mapping::Shifted(_), tint: None }))
    }

    pub fn keep_rows(&mut self, keeps: bool) {
        self.kept.resize_with(if keeps { self.area.rows.len() } else { 0 }, || None);
    }

    /// Lays it over a part of a picture of the whole viewport.
    pub fn paint(&mut self, picture: &mut [Pixel], within: &Area, scratch: &mut Vec<Pixel>) {
        let columns = intersection(&self.area.columns, &within.columns);
        if columns.is_empty() {
            return;
        }
        for row in intersection(&self.area.rows, &within.rows) {
            let below = &mut picture[row * self.viewport.width..][..self.viewport.width];
            let (start, pixels) = if self.kept.is_empty() {
                self.span(row, columns.clone(), scratch)
            } else {
                self.kept_row(row, scratch)
            };
            let shared = intersection(&(start..start + pixels.len()), &columns);
            if !shared.is_empty() {
                blend_span(&mut below[shared.clone()], &pixels[shared.start - start..shared.end - start]);
            }
        }
    }

    fn kept_row(&mut self, row: usize, scratch: &mut Vec<Pixel>) -> (usize, &[Pixel]) {
        let index = row - self.area.rows.start;
        let span = self.kept[index].take().unwrap_or_else(|| {
            let (start, pixels) = self.span(row, self.area.columns.clone(), scratch);
            let end = pixels.iter().rposition(|&pixel| pixel != CLEAR).map_or(0, |last| last + 1);
            let first = pixels[..end].iter().position(|&pixel| pixel != CLEAR).unwrap_or(0);
            Span { start: start + first, pixels: pixels[first..end].into() }
        });
        let span = self.kept[index].insert(span);
        (span.start, &span.pixels)
    }

    /// The pixels in some columns of a row that lie on the figure, and the column of the first.
    fn span<'a>(&'a mut self, row: usize, columns: Range<usize>, scratch: &'a mut Vec<Pixel>) -> (usize, &'a [Pixel]) {
        let columns = self.inside(row, columns);
        if columns.is_empty() {
            return (columns.start, &[]);
        }
        let mut sampler = self.sampler.take().unwrap_or_else(|| self.new_sampler());
        let offsets = columns.start - self.area.columns.start..columns.end - self.area.columns.start;
        let bitmap = &*self.figure.bitmap;
        let rows = self.taps(self.locate(self.area.columns.start, row)[1], bitmap.height);
        let (upper, lower) = (bitmap.row(rows.first()), bitmap.row(rows.second()));
        scratch.clear();
        match &sampler.mapping {
            Mapping::Shifted(first) if sampler.tint.is_none() => {
                let pixels = &upper[*first..][offsets];
                self.sampler = Some(sampler);
                return (columns.start, pixels);
            }
            Mapping::Shifted(first) => scratch.extend_from_slice(&upper[*first..][offsets]),
            Mapping::Upright(taps) if self.figure.smooth => {
                scratch.extend(taps[offsets].iter().map(|taps| taps.interpolate(upper, lower, rows.weight)));
            }
            Mapping::Upright(taps) => scratch.extend(taps[offsets].iter().map(|taps| upper[taps.first()])),
            Mapping::General => self.sample_each(row, columns.clone(), scratch),
        }
        if let Some(tint) = &mut sampler.tint {
            tint.apply(scratch);
        }
        self.sampler = Some(sampler);
        (columns.start, scratch)
    }

    fn sample_each(&self, row: usize, columns: Range<usize>, samples: &mut Vec<Pixel>) {
        let Figure { bitmap, effects, placement, smooth, .. } = &self.figure;
        let points = columns.map(|column| self.locate(column, row));
        if self.figure.distorts {
            samples.extend(points.map(|point| bitmap.sample(effects.distort(point, placement.size), *smooth)));
        } else {
            samples.extend(points.map(|point| bitmap.sample(point, *smooth)));
        }
    }

    fn new_sampler(&self) -> Sampler {
        Sampler { mapping: self.mapping(), tint: Tint::new(self.figure.effects, self.area.pixels()) }
    }

    fn mapping(&self) -> Mapping {
        // The sine of half a turn is not quite 0 in floating point.
        let is_negligible = |skew: f64, step: f64| skew.abs() <= 1e-14 * step.abs();
        let [[u_per_x, u_per_y, _], [v_per_x, v_per_y, _]] = self.inverse;
        if self.figure.distorts || !is_negligible(u_per_y, u_per_x) || !is_negligible(v_per_x, v_per_y) {
            return Mapping::General;
        }
        let taps_of = |column| self.taps(self.locate(column, self.area.rows.start)[0], self.figure.bitmap.width);
        let taps: Vec<Taps> = self.area.columns.clone().map(taps_of).collect();
        let is_shifted = !self.figure.smooth && taps.array_windows().all(|[a, b]| a.first() + 1 == b.first());
        if is_shifted { Mapping::Shifted(taps[0].first()) } else { Mapping::Upright(taps) }
    }

    #[inline]
    fn taps(&self, share: f64, side: usize) -> Taps {
        if self.figure.smooth { Taps::linear(share, side) } else { Taps::nearest(share, side) }
    }

    /// The point of the costume at the middle of a pixel.
    #[inline]
    fn locate(&self, column: usize, row: usize) -> Point {
        locate(&self.inverse, self.viewport.centre(column, row))
    }

    /// Those of some columns whose middles lie on the figure. They are contiguous, since the figure is convex.
    fn inside(&self, row: usize, columns: Range<usize>) -> Range<usize> {
        let holds = |column| is_inside(self.locate(column, row));
        let mut inside = columns;
        if !(holds(inside.start) && holds(inside.end - 1)) {
            inside = intersection(&inside, &self.crossing(row));
            while !inside.is_empty() && !holds(inside.start) {
                inside.start += 1;
            }
            while !inside.is_empty() && !holds(inside.end - 1) {
                inside.end -= 1;
            }
        }
        inside
    }

    /// Where a row crosses the figure, with room for errors of rounding.
    fn crossing(&self, row: usize) -> Range<usize> {
        const SLACK: f64 = 1e-7;
        let (mut low, mut high) = (f64::NEG_INFINITY, f64::INFINITY);
        for (origin, [per_x, ..]) in self.locate(0, row).into_iter().zip(self.inverse) {
            let columns_per_side = 1.0 / (per_x * self.viewport.pixel_size[0]);
            let [a, b] = [-SLACK, 1.0 + SLACK].map(|edge| (edge - origin) * columns_per_side);
            low = low.max(a.min(b));
            high = high.min(a.max(b));
        }
        between(low, high, self.viewport.width)
    }
}
