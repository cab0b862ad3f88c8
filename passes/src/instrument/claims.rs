//! Makes IR from outside safe to compile, by turning each of its claims into a check.

use irtool_ir::{
    Atom, Function, MemoryAccess, Module, Op, Position, Rhs, Scope, StmtId, Symbol, Symbols, Traits, Type,
};

use crate::utils::{move_to_heap, untrack};

/// Turns each claim into operations that trap if it is false, and does what [`distrust_ownership`] does.
pub fn distrust(module: &mut Module) {
    distrust_ownership(module);
    let symbols = &module.symbols;
    for function in module.bodies.iter_mut() {
        let is_claim =
            |&id: &StmtId| function[id].as_def().is_some_and(|def| Scope { symbols, function }.is_claim(def));
        for id in function.all_statements().filter(is_claim).collect::<Vec<_>>() {
            check(function, symbols, id);
        }
    }
}

/// The part of [`distrust`] that no test at run time can replace: it drops `local`, `retain` and `release`.
pub fn distrust_ownership(module: &mut Module) {
    untrack(module);
    module.bodies.iter_mut().for_each(move_to_heap);
}

fn check(function: &mut Function, symbols: &Symbols, id: StmtId) {
    let (op, operands) = function[id].as_op().expect("a claim is an operation");
    let operands = operands.to_vec();
    if let Some(access) = MemoryAccess::by(op, &operands) {
        return function.set_rhs(id, Rhs::op(MemoryAccess { is_checked: true, ..access }.op(), &operands));
    }
    let before = Position::Before(id);
    let unchecked = match (op, &operands[..]) {
        (Op::Assume, &[value]) => value,
        (Op::ListAt, &[list, index]) => checked_item(function, before, list, index),
        (Op::ListPut, &[list, index, item, Atom::Symbol(Symbol::Type(claimed))]) => {
            let old = checked_item(function, before, list, index);
            function.insert_op(before, claimed, Op::Cast, &[old]);
            function.insert_op(before, Type::BOOL, Op::ListSet, &[list, index, item]);
            return function.replace_def(id, Atom::UNIT);
        }
        _ => {
            assert!(!op.is(Traits::CLAIM), "`{}` is a claim, and needs a check here", op.info().name);
            let proved = Scope { symbols, function }.result_type(op, &operands, op.info().result);
            function.insert_op(before, proved, op, &operands)
        }
    };
    function.set_rhs(id, Rhs::op(Op::Cast, &[unchecked]));
}

/// Reads an item after a bounds check that traps.
fn checked_item(function: &mut Function, position: Position, list: Atom, index: Atom) -> Atom {
    let length = function.insert_op(position, Type::SMALL, Op::ListLen, &[list]);
    let exists = function.insert_op(position, Type::BOOL, Op::Below, &[index, length]);
    function.insert_op(position, Type::TRUE, Op::Cast, &[exists]);
    function.insert_op(position, Type::ANY, Op::ListGet, &[list, index, Atom::UNIT])
}
