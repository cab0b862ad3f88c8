//! Makes IR from outside safe to compile, whatever it claims.

use irtool_ir::{Module, Op, Rhs};

use crate::garbage;

/// Turns each `assume` into a checked `cast`, and drops the module's own retains and releases.
pub fn distrust(module: &mut Module) {
    garbage::untrack(module);
    for function in module.bodies.iter_mut() {
        for id in function.all_statements().collect::<Vec<_>>() {
            if let Some((Op::Assume, &[value])) = function[id].as_op() {
                function.set_rhs(id, Rhs::op(Op::Cast, &[value]));
            }
        }
    }
}
