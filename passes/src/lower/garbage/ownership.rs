//! Borrow inference: decides which values need a reference of their own.
//!
//! A loaded value can be borrowed while two conditions hold: the memory that it came from is not overwritten, and the
//! list or record that it came from is alive. A phi can be borrowed while both conditions hold for each of its inputs.
//! So a loop that walks a linked list changes no reference count.
//!
//! ```text
//! %node = phi [entry: %list], [body: %next]      ; borrows from the caller, and from every `next` field
//! %next = get %node, @Node.next
//! ```
//!
//! Every load and phi is first assumed to borrow. It becomes owned if [`ModRef`] finds a statement that may overwrite its
//! memory while it is live. What is loaded from an owned value keeps that value alive, as its *anchor*.
//!
//! A `cast` or an `assume` is only another name for its operand, so each decision is made for a [root](References).

use std::collections::VecDeque;

use cranelift_entity::{EntitySet, SecondaryMap};
use irtool_ir::analysis::{Cfg, Liveness, ModRef, Origin, References, Region};
use irtool_ir::{Atom, BlockId, Scope, SsaId, Statement, Traits};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// A value that would borrow from more regions than this is owned, which bounds the cost of checking it.
const MAX_REGIONS: usize = 12;
/// A value that would have more anchors than this is owned, since each of its uses counts as a use of every anchor.
const MAX_ANCHORS: usize = 4;

pub type Values = SmallVec<[SsaId; 2]>;

pub struct Ownership<'a> {
    references: References<'a>,
    owned: EntitySet<SsaId>,
    /// For each root, the owned values that keep it alive. An owned value is its own anchor.
    anchors: SecondaryMap<SsaId, Values>,
}

/// A load or a phi, which may be able to borrow.
struct Candidate {
    value: SsaId,
    /// The roots of its operands, except for those that stay alive until the function returns.
    sources: Values,
}

impl<'a> Ownership<'a> {
    pub fn decide(scope: Scope<'a>, cfg: &Cfg, modref: &ModRef) -> Ownership<'a> {
        let references = References::new(scope, cfg);
        let mut inference = Inference {
            scope,
            modref,
            ownership: Ownership { references, owned: EntitySet::new(), anchors: SecondaryMap::new() },
            candidates: Vec::new(),
            dependents: SecondaryMap::new(),
            regions: SecondaryMap::new(),
            live_across_calls: EntitySet::new(),
        };
        for id in cfg.order().iter().flat_map(|&block| scope.function.statements(block)) {
            inference.classify(&scope.function[id]);
        }
        inference.own_phis_of_owned_values();
        inference.propagate_regions();
        let liveness = Liveness::with_aliases(scope.function, cfg, |value| inference.borrowed_root(value));
        for &block in cfg.order() {
            inference.own_overwritten_values(block, &liveness);
        }
        inference.own_unfit_anchored_values();
        inference.assign_anchors();
        inference.ownership
    }

    pub fn owns(&self, value: SsaId) -> bool {
        self.owned.contains(value)
    }

    /// Whether an operand may be on the heap.
    pub fn is_counted(&self, atom: Atom) -> bool {
        self.references.root(atom).is_some()
    }

    /// The owned value that an operand is, or is an alias of.
    pub fn owned_root(&self, atom: Atom) -> Option<SsaId> {
        self.mortal_root(atom).filter(|&root| self.owns(root))
    }

    /// The owned values that must be alive wherever an operand is used.
    pub fn anchors(&self, atom: Atom) -> Values {
        self.mortal_root(atom).map(|root| self.anchors[root].clone()).unwrap_or_default()
    }

    /// The root of an operand. It is None if the operand is not on the heap, or stays alive until the function returns.
    fn mortal_root(&self, atom: Atom) -> Option<SsaId> {
        let Origin { root, is_pinned } = self.references.origin(atom);
        root?.as_value().filter(|_| !is_pinned)
    }
}

struct Inference<'a, 'm> {
    scope: Scope<'a>,
    modref: &'m ModRef,
    ownership: Ownership<'a>,
    /// In reverse postorder, so only a phi can come before one of its sources.
    candidates: Vec<Candidate>,
    /// For each value, the candidates that have it as a source.
    dependents: SecondaryMap<SsaId, Values>,
    /// The memory that each candidate would borrow from.
    regions: SecondaryMap<SsaId, SmallVec<[Region; 2]>>,
    live_across_calls: EntitySet<SsaId>,
}

impl Inference<'_, '_> {
    fn classify(&mut self, statement: &Statement) {
        let ownership = &mut self.ownership;
        let Some(value) = statement.as_def().map(|def| def.id) else { return };
        if ownership.mortal_root(value.into()) != Some(value) {
            return;
        }
        if statement.is_phi() || statement.is(Traits::BORROWED) {
            let sources: Values = statement.operands().filter_map(|operand| ownership.mortal_root(operand)).collect();
            sources.iter().for_each(|&source| self.dependents[source].push(value));
            self.candidates.push(Candidate { value, sources });
            self.regions[value].extend(self.modref.region_loaded(self.scope, statement));
        } else {
            self.own(value);
        }
    }

