//! What the solver takes for granted when it looks for likely types: that nothing rare happens.

use irtool_ir::{Atom, BlockId, Function, Op, Statement, Symbol, Type};

/// A whole number times a greater constant soon leaves the range.
const GREATEST_FACTOR: f64 = 65536.0;

/// No NaN is made, and whole numbers stay within their range.
pub fn result(op: Op, operands: &[Atom], proved: Type, type_of: impl Fn(Atom) -> Type) -> Type {
    let all = |typ: Type| operands.iter().all(|&operand| type_of(operand).is_within(typ));
    let factor = operands.iter().find_map(|operand| operand.as_num());
    let stays_whole = match op {
        Op::Add | Op::Sub => all(Type::WHOLE),
        // Zero times a negative number is -0, which is not whole.
        Op::Mul => {
            factor.map_or(all(Type::NATURAL), |factor| all(Type::WHOLE) && (1.0..=GREATEST_FACTOR).contains(&factor))
        }
        Op::Floor => true,
        Op::Rem => takes_bits(operands),
        _ => false,
    };
    let likely = proved.meet(if stays_whole { Type::WHOLE } else { Type::ANY.without(Type::NAN) });
    if likely.is_never() || !proved.overlaps(Type::NUM) { proved } else { likely }
}

/// Whether a remainder is by a power of two. That is how bits are taken from a number, which then is whole.
pub fn takes_bits(operands: &[Atom]) -> bool {
    operands[1].as_num().is_some_and(|divisor| divisor > 1.0 && divisor.to_bits() << 12 == 0)
}

/// A cold block is not entered, unless the way past it is only for values of another sort than those that come.
pub fn avoids(function: &Function, from: BlockId, to: BlockId, type_of: impl Fn(Atom) -> Type) -> bool {
    let Statement::Branch(condition, targets) = function[function.terminator(from)] else { return false };
    if !function.is_cold(to) || targets.iter().all(|&target| function.is_cold(target)) {
        return false;
    }
    match function.made_by(condition) {
        Some((Op::Is, &[value, Atom::Symbol(Symbol::Type(wanted))])) if targets[1] == to => {
            type_of(value).is_within(if wanted.overlaps(Type::NUM) { wanted.join(Type::NUM) } else { wanted })
        }
        Some((Op::Is, _)) => false,
        _ => true,
    }
}
