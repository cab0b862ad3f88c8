//! Lets `s = s + x` grow the string in place, so that it takes time in proportion to `x` alone.
//!
//! `concat` reuses its left operand if it has the only reference to it, but the variable holds a reference too. Since
//! the variable is about to be overwritten, this pass empties it first:
//!
//! ```text
//! %old = load @s                %old = load @s
//!                               store @s, ""
//! %new = concat %old, %x        %new = concat %old, %x
//! store @s, %new                store @s, %new
//! ```

use irtool_ir::analysis::ModRef;
use irtool_ir::{Atom, Const, Module, Op, Position, Scope, StmtId, Type};
use rustc_hash::FxHashSet;

use crate::utils::{Variable, VariableAccess};
use crate::{Pass, PassContext};

pub const PASS: Pass =
    Pass::on_module("append-in-place", "Lets `s = concat s, x` grow the string without copying it", run)
        .needs(&["ssa"]);

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    if !module.uses_any(&[Op::Concat]) {
        return;
    }
    let modref = context.analyses.of_module::<ModRef>(module);
    let symbols = &module.symbols;
    for function in module.bodies.iter_mut().filter(|function| function.uses(Op::Concat)) {
        context.focus(function.id);
        // Each variable that a store empties, with the statement after that store.
        let mut emptied = FxHashSet::default();
        for store in function.all_statements().collect::<Vec<_>>() {
            let scope = Scope { symbols, function };
            let Some(VariableAccess { variable, value, .. }) = VariableAccess::store(scope, store) else { continue };
            if value == Const::empty_text().into() {
                emptied.insert((variable, function.next(store)));
            } else if let Some(concat) = first_concat(scope, variable, value)
                && !emptied.contains(&(variable, Some(concat)))
                && can_be_empty_between(scope, &modref, variable, concat, store)
            {
                context.remark(function.location(concat), || "this appends in place".into());
                function.insert_def(Position::Before(concat), Type::UNIT, variable.store(Const::empty_text().into()));
            }
        }
    }
}

/// If a value is made by appending to a load of a variable, the first `concat` that does so.
fn first_concat(scope: Scope<'_>, variable: Variable, mut value: Atom) -> Option<StmtId> {
    let mut first = None;
    loop {
        let id = scope.function.definition(scope.function.copy_source(value).as_value()?)?;
        match scope.function[id].as_op()? {
            (Op::Concat, &[left, _]) => (first, value) = (Some(id), left),
            (Op::ToStr, &[converted]) => value = converted,
            _ => {
                return first.filter(|_| VariableAccess::load(scope, id).is_some_and(|load| load.variable == variable));
            }
        }
    }
}

/// Whether the store follows in the same block, with nothing before it that has an effect or reads the variable. A run
/// that ends there at a memory limit leaves the variable empty.
fn can_be_empty_between(scope: Scope<'_>, modref: &ModRef, variable: Variable, concat: StmtId, store: StmtId) -> bool {
    let function = scope.function;
    let rest_of_block = std::iter::successors(Some(concat), |&id| function.next(id));
    let mut between = rest_of_block.take_while(|&id| id != store).map(|id| &function[id]);
    let is_harmless = |statement| {
        !scope.facts_of(statement).effects.are_observable() && !modref.may_read(scope, statement, variable.region())
    };
    let can_hold_empty = Const::empty_text().typ().is_within(scope.symbols.cell(variable.place).typ);
    can_hold_empty && function.block_of(concat) == function.block_of(store) && between.all(is_harmless)
}
