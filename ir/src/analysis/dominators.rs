//! The dominator tree: `a` dominates `b` if every path from the entry to `b` goes through `a`.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use petgraph::graph::NodeIndex;

use super::Cfg;
use crate::BlockId;

pub struct Dominators {
    parent: SecondaryMap<BlockId, Option<BlockId>>,
    preorder: Vec<BlockId>,
    /// The part of the preorder that each block dominates.
    subtree: SecondaryMap<BlockId, Range<usize>>,
}

impl Dominators {
    pub fn new(cfg: &Cfg) -> Dominators {
        let graph = cfg.graph();
        let tree = petgraph::algo::dominators::simple_fast(&graph, NodeIndex::new(0));
        let mut parent = SecondaryMap::new();
        let mut size = SecondaryMap::with_default(1);
        for node in graph.node_indices().rev() {
            if let Some(above) = tree.immediate_dominator(node) {
                parent[graph[node]] = Some(graph[above]);
                size[graph[above]] += size[graph[node]];
            }
        }

        // A dominator comes first in the graph's order, so each block can take the next free part of its parent's.
        let mut preorder = cfg.order().to_vec();
        let mut subtree: SecondaryMap<BlockId, Range<usize>> = SecondaryMap::new();
        for &block in cfg.order() {
            let start = parent[block].map_or(0, |above| {
                subtree[above].end += size[block];
                subtree[above].end - size[block]
            });
            subtree[block] = start..start + 1;
            preorder[start] = block;
        }
        Dominators { parent, preorder, subtree }
    }

    pub fn parent(&self, block: BlockId) -> Option<BlockId> {
        self.parent[block]
    }

    /// For reachable blocks. A block dominates itself.
    pub fn dominates(&self, a: BlockId, b: BlockId) -> bool {
        self.subtree[a].contains(&self.subtree[b].start)
    }

    /// The reachable blocks, each followed at once by all that it dominates.
    pub fn preorder(&self) -> &[BlockId] {
        &self.preorder
    }

    /// For each block, the blocks where its dominance ends (Cooper, Harvey and Kennedy, 2001).
    pub fn frontiers(&self, cfg: &Cfg) -> SecondaryMap<BlockId, Vec<BlockId>> {
        let mut frontiers: SecondaryMap<BlockId, Vec<BlockId>> = SecondaryMap::new();
        for &join in cfg.order() {
            for &predecessor in cfg.predecessors(join) {
                let mut runner = Some(predecessor);
                while let Some(block) =
                    runner.filter(|&b| runner != self.parent(join) && frontiers[b].last() != Some(&join))
                {
                    frontiers[block].push(join);
                    runner = self.parent(block);
                }
            }
        }
        frontiers
    }
}
