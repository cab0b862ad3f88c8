//! Reuses the result of an operation without effects where the same one has already run on every path.

use std::hash::BuildHasher;

use irtool_ir::analysis::Dominators;
use irtool_ir::{Function, Scope, StmtId, Symbols};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{Pass, PassContext};

pub const PASS: Pass =
    Pass::on_function("cse", "Reuses the results of operations without effects", run).needs(&["ssa"]);

fn run(function: &mut Function, symbols: &mut Symbols, context: &mut PassContext<'_>) {
    let dominators = context.analyses.get::<Dominators>(function);
    // In preorder, a definition that does not dominate this block dominates no later one, so the latest is enough.
    // Keys are only hashes, to keep the table small: one that collides costs a reuse, and nothing else.
    let mut latest: FxHashMap<u32, StmtId> = FxHashMap::default();
    for &block in dominators.preorder() {
        for id in function.statements(block).collect::<Vec<_>>() {
            let Some((op, operands)) = function[id].as_op() else { continue };
            if !(Scope { symbols, function }).effects(op, operands).is_empty() {
                continue;
            }
            let def = function.def(id);
            let earlier = latest.entry(FxBuildHasher.hash_one((&def.rhs, def.typ)) as u32).or_insert(id);
            let twin = function.def(*earlier);
            if *earlier != id
                && (&twin.rhs, twin.typ) == (&def.rhs, def.typ)
                && dominators.dominates(function.block_of(*earlier), block)
            {
                function.replace_def(id, twin.id.into());
            } else {
                *earlier = id;
            }
        }
    }
}
