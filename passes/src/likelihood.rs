//! How likely each branch is to go either way, and so how often each block runs.
//!
//! A profile decides where there is one. Elsewhere the guesses are Ball and Larus's (1993): a loop goes on, and a value
//! is seldom equal to a constant. Before those, a cold block and a trap are hardly ever reached.

use cranelift_entity::SecondaryMap;
use irtool_ir::analysis::{Cfg, Loops};
use irtool_ir::{Atom, BlockId, Function, Op, Scope, Statement};

const HARDLY_EVER: f64 = 0.001;
const SELDOM: f64 = 0.125;

/// How many rounds a loop is taken to make.
pub const ROUNDS: f64 = 1.0 / SELDOM;

pub struct Likelihood {
    /// Of a branch going to its first target.
    chances: SecondaryMap<BlockId, f64>,
    /// For each run of the function.
    frequencies: SecondaryMap<BlockId, f64>,
}

impl Likelihood {
    pub fn new(scope: Scope<'_>, cfg: &Cfg, loops: &Loops) -> Likelihood {
        let function = scope.function;
        let mut likelihood = Likelihood { chances: SecondaryMap::new(), frequencies: SecondaryMap::new() };
        likelihood.frequencies[function.entry()] = 1.0;
        for &block in cfg.order() {
            if loops.is_header(block) {
                likelihood.frequencies[block] = (likelihood.frequencies[block] * ROUNDS).min(f64::MAX);
            }
            if let Statement::Branch(condition, targets) = function[function.terminator(block)] {
                let guess = || guess(function, loops, block, condition, targets);
                likelihood.chances[block] = measured(scope, cfg, block, targets).unwrap_or_else(guess);
            }
            for next in function.distinct_successors(block).into_iter().filter(|&next| !cfg.is_back_edge(block, next)) {
                likelihood.frequencies[next] += likelihood.of_edge(function, block, next);
            }
        }
        likelihood
    }

    pub fn frequency(&self, block: BlockId) -> f64 {
        self.frequencies[block]
    }

    /// That a block goes on to one of its successors.
    pub fn chance(&self, function: &Function, from: BlockId, to: BlockId) -> f64 {
        match &function[function.terminator(from)] {
            &Statement::Branch(_, [yes, no]) if yes != no => {
                if to == yes {
                    self.chances[from]
                } else {
                    1.0 - self.chances[from]
                }
            }
            Statement::Switch(_, targets) => 1.0 / targets.len() as f64,
            _ => 1.0,
        }
    }

    /// How often an edge is taken.
    pub fn of_edge(&self, function: &Function, from: BlockId, to: BlockId) -> f64 {
        self.frequencies[from] * self.chance(function, from, to)
    }
}

/// From the count of a target that only this branch leads to. All of an inlined primitive has its call's count, which says nothing.
fn measured(Scope { symbols, function }: Scope<'_>, cfg: &Cfg, block: BlockId, targets: [BlockId; 2]) -> Option<f64> {
    let own = function.location(function.terminator(block))?;
    let total = symbols.locations[own].runs.filter(|&runs| runs > 0)?;
    let share = |target: BlockId| {
        let location = function.location(function.first_after_phis(target)).filter(|&location| location != own)?;
        let runs =
            symbols.locations[location].runs.filter(|&runs| runs <= total && cfg.predecessors(target).len() == 1)?;
        Some((runs as f64 / total as f64).clamp(HARDLY_EVER, 1.0 - HARDLY_EVER))
    };
    share(targets[0]).or_else(|| Some(1.0 - share(targets[1])?))
}

fn guess(function: &Function, loops: &Loops, block: BlockId, condition: Atom, targets: [BlockId; 2]) -> f64 {
    let is_rare =
        |target| function.is_cold(target) || matches!(function[function.terminator(target)], Statement::Trap(_));
    let leaves = |target| loops.innermost(block).is_some_and(|header| !loops.contains(header, target));
    let is_equal = match function.made_by(condition) {
        Some((op @ (Op::Eq | Op::Same | Op::Ne), [_, Atom::Const(_)] | [Atom::Const(_), _])) => {
            [op != Op::Ne, op == Op::Ne]
        }
        _ => [false; 2],
    };
    let signs = [(targets.map(is_rare), HARDLY_EVER), (targets.map(leaves), SELDOM), (is_equal, SELDOM)];
    let telling = signs.into_iter().find(|([yes, no], _)| yes != no);
    telling.map_or(0.5, |([is_first, _], chance)| if is_first { chance } else { 1.0 - chance })
}
