//! Puts a `poll` at the head of each loop, so that a run can always be stopped.
//!
//! Recursion needs none: the depth check on entry to a function sees a request to stop as well.

use irtool_ir::analysis::Cfg;
use irtool_ir::{Function, Op, Position, Type};

use crate::Pass;

pub const PASS: Pass = Pass::on_function("polls", |function, _| run(function));

fn run(function: &mut Function) {
    let cfg = Cfg::new(function);
    for &block in cfg.order() {
        let heads_loop = cfg.predecessors(block).iter().any(|&from| cfg.is_back_edge(from, block));
        if heads_loop && !function.statements(block).any(|id| matches!(function[id].as_op(), Some((Op::Poll, _)))) {
            function.insert_op(Position::Before(function.first_after_phis(block)), Type::UNIT, Op::Poll, &[]);
        }
    }
}
