//! Sparse conditional propagation (Wegman and Zadeck, 1991) of types, across functions and through memory.
//!
//! Every fact starts at `never` and only widens, and a statement is visited only once control is known to reach it.
//! Each fact can widen only a few times, so the work is linear in the module.

use cranelift_entity::{EntitySet, SecondaryMap};
use indexmap::IndexSet;
use irtool_ir::{
    Access, Atom, BlockId, FuncId, Init, Module, Op, Place, Rhs, SSADef, SsaId, Statement, StmtId, Symbol, Type,
};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::likely;
use super::lists::{Families, Family, OUTSIDE};
use super::texts::wanted_as_text;

/// Something that has a type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Fact {
    Value(FuncId, SsaId),
    Result(FuncId),
    Place(Place),
    /// The items of all the lists of a family.
    Items(Family),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Outlook {
    /// The prediction holds whatever happens.
    Certain,
    /// It holds as long as nothing rare does.
    Likely,
}

pub struct Prediction {
    families: Families,
    values: SecondaryMap<FuncId, SecondaryMap<SsaId, Type>>,
    results: SecondaryMap<FuncId, Type>,
    memory: FxHashMap<Fact, Type>,
    reached: SecondaryMap<FuncId, EntitySet<StmtId>>,
    /// For each block, the successors that control can go on to, sorted.
    taken: SecondaryMap<FuncId, SecondaryMap<BlockId, SmallVec<[BlockId; 4]>>>,
}

impl Prediction {
    pub fn of(&self, fact: Fact) -> Type {
        match fact {
            Fact::Value(func, value) => self.values[func][value],
            Fact::Result(func) => self.results[func],
            _ => self.memory.get(&fact).copied().unwrap_or_default(),
        }
    }

    fn set(&mut self, fact: Fact, typ: Type) {
        match fact {
            Fact::Value(func, value) => self.values[func][value] = typ,
            Fact::Result(func) => self.results[func] = typ,
            _ => _ = self.memory.insert(fact, typ),
        }
    }

    pub fn of_atom(&self, func: FuncId, atom: Atom) -> Type {
        match atom {
            Atom::Value(value) => self.of(Fact::Value(func, value)),
            Atom::Const(constant) => constant.typ(),
            Atom::Symbol(_) => Type::NEVER,
        }
    }

    pub fn reaches(&self, func: FuncId, id: StmtId) -> bool {
        self.reached[func].contains(id)
    }

    pub fn takes(&self, func: FuncId, from: BlockId, to: BlockId) -> bool {
        self.taken[func][from].binary_search(&to).is_ok()
    }

    pub fn items_of(&self, func: FuncId, list: Atom) -> Fact {
        Fact::Items(list.as_value().map_or(OUTSIDE, |list| self.families.of(Fact::Value(func, list))))
    }

    /// The items of the lists that a fact holds.
    pub fn items_in(&self, holder: Fact) -> Fact {
        Fact::Items(self.families.of(holder))
    }

    pub fn is_called(&self, func: FuncId) -> bool {
        !self.reached[func].is_empty()
    }
}

pub fn solve(module: &Module, outlook: Outlook) -> Prediction {
    let (values, results, memory, reached, taken, readers, is_reader, wide_phis) = Default::default();
    let prediction = Prediction { families: Families::new(module), values, results, memory, reached, taken };
    let texts = if outlook == Outlook::Likely { wanted_as_text(module, &prediction) } else { FxHashSet::default() };
    let mut solver = Solver { module, prediction, outlook, texts, readers, is_reader, pending: Vec::new(), wide_phis };
    solver.widen(Fact::Items(OUTSIDE), Type::ANY);
    for place in module.symbols.places() {
        if let Some(Init::List(items)) = &module.symbols.cell(place).init {
            let fact = solver.prediction.items_in(Fact::Place(place));
            solver.widen(fact, items.iter().map(|item| item.typ()).fold(Type::NEVER, Type::join));
        }
        match module.symbols.cell(place) {
            cell if cell.access == Access::Shared => solver.widen(Fact::Place(place), cell.typ),
            cell => cell.init.iter().for_each(|init| solver.widen(Fact::Place(place), init.typ())),
        }
    }
    for root in module.roots() {
        solver.call(root, module.symbols.funcs[root].signature.params.clone());
    }
    solver.settle();
    // A list whose first item comes only from rare code would have none, and all that reads it would count as rare.
    let is_empty = |fact: &Fact| {
        outlook == Outlook::Likely && matches!(fact, Fact::Items(_)) && solver.prediction.of(*fact).is_never()
    };
    let empty: Vec<Fact> = solver.readers.keys().copied().filter(is_empty).collect();
    if !empty.is_empty() {
        let certain = solve(module, Outlook::Certain);
        empty.into_iter().for_each(|fact| solver.widen(fact, certain.of(fact)));
        solver.settle();
    }
    solver.prediction
}

