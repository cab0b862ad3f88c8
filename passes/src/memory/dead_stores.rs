//! Dead store elimination: removes a store to a global or a field if, on every path, another store overwrites it
//! before anything can observe it.
//!
//! It is a backward dataflow analysis of the variables that are about to be overwritten. [`ModRef`] says which
//! statements observe a variable. The host sees all of memory when a run ends, and a run can be interrupted at any
//! loop header. So a store is not dead if control can reach a loop header before the store is overwritten.

use irtool_ir::analysis::{Cfg, Dataflow, ModRef, Solution};
use irtool_ir::{Atom, BlockId, Function, Module, Scope, StmtId, Symbols};

use crate::utils::{Variable, VariableAccess};
use crate::{Pass, PassContext};

pub const PASS: Pass =
    Pass::on_module("dead-stores", "Removes the stores that are overwritten before anything observes them", run)
        .also_called(&["dse"])
        .needs(&["ssa"]);

/// Only this many variables are tracked at once, so that the work stays in proportion to the function.
const MAX_VARIABLES: usize = 16;

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    let modref = context.analyses.of_module::<ModRef>(module);
    for function in module.bodies.iter_mut().filter(|function| !modref.of_function(function.id).writes.is_empty()) {
        context.focus(function.id);
        let cfg = context.analyses.get::<Cfg>(function);
        let problem = Overwritten { symbols: &module.symbols, modref: &modref, cfg: &cfg };
        for store in problem.dead_stores(function) {
            function.replace_def(store, Atom::UNIT);
        }
    }
}

/// The dataflow problem. Its fact at a point is the set of variables that, on every path from there, are overwritten
/// before they are observed.
struct Overwritten<'a> {
    symbols: &'a Symbols,
    modref: &'a ModRef,
    cfg: &'a Cfg,
}

impl Overwritten<'_> {
    fn dead_stores(&self, function: &Function) -> Vec<StmtId> {
        let solution = Solution::of(self, function, self.cfg);
        let mut dead = Vec::new();
        for &block in self.cfg.order() {
            let mut overwritten = solution.entering(block).cloned().unwrap_or_default();
            for id in function.statements_backwards(block) {
                let store = VariableAccess::store(Scope { symbols: self.symbols, function }, id);
                if store.is_some_and(|store| overwritten.contains(&store.variable)) {
                    dead.push(id);
                }
                self.transfer(function, id, &mut overwritten);
            }
        }
        dead
    }
}

impl Dataflow for Overwritten<'_> {
    type Fact = Vec<Variable>;
    const BACKWARD: bool = true;

    fn boundary(&self) -> Vec<Variable> {
        Vec::new()
    }

    fn join(&self, overwritten: &mut Vec<Variable>, other: &Vec<Variable>) {
        overwritten.retain(|variable| other.contains(variable));
    }

    fn transfer(&self, function: &Function, id: StmtId, overwritten: &mut Vec<Variable>) {
        let scope = Scope { symbols: self.symbols, function };
        match VariableAccess::store(scope, id) {
            Some(store) if overwritten.contains(&store.variable) || overwritten.len() == MAX_VARIABLES => {}
            Some(store) => overwritten.push(store.variable),
            None => overwritten.retain(|variable| !self.modref.may_observe(scope, &function[id], variable.region())),
        }
    }

    fn edge(&self, _: &Function, _: BlockId, to: BlockId, _: &Vec<Variable>) -> Option<Vec<Variable>> {
        self.cfg.heads_cycle(to).then(Vec::new)
    }
}
