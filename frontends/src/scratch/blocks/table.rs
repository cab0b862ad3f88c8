//! The blocks that a front end has, by their opcodes.

use std::sync::LazyLock;

use indexmap::IndexMap;
use irtool_runtime::Extern;
use irtool_scratch_host::Primitives;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::*;

/// Entries whose names start with this are parts of blocks, which lowerings and the prelude call.
pub const PART: &str = "scratch_";

pub struct Table {
    blocks: IndexMap<&'static str, Block, FxBuildHasher>,
    pub primitives: Primitives,
    categories: FxHashSet<&'static str>,
}

pub static STANDARD: LazyLock<Table> = LazyLock::new(|| Table::with([]));

/// The categories of Scratch that hold only shadows, and so have no entry in a table.
const SHADOW_CATEGORIES: [&str; 2] = ["colour", "math"];

impl Table {
    pub fn with(more: impl IntoIterator<Item = Block>) -> Table {
        let more: Vec<Block> = more.into_iter().collect();
        let primitives = Primitives::with(more.iter().filter_map(Block::primitive).cloned());
        let called = primitives.iter().cloned().map(Block::from).map(motion::with_waiting_code);
        let categories = [control::all, data::all, events::all, operators::all, procedures::all, sensing::all];
        let lowered =
            categories.into_iter().chain([comparisons::all, constants::all, strings::all]).flat_map(|all| all());
        let blocks: IndexMap<_, _, _> = called.chain(lowered).chain(more).map(|block| (block.opcode, block)).collect();
        let opcodes = blocks.keys().filter(|opcode| !opcode.starts_with(PART));
        let categories = opcodes.filter_map(|opcode| opcode.split('_').next()).chain(SHADOW_CATEGORIES).collect();
        Table { blocks, primitives, categories }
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
        self.primitives.extern_named(name).expect("there is such a primitive")
    }

    pub fn is_hat(&self, opcode: &str) -> bool {
        let is_hat =
            |block: &Block| matches!(block.body, Body::Hat(_)) || block.primitive().is_some_and(Primitive::is_hat);
        self.get(opcode).is_some_and(is_hat)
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
