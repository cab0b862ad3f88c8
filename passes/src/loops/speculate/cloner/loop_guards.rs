//! Guards the variables and the invariant values of a loop before the loop starts.
//!
//! The guards within the loop are still emitted, but later passes find them redundant. In particular, `forward` can
//! keep a variable unboxed in a register for the whole loop only if its type is known on entry.

use indexmap::{IndexMap, IndexSet};
use irtool_ir::analysis::Node;
use irtool_ir::{BlockId, Place, SsaId, StmtId, Type};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Cloner;
use super::guards::profitable_type;
use crate::utils::{Variable, VariableAccess};

/// A loop with more blocks than this gets no guards in front of it.
const MAX_LOOP_BLOCKS: usize = 2000;

impl Cloner<'_> {
    /// Emits the guards for an edge into a block, if that block is a loop header.
    pub(super) fn guard_before_loop(&mut self, header: BlockId) {
        let loops = self.general.loops;
        if !loops.is_header(header) || loops.blocks(header).len() > MAX_LOOP_BLOCKS {
            return;
        }
        self.guard_invariants(header);
        for variable in self.variables_live_into(header) {
            if variable.holder_value().is_none_or(|holder| self.is_defined_before(holder, header)) {
                self.guard_variable(variable);
            }
        }
    }

    /// Guards the loop-invariant values that the loop converts to numbers.
    fn guard_invariants(&mut self, header: BlockId) {
        let conversions = self.cloned_statements(header).filter(|&id| self.converts_likely_number(id));
        let converted = conversions.filter_map(|id| self.function[id].operands().next()?.as_value());
        let invariants: IndexSet<SsaId, FxBuildHasher> =
            converted.filter(|&value| self.is_defined_before(value, header)).collect();
        for value in invariants {
            self.guard_type(self.clones.atom(value.into()), Type::ORDERED);
        }
    }

    /// The variables that a loop may load before it has stored them, in the order of their first loads.
    fn variables_live_into(&self, header: BlockId) -> Vec<Variable> {
        let mut is_live: IndexMap<Variable, bool, FxBuildHasher> = IndexMap::default();
        let mut stored_in: FxHashMap<Place, BlockId> = FxHashMap::default();
        for id in self.cloned_statements(header) {
            let Some(VariableAccess { variable, is_store, .. }) = VariableAccess::of(self.scope(), id) else {
                continue;
            };
            let block = self.function.block_of(id);
            let follows_store =
                stored_in.get(&variable.place).is_some_and(|&store| self.general.dominators.dominates(store, block));
            if !is_store {
                *is_live.entry(variable).or_default() |= !follows_store;
            } else if !follows_store {
                stored_in.insert(variable.place, block);
            }
        }
        is_live.into_iter().filter_map(|(variable, is_live)| is_live.then_some(variable)).collect()
    }

    fn guard_variable(&mut self, Variable { place, holder }: Variable) {
        let declared = self.symbols.cell(place).typ;
        let likely = self.general.likely.of(Node::Place(place));
        let is_counter = self.general.counters.places.contains(&place);
        let Some(wanted) = profitable_type(likely, declared, is_counter) else { return };
        let clone = Variable { place, holder: holder.map(|holder| self.clones.atom(holder)) };
        let loaded = self.emit_def(declared, clone.load());
        self.guard_type(loaded, wanted);
    }

    /// The statements of a loop of the general code, without the blocks that are too unlikely to be cloned.
    fn cloned_statements(&self, header: BlockId) -> impl Iterator<Item = StmtId> {
        let blocks = self.general.loops.blocks(header).iter().filter(|&&block| self.is_cloned(block));
        blocks.flat_map(|&block| self.function.statements(block))
    }
}
