//! Sparse conditional propagation (Wegman and Zadeck, 1991) of types, across functions and through memory.
//!
//! Types flow forwards along the edges of the value-flow graph. The type of each node starts as `never` and only
//! widens, and a statement adds its edges only once control is known to reach it. A type can widen only a few times, so
//! the work is linear in the module.

use std::collections::VecDeque;
use std::rc::Rc;

use cranelift_entity::{EntitySet, SecondaryMap};
use indexmap::IndexSet;
use irtool_ir::analysis::{AliasClass, AliasClasses, Analyses, FlowKind, Node, Site};
use irtool_ir::{Access, Atom, BlockId, FuncId, Init, Module, Op, Place, Rhs, SSADef, SsaId, Statement, StmtId, Type};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::likely;
use super::texts::likely_texts;

#[derive(Clone, Copy, PartialEq)]
pub enum Certainty {
    /// The prediction holds whatever happens.
    Certain,
    /// The prediction holds as long as nothing rare happens, such as a NaN or a cold block.
    Likely,
}

/// The type of every node of a module, and which of its statements and edges can run.
pub struct Prediction {
    classes: Rc<AliasClasses>,
    values: SecondaryMap<FuncId, SecondaryMap<SsaId, Type>>,
    others: FxHashMap<Node, Type>,
    reached: SecondaryMap<FuncId, EntitySet<StmtId>>,
    /// For each block, the successors that control can go on to, sorted.
    taken: SecondaryMap<FuncId, SecondaryMap<BlockId, SmallVec<[BlockId; 4]>>>,
}

impl Prediction {
    /// For a module in SSA form.
    pub fn new(module: &Module, certainty: Certainty, analyses: &mut Analyses) -> Prediction {
        let mut solver = Solver::new(module, certainty, analyses);
        solver.start();
        solver.settle();
        solver.fall_back_on_initial_values();
        // A list whose first item comes only from rare code would have none, and all that reads it would count as rare.
        let is_empty = |node: &Node| matches!(node, Node::Items(_)) && solver.prediction.of(*node).is_never();
        let empty_lists: Vec<Node> = solver.readers.keys().copied().filter(is_empty).collect();
        if certainty == Certainty::Likely && !empty_lists.is_empty() {
            let certain = Prediction::new(module, Certainty::Certain, analyses);
            empty_lists.into_iter().for_each(|items| solver.widen(items, certain.of(items)));
            solver.settle();
            solver.fall_back_on_initial_values();
        }
        solver.prediction
    }

    pub fn of(&self, node: Node) -> Type {
        match node {
            Node::Const(constant) => constant.typ(),
            Node::Value(function, value) => self.values[function][value],
            Node::Outside => Type::ANY,
            _ => self.others.get(&node).copied().unwrap_or_default(),
        }
    }

    pub fn of_atom(&self, function: FuncId, atom: Atom) -> Type {
        Node::of(function, atom).map_or(Type::NEVER, |node| self.of(node))
    }

    pub fn reaches(&self, function: FuncId, id: StmtId) -> bool {
        self.reached[function].contains(id)
    }

    /// Whether control can go along an edge.
    pub fn takes(&self, function: FuncId, from: BlockId, to: BlockId) -> bool {
        self.taken[function][from].binary_search(&to).is_ok()
    }

    /// The node for the items of the lists that an operand may be.
    pub fn items_of(&self, function: FuncId, list: Atom) -> Node {
        Node::Items(self.classes.of_operand(function, list))
    }

    /// The node for the items of the lists that a node holds.
    pub fn items_in(&self, holder: Node) -> Node {
        Node::Items(self.classes.of(holder))
    }

    pub fn is_called(&self, function: FuncId) -> bool {
        !self.reached[function].is_empty()
    }
}

/// A phi with more inputs than this waits until nothing else does, so that each visit takes in many changes.
const WIDE_PHI: usize = 16;

struct Solver<'a> {
    module: &'a Module,
    prediction: Prediction,
    certainty: Certainty,
    likely_texts: FxHashSet<Node>,
    /// The statements that read each result, place and class of items. Those that read a value are its users.
    readers: FxHashMap<Node, Vec<Site>>,
    is_reader: SecondaryMap<FuncId, EntitySet<StmtId>>,
    /// The variables that have been read while they had no type.
    read_too_soon: VecDeque<Place>,
    pending: Vec<Site>,
    wide_phis: IndexSet<Site, FxBuildHasher>,
}

