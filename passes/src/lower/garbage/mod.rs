//! Reference counting: inserts `retain` and `release`, so that every object is freed just after its last use. The
//! module is left in flat form.
//!
//! [`ownership`] decides which values are *owned*. The function holds one reference for each owned value, from its
//! definition until the last use of that value or of anything that borrows from it. The other values are *borrowed*: a
//! caller, a variable or an owned value keeps them alive, and they cost nothing.
//!
//! A statement either borrows an operand or *consumes* it, as the operation table says. An operand that is consumed
//! hands over its own reference if it is owned and dies at that statement. Otherwise it is retained first. An owned
//! phi consumes each input on that input's edge. A borrowed phi consumes nothing, and the pass marks it with a `borrow`
//! statement. A call borrows its arguments, and `return` consumes the result.
//!
//! ```text
//! %s = concat %a, %b            retain %a           ; `concat` consumes %a, which is only borrowed
//! print %s                      %s = concat %a, %b
//!                               print %s
//!                               release %s          ; `print` borrows %s, which is owned and dies here
//! ```

mod ownership;

use irtool_ir::analysis::{Cfg, Liveness, ModRef};
use irtool_ir::{Atom, BlockId, Function, Module, Op, Position, Scope, SsaId, Statement, StmtId, Traits, Type};
use ownership::Ownership;
use rustc_hash::FxHashSet;

use crate::{Pass, PassContext};

pub const PASS: Pass =
    Pass::on_module("track-garbage", "Inserts `retain` and `release`, and leaves the module in flat form", run)
        .needs(&["ssa", "coroutines", "unbox"])
        .done_when(|module| module.flat);

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    let modref = context.analyses.of_module::<ModRef>(module);
    for function in module.bodies.iter_mut().filter(|function| function.handles_references()) {
        context.focus(function.id);
        let scope = Scope { symbols: &module.symbols, function };
        let cfg = context.analyses.get::<Cfg>(function);
        let ownership = Ownership::decide(scope, &cfg, &modref);
        let liveness = Liveness::with_aliases(function, &cfg, |value| ownership.anchors(value.into()));
        let planner = Planner { scope, cfg: &cfg, ownership, liveness };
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
    /// Marks a phi that leaves the counts of its inputs alone.
    Borrow(SsaId),
}

impl CountUpdate {
    fn is_release(&self) -> bool {
        matches!(self, CountUpdate::Release(_))
    }

    fn insert(self, function: &mut Function, position: Position) {
        match self {
            CountUpdate::Retain(value) => function.insert_op(position, Type::UNIT, Op::Retain, &[value]),
            CountUpdate::Release(value) => function.insert_op(position, Type::UNIT, Op::Release, &[value]),
            CountUpdate::Borrow(phi) => function.insert_op(position, Type::UNIT, Op::Borrow, &[phi.into()]),
        };
    }
}

enum InsertionPoint {
    Before(StmtId),
    Edge { from: BlockId, to: BlockId },
}

impl InsertionPoint {
    /// The position at which to insert. An edge is split if code in the block at either end would also run on other
    /// edges.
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
    cfg: &'a Cfg,
    ownership: Ownership<'a>,
    liveness: Liveness,
}

impl Planner<'_> {
    /// The insertions within a block in program order, and then those on the edges that leave it.
    fn plan_block(&self, block: BlockId) -> Vec<Insertion> {
        let function = self.scope.function;
        let live_out = self.liveness.live_out(function, block).into_iter();
        let mut live: FxHashSet<SsaId> = live_out.flat_map(|value| self.ownership.anchors(value.into())).collect();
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
        let phis = function.phis(block).filter_map(|phi| self.plan_phi(function.def(phi).id, &live));
        insert_before(function.first_after_phis(block), phis.collect());

        if self.traps(block) {
            plan.iter_mut().for_each(|insertion| insertion.updates.retain(|update| !update.is_release()));
        }

        plan.reverse();
        plan.extend(on_edges);
        plan.retain(|insertion| !insertion.updates.is_empty());
        plan
    }

    /// A trap releases all that the function owns, so a block that ends in one needs no releases of its own.
    fn traps(&self, block: BlockId) -> bool {
        let function = self.scope.function;
        matches!(function[function.terminator(block)], Statement::Trap(_))
    }

    fn plan_phi(&self, phi: SsaId, live: &FxHashSet<SsaId>) -> Option<CountUpdate> {
        if self.ownership.owns(phi) {
            (!live.contains(&phi)).then(|| CountUpdate::Release(phi.into()))
        } else {
            self.ownership.is_counted(phi.into()).then_some(CountUpdate::Borrow(phi))
        }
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
        if !statement.operands().any(|operand| self.ownership.is_counted(operand)) {
            return plan;
        }
        let needed: Vec<SsaId> = statement.operands().flat_map(|operand| self.ownership.anchors(operand)).collect();
        for (operand, expected) in statement.operands().zip(self.scope.expected(statement)) {
            let mut dying = self.ownership.anchors(operand);
            dying.retain(|anchor| live.insert(*anchor));
            let root = self.ownership.owned_root(operand);
            // The statement may change or free what it consumes, so it gets the last reference only if no other operand
            // needs the same value.
            let is_needed_once = || needed.iter().filter(|&&other| Some(other) == root).count() == 1;
            if expected.is_consumed() && root.is_some() && !dying.is_empty() && is_needed_once() {
                continue;
            }
            if expected.is_consumed() && self.ownership.is_counted(operand) {
                plan.before.push(CountUpdate::Retain(operand));
            }
            // An alias may have a narrower type than its root, which makes its release cheaper.
            let released = |anchor: SsaId| if root.is_some() { operand } else { anchor.into() };
            plan.after.extend(dying.into_iter().map(|anchor| CountUpdate::Release(released(anchor))));
        }
        if let Statement::Return(_) = statement {
            // The result has just been retained, so it no longer needs its anchors.
            plan.before.append(&mut plan.after);
        }
        plan
    }

    /// A value that dies on an edge hands its reference to the first phi that takes it, or else is released.
    fn plan_edge(&self, from: BlockId, to: BlockId, live_out: &FxHashSet<SsaId>) -> Vec<CountUpdate> {
        let live_in = self.liveness.live_in(to);
        let mut dying: FxHashSet<SsaId> =
            live_out.iter().copied().filter(|value| live_in.binary_search(value).is_err()).collect();
        let mut updates = Vec::new();
        for (_, input) in self.scope.function.phi_inputs(from, to).filter(|&(phi, _)| self.ownership.owns(phi)) {
            let hands_over_reference = self.ownership.owned_root(input).is_some_and(|root| dying.remove(&root));
            if self.ownership.is_counted(input) && !hands_over_reference {
                updates.push(CountUpdate::Retain(input));
            }
        }
        if self.traps(to) && self.cfg.predecessors(to).len() == 1 {
            return updates;
        }
        let mut released: Vec<SsaId> = dying.into_iter().collect();
        released.sort_unstable();
        updates.extend(released.into_iter().map(|value| CountUpdate::Release(value.into())));
        updates
    }
}
