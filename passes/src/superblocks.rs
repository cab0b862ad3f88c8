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
use irtool_ir::analysis::{Cfg, Loops};
use irtool_ir::{Atom, BlockId, Function, Module, Op, Position, Repr, Scope, SsaId, Statement};
use rustc_hash::FxHashMap;

use crate::heat::Heat;
use crate::likelihood::{Likelihood, ROUNDS};
use crate::simplify_cfg::{remove_unreachable, tidy};
use crate::ssa::{demote, promote_slots};
use crate::{Pass, PassContext, PassOption, unssa};

pub const PASS: Pass =
    Pass::on_module("superblocks", "Copies the tails of likely paths, so that rare ones do not join them", run)
        .needs(&["ssa"])
        .with_options(&[
            PassOption { name: "tail", default: "60", meaning: "The most statements that are copied for one path" },
            PassOption { name: "total", default: "400", meaning: "The most for all, besides a 32nd of the module" },
        ]);

/// The least share of a branch that a trace takes, and of the ways into a join.
const LIKELY: f64 = 0.8;

/// The part of a trace that is copied, after the block that leads into it.
struct Tail {
    head: BlockId,
    blocks: Vec<BlockId>,
}

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    let total: usize = module.bodies.iter().map(Function::size).sum();
    let (heat, mut left) = (Heat::new(module, context.analyses), context.number("total").saturating_add(total / 32));
    let mut hot: Vec<_> = heat.order.iter().copied().filter(|&id| heat.base(id) > 0 || heat.repeats(id)).collect();
    hot.sort_by_key(|&id| std::cmp::Reverse(heat.base(id)));
    for id in hot {
        context.focus(id);
        let function = &module.bodies[id];
        let (cfg, loops) = (context.analyses.get::<Cfg>(function), context.analyses.get::<Loops>(function));
        let likelihood = Likelihood::new(module.scope(id), &cfg, &loops);
        let least = if heat.base(id) > 0 { 0.25 } else { 0.25 * ROUNDS };
        let mut tracer =
            Tracer { scope: module.scope(id), cfg: &cfg, loops: &loops, likelihood, taken: EntitySet::new() };
        let mut tails = Vec::new();
        for &start in cfg.order() {
            if tracer.likelihood.frequency(start) >= least && tracer.taken.insert(start) {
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
            remove_unreachable(function, context.analyses);
            promote_slots(function, context.analyses);
            tidy(function, context.analyses);
        }
    }
}

struct Tracer<'a> {
    scope: Scope<'a>,
    cfg: &'a Cfg,
    loops: &'a Loops,
    likelihood: Likelihood,
    taken: EntitySet<BlockId>,
}

impl Tracer<'_> {
    fn next(&self, from: BlockId) -> Option<BlockId> {
        let (function, likelihood) = (self.scope.function, &self.likelihood);
        function.successors(from).iter().copied().find(|&to| {
            likelihood.chance(function, from, to) >= LIKELY
                && likelihood.of_edge(function, from, to) >= LIKELY * likelihood.frequency(to)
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
        let loads =
            || function.statements(join).any(|id| matches!(function[id].as_op(), Some((Op::Load | Op::Get, _))));
        others.peek().is_some() && (function.phi_inputs(from, join).any(loses) || (others.any(calls) && loads()))
    }
}

/// Leaves slots for the values that cross blocks, which lets each block be copied alone.
fn copy_tails(function: &mut Function, tails: &[Tail]) {
    unssa::run(function);
    let blocks = || tails.iter().flat_map(|tail| &tail.blocks).copied();
    for value in blocks()
        .flat_map(|block| function.statements(block))
        .filter_map(|id| Some(function[id].as_def()?.id))
        .collect::<Vec<_>>()
    {
        if function.users(value).iter().any(|&user| function.block_of(user) != function.home(value)) {
            let (name, typ) = (function.name(value).unwrap_or("phi").to_owned(), function.type_of(value));
            let slot = function.add_slot(&name, typ);
            demote(function, value, slot);
        }
    }
    // For each block of a tail: the one block that may still go to it, and its copy.
    let mut entrances: SecondaryMap<BlockId, Option<(BlockId, BlockId)>> = SecondaryMap::new();
    for tail in tails {
        for (&before, &block) in [&tail.head].into_iter().chain(&tail.blocks).zip(&tail.blocks) {
            entrances[block] = Some((before, copy_block(function, block)));
        }
    }
    for from in function.blocks().collect::<Vec<_>>() {
        for to in function.distinct_successors(from) {
            entrances[to]
                .filter(|entrance| entrance.0 != from)
                .inspect(|entrance| function.retarget(from, to, entrance.1));
        }
    }
}

fn copy_block(function: &mut Function, block: BlockId) -> BlockId {
    let (copy, mut values) = (function.add_block_at_end(), FxHashMap::<SsaId, SsaId>::default());
    function.label(block).map(str::to_owned).inspect(|label| function.set_label(copy, label));
    function.set_cold(copy, function.is_cold(block));
    for id in function.statements(block).collect::<Vec<_>>() {
        let mut statement = function[id].clone();
        for operand in statement.operands_mut() {
            *operand = operand.as_value().and_then(|value| values.get(&value)).map_or(*operand, |&new| new.into());
        }
        if let Statement::Def(def) = &mut statement {
            let new = function.reserve_value();
            values.insert(std::mem::replace(&mut def.id, new), new);
        }
        let new = function.insert(Position::End(copy), statement);
        function.set_location(new, function.location(id));
    }
    copy
}
