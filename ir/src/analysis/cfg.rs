//! The control-flow graph of the blocks that the entry reaches.

use cranelift_entity::{EntitySet, SecondaryMap};
use petgraph::graph::{DiGraph, NodeIndex};
use smallvec::SmallVec;

use crate::{BlockId, Function, Op};

pub(super) type Blocks = SmallVec<[BlockId; 4]>;

pub struct Cfg {
    order: Vec<BlockId>,
    visits: Vec<(BlockId, Option<BlockId>)>,
    rank: SecondaryMap<BlockId, Option<u32>>,
    successors: SecondaryMap<BlockId, Blocks>,
    predecessors: SecondaryMap<BlockId, Blocks>,
}

impl Cfg {
    pub fn new(function: &Function) -> Cfg {
        // The successors are gathered first, because these loads can overlap in the processor. Each step of the search
        // must wait for the previous one.
        let mut successors: SecondaryMap<BlockId, Blocks> = SecondaryMap::with_capacity(function.blocks.len());
        for block in function.blocks.keys() {
            successors[block] = Blocks::from_slice(function.successors(block));
        }
        Cfg::of_edges(function.entry(), successors)
    }

    pub(super) fn of_edges(entry: BlockId, successors: SecondaryMap<BlockId, Blocks>) -> Cfg {
        let mut order = Vec::new();
        let mut visits = vec![(entry, None)];
        let mut seen = EntitySet::new();
        seen.insert(entry);
        // Successors are visited last to first, so that the reverse postorder follows the order of the source.
        let mut stack = vec![(entry, successors[entry].len())];
        while let Some((block, unvisited)) = stack.last_mut() {
            if let Some(index) = successors[*block][..*unvisited].iter().rposition(|&next| seen.insert(next)) {
                let next = successors[*block][index];
                *unvisited = index;
                visits.push((next, Some(*block)));
                stack.push((next, successors[next].len()));
            } else {
                order.push(*block);
                stack.pop();
            }
        }
        order.reverse();

        let mut rank = SecondaryMap::with_capacity(successors.capacity());
        let mut predecessors: SecondaryMap<BlockId, Blocks> = SecondaryMap::with_capacity(successors.capacity());
        for (index, &block) in (0..).zip(&order) {
            rank[block] = Some(index);
            for &successor in &successors[block] {
                if predecessors[successor].last() != Some(&block) {
                    predecessors[successor].push(block);
                }
            }
        }
        Cfg { order, visits, rank, successors, predecessors }
    }

    /// The reachable blocks in reverse postorder: each before its successors, except along back edges.
    pub fn order(&self) -> &[BlockId] {
        &self.order
    }

    /// The index of a reachable block in the reverse postorder.
    pub fn rank(&self, block: BlockId) -> Option<usize> {
        self.rank[block].map(|rank| rank as usize)
    }

    /// The reachable blocks in depth-first preorder, each with its parent in the search tree.
    pub(super) fn depth_first(&self) -> &[(BlockId, Option<BlockId>)] {
        &self.visits
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.rank[block].is_some()
    }

    /// The targets of the block's terminator, which may repeat.
    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        &self.successors[block]
    }

    /// The reachable blocks that go to `block`, each once.
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        &self.predecessors[block]
    }

    /// Whether an edge goes backwards in the reverse postorder. Every cycle has such an edge.
    pub fn is_back_edge(&self, from: BlockId, to: BlockId) -> bool {
        self.rank[to] <= self.rank[from]
    }

    /// Whether a back edge leads to a block.
    pub fn heads_cycle(&self, block: BlockId) -> bool {
        self.predecessors(block).iter().any(|&from| self.is_back_edge(from, block))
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

    /// The heads of the cycles that have no safepoint of their own. A run must be interruptible at each of them.
    pub fn unpolled_heads(&self, function: &Function) -> impl Iterator<Item = BlockId> {
        self.order.iter().copied().filter(|&block| self.heads_cycle(block) && !self.is_polled(function, block))
    }

    /// Whether the head of a cycle has a `poll` or `stopping`, or the cycle tests `overdue`.
    pub fn is_polled(&self, function: &Function, head: BlockId) -> bool {
        has_any(function, head, &[Op::Poll, Op::Stopping]) || self.tests_overdue(function, head)
    }

    /// Whether each way back to the head of a cycle has just passed an `overdue`.
    pub fn tests_overdue(&self, function: &Function, head: BlockId) -> bool {
        let mut latches = self.predecessors(head).iter().filter(|&&from| self.is_back_edge(from, head));
        latches.all(|&latch| self.follows_overdue(function, latch, LOOKBACK))
    }

    fn follows_overdue(&self, function: &Function, block: BlockId, steps: usize) -> bool {
        let before = self.predecessors(block);
        has_any(function, block, &[Op::Overdue, Op::Preempt])
            || (!self.heads_cycle(block)
                && steps > 0
                && matches!(before.len(), 1 | 2)
                && before.iter().all(|&from| self.follows_overdue(function, from, steps - 1)))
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

/// How many blocks before a back edge are searched for an `overdue`.
const LOOKBACK: usize = 4;

fn has_any(function: &Function, block: BlockId, ops: &[Op]) -> bool {
    function.statements(block).any(|id| function[id].as_op().is_some_and(|(op, _)| ops.contains(&op)))
}
