//! Chooses the machine type that holds each number, so that 32-bit arithmetic becomes 32-bit instructions.
//!
//! The IR has only 64-bit integers and doubles. A 32-bit sum is a sum and a mask, and a single-precision sum is a sum
//! and a `to_single`. This analysis finds the values that a narrower register can hold:
//!
//! - An integer is a [`Ty::Half`] if its high bits are known to be zero, or if no use demands them. Either way, extending
//!   the half with zeros gives every use what it needs.
//! - A double is a [`Ty::Single`] if it is always exactly a single-precision float, or if every use rounds it to one.
//! - The encoding of a float stays in a float's register between memory and arithmetic.

use cranelift_entity::{EntitySet, SecondaryMap};
use irtool_ir::analysis::{Cfg, DemandedBits, KnownBits};
use irtool_ir::{Atom, Function, MemoryAccess, Op, Repr, Rhs, SSADef, SsaId};

use super::Ty;

const HIGH_HALF: u64 = !(u32::MAX as u64);

/// A function with none of these has no 32-bit integers to speak of, and is not analysed.
const SIGNS_OF_HALVES: [Op; 9] = [
    Op::MemLoad,
    Op::MemStore,
    Op::MemAt,
    Op::MemPut,
    Op::SignExtend,
    Op::Rotate32,
    Op::BitXor,
    Op::ShiftLeft,
    Op::ShiftRightUnsigned,
];

#[derive(Default)]
pub struct Widths {
    /// The type of each value that is not held as its representation says.
    held: SecondaryMap<SsaId, Option<Ty>>,
    known: KnownBits,
    /// Whether the function makes floats from bits, so that a NaN in a register may have any payload.
    pub decodes_floats: bool,
}

impl Widths {
    pub fn new(function: &Function, cfg: &Cfg) -> Widths {
        let mut widths = Widths::default();
        let defs =
            || cfg.order().iter().flat_map(|&block| function.statements(block)).filter_map(|id| function[id].as_def());
        let has_mask = || function.find(Op::BitAnd).any(|id| function[id].operands().any(is_half_mask));
        if SIGNS_OF_HALVES.iter().any(|&op| function.uses(op)) || has_mask() {
            widths.known = KnownBits::new(function, cfg);
            let demanded = DemandedBits::new(function, cfg);
            for def in defs().filter(|def| def.typ.repr() == Repr::Int) {
                let may_be_half = widths.is_unsigned_half(def.id.into()) || demanded.of(def.id) & HIGH_HALF == 0;
                widths.held[def.id] = (may_be_half && widths.has_half_form(function, def)).then_some(Ty::Half);
            }
        }
        if [Op::ToSingle, Op::FromBits32, Op::ToBits32].iter().any(|&op| function.uses(op)) {
            singles(function, defs()).iter().for_each(|value| widths.held[value] = Some(Ty::Single));
        }
        widths.hold_encodings(function);
        widths
    }

    fn hold_encodings(&mut self, function: &Function) {
        for (encode, decode, width, ty) in
            [(Op::ToBits, Op::FromBits, 8, Ty::Float), (Op::ToBits32, Op::FromBits32, 4, Ty::Single)]
        {
            function.find(encode).for_each(|id| self.held[function.def(id).id] = Some(ty));
            self.decodes_floats |= function.uses(decode);
            for bits in function.find(decode).flat_map(|id| function[id].uses()) {
                let load = function.made_by(bits.into()).and_then(|(op, operands)| MemoryAccess::by(op, operands));
                if load.is_some_and(|load| load.width == width) {
                    self.held[bits] = Some(ty);
                }
            }
        }
    }

    /// The type that holds a value, if it is not that of the value's representation.
    pub fn of(&self, value: SsaId) -> Option<Ty> {
        self.held[value]
    }

    pub fn is(&self, atom: Atom, ty: Ty) -> bool {
        atom.as_value().is_some_and(|value| self.held[value] == Some(ty))
    }

    /// Whether an integer is its low half, extended with zeros.
    pub fn is_unsigned_half(&self, atom: Atom) -> bool {
        self.known.of(atom).greatest() & HIGH_HALF == 0
    }

