//! The look of a monitor in each of Scratch's styles.

use super::{Area, Canvas, Colour, TextStyle, Typesetter};
use crate::manifest::{Layout, Style};

const BACKGROUND: Colour = 0xe5f0ff;
const BORDER: Colour = 0xc3ccd9;
const WHITE: Colour = 0xffffff;
const LIST_ITEM: Colour = 0xfc662c;
const THUMB: Colour = 0x4c97ff;

const LABEL: TextStyle = TextStyle { size: 11.5, colour: 0x575e75, is_bold: true, is_centred: false };
const HEADING: TextStyle = TextStyle { is_centred: true, ..LABEL };
const VALUE: TextStyle = TextStyle { size: 11.5, colour: WHITE, is_bold: false, is_centred: true };
const LARGE_VALUE: TextStyle = TextStyle { size: 15.0, ..VALUE };
const ITEM: TextStyle = TextStyle { is_centred: false, ..VALUE };

/// Of the line that has the label and the value, and of a list's heading and its last line.
pub const LINE_HEIGHT: f64 = 22.0;
const SLIDER_HEIGHT: f64 = 18.0;
const ROW_HEIGHT: f64 = 24.0;
const PADDING: f64 = 8.0;
const RADIUS: f64 = 4.0;
const LEAST_VALUE_WIDTH: f64 = 40.0;
const MOST_VALUE_WIDTH: f64 = 470.0;
/// No stage is taller than this many rows.
const MOST_ROWS: usize = 200;

/// What a monitor shows at one moment. It holds none of the project's values, so another thread can draw it.
#[derive(Clone, PartialEq)]
pub struct MonitorView {
    /// Its position among all of the project's monitors.
    pub index: usize,
    pub opcode: String,
    /// Such as `score`, or `Cat: speed` for a sprite's own variable.
    pub label: String,
    pub layout: Layout,
    pub contents: Contents,
}

#[derive(Clone)]
pub enum Contents {
    Value {
        text: String,
        number: f64,
    },
    /// Only those from the `first` on that there is room for.
    Items {
        first: usize,
        shown: Vec<String>,
        length: usize,
    },
}

/// A value's number follows from its text, and may be NaN.
impl PartialEq for Contents {
    fn eq(&self, other: &Contents) -> bool {
        match (self, other) {
            (Contents::Value { text, .. }, Contents::Value { text: other, .. }) => text == other,
            (Contents::Items { first, shown, length }, Contents::Items { first: a, shown: b, length: c }) => {
                (first, shown, length) == (a, b, c)
            }
            _ => false,
        }
    }
}

/// How many whole rows a list's monitor of this height has room for.
pub fn rows_in(height: f64) -> usize {
    (((height - 2.0 * LINE_HEIGHT) / ROW_HEIGHT) as usize).min(MOST_ROWS)
}

/// Where the middle of a slider's thumb can be, within a monitor of this width.
pub fn track(width: f64) -> Area {
    Area::new([1.5 * PADDING, LINE_HEIGHT + 5.0], [width - 3.0 * PADDING, 4.0])
}

fn colour_of(opcode: &str) -> Colour {
    match opcode.split('_').next() {
        Some("data") => 0xff8c1a,
        Some("motion") => 0x4c97ff,
        Some("looks") => 0x9966ff,
        Some("sound") => 0xcf63cf,
        Some("sensing") => 0x5cb1d6,
        _ => 0x0fbd8c,
    }
}

fn value_width(text: &str, style: TextStyle, typesetter: &mut Typesetter) -> f64 {
    (style.width(text, typesetter) + PADDING).clamp(LEAST_VALUE_WIDTH, MOST_VALUE_WIDTH)
}

