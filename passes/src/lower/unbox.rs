//! Representation selection: holds every value in the cheapest representation that its type allows, and makes each
//! boxing explicit.
//!
//! A *boxed* value is eight NaN-boxed bytes that can hold any type. If an operation is known to return a number or a
//! boolean, its definition takes that unboxed type. Each use that needs a boxed value then gets a `box` of its own.
//!
//! A `select` that is left with a boxed result becomes a branch and a phi, whose inputs are boxed and counted only on
//! the edge that is taken.

use irtool_ir::analysis::Cfg;
use irtool_ir::{Atom, Expected, Function, Op, Position, Repr, Rhs, Scope, Statement, StmtId, Symbols};

use crate::{Pass, PassContext};

pub const PASS: Pass =
    Pass::on_function("unbox", "Holds numbers and booleans unboxed, and makes each boxing explicit", run)
        .needs(&["ssa"]);

fn run(function: &mut Function, symbols: &mut Symbols, context: &mut PassContext<'_>) {
    // Definitions come before their uses in this order, so narrowing one result can narrow the next.
    let cfg = context.analyses.get::<Cfg>(function);
    let statements: Vec<StmtId> = cfg.order().iter().flat_map(|&block| function.statements(block)).collect();
    for &id in &statements {
        unbox_result(function, symbols, id);
    }
    // Going backwards, no split of a block moves a statement that an earlier split has moved.
    for &id in statements.iter().rev() {
        if function.contains(id) {
            expand_boxed_select(function, id);
        }
    }
    for id in statements {
        if function.contains(id) {
            box_operands(function, symbols, id);
        }
    }
}

fn expand_boxed_select(function: &mut Function, id: StmtId) {
    let Some((Op::Select, &[if_true, if_false, condition])) = function[id].as_op() else { return };
    if function.def(id).typ.repr() != Repr::Boxed {
        return;
    }
    let head = function.block_of(id);
    let join = function.split_before(id);
    let arms = [(); 2].map(|()| function.add_block_after(head));
    for arm in arms {
        function.insert(Position::End(arm), Statement::Jump(join));
    }
    function.insert(Position::End(head), Statement::Branch(condition, arms));
    function.set_rhs(id, Rhs::Phi(vec![(arms[0], if_true), (arms[1], if_false)]));
}

fn unbox_result(function: &mut Function, symbols: &Symbols, id: StmtId) {
    match function[id].as_op() {
        Some((Op::Box, &[value])) => function.replace_def(id, value),
        Some((op, operands)) => {
            let def = function.def(id);
            let result_type = Scope { symbols, function }.result_type(op, operands, def.typ);
            if result_type.widens_to_box(def.typ) {
                function.set_type(def.id, result_type);
            }
        }
        None => {}
    }
}

fn box_operands(function: &mut Function, symbols: &Symbols, id: StmtId) {
    let expected = Scope { symbols, function }.expected(&function[id]);
    let mut operands: Vec<Atom> = function[id].operands().collect();
    let mut changed = false;
    for (index, (operand, expected)) in operands.iter_mut().zip(expected).enumerate() {
        if let Expected::Value { typ, any_repr: false, .. } = expected
            && function.needs_box(*operand, typ)
        {
            *operand = function.insert_op(position_of_use(function, id, index), typ, Op::Box, &[*operand]);
            changed = true;
        }
    }
    if changed {
        function.update(id, |statement| statement.operands_mut().zip(operands).for_each(|(old, new)| *old = new));
    }
}

/// Where a statement reads its operand at an index. A phi reads each input at the end of that input's predecessor.
fn position_of_use(function: &Function, user: StmtId, index: usize) -> Position {
    let Some(inputs) = function[user].as_phi() else { return Position::Before(user) };
    let (predecessor, _) = inputs[index];
    Position::Before(function.terminator(predecessor))
}
