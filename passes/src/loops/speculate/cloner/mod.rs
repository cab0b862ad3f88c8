//! Builds the specialised clone of a region.
//!
//! # Side exits
//!
//! The code is divided into *side-exit regions*, each of which runs from just after one side effect to the next. A
//! guard that fails does not go to the matching statement of the general code. It goes to the *resume point*, which is
//! the first statement of the side-exit region, and the general code repeats the work from there. That is safe,
//! because nothing observable has happened since that point. So all the guards of a side-exit region share one side
//! exit, and the general code needs none of the clone's temporary values.
//!
//! ```text
//! general code                  clone
//!     store @a, %0                  store @a, %0'
//! resume:                           %1' = load @b
//!     %1 = load @b                  guard: %1' is a number, or else go to resume
//!     %2 = to_num %1, 0.0           %3' = mul %1', %k
//!     %3 = mul %2, %k               %5' = add %3', 1.0
//!     %4 = to_num %3, 0.0           guard: %5' is not NaN, or else go to resume
//!     %5 = add %4, 1.0              store @a, %5'
//!     store @a, %5
//! ```
//!
//! # Shared values
//!
//! A value that outlives its side-exit region may be computed by either version and then used by the general code. Such
//! a value gets a slot, which both versions assign. SSA repair later turns the slots into phis.
//!
//! # The files
//!
//! | File | Job |
//! | --- | --- |
//! | `blocks` | Clones blocks, terminators and phis, and finds the resume points |
//! | `operations` | Specialises each operation, and defers guards against NaN |
//! | `guards` | Chooses the type to guard a value for, and emits guards and side exits |
//! | `loop_guards` | Guards the variables and invariants of a loop before the loop starts |
//! | `entrances` | Builds the edges from the general code into the clone |

mod blocks;
mod entrances;
mod guards;
mod loop_guards;
mod operations;

use cranelift_entity::{EntitySet, SecondaryMap};
use indexmap::{IndexMap, IndexSet};
use irtool_ir::{
    Atom, BlockId, Function, LocId, Op, Position, Rhs, SSADef, Scope, SlotId, SsaId, Statement, StmtId, Symbols, Type,
};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{GeneralCode, regions};
use crate::utils::CloneMap;

/// What remains to be done to connect the clones to the general code.
#[derive(Default)]
pub struct Connections {
    /// The side exit for each resume point that has one. These blocks have no terminators yet.
    pub side_exits: IndexMap<StmtId, BlockId, FxBuildHasher>,
    /// Maps a resume point to an entrance block. The general code jumps to that block just before the resume point.
    pub entrances: FxHashMap<StmtId, BlockId>,
    pub shared_values: Vec<SharedValue>,
}

/// A value that either version may compute. One version defines `value`, and the other already assigns its own result
/// to `slot`. `connect` makes the uses of `value` read the slot.
pub struct SharedValue {
    pub value: SsaId,
    pub slot: SlotId,
}

/// Where new statements go, and what they stand for in the general code.
struct Cursor {
    block: BlockId,
    /// The statement at which the general code resumes if a guard fails here.
    resume_point: StmtId,
    location: Option<LocId>,
    /// Whether the cursor is between a `concat` and the next store. No guard may go there, because `append-in-place`
    /// needs the `concat` and the store in one block.
    is_appending: bool,
}

pub struct Cloner<'a> {
    function: &'a mut Function,
    symbols: &'a Symbols,
    general: GeneralCode<'a>,
    connections: Connections,
    cursor: Cursor,
    /// The clones of the current region. Guards split a block's clone into several blocks, and this map holds the
    /// first of them.
    clones: CloneMap,
    /// The last block of each finished block's clone.
    last_blocks: SecondaryMap<BlockId, Option<BlockId>>,
    /// The resume point of each statement of the general code that has been cloned.
    resume_points: SecondaryMap<StmtId, Option<StmtId>>,
    /// The values of the clone that may be NaN where the general code would have replaced NaN with a number.
    unguarded: EntitySet<SsaId>,
    /// The definitions whose clones are unguarded so far, and that are also used after their side-exit region or block.
    awaiting_guard: Vec<StmtId>,
}

