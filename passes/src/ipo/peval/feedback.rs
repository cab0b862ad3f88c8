//! What the attempts at one function have learnt. An attempt that exceeds a budget is dropped, and the next does less.

use indexmap::IndexMap;
use irtool_ir::FuncId;
use irtool_ir::analysis::Node;
use rustc_hash::{FxHashMap, FxHashSet};

use super::evaluator::Evaluator;
use super::slices::{Slice, SliceKind};
use super::versions::KeyValue;

#[derive(Default)]
pub struct Feedback {
    /// The values and variables that an index into static data has been computed from.
    pub indices: Slice,
    /// The values and variables that have taken too many different values to have a version for each.
    pub generalized: Slice,
    /// The callees that have grown too large when unfolded.
    pub not_unfolded: FxHashSet<FuncId>,
}

impl Feedback {
    /// Whether each constant that this value or variable takes deserves a version of its own.
    pub fn is_key(&self, node: Node) -> bool {
        self.indices.contains(&node) && !self.generalized.contains(&node)
    }
}

/// The likeliest reason why an attempt was over budget.
#[derive(Clone, Copy)]
pub enum BlowUpCause {
    KeyValue(Node),
    Callee(FuncId),
}

impl Evaluator<'_> {
    /// Rules out, for later attempts, what most likely made this one too large. It is None if there is no candidate.
    pub fn rule_out_likeliest_cause(&mut self) -> Option<BlowUpCause> {
        let costliest_callee = self.costliest_callee();
        let unfoldings = costliest_callee.map_or(0, |(_, unfoldings)| unfoldings);
        // A callee is unfolded anew for each value of a key, so the key is to blame if it explains half of that.
        if let Some((node, distinct_values)) = self.most_varied_key()
            && 2 * distinct_values >= unfoldings
        {
            self.facts.slicer.extend(&mut self.feedback.generalized, node, SliceKind::Full, self.bodies);
            return Some(BlowUpCause::KeyValue(node));
        }
        let (callee, _) = costliest_callee?;
        self.feedback.not_unfolded.insert(callee);
        Some(BlowUpCause::Callee(callee))
    }

    /// The callee whose unfoldings have the most statements in all, and how often it was unfolded.
    fn costliest_callee(&self) -> Option<(FuncId, usize)> {
        let mut unfoldings: FxHashMap<FuncId, usize> = FxHashMap::default();
        for context in self.contexts.iter().filter(|context| context.call.is_some()) {
            *unfoldings.entry(context.function).or_default() += 1;
        }
        unfoldings.into_iter().max_by_key(|&(callee, count)| (count * self.bodies[callee].size(), callee))
    }

    /// At the merge point with the most versions, the key with the most distinct values, and how many it has.
    fn most_varied_key(&self) -> Option<(Node, usize)> {
        let merge_point = self.merge_points.values().max_by_key(|merge_point| merge_point.versions.len())?;
        let mut seen: FxHashSet<KeyValue> = FxHashSet::default();
        let mut counts: IndexMap<Node, usize> = IndexMap::new();
        for &key_value in merge_point.versions.iter().flat_map(|&id| &self.versions[id].key.values) {
            if seen.insert(key_value) {
                *counts.entry(key_value.node).or_default() += 1;
            }
        }
        counts.into_iter().filter(|&(_, count)| count > 1).max_by_key(|&(_, count)| count)
    }
}
