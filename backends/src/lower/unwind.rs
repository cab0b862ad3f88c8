//! Generates the landing pads through which a function leaves after a trap. They release the references that the
//! function owns, add its location to the backtrace, and return.
//!
//! Each node of the function's [`OwnedTree`] becomes one cold block, which releases one reference and jumps to the block
//! of the node's parent. A statement that can trap only branches to its node's block. The values that those blocks use
//! are live at the statement anyway, since the function would otherwise release them later, so the hot path does no
//! more work.
//!
//! A function that owns too many references to have a tree counts them as it runs, in a table in its stack frame.

use cranelift_entity::{EntityRef, SecondaryMap};
use indexmap::IndexMap;
use irtool_ir::analysis::{Cfg, References};
use irtool_ir::{Atom, BlockId, SSADef, Scope, StmtId};
use irtool_runtime::native::Helper;
use irtool_runtime::store;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::owned::{NodeId, OwnedTree, Transfer};
use super::{Binary, Comparison, Emitter, Lowering, Region, Ty, offset};

pub struct Unwinding<'a, E: Emitter> {
    tree: OwnedTree,
    table: Option<Table<'a, E>>,
    /// What the statement that is being lowered owns if it traps.
    owned: Option<NodeId>,
    /// Each of these blocks takes the trap's location.
    blocks: SecondaryMap<NodeId, Option<E::Block>>,
    exit: Option<E::Block>,
    /// For each set of owned references, the block that raises "out of bounds". It too takes the location.
    out_of_bounds: IndexMap<Option<NodeId>, E::Block, FxBuildHasher>,
}

/// Has a row of two words for each reference: how many times the function owns it, and its box.
struct Table<'a, E: Emitter> {
    references: References<'a>,
    rows: FxHashMap<Atom, usize>,
    address: E::Value,
    /// The edges whose blocks are still to be filled.
    edges: Vec<(E::Block, BlockId, BlockId)>,
}

impl<E: Emitter> Default for Unwinding<'_, E> {
    fn default() -> Self {
        Unwinding {
            tree: OwnedTree::default(),
            table: None,
            owned: None,
            blocks: SecondaryMap::new(),
            exit: None,
            out_of_bounds: IndexMap::default(),
        }
    }
}

impl<'a, E: Emitter> Lowering<'a, E> {
    /// Must be called in the entry block.
    pub(super) fn plan_unwinding(&mut self, cfg: &Cfg) {
        if !self.scope.function.handles_references() {
            return;
        }
        let references = References::new(self.scope, cfg);
        if let Some(tree) = OwnedTree::new(self.scope, cfg, &references) {
            self.unwinding.tree = tree;
            return;
        }
        let rows = table_rows(self.scope, &references);
        let (address, zero) = (self.e.reserve_stack(2 * rows.len()), self.word(0));
        (0..rows.len()).for_each(|row| self.e.store(Region::Runtime, zero, address, offset(2 * row)));
        self.unwinding.table = Some(Table { references, rows, address, edges: Vec::new() });
    }

    /// Runs `lower`, which lowers the statement, with the way out that its traps need.
    pub(super) fn with_unwinding(&mut self, id: StmtId, lower: impl FnOnce(&mut Self)) {
        self.unwinding.owned = self.unwinding.tree.at_trap[id];
        let Some(table) = &self.unwinding.table else { return lower(self) };
        let transfer = Transfer::of_statement(self.scope, &table.references, &self.scope.function[id]);
        self.count_consumed(&transfer.consumed_before);
        lower(self);
        self.count_consumed(&transfer.consumed_after);
        for reference in transfer.acquired {
            let boxed = self.boxed_operand(reference);
            self.count_acquired(reference, boxed);
        }
        self.fill_counting_edges();
    }

    /// A block that stands for an edge, if the function has a table and the edge changes it.
    pub(super) fn counting_edge(&mut self, from: BlockId, to: BlockId) -> Option<E::Block> {
        let transfer = Transfer::of_edge(self.scope, &self.unwinding.table.as_ref()?.references, from, to);
        let block = (!transfer.acquired.is_empty()).then(|| self.block(&[], false))?;
        self.unwinding.table.as_mut()?.edges.push((block, from, to));
        Some(block)
    }

    fn fill_counting_edges(&mut self) {
        while let Some(table) = &mut self.unwinding.table
            && let Some((block, from, to)) = table.edges.pop()
        {
            let transfer = Transfer::of_edge(self.scope, &table.references, from, to);
            self.e.enter(block);
            self.count_consumed(&transfer.consumed_before);
            let (target, arguments) = self.direct_edge(from, to);
            let function = self.scope.function;
            for ((phi, _), &boxed) in function.phi_inputs(from, to).zip(&arguments) {
                if transfer.acquired.contains(&phi.into()) {
                    self.count_acquired(phi.into(), boxed);
                }
            }
            self.e.jump((target, &arguments));
        }
    }

    fn count_consumed(&mut self, consumed: &[Atom]) {
        consumed.iter().for_each(|&reference| _ = self.add_to_row(reference, Binary::Sub));
    }

    fn count_acquired(&mut self, reference: Atom, boxed: E::Value) {
        let (address, row) = self.add_to_row(reference, Binary::Add);
        self.e.store(Region::Runtime, boxed, address, offset(2 * row + 1));
    }

