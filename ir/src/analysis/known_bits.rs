//! Known-bits analysis: which bits of an integer are always 0, and which are always 1.
//!
//! It is a sparse forward analysis. A phi starts optimistically, with what its first input has, and loses bits as the
//! inputs on back edges arrive. So a counter that is masked in each iteration keeps its zero bits around the loop.

use std::collections::VecDeque;

use cranelift_entity::{EntitySet, SecondaryMap};

use super::{Analyses, Analysis, Cfg};
use crate::{Atom, Function, MemoryAccess, Op, Repr, Rhs, SSADef, SsaId, StmtId};

/// What is known of an integer. No bit is in both sets, and the default knows nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bits {
    pub zeros: u64,
    pub ones: u64,
}

impl Bits {
    pub fn exactly(value: u64) -> Bits {
        Bits { zeros: !value, ones: value }
    }

    /// An unsigned integer that is at most `greatest`.
    pub fn at_most(greatest: u64) -> Bits {
        Bits { zeros: !u64::MAX.unbounded_shr(greatest.leading_zeros()), ones: 0 }
    }

    /// The greatest unsigned value that has these bits.
    pub fn greatest(self) -> u64 {
        !self.zeros
    }

    pub fn as_constant(self) -> Option<u64> {
        (self.zeros == !self.ones).then_some(self.ones)
    }

    pub fn admits(self, value: u64) -> bool {
        value & self.zeros == 0 && !value & self.ones == 0
    }

    fn join(self, other: Bits) -> Bits {
        Bits { zeros: self.zeros & other.zeros, ones: self.ones & other.ones }
    }

    /// Moves the known bits as an operation moves the bits of a value.
    fn map(self, apply: impl Fn(u64) -> u64) -> Bits {
        let cleared = !apply(u64::MAX);
        Bits { zeros: apply(self.zeros) | cleared, ones: apply(self.ones) }
    }

    /// A bit of a sum is known where the bits of both operands and the carry into it are. The least and the greatest
    /// sum show the least and the greatest carries.
    fn add(self, other: Bits, carry: u64) -> Bits {
        let greatest = self.greatest().wrapping_add(other.greatest()).wrapping_add(carry);
        let least = self.ones.wrapping_add(other.ones).wrapping_add(carry);
        let never_carried = !(greatest ^ self.zeros ^ other.zeros);
        let always_carried = least ^ self.ones ^ other.ones;
        let known = (self.zeros | self.ones) & (other.zeros | other.ones) & (never_carried | always_carried);
        Bits { zeros: !greatest & known, ones: least & known }
    }

    fn multiply(self, other: Bits) -> Bits {
        let high = self.greatest().checked_mul(other.greatest()).map(Bits::at_most).unwrap_or_default();
        let low = !u64::MAX.unbounded_shl(self.zeros.trailing_ones() + other.zeros.trailing_ones());
        Bits { zeros: high.zeros | low, ones: 0 }
    }

    /// The bits of an operation's result, given those of its first two operands, which are integers.
    pub fn apply(op: Op, a: Bits, b: Bits) -> Bits {
        let count = b.as_constant().map(|count| count as u32 % 64);
        let are_natural = (a.zeros & b.zeros).cast_signed() < 0;
        match (op, count) {
            (Op::BitAnd, _) => Bits { zeros: a.zeros | b.zeros, ones: a.ones & b.ones },
            (Op::BitOr, _) => Bits { zeros: a.zeros & b.zeros, ones: a.ones | b.ones },
            (Op::BitXor, _) => {
                Bits { zeros: (a.zeros & b.zeros) | (a.ones & b.ones), ones: (a.zeros & b.ones) | (a.ones & b.zeros) }
            }
            (Op::Add, _) => a.add(b, 0),
            (Op::Sub, _) => a.add(Bits { zeros: b.ones, ones: b.zeros }, 1),
            (Op::Mul, _) => a.multiply(b),
            (Op::ShiftLeft, Some(count)) => a.map(|bits| bits << count),
            (Op::ShiftRightUnsigned, Some(count)) => a.map(|bits| bits >> count),
            (Op::ShiftRight, Some(count)) => a.map(|bits| (bits.cast_signed() >> count).cast_unsigned()),
            (Op::SignExtend, Some(count)) => a.map(|bits| sign_extend(bits.cast_signed(), count).cast_unsigned()),
            (Op::ShiftRightUnsigned | Op::DivUnsigned, _) => Bits::at_most(a.greatest()),
            (Op::RemUnsigned, _) => Bits::at_most(a.greatest().min(b.greatest())),
            (Op::ShiftRight, _) if a.zeros.cast_signed() < 0 => Bits::at_most(a.greatest()),
            (Op::Div, _) if are_natural => Bits::apply(Op::DivUnsigned, a, b),
            (Op::Rem, _) if are_natural => Bits::apply(Op::RemUnsigned, a, b),
            (Op::Select, _) => a.join(b),
            (Op::Rotate32 | Op::ToBits32, _) => Bits::at_most(u32::MAX.into()),
            (Op::LeadingZeros | Op::TrailingZeros | Op::CountOnes, _) => Bits::at_most(64),
            _ => Bits::default(),
        }
    }
}

