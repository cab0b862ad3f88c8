//! The edits that make a module smaller. Each aims to keep the module valid, so that many can be applied in one
//! attempt.

use cranelift_entity::EntitySet;
use irtool_ir::analysis::Analyses;
use irtool_ir::{
    Atom, Const, FuncId, Function, Init, Module, Op, Place, Position, Rhs, Signature, SsaId, Statement, StmtId, Symbol,
    Symbols, Type, verify,
};
use irtool_passes::remove_unreachable;

use super::case::Case;
use super::memory::{Keep, divide_size};

#[derive(Clone, Copy)]
pub enum Edit {
    /// Drops an entry point, and each call of a function.
    Function,
    /// Keeps this many halves of a list's initial items.
    Items(usize),
    /// Keeps a part of a segment of the memory's data.
    Data(Keep),
    /// Divides the memory's size by this, and forbids growth.
    Memory(u64),
    /// Always takes a terminator's first or last way.
    Jump { last: bool },
    /// Returns before a statement.
    Leave,
    /// Drops a statement. What uses its value gets one of the [`constant`]s.
    Constant(usize),
    /// Replaces a read of a global with its initial value, and a read of a global's list with this initial item.
    Initial(usize),
    /// Replaces a definition with one of its operands.
    Operand(usize),
    /// Prints a value and returns, so that a wrong one shows without all that it leads to.
    Observe,
    /// Prints a value in place of all that its function prints, for one that is wrong only in a later iteration.
    Trace,
    /// Prints a statement's last operand in its place.
    Print,
    /// Drops a parameter, whose uses get one of the [`constant`]s.
    Param(usize),
}

pub const COARSE: &[Edit] = &[
    Edit::Items(0),
    Edit::Memory(u64::MAX),
    Edit::Data(Keep::Nothing),
    Edit::Function,
    Edit::Items(1),
    Edit::Data(Keep::FirstHalf),
    Edit::Data(Keep::SecondHalf),
    Edit::Memory(16),
    Edit::Memory(1),
];
pub const FINE: &[Edit] = &[
    Edit::Jump { last: true },
    Edit::Jump { last: false },
    Edit::Leave,
    Edit::Constant(0),
    Edit::Constant(1),
    Edit::Constant(2),
    Edit::Initial(0),
    Edit::Initial(1),
    Edit::Initial(2),
    Edit::Initial(3),
    Edit::Initial(4),
    Edit::Initial(5),
    Edit::Initial(6),
    Edit::Initial(7),
    Edit::Observe,
    Edit::Trace,
    Edit::Print,
    Edit::Operand(0),
    Edit::Operand(1),
    Edit::Param(0),
    Edit::Param(1),
    Edit::Param(2),
];

#[derive(Clone, Copy)]
pub enum Site {
    Function(FuncId),
    List(Place),
    Memory,
    Segment(usize),
    Statement(FuncId, StmtId),
    Param(FuncId, SsaId),
}

/// The simplest constant of a type, or with a greater `choice` a later one, since many faults do not show on zero.
fn constant(typ: Type, choice: usize) -> Option<Atom> {
    let numbers = [0.0, 1.0, 3.0, -1.0, 0.5, -0.5, f64::INFINITY, f64::NEG_INFINITY, f64::NAN].map(Const::num);
    let others = [Const::empty_text(), Const::Bool(false), Const::Bool(true), Const::Unit];
    let all = numbers.into_iter().chain([0, 1, 3, i64::MAX].map(Const::Int)).chain(others);
    all.filter(|constant| constant.typ().is_within(typ)).nth(choice).map(Atom::Const)
}

fn operand(function: &Function, id: StmtId, index: usize) -> Option<Atom> {
    let typ = function[id].as_def()?.typ;
    // Only a constant is sure to be there on every way to a phi.
    let fits = |&atom: &Atom| {
        let is_there = atom.as_const().is_some()
            || (atom.as_value().is_some() && function[id].as_phi().is_none_or(|inputs| inputs.len() == 1));
        is_there && function.type_of(atom).is_within(typ)
    };
    function[id].operands().filter(fits).nth(index)
}

