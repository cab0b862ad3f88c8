//! Keeps a picture of the stage up to date, and repaints only its dirty rectangles.

use std::collections::VecDeque;

use image::RgbaImage;
use rustc_hash::FxHashMap;

use super::Figure;
use super::bitmap::WHITE;
use super::figure::Key;
use super::pen::PenLayer;
use super::raster::Raster;
use super::region::Region;
use super::viewport::Viewport;

/// The most pixels that are kept of the figures that stand still.
const MAX_KEPT_PIXELS: usize = 1 << 24;

#[derive(Default)]
pub struct Compositor {
    viewport: Viewport,
    picture: RgbaImage,
    backdrop: Vec<Raster>,
    /// What the picture shows above the pen, from back to front.
    sprites: Vec<Raster>,
}

impl Compositor {
    pub fn picture(&self) -> &RgbaImage {
        &self.picture
    }

    /// The first figure lies below the pen, which must be drawn in full.
    pub fn paint(&mut self, viewport: &Viewport, mut figures: Vec<Figure>, pen: &mut PenLayer) -> &RgbaImage {
        let mut damage = Region::empty(viewport);
        if *viewport != self.viewport {
            let picture = RgbaImage::new(viewport.width as u32, viewport.height as u32);
            *self = Compositor { viewport: *viewport, picture, ..Compositor::default() };
            damage.add(&viewport.whole());
        }
        let sprites = figures.split_off(figures.len().min(1));
        replace(&mut self.backdrop, figures, viewport, &mut damage);
        replace(&mut self.sprites, sprites, viewport, &mut damage);
        pen.hand_over_damage(&mut damage);
        self.repaint(&damage, pen);
        &self.picture
    }

    fn repaint(&mut self, damage: &Region, pen: &PenLayer) {
        let (pixels, _) = self.picture.as_chunks_mut();
        let mut scratch = Vec::new();
        for area in damage.areas() {
            for row in area.rows.clone() {
                pixels[row * self.viewport.width..][area.columns.clone()].fill(WHITE);
            }
            self.backdrop.iter_mut().for_each(|raster| raster.paint(pixels, &area, &mut scratch));
            pen.paint(pixels, &area);
            self.sprites.iter_mut().for_each(|raster| raster.paint(pixels, &area, &mut scratch));
        }
    }
}

/// Turns a stack of rasters into one of these figures.
///
/// The rasters of a common subsequence stay, and keep the rows that they make from now on. Outside the areas of all the
/// others, both stacks show the same figures in the same order, so only those areas are damaged.
fn replace(stack: &mut Vec<Raster>, figures: Vec<Figure>, viewport: &Viewport, damage: &mut Region) {
    let mut positions: FxHashMap<Key, VecDeque<usize>> = FxHashMap::default();
    for (position, raster) in stack.iter().enumerate() {
        positions.entry(raster.figure.key()).or_default().push_back(position);
    }
    let mut old: Vec<Option<Raster>> = stack.drain(..).map(Some).collect();
    let mut next_position = 0;
    let mut kept_pixels = 0;
    for figure in figures {
        let candidates = positions.get_mut(&figure.key());
        let Some((position, mut raster)) = candidates.and_then(|candidates| {
            let position = candidates.pop_front()?;
            Some((position, old[position].take()?))
        }) else {
            let raster = Raster::new(figure, viewport.edges, viewport);
            damage.add(&raster.area);
            stack.push(raster);
            continue;
        };
        if position < next_position {
            damage.add(&raster.area);
        }
        next_position = next_position.max(position + 1);
        let keeps = raster.is_worth_keeping() && kept_pixels + raster.area.pixels() <= MAX_KEPT_PIXELS;
        kept_pixels += if keeps { raster.area.pixels() } else { 0 };
        raster.keep_rows(keeps);
        stack.push(raster);
    }
    old.iter().flatten().for_each(|gone| damage.add(&gone.area));
}