pub fn size_of(view: &MonitorView, typesetter: &mut Typesetter) -> [f64; 2] {
    let text = if let Contents::Value { text, .. } = &view.contents { text.as_str() } else { "" };
    let mut line_width =
        || LABEL.width(&view.label, typesetter) + value_width(text, VALUE, typesetter) + 3.25 * PADDING;
    let size = match view.layout.style {
        Style::Normal => [line_width(), LINE_HEIGHT],
        Style::Slider { .. } => [line_width(), LINE_HEIGHT + SLIDER_HEIGHT],
        Style::Large => [value_width(text, LARGE_VALUE, typesetter) + PADDING, LINE_HEIGHT + 2.0],
        Style::List { size } => size,
    };
    size.map(f64::ceil)
}

/// At the canvas's origin.
pub fn draw(view: &MonitorView, size: [f64; 2], canvas: &mut Canvas<'_>) {
    let whole = Area::new([0.0; 2], size);
    match (&view.contents, view.layout.style) {
        (Contents::Items { first, shown, length }, _) => draw_list(&view.label, *first, shown, *length, whole, canvas),
        (Contents::Value { text, .. }, Style::Large) => {
            canvas.bordered_box(whole, RADIUS, colour_of(&view.opcode), BORDER);
            canvas.text(text, whole.inset(PADDING / 2.0, 0.0), LARGE_VALUE);
        }
        (Contents::Value { text, number }, style) => {
            canvas.bordered_box(whole, RADIUS, BACKGROUND, BORDER);
            canvas.text(&view.label, Area::new([PADDING, 0.0], [whole.width, LINE_HEIGHT]), LABEL);
            let width = value_width(text, VALUE, canvas.typesetter);
            let value = Area::new([whole.width - PADDING - width, 3.5], [width, LINE_HEIGHT - 7.0]);
            canvas.rounded_box(value, RADIUS, colour_of(&view.opcode));
            canvas.text(text, value, VALUE);
            if let Style::Slider { min, max, .. } = style {
                draw_slider((number - min) / (max - min), track(whole.width), canvas);
            }
        }
    }
}

fn draw_slider(share: f64, track: Area, canvas: &mut Canvas<'_>) {
    let share = if share.is_nan() { 0.5 } else { share.clamp(0.0, 1.0) };
    canvas.rounded_box(track.inset(-RADIUS, 0.0), RADIUS, BORDER);
    let thumb = Area::around([track.left + share * track.width, track.centre()[1]], 6.5);
    canvas.rounded_box(thumb, thumb.width, THUMB);
}

fn draw_list(label: &str, first: usize, shown: &[String], length: usize, whole: Area, canvas: &mut Canvas<'_>) {
    canvas.bordered_box(whole, RADIUS, BACKGROUND, BORDER);
    let body = whole.inset(1.0, LINE_HEIGHT);
    let number_width = LABEL.width(&(first + shown.len()).to_string(), canvas.typesetter) + PADDING;
    for (row, item) in shown.iter().enumerate() {
        let top = body.top + ROW_HEIGHT * row as f64;
        canvas.text(&(first + row + 1).to_string(), Area::new([body.left, top], [number_width, ROW_HEIGHT]), HEADING);
        let cell =
            Area::new([body.left + number_width, top + 1.5], [body.width - number_width - PADDING, ROW_HEIGHT - 3.0]);
        canvas.rounded_box(cell, RADIUS, LIST_ITEM);
        canvas.text(item, cell.inset(RADIUS, 0.0), ITEM);
    }
    if length == 0 {
        canvas.text("(empty)", Area { height: ROW_HEIGHT, ..body }, TextStyle { is_bold: false, ..HEADING });
    }
    let rows = rows_in(whole.height);
    if length > rows {
        let height = (body.height * rows as f64 / length as f64).max(PADDING);
        let top = body.top + (body.height - height) * first as f64 / (length - rows) as f64;
        canvas.rounded_box(Area::new([whole.width - 6.0, top], [4.0, height]), RADIUS, BORDER);
    }
    // These cover the row that only partly fits.
    for (top, text) in [(0.0, label), (whole.height - LINE_HEIGHT, &format!("length {length}"))] {
        let line = Area::new([0.0, top], [whole.width, LINE_HEIGHT]);
        canvas.bordered_box(line, RADIUS, WHITE, BORDER);
        canvas.text(text, line.inset(RADIUS, 0.0), HEADING);
    }
}
