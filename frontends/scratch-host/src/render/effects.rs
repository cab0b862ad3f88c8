//! The seven graphic effects: four move a costume's points, and three change its colours.

use irtool_runtime::ops::round;

use super::Point;
use super::bitmap::Pixel;
use super::colour::{Hsv, to_byte};
use super::geometry::single;
use crate::values::radians;

/// In the order of [`Effects::NAMES`].
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Effects(pub [f64; 7]);

impl Effects {
    pub const NAMES: [&str; 7] = ["color", "fisheye", "whirl", "pixelate", "mosaic", "brightness", "ghost"];
    pub const DISTORTIONS: std::ops::Range<usize> = 1..5;

    pub fn distortion(&self) -> &[f64] {
        &self.0[Effects::DISTORTIONS]
    }

    pub fn distorts(&self) -> bool {
        self.distortion().iter().any(|&amount| amount != 0.0)
    }

    pub fn tints(&self) -> bool {
        let [colour, .., brightness, ghost] = self.0;
        colour != 0.0 || brightness != 0.0 || ghost != 0.0
    }

    pub fn is_unseen(&self) -> bool {
        matches!(self.0, [.., 100.0])
    }

    pub fn without_ghost(mut self) -> Effects {
        let [.., ghost] = &mut self.0;
        *ghost = 0.0;
        self
    }

    /// The point of a costume of this size that is shown in place of another.
    pub fn distort(&self, mut point: Point, size: [f64; 2]) -> Point {
        let [_, fisheye, whirl, pixelate, mosaic, ..] = self.0;
        if mosaic != 0.0 {
            let copies = round((mosaic.abs() + 10.0) / 10.0).clamp(1.0, 512.0);
            point = point.map(|coordinate| single((copies * coordinate).fract()));
        }
        if pixelate != 0.0 {
            let cells = size.map(|side| side / (pixelate.abs() / 10.0));
            point = [0, 1].map(|axis| single(((point[axis] * cells[axis]).floor() + 0.5) / cells[axis]));
        }
        if whirl != 0.0 {
            let [x, y] = point.map(|coordinate| coordinate - 0.5);
            let nearness = (1.0 - (x * x + y * y).sqrt() / 0.5).max(0.0);
            let (sin, cos) = (radians(-whirl) * nearness * nearness).sin_cos();
            point = [cos * x + sin * y + 0.5, cos * y - sin * x + 0.5].map(single);
        }
        if fisheye != 0.0 {
            let [x, y] = point.map(|coordinate| (coordinate - 0.5) / 0.5);
            let distance = (x * x + y * y).sqrt();
            let moved = distance.min(1.0).powf(((fisheye + 100.0) / 100.0).max(0.0)) * distance.max(1.0);
            point = [x, y].map(|coordinate| single(0.5 + moved * (coordinate / distance) * 0.5));
        }
        point
    }

    /// Each step rounds to bytes, as in Scratch.
    pub fn tint(&self, mut pixel: Pixel) -> Pixel {
        let [colour, .., brightness, ghost] = self.0;
        if pixel[3] > 0 && (colour != 0.0 || brightness != 0.0) {
            let ([r, g, b, a], alpha) = (pixel, f64::from(pixel[3]) / 255.0);
            let mut rgb = [r, g, b].map(|channel| to_byte(f64::from(channel) / alpha));
            if colour != 0.0 {
                rgb = turn_hue(rgb, colour / 200.0 % 1.0);
            }
            let lit = rgb.map(|channel| to_byte(f64::from(channel) + brightness / 100.0 * 255.0));
            let [r, g, b] = lit.map(|channel| to_byte(f64::from(channel) * alpha));
            pixel = [r, g, b, a];
        }
        if ghost == 0.0 { pixel } else { pixel.map(|channel| to_byte(f64::from(channel) * (1.0 - ghost / 100.0))) }
    }
}

/// Black and greys are first given a little red, so that they change too.
fn turn_hue(rgb: [u8; 3], turns: f64) -> [u8; 3] {
    const DARKEST: f64 = 0.055;
    const PALEST: f64 = 0.09;
    let mut hsv = match Hsv::of(rgb.map(f64::from)) {
        Hsv { value: ..DARKEST, .. } => Hsv { hue: 0.0, saturation: 1.0, value: DARKEST },
        Hsv { saturation: ..PALEST, value, .. } => Hsv { hue: 0.0, saturation: PALEST, value },
        vivid => vivid,
    };
    hsv.hue += 360.0 * turns;
    hsv.rgb().map(|channel| to_byte(channel + 0.5))
}
