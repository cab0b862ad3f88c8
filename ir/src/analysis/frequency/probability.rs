//! Branch probabilities.
//!
//! A profile decides where there is one. Elsewhere the heuristics are those of Ball and Larus (1993), in this order: a
//! cold block or a trap is hardly ever reached, a loop goes on, and a value is seldom equal to a constant.

use crate::analysis::{Cfg, Loops};
use crate::{Atom, BlockId, Function, Op, Scope, Statement, StmtId};

const HARDLY_EVER: f64 = 0.001;
pub const SELDOM: f64 = 0.125;

/// The probability that a block's `branch` goes to its first target.
pub fn of_branch(scope: Scope<'_>, cfg: &Cfg, loops: &Loops, block: BlockId) -> Option<f64> {
    let Statement::Branch(condition, targets) = scope.function[scope.function.terminator(block)] else { return None };
    let guess = || guess(scope.function, loops, block, condition, targets);
    Some(measured(scope, cfg, block, targets).unwrap_or_else(guess))
}

/// Whether a statement allocates an object, or fills one that its block defines. A pass may have moved such a statement
/// to where the object escapes, and its count is then still that of its old place.
fn builds_object(function: &Function, id: StmtId) -> bool {
    match function[id].as_op() {
        Some((Op::New | Op::ListNew, _)) => true,
        Some((Op::Set | Op::ListPush, &[Atom::Value(holder), ..])) => function.home(holder) == function.block_of(id),
        _ => false,
    }
}

/// Reads the probability from the count of a target that only this branch leads to.
fn measured(Scope { symbols, function }: Scope<'_>, cfg: &Cfg, block: BlockId, targets: [BlockId; 2]) -> Option<f64> {
    let own = function.location(function.terminator(block))?;
    let total = symbols.locations[own].runs.filter(|&runs| runs > 0)?;
    let share = |target: BlockId| {
        let first = function.statements(target).find(|&id| !function[id].is_phi() && !builds_object(function, id))?;
        // All of an inlined primitive has the location of its call, whose count says nothing about its branches.
        let location = function.location(first).filter(|&location| location != own)?;
        let runs = symbols.locations[location].runs?;
        let is_telling = runs <= total && cfg.predecessors(target).len() == 1;
        is_telling.then(|| (runs as f64 / total as f64).clamp(HARDLY_EVER, 1.0 - HARDLY_EVER))
    };
    share(targets[0]).or_else(|| Some(1.0 - share(targets[1])?))
}

fn guess(function: &Function, loops: &Loops, block: BlockId, condition: Atom, targets: [BlockId; 2]) -> f64 {
    let is_rare =
        |target| function.is_cold(target) || matches!(function[function.terminator(target)], Statement::Trap(_));
    let leaves_loop = |target| loops.innermost(block).is_some_and(|header| !loops.contains(header, target));
    let means_equal = match function.made_by(condition) {
        Some((Op::Eq | Op::Same, [_, Atom::Const(_)] | [Atom::Const(_), _])) => [true, false],
        Some((Op::Ne, [_, Atom::Const(_)] | [Atom::Const(_), _])) => [false, true],
        _ => [false, false],
    };
    let heuristics = [(targets.map(is_rare), HARDLY_EVER), (targets.map(leaves_loop), SELDOM), (means_equal, SELDOM)];
    for (is_unlikely, probability) in heuristics {
        match is_unlikely {
            [true, false] => return probability,
            [false, true] => return 1.0 - probability,
            _ => {}
        }
    }
    0.5
}
