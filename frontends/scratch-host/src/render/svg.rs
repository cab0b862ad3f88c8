//! Vector costumes, measured as Scratch measures them. Nothing in one can reach a file or the network.

use resvg::tiny_skia::{PixmapMut, Transform};
use resvg::usvg::{
    self, Fill, Group, ImageHrefResolver, ImageRendering, Node, Options, Paint, Resolvers, Stroke, Tree, roxmltree,
};

use super::Bitmap;
use super::bitmap::MAX_PIXELS;
use super::fonts::Fonts;
use super::sanitise::Svg;

/// Left, top, width and height.
pub type Frame = [f64; 4];

/// What is shown for a picture that is missing or broken. Scratch measures its vector in the browser's default font,
/// and this frame is that of Times New Roman.
pub const QUESTION_MARK_FRAME: Frame = [-0.5, -7.5, 129.0, 143.0];
pub const QUESTION_MARK_SIDE: f64 = 128.0;
/// Scratch's vector and its bitmap show different marks, which a project can sense. This outline is fitted to the
/// pixels that Chromium draws with Liberation Serif, so that the same ones count as black.
const VECTOR_MARK: &str =
    "M62.8,85.5 62.9,85.9 58.1,85.9 57.9,85.1 56.5,65.7 56.9,64.9 57.7,65 67,63.2 69.2,62.2 71.7,60.1 73.2,57.9
    74.5,55 75.7,46 75.4,41 74.3,35.8 73,33.6 72.1,32.3 69.7,30.7 67.6,29.7 64.3,29 60.8,28.7 53.9,29.4 50,30.9
    48.4,31.9 46.4,41.2 46.1,42.1 42.4,42 42.1,41 42.3,26.4 42.9,26 44,25.7 48,24.8 54.7,23.9 59.6,23.6 66.8,23.7
    72.6,24.9 76.8,26.6 80.8,29 83.3,31.9 85.2,35 86.3,38.2 87.1,43.9 86.8,47.7 86.3,52 84.7,56.6 83.1,59.3 81,61.9
    76.9,65.3 72.7,67.4 63.9,69.9z M63,109.4 59.2,109.4 57,108.4 54.7,106 53.7,103.7 53.6,101.3 54.4,98.3 57.1,95.5
    59.1,94.7 61.7,94.6 64.5,95.1 67.4,97.7 68.4,100 68.4,104 67.4,106.3 64.9,108.6z";
const BITMAP_MARK: &str =
    "M48 48c-12-3-9-28 15-28 26 0 30 22 16 38-8 10-14 15-15 29h-3c1-20 15-29 15-45 0-24-27-23-27-10
    0 6 8 15-1 16zM63 95a7 7 0 1 0 .1 0";

/// In a browser a span does not inherit its alignment, and text from Scratch 2 relies on that. Scratch's Sans Serif is
/// the medium weight of ours, which runs a little wider.
const STYLE: &str = r#"tspan { alignment-baseline: auto } text[font-family="Sans Serif"] { letter-spacing: 0.0095em }"#;

/// So many bytes nearly always hold the first tag.
const HEAD: usize = 1024;

pub struct Drawing {
    /// None if it has no size.
    tree: Option<Tree>,
    frame: Frame,
    /// Without a `viewBox`, the tree is in the file's own coordinates.
    is_measured: bool,
}

fn view_box(svg: &Svg) -> Option<Frame> {
    let parts = svg.view_box()?.split([',', ' ', '\t', '\n']);
    // Browsers hold these in single precision.
    let number = |text: &str| text.parse::<f32>().ok().filter(|number| number.is_finite()).map(f64::from);
    let numbers: Option<Vec<f64>> = parts.filter(|part| !part.is_empty()).map(number).collect();
    Some(
        numbers
            .and_then(|numbers| Frame::try_from(numbers).ok())
            .filter(|frame| frame[2].min(frame[3]) >= 0.0)
            .unwrap_or_default(),
    )
}

/// None if it is no SVG. Only one without a `viewBox` has to be read in full.
pub fn measure(bytes: &[u8]) -> Option<Frame> {
    let stated = Svg::parse(&bytes[..bytes.len().min(HEAD)]).and_then(|head| view_box(&head));
    stated.or_else(|| Some(Drawing::parse(bytes, Fonts::BuiltIn)?.frame))
}

/// Of the paths, as they are drawn. Scratch gives the default width to those that state none.
fn widest_stroke(group: &Group) -> f32 {
    let width = |node: &Node| match node {
        Node::Group(group) => widest_stroke(group),
        Node::Path(path) => {
            let (x, y) = path.abs_transform().get_scale();
            path.stroke().map_or(1.0, |stroke| stroke.width().get()) * ((x * x + y * y) / 2.0).sqrt()
        }
        _ => 1.0,
    };
    group.children().iter().map(width).fold(0.0, f32::max)
}

