//! The costumes that Scratch 3 converts when it opens a Scratch 2 project.
//!
//! A lowered project holds only the name of each costume's asset, and may be run later with `--assets`. So the name
//! says how to make the picture from the files of the .sb2.

use std::io::Cursor;

use anyhow::Result;
use image::{ImageFormat, RgbaImage, imageops};

use super::svg;
use crate::render::measure_bitmap;

/// No file that a project can name has a slash.
const PREFIX: &str = "scratch2/";
/// Layers are decoded when the project is read, so they have a lower limit than other bitmaps. They come from
/// Scratch 1.4, whose costumes are no larger than the stage.
const MAX_LAYER_PIXELS: f64 = (1 << 22) as f64;

pub enum Picture<'a> {
    Vector(&'a str),
    /// A bitmap whose text was saved as a second bitmap.
    Layered {
        base: &'a str,
        text: &'a str,
    },
}

impl<'a> Picture<'a> {
    pub fn name(&self) -> String {
        match self {
            Picture::Vector(file) => format!("{PREFIX}{file}"),
            Picture::Layered { base, text } => format!("{PREFIX}{base}/{text}"),
        }
    }

    /// None for the name of an ordinary file.
    pub fn named(name: &'a str) -> Option<Picture<'a>> {
        let files = name.strip_prefix(PREFIX)?;
        Some(files.split_once('/').map_or(Picture::Vector(files), |(base, text)| Picture::Layered { base, text }))
    }

    pub(super) fn files(&self) -> Vec<&'a str> {
        match *self {
            Picture::Vector(file) => vec![file],
            Picture::Layered { base, text } => vec![base, text],
        }
    }

    /// The file that an .sb3 would have. None if the picture is missing or broken. A text layer that is missing or
    /// broken is only left out.
    pub fn convert(&self, mut read: impl FnMut(&str) -> Result<Option<Vec<u8>>>) -> Result<Option<Vec<u8>>> {
        Ok(match *self {
            Picture::Vector(file) => read(file)?.and_then(|bytes| svg::upgrade(&bytes)).map(String::into_bytes),
            Picture::Layered { base, text } => match (read(base)?, read(text)?) {
                (Some(base), Some(text)) => flatten(&base, &text).or(Some(base)),
                (base, _) => base,
            },
        })
    }
}

fn flatten(base: &[u8], text: &[u8]) -> Option<Vec<u8>> {
    let (text, mut merged) = (decode(text)?, decode(base)?);
    imageops::overlay(&mut merged, &text, 0, 0);
    let mut png = Cursor::new(Vec::new());
    merged.write_to(&mut png, ImageFormat::Png).ok()?;
    Some(png.into_inner())
}

fn decode(layer: &[u8]) -> Option<RgbaImage> {
    measure_bitmap(layer).filter(|[width, height]| width * height <= MAX_LAYER_PIXELS)?;
    Some(image::load_from_memory(layer).ok()?.into_rgba8())
}
