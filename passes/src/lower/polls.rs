//! Safepoint placement: puts a `poll` at the head of each loop, so that a time limit or Ctrl-C can stop the run.
//!
//! That poll serves the whole iteration, so any other poll in the loop is removed. An innermost loop of quick operations
//! gets none if it soon ends by itself, which it does if it has a modest constant trip count or walks over a list.
//! Recursion needs none either, because the check of the stack's depth on entry to a function also sees a request to
//! stop.

use cranelift_entity::EntitySet;
use irtool_ir::analysis::{Analyses, Cfg, Induction, Loops};
use irtool_ir::{Atom, BlockId, Function, Op, Position, Regions, Statement, StmtId, Symbols, Traits, Type};

use crate::utils::remove_unreachable;
use crate::{Pass, PassContext};

pub const PASS: Pass =
    Pass::on_function("polls", "Puts a `poll` in each loop, so that a time limit or Ctrl-C can stop it", run)
        .also_called(&["place-safepoints"]);

/// The most statements that a loop with a constant trip count may run without a poll.
const SHORT_RUN: u64 = 1 << 20;
/// The most statements that a loop over a list may have and need no poll.
const SMALL_BODY: u64 = 64;

fn run(function: &mut Function, _: &mut Symbols, context: &mut PassContext<'_>) {
    remove_needless_tests(function, context.analyses);
    let cfg = context.analyses.get::<Cfg>(function);
    let mut polled = EntitySet::new();
    for poll in function.find(Op::Poll).collect::<Vec<_>>() {
        let block = function.block_of(poll);
        // The `poll` after a `stopping` is what ends the run.
        if cfg.predecessors(block).iter().any(|&from| branches_on_stopping(function, from)) {
            continue;
        }
        let is_in_loop_body =
            context.analyses.get::<Loops>(function).innermost(block).is_some() && !cfg.heads_cycle(block);
        if !polled.insert(block) || is_in_loop_body {
            function.replace_def(poll, Atom::UNIT);
        }
    }
    let heads = cfg.unpolled_heads(function).filter(|&head| !is_short(function, head, context.analyses));
    for head in heads.collect::<Vec<_>>() {
        function.insert_op(Position::Before(function.first_after_phis(head)), Type::UNIT, Op::Poll, &[]);
    }
}

/// A loop may also poll by branching on `stopping` or `overdue`. A short loop needs that no more than a `poll`.
///
/// This pass cannot add an `overdue` to the loop around a short one, so it removes one only if that loop has its own.
fn remove_needless_tests(function: &mut Function, analyses: &mut Analyses) {
    let tests: Vec<StmtId> = function.find(Op::Stopping).chain(function.find(Op::Overdue)).collect();
    let is_needless = |&test: &StmtId| {
        let (cfg, loops) = (analyses.get::<Cfg>(function), analyses.get::<Loops>(function));
        let Some(head) = loops.innermost(function.block_of(test)) else { return false };
        let is_covered = matches!(function[test].as_op(), Some((Op::Stopping, _)))
            || loops.parent(head).is_some_and(|outer| cfg.tests_overdue(function, outer));
        is_covered && is_short(function, head, analyses)
    };
    let needless: Vec<StmtId> = tests.into_iter().filter(is_needless).collect();
    for &test in &needless {
        let block = function.block_of(test);
        if let Statement::Branch(condition, [_, goes_on]) = function[function.terminator(block)]
            && condition == function.def(test).id.into()
        {
            function.set_terminator(block, Statement::Jump(goes_on));
        }
        function.replace_def(test, false.into());
    }
    if !needless.is_empty() {
        remove_unreachable(function, analyses);
    }
}

fn branches_on_stopping(function: &Function, block: BlockId) -> bool {
    let mut conditions = function[function.terminator(block)].operands();
    conditions.any(|condition| matches!(function.made_by(condition), Some((Op::Stopping, _))))
}

/// Whether a cycle is a loop that soon ends by itself. It has no inner loop, and no operation that may take long.
fn is_short(function: &Function, head: BlockId, analyses: &mut Analyses) -> bool {
    let (cfg, loops) = (analyses.get::<Cfg>(function), analyses.get::<Loops>(function));
    let is_plain = |&block: &BlockId| {
        let is_slow = |id: StmtId| may_take_long(function, &function[id]);
        !function.statements(block).any(is_slow) && !loops.heads_irreducible_cycle(&cfg, block)
    };
    if !(loops.is_header(head) && loops.is_innermost(head) && loops.blocks(head).iter().all(is_plain)) {
        return false;
    }
    let size = loops.blocks(head).iter().flat_map(|&block| function.statements(block)).count() as u64;
    let induction = analyses.get::<Induction>(function);
    (induction.walks_list(head) && size <= SMALL_BODY)
        || induction.trip_count(head).is_some_and(|trips| trips.saturating_mul(size) <= SHORT_RUN)
}

/// Whether the time that an operation takes may depend on the size of a string or list, or on other code.
fn may_take_long(function: &Function, statement: &Statement) -> bool {
    let Some((op, operands)) = statement.as_op() else { return false };
    let is_computed_text =
        |&operand: &Atom| operand.as_value().is_some() && function.type_of(operand).overlaps(Type::TEXT);
    op.is(Traits::ALLOCATES)
        || op.info().facts.writes.contains(Regions::LENGTH)
        || matches!(op, Op::Print | Op::MemFill | Op::MemCopy | Op::ReadBytes | Op::WriteBytes)
        || (op == Op::Same && operands.iter().all(is_computed_text))
}
