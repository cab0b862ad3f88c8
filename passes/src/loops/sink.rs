//! Code sinking: moves a computation out of a loop's iterations if only the loop's exits and cold blocks use it.
//!
//! ```text
//! loop:  %x = to_num %i, 0.0             loop:  branch %ok, next, exit
//!        branch %ok, next, exit          exit:  %x = to_num %i, 0.0
//! exit:  store @x, %x                           store @x, %x
//! ```
//!
//! Side exits need many values that the fast path does not. Each block that uses such a value gets its own clone.

use indexmap::IndexMap;
use irtool_ir::analysis::{Cfg, Loops};
use irtool_ir::{Atom, BlockId, Function, Position, Repr, SSADef, Scope, SsaId, Statement, StmtId, Symbols, Traits};

use crate::{Pass, PassContext};

pub const PASS: Pass = Pass::on_function(
    "sink",
    "Moves an operation into the loop exits and cold blocks that use it, if no other block does",
    run,
)
.needs(&["ssa"]);

/// The most blocks that get a clone of one statement.
const MAX_CLONES: usize = 12;

fn run(function: &mut Function, symbols: &mut Symbols, context: &mut PassContext<'_>) {
    let cfg = context.analyses.get::<Cfg>(function);
    let loops = context.analyses.get::<Loops>(function);
    // Last to first, so that a statement sinks before the statements that it uses.
    for &block in cfg.order().iter().rev() {
        let Some(header) = loops.innermost(block).filter(|_| !function.is_cold(block)) else { continue };
        for id in function.statements_backwards(block).collect::<Vec<_>>() {
            if !can_sink(Scope { symbols, function }, id) {
                continue;
            }
            let is_rarer = |target: BlockId| {
                let is_after_loop =
                    loops.innermost(target).is_none_or(|other| other != header && loops.contains(other, header));
                is_after_loop || function.is_cold(target)
            };
            if let Some(users) = users_by_block(function, function.def(id).id, is_rarer) {
                sink(function, id, users);
            }
        }
    }
}

/// Only an operation on unboxed values sinks, since a boxed operand would need a reference for longer.
fn can_sink(scope: Scope<'_>, id: StmtId) -> bool {
    let statement = &scope.function[id];
    let facts = scope.facts_of(statement);
    statement.as_op().is_some()
        && facts.is_pure()
        && !facts.traits.contains(Traits::ALLOCATES)
        && statement.uses().all(|value| scope.function.type_of(value).repr() != Repr::Boxed)
}

/// The users of a value, by the block in which they need it. It is None unless all of those blocks `suit`.
fn users_by_block(
    function: &Function,
    value: SsaId,
    suits: impl Fn(BlockId) -> bool,
) -> Option<IndexMap<BlockId, Vec<StmtId>>> {
    let mut by_block: IndexMap<BlockId, Vec<StmtId>> = IndexMap::new();
    for user in function.users(value) {
        // A phi needs its input at the end of the predecessor.
        let blocks: Vec<BlockId> = match function[user].as_phi() {
            Some(inputs) => inputs.iter().filter(|&&(_, input)| input == value.into()).map(|&(from, _)| from).collect(),
            None => vec![function.block_of(user)],
        };
        for block in blocks {
            by_block.entry(block).or_default().push(user);
            if !suits(block) || by_block.len() > MAX_CLONES {
                return None;
            }
        }
    }
    Some(by_block).filter(|by_block| !by_block.is_empty())
}

fn sink(function: &mut Function, id: StmtId, users: IndexMap<BlockId, Vec<StmtId>>) {
    let SSADef { id: value, typ, rhs } = function.def(id).clone();
    for (block, users) in users {
        let clone = function.insert_def(Position::Before(function.first_after_phis(block)), typ, rhs.clone());
        function.definition(clone).inspect(|&new| function.set_location(new, function.location(id)));
        for user in users {
            function.update(user, |statement| replace_use(statement, block, value, clone));
        }
    }
    function.remove(id);
}

/// Replaces the uses of a value that a statement makes in one block.
fn replace_use(statement: &mut Statement, block: BlockId, old: SsaId, new: SsaId) {
    let sources: Vec<BlockId> = statement.as_phi().into_iter().flatten().map(|&(from, _)| from).collect();
    for (index, operand) in statement.operands_mut().enumerate() {
        if *operand == Atom::Value(old) && sources.get(index).is_none_or(|&from| from == block) {
            *operand = new.into();
        }
    }
}
