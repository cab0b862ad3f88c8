//! Explains a type: finds where each sort of value that can reach a node is made.
//!
//! Origins flow forwards along the value-flow graph, breadth first, from the statements and declarations that make
//! values. Each node keeps only its nearest few origins of each sort, so the work is linear in the module.

use std::collections::VecDeque;

use irtool_ir::analysis::{AliasClass, Analyses, Cfg, Edge, FlowKind, Node, Site, ValueFlow};
use irtool_ir::{Atom, BlockId, Const, FuncId, Function, Init, Module, Place, StmtId, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Certainty, Prediction};

/// A value that may be of more than one of these sorts has to be tested before it is used.
pub const SORTS: [Type; 7] = [Type::NUM, Type::INT, Type::BOOL, Type::STR, Type::UNIT, Type::LIST, Type::RECORD];

const MAX_ORIGINS: usize = 3;

/// Where a value is made.
#[derive(Clone, Copy, PartialEq)]
pub enum Seed {
    /// An operation or an extern returns it.
    Made(Site),
    Constant(Const, Site),
    /// A read of a list returns it if the index is out of bounds.
    Missing(Site),
    /// A global or a field starts with it, or with a list that holds it.
    Initial(Place),
    /// It comes from the host.
    Outside,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Origin {
    pub seed: Seed,
    /// The variable, list, parameter or result that the value is first put in, and the statement that puts it there.
    pub write: Option<(Node, Site)>,
}

pub struct Origins<'m> {
    module: &'m Module,
    certain: Prediction,
    likely: Prediction,
    found: FxHashMap<(Node, Type), SmallVec<[Origin; 1]>>,
    pending: VecDeque<(Node, Type, Origin)>,
}

impl<'m> Origins<'m> {
    /// For a module in SSA form.
    pub fn new(module: &'m Module) -> Origins<'m> {
        let analyses = &mut Analyses::default();
        let graph = analyses.of_module::<ValueFlow>(module);
        let mut origins = Origins {
            module,
            certain: Prediction::new(module, Certainty::Certain, analyses),
            likely: Prediction::new(module, Certainty::Likely, analyses),
            found: FxHashMap::default(),
            pending: VecDeque::new(),
        };
        origins.seed_declarations(&graph);
        origins.seed_statements(&graph, analyses);
        while let Some((node, sort, origin)) = origins.pending.pop_front() {
            for edge in graph.outgoing(node) {
                if origins.is_followed(&graph, edge) {
                    let write = origin.write.or_else(|| origins.as_write(edge, analyses));
                    origins.arrive(edge.to, sort, Origin { write, ..origin });
                }
            }
        }
        origins
    }

    /// The nearest origins of one of the [`SORTS`].
    pub fn of(&self, node: Node, sort: Type) -> &[Origin] {
        self.found.get(&(node, sort)).map_or(&[], |origins| origins)
    }

    pub fn type_of(&self, node: Node) -> Type {
        self.certain.of(node)
    }

    /// The type that `speculate` would guard for.
    pub fn likely_type_of(&self, node: Node) -> Type {
        self.likely.of(node)
    }

    pub fn items_of(&self, function: FuncId, list: Atom) -> Node {
        self.certain.items_of(function, list)
    }

    fn arrive(&mut self, node: Node, typ: Type, origin: Origin) {
        let typ = typ.meet(self.type_of(node));
        for sort in SORTS.into_iter().filter(|sort| sort.overlaps(typ)) {
            let known = self.found.entry((node, sort)).or_default();
            if known.len() < MAX_ORIGINS && !known.contains(&origin) {
                known.push(origin);
                self.pending.push_back((node, sort, origin));
            }
        }
    }

    fn seed(&mut self, node: Node, typ: Type, seed: Seed) {
        self.arrive(node, typ, Origin { seed, write: None });
    }

    fn seed_declarations(&mut self, graph: &ValueFlow) {
        let symbols = &self.module.symbols;
        self.seed(Node::Items(AliasClass::OUTSIDE), Type::ANY, Seed::Outside);
        for (place, init) in symbols.places().filter_map(|place| Some((place, symbols.cell(place).init.as_ref()?))) {
            self.seed(Node::Place(place), init.typ(), Seed::Initial(place));
            if let Init::List(items) = init {
                let typ = items.iter().map(|item| item.typ()).fold(Type::NEVER, Type::join);
                self.seed(self.certain.items_in(Node::Place(place)), typ, Seed::Initial(place));
            }
        }
        for edge in graph.outgoing(Node::Outside).filter(|edge| edge.site.is_none()) {
            self.seed(edge.to, Type::ANY, Seed::Outside);
        }
    }

    fn seed_statements(&mut self, graph: &ValueFlow, analyses: &mut Analyses) {
        let module = self.module;
        let mut edges = graph.edges().iter().filter(|edge| edge.site.is_some()).peekable();
        for site @ (func, id) in module.bodies.iter().flat_map(|body| body.all_statements().map(|id| (body.id, id))) {
            let own: Vec<&Edge> = std::iter::from_fn(|| edges.next_if(|edge| edge.site == Some(site))).collect();
            if !self.certain.reaches(func, id) {
                continue;
            }
            for &edge in &own {
                if is_fallback(graph, edge) {
                    self.seed(edge.to, edge.from.declared_type(module), Seed::Missing(site));
                } else if let Node::Const(constant) = edge.from {
                    let write = self.as_write(edge, analyses);
                    let seed = Seed::Constant(constant, write.map_or(site, |(_, site)| site));
                    self.arrive(edge.to, constant.typ(), Origin { seed, write });
                }
            }
            if let Some(def) = module.bodies[func][id].as_def()
                && own.iter().all(|edge| edge.to != Node::Value(func, def.id) || edge.from == Node::Outside)
            {
                self.seed(Node::Value(func, def.id), def.typ, Seed::Made(site));
            }
        }
    }

    fn is_followed(&self, graph: &ValueFlow, edge: &Edge) -> bool {
        let runs = edge.site.is_some_and(|(function, id)| self.certain.reaches(function, id));
        runs && edge.to != Node::Outside && !is_fallback(graph, edge)
    }

    /// If the source program would call an edge an assignment, its destination and the statement that stands for it.
    fn as_write(&self, edge: &Edge, analyses: &mut Analyses) -> Option<(Node, Site)> {
        let (func, id) = edge.site?;
        let function = &self.module.bodies[func];
        let statement = match edge.kind {
            FlowKind::Store | FlowKind::Initialize | FlowKind::Argument | FlowKind::Return => id,
            // A named phi is all that is left of the assignments to a local variable.
            FlowKind::Phi(from) if function.name(function.def(id).id).is_some() => {
                last_located(function, &analyses.get(function), from)
            }
            _ => return None,
        };
        Some((edge.to, (func, statement)))
    }
}

/// Whether an edge gives the result of a read of a list where the list has no such item.
fn is_fallback(graph: &ValueFlow, edge: &Edge) -> bool {
    edge.kind == FlowKind::Copy && graph.incoming(edge.to).any(|other| other.kind == FlowKind::Load)
}

/// The last statement up to the end of a block whose location means something. That of a jump or a phi may not.
fn last_located(function: &Function, cfg: &Cfg, block: BlockId) -> StmtId {
    let path = std::iter::successors(Some(block), |&block| cfg.predecessors(block).first().copied()).take(3);
    let mut earlier = path.flat_map(|block| function.statements_backwards(block));
    let is_located = |&id: &StmtId| !function[id].is_phi() && !matches!(function[id], irtool_ir::Statement::Jump(_));
    earlier.find(is_located).unwrap_or(function.terminator(block))
}
