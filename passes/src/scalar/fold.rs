//! Constant folding and algebraic simplification.
//!
//! It evaluates operations on constants, removes the casts and tests that types decide, applies the built-in
//! [rewrite rules](crate::rules), and turns a branch on a constant into a jump. An operation that would trap is left to
//! do so at run time.

use irtool_ir::{Atom, BlockId, Function, Op, Statement, Symbols};

use crate::utils::{Simplifier, remove_unreachable};
use crate::{Pass, PassContext};

pub const PASS: Pass = Pass::on_function("fold", "Folds constants and branches, and applies the rewrite rules", run)
    .also_called(&["instcombine"])
    .keeping_modref()
    .needs(&["ssa"]);

/// A folded branch can make a phi constant, and that phi another branch. Longer chains are left to `sccp`.
const MAX_ITERATIONS: usize = 8;

fn run(function: &mut Function, symbols: &mut Symbols, context: &mut PassContext<'_>) {
    for _ in 0..MAX_ITERATIONS {
        context.simplify(&Simplifier::new(context.externs), function, symbols);
        let mut has_lost_edge = false;
        for block in function.blocks().collect::<Vec<_>>() {
            has_lost_edge |= fold_terminator(function, block);
        }
        if !has_lost_edge {
            return;
        }
        remove_unreachable(function, context.analyses);
    }
}

/// Returns whether the block has lost an edge.
fn fold_terminator(function: &mut Function, block: BlockId) -> bool {
    let id = function.terminator(block);
    if let Statement::Branch(condition, [yes, no]) = function[id]
        && let Some((Op::Not, &[opposite])) = function.made_by(condition)
    {
        function.replace(id, Statement::Branch(opposite, [no, yes]));
    }
    let target = match function[id] {
        Statement::Branch(_, [yes, no]) if yes == no => Some(yes),
        Statement::Branch(Atom::Const(constant), _) | Statement::Switch(Atom::Const(constant), _) => {
            function[id].target_for(constant)
        }
        _ => None,
    };
    let Some(target) = target else { return false };
    function.set_terminator(block, Statement::Jump(target));
    true
}
