//! Finds, from types alone, the kinds of object that may be part of a reference cycle.
//!
//! A new object can refer only to older ones. So every cycle has a reference that was stored after its holder's
//! allocation. The analysis builds a graph of which kinds of object may refer to which. A kind may be on a cycle if its
//! strongly connected component contains the edge of such a store.

use cranelift_entity::{EntityRef, EntitySet};
use petgraph::graph::{DiGraph, NodeIndex};

use crate::{
    Access, Atom, Effects, FieldId, Function, Init, Module, Op, Regions, Role, ShapeId, Symbol, Symbols, Type, frame,
};

#[derive(Clone, Default)]
pub struct Cyclic {
    pub lists: bool,
    pub shapes: EntitySet<ShapeId>,
}

/// The graph has one node for all lists, one for records of unknown shape, and then one for each shape.
const LISTS: usize = 0;
const RECORDS: usize = 1;
const FIRST_SHAPE: usize = 2;

/// An edge says that one kind of object may refer to another. Its weight says whether a store makes the reference.
struct Holding {
    graph: DiGraph<(), bool>,
}

impl Holding {
    fn add(&mut self, holder: Type, held: Type, is_stored: bool) {
        let nodes = |typ: Type| {
            let records = typ.shape().map_or(RECORDS, |shape| FIRST_SHAPE + shape.index());
            let kinds = [(Type::LIST, LISTS), (Type::RECORD, records)].into_iter();
            kinds.filter(move |&(kind, _)| typ.overlaps(kind)).map(|(_, node)| NodeIndex::new(node))
        };
        for (from, to) in nodes(holder).flat_map(|from| nodes(held).map(move |to| (from, to))) {
            self.graph.add_edge(from, to, is_stored);
            // A store to a record of unknown shape may go to a record of any shape.
            if from.index() == RECORDS {
                self.graph.add_edge(to, from, is_stored);
            }
        }
    }

    /// Adds the edges for one operation. `is_resumed` says that only the runtime calls the function.
    fn follow(&mut self, function: &Function, is_resumed: bool, op: Op, operands: &[Atom], symbols: &Symbols) {
        let type_of = |atom: &Atom| function.type_of(function.unboxed(*atom));
        match (op, operands) {
            (Op::New | Op::Local, [Atom::Symbol(Symbol::Shape(shape)), given @ ..]) => {
                given.iter().for_each(|value| self.add(Type::record(*shape), type_of(value), false));
            }
            (Op::Set, [holder, Atom::Symbol(Symbol::Field(field)), value]) => {
                let shape = symbols.fields[*field].shape;
                // The runtime immediately removes whatever a resume function leaves in its own mailbox.
                let is_own =
                    symbols.shapes[shape].resume == Some(function.id) && *holder == function.params()[0].into();
                if !(is_resumed && is_own && is_mailbox(*field, symbols)) {
                    self.add(Type::record(shape), type_of(value), true);
                }
            }
            _ if op.info().facts.writes.contains(Regions::ITEMS)
                && let Some(at) = op.info().roles.iter().position(|&role| role == Role::Stored) =>
            {
                let item = &operands[at];
                self.add(Type::LIST, type_of(item), true);
            }
            (Op::Run, _) => self.add(Type::LIST, Type::RECORD, true),
            (Op::Call, [Atom::Symbol(Symbol::Extern(id)), arguments @ ..])
                if symbols.externs[*id].effects.contains(Effects::WRITES) =>
            {
                let mut earlier = Type::NEVER;
                for typ in arguments.iter().map(type_of) {
                    self.add(typ, earlier, true);
                    self.add(earlier, typ, true);
                    earlier = earlier.join(typ);
                }
            }
            _ => {}
        }
    }
}

fn is_mailbox(field: FieldId, symbols: &Symbols) -> bool {
    symbols.fields[field].index == frame::MAILBOX && symbols.shapes[symbols.fields[field].shape].resume.is_some()
}

impl Cyclic {
    pub fn of(module: &Module) -> Cyclic {
        // Before lowering, no statement shows what a closure or a suspended task holds.
        if module.has_nesting() || module.uses_any(&[Op::Spawn]) {
            let mut shapes = EntitySet::new();
            shapes.extend(module.symbols.shapes.keys());
            return Cyclic { lists: true, shapes };
        }
        let symbols = &module.symbols;
        let mut holding = Holding { graph: DiGraph::new() };
        for _ in 0..FIRST_SHAPE + symbols.shapes.len() {
            holding.graph.add_node(());
        }
        for (id, shape) in &symbols.shapes {
            holding.graph.add_edge(NodeIndex::new(RECORDS), NodeIndex::new(FIRST_SHAPE + id.index()), false);
            for &field in &shape.fields {
                match &symbols.fields[field].cell {
                    cell if cell.access == Access::Shared && !is_mailbox(field, symbols) => {
                        holding.add(Type::record(id), cell.typ, true);
                    }
                    cell if matches!(cell.init, Some(Init::List(_))) => {
                        holding.add(Type::record(id), Type::LIST, false)
                    }
                    _ => {}
                }
            }
        }
        let mut called = EntitySet::new();
        for function in module.bodies.iter() {
            called.extend(function.find(Op::Call).filter_map(|id| Some(function[id].as_call()?.0)));
        }
        for function in module.bodies.iter() {
            for (op, operands) in function.all_statements().filter_map(|id| function[id].as_op()) {
                holding.follow(function, !called.contains(function.id), op, operands, symbols);
            }
        }
        let graph = holding.graph;
        let mut component = vec![0; graph.node_count()];
        for (index, nodes) in petgraph::algo::kosaraju_scc(&graph).into_iter().enumerate() {
            nodes.into_iter().for_each(|node| component[node.index()] = index);
        }
        let mut is_cyclic = vec![false; graph.node_count()];
        for edge in graph.raw_edges().iter().filter(|edge| edge.weight) {
            let [from, to] = [edge.source(), edge.target()].map(|node| component[node.index()]);
            is_cyclic[from] |= from == to;
        }
        let mut cyclic = Cyclic { lists: is_cyclic[component[LISTS]], shapes: EntitySet::new() };
        cyclic.shapes.extend(symbols.shapes.keys().filter(|shape| is_cyclic[component[FIRST_SHAPE + shape.index()]]));
        cyclic
    }

    pub fn is_none(&self) -> bool {
        !self.lists && self.shapes.is_empty()
    }
}
