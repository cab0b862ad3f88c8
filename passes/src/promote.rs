//! Takes a variable's stores out of an innermost loop in which nothing else can look at it. The loop works on a value
//! of its own, and writes that back on each way out, a request to stop included.

use indexmap::IndexMap;
use irtool_ir::analysis::{Cfg, Loops};
use irtool_ir::text::Name;
use irtool_ir::{
    Atom, BlockId, Effects, Function, Op, Place, Position, Repr, Rhs, Scope, SlotId, Statement, StmtId, Symbols, Type,
};
use rustc_hash::FxBuildHasher;

use crate::forward::{Variable, access};
use crate::ssa::promote_slots;
use crate::{Pass, PassContext};

pub const PASS: Pass =
    Pass::on_function("promote", "Stores a variable after an innermost loop, and not in each round", run)
        .needs(&["ssa"]);

/// The most stores that are made for one loop: one for each variable on each way out.
const MAX_STORES: usize = 96;

struct Plan {
    header: BlockId,
    entrances: Vec<BlockId>,
    exits: Vec<(BlockId, BlockId)>,
    variables: Vec<(Variable, Vec<StmtId>)>,
}

fn run(function: &mut Function, symbols: &mut Symbols, context: &mut PassContext<'_>) {
    let (cfg, loops) = (context.analyses.get::<Cfg>(function), context.analyses.get::<Loops>(function));
    let is_innermost = |header: &&BlockId| loops.is_innermost(**header);
    let plan = |&header: &BlockId| plan(Scope { symbols, function }, &cfg, &loops, header);
    let plans: Vec<Plan> = loops.headers().iter().filter(is_innermost).filter_map(plan).collect();
    let impossible = (!plans.is_empty()).then(|| symbols.intern_str("unreachable").into());
    for (plan, impossible) in plans.iter().zip(impossible.into_iter().cycle()) {
        let location = function.location(function.first_after_phis(plan.header));
        for (variable, _) in &plan.variables {
            context.remark(location, || {
                format!("stores {} after the loop", Name('@', &symbols.cell(variable.place).name))
            });
        }
        carry_out(function, symbols, plan, impossible);
    }
    if !plans.is_empty() {
        promote_slots(function, context.analyses);
    }
}

/// Whether an operation may read any variable, or end the run. One that grows a list or a string can meet a limit.
pub fn can_look(scope: Scope<'_>, op: Op, operands: &[Atom]) -> bool {
    match op {
        Op::Load | Op::Get | Op::Store | Op::Set => false,
        Op::ListLen | Op::ListGet | Op::ListAt | Op::ListSet | Op::ListPut => false,
        Op::Concat => true,
        _ => scope.effects(op, operands) != Effects::empty(),
    }
}

fn plan(scope: Scope<'_>, cfg: &Cfg, loops: &Loops, header: BlockId) -> Option<Plan> {
    let (function, blocks) = (scope.function, loops.blocks(header));
    let mut accesses: IndexMap<Place, Vec<(Variable, bool, StmtId)>, FxBuildHasher> = IndexMap::default();
    for id in blocks.iter().flat_map(|&block| function.statements(block)) {
        if function[id].as_op().is_some_and(|(op, operands)| can_look(scope, op, operands)) {
            return None;
        }
        if let Some((variable, is_load, _)) = access(scope, id) {
            accesses.entry(variable.place).or_default().push((variable, is_load, id));
        }
    }
    let edges =
        blocks.iter().flat_map(|&from| function.distinct_successors(from).into_iter().map(move |to| (from, to)));
    let (inner, exits): (Vec<_>, Vec<_>) = edges.partition(|edge| loops.contains(header, edge.1));
    // An irreducible cycle within it would get a poll of its own.
    if inner.iter().any(|&(from, to)| to != header && cfg.is_back_edge(from, to)) {
        return None;
    }
    let entrances: Vec<_> =
        cfg.predecessors(header).iter().copied().filter(|&from| !loops.contains(header, from)).collect();
    // Edges from one loop straight to the next would be split by both.
    let neighbours_a_loop = |block: BlockId| loops.innermost(block).is_some_and(|other| !loops.contains(other, header));

    let suits = |accesses: &Vec<(Variable, bool, StmtId)>| {
        let (variable, is_load_first, _) = accesses[0];
        let home = variable.holder.and_then(Atom::as_value).map(|holder| function.home(holder));
        is_load_first
            && accesses.iter().any(|access| !access.1)
            && accesses.iter().all(|access| access.0 == variable)
            && home.is_none_or(|home| !loops.contains(header, home))
            && scope.symbols.cell(variable.place).typ.repr() != Repr::Boxed
    };
    let chosen = accesses.into_values().filter(suits).take(MAX_STORES / (exits.len() + 1));
    let variables: Vec<_> = chosen.map(|all| (all[0].0, all.iter().map(|access| access.2).collect())).collect();
    (!variables.is_empty() && !entrances.iter().any(|&from| neighbours_a_loop(from))).then_some(Plan {
        header,
        entrances,
        exits,
        variables,
    })
}

fn carry_out(function: &mut Function, symbols: &Symbols, plan: &Plan, impossible: Atom) {
    let mut slots: Vec<(Variable, SlotId)> = Vec::new();
    for (variable, accesses) in &plan.variables {
        let cell = symbols.cell(variable.place);
        let slot = function.add_slot(&cell.name, cell.typ);
        slots.push((*variable, slot));
        for &entrance in &plan.entrances {
            let end = Position::Before(function.terminator(entrance));
            let first = function.insert_def(end, cell.typ, variable.load());
            function.insert(end, Statement::Assign(slot, first.into()));
        }
        for &id in accesses {
            if let Some((_, false, stored)) = access(Scope { symbols, function }, id) {
                function.insert(Position::Before(id), Statement::Assign(slot, stored));
                function.replace_def(id, Atom::UNIT);
            } else {
                function.set_rhs(id, Rhs::op(Op::Load, &[slot.into()]));
            }
        }
    }

    let mut ways_out: Vec<BlockId> = plan.exits.iter().map(|&(from, to)| function.split_edge(from, to)).collect();
    ways_out.push(add_poll(function, plan.header, impossible));
    for (block, &(variable, slot)) in ways_out.iter().flat_map(|&block| slots.iter().map(move |slot| (block, slot))) {
        let start = Position::Before(function.first_after_phis(block));
        let last = function.insert_op(start, function.slots[slot].typ, Op::Load, &[slot.into()]);
        function.insert_def(start, Type::UNIT, variable.store(last));
    }
}

/// Gives the block that ends the run.
fn add_poll(function: &mut Function, header: BlockId, impossible: Atom) -> BlockId {
    let first = function.first_after_phis(header);
    let (location, rest, stop) = (function.location(first), function.split_before(first), function.add_block_at_end());
    function.set_label(stop, "stop");
    function.set_cold(stop, true);
    let is_stopping = function.insert_op(Position::End(header), Type::BOOL, Op::Stopping, &[]);
    function.insert(Position::End(header), Statement::Branch(is_stopping, [stop, rest]));
    let end = function.insert(Position::End(stop), Statement::Trap(impossible));
    function.set_location(end, location);
    function.insert_op(Position::Before(end), Type::UNIT, Op::Poll, &[]);
    stop
}
