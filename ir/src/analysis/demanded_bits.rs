//! Demanded-bits analysis: which bits of an integer can affect what the function does.
//!
//! It is a sparse backward analysis, and liveness for single bits. If only the low 32 bits of a sum are demanded, then so
//! are only those of its operands. So the sum can be a 32-bit instruction, and a mask of an operand is needless.

use cranelift_entity::SecondaryMap;

use super::{Analyses, Analysis, Cfg};
use crate::{Atom, Function, MemoryAccess, Op, Repr, SsaId, Statement, StmtId};

#[derive(Default)]
pub struct DemandedBits {
    of_values: SecondaryMap<SsaId, u64>,
}

impl Analysis for DemandedBits {
    fn compute(function: &Function, analyses: &mut Analyses) -> DemandedBits {
        DemandedBits::new(function, &analyses.get(function))
    }
}

impl DemandedBits {
    pub fn new(function: &Function, cfg: &Cfg) -> DemandedBits {
        let mut demanded = DemandedBits::default();
        // One walk backwards meets every use before its definition, but for the phis of loop headers.
        let mut pending: Vec<StmtId> = Vec::new();
        for &block in cfg.order().iter().rev() {
            for id in function.statements_backwards(block) {
                let is_loop_phi = function[id].is_phi() && cfg.heads_cycle(block);
                demanded.propagate(function, id, |grown| pending.extend(Some(grown).filter(|_| is_loop_phi)));
            }
        }
        while let Some(id) = pending.pop() {
            demanded.propagate(function, id, |grown| pending.push(grown));
        }
        demanded
    }

    /// The bits of an unboxed integer that its uses may depend on.
    pub fn of(&self, value: SsaId) -> u64 {
        self.of_values[value]
    }

    /// The bits that a statement needs of its operand at an index.
    pub fn by(&self, statement: &Statement, index: usize) -> u64 {
        let of_result = statement.as_def().filter(|def| def.typ.repr() == Repr::Int).map(|def| self.of(def.id));
        demand(statement, index, of_result.unwrap_or(u64::MAX))
    }

    /// Demands what a statement needs of its operands, and reports the definition of each whose demand has grown.
    fn propagate(&mut self, function: &Function, id: StmtId, mut on_growth: impl FnMut(StmtId)) {
        let statement = &function[id];
        for (index, operand) in statement.operands().enumerate() {
            let Atom::Value(value) = operand else { continue };
            let wanted = self.of(value) | self.by(statement, index);
            if std::mem::replace(&mut self.of_values[value], wanted) != wanted {
                function.definition(value).into_iter().for_each(&mut on_growth);
            }
        }
    }
}

/// The bits of an operand that are needed for these bits of a statement's result, and for its effects.
fn demand(statement: &Statement, index: usize, of_result: u64) -> u64 {
    let Some((op, operands)) = statement.as_op() else { return of_result };
    let constant = |index: usize| operands.get(index).and_then(|operand| operand.as_int()).map(i64::cast_unsigned);
    let count = constant(1).map(|count| count as u32 % 64);
    // A carry moves only upwards.
    let up_to_highest = u64::MAX.unbounded_shr(of_result.leading_zeros());
    match (op, index, count) {
        (Op::BitAnd, ..) => of_result & constant(1 - index).unwrap_or(u64::MAX),
        (Op::BitOr | Op::BitXor, ..) | (Op::Select, 0 | 1, _) => of_result,
        (Op::Add | Op::Sub | Op::Mul | Op::Neg, ..) | (Op::ShiftLeft, 0, None) => up_to_highest,
        (Op::ShiftLeft, 0, Some(count)) => of_result >> count,
        (Op::ShiftRightUnsigned, 0, Some(count)) => of_result << count,
        (Op::ShiftRight, 0, Some(count)) => (of_result << count) | u64::from(of_result.leading_zeros() < count) << 63,
        (Op::SignExtend, 0, Some(bits @ 1..)) => up_to_highest & !(u64::MAX << bits),
        (Op::Rotate32 | Op::FromBits32, 0, _) => u32::MAX.into(),
        (Op::Rotate32, 1, _) => 31,
        (Op::ShiftLeft | Op::ShiftRight | Op::ShiftRightUnsigned | Op::Rotate, 1, _) => 63,
        (_, 2, _) if let Some(store) = MemoryAccess::of(statement) => store.mask(),
        _ => u64::MAX,
    }
}
