//! The lattice of types, and the machine representation that each type implies.
//!
//! A type is a bit set of kinds. Doubles take several bits (natural, negative, NaN and so on), so a join is a bitwise
//! or, and a type also gives a coarse range.

use serde::{Deserialize, Serialize};

use crate::ShapeId;

bitflags::bitflags! {
    /// The kinds are disjoint sets of values. Every value is of exactly one kind.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Kinds: u16 {
        const UNIT = 1 << 0;
        const FALSE = 1 << 1;
        const TRUE = 1 << 2;
        /// An integer that fits in 48 signed bits, and so can be NaN-boxed without an allocation.
        const SMALL = 1 << 3;
        /// Any other 64-bit integer.
        const WIDE = 1 << 4;
        /// A whole double that is at least 0 and below [`Type::WHOLE_LIMIT`].
        const NATURAL = 1 << 5;
        /// The negation of a natural double, except for -0.
        const NEGATIVE = 1 << 6;
        /// `PLUS` is any other finite double with a positive sign, and `MINUS` any other with a negative sign.
        const PLUS = 1 << 7;
        const MINUS = 1 << 8;
        const PLUS_INF = 1 << 9;
        const MINUS_INF = 1 << 10;
        const NAN = 1 << 11;
        /// `EMPTY` is the empty string, and `TEXT` is any other string.
        const EMPTY = 1 << 12;
        const TEXT = 1 << 13;
        const LIST = 1 << 14;
        const RECORD = 1 << 15;
    }
}

/// A set of values. It is a union of kinds, with the shape of its records if they all have the same one. The default is
/// `never`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Type {
    #[serde(with = "crate::serial::bits")]
    kinds: Kinds,
    shape: Option<ShapeId>,
}

/// How native code holds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repr {
    Unit,
    Bool,
    Int,
    Num,
    /// Eight NaN-boxed bytes, which carry the value's kind with them.
    Boxed,
}

impl Type {
    pub const NEVER: Type = Type::of(Kinds::empty());
    pub const UNIT: Type = Type::of(Kinds::UNIT);
    pub const FALSE: Type = Type::of(Kinds::FALSE);
    pub const TRUE: Type = Type::of(Kinds::TRUE);
    pub const BOOL: Type = Type::of(Kinds::FALSE.union(Kinds::TRUE));
    pub const SMALL: Type = Type::of(Kinds::SMALL);
    pub const WIDE: Type = Type::of(Kinds::WIDE);
    pub const INT: Type = Type::of(Kinds::SMALL.union(Kinds::WIDE));
    pub const NATURAL: Type = Type::of(Kinds::NATURAL);
    pub const NEGATIVE: Type = Type::of(Kinds::NEGATIVE);
    pub const PLUS: Type = Type::of(Kinds::PLUS);
    pub const MINUS: Type = Type::of(Kinds::MINUS);
    pub const PLUS_INF: Type = Type::of(Kinds::PLUS_INF);
    pub const MINUS_INF: Type = Type::of(Kinds::MINUS_INF);
    pub const WHOLE: Type = Type::NATURAL.or(Type::NEGATIVE);
    pub const UNSIGNED: Type = Type::NATURAL.or(Type::PLUS);
    pub const FINITE: Type = Type::WHOLE.or(Type::PLUS).or(Type::MINUS);
    pub const INFINITE: Type = Type::PLUS_INF.or(Type::MINUS_INF);
    pub const NAN: Type = Type::of(Kinds::NAN);
    /// Every double but NaN.
    pub const ORDERED: Type = Type::FINITE.or(Type::INFINITE);
    pub const NUM: Type = Type::of(Type::ORDERED.kinds.union(Kinds::NAN));
    pub const EMPTY: Type = Type::of(Kinds::EMPTY);
    pub const TEXT: Type = Type::of(Kinds::TEXT);
    pub const STR: Type = Type::EMPTY.or(Type::TEXT);
    pub const LIST: Type = Type::of(Kinds::LIST);
    pub const RECORD: Type = Type::of(Kinds::RECORD);
    pub const ANY: Type = Type::of(Kinds::all());
    /// The kinds whose boxed values may point into the heap.
    pub const HEAP: Type = Type::of(Kinds::WIDE.union(Kinds::TEXT).union(Kinds::LIST).union(Kinds::RECORD));

    /// Whole doubles are smaller than this in magnitude. So a sum of a few of them is exact, and each fits in a
    /// `small`.
    pub const WHOLE_LIMIT: f64 = (1_u64 << 47) as f64;