impl<'a> Cloner<'a> {
    pub(super) fn new(function: &'a mut Function, symbols: &'a Symbols, general: GeneralCode<'a>) -> Cloner<'a> {
        let block = function.entry();
        Cloner {
            cursor: Cursor { block, resume_point: function.terminator(block), location: None, is_appending: false },
            function,
            symbols,
            general,
            connections: Connections::default(),
            clones: CloneMap::default(),
            last_blocks: SecondaryMap::new(),
            resume_points: SecondaryMap::new(),
            unguarded: EntitySet::new(),
            awaiting_guard: Vec::new(),
        }
    }

    pub fn finish(self) -> Connections {
        self.connections
    }

    /// Clones the loop that has this header, or the whole function if `start` is its entry block.
    pub fn clone_region(&mut self, start: BlockId) {
        let blocks = self.likely_blocks(start);
        if blocks.first() != Some(&start) {
            return;
        }
        self.clones = CloneMap::default();
        self.begin_entrance(start);
        for &block in &blocks {
            self.clones.blocks.insert(block, self.function.add_block_at_end());
        }
        self.guard_live_ins(start, &blocks);
        let entrance = self.end_entrance(start);

        for &block in &blocks {
            self.clone_block(block, start);
        }
        self.add_entrance_inputs(start, entrance);
        for &block in &blocks {
            self.add_phi_inputs_from(block);
        }
        self.add_side_entrances(start, &blocks);
    }

    /// The blocks of a region that can run when nothing rare happens, in reverse postorder.
    fn likely_blocks(&self, start: BlockId) -> Vec<BlockId> {
        let GeneralCode { likely, cfg, loops, .. } = self.general;
        let mut blocks = regions::blocks(start, self.function, cfg, loops).to_vec();
        blocks.retain(|&block| likely.reaches(self.function.id, self.function.first_after_phis(block)));
        blocks.sort_by_key(|&block| cfg.rank(block));
        blocks
    }

    /// Guards the values that the region uses but does not define.
    fn guard_live_ins(&mut self, start: BlockId, blocks: &[BlockId]) {
        let statements = blocks.iter().flat_map(|&block| self.function.statements(block));
        let used = statements.flat_map(|id| self.function[id].uses());
        let live_ins: IndexSet<SsaId, FxBuildHasher> =
            used.filter(|&value| self.is_defined_before(value, start)).collect();
        for value in live_ins {
            let guarded = self.guard_likely_type(value, value.into());
            self.clones.values.insert(value, guarded);
        }
    }

    /// Whether a value is available whenever control reaches a block. A value that only flows into one of the block's
    /// phis need not be.
    fn is_defined_before(&self, value: SsaId, block: BlockId) -> bool {
        let home = self.function.home(value);
        let is_parameter = self.function.definition(value).is_none();
        is_parameter || (home != block && self.general.dominators.dominates(home, block))
    }

    fn is_cloned(&self, block: BlockId) -> bool {
        self.clones.blocks.contains_key(&block)
    }

    /// Whether the clone has this edge of the general code. It has a side exit in place of each unlikely edge.
    fn has_edge(&self, from: BlockId, to: BlockId) -> bool {
        self.is_cloned(from) && self.general.likely.takes(self.function.id, from, to)
    }

    /// The last of the blocks that make up a block's clone. Until the clone is finished, this returns the first.
    fn last_block(&self, original: BlockId) -> BlockId {
        self.last_blocks[original].unwrap_or_else(|| self.clones.block(original))
    }

    /// Makes the clone of a definition's value available to the general code.
    fn share(&mut self, definition: StmtId) {
        let &SSADef { id: value, typ, .. } = self.function.def(definition);
        if self.function.use_count(value) == 0 {
            return;
        }
        let name = self.function.name(value).unwrap_or("value").to_owned();
        let slot = self.function.add_slot(&name, typ);
        self.emit(Statement::Assign(slot, self.clones.values[&value]));
        self.connections.shared_values.push(SharedValue { value, slot });
    }

    fn scope(&self) -> Scope<'_> {
        Scope { symbols: self.symbols, function: self.function }
    }

    fn emit(&mut self, statement: Statement) {
        let id = self.function.insert(Position::End(self.cursor.block), statement);
        self.function.set_location(id, self.cursor.location);
    }

    fn emit_def(&mut self, typ: Type, rhs: Rhs) -> Atom {
        let id = self.function.reserve_value();
        self.emit(Statement::Def(SSADef { id, typ, rhs }));
        id.into()
    }

    fn emit_op(&mut self, typ: Type, op: Op, operands: &[Atom]) -> Atom {
        self.emit_def(typ, Rhs::op(op, operands))
    }
}
