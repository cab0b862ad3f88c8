//! A software renderer that senses as Scratch's does, pixel for pixel. It knows nothing of scripts.
//!
//! No pixel is made until someone looks: costumes are decoded on first use, and the pen only takes notes.
//!
//! A costume in its place is a [`Figure`]. [`sense`] asks questions of figures. To be drawn, a figure becomes a
//! [`raster`] in a [`viewport`], and the [`compositor`] repaints where rasters have changed. The running project has a
//! [`Renderer`] at scale 1. A [`Painter`] has another at any scale, which the first feeds with [`Scene`]s.

mod bitmap;
mod blend;
pub mod bubble;
pub mod colour;
mod compositor;
mod effects;
pub mod fence;
mod figure;
mod fonts;
mod gamut;
mod geometry;
mod line;
mod outline;
mod pen;
mod raster;
mod region;
pub mod sanitise;
mod scene;
pub mod sense;
mod skin;
pub mod svg;
mod tint;
mod viewport;

use std::sync::Arc;

pub use bitmap::{Bitmap, MAX_PIXELS, measure as measure_bitmap};
pub use blend::blend_span;
use bubble::Bubble;
use compositor::Compositor;
pub use effects::Effects;
pub use figure::Figure;
pub use fonts::Fonts;
use geometry::single;
pub use geometry::{Placement, Point, Rect};
use image::RgbaImage;
pub use line::Line;
use pen::{Mark, PenLayer};
use raster::Raster;
use rustc_hash::FxHashMap;
pub use scene::{Painter, Scene};
pub use skin::Detail;
use skin::Skin;
use viewport::Viewport;

use super::manifest::{Costume, Pose};
use crate::assets::Archive;

/// Past so many pixels in all, the other costumes' pictures are dropped, and made again if they are needed.
const MAX_KEPT_PIXELS: usize = 1 << 27;
/// While scenes are being taken, the pen is drawn whenever about so many pixels of marks are waiting.
const MAX_UNDRAWN_PIXELS: f64 = (1 << 21) as f64;
/// At scale 1. Larger bubbles are kept in smaller numbers.
const MAX_BUBBLES: f64 = 512.0;

/// How a target looks at one moment.
#[derive(Clone, Copy)]
pub struct Look {
    /// Its costume, among those of all targets.
    pub skin: usize,
    pub pose: Pose,
    pub effects: Effects,
    /// If Scratch has traced its outline, at what detail. Until then it goes by the costume's rectangle.
    pub outline: Option<Detail>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Words {
    pub text: String,
    pub is_thought: bool,
}

/// What is stacked on the stage. The first layer is the backdrop, and the pen draws between it and the next.
#[derive(Clone)]
pub enum Layer {
    Costume(Look),
    Bubble { speaker: Look, words: Words },
}

/// Where a renderer finds the files of costumes.
pub trait Files {
    fn read(&mut self, name: &str) -> Option<Vec<u8>>;
}

impl Files for Option<Archive> {
    fn read(&mut self, name: &str) -> Option<Vec<u8>> {
        self.as_mut()?.read(name).ok()?
    }
}

pub struct Renderer<F = Option<Archive>> {
    viewport: Viewport,
    skins: Vec<Skin>,
    /// In all the skins' pictures.
    pixels: usize,
    assets: F,
    pub fonts: Fonts,
    pen: PenLayer,
    undrawn_pixels: f64,
    bubbles: FxHashMap<Words, Bubble>,
    compositor: Compositor,
    /// For each skin, whether a scene has carried its file. None until the first scene.
    files_sent: Option<Vec<bool>>,
    /// A costume whose picture was needed, and is not among the assets.
    pub lacking: Option<String>,
}

impl<F: Files> Renderer<F> {
    pub fn new(costumes: impl Iterator<Item = Costume>, assets: F, stage_size: [u32; 2], fonts: Fonts) -> Self {
        let viewport = Viewport::new(Rect::centred(stage_size.map(f64::from)), 1.0);
        Renderer {
            viewport,
            skins: costumes.map(Skin::new).collect(),
            pixels: 0,
            assets,
            fonts,
            pen: PenLayer::new(viewport),
            undrawn_pixels: 0.0,
            bubbles: FxHashMap::default(),
            compositor: Compositor::default(),
            files_sent: None,
            lacking: None,
        }
    }

    /// Sensing needs scale 1.
    fn set_scale(&mut self, scale: f64) {
        let viewport = Viewport::new(self.edges(), scale);
        if viewport != self.viewport {
            self.viewport = viewport;
            self.pen.set_viewport(viewport);
            self.bubbles.clear();
        }
    }

    #[inline]
    pub fn edges(&self) -> Rect {
        self.viewport.edges
    }

    pub fn costume(&self, skin: usize) -> &Costume {
        &self.skins[skin].costume
    }

    pub fn asset(&mut self, name: &str) -> Option<Vec<u8>> {
        self.assets.read(name)
    }

    /// Scratch senses a vector costume by the largest picture that it has yet made of it, for anyone.
    pub fn note_size(&mut self, skin: usize, percent: f64) -> Detail {
        self.skins[skin].note_size(percent)
    }

    fn bitmap(&mut self, skin: usize, detail: Detail) -> Arc<Bitmap> {
        let before = self.skins[skin].pixels();
        if !self.skins[skin].is_loaded() {
            let Costume { asset, name, .. } = self.costume(skin).clone();
            let bytes = asset.as_ref().and_then(|asset| self.asset(asset));
            if asset.is_some() && bytes.is_none() {
                self.lacking = Some(name);
            }
            self.skins[skin].load(bytes.as_deref(), self.fonts);
        }
        let (bitmap, own) = (self.skins[skin].bitmap(detail), self.skins[skin].pixels());
        self.pixels += own - before;
        if own > before && self.pixels > MAX_KEPT_PIXELS {
            self.skins.iter_mut().enumerate().filter(|other| other.0 != skin).for_each(|other| other.1.unload());
            self.pixels = own;
        }
        bitmap
    }

