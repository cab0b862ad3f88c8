//! The blocks that a front end has, by their opcodes.

use std::sync::LazyLock;

use indexmap::IndexMap;
use irtool_runtime::{Extern, Value};
use rustc_hash::FxBuildHasher;

use super::*;

/// Entries whose names start with this are parts of blocks, which lowerings and the prelude call.
pub const PART: &str = "scratch_";

pub struct Table {
    /// Those that are externs come first, in the order of `externs`.
    blocks: IndexMap<&'static str, Block, FxBuildHasher>,
    pub externs: Vec<Extern>,
}

pub static STANDARD: LazyLock<Table> = LazyLock::new(|| Table::with([]));

/// All their hats say "when".
const CATEGORIES: [&str; 12] = [
    "argument",
    "control",
    "data",
    "event",
    "looks",
    "motion",
    "music",
    "operator",
    "pen",
    "procedures",
    "sensing",
    "sound",
];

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
        Table { externs: blocks.values().filter_map(Block::as_extern).collect(), blocks }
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

    /// Whether a block at the top of a stack could start it. One of an unknown extension has to be taken for a hat.
    pub fn may_be_hat(&self, opcode: &str) -> bool {
        match (self.get(opcode), opcode.split_once('_')) {
            (Some(block), _) => matches!(block.body, Body::Hat(_) | Body::Edge(_)),
            (None, Some((category, name))) if CATEGORIES.contains(&category) => name.starts_with("when"),
            (None, _) => !is_menu(opcode),
        }
    }

    /// Where a block comes from that is not in the table.
    pub fn origin_of(&self, opcode: &str) -> String {
        match opcode.split_once('_') {
            Some((prefix, _))
                if prefix != "tw" && !self.opcodes().any(|known| known.split('_').next() == Some(prefix)) =>
            {
                format!("the custom extension {prefix:?}")
            }
            _ => "TurboWarp or another editor".to_owned(),
        }
    }
}

/// Whether a block only holds a typed or chosen value.
pub fn is_menu(opcode: &str) -> bool {
    let others = ["text", "colour_picker", "looks_costume", "looks_backdrops", "sensing_keyoptions", "note", "matrix"];
    opcode.starts_with("math_") || opcode.contains("menu") || others.contains(&opcode)
}
