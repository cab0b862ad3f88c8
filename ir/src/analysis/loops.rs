//! The natural loops, each known by its header. A cycle that can be entered in two places is not one.

use std::ops::Range;

use cranelift_entity::SecondaryMap;

use super::{Cfg, Dominators};
use crate::BlockId;

pub struct Loops {
    /// Inner ones before those around them.
    headers: Vec<BlockId>,
    /// The innermost loop around each block. For a header that is the one around its own.
    around: SecondaryMap<BlockId, Option<BlockId>>,
    /// Every block, in an order that keeps each loop together and puts dominators first.
    blocks: Vec<BlockId>,
    /// Where each block is in that order, and for a header all of its loop.
    spans: SecondaryMap<BlockId, Range<u32>>,
    is_header: SecondaryMap<BlockId, bool>,
}

/// The outermost loop that has yet been found around a block, or else the block.
fn outermost(merged: &mut SecondaryMap<BlockId, Option<BlockId>>, mut block: BlockId) -> BlockId {
    while let Some(outer) = merged[block] {
        merged[block] = merged[outer].or(Some(outer));
        block = outer;
    }
    block
}

impl Loops {
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> Loops {
        let (mut headers, mut around, mut merged) = (Vec::new(), SecondaryMap::new(), SecondaryMap::new());
        let (mut sizes, mut is_header) = (SecondaryMap::with_default(1), SecondaryMap::new());
        for &header in cfg.order().iter().rev() {
            let is_latch = |from: &BlockId| dominators.dominates(header, *from);
            let mut pending: Vec<BlockId> = cfg.predecessors(header).iter().copied().filter(is_latch).collect();
            is_header[header] = !pending.is_empty();
            headers.extend(is_header[header].then_some(header));
            while let Some(block) = pending.pop() {
                let part = outermost(&mut merged, block);
                if part != header {
                    (merged[part], around[part]) = (Some(header), Some(header));
                    sizes[header] += sizes[part];
                    pending.extend(cfg.predecessors(part));
                }
            }
        }

        let (mut blocks, mut spans) = (cfg.order().to_vec(), SecondaryMap::new());
        let (mut next_outside, mut next_in) = (0, SecondaryMap::new());
        for &block in cfg.order() {
            let next = around[block].map_or(&mut next_outside, |header| &mut next_in[header]);
            let start: u32 = std::mem::replace(next, *next + sizes[block]);
            (blocks[start as usize], spans[block], next_in[block]) = (block, start..start + sizes[block], start + 1);
        }
        Loops { headers, around, blocks, spans, is_header }
    }

    /// Inner loops come before those around them.
    pub fn headers(&self) -> &[BlockId] {
        &self.headers
    }

    pub fn is_header(&self, block: BlockId) -> bool {
        self.is_header[block]
    }

    pub fn innermost(&self, block: BlockId) -> Option<BlockId> {
        if self.is_header(block) { Some(block) } else { self.around[block] }
    }

    pub fn parent(&self, header: BlockId) -> Option<BlockId> {
        self.around[header]
    }

    /// A block's index in an order that keeps each loop together, and has each block after those that dominate it.
    pub fn position(&self, block: BlockId) -> usize {
        self.spans[block].start as usize
    }

    /// Whether a loop has none within it.
    pub fn is_innermost(&self, header: BlockId) -> bool {
        self.own_blocks(header).count() == self.blocks(header).len()
    }

    pub fn contains(&self, header: BlockId, block: BlockId) -> bool {
        !self.spans[block].is_empty() && self.spans[header].contains(&self.spans[block].start)
    }

    /// With those of the loops within it. Each comes after the blocks that dominate it.
    pub fn blocks(&self, header: BlockId) -> &[BlockId] {
        &self.blocks[self.spans[header].start as usize..self.spans[header].end as usize]
    }

    /// Only those that are in no loop within it.
    pub fn own_blocks(&self, header: BlockId) -> impl Iterator<Item = BlockId> {
        let (mut next, end) = (self.spans[header].start + 1, self.spans[header].end);
        let rest = std::iter::from_fn(move || {
            (next < end).then(|| self.blocks[next as usize]).inspect(|&block| next = self.spans[block].end)
        });
        [header].into_iter().chain(rest.filter(|&block| !self.is_header(block)))
    }
}
