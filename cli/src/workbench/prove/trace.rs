//! The trace of a function: all that its callers and its host can observe, as formulas of its inputs.
//!
//! A trace is a sequence of *events*: prints, calls, writes to the heap, and last a return or a trap. Each event has the
//! condition under which it happens, and its position in the sequence. Two functions are equivalent if no position has
//! different events, and the solver looks for such a position.
//!
//! Whatever a function learns from outside, such as the result of a call, is an uninterpreted function of the position.
//! That is sound, because up to their first difference both functions have done the same, and so are told the same.

use std::collections::{BTreeMap, BTreeSet};

use irtool_ir::FuncId;
use irtool_runtime::formulas::{Sort, Symbolic, Term, Terms};
use rustc_hash::FxHashSet;

use super::memory::InitialByte;

#[derive(PartialEq, Eq, Hash)]
pub struct Event {
    /// What kind of event it is. Events of one label have equally many values.
    pub label: String,
    pub guard: Term,
    pub position: Term,
    pub values: Vec<Symbolic>,
}

/// A call of an extern, whose result a counterexample must supply.
pub struct ExternCall {
    pub name: String,
    pub guard: Term,
    pub result: Symbolic,
}

#[derive(Default)]
pub struct Trace {
    pub events: Vec<Event>,
    /// The conditions under which the function reaches its end.
    pub endings: Vec<Term>,
    /// The conditions under which a run goes beyond the bound on loops and recursion.
    pub overruns: Vec<Term>,
    /// The conditions under which a claim is false.
    pub false_claims: Vec<Term>,
    pub extern_calls: Vec<ExternCall>,
    pub initial_bytes: Vec<InitialByte>,
    /// The functions that events stand for. A proof holds only if these are equivalent too.
    pub callees: BTreeSet<FuncId>,
}

/// The event that a run has at some position, if it has one of some label.
struct Selected {
    happens: Term,
    values: Vec<Symbolic>,
}

impl Trace {
    /// Every term that the function's behaviour depends on.
    pub fn roots(&self) -> Vec<Term> {
        let of_events =
            self.events.iter().flat_map(|event| event.values.iter().flat_map(Symbolic::terms).chain([event.guard]));
        of_events.chain(self.false_claims.iter().copied()).collect()
    }

    /// The condition that a proof covers a run: it stays within the bound, and its claims hold.
    pub fn covers(&self, terms: &Terms) -> Term {
        terms.not(terms.any(self.overruns.iter().chain(&self.false_claims).copied()))
    }

    /// The condition that a run of this function is covered, and that `after` does something else.
    pub fn differs_from(&self, after: &Trace, terms: &Terms) -> Term {
        let position = terms.unknown(Sort::Count, "the position of the difference", &[]);
        let own_claims: FxHashSet<&Term> = self.false_claims.iter().collect();
        let mut differences: Vec<Term> =
            after.false_claims.iter().copied().filter(|claim| !own_claims.contains(claim)).collect();

        let candidates = after.events_not_in(self);
        for (label, events) in self.events_not_in(after) {
            let expected = select(&events, position, terms);
            let found = select(candidates.get(label).map_or(&[], Vec::as_slice), position, terms);
            let are_identical = expected.values.iter().zip(&found.values).map(|(a, b)| terms.identical(a, b));
            let agree = terms.and(found.happens, terms.all(are_identical));
            differences.push(terms.and(expected.happens, terms.not(agree)));
        }
        terms.and(self.covers(terms), terms.any(differences))
    }

    /// An event that both traces have needs no solver. The others are grouped by their labels.
    fn events_not_in(&self, other: &Trace) -> BTreeMap<&str, Vec<&Event>> {
        let shared: FxHashSet<&Event> = other.events.iter().collect();
        let mut by_label: BTreeMap<&str, Vec<&Event>> = BTreeMap::new();
        for event in self.events.iter().filter(|event| !shared.contains(event)) {
            by_label.entry(&event.label).or_default().push(event);
        }
        by_label
    }
}

fn select(events: &[&Event], position: Term, terms: &Terms) -> Selected {
    let mut selected = Selected { happens: Term::FALSE, values: Vec::new() };
    for event in events {
        let is_here = terms.and(event.guard, terms.equal(event.position, position));
        selected.happens = terms.or(selected.happens, is_here);
        selected.values.resize(event.values.len(), Symbolic::default());
        for (chosen, value) in selected.values.iter_mut().zip(&event.values) {
            *chosen = terms.choose(is_here, value, chosen);
        }
    }
    selected
}