fn initial_value(function: &Function, symbols: &Symbols, id: StmtId, item: usize) -> Option<Const> {
    let init = |read: (Op, &[Atom])| match read {
        (Op::Load, &[Atom::Symbol(Symbol::Global(global))]) => symbols.globals[global].init.as_ref(),
        _ => None,
    };
    match function[id].as_op()? {
        (Op::ListGet, &[list, ..]) => {
            let Init::List(items) = init(function.made_by(list)?)? else { return None };
            items.get(item).copied()
        }
        read => match init(read)? {
            &Init::Const(constant) => Some(constant),
            _ => None,
        },
    }
}

fn drop_statement(function: &mut Function, symbols: &mut Symbols, id: StmtId, choice: usize) {
    let Some(def) = function[id].as_def().filter(|def| function.use_count(def.id) > 0) else {
        return function.remove(id);
    };
    match constant(def.typ, choice) {
        Some(constant) => function.replace_def(id, constant),
        None if def.typ.overlaps(Type::TEXT) => function.replace_def(id, symbols.intern_str("a").into()),
        None if def.typ == Type::LIST && !function[id].is_phi() => function.set_rhs(id, Rhs::op(Op::ListNew, &[])),
        None => {}
    }
}

/// Ends the function before a statement, if it has a constant to return.
fn leave(function: &mut Function, symbols: &Symbols, id: StmtId) -> Option<Position> {
    let (result, block) = (constant(symbols.funcs[function.id].signature.result, 0)?, function.block_of(id));
    function.split_before(id);
    Some(Position::Before(function.insert(Position::End(block), Statement::Return(result))))
}

impl Edit {
    pub fn sites(self, module: &Module) -> Vec<Site> {
        let has_items =
            |&place: &Place| matches!(&module.symbols.cell(place).init, Some(Init::List(items)) if !items.is_empty());
        let functions = module.bodies.iter();
        match self {
            Edit::Function => functions.map(|it| Site::Function(it.id)).collect(),
            Edit::Items(_) => module.symbols.places().filter(has_items).map(Site::List).collect(),
            Edit::Data(_) => (0..module.symbols.memory.data.len()).map(Site::Segment).collect(),
            Edit::Memory(_) => module.symbols.memory.is_declared().then_some(Site::Memory).into_iter().collect(),
            Edit::Param(_) => {
                functions.flat_map(|it| it.params().iter().map(|&param| Site::Param(it.id, param))).collect()
            }
            _ => functions
                .flat_map(|it| it.all_statements().filter(|&id| self.fits(it, id)).map(|id| Site::Statement(it.id, id)))
                .collect(),
        }
    }

    fn fits(self, function: &Function, id: StmtId) -> bool {
        let (statement, def) = (&function[id], function[id].as_def());
        let is_used = def.is_some_and(|def| function.use_count(def.id) > 0);
        match self {
            Edit::Jump { .. } => statement.targets().len() > 1,
            Edit::Leave => !statement.is_phi() && !matches!(statement, Statement::Return(_)),
            Edit::Constant(0) => !statement.is_terminator(),
            Edit::Constant(choice) => is_used && def.and_then(|def| constant(def.typ, choice)).is_some(),
            Edit::Operand(index) => is_used && operand(function, id, index).is_some(),
            Edit::Initial(item) => match statement.as_op() {
                Some((Op::Load, _)) => is_used && item == 0,
                Some((Op::ListGet, _)) => is_used,
                _ => false,
            },
            Edit::Observe => is_used,
            Edit::Trace => is_used && function.uses(Op::Print),
            _ => def.is_some() && !is_used && !statement.is_phi() && statement.uses().next().is_some(),
        }
    }

