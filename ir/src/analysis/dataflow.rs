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
            let (before, after) = (cfg.predecessors(block), function.successors(block));
            let (sources, sinks) = if D::BACKWARD { (after, before) } else { (before, after) };
            let mut arriving = sources.iter().filter_map(|&source| solution.leaving[source].as_ref());
            let mut fact = arriving.next().cloned().unwrap_or_else(|| problem.boundary());
            arriving.for_each(|other| problem.join(&mut fact, other));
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
                pending.extend(sinks.iter().filter_map(|&sink| cfg.rank(sink)));
            }
        }
        solution
    }

    pub fn entering(&self, block: BlockId) -> Option<&Fact> {
        self.entering[block].as_ref()
    }

    pub fn leaving(&self, block: BlockId) -> Option<&Fact> {
        self.leaving[block].as_ref()
    }
}
