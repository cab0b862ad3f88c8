//! Keeps rare paths from joining the likely one, where that would spoil what is known on it.
//!
//! ```text
//! head:  branch %rare, odd, join           head:  branch %rare, odd, join
//! odd:   jump join                         odd:   jump copy
//! join:  %x = phi [head: 1], [odd: %y]     join:  ... 1 ...
//!        ... %x ...                        copy:  ... %y ...
//! ```
//!
//! These are the superblocks of Hwu and others (1993). A trace follows the likely way out of each block, within one
//! loop. From the first join that spoils something, the rest of the trace is copied, and every way in but the trace's
//! own goes to the copy. What is left has one entry and many exits.

use cranelift_entity::{EntitySet, SecondaryMap};
use irtool_ir::analysis::{BlockFrequency, CallGraph, Cfg, Frequencies, Loops};
use irtool_ir::{Atom, BlockId, FuncId, Function, Module, Repr, Scope, SsaId};

use crate::utils::{VariableAccess, clone_blocks, merge_chains, repair_ssa};
use crate::{Pass, PassContext, PassOption};

pub const PASS: Pass =
    Pass::on_module("superblocks", "Copies the tails of likely paths, so that rare ones do not join them", run)
        .also_called(&["tail-duplication"])
        .needs(&["ssa"])
        .with_options(&[
            PassOption { name: "tail", default: "60", meaning: "The most statements that are copied for one path" },
            PassOption { name: "total", default: "400", meaning: "The most for all, besides a 32nd of the module" },
        ]);

/// The least share of a branch that a trace takes, and of the ways into a join.
const LIKELY: f64 = 0.8;
/// The least frequency of the block that a trace starts at, for each iteration of the loop around it.
const MIN_FREQUENCY: f64 = 0.25;

/// The part of a trace that is copied, after the block that leads into it.
struct Tail {
    head: BlockId,
    blocks: Vec<BlockId>,
}

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    let total: usize = module.bodies.iter().map(Function::size).sum();
    let mut left = context.number("total").saturating_add(total / 32);
    let frequencies = context.analyses.of_module::<Frequencies>(module);
    let is_hot = |&id: &FuncId| frequencies.of(id).entry_depth() > 0 || frequencies.of(id).repeats();
    let mut hot: Vec<FuncId> = context.analyses.of_module::<CallGraph>(module).top_down().filter(is_hot).collect();
    hot.sort_by_key(|&id| std::cmp::Reverse(frequencies.of(id).entry_depth()));
    for id in hot {
        context.focus(id);
        let function = &module.bodies[id];
        let (cfg, loops) = (context.analyses.get::<Cfg>(function), context.analyses.get::<Loops>(function));
        let frequency = frequencies.of(id);
        let least =
            if frequency.entry_depth() > 0 { MIN_FREQUENCY } else { MIN_FREQUENCY * BlockFrequency::ITERATIONS };
        let mut tracer =
            Tracer { scope: module.scope(id), cfg: &cfg, loops: &loops, frequency, taken: EntitySet::new() };
        let mut tails = Vec::new();
        for &start in cfg.order() {
            if frequency.of_block(start) >= least && tracer.taken.insert(start) {
                tails.extend(tracer.tail_from(start, context.number("tail"), &mut left));
            }
        }
        for tail in &tails {
            let location = function.location(function.first_after_phis(tail.blocks[0]));
            context.remark(location, || format!("rare paths go on in a copy of {} block(s)", tail.blocks.len()));
        }
        if !tails.is_empty() {
            let function = &mut module.bodies[id];
            copy_tails(function, &tails);
            repair_ssa(function, context.analyses);
            merge_chains(function, context.analyses);
        }
    }
}

struct Tracer<'a> {
    scope: Scope<'a>,
    cfg: &'a Cfg,
    loops: &'a Loops,
    frequency: &'a BlockFrequency,
    taken: EntitySet<BlockId>,
}

impl Tracer<'_> {
    fn next(&self, from: BlockId) -> Option<BlockId> {
        let (function, frequency) = (self.scope.function, self.frequency);
        function.successors(from).iter().copied().find(|&to| {
            frequency.probability(function, from, to) >= LIKELY
                && frequency.of_edge(function, from, to) >= LIKELY * frequency.of_block(to)
                && self.loops.innermost(to) == self.loops.innermost(from)
                && !self.taken.contains(to)
                && !self.cfg.heads_cycle(to)
        })
    }

    /// Follows a trace to its end, or until its tail is as long as it may be.
    fn tail_from(&mut self, start: BlockId, longest: usize, left: &mut usize) -> Option<Tail> {
        let (mut last, mut tail, mut size) = (start, None::<Tail>, 0);
        while let Some(next) = self.next(last) {
            if tail.is_some() || self.spoils(last, next) {
                let more = self.scope.function.statements(next).count();
                if size + more > longest.min(*left) {
                    break;
                }
                size += more;
                tail.get_or_insert(Tail { head: last, blocks: Vec::new() }).blocks.push(next);
            }
            self.taken.insert(next);
            last = next;
        }
        *left -= size;
        tail
    }

    /// Whether the other ways into a block cost this one a constant, an unboxed value, or the variables that it knows.
    fn spoils(&self, from: BlockId, join: BlockId) -> bool {
        let function = self.scope.function;
        let mut others = self.cfg.predecessors(join).iter().filter(|&&other| other != from).peekable();
        let loses = |(phi, input): (SsaId, Atom)| {
            input.as_const().is_some()
                || (function.type_of(phi).repr() == Repr::Boxed && function.type_of(input).repr() != Repr::Boxed)
        };
        let calls = |&block: &BlockId| function.statements(block).any(|id| function[id].as_call().is_some());
        let loads = || function.statements(join).any(|id| VariableAccess::load(self.scope, id).is_some());
        others.peek().is_some() && (function.phi_inputs(from, join).any(loses) || (others.any(calls) && loads()))
    }
}

/// Clones each tail, and sends every edge into it to the clone, except for the trace's own edge.
fn copy_tails(function: &mut Function, tails: &[Tail]) {
    let mut entrances: SecondaryMap<BlockId, Option<Entrance>> = SecondaryMap::new();
    for tail in tails {
        let clones = clone_blocks(function, &tail.blocks);
        for (&on_trace, &block) in [&tail.head].into_iter().chain(&tail.blocks).zip(&tail.blocks) {
            entrances[block] = Some(Entrance { on_trace, clone: clones.block(block) });
        }
    }
    for from in function.blocks().collect::<Vec<_>>() {
        for to in function.distinct_successors(from) {
            if let Some(entrance) = entrances[to].filter(|entrance| entrance.on_trace != from) {
                function.retarget(from, to, entrance.clone);
            }
        }
    }
}

/// For a block of a tail: the one block that may still go to it, and the clone that all others go to.
#[derive(Clone, Copy)]
struct Entrance {
    on_trace: BlockId,
    clone: BlockId,
}