    fn own(&mut self, value: SsaId) {
        self.ownership.owned.insert(value);
        self.ownership.anchors[value] = Values::from_slice(&[value]);
    }

    fn borrowed_root(&self, value: SsaId) -> Option<SsaId> {
        self.ownership.mortal_root(value.into()).filter(|&root| !self.ownership.owns(root))
    }

    /// Gives each candidate the regions of its borrowed sources. A value is visited again only if it has gained a
    /// region, so at most [`MAX_REGIONS`] times.
    fn propagate_regions(&mut self) {
        let dependents = std::mem::take(&mut self.dependents);
        let mut pending: VecDeque<SsaId> = self.candidates.iter().map(|candidate| candidate.value).collect();
        while let Some(source) = pending.pop_front() {
            if self.ownership.owns(source) {
                continue;
            }
            for &value in &dependents[source] {
                if self.ownership.owns(value) {
                    continue;
                }
                let mut regions = self.regions[value].clone();
                regions.extend(self.regions[source].iter().copied());
                regions.sort_unstable();
                regions.dedup();
                if regions.len() > MAX_REGIONS {
                    self.own(value);
                } else if regions.len() > self.regions[value].len() {
                    self.regions[value] = regions;
                    pending.push_back(value);
                }
            }
        }
        self.dependents = dependents;
    }

    /// Makes each phi owned that has an owned input, so that the values loaded from the phi inherit no regions.
    fn own_phis_of_owned_values(&mut self) {
        let candidates = std::mem::take(&mut self.candidates);
        for Candidate { value, sources } in &candidates {
            if self.is_phi(*value) && sources.iter().any(|&source| self.ownership.owns(source)) {
                self.own(*value);
            }
        }
        self.candidates = candidates;
    }

    fn is_phi(&self, value: SsaId) -> bool {
        let function = self.scope.function;
        function.definition(value).is_some_and(|id| function[id].is_phi())
    }

    /// Makes each borrowed value owned if a statement of the block may overwrite its memory while it is live.
    fn own_overwritten_values(&mut self, block: BlockId, liveness: &Liveness) {
        let (scope, function) = (self.scope, self.scope.function);
        let live_out = liveness.live_out(function, block).into_iter();
        let mut live: FxHashSet<SsaId> = live_out.filter_map(|value| self.borrowed_root(value)).collect();
        for id in function.statements_backwards(block).take_while(|&id| !function[id].is_phi()) {
            let statement = &function[id];
            if let Some(def) = statement.as_def() {
                live.remove(&def.id);
            }
            if statement.as_call().is_some() {
                live.iter().for_each(|&value| _ = self.live_across_calls.insert(value));
            }
            if self.modref.may_write_any(scope, statement) {
                // A borrowed operand must stay alive throughout the statement. A consumed one is retained before it.
                for (operand, expected) in statement.operands().zip(scope.expected(statement)) {
                    if !expected.is_consumed() {
                        live.extend(operand.as_value().and_then(|value| self.borrowed_root(value)));
                    }
                }
                for &value in &live {
                    if self.regions[value].iter().any(|&region| self.modref.may_write(scope, statement, region)) {
                        self.own(value);
                    }
                }
                live.retain(|&value| !self.ownership.owns(value));
            }
            live.extend(statement.uses().filter_map(|value| self.borrowed_root(value)));
        }
    }

    /// Makes owned the values that would need an anchor and must not have one. A phi must not, because the anchor of
    /// one input need not dominate the phi. Nor must a value that is live across a call, because its anchor could be a
    /// large object that would then stay alive for the whole call.
    fn own_unfit_anchored_values(&mut self) {
        let dependents = std::mem::take(&mut self.dependents);
        let mut anchored = EntitySet::new();
        let mut pending: Vec<SsaId> = self.ownership.owned.iter().collect();
        while let Some(source) = pending.pop() {
            for &value in dependents[source].iter().filter(|&&value| anchored.insert(value)) {
                if self.is_phi(value) || self.live_across_calls.contains(value) {
                    self.own(value);
                }
                pending.push(value);
            }
        }
    }

    fn assign_anchors(&mut self) {
        for Candidate { value, sources } in std::mem::take(&mut self.candidates) {
            if self.ownership.owns(value) {
                continue;
            }
            let anchors = &mut self.ownership.anchors;
            let mut inherited: Values = sources.iter().flat_map(|&source| anchors[source].iter().copied()).collect();
            inherited.sort_unstable();
            inherited.dedup();
            if inherited.len() > MAX_ANCHORS {
                self.own(value);
            } else {
                anchors[value] = inherited;
            }
        }
    }
}
