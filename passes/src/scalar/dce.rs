//! Dead code elimination: removes the functions that no entry point reaches, and the definitions on which nothing
//! observable depends.
//!
//! It marks what is live, starting from the observable statements. So values that only feed each other around a loop
//! are removed too.

use cranelift_entity::EntitySet;
use irtool_ir::analysis::CallGraph;
use irtool_ir::{Module, Scope, SsaId, StmtId};

use crate::{Pass, PassContext};

pub const PASS: Pass =
    Pass::on_module("dce", "Removes unused definitions, and the functions that no entry point reaches", run)
        .also_called(&["adce"])
        .keeping_modref()
        .needs(&["closures"]);

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    let reachable = context.analyses.of_module::<CallGraph>(module).reachable_from(module.roots());
    for id in module.bodies.ids() {
        context.focus(id);
        if !reachable.contains(id) {
            context.remark(None, || "removed: no entry point reaches it".into());
            module.bodies.remove(id);
        } else if !context.is_settled(id) {
            let dead = dead_statements(module.scope(id));
            if !dead.is_empty() {
                context.remark(None, || format!("removed {} unused definition(s)", dead.len()));
            }
            dead.into_iter().for_each(|statement| module.bodies[id].remove(statement));
        }
    }
}

fn dead_statements(scope: Scope<'_>) -> Vec<StmtId> {
    let function = scope.function;
    let mut live = EntitySet::new();
    // One walk backwards meets most uses before their definitions. Only the rest, as around loops, need a worklist.
    let mut unmarked: Vec<(SsaId, StmtId)> = Vec::new();
    for block in function.blocks().collect::<Vec<_>>().into_iter().rev() {
        for id in function.statements_backwards(block) {
            let is_observable = || scope.facts_of(&function[id]).effects.are_observable();
            match function[id].as_def() {
                Some(def) if !live.contains(def.id) && !is_observable() => unmarked.push((def.id, id)),
                _ => live.extend(function[id].uses()),
            }
        }
    }

    let marked_late = unmarked.iter().filter(|&&(value, _)| live.contains(value));
    let mut pending: Vec<StmtId> = marked_late.map(|&(_, id)| id).collect();
    while let Some(id) = pending.pop() {
        let newly_live = function[id].uses().filter(|&value| live.insert(value));
        pending.extend(newly_live.filter_map(|value| function.definition(value)));
    }
    unmarked.into_iter().filter(|&(value, _)| !live.contains(value)).map(|(_, id)| id).collect()
}
