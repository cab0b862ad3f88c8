//! A function's body, and the methods that read it. `edit.rs` has the methods that change it.
//!
//! The contents of a statement are stored apart from its position. The layout of blocks and statements is a pair of
//! doubly linked lists of ids, so an edit moves and renumbers nothing.

use std::iter::successors;
use std::sync::atomic::{AtomicU64, Ordering};

use cranelift_entity::{PrimaryMap, SecondaryMap};
use smallvec::SmallVec;

use crate::{Atom, BlockId, Const, FuncId, LocId, Op, SSADef, SlotId, SsaId, Statement, StmtId, Traits, Type};

/// A function's body. Its ids survive edits, so a pass can collect statements first and change them afterwards.
///
/// ```
/// use irtool_ir::{Op, text};
///
/// let mut module = text::parse("func @main(%x: int) -> int {\n %y: int = add %x, 0\n return %y\n}")?;
/// let main = module.bodies.iter_mut().next().unwrap();
/// for id in main.find(Op::Add).collect::<Vec<_>>() {
///     if let Some((_, &[operand, zero])) = main[id].as_op() && zero.as_int() == Some(0) {
///         main.replace_def(id, operand);
///     }
/// }
/// assert!(module.to_string().contains("return %x"));
/// # Ok::<(), irtool_ir::Diagnostics>(())
/// ```
#[derive(Clone, Debug)]
pub struct Function {
    pub id: FuncId,
    pub slots: PrimaryMap<SlotId, Slot>,
    pub(crate) params: Vec<SsaId>,
    pub(crate) values: PrimaryMap<SsaId, ValueData>,
    pub(crate) statements: PrimaryMap<StmtId, Statement>,
    /// The layout is stored apart from the statements, so that a walk along a block touches little memory.
    pub(crate) places: PrimaryMap<StmtId, StatementPlace>,
    pub(crate) names: SecondaryMap<SsaId, Option<Box<str>>>,
    pub(crate) labels: SecondaryMap<BlockId, Option<Box<str>>>,
    pub(crate) blocks: PrimaryMap<BlockId, BlockData>,
    pub(crate) entry: BlockId,
    pub(crate) last_block: BlockId,
    pub(crate) size: usize,
    pub(crate) phi_count: usize,
    /// One bit for each operation that the function has or has ever had.
    pub(crate) ops_seen: u128,
    /// The join of the types that its values have or have ever had.
    pub(crate) types_seen: Type,
    pub(crate) identity: Identity,
    pub(crate) edits: u64,
    pub(crate) graph_edits: u64,
}

/// Distinguishes a function from every other, even from its own clones.
#[derive(Debug)]
pub(crate) struct Identity(u64);

