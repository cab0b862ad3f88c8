//! Safepoint placement: puts a `poll` at the head of each loop, so that a time limit or Ctrl-C can stop the run.
//!
//! That poll serves the whole iteration, so any other poll in the loop is removed. An innermost loop with a small
//! constant trip count gets none, since it soon ends by itself. Recursion needs none either, because the check of the
//! stack's depth on entry to a function also sees a request to stop.

use cranelift_entity::EntitySet;
use irtool_ir::analysis::{Analyses, Cfg, Induction, Loops};
use irtool_ir::{Atom, BlockId, Function, Op, Position, Symbols, Type};

use crate::{Pass, PassContext};

pub const PASS: Pass =
    Pass::on_function("polls", "Puts a `poll` in each loop, so that a time limit or Ctrl-C can stop it", run)
        .also_called(&["place-safepoints"]);

/// The greatest trip count of a loop that needs no poll.
const SHORT_LOOP: u64 = 256;

fn run(function: &mut Function, _: &mut Symbols, context: &mut PassContext<'_>) {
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

fn branches_on_stopping(function: &Function, block: BlockId) -> bool {
    let mut conditions = function[function.terminator(block)].operands();
    conditions.any(|condition| matches!(function.made_by(condition), Some((Op::Stopping, _))))
}

/// Whether a cycle is a short counted loop in which little happens: it has no inner loop, and calls nothing.
fn is_short(function: &Function, head: BlockId, analyses: &mut Analyses) -> bool {
    let (cfg, loops) = (analyses.get::<Cfg>(function), analyses.get::<Loops>(function));
    let is_plain = |&block: &BlockId| {
        let calls = function.statements(block).any(|id| matches!(function[id].as_op(), Some((Op::Call | Op::Run, _))));
        !calls && !loops.heads_irreducible_cycle(&cfg, block)
    };
    loops.is_header(head)
        && loops.is_innermost(head)
        && loops.blocks(head).iter().all(is_plain)
        && analyses.get::<Induction>(function).trip_count(head).is_some_and(|trips| trips <= SHORT_LOOP)
}
