//! The size and centre of each costume, which fencing and `set size` need. No pixel is decoded.

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::Archive;
use super::json::{CostumeFile, Loose};
use super::names::unused_name;
use crate::scratch::manifest::Costume;

/// Left, top, width and height.
type Frame = [f64; 4];

/// The question marks that Scratch shows for a picture that is missing or broken, as the official VM measures them.
const MISSING_BITMAP: Frame = [0.0, 0.0, 128.0, 128.0];
const MISSING_VECTOR: Frame = [-0.5, -12.5, 129.0, 150.0];

pub fn read(files: &[CostumeFile], archive: &mut Archive<'_>) -> Result<Vec<Costume>> {
    let mut names = FxHashSet::default();
    let costume = |file: &CostumeFile| {
        let name = unused_name(&file.name.as_ref().map(Loose::text).unwrap_or_default(), |name| names.contains(name));
        names.insert(name.clone());
        let format = file.data_format.as_deref().unwrap_or("png").to_lowercase();
        let path =
            file.md5ext.clone().unwrap_or_else(|| format!("{}.{format}", file.asset_id.as_deref().unwrap_or_default()));
        let bytes = archive.read(&path)?.unwrap_or_default();

        // A bitmap has two pixels to the stage's unit, unless it says that it has one.
        let (frame, missing, scale) = match format.as_str() {
            "svg" => (vector_frame(&bytes), MISSING_VECTOR, 1.0),
            _ => (bitmap_frame(&bytes), MISSING_BITMAP, if file.bitmap_resolution == Some(1.0) { 1.0 } else { 0.5 }),
        };
        let [left, top, size @ ..] = frame.unwrap_or(missing);
        let stated = file.rotation_center_x.zip(file.rotation_center_y).filter(|_| frame.is_some());
        let (x, y) = stated.unwrap_or((size[0] / 2.0, size[1] / 2.0));
        let centre = if size.contains(&0.0) { [0.0; 2] } else { [x - left, y - top] };
        Ok(Costume { name, size: size.map(|side| side * scale), centre: centre.map(|distance| distance * scale) })
    };
    files.iter().map(costume).collect()
}

fn bitmap_frame(bytes: &[u8]) -> Option<Frame> {
    imagesize::blob_size(bytes).ok().map(|size| [0.0, 0.0, size.width as f64, size.height as f64])
}

/// Scratch measures the drawing of an SVG that has no `viewBox`. Its stated size stands in for that here.
fn vector_frame(bytes: &[u8]) -> Option<Frame> {
    let text = String::from_utf8_lossy(bytes);
    let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
    let document = roxmltree::Document::parse_with_options(&text, options).ok()?;
    let root = Some(document.root_element()).filter(|root| root.has_tag_name("svg"))?;
    // Browsers hold these in single precision.
    let number = |text: &str| text.trim_end_matches("px").parse::<f32>().ok().filter(|n| n.is_finite()).map(f64::from);
    let view_box = root.attribute("viewBox").and_then(|text| {
        let numbers = text.split([',', ' ', '\t', '\n']).filter(|part| !part.is_empty()).map(number);
        Frame::try_from(numbers.collect::<Option<Vec<f64>>>()?).ok()
    });
    let side = |name| root.attribute(name).and_then(number).unwrap_or(0.0);
    Some(view_box.unwrap_or_else(|| [0.0, 0.0, side("width"), side("height")]))
}
