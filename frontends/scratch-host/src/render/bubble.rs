//! Speech bubbles: breaking their lines, placing them and drawing them.

use std::sync::Arc;

use irtool_runtime::ops::round;
use unicode_linebreak::{BreakOpportunity, linebreaks};

use super::svg::Drawing;
use super::viewport::Viewport;
use super::{Bitmap, Figure, Fonts, Point, Rect};

/// At this size our font runs as wide as Scratch's Helvetica does at 14.
const FONT_SIZE: f64 = 13.2;
const LINE_WIDTH: f64 = 170.0;
const LINE_HEIGHT: f64 = 16.0;
const LEAST_WIDTH: f64 = 50.0;
const PADDING: f64 = 10.0;
const BORDER: f64 = 4.0;
const TAIL_HEIGHT: f64 = 12.0;
/// A bubble points at this much of the top of its sprite.
const HEAD_HEIGHT: f64 = 8.0;

/// The tails, from where the lower right corner begins to curve.
const SPEECH_TAIL: &str = "c0 4 4 8 4 10a2 2 0 0 1-2 2c-3 0-13-4-18-12z";
const THOUGHT_TAIL: &str = "h-12a4 4 0 0 1-8 0z";

fn drawing(attributes: &str, contents: &str, fonts: Fonts) -> Drawing {
    let svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" {attributes} font-family="sans-serif" font-size="{FONT_SIZE}">{contents}</svg>"#
    );
    Drawing::parse(svg.as_bytes(), fonts).expect("its text is escaped")
}

/// Every character becomes a reference, so that none can be markup.
pub fn escape(line: &str) -> String {
    let printable = line.chars().map(|c| if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') { ' ' } else { c });
    printable.map(|c| format!("&#{};", u32::from(c))).collect()
}

fn text_element(line: &str, [x, y]: Point) -> String {
    let escaped = escape(line);
    format!(r##"<text x="{x}" y="{y}" fill="#575e75" xml:space="preserve">{escaped}</text>"##)
}

fn width_of(line: &str, fonts: Fonts) -> f64 {
    drawing("", &text_element(line, [0.0; 2]), fonts).right_edge()
}

/// Breaks between words, and within one that is wider than a line.
pub fn wrap(text: &str, mut fits: impl FnMut(&str) -> bool) -> Vec<String> {
    let (mut lines, mut start) = (vec![String::new()], 0);
    for (end, kind) in linebreaks(text) {
        let word = text[std::mem::replace(&mut start, end)..end].trim_end_matches('\n');
        let pieces = if fits(word) { vec![word] } else { word.split_inclusive(|_| true).collect() };
        for piece in pieces {
            match lines.last_mut() {
                Some(line) if line.is_empty() || fits(&format!("{line}{piece}")) => *line += piece,
                _ => lines.push(piece.to_owned()),
            }
        }
        if kind == BreakOpportunity::Mandatory && end < text.len() {
            lines.push(String::new());
        }
    }
    lines
}

/// The part of a sprite that its bubble points at.
pub fn head(outline: Vec<Point>) -> Option<Rect> {
    let top = Rect::around(outline.iter().copied())?.top;
    Rect::around(outline.into_iter().filter(|corner| corner[1] > top - HEAD_HEIGHT))
}

pub struct Bubble {
    lines: Vec<String>,
    is_thought: bool,
    fonts: Fonts,
    /// Without its border and tail.
    size: [f64; 2],
    /// For the right of a head, and for the left.
    pictures: [Option<Arc<Bitmap>>; 2],
}

impl Bubble {
    pub fn new(text: &str, is_thought: bool, fonts: Fonts) -> Bubble {
        let lines = wrap(text, |line| width_of(line, fonts) <= LINE_WIDTH);
        let width = lines.iter().map(|line| width_of(line, fonts)).fold(LEAST_WIDTH, f64::max);
        let size = [width, LINE_HEIGHT * lines.len() as f64].map(|side| side + 2.0 * PADDING);
        Bubble { lines, is_thought, fonts, size, pictures: Default::default() }
    }

    fn whole_size(&self) -> [f64; 2] {
        [(self.size[0] + BORDER).ceil(), self.size[1] + BORDER + TAIL_HEIGHT]
    }

    /// To the right of a head, unless it only fits to the left. Every call must have the same viewport.
    pub fn beside(&mut self, head: Rect, viewport: &Viewport) -> Figure {
        let Viewport { edges: stage, scale, pixel_size, .. } = *viewport;
        let [width, height] = self.whole_size();
        let is_left = head.right + width > stage.right && head.left - width > stage.left;
        let left = if is_left { head.left - width } else { head.right }.min(stage.right - width).max(stage.left);
        let top_left = viewport.snap([left, stage.top.min(head.bottom + height)].map(round));
        let side = usize::from(is_left);
        let picture = self.pictures[side].take().unwrap_or_else(|| self.draw(is_left).rasterise(scale).into());
        Figure::upright(self.pictures[side].insert(picture).clone(), top_left, pixel_size)
    }

    fn draw(&self, is_left: bool) -> Drawing {
        let ([width, height], [whole_width, whole_height]) = (self.size, self.whole_size());
        let (across, down, corner) = (width - 32.0, height - 32.0, "a16 16 0 0 1");
        let body =
            format!("M16 {height}{corner}-16-16v-{down}{corner} 16-16h{across}{corner} 16 16v{down}{corner}-16 16");
        let puff = |back: f64, below: f64, radius: f64| {
            format!(r#"<circle cx="{}" cy="{}" r="{radius}"/>"#, width - 16.0 - back, height + below)
        };
        let shape = match self.is_thought {
            true => format!(r#"<path d="{body}{THOUGHT_TAIL}"/>{}{}"#, puff(9.25, 7.25, 2.25), puff(1.5, 9.5, 1.5)),
            false => format!(r#"<path d="{body}{SPEECH_TAIL}"/>"#),
        };
        let mirror = if is_left { "scale(1)".to_owned() } else { format!("matrix(-1 0 0 1 {width} 0)") };
        let style =
            format!(r#"fill="white" stroke="black" stroke-opacity=".15" stroke-width="{BORDER}" paint-order="stroke""#);
        let baselines = (0..).map(|index| PADDING + 12.6 + LINE_HEIGHT * f64::from(index));
        let words: String =
            self.lines.iter().zip(baselines).map(|(line, y)| text_element(line, [PADDING, y])).collect();
        let frame = format!(r#"viewBox="{0} {0} {whole_width} {whole_height}""#, -BORDER / 2.0);
        drawing(&frame, &format!(r#"<g transform="{mirror}" {style}>{shape}</g>{words}"#), self.fonts)
    }
}
