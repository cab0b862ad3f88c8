//! Turns text into outlines. Shaping is slow and monitors change in every frame, so the outlines are kept: those of ASCII
//! text letter by letter, and those of other scripts, whose letters may join, line by line.

use resvg::tiny_skia::{Path, PathBuilder, Transform};
use resvg::usvg::{Group, Node};
use rustc_hash::FxHashMap;

use crate::render::bubble::escape;
use crate::render::{Fonts, svg};

/// The size at which outlines are made, which is large enough for no rounding to show.
const EM: f32 = 100.0;
/// That of Noto Sans. usvg drops a text that shows nothing, and so cannot measure it.
const SPACE_WIDTH: f32 = 0.26 * EM;
const MOST_PIECES: usize = 4096;

pub struct Typesetter {
    fonts: Fonts,
    /// By their text, and whether they are bold.
    pieces: FxHashMap<(String, bool), Piece>,
}

struct Piece {
    outline: Option<Path>,
    advance: f32,
}

/// With the system's fonts for the letters that the built-in ones lack.
impl Default for Typesetter {
    fn default() -> Typesetter {
        Typesetter::with(Fonts::WithSystem)
    }
}

impl Typesetter {
    pub(super) fn with(fonts: Fonts) -> Typesetter {
        Typesetter { fonts, pieces: FxHashMap::default() }
    }

    fn each_piece(&mut self, text: &str, is_bold: bool, mut visit: impl FnMut(&Piece)) {
        if self.pieces.len() > MOST_PIECES {
            self.pieces.clear();
        }
        let is_ascii = text.is_ascii();
        for piece in text.split_inclusive(|_| is_ascii) {
            visit(self.pieces.entry((piece.to_owned(), is_bold)).or_insert_with(|| shape(piece, is_bold, self.fonts)));
        }
    }

    /// In a font of size 1.
    pub(super) fn width(&mut self, text: &str, is_bold: bool) -> f64 {
        let mut width = 0.0;
        self.each_piece(text, is_bold, |piece| width += piece.advance);
        f64::from(width / EM)
    }

    /// In a font of size 1, with the start of the baseline at the origin. None if nothing of it shows.
    pub(super) fn outline(&mut self, text: &str, is_bold: bool) -> Option<Path> {
        let (mut line, mut x) = (PathBuilder::new(), 0.0);
        self.each_piece(text, is_bold, |piece| {
            let place = Transform::from_scale(EM.recip(), EM.recip()).pre_translate(x, 0.0);
            piece
                .outline
                .clone()
                .and_then(|outline| outline.transform(place))
                .inspect(|outline| line.push_path(outline));
            x += piece.advance;
        });
        line.finish()
    }
}

fn shape(text: &str, is_bold: bool, fonts: Fonts) -> Piece {
    let family = if is_bold { "Scratch" } else { "sans-serif" };
    let element =
        format!(r#"<text font-family="{family}" font-size="{EM}" xml:space="preserve">{}</text>"#, escape(text));
    let tree =
        svg::tree_of(&format!(r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1 1">{element}</svg>"#), fonts);
    let mut piece = Piece { outline: None, advance: SPACE_WIDTH };
    if let Some(Node::Text(text)) = tree.as_ref().ok().and_then(|tree| tree.root().children().first()) {
        let mut outline = PathBuilder::new();
        collect_paths(text.flattened(), &mut outline);
        piece = Piece { outline: outline.finish(), advance: text.bounding_box().right() };
    }
    piece
}

fn collect_paths(group: &Group, outline: &mut PathBuilder) {
    for node in group.children() {
        match node {
            Node::Path(path) => {
                _ = path.data().clone().transform(path.abs_transform()).inspect(|data| outline.push_path(data))
            }
            Node::Group(group) => collect_paths(group, outline),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ascii_is_as_wide_letter_by_letter_as_in_one_piece() {
        let whole = shape("length 10", false, Fonts::BuiltIn).advance / EM;
        let width = Typesetter::with(Fonts::BuiltIn).width("length 10", false);
        assert!((width - f64::from(whole)).abs() < 0.02, "{width} {whole}");
    }
}
