//! Sets of Bril's run-time values, and the IR type that holds each set.
//!
//! A declared type says little about a value: the reference interpreter copies and loads without looking at it. What
//! does decide is the operation that made the value and, for a pointer, the type in its `alloc`.

use std::ops::{BitAnd, BitOr, Sub};

use irtool_ir::Type;

use super::program::{Base, Declared, Literal};

/// A bit for each kind of scalar, and one for the pointers that are allocated with each type.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Values(u64);

const FIRST_POINTER_BIT: usize = 8;
/// Types with more `ptr`s than this share their bits. The cells of all of them take any pointer, so nothing is lost.
const MAX_DEPTH: usize = 8;

impl Values {
    pub const NONE: Values = Values(0);
    /// What a variable holds before its first assignment. No instruction may read it.
    pub const UNASSIGNED: Values = Values(1);
    /// The result of `undef`, which may only be copied.
    pub const UNDEF: Values = Values(1 << 1);
    pub const INT: Values = Values(1 << 2);
    pub const BOOL: Values = Values(1 << 3);
    pub const FLOAT: Values = Values(1 << 4);
    pub const CHAR: Values = Values(1 << 5);
    pub const POINTERS: Values = Values(((1 << (MAX_DEPTH * Base::ALL.len())) - 1) << FIRST_POINTER_BIT);

    pub const SCALARS: Values = Values::INT.or(Values::BOOL).or(Values::FLOAT).or(Values::CHAR);
    pub const DEFINED: Values = Values::SCALARS.or(Values::POINTERS);
    pub const ASSIGNED: Values = Values::DEFINED.or(Values::UNDEF);
    pub const ALL: Values = Values::ASSIGNED.or(Values::UNASSIGNED);

    /// Each kind with its IR type, and with its name in Bril if it has one. No character is the empty string.
    const KINDS: [(Values, Type, Option<&'static str>); 7] = [
        (Values::UNASSIGNED, Type::UNIT, None),
        (Values::UNDEF, Type::EMPTY, None),
        (Values::INT, Type::INT, Some("int")),
        (Values::BOOL, Type::BOOL, Some("bool")),
        (Values::FLOAT, Type::NUM, Some("float")),
        (Values::CHAR, Type::TEXT, Some("char")),
        (Values::POINTERS, Type::RECORD, Some("ptr")),
    ];

    const fn or(self, other: Values) -> Values {
        Values(self.0 | other.0)
    }

    /// What a well-typed program puts in a place of this type. For `any`, the pointers are left to inference.
    pub fn usual_for(typ: Declared) -> Values {
        if typ.pointers == 0 {
            return Values::accepted_by(typ) & Values::SCALARS;
        }
        let depth = typ.pointers.min(MAX_DEPTH);
        Values(1 << (FIRST_POINTER_BIT + (depth - 1) * Base::ALL.len() + typ.base as usize))
    }

    /// What passes a run-time test against a type. The test does not look at what a pointer points to.
    pub fn accepted_by(typ: Declared) -> Values {
        match typ.base {
            _ if typ.pointers > 0 => Values::POINTERS,
            Base::Int => Values::INT,
            Base::Bool => Values::BOOL,
            Base::Float => Values::FLOAT,
            Base::Char => Values::CHAR,
            Base::Any => Values::ASSIGNED,
            Base::Unknown => Values::NONE,
        }
    }

    pub fn of_literal(literal: Literal) -> Values {
        match literal {
            Literal::Int(_) => Values::INT,
            Literal::Float(_) => Values::FLOAT,
            Literal::Bool(_) => Values::BOOL,
            Literal::Char(_) => Values::CHAR,
        }
    }

    /// Each kind of pointer in the set.
    pub fn regions(self) -> impl Iterator<Item = Region> {
        let has = move |index: &usize| self.0 >> (FIRST_POINTER_BIT + index) & 1 == 1;
        (0..Region::COUNT).filter(has).map(Region)
    }

    pub fn is_empty(self) -> bool {
        self == Values::NONE
    }

    pub fn overlaps(self, other: Values) -> bool {
        !(self & other).is_empty()
    }

    pub fn is_within(self, other: Values) -> bool {
        (self - other).is_empty()
    }

    pub fn ir_type(self) -> Type {
        let present = Values::KINDS.into_iter().filter(|&(kind, ..)| self.overlaps(kind));
        present.fold(Type::NEVER, |all, (_, typ, _)| all.join(typ))
    }

    /// The names of its types, for a message.
    pub fn spell(self) -> String {
        let present = Values::KINDS.into_iter().filter(|&(kind, ..)| self.overlaps(kind));
        let names: Vec<&str> = present.filter_map(|(.., name)| name).collect();
        if names.is_empty() { "a known type".into() } else { names.join(" or ") }
    }
}

/// All the memory that is allocated with one type.
#[derive(Clone, Copy)]
pub struct Region(usize);

impl Region {
    pub const COUNT: usize = MAX_DEPTH * Base::ALL.len();

    pub fn index(self) -> usize {
        self.0
    }

    pub fn cell_type(self) -> Declared {
        Declared { pointers: self.0 / Base::ALL.len(), base: Base::ALL[self.0 % Base::ALL.len()] }
    }

    /// The values that may be stored in it.
    pub fn accepts(self) -> Values {
        Values::accepted_by(self.cell_type())
    }

    /// The number that stands for [`Region::accepts`] in a pointer.
    pub fn tag(self) -> i64 {
        self.accepts().ir_type().kinds().bits().into()
    }
}

impl BitOr for Values {
    type Output = Values;

    fn bitor(self, other: Values) -> Values {
        self.or(other)
    }
}

impl BitAnd for Values {
    type Output = Values;

    fn bitand(self, other: Values) -> Values {
        Values(self.0 & other.0)
    }
}

impl Sub for Values {
    type Output = Values;

    fn sub(self, other: Values) -> Values {
        Values(self.0 & !other.0)
    }
}
