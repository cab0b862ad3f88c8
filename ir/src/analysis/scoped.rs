//! A table whose entries hold in a subtree of the dominator tree.

use cranelift_entity::{EntityRef, SecondaryMap};

use super::Dominators;
use crate::BlockId;

/// A scoped table for a walk over [`Dominators::preorder`]. An entry that is made in one block is seen in the blocks
/// that it dominates, and hides the older entries for its key there.
///
/// ```
/// use irtool_ir::analysis::{Analyses, Dominators, ScopedTable};
/// use irtool_ir::text;
///
/// let module = text::parse("func @f(%c: bool) -> int {\n branch %c, a, b\na:\n return 1\nb:\n return 2\n}")?;
/// let function = module.bodies.iter().next().unwrap();
/// let dominators = Analyses::default().get::<Dominators>(function);
/// let (condition, &[entry, a, b]) = (function.params()[0], dominators.preorder()) else { panic!() };
///
/// let mut table = ScopedTable::new(&dominators);
/// table.insert(condition, entry, "unknown");
/// table.insert(condition, a, "true");
/// assert_eq!(table.get(condition, a), Some("true"));
/// assert_eq!(table.get(condition, b), Some("unknown"));
/// # Ok::<(), irtool_ir::Diagnostics>(())
/// ```
pub struct ScopedTable<'a, K: EntityRef, V> {
    dominators: &'a Dominators,
    latest: SecondaryMap<K, Option<u32>>,
    entries: Vec<Entry<V>>,
}

struct Entry<V> {
    block: BlockId,
    value: V,
    /// The entry for the same key that this one hides.
    hidden: Option<u32>,
}

impl<'a, K: EntityRef, V: Copy> ScopedTable<'a, K, V> {
    pub fn new(dominators: &'a Dominators) -> ScopedTable<'a, K, V> {
        ScopedTable { dominators, latest: SecondaryMap::new(), entries: Vec::new() }
    }

    pub fn insert(&mut self, key: K, block: BlockId, value: V) {
        let hidden = self.latest[key].replace(self.entries.len() as u32);
        self.entries.push(Entry { block, value, hidden });
    }

    /// The latest entry that holds in a block. It drops those of the subtrees that the walk has left.
    pub fn get(&mut self, key: K, block: BlockId) -> Option<V> {
        self.get_mut(key, block).copied()
    }

    /// As [`ScopedTable::get`]. A change to the entry is seen wherever the entry holds.
    pub fn get_mut(&mut self, key: K, block: BlockId) -> Option<&mut V> {
        loop {
            let index = self.latest[key]? as usize;
            if self.dominators.dominates(self.entries[index].block, block) {
                return Some(&mut self.entries[index].value);
            }
            self.latest[key] = self.entries[index].hidden;
        }
    }
}
