//! Function splitting: moves pieces of a huge function into functions of their own.
//!
//! Register allocation and instruction selection take more than linear time in a function's size, and one function
//! keeps only one core busy. A *piece* is a subtree of the dominator tree, so it has one way in. Control may leave a
//! piece by a `return`, or by edges that all lead to one block, which is the piece's *exit*. The values that a piece
//! uses but does not define become its parameters.
//!
//! ```text
//! rest:  ... thousands of statements ...       rest:  %returned = call @f.piece(%self)
//!        branch %done, out, head                      branch %returned, out, head
//! out:   return                                out:   return
//! ```
//!
//! The call has no source location, so it does not show in a backtrace.

use indexmap::IndexSet;
use irtool_ir::analysis::{Cfg, Dominators};
use irtool_ir::{Atom, BlockId, Function, Module, Op, Position, Signature, SsaId, Statement, StmtId, Symbols, Type};
use rustc_hash::FxHashSet;

use crate::utils::{CloneMap, clone_into};
use crate::{Pass, PassContext, PassOption};

pub const PASS: Pass = Pass::on_module("outline", "Splits each huge function into pieces that call each other", run)
    .also_called(&["split-functions"])
    .needs(&["ssa"])
    .with_options(&[
        PassOption {
            name: "function",
            default: "12000",
            meaning: "The most statements that a function may have and stay whole",
        },
        PassOption { name: "piece", default: "2000", meaning: "The fewest statements that a piece may have" },
    ]);

/// A piece that needs more values than this would cost too much to call.
const MAX_PARAMS: usize = 32;

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    let (max_size, piece_size) = (context.number("function"), context.number("piece").max(1));
    for id in module.bodies.ids() {
        // A record on the stack must stay in the function whose stack frame holds it.
        if module.bodies[id].size() <= max_size || module.bodies[id].uses(Op::Local) {
            continue;
        }
        context.focus(id);
        let mut function = module.bodies.remove(id);
        split_long_blocks(&mut function, piece_size.div_ceil(4));
        let cfg = context.analyses.get::<Cfg>(&function);
        let dominators = context.analyses.get::<Dominators>(&function);
        let pieces = split(&mut function, &mut module.symbols, &cfg, &dominators, piece_size);
        if !pieces.is_empty() {
            context.remark(None, || format!("moved {} piece(s) out of the function", pieces.len()));
        }
        pieces.into_iter().chain([function]).for_each(|function| module.bodies.insert(function));
    }
}

fn split_long_blocks(function: &mut Function, length: usize) {
    for block in function.blocks().collect::<Vec<_>>() {
        let body: Vec<StmtId> = function.statements(block).filter(|&id| !function[id].is_phi()).collect();
        // Going from last to first means that splitting a block moves each statement at most once.
        for &first in body.iter().step_by(length).skip(1).rev() {
            let rest = function.split_before(first);
            function.insert(Position::End(block), Statement::Jump(rest));
        }
    }
}

/// What is left of a subtree of the dominator tree, once its pieces have been moved out.
struct Subtree {
    root: BlockId,
    /// The subtree's blocks are `visited[start..]`.
    start: usize,
    size: usize,
    /// The size of the largest subtree within this one that could not be made a piece. The next attempt waits for a
    /// subtree that is a sixteenth larger, which keeps the search linear.
    failed_at: usize,
}

/// Visits the dominator tree from the leaves up, and moves out each subtree that has become large enough.
fn split(
    function: &mut Function,
    symbols: &mut Symbols,
    cfg: &Cfg,
    dominators: &Dominators,
    piece_size: usize,
) -> Vec<Function> {
    let mut pieces = Vec::new();
    let mut visited: Vec<BlockId> = Vec::new();
    let mut finished: Vec<Subtree> = Vec::new();
    for &root in dominators.preorder().iter().skip(1).rev() {
        let mut subtree = Subtree { root, start: visited.len(), size: function.statements(root).count(), failed_at: 0 };
        while let Some(child) = finished.pop_if(|child| dominators.parent(child.root) == Some(root)) {
            subtree.start = child.start;
            subtree.size += child.size;
            subtree.failed_at = subtree.failed_at.max(child.failed_at);
        }
        visited.push(root);
        if subtree.size >= piece_size.max(subtree.failed_at + subtree.failed_at / 16) && !cfg.heads_cycle(root) {
            if let Some(piece) = Piece::new(function, &visited[subtree.start..]) {
                let (outlined, remaining) = piece.move_out(function, symbols);
                pieces.push(outlined);
                visited.truncate(subtree.start);
                visited.extend(remaining);
                subtree = Subtree { size: 1, failed_at: 0, ..subtree };
            } else {
                subtree.failed_at = subtree.size;
            }
        }
        finished.push(subtree);
    }
    pieces
}

struct Piece {
    /// The root is the last. Its phis stay behind.
    blocks: Vec<BlockId>,
    params: IndexSet<SsaId>,
    exit: Option<Exit>,
    returns: bool,
}

