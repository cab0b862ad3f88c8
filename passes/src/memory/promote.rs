//! Scalar promotion: sinks the stores to a variable out of an innermost loop in which nothing can observe it.
//!
//! ```text
//! loop:  %old = load @sum                       %first = load @sum
//!        store @sum, (add %old, %x)      loop:  %old = phi [entry: %first], [loop: %new]
//!        branch %again, loop, done              %new = add %old, %x
//! done:                                         branch %again, loop, done
//!                                        done:  store @sum, %new
//! ```
//!
//! The loop works on a value of its own, and stores that on each exit. A request to stop the run is one more exit, so
//! the loop tests for it with `stopping`, and stores its variables before the `poll` that ends the run.

use indexmap::IndexMap;
use irtool_ir::analysis::{Cfg, Loops, ModRef};
use irtool_ir::text::Name;
use irtool_ir::{
    Atom, BlockId, Function, Module, Op, Place, Position, Repr, Rhs, Scope, SlotId, Statement, StmtId, Symbols, Type,
};
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::utils::{Variable, VariableAccess, make_preheader, promote_slots};
use crate::{Pass, PassContext};

pub const PASS: Pass = Pass::on_module("promote", "Sinks the stores to a variable out of an innermost loop", run)
    .also_called(&["scalar-promotion"])
    .needs(&["ssa"]);

/// The most stores that are added for one loop. Each variable needs one on each exit.
const MAX_STORES: usize = 96;

/// A variable, with its loads and stores in one loop.
struct Candidate {
    variable: Variable,
    accesses: Vec<(StmtId, VariableAccess)>,
}

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    let modref = context.analyses.of_module::<ModRef>(module);
    let symbols = &mut module.symbols;
    for function in module.bodies.iter_mut() {
        context.focus(function.id);
        let cfg = context.analyses.get::<Cfg>(function);
        let loops = context.analyses.get::<Loops>(function);
        let mut plans = Vec::new();
        for &header in loops.headers().iter().filter(|&&header| loops.is_innermost(header)) {
            let candidates = choose(Scope { symbols, function }, &cfg, &loops, &modref, header);
            if !candidates.is_empty() {
                plans.push((header, candidates));
            }
        }
        // All preheaders come first, since an exit of one loop may be an entrance of the next.
        let preheaders: Vec<BlockId> =
            plans.iter().map(|&(header, _)| make_preheader(function, &cfg, &loops, header)).collect();
        let cfg = context.analyses.get::<Cfg>(function);
        for ((header, candidates), preheader) in plans.into_iter().zip(preheaders) {
            let location = function.location(function.first_after_phis(header));
            for Candidate { variable, .. } in &candidates {
                let name = Name('@', &symbols.cell(variable.place).name);
                context.remark(location, || format!("stores {name} after the loop"));
            }
            // A loop with a `poll` has no candidates, so this is one that `overdue` or `stopping` leads out of.
            let can_stop = cfg.is_polled(function, header);
            let edges = loops.exit_edges(&cfg, header);
            let mut exits: Vec<BlockId> = edges.into_iter().map(|(from, to)| function.split_edge(from, to)).collect();
            let slots: Vec<SlotId> =
                candidates.iter().map(|candidate| move_to_slot(function, symbols, candidate, preheader)).collect();
            if !can_stop {
                exits.push(add_exit_to_stop(function, symbols, header));
            }
            for (candidate, slot) in candidates.iter().zip(slots) {
                exits.iter().for_each(|&exit| write_back(function, candidate.variable, slot, exit));
            }
        }
        promote_slots(function, context.analyses);
    }
}

