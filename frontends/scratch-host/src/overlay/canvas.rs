//! Draws boxes, polygons and lines of text at any scale.

use image::RgbaImage;
use resvg::tiny_skia::{FillRule, Paint, Path, PathBuilder, PixmapMut, Transform};

use super::Typesetter;
use crate::render::Point;
use crate::render::bubble::wrap;

/// As `0xRRGGBB`.
pub type Colour = u32;

/// How far a Bézier curve's handles lie from the corner of a quarter circle, as a share of the radius.
const HANDLE: f32 = 0.4477;
/// How far the baseline lies below the middle of a line, as a share of the font's size.
const BASELINE: f64 = 0.36;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Area {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
}

impl Area {
    pub fn new([left, top]: Point, [width, height]: [f64; 2]) -> Area {
        Area { left, top, width, height }
    }

    pub fn around([x, y]: Point, radius: f64) -> Area {
        Area::new([x - radius, y - radius], [2.0 * radius; 2])
    }

    pub fn centre(&self) -> Point {
        [self.left + self.width / 2.0, self.top + self.height / 2.0]
    }

    pub fn contains(&self, [x, y]: Point) -> bool {
        (self.left..self.left + self.width).contains(&x) && (self.top..self.top + self.height).contains(&y)
    }

    pub fn inset(&self, across: f64, down: f64) -> Area {
        Area::new([self.left + across, self.top + down], [self.width - 2.0 * across, self.height - 2.0 * down])
    }
}

#[derive(Clone, Copy)]
pub struct TextStyle {
    pub size: f64,
    pub colour: Colour,
    pub is_bold: bool,
    pub is_centred: bool,
}

impl TextStyle {
    pub fn width(&self, text: &str, typesetter: &mut Typesetter) -> f64 {
        self.size * typesetter.width(text, self.is_bold)
    }

    /// Breaks a text into lines that are no wider than `width`.
    pub fn wrap(&self, text: &str, width: f64, typesetter: &mut Typesetter) -> Vec<String> {
        wrap(text, |line| self.width(line, typesetter) <= width)
    }
}

pub struct Canvas<'a> {
    pixmap: PixmapMut<'a>,
    scale: Transform,
    pub typesetter: &'a mut Typesetter,
}

impl<'a> Canvas<'a> {
    /// `scale` is the number of pixels to the unit. None if the picture is empty.
    pub fn new(picture: &'a mut RgbaImage, scale: f64, typesetter: &'a mut Typesetter) -> Option<Canvas<'a>> {
        let (width, height) = picture.dimensions();
        Some(Canvas::on_pixmap(PixmapMut::from_bytes(picture, width, height)?, scale, typesetter))
    }

    pub(super) fn on_pixmap(pixmap: PixmapMut<'a>, scale: f64, typesetter: &'a mut Typesetter) -> Canvas<'a> {
        Canvas { pixmap, scale: Transform::from_scale(scale as f32, scale as f32), typesetter }
    }

    fn fill(&mut self, path: Option<Path>, colour: Colour, transform: Transform) {
        let [_, red, green, blue] = colour.to_be_bytes();
        let mut paint = Paint::default();
        paint.set_color_rgba8(red, green, blue, 255);
        path.inspect(|path| self.pixmap.fill_path(path, &paint, FillRule::Winding, transform, None));
    }

    pub fn polygon(&mut self, corners: impl IntoIterator<Item = Point>, colour: Colour) {
        let mut path = PathBuilder::new();
        for [x, y] in corners {
            if path.is_empty() { path.move_to(x as f32, y as f32) } else { path.line_to(x as f32, y as f32) }
        }
        self.fill(path.finish(), colour, self.scale);
    }

    pub fn rounded_box(&mut self, area: Area, radius: f64, colour: Colour) {
        let radius = radius.min(area.width / 2.0).min(area.height / 2.0) as f32;
        let [left, top, right, bottom] =
            [area.left, area.top, area.left + area.width, area.top + area.height].map(|edge| edge as f32);
        let handle = HANDLE * radius;
        let mut path = PathBuilder::new();
        path.move_to(left + radius, top);
        path.line_to(right - radius, top);
        path.cubic_to(right - handle, top, right, top + handle, right, top + radius);
        path.line_to(right, bottom - radius);
        path.cubic_to(right, bottom - handle, right - handle, bottom, right - radius, bottom);
        path.line_to(left + radius, bottom);
        path.cubic_to(left + handle, bottom, left, bottom - handle, left, bottom - radius);
        path.line_to(left, top + radius);
        path.cubic_to(left, top + handle, left + handle, top, left + radius, top);
        self.fill(path.finish().filter(|_| radius >= 0.0), colour, self.scale);
    }

    /// With a border of one unit.
    pub fn bordered_box(&mut self, area: Area, radius: f64, colour: Colour, border: Colour) {
        self.rounded_box(area, radius, border);
        self.rounded_box(area.inset(1.0, 1.0), radius - 1.0, colour);
    }

    /// One line, in the middle of the area's height. Text that is too wide loses its end.
    pub fn text(&mut self, text: &str, area: Area, style: TextStyle) {
        let text = self.fitted(text, area.width, style);
        let spare = area.width - style.width(&text, self.typesetter);
        let x = area.left + if style.is_centred { spare / 2.0 } else { 0.0 };
        let y = area.centre()[1] + BASELINE * style.size;
        let place = self.scale.pre_translate(x as f32, y as f32).pre_scale(style.size as f32, style.size as f32);
        let outline = self.typesetter.outline(&text, style.is_bold);
        self.fill(outline, style.colour, place);
    }

    fn fitted(&mut self, text: &str, width: f64, style: TextStyle) -> String {
        let mut fits = |text: &str| style.width(text, self.typesetter) <= width + 0.01;
        if fits(text) {
            return text.to_owned();
        }
        let ends: Vec<usize> = text.char_indices().map(|(index, _)| index).collect();
        let shortened = |end: usize| format!("{}...", &text[..end]);
        let count = ends.partition_point(|&end| fits(&shortened(end)));
        ends[..count].last().map_or_else(String::new, |&end| shortened(end))
    }
}
