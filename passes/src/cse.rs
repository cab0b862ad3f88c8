//! Reuses the result of an operation without effects where the same one has already run on every path.

use cranelift_entity::SecondaryMap;
use irtool_ir::analysis::Dominators;
use irtool_ir::{Function, Rhs, Scope, SsaId, StmtId, Symbols, Type};
use rustc_hash::FxHashMap;

use crate::{Pass, PassContext};

pub const PASS: Pass =
    Pass::on_function("cse", "Reuses the results of operations without effects", run).needs(&["ssa"]);

fn run(function: &mut Function, symbols: &mut Symbols, context: &mut PassContext<'_>) {
    let dominators = context.analyses.get::<Dominators>(function);
    // In preorder, a definition that does not dominate this block dominates no later one, so the latest is enough.
    // The first kind of operation on each value is kept beside the value, which spares most the hash table.
    let mut first_on: SecondaryMap<SsaId, Option<StmtId>> = SecondaryMap::new();
    let mut others: FxHashMap<(Rhs, Type), Option<StmtId>> = FxHashMap::default();
    for &block in dominators.preorder() {
        for id in function.statements(block).collect::<Vec<_>>() {
            let Some((op, operands)) = function[id].as_op() else { continue };
            if !(Scope { symbols, function }).effects(op, operands).is_empty() {
                continue;
            }
            let def = function.def(id);
            let is_twin = |other: StmtId| (&function.def(other).rhs, function.def(other).typ) == (&def.rhs, def.typ);
            let latest = match function[id].uses().max() {
                Some(newest) if first_on[newest].is_none_or(is_twin) => &mut first_on[newest],
                _ => others.entry((def.rhs.clone(), def.typ)).or_default(),
            };
            match latest.filter(|&twin| dominators.dominates(function.block_of(twin), block)) {
                Some(twin) => function.replace_def(id, function.def(twin).id.into()),
                None => *latest = Some(id),
            }
        }
    }
}