    /// Does nothing if an earlier edit has taken the site away.
    pub fn make(self, case: &mut Case, site: Site) {
        let module = &mut case.module;
        match (self, site) {
            (Edit::Items(halves), Site::List(place)) => {
                if let Some(Init::List(items)) = &mut module.symbols.cell_mut(place).init {
                    items.truncate(items.len() * halves / 2);
                }
            }
            (Edit::Data(keep), Site::Segment(index)) => keep.of_segment(&mut module.symbols.memory, index),
            (Edit::Memory(divisor), _) => divide_size(&mut module.symbols.memory, divisor),
            (_, Site::Function(id) | Site::Statement(id, _) | Site::Param(id, _)) if !module.bodies.contains(id) => {}
            (_, Site::Function(id)) => drop_function(module, id),
            (Edit::Param(choice), Site::Param(id, param)) => drop_param(case, id, param, choice),
            (_, Site::Statement(func, id))
                if module.bodies[func].contains(id) && self.fits(&module.bodies[func], id) =>
            {
                self.make_at(&mut module.bodies[func], &mut module.symbols, id);
            }
            _ => {}
        }
    }

    fn make_at(self, function: &mut Function, symbols: &mut Symbols, id: StmtId) -> Option<()> {
        match self {
            Edit::Jump { last } => {
                let target = *if last { function[id].targets().last() } else { function[id].targets().first() }?;
                function.set_terminator(function.block_of(id), Statement::Jump(target));
            }
            Edit::Leave => _ = leave(function, symbols, id),
            Edit::Constant(choice) => drop_statement(function, symbols, id, choice),
            Edit::Initial(item) => function.replace_def(id, initial_value(function, symbols, id, item)?.into()),
            Edit::Operand(index) => function.replace_def(id, operand(function, id, index)?),
            Edit::Observe => {
                let next = if function[id].is_phi() {
                    function.first_after_phis(function.block_of(id))
                } else {
                    function.next(id)?
                };
                let end = leave(function, symbols, next)?;
                function.insert_op(end, Type::UNIT, Op::Print, &[function.def(id).id.into()]);
            }
            Edit::Trace => {
                let value = function.def(id).id;
                let others: Vec<StmtId> = function.find(Op::Print).collect();
                function.insert_op(function.just_after(id), Type::UNIT, Op::Print, &[value.into()]);
                for print in others {
                    let printed = function[print].uses().next();
                    function.replace_def(print, Atom::UNIT);
                    let unused = printed.filter(|&printed| function.use_count(printed) == 0);
                    if let Some(definition) = unused.and_then(|unused| function.definition(unused)) {
                        function.remove(definition);
                    }
                }
            }
            _ => {
                let value = function[id].uses().last()?;
                function.insert_op(Position::Before(id), Type::UNIT, Op::Print, &[value.into()]);
                function.remove(id);
            }
        }
        Some(())
    }
}

fn calls_of(function: &Function, callee: FuncId) -> Vec<StmtId> {
    let calls = |&id: &StmtId| function[id].as_call().or(function[id].as_spawn()).is_some_and(|call| call.0 == callee);
    function.all_statements().filter(calls).collect()
}

fn drop_function(module: &mut Module, callee: FuncId) {
    module.entries.retain(|&entry| entry != callee);
    for function in module.bodies.iter_mut() {
        calls_of(function, callee).into_iter().for_each(|id| drop_statement(function, &mut module.symbols, id, 0));
    }
    // With no entry point left, every function would count as one.
    if module.entries.is_empty() && module.main().is_none() && !named(module).any(|named| named == callee) {
        module.bodies.remove(callee);
    }
}

