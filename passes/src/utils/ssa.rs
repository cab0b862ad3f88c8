//! SSA construction and repair.
//!
//! To repair SSA form after an edit, a pass puts the affected values in slots, edits freely, and then promotes the
//! slots again. Promotion is the construction of Cytron, Ferrante, Rosen, Wegman and Zadeck (1991), pruned: a phi
//! stands in the iterated dominance frontier of a slot's assignments, and only where the slot is live.

use std::collections::BinaryHeap;

use cranelift_entity::SecondaryMap;
use irtool_ir::analysis::{Analyses, Cfg, Dominators, ScopedTable, SlotUsage};
use irtool_ir::{Atom, BlockId, Function, Op, Position, Rhs, SSADef, SlotId, SsaId, Statement, StmtId, Symbol};
use rustc_hash::FxHashSet;

use super::remove_unreachable;

type Phis = SecondaryMap<BlockId, Vec<(SlotId, StmtId)>>;

/// Restores SSA form after blocks have been cloned or edges redirected: removes the blocks that have become
/// unreachable, and promotes every slot.
///
/// ```
/// use irtool_ir::analysis::Analyses;
/// use irtool_passes::utils::repair_ssa;
///
/// let mut module = irtool_ir::text::parse(
///     "func @f(%c: bool) -> int {
///          slot $x: int
///          $x = 1
///          branch %c, other, join
///      other:
///          $x = 2
///          jump join
///      join:
///          %0: int = load $x
///          return %0
///      }",
/// )?;
/// repair_ssa(module.bodies.iter_mut().next().unwrap(), &mut Analyses::default());
/// assert!(module.to_string().contains("%x: int = phi [entry: 1], [other: 2]"));
/// # Ok::<(), irtool_ir::Diagnostics>(())
/// ```
pub fn repair_ssa(function: &mut Function, analyses: &mut Analyses) {
    remove_unreachable(function, analyses);
    promote_slots(function, analyses);
}

/// Replaces every slot with values and phis. The function must have no unreachable block, and its graph stays as it is.
pub fn promote_slots(function: &mut Function, analyses: &mut Analyses) {
    if function.slots.is_empty() {
        return;
    }
    let (cfg, dominators) = (analyses.get::<Cfg>(function), analyses.get::<Dominators>(function));
    let usage = SlotUsage::of_all(function, &cfg);
    let mut phis = Phis::new();
    // Backwards, since each phi goes in front of those already there.
    for slot in function.slots.keys().rev() {
        let (live, _) = usage[slot].live_in(function, &cfg);
        for join in joins(function, &dominators, &usage[slot].assigned_in, live) {
            let (id, declared) = (function.reserve_value(), function.slots[slot].clone());
            function.set_name(id, &declared.name);
            let phi = Statement::Def(SSADef { id, typ: declared.typ, rhs: Rhs::Phi(Vec::new()) });
            phis[join].push((slot, function.insert(Position::Start(join), phi)));
        }
    }
    rename(function, &dominators, &phis);
    function.slots.clear();
}

/// The live blocks in the iterated dominance frontier of the assignments, by Sreedhar and Gao's walk (1995), which
/// never builds a frontier: those of nested loops are quadratic. It goes only where the slot is live.
fn joins(
    function: &Function,
    dominators: &Dominators,
    assigned: &[BlockId],
    mut live: FxHashSet<BlockId>,
) -> Vec<BlockId> {
    // Each live block with its immediate dominator first, so that a block's children stand together.
    let mut children: Vec<(Option<BlockId>, BlockId)> =
        live.iter().map(|&block| (dominators.parent(block), block)).collect();
    children.sort_unstable();
    let mut roots: BinaryHeap<(u32, BlockId)> =
        assigned.iter().map(|&block| (dominators.depth(block), block)).collect();
    let mut visited = FxHashSet::default();
    let mut pending = Vec::new();
    let mut joins = Vec::new();
    while let Some((depth, root)) = roots.pop() {
        pending.push(root);
        while let Some(block) = pending.pop() {
            if !visited.insert(block) {
                continue;
            }
            // An edge that leads no deeper than the root leaves what the root dominates.
            for &join in
                function.successors(block).iter().filter(|&&next| dominators.depth(next) <= depth && live.remove(&next))
            {
                joins.push(join);
                roots.push((dominators.depth(join), join));
            }
            let first = children.partition_point(|&(parent, _)| parent < Some(block));
            let own = children[first..].iter().take_while(|&&(parent, _)| parent == Some(block));
            pending.extend(own.map(|&(_, child)| child));
        }
    }
    joins
}

