//! The versions of each place where paths meet, and which one a path goes on in.
//!
//! Paths share a version, whose pattern widens to cover them, unless that would lose one of two things:
//!
//! - A *steering* value: a constant that leads to an index into static data, or a place in a static structure. So an
//!   interpreter's loop gets a version for each instruction, and a mere counter becomes a phi.
//! - An object that is made in each round of a loop. So a path on which it escapes does not make the others build it.

use std::rc::Rc;

use irtool_ir::{BlockId, Const, FuncId, Place, SsaId, Type};

use super::calls::CallId;
use super::code::Site;
use super::evaluator::Evaluator;
use super::heap::{Heap, Known, Origin};
use super::lessons::Overflow;
use super::state::State;
use irtool_ir::analysis::Node;

pub type VersionId = usize;

/// The most versions of one place, and the most of them with the same steering values.
const MAX_VERSIONS: usize = 512;
const MAX_SIBLINGS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Clue {
    Const(Const),
    Object(Origin),
}

impl Clue {
    pub fn of(known: Known, heap: &Heap) -> Option<Clue> {
        match known {
            Known::Static(constant) => Some(Clue::Const(constant)),
            Known::Deferred(object) => Some(Clue::Object(heap[object].origin)),
            Known::Dynamic(_) => None,
        }
    }
}

#[derive(Default)]
pub struct Key {
    pub steering: Vec<(Node, Clue)>,
    /// For each value that is computed in the innermost loop: its type if it is deferred or `()`, and else `any`.
    sorts: Vec<Type>,
}

#[derive(Clone, Copy)]
pub struct Live {
    pub call: CallId,
    pub function: FuncId,
    pub value: SsaId,
    is_young: bool,
}

/// A place where paths meet: the start of a block, or what follows a call that returns in several places.
pub struct Meeting {
    /// What each value of a state stands for, innermost frame first.
    pub live: Rc<[Live]>,
    /// The innermost loop around it, which may be a caller's.
    around: Option<(CallId, BlockId)>,
    pub versions: Vec<VersionId>,
    pub last_walked: Option<VersionId>,
    /// How much static data had been read when it was first come to.
    reads_before: usize,
    /// Whether it heads a loop whose first round read none, so that nothing really steers it.
    is_unsteered: bool,
}

pub struct Version {
    pub site: Site,
    pub pattern: State,
    pub key: Key,
    /// Its code, and each way out of that into another version. They are drafted anew whenever the pattern widens.
    pub block: Option<BlockId>,
    pub exits: Vec<Exit>,
}

pub struct Exit {
    pub from: BlockId,
    pub state: State,
    pub to: VersionId,
}

/// Sorts places so that each comes after those that lead to it, and a loop before what follows it.
pub type Rank = Vec<usize>;

