//! Holds every value in the cheapest representation that its type allows, and makes each boxing explicit.
//!
//! A definition whose operation gives a plain number or boolean takes that type, and each use that needs eight
//! tagged bytes gets a `box` of its own.

use irtool_ir::analysis::Cfg;
use irtool_ir::{Expected, Function, Op, Position, Scope, StmtId, Symbols};

use crate::{Pass, PassContext};

pub const PASS: Pass =
    Pass::on_function("unbox", "Holds numbers and booleans unboxed, and makes each boxing explicit", run)
        .needs(&["ssa"]);

fn run(function: &mut Function, symbols: &mut Symbols, context: &mut PassContext<'_>) {
    // Definitions come before their uses in this order, so one that is narrowed can narrow the next.
    let cfg = context.analyses.get::<Cfg>(function);
    let statements: Vec<StmtId> = cfg.order().iter().flat_map(|&block| function.statements(block)).collect();
    for &id in &statements {
        unbox_result(function, symbols, id);
    }
    for id in statements {
        if function.contains(id) {
            box_operands(function, symbols, id);
        }
    }
}

fn unbox_result(function: &mut Function, symbols: &Symbols, id: StmtId) {
    match function[id].as_op() {
        Some((Op::Box, &[value])) => function.replace_def(id, value),
        Some((op, operands)) => {
            let def = function.def(id);
            let given = Scope { symbols, function }.result_type(op, operands, def.typ);
            if given.widens_to_box(def.typ) {
                function.set_type(def.id, given);
            }
        }
        None => {}
    }
}

fn box_operands(function: &mut Function, symbols: &Symbols, id: StmtId) {
    let expected = Scope { symbols, function }.expected(&function[id]);
    let mut operands: Vec<_> = function[id].operands().collect();
    let mut changed = false;
    for (index, (operand, expected)) in operands.iter_mut().zip(expected).enumerate() {
        if let Expected::Value { typ, any_repr: false, .. } = expected
            && function.needs_box(*operand, typ)
        {
            let user = function[id].as_phi().map_or(id, |inputs| function.terminator(inputs[index].0));
            *operand = function.insert_op(Position::Before(user), typ, Op::Box, &[*operand]);
            changed = true;
        }
    }
    if changed {
        function.update(id, |statement| statement.operands_mut().zip(operands).for_each(|(old, new)| *old = new));
    }
}
