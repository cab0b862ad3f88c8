//! Value range analysis, of integers and of doubles that are whole.
//!
//! A range for a double says more than its bounds: the double is a whole number, is not -0, and is small enough for
//! arithmetic on it to be exact. A double of which that cannot be shown has no range.
//!
//! The analysis walks the dominator tree with a scoped table, in which a branch narrows the ranges of the values that
//! it compares. The phis of loop headers start optimistically, with the ranges that enter the loop. The walk is
//! repeated, widening those ranges until the back edges stay within them, and then once more to narrow them again
//! (Cousot and Cousot, 1977). That is how the counter of `i = 0; while i < 100` gets the range [0, 100]. The
//! trip count of a loop bounds its counters too.

mod interval;
mod walk;

use cranelift_entity::SecondaryMap;
pub use interval::Range;
use rustc_hash::FxHashMap;
use walk::{Assumptions, Walk};

use super::{Analyses, Analysis, Cfg, Dominators, Induction};
use crate::{Atom, Function, Op, SsaId, StmtId};

/// If the phis have not settled after this many walks, they are given the ranges of their types.
const MAX_WALKS: usize = 10;

#[derive(Default)]
pub struct Ranges {
    of_values: SecondaryMap<SsaId, Option<Range>>,
    /// The operands whose range at their statement is narrower than where they are defined.
    of_uses: FxHashMap<(StmtId, SsaId), Range>,
    decided: SecondaryMap<SsaId, Option<bool>>,
}

impl Analysis for Ranges {
    fn compute(function: &Function, analyses: &mut Analyses) -> Ranges {
        let cfg = analyses.get::<Cfg>(function);
        let dominators = analyses.get::<Dominators>(function);
        // A mask hides a counter from the widening, and so does a test with `ne`.
        let induction = function.uses(Op::BitAnd).then(|| analyses.get::<Induction>(function));
        let mut assumptions = Assumptions::new(induction);
        let mut settled = None;
        for _ in 0..MAX_WALKS {
            let walk = Walk::run(function, &cfg, &dominators, &mut assumptions);
            let holds = assumptions.cover(&walk);
            if let Some(wider) = settled {
                return if holds { walk.finish() } else { Walk::finish(wider) };
            }
            if !holds {
                assumptions.widen(&walk);
            } else if assumptions.narrow(&walk) {
                settled = Some(walk);
            } else {
                return walk.finish();
            }
        }
        settled.unwrap_or_else(|| Walk::run(function, &cfg, &dominators, &mut Assumptions::pessimistic())).finish()
    }
}

impl Ranges {
    /// The range that an operand has wherever it is used. A value that is newer than the analysis has that of its type.
    pub fn of(&self, function: &Function, atom: Atom) -> Option<Range> {
        match atom {
            Atom::Value(value) => self.of_values[value].or_else(|| Range::of_type(function.type_of(value))),
            _ => atom.as_whole().map(Range::single),
        }
    }

    /// The range that an operand has at one statement that uses it, which the branches on the way may have narrowed.
    pub fn at(&self, function: &Function, user: StmtId, atom: Atom) -> Option<Range> {
        let narrowed = atom.as_value().and_then(|value| self.of_uses.get(&(user, value)));
        narrowed.copied().or_else(|| self.of(function, atom))
    }

    /// The result of a comparison or a type test, if ranges decide it.
    pub fn decide(&self, condition: SsaId) -> Option<bool> {
        self.decided[condition]
    }
}
