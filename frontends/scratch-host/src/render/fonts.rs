//! The fonts, which are built in so that a project senses the same on every machine.

use resvg::usvg::{Font, FontData, FontFamily, FontKey, FontResolver};

pub struct Fonts;

const SANS: FontKey = FontKey(0);
const BOLD: FontKey = FontKey(1);
const SERIF: FontKey = FontKey(2);
/// It has the most scripts and symbols.
const FALLBACK: FontKey = FontKey(3);

impl FontResolver for Fonts {
    fn select_font(&self, font: &Font) -> Option<FontKey> {
        let known = font.families().iter().find_map(|family| match family {
            FontFamily::Named(name) => match name.as_str() {
                "Sans Serif" | "Handwriting" | "Curly" | "Pixel" | "Helvetica" | "Arial" => Some(SANS),
                "Marker" | "Scratch" => Some(BOLD),
                _ => None,
            },
            FontFamily::Serif => Some(SERIF),
            _ => Some(SANS),
        });
        known.or(Some(SERIF))
    }

    fn select_fallback(&self, _: char, _: &Font, _: &[FontKey]) -> Option<FontKey> {
        Some(FALLBACK)
    }

    fn load(&self, key: FontKey) -> Option<FontData> {
        let faces =
            [notosans::REGULAR_TTF, notosans::BOLD_TTF, dejavu::serif_condensed::regular(), dejavu::sans::regular()];
        faces.get(key.0 as usize).map(|&face| FontData::new(face, 0))
    }
}
