//! The value-flow graph of a whole module.
//!
//! Its edges join arguments to parameters, returns to results, and stores to loads. It ignores the order of
//! statements, and has one node for each field of a shape and for the items of each alias class of lists. An analysis
//! is then a lattice and a direction: closure targets flow forwards along the edges, and escapes flow backwards.
//!
//! ```
//! use irtool_ir::analysis::{Analyses, Node, ValueFlow};
//! use irtool_ir::{Const, Place, text};
//!
//! let module = text::parse("var @g: int = 0\nfunc @main() -> unit {\n %0: unit = store @g, 7\n return\n}")?;
//! let graph = Analyses::default().of_module::<ValueFlow>(&module);
//! let global = Node::Place(module.symbols.places().next().unwrap());
//! let sources: Vec<Node> = graph.incoming(global).map(|edge| edge.from).collect();
//! assert_eq!(sources, [Node::Const(Const::Int(7))]);
//! # Ok::<(), irtool_ir::Diagnostics>(())
//! ```

use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{AliasClass, AliasClasses, Analyses, FlowKind, ModuleAnalysis, Node, flows};
use crate::{FuncId, Module, StmtId, Type};

/// A statement of the module.
pub type Site = (FuncId, StmtId);

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub from: Node,
    pub to: Node,
    pub kind: FlowKind,
    /// The statement that makes the edge. A declaration, such as an entry point, makes edges that have none.
    pub site: Option<Site>,
}

type Adjacency = FxHashMap<Node, SmallVec<[u32; 4]>>;

/// The graph holds what statements move. A global's or field's initial value is in its declaration.
pub struct ValueFlow {
    pub classes: Rc<AliasClasses>,
    edges: Vec<Edge>,
    incoming: Adjacency,
    outgoing: Adjacency,
}

impl ModuleAnalysis for ValueFlow {
    fn compute(module: &Module, analyses: &mut Analyses) -> ValueFlow {
        ValueFlow::carrying(Type::ANY, module, analyses)
    }
}

impl ValueFlow {
    /// The part of the graph along which a value of this type can travel, as far as the declared types tell.
    pub fn carrying(carried: Type, module: &Module, analyses: &mut Analyses) -> ValueFlow {
        let classes = analyses.of_module::<AliasClasses>(module);
        let mut edges = Vec::new();
        let mut add = |from: Node, to: Node, kind: FlowKind, site: Option<Site>| {
            if carried == Type::ANY || from.declared_type(module).meet(carried).overlaps(to.declared_type(module)) {
                edges.push(Edge { from, to, kind, site });
            }
        };
        add(Node::Outside, Node::Items(AliasClass::OUTSIDE), FlowKind::External, None);
        add(Node::Items(AliasClass::OUTSIDE), Node::Outside, FlowKind::External, None);
        flows::across_boundary(module, |from, to, kind| add(from, to, kind, None));
        for function in module.bodies.iter() {
            for id in function.all_statements() {
                let site = Some((function.id, id));
                classes.flows(module, function, &function[id], |from, to, kind| add(from, to, kind, site));
            }
        }

        let mut incoming = Adjacency::default();
        let mut outgoing = Adjacency::default();
        for (index, edge) in (0..).zip(&edges) {
            incoming.entry(edge.to).or_default().push(index);
            outgoing.entry(edge.from).or_default().push(index);
        }
        ValueFlow { classes, edges, incoming, outgoing }
    }

    /// Every edge: those of declarations first, and then those of statements in the order of the module.
    pub fn edges(&self) -> &[Edge] {
        &self.edges
    }

    pub fn incoming(&self, node: Node) -> impl Iterator<Item = &Edge> {
        self.incoming.get(&node).into_iter().flatten().map(|&index| &self.edges[index as usize])
    }

    pub fn outgoing(&self, node: Node) -> impl Iterator<Item = &Edge> {
        self.outgoing.get(&node).into_iter().flatten().map(|&index| &self.edges[index as usize])
    }
}
