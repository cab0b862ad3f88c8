//! The calls that are unfolded, and which are worth it.

use indexmap::IndexSet;
use irtool_ir::{FuncId, Function};
use rustc_hash::FxBuildHasher;

use super::code::Site;
use super::evaluator::Evaluator;
use super::heap::{Heap, Known};
use super::lessons::Overflow;
use super::versions::Clue;

/// An index among the calls. The function that is being evaluated has 0.
pub type CallId = usize;

const MAX_DEPTH: usize = 128;

/// A callee this small is unfolded for the sake of any constant, and one this modest if that decides a test.
const SMALL: usize = 24;
const MODEST: usize = 160;

/// The part of a shadow frame that is the same on every path.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Call {
    pub function: FuncId,
    pub site: Option<Site>,
    /// What a recursive function is given.
    pub arguments: Vec<Option<Clue>>,
}

pub type Calls = IndexSet<Call, FxBuildHasher>;

impl<'a> Evaluator<'a> {
    pub fn body(&self, call: CallId) -> &'a Function {
        &self.bodies[self.calls[call].function]
    }

    /// A site, and then that of each call around it.
    pub fn stack(&self, site: Site) -> impl Iterator<Item = Site> {
        std::iter::successors(Some(site), |site| self.calls[site.call].site)
    }

    /// The shadow frame to push, or None if the call stays.
    pub fn unfold(
        &mut self,
        site: Site,
        callee: FuncId,
        arguments: &[Known],
        heap: &Heap,
    ) -> Result<Option<CallId>, Overflow> {
        if !self.is_worth_unfolding(site, callee, arguments) {
            return Ok(None);
        }
        let mut call = Call { function: callee, site: Some(site), arguments: Vec::new() };
        if self.survey.calls.is_recursive(callee) {
            call.arguments = arguments.iter().map(|&known| Clue::of(known, heap)).collect();
            let around = self.stack(site).map(|outer| &self.calls[outer.call]);
            if around.filter(|outer| outer.function == callee).any(|outer| !self.makes_progress(outer, &call)) {
                return Ok(None);
            }
        }
        if self.stack(site).count() >= MAX_DEPTH {
            return Err(Overflow);
        }
        Ok(Some(self.calls.insert_full(call).0))
    }

    fn is_worth_unfolding(&self, site: Site, callee: FuncId, arguments: &[Known]) -> bool {
        let (caller, survey, size) = (self.body(site.call), self.survey, self.bodies[callee].size());
        let is_recursive = survey.calls.is_recursive(callee);
        let constants = || {
            let params = survey.flows.params(callee).iter().zip(arguments);
            params.filter_map(|(&param, &known)| Some((param, known.as_atom()?.as_const()?)))
        };
        match () {
            () if size > self.limits.size || self.lessons.kept.contains(&callee) => false,
            () if self.symbols.funcs[callee].inline && !is_recursive => true,
            () if !is_recursive
                && size <= MODEST
                && constants().count() == arguments.len()
                && !arguments.is_empty() =>
            {
                true
            }
            () if caller.is_cold(caller.block_of(site.id)) => false,
            () if arguments.iter().any(|known| known.as_object().is_some()) => true,
            () if constants().any(|(param, constant)| survey.is_pattern(param, constant)) => true,
            () if is_recursive => false,
            () if survey.makes(&caller[site.id]) => true,
            () => constants().any(|(param, _)| size <= if survey.deciding.contains(&param) { MODEST } else { SMALL }),
        }
    }

    /// Whether a recursive call has moved on through static data, of which there is only so much.
    fn makes_progress(&self, outer: &Call, inner: &Call) -> bool {
        let params = self.survey.flows.params(inner.function).iter();
        params.zip(outer.arguments.iter().zip(&inner.arguments)).any(|(&param, (old, &new))| match new {
            _ if *old == new => false,
            Some(Clue::Const(constant)) => self.lessons.steers(param) || self.survey.is_pattern(param, constant),
            other => other.is_some(),
        })
    }
}
