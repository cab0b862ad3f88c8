//! Colours, as blocks name them and the pen mixes them.

use irtool_runtime::Value;

use crate::values::{int32, number};

/// As a browser stores a number in a byte of a picture.
#[inline]
pub fn to_byte(channel: f64) -> u8 {
    // Adding 2^52 rounds to a whole number, ties to even.
    const SHIFT: f64 = (1_u64 << 52) as f64;
    (channel.clamp(0.0, 255.0) + SHIFT - SHIFT) as u8
}

/// Red, green, blue and alpha, from `#rgb`, `#rrggbb` or a number. Other text after a `#` is black.
pub fn named_by(value: &Value) -> [u8; 4] {
    let bits = match value.as_str() {
        Some([0x23, digits @ ..]) => {
            let bits_each = if digits.len() == 3 { 8 } else { 4 };
            let add = |bits: u32, &unit: &u16| {
                let digit = char::from_u32(unit.into())?.to_digit(16)?;
                Some(bits << bits_each | if bits_each == 8 { digit * 17 } else { digit })
            };
            digits.iter().try_fold(0, add).filter(|_| matches!(digits.len(), 3 | 6)).unwrap_or(0)
        }
        _ => int32(number(value)) as u32,
    };
    let [alpha, red, green, blue] = bits.to_be_bytes();
    [red, green, blue, if alpha == 0 { 255 } else { alpha }]
}

/// The hue is in degrees, and the others run from 0 to 1.
#[derive(Clone, Copy)]
pub struct Hsv {
    pub hue: f64,
    pub saturation: f64,
    pub value: f64,
}

impl Hsv {
    /// Channels run from 0 to 255.
    pub fn of(rgb: [f64; 3]) -> Hsv {
        let [r, g, b] = rgb.map(|channel| channel / 255.0);
        let (least, value) = (r.min(g).min(b), r.max(g).max(b));
        let (sextant, lean) = match least {
            _ if least == value => return Hsv { hue: 0.0, saturation: 0.0, value },
            _ if least == r => (3.0, g - b),
            _ if least == g => (5.0, b - r),
            _ => (1.0, r - g),
        };
        let hue = (sextant - lean / (value - least)) * 60.0;
        Hsv { hue: if hue < 360.0 { hue } else { 0.0 }, saturation: (value - least) / value, value }
    }

    pub fn rgb(self) -> [f64; 3] {
        let Hsv { hue, saturation, value } = self;
        let sextants = if (0.0..360.0).contains(&hue) { hue } else { hue.rem_euclid(360.0) } / 60.0;
        let (sextant, past) = (sextants as u8, sextants - f64::from(sextants as u8));
        let [low, falling, rising] = [1.0, past, 1.0 - past].map(|share| value * (1.0 - saturation * share));
        let channels = match sextant {
            1 => [falling, value, low],
            2 => [low, value, rising],
            3 => [low, falling, value],
            4 => [rising, low, value],
            5 => [value, low, falling],
            _ => [value, rising, low],
        };
        channels.map(|channel| channel * 255.0)
    }
}
