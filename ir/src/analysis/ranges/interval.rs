//! Intervals of whole numbers, and arithmetic on them.

use std::fmt;

use crate::{Op, Type};

/// The whole numbers from `low` to `high`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub low: i64,
    pub high: i64,
}

const WHOLE_LIMIT: i64 = Type::WHOLE_LIMIT as i64;

/// Widening moves a bound outwards to the next of these, so that it can move only a few times.
const LOW_THRESHOLDS: [i64; 3] = [0, 1 - WHOLE_LIMIT, i64::MIN];
const HIGH_THRESHOLDS: [i64; 3] = [0, WHOLE_LIMIT - 1, i64::MAX];

impl Range {
    pub const INT: Range = Range { low: i64::MIN, high: i64::MAX };
    pub const NON_NEGATIVE: Range = Range { low: 0, high: i64::MAX };
    /// The doubles of type `whole`.
    pub const WHOLE: Range = Range { low: 1 - WHOLE_LIMIT, high: WHOLE_LIMIT - 1 };
    /// The whole numbers on which arithmetic in doubles is exact.
    pub const EXACT: Range = Range { low: 1 - (1 << 53), high: (1 << 53) - 1 };
    /// No memory holds a longer list or string.
    pub(super) const LENGTH: Range = Range { low: 0, high: 1 << 40 };

    pub fn single(value: i64) -> Range {
        Range { low: value, high: value }
    }

    /// The range of every value of a type, if they are all integers or all whole doubles.
    pub fn of_type(typ: Type) -> Option<Range> {
        let ranges = [
            (Type::NATURAL, Range { low: 0, ..Range::WHOLE }),
            (Type::WHOLE, Range::WHOLE),
            (Type::SMALL, Range { low: -WHOLE_LIMIT, ..Range::WHOLE }),
            (Type::INT, Range::INT),
        ];
        ranges.into_iter().find(|&(bound, _)| typ.is_within(bound) && !typ.is_never()).map(|(_, range)| range)
    }

    /// The narrowest type of the doubles in this range.
    pub fn double_type(self) -> Type {
        let inner = [self.low, self.high, (-1).clamp(self.low, self.high), 0.clamp(self.low, self.high)];
        inner.into_iter().map(|value| Type::of_num(value as f64)).fold(Type::NEVER, Type::join)
    }

    pub fn as_single(self) -> Option<i64> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn is_within(self, other: Range) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    pub fn contains(self, value: i64) -> bool {
        Range::single(value).is_within(self)
    }

    /// The greatest absolute value in the range.
    pub fn magnitude(self) -> u64 {
        self.low.unsigned_abs().max(self.high.unsigned_abs())
    }

