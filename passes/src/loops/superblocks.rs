//! Superblock formation by tail duplication: keeps rare paths from joining the likely path, where the join would lose
//! facts that hold on the likely path.
//!
//! ```text
//! head:  branch %rare, odd, join           head:  branch %rare, odd, join
//! odd:   jump join                         odd:   jump clone
//! join:  %x = phi [head: 1], [odd: %y]     join:  ... 1 ...
//!        ... %x ...                        clone: ... %y ...
//! ```
//!
//! The method is that of Hwu and others (1993). A *trace* follows the likely successor of each block, and stays within
//! one loop. Its *tail* starts at the first join that loses a fact. The tail is cloned, and every edge into it, except
//! for the trace's own, is redirected to the clone. What is left of the trace has one entry and many exits.

use std::cmp::Reverse;
use std::iter::once;

use cranelift_entity::{EntitySet, SecondaryMap};
use irtool_ir::analysis::{BlockFrequency, CallGraph, Cfg, Frequencies, Loops};
use irtool_ir::{Atom, BlockId, FuncId, Function, Module, Repr, Scope, SsaId};

use crate::utils::{VariableAccess, clone_blocks, merge_chains, repair_ssa};
use crate::{Pass, PassContext, PassOption};

pub const PASS: Pass =
    Pass::on_module("superblocks", "Duplicates the tails of likely paths, so that rare paths do not join them", run)
        .also_called(&["tail-duplication"])
        .needs(&["ssa"])
        .with_options(&[
            PassOption { name: "tail", default: "60", meaning: "The most statements that may be cloned for one path" },
            PassOption {
                name: "total",
                default: "400",
                meaning: "The module may grow by this many statements, plus a 32nd of its size",
            },
        ]);

/// A trace follows an edge only if the edge has this share both of its source's frequency and of its target's.
const MIN_EDGE_SHARE: f64 = 0.8;
/// A trace starts only at a block that runs at least this often for each iteration of the loop around it.
const MIN_FREQUENCY: f64 = 0.25;

/// The part of a trace that is cloned.
struct Tail {
    /// The block of the trace that leads into the tail.
    head: BlockId,
    blocks: Vec<BlockId>,
}

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    let module_size: usize = module.bodies.iter().map(Function::size).sum();
    let mut budget = context.number("total").saturating_add(module_size / 32);
    let frequencies = context.analyses.of_module::<Frequencies>(module);
    let is_hot = |&id: &FuncId| frequencies.of(id).entry_depth() > 0 || frequencies.of(id).repeats();
    let mut hot: Vec<FuncId> = context.analyses.of_module::<CallGraph>(module).top_down().filter(is_hot).collect();
    hot.sort_by_key(|&id| Reverse(frequencies.of(id).entry_depth()));
    for id in hot {
        context.focus(id);
        let function = &module.bodies[id];
        let selector = TraceSelector {
            scope: module.scope(id),
            cfg: &context.analyses.get(function),
            loops: &context.analyses.get(function),
            frequency: frequencies.of(id),
            max_tail_size: context.number("tail"),
            budget: &mut budget,
            on_trace: EntitySet::new(),
        };
        let tails = selector.select_tails();
        if tails.is_empty() {
            continue;
        }
        for tail in &tails {
            let location = function.location(function.first_after_phis(tail.blocks[0]));
            context.remark(location, || format!("cloned {} block(s) for the rare paths", tail.blocks.len()));
        }
        let function = &mut module.bodies[id];
        duplicate_tails(function, &tails);
        repair_ssa(function, context.analyses);
        merge_chains(function, context.analyses);
    }
}

struct TraceSelector<'a> {
    scope: Scope<'a>,
    cfg: &'a Cfg,
    loops: &'a Loops,
    frequency: &'a BlockFrequency,
    max_tail_size: usize,
    /// How many more statements may be cloned in the module.
    budget: &'a mut usize,
    /// The blocks that already belong to a trace.
    on_trace: EntitySet<BlockId>,
}

