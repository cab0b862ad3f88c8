//! The evaluator's state at a merge point, and the generalisation of two states.
//!
//! Two states are compared by first *matching* their virtual objects one to one. An object that has no match cannot
//! stay virtual across the merge, so it is materialised on the way there.

use std::iter::zip;

use indexmap::IndexSet;
use irtool_ir::{Const, SsaId, Symbols, Type};
use rustc_hash::FxBuildHasher;

use super::heap::{Heap, Object, ObjectId, PartialValue};
use super::residual::ResidualCode;
use crate::utils::Variable;

/// A list that would need more phis than this is cheaper in memory, and is materialised.
const MAX_DYNAMIC_ITEMS: usize = 32;

/// A global or a field that is known to hold a constant. The residual code has still stored it.
#[derive(Clone, Copy, PartialEq)]
pub struct ConstantVariable {
    pub variable: Variable,
    pub constant: Const,
}

/// All that is known at a merge point. In the entry state of a version, each dynamic value is a parameter or a phi.
#[derive(Clone, Default)]
pub struct State {
    /// The live values of every shadow frame.
    pub values: Vec<PartialValue>,
    /// The virtual objects that those values reach.
    pub heap: Heap,
    pub variables: Vec<ConstantVariable>,
}

/// A phi of a version, and the value that one path brings to it.
pub struct PhiInput {
    pub phi: SsaId,
    pub value: PartialValue,
}

impl State {
    /// Copies the objects that the values reach into a new heap, numbered in the order in which they are found.
    pub fn new(values: impl Iterator<Item = PartialValue>, old: &Heap, variables: Vec<ConstantVariable>) -> State {
        type Found = IndexSet<ObjectId, FxBuildHasher>;
        let renumber = |value: PartialValue, found: &mut Found| match old.resolve(value) {
            PartialValue::Virtual(object) => {
                let (number, _) = found.insert_full(object);
                PartialValue::Virtual(number)
            }
            other => other,
        };
        let mut found = Found::default();
        let values = values.map(|value| renumber(value, &mut found)).collect();
        let mut heap = Heap::default();
        while let Some(&object) = found.get_index(heap.len()) {
            let items = old[object].items.iter().map(|&item| renumber(item, &mut found)).collect();
            heap.add(Object { items, ..old[object] });
        }
        State { values, heap, variables }
    }

    /// The live values, and then the items of each object.
    pub fn all_values(&self) -> impl Iterator<Item = PartialValue> {
        self.values.iter().chain(self.heap.objects().flat_map(|object| &object.items)).copied()
    }

    /// Matches the objects of this entry state with those of an arriving state, except for lists that need many phis.
    pub fn match_objects(&self, arriving: &State) -> ObjectMatching {
        self.match_objects_if(arriving, |a, b| {
            have_same_layout(a, b) && (!a.is_list() || min_phi_count(a, b) <= MAX_DYNAMIC_ITEMS)
        })
    }

    /// A conflict materialises an object and all that it reaches. That can cause new conflicts, so the search repeats.
    fn match_objects_if(&self, arriving: &State, can_match: impl Fn(&Object, &Object) -> bool) -> ObjectMatching {
        let mut own_side = Side::new(&self.heap);
        let mut arriving_side = Side::new(&arriving.heap);
        loop {
            let mut matching = ObjectMatching::new(&self.heap, &arriving.heap);
            let mut values = zip(&self.values, &arriving.values);
            for next_pair in 0.. {
                for (&own_value, &arriving_value) in values {
                    match (own_side.still_virtual(own_value), arriving_side.still_virtual(arriving_value)) {
                        (Some(a), Some(b)) if can_match(&self.heap[a], &arriving.heap[b]) && matching.admits(a, b) => {
                            matching.add(a, b);
                        }
                        (a, b) => {
                            own_side.conflicts.extend(a);
                            arriving_side.conflicts.extend(b);
                        }
                    }
                }
                let Some(pair) = matching.pairs.get(next_pair) else { break };
                values = zip(&self.heap[pair.own].items, &arriving.heap[pair.arriving].items);
            }
            if own_side.conflicts.is_empty() && arriving_side.conflicts.is_empty() {
                return matching;
            }
            own_side.materialize_conflicts();
            arriving_side.materialize_conflicts();
        }
    }

    /// Whether this entry state is general enough for an arriving state as it is.
    pub fn covers(&self, arriving: &State, matching: &ObjectMatching, code: &ResidualCode) -> bool {
        let covers_value = |(own, value): (PartialValue, PartialValue)| match own {
            PartialValue::Dynamic(phi) if !code.is_param(phi) => {
                arriving.heap.type_of(value, code).is_within(code.type_of(phi.into()))
            }
            PartialValue::Virtual(_) => true,
            _ => own == value,
        };
        matching.pairs.len() == self.heap.len()
            && self.variables.iter().all(|known| arriving.variables.contains(known))
            && self.corresponding_values(arriving, matching).all(covers_value)
    }

    /// The input that an arriving state brings to each phi of this entry state, which must cover it.
    pub fn phi_inputs(&self, arriving: &State, code: &ResidualCode) -> Vec<PhiInput> {
        let as_phi_input = |(own, value)| match own {
            PartialValue::Dynamic(phi) if !code.is_param(phi) => Some(PhiInput { phi, value }),
            _ => None,
        };
        let matching = self.match_objects_if(arriving, have_same_layout);
        self.corresponding_values(arriving, &matching).filter_map(as_phi_input).collect()
    }

