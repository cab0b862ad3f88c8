//! Decides which lists may carry a [memo](crate::List::with_memo).
//!
//! Native code replaces and removes items without calling the runtime, so nothing would discard a list's memo then. A
//! list may therefore have one only if no statement of the module can replace or remove any of its items.

use irtool_ir::analysis::{AliasClass, AliasClasses, Analyses, Node};
use irtool_ir::{Effects, Init, Module, Op, Place, Regions};
use rustc_hash::FxHashSet;

/// The globals and fields whose initial lists may carry a memo.
pub(crate) fn places_with_memos(module: &Module) -> Vec<Place> {
    let symbols = &module.symbols;
    // Only an extern that reads a list would use a memo.
    if !symbols.externs.values().any(|declared| declared.effects.contains(Effects::READS | Effects::ARGMEM)) {
        return Vec::new();
    }
    let classes = Analyses::default().of_module::<AliasClasses>(module);
    let mut edited: FxHashSet<AliasClass> = FxHashSet::default();
    for function in module.bodies.iter() {
        let operations = function.all_statements().filter_map(|id| function[id].as_op());
        let edits = operations.filter(|&(op, _)| edits_unseen(op));
        edited.extend(edits.map(|(_, operands)| classes.of_operand(function.id, operands[0])));
    }
    let is_unedited = |&place: &Place| {
        matches!(symbols.cell(place).init, Some(Init::List(_))) && !edited.contains(&classes.of(Node::Place(place)))
    };
    symbols.places().filter(is_unedited).filter(|_| !edited.contains(&AliasClass::UNKNOWN)).collect()
}

/// Whether an operation may change a list's items without the runtime's knowledge.
fn edits_unseen(op: Op) -> bool {
    // An item that is appended leaves a memo valid, and the other two operations always call the runtime.
    op.info().facts.writes.contains(Regions::ITEMS) && !matches!(op, Op::ListPush | Op::ListInsert | Op::ListClear)
}