    /// If an integer is some low half extended with its sign, an operand that has this low half.
    pub fn as_signed_half(&self, function: &Function, atom: Atom) -> Option<Atom> {
        match function.made_by(atom) {
            Some((Op::SignExtend, &[source, bits])) if bits == 32.into() => Some(source),
            Some((Op::SignExtend, &[_, bits])) if matches!(bits.as_int(), Some(1..32)) => Some(atom),
            _ if atom.as_int().is_some_and(|integer| i32::try_from(integer).is_ok()) => Some(atom),
            _ => (self.known.of(atom).greatest() <= i32::MAX as u64).then_some(atom),
        }
    }

    /// Whether 32-bit instructions can compute the low half of an integer.
    fn has_half_form(&self, function: &Function, def: &SSADef) -> bool {
        let Rhs::Op(op, operands) = &def.rhs else { return true };
        let is_unsigned = |index: usize| self.is_unsigned_half(operands[index]);
        let is_signed = |index: usize| self.as_signed_half(function, operands[index]).is_some();
        let has_short_count = || self.known.of(operands[1]).zeros & 32 != 0;
        match op {
            Op::Add | Op::Sub | Op::Mul | Op::Neg | Op::Select => true,
            Op::BitAnd | Op::BitOr | Op::BitXor | Op::Rotate32 => true,
            Op::ShiftLeft => has_short_count(),
            Op::ShiftRightUnsigned => has_short_count() && is_unsigned(0),
            Op::ShiftRight => has_short_count() && is_signed(0),
            Op::DivUnsigned | Op::RemUnsigned => is_unsigned(0) && is_unsigned(1),
            Op::Div | Op::Rem => is_signed(0) && is_signed(1),
            Op::SignExtend => matches!(operands[1].as_int(), Some(8 | 16 | 32)),
            _ => MemoryAccess::by(*op, operands).is_some_and(|load| load.width <= 4),
        }
    }
}

pub fn is_half_mask(atom: Atom) -> bool {
    atom.as_int() == Some(u32::MAX.into())
}

pub fn is_single_constant(atom: Atom) -> bool {
    atom.as_num().is_some_and(|number| number.is_nan() || f64::from(number as f32) == number)
}

/// It starts optimistically, so that a single stays one around a loop, and drops each value that has another operand.
fn singles<'f>(function: &Function, defs: impl Iterator<Item = &'f SSADef>) -> EntitySet<SsaId> {
    let is_rounded = |value: SsaId| {
        let rounds = |op: Op| matches!(op, Op::ToSingle | Op::ToBits32);
        function.users(value).iter().all(|&user| function[user].as_op().is_some_and(|(op, _)| rounds(op)))
    };
    let may_be_single = |def: &&SSADef| match def.rhs {
        Rhs::Phi(_) | Rhs::Op(Op::ToSingle | Op::FromBits32 | Op::Select, _) => true,
        Rhs::Op(Op::Neg | Op::Abs | Op::Min | Op::Max | Op::CopySign, _) => true,
        Rhs::Op(Op::Floor | Op::Ceil | Op::Trunc | Op::RoundEven, _) => true,
        // A double has more than twice the digits, so rounding to it first changes nothing (Figueroa, 1995).
        Rhs::Op(Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Sqrt, _) => is_rounded(def.id),
        Rhs::Op(..) => false,
    };
    let mut pending: Vec<SsaId> =
        defs.filter(|def| def.typ.repr() == Repr::Num).filter(may_be_single).map(|def| def.id).collect();
    let mut singles: EntitySet<SsaId> = EntitySet::new();
    singles.extend(pending.iter().copied());
    while let Some(value) = pending.pop() {
        let statement = &function[function.definition(value).expect("a parameter is never a single")];
        let is_double = |atom: Atom| {
            let is_single = atom.as_value().map_or_else(|| is_single_constant(atom), |value| singles.contains(value));
            function.type_of(atom).repr() != Repr::Bool && !is_single
        };
        let converts = matches!(statement.as_op(), Some((Op::ToSingle | Op::FromBits32, _)));
        if !converts && statement.operands().any(is_double) && singles.remove(value) {
            let users = function.users(value).into_iter().filter_map(|user| function[user].as_def());
            pending.extend(users.map(|def| def.id).filter(|&user| singles.contains(user)));
        }
    }
    singles
}
