//! Where values and slots are still needed.
//!
//! Both walk back from each use to the definitions, so they cost the size of the live ranges and no more.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use super::Cfg;
use crate::{Atom, BlockId, Function, Op, SlotId, SsaId, Statement, StmtId, Symbol};

/// The values that are live on entry to each block. A phi uses its input at the end of the predecessor.
pub struct Liveness {
    live_in: SecondaryMap<BlockId, Vec<SsaId>>,
}

impl Liveness {
    /// Follows only the values that are `wanted`.
    pub fn new(function: &Function, cfg: &Cfg, wanted: impl Fn(SsaId) -> bool) -> Liveness {
        let mut uses: Vec<(SsaId, BlockId)> = Vec::new();
        for &block in cfg.order() {
            for id in function.statements(block) {
                match function[id].as_phi() {
                    Some(inputs) => {
                        uses.extend(inputs.iter().filter_map(|&(from, atom)| Some((atom.as_value()?, from))))
                    }
                    None => uses.extend(function[id].uses().map(|value| (value, block))),
                }
            }
        }
        uses.retain(|&(value, block)| wanted(value) && function.home(value) != block);
        uses.sort_unstable();

        let mut live_in: SecondaryMap<BlockId, Vec<SsaId>> = SecondaryMap::new();
        let mut pending = Vec::new();
        for (value, block) in uses {
            pending.push(block);
            while let Some(block) = pending.pop() {
                if block != function.home(value) && live_in[block].last() != Some(&value) {
                    live_in[block].push(value);
                    pending.extend(cfg.predecessors(block));
                }
            }
        }
        Liveness { live_in }
    }

    /// In ascending order, and without the block's own phis.
    pub fn live_in(&self, block: BlockId) -> &[SsaId] {
        &self.live_in[block]
    }

    /// What the successors need, with every value that their phis take from this block, wanted or not.
    pub fn live_out(&self, function: &Function, block: BlockId) -> FxHashSet<SsaId> {
        let mut live = FxHashSet::default();
        for &successor in function.successors(block) {
            live.extend(self.live_in(successor));
            live.extend(function.phi_inputs(block, successor).filter_map(|input| input.1.as_value()));
        }
        live
    }
}

/// Where one slot is assigned and read.
#[derive(Clone, Default)]
pub struct SlotUsage {
    pub assigned_in: Vec<BlockId>,
    /// The loads that see a value from before their block.
    exposed_loads: Vec<StmtId>,
}

impl SlotUsage {
    pub fn of_all(function: &Function, cfg: &Cfg) -> SecondaryMap<SlotId, SlotUsage> {
        let mut usage: SecondaryMap<SlotId, SlotUsage> = SecondaryMap::new();
        for &block in cfg.order() {
            for id in function.statements(block) {
                if let Statement::Assign(slot, _) = function[id]
                    && usage[slot].assigned_in.last() != Some(&block)
                {
                    usage[slot].assigned_in.push(block);
                } else if let Some((Op::Load, &[Atom::Symbol(Symbol::Slot(slot))])) = function[id].as_op()
                    && usage[slot].assigned_in.last() != Some(&block)
                {
                    usage[slot].exposed_loads.push(id);
                }
            }
        }
        usage
    }

    /// The blocks on entry to which the slot's value may still be read, and a load that can find it unassigned.
    pub fn live_in(&self, function: &Function, cfg: &Cfg) -> (FxHashSet<BlockId>, Option<StmtId>) {
        let assigned: FxHashSet<BlockId> = self.assigned_in.iter().copied().collect();
        let mut live = FxHashSet::default();
        let mut unassigned = None;
        for &load in &self.exposed_loads {
            let mut pending = vec![function.block_of(load)];
            while let Some(block) = pending.pop() {
                if live.insert(block) {
                    unassigned = unassigned.or((block == function.entry()).then_some(load));
                    pending.extend(cfg.predecessors(block).iter().filter(|from| !assigned.contains(from)));
                }
            }
        }
        (live, unassigned)
    }
}
