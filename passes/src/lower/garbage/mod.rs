//! Reference counting: inserts `retain` and `release`, so that every object is freed just after its last use. The
//! module is left in flat form.
//!
//! [`ownership`] decides which values are *owned*. The function holds one reference for each owned value, from its
//! definition until it dies. The other values are *borrowed*: a caller or a variable keeps them alive, and they cost
//! nothing.
//!
//! A statement either borrows an operand or *consumes* it, as the operation table says. An operand that is consumed
//! hands over its own reference if it is owned and dies at that statement. Otherwise it is retained first. A phi
//! consumes its inputs on their edges. A call borrows its arguments, and `return` consumes the result.
//!
//! ```text
//! %s = concat %a, %b            retain %a           ; `concat` consumes %a, which is only borrowed
//! print %s                      %s = concat %a, %b
//!                               print %s
//!                               release %s          ; `print` borrows %s, which is owned and dies here
//! ```

mod ownership;

use irtool_ir::analysis::{Cfg, Liveness, ModRef};
use irtool_ir::{Atom, BlockId, Function, Module, Op, Position, Scope, SsaId, StmtId, Traits, Type};
use ownership::Ownership;
use rustc_hash::FxHashSet;

use crate::{Pass, PassContext};

pub const PASS: Pass =
    Pass::on_module("track-garbage", "Inserts `retain` and `release`, and leaves the module in flat form", run)
        .needs(&["ssa", "coroutines", "unbox"])
        .done_when(|module| module.flat);

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    let modref = context.analyses.of_module::<ModRef>(module);
    for function in module.bodies.iter_mut() {
        context.focus(function.id);
        let scope = Scope { symbols: &module.symbols, function };
        let cfg = context.analyses.get::<Cfg>(function);
        let (ownership, liveness) = Ownership::decide(scope, &cfg, &modref);
        let planner = Planner { scope, ownership, liveness };
        let plan: Vec<Insertion> = cfg.order().iter().flat_map(|&block| planner.plan_block(block)).collect();
        for Insertion { point, updates } in plan {
            let position = point.make_position(function, &cfg);
            for update in updates {
                update.insert(function, position);
            }
        }
    }
    module.flat = true;
}

/// A change to a reference count.
enum CountUpdate {
    Retain(Atom),
    Release(Atom),
}

impl CountUpdate {
    fn insert(self, function: &mut Function, position: Position) {
        match self {
            CountUpdate::Retain(value) => function.insert_op(position, Type::UNIT, Op::Retain, &[value]),
            CountUpdate::Release(value) => function.insert_op(position, Type::UNIT, Op::Release, &[value]),
        };
    }
}

enum InsertionPoint {
    Before(StmtId),
    Edge { from: BlockId, to: BlockId },
}

impl InsertionPoint {
    /// Splits an edge if neither of its ends can hold statements for it alone.
    fn make_position(self, function: &mut Function, cfg: &Cfg) -> Position {
        let next = match self {
            InsertionPoint::Before(id) => id,
            InsertionPoint::Edge { from, .. } if function.successors(from).len() == 1 => function.terminator(from),
            InsertionPoint::Edge { to, .. }
                if cfg.predecessors(to).len() == 1 && function.phis(to).next().is_none() =>
            {
                function.first_after_phis(to)
            }
            InsertionPoint::Edge { from, to } => {
                let between = function.split_edge(from, to);
                function.terminator(between)
            }
        };
        Position::Before(next)
    }
}

/// The updates to insert at one point, in order.
struct Insertion {
    point: InsertionPoint,
    updates: Vec<CountUpdate>,
}

/// The updates to insert around one statement.
#[derive(Default)]
struct StatementPlan {
    before: Vec<CountUpdate>,
    after: Vec<CountUpdate>,
}

struct Planner<'a> {
    scope: Scope<'a>,
    ownership: Ownership,
    liveness: Liveness,
}