struct Exit {
    block: BlockId,
    /// What its phis get from every edge that leaves the piece.
    inputs: Vec<Atom>,
}

impl Piece {
    /// None if the blocks cannot be a piece. They must have at most one exit, and need at most [`MAX_PARAMS`] values.
    /// If they have an exit, the call's result only says which way they left. So they must then return nothing but
    /// `()`, and every edge to the exit must give its phis the same inputs, all defined outside the piece.
    fn new(function: &Function, blocks: &[BlockId]) -> Option<Piece> {
        let root = *blocks.last()?;
        let inside: FxHashSet<BlockId> = blocks.iter().copied().collect();
        let stays_behind = |id: StmtId| function[id].is_phi() && function.block_of(id) == root;
        let is_from_outside = |value: SsaId| {
            function.definition(value).is_none_or(|id| stays_behind(id) || !inside.contains(&function.block_of(id)))
        };
        let mut params = IndexSet::new();
        let mut exit: Option<Exit> = None;
        let mut results = Vec::new();
        for &block in blocks.iter().rev() {
            let moved = function.statements(block).filter(|&id| !stays_behind(id));
            params.extend(moved.flat_map(|id| function[id].uses()).filter(|&value| is_from_outside(value)));
            if let Statement::Return(result) = function[function.terminator(block)] {
                results.push(result);
            }
            for &target in function.successors(block).iter().filter(|target| !inside.contains(target)) {
                let inputs: Vec<Atom> = function.phi_inputs(block, target).map(|(_, input)| input).collect();
                let first = exit.get_or_insert_with(|| Exit { block: target, inputs: inputs.clone() });
                let are_known_outside = inputs.iter().filter_map(|input| input.as_value()).all(is_from_outside);
                if first.block != target || first.inputs != inputs || !are_known_outside {
                    return None;
                }
            }
            if params.len() > MAX_PARAMS {
                return None;
            }
        }
        let fits = exit.is_none() || results.iter().all(|&result| result == Atom::UNIT);
        fits.then(|| Piece { blocks: blocks.to_vec(), params, exit, returns: !results.is_empty() })
    }

    /// Returns the new function, and the blocks that take the piece's place, with the root last.
    fn move_out(mut self, function: &mut Function, symbols: &mut Symbols) -> (Function, Vec<BlockId>) {
        let root = self.blocks.pop().expect("a piece has a root");
        let start = function.split_before(function.first_after_phis(root));
        self.blocks.push(start);
        self.blocks.reverse();

        let declared = &symbols.funcs[function.id];
        let name = format!("{}.piece", declared.name);
        let result = if self.exit.is_some() { Type::BOOL } else { declared.signature.result };
        let types: Vec<Type> = self.params.iter().map(|&param| function.type_of(param)).collect();
        let mut outlined = Function::new(symbols.add_function(&name, Signature::new(types.clone(), result)), &types);
        self.fill(&mut outlined, function);

        let end = Position::End(root);
        let arguments = self.params.iter().map(|&param| Atom::from(param));
        let operands: Vec<Atom> = [outlined.id.into()].into_iter().chain(arguments).collect();
        let returned = function.insert_op(end, result, Op::Call, &operands);
        let removed: FxHashSet<BlockId> = self.blocks.iter().copied().collect();
        self.blocks.iter().for_each(|&block| function.remove_block(block));
        let Some(Exit { block: exit, inputs }) = self.exit else {
            function.insert(end, Statement::Return(returned));
            return (outlined, vec![root]);
        };
        function.retain_predecessors(exit, |from| !removed.contains(&from));
        for (phi, input) in function.phis(exit).zip(inputs).collect::<Vec<_>>() {
            function.add_phi_input(phi, root, input);
        }
        if !self.returns {
            function.insert(end, Statement::Jump(exit));
            return (outlined, vec![root]);
        }
        let leave = function.add_block_after(root);
        function.insert(Position::End(leave), Statement::Return(Atom::UNIT));
        function.insert(end, Statement::Branch(returned, [leave, exit]));
        (outlined, vec![leave, root])
    }

    /// Clones the piece into its new function. If the piece has an exit, that function returns true where the original
    /// returned, and false where the original went to the exit.
    fn fill(&self, outlined: &mut Function, function: &Function) {
        let mut map = CloneMap::default();
        map.values.extend(self.params.iter().copied().zip(outlined.params().iter().map(|&param| param.into())));
        if let Some(exit) = &self.exit {
            let go_on = outlined.add_block_at_end();
            outlined.insert(Position::End(go_on), Statement::Return(false.into()));
            map.blocks.insert(exit.block, go_on);
        }
        clone_into(outlined, function, &self.blocks, &mut map);
        outlined.insert(Position::End(outlined.entry()), Statement::Jump(map.block(self.blocks[0])));
        for block in self.blocks.iter().map(|&block| map.block(block)).filter(|_| self.exit.is_some()) {
            if let Statement::Return(_) = outlined[outlined.terminator(block)] {
                outlined.replace(outlined.terminator(block), Statement::Return(true.into()));
            }
        }
    }
}
