//! Sets of pixels, rounded up to tiles, for keeping track of dirty rectangles.

use super::viewport::{Area, Viewport};

const TILE_HEIGHT: usize = 16;

#[derive(Default)]
pub struct Region {
    /// For each row of tiles, a bit for each tile.
    rows: Vec<u64>,
    /// A tile is 2 to this power pixels wide.
    shift: u32,
    width: usize,
    height: usize,
}

impl Region {
    pub fn empty(viewport: &Viewport) -> Region {
        let Viewport { width, height, .. } = *viewport;
        let shift = width.div_ceil(u64::BITS as usize).next_power_of_two().ilog2();
        Region { rows: vec![0; height.div_ceil(TILE_HEIGHT)], shift, width, height }
    }

    /// The area must lie in the viewport, unless it is empty.
    #[inline]
    pub fn add(&mut self, area: &Area) {
        if area.pixels() == 0 {
            return;
        }
        let (first, last) = (area.columns.start >> self.shift, (area.columns.end - 1) >> self.shift);
        let tiles = u64::MAX << first & u64::MAX >> (63 - last);
        for row in &mut self.rows[area.rows.start / TILE_HEIGHT..area.rows.end.div_ceil(TILE_HEIGHT)] {
            *row |= tiles;
        }
    }

    pub fn merge(&mut self, other: &Region) {
        self.rows.iter_mut().zip(&other.rows).for_each(|(row, more)| *row |= more);
    }

    pub fn clear(&mut self) {
        self.rows.fill(0);
    }

    /// Disjoint rectangles that make it up. Each is one tile high, so it stays in the cache while it is painted.
    pub fn areas(&self) -> impl Iterator<Item = Area> {
        self.rows.iter().enumerate().flat_map(move |(index, &row)| {
            let rows = index * TILE_HEIGHT..self.height.min((index + 1) * TILE_HEIGHT);
            let mut tiles = row;
            std::iter::from_fn(move || {
                let first = tiles.trailing_zeros();
                let end = first + tiles.checked_shr(first)?.trailing_ones();
                tiles &= u64::MAX.unbounded_shl(end);
                let [left, right] = [first, end].map(|tile| self.width.min((tile as usize) << self.shift));
                Some(Area { columns: left..right, rows: rows.clone() })
            })
        })
    }
}
