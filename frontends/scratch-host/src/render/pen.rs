//! The pen's layer: a log of marks, and a bitmap that catches up with the log only in the rows that someone reads.
//!
//! The log stays after it is drawn, so that it can be replayed at another scale and sent to a painter. When it is full
//! it is flattened: the bitmap becomes the base on which a new log begins.

use std::num::NonZero;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::bitmap::{CLEAR, Pixel};
use super::blend::blend_span;
use super::line::Strip;
use super::raster::Raster;
use super::region::Region;
use super::viewport::{Area, Viewport, intersection};
use super::{Bitmap, Line, Look};

/// The length of a full log. It keeps a project that never clears from filling the memory.
const MAX_MARKS: usize = 1 << 18;
/// A log is slow to replay if its stamps and wide lines cover more of the stage's square units than this.
const MAX_REPLAYED_AREA: f64 = (1 << 28) as f64;
/// The rows catch up in bands of this height.
const BAND_HEIGHT: usize = 8;
/// So many lines in a row are worth starting threads for, each of which draws at least so many rows.
const MANY_LINES: usize = 4096;
const LEAST_PART_HEIGHT: usize = 64;

#[derive(Clone)]
pub enum Mark {
    Line(Line),
    Stamp(Box<Look>),
}

impl Mark {
    fn line(&self) -> Option<&Line> {
        if let Mark::Line(line) = self { Some(line) } else { None }
    }
}

/// What has happened to a layer, as its copy needs to know it.
#[derive(Clone)]
pub struct PenUpdate {
    /// Whether all earlier marks are gone.
    pub restarts: bool,
    /// If so, what lies below the new ones.
    pub base: Option<Arc<Bitmap>>,
    pub marks: Vec<Mark>,
}

/// How far a copy of the layer has been told of it.
struct Sent {
    /// How much of the log it has.
    marks: usize,
    /// The marks that it lacks of earlier logs.
    backlog: Vec<Mark>,
}

#[derive(Default)]
pub struct PenLayer {
    viewport: Viewport,
    /// What lies below the log's marks, at the scale at which it was flattened.
    base: Option<Arc<Bitmap>>,
    log: Vec<Mark>,
    /// None if the next update has to restart.
    sent: Option<Sent>,
    /// It has no pixels until something is drawn.
    bitmap: Arc<Bitmap>,
    /// For each band, how much of the log it shows. Empty if the bitmap has yet to be reset to the base.
    progress: Vec<usize>,
    /// Roughly how many pixels drawing the log has taken.
    work: usize,
    /// The bitmap is clear outside this.
    inked: Region,
    /// Where the bitmap has changed since the compositor last looked.
    damage: Region,
}

impl PenLayer {
    pub fn new(viewport: Viewport) -> PenLayer {
        let mut layer = PenLayer::default();
        layer.set_viewport(viewport);
        layer
    }

    pub fn set_viewport(&mut self, viewport: Viewport) {
        self.viewport = viewport;
        self.bitmap = Arc::default();
        self.progress.clear();
        self.inked = Region::empty(&viewport);
        self.damage = Region::empty(&viewport);
    }

    pub fn restart(&mut self, base: Option<Arc<Bitmap>>) {
        self.base = base;
        self.log.clear();
        self.sent = None;
        self.progress.clear();
    }

    #[inline]
    pub fn push(&mut self, mark: Mark) {
        self.log.push(mark);
    }

    pub fn is_blank(&self) -> bool {
        self.base.is_none() && self.log.is_empty()
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.log.len() >= MAX_MARKS
    }

    pub fn is_slow_to_replay(&self) -> bool {
        self.work as f64 > MAX_REPLAYED_AREA * self.viewport.scale.powi(2)
    }

    /// Empties the log, which must be drawn in full.
    pub fn flatten(&mut self) {
        self.sent.take_if(|sent| sent.backlog.len() + self.log.len() - sent.marks > MAX_MARKS);
        if let Some(sent) = &mut self.sent {
            sent.backlog.extend(self.log.drain(std::mem::take(&mut sent.marks)..));
        }
        self.base = Some(self.bitmap.clone());
        self.log.clear();
        self.progress.fill(0);
        self.work = 0;
    }

