//! Block frequency: where a program is expected to spend its time. Every pass that weighs code asks this analysis.
//!
//! Within a function, [`BlockFrequency`] propagates branch probabilities, which come from a profile if there is one.
//! Across functions, [`Frequencies`] counts the loops around each call, from the entry points down. A loop that yields
//! is not counted, because it waits far longer than it computes. A recursion counts as one loop.

mod probability;

use std::rc::Rc;

use cranelift_entity::{EntitySet, SecondaryMap};

use super::{Analyses, CallGraph, Cfg, Loops, ModuleAnalysis};
use crate::{BlockId, FuncId, Function, Module, Op, Scope, Statement};

/// A summary of a loop, with the loops within it.
#[derive(Clone, Copy, Default)]
pub struct LoopSummary {
    /// The number of statements.
    pub size: usize,
    /// How many levels of loops are nested within it.
    pub height: usize,
    /// Whether it may yield, other than in a cold block.
    pub yields: bool,
}

#[derive(Clone, Copy, Default)]
struct Estimate {
    frequency: f64,
    /// The probability that the block's `branch` goes to its first target.
    probability: f64,
    depth: usize,
}

/// The frequencies of the blocks of one function.
#[derive(Default)]
pub struct BlockFrequency {
    estimates: SecondaryMap<BlockId, Estimate>,
    summaries: SecondaryMap<BlockId, LoopSummary>,
    cyclic: EntitySet<BlockId>,
    entry_depth: usize,
    repeats: bool,
}

impl BlockFrequency {
    /// The number of iterations that a loop is taken to make.
    pub const ITERATIONS: f64 = 1.0 / probability::SELDOM;

    /// How often a block runs in one call of its function.
    pub fn of_block(&self, block: BlockId) -> f64 {
        self.estimates[block].frequency
    }

    /// How often an edge is taken in one call of its function.
    pub fn of_edge(&self, function: &Function, from: BlockId, to: BlockId) -> f64 {
        self.of_block(from) * self.probability(function, from, to)
    }

    /// The probability that a block goes on to one of its successors.
    pub fn probability(&self, function: &Function, from: BlockId, to: BlockId) -> f64 {
        match &function[function.terminator(from)] {
            &Statement::Branch(_, [yes, no]) if yes == no => 1.0,
            &Statement::Branch(_, [yes, _]) if yes == to => self.estimates[from].probability,
            Statement::Branch(..) => 1.0 - self.estimates[from].probability,
            Statement::Switch(_, targets) => 1.0 / targets.len() as f64,
            _ => 1.0,
        }
    }

    /// How many loops that do not yield are around a block, those in callers included.
    pub fn depth(&self, block: BlockId) -> usize {
        self.estimates[block].depth
    }

    /// The depth of the function's entry block.
    pub fn entry_depth(&self) -> usize {
        self.entry_depth
    }

    /// Whether a block lies on any cycle of its own function, even an irreducible one or one that yields.
    pub fn is_in_cycle(&self, block: BlockId) -> bool {
        self.cyclic.contains(block)
    }

    pub fn has_cycle(&self) -> bool {
        !self.cyclic.is_empty()
    }

    /// Whether the function itself is recursive or has a loop, and does not yield in it.
    pub fn repeats(&self) -> bool {
        self.repeats
    }

    pub fn summary(&self, header: BlockId) -> LoopSummary {
        self.summaries[header]
    }

    fn summarize_loops(&mut self, function: &Function, loops: &Loops, yielding: &EntitySet<FuncId>) {
        let yields = |statement: &Statement| match statement.as_call() {
            Some((callee, _)) => yielding.contains(callee),
            None => matches!(statement.as_op(), Some((Op::Yield, _))),
        };
        for &header in loops.headers() {
            let mut summary = self.summaries[header];
            for block in loops.own_blocks(header) {
                for id in function.statements(block) {
                    summary.size += 1;
                    summary.yields |= !function.is_cold(block) && yields(&function[id]);
                }
            }
            self.summaries[header] = summary;
            if let Some(parent) = loops.parent(header) {
                let outer = &mut self.summaries[parent];
                outer.size += summary.size;
                outer.height = outer.height.max(summary.height + 1);
                outer.yields |= summary.yields;
            }
        }
    }

    fn propagate(&mut self, scope: Scope<'_>, cfg: &Cfg, loops: &Loops) {
        let function = scope.function;
        self.estimates[function.entry()].frequency = 1.0;
        for &block in cfg.order() {
            let mut depth = loops.parent(block).map_or(self.entry_depth, |header| self.depth(header));
            if loops.is_header(block) {
                depth += usize::from(!self.summaries[block].yields);
                self.estimates[block].frequency = (self.of_block(block) * BlockFrequency::ITERATIONS).min(f64::MAX);
            }
            self.repeats |= depth > self.entry_depth && !function.is_cold(block);
            self.estimates[block].depth = depth;
            self.estimates[block].probability = probability::of_branch(scope, cfg, loops, block).unwrap_or_default();
            for next in function.distinct_successors(block).into_iter().filter(|&next| !cfg.is_back_edge(block, next)) {
                self.estimates[next].frequency += self.of_edge(function, block, next);
            }
        }
    }
}

/// The block frequencies of every function of a module.
pub struct Frequencies {
    functions: SecondaryMap<FuncId, Rc<BlockFrequency>>,
    entry_depths: SecondaryMap<FuncId, usize>,
    calls: Rc<CallGraph>,
    yielding: EntitySet<FuncId>,
}

impl ModuleAnalysis for Frequencies {
    fn compute(module: &Module, analyses: &mut Analyses) -> Frequencies {
        let calls = analyses.of_module::<CallGraph>(module);
        let mut all = Frequencies {
            functions: SecondaryMap::new(),
            entry_depths: SecondaryMap::new(),
            yielding: calls.yielding(module),
            calls: calls.clone(),
        };
        let mut finished = EntitySet::new();
        for id in calls.top_down() {
            finished.insert(id);
            all.entry_depths[id] += usize::from(all.recurs(id));
            let function = &module.bodies[id];
            let frequency = all.of_copy(module.scope(id), id, analyses);
            for block in function.blocks().filter(|&block| !function.is_cold(block)) {
                let callees = function.statements(block).filter_map(|site| function[site].as_call());
                for (callee, _) in callees.filter(|&(callee, _)| !finished.contains(callee)) {
                    all.entry_depths[callee] = all.entry_depths[callee].max(frequency.depth(block));
                }
            }
            all.functions[id] = Rc::new(frequency);
        }
        all
    }
}

impl Frequencies {
    pub fn of(&self, function: FuncId) -> &BlockFrequency {
        &self.functions[function]
    }

    /// The frequencies of a new body, which is called as the function `original` is.
    pub fn of_copy(&self, scope: Scope<'_>, original: FuncId, analyses: &mut Analyses) -> BlockFrequency {
        let cfg = analyses.get::<Cfg>(scope.function);
        let loops = analyses.get::<Loops>(scope.function);
        let mut frequency = BlockFrequency {
            cyclic: loops.cyclic_blocks(&cfg),
            entry_depth: self.entry_depths[original],
            repeats: self.recurs(original),
            ..BlockFrequency::default()
        };
        frequency.summarize_loops(scope.function, &loops, &self.yielding);
        frequency.propagate(scope, &cfg, &loops);
        frequency
    }

    /// Whether a `yield` can run during a call of the function.
    pub fn yields(&self, function: FuncId) -> bool {
        self.yielding.contains(function)
    }

    fn recurs(&self, function: FuncId) -> bool {
        self.calls.is_recursive(function) && !self.yields(function)
    }
}