fn drop_param(Case { module, way }: &mut Case, id: FuncId, param: SsaId, choice: usize) {
    let function = &mut module.bodies[id];
    let Some(index) = function.params().iter().position(|&other| other == param) else { return };
    match constant(function.type_of(param), choice) {
        Some(constant) => function.replace_uses(param, constant),
        None if function.use_count(param) > 0 || choice > 0 => return,
        None => {}
    }
    for later in function.remove_params_from(index).into_iter().skip(1) {
        let moved = function.add_param(function.type_of(later));
        function.replace_uses(later, moved.into());
    }
    module.symbols.funcs[id].signature.params.remove(index);
    if module.main() == Some(id) && index < way.play.arguments.len() {
        way.play.arguments.remove(index);
    }
    for caller in module.bodies.iter_mut() {
        for call in calls_of(caller, id) {
            let (op, operands) = caller[call].as_op().expect("a call is an operation");
            caller.set_rhs(call, Rhs::op(op, &[&operands[..=index], &operands[index + 2..]].concat()));
        }
    }
}

fn named_in(function: &Function) -> impl Iterator<Item = FuncId> {
    let operands = function.all_statements().flat_map(|id| function[id].operands());
    operands.filter_map(|atom| if let Atom::Symbol(Symbol::Func(id)) = atom { Some(id) } else { None })
}

fn named(module: &Module) -> impl Iterator<Item = FuncId> {
    module.bodies.iter().flat_map(named_in)
}

/// Drops the blocks and the functions that nothing leads to any more.
pub fn tidy(module: &mut Module) {
    module.bodies.iter_mut().for_each(|function| remove_unreachable(function, &mut Analyses::default()));
    let (mut pending, mut reached) = (module.roots(), EntitySet::new());
    while let Some(id) = pending.pop() {
        if reached.insert(id) && module.bodies.contains(id) {
            pending.extend(named_in(&module.bodies[id]).chain(module.symbols.funcs[id].parent));
        }
    }
    for id in module.bodies.ids().into_iter().filter(|&id| !reached.contains(id)) {
        module.bodies.remove(id);
        module.symbols.funcs[id].frame.take().inspect(|&frame| module.symbols.shapes[frame].owner = None);
        module.symbols.funcs[id].parent = None;
    }
}

pub fn forget_locations(module: &mut Module) {
    for function in module.bodies.iter_mut() {
        function.all_statements().collect::<Vec<_>>().into_iter().for_each(|id| function.set_location(id, None));
    }
}

/// The case with a `@main` that only calls this function and prints its result, if that can be valid.
pub fn starting_at(case: &Case, callee: FuncId) -> Option<Case> {
    let Case { mut module, mut way } = case.clone();
    let (symbols, empty) = (&mut module.symbols, Signature::new([], Type::UNIT));
    let id = symbols.function_named("main").unwrap_or_else(|| symbols.add_function("main", empty.clone()));
    symbols.funcs[id].signature = empty;

    let mut main = Function::new(id, &[]);
    let (end, signature) = (Position::End(main.entry()), &symbols.funcs[callee].signature);
    let mut operands = vec![callee.into()];
    for &typ in &signature.params {
        let global = symbols.globals.iter().find(|(_, global)| global.typ.is_within(typ));
        operands.push(match (constant(typ, 0), global) {
            (Some(constant), _) => constant,
            (_, Some((global, cell))) => main.insert_op(end, cell.typ, Op::Load, &[global.into()]),
            _ => main.insert_op(end, Type::LIST, Op::ListNew, &[]),
        });
    }
    let result = main.insert_op(end, signature.result, Op::Call, &operands);
    if signature.result != Type::UNIT {
        main.insert_op(end, Type::UNIT, Op::Print, &[result]);
    }
    main.insert(end, Statement::Return(Atom::UNIT));

    // A host that starts at entry points would not call it.
    module.host.take_if(|_| case.module.main().is_none());
    module.bodies.insert(main);
    module.entries.clear();
    tidy(&mut module);
    (way.play.arguments, way.play.frames) = Default::default();
    (id != callee && verify(&module).is_ok()).then_some(Case { module, way })
}
