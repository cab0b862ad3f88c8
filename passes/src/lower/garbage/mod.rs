//! Places `retain` and `release`, so that every object is freed just after its last use. Leaves the module flat.
//!
//! A function owns one reference for each owned value (see [`ownership`]) from its definition until it dies. A
//! statement that takes over an operand gets that reference if the value dies there, and a fresh one otherwise. Phis
//! take over their inputs on the edge. Parameters are lent by the caller, and results are given to it.

mod ownership;

use irtool_ir::analysis::{Cfg, Liveness, ModRef};
use irtool_ir::{Atom, BlockId, Function, Module, Op, Position, Scope, SsaId, StmtId, Type};
use ownership::Ownership;
use rustc_hash::FxHashSet;

use crate::{Pass, PassContext};

pub const PASS: Pass =
    Pass::on_module("track-garbage", "Places `retain` and `release`, and leaves the module flat", run)
        .needs(&["ssa", "coroutines", "unbox"])
        .done_when(|module| module.flat);

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    let modref = context.analyses.of_module::<ModRef>(module);
    for function in module.bodies.iter_mut() {
        context.focus(function.id);
        let scope = Scope { symbols: &module.symbols, function };
        let cfg = context.analyses.get::<Cfg>(function);
        let (ownership, liveness) = Ownership::decide(scope, &cfg, &modref);
        let mut planner = Planner { scope, ownership, liveness, plan: Vec::new() };
        cfg.order().iter().for_each(|&block| planner.plan_block(block));
        for (spot, counts) in planner.plan {
            let position = spot.make(function, &cfg);
            counts.into_iter().for_each(|(op, atom)| _ = function.insert_op(position, Type::UNIT, op, &[atom]));
        }
    }
    module.flat = true;
}

enum Spot {
    Before(StmtId),
    Edge(BlockId, BlockId),
}

impl Spot {
    fn make(self, function: &mut Function, cfg: &Cfg) -> Position {
        Position::Before(match self {
            Spot::Before(id) => id,
            Spot::Edge(from, _) if function.successors(from).len() == 1 => function.terminator(from),
            Spot::Edge(_, to) if cfg.predecessors(to).len() == 1 && function.phis(to).next().is_none() => {
                function.first_after_phis(to)
            }
            Spot::Edge(from, to) => {
                let between = function.split_edge(from, to);
                function.terminator(between)
            }
        })
    }
}

/// Retains and releases for one spot, in order.
type Counts = Vec<(Op, Atom)>;

struct Planner<'a> {
    scope: Scope<'a>,
    ownership: Ownership,
    liveness: Liveness,
    /// In the order of the program within a block, then the block's edges.
    plan: Vec<(Spot, Counts)>,
}

impl Planner<'_> {
    fn plan_block(&mut self, block: BlockId) {
        let function = self.scope.function;
        let mut live = self.liveness.live_out(function, block);
        live.retain(|&value| self.ownership.owns(value));
        let edges: Vec<_> = (function.distinct_successors(block).into_iter())
            .map(|to| (Spot::Edge(block, to), self.plan_edge(block, to, &live)))
            .collect();

        let mut steps = Vec::new();
        for id in function.statements_backwards(block).take_while(|&id| !function[id].is_phi()) {
            let (before, after) = self.plan_statement(id, &mut live);
            steps.extend(function.next(id).map(|next| (Spot::Before(next), after)));
            steps.push((Spot::Before(id), before));
        }
        let phis = function.phis(block).map(|phi| function.def(phi).id);
        let unused = phis.filter(|value| self.ownership.owns(*value) && !live.contains(value));
        steps.push((
            Spot::Before(function.first_after_phis(block)),
            unused.map(|value| (Op::Release, value.into())).collect(),
        ));
        self.plan.extend(steps.into_iter().rev().chain(edges).filter(|step| !step.1.is_empty()));
    }

    /// What must come before and after a statement. Takes `live` from after it to before it.
    fn plan_statement(&self, id: StmtId, live: &mut FxHashSet<SsaId>) -> (Counts, Counts) {
        let statement = &self.scope.function[id];
        let (mut before, mut after) = (Counts::new(), Counts::new());
        if let Some(def) = statement.as_def().filter(|def| self.ownership.owns(def.id)) {
            match (statement.as_op().is_some_and(|(op, _)| op.is(irtool_ir::Traits::BORROWED)), live.remove(&def.id)) {
                (true, true) => after.push((Op::Retain, def.id.into())),
                (false, false) => after.push((Op::Release, def.id.into())),
                _ => {}
            }
        }
        if !statement.operands().any(|operand| self.ownership.is_counted(self.scope, operand)) {
            return (before, after);
        }
        for (operand, expected) in statement.operands().zip(self.scope.expected(statement)) {
            let dies = operand.as_value().is_some_and(|value| self.ownership.owns(value) && live.insert(value));
            // If the statement has the value twice, one use must not find it changed or freed by the other.
            if dies && expected.is_consumed() && statement.operands().filter(|&other| other == operand).count() == 1 {
                continue;
            }
            if expected.is_consumed() && self.ownership.is_counted(self.scope, operand) {
                before.push((Op::Retain, operand));
            }
            if dies {
                after.push((Op::Release, operand));
            }
        }
        (before, after)
    }

    fn plan_edge(&self, from: BlockId, to: BlockId, live_out: &FxHashSet<SsaId>) -> Counts {
        let mut spare: FxHashSet<SsaId> =
            live_out.iter().copied().filter(|value| self.liveness.live_in(to).binary_search(value).is_err()).collect();
        let mut counts = Counts::new();
        for (_, input) in self.scope.function.phi_inputs(from, to) {
            if self.ownership.is_counted(self.scope, input)
                && !input.as_value().is_some_and(|value| spare.remove(&value))
            {
                counts.push((Op::Retain, input));
            }
        }
        let mut dead: Vec<SsaId> = spare.into_iter().collect();
        dead.sort_unstable();
        counts.extend(dead.into_iter().map(|value| (Op::Release, value.into())));
        counts
    }
}
