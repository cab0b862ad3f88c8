//! Simplifies the control-flow graph. It removes unreachable blocks, bypasses empty ones, merges blocks that always run
//! one after the other, and threads jumps through a block that only branches on its own phi.

use irtool_ir::analysis::Cfg;
use irtool_ir::{BlockId, Function, Statement, Symbols};

use crate::utils::{merge_chains, tidy};
use crate::{Pass, PassContext};

pub const PASS: Pass = Pass::on_function("simplify-cfg", "Merges blocks, bypasses empty ones, and threads jumps", run)
    .also_called(&["simplifycfg"])
    .keeping_modref();

/// Each edit to a phi takes time in proportion to its inputs, so no phi is given more than this many.
const MAX_INPUTS: usize = 64;

fn run(function: &mut Function, _: &mut Symbols, context: &mut PassContext<'_>) {
    merge_chains(function, context.analyses);
    // Last to first, so that a predecessor bypasses a whole chain of empty blocks in one step.
    let cfg = context.analyses.get::<Cfg>(function);
    for &block in cfg.order().iter().rev() {
        match function.statements(block).take(3).count() {
            1 => bypass_empty_block(function, block, &cfg),
            2 => thread_jumps(function, block),
            _ => {}
        }
    }
    tidy(function, context.analyses);
}

/// Whether the phis of a block have no room for so many more inputs.
fn is_crowded(function: &Function, block: BlockId, more: usize) -> bool {
    let inputs = function.phis(block).next().and_then(|phi| function[phi].as_phi());
    inputs.is_some_and(|inputs| inputs.len() + more > MAX_INPUTS)
}

/// Gives the phis of `target` the same inputs from `new` as they have from `old`.
fn copy_inputs(function: &mut Function, target: BlockId, old: BlockId, new: BlockId) {
    for (phi, (_, input)) in function.phis(target).zip(function.phi_inputs(old, target)).collect::<Vec<_>>() {
        function.add_phi_input(phi, new, input);
    }
}

fn bypass_empty_block(function: &mut Function, block: BlockId, cfg: &Cfg) {
    let Statement::Jump(target) = function[function.terminator(block)] else { return };
    // Two loops that shared a header would be one loop, and what is invariant only in the inner one would be lost.
    if cfg.heads_cycle(block) && cfg.heads_cycle(target) {
        return;
    }
    let predecessors = cfg.predecessors(block);
    if target == block || is_crowded(function, target, predecessors.len()) {
        return;
    }
    for &from in predecessors {
        let has_direct_edge = function.successors(from).contains(&target);
        // A phi cannot tell two edges from one block apart.
        if !function.successors(from).contains(&block) || (has_direct_edge && function.phis(target).next().is_some()) {
            continue;
        }
        if !has_direct_edge {
            // A cold block stays, since it is what marks its edge as rare.
            if function.is_cold(block) {
                continue;
            }
            copy_inputs(function, target, block, from);
        }
        function.retarget(from, block, target);
    }
}

/// Where a block only branches on its own phi, each predecessor that jumps to it branches on its own input instead.
fn thread_jumps(function: &mut Function, block: BlockId) {
    let Some(phi) = function.phis(block).next() else { return };
    let value = function.def(phi).id;
    let branch = function[function.terminator(block)].clone();
    let Statement::Branch(condition, targets) = branch else { return };
    if condition != value.into() || function.use_count(value) > 1 || targets.contains(&block) {
        return;
    }
    let inputs = function[phi].as_phi().unwrap_or_default().to_vec();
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
