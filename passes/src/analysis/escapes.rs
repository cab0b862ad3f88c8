//! Escape analysis of records: finds the `new` statements whose records may outlive their stack frame.
//!
//! A record escapes if it may be stored, yielded, given to the host, carried around a loop, returned, or put by `new`
//! in a record that escapes. Returning a parameter is an exception, since the caller has that record already.
//!
//! The search goes backwards from those edges of the value-flow graph. Where a type says which shape escapes, it
//! follows only that shape. So one closure that escapes does not take the environments of all others with it.

use irtool_ir::analysis::{Analyses, Cfg, Edge, FlowKind, Node, Site, ValueFlow};
use irtool_ir::{Atom, FuncId, Module, Op, ShapeId, Symbol, Type};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// A node that escapes with more shapes than this counts as escaping with all, which keeps the search linear.
const MAX_SHAPES: usize = 16;

/// The records of one shape, or with None those of any shape.
type Shapes = Option<ShapeId>;

pub struct Escapes<'a> {
    module: &'a Module,
    graph: ValueFlow,
    /// For each function, the positions of the parameters that it may return.
    returned_params: FxHashMap<FuncId, Vec<usize>>,
    escaping: FxHashMap<Node, SmallVec<[Shapes; 2]>>,
    on_heap: FxHashSet<Site>,
}

impl<'a> Escapes<'a> {
    /// For a module in SSA form.
    pub fn new(module: &'a Module, analyses: &mut Analyses) -> Escapes<'a> {
        let graph = ValueFlow::carrying(Type::RECORD, module, analyses);
        let mut returned_params: FxHashMap<FuncId, Vec<usize>> = FxHashMap::default();
        let mut pending = Vec::new();
        for edge in graph.edges() {
            let (Node::Value(id, value), Some((_, site))) = (edge.from, edge.site) else { continue };
            let function = &module.bodies[id];
            let escapes = match edge.kind {
                FlowKind::Store | FlowKind::External => true,
                FlowKind::Phi(from) => analyses.get::<Cfg>(function).is_back_edge(from, function.block_of(site)),
                // A task keeps its arguments after the `spawn` is over.
                FlowKind::Argument => function[site].as_spawn().is_some(),
                FlowKind::Return => {
                    let source = function.copy_source(value.into());
                    let position = function.params().iter().position(|&param| source == param.into());
                    returned_params.entry(id).or_default().extend(position);
                    position.is_none()
                }
                _ => false,
            };
            pending.extend(escapes.then_some((edge.from, None)));
        }
        let mut escapes =
            Escapes { module, graph, returned_params, escaping: FxHashMap::default(), on_heap: FxHashSet::default() };
        escapes.propagate(pending);
        escapes
    }

    /// Whether the record of a `new` statement may escape.
    pub fn may_escape(&self, site: Site) -> bool {
        self.on_heap.contains(&site)
    }

    /// Notes that the record of a `new` statement is on the heap after all, so that the records in it escape.
    pub fn keep_on_heap(&mut self, (function, id): Site) {
        let record = self.module.bodies[function].def(id).id;
        self.propagate(vec![(Node::Value(function, record), None)]);
    }

    fn propagate(&mut self, mut pending: Vec<(Node, Shapes)>) {
        while let Some((node, shapes)) = pending.pop() {
            let Some(shapes) = self.mark(node, shapes) else { continue };
            for edge in self.graph.incoming(node) {
                pending.extend(self.sources_along(edge).into_iter().map(|source| (source, shapes)));
            }
            let Node::Value(id, value) = node else { continue };
            let function = &self.module.bodies[id];
            if let Some(site) = function.definition(value)
                && let Some((Op::New, &[Atom::Symbol(Symbol::Shape(made)), ..])) = function[site].as_op()
                && shapes.is_none_or(|shape| shape == made)
            {
                self.on_heap.insert((id, site));
                pending.extend(function[site].uses().map(|held| (Node::Value(id, held), None)));
            }
        }
    }

    /// The nodes whose records escape because those at the end of an edge do.
    fn sources_along(&self, edge: &Edge) -> SmallVec<[Node; 2]> {
        let (FlowKind::CallResult, Node::Result(callee), Some((caller, site))) = (edge.kind, edge.from, edge.site)
        else {
            return smallvec::smallvec![edge.from];
        };
        // Whatever else the callee returns has escaped already.
        let (_, arguments) = self.module.bodies[caller][site].as_call().expect("the edge is a call's");
        let positions = self.returned_params.get(&callee).into_iter().flatten();
        positions.filter_map(|&position| Node::of(caller, arguments[position])).collect()
    }

    /// Notes that records escape from a node. Returns their shapes, unless that was known or the node holds none.
    fn mark(&mut self, node: Node, shapes: Shapes) -> Option<Shapes> {
        let records = node.declared_type(self.module).meet(shapes.map_or(Type::RECORD, Type::record));
        if records.is_never() {
            return None;
        }
        let known = self.escaping.entry(node).or_default();
        if known.contains(&None) || known.contains(&records.shape()) {
            return None;
        }
        let shapes = records.shape().filter(|_| known.len() < MAX_SHAPES);
        known.push(shapes);
        Some(shapes)
    }
}