    /// The names of types. A union comes before its parts, so that the printer can choose names greedily.
    pub(crate) const NAMES: [(&str, Type); 27] = [
        ("any", Type::ANY),
        ("unit", Type::UNIT),
        ("bool", Type::BOOL),
        ("false", Type::FALSE),
        ("true", Type::TRUE),
        ("int", Type::INT),
        ("small", Type::SMALL),
        ("wide", Type::WIDE),
        ("num", Type::NUM),
        ("ordered", Type::ORDERED),
        ("finite", Type::FINITE),
        ("unsigned", Type::UNSIGNED),
        ("whole", Type::WHOLE),
        ("natural", Type::NATURAL),
        ("negative", Type::NEGATIVE),
        ("plus", Type::PLUS),
        ("minus", Type::MINUS),
        ("inf", Type::INFINITE),
        ("plus_inf", Type::PLUS_INF),
        ("minus_inf", Type::MINUS_INF),
        ("nan", Type::NAN),
        ("str", Type::STR),
        ("empty", Type::EMPTY),
        ("text", Type::TEXT),
        ("list", Type::LIST),
        ("record", Type::RECORD),
        ("never", Type::NEVER),
    ];

    pub const fn of(kinds: Kinds) -> Type {
        Type { kinds: kinds.intersection(Kinds::all()), shape: None }
    }

    /// Parses a union of kinds as the text form spells it. The text must not name a shape.
    pub fn named(text: &str) -> Option<Type> {
        let part = |name: &str| Some(Type::NAMES.iter().find(|known| known.0 == name.trim())?.1.kinds);
        text.split('|').map(part).collect::<Option<Kinds>>().map(Type::of)
    }

    pub const fn record(shape: ShapeId) -> Type {
        Type { kinds: Kinds::RECORD, shape: Some(shape) }
    }

    /// The same kinds, with the records restricted to this shape, or unrestricted if it is None.
    pub(crate) fn with_shape(self, shape: Option<ShapeId>) -> Type {
        Type { kinds: self.kinds, shape: shape.filter(|_| self.kinds.contains(Kinds::RECORD)) }
    }

    pub fn of_int(value: i64) -> Type {
        if (value << 16) >> 16 == value { Type::SMALL } else { Type::WIDE }
    }

    pub fn of_num(value: f64) -> Type {
        let is_whole = value.abs() < Type::WHOLE_LIMIT && (value as i64 as f64).to_bits() == value.to_bits();
        let [plus, minus] = match value {
            _ if is_whole => [Type::NATURAL, Type::NEGATIVE],
            _ if value.is_finite() => [Type::PLUS, Type::MINUS],
            _ if value.is_nan() => return Type::NAN,
            _ => [Type::PLUS_INF, Type::MINUS_INF],
        };
        if value.is_sign_negative() { minus } else { plus }
    }

    pub const fn kinds(self) -> Kinds {
        self.kinds
    }

    pub fn shape(self) -> Option<ShapeId> {
        self.shape
    }

    pub fn is_never(self) -> bool {
        self.kinds.is_empty()
    }

    /// The least upper bound: the smallest type that has all the values of both.
    pub fn join(self, other: Type) -> Type {
        let shape = match (self.kinds.contains(Kinds::RECORD), other.kinds.contains(Kinds::RECORD)) {
            (true, true) => self.shape.filter(|_| self.shape == other.shape),
            _ => self.shape.or(other.shape),
        };
        Type { kinds: self.kinds | other.kinds, shape }
    }

    /// As [`Type::join`], but usable in constants. It forgets the shapes of records.
    pub const fn or(self, other: Type) -> Type {
        Type::of(self.kinds.union(other.kinds))
    }

    /// The smallest type that has all the values of this type that are not in `other`.
    pub fn without(self, other: Type) -> Type {
        let keeps_records = other.shape.is_some() && other.shape != self.shape;
        let kinds = self.kinds - if keeps_records { other.kinds - Kinds::RECORD } else { other.kinds };
        Type::of(kinds).with_shape(self.shape)
    }

    /// The greatest lower bound: the values that are in both types.
    pub fn meet(self, other: Type) -> Type {
        let mut kinds = self.kinds & other.kinds;
        if self.shape.zip(other.shape).is_some_and(|(a, b)| a != b) {
            kinds -= Kinds::RECORD;
        }
        Type { kinds, shape: self.shape.or(other.shape).filter(|_| kinds.contains(Kinds::RECORD)) }
    }

    pub fn is_within(self, other: Type) -> bool {
        self.meet(other) == self
    }

    pub fn overlaps(self, other: Type) -> bool {
        !self.meet(other).is_never()
    }

    pub fn repr(self) -> Repr {
        [(Type::UNIT, Repr::Unit), (Type::BOOL, Repr::Bool), (Type::INT, Repr::Int), (Type::NUM, Repr::Num)]
            .into_iter()
            .find(|&(unboxed, _)| unboxed.kinds.contains(self.kinds))
            .map_or(Repr::Boxed, |(_, repr)| repr)
    }

    /// Whether a value of this type is unboxed, and must be boxed to be used as a `wider`.
    pub fn widens_to_box(self, wider: Type) -> bool {
        !self.is_never() && self.repr() != Repr::Boxed && wider.repr() == Repr::Boxed
    }

    /// Whether an SSA value of this type may hold a counted reference.
    pub fn is_counted(self) -> bool {
        self.repr() == Repr::Boxed && self.overlaps(Type::HEAP)
    }
}