fn rename(function: &mut Function, dominators: &Dominators, phis: &Phis) {
    const ASSIGNED: &str = "a slot is assigned on every path that reads it";
    let mut current: ScopedTable<'_, SlotId, Atom> = ScopedTable::new(dominators);
    for &block in dominators.preorder() {
        for &(slot, phi) in &phis[block] {
            current.insert(slot, block, function.def(phi).id.into());
        }
        for id in function.statements(block).collect::<Vec<_>>() {
            if let Statement::Assign(slot, value) = function[id] {
                current.insert(slot, block, value);
                function.remove(id);
            } else if let Some((Op::Load, &[Atom::Symbol(Symbol::Slot(slot))])) = function[id].as_op() {
                function.replace_def(id, current.get(slot, block).expect(ASSIGNED));
            }
        }
        for successor in function.distinct_successors(block) {
            for &(slot, phi) in &phis[successor] {
                function.add_phi_input(phi, block, current.get(slot, block).expect(ASSIGNED));
            }
        }
    }
}

/// Makes every use of `value` go through `slot`, which its definition assigns.
pub fn demote(function: &mut Function, value: SsaId, slot: SlotId) {
    demote_uses(function, value, slot, &function.users(value));
}

fn demote_uses(function: &mut Function, value: SsaId, slot: SlotId, users: &[StmtId]) {
    let typ = function.type_of(value);
    for &user in users {
        let mut statement = function[user].clone();
        // Equal operands share one load, and so stay one value.
        let mut loaded = None;
        for (index, operand) in statement.operands_mut().enumerate().filter(|(_, operand)| **operand == value.into()) {
            let predecessor = function[user].as_phi().map(|inputs| inputs[index].0);
            let before = Position::Before(predecessor.map_or(user, |block| function.terminator(block)));
            let shared = loaded.filter(|_| predecessor.is_none());
            *operand = shared.unwrap_or_else(|| function.insert_op(before, typ, Op::Load, &[slot.into()]));
            loaded = Some(*operand);
        }
        function.replace(user, statement);
    }
    let position = function.just_after(function.definition(value).expect("a parameter needs no slot"));
    function.insert(position, Statement::Assign(slot, value.into()));
}

/// Replaces a phi with a slot that its predecessors assign, and that its block loads in the phi's place. To keep the
/// phis of a block first, demote all of them.
///
/// The loads give SSA values before any assignment can run. So phis that name each other still act at once, and a value
/// that outlives the next iteration is not lost. A predecessor with other successors assigns the slot on the way to
/// those too, which is harmless, since only this block reads it. So no edge is split.
pub fn demote_phi(function: &mut Function, phi: StmtId) {
    let slot = add_slot_for(function, function.def(phi).id);
    for (from, input) in function[phi].as_phi().unwrap_or_default().to_vec() {
        function.insert(Position::Before(function.terminator(from)), Statement::Assign(slot, input));
    }
    function.set_rhs(phi, Rhs::op(Op::Load, &[slot.into()]));
}

/// Leaves no phi in these blocks or their successors, and no value of these blocks that another block uses.
pub(super) fn demote_across_blocks(function: &mut Function, blocks: &[BlockId]) {
    let successors = blocks.iter().flat_map(|&block| function.distinct_successors(block));
    for block in blocks.iter().copied().chain(successors).collect::<Vec<_>>() {
        function.phis(block).collect::<Vec<_>>().into_iter().for_each(|phi| demote_phi(function, phi));
    }
    for &block in blocks {
        let values: Vec<SsaId> = function.statements(block).filter_map(|id| Some(function[id].as_def()?.id)).collect();
        for value in values {
            let mut users = function.users(value);
            users.retain(|user| function.block_of(*user) != block);
            if !users.is_empty() {
                let slot = add_slot_for(function, value);
                demote_uses(function, value, slot, &users);
            }
        }
    }
}

fn add_slot_for(function: &mut Function, value: SsaId) -> SlotId {
    let name = function.name(value).unwrap_or("phi").to_owned();
    function.add_slot(&name, function.type_of(value))
}
