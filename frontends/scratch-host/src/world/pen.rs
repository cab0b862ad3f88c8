//! Each target's pen, and how blocks change its colour.

use super::stage::Stage;
use crate::render::colour::{Hsv, to_byte};
use crate::render::{Line, Point};
use crate::values::wrap;

const WIDEST: f64 = 1200.0;
/// Without the miscellaneous limits. It only keeps the arithmetic of drawing finite.
const WIDEST_UNLIMITED: f64 = 1e6;

/// The parts of its colour each run from 0 to 100.
#[derive(Clone, Copy)]
pub struct Pen {
    pub is_down: bool,
    pub width: f64,
    pub hue: f64,
    pub saturation: f64,
    pub brightness: f64,
    pub transparency: f64,
    /// What Scratch 2 had in place of saturation and brightness, from 0 to 200.
    pub shade: f64,
    ink: [u8; 4],
}

impl Default for Pen {
    fn default() -> Pen {
        let (hue, ink) = (66.66, [0, 0, 255, 255]);
        Pen {
            is_down: false,
            width: 1.0,
            hue,
            saturation: 100.0,
            brightness: 100.0,
            transparency: 0.0,
            shade: 50.0,
            ink,
        }
    }
}

impl Pen {
    pub fn set_colour(&mut self, [red, green, blue, alpha]: [u8; 4]) {
        self.transparency = 100.0 * (1.0 - f64::from(alpha) / 255.0);
        let hsv = Hsv::of([red, green, blue].map(f64::from));
        (self.hue, self.saturation, self.brightness) =
            (hsv.hue / 360.0 * 100.0, hsv.saturation * 100.0, hsv.value * 100.0);
        self.shade = self.brightness / 2.0;
        self.mix_ink();
    }

    pub fn change_colour(&mut self, change: impl FnOnce(&mut Pen)) {
        let old_hue = self.hue;
        change(self);
        if self.hue != old_hue {
            self.hue = wrap(self.hue, 0.0, 100.0);
        }
        for part in [&mut self.saturation, &mut self.brightness, &mut self.transparency] {
            *part = part.clamp(0.0, 100.0);
        }
        self.mix_ink();
    }

    /// As Scratch 2 did: the pure hue is mixed with black or white, by the shade.
    pub fn change_old_colour(&mut self, change: impl FnOnce(&mut Pen)) {
        self.change_colour(change);
        self.shade = self.shade.rem_euclid(200.0);
        let pure = Hsv { hue: self.hue * 360.0 / 100.0, saturation: 1.0, value: 1.0 }.rgb().map(f64::floor);
        let lightness = self.shade.min(200.0 - self.shade);
        let mixed = Hsv::of(pure.map(|channel| match (lightness - 50.0) / 60.0 {
            ..0.0 => (10.0 + lightness) / 60.0 * channel,
            white => (1.0 - white) * channel + white * 255.0,
        }));
        (self.hue, self.saturation, self.brightness) =
            (100.0 * mixed.hue / 360.0, 100.0 * mixed.saturation, 100.0 * mixed.value);
        self.mix_ink();
    }

    fn mix_ink(&mut self) {
        let hsv =
            Hsv { hue: self.hue * 360.0 / 100.0, saturation: self.saturation / 100.0, value: self.brightness / 100.0 };
        let ([red, green, blue], alpha) = (hsv.rgb().map(|channel| channel as u8), 1.0 - self.transparency / 100.0);
        self.ink = [red, green, blue, 255].map(|channel| to_byte(f64::from(channel) * alpha));
    }
}

impl Stage {
    pub fn set_pen_width(&mut self, id: usize, width: f64) {
        let (least, most) = if self.settings.misc_limits { (1.0, WIDEST) } else { (0.0, WIDEST_UNLIMITED) };
        self[id].pen.width = width.clamp(least, most);
    }

    /// From a point to where the target now stands. Even a hidden one asks for a redraw.
    #[inline]
    pub fn draw_from(&mut self, id: usize, from: Point) {
        let (pen, pose) = (&self[id].pen, &self[id].pose);
        let line = Line { ends: [from, [pose.x, pose.y]], width: pen.width as f32, colour: pen.ink };
        self.renderer.draw_line(line);
        self.redraw = true;
    }
}
