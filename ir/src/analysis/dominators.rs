//! The dominator tree: `a` dominates `b` if every path from the entry to `b` goes through `a`.
//!
//! This is Lengauer and Tarjan's algorithm (1979) with simple path compression. The algorithm in petgraph takes
//! quadratic time on deeply nested loops.

use std::ops::Range;

use cranelift_entity::SecondaryMap;

use super::Cfg;
use crate::BlockId;

pub struct Dominators {
    nodes: SecondaryMap<BlockId, Node>,
    preorder: Vec<BlockId>,
}

#[derive(Clone, Default)]
struct Node {
    parent: Option<BlockId>,
    depth: u32,
    /// The range of the preorder that holds the blocks that this block dominates.
    subtree: Range<u32>,
}

impl Dominators {
    pub fn new(cfg: &Cfg) -> Dominators {
        let mut nodes: SecondaryMap<BlockId, Node> = SecondaryMap::new();
        let mut size = SecondaryMap::with_default(1);
        let visits = cfg.depth_first();
        for (&(block, _), &above) in visits.iter().zip(&immediate_dominators(cfg)).skip(1).rev() {
            nodes[block].parent = Some(visits[above].0);
            size[visits[above].0] += size[block];
        }

        // A dominator comes first in reverse postorder, so each block can take the next free part of its parent's
        // range.
        let mut preorder = cfg.order().to_vec();
        for &block in cfg.order() {
            let (start, depth) = nodes[block].parent.map_or((0, 0), |above| {
                nodes[above].subtree.end += size[block];
                (nodes[above].subtree.end - size[block], nodes[above].depth + 1)
            });
            (nodes[block].subtree, nodes[block].depth) = (start..start + 1, depth);
            preorder[start as usize] = block;
        }
        Dominators { nodes, preorder }
    }

    pub fn parent(&self, block: BlockId) -> Option<BlockId> {
        self.nodes[block].parent
    }

    /// The depth of a block in the tree, which is the number of other blocks that dominate it.
    pub fn depth(&self, block: BlockId) -> u32 {
        self.nodes[block].depth
    }

    /// Whether `a` dominates `b`. Both must be reachable. A block dominates itself.
    pub fn dominates(&self, a: BlockId, b: BlockId) -> bool {
        self.nodes[a].subtree.contains(&self.nodes[b].subtree.start)
    }

    /// The reachable blocks in a preorder of the tree: each is directly followed by all the blocks that it dominates.
    pub fn preorder(&self) -> &[BlockId] {
        &self.preorder
    }
}

/// Here a block is identified by its number in the depth-first preorder.
fn immediate_dominators(cfg: &Cfg) -> Vec<usize> {
    let visits = cfg.depth_first();
    let mut number = SecondaryMap::new();
    visits.iter().enumerate().for_each(|(index, &(block, _))| number[block] = index);
    let mut forest = Forest {
        ancestor: visits.iter().map(|&(_, from)| from.map_or(0, |from| number[from])).collect(),
        semi: (0..visits.len()).collect(),
        least: (0..visits.len()).collect(),
        path: Vec::new(),
    };
    let mut dominator = vec![0; visits.len()];
    // The nodes that have each node as their semidominator, as linked lists. Node 0 is never in one.
    let (mut first, mut next) = (vec![0; visits.len()], vec![0; visits.len()]);

    for node in (0..visits.len()).rev() {
        let mut waiting = first[node];
        while waiting != 0 {
            let least = forest.least_above(waiting, node);
            dominator[waiting] = if forest.semi[least] < node { least } else { node };
            waiting = next[waiting];
        }
        for &from in cfg.predecessors(visits[node].0).iter().filter(|_| node > 0) {
            let least = forest.least_above(number[from], node);
            forest.semi[node] = forest.semi[node].min(forest.semi[least]);
        }
        next[node] = std::mem::replace(&mut first[forest.semi[node]], node);
    }
    for node in 1..visits.len() {
        if dominator[node] != forest.semi[node] {
            dominator[node] = dominator[dominator[node]];
        }
    }
    dominator
}

struct Forest {
    ancestor: Vec<usize>,
    semi: Vec<usize>,
    /// The node with the least semidominator on the compressed path up to the ancestor.
    least: Vec<usize>,
    path: Vec<usize>,
}

impl Forest {
    /// The node with the least semidominator on the path up from `node`, among those after `current`.
    fn least_above(&mut self, node: usize, current: usize) -> usize {
        let mut walker = node;
        while walker > current && self.ancestor[walker] > current {
            self.path.push(walker);
            walker = self.ancestor[walker];
        }
        while let Some(below) = self.path.pop() {
            let above = self.ancestor[below];
            if self.semi[self.least[above]] < self.semi[self.least[below]] {
                self.least[below] = self.least[above];
            }
            self.ancestor[below] = self.ancestor[above];
        }
        self.least[node]
    }
}
