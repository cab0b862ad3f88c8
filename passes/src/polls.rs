//! Puts a `poll` at the head of each loop, so that a run can always be stopped. That one serves its whole round.
//!
//! Recursion needs none: the depth check on entry to a function sees a request to stop as well.

use cranelift_entity::EntitySet;
use irtool_ir::analysis::{Cfg, Loops};
use irtool_ir::{Atom, BlockId, Function, Op, Position, Symbols, Type};

use crate::{Pass, PassContext};

pub const PASS: Pass =
    Pass::on_function("polls", "Puts a `poll` in each loop, so that a time limit or Ctrl-C can stop it", run);

fn run(function: &mut Function, _: &mut Symbols, context: &mut PassContext<'_>) {
    let cfg = context.analyses.get::<Cfg>(function);
    let mut polled = EntitySet::new();
    for poll in function.find(Op::Poll).collect::<Vec<_>>() {
        let (block, loops) = (function.block_of(poll), context.analyses.get::<Loops>(function));
        let follows_question = cfg.predecessors(block).iter().any(|&from| asks(function, from));
        if follows_question {
            continue;
        }
        if !polled.insert(block) || (loops.innermost(block).is_some() && !cfg.heads_cycle(block)) {
            function.replace_def(poll, Atom::UNIT);
        }
    }
    for block in cfg.unpolled_heads(function).collect::<Vec<_>>() {
        function.insert_op(Position::Before(function.first_after_phis(block)), Type::UNIT, Op::Poll, &[]);
    }
}

/// The `poll` after a `stopping` is what ends the run.
fn asks(function: &Function, block: BlockId) -> bool {
    function[function.terminator(block)]
        .operands()
        .any(|condition| matches!(function.made_by(condition), Some((Op::Stopping, _))))
}