    fn figure(&mut self, look: &Look, detail: Detail) -> Figure {
        let (bitmap, costume) = (self.bitmap(look.skin, detail), self.costume(look.skin));
        // A vector is taken as it is only where its pixels are the viewport's.
        let is_aligned = look.pose.drawn_direction() % 90.0 == 0.0
            && (single(look.pose.size).abs() - 100.0).abs() < 1.0
            && (self.viewport.scale == 1.0 || self.viewport.scale == 2_f64.powi(detail.into()));
        let smooth = costume.vector && (look.effects.distorts() || !is_aligned);
        Figure::new(bitmap, Placement::of(&look.pose, costume), look.effects, smooth)
    }

    pub fn sensed(&mut self, look: &Look) -> Figure {
        let detail = self.note_size(look.skin, look.pose.size);
        self.figure(look, detail)
    }

    fn drawn(&mut self, look: &Look) -> Figure {
        self.figure(look, self.skins[look.skin].detail_at_scale(look.pose.size, self.viewport.scale))
    }

    /// The corners of its outline on the stage. There are none if it is blank, or has not been traced.
    fn outline(&mut self, look: &Look) -> Vec<Point> {
        let Some(detail) = look.outline else { return Vec::new() };
        let (bitmap, skin) = (self.bitmap(look.skin, detail), &mut self.skins[look.skin]);
        let placement = Placement::of(&look.pose, &skin.costume);
        skin.outline(&bitmap, detail, look.effects).iter().map(|&corner| placement.place(corner)).collect()
    }

    pub fn bounds(&mut self, look: &Look) -> Rect {
        Rect::around(self.outline(look)).unwrap_or_else(|| Placement::of(&look.pose, self.costume(look.skin)).bounds())
    }

    pub fn bubble(&mut self, speaker: &Look, words: &Words) -> Figure {
        let head = bubble::head(self.outline(speaker)).unwrap_or(Rect::at([speaker.pose.x, speaker.pose.y]));
        let is_full = self.bubbles.len() as f64 >= MAX_BUBBLES / self.viewport.scale.max(1.0);
        if is_full && !self.bubbles.contains_key(words) {
            self.bubbles.clear();
        }
        let lay_out = || Bubble::new(&words.text, words.is_thought, self.fonts);
        self.bubbles.entry(words.clone()).or_insert_with(lay_out).beside(head, &self.viewport)
    }

    pub fn clear_pen(&mut self) {
        self.pen.restart(None);
        self.undrawn_pixels = 0.0;
    }

    pub fn draw_line(&mut self, line: Line) {
        self.mark(Mark::Line(line));
    }

    pub fn stamp(&mut self, look: Look) {
        self.note_size(look.skin, look.pose.size.abs().max(100.0));
        self.mark(Mark::Stamp(look.into()));
    }

    #[inline]
    fn mark(&mut self, mark: Mark) {
        if self.files_sent.is_some() {
            self.pay_for(&mark);
        }
        self.pen.push(mark);
        if self.pen.is_full() {
            self.draw_pen(self.edges());
            self.pen.flatten();
        }
    }

    /// Noting a mark takes no time, so a script could make in one frame what a painter needs a minute for. Drawing heavy
    /// marks here too makes the script wait for them, as it does in Scratch, and so its turn ends in time.
    fn pay_for(&mut self, mark: &Mark) {
        let pixels = match mark {
            Mark::Line(line) => line.pixels(),
            Mark::Stamp(look) => Placement::of(&look.pose, self.costume(look.skin)).bounds().points(),
        };
        self.undrawn_pixels += pixels.min(self.edges().points());
        if self.undrawn_pixels > MAX_UNDRAWN_PIXELS {
            self.draw_pen(self.edges());
            self.undrawn_pixels = 0.0;
        }
    }

    /// Brings a part of the pen's layer up to date.
    fn draw_pen(&mut self, within: Rect) {
        let mut pen = std::mem::take(&mut self.pen);
        pen.draw(self.viewport.area(within).rows, |look| {
            Raster::new(self.drawn(look), self.bounds(look), &self.viewport)
        });
        self.pen = pen;
    }

    /// It may be sensed only within the rectangle. None if nothing has been drawn since it was cleared.
    pub fn sensed_pen(&mut self, within: Rect) -> Option<Figure> {
        /// A point is sensed in a pixel up to so far from it.
        const MARGIN: f64 = 3.0;
        if self.pen.is_blank() {
            return None;
        }
        self.draw_pen(Rect { top: within.top + MARGIN, bottom: within.bottom - MARGIN, ..within });
        let Rect { left, top, .. } = self.edges();
        Some(Figure::upright(self.pen.bitmap().clone(), [left, top], self.viewport.pixel_size))
    }

    /// The layers come from back to front, over white.
    pub fn paint(&mut self, layers: &[Layer]) -> &RgbaImage {
        self.draw_pen(self.edges());
        let figure = |layer: &Layer| match layer {
            Layer::Costume(look) => self.drawn(look),
            Layer::Bubble { speaker, words } => self.bubble(speaker, words),
        };
        let figures = layers.iter().map(figure).collect();
        self.compositor.paint(&self.viewport, figures, &mut self.pen)
    }
}