fn choose(scope: Scope<'_>, cfg: &Cfg, loops: &Loops, modref: &ModRef, header: BlockId) -> Vec<Candidate> {
    let function = scope.function;
    let blocks = loops.blocks(header);
    // An irreducible cycle within the loop would get a poll of its own.
    if blocks.iter().any(|&block| loops.heads_irreducible_cycle(cfg, block)) {
        return Vec::new();
    }
    let mut by_place: IndexMap<Place, Candidate, FxBuildHasher> = IndexMap::default();
    let mut others = Vec::new();
    for id in blocks.iter().flat_map(|&block| function.statements(block)) {
        match VariableAccess::of(scope, id) {
            Some(access @ VariableAccess { variable, .. }) => {
                let candidate = by_place.entry(variable.place).or_insert(Candidate { variable, accesses: Vec::new() });
                candidate.accesses.push((id, access));
            }
            None if scope.facts_of(&function[id]).may_leave() => return Vec::new(),
            None => others.push((scope, id)),
        }
    }

    let footprint = modref.footprint(others, []);
    let carried = carried_values(function, loops, header);
    let suits = |Candidate { variable, accesses }: &Candidate| {
        let mut stored = accesses.iter().filter(|(_, access)| access.is_store).map(|(_, access)| access.value);
        let starts_with_load = accesses.first().is_some_and(|(_, access)| !access.is_store);
        // If no iteration reads the previous one's value, the variable would occupy a register only to save a store.
        let is_carried = stored.any(|value| starts_with_load || carried.contains(&function.copy_source(value)));
        is_carried
            && accesses.iter().all(|(_, access)| access.variable == *variable)
            && variable.holder_value().is_none_or(|holder| !loops.contains(header, function.home(holder)))
            && scope.symbols.cell(variable.place).typ.repr() != Repr::Boxed
            && !footprint.reads.overlaps(variable.region())
    };
    let exits = loops.exit_edges(cfg, header).len() + 1;
    by_place.into_values().filter(suits).take(MAX_STORES / exits).collect()
}

/// The operands that one iteration of a loop passes to the next, through any number of phis.
fn carried_values(function: &Function, loops: &Loops, header: BlockId) -> FxHashSet<Atom> {
    let mut carried = FxHashSet::default();
    let mut phis: Vec<StmtId> = function.phis(header).collect();
    while let Some(phi) = phis.pop() {
        for &(_, input) in
            function[phi].as_phi().unwrap_or_default().iter().filter(|&&(from, _)| loops.contains(header, from))
        {
            let source = function.copy_source(input);
            if carried.insert(source) {
                phis.extend(
                    source.as_value().and_then(|value| function.definition(value)).filter(|&id| function[id].is_phi()),
                );
            }
        }
    }
    carried
}

/// Loads the variable into a new slot before the loop, and makes the loop use that slot.
fn move_to_slot(function: &mut Function, symbols: &Symbols, candidate: &Candidate, preheader: BlockId) -> SlotId {
    let cell = symbols.cell(candidate.variable.place);
    let slot = function.add_slot(&cell.name, cell.typ);
    let end = Position::Before(function.terminator(preheader));
    let first = function.insert_def(end, cell.typ, candidate.variable.load());
    function.insert(end, Statement::Assign(slot, first.into()));
    for &(id, _) in &candidate.accesses {
        match VariableAccess::store(Scope { symbols, function }, id) {
            Some(store) => {
                function.insert(Position::Before(id), Statement::Assign(slot, store.value));
                function.replace_def(id, Atom::UNIT);
            }
            None => function.set_rhs(id, Rhs::op(Op::Load, &[slot.into()])),
        }
    }
    slot
}

fn write_back(function: &mut Function, variable: Variable, slot: SlotId, exit: BlockId) {
    let start = Position::Before(function.first_after_phis(exit));
    let last = function.insert_op(start, function.slots[slot].typ, Op::Load, &[slot.into()]);
    function.insert_def(start, Type::UNIT, variable.store(last));
}

/// Makes the header test for a request to stop, and returns the block that then ends the run.
fn add_exit_to_stop(function: &mut Function, symbols: &mut Symbols, header: BlockId) -> BlockId {
    let first = function.first_after_phis(header);
    let rest = function.split_before(first);
    let stop = function.add_block_at_end();
    function.set_label(stop, "stop");
    function.set_cold(stop, true);
    let is_stopping = function.insert_op(Position::End(header), Type::BOOL, Op::Stopping, &[]);
    function.insert(Position::End(header), Statement::Branch(is_stopping, [stop, rest]));
    let end = function.insert(Position::End(stop), Statement::Trap(symbols.intern_str("unreachable").into()));
    function.set_location(end, function.location(first));
    function.insert_op(Position::Before(end), Type::UNIT, Op::Poll, &[]);
    stop
}
