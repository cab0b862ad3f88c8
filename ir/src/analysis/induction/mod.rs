//! Induction variables and trip counts.
//!
//! A basic induction variable is a phi in a loop's header that gains the same whole constant in each iteration. It may
//! be an integer or a double. A loop is counted if every iteration compares such a variable with a loop-invariant
//! bound, and leaves when the comparison fails. A loop whose counter is truncated to 32 bits may have a trip count too.

mod truncated;

use std::ops::RangeInclusive;

use cranelift_entity::SecondaryMap;

use super::{Analyses, Analysis, Cfg, Dominators, Loops, Range};
use crate::{Atom, BlockId, Function, Op, SsaId, Statement, StmtId, Type};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct InductionVariable {
    pub phi: SsaId,
    /// The value in the first iteration.
    pub start: Atom,
    pub step: i64,
}

/// The loop goes on while `variable + offset` stands in `relation` to `bound`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ExitTest {
    /// The block that ends in the test.
    pub block: BlockId,
    pub variable: InductionVariable,
    /// 0 for a test of the phi, and the step for a test of its next value.
    pub offset: i64,
    /// One of `lt`, `le`, `gt`, `ge`, `eq` and `ne`. For doubles it holds only if the bound is not NaN.
    pub relation: Op,
    pub bound: Atom,
}

/// Loops are named by their headers.
#[derive(Default)]
pub struct Induction {
    variables: SecondaryMap<BlockId, Vec<InductionVariable>>,
    tests: SecondaryMap<BlockId, Option<ExitTest>>,
    walks_list: SecondaryMap<BlockId, bool>,
    trip_counts: SecondaryMap<BlockId, Option<u64>>,
    /// The phis that are induction variables modulo 2^32.
    truncated: SecondaryMap<BlockId, Vec<InductionVariable>>,
}

impl Analysis for Induction {
    fn compute(function: &Function, analyses: &mut Analyses) -> Induction {
        let cfg = analyses.get::<Cfg>(function);
        let dominators = analyses.get::<Dominators>(function);
        let loops = analyses.get::<Loops>(function);
        let mut induction = Induction::default();
        for &header in loops.headers() {
            let variables: Vec<_> = function.phis(header).filter_map(|phi| variable(function, &loops, phi)).collect();
            let runs_every_time =
                |&block: &BlockId| loops.latches(&cfg, header).all(|latch| dominators.dominates(block, latch));
            let tests = loops.own_blocks(header).filter_map(|block| exit_test(function, &loops, block, &variables));
            induction.tests[header] = tests.into_iter().find(|test| runs_every_time(&test.block));
            let mut checks =
                loops.own_blocks(header).filter(|&block| checks_bounds(function, &loops, block, &variables));
            induction.walks_list[header] = checks.any(|block| runs_every_time(&block));

            let truncated: Vec<_> =
                function.phis(header).filter_map(|phi| truncated::variable(function, &loops, phi)).collect();
            let counters = [&variables[..], &truncated].concat();
            let in_32_bits = |block: BlockId| {
                truncated::trip_count(function, &loops, block, &counters).filter(|_| runs_every_time(&block))
            };
            let exactly = induction.tests[header].and_then(|test| count_trips(test, exact_numbers(test.bound)));
            induction.trip_counts[header] = exactly.or_else(|| loops.own_blocks(header).find_map(in_32_bits));
            induction.variables[header] = variables;
            induction.truncated[header] = truncated;
        }
        induction
    }
}

impl Induction {
    pub fn variables(&self, header: BlockId) -> &[InductionVariable] {
        &self.variables[header]
    }

    pub fn exit_test(&self, header: BlockId) -> Option<ExitTest> {
        self.tests[header]
    }

    /// Whether every iteration checks an induction variable, plus an invariant, against a list's invariant length, and
    /// leaves if it is out of bounds. Such a loop has at most as many iterations as that list has items.
    pub fn walks_list(&self, header: BlockId) -> bool {
        self.walks_list[header]
    }

    /// How often the loop goes back to its header before its exit test fails, if that is a constant. The loop may
    /// leave sooner by another exit.
    pub fn trip_count(&self, header: BlockId) -> Option<u64> {
        self.trip_counts[header]
    }

    /// All that an integer phi of a loop's header can be, given the range that it starts in, if the loop is counted.
    pub(super) fn range_of_counter(&self, header: BlockId, phi: SsaId, start: Range) -> Option<Range> {
        let trips = i64::try_from(self.trip_count(header)?).ok()?;
        let sweep = |variables: &[InductionVariable]| {
            let distance = variables.iter().find(|variable| variable.phi == phi)?.step.checked_mul(trips)?;
            Range::apply(Op::Add, start, Range { low: distance.min(0), high: distance.max(0) })
        };
        let never_wraps = |range: &Range| range.is_within(Range::with_bits_of(u32::MAX.into()));
        sweep(&self.variables[header]).or_else(|| sweep(&self.truncated[header]).filter(never_wraps))
    }
}

