//! The fonts: four that are built in, and the system's for the letters that those lack.

use std::sync::{LazyLock, Mutex, PoisonError};

use resvg::usvg::{Font, FontData, FontFamily, FontKey, FontResolver};
use rustc_hash::FxHashMap;
use skrifa::{FontRef, MetadataProvider};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fonts {
    /// With these alone, a project looks and senses the same on every machine.
    BuiltIn,
    WithSystem,
}

const SANS: FontKey = FontKey(0);
const BOLD: FontKey = FontKey(1);
const SERIF: FontKey = FontKey(2);
/// It has the most scripts and symbols.
const FALLBACK: FontKey = FontKey(3);
const FIRST_OF_SYSTEM: u64 = 4;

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

    fn select_fallback(&self, letter: char, _: &Font, _: &[FontKey]) -> Option<FontKey> {
        if *self == Fonts::BuiltIn || has_letter(dejavu::sans::regular(), 0, letter) {
            return Some(FALLBACK);
        }
        SYSTEM.lock().unwrap_or_else(PoisonError::into_inner).face_with(letter).or(Some(FALLBACK))
    }

    fn load(&self, key: FontKey) -> Option<FontData> {
        if let Some(index) = key.0.checked_sub(FIRST_OF_SYSTEM) {
            return SYSTEM.lock().unwrap_or_else(PoisonError::into_inner).in_use.get(index as usize).cloned();
        }
        let faces =
            [notosans::REGULAR_TTF, notosans::BOLD_TTF, dejavu::serif_condensed::regular(), dejavu::sans::regular()];
        Some(FontData::new(faces[key.0 as usize], 0))
    }
}

fn has_letter(file: &[u8], index: u32, letter: char) -> bool {
    FontRef::from_index(file, index).is_ok_and(|face| face.charmap().map(letter).is_some())
}

/// The system's fonts are listed only when a letter first needs one.
static SYSTEM: LazyLock<Mutex<SystemFonts>> = LazyLock::new(|| {
    let mut database = fontdb::Database::new();
    database.load_system_fonts();
    Mutex::new(SystemFonts { database, in_use: Vec::new(), by_letter: FxHashMap::default() })
});

struct SystemFonts {
    database: fontdb::Database,
    in_use: Vec<FontData>,
    by_letter: FxHashMap<char, Option<FontKey>>,
}

impl SystemFonts {
    /// A face that is already in use comes first, so that the letters of one script match.
    fn face_with(&mut self, letter: char) -> Option<FontKey> {
        if let Some(&known) = self.by_letter.get(&letter) {
            return known;
        }
        let in_use = self.in_use.iter().position(|face| has_letter(face.as_bytes(), face.index, letter));
        let key = in_use.or_else(|| self.load_face_with(letter)).map(|index| FontKey(FIRST_OF_SYSTEM + index as u64));
        self.by_letter.insert(letter, key);
        key
    }

    fn load_face_with(&mut self, letter: char) -> Option<usize> {
        let mut faces: Vec<&fontdb::FaceInfo> = self.database.faces().collect();
        let oddness = |face: &fontdb::FaceInfo| {
            let is_slanted = face.style != fontdb::Style::Normal;
            (is_slanted, face.weight.0.abs_diff(fontdb::Weight::NORMAL.0), !face.post_script_name.contains("Sans"))
        };
        faces.sort_by_key(|face| oddness(face));
        let read = |file: &[u8], index| has_letter(file, index, letter).then(|| FontData::new(file.to_vec(), index));
        self.in_use.push(faces.into_iter().find_map(|face| self.database.with_face_data(face.id, read)?)?);
        Some(self.in_use.len() - 1)
    }
}
