//! Constant folding and algebraic simplification.
//!
//! It evaluates operations on constants, removes the casts and tests that types decide, applies the built-in
//! [rewrite rules](crate::rules), and turns a branch on a constant into a jump. An operation that would trap is left to
//! do so at run time.

use irtool_ir::analysis::{Analyses, Cfg, Dominators, Loops};
use irtool_ir::{Atom, BlockId, Function, Op, Statement, StmtId, Symbols};

use crate::utils::{ScopedTable, Simplifier, remove_unreachable};
use crate::{Pass, PassContext};

pub const PASS: Pass = Pass::on_function("fold", "Folds constants and branches, and applies the rewrite rules", run)
    .also_called(&["instcombine"])
    .keeping_modref()
    .needs(&["ssa"]);

/// A folded branch can make a phi constant, and that phi another branch. Longer chains are left to `sccp`.
const MAX_ITERATIONS: usize = 8;

fn run(function: &mut Function, symbols: &mut Symbols, context: &mut PassContext<'_>) {
    fold_needless_stops(function, context.analyses);
    fold_repeated_overdue(function, context.analyses);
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

/// A test of `stopping` that only ends the run is needless outside a loop, where unrolling may have left it.
fn fold_needless_stops(function: &mut Function, analyses: &mut Analyses) {
    if !function.uses(Op::Stopping) {
        return;
    }
    let cyclic = analyses.get::<Cfg>(function).cyclic_blocks();
    for block in function.blocks().filter(|&block| !cyclic.contains(block)).collect::<Vec<_>>() {
        let id = function.terminator(block);
        if let Statement::Branch(test, targets @ [stop, _]) = function[id]
            && let Some((Op::Stopping, _)) = function.made_by(test)
            && let Statement::Trap(_) = function[function.terminator(stop)]
        {
            function.replace(id, Statement::Branch(false.into(), targets));
            let unused = test.as_value().filter(|&test| function.use_count(test) == 0);
            unused.and_then(|test| function.definition(test)).inspect(|&test| function.remove(test));
        }
    }
}

/// One `overdue` serves a whole call or iteration, so another that it dominates there is needless.
fn fold_repeated_overdue(function: &mut Function, analyses: &mut Analyses) {
    if function.find(Op::Overdue).nth(1).is_none() {
        return;
    }
    let cfg = analyses.get::<Cfg>(function);
    let dominators = analyses.get::<Dominators>(function);
    let loops = analyses.get::<Loops>(function);
    // A cycle that is not a loop would pass the second test again without passing the first.
    if cfg.order().iter().any(|&block| loops.heads_irreducible_cycle(&cfg, block)) {
        return;
    }
    let mut tested = ScopedTable::new(&dominators);
    for &block in dominators.preorder() {
        let scope = loops.innermost(block).unwrap_or(function.entry());
        let is_test = |&id: &StmtId| matches!(function[id].as_op(), Some((Op::Overdue, _)));
        for test in function.statements(block).filter(is_test).collect::<Vec<_>>() {
            match tested.get(scope, block) {
                Some(()) => function.replace_def(test, false.into()),
                None => tested.insert(scope, block, ()),
            }
        }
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