struct Solver<'a> {
    module: &'a Module,
    prediction: Prediction,
    outlook: Outlook,
    texts: FxHashSet<Fact>,
    /// The statements that depend on each result and place. Those that depend on a value are its users.
    readers: FxHashMap<Fact, Vec<(FuncId, StmtId)>>,
    is_reader: SecondaryMap<FuncId, EntitySet<StmtId>>,
    pending: Vec<(FuncId, StmtId)>,
    /// They wait until nothing else does, so that each visit takes in many changes.
    wide_phis: IndexSet<(FuncId, StmtId), FxBuildHasher>,
}

const WIDE_PHI: usize = 16;

impl Solver<'_> {
    fn settle(&mut self) {
        while let Some((func, id)) = self.next() {
            self.visit(func, id);
        }
    }

    fn next(&mut self) -> Option<(FuncId, StmtId)> {
        while let Some((func, id)) = self.pending.pop() {
            match self.module.bodies[func][id].as_phi() {
                Some(inputs) if inputs.len() > WIDE_PHI => _ = self.wide_phis.insert((func, id)),
                _ => return Some((func, id)),
            }
        }
        self.wide_phis.pop()
    }

    fn widen(&mut self, fact: Fact, typ: Type) {
        let old = self.prediction.of(fact);
        if typ.is_within(old) {
            return;
        }
        self.prediction.set(fact, old.join(typ));
        match fact {
            Fact::Value(func, value) => self.revisit_users(func, value),
            _ => self.pending.extend(self.readers.get(&fact).into_iter().flatten()),
        }
    }

    fn revisit_users(&mut self, func: FuncId, value: SsaId) {
        let users = self.module.bodies[func].users(value).into_iter();
        self.pending.extend(users.filter(|&user| self.prediction.reaches(func, user)).map(|user| (func, user)));
    }

    fn read(&mut self, fact: Fact, reader: (FuncId, StmtId)) -> Type {
        if self.is_reader[reader.0].insert(reader.1) {
            self.readers.entry(fact).or_default().push(reader);
        }
        self.prediction.of(fact)
    }

    fn reach(&mut self, func: FuncId, id: Option<StmtId>) {
        self.pending.extend(id.filter(|&id| self.prediction.reached[func].insert(id)).map(|id| (func, id)));
    }

    fn call(&mut self, callee: FuncId, arguments: Vec<Type>) {
        let function = &self.module.bodies[callee];
        for (&param, typ) in function.params().iter().zip(arguments) {
            self.widen(Fact::Value(callee, param), typ);
        }
        self.reach(callee, function.statements(function.entry()).next());
    }

    fn take_edge(&mut self, func: FuncId, from: BlockId, to: BlockId) {
        if let Err(index) = self.prediction.taken[func][from].binary_search(&to) {
            self.prediction.taken[func][from].insert(index, to);
            let function = &self.module.bodies[func];
            self.pending
                .extend(function.phis(to).filter(|&phi| self.prediction.reaches(func, phi)).map(|phi| (func, phi)));
            self.reach(func, function.statements(to).next());
        }
    }

    fn visit(&mut self, func: FuncId, id: StmtId) {
        let function = &self.module.bodies[func];
        let block = function.block_of(id);
        match &function[id] {
            Statement::Def(def) => {
                let typ = self.visit_def(func, id, def).meet(def.typ);
                self.widen(Fact::Value(func, def.id), typ);
                // Whether its branch is likely taken depends on the tested value too.
                if self.outlook == Outlook::Likely && matches!(def.rhs, Rhs::Op(Op::Is, _)) {
                    self.revisit_users(func, def.id);
                }
                if !typ.is_never() {
                    self.reach(func, function.next(id));
                }
            }
            &Statement::Branch(condition, targets) => {
                for (outcome, target) in [Type::TRUE, Type::FALSE].into_iter().zip(targets) {
                    let type_of = |atom| self.prediction.of_atom(func, atom);
                    let is_avoided =
                        self.outlook == Outlook::Likely && likely::avoids(function, block, target, type_of);
                    if type_of(condition).overlaps(outcome) && !is_avoided {
                        self.take_edge(func, block, target);
                    }
                }
            }
            &Statement::Return(value) => self.widen(Fact::Result(func), self.prediction.of_atom(func, value)),
            _ => function.distinct_successors(block).into_iter().for_each(|target| self.take_edge(func, block, target)),
        }
    }

    fn visit_def(&mut self, func: FuncId, id: StmtId, def: &SSADef) -> Type {
        let scope = self.module.scope(func);
        let type_of = |atom: &Atom| self.prediction.of_atom(func, *atom);
        let (op, operands) = match &def.rhs {
            Rhs::Op(op, operands) => (*op, operands.as_slice()),
            Rhs::Phi(inputs) => {
                let block = scope.function.block_of(id);
                let arriving = inputs.iter().filter(|input| self.prediction.takes(func, input.0, block));
                return arriving.map(|input| type_of(&input.1)).fold(Type::NEVER, Type::join);
            }
        };
        let mut result = scope.result_type_given(op, operands, def.typ, |atom| type_of(&atom));
        if self.outlook == Outlook::Likely {
            result = likely::result(op, operands, result, |atom| type_of(&atom));
        }
        match (op, operands, Place::accessed_by(op, operands)) {
            (Op::Load | Op::Get, _, Some(place)) => return self.read(Fact::Place(place), (func, id)),
            (Op::Store | Op::Set, [.., value], Some(place)) => self.widen(Fact::Place(place), type_of(value)),
            (Op::ListAt | Op::ListGet, &[list, _, ref fallback @ ..], _) => {
                let fallback = fallback.iter().map(type_of).fold(Type::NEVER, Type::join);
                let items = self.read(self.prediction.items_of(func, list), (func, id));
                // Only a list of numbers and text, since it is not known what else a use may want.
                let is_number = items.overlaps(Type::NUM)
                    && def.typ.is_within(Type::NUM.or(Type::STR))
                    && !self.texts.contains(&Fact::Value(func, def.id));
                return match self.outlook {
                    Outlook::Certain => items.join(fallback),
                    Outlook::Likely if is_number => items.meet(Type::NUM),
                    Outlook::Likely => items,
                };
            }
            (Op::ListPush, [list, item], _) | (Op::ListSet | Op::ListInsert | Op::ListPut, [list, _, item, ..], _) => {
                self.widen(self.prediction.items_of(func, *list), type_of(item));
            }
            (Op::Call, [Atom::Symbol(Symbol::Func(callee)), arguments @ ..], _) => {
                self.call(*callee, arguments.iter().map(type_of).collect());
                return self.read(Fact::Result(*callee), (func, id));
            }
            (Op::Spawn, [Atom::Symbol(Symbol::Func(callee)), arguments @ ..], _) => {
                self.call(*callee, arguments.iter().map(type_of).collect());
            }
            (Op::New | Op::Local, [Atom::Symbol(Symbol::Shape(shape)), values @ ..], _) => {
                let given: Vec<Type> = values.iter().map(type_of).collect();
                for (field, typ) in scope.symbols.required_fields(*shape).zip(given) {
                    self.widen(Fact::Place(Place::Field(field)), typ);
                }
            }
            _ => {}
        }
        result
    }
}
