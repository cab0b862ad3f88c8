//! Twelve optimisations with a classic mistake each, for `irtool fuzz` to find. Each is right on most programs.

use std::collections::HashMap;

use irtool::ir::analysis::{Analyses, Cfg};
use irtool::ir::{Atom, Function, Module, Op, Position, Rhs, Statement, StmtId, Type};
use irtool::passes::Pass;
use irtool::passes::utils::{clone_body, inlined_at, repair_ssa};

use crate::faults::each;

const SSA: &[&str] = &["ssa"];

pub const LOCAL: [Pass; 6] = [
    Pass::on_function("minus-zero", "0.0 - x => -x", |f, _, _| minus_zero(f)),
    Pass::on_function("nan", "!(a < b) => a >= b", |f, _, _| nan(f)),
    Pass::on_function("least-integer", "-x < 0 => x > 0", |f, _, _| least_integer(f)),
    Pass::on_function("overflow", "x + c > x => true", |f, _, _| overflow(f)),
    Pass::on_function("signed-division", "x / 2^k => x >> k", |f, _, _| signed_division(f)),
    Pass::on_function("rounding", "(x + a) + b => x + (a + b)", |f, _, _| rounding(f)),
];

pub const GLOBAL: [Pass; 6] = [
    Pass::on_function("hoist-division", "Hoists a division over its guard", |f, _, _| hoist_division(f)).needs(SSA),
    Pass::on_function("serial-phis", "Copies the inputs of phis one by one", |f, _, _| serial_phis(f)).needs(SSA),
    Pass::on_function("forward-over-call", "Forgets that a call may store", |f, _, _| forward_over_call(f)).needs(SSA),
    Pass::on_function("no-aliases", "Takes different values for different records", |f, _, _| no_aliases(f)).needs(SSA),
    Pass::on_module("one-return", "Inlines as if a constant were the only result", |m, _| one_return(m)).needs(SSA),
    Pass::on_function("borrow-loads", "Borrows a load across a store", |f, _, _| borrow_loads(f))
        .needs(&["track-garbage"])
        .on_flat(),
];

/// The operands of the operation that defines a value, if it is this operation.
fn made_by(function: &Function, atom: Atom, wanted: Op) -> Option<Vec<Atom>> {
    function.made_by(atom).filter(|&(op, _)| op == wanted).map(|(_, operands)| operands.to_vec())
}

/// Gives a definition another right-hand side, and the widest type of its kind, so that the result is valid IR.
fn rewrite(function: &mut Function, id: StmtId, op: Op, operands: &[Atom]) {
    let typ = function.def(id).typ;
    if [Type::BOOL, Type::INT, Type::NUM].contains(&typ) {
        function.set_rhs(id, Rhs::op(op, operands));
    }
}

fn minus_zero(function: &mut Function) {
    each(function, Op::Sub, |function, id, operands| {
        if operands[0] == 0.0.into() {
            rewrite(function, id, Op::Neg, &operands[1..]);
        }
    });
}

fn nan(function: &mut Function) {
    each(function, Op::Not, |function, id, operands| {
        made_by(function, operands[0], Op::Lt).inspect(|compared| rewrite(function, id, Op::Ge, compared));
    });
}

fn least_integer(function: &mut Function) {
    each(function, Op::Lt, |function, id, operands| {
        if let Some(negated) = made_by(function, operands[0], Op::Neg).filter(|_| operands[1] == 0.into()) {
            rewrite(function, id, Op::Gt, &[negated[0], operands[1]]);
        }
    });
}

fn overflow(function: &mut Function) {
    each(function, Op::Gt, |function, id, operands| {
        let sum = made_by(function, operands[0], Op::Add);
        if sum.is_some_and(|sum| sum[0] == operands[1] && sum[1].as_int().is_some_and(|amount| amount > 0)) {
            function.replace_def(id, true.into());
        }
    });
}

fn signed_division(function: &mut Function) {
    each(function, Op::Div, |function, id, operands| {
        if let Some(divisor) = operands[1].as_int().filter(|&divisor| divisor > 0 && divisor.count_ones() == 1) {
            rewrite(function, id, Op::ShiftRight, &[operands[0], i64::from(divisor.trailing_zeros()).into()]);
        }
    });
}

fn rounding(function: &mut Function) {
    each(function, Op::Add, |function, id, operands| {
        if let Some(inner) = made_by(function, operands[0], Op::Add)
            && let Some((first, second)) = inner[1].as_num().zip(operands[1].as_num())
        {
            rewrite(function, id, Op::Add, &[inner[0], (first + second).into()]);
        }
    });
}