impl Identity {
    pub fn new() -> Identity {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Identity(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

impl Clone for Identity {
    fn clone(&self) -> Identity {
        Identity::new()
    }
}

/// Two revisions are equal only if they are of the same function, and it has not been edited in between.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Revision(u64, u64);

impl Revision {
    /// Whether ids mean the same in both revisions. They do not if the function has been cloned or rebuilt in between.
    pub fn shares_ids_with(self, other: Revision) -> bool {
        self.0 == other.0
    }
}

/// A mutable local. The `ssa` pass replaces slots with phis.
#[derive(Clone, Debug)]
pub struct Slot {
    pub name: String,
    pub typ: Type,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Origin {
    Undefined,
    Param(Type),
    Def(StmtId),
}

#[derive(Clone, Debug)]
pub(crate) struct ValueData {
    pub origin: Origin,
    pub use_count: u32,
    /// Every user of the value, and perhaps some former users. Those are left in so that removing a use takes constant
    /// time.
    pub users: SmallVec<[StmtId; 4]>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct StatementPlace {
    pub location: Option<LocId>,
    /// None if the statement has been removed.
    pub block: Option<BlockId>,
    pub previous: Option<StmtId>,
    pub next: Option<StmtId>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct BlockData {
    pub cold: bool,
    pub placed: bool,
    pub first: Option<StmtId>,
    pub last: Option<StmtId>,
    pub previous: Option<BlockId>,
    pub next: Option<BlockId>,
}

impl std::ops::Index<StmtId> for Function {
    type Output = Statement;

    fn index(&self, id: StmtId) -> &Statement {
        &self.statements[id]
    }
}

impl Function {
    /// The revision changes with every edit to a statement, a type or a block. It does not change with a name, a
    /// location or the list of slots.
    pub fn revision(&self) -> Revision {
        Revision(self.identity.0, self.edits + self.graph_edits)
    }

    /// The graph's revision changes only with edits to the blocks and their terminators.
    pub fn graph_revision(&self) -> Revision {
        Revision(self.identity.0, self.graph_edits)
    }

    /// The parameters, and then the value of each definition in order.
    pub fn all_values(&self) -> impl Iterator<Item = SsaId> {
        self.params.iter().copied().chain(self.all_statements().filter_map(|id| Some(self[id].as_def()?.id)))
    }

    /// Whether a parameter or a definition may have a value of this type.
    pub fn has_values_of(&self, typ: Type) -> bool {
        self.types_seen.overlaps(typ) && self.all_values().any(|value| self.type_of(value).overlaps(typ))
    }

    /// Whether any statement can acquire, use or give up a counted reference. The message of a trap is only shown.
    pub fn handles_references(&self) -> bool {
        let handles = |statement: &Statement| match statement {
            Statement::Def(def) if def.typ.is_counted() => true,
            Statement::Trap(_) => false,
            _ => statement.operands().any(|operand| matches!(operand, Atom::Const(Const::Str(_)))),
        };
        self.params.iter().any(|&param| self.type_of(param).is_counted())
            || self.all_statements().any(|id| handles(&self[id]))
    }

    pub fn params(&self) -> &[SsaId] {
        &self.params
    }

    /// The first block. Nothing may jump to it.
    pub fn entry(&self) -> BlockId {
        self.entry
    }

    pub fn blocks(&self) -> impl Iterator<Item = BlockId> {
        successors(Some(self.entry), |&block| self.blocks[block].next)
    }

    /// Whether the block is part of the function: it has been placed and not removed.
    pub fn has_block(&self, block: BlockId) -> bool {
        self.blocks[block].placed
    }

    pub fn label(&self, block: BlockId) -> Option<&str> {
        self.labels[block].as_deref()
    }

    /// Whether the block is expected to run rarely. This is a hint, and changes no result.
    pub fn is_cold(&self, block: BlockId) -> bool {
        self.blocks[block].cold
    }

    pub fn statements(&self, block: BlockId) -> impl Iterator<Item = StmtId> {
        successors(self.blocks[block].first, |&id| self.next(id))
    }

    pub fn statements_backwards(&self, block: BlockId) -> impl Iterator<Item = StmtId> {
        successors(self.blocks[block].last, |&id| self.places[id].previous)
    }

    pub fn all_statements(&self) -> impl Iterator<Item = StmtId> {
        self.blocks().flat_map(|block| self.statements(block))
    }

    /// The number of statements.
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn has_phis(&self) -> bool {
        self.phi_count > 0
    }

    /// The statements that have this operation. The function is not scanned if it has never had one.
    pub fn find(&self, wanted: Op) -> impl Iterator<Item = StmtId> {
        let candidates = (self.ops_seen >> wanted as u8 & 1 == 1).then(|| self.all_statements());
        candidates.into_iter().flatten().filter(move |&id| self[id].as_op().is_some_and(|(op, _)| op == wanted))
    }

    /// The statements whose operations have all of these traits.
    pub fn find_with(&self, traits: Traits) -> impl Iterator<Item = StmtId> {
        let has_any = Op::all_with(traits).any(|op| self.ops_seen >> op as u8 & 1 == 1);
        has_any.then(|| self.all_statements()).into_iter().flatten().filter(move |&id| self[id].is(traits))
    }

    pub fn uses(&self, op: Op) -> bool {
        self.find(op).next().is_some()
    }

    pub fn phis(&self, block: BlockId) -> impl Iterator<Item = StmtId> {
        self.statements(block).take_while(|&id| self[id].is_phi())
    }

    pub fn first_after_phis(&self, block: BlockId) -> StmtId {
        self.statements(block).find(|&id| !self[id].is_phi()).expect("a block ends in a terminator")
    }

    pub fn next(&self, id: StmtId) -> Option<StmtId> {
        self.places[id].next
    }

    /// The statement before this one in its block.
    pub fn previous(&self, id: StmtId) -> Option<StmtId> {
        self.places[id].previous
    }

    pub fn last(&self, block: BlockId) -> Option<StmtId> {
        self.blocks[block].last
    }

    /// The last statement of a block of a verified function.
    pub fn terminator(&self, block: BlockId) -> StmtId {
        self.last(block).expect("a block ends in a terminator")
    }

    /// The targets of the block's terminator, which may repeat.
    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        self.last(block).map_or(&[], |last| self[last].targets())
    }

    pub fn distinct_successors(&self, block: BlockId) -> SmallVec<[BlockId; 4]> {
        let mut successors = SmallVec::from_slice(self.successors(block));
        successors.sort_unstable();
        successors.dedup();
        successors
    }

    pub fn contains(&self, id: StmtId) -> bool {
        self.places[id].block.is_some()
    }

    pub fn block_of(&self, id: StmtId) -> BlockId {
        self.places[id].block.expect("the statement has not been removed")
    }

    pub fn location(&self, id: StmtId) -> Option<LocId> {
        self.places[id].location
    }

    /// The statement that defines a value. A parameter has none.
    pub fn definition(&self, value: SsaId) -> Option<StmtId> {
        if let Origin::Def(id) = self.values[value].origin { Some(id) } else { None }
    }

    /// The block in which a value is defined. For a parameter, that is the entry.
    pub fn home(&self, value: SsaId) -> BlockId {
        self.definition(value).map_or(self.entry, |id| self.block_of(id))
    }

    /// The operation that defines an operand, with its own operands. It is None for a phi, a parameter or a constant.
    pub fn made_by(&self, atom: Atom) -> Option<(Op, &[Atom])> {
        self[self.definition(atom.as_value()?)?].as_op()
    }

    /// Looks through any casts, claims and boxes to the operand that they copy.
    pub fn copy_source(&self, mut atom: Atom) -> Atom {
        while let Some((_, &[source])) = self.made_by(atom).filter(|(op, _)| op.is_copy()) {
            atom = source;
        }
        atom
    }

    /// For an operand that is a value plus or minus a whole constant, that value and the amount that is added.
    pub fn offset_of(&self, atom: Atom) -> Option<(Atom, i64)> {
        match self.made_by(atom)? {
            (Op::Add, &[base, offset @ Atom::Const(_)] | &[offset @ Atom::Const(_), base]) => {
                Some((base, offset.as_whole()?))
            }
            (Op::Sub, &[base, offset]) => Some((base, offset.as_whole()?.wrapping_neg())),
            _ => None,
        }
    }

    /// The operand of the `box` that defines this operand, or else this operand itself.
    pub fn unboxed(&self, atom: Atom) -> Atom {
        self.made_by(atom).filter(|made| made.0 == Op::Box).map_or(atom, |made| made.1[0])
    }

    /// The statement as a definition. It panics if the statement is not one.
    pub fn def(&self, id: StmtId) -> &SSADef {
        self[id].as_def().expect("the statement is a definition")
    }

    pub fn is_defined(&self, value: SsaId) -> bool {
        self.values[value].origin != Origin::Undefined
    }

    pub fn name(&self, value: SsaId) -> Option<&str> {
        self.names[value].as_deref()
    }

    /// The type of an operand. A symbol or an undefined value has no value, so its type is `never`.
    pub fn type_of(&self, atom: impl Into<Atom>) -> Type {
        match atom.into() {
            Atom::Value(value) => match self.values[value].origin {
                Origin::Param(typ) => typ,
                Origin::Def(id) => self.def(id).typ,
                Origin::Undefined => Type::NEVER,
            },
            Atom::Const(constant) => constant.typ(),
            Atom::Symbol(_) => Type::NEVER,
        }
    }

    /// Whether flat IR must `box` an operand to use it as a `wanted`. A constant needs no `box` unless it is a wide
    /// integer.
    pub fn needs_box(&self, atom: Atom, wanted: Type) -> bool {
        let typ = self.type_of(atom);
        typ.widens_to_box(wanted) && (atom.as_value().is_some() || typ == Type::WIDE)
    }

    pub fn use_count(&self, value: SsaId) -> usize {
        self.values[value].use_count as usize
    }

    /// The statements that use a value, each once.
    pub fn users(&self, value: SsaId) -> SmallVec<[StmtId; 4]> {
        let mut users = self.values[value].users.clone();
        users.sort_unstable();
        users.dedup();
        users.retain(|&mut user| self.contains(user) && self[user].uses().any(|used| used == value));
        users
    }

    /// Every statement that uses a value, perhaps several times, and perhaps some that no longer do. It is cheaper than
    /// [`Function::users`], for a worklist that may visit a statement needlessly.
    pub fn possible_users(&self, value: SsaId) -> impl Iterator<Item = StmtId> {
        self.values[value].users.iter().copied().filter(|&user| self.contains(user))
    }

    /// Each phi of `block`, with its input from `predecessor`.
    pub fn phi_inputs(&self, predecessor: BlockId, block: BlockId) -> impl Iterator<Item = (SsaId, Atom)> {
        self.phis(block).map(move |phi| {
            let input = self[phi].as_phi().into_iter().flatten().find(|input| input.0 == predecessor);
            (self.def(phi).id, input.expect("a phi has an input for each predecessor").1)
        })
    }
}
