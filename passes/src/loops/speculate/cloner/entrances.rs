//! Builds the entrances: the edges by which the general code enters the clone.
//!
//! Every region has an entrance at its start. The loops within a region get *side entrances* too, so that one failed
//! guard does not leave the rest of a long iteration to the general code. This is on-stack replacement within one
//! function: a side entrance guards each live value for the type that its clone has, and passes it on in a slot.

use indexmap::IndexMap;
use irtool_ir::{Atom, BlockId, SlotId, SsaId, Statement};
use rustc_hash::FxBuildHasher;

use super::{Cloner, GeneralCode, SharedValue};
use crate::utils::merge_edges;

/// The most side entrances that one region gets. Outer loops get theirs first.
const MAX_SIDE_ENTRANCES: usize = 32;
/// The most live values that one side entrance passes to the clone.
const MAX_LIVE_VALUES: usize = 64;

/// The edge from the guards of an entrance to the clone of a header.
pub(super) struct EntranceEdge {
    from: BlockId,
    /// One input for each phi of the header.
    phi_inputs: Vec<Atom>,
}

/// A value of the general code that is live at a side entrance, and the value that stands for it in the clone.
struct LiveValue {
    original: SsaId,
    clone: SsaId,
}

impl Cloner<'_> {
    /// Moves the cursor to a new entrance, which the general code takes just after the phis of `header`.
    pub(super) fn begin_entrance(&mut self, header: BlockId) {
        self.cursor.block = self.function.add_block_at_end();
        self.cursor.resume_point = self.function.first_after_phis(header);
        self.connections.entrances.insert(self.cursor.resume_point, self.cursor.block);
        // The general code is split only where it has a side exit, so an entrance needs one even if it has no guard.
        self.side_exit();
    }

    /// Guards the header's phis and the loop's variables, and jumps to the header's clone.
    pub(super) fn end_entrance(&mut self, header: BlockId) -> EntranceEdge {
        let phis: Vec<SsaId> = self.function.phis(header).map(|phi| self.function.def(phi).id).collect();
        let phi_inputs = phis.iter().map(|&phi| self.guard_likely_type(phi, phi.into())).collect();
        self.guard_before_loop(header);
        self.emit(Statement::Jump(self.clones.block(header)));
        EntranceEdge { from: self.cursor.block, phi_inputs }
    }

    pub(super) fn add_entrance_inputs(&mut self, header: BlockId, edge: EntranceEdge) {
        self.add_phi_inputs(edge.from, self.clones.block(header), edge.phi_inputs);
    }

    pub(super) fn add_side_entrances(&mut self, start: BlockId, blocks: &[BlockId]) {
        let GeneralCode { cfg, loops, .. } = self.general;
        // An irreducible cycle could lead from a side entrance to a block that the header does not dominate.
        if blocks.iter().any(|&block| loops.heads_irreducible_cycle(cfg, block)) {
            return;
        }
        let mut headers = blocks.to_vec();
        headers.retain(|&block| block != start && self.deserves_side_entrance(block));
        headers.truncate(MAX_SIDE_ENTRANCES);

        let mut slots: IndexMap<SsaId, SlotId, FxBuildHasher> = IndexMap::default();
        for header in headers {
            let Some(live_values) = self.live_values_at(header) else { continue };
            self.begin_entrance(header);
            for LiveValue { original, clone } in live_values {
                let typ = self.function.type_of(clone);
                let slot = *slots.entry(clone).or_insert_with(|| self.function.add_slot("clone", typ));
                let guarded = self.guard_type(original.into(), typ);
                let guarded = self.guard_likely_type(original, guarded);
                self.emit(Statement::Assign(slot, guarded));
            }
            let edge = self.end_entrance(header);
            self.merge_into_preheader(header, edge);
        }
        self.connections.shared_values.extend(slots.into_iter().map(|(value, slot)| SharedValue { value, slot }));
    }

    /// A side entrance makes the cloned loops around it irreducible. The cost is highest for an entrance to an
    /// innermost loop, so an innermost loop gets a side entrance only if no cloned loop is around it.
    fn deserves_side_entrance(&self, block: BlockId) -> bool {
        let loops = self.general.loops;
        let is_in_cloned_loop = loops.parent(block).is_some_and(|outer| self.is_cloned(outer));
        loops.is_header(block) && !(is_in_cloned_loop && loops.is_innermost(block))
    }

    /// The values that a side entrance must pass to the clone. It is None if there are too many, or if the clone has
    /// replaced one with a constant.
    fn live_values_at(&self, header: BlockId) -> Option<Vec<LiveValue>> {
        let mut live_values = Vec::new();
        for &original in self.general.liveness.live_in(header) {
            let clone = self.clones.atom(original.into());
            if clone != original.into() {
                live_values.push(LiveValue { original, clone: clone.as_value()? });
            }
        }
        (live_values.len() <= MAX_LIVE_VALUES).then_some(live_values)
    }

    /// Gives a cloned loop a preheader, in which its side entrance joins the edges that enter it from within the clone.
    fn merge_into_preheader(&mut self, header: BlockId, edge: EntranceEdge) {
        let entering = self.general.loops.entrances(self.general.cfg, header);
        let mut sources: Vec<BlockId> =
            entering.filter(|&from| self.has_edge(from, header)).map(|from| self.last_block(from)).collect();
        sources.push(edge.from);
        self.add_entrance_inputs(header, edge);
        let preheader = merge_edges(self.function, &sources, self.clones.block(header));
        // The block is the way back from the general code to the clone, so it is not cold even if the header is.
        self.function.set_cold(preheader, false);
    }
}
