//! The post-dominator tree: `a` post-dominates `b` if every path from `b` to an exit goes through `a`.
//!
//! This is the dominator tree of the reversed graph, whose root is one virtual exit that follows every `return` and
//! `trap`. An endless loop reaches no exit, so one of its blocks is joined to the virtual exit too.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::cfg::Blocks;
use super::{Analyses, Analysis, Cfg, Dominators};
use crate::{BlockId, Function};

pub struct PostDominators {
    tree: Dominators,
    virtual_exit: BlockId,
}

impl Analysis for PostDominators {
    const OF_GRAPH: bool = true;

    fn compute(function: &Function, analyses: &mut Analyses) -> PostDominators {
        let cfg = analyses.get::<Cfg>(function);
        let virtual_exit = function.blocks.next_key();
        let mut reversed: SecondaryMap<BlockId, Blocks> = SecondaryMap::new();
        for &block in cfg.order() {
            reversed[block] = cfg.predecessors(block).into();
        }
        let exits = cfg.order().iter().filter(|&&block| cfg.successors(block).is_empty());
        let mut reaches_exit = EntitySet::new();
        for &block in exits.chain(cfg.order().iter().rev()) {
            if reaches_exit.contains(block) {
                continue;
            }
            reversed[virtual_exit].push(block);
            let mut pending = vec![block];
            while let Some(block) = pending.pop() {
                if reaches_exit.insert(block) {
                    pending.extend(cfg.predecessors(block));
                }
            }
        }
        PostDominators { tree: Dominators::new(&Cfg::of_edges(virtual_exit, reversed)), virtual_exit }
    }
}

impl PostDominators {
    /// The immediate post-dominator, or None if the paths from the block end without meeting.
    pub fn parent(&self, block: BlockId) -> Option<BlockId> {
        self.tree.parent(block).filter(|&parent| parent != self.virtual_exit)
    }

    /// For reachable blocks. A block post-dominates itself.
    pub fn post_dominates(&self, a: BlockId, b: BlockId) -> bool {
        self.tree.dominates(a, b)
    }
}
