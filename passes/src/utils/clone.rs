//! Cloning statements, blocks and whole bodies.

use irtool_ir::{Atom, BlockId, Function, LocId, Location, Position, SsaId, Statement, Symbols};
use rustc_hash::FxHashMap;

use super::ssa::demote_across_blocks;

/// What stands for each original value and block in a clone. Anything that it does not list stands for itself.
#[derive(Clone, Default)]
pub struct CloneMap {
    pub values: FxHashMap<SsaId, Atom>,
    pub blocks: FxHashMap<BlockId, BlockId>,
}

impl CloneMap {
    pub fn block(&self, original: BlockId) -> BlockId {
        self.blocks.get(&original).copied().unwrap_or(original)
    }

    pub fn atom(&self, original: Atom) -> Atom {
        original.as_value().and_then(|value| self.values.get(&value).copied()).unwrap_or(original)
    }

    /// Reserves a value in `target` to stand for an original one, with this name.
    pub fn add_value(&mut self, target: &mut Function, original: SsaId, name: Option<&str>) {
        let clone = target.reserve_value();
        name.inspect(|name| target.set_name(clone, name));
        self.values.insert(original, clone.into());
    }

    /// Turns a statement into its clone. A definition's own value must have been added.
    pub fn remap(&self, mut statement: Statement) -> Statement {
        statement.operands_mut().for_each(|operand| *operand = self.atom(*operand));
        statement.blocks_mut().for_each(|block| *block = self.block(*block));
        if let Statement::Def(def) = &mut statement {
            def.id = self.values[&def.id].as_value().expect("a definition is cloned as a value");
        }
        statement
    }
}

/// A block's contents, apart from its function, so that they can be cloned into the same function or into another.
struct Snapshot {
    block: BlockId,
    label: Option<String>,
    is_cold: bool,
    statements: Vec<(Statement, Option<LocId>)>,
    names: Vec<(SsaId, Option<String>)>,
}

impl Snapshot {
    fn of(function: &Function, block: BlockId) -> Snapshot {
        let definitions = function.statements(block).filter_map(|id| function[id].as_def());
        Snapshot {
            block,
            label: function.label(block).filter(|_| block != function.entry()).map(str::to_owned),
            is_cold: function.is_cold(block),
            statements: function.statements(block).map(|id| (function[id].clone(), function.location(id))).collect(),
            names: definitions.map(|def| (def.id, function.name(def.id).map(str::to_owned))).collect(),
        }
    }
}

/// Adds the clones after a block, or else at the end of the function.
fn add_clones(
    target: &mut Function,
    mut after: Option<BlockId>,
    originals: Vec<Snapshot>,
    map: &mut CloneMap,
    mut relocate: impl FnMut(Option<LocId>) -> Option<LocId>,
) {
    for original in &originals {
        let clone = target.reserve_block(original.label.as_deref());
        target.place_block(clone, after.replace(clone));
        target.set_cold(clone, original.is_cold);
        map.blocks.insert(original.block, clone);
        original.names.iter().for_each(|(value, name)| map.add_value(target, *value, name.as_deref()));
    }
    for original in originals {
        for (statement, location) in original.statements {
            let clone = target.insert(Position::End(map.block(original.block)), map.remap(statement));
            target.set_location(clone, relocate(location));
        }
    }
}

/// Clones a set of blocks within their function. Edges between the blocks are cloned as edges between the clones, and
/// edges that leave the set keep their targets. Nothing goes to the clones yet.
///
/// Every value that crosses into, out of or between the blocks is first put in a slot. So the caller may then redirect
/// any edge to or from a clone with [`Function::retarget`], and need not mind phis. When all edges are in place,
/// [`repair_ssa`](super::repair_ssa) must be called.
///
/// This peels the first iteration off a loop:
///
/// ```
/// use irtool_ir::analysis::Analyses;
/// use irtool_ir::{Op, text, verify};
/// use irtool_passes::utils::{canonical_loops, clone_blocks, repair_ssa};
///
/// let mut module = text::parse(
///     "func @f(%n: int) -> int {
///      entry:
///          jump head
///      head:
///          %i: int = phi [entry: 1], [head: %next]
///          %next: int = mul %i, 2
///          %again: bool = lt %next, %n
///          branch %again, head, done
///      done:
///          return %next
///      }",
/// )?;
/// let function = module.bodies.iter_mut().next().unwrap();
/// let mut analyses = Analyses::default();
/// let the_loop = canonical_loops(function, &mut analyses).next().unwrap();
///
/// let peeled = clone_blocks(function, &the_loop.blocks);
/// function.retarget(the_loop.preheader, the_loop.header, peeled.block(the_loop.header));
/// function.retarget(peeled.block(the_loop.latch), peeled.block(the_loop.header), the_loop.header);
/// repair_ssa(function, &mut analyses);
///
/// assert_eq!(function.find(Op::Mul).count(), 2);
/// verify(&module)?;
/// # Ok::<(), irtool_ir::Diagnostics>(())
/// ```
pub fn clone_blocks(function: &mut Function, blocks: &[BlockId]) -> CloneMap {
    demote_across_blocks(function, blocks);
    let originals = blocks.iter().map(|&block| Snapshot::of(function, block)).collect();
    let mut map = CloneMap::default();
    add_clones(function, None, originals, &mut map, |location| location);
    map
}

/// Clones some blocks of `source`, which has no slots, to the end of `target`. `map` must already hold each value that
/// they use and do not define, and each other block that they go to.
pub fn clone_into(target: &mut Function, source: &Function, blocks: &[BlockId], map: &mut CloneMap) {
    let originals = blocks.iter().map(|&block| Snapshot::of(source, block)).collect();
    add_clones(target, None, originals, map, |location| location);
}

/// Clones the body of `source`, which has no slots, into `target` after a block, with `arguments` for its parameters.
/// Nothing goes to the clone of the entry yet, and the clones of the `return` statements still return.
pub fn clone_body(
    target: &mut Function,
    after: BlockId,
    source: &Function,
    arguments: &[Atom],
    relocate: impl FnMut(Option<LocId>) -> Option<LocId>,
) -> CloneMap {
    let mut originals: Vec<Snapshot> = source.blocks().map(|block| Snapshot::of(source, block)).collect();
    originals.iter_mut().for_each(|original| original.is_cold |= target.is_cold(after));
    let mut map = CloneMap::default();
    map.values.extend(source.params().iter().copied().zip(arguments.iter().copied()));
    add_clones(target, Some(after), originals, &mut map, relocate);
    map
}

/// The location of a statement once it has been inlined at `call`: a copy of its chain, with the call at the far end.
pub fn inlined_at(symbols: &mut Symbols, inner: LocId, call: Option<LocId>) -> Option<LocId> {
    let locations = &mut symbols.locations;
    let chain: Vec<LocId> = std::iter::successors(Some(inner), |&id| locations[id].inlined_at).collect();
    let mut outer = call;
    for id in chain.into_iter().rev() {
        outer = Some(locations.push(Location { inlined_at: outer, ..locations[id].clone() }));
    }
    outer
}
