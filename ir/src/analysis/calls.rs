//! The call graph, and its strongly connected components.

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::{FuncId, Module, Op};

/// The graph has an edge for each call, so two functions may be joined more than once. It does not follow calls of
/// closures, so it is complete only after the `closures` pass.
pub struct CallGraph {
    graph: DiGraph<(), ()>,
    /// The functions that each function spawns as tasks. A task yields to whoever resumes it, so these are not callees.
    spawns: SecondaryMap<FuncId, Vec<FuncId>>,
    spawned: EntitySet<FuncId>,
    components: Vec<Vec<FuncId>>,
    recursive: SecondaryMap<FuncId, bool>,
}

fn node(id: FuncId) -> NodeIndex {
    NodeIndex::new(id.index())
}

fn func(node: NodeIndex) -> FuncId {
    FuncId::new(node.index())
}

impl CallGraph {
    pub fn new(module: &Module) -> CallGraph {
        let mut graph = DiGraph::new();
        for _ in module.symbols.funcs.keys() {
            graph.add_node(());
        }
        let (mut spawns, mut spawned) = (SecondaryMap::<FuncId, Vec<FuncId>>::new(), EntitySet::new());
        for function in module.bodies.iter() {
            for (callee, _) in function.find(Op::Spawn).filter_map(|id| function[id].as_spawn()) {
                spawns[function.id].push(callee);
                spawned.insert(callee);
            }
            for (callee, _) in function.all_statements().filter_map(|id| function[id].as_call()) {
                graph.add_edge(node(function.id), node(callee), ());
            }
        }

        let mut components = Vec::new();
        let mut recursive = SecondaryMap::new();
        for nodes in petgraph::algo::kosaraju_scc(&graph) {
            let cyclic = nodes.len() > 1 || graph.contains_edge(nodes[0], nodes[0]);
            let members: Vec<FuncId> = nodes.into_iter().map(func).collect();
            members.iter().for_each(|&member| recursive[member] = cyclic);
            if module.bodies.contains(members[0]) {
                components.push(members);
            }
        }
        CallGraph { graph, spawns, spawned, components, recursive }
    }

    /// The strongly connected components, with callees before their callers.
    pub fn bottom_up(&self) -> &[Vec<FuncId>] {
        &self.components
    }

    /// Every function, callers before their callees except within a recursion.
    pub fn top_down(&self) -> impl Iterator<Item = FuncId> {
        self.components.iter().flatten().rev().copied()
    }

    /// Whether some `spawn` starts the function as a task.
    pub fn is_spawned(&self, id: FuncId) -> bool {
        self.spawned.contains(id)
    }

    pub fn is_recursive(&self, id: FuncId) -> bool {
        self.recursive[id]
    }

    pub fn callees(&self, id: FuncId) -> impl Iterator<Item = FuncId> {
        self.graph.neighbors(node(id)).map(func)
    }

    pub fn callers(&self, id: FuncId) -> impl Iterator<Item = FuncId> {
        self.graph.neighbors_directed(node(id), Direction::Incoming).map(func)
    }

    pub fn is_called_once(&self, id: FuncId) -> bool {
        self.callers(id).take(2).count() == 1 && !self.spawned.contains(id)
    }

    /// These functions and all that they call or spawn, at any depth.
    pub fn reachable_from(&self, roots: impl IntoIterator<Item = FuncId>) -> EntitySet<FuncId> {
        self.closure(roots.into_iter().collect(), Direction::Outgoing)
    }

    /// The functions during which a `yield` can run.
    pub fn yielding(&self, module: &Module) -> EntitySet<FuncId> {
        let yielders = module.bodies.iter().filter(|function| function.uses(Op::Yield));
        self.closure(yielders.map(|function| function.id).collect(), Direction::Incoming)
    }

    fn closure(&self, mut pending: Vec<FuncId>, direction: Direction) -> EntitySet<FuncId> {
        let mut found = EntitySet::new();
        while let Some(id) = pending.pop() {
            if found.insert(id) {
                pending.extend(self.graph.neighbors_directed(node(id), direction).map(func));
                pending.extend(self.spawns[id].iter().filter(|_| direction == Direction::Outgoing));
            }
        }
        found
    }
}