    /// Each value of this state, and each item of its matched objects, with its counterpart in the arriving state.
    fn corresponding_values(
        &self,
        arriving: &State,
        matching: &ObjectMatching,
    ) -> impl Iterator<Item = (PartialValue, PartialValue)> {
        let items_of = |pair: &ObjectPair| zip(&self.heap[pair.own].items, &arriving.heap[pair.arriving].items);
        let items = matching.pairs.iter().flat_map(items_of);
        zip(&self.values, &arriving.values).chain(items).map(|(&own, &arriving)| (own, arriving))
    }

    /// The narrowest entry state that covers both states. `bounds` are the types of the live values in the source.
    pub fn generalize(
        &self,
        arriving: &State,
        matching: &ObjectMatching,
        bounds: impl Iterator<Item = Type>,
        code: &mut ResidualCode,
        symbols: &Symbols,
    ) -> State {
        let mut merge = |own: PartialValue, other: PartialValue, bound: Type| match own {
            PartialValue::Virtual(object) if let Some(pair) = matching.pair_of_own[object] => {
                PartialValue::Virtual(pair)
            }
            PartialValue::Static(_) if own == other => own,
            PartialValue::Dynamic(value) if own == other && code.is_param(value) => own,
            _ => {
                let typ = self.heap.type_of(own, code).join(arriving.heap.type_of(other, code));
                PartialValue::Dynamic(code.add_value(widen(typ).meet(bound)))
            }
        };
        let mut merged = State::default();
        for ((&own, &other), bound) in zip(&self.values, &arriving.values).zip(bounds) {
            merged.values.push(merge(own, other, bound));
        }
        for pair in &matching.pairs {
            let object = &self.heap[pair.own];
            let mut items = Vec::new();
            for (index, (&own, &other)) in zip(&object.items, &arriving.heap[pair.arriving].items).enumerate() {
                let bound = object.field(index, symbols).map_or(Type::ANY, |field| symbols.fields[field].cell.typ);
                items.push(merge(own, other, bound));
            }
            merged.heap.add(Object { items, ..*object });
        }
        merged.variables = self.variables.iter().copied().filter(|known| arriving.variables.contains(known)).collect();
        merged
    }
}

/// One of the two heaps during a search for a matching.
struct Side<'a> {
    heap: &'a Heap,
    is_materialized: Vec<bool>,
    /// The objects that could not be matched in the current search.
    conflicts: Vec<ObjectId>,
}

impl Side<'_> {
    fn new(heap: &Heap) -> Side<'_> {
        Side { heap, is_materialized: vec![false; heap.len()], conflicts: Vec::new() }
    }

    fn still_virtual(&self, value: PartialValue) -> Option<ObjectId> {
        value.as_object().filter(|&object| !self.is_materialized[object])
    }

    fn materialize_conflicts(&mut self) {
        while let Some(object) = self.conflicts.pop() {
            if !self.is_materialized[object] {
                self.is_materialized[object] = true;
                self.conflicts.extend(self.heap[object].items.iter().filter_map(|item| item.as_object()));
            }
        }
    }
}

struct ObjectPair {
    own: ObjectId,
    arriving: ObjectId,
}

/// A one-to-one correspondence between some objects of an entry state and some of an arriving state.
pub struct ObjectMatching {
    pairs: Vec<ObjectPair>,
    /// For each object of the entry state, the index of its pair.
    pair_of_own: Vec<Option<usize>>,
    /// For each object of the arriving state, the index of its pair.
    pair_of_arriving: Vec<Option<usize>>,
}

impl ObjectMatching {
    fn new(own: &Heap, arriving: &Heap) -> ObjectMatching {
        ObjectMatching {
            pairs: Vec::new(),
            pair_of_own: vec![None; own.len()],
            pair_of_arriving: vec![None; arriving.len()],
        }
    }

    /// Whether two objects are both unmatched, or already matched with each other.
    fn admits(&self, own: ObjectId, arriving: ObjectId) -> bool {
        self.pair_of_own[own] == self.pair_of_arriving[arriving]
    }

    fn add(&mut self, own: ObjectId, arriving: ObjectId) {
        if self.pair_of_own[own].is_none() {
            self.pair_of_own[own] = Some(self.pairs.len());
            self.pair_of_arriving[arriving] = Some(self.pairs.len());
            self.pairs.push(ObjectPair { own, arriving });
        }
    }
}

fn have_same_layout(a: &Object, b: &Object) -> bool {
    a.shape == b.shape && a.items.len() == b.items.len()
}

/// A lower bound on the phis that merging two objects needs. Items that are objects need one too if they do not match.
fn min_phi_count(a: &Object, b: &Object) -> usize {
    let needs_phi = |items: &(&PartialValue, &PartialValue)| match items {
        (PartialValue::Virtual(_), PartialValue::Virtual(_)) => false,
        (PartialValue::Dynamic(_), _) => true,
        (a, b) => a != b,
    };
    zip(&a.items, &b.items).filter(needs_phi).count()
}

/// Widens a phi's type to whole base types, so that a loop is not evaluated again for each new sign of a number. The
/// `types` pass narrows it later.
fn widen(typ: Type) -> Type {
    let base_types = [Type::NUM, Type::INT, Type::BOOL, Type::STR];
    base_types.into_iter().filter(|&base| base.overlaps(typ)).fold(typ, Type::join)
}
