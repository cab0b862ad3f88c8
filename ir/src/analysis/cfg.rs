//! The control-flow graph of the blocks that the entry reaches.

use cranelift_entity::{EntitySet, SecondaryMap};
use petgraph::graph::{DiGraph, NodeIndex};

use smallvec::SmallVec;

use crate::{BlockId, Function};

pub struct Cfg {
    order: Vec<BlockId>,
    visits: Vec<(BlockId, Option<BlockId>)>,
    rank: SecondaryMap<BlockId, Option<u32>>,
    predecessors: SecondaryMap<BlockId, SmallVec<[BlockId; 4]>>,
}

impl Cfg {
    pub fn new(function: &Function) -> Cfg {
        let (mut order, mut visits) = (Vec::new(), vec![(function.entry(), None)]);
        let mut seen = EntitySet::new();
        seen.insert(function.entry());
        // Successors are visited last to first, so that the order comes out as the source reads.
        let mut stack = vec![(function.entry(), function.successors(function.entry()).iter().rev())];
        while let Some((block, successors)) = stack.last_mut() {
            if let Some(&next) = successors.find(|&&next| seen.insert(next)) {
                visits.push((next, Some(*block)));
                stack.push((next, function.successors(next).iter().rev()));
            } else {
                order.push(*block);
                stack.pop();
            }
        }
        order.reverse();

        let mut cfg = Cfg { order, visits, rank: SecondaryMap::new(), predecessors: SecondaryMap::new() };
        for (rank, &block) in (0..).zip(&cfg.order) {
            cfg.rank[block] = Some(rank);
            for &successor in function.successors(block) {
                if cfg.predecessors[successor].last() != Some(&block) {
                    cfg.predecessors[successor].push(block);
                }
            }
        }
        cfg
    }

    /// The reachable blocks in reverse postorder: each before its successors, except along back edges.
    pub fn order(&self) -> &[BlockId] {
        &self.order
    }

    /// A reachable block's index in the order.
    pub fn rank(&self, block: BlockId) -> Option<usize> {
        self.rank[block].map(|rank| rank as usize)
    }

    /// The reachable blocks as a depth-first search first meets them, each with the block that it came from.
    pub(super) fn depth_first(&self) -> &[(BlockId, Option<BlockId>)] {
        &self.visits
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.rank[block].is_some()
    }

    /// The reachable blocks that go to `block`, each once.
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        &self.predecessors[block]
    }

    /// Whether an edge leads back in the order. Every cycle has such an edge.
    pub fn is_back_edge(&self, from: BlockId, to: BlockId) -> bool {
        self.rank[to] <= self.rank[from]
    }

    /// The graph for petgraph's algorithms. Node `i` is `order()[i]`.
    pub fn graph(&self) -> DiGraph<BlockId, ()> {
        let mut graph = DiGraph::with_capacity(self.order.len(), 2 * self.order.len());
        let nodes: Vec<NodeIndex> = self.order.iter().map(|&block| graph.add_node(block)).collect();
        for (&node, &block) in nodes.iter().zip(&self.order) {
            for rank in self.predecessors(block).iter().filter_map(|&predecessor| self.rank[predecessor]) {
                graph.add_edge(nodes[rank as usize], node, ());
            }
        }
        graph
    }

    /// The blocks that lie on a cycle.
    pub fn cyclic_blocks(&self) -> EntitySet<BlockId> {
        let graph = self.graph();
        let components = petgraph::algo::kosaraju_scc(&graph);
        let cycles = components.iter().filter(|nodes| nodes.len() > 1 || graph.contains_edge(nodes[0], nodes[0]));
        let mut blocks = EntitySet::new();
        blocks.extend(cycles.flatten().map(|&node| graph[node]));
        blocks
    }
}