impl<'a> Solver<'a> {
    fn new(module: &'a Module, certainty: Certainty, analyses: &mut Analyses) -> Solver<'a> {
        let prediction = Prediction {
            classes: analyses.of_module(module),
            values: SecondaryMap::new(),
            others: FxHashMap::default(),
            reached: SecondaryMap::new(),
            taken: SecondaryMap::new(),
        };
        let likely_texts = match certainty {
            Certainty::Certain => FxHashSet::default(),
            Certainty::Likely => likely_texts(module, analyses),
        };
        Solver {
            module,
            prediction,
            certainty,
            likely_texts,
            readers: FxHashMap::default(),
            is_reader: SecondaryMap::new(),
            read_too_soon: VecDeque::new(),
            pending: Vec::new(),
            wide_phis: IndexSet::default(),
        }
    }

    /// Adds what the declarations say: initial values, and all that the host may write or pass.
    fn start(&mut self) {
        let module = self.module;
        self.widen(Node::Items(AliasClass::OUTSIDE), Type::ANY);
        for place in module.symbols.places() {
            let (cell, node) = (module.symbols.cell(place), Node::Place(place));
            if let Some(init) = cell.init.as_ref().filter(|_| self.certainty == Certainty::Certain) {
                self.widen(node, init.typ());
            }
            if let Some(Init::List(items)) = &cell.init {
                let typ = items.iter().map(|item| item.typ()).fold(Type::NEVER, Type::join);
                self.widen(self.prediction.items_in(node), typ);
            }
            if cell.access == Access::Shared {
                self.widen(node, cell.typ);
            }
        }
        for root in module.roots() {
            let function = &module.bodies[root];
            function.params().iter().for_each(|&param| self.widen(Node::Value(root, param), function.type_of(param)));
            self.enter(root);
        }
    }

    /// A variable's initial value is likely to be overwritten early, so it counts only if the variable is read and
    /// nothing else has reached it. The variables are taken in the order of their first reads.
    fn fall_back_on_initial_values(&mut self) {
        while let Some(place) = self.read_too_soon.pop_front() {
            let is_unwritten = self.prediction.of(Node::Place(place)).is_never();
            if let Some(init) = self.module.symbols.cell(place).init.as_ref().filter(|_| is_unwritten) {
                self.widen(Node::Place(place), init.typ());
                self.settle();
            }
        }
    }

    fn settle(&mut self) {
        while let Some(site @ (function, id)) = self.pending.pop() {
            match self.module.bodies[function][id].as_phi() {
                Some(inputs) if inputs.len() > WIDE_PHI => _ = self.wide_phis.insert(site),
                _ => self.visit(site),
            }
            while self.pending.is_empty()
                && let Some(phi) = self.wide_phis.pop()
            {
                self.visit(phi);
            }
        }
    }

    fn widen(&mut self, node: Node, typ: Type) {
        let old = self.prediction.of(node);
        if typ.is_within(old) {
            return;
        }
        if let Node::Value(function, value) = node {
            self.prediction.values[function][value] = old.join(typ);
            self.revisit_users(function, value);
        } else {
            self.prediction.others.insert(node, old.join(typ));
            self.pending.extend(self.readers.get(&node).into_iter().flatten());
        }
    }

    fn revisit_users(&mut self, function: FuncId, value: SsaId) {
        let users = self.module.bodies[function].possible_users(value);
        let reached = users.filter(|&user| self.prediction.reaches(function, user));
        self.pending.extend(reached.map(|user| (function, user)));
    }

    /// The type of a node, which makes the reader run again whenever that type widens.
    fn read(&mut self, node: Node, reader @ (function, id): Site) -> Type {
        if self.is_reader[function].insert(id) {
            self.readers.entry(node).or_default().push(reader);
            if let Node::Place(place) = node
                && self.prediction.of(node).is_never()
            {
                self.read_too_soon.push_back(place);
            }
        }
        self.prediction.of(node)
    }

    fn reach(&mut self, function: FuncId, id: Option<StmtId>) {
        let newly_reached = id.filter(|&id| self.prediction.reached[function].insert(id));
        self.pending.extend(newly_reached.map(|id| (function, id)));
    }

    fn enter(&mut self, callee: FuncId) {
        let function = &self.module.bodies[callee];
        self.reach(callee, function.statements(function.entry()).next());
    }

    fn take_edge(&mut self, id: FuncId, from: BlockId, to: BlockId) {
        if let Err(index) = self.prediction.taken[id][from].binary_search(&to) {
            self.prediction.taken[id][from].insert(index, to);
            let function = &self.module.bodies[id];
            let phis = function.phis(to).filter(|&phi| self.prediction.reaches(id, phi));
            self.pending.extend(phis.map(|phi| (id, phi)));
            self.reach(id, function.statements(to).next());
        }
    }

    fn visit(&mut self, site @ (func, id): Site) {
        let function = &self.module.bodies[func];
        let block = function.block_of(id);
        let is_likely = self.certainty == Certainty::Likely;
        match &function[id] {
            Statement::Def(def) => {
                let typ = self.visit_definition(site, def).meet(def.typ);
                self.widen(Node::Value(func, def.id), typ);
                // Whether a branch on a type test is likely to be taken depends on the tested value too.
                if is_likely && matches!(def.rhs, Rhs::Op(Op::Is, _)) {
                    self.revisit_users(func, def.id);
                }
                if !typ.is_never() {
                    self.reach(func, function.next(id));
                }
            }
            &Statement::Branch(condition, targets) => {
                for (outcome, target) in [Type::TRUE, Type::FALSE].into_iter().zip(targets) {
                    let type_of = |atom| self.prediction.of_atom(func, atom);
                    let is_avoided = is_likely && likely::avoids(function, block, target, type_of);
                    if type_of(condition).overlaps(outcome) && !is_avoided {
                        self.take_edge(func, block, target);
                    }
                }
            }
            &Statement::Return(value) => self.widen(Node::Result(func), self.prediction.of_atom(func, value)),
            _ => function.distinct_successors(block).into_iter().for_each(|target| self.take_edge(func, block, target)),
        }
    }

    fn visit_definition(&mut self, site @ (func, id): Site, def: &SSADef) -> Type {
        let scope = self.module.scope(func);
        let type_of = |atom: Atom| self.prediction.of_atom(func, atom);
        let (op, operands) = match &def.rhs {
            Rhs::Op(op, operands) => (*op, operands.as_slice()),
            Rhs::Phi(inputs) => {
                let block = scope.function.block_of(id);
                let arriving = inputs.iter().filter(|&&(from, _)| self.prediction.takes(func, from, block));
                return arriving.map(|&(_, input)| type_of(input)).fold(Type::NEVER, Type::join);
            }
        };
        let mut computed = scope.result_type_given(op, operands, def.typ, type_of);
        if self.certainty == Certainty::Likely {
            computed = likely::result(op, operands, computed, type_of);
        }
        // A pure operation moves no value anywhere but to its result, which the typing rules have dealt with.
        if op.info().facts.is_pure() { computed } else { self.follow_flows(site, def).unwrap_or(computed) }
    }

    /// Widens the nodes that a statement moves values to. Returns the type of its result, if that is moved too.
    fn follow_flows(&mut self, site @ (func, id): Site, def: &SSADef) -> Option<Type> {
        let function = &self.module.bodies[func];
        let mut flows: SmallVec<[(Node, Node, FlowKind); 4]> = SmallVec::new();
        self.prediction
            .classes
            .flows(self.module, function, &function[id], |from, to, kind| flows.push((from, to, kind)));
        let mut source = None;
        let mut copied = Type::NEVER;
        for (from, to, kind) in flows {
            match kind {
                FlowKind::Load | FlowKind::CallResult => source = Some(from),
                FlowKind::Copy => copied = copied.join(self.prediction.of(from)),
                FlowKind::Store | FlowKind::Initialize | FlowKind::Argument => self.widen(to, self.prediction.of(from)),
                _ => {}
            }
        }
        function[id].named_function().inspect(|&callee| self.enter(callee));

        let source = source?;
        let typ = self.read(source, site);
        if self.certainty == Certainty::Certain {
            return Some(typ.join(copied));
        }
        // An index is likely to be in bounds. An item that is a number or text is likely a number, unless shown otherwise.
        let is_number = matches!(source, Node::Items(_))
            && typ.overlaps(Type::NUM)
            && def.typ.is_within(Type::NUM.or(Type::STR))
            && !self.likely_texts.contains(&Node::Value(func, def.id));
        Some(if is_number { typ.meet(Type::NUM) } else { typ })
    }
}
