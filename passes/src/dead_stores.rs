//! Removes each store of a global or field that another replaces on every path, before anything can look at it.
//!
//! A run can be stopped at the head of any loop, so everything is looked at there.

use cranelift_entity::EntitySet;
use irtool_ir::analysis::{Cfg, Dataflow, Solution};
use irtool_ir::{Atom, BlockId, Function, Op, Scope, Statement, StmtId, Symbols};

use crate::forward::{Variable, access};
use crate::promote::can_look;
use crate::{Pass, PassContext};

pub const PASS: Pass =
    Pass::on_function("dead-stores", "Removes the stores that others replace before anything looks", run)
        .needs(&["ssa"]);

/// Only so many variables are followed at once, so that the work stays in proportion to the function.
const MAX_VARIABLES: usize = 16;

/// The variables that are about to be replaced.
struct Doomed<'a> {
    symbols: &'a Symbols,
    /// The blocks that may go on to the head of a loop.
    leading_in: EntitySet<BlockId>,
}

impl Dataflow for Doomed<'_> {
    type Fact = Vec<Variable>;
    const BACKWARD: bool = true;

    fn boundary(&self) -> Vec<Variable> {
        Vec::new()
    }

    fn join(&self, doomed: &mut Vec<Variable>, other: &Vec<Variable>) {
        doomed.retain(|variable| other.contains(variable));
    }

    fn transfer(&self, function: &Function, id: StmtId, doomed: &mut Vec<Variable>) {
        let scope = Scope { symbols: self.symbols, function };
        match (access(scope, id), &function[id]) {
            (Some((loaded, true, _)), _) => doomed.retain(|variable| variable.place != loaded.place),
            (Some((stored, ..)), _) if doomed.len() < MAX_VARIABLES && !doomed.contains(&stored) => doomed.push(stored),
            _ if doomed.is_empty() => {}
            (_, statement @ Statement::Def(_)) => {
                doomed.retain(|_| !statement.as_op().is_some_and(|(op, operands)| can_look(scope, op, operands)));
            }
            _ => doomed.retain(|_| !self.leading_in.contains(function.block_of(id))),
        }
    }
}

fn run(function: &mut Function, symbols: &mut Symbols, context: &mut PassContext<'_>) {
    if !function.uses(Op::Store) && !function.uses(Op::Set) {
        return;
    }
    let (cfg, mut leading_in) = (context.analyses.get::<Cfg>(function), EntitySet::new());
    leading_in.extend(
        cfg.order().iter().filter(|&&block| cfg.heads_cycle(block)).flat_map(|&head| cfg.predecessors(head)).copied(),
    );
    let problem = Doomed { symbols, leading_in };
    let (solution, mut dead) = (Solution::of(&problem, function, &cfg), Vec::new());
    for &block in cfg.order() {
        let mut doomed = solution.entering(block).cloned().unwrap_or_default();
        for id in function.statements_backwards(block) {
            let stored = access(Scope { symbols, function }, id).filter(|access| !access.1);
            dead.extend(stored.filter(|access| doomed.contains(&access.0)).map(|_| id));
            problem.transfer(function, id, &mut doomed);
        }
    }
    dead.into_iter().for_each(|id| function.replace_def(id, Atom::UNIT));
}
