//! What the attempts at one function have shown. One that outgrows a budget is dropped, and the next does less.

use irtool_ir::FuncId;
use rustc_hash::{FxHashMap, FxHashSet};

use super::evaluator::Evaluator;
use super::slices::{Reach, Slice};
use irtool_ir::analysis::Node;

/// An attempt has outgrown a budget.
pub struct Overflow;

#[derive(Default)]
pub struct Lessons {
    /// What has led to an index into static data.
    pub indices: Slice,
    /// What has taken too many values to have a version for each.
    pub merged: Slice,
    /// The callees that have grown too large when unfolded.
    pub kept: FxHashSet<FuncId>,
}

impl Lessons {
    pub fn steers(&self, fact: Node) -> bool {
        self.indices.contains(&fact) && !self.merged.contains(&fact)
    }
}

#[derive(Clone, Copy)]
pub enum Culprit {
    Value(Node),
    Callee(FuncId),
}

impl Evaluator<'_> {
    /// The steering value with the most values at the place with the most versions, and how many it has.
    fn most_varied(&self) -> Option<(Node, usize)> {
        let crowded = self.meetings.values().max_by_key(|meeting| meeting.versions.len())?;
        let mut seen = FxHashSet::default();
        let mut counts = indexmap::IndexMap::<Node, usize>::new();
        for &(fact, clue) in crowded.versions.iter().flat_map(|&id| &self.versions[id].key.steering) {
            *counts.entry(fact).or_default() += usize::from(seen.insert((fact, clue)));
        }
        counts.into_iter().filter(|count| count.1 > 1).max_by_key(|count| count.1)
    }

    /// Rules out what most likely made this attempt too large. None if there is nothing left to rule out.
    pub fn learn(&mut self) -> Option<Culprit> {
        let mut copies: FxHashMap<FuncId, usize> = FxHashMap::default();
        self.calls.iter().skip(1).for_each(|call| *copies.entry(call.function).or_default() += 1);
        let heaviest = copies.into_iter().max_by_key(|&(callee, count)| (count * self.bodies[callee].size(), callee));
        let varied = self.most_varied().filter(|varied| heaviest.is_none_or(|(_, count)| 2 * varied.1 >= count));
        if let Some((fact, _)) = varied {
            self.survey.flows.extend(&mut self.lessons.merged, fact, Reach::Partly, self.bodies);
            return Some(Culprit::Value(fact));
        }
        self.lessons.kept.insert(heaviest?.0);
        heaviest.map(|(callee, _)| Culprit::Callee(callee))
    }
}