impl TraceSelector<'_> {
    fn select_tails(mut self) -> Vec<Tail> {
        let is_called_in_loop = self.frequency.entry_depth() > 0;
        let min_frequency = if is_called_in_loop { MIN_FREQUENCY } else { MIN_FREQUENCY * BlockFrequency::ITERATIONS };
        let mut tails = Vec::new();
        for &start in self.cfg.order() {
            if self.frequency.of_block(start) >= min_frequency && !self.on_trace.contains(start) {
                tails.extend(self.follow_trace(start));
            }
        }
        tails
    }

    /// Follows a trace to its end, or until its tail is as long as it may be. Returns the tail, if there is one.
    fn follow_trace(&mut self, start: BlockId) -> Option<Tail> {
        self.on_trace.insert(start);
        let mut last = start;
        let mut tail: Option<Tail> = None;
        let mut tail_size = 0;
        while let Some(next) = self.likely_successor(last) {
            if tail.is_some() || self.join_loses_facts(last, next) {
                let block_size = self.scope.function.statements(next).count();
                if tail_size + block_size > self.max_tail_size.min(*self.budget) {
                    break;
                }
                tail_size += block_size;
                tail.get_or_insert(Tail { head: last, blocks: Vec::new() }).blocks.push(next);
            }
            self.on_trace.insert(next);
            last = next;
        }
        *self.budget -= tail_size;
        tail
    }

    fn likely_successor(&self, from: BlockId) -> Option<BlockId> {
        let function = self.scope.function;
        function.successors(from).iter().copied().find(|&to| {
            self.frequency.probability(function, from, to) >= MIN_EDGE_SHARE
                && self.frequency.of_edge(function, from, to) >= MIN_EDGE_SHARE * self.frequency.of_block(to)
                && self.loops.innermost(to) == self.loops.innermost(from)
                && !self.on_trace.contains(to)
                && !self.cfg.heads_cycle(to)
        })
    }

    /// Whether the other edges into `join` make the path from `from` lose a constant, box a value, or reload a
    /// variable.
    fn join_loses_facts(&self, from: BlockId, join: BlockId) -> bool {
        let function = self.scope.function;
        let mut others = self.cfg.predecessors(join).iter().filter(|&&other| other != from).peekable();
        if others.peek().is_none() {
            return false;
        }
        let is_boxed = |atom: Atom| function.type_of(atom).repr() == Repr::Boxed;
        let phi_loses_fact =
            |(phi, input): (SsaId, Atom)| input.as_const().is_some() || (is_boxed(phi.into()) && !is_boxed(input));
        let has_call = |&block: &BlockId| function.statements(block).any(|id| function[id].as_call().is_some());
        let has_load = |block| function.statements(block).any(|id| VariableAccess::load(self.scope, id).is_some());
        function.phi_inputs(from, join).any(phi_loses_fact) || (others.any(has_call) && has_load(join))
    }
}

/// Where the edges into a block of a tail must go.
#[derive(Clone, Copy)]
struct Redirection {
    /// The one predecessor that keeps its edge to the original block.
    trace_predecessor: BlockId,
    /// The block that every other predecessor goes to.
    clone: BlockId,
}

/// Clones each tail, and sends every edge into it to the clone, except for the trace's own edge.
fn duplicate_tails(function: &mut Function, tails: &[Tail]) {
    let mut redirections: SecondaryMap<BlockId, Option<Redirection>> = SecondaryMap::new();
    for tail in tails {
        let clones = clone_blocks(function, &tail.blocks);
        let predecessors = once(&tail.head).chain(&tail.blocks);
        for (&trace_predecessor, &block) in predecessors.zip(&tail.blocks) {
            redirections[block] = Some(Redirection { trace_predecessor, clone: clones.block(block) });
        }
    }
    for from in function.blocks().collect::<Vec<_>>() {
        for to in function.distinct_successors(from) {
            if let Some(redirection) = redirections[to]
                && redirection.trace_predecessor != from
            {
                function.retarget(from, to, redirection.clone);
            }
        }
    }
}
