//! The natural loops, each named by its header. An irreducible cycle, which has two entrances, is not one.
//!
//! A *latch* is a block of a loop that goes back to the header. A *preheader* is the one block outside the loop that
//! goes to the header, if it goes nowhere else.

use std::ops::Range;

use cranelift_entity::{EntitySet, SecondaryMap};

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
        let mut headers = Vec::new();
        let mut is_header = SecondaryMap::new();
        let mut around = SecondaryMap::new();
        let mut merged = SecondaryMap::new();
        let mut sizes = SecondaryMap::with_default(1);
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

        let mut blocks = cfg.order().to_vec();
        let mut spans = SecondaryMap::new();
        // The next free position outside all loops, and within each loop.
        let mut next_outside = 0;
        let mut next_in = SecondaryMap::new();
        for &block in cfg.order() {
            let next = around[block].map_or(&mut next_outside, |header| &mut next_in[header]);
            let start: u32 = std::mem::replace(next, *next + sizes[block]);
            blocks[start as usize] = block;
            spans[block] = start..start + sizes[block];
            next_in[block] = start + 1;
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

    pub fn latches(&self, cfg: &Cfg, header: BlockId) -> impl Iterator<Item = BlockId> {
        cfg.predecessors(header).iter().copied().filter(move |&from| self.contains(header, from))
    }

    /// The blocks outside a loop that go to its header.
    pub fn entrances(&self, cfg: &Cfg, header: BlockId) -> impl Iterator<Item = BlockId> {
        cfg.predecessors(header).iter().copied().filter(move |&from| !self.contains(header, from))
    }

    pub fn preheader(&self, cfg: &Cfg, header: BlockId) -> Option<BlockId> {
        let mut entrances = self.entrances(cfg, header);
        entrances.next().filter(|&entrance| entrances.next().is_none() && cfg.successors(entrance).len() == 1)
    }

    /// The edges that leave a loop, each once, as its block in the loop and its target.
    pub fn exit_edges(&self, cfg: &Cfg, header: BlockId) -> Vec<(BlockId, BlockId)> {
        let edges = self.blocks(header).iter().flat_map(|&from| cfg.successors(from).iter().map(move |&to| (from, to)));
        let mut exits: Vec<_> = edges.filter(|&(_, to)| !self.contains(header, to)).collect();
        exits.sort_unstable_by_key(|&(from, to)| (self.position(from), to));
        exits.dedup();
        exits
    }

    /// Whether a block is the head of a cycle that is not a natural loop.
    pub fn heads_irreducible_cycle(&self, cfg: &Cfg, block: BlockId) -> bool {
        cfg.predecessors(block).iter().any(|&from| cfg.is_back_edge(from, block) && !self.contains(block, from))
    }

    /// As [`Cfg::cyclic_blocks`], and faster where all cycles are natural loops.
    pub fn cyclic_blocks(&self, cfg: &Cfg) -> EntitySet<BlockId> {
        if cfg.order().iter().any(|&block| self.heads_irreducible_cycle(cfg, block)) {
            return cfg.cyclic_blocks();
        }
        let mut blocks = EntitySet::new();
        blocks.extend(cfg.order().iter().copied().filter(|&block| self.innermost(block).is_some()));
        blocks
    }

    /// The blocks of a loop, with those of the loops within it. Each comes after the blocks that dominate it.
    pub fn blocks(&self, header: BlockId) -> &[BlockId] {
        &self.blocks[self.spans[header].start as usize..self.spans[header].end as usize]
    }

    /// The blocks of a loop that are in no loop within it.
    pub fn own_blocks(&self, header: BlockId) -> impl Iterator<Item = BlockId> {
        let (mut next, end) = (self.spans[header].start + 1, self.spans[header].end);
        let rest = std::iter::from_fn(move || {
            (next < end).then(|| self.blocks[next as usize]).inspect(|&block| next = self.spans[block].end)
        });
        [header].into_iter().chain(rest.filter(|&block| !self.is_header(block)))
    }
}