/// Scratch leaves room for the strokes that attributes state, and not for those of a `style`.
fn drawn_frame(svg: &Svg, tree: &Tree, fonts: Fonts) -> Option<Frame> {
    // A stated width counts even where the stroke is `none`, so every path is given a stroke.
    let stroked = svg.to_xml(Some("style")).replacen('>', "><style>* { stroke: red }</style>", 1);
    let (drawn, unstyled) = (tree.root().abs_bounding_box()?, tree_of(&stroked, fonts).ok()?);
    let margin = if drawn.width().min(drawn.height()) > 0.0 { widest_stroke(unstyled.root()) } else { 0.0 };
    let corner = [drawn.x(), drawn.y()].map(|edge| edge - margin / 2.0);
    Some([corner[0], corner[1], drawn.width() + margin, drawn.height() + margin].map(f64::from))
}

pub fn tree_of(xml: &str, fonts: Fonts) -> Result<Tree, usvg::Error> {
    let options = Options {
        font_size: 16.0,
        image_rendering: ImageRendering::OptimizeSpeed,
        style_sheet: Some(STYLE.to_owned()),
        ..Options::default()
    };
    let decode = ImageHrefResolver::default_data_resolver();
    let image_href = ImageHrefResolver {
        // Some editors misspell the type, and this one goes by the bytes.
        resolve_data: Box::new(move |_, bytes, options, resolvers| decode("text/plain", bytes, options, resolvers)),
        resolve_string: Box::new(|_, _, _| None),
    };
    Tree::from_xmltree(&roxmltree::Document::parse(xml)?, &options, &Resolvers { image_href, font: &fonts })
}

/// Whether some pattern's tile, which is rasterised whole, has too many pixels. `zoom` multiplies areas.
fn has_huge_tile(group: &Group, zoom: f64) -> bool {
    let zoom_of = |transform: Transform| f64::from(transform.get_scale().0) * f64::from(transform.get_scale().1);
    group.children().iter().any(|node| {
        let own_zoom = zoom * zoom_of(node.abs_transform());
        let is_huge = |paint: &Paint| {
            let Paint::Pattern(tile) = paint else { return false };
            f64::from(tile.rect().width() * tile.rect().height()) * zoom_of(tile.transform()) * own_zoom > MAX_PIXELS
        };
        let mut found = match node {
            Node::Group(group) => has_huge_tile(group, zoom),
            Node::Path(path) => {
                path.fill().map(Fill::paint).into_iter().chain(path.stroke().map(Stroke::paint)).any(is_huge)
            }
            _ => false,
        };
        node.subroots(|root| found |= has_huge_tile(root, own_zoom));
        found
    })
}

impl Drawing {
    pub fn parse(bytes: &[u8], fonts: Fonts) -> Option<Drawing> {
        let mut svg = Svg::parse(bytes)?;
        let stated = view_box(&svg);
        let mut tree = tree_of(&svg.to_xml(None), fonts);
        if stated.is_none() && matches!(tree, Err(usvg::Error::InvalidSize)) {
            // Without a `viewBox` Scratch measures what is drawn, whatever size the file claims.
            svg.is_sized = false;
            tree = tree_of(&svg.to_xml(None), fonts);
        }
        let tree = match tree {
            Err(usvg::Error::InvalidSize) => None,
            tree => Some(tree.ok()?),
        };
        let frame = stated.or_else(|| drawn_frame(&svg, tree.as_ref()?, fonts)).unwrap_or_default();
        Some(Drawing { tree, frame, is_measured: stated.is_none() })
    }

    fn grey_square(mark: &str, frame: Frame) -> Drawing {
        let svg = format!(r##"<svg><path d="M0 0h128v128H0z" fill="#ccc"/><path d="{mark}"/></svg>"##);
        Drawing { frame, ..Drawing::parse(svg.as_bytes(), Fonts::BuiltIn).expect("it is an SVG") }
    }

    pub fn question_mark() -> Drawing {
        Drawing::grey_square(VECTOR_MARK, QUESTION_MARK_FRAME)
    }

    pub fn question_mark_bitmap() -> Bitmap {
        Drawing::grey_square(BITMAP_MARK, [0.0, 0.0, QUESTION_MARK_SIDE, QUESTION_MARK_SIDE]).rasterise(1.0)
    }

    /// How far right it reaches, with the spaces at the end of its text.
    pub fn right_edge(&self) -> f64 {
        self.tree.as_ref().and_then(|tree| tree.root().abs_bounding_box()).map_or(0.0, |drawn| drawn.right().into())
    }

    /// What is left of a pixel at the right and the bottom is cut off.
    pub fn rasterise(&self, scale: f64) -> Bitmap {
        let [left, top, width, height] = self.frame.map(|number| number * scale);
        if width < 1.0 || height < 1.0 || width * height > MAX_PIXELS {
            return Bitmap::default();
        }
        let mut bitmap = Bitmap::blank(width as usize, height as usize);
        let canvas = PixmapMut::from_bytes(bitmap.pixels.as_flattened_mut(), width as u32, height as u32);
        let tree = self.tree.as_ref().filter(|tree| !has_huge_tile(tree.root(), scale * scale));
        if let Some((tree, mut canvas)) = tree.zip(canvas) {
            let (x, y) = if self.is_measured { (-left, -top) } else { (0.0, 0.0) };
            let transform = Transform::from_scale(scale as f32, scale as f32).post_translate(x as f32, y as f32);
            resvg::render(tree, transform, &mut canvas);
        }
        bitmap
    }
}
