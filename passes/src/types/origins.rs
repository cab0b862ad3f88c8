//! Why something has the type that it has: where each sort of value that can reach it comes from.
//!
//! Values are followed forwards, breadth first, from where they are made and along the edges that the solver widens
//! by. Each fact keeps only its nearest few origins of each sort, so the work is linear in the module.

use std::collections::VecDeque;

use irtool_ir::analysis::Cfg;
use irtool_ir::{
    Access, Atom, BlockId, Const, FuncId, Function, Init, Module, Op, Place, Statement, StmtId, Symbol, Type,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::lists::OUTSIDE;
use super::{Fact, Outlook, Prediction, solve};

/// A value that may be of more than one of these has to be tested before it is used.
pub const SORTS: [Type; 7] = [Type::NUM, Type::INT, Type::BOOL, Type::STR, Type::UNIT, Type::LIST, Type::RECORD];

const MAX_ORIGINS: usize = 3;

/// A statement of the module.
pub type At = (FuncId, StmtId);

#[derive(Clone, Copy, PartialEq)]
pub enum Seed {
    /// An operation or an extern gives it.
    Made(At),
    Constant(Const, At),
    /// A read of a list gives it if there is no such item.
    Missing(At),
    /// A global or a field starts with it, or with a list that has it.
    Initial(Place),
    /// Only the host knows.
    Outside,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Origin {
    pub seed: Seed,
    /// The variable, list, parameter or result that it is first put in, and the statement that does that.
    pub write: Option<(Fact, At)>,
}

pub struct Origins<'m> {
    module: &'m Module,
    certain: Prediction,
    likely: Prediction,
    /// Where each fact's values go on to, with the statement if that is a write.
    edges: FxHashMap<Fact, Vec<(Fact, Option<At>)>>,
    found: FxHashMap<(Fact, Type), SmallVec<[Origin; 1]>>,
    pending: VecDeque<(Fact, Type, Origin)>,
}

/// The last statement on the way out of a block whose location tells anything, as that of a jump need not.
fn last_written(function: &Function, cfg: &Cfg, block: BlockId) -> StmtId {
    let way = std::iter::successors(Some(block), |&block| cfg.predecessors(block).first().copied()).take(3);
    let mut before = way.flat_map(|block| function.statements_backwards(block));
    let tells = |&id: &StmtId| !function[id].is_phi() && !matches!(function[id], Statement::Jump(_));
    before.find(tells).unwrap_or(function.terminator(block))
}

impl<'m> Origins<'m> {
    /// For a module in SSA form.
    pub fn new(module: &'m Module) -> Origins<'m> {
        let [certain, likely] = [Outlook::Certain, Outlook::Likely].map(|outlook| solve(module, outlook));
        let (edges, found, pending) = Default::default();
        let mut origins = Origins { module, certain, likely, edges, found, pending };
        origins.follow_declarations();
        for function in module.bodies.iter() {
            let cfg = Cfg::new(function);
            function.all_statements().for_each(|id| origins.follow(function, &cfg, id));
        }
        while let Some((fact, sort, origin)) = origins.pending.pop_front() {
            let edges = origins.edges.remove(&fact).unwrap_or_default();
            for &(next, write) in &edges {
                origins.arrive(next, sort, Origin { write: origin.write.or(write.map(|at| (next, at))), ..origin });
            }
            origins.edges.insert(fact, edges);
        }
        origins
    }

    /// The nearest origins of one of the [`SORTS`].
    pub fn of(&self, fact: Fact, sort: Type) -> &[Origin] {
        self.found.get(&(fact, sort)).map_or(&[], |origins| origins)
    }

    pub fn type_of(&self, fact: Fact) -> Type {
        self.certain.of(fact)
    }

    /// What `speculate` would bet on for a value.
    pub fn likely_type_of(&self, fact: Fact) -> Type {
        self.likely.of(fact)
    }

    pub fn items_of(&self, function: FuncId, list: Atom) -> Fact {
        self.certain.items_of(function, list)
    }

    fn arrive(&mut self, fact: Fact, typ: Type, origin: Origin) {
        let typ = typ.meet(self.type_of(fact));
        for sort in SORTS.into_iter().filter(|sort| sort.overlaps(typ)) {
            let known = self.found.entry((fact, sort)).or_default();
            if known.len() < MAX_ORIGINS && !known.contains(&origin) {
                known.push(origin);
                self.pending.push_back((fact, sort, origin));
            }
        }
    }

    fn start(&mut self, fact: Fact, typ: Type, seed: Seed) {
        self.arrive(fact, typ, Origin { seed, write: None });
    }

    fn follow_declarations(&mut self) {
        let module = self.module;
        self.start(Fact::Items(OUTSIDE), Type::ANY, Seed::Outside);
        for place in module.symbols.places() {
            let (cell, fact) = (module.symbols.cell(place), Fact::Place(place));
            cell.init.iter().for_each(|init| self.start(fact, init.typ(), Seed::Initial(place)));
            if let Some(Init::List(items)) = &cell.init {
                let typ = items.iter().map(|item| item.typ()).fold(Type::NEVER, Type::join);
                self.start(self.certain.items_in(fact), typ, Seed::Initial(place));
            }
            if cell.access == Access::Shared {
                self.start(fact, cell.typ, Seed::Outside);
            }
        }
        for root in module.roots() {
            for &param in module.bodies[root].params() {
                self.start(Fact::Value(root, param), Type::ANY, Seed::Outside);
            }
        }
    }

    fn flow(&mut self, atom: Atom, to: Fact, at: At, is_write: bool) {
        match atom {
            Atom::Value(value) => self.connect(Fact::Value(at.0, value), to, is_write.then_some(at)),
            Atom::Const(constant) => {
                let origin = Origin { seed: Seed::Constant(constant, at), write: is_write.then_some((to, at)) };
                self.arrive(to, constant.typ(), origin);
            }
            Atom::Symbol(_) => {}
        }
    }

    fn connect(&mut self, from: Fact, to: Fact, write: Option<At>) {
        self.edges.entry(from).or_default().push((to, write));
    }

    fn follow(&mut self, function: &Function, cfg: &Cfg, id: StmtId) {
        let (module, func, at) = (self.module, function.id, (function.id, id));
        let def = match &function[id] {
            _ if !self.certain.reaches(func, id) => return,
            Statement::Def(def) => def,
            &Statement::Return(value) => return self.flow(value, Fact::Result(func), at, true),
            _ => return,
        };
        let result = Fact::Value(func, def.id);
        for &(from, input) in function[id].as_phi().unwrap_or_default() {
            // A variable's phi is all that is left of an assignment to it.
            self.flow(input, result, (func, last_written(function, cfg, from)), function.name(def.id).is_some());
        }
        let Some((op, operands)) = function[id].as_op() else { return };
        match (op, operands, Place::accessed_by(op, operands).map(Fact::Place)) {
            (Op::Load | Op::Get, _, Some(place)) => self.connect(place, result, None),
            (Op::Store | Op::Set, &[.., value], Some(place)) => self.flow(value, place, at, true),
            (Op::Cast | Op::Assume | Op::Box, &[value], _) => self.flow(value, result, at, false),
            (Op::ListGet | Op::ListAt, &[list, _, ref fallback @ ..], _) => {
                self.connect(self.items_of(func, list), result, None);
                fallback.iter().for_each(|&atom| self.start(result, function.type_of(atom), Seed::Missing(at)));
            }
            (Op::Call | Op::Spawn, &[Atom::Symbol(Symbol::Func(callee)), ref arguments @ ..], _) => {
                for (&argument, &param) in arguments.iter().zip(module.bodies[callee].params()) {
                    self.flow(argument, Fact::Value(callee, param), at, true);
                }
                match op {
                    Op::Call => self.connect(Fact::Result(callee), result, None),
                    _ => self.start(result, def.typ, Seed::Made(at)),
                }
            }
            (Op::New | Op::Local, &[Atom::Symbol(Symbol::Shape(shape)), ref values @ ..], _) => {
                for (&value, field) in values.iter().zip(module.symbols.required_fields(shape)) {
                    self.flow(value, Fact::Place(Place::Field(field)), at, true);
                }
                self.start(result, def.typ, Seed::Made(at));
            }
            (Op::ListPush, &[list, item], _)
            | (Op::ListSet | Op::ListInsert | Op::ListPut, &[list, _, item, ..], _) => {
                self.flow(item, self.items_of(func, list), at, true);
                self.start(result, def.typ, Seed::Made(at));
            }
            _ => self.start(result, def.typ, Seed::Made(at)),
        }
    }
}
