//! Rules about control flow and placement: terminators, phis, and the dominance of each use by its definition.

use cranelift_entity::SecondaryMap;

use super::{Report, Rule};
use crate::analysis::{Cfg, Dominators, SlotUsage};
use crate::{BlockId, Function, SsaId, Statement, StmtId};

pub(super) fn check(report: &mut Report<'_, '_>) {
    let function = report.scope.function;
    let errors_before = report.count();
    for block in function.blocks() {
        block_ends_once(block, report);
    }
    // On a broken graph, the remaining rules would only report consequences of the same errors.
    if report.count() > errors_before {
        return;
    }
    let cfg = Cfg::new(function);
    phis_come_first(report);
    phis_match_predecessors(report);
    definitions_dominate_uses(&cfg, report);
    slots_are_assigned(&cfg, report);
}

fn label(function: &Function, block: BlockId) -> String {
    function.label(block).map_or_else(|| block.to_string(), str::to_owned)
}

pub(super) fn value_name(function: &Function, value: SsaId) -> String {
    function.name(value).map_or_else(|| format!("%{value}"), |name| format!("%{name}"))
}

fn block_ends_once(block: BlockId, report: &mut Report<'_, '_>) {
    let function = report.scope.function;
    let Some(terminator) = function.statements(block).find(|&id| function[id].is_terminator()) else {
        let message = format!("block `{}` has no terminator", label(function, block));
        return report.error(Rule::MissingTerminator, function.last(block), message);
    };
    if let Some(late) = function.next(terminator) {
        report.error(Rule::AfterTerminator, late, "a statement follows its block's terminator");
    }
    if matches!(&function[terminator], Statement::Switch(_, targets) if targets.is_empty()) {
        report.error(Rule::Arity, terminator, "a switch has no target");
    }
    if function[terminator].targets().contains(&function.entry()) {
        report.error(Rule::JumpToEntry, terminator, "this goes to the entry block");
    }
    for &target in function[terminator].targets() {
        if !function.has_block(target) {
            report.error(Rule::UndefinedName, terminator, format!("there is no block `{}`", label(function, target)));
        }
    }
}

/// The phis of a block are evaluated simultaneously on entry to it, so no other statement may precede them.
fn phis_come_first(report: &mut Report<'_, '_>) {
    let function = report.scope.function;
    for block in function.blocks() {
        let allowed = if block == function.entry() { 0 } else { function.phis(block).count() };
        for late in function.statements(block).skip(allowed).filter(|&id| function[id].is_phi()) {
            report.error(Rule::PhiPlacement, late, "a phi stands where control cannot have just arrived");
        }
    }
}

fn phis_match_predecessors(report: &mut Report<'_, '_>) {
    let function = report.scope.function;
    // Unlike the predecessors in `Cfg`, these include unreachable blocks.
    let mut predecessors: SecondaryMap<BlockId, Vec<BlockId>> = SecondaryMap::new();
    for block in function.blocks() {
        function.successors(block).iter().for_each(|&successor| predecessors[successor].push(block));
    }
    for block in function.blocks() {
        let expected = &mut predecessors[block];
        expected.sort_unstable();
        expected.dedup();
        for phi in function.phis(block) {
            let mut named: Vec<BlockId> = function[phi].as_phi().into_iter().flatten().map(|input| input.0).collect();
            named.sort_unstable();
            if named != *expected {
                let list =
                    |blocks: &[BlockId]| blocks.iter().map(|&b| label(function, b)).collect::<Vec<_>>().join(", ");
                let message = format!("this phi names [{}], but control comes from [{}]", list(&named), list(expected));
                report.error(Rule::PhiPredecessors, phi, message);
            }
        }
    }
}

fn definitions_dominate_uses(cfg: &Cfg, report: &mut Report<'_, '_>) {
    let function = report.scope.function;
    let dominators = Dominators::new(cfg);
    let mut seen: SecondaryMap<StmtId, bool> = SecondaryMap::new();
    for id in function.all_statements() {
        let block = function.block_of(id);
        // A phi uses each input at the end of the block that it comes from.
        let inputs = function[id].as_phi();
        for (index, operand) in function[id].operands().enumerate() {
            let Some(value) = operand.as_value() else { continue };
            let used_in = inputs.map_or(block, |inputs| inputs[index].0);
            let available = match function.definition(value) {
                None => true,
                Some(definition) if function.block_of(definition) == used_in => inputs.is_some() || seen[definition],
                Some(_) => !cfg.is_reachable(used_in) || dominators.dominates(function.home(value), used_in),
            };
            if !function.is_defined(value) {
                report.error(Rule::UndefinedValue, id, format!("`{}` is never defined", value_name(function, value)));
            } else if !available {
                let message = format!("`{}` may not be defined yet", value_name(function, value));
                report.error(Rule::UseBeforeDef, id, message);
            }
        }
        if let Some(def) = function[id].as_def().filter(|def| function.definition(def.id) != Some(id)) {
            report.error(Rule::Redefinition, id, format!("`{}` is defined again", value_name(function, def.id)));
        }
        seen[id] = true;
    }
}

fn slots_are_assigned(cfg: &Cfg, report: &mut Report<'_, '_>) {
    let function = report.scope.function;
    let usage = SlotUsage::of_all(function, cfg);
    for (id, slot) in &function.slots {
        if let (_, Some(load)) = usage[id].live_in(function, cfg) {
            report.error(Rule::UnassignedSlot, load, format!("`${}` may not be assigned yet", slot.name));
        }
    }
}
