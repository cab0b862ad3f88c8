//! Reuses the result of an operation without effects where the same one has already run on every path.

use irtool_ir::analysis::Dominators;
use irtool_ir::{Function, Rhs, Scope, SsaId, Symbols, Type};
use rustc_hash::FxHashMap;

use crate::{Pass, PassContext};

pub const PASS: Pass =
    Pass::on_function("cse", "Reuses the results of operations without effects", run).needs(&["ssa"]);

fn run(function: &mut Function, symbols: &mut Symbols, context: &mut PassContext<'_>) {
    let dominators = context.analyses.get::<Dominators>(function);
    // In preorder, a definition that does not dominate this block dominates no later one, so the latest is enough.
    let mut latest: FxHashMap<(Rhs, Type), SsaId> = FxHashMap::default();
    for &block in dominators.preorder() {
        for id in function.statements(block).collect::<Vec<_>>() {
            let scope = Scope { symbols, function };
            if function[id].as_op().is_some_and(|(op, operands)| scope.effects(op, operands).is_empty()) {
                let def = function.def(id);
                let earlier = latest.entry((def.rhs.clone(), def.typ)).or_insert(def.id);
                if *earlier != def.id && dominators.dominates(function.home(*earlier), block) {
                    function.replace_def(id, (*earlier).into());
                } else {
                    *earlier = def.id;
                }
            }
        }
    }
}