/// The numbers on which the arithmetic of a counter with this bound is exact.
fn exact_numbers(bound: Atom) -> RangeInclusive<i64> {
    let limit = if bound.as_int().is_some() { i64::MAX } else { Type::WHOLE_LIMIT as i64 };
    -limit..=limit
}

/// The trip count that a test gives, if both the counter and what is compared stay `exact` up to the last iteration.
fn count_trips(test: ExitTest, exact: RangeInclusive<i64>) -> Option<u64> {
    let ExitTest { variable, offset, relation, bound, .. } = test;
    let step = i128::from(variable.step);
    let start = i128::from(variable.start.as_whole()?);
    let first = start + i128::from(offset);
    // Counting down is counting up with every sign changed.
    let distance = (i128::from(bound.as_whole()?) - first) * step.signum();
    let relation = if step < 0 { relation.swapped()? } else { relation };
    let trips = match relation {
        Op::Lt => (distance.max(0) + step.abs() - 1) / step.abs(),
        Op::Le => (distance.max(-1) + step.abs()) / step.abs(),
        Op::Ne if distance >= 0 && distance % step == 0 => distance / step.abs(),
        _ => return None,
    };
    let is_exact = |number: i128| i64::try_from(number).is_ok_and(|number| exact.contains(&number));
    [start, first, start + trips * step, first + trips * step].into_iter().all(is_exact).then_some(trips as u64)
}

/// The one input that a header's phi has from inside its loop, and the one from outside.
fn next_and_start(function: &Function, loops: &Loops, phi: StmtId) -> Option<(Atom, Atom)> {
    let header = function.block_of(phi);
    let inputs = function[phi].as_phi()?;
    let sole_input = |from_inside: bool| {
        let on_side = inputs.iter().filter(|&&(from, _)| loops.contains(header, from) == from_inside);
        let mut values = on_side.map(|&(_, input)| function.copy_source(input));
        values.next().filter(|&first| values.all(|other| other == first))
    };
    sole_input(true).zip(sole_input(false))
}

fn variable(function: &Function, loops: &Loops, phi: StmtId) -> Option<InductionVariable> {
    let (next, start) = next_and_start(function, loops, phi)?;
    let (base, step) = function.offset_of(next)?;
    let phi = function.def(phi).id;
    (function.copy_source(base) == phi.into() && step != 0).then_some(InductionVariable { phi, start, step })
}

fn is_invariant(function: &Function, loops: &Loops, header: BlockId, atom: Atom) -> bool {
    atom.as_value().is_none_or(|value| !loops.contains(header, function.home(value)))
}

/// If a block may leave its loop, the comparison on which it stays. `below` counts as `lt` if the operands `are_natural`.
fn relation_to_go_on(function: &Function, loops: &Loops, block: BlockId, are_natural: bool) -> Option<(Op, [Atom; 2])> {
    let header = loops.innermost(block)?;
    let Statement::Branch(condition, targets) = function[function.terminator(block)] else { return None };
    let (op, &[left, right]) = function.made_by(condition)? else { return None };
    let op = if op == Op::Below && are_natural { Op::Lt } else { op };
    let relation = match targets.map(|target| loops.contains(header, target)) {
        [true, false] => op,
        [false, true] => op.negated()?,
        _ => return None,
    };
    Some((relation, [left, right]))
}

fn exit_test(function: &Function, loops: &Loops, block: BlockId, variables: &[InductionVariable]) -> Option<ExitTest> {
    let header = loops.innermost(block)?;
    let (relation, [left, right]) = relation_to_go_on(function, loops, block, false)?;
    let is_invariant = |atom: Atom| is_invariant(function, loops, header, atom);
    let swapped = relation.swapped()?;
    let (counter, relation, bound) = if is_invariant(right) { (left, relation, right) } else { (right, swapped, left) };
    let counter = function.copy_source(counter);
    let (base, offset) = function.offset_of(counter).unwrap_or((counter, 0));
    let variable = *variables.iter().find(|variable| function.copy_source(base) == variable.phi.into())?;
    is_invariant(bound).then_some(ExitTest { block, variable, offset, relation, bound })
}

fn checks_bounds(function: &Function, loops: &Loops, block: BlockId, variables: &[InductionVariable]) -> bool {
    let Some(header) = loops.innermost(block) else { return false };
    let Statement::Branch(condition, [_, if_outside]) = function[function.terminator(block)] else { return false };
    let Some((Op::Below, &[index, length])) = function.made_by(condition) else { return false };
    let is_invariant = |atom: Atom| is_invariant(function, loops, header, atom);
    let without_invariant = |&sum: &Atom| match function.made_by(sum)? {
        (Op::Add, &[invariant, rest] | &[rest, invariant]) | (Op::Sub, &[rest, invariant])
            if is_invariant(invariant) =>
        {
            Some(rest)
        }
        _ => None,
    };
    // A small step cannot wrap around to an index that has been seen.
    let is_counter =
        |term: Atom| variables.iter().any(|variable| term == variable.phi.into() && variable.step.abs() < 1 << 32);
    !loops.contains(header, if_outside)
        && is_invariant(length)
        && matches!(function.made_by(length), Some((Op::ListLen, _)))
        && std::iter::successors(Some(index), without_invariant).any(is_counter)
}