impl Planner<'_> {
    /// The insertions within a block in program order, and then those on the edges that leave it.
    fn plan_block(&self, block: BlockId) -> Vec<Insertion> {
        let function = self.scope.function;
        let mut live = self.liveness.live_out(function, block);
        live.retain(|&value| self.ownership.owns(value));
        let on_edge = |to| Insertion {
            point: InsertionPoint::Edge { from: block, to },
            updates: self.plan_edge(block, to, &live),
        };
        let on_edges: Vec<Insertion> = function.distinct_successors(block).into_iter().map(on_edge).collect();

        let mut plan = Vec::new();
        let mut insert_before = |id, updates| plan.push(Insertion { point: InsertionPoint::Before(id), updates });
        for id in function.statements_backwards(block).take_while(|&id| !function[id].is_phi()) {
            let StatementPlan { before, after } = self.plan_statement(id, &mut live);
            if let Some(next) = function.next(id) {
                insert_before(next, after);
            }
            insert_before(id, before);
        }
        let phis = function.phis(block).map(|phi| function.def(phi).id);
        let dead_phis = phis.filter(|phi| self.ownership.owns(*phi) && !live.contains(phi));
        insert_before(
            function.first_after_phis(block),
            dead_phis.map(|phi| CountUpdate::Release(phi.into())).collect(),
        );

        plan.reverse();
        plan.extend(on_edges);
        plan.retain(|insertion| !insertion.updates.is_empty());
        plan
    }

    /// `live` holds the owned values that are live after the statement. This changes it to those live before.
    fn plan_statement(&self, id: StmtId, live: &mut FxHashSet<SsaId>) -> StatementPlan {
        let statement = &self.scope.function[id];
        let mut plan = StatementPlan::default();
        if let Some(def) = statement.as_def().filter(|def| self.ownership.owns(def.id)) {
            let is_used = live.remove(&def.id);
            let comes_with_reference = !statement.is(Traits::BORROWED);
            if is_used && !comes_with_reference {
                plan.after.push(CountUpdate::Retain(def.id.into()));
            } else if !is_used && comes_with_reference {
                plan.after.push(CountUpdate::Release(def.id.into()));
            }
        }
        if !statement.operands().any(|operand| self.ownership.is_counted(self.scope, operand)) {
            return plan;
        }
        for (operand, expected) in statement.operands().zip(self.scope.expected(statement)) {
            let dies_here = match operand {
                Atom::Value(value) if self.ownership.owns(value) => live.insert(value),
                _ => false,
            };
            // If a value is two operands, one of its uses must not find it changed or freed by the other.
            let is_used_once = || statement.operands().filter(|&other| other == operand).count() == 1;
            if dies_here && expected.is_consumed() && is_used_once() {
                continue;
            }
            if expected.is_consumed() && self.ownership.is_counted(self.scope, operand) {
                plan.before.push(CountUpdate::Retain(operand));
            }
            if dies_here {
                plan.after.push(CountUpdate::Release(operand));
            }
        }
        plan
    }

    /// A value that dies on an edge hands its reference to the first phi that takes it, or else is released.
    fn plan_edge(&self, from: BlockId, to: BlockId, live_out: &FxHashSet<SsaId>) -> Vec<CountUpdate> {
        let live_in = self.liveness.live_in(to);
        let mut dying: FxHashSet<SsaId> =
            live_out.iter().copied().filter(|value| live_in.binary_search(value).is_err()).collect();
        let mut updates = Vec::new();
        for (_, input) in self.scope.function.phi_inputs(from, to) {
            let hands_over_reference = match input {
                Atom::Value(value) => dying.remove(&value),
                _ => false,
            };
            if self.ownership.is_counted(self.scope, input) && !hands_over_reference {
                updates.push(CountUpdate::Retain(input));
            }
        }
        let mut released: Vec<SsaId> = dying.into_iter().collect();
        released.sort_unstable();
        updates.extend(released.into_iter().map(|value| CountUpdate::Release(value.into())));
        updates
    }
}
