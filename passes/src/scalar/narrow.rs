//! Correlated value propagation: uses what a branch has shown in the blocks that only one of its edges leads to.
//!
//! There the condition is a constant. If the condition is a type test, the tested value has a narrower type too, and
//! its uses go through an `assume` that says so:
//!
//! ```text
//!       %c = is %x, num                        %c = is %x, num
//!       branch %c, yes, no                     branch %c, yes, no
//! yes:  print %x                         yes:  %n: num = assume %x
//!       print %c                               print %n
//!                                              print true
//! ```

use irtool_ir::analysis::{Cfg, Dominators};
use irtool_ir::{Atom, BlockId, Function, Op, Position, Repr, SsaId, Statement, StmtId, Symbol, Symbols, Type};

use crate::utils::ScopedTable;
use crate::{Pass, PassContext};

pub const PASS: Pass =
    Pass::on_function("narrow", "Uses the outcome of a branch or of a type test in the code that it dominates", run)
        .also_called(&["correlated-propagation"])
        .keeping_modref()
        .needs(&["ssa"]);

/// What is known of a value below a branch.
#[derive(Clone, Copy)]
enum Known {
    /// This operand is equal to the value, and is a constant or has a narrower type.
    Equal(Atom),
    /// The value has this type from the start of the block on. No `assume` says so yet, since none may be needed.
    Tested(BlockId, Type),
}

fn run(function: &mut Function, _: &mut Symbols, context: &mut PassContext<'_>) {
    let cfg = context.analyses.get::<Cfg>(function);
    let dominators = context.analyses.get::<Dominators>(function);
    let mut known = ScopedTable::new(&dominators);
    for &block in dominators.preorder() {
        if let &[from] = cfg.predecessors(block)
            && let Statement::Branch(Atom::Value(condition), [yes, no]) = function[function.terminator(from)]
            && yes != no
        {
            // The condition's type may rule this edge out, and its uses may then not accept the constant.
            let outcome = Atom::from(block == yes);
            if function.type_of(outcome).is_within(function.type_of(condition)) {
                known.insert(condition, block, Known::Equal(outcome));
            }
            if let Some((value, typ)) = tested_type(function, condition, block == yes) {
                known.insert(value, block, Known::Tested(block, typ));
            }
        }
        let mut next = Some(function.first_after_phis(block));
        while let Some(id) = next {
            next = function.next(id);
            if function[id].uses().any(|value| known.get(value, block).is_some()) {
                narrow_operands(function, &mut known, id);
            }
        }
    }
}

fn narrow_operands(function: &mut Function, known: &mut ScopedTable<'_, SsaId, Known>, id: StmtId) {
    let mut statement = function[id].clone();
    for operand in statement.operands_mut() {
        while let Some(better) = operand.as_value().and_then(|value| better_operand(function, known, id, value)) {
            *operand = better;
        }
    }
    if statement != function[id] {
        function.replace(id, statement);
    }
}

/// What a statement should use in place of a value, if anything.
fn better_operand(
    function: &mut Function,
    known: &mut ScopedTable<'_, SsaId, Known>,
    user: StmtId,
    value: SsaId,
) -> Option<Atom> {
    let block = function.block_of(user);
    let entry = known.get_mut(value, block)?;
    let (tested_in, typ) = match *entry {
        Known::Equal(atom) => return Some(atom),
        Known::Tested(tested_in, typ) => (tested_in, typ),
    };
    // A claim that is there already serves as the narrowed value.
    if matches!(function[user].as_op(), Some((Op::Assume, _))) && function.def(user).typ.is_within(typ) {
        known.insert(value, block, Known::Equal(function.def(user).id.into()));
        return None;
    }
    let start = Position::Before(function.first_after_phis(tested_in));
    let narrowed = function.insert_op(start, typ, Op::Assume, &[value.into()]);
    *entry = Known::Equal(narrowed);
    Some(narrowed)
}

/// The value that a condition tests, and its narrower type, if that type needs no box or no test of its tag.
fn tested_type(function: &Function, condition: SsaId, holds: bool) -> Option<(SsaId, Type)> {
    let (value, tested) = match function.made_by(condition.into())? {
        (Op::Is, &[Atom::Value(value), Atom::Symbol(Symbol::Type(tested))]) => (value, tested),
        (Op::Same, &[Atom::Value(value), Atom::UNIT]) => (value, Type::UNIT),
        _ => return None,
    };
    let old = function.type_of(value);
    let new = if holds { old.meet(tested) } else { old.without(tested) };
    let has_one_tag = [Type::STR, Type::LIST, Type::RECORD].into_iter().any(|kind| new.is_within(kind));
    let is_useful = new != old && !new.is_never() && (new.repr() != Repr::Boxed || has_one_tag);
    is_useful.then_some((value, new))
}
