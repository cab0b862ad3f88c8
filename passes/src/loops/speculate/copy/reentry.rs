//! Lets the general code back into the copy at the loops within a region, so that a lost bet does not cost the rest of
//! a long round. What the copy knows of the values that it needs there is tested anew.

use indexmap::IndexMap;
use irtool_ir::{Atom, BlockId, Position, Rhs, SSADef, SlotId, SsaId, Statement, StmtId};
use rustc_hash::FxBuildHasher;

use super::Copier;

/// For each region. The outer loops come first.
const MAX_ENTRANCES: usize = 32;
/// The most values that one hands over.
const MAX_VALUES: usize = 64;

impl Copier<'_> {
    pub(super) fn add_side_entrances(&mut self, start: BlockId, blocks: &[BlockId]) {
        // What is needed at a header is told from the natural loops, and so those must be all the cycles.
        let is_irreducible = |&to: &BlockId| {
            self.cfg
                .predecessors(to)
                .iter()
                .any(|&from| self.cfg.is_back_edge(from, to) && !self.dominators.dominates(to, from))
        };
        if blocks.iter().any(is_irreducible) {
            return;
        }
        // An entrance makes the loops around it irreducible, which costs the most just around an innermost one.
        let is_worth_it = |&header: &BlockId| {
            let is_innermost = self.loops.is_innermost(header);
            header != start
                && self.loops.is_header(header)
                && !(is_innermost && self.loops.parent(header).is_some_and(|outer| self.copies.contains_key(&outer)))
        };
        let headers: Vec<BlockId> = blocks.iter().copied().filter(is_worth_it).take(MAX_ENTRANCES).collect();
        let mut slots: IndexMap<SsaId, SlotId, FxBuildHasher> = IndexMap::default();
        for header in headers {
            let Some(values) = self.needed_at(header, start) else { continue };
            self.begin_entrance(header);
            for (value, twin) in values {
                let typ = self.function.type_of(twin);
                let (slot, tested) = (
                    *slots.entry(twin).or_insert_with(|| self.function.add_slot("twin", typ)),
                    self.narrow(value.into(), typ),
                );
                let tested = self.as_likely(value, tested);
                self.emit(Statement::Assign(slot, tested));
            }
            let first_round = self.end_entrance(header);
            self.join_entrances(header, first_round);
        }
        self.shared.extend(slots);
    }

    /// The values that may be used from a header on, with their twins. None if the copy cannot be entered there.
    fn needed_at(&self, header: BlockId, start: BlockId) -> Option<Vec<(SsaId, SsaId)>> {
        let function = &*self.function;
        let is_needed = |value: SsaId| {
            let (home, rank) = (function.home(value), self.cfg.rank(header));
            if self.comes_from_outside(value, start) {
                return true;
            }
            let around = std::iter::successors(Some(header), |&inner| self.loops.parent(inner));
            let outermost = around.take_while(|&outer| !self.loops.contains(outer, home)).last().unwrap_or(header);
            let comes_later = |&user: &StmtId| {
                let block = function.block_of(user);
                function[user].is_phi() || self.cfg.rank(block) >= rank || self.loops.contains(outermost, block)
            };
            let is_general =
                |user: &&StmtId| self.copies.contains_key(&function.block_of(**user)) || function[**user].is_phi();
            home != header
                && self.dominators.dominates(home, header)
                && function.users(value).iter().filter(is_general).any(comes_later)
        };
        let mut needed: Vec<(SsaId, Atom)> = self.twins.iter().map(|(&value, &twin)| (value, twin)).collect();
        needed.retain(|&(value, twin)| twin != value.into() && is_needed(value));
        needed.sort_unstable_by_key(|pair| pair.0);
        let pairs = needed.iter().map(|&(value, twin)| Some((value, twin.as_value()?)));
        (needed.len() <= MAX_VALUES).then(|| pairs.collect())?
    }

    /// Leads every way into the header's copy through one block, so that it stays a loop like any other.
    fn join_entrances(&mut self, header: BlockId, (side, values): (BlockId, Vec<Atom>)) {
        let (copy, joint) = (self.copies[&header][0], self.function.add_block_at_end());
        let enters = |from: &BlockId| self.takes(*from, header) && !self.loops.contains(header, *from);
        let sources: Vec<BlockId> =
            self.cfg.predecessors(header).iter().copied().filter(enters).map(|from| self.copies[&from][1]).collect();
        let mut joined = Vec::new();
        for (phi, value) in self.function.phis(copy).zip(values).collect::<Vec<_>>() {
            let SSADef { typ, rhs: Rhs::Phi(mut inputs), .. } = self.function.def(phi).clone() else { continue };
            inputs.retain(|input| sources.contains(&input.0));
            inputs.push((side, value));
            joined.push(self.function.insert_def(Position::End(joint), typ, Rhs::Phi(inputs)).into());
        }
        self.function.insert(Position::End(joint), Statement::Jump(copy));
        self.function.retain_predecessors(copy, |from| !sources.contains(&from));
        sources.into_iter().chain([side]).for_each(|from| self.function.retarget(from, copy, joint));
        self.feed_header(header, (joint, joined));
    }
}
