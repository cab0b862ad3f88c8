//! The buttons above the stage. Coordinates are in logical pixels.

use irtool_scratch_host::overlay::{Area, Canvas, Colour, TextStyle};
use winit::keyboard::NamedKey;

use crate::layout::{Point, TOOLBAR_HEIGHT};

pub const BACKGROUND: Colour = 0xe5f0ff;
pub const INK: Colour = 0x575e75;
const LIT: Colour = 0xbdd6ff;
const GREEN: Colour = 0x4cbf56;
const DARK_GREEN: Colour = 0x45993d;
const RED: Colour = 0xec5959;
const AMBER: Colour = 0xffab19;
const HINT: TextStyle = TextStyle { size: 13.0, colour: INK, is_bold: false, is_centred: false };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Button {
    Flag,
    Pause,
    Stop,
    Turbo,
    FullScreen,
}

impl Button {
    const ALL: [Button; 5] = [Button::Flag, Button::Pause, Button::Stop, Button::Turbo, Button::FullScreen];

    /// No project can sense these keys.
    fn shortcut(self) -> (NamedKey, &'static str) {
        match self {
            Button::Flag => (NamedKey::F5, "Go (F5)"),
            Button::Pause => (NamedKey::F6, "Pause (F6)"),
            Button::Stop => (NamedKey::F7, "Stop (F7)"),
            Button::Turbo => (NamedKey::F8, "Turbo mode (F8)"),
            Button::FullScreen => (NamedKey::F11, "Full screen (F11)"),
        }
    }

    pub fn of_key(key: NamedKey) -> Option<Button> {
        Button::ALL.into_iter().find(|button| button.shortcut().0 == key)
    }

    pub fn at(point: Point, width: f64) -> Option<Button> {
        Button::ALL.into_iter().find(|button| button.area(width).contains(point))
    }

    fn area(self, width: f64) -> Area {
        let left = f64::from(self as u8) * TOOLBAR_HEIGHT;
        let left = if self == Button::FullScreen { left.max(width - TOOLBAR_HEIGHT) } else { left };
        Area::new([left, 0.0], [TOOLBAR_HEIGHT; 2])
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Toolbar {
    pub width: f64,
    pub hovered: Option<Button>,
    pub is_paused: bool,
    pub is_turbo: bool,
}

impl Toolbar {
    pub fn draw(&self, canvas: &mut Canvas<'_>) {
        canvas.rounded_box(Area::new([0.0; 2], [self.width + 1.0, TOOLBAR_HEIGHT + 1.0]), 0.0, BACKGROUND);
        for button in Button::ALL {
            let area = button.area(self.width);
            let is_on = (button == Button::Pause && self.is_paused) || (button == Button::Turbo && self.is_turbo);
            if is_on || self.hovered == Some(button) {
                canvas.rounded_box(area.inset(3.0, 3.0), 4.0, LIT);
            }
            draw_icon(button, area.centre(), 1.0, canvas);
        }
        let state = [(self.is_paused, "Paused"), (self.is_turbo, "Turbo mode")].into_iter().find(|state| state.0);
        let hint = self.hovered.map(|button| button.shortcut().1).or(state.map(|state| state.1));
        let left = 4.25 * TOOLBAR_HEIGHT;
        let room = Area::new([left, 0.0], [self.width - left - TOOLBAR_HEIGHT, TOOLBAR_HEIGHT]);
        canvas.text(hint.unwrap_or_default(), room, HINT);
    }
}

/// At a `size` of 1, an icon reaches about 10 units from its centre.
pub fn draw_icon(button: Button, [x, y]: Point, size: f64, canvas: &mut Canvas<'_>) {
    let mut shape = |corners: &[Point], colour| {
        canvas.polygon(corners.iter().map(|corner| [x + size * corner[0], y + size * corner[1]]), colour);
    };
    let bar =
        |left: f64, top: f64, right: f64, bottom: f64| [[left, top], [right, top], [right, bottom], [left, bottom]];
    match button {
        Button::Flag => {
            let wave = |step: i32, y: f64| [f64::from(step) - 7.0, y - 1.6 * (f64::from(step) * 0.39).sin()];
            let upper = (0..=16).map(|step| wave(step, -8.0));
            let lower = (0..=16).rev().map(|step| wave(step, 4.0));
            shape(&upper.chain(lower).collect::<Vec<_>>(), GREEN);
            shape(&bar(-8.5, -10.0, -6.5, 10.0), DARK_GREEN);
        }
        Button::Pause => [-7.0, 2.0].into_iter().for_each(|left| shape(&bar(left, -8.0, left + 5.0, 8.0), AMBER)),
        Button::Stop => {
            let angles = (0..8).map(|corner| (22.5 + 45.0 * f64::from(corner)).to_radians());
            shape(&angles.map(|angle| [10.5 * angle.cos(), 10.5 * angle.sin()]).collect::<Vec<_>>(), RED);
        }
        Button::Turbo => {
            shape(&[[3.0, -10.0], [-7.0, 2.0], [-1.0, 2.0], [-3.0, 10.0], [7.0, -2.0], [1.0, -2.0]], AMBER)
        }
        Button::FullScreen => {
            let bracket = [[8.0, 8.0], [2.5, 8.0], [2.5, 6.0], [6.0, 6.0], [6.0, 2.5], [8.0, 2.5]];
            for [across, down] in [[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]] {
                shape(&bracket.map(|[x, y]| [across * x, down * y]), INK);
            }
        }
    }
}
