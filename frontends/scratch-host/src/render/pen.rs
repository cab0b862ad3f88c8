//! The pen's layer: a log of marks, and a bitmap that catches up with the log only in the rows that someone reads.
//!
//! The log stays after it is drawn, so that it can be replayed at another scale and sent to a painter. When it is full
//! it is flattened: the bitmap becomes the base on which a new log begins.

use std::ops::Range;
use std::sync::Arc;

use super::bitmap::{CLEAR, Pixel};
use super::blend::blend_span;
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

#[derive(Clone)]
pub enum Mark {
    Line(Line),
    Stamp(Box<Look>),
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
        let mut changed = Region::empty(&self.viewport);
        let mut scratch = Vec::new();
        for mark in &self.log[first_mark..] {
            match mark {
                Mark::Line(line) => {
                    let area = line.draw(bitmap, &self.viewport, &within.rows);
                    let breadth = (f64::from(line.width) * self.viewport.scale) as usize;
                    self.work += area.pixels().min((area.columns.len() + area.rows.len()) * breadth);
                    changed.add(&area);
                }
                Mark::Stamp(look) => {
                    let mut raster = stamp(look);
                    raster.paint(&mut bitmap.pixels, &within, &mut scratch);
                    let area = Area { rows: intersection(&raster.area.rows, &within.rows), ..raster.area };
                    self.work += area.pixels();
                    changed.add(&area);
                }
            }
        }
        self.inked.merge(&changed);
        self.damage.merge(&changed);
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
    Bitmap { width, height, pixels: pixels.collect() }.into()
}
