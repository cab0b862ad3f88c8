//! Abstract floating-point arithmetic: which signs a result can have, and whether it can be infinite or NaN.

use crate::{Op, Type};

pub(crate) fn when(condition: bool, typ: Type) -> Type {
    if condition { typ } else { Type::NEVER }
}

/// What is known of a floating-point operand.
#[derive(Clone, Copy)]
pub(crate) struct Double {
    pub typ: Type,
    pub constant: Option<f64>,
}

const SIGNED: Type = Type::NEGATIVE.or(Type::MINUS);

impl Double {
    fn may_be(self, typ: Type) -> bool {
        self.typ.overlaps(typ)
    }

    /// Whether the operand's sign may be positive, and whether it may be negative.
    fn signs(self) -> [bool; 2] {
        [self.may_be(Type::UNSIGNED.or(Type::PLUS_INF)), self.may_be(SIGNED.or(Type::MINUS_INF))]
    }

    fn may_be_zero(self) -> bool {
        self.may_be(Type::NATURAL.or(Type::MINUS)) && self.constant.is_none_or(|value| value == 0.0)
    }

    /// The greatest finite magnitude that the operand can have.
    fn largest(self) -> f64 {
        let of_type = if self.may_be(Type::PLUS.or(Type::MINUS)) { f64::MAX } else { Type::WHOLE_LIMIT };
        self.constant.filter(|value| value.is_finite()).map_or(of_type, f64::abs)
    }
}

pub(crate) fn unary(op: Op, typ: Type) -> Type {
    let [natural, plus, negative, minus, plus_inf, minus_inf] =
        [Type::NATURAL, Type::PLUS, Type::NEGATIVE, Type::MINUS, Type::PLUS_INF, Type::MINUS_INF];
    // The result type for each of those six kinds of operand, in the same order.
    let images = match op {
        Op::Neg => [SIGNED, minus, natural, Type::UNSIGNED, minus_inf, plus_inf],
        Op::Abs => [natural, plus, natural, Type::UNSIGNED, plus_inf, plus_inf],
        Op::Sqrt => [Type::UNSIGNED, Type::UNSIGNED, Type::NAN, minus.or(Type::NAN), plus_inf, Type::NAN],
        _ => [natural, Type::UNSIGNED, negative, SIGNED, plus_inf, minus_inf],
    };
    let kinds = [natural, plus, negative, minus, plus_inf, minus_inf].into_iter().zip(images);
    kinds.fold(typ.meet(Type::NAN), |result, (kind, image)| result.or(when(typ.overlaps(kind), image)))
}

/// The result type of a binary operation. `is_twice` says that both operands are the same value, as in a square.
pub(crate) fn binary(op: Op, a: Double, b: Double, is_twice: bool) -> Type {
    let b = if op == Op::Sub { Double { typ: unary(Op::Neg, b.typ), ..b } } else { b };
    let ([a_plus, a_minus], [b_plus, b_minus]) = (a.signs(), b.signs());
    let (a_infinite, b_infinite) = (a.may_be(Type::INFINITE), b.may_be(Type::INFINITE));
    let of_product =
        [(a_plus && b_plus) || (a_minus && b_minus), !is_twice && ((a_plus && b_minus) || (a_minus && b_plus))];
    let ([plus, minus], infinite, nan) = match op {
        Op::Add | Op::Sub => {
            let overflows = (a.largest() + b.largest()).is_infinite();
            let reached = when(overflows && a_plus && b_plus, Type::PLUS_INF)
                .or(when(overflows && a_minus && b_minus, Type::MINUS_INF));
            let cancel = |a: Double, b: Double| a.may_be(Type::PLUS_INF) && b.may_be(Type::MINUS_INF);
            ([a_plus || b_plus, a_minus || b_minus], reached.or(a.typ).or(b.typ), cancel(a, b) || cancel(b, a))
        }
        Op::Mul => (
            of_product,
            when(a_infinite || b_infinite || (a.largest() * b.largest()).is_infinite(), Type::INFINITE),
            !is_twice && ((a_infinite && b.may_be_zero()) || (b_infinite && a.may_be_zero())),
        ),
        Op::Div => (
            of_product,
            when(a_infinite || !b.constant.is_some_and(|value| (a.largest() / value).is_finite()), Type::INFINITE),
            (a_infinite && b_infinite) || (a.may_be_zero() && b.may_be_zero()),
        ),
        _ => ([a_plus, a_minus], Type::NEVER, a_infinite || b.may_be_zero()),
    };
    let stays_whole = op == Op::Rem && !a.may_be(Type::PLUS) && !b.may_be(Type::PLUS.or(Type::MINUS));
    let above = if stays_whole { Type::NATURAL } else { Type::UNSIGNED }.or(infinite.meet(Type::PLUS_INF));
    (when(plus, above).or(when(minus, SIGNED.or(infinite.meet(Type::MINUS_INF)))))
        .or(when(nan || a.may_be(Type::NAN) || b.may_be(Type::NAN), Type::NAN))
}
