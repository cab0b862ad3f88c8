//! Finds the variables, lists and arguments that a project uses for numbers.
//!
//! Types cannot tell: a new variable holds 0, so nearly every variable may hold a number. This analysis looks instead
//! at what the blocks store. It only guides the choice between two lowerings of one meaning, so it may err either way.

use irtool_ir::Type;
use rustc_hash::{FxHashMap, FxHashSet};

use super::literals::{Holder, Scope, Sink, each_node, sources};
use crate::scratch::project::{Input, Node, Project, Saved, walk};
use irtool_scratch_host::values::numeric;

#[derive(Default)]
pub struct Numbers {
    holders: FxHashSet<Holder>,
}

/// An input whose value is left in a holder.
#[derive(Clone, Copy)]
struct Store<'p> {
    scope: Scope,
    input: &'p Input,
    holder: Holder,
}

impl Numbers {
    pub fn new(project: &Project) -> Numbers {
        let mut pending: Vec<Store<'_>> = Vec::new();
        for (scope, node) in each_node(project) {
            for (name, input) in &node.inputs {
                if let Sink::Holder(holder) = Sink::of(project, scope.target, node, name) {
                    pending.push(Store { scope, input, holder });
                }
            }
        }
        let mut readers: FxHashMap<Holder, Vec<Store<'_>>> = FxHashMap::default();
        for &store in &pending {
            let Input::Reporter(reporter) = store.input else { continue };
            for source in walk(std::slice::from_ref(reporter)).flat_map(|node| sources(project, store.scope, node)) {
                readers.entry(source).or_default().push(store);
            }
        }

        // A saved value is mostly a leftover, unless nothing replaces it.
        let mut numbers = Numbers::default();
        let written: FxHashSet<Holder> = pending.iter().map(|store| store.holder).collect();
        for (index, datum) in project.data.iter().enumerate() {
            let saved = match &datum.saved {
                Saved::Variable(value) => Some(value),
                Saved::List(items) => items.first(),
            };
            if saved.and_then(numeric).is_some() && !written.contains(&Holder::Datum(index)) {
                numbers.holders.insert(Holder::Datum(index));
            }
        }
        while let Some(Store { scope, input, holder }) = pending.pop() {
            if !numbers.holders.contains(&holder) && numbers.is_likely(project, scope, input) {
                numbers.holders.insert(holder);
                pending.extend(readers.get(&holder).into_iter().flatten());
            }
        }
        numbers
    }

    /// Whether an input is likely to give a number at times.
    pub fn is_likely(&self, project: &Project, scope: Scope, input: &Input) -> bool {
        let reporter: &Node = match input {
            Input::Literal(value) => return numeric(value).is_some(),
            Input::Reporter(reporter) => reporter,
            Input::Stack(_) => return false,
        };
        let is_number = |name: &str| reporter.input(name).is_some_and(|part| self.is_likely(project, scope, part));
        let holders = sources(project, scope, reporter);
        match reporter.opcode.as_str() {
            "operator_join" => is_number("STRING1") && is_number("STRING2"),
            "operator_letter_of" => is_number("STRING"),
            _ if !holders.is_empty() => holders.iter().any(|holder| self.holders.contains(holder)),
            opcode => project.table.get(opcode).is_some_and(|block| block.may_give(Type::NUM)),
        }
    }
}
