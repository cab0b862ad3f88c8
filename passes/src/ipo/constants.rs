//! Finds the globals and fields that never change.
//!
//! A variable that no statement stores to becomes `const`. Its loads are then pure, so they can be merged and hoisted
//! across any call, and what they return needs no reference of its own. If a variable only ever gets one constant, as
//! the tag field of a syntax tree's node does, each load of it is replaced with that constant. If a variable
//! only ever gets a few constants, the pass folds each test of it that has the same result for all those constants.

use irtool_ir::text::Name;
use irtool_ir::{Access, Atom, Const, Function, Init, Module, Op, Place, Role, SSADef, StmtId, Symbol, Symbols};
use irtool_runtime::Extern;
use rustc_hash::FxHashMap;

use crate::utils::evaluate;
use crate::{Pass, PassContext};

pub const PASS: Pass = Pass::on_module(
    "constants",
    "Turns each unwritten variable into a `const`, and folds each load that can give only one value",
    run,
)
.also_called(&["globalopt"])
.needs(&["ssa"]);

/// A variable that gets more constants than this counts as unknown.
const MAX_CONSTANTS: usize = 8;
/// The longest chain of operations on a loaded value that is evaluated.
const MAX_DEPTH: usize = 3;

struct Usage {
    /// All the values that the variable is given anywhere in the module, if they are a few constants.
    constants: Option<Vec<Const>>,
    is_written: bool,
}

impl Default for Usage {
    fn default() -> Usage {
        Usage { constants: Some(Vec::new()), is_written: false }
    }
}

impl Usage {
    /// `constant` is None for a value that is not known.
    fn add(&mut self, constant: Option<Const>) {
        match (&mut self.constants, constant) {
            (Some(known), Some(constant)) if known.contains(&constant) => {}
            (Some(known), Some(constant)) if known.len() < MAX_CONSTANTS => known.push(constant),
            _ => self.constants = None,
        }
    }
}

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    let usages = usages(module);
    for place in module.symbols.places() {
        let cell = module.symbols.cell_mut(place);
        if cell.access == Access::Var && !usages[&place].is_written {
            cell.access = Access::Const;
            context.remark(None, || format!("{} is never written", Name('@', &cell.name)));
        }
    }
    for function in module.bodies.iter_mut() {
        let mut folder =
            Folder { function, symbols: &mut module.symbols, externs: context.externs, folded: Vec::new() };
        for id in function.all_statements() {
            if let Some((op @ (Op::Load | Op::Get), operands)) = function[id].as_op()
                && let Some(place) = Place::accessed_by(op, operands)
                && let Some(constants) = &usages[&place].constants
            {
                folder.visit(id, constants, MAX_DEPTH);
            }
        }
        for (id, constant) in folder.folded {
            function.replace_def(id, constant.into());
        }
    }
}

struct Folder<'a> {
    function: &'a Function,
    symbols: &'a mut Symbols,
    externs: &'a [Extern],
    folded: Vec<(StmtId, Const)>,
}

impl Folder<'_> {
    /// Visits a definition whose value is one of `constants`, and then the operations that depend only on it.
    fn visit(&mut self, id: StmtId, constants: &[Const], depth: usize) {
        let function = self.function;
        let &SSADef { id: value, typ, .. } = function.def(id);
        let Some(&first) = constants.first() else { return };
        if constants.iter().all(|&constant| constant == first) {
            self.folded.extend(first.typ().is_within(typ).then_some((id, first)));
            return;
        }
        for &user in function.users(value).iter().filter(|_| depth > 0) {
            let Some((op, operands)) = function[user].as_op().filter(|_| function[user].uses().count() == 1) else {
                continue;
            };
            let mut result_for = |constant: Const| {
                let replace = |&operand: &Atom| if operand == value.into() { constant.into() } else { operand };
                let operands: Vec<Atom> = operands.iter().map(replace).collect();
                evaluate(op, &operands, self.symbols, self.externs)
            };
            let results: Option<Vec<Const>> = constants.iter().map(|&constant| result_for(constant)).collect();
            if let Some(results) = results {
                self.visit(user, &results, depth - 1);
            }
        }
    }
}

fn usages(module: &Module) -> FxHashMap<Place, Usage> {
    let symbols = &module.symbols;
    let mut usages: FxHashMap<Place, Usage> = FxHashMap::default();
    for place in symbols.places() {
        let cell = symbols.cell(place);
        let usage = usages.entry(place).or_default();
        match cell.init {
            _ if cell.access == Access::Shared => usage.add(None),
            Some(Init::Const(constant)) => usage.add(Some(constant)),
            Some(_) => usage.add(None),
            None => {}
        }
    }
    for function in module.bodies.iter() {
        for (op, operands) in function.all_statements().filter_map(|id| function[id].as_op()) {
            if let (Op::New | Op::Local, &[Atom::Symbol(Symbol::Shape(shape)), ref given @ ..]) = (op, operands) {
                for (field, value) in symbols.required_fields(shape).zip(given) {
                    usages.entry(Place::Field(field)).or_default().add(value.as_const());
                }
            } else if let Some(place) = Place::accessed_by(op, operands)
                && op.role(operands.len() - 1) == Role::Stored
            {
                let usage = usages.entry(place).or_default();
                usage.add(operands[operands.len() - 1].as_const());
                usage.is_written = true;
            }
        }
    }
    usages
}
