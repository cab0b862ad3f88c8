//! Induction variables and trip counts.
//!
//! A basic induction variable is a phi in a loop's header that gains the same whole constant in each iteration. It may
//! be an integer or a double. A loop is counted if every iteration compares such a variable with a loop-invariant
//! bound, and leaves when the comparison fails.

use cranelift_entity::SecondaryMap;

use super::{Analyses, Analysis, Cfg, Dominators, Loops};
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
            induction.variables[header] = variables;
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
        let ExitTest { variable, offset, relation, bound, .. } = self.exit_test(header)?;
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
        let limit = if bound.as_int().is_some() { i128::from(i64::MAX) } else { Type::WHOLE_LIMIT as i128 };
        // Both the counter and what is compared must be exact, from the first iteration to the last.
        let stays_exact = [start, first].iter().all(|from| from.abs() <= limit && (from + trips * step).abs() <= limit);
        stays_exact.then_some(trips as u64)
    }
}

fn variable(function: &Function, loops: &Loops, phi: StmtId) -> Option<InductionVariable> {
    let header = function.block_of(phi);
    let inputs = function[phi].as_phi()?;
    let sole_input = |from_inside: bool| {
        let on_side = inputs.iter().filter(|&&(from, _)| loops.contains(header, from) == from_inside);
        let mut values = on_side.map(|&(_, input)| function.copy_source(input));
        values.next().filter(|&first| values.all(|other| other == first))
    };
    let phi = function.def(phi).id;
    let (base, step) = function.offset_of(sole_input(true)?)?;
    let is_step = function.copy_source(base) == phi.into() && step != 0;
    Some(InductionVariable { phi, start: sole_input(false)?, step }).filter(|_| is_step)
}

fn exit_test(function: &Function, loops: &Loops, block: BlockId, variables: &[InductionVariable]) -> Option<ExitTest> {
    let header = loops.innermost(block)?;
    let Statement::Branch(condition, targets) = function[function.terminator(block)] else { return None };
    let (op, &[left, right]) = function.made_by(condition)? else { return None };
    let relation = match targets.map(|target| loops.contains(header, target)) {
        [true, false] => op,
        [false, true] => op.negated()?,
        _ => return None,
    };
    let is_invariant = |atom: Atom| atom.as_value().is_none_or(|value| !loops.contains(header, function.home(value)));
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
    let is_invariant = |atom: Atom| atom.as_value().is_none_or(|value| !loops.contains(header, function.home(value)));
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
