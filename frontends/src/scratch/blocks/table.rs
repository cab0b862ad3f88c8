//! The blocks that a front end has, by their opcodes.

use std::sync::LazyLock;

use indexmap::IndexMap;
use irtool_runtime::{Extern, Value};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::*;

/// Entries whose names start with this are parts of blocks, which lowerings and the prelude call.
pub const PART: &str = "scratch_";

pub struct Table {
    /// Those that are externs come first, in the order of `externs`.
    blocks: IndexMap<&'static str, Block, FxBuildHasher>,
    pub externs: Vec<Extern>,
    categories: FxHashSet<&'static str>,
}

pub static STANDARD: LazyLock<Table> = LazyLock::new(|| Table::with([]));

/// The categories of Scratch that hold only shadows, and so have no entry in a table.
const SHADOW_CATEGORIES: [&str; 2] = ["colour", "math"];

impl Table {
    pub fn with(more: impl IntoIterator<Item = Block>) -> Table {
        let core = [control::all, data::all, events::all, looks::all, motion::all, operators::all, procedures::all];
        let groups = core.into_iter().chain([comparisons::all, strings::all]).chain([
            sensing::all,
            sound::all,
            pen::all,
            music::all,
            unconnected::all,
        ]);
        let mut blocks: IndexMap<_, _, _> =
            groups.flat_map(|all| all()).chain(more).map(|block| (block.opcode, block)).collect();
        blocks.sort_by_cached_key(|_, block| block.as_extern().is_none());
        let opcodes = blocks.keys().filter(|opcode| !opcode.starts_with(PART));
        let categories = opcodes.filter_map(|opcode| opcode.split('_').next()).chain(SHADOW_CATEGORIES).collect();
        Table { externs: blocks.values().filter_map(Block::as_extern).collect(), blocks, categories }
    }

    pub fn opcodes(&self) -> impl Iterator<Item = &'static str> {
        self.blocks.keys().copied().filter(|opcode| !opcode.starts_with(PART))
    }

    /// The block that a project means by an opcode.
    pub fn get(&self, opcode: &str) -> Option<&Block> {
        self.blocks.get(opcode).filter(|_| !opcode.starts_with(PART))
    }

    /// A block or part that is known to be an extern.
    pub fn external(&self, name: &str) -> &Extern {
        &self.externs[self.blocks.get_index_of(name).expect("there is such a block")]
    }

    #[inline]
    pub fn act(&self, index: usize, world: &mut World<'_>, arguments: &[Value]) -> Value {
        let block = &self.blocks[index];
        world.polls += u64::from(block.polls);
        match &block.body {
            Body::Host(action) | Body::Edge(action) => action(world, arguments),
            _ => unreachable!("only these are externs without a body"),
        }
    }

    pub fn is_hat(&self, opcode: &str) -> bool {
        self.get(opcode).is_some_and(|block| matches!(block.body, Body::Hat(_) | Body::Edge(_)))
    }

    /// The extension that Scratch would have to load for an opcode, if the table has none of its blocks. As in Scratch,
    /// the extension's name is what comes before the first underscore.
    pub fn custom_extension_of<'a>(&self, opcode: &'a str) -> Option<&'a str> {
        let (category, _) = opcode.split_once('_')?;
        (!category.is_empty() && !self.categories.contains(category)).then_some(category)
    }
}

/// Whether a block only holds a typed or chosen value.
pub fn is_menu(opcode: &str) -> bool {
    let others = ["text", "colour_picker", "looks_costume", "looks_backdrops", "sensing_keyoptions", "note", "matrix"];
    opcode.starts_with("math_") || opcode.contains("menu") || others.contains(&opcode)
}
