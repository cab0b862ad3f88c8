//! Counted loops whose counters are truncated to 32 bits, as those of a 32-bit language are.
//!
//! Such a counter is `phi [start], [bit_and (add counter, step), 0xffffffff]`. It is no induction variable in general,
//! since it may wrap around. But a loop with a constant start and bound can be shown to end before it does.

use super::{ExitTest, InductionVariable, count_trips, is_invariant, next_and_start, relation_to_go_on};
use crate::analysis::Loops;
use crate::{Atom, BlockId, Function, Op, StmtId};

const MASK: i64 = u32::MAX as i64;

fn unmasked(function: &Function, atom: Atom) -> Option<Atom> {
    let (Op::BitAnd, &[value, mask]) = function.made_by(function.copy_source(atom))? else { return None };
    (mask == MASK.into()).then(|| function.copy_source(value))
}

fn unextended(function: &Function, atom: Atom) -> Option<Atom> {
    let (Op::SignExtend, &[value, bits]) = function.made_by(function.copy_source(atom))? else { return None };
    (bits == 32.into()).then(|| function.copy_source(value))
}

/// The signed 32-bit number that an unsigned one stands for. Any other number is left as it is.
fn signed(number: i64) -> i64 {
    u32::try_from(number).map_or(number, |bits| bits.cast_signed().into())
}

pub(super) fn variable(function: &Function, loops: &Loops, phi: StmtId) -> Option<InductionVariable> {
    let (next, start) = next_and_start(function, loops, phi)?;
    let (base, step) = function.offset_of(unmasked(function, next)?)?;
    let phi = function.def(phi).id;
    let step = i64::from(step as i32);
    (function.copy_source(base) == phi.into() && step != 0).then_some(InductionVariable { phi, start, step })
}

/// The trip count that a block's test gives its loop. The counter is one of `variables`, truncated or not.
pub(super) fn trip_count(
    function: &Function,
    loops: &Loops,
    block: BlockId,
    variables: &[InductionVariable],
) -> Option<u64> {
    let (relation, [left, right]) = relation_to_go_on(function, loops, block, true)?;
    let is_left = is_invariant(function, loops, loops.innermost(block)?, right);
    let (tested, relation, bound) = if is_left { (left, relation, right) } else { (right, relation.swapped()?, left) };
    let is_masked = unmasked(function, tested).is_some();
    let extended = unextended(function, tested).unwrap_or(function.copy_source(tested));
    let counter = unmasked(function, extended).unwrap_or(extended);
    let (base, offset) = function.offset_of(counter).unwrap_or((counter, 0));
    let variable = *variables.iter().find(|variable| function.copy_source(base) == variable.phi.into())?;
    let (start, bound) = (variable.start.as_int()?, bound.as_int().filter(|bound| (0..=MASK).contains(bound))?);

    // Between 0 and 2^31 no mask or extension changes a number, and unsigned order is signed order. A test for
    // equality of masked numbers also gives the same result if they are all read as signed.
    let offset = if counter == function.copy_source(tested) { offset } else { i64::from(offset as i32) };
    let (start, bound, least) = match relation {
        Op::Ne if is_masked => (signed(start), signed(bound), i32::MIN.into()),
        _ => (start, bound, 0),
    };
    let variable = InductionVariable { start: start.into(), ..variable };
    count_trips(ExitTest { block, variable, offset, relation, bound: bound.into() }, least..=i32::MAX.into())
}
