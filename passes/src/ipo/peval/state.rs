//! All that is known where paths meet, and the most that two such states have in common.

use irtool_ir::{Const, SsaId, Symbols, Type};
use rustc_hash::FxHashMap;

use super::code::Code;
use super::heap::{Heap, Known, Object};
use crate::utils::Variable;

/// A list with more items than this that are only known at run time is better off in memory than in phis.
const MAX_DYNAMIC_ITEMS: usize = 32;

/// As the pattern of a version, each dynamic value in it that is not a parameter stands for a phi.
#[derive(Clone, Default)]
pub struct State {
    /// The live values of every shadow frame.
    pub values: Vec<Known>,
    /// Only the deferred objects that they reach.
    pub heap: Heap,
    /// The globals and fields that hold a constant. They are stored all the same.
    pub variables: Vec<(Variable, Const)>,
}

/// The objects of two states that correspond, one to one. Those that are left out must be built.
pub struct Pairing {
    pub pairs: Vec<[usize; 2]>,
    /// For each object of each side, its index among the pairs.
    paired: [Vec<Option<usize>>; 2],
}

impl State {
    pub fn new(values: impl Iterator<Item = Known>, old: &Heap, variables: Vec<(Variable, Const)>) -> State {
        let (mut numbers, mut found) = (FxHashMap::default(), Vec::new());
        let mut renumber = |known: Known, found: &mut Vec<usize>| match old.resolve(known) {
            Known::Deferred(object) => Known::Deferred(*numbers.entry(object).or_insert_with(|| {
                found.push(object);
                found.len() - 1
            })),
            other => other,
        };
        let (values, mut heap) = (values.map(|known| renumber(known, &mut found)).collect(), Heap::default());
        while let Some(&object) = found.get(heap.len()) {
            let Object { shape, items, origin } = &old[object];
            let items = items.iter().map(|&item| renumber(item, &mut found)).collect();
            heap.add(Object { shape: *shape, items, origin: *origin });
        }
        State { values, heap, variables }
    }

    /// The values, and then the items of each object.
    pub fn cells(&self) -> impl Iterator<Item = Known> {
        self.values.iter().chain(self.heap.objects().flat_map(|object| &object.items)).copied()
    }

    /// For a pattern and a state that arrives. A list that would need many phis is left out.
    pub fn pair_with(&self, other: &State) -> Pairing {
        self.pair_if(other, |a, b| are_alike(a, b) && (a.shape.is_some() || phis_between(a, b) <= MAX_DYNAMIC_ITEMS))
    }

    fn pair_if(&self, other: &State, suit: impl Fn(&Object, &Object) -> bool) -> Pairing {
        let sides = [self, other];
        let mut is_built = sides.map(|side| vec![false; side.heap.len()]);
        loop {
            let mut pairing = Pairing { pairs: Vec::new(), paired: sides.map(|side| vec![None; side.heap.len()]) };
            let mut clashes = Vec::new();
            for next in 0.. {
                let items = match next {
                    0 => sides.map(|side| &side.values),
                    _ if next > pairing.pairs.len() => break,
                    _ => [0, 1].map(|side| &sides[side].heap[pairing.pairs[next - 1][side]].items),
                };
                for (&a, &b) in items[0].iter().zip(items[1]) {
                    let deferred = |side: usize, known: Known| known.as_object().filter(|&at| !is_built[side][at]);
                    match [deferred(0, a), deferred(1, b)] {
                        [None, None] => {}
                        [Some(a), Some(b)] if suit(&self.heap[a], &other.heap[b]) && pairing.join(a, b) => {}
                        clash => clashes.push(clash),
                    }
                }
            }
            if clashes.is_empty() {
                return pairing;
            }
            for side in [0, 1] {
                let mut pending: Vec<usize> = clashes.iter().filter_map(|clash| clash[side]).collect();
                while let Some(object) = pending.pop() {
                    if !std::mem::replace(&mut is_built[side][object], true) {
                        pending.extend(sides[side].heap[object].items.iter().filter_map(|item| item.as_object()));
                    }
                }
            }
        }
    }

