//! Liveness of values and of slots.
//!
//! Both analyses walk backwards from each use to the definitions, so their cost is the total size of the live ranges.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use super::Cfg;
use crate::{Atom, BlockId, Function, Op, SlotId, SsaId, Statement, StmtId, Symbol};

/// The values that are live on entry to each block. A phi uses its input at the end of the predecessor.
pub struct Liveness {
    live_in: SecondaryMap<BlockId, Vec<SsaId>>,
}

impl Liveness {
    /// Computes the liveness of only the values that are `wanted`.
    pub fn new(function: &Function, cfg: &Cfg, wanted: impl Fn(SsaId) -> bool) -> Liveness {
        Liveness::with_aliases(function, cfg, |value| wanted(value).then_some(value))
    }

    /// Counts each use of a value as a use of the values that it `stands_for`, whose definitions must dominate its own.
    pub fn with_aliases<I>(function: &Function, cfg: &Cfg, stands_for: impl Fn(SsaId) -> I) -> Liveness
    where
        I: IntoIterator<Item = SsaId>,
    {
        let mut uses: Vec<(SsaId, BlockId)> = Vec::new();
        let mut add = |atom: Atom, block: BlockId| {
            let values = atom.as_value().into_iter().flat_map(&stands_for);
            uses.extend(values.filter(|&value| function.home(value) != block).map(|value| (value, block)));
        };
        for &block in cfg.order() {
            for id in function.statements(block) {
                match function[id].as_phi() {
                    Some(inputs) => inputs.iter().for_each(|&(from, input)| add(input, from)),
                    None => function[id].operands().for_each(|operand| add(operand, block)),
                }
            }
        }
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

    /// The values that are live on entry to a block, in ascending order and without the block's own phis.
    pub fn live_in(&self, block: BlockId) -> &[SsaId] {
        &self.live_in[block]
    }

    /// The values that are live on exit from a block. That includes every input of its successors' phis from this
    /// block, whether it was wanted or not.
    pub fn live_out(&self, function: &Function, block: BlockId) -> FxHashSet<SsaId> {
        let mut live = FxHashSet::default();
        for &successor in function.successors(block) {
            live.extend(self.live_in(successor));
            live.extend(function.phi_inputs(block, successor).filter_map(|input| input.1.as_value()));
        }
        live
    }
}

/// The assignments and loads of one slot.
#[derive(Clone, Default)]
pub struct SlotUsage {
    pub assigned_in: Vec<BlockId>,
    /// The upward-exposed loads, which no assignment in their own block precedes.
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

    /// Returns the blocks on entry to which the slot is live, and a load that may read it unassigned, if there is one.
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
