//! Withdrawing the decisions about ownership, so that a pass can edit without minding them.

use irtool_ir::{Atom, Function, Module, Op, Rhs, Traits};

/// Takes a flat module back to SSA form, by removing every `retain`, `release` and `borrow`.
pub fn untrack(module: &mut Module) {
    if !std::mem::take(&mut module.flat) {
        return;
    }
    for function in module.bodies.iter_mut() {
        for id in function.find_with(Traits::COUNTING).collect::<Vec<_>>() {
            function.replace_def(id, Atom::UNIT);
        }
    }
}

/// Turns each `local` back into a `new`.
pub fn move_to_heap(function: &mut Function) {
    for id in function.find(Op::Local).collect::<Vec<_>>() {
        function.set_rhs(id, Rhs::Op(Op::New, function[id].operands().collect()));
    }
}
