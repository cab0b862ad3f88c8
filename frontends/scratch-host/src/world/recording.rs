//! Records a run as an animated GIF, which is streamed to a file so that memory stays flat.
//!
//! A frame of the GIF covers only the rectangle that has changed, and the unchanged pixels in it are transparent. So
//! each frame's palette is spent on the pixels that it really draws, and a still background keeps its colours. A pixel
//! for which the palette had no close colour counts as changed again, so the next frame corrects it.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::sync::Arc;

use anyhow::{Context, Result};
use gif::{DisposalMethod, Encoder, Frame, Repeat};
use image::{Rgba, RgbaImage};
use indexmap::IndexSet;
use quantette::PaletteSize;
use quantette::color_map::IndexedColorMap;
use quantette::deps::palette::Srgb;
use quantette::wu::{BinnerU8x3, WuU8x3};
use rustc_hash::FxBuildHasher;

/// A palette has 256 entries, and one of them is for transparent pixels.
const MAX_COLOURS: u8 = 255;
/// A pixel is drawn again if one of its channels is further than this from the true colour.
const TOLERANCE: u8 = 16;
/// In hundredths of a second. Viewers slow down what is shorter.
const LEAST_DELAY: u64 = 2;
const CANNOT_WRITE: &str = "cannot write the recording";

type Colour = [u8; 3];

pub struct Recording {
    encoder: Encoder<BufWriter<Arc<File>>>,
    /// The latest picture. A pixel has its true colour, unless the GIF shows one that is beyond the tolerance.
    previous: Option<RgbaImage>,
    /// A frame is written once the next says how long it lasts.
    pending: Option<Frame<'static>>,
    /// How long the written frames last, in hundredths of a second.
    elapsed: u64,
}

impl Recording {
    pub fn new(file: Arc<File>, [width, height]: [u16; 2]) -> Result<Recording> {
        let mut encoder = Encoder::new(BufWriter::new(file), width, height, &[]).context(CANNOT_WRITE)?;
        encoder.set_repeat(Repeat::Infinite).context(CANNOT_WRITE)?;
        Ok(Recording { encoder, previous: None, pending: None, elapsed: 0 })
    }

    /// Whether the latest frame has lasted long enough to be followed. At a high frame rate, the frames in between have
    /// to be left out, or the GIF would play too slowly.
    pub fn is_due(&self, milliseconds: f64) -> bool {
        self.pending.is_none() || (milliseconds / 10.0) as u64 >= self.elapsed + LEAST_DELAY
    }

    pub fn add(&mut self, mut picture: RgbaImage, milliseconds: f64) -> Result<()> {
        let Some(frame) = difference(self.previous.as_ref(), &mut picture) else { return Ok(()) };
        self.write_until(milliseconds)?;
        self.pending = Some(frame);
        self.previous = Some(picture);
        Ok(())
    }

    fn write_until(&mut self, milliseconds: f64) -> Result<()> {
        let Some(frame) = self.pending.take() else { return Ok(()) };
        let delay = ((milliseconds / 10.0) as u64).saturating_sub(self.elapsed).clamp(LEAST_DELAY, u16::MAX.into());
        self.elapsed += delay;
        self.encoder.write_frame(&Frame { delay: delay as u16, ..frame }).context(CANNOT_WRITE)
    }

    pub fn finish(mut self, milliseconds: f64) -> Result<()> {
        self.write_until(milliseconds)?;
        self.encoder.into_inner().context(CANNOT_WRITE)?.flush().context(CANNOT_WRITE)
    }
}

/// The frame that turns one picture into the next, or None if they are the same. Each pixel that the frame gets
/// visibly wrong is left in `picture` as the frame shows it.
fn difference(previous: Option<&RgbaImage>, picture: &mut RgbaImage) -> Option<Frame<'static>> {
    let mut positions: Vec<(u16, u16)> = Vec::new();
    let mut colours = Vec::new();
    let mut old_rows = previous.map(rows);
    for (y, row) in (0..).zip(rows(picture)) {
        let old_row = old_rows.as_mut().and_then(Iterator::next);
        if old_row == Some(row) {
            continue;
        }
        for (x, pixel @ &[red, green, blue, _]) in (0..).zip(row) {
            if old_row.is_none_or(|old_row| old_row[usize::from(x)] != *pixel) {
                positions.push((x, y));
                colours.push([red, green, blue]);
            }
        }
    }
    let (&(_, top), &(_, bottom)) = positions.first().zip(positions.last())?;
    let left = positions.iter().map(|&(x, _)| x).min()?;
    let right = positions.iter().map(|&(x, _)| x).max()?;
    let (width, height) = (right + 1 - left, bottom + 1 - top);

    let Indexed { mut palette, indices } = Indexed::exactly(&colours).unwrap_or_else(|| Indexed::quantised(&colours));
    let transparent = palette.len() as u8;
    palette.push([0; 3]);
    let mut buffer = vec![transparent; usize::from(width) * usize::from(height)];
    for (((x, y), index), wanted) in positions.into_iter().zip(indices).zip(colours) {
        let shown @ [red, green, blue] = palette[usize::from(index)];
        if shown.into_iter().zip(wanted).any(|(shown, wanted)| shown.abs_diff(wanted) > TOLERANCE) {
            picture.put_pixel(x.into(), y.into(), Rgba([red, green, blue, u8::MAX]));
        }
        buffer[usize::from(y - top) * usize::from(width) + usize::from(x - left)] = index;
    }
    Some(Frame {
        left,
        top,
        width,
        height,
        dispose: DisposalMethod::Keep,
        transparent: Some(transparent),
        palette: Some(palette.into_flattened()),
        buffer: buffer.into(),
        ..Frame::default()
    })
}

fn rows(picture: &RgbaImage) -> impl Iterator<Item = &[[u8; 4]]> {
    let (pixels, _) = picture.as_raw().as_chunks();
    pixels.chunks_exact(picture.width() as usize)
}

/// Pixels as indices into a palette of at most [`MAX_COLOURS`].
struct Indexed {
    palette: Vec<Colour>,
    indices: Vec<u8>,
}

impl Indexed {
    /// None if there are too many colours.
    fn exactly(colours: &[Colour]) -> Option<Indexed> {
        let mut palette = IndexSet::<Colour, FxBuildHasher>::default();
        let index_of = |&colour: &Colour| {
            let (index, _) = palette.insert_full(colour);
            u8::try_from(index).ok().filter(|&index| index < MAX_COLOURS)
        };
        let indices = colours.iter().map(index_of).collect::<Option<_>>()?;
        Some(Indexed { palette: palette.into_iter().collect(), indices })
    }

    /// Wu's quantiser counts every pixel, so a small sprite keeps its colours, which a sampling one would miss.
    fn quantised(colours: &[Colour]) -> Indexed {
        let colours: Vec<Srgb<u8>> = colours.iter().map(|&colour| colour.into()).collect();
        let histogram =
            WuU8x3::run_slice(&colours, BinnerU8x3::<32, 32, 32>::new()).expect("the stage's pixels are few");
        let map = histogram.color_map(PaletteSize::from_u8_clamped(MAX_COLOURS));
        Indexed {
            palette: map.palette().iter().map(|&colour| colour.into()).collect(),
            indices: colours.iter().map(|colour| map.palette_index(colour)).collect(),
        }
    }
}
