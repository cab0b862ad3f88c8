//! Makes IR from outside safe to compile, whatever it claims.

use irtool_ir::{Atom, Function, Module, Op, Position, Rhs, StmtId, Symbol, Type};

use crate::{garbage, stack};

/// Turns each claim into an operation that checks it, and each `local` into a `new`, and drops the module's own retains and releases.
pub fn distrust(module: &mut Module) {
    distrust_ownership(module);
    for function in module.bodies.iter_mut() {
        for id in function.all_statements().filter(|&id| is_claim(function, id)).collect::<Vec<_>>() {
            let (op, operands) = function[id].as_op().expect("a claim is an operation");
            let (operands, before) = (operands.to_vec(), Position::Before(id));
            if let (Op::ListAt | Op::ListPut, &[list, index, ..]) = (op, &operands[..]) {
                let length = function.insert_op(before, Type::SMALL, Op::ListLen, &[list]);
                let exists = function.insert_op(before, Type::BOOL, Op::Below, &[index, length]);
                function.insert_op(before, Type::TRUE, Op::Cast, &[exists]);
            }
            if let (Op::ListPut, &[list, index, item, Atom::Symbol(Symbol::Type(claimed))]) = (op, &operands[..]) {
                let old = function.insert_op(before, Type::ANY, Op::ListGet, &[list, index, Atom::UNIT]);
                function.insert_op(before, claimed, Op::Cast, &[old]);
                function.insert_op(before, Type::BOOL, Op::ListSet, &[list, index, item]);
                function.replace_def(id, Atom::UNIT);
                continue;
            }
            let value = match operands[..] {
                [list, index, ref fallback @ ..] => function.insert_op(
                    before,
                    Type::ANY,
                    Op::ListGet,
                    &[list, index, *fallback.first().unwrap_or(&Atom::UNIT)],
                ),
                _ => operands[0],
            };
            function.set_rhs(id, Rhs::op(Op::Cast, &[value]));
        }
    }
}

/// The part of [`distrust`] that no test at run time can replace: it drops `local`, `retain` and `release`.
pub fn distrust_ownership(module: &mut Module) {
    garbage::untrack(module);
    module.bodies.iter_mut().for_each(stack::move_to_heap);
}

fn is_claim(function: &Function, id: StmtId) -> bool {
    match function[id].as_op() {
        Some((Op::ListGet, _)) => function.def(id).typ != Type::ANY,
        operation => matches!(operation, Some((Op::Assume | Op::ListAt | Op::ListPut, _))),
    }
}
