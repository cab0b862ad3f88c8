//! Lets `s = s + x` grow the string in place.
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
//!
//! For `s = x + s`, the pass does the same, and turns the `concat` into a `prepend`, which reuses the other operand.
//! Without this pass, joining still takes amortised time in proportion to `x`, but each join allocates an object.

use irtool_ir::analysis::ModRef;
use irtool_ir::{Atom, Const, Module, Op, Position, Rhs, Scope, StmtId, Type};
use rustc_hash::FxHashSet;

use crate::utils::{Variable, VariableAccess};
use crate::{Pass, PassContext};

pub const PASS: Pass =
    Pass::on_module("append-in-place", "Lets a variable's string grow at either end without an allocation", run)
        .needs(&["ssa"]);

/// The most levels of joins and conversions that are searched for the load. The search branches at each join.
const MAX_JOINS: usize = 8;

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    if !module.uses_any(&[Op::Concat]) {
        return;
    }
    let modref = context.analyses.of_module::<ModRef>(module);
    let symbols = &module.symbols;
    for function in module.bodies.iter_mut().filter(|function| function.uses(Op::Concat)) {
        context.focus(function.id);
        for block in function.blocks().collect::<Vec<_>>() {
            // The variables whose last store in this block has emptied them already.
            let mut emptied = FxHashSet::default();
            for store in function.statements(block).collect::<Vec<_>>() {
                let scope = Scope { symbols, function };
                let Some(VariableAccess { variable, value, .. }) = VariableAccess::store(scope, store) else {
                    continue;
                };
                if value == Const::empty_text().into() {
                    emptied.insert(variable);
                } else if !emptied.remove(&variable)
                    && let Some(chain) = Chain::making(scope, variable, value, MAX_JOINS)
                    && let Some(start) = chain.start(scope, &modref, variable, store)
                {
                    context.remark(function.location(chain.joins[0].statement), || "this appends in place".into());
                    function.insert_def(
                        Position::Before(start),
                        Type::UNIT,
                        variable.store(Const::empty_text().into()),
                    );
                    chain.joins.into_iter().for_each(|join| function.set_rhs(join.statement, join.rhs));
                }
            }
        }
    }
}

/// A statement that adds to the variable's string, and the form of it that consumes that string.
struct Join {
    statement: StmtId,
    rhs: Rhs,
}

/// A load of a variable, and the joins that add to the loaded string, in order.
struct Chain {
    load: StmtId,
    joins: Vec<Join>,
}

impl Chain {
    /// The chain whose result is `value`. The search looks at no more than `depth` levels of operands.
    fn making(scope: Scope<'_>, variable: Variable, value: Atom, depth: usize) -> Option<Chain> {
        let statement = scope.function.definition(scope.function.copy_source(value).as_value()?)?;
        let ways = match scope.function[statement].as_op()? {
            (Op::Concat, &[left, right]) => [(Op::Concat, left, right), (Op::Prepend, right, left)],
            (Op::ToStr, &[converted]) => return Chain::making(scope, variable, converted, depth.checked_sub(1)?),
            _ => {
                let loads_variable = VariableAccess::load(scope, statement)?.variable == variable;
                return loads_variable.then_some(Chain { load: statement, joins: Vec::new() });
            }
        };
        ways.into_iter().find_map(|(op, text, more)| {
            let mut chain = Chain::making(scope, variable, text, depth.checked_sub(1)?)?;
            chain.joins.push(Join { statement, rhs: Rhs::op(op, &[text, more]) });
            Some(chain)
        })
    }

    /// The statement before which the variable can be emptied. Just after the load is best, since the variable's own
    /// reference can then pass to the loaded value.
    fn start(&self, scope: Scope<'_>, modref: &ModRef, variable: Variable, store: StmtId) -> Option<StmtId> {
        let candidates = [scope.function.next(self.load)?, self.joins.first()?.statement];
        candidates.into_iter().find(|&start| can_be_empty_between(scope, modref, variable, start, store))
    }
}

/// Whether the store follows in the same block, with nothing before it that has an effect or reads the variable. A run
/// that ends there at a memory limit leaves the variable empty.
fn can_be_empty_between(scope: Scope<'_>, modref: &ModRef, variable: Variable, start: StmtId, store: StmtId) -> bool {
    let function = scope.function;
    let rest_of_block = std::iter::successors(Some(start), |&id| function.next(id));
    let mut between = rest_of_block.take_while(|&id| id != store).map(|id| &function[id]);
    let is_harmless = |statement| {
        !scope.facts_of(statement).effects.are_observable() && !modref.may_read(scope, statement, variable.region())
    };
    let can_hold_empty = Const::empty_text().typ().is_within(scope.symbols.cell(variable.place).typ);
    can_hold_empty && function.block_of(start) == function.block_of(store) && between.all(is_harmless)
}
