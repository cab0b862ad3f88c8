//! Works out while compiling whatever constants and types already decide.
//!
//! Operations on constants run through the runtime's own definitions, so folding cannot change a result. One that
//! would trap is left to do so at run time.

use irtool_ir::{
    Atom, BlockId, Const, FieldId, Function, Op, Place, Rhs, SSADef, Scope, Statement, StmtId, Symbol, Symbols, Type,
};
use irtool_runtime::{Extern, Value, ops, text};

use crate::ranges::offset_of;
use crate::simplify_cfg::remove_unreachable;
use crate::{Pass, PassContext};

pub const PASS: Pass = Pass::on_function(
    "fold",
    "Runs operations on constants, drops conversions that types make needless, and takes known branches",
    run,
)
.needs(&["ssa"]);

/// A folded branch can make a phi constant, and that another branch. This bounds the rounds spent on such chains.
const MAX_ROUNDS: usize = 8;
/// Longer strings are built at run time: each `concat` can double the length.
const MAX_TEXT: usize = 4096;

fn run(function: &mut Function, symbols: &mut Symbols, context: &mut PassContext<'_>) {
    for _ in 0..MAX_ROUNDS {
        fold_definitions(function, symbols, context.externs);
        let blocks: Vec<BlockId> = function.blocks().collect();
        if blocks.into_iter().filter(|&block| fold_terminator(function, block)).count() == 0 {
            return;
        }
        remove_unreachable(function, context.analyses);
    }
}

pub fn fold_definitions(function: &mut Function, symbols: &mut Symbols, externs: &[Extern]) {
    let mut pending: Vec<StmtId> = function.all_statements().collect();
    pending.reverse();
    while let Some(id) = pending.pop() {
        let Some(def) = function[id].as_def().filter(|_| function.contains(id)) else { continue };
        let replacement = match &def.rhs {
            Rhs::Phi(_) => sole_input(&function[id], def),
            Rhs::Op(op, operands) => evaluate(*op, operands, symbols, externs)
                .or_else(|| identity(Scope { symbols, function }, def, *op, operands)),
        };
        if let Some(replacement) = replacement {
            pending.extend(function.users(def.id));
            function.replace_def(id, replacement);
        } else if let Some((Op::Div, &[dividend, divisor])) = function[id].as_op()
            && let Some(reciprocal) = divisor.as_num().and_then(exact_reciprocal)
        {
            function.set_rhs(id, Rhs::op(Op::Mul, &[dividend, reciprocal.into()]));
        } else if let Some((between, second)) = offset_of(function, def.id.into())
            && let Some((base, first)) = offset_of(function, between)
        {
            function.set_rhs(id, Rhs::op(Op::Add, &[base, first.wrapping_add(second).into()]));
            pending.extend((first.wrapping_add(second) == 0).then_some(id));
        }
    }
}

/// Multiplying by this rounds just as dividing does, and is faster.
pub fn exact_reciprocal(divisor: f64) -> Option<f64> {
    let is_power_of_two = divisor.is_normal() && divisor.to_bits() << 12 == 0;
    Some(1.0 / divisor).filter(|reciprocal| is_power_of_two && reciprocal.is_normal())
}

fn sole_input(phi: &Statement, def: &SSADef) -> Option<Atom> {
    let mut inputs = phi.operands().filter(|&input| input != def.id.into());
    inputs.next().filter(|&first| inputs.all(|input| input == first))
}