    pub fn join(self, other: Range) -> Range {
        Range { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// The intersection. If that is empty, the code that it describes never runs, and `self` will do.
    pub fn meet(self, other: Range) -> Range {
        let both = Range { low: self.low.max(other.low), high: self.high.min(other.high) };
        if both.low <= both.high { both } else { self }
    }

    pub(super) fn widen(self, next: Range) -> Range {
        let low = LOW_THRESHOLDS.into_iter().find(|&low| low <= next.low).filter(|_| next.low < self.low);
        let high = HIGH_THRESHOLDS.into_iter().find(|&high| high >= next.high).filter(|_| next.high > self.high);
        Range { low: low.unwrap_or(self.low), high: high.unwrap_or(self.high) }
    }

    /// The range of an integer operation's result, or None if it may wrap around or is not known.
    pub(in crate::analysis) fn apply(op: Op, a: Range, b: Range) -> Option<Range> {
        // These operations are monotone in each operand, so their extremes are at the corners.
        let at_corners = |apply: fn(i64, i64) -> Option<i64>| {
            let corners = [apply(a.low, b.low), apply(a.low, b.high), apply(a.high, b.low), apply(a.high, b.high)];
            corners.into_iter().map(|corner| corner.map(Range::single)).reduce(|a, b| Some(a?.join(b?)))?
        };
        match op {
            Op::Add => Some(Range { low: a.low.checked_add(b.low)?, high: a.high.checked_add(b.high)? }),
            Op::Sub => Some(Range { low: a.low.checked_sub(b.high)?, high: a.high.checked_sub(b.low)? }),
            Op::Mul => at_corners(i64::checked_mul),
            Op::Div if b.low > 0 => at_corners(i64::checked_div),
            Op::Rem if b.low > 0 => Some(Range { low: a.low.clamp(1 - b.high, 0), high: a.high.clamp(0, b.high - 1) }),
            Op::DivUnsigned if a.low >= 0 => {
                Range::apply(Op::Div, a, Range { low: b.low.max(1), ..b }).filter(|_| b.low >= 0)
            }
            Op::RemUnsigned if b.low > 0 => Some(Range { low: 0, high: b.high - 1 }),
            Op::BitAnd if let Some(wrapped) = b.as_single().and_then(|mask| a.wrapped(mask)) => Some(wrapped),
            Op::BitAnd if a.low >= 0 && b.low >= 0 => Some(Range { low: 0, high: a.high.min(b.high) }),
            Op::BitAnd if b.low >= 0 => Some(Range { low: 0, high: b.high }),
            Op::ShiftRight if b.low >= 0 && b.high < 64 => at_corners(|a, b| Some(a >> b)),
            Op::ShiftRightUnsigned if a.low >= 0 => Range::apply(Op::ShiftRight, a, b).or(Some(Range { low: 0, ..a })),
            Op::ShiftLeft if b.low >= 0 && b.high < 63 => at_corners(|a, b| a.checked_mul(1 << b)),
            Op::BitOr | Op::BitXor if a.low >= 0 && b.low >= 0 => Some(Range::with_bits_of(a.high | b.high)),
            Op::SignExtend => {
                let half = 1 << (b.as_single().filter(|bits| (1..63).contains(bits))? - 1);
                let biased = Range::apply(Op::Add, a, Range::single(half)).and_then(|sum| sum.wrapped(2 * half - 1));
                let Range { low, high } = biased.unwrap_or(Range { low: 0, high: 2 * half - 1 });
                Some(Range { low: low - half, high: high - half })
            }
            _ => None,
        }
    }

    /// The numbers that have no bit above the highest of this one, which is not negative.
    pub(in crate::analysis) fn with_bits_of(number: i64) -> Range {
        Range { low: 0, high: u64::MAX.unbounded_shr(number.leading_zeros()).cast_signed() }
    }

    /// The low bits of these numbers, if the mask is of low bits and the numbers all have the same high bits.
    fn wrapped(self, mask: i64) -> Option<Range> {
        let is_low_mask = mask >= 0 && mask & mask.wrapping_add(1) == 0;
        (is_low_mask && self.low & !mask == self.high & !mask)
            .then_some(Range { low: self.low & mask, high: self.high & mask })
    }

    /// The result of a comparison, if the ranges of its operands decide it.
    pub(super) fn compare(op: Op, a: Range, b: Range) -> Option<bool> {
        match op {
            Op::Lt if a.high < b.low => Some(true),
            Op::Lt if a.low >= b.high => Some(false),
            Op::Gt => Range::compare(Op::Lt, b, a),
            Op::Ge | Op::Le | Op::Ne => Range::compare(op.negated()?, a, b).map(|holds| !holds),
            Op::Below if a.low >= 0 && b.low >= 0 => Range::compare(Op::Lt, a, b),
            Op::Eq if a.high < b.low || b.high < a.low => Some(false),
            Op::Eq if a == b && a.low == a.high => Some(true),
            _ => None,
        }
    }

    /// What is left of this range for a value that stands in a relation to a value of the other range.
    pub(super) fn restrict(self, relation: Op, other: Range) -> Range {
        match relation {
            Op::Lt => self.meet(Range { high: other.high.saturating_sub(1), ..Range::INT }),
            Op::Le => self.meet(Range { high: other.high, ..Range::INT }),
            Op::Gt => self.meet(Range { low: other.low.saturating_add(1), ..Range::INT }),
            Op::Ge => self.meet(Range { low: other.low, ..Range::INT }),
            Op::Eq => self.meet(other),
            Op::Ne if other.as_single() == Some(self.low) => self.restrict(Op::Gt, other),
            Op::Ne if other.as_single() == Some(self.high) => self.restrict(Op::Lt, other),
            _ => self,
        }
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}, {}]", self.low, self.high)
    }
}