impl Evaluator<'_> {
    pub fn rank(&self, site: Site) -> Rank {
        let position = |site: Site| {
            let function = self.body(site.call);
            1 + self.survey.graph(function).loops.position(function.block_of(site.id))
        };
        let function = self.body(site.call);
        let starts_block = function.first_after_phis(function.block_of(site.id)) == site.id;
        let mut rank: Rank =
            [if starts_block { 0 } else { usize::MAX }].into_iter().chain(self.stack(site).map(position)).collect();
        rank.reverse();
        rank
    }

    pub fn meeting(&mut self, site: Site) -> &mut Meeting {
        if !self.meetings.contains_key(&site) {
            let (mut live, mut around) = (Vec::new(), None);
            for Site { call, id } in self.stack(site) {
                let (function, is_caller) = (self.body(call), call != site.call);
                let graph = self.survey.graph(function);
                let header = graph.loops.innermost(function.block_of(id));
                let start = if is_caller { function.next(id).expect("a terminator follows") } else { id };
                for &value in graph.live_at(function, start).iter() {
                    let is_in_loop = header.is_none_or(|header| graph.loops.contains(header, function.home(value)));
                    if !is_caller || value != function.def(id).id {
                        live.push(Live {
                            call,
                            function: function.id,
                            value,
                            is_young: around.is_none() && is_in_loop,
                        });
                    }
                }
                around = around.or(header.map(|header| (call, header)));
            }
            let (live, versions, reads_before) = (live.into(), Vec::new(), self.reads);
            self.meetings
                .insert(site, Meeting { live, around, versions, last_walked: None, reads_before, is_unsteered: false });
        }
        &mut self.meetings[&site]
    }

    fn key(&self, meeting: &Meeting, state: &State) -> Key {
        let (mut key, mut is_held) = (Key::default(), vec![false; state.heap.len()]);
        for object in state.heap.objects() {
            for (index, &item) in object.items.iter().enumerate() {
                match (item, object.field(index, self.symbols).map(|field| Node::Place(Place::Field(field)))) {
                    (Known::Deferred(held), _) => is_held[held] = true,
                    (Known::Static(constant), Some(field)) if self.lessons.steers(field) => {
                        key.steering.push((field, Clue::Const(constant)));
                    }
                    _ => {}
                }
            }
        }
        let variables =
            state.variables.iter().map(|&(variable, constant)| (Node::Place(variable.place), Clue::Const(constant)));
        key.steering.extend(variables.filter(|variable| self.lessons.steers(variable.0)));
        for (live, &known) in meeting.live.iter().zip(&state.values) {
            let fact = Node::Value(live.function, live.value);
            let steers = match known {
                Known::Deferred(object) => {
                    let is_cursor = live.is_young && is_held[object] && !self.lessons.merged.contains(&fact);
                    is_cursor && !self.is_made_in(state.heap[object].origin, meeting.around)
                }
                _ => self.lessons.steers(fact),
            };
            key.steering.extend(Clue::of(known, &state.heap).filter(|_| steers).map(|clue| (fact, clue)));
            let is_sorted = matches!(known, Known::Deferred(_) | Known::Static(Const::Unit));
            key.sorts.extend(
                live.is_young.then(|| if is_sorted { state.heap.type_of(known, &self.code) } else { Type::ANY }),
            );
        }
        key
    }

    fn is_made_in(&self, origin: Origin, a_loop: Option<(CallId, BlockId)>) -> bool {
        a_loop.is_some_and(|(call, header)| {
            let function = self.body(call);
            let site = self.stack(origin.site).find(|site| site.call == call);
            site.is_some_and(|site| self.survey.graph(function).loops.contains(header, function.block_of(site.id)))
        })
    }

    /// The version that a path goes on in, which is widened to cover its state.
    pub fn arrive(&mut self, site: Site, state: &State, is_back_edge: bool) -> Result<VersionId, Overflow> {
        self.spend(state.cells().count())?;
        let meeting = &mut self.meetings[&site];
        meeting.is_unsteered |= is_back_edge && meeting.reads_before == self.reads;
        let meeting = &self.meetings[&site];
        // What steers is found on the way, so the key of a version that has just been walked may be out of date.
        if let Some(walked) = meeting.last_walked {
            self.versions[walked].key = self.key(meeting, &self.versions[walked].pattern);
        }
        let key = self.key(meeting, state);
        let is_sibling = |&id: &VersionId| self.versions[id].key.steering == key.steering;
        let siblings: Vec<VersionId> = meeting.versions.iter().copied().filter(is_sibling).collect();
        let existing = siblings.iter().find(|&&id| self.versions[id].key.sorts == key.sorts);
        let stays = meeting.last_walked.filter(|_| is_back_edge && meeting.is_unsteered && siblings.is_empty());
        let existing = existing.or(siblings.get(MAX_SIBLINGS - 1)).copied().or(stays);

        let old = existing.map_or(state, |id| &self.versions[id].pattern);
        let pairing = old.pair_with(state);
        if let Some(id) = existing.filter(|_| old.covers(state, &pairing, &self.code)) {
            return Ok(id);
        } else if existing.is_none() && meeting.versions.len() >= MAX_VERSIONS {
            return Err(Overflow);
        }
        let bounds = meeting.live.iter().map(|live| self.bodies[live.function].type_of(live.value));
        let pattern = old.generalise(state, &pairing, bounds, &mut self.code, self.symbols);
        let version = Version { site, key: self.key(meeting, &pattern), pattern, block: None, exits: Vec::new() };
        let id = existing.unwrap_or(self.versions.len());
        if existing.is_some() {
            self.versions[id] = version;
        } else {
            self.versions.push(version);
            self.meetings[&site].versions.push(id);
        }
        self.waiting.insert((self.rank(site), id));
        Ok(id)
    }
}
