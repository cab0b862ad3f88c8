//! A solver for any monotone dataflow problem over one function.
//!
//! Here is the whole of an analysis that finds where a function may already have printed:
//!
//! ```
//! use irtool_ir::analysis::{Cfg, Dataflow, Solution};
//! use irtool_ir::{Function, Op, StmtId, text};
//!
//! struct HasPrinted;
//!
//! impl Dataflow for HasPrinted {
//!     type Fact = bool;
//!     fn boundary(&self) -> bool { false }
//!     fn join(&self, fact: &mut bool, other: &bool) { *fact |= other }
//!     fn transfer(&self, function: &Function, id: StmtId, fact: &mut bool) {
//!         *fact |= matches!(function[id].as_op(), Some((Op::Print, _)));
//!     }
//! }
//!
//! let module = text::parse("func @main() -> unit {\n jump again\nagain:\n %0: unit = print 1\n jump again\n}").unwrap();
//! let function = &module.bodies[module.main().unwrap()];
//! let solution = Solution::of(&HasPrinted, function, &Cfg::new(function));
//! let before: Vec<bool> = function.blocks().map(|block| solution.entering(block) == Some(&true)).collect();
//! assert_eq!(before, [false, true]);
//! ```

use std::collections::BTreeSet;

use cranelift_entity::SecondaryMap;

use super::Cfg;
use crate::{BlockId, Function, StmtId};

pub trait Dataflow {
    type Fact: Clone + PartialEq;

    /// Whether facts flow from the exits towards the entry.
    const BACKWARD: bool = false;

    /// The fact at the entry, or going backward at each exit.
    fn boundary(&self) -> Self::Fact;

    /// Where paths meet. A path that no fact has come along yet is left out, so no top element is needed.
    fn join(&self, fact: &mut Self::Fact, other: &Self::Fact);

    /// Takes a fact across one statement, in the direction of the flow.
    fn transfer(&self, function: &Function, id: StmtId, fact: &mut Self::Fact);

    /// Takes a fact along the edge from a block to its successor, or against that edge if the flow is backward. This
    /// is where an analysis learns from a branch. It returns None if the fact does not change.
    fn edge(&self, _function: &Function, _from: BlockId, _to: BlockId, _fact: &Self::Fact) -> Option<Self::Fact> {
        None
    }

    /// Called at each block where a cycle closes, with the fact that the block had before. A lattice of infinite
    /// height must make `fact` cover `previous` here, in a way that can change it only finitely often.
    fn widen(&self, _fact: &mut Self::Fact, _previous: &Self::Fact) {}
}

/// The facts where the flow enters and leaves each reachable block.
pub struct Solution<Fact: Clone> {
    entering: SecondaryMap<BlockId, Option<Fact>>,
    leaving: SecondaryMap<BlockId, Option<Fact>>,
}

impl<Fact: Clone + PartialEq> Solution<Fact> {
    /// Going backward, an endless loop starts from the boundary too.
    pub fn of<D: Dataflow<Fact = Fact>>(problem: &D, function: &Function, cfg: &Cfg) -> Solution<Fact> {
        let mut solution = Solution { entering: SecondaryMap::new(), leaving: SecondaryMap::new() };
        let mut pending: BTreeSet<usize> = (0..cfg.order().len()).collect();
        // Always the earliest block in the direction of the flow, so that a loop settles before what follows it.
        while let Some(rank) = if D::BACKWARD { pending.pop_last() } else { pending.pop_first() } {
            let block = cfg.order()[rank];
            let mut fact = solution.arriving(problem, function, cfg, block).unwrap_or_else(|| problem.boundary());
            let closes_cycle = match D::BACKWARD {
                true => cfg.successors(block).iter().any(|&to| cfg.is_back_edge(block, to)),
                false => cfg.heads_cycle(block),
            };
            if let Some(previous) = solution.entering(block).filter(|_| closes_cycle) {
                problem.widen(&mut fact, previous);
            }
            if solution.entering[block].as_ref() == Some(&fact) {
                continue;
            }
            solution.entering[block] = Some(fact.clone());
            if D::BACKWARD {
                function.statements_backwards(block).for_each(|id| problem.transfer(function, id, &mut fact));
            } else {
                function.statements(block).for_each(|id| problem.transfer(function, id, &mut fact));
            }
            if solution.leaving[block].as_ref() != Some(&fact) {
                solution.leaving[block] = Some(fact);
                let sinks = if D::BACKWARD { cfg.predecessors(block) } else { cfg.successors(block) };
                pending.extend(sinks.iter().filter_map(|&sink| cfg.rank(sink)));
            }
        }
        solution
    }

    /// The join of the facts that have come to a block so far.
    fn arriving<D>(&self, problem: &D, function: &Function, cfg: &Cfg, block: BlockId) -> Option<Fact>
    where
        D: Dataflow<Fact = Fact>,
    {
        let mut joined: Option<Fact> = None;
        for &source in if D::BACKWARD { cfg.successors(block) } else { cfg.predecessors(block) } {
            let Some(leaving) = self.leaving(source) else { continue };
            let (from, to) = if D::BACKWARD { (block, source) } else { (source, block) };
            let refined = problem.edge(function, from, to, leaving);
            match &mut joined {
                Some(joined) => problem.join(joined, refined.as_ref().unwrap_or(leaving)),
                None => joined = Some(refined.unwrap_or_else(|| leaving.clone())),
            }
        }
        joined
    }

    pub fn entering(&self, block: BlockId) -> Option<&Fact> {
        self.entering[block].as_ref()
    }

    pub fn leaving(&self, block: BlockId) -> Option<&Fact> {
        self.leaving[block].as_ref()
    }
}
