//! A software renderer that senses as Scratch's does, pixel for pixel. It knows nothing of scripts.
//!
//! No pixel is made until someone looks: costumes are decoded on first use, and the pen only takes notes.

mod bitmap;
pub mod bubble;
pub mod colour;
mod effects;
pub mod fence;
mod figure;
mod fonts;
mod geometry;
mod outline;
mod pen;
pub mod sanitise;
mod scene;
mod skin;
pub mod svg;

use std::rc::Rc;

use bitmap::Pixel;
pub use bitmap::{Bitmap, MAX_PIXELS, measure as measure_bitmap};
use bubble::Bubble;
pub use effects::Effects;
pub use figure::{Figure, colour_below};
pub use fonts::Fonts;
use geometry::single;
pub use geometry::{Placement, Point, Rect};
pub use pen::Line;
use rustc_hash::FxHashMap;
pub use scene::{Painter, Scene};
pub use skin::Detail;
use skin::Skin;

use super::manifest::{Costume, Pose};
use crate::assets::Archive;

/// The pen draws its notes once it has this many, so that a project which never clears does not fill the memory.
const MAX_MARKS: usize = 1 << 18;
/// Past so many pixels in all, the other costumes' pictures are dropped, and made again if they are needed.
const MAX_KEPT_PIXELS: usize = 1 << 27;
const MAX_BUBBLES: usize = 512;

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

enum Mark {
    Line(Line),
    Stamp(Box<Look>),
}

pub struct Renderer {
    /// Of the stage.
    edges: Rect,
    skins: Vec<Skin>,
    /// In all the skins' pictures.
    pixels: usize,
    assets: Option<Archive>,
    pub fonts: Fonts,
    /// What the pen has drawn since it was cleared, and then what it has yet to.
    pen: Option<Rc<Bitmap>>,
    marks: Vec<Mark>,
    /// By their text, and whether they are thoughts.
    bubbles: FxHashMap<(String, bool), Bubble>,
    /// A costume whose picture was needed, and is not among the assets.
    pub lacking: Option<String>,
}

impl Renderer {
    pub fn new(
        costumes: impl Iterator<Item = Costume>,
        assets: Option<Archive>,
        stage_size: [u32; 2],
        fonts: Fonts,
    ) -> Renderer {
        Renderer {
            edges: Rect::centred(stage_size.map(f64::from)),
            skins: costumes.map(Skin::new).collect(),
            pixels: 0,
            assets,
            fonts,
            pen: None,
            marks: Vec::new(),
            bubbles: FxHashMap::default(),
            lacking: None,
        }
    }

    #[inline]
    pub fn edges(&self) -> Rect {
        self.edges
    }

    /// A picture of the whole stage in one colour.
    pub fn canvas(&self, colour: Pixel) -> Bitmap {
        let [width, height] = self.edges.size();
        Bitmap::filled(width as usize, height as usize, colour)
    }

    pub fn costume(&self, skin: usize) -> &Costume {
        &self.skins[skin].costume
    }

    pub fn asset(&mut self, name: &str) -> Option<Vec<u8>> {
        self.assets.as_mut()?.read(name).ok()?
    }

    /// Scratch senses a vector costume by the largest picture that it has yet made of it, for anyone.
    pub fn note_size(&mut self, skin: usize, percent: f64) -> Detail {
        self.skins[skin].note_size(percent)
    }

    fn bitmap(&mut self, skin: usize, detail: Detail) -> Rc<Bitmap> {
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
        // A vector is taken as it is only where its pixels are the stage's.
        let is_aligned =
            look.pose.drawn_direction() % 90.0 == 0.0 && (single(look.pose.size).abs() - 100.0).abs() < 1.0;
        let smooth = costume.vector && (look.effects.distorts() || !is_aligned);
        Figure::new(bitmap, Placement::of(&look.pose, costume), look.effects, smooth)
    }

    pub fn sensed(&mut self, look: &Look) -> Figure {
        let detail = self.note_size(look.skin, look.pose.size);
        self.figure(look, detail)
    }

    pub fn drawn(&mut self, look: &Look) -> Figure {
        self.figure(look, self.skins[look.skin].detail_for(look.pose.size))
    }

    /// The corners of its outline on the stage. There are none if it is blank, or has not been traced.
    pub fn outline(&mut self, look: &Look) -> Vec<Point> {
        let Some(detail) = look.outline else { return Vec::new() };
        let (bitmap, skin) = (self.bitmap(look.skin, detail), &mut self.skins[look.skin]);
        let placement = Placement::of(&look.pose, &skin.costume);
        skin.outline(&bitmap, detail, look.effects).iter().map(|&corner| placement.place(corner)).collect()
    }

    pub fn bounds(&mut self, look: &Look) -> Rect {
        Rect::around(self.outline(look)).unwrap_or_else(|| Placement::of(&look.pose, self.costume(look.skin)).bounds())
    }

    pub fn bubble(&mut self, text: String, is_thought: bool) -> &Bubble {
        if self.bubbles.len() == MAX_BUBBLES {
            self.bubbles.clear();
        }
        self.bubbles.entry((text, is_thought)).or_insert_with_key(|(text, _)| Bubble::new(text, is_thought, self.fonts))
    }

    pub fn clear_pen(&mut self) {
        self.marks.clear();
        self.pen = None;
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
        self.marks.push(mark);
        if self.marks.len() == MAX_MARKS {
            self.pen_layer();
        }
    }

    /// None if it is clear.
    pub fn pen_layer(&mut self) -> Option<Figure> {
        if !self.marks.is_empty() {
            let mut layer = self.pen.take().map_or_else(|| self.canvas([0; 4]), Rc::unwrap_or_clone);
            for mark in std::mem::take(&mut self.marks) {
                match mark {
                    Mark::Line(line) => line.draw(&mut layer),
                    Mark::Stamp(look) => self.drawn(&look).paint(&mut layer, self.bounds(&look)),
                }
            }
            self.pen = Some(layer.into());
        }
        Some(Figure::upright(self.pen.clone()?, [self.edges.left, self.edges.top]))
    }
}
