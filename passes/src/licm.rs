//! Moves what every round of a loop computes alike to before the loop.

use cranelift_entity::SecondaryMap;
use irtool_ir::analysis::{Cfg, Dominators, Loops, Memory, Writes};
use irtool_ir::{BlockId, Effects, Function, Module, Op, Position, Scope, StmtId, Symbols};

use crate::{Pass, PassContext};

pub const PASS: Pass =
    Pass::on_module("licm", "Moves what every round of a loop computes alike to before it", run).needs(&["ssa"]);

/// What a loop may do, with those within it.
#[derive(Clone, Copy, Default)]
struct Doings {
    resizes_lists: bool,
    /// By a `yield` of its own. A value that is kept across one costs more than most do to compute.
    yields: bool,
}

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    let writes = Writes::new(module);
    for function in module.bodies.iter_mut() {
        context.focus(function.id);
        hoist(function, &module.symbols, &writes, context);
    }
}

fn hoist(function: &mut Function, symbols: &Symbols, writes: &Writes, context: &mut PassContext<'_>) {
    let (cfg, dominators) = (context.analyses.get::<Cfg>(function), context.analyses.get::<Dominators>(function));
    let loops = context.analyses.get::<Loops>(function);
    let mut doings: SecondaryMap<BlockId, Doings> = SecondaryMap::new();
    for &header in loops.headers() {
        let statements: Vec<StmtId> = loops.own_blocks(header).flat_map(|block| function.statements(block)).collect();
        for statement in statements.iter().map(|&id| &function[id]) {
            doings[header].resizes_lists |= writes.may_write(Scope { symbols, function }, statement, Memory::Lengths);
            doings[header].yields |= matches!(statement.as_op(), Some((Op::Yield, _)));
        }
        let Doings { resizes_lists, yields } = doings[header];
        if let Some(outer) = loops.parent(header) {
            doings[outer] = Doings {
                resizes_lists: resizes_lists | doings[outer].resizes_lists,
                yields: yields | doings[outer].yields,
            };
        }
        let (latches, entrances): (Vec<BlockId>, Vec<BlockId>) =
            cfg.predecessors(header).iter().partition(|&&from| loops.contains(header, from));
        let (&[entrance], false) = (&entrances[..], yields) else { continue };

        for id in statements {
            let Some((op, operands)) = function[id].as_op() else { continue };
            let can_move = match op {
                // A claim holds only where it stands, and text is best made where it is used up.
                Op::Assume | Op::Concat | Op::ToStr => false,
                Op::ListLen => !resizes_lists,
                _ => Scope { symbols, function }.effects(op, operands) == Effects::empty(),
            };
            let is_invariant = || function[id].uses().all(|value| !loops.contains(header, function.home(value)));
            let always_runs = || latches.iter().all(|&latch| dominators.dominates(function.block_of(id), latch));
            // These cost no more to keep on the stack than to load again.
            let is_load = matches!(op, Op::Load | Op::Get | Op::ListLen) && !function.is_cold(function.block_of(id));
            if can_move && is_invariant() && (is_load || always_runs()) {
                function.move_to(id, Position::Before(function.terminator(entrance)));
            }
        }
    }
}