    /// Gives the table's address and the row.
    fn add_to_row(&mut self, reference: Atom, change: Binary) -> (E::Value, usize) {
        let table = self.unwinding.table.as_ref().expect("the function has a table");
        let (address, row) = (table.address, table.rows[&reference]);
        let old = self.e.load(Ty::Word, Region::Runtime, address, offset(2 * row));
        let new = self.with_word(change, old, 1);
        self.e.store(Region::Runtime, new, address, offset(2 * row));
        (address, row)
    }

    fn block_that_releases(&mut self, owned: Option<NodeId>) -> E::Block {
        let block = match owned {
            Some(node) => &mut self.unwinding.blocks[node],
            None => &mut self.unwinding.exit,
        };
        *block.get_or_insert_with(|| self.e.block(&[Ty::Word], true))
    }

    /// Ends the block by leaving the function, after a trap at the current statement.
    pub(super) fn leave(&mut self) {
        let unwind = self.block_that_releases(self.unwinding.owned);
        self.jump_with_location(unwind);
    }

    fn jump_with_location(&mut self, target: E::Block) {
        let location = self.word(self.location.map_or(u64::MAX, |id| id.index() as u64));
        self.e.jump((target, &[location]));
    }

    /// Bounds checks are many, so they share the call that raises their trap.
    pub(super) fn trap_if_out_of_bounds(&mut self, is_outside: E::Value) {
        let raise = self.unwinding.out_of_bounds.entry(self.unwinding.owned);
        let raise = *raise.or_insert_with(|| self.e.block(&[Ty::Word], true));
        let (trap, next) = (self.block(&[], true), self.block(&[], false));
        self.e.branch(is_outside, (trap, &[]), (next, &[]));
        self.e.enter(trap);
        self.jump_with_location(raise);
        self.e.enter(next);
    }

    /// `raise` calls a helper that always traps.
    pub(super) fn trap_if(&mut self, condition: E::Value, raise: impl FnOnce(&mut Self) -> E::Value) {
        let (trap, next) = (self.block(&[], true), self.block(&[], false));
        self.e.branch(condition, (trap, &[]), (next, &[]));
        self.e.enter(trap);
        let was_cold = std::mem::replace(&mut self.cold, true);
        raise(self);
        self.cold = was_cold;
        self.leave();
        self.e.enter(next);
    }

    pub(super) fn leave_if_trapped(&mut self) {
        let flag = self.e.load(Ty::Word, Region::Runtime, self.store, offset(store::TRAPPED));
        let trapped = self.compare_word(Comparison::Ne, flag, 0);
        // The location is made on the cold path. Otherwise Cranelift's single-pass register allocator would keep every
        // location live up to the function's end, and take quadratic time.
        let (trap, next) = (self.block(&[], true), self.block(&[], false));
        self.e.branch(trapped, (trap, &[]), (next, &[]));
        self.e.enter(trap);
        self.leave();
        self.e.enter(next);
    }

    pub(super) fn helper_that_can_trap(&mut self, helper: Helper, words: &[E::Value]) -> E::Value {
        let result = self.helper(helper, words);
        self.leave_if_trapped();
        result
    }

    /// Fills the blocks that the statements have asked for, and those that they lead to.
    pub(super) fn finish_unwinding(&mut self) {
        for (owned, raise) in std::mem::take(&mut self.unwinding.out_of_bounds) {
            let location = self.e.enter(raise);
            self.helper(Helper::OutOfBounds, &[]);
            let unwind = self.block_that_releases(owned);
            self.e.jump((unwind, &location));
        }
        for id in self.unwinding.tree.nodes.keys().rev() {
            let Some(block) = self.unwinding.blocks[id] else { continue };
            let node = self.unwinding.tree.nodes[id];
            let location = self.e.enter(block);
            let boxed = self.boxed_operand(node.reference);
            self.helper(Helper::Release, &[boxed]);
            let rest = self.block_that_releases(node.rest);
            self.e.jump((rest, &location));
        }
        let Some(exit) = self.unwinding.exit else { return };
        let location = self.e.enter(exit);
        if let Some(table) = &self.unwinding.table {
            let words = [table.address, self.e.constant(Ty::Word, table.rows.len() as u64)];
            self.helper(Helper::ReleaseTable, &words);
        }
        self.helper(Helper::Unwind, &location);
        let meaningless = self.zero(self.scope.symbols.funcs[self.scope.function.id].signature.result.repr());
        self.e.ret(meaningless);
    }
}

fn table_rows(scope: Scope<'_>, references: &References<'_>) -> FxHashMap<Atom, usize> {
    let mut rows = FxHashMap::default();
    for statement in scope.function.all_statements().map(|id| &scope.function[id]) {
        let is_owning_phi = |def: &&SSADef| statement.is_phi() && references.is_owning_phi(def.id);
        let phi = statement.as_def().filter(is_owning_phi).map(|def| def.id.into());
        for reference in Transfer::of_statement(scope, references, statement).acquired.into_iter().chain(phi) {
            let next = rows.len();
            rows.entry(reference).or_insert(next);
        }
    }
    rows
}