/// The result of an operation on constants.
pub fn evaluate(op: Op, operands: &[Atom], symbols: &mut Symbols, externs: &[Extern]) -> Option<Atom> {
    let values = |atoms: &[Atom]| -> Option<Vec<Value>> {
        let constants: Vec<Const> = atoms.iter().map(|atom| atom.as_const()).collect::<Option<_>>()?;
        Some(constants.into_iter().map(|constant| Value::of_const(constant, symbols)).collect())
    };
    let result = match operands {
        [Atom::Symbol(Symbol::Extern(id)), arguments @ ..] if symbols.externs[*id].effects.is_empty() => {
            let arguments = values(arguments)?;
            let declared = &symbols.externs[*id];
            let result = externs.iter().find(|offer| offer.is(declared))?.body?(&arguments);
            // A result of the wrong type would make invalid IR here, and is a trap at run time.
            result.typ().is_within(declared.signature.result).then_some(result)?
        }
        _ => ops::eval(op, &mut values(operands)?)?.ok()?,
    };
    if result.as_str().is_some_and(|units| units.len() > MAX_TEXT) {
        return None;
    }
    result.to_const(symbols).map(Atom::from)
}

fn identity(scope: Scope<'_>, def: &SSADef, op: Op, operands: &[Atom]) -> Option<Atom> {
    let function = scope.function;
    let is = |atom: Atom, typ: Type| function.type_of(atom).is_within(typ);
    let made_by = |atom: Atom, wanted: Op| function.made_by(atom).filter(|made| made.0 == wanted).map(|made| made.1[0]);
    match (op, operands) {
        (Op::Cast | Op::Assume, &[value]) if is(value, def.typ) => Some(value),
        (Op::ToNum, &[value, _]) if is(value, Type::ORDERED) => Some(value),
        (Op::ToNum, &[value, fallback]) if is(value, Type::NUM) && is(fallback, Type::NAN) => Some(value),
        (Op::ToStr, &[value]) if is(value, Type::STR) => Some(value),
        (Op::ToInt, &[number]) => made_by(number, Op::ToNum).filter(|&integer| is(integer, Type::SMALL)),
        (Op::Floor | Op::Ceil | Op::Round, &[value]) if is(value, Type::WHOLE) => Some(value),
        (Op::Add | Op::Sub, &[value, Atom::Const(Const::Int(0))]) if value != def.id.into() => Some(value),
        (Op::WordKey, &[value]) if !function.type_of(value).overlaps(Type::STR) => Some(text::NO_WORD.into()),
        (Op::Not, &[value]) if made_by(value, Op::Not).is_some() => made_by(value, Op::Not),
        (Op::And | Op::Or, &[Atom::Const(Const::Bool(known)), other] | &[other, Atom::Const(Const::Bool(known))]) => {
            Some(if known == (op == Op::And) { other } else { known.into() })
        }
        (Op::Get, &[record, Atom::Symbol(Symbol::Field(field))]) if scope.symbols.is_const(Place::Field(field)) => {
            first_value(scope, record, field)
        }
        _ if scope.effects(op, operands).are_observable() => None,
        _ => Const::sole_value_of(scope.result_type(op, operands, def.typ)).map(Atom::from),
    }
}

/// What a field was made with, if the record is made in this function.
fn first_value(Scope { symbols, function }: Scope<'_>, record: Atom, field: FieldId) -> Option<Atom> {
    let (Op::New | Op::Local, [_, values @ ..]) = function.made_by(record)? else {
        return None;
    };
    let mut given = symbols.required_fields(symbols.fields[field].shape).zip(values);
    given.find(|given| given.0 == field).map(|given| *given.1)
}

/// Whether the block has lost an edge.
fn fold_terminator(function: &mut Function, block: BlockId) -> bool {
    let id = function.terminator(block);
    if let Statement::Branch(condition, [yes, no]) = function[id]
        && let Some((Op::Not, &[opposite])) = function.made_by(condition)
    {
        function.replace(id, Statement::Branch(opposite, [no, yes]));
    }
    let target = match function[id] {
        Statement::Branch(_, [yes, no]) if yes == no => Some(yes),
        Statement::Branch(Atom::Const(constant), _) | Statement::Switch(Atom::Const(constant), _) => {
            function[id].target_for(constant)
        }
        _ => None,
    };
    target.map(|target| function.set_terminator(block, Statement::Jump(target))).is_some()
}