fn hoist_division(function: &mut Function) {
    let cfg = Cfg::new(function);
    each(function, Op::Div, |function, id, _| {
        if let (&[before], None) = (cfg.predecessors(function.block_of(id)), function.previous(id)) {
            function.move_to(id, Position::Before(function.terminator(before)));
        }
    });
}

/// A phi that reads an earlier phi of its block gets that one's new value, as it would from a sequence of copies.
fn serial_phis(function: &mut Function) {
    for block in function.blocks().collect::<Vec<_>>() {
        let mut copied: HashMap<_, Atom> = HashMap::new();
        for id in function.phis(block).collect::<Vec<_>>() {
            let (own, typ) = (Atom::from(function.def(id).id), function.def(id).typ);
            let mut inputs = function[id].as_phi().unwrap().to_vec();
            for (from, input) in &mut inputs {
                let newer = copied.get(&(*from, *input)).filter(|&&newer| function.type_of(newer).is_within(typ));
                *input = newer.copied().unwrap_or(*input);
                copied.insert((*from, own), *input);
            }
            function.set_rhs(id, Rhs::Phi(inputs));
        }
    }
}

fn forward_over_call(function: &mut Function) {
    for block in function.blocks().collect::<Vec<_>>() {
        let mut known = HashMap::new();
        for id in function.statements(block).collect::<Vec<_>>() {
            match function[id].as_op() {
                Some((Op::Store, &[global, value])) => _ = known.insert(global, value),
                Some((Op::Load, [global])) if known.contains_key(global) => function.replace_def(id, known[global]),
                Some((Op::Resume | Op::Yield, _)) => known.clear(),
                _ => {}
            }
        }
    }
}

fn no_aliases(function: &mut Function) {
    for block in function.blocks().collect::<Vec<_>>() {
        let mut known = HashMap::new();
        for id in function.statements(block).collect::<Vec<_>>() {
            match function[id].as_op() {
                Some((Op::Set, &[record, field, value])) => _ = known.insert((record, field), value),
                Some((Op::Get, &[record, field])) => match known.get(&(record, field)) {
                    Some(&value) => function.replace_def(id, value),
                    None => _ = known.insert((record, field), function.def(id).id.into()),
                },
                Some((Op::Call | Op::Resume | Op::Yield, _)) => known.clear(),
                _ => {}
            }
        }
    }
}

/// Inlines the calls of functions that call nothing.
fn one_return(module: &mut Module) {
    let leaves: HashMap<_, Function> =
        module.bodies.iter().filter(|it| !it.uses(Op::Call)).map(|it| (it.id, it.clone())).collect();
    let symbols = &mut module.symbols;
    for caller in module.bodies.iter_mut() {
        for call in caller.find(Op::Call).collect::<Vec<_>>() {
            let Some((callee, arguments)) = caller[call].as_call() else { continue };
            let (Some(callee), arguments) = (leaves.get(&callee), arguments.to_vec()) else { continue };
            let (block, site) = (caller.block_of(call), caller.location(call));
            let after = caller.split_before(call);
            let map = clone_body(caller, block, callee, &arguments, |inner| inlined_at(symbols, inner?, site));
            caller.insert(Position::End(block), Statement::Jump(map.block(callee.entry())));

            let result = caller.add_slot("result", caller.def(call).typ);
            let mut constant = None;
            for end in callee.blocks().map(|block| caller.terminator(map.block(block))).collect::<Vec<_>>() {
                if let Statement::Return(value) = caller[end] {
                    constant = constant.or(value.as_const());
                    caller.insert(Position::Before(end), Statement::Assign(result, value));
                    caller.replace(end, Statement::Jump(after));
                }
            }
            match constant {
                Some(constant) => caller.replace_def(call, constant.into()),
                None => caller.set_rhs(call, Rhs::op(Op::Load, &[result.into()])),
            }
        }
        repair_ssa(caller, &mut Analyses::default());
    }
}

/// Drops the `retain` and the `release` of a loaded value, if they stand in one block with no call between them.
fn borrow_loads(function: &mut Function) {
    each(function, Op::Retain, |function, id, operands| {
        let later = std::iter::successors(function.next(id), |&id| function.next(id));
        let mut before_a_call = later.take_while(|&id| function[id].as_call().is_none());
        let release = before_a_call.find(|&id| function[id].as_op() == Some((Op::Release, &operands)));
        if let Some(release) = release.filter(|_| made_by(function, operands[0], Op::Load).is_some()) {
            function.remove(id);
            function.remove(release);
        }
    });
}
