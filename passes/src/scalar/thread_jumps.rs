//! Jump threading: where the edge into a block decides the branches that follow, that edge gets a path of its own.
//!
//! ```text
//! a:     jump join                             a:      jump join.1
//! b:     jump join                             b:      jump join
//! join:  %k = phi [a: 1], [b: %x]              join.1: jump one
//!        branch (eq %k, 1), one, other         join:   branch (eq %x, 1), one, other
//! ```
//!
//! An edge decides a branch if a phi gets a constant or a narrow type from it. The path goes on through as many
//! branches as are decided, so a chain of tests on one tag is skipped whole. The pass only clones the blocks of the
//! path, and leaves their branches for `fold`. It never crosses a loop header, since that would make the loop
//! irreducible.

use irtool_ir::analysis::{Cfg, Frequencies};
use irtool_ir::{Atom, BlockId, Function, Module, Scope, SsaId, Statement, StmtId, Symbols};
use irtool_runtime::Extern;
use rustc_hash::FxHashMap;

use crate::utils::{clone_blocks, decide, evaluate, growth_budget, repair_ssa};
use crate::{Pass, PassContext, PassOption};

pub const PASS: Pass = Pass::on_module(
    "thread-jumps",
    "Bypasses the branches whose outcome is known on one incoming edge, by cloning blocks",
    run,
)
.also_called(&["jump-threading"])
.needs(&["ssa"])
.with_options(&[
    PassOption {
        name: "path",
        default: "8",
        meaning: "The most operations that are cloned for one edge, not counting those that fold away",
    },
    PassOption {
        name: "total",
        default: "1000",
        meaning: "The module may grow by this many statements, plus an eighth of its size",
    },
]);

/// The most blocks on one path.
const MAX_BLOCKS: usize = 32;
/// Finding a phi's input for one edge takes time in proportion to all its inputs, so a larger join is left alone.
const MAX_PREDECESSORS: usize = 256;

/// The blocks that control is sure to go through after an edge, and whose branches that edge decides.
struct Path {
    from: BlockId,
    blocks: Vec<BlockId>,
}

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    let module_size: usize = module.bodies.iter().map(Function::size).sum();
    let mut budget = context.number("total").saturating_add((module_size / 8).min(growth_budget(module)));
    let max_remaining = context.number("path");
    let frequencies = context.analyses.of_module::<Frequencies>(module);
    for function in module.bodies.iter_mut() {
        context.focus(function.id);
        let cfg = context.analyses.get::<Cfg>(function);
        let frequency = frequencies.of(function.id);
        let mut paths = Vec::new();
        for &join in cfg.order() {
            let is_hot = frequency.is_in_cycle(join) || frequency.entry_depth() > 0;
            if !is_hot || function.phis(join).next().is_none() {
                continue;
            }
            for &from in cfg.predecessors(join).iter().filter(|&&from| !function.is_cold(from)) {
                let symbols = &mut module.symbols;
                let walk = Walk { function, symbols, externs: context.externs, known: FxHashMap::default() };
                let blocks = walk.follow(&cfg, from, join, max_remaining);
                let size = blocks.iter().flat_map(|&block| function.statements(block)).count();
                if (1..=budget).contains(&size) {
                    budget -= size;
                    paths.push(Path { from, blocks });
                }
            }
        }
        if !paths.is_empty() {
            clone_paths(function, &paths, context);
        }
    }
}

fn clone_paths(function: &mut Function, paths: &[Path], context: &mut PassContext<'_>) {
    let mut starts = Vec::new();
    for Path { blocks, .. } in paths {
        let location = function.location(function.terminator(blocks[0]));
        context.remark(location, || format!("threaded an edge through {} block(s)", blocks.len()));
        starts.push(clone_blocks(function, blocks).block(blocks[0]));
    }
    for (Path { from, blocks }, start) in paths.iter().zip(starts) {
        function.retarget(*from, blocks[0], start);
    }
    repair_ssa(function, context.analyses);
}

/// Evaluates the statements after one edge, as far as constants and types allow.
struct Walk<'a> {
    function: &'a Function,
    symbols: &'a mut Symbols,
    externs: &'a [Extern],
    /// What stands for each value of the path that needs no statement on it.
    known: FxHashMap<SsaId, Atom>,
}

impl Walk<'_> {
    /// The blocks from `block` up to the last one whose branch is decided. A branch with a cold arm does not count. It
    /// is easy to predict, and cloning code for it would keep `select` from a harder branch before it.
    fn follow(mut self, cfg: &Cfg, mut from: BlockId, mut block: BlockId, mut allowance: usize) -> Vec<BlockId> {
        let function = self.function;
        let mut blocks = Vec::new();
        let mut decided = 0;
        let can_enter = |block| !cfg.heads_cycle(block) && cfg.predecessors(block).len() <= MAX_PREDECESSORS;
        while can_enter(block) && !function.is_cold(block) && blocks.len() < MAX_BLOCKS {
            let inputs: Vec<_> = function.phi_inputs(from, block).map(|(phi, input)| (phi, self.atom(input))).collect();
            self.known.extend(inputs);
            let Some(remaining) = self.visit(block, allowance) else { break };
            allowance = remaining;
            blocks.push(block);
            let terminator = &function[function.terminator(block)];
            let selector = terminator.operands().next().and_then(|selector| self.atom(selector).as_const());
            let next = match terminator {
                Statement::Jump(next) => *next,
                _ => {
                    let Some(next) = selector.and_then(|constant| terminator.target_for(constant)) else { break };
                    if !function.successors(block).iter().any(|&other| function.is_cold(other)) {
                        decided = blocks.len();
                    }
                    next
                }
            };
            (from, block) = (block, next);
        }
        blocks.truncate(decided);
        blocks
    }

    /// Folds the operations of a block. Each that remains uses up one of the allowance, which it returns.
    fn visit(&mut self, block: BlockId, mut allowance: usize) -> Option<usize> {
        let function = self.function;
        for id in function.statements(block).filter(|&id| function[id].as_op().is_some()) {
            match self.fold(id) {
                Some(result) => _ = self.known.insert(function.def(id).id, result),
                None => allowance = allowance.checked_sub(1)?,
            }
        }
        Some(allowance)
    }

    fn fold(&mut self, id: StmtId) -> Option<Atom> {
        let function = self.function;
        let (op, operands) = function[id].as_op()?;
        if !function[id].uses().any(|value| self.known.contains_key(&value)) {
            return None;
        }
        let operands: Vec<Atom> = operands.iter().map(|&operand| self.atom(operand)).collect();
        let scope = Scope { symbols: self.symbols, function };
        decide(scope, op, &operands, function.def(id).typ, |atom| function.type_of(atom))
            .or_else(|| evaluate(op, &operands, self.symbols, self.externs).map(Atom::from))
    }

    fn atom(&self, atom: Atom) -> Atom {
        atom.as_value().and_then(|value| self.known.get(&value).copied()).unwrap_or(atom)
    }
}
