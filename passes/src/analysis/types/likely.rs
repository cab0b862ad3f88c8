//! The optimistic assumptions that type inference makes when it computes likely types.
//!
//! It assumes that arithmetic gives no NaN, that whole numbers do not overflow their range, that cold blocks do not
//! run, and that a variable's initial value is soon overwritten. None of that is proved, so code that relies on a likely type needs a guard.

use irtool_ir::{Atom, BlockId, Function, Op, Statement, Symbol, Type};

/// Multiplying by a greater constant than this is likely to overflow the range of whole numbers.
const MAX_FACTOR: f64 = 65536.0;

/// The likely type of an operation's result, given the type that can be proved from the operands' likely types.
pub fn result(op: Op, operands: &[Atom], proved: Type, type_of: impl Fn(Atom) -> Type) -> Type {
    let all_are = |typ: Type| operands.iter().all(|&operand| type_of(operand).is_within(typ));
    let stays_whole = match op {
        Op::Add | Op::Sub => all_are(Type::WHOLE),
        // Zero times a negative number is -0, which is not whole.
        Op::Mul => match operands.iter().find_map(|operand| operand.as_num()) {
            Some(factor) => all_are(Type::WHOLE) && (1.0..=MAX_FACTOR).contains(&factor),
            None => all_are(Type::NATURAL),
        },
        Op::Floor => true,
        Op::Rem => divides_by_power_of_two(operands),
        _ => false,
    };
    let assumed = if stays_whole { Type::WHOLE } else { Type::ANY.without(Type::NAN) };
    let likely = proved.meet(assumed);
    if likely.is_never() || !proved.overlaps(Type::NUM) { proved } else { likely }
}

/// Whether the divisor of a `rem` is a constant power of two. Programs without bitwise operations extract bits in this
/// way, so the dividend is likely to be whole.
pub fn divides_by_power_of_two(operands: &[Atom]) -> bool {
    const FRACTION_BITS: u64 = (1 << 52) - 1;
    operands[1].as_num().is_some_and(|divisor| divisor > 1.0 && divisor.to_bits() & FRACTION_BITS == 0)
}

/// Whether an edge is assumed not to be taken.
///
/// That holds for a branch to a cold block whose other target is not cold. A type test is an exception: its cold edge
/// is unlikely only if it is the failing edge, and the tested value is likely to pass. For this purpose, every number
/// counts as passing a test for some kind of number.
pub fn avoids(function: &Function, from: BlockId, to: BlockId, type_of: impl Fn(Atom) -> Type) -> bool {
    let Statement::Branch(condition, [if_true, if_false]) = function[function.terminator(from)] else { return false };
    if !function.is_cold(to) || (function.is_cold(if_true) && function.is_cold(if_false)) {
        return false;
    }
    match function.made_by(condition) {
        Some((Op::Is, &[value, Atom::Symbol(Symbol::Type(wanted))])) if to == if_false => {
            let passing = if wanted.overlaps(Type::NUM) { wanted.join(Type::NUM) } else { wanted };
            type_of(value).is_within(passing)
        }
        Some((Op::Is, _)) => false,
        _ => true,
    }
}
