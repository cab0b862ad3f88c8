//! What the partial evaluator knows of the source before it starts.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use cranelift_entity::{EntitySet, SecondaryMap};
use irtool_ir::analysis::{Analyses, CallGraph, Cfg, Dominators, Liveness, Loops, ModRef, Node};
use irtool_ir::{
    Access, Atom, Const, FuncId, Function, Init, Module, Op, Place, SsaId, Statement, StmtId, Symbols, Type,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::slices::{Flows, Reach, Slice};

pub struct Survey {
    pub calls: Rc<CallGraph>,
    pub modref: Rc<ModRef>,
    pub flows: Flows,
    /// The functions that may give an object that they have just made.
    makers: EntitySet<FuncId>,
    /// Those that may yield. They wait more than they work, so code is not copied to spare them a test.
    yielding: EntitySet<FuncId>,
    /// The variables that always hold the list that they start with, which nothing changes.
    tables: FxHashSet<Place>,
    /// The values that, if constant, decide a test or an index.
    pub deciding: Slice,
    /// Those that are compared with constants.
    dispatching: Slice,
    /// The strings whose letters are looked at.
    spelt: Slice,
    graphs: SecondaryMap<FuncId, OnceCell<Rc<Graph>>>,
}

/// The analyses of one function.
pub struct Graph {
    pub cfg: Cfg,
    pub loops: Loops,
    pub returns_once: bool,
    liveness: Liveness,
    live: RefCell<FxHashMap<StmtId, Rc<[SsaId]>>>,
}

impl Graph {
    /// The values that are needed from a statement on, in ascending order.
    pub fn live_at(&self, function: &Function, start: StmtId) -> Rc<[SsaId]> {
        let compute = || {
            let block = function.block_of(start);
            let mut live = self.liveness.live_out(function, block);
            for id in function.statements_backwards(block).take_while(|&id| id != start).chain([start]) {
                function[id].as_def().inspect(|def| _ = live.remove(&def.id));
                live.extend(function[id].uses());
            }
            let mut live: Vec<SsaId> = live.into_iter().collect();
            live.sort_unstable();
            live.into()
        };
        self.live.borrow_mut().entry(start).or_insert_with(compute).clone()
    }
}

impl Survey {
    pub fn new(module: &Module, analyses: &mut Analyses) -> Survey {
        let calls = analyses.of_module::<CallGraph>(module);
        let modref = analyses.of_module::<ModRef>(module);
        let mut survey = Survey {
            yielding: calls.yielding(module),
            calls,
            tables: tables(module, &modref),
            modref,
            flows: Flows::new(module, analyses),
            makers: EntitySet::new(),
            deciding: Slice::default(),
            dispatching: Slice::default(),
            spelt: Slice::default(),
            graphs: SecondaryMap::new(),
        };
        survey.graphs.resize(module.symbols.funcs.len());
        for &id in survey.calls.bottom_up().concat().iter() {
            if !survey.yielding.contains(id) {
                survey.find_tests(module, &module.bodies[id]);
            }
            survey.note_if_maker(&module.bodies[id]);
        }
        // A maker may call one in its own recursion that comes later.
        for function in module.bodies.iter() {
            survey.note_if_maker(function);
        }
        survey
    }

    pub fn graph(&self, function: &Function) -> Rc<Graph> {
        let compute = || {
            let cfg = Cfg::new(function);
            let (loops, liveness) = (Loops::new(&cfg, &Dominators::new(&cfg)), Liveness::new(function, &cfg, |_| true));
            Rc::new(Graph {
                cfg,
                loops,
                liveness,
                returns_once: results(function).count() <= 1,
                live: RefCell::default(),
            })
        };
        self.graphs[function.id].get_or_init(compute).clone()
    }

    /// The items of an operand that is a list which nothing changes.
    pub fn table<'s>(&self, function: &Function, list: Atom, symbols: &'s Symbols) -> Option<&'s [Const]> {
        let (op, operands) = function.made_by(list)?;
        let place = Place::accessed_by(op, operands).filter(|place| self.tables.contains(place))?;
        if let Some(Init::List(items)) = &symbols.cell(place).init { Some(items) } else { None }
    }

    /// Whether a statement may give an object that could be deferred.
    pub fn makes(&self, statement: &Statement) -> bool {
        matches!(statement.as_op(), Some((Op::New | Op::Local | Op::ListNew, _)))
            || statement.as_call().is_some_and(|call| self.makers.contains(call.0))
    }

    /// Whether an argument is constant text that its function reads letter by letter.
    pub fn is_pattern(&self, param: Node, constant: Const) -> bool {
        matches!(constant, Const::Str(_))
            && matches!(param, Node::Value(function, _) if !self.yielding.contains(function))
            && self.spelt.contains(&param)
    }

    /// Whether a function has anything for the walk to work on.
    pub fn is_promising(&self, function: &Function, symbols: &Symbols) -> bool {
        let is_pattern =
            |(&param, argument): (_, &Atom)| argument.as_const().is_some_and(|text| self.is_pattern(param, text));
        let warm = function.blocks().filter(|&block| !function.is_cold(block));
        warm.flat_map(|block| function.statements(block)).any(|id| {
            match (function[id].as_call(), function[id].as_op()) {
                _ if self.makes(&function[id]) => true,
                (Some((callee, arguments)), _) => self.flows.params(callee).iter().zip(arguments).any(is_pattern),
                (_, Some((Op::ListLen | Op::ListGet | Op::ListAt, &[list, ref rest @ ..]))) => {
                    self.table(function, list, symbols).is_some()
                        && (rest.first().is_none_or(|index| index.as_const().is_some())
                            || self.dispatches_on(function, id))
                }
                _ => false,
            }
        })
    }

    /// Whether a statement reads an item that is compared with constants, as an interpreter's instructions are.
    pub fn dispatches_on(&self, function: &Function, read: StmtId) -> bool {
        !self.yielding.contains(function.id)
            && self.dispatching.contains(&Node::Value(function.id, function.def(read).id))
    }

    fn note_if_maker(&mut self, function: &Function) {
        let (mut pending, mut seen): (Vec<Atom>, _) = (results(function).collect(), FxHashSet::default());
        while let Some(atom) = pending.pop() {
            let may_be_object = function.type_of(atom).overlaps(Type::RECORD.or(Type::LIST));
            let Some(id) = atom.as_value().and_then(|value| function.definition(value)) else { continue };
            if may_be_object && self.makes(&function[id]) {
                self.makers.insert(function.id);
                return;
            } else if seen.insert(id) && matches!(function[id].as_op(), None | Some((Op::Assume | Op::Cast, _))) {
                pending.extend(function[id].operands());
            }
        }
    }

    fn find_tests(&mut self, module: &Module, function: &Function) {
        let add = |slice: &mut Slice, atom: Atom, reach: Reach| {
            if let Some(value) = atom.as_value() {
                self.flows.extend(slice, Node::Value(function.id, value), reach, &module.bodies);
            }
        };
        for id in function.all_statements() {
            match (&function[id], function[id].as_op()) {
                (_, Some((Op::Call, &[_, value, Atom::Const(_)] | &[_, Atom::Const(_), value])))
                    if function.def(id).typ == Type::BOOL =>
                {
                    add(&mut self.dispatching, value, Reach::Solely);
                }
                _ if function.is_cold(function.block_of(id)) => {}
                (&Statement::Branch(condition, _), _) => add(&mut self.deciding, condition, Reach::Directly),
                (&Statement::Switch(value, _), _)
                | (_, Some((Op::Eq | Op::Ne | Op::Same, &[value, Atom::Const(_)] | &[Atom::Const(_), value]))) => {
                    add(&mut self.deciding, value, Reach::Directly);
                    add(&mut self.dispatching, value, Reach::Solely);
                }
                (_, Some((Op::StrAt, &[text, _]))) => add(&mut self.spelt, text, Reach::Directly),
                (_, Some((Op::ListGet | Op::ListAt, &[list, index, ..])))
                    if self.table(function, list, &module.symbols).is_some() =>
                {
                    add(&mut self.deciding, index, Reach::Directly);
                }
                _ => {}
            }
        }
    }
}

fn results(function: &Function) -> impl Iterator<Item = Atom> {
    function.blocks().filter_map(|block| match function[function.terminator(block)] {
        Statement::Return(value) => Some(value),
        _ => None,
    })
}

/// The `const` variables that start as a list which nothing ever writes.
fn tables(module: &Module, modref: &ModRef) -> FxHashSet<Place> {
    let is_table = |&place: &Place| {
        let cell = module.symbols.cell(place);
        let is_const_list = cell.access == Access::Const && matches!(cell.init, Some(Init::List(_)));
        is_const_list && modref.is_immutable(modref.classes.of(Node::Place(place)))
    };
    module.symbols.places().filter(is_table).collect()
}
