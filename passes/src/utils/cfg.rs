//! Edits to the control-flow graph.

use irtool_ir::analysis::{Analyses, Cfg};
use irtool_ir::{Atom, BlockId, Function, Position, Rhs, Statement};

/// Removes the unreachable blocks, and merges those that always run one after the other.
pub fn tidy(function: &mut Function, analyses: &mut Analyses) {
    remove_unreachable(function, analyses);
    merge_chains(function, analyses);
}

/// Removes the blocks that the entry does not reach, as a pass must before it returns.
pub fn remove_unreachable(function: &mut Function, analyses: &mut Analyses) {
    let cfg = analyses.get::<Cfg>(function);
    let (kept, dead): (Vec<BlockId>, Vec<BlockId>) = function.blocks().partition(|&block| cfg.is_reachable(block));
    if !dead.is_empty() {
        kept.into_iter().for_each(|block| function.retain_predecessors(block, |from| cfg.is_reachable(from)));
        dead.into_iter().for_each(|block| function.remove_block(block));
    }
}

/// Merges each block that has one predecessor into that predecessor, if the predecessor only jumps to it.
pub fn merge_chains(function: &mut Function, analyses: &mut Analyses) {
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
                    Some(&[(_, input), ..]) => function.replace_def(id, input),
                    _ => function.move_to(id, Position::End(block)),
                }
            }
            for successor in function.distinct_successors(block) {
                function.rename_predecessor(successor, next, block);
            }
            function.remove_block(next);
        }
    }
}

/// Leads the edges from some predecessors of `target` through one new block, which it returns. The new block gets a
/// phi wherever those predecessors bring different values.
pub fn merge_edges(function: &mut Function, sources: &[BlockId], target: BlockId) -> BlockId {
    let merge = function.add_block_after(*sources.last().expect("there is an edge to merge"));
    function.set_cold(merge, function.is_cold(target) || sources.iter().all(|&from| function.is_cold(from)));
    let mut sorted = sources.to_vec();
    sorted.sort_unstable();
    let is_source = |block: BlockId| sorted.binary_search(&block).is_ok();

    for phi in function.phis(target).collect::<Vec<_>>() {
        let mut inputs = function[phi].as_phi().unwrap_or_default().to_vec();
        inputs.retain(|&(from, _)| is_source(from));
        let (_, first) = inputs[0];
        let merged: Atom = if inputs.iter().all(|&(_, input)| input == first) {
            first
        } else {
            function.insert_def(Position::End(merge), function.def(phi).typ, Rhs::Phi(inputs)).into()
        };
        function.add_phi_input(phi, merge, merged);
    }
    function.retain_predecessors(target, |from| !is_source(from));
    function.insert(Position::End(merge), Statement::Jump(target));
    sources.iter().for_each(|&from| function.retarget(from, target, merge));
    merge
}
