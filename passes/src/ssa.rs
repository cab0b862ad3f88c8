//! Replaces slots with SSA values, and puts phis where their assignments meet.
//!
//! This is the construction of Cytron, Ferrante, Rosen, Wegman and Zadeck (1991), pruned: a phi stands in the
//! iterated dominance frontier of a slot's assignments, and only where the slot is still to be read.
//! Leaves the control-flow graph unchanged.

use cranelift_entity::SecondaryMap;
use irtool_ir::analysis::{Cfg, Dominators, SlotUsage};
use irtool_ir::{Atom, BlockId, Function, Op, Position, Rhs, SSADef, SlotId, Statement, StmtId, Symbol};

use crate::Pass;

pub const PASS: Pass = Pass::on_function("ssa", |function, _| promote_slots(function))
    .done_when(|module| module.bodies.iter().all(|function| function.slots.is_empty()));

type Phis = SecondaryMap<BlockId, Vec<(SlotId, StmtId)>>;

pub fn promote_slots(function: &mut Function) {
    if function.slots.is_empty() {
        return;
    }
    let cfg = Cfg::new(function);
    let dominators = Dominators::new(&cfg);
    let phis = place_phis(function, &cfg, &dominators);
    rename(function, &dominators, &phis);
    function.slots.clear();
}

fn place_phis(function: &mut Function, cfg: &Cfg, dominators: &Dominators) -> Phis {
    let frontiers = dominators.frontiers(cfg);
    let usage = SlotUsage::of_all(function, cfg);
    let mut phis = Phis::new();
    // Backwards, since each phi goes in front of those already there.
    for slot in function.slots.keys().rev() {
        let (mut wanted, _) = usage[slot].live_in(function, cfg);
        let mut pending = usage[slot].assigned_in.clone();
        while let Some(block) = pending.pop() {
            for &join in frontiers[block].iter().filter(|join| wanted.remove(join)) {
                let (id, declared) = (function.reserve_value(), function.slots[slot].clone());
                function.set_name(id, &declared.name);
                let phi = Statement::Def(SSADef { id, typ: declared.typ, rhs: Rhs::Phi(Vec::new()) });
                phis[join].push((slot, function.insert(Position::Start(join), phi)));
                pending.push(join);
            }
        }
    }
    phis
}

fn rename(function: &mut Function, dominators: &Dominators, phis: &Phis) {
    // Each slot's assignments on the way down the dominator tree. Those of finished subtrees are dropped lazily.
    let mut assignments: SecondaryMap<SlotId, Vec<(BlockId, Atom)>> = SecondaryMap::new();
    let current = |assignments: &mut Vec<(BlockId, Atom)>, block: BlockId| {
        while assignments.pop_if(|last| !dominators.dominates(last.0, block)).is_some() {}
        assignments.last().expect("verified: slots are assigned before they are read").1
    };

    for &block in dominators.preorder() {
        for &(slot, phi) in &phis[block] {
            assignments[slot].push((block, function.def(phi).id.into()));
        }
        for id in function.statements(block).collect::<Vec<_>>() {
            if let Statement::Assign(slot, value) = function[id] {
                assignments[slot].push((block, value));
                function.remove(id);
            } else if let Some((Op::Load, &[Atom::Symbol(Symbol::Slot(slot))])) = function[id].as_op() {
                function.replace_def(id, current(&mut assignments[slot], block));
            }
        }
        for successor in function.distinct_successors(block) {
            for &(slot, phi) in &phis[successor] {
                function.add_phi_input(phi, block, current(&mut assignments[slot], block));
            }
        }
    }
}