    /// The marks of the next update.
    pub fn unsent(&self) -> impl Iterator<Item = &Mark> {
        let (backlog, start) = self.sent.as_ref().map_or((&[][..], 0), |sent| (&sent.backlog, sent.marks));
        backlog.iter().chain(&self.log[start..])
    }

    pub fn take_update(&mut self) -> PenUpdate {
        let restarts = self.sent.is_none();
        let base = self.base.clone().filter(|_| restarts);
        let marks = self.unsent().cloned().collect();
        self.sent = Some(Sent { marks: self.log.len(), backlog: Vec::new() });
        PenUpdate { restarts, base, marks }
    }

    /// Brings at least these rows up to date.
    pub fn draw(&mut self, rows: Range<usize>, mut stamp: impl FnMut(&Look) -> Raster) {
        if self.progress.is_empty() {
            self.reset_bitmap();
        }
        let mut bands = rows.start / BAND_HEIGHT..rows.end.div_ceil(BAND_HEIGHT).min(self.progress.len());
        while !bands.is_empty() {
            let progress = self.progress[bands.start];
            let count = self.progress[bands.clone()].iter().take_while(|&&other| other == progress).count();
            let alike = bands.start..bands.start + count;
            if progress < self.log.len() {
                self.draw_from(progress, alike.start * BAND_HEIGHT..alike.end * BAND_HEIGHT, &mut stamp);
                self.progress[alike].fill(self.log.len());
            }
            bands.start += count;
        }
    }

    fn draw_from(&mut self, first_mark: usize, rows: Range<usize>, mut stamp: impl FnMut(&Look) -> Raster) {
        let within = Area { rows, ..self.viewport.whole() };
        let bitmap = writable(&mut self.bitmap, &self.viewport);
        let mut change = Change::none(&self.viewport);
        let mut scratch = Vec::new();
        for run in self.log[first_mark..].chunk_by(|a, b| a.line().is_some() && b.line().is_some()) {
            if let [Mark::Stamp(look)] = run {
                let mut raster = stamp(look);
                raster.paint(&mut bitmap.pixels, &within, &mut scratch);
                let area = Area { rows: intersection(&raster.area.rows, &within.rows), ..raster.area };
                change.add(&area, area.pixels());
            } else {
                let (width, rows) = (bitmap.width, intersection(&within.rows, &(0..bitmap.height)));
                let pixels = &mut bitmap.pixels[rows.start * width..rows.end * width];
                let draw = if run.len() < MANY_LINES { draw_lines } else { draw_lines_in_parallel };
                draw(run, Strip { pixels, first_row: rows.start, width }, &self.viewport, &mut change);
            }
        }
        self.work += change.work;
        self.inked.merge(&change.region);
        self.damage.merge(&change.region);
    }

    fn reset_bitmap(&mut self) {
        self.progress.resize(self.viewport.height.div_ceil(BAND_HEIGHT), 0);
        self.work = 0;
        for area in self.inked.areas() {
            let bitmap = writable(&mut self.bitmap, &self.viewport);
            area.rows.for_each(|row| bitmap.row_mut(row)[area.columns.clone()].fill(CLEAR));
        }
        self.damage.merge(&self.inked);
        self.inked.clear();
        if let Some(base) = &self.base {
            self.bitmap = resample(base, &self.viewport);
            self.inked.add(&self.viewport.whole());
            self.damage.merge(&self.inked);
        }
    }

    /// Only the rows that have been [drawn](PenLayer::draw) are up to date.
    pub fn bitmap(&self) -> &Arc<Bitmap> {
        &self.bitmap
    }

    pub fn hand_over_damage(&mut self, damage: &mut Region) {
        damage.merge(&self.damage);
        self.damage.clear();
    }

    /// Lays it over a part of a picture of the whole viewport.
    pub fn paint(&self, picture: &mut [Pixel], within: &Area) {
        if self.is_blank() {
            return;
        }
        for row in within.rows.clone() {
            let below = &mut picture[row * self.viewport.width..][within.columns.clone()];
            blend_span(below, &self.bitmap.row(row)[within.columns.clone()]);
        }
    }
}