/// The meaning of the operation `sign_extend`.
pub fn sign_extend(value: i64, bits: u32) -> i64 {
    value.wrapping_shl(bits.wrapping_neg()).wrapping_shr(bits.wrapping_neg())
}

#[derive(Default)]
pub struct KnownBits {
    /// None for a value that is not an unboxed integer, or that no path has reached yet.
    of_values: SecondaryMap<SsaId, Option<Bits>>,
}

impl Analysis for KnownBits {
    fn compute(function: &Function, analyses: &mut Analyses) -> KnownBits {
        KnownBits::new(function, &analyses.get(function))
    }
}

impl KnownBits {
    pub fn new(function: &Function, cfg: &Cfg) -> KnownBits {
        let mut known = KnownBits::default();
        let mut pending: VecDeque<StmtId> = VecDeque::new();
        for &block in cfg.order() {
            function.statements(block).for_each(|id| _ = known.update(function, id));
            pending.extend(function.phis(block).filter(|_| cfg.heads_cycle(block)));
        }
        // A value can only lose known bits, so it changes at most 64 times. A phi waits in the queue only once, however
        // many of its inputs change meanwhile.
        let mut is_queued = EntitySet::new();
        is_queued.extend(pending.iter().copied());
        while let Some(id) = pending.pop_front() {
            is_queued.remove(id);
            if let Some(changed) = known.update(function, id) {
                let is_visited = |&user: &StmtId| function[user].as_def().is_some_and(|def| known.has(def.id));
                let users = function.possible_users(changed).filter(is_visited);
                pending.extend(users.filter(|&user| is_queued.insert(user)));
            }
        }
        known
    }

    /// The bits that an operand has wherever it is used. Nothing is known of a value that is newer than the analysis.
    pub fn of(&self, atom: Atom) -> Bits {
        match atom {
            Atom::Value(value) => self.of_values[value].unwrap_or_default(),
            _ => atom.as_int().map(|integer| Bits::exactly(integer.cast_unsigned())).unwrap_or_default(),
        }
    }

    fn has(&self, value: SsaId) -> bool {
        self.of_values[value].is_some()
    }

    /// Evaluates a statement again, and returns its value if that has changed.
    fn update(&mut self, function: &Function, id: StmtId) -> Option<SsaId> {
        let def = function[id].as_def().filter(|def| def.typ.repr() == Repr::Int)?;
        let old = self.of_values[def.id];
        let found = self.evaluate(function, def);
        let mut new = old.map_or(found, |old| old.join(found));
        // Without widening, a counter would lose one bit in each of 64 rounds.
        if let (Rhs::Phi(_), Some(old)) = (&def.rhs, old)
            && new.zeros.leading_ones() < old.zeros.leading_ones()
        {
            new = widen(new);
        }
        self.of_values[def.id] = Some(new);
        (old != Some(new)).then_some(def.id)
    }

    fn evaluate(&self, function: &Function, def: &SSADef) -> Bits {
        match &def.rhs {
            Rhs::Phi(inputs) => {
                let is_pending = |value: SsaId| {
                    let is_computed = function.definition(value).is_some();
                    is_computed && function.type_of(value).repr() == Repr::Int && !self.has(value)
                };
                let arrived = inputs.iter().filter(|input| !input.1.as_value().is_some_and(is_pending));
                arrived.map(|input| self.of(input.1)).reduce(Bits::join).unwrap_or_default()
            }
            Rhs::Op(op, operands) if op.is_copy() => self.of(operands[0]),
            Rhs::Op(op, operands) => match MemoryAccess::by(*op, operands) {
                Some(load) => Bits::at_most(load.mask()),
                None => {
                    let operand = |index: usize| operands.get(index).map(|&atom| self.of(atom)).unwrap_or_default();
                    Bits::apply(*op, operand(0), operand(1))
                }
            },
        }
    }
}

/// Forgets the leading zeros down to the next of 8, 16, 32 and 64 bits, and all else but the trailing zeros.
fn widen(bits: Bits) -> Bits {
    let width = (64 - bits.zeros.leading_ones()).next_power_of_two().max(8);
    let trailing = !u64::MAX.unbounded_shl(bits.zeros.trailing_ones());
    Bits { zeros: u64::MAX.unbounded_shl(width) | trailing, ones: 0 }
}
