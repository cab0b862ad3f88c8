//! Loop unswitching: moves a branch on a loop-invariant condition out of an innermost loop.
//!
//! The loop is cloned. The original serves where the condition is true, and the clone where it is false.

use irtool::ir::{Atom, BlockId, Function, Statement, Symbols};
use irtool::passes::utils::{CanonicalLoop, canonical_loops, clone_blocks, repair_ssa};
use irtool::passes::{Pass, PassContext};

pub const PASS: Pass =
    Pass::on_function("unswitch", "Moves a branch on an invariant condition out of a loop", run).needs(&["ssa"]);

/// A loop with more blocks than this is not worth doubling.
const MAX_BLOCKS: usize = 32;

fn run(function: &mut Function, _: &mut Symbols, context: &mut PassContext<'_>) {
    for the_loop in canonical_loops(function, context.analyses) {
        let is_small = the_loop.is_innermost && the_loop.blocks.len() <= MAX_BLOCKS;
        if is_small && let Some(branch) = find_invariant_branch(function, &the_loop) {
            context.remark(function.location(function.terminator(branch.block)), || "unswitched".into());
            unswitch(function, &the_loop, branch);
        }
    }
    repair_ssa(function, context.analyses);
}

struct InvariantBranch {
    block: BlockId,
    condition: Atom,
    targets: [BlockId; 2],
}

fn find_invariant_branch(function: &Function, the_loop: &CanonicalLoop) -> Option<InvariantBranch> {
    the_loop.blocks.iter().find_map(|&block| {
        let Statement::Branch(condition, targets) = function[function.terminator(block)] else { return None };
        let is_invariant = !the_loop.blocks.contains(&function.home(condition.as_value()?));
        is_invariant.then_some(InvariantBranch { block, condition, targets })
    })
}

fn unswitch(function: &mut Function, the_loop: &CanonicalLoop, branch: InvariantBranch) {
    let InvariantBranch { block, condition, targets: [if_true, if_false] } = branch;
    let clone = clone_blocks(function, &the_loop.blocks);
    let headers = [the_loop.header, clone.block(the_loop.header)];
    function.set_terminator(the_loop.preheader, Statement::Branch(condition, headers));
    function.set_terminator(block, Statement::Jump(if_true));
    function.set_terminator(clone.block(block), Statement::Jump(clone.block(if_false)));
}
