//! What is drawn over the stage and is no part of it: monitors, and the tools to draw a player's own controls with.
//!
//! Coordinates here are in stage units from the top left, with y downwards.

mod canvas;
mod monitors;
mod typesetter;

pub use canvas::{Area, Canvas, Colour, TextStyle};
use image::RgbaImage;
pub use monitors::{Contents, MonitorView, rows_in};
use resvg::tiny_skia::Pixmap;
pub use typesetter::Typesetter;

use crate::manifest::Style;
use crate::render::{Fonts, Point, blend_span};

/// Monitors that have never been placed go in a column, this far from each other and from the edge.
const MARGIN: f64 = 5.0;
/// Of the strip in which a press takes hold of a list's scrollbar.
const SCROLLBAR_WIDTH: f64 = 10.0;

/// The monitors of one frame. Each is drawn anew only when it has changed.
pub struct Overlay {
    typesetter: Typesetter,
    shown: Vec<Shown>,
}

struct Shown {
    view: MonitorView,
    area: Area,
    /// With the scale that it has been drawn at.
    picture: Option<(f64, Pixmap)>,
}

/// The part of a monitor that is under the mouse.
#[derive(Clone, Debug, PartialEq)]
pub enum Hit {
    /// With the monitor's [index](MonitorView::index).
    Slider(usize),
    List(usize),
    Scrollbar(usize),
    Other,
}

impl Overlay {
    pub(crate) fn new(fonts: Fonts) -> Overlay {
        Overlay { typesetter: Typesetter::with(fonts), shown: Vec::new() }
    }

    pub fn set_monitors(&mut self, views: Vec<MonitorView>) {
        let mut before = std::mem::take(&mut self.shown);
        let mut next_top = MARGIN;
        for view in views {
            let same = before.iter().position(|shown| shown.view == view).map(|index| before.swap_remove(index));
            let (size, picture) = match same {
                Some(shown) => ([shown.area.width, shown.area.height], shown.picture),
                None => (monitors::size_of(&view, &mut self.typesetter), None),
            };
            let corner = view.layout.corner.unwrap_or([MARGIN, next_top]);
            if view.layout.corner.is_none() {
                next_top += size[1] + MARGIN;
            }
            self.shown.push(Shown { view, area: Area::new(corner, size), picture });
        }
    }

    /// Onto a picture of the stage that has `scale` pixels to the unit.
    pub fn draw(&mut self, stage: &mut RgbaImage, scale: f64) {
        let (width, height) = stage.dimensions();
        for Shown { view, area, picture } in &mut self.shown {
            if picture.as_ref().is_none_or(|(drawn_at, _)| *drawn_at != scale) {
                let side = |length: f64, most: u32| ((length * scale).ceil() as u32).min(most);
                *picture = Pixmap::new(side(area.width, width), side(area.height, height)).map(|mut pixmap| {
                    let mut canvas = Canvas::on_pixmap(pixmap.as_mut(), scale, &mut self.typesetter);
                    monitors::draw(view, [area.width, area.height], &mut canvas);
                    (scale, pixmap)
                });
            }
            if let Some((_, pixmap)) = picture {
                let corner = [area.left, area.top].map(|edge| (edge * scale).round().clamp(-1e6, 1e6) as isize);
                lay_over(stage, pixmap, corner);
            }
        }
    }

    pub fn hit(&self, point: Point) -> Option<Hit> {
        let Shown { view, area, .. } = self.shown.iter().rfind(|shown| shown.area.contains(point))?;
        Some(match view.layout.style {
            Style::Slider { .. } if point[1] >= area.top + monitors::LINE_HEIGHT => Hit::Slider(view.index),
            Style::List { .. } if point[0] >= area.left + area.width - SCROLLBAR_WIDTH => Hit::Scrollbar(view.index),
            Style::List { .. } => Hit::List(view.index),
            _ => Hit::Other,
        })
    }

    /// The row that a list starts with when its scrollbar is dragged to `y`. None if that list is no longer shown.
    pub fn row_at(&self, monitor: usize, y: f64) -> Option<usize> {
        let Shown { view, area, .. } = self.shown.iter().find(|shown| shown.view.index == monitor)?;
        let Contents::Items { length, .. } = view.contents else { return None };
        let body = area.inset(0.0, monitors::LINE_HEIGHT);
        Some(((y - body.top) / body.height * length as f64) as usize)
    }

    /// What it means to drag a monitor's slider to `x`. None if that slider is no longer shown.
    pub fn slide(&self, monitor: usize, x: f64) -> Option<crate::Input> {
        let Shown { view, area, .. } = self.shown.iter().find(|shown| shown.view.index == monitor)?;
        let Style::Slider { min, max, .. } = view.layout.style else { return None };
        let track = monitors::track(area.width);
        let share = ((x - area.left - track.left) / track.width).clamp(0.0, 1.0);
        Some(crate::Input::Slider { label: view.label.clone(), value: min * (1.0 - share) + max * share })
    }
}

/// Whatever lies outside the stage is left out.
fn lay_over(stage: &mut RgbaImage, picture: &Pixmap, [left, top]: [isize; 2]) {
    let width = stage.width() as usize;
    let skipped = |offset: isize| offset.max(0) as usize;
    let lines = stage.as_chunks_mut().0.chunks_mut(width).skip(skipped(top));
    let rows = picture.data().as_chunks().0.chunks(picture.width() as usize).skip(skipped(-top));
    for (line, row) in lines.zip(rows) {
        let (Some(below), Some(above)) = (line.get_mut(skipped(left)..), row.get(skipped(-left)..)) else { return };
        let length = below.len().min(above.len());
        blend_span(&mut below[..length], &above[..length]);
    }
}