/// What drawing some marks has done.
struct Change {
    region: Region,
    /// Roughly how many pixels it has taken.
    work: usize,
}

impl Change {
    fn none(viewport: &Viewport) -> Change {
        Change { region: Region::empty(viewport), work: 0 }
    }

    fn add(&mut self, area: &Area, work: usize) {
        self.region.add(area);
        self.work += work;
    }
}

fn draw_lines(marks: &[Mark], mut strip: Strip<'_>, viewport: &Viewport, change: &mut Change) {
    for line in marks.iter().filter_map(Mark::line) {
        let area = line.draw(&mut strip, viewport);
        let breadth = (f64::from(line.width) * viewport.scale) as usize;
        change.add(&area, area.pixels().min((area.columns.len() + area.rows.len()) * breadth));
    }
}

/// Rows do not depend on each other, so each core takes a part of the strip.
fn draw_lines_in_parallel(marks: &[Mark], strip: Strip<'_>, viewport: &Viewport, change: &mut Change) {
    let Strip { pixels, first_row, width } = strip;
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    let height = (pixels.len() / width).div_ceil(cores).max(LEAST_PART_HEIGHT);
    let helpers = pixels.len().div_ceil(height * width).saturating_sub(1);
    let parts = pixels.chunks_mut(height * width).zip((first_row..).step_by(height));
    let (parts, change) = (Mutex::new(parts), Mutex::new(change));
    let work = || {
        let next_part = || parts.lock().expect("no thread panics with the lock").next();
        while let Some((pixels, first_row)) = next_part() {
            let mut own = Change::none(viewport);
            draw_lines(marks, Strip { pixels, first_row, width }, viewport, &mut own);
            let mut change = change.lock().expect("no thread panics with the lock");
            change.region.merge(&own.region);
            change.work += own.work;
        }
    };
    std::thread::scope(|scope| {
        // If the system refuses a thread, this one does that part too.
        (0..helpers).for_each(|_| _ = std::thread::Builder::new().spawn_scoped(scope, work));
        work();
    });
}

fn writable<'a>(bitmap: &'a mut Arc<Bitmap>, viewport: &Viewport) -> &'a mut Bitmap {
    if bitmap.pixels.is_empty() {
        *bitmap = Bitmap::blank(viewport.width, viewport.height).into();
    }
    Arc::make_mut(bitmap)
}

fn resample(base: &Arc<Bitmap>, viewport: &Viewport) -> Arc<Bitmap> {
    let Viewport { width, height, .. } = *viewport;
    if (base.width, base.height) == (width, height) {
        return base.clone();
    }
    let middles = |side: usize| (0..side).map(move |index| (index as f64 + 0.5) / side as f64);
    let pixels = middles(height).flat_map(|v| middles(width).map(move |u| base.sample([u, v], true)));
    Bitmap::new(width, height, pixels.collect()).into()
}

#[cfg(test)]
mod tests {
    use super::super::Rect;
    use super::*;

    #[test]
    fn lines_look_the_same_drawn_at_once_and_one_by_one() {
        let mut random = fastrand::Rng::with_seed(1);
        let viewport = Viewport::new(Rect::centred([100.0, 150.0]), 1.0);
        let [mut at_once, mut one_by_one] = [viewport; 2].map(PenLayer::new);
        for _ in 0..MANY_LINES {
            let ends = [[0; 2]; 2].map(|end| end.map(|_| random.f64() * 200.0 - 100.0));
            let line = Line { ends, width: random.f32() * 9.0, colour: [random.u8(..40), 0, random.u8(..40), 40] };
            at_once.push(Mark::Line(line));
            one_by_one.push(Mark::Line(line));
            one_by_one.draw(0..viewport.height, |_| unreachable!());
        }
        at_once.draw(0..viewport.height, |_| unreachable!());
        assert!(at_once.bitmap.pixels == one_by_one.bitmap.pixels && !at_once.bitmap.pixels.contains(&CLEAR));
    }
}
