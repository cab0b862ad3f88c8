//! Puts the constant second in each operation that commutes. It is wrong on purpose, for the tutorial to hunt.

use irtool::ir::{Atom, Function, Op, Rhs, Symbols};
use irtool::passes::{Pass, PassContext};

pub const PASS: Pass = Pass::on_function("constants-last", "Puts constant operands second, and has a fault", run);

fn run(function: &mut Function, _: &mut Symbols, _: &mut PassContext<'_>) {
    for id in function.all_statements().collect::<Vec<_>>() {
        if let Some((op @ (Op::Add | Op::Mul | Op::Eq | Op::Lt), &[first @ Atom::Const(_), second])) =
            function[id].as_op()
        {
            function.set_rhs(id, Rhs::op(op, &[second, first]));
        }
    }
}
