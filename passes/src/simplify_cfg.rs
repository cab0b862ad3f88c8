//! Tidies the control-flow graph: drops unreachable blocks, skips blocks that only pass control on, and joins
//! blocks that always run one after the other.

use irtool_ir::analysis::{Analyses, Cfg};
use irtool_ir::{BlockId, Function, Position, Statement};

use crate::Pass;

pub const PASS: Pass = Pass::on_function(
    "simplify-cfg",
    "Merges and skips blocks, and moves a branch on a phi into the predecessors",
    |function, _, context| {
        simplify(function, context.analyses);
    },
);

/// Each edit to a phi costs its width, so none is made wider than this.
const MAX_INPUTS: usize = 64;

fn simplify(function: &mut Function, analyses: &mut Analyses) {
    merge_chains(function, analyses);
    // Last to first, so that a predecessor skips a whole chain in one step.
    let cfg = analyses.get::<Cfg>(function);
    for &block in cfg.order().iter().rev() {
        match function.statements(block).take(3).count() {
            1 => skip_empty_block(function, block, &cfg),
            2 => branch_before_phi(function, block),
            _ => {}
        }
    }
    tidy(function, analyses);
}

/// Clears up after edges have been moved.
pub fn tidy(function: &mut Function, analyses: &mut Analyses) {
    remove_unreachable(function, analyses);
    merge_chains(function, analyses);
}

/// Drops the blocks that the entry does not reach, as a pass must before it returns.
pub fn remove_unreachable(function: &mut Function, analyses: &mut Analyses) {
    let cfg = analyses.get::<Cfg>(function);
    let (kept, dead): (Vec<BlockId>, Vec<BlockId>) = function.blocks().partition(|&block| cfg.is_reachable(block));
    if !dead.is_empty() {
        kept.into_iter().for_each(|block| function.retain_predecessors(block, |from| cfg.is_reachable(from)));
        dead.into_iter().for_each(|block| function.remove_block(block));
    }
}

fn merge_chains(function: &mut Function, analyses: &mut Analyses) {
    let cfg = analyses.get::<Cfg>(function);
    let heads_chain =
        |block: &&BlockId| matches!(cfg.successors(**block), &[next] if cfg.predecessors(next).len() == 1);
    for &block in cfg.order().iter().filter(heads_chain) {
        while function.has_block(block)
            && let Statement::Jump(next) = function[function.terminator(block)]
            && cfg.predecessors(next).len() == 1
        {
            function.remove(function.terminator(block));
            for id in function.statements(next).collect::<Vec<_>>() {
                match function[id].as_phi() {
                    Some(inputs) => function.replace_def(id, inputs[0].1),
                    None => function.move_to(id, Position::End(block)),
                }
            }
            for successor in function.distinct_successors(block) {
                function.rename_predecessor(successor, next, block);
            }
            function.remove_block(next);
        }
    }
}

fn is_crowded(function: &Function, block: BlockId, more: usize) -> bool {
    function
        .phis(block)
        .next()
        .and_then(|phi| function[phi].as_phi())
        .is_some_and(|inputs| inputs.len() + more > MAX_INPUTS)
}

/// Gives the phis of `target` the same inputs from `new` as they have from `old`.
fn copy_inputs(function: &mut Function, target: BlockId, old: BlockId, new: BlockId) {
    for (phi, (_, input)) in function.phis(target).zip(function.phi_inputs(old, target)).collect::<Vec<_>>() {
        function.add_phi_input(phi, new, input);
    }
}

fn skip_empty_block(function: &mut Function, block: BlockId, cfg: &Cfg) {
    let Some(&Statement::Jump(target)) = function.statements(block).next().map(|first| &function[first]) else {
        return;
    };
    // Two loops with one head would be one, in which nothing holds that held only in the inner.
    if cfg.heads_cycle(block) && cfg.heads_cycle(target) {
        return;
    }
    let predecessors = cfg.predecessors(block);
    // A cold block stays, since it is what marks its edge as rare.
    if target == block || function.is_cold(block) || is_crowded(function, target, predecessors.len()) {
        return;
    }
    for &from in predecessors {
        let would_confuse_phis = function.successors(from).contains(&target) && function.phis(target).next().is_some();
        if function.successors(from).contains(&block) && !would_confuse_phis {
            if !function.successors(from).contains(&target) {
                copy_inputs(function, target, block, from);
            }
            function.retarget(from, block, target);
        }
    }
}

/// Where a block only branches on its own phi, each predecessor can branch on its input instead.
fn branch_before_phi(function: &mut Function, block: BlockId) {
    let Some(phi) = function.phis(block).next() else { return };
    let value = function.def(phi).id;
    let Some(branch @ &Statement::Branch(condition, targets)) = function.next(phi).map(|next| &function[next]) else {
        return;
    };
    if condition != value.into() || function.use_count(value) > 1 || targets.contains(&block) {
        return;
    }
    let (branch, inputs) = (branch.clone(), function[phi].as_phi().unwrap_or_default().to_vec());
    if inputs.len() > MAX_INPUTS || targets.iter().any(|&target| is_crowded(function, target, inputs.len())) {
        return;
    }
    for (from, input) in inputs {
        if let Statement::Jump(_) = function[function.terminator(from)] {
            let known = input.as_const().and_then(|constant| branch.target_for(constant));
            function.set_terminator(from, known.map_or(Statement::Branch(input, targets), Statement::Jump));
            for target in function.distinct_successors(from) {
                copy_inputs(function, target, block, from);
            }
        }
    }
}