    /// Whether this pattern needs no change to stand for another state too.
    pub fn covers(&self, other: &State, pairing: &Pairing, code: &Code) -> bool {
        let fits = |(own, arriving): (Known, Known)| match own {
            Known::Dynamic(phi) if !code.is_param(phi) => {
                other.heap.type_of(arriving, code).is_within(code.type_of(phi.into()))
            }
            Known::Deferred(_) => true,
            _ => own == arriving,
        };
        pairing.pairs.len() == self.heap.len()
            && self.variables.iter().all(|known| other.variables.contains(known))
            && self.beside(other, pairing).all(fits)
    }

    /// Each phi of this pattern, with what a state that it covers has in its place.
    pub fn inputs(&self, other: &State, code: &Code) -> Vec<(SsaId, Known)> {
        let phi = |(own, arriving)| match own {
            Known::Dynamic(phi) if !code.is_param(phi) => Some((phi, arriving)),
            _ => None,
        };
        self.beside(other, &self.pair_if(other, are_alike)).filter_map(phi).collect()
    }

    fn beside(&self, other: &State, pairing: &Pairing) -> impl Iterator<Item = (Known, Known)> {
        let items = pairing.pairs.iter().flat_map(|&[a, b]| self.heap[a].items.iter().zip(&other.heap[b].items));
        self.values.iter().zip(&other.values).chain(items).map(|(&own, &arriving)| (own, arriving))
    }

    /// The narrowest pattern that covers both. `bounds` are the types that the source gives the values.
    pub fn generalise(
        &self,
        other: &State,
        pairing: &Pairing,
        bounds: impl Iterator<Item = Type>,
        code: &mut Code,
        symbols: &Symbols,
    ) -> State {
        let mut merge = |own: Known, arriving: Known, bound: Type| match own {
            Known::Deferred(object) if let Some(index) = pairing.paired[0][object] => Known::Deferred(index),
            Known::Static(_) if own == arriving => own,
            Known::Dynamic(value) if own == arriving && code.is_param(value) => own,
            _ => {
                let typ = self.heap.type_of(own, code).join(other.heap.type_of(arriving, code));
                Known::Dynamic(code.add_value(rounded_up(typ).meet(bound)))
            }
        };
        let values =
            self.values.iter().zip(&other.values).zip(bounds).map(|((&a, &b), bound)| merge(a, b, bound)).collect();
        let mut heap = Heap::default();
        for &[a, b] in &pairing.pairs {
            let own = &self.heap[a];
            let bound = |index| own.field(index, symbols).map_or(Type::ANY, |field| symbols.fields[field].cell.typ);
            let items = own.items.iter().zip(&other.heap[b].items).enumerate();
            heap.add(Object { items: items.map(|(index, (&a, &b))| merge(a, b, bound(index))).collect(), ..*own });
        }
        let variables = self.variables.iter().copied().filter(|known| other.variables.contains(known)).collect();
        State { values, heap, variables }
    }
}

impl Pairing {
    /// Whether the two are now a pair. They are not if either has another partner.
    fn join(&mut self, a: usize, b: usize) -> bool {
        if self.paired[0][a].or(self.paired[1][b]).is_none() {
            (self.paired[0][a], self.paired[1][b]) = (Some(self.pairs.len()), Some(self.pairs.len()));
            self.pairs.push([a, b]);
        }
        self.paired[0][a] == self.paired[1][b]
    }
}

fn are_alike(a: &Object, b: &Object) -> bool {
    (a.shape, a.items.len()) == (b.shape, b.items.len())
}

/// At least so many: objects that turn out not to correspond need one too.
fn phis_between(a: &Object, b: &Object) -> usize {
    let is_dynamic = |pair: &(&Known, &Known)| match pair {
        (Known::Deferred(_), Known::Deferred(_)) => false,
        (a, b) => a != b || matches!(a, Known::Dynamic(_)),
    };
    a.items.iter().zip(&b.items).filter(is_dynamic).count()
}

/// A phi takes a whole sort at once, so that its loop is not walked again for each sign. `types` narrows it later.
fn rounded_up(typ: Type) -> Type {
    let sorts = [Type::NUM, Type::INT, Type::BOOL, Type::STR];
    sorts.into_iter().filter(|&sort| sort.overlaps(typ)).fold(typ, Type::join)
}
