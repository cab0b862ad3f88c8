//! Constant folding of one operation. It runs the runtime's own definition, so folding cannot change a result.

use irtool_ir::{Atom, Const, Op, Operand, Symbol, Symbols, Type};
use irtool_runtime::{Extern, Value, ops};
use smallvec::SmallVec;

/// Longer strings are built at run time, because each `concat` can double the length.
const MAX_TEXT: usize = 4096;

/// The result of an operation, or of a call of a pure extern, whose operands are all constants.
///
/// It is None if an operand is not a constant of the right type, or if the operation would trap or allocate an object.
///
/// ```
/// use irtool_ir::{Const, Op, Symbols};
/// use irtool_passes::utils::evaluate;
///
/// let mut symbols = Symbols::default();
/// assert_eq!(evaluate(Op::Div, &[7.into(), 2.into()], &mut symbols, &[]), Some(Const::Int(3)));
/// assert_eq!(evaluate(Op::Div, &[7.into(), 0.into()], &mut symbols, &[]), None);
/// ```
pub fn evaluate(op: Op, operands: &[Atom], symbols: &mut Symbols, externs: &[Extern]) -> Option<Const> {
    if operands.iter().any(|operand| operand.as_value().is_some()) {
        return None;
    }
    let values = |atoms: &[Atom]| -> Option<SmallVec<[Value; 3]>> {
        atoms.iter().map(|atom| Some(Value::of_const(atom.as_const()?, symbols))).collect()
    };
    let result = match operands {
        [Atom::Symbol(Symbol::Extern(id)), arguments @ ..] => {
            let declared = Some(&symbols.externs[*id]).filter(|declared| declared.facts().is_pure())?;
            let offer = externs.iter().find(|offer| offer.name == declared.name).filter(|offer| offer.is(declared))?;
            let result = offer.body.as_ref()?.call(offer.name, &values(arguments)?).ok()?;
            // A result of the wrong type would make invalid IR here, and is a trap at run time.
            result.typ().is_within(declared.signature.result).then_some(result)?
        }
        _ if can_evaluate(op, operands) => ops::eval(op, &mut values(operands)?)?.ok()?,
        _ => return None,
    };
    if result.as_str().is_some_and(|units| units.len() > MAX_TEXT) {
        return None;
    }
    result.to_const(symbols)
}

/// Whether the operands are constants of the types that the table asks for.
pub fn can_evaluate(op: Op, operands: &[Atom]) -> bool {
    let number = if operands.first().is_some_and(|first| first.as_int().is_some()) { Type::INT } else { Type::NUM };
    let fits = |(atom, wanted): (&Atom, &Operand)| {
        let wanted = match *wanted {
            Operand::Of(typ) | Operand::Consumed(typ) => typ,
            Operand::Anything | Operand::AnythingConsumed => Type::ANY,
            Operand::Number => number,
            _ => Type::NEVER,
        };
        atom.as_const().is_some_and(|constant| constant.typ().is_within(wanted))
    };
    let facts = op.info().facts;
    let wanted = op.info().operands;
    (facts.reads | facts.writes).is_empty() && operands.len() == wanted.len() && operands.iter().zip(wanted).all(fits)
}
