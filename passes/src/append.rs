//! Lets `s = s + x` grow the string in place, and so take time in proportion to `x` alone.
//!
//! `concat` reuses its left operand if it holds the only reference, but the variable holds one too. Since the
//! variable is about to be overwritten, this pass empties it first:
//!
//! ```text
//! %old = load @s                %old = load @s
//!                               store @s, ""
//! %new = concat %old, %x        %new = concat %old, %x
//! store @s, %new                store @s, %new
//! ```

use irtool_ir::{Atom, Effects, Function, Op, Place, Position, Scope, StmtId, Symbols, Type};

use crate::{Pass, PassContext};

pub const PASS: Pass =
    Pass::on_function("append-in-place", "Lets `s = concat s, x` grow the string and not copy it", run).needs(&["ssa"]);

fn run(function: &mut Function, symbols: &mut Symbols, context: &mut PassContext<'_>) {
    for store in function.all_statements().collect::<Vec<_>>() {
        if let Some((op @ (Op::Store | Op::Set), [destination @ .., _])) = function[store].as_op()
            && let Some(concat) = first_append(Scope { symbols, function }, store)
        {
            let operands = [destination, &[symbols.intern(&[]).into()]].concat();
            context.remark(function.location(concat), || "this appends in place".into());
            function.insert_op(Position::Before(concat), Type::UNIT, op, &operands);
        }
    }
}

/// The first `concat` on the way from a load of a variable to this store to it, if nothing can look in between.
fn first_append(scope: Scope<'_>, store: StmtId) -> Option<StmtId> {
    let function = scope.function;
    let (op, operands) = function[store].as_op()?;
    let (place, (&stored, destination)) = (Place::accessed_by(op, operands)?, operands.split_last()?);
    let source = |atom: Atom| function.definition(atom.as_value()?);

    let mut first = None;
    let mut id = source(stored)?;
    loop {
        match function[id].as_op()? {
            (Op::Concat, &[left, _]) => (first, id) = (Some(id), source(left)?),
            (Op::ToStr, &[value]) => id = source(value)?,
            (Op::Load | Op::Get, origin) if origin == destination => break,
            _ => return None,
        }
    }

    let first = first.filter(|&first| function.block_of(first) == function.block_of(store))?;
    let mut between = std::iter::successors(Some(first), |&id| function.next(id)).take_while(|&id| id != store);
    let looks = |(op, operands)| match scope.effects(op, operands) {
        Effects::READS => op == Op::Call || Place::accessed_by(op, operands) == Some(place),
        effects => !effects.is_empty(),
    };
    (!between.any(|id| function[id].as_op().is_some_and(looks))).then_some(first)
}
