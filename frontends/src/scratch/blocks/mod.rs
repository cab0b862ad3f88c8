//! Every block, each defined in one place: its opcode, its inputs, and its lowering or its Rust function.

mod control;
mod data;
mod events;
mod looks;
mod motion;
mod operators;
mod procedures;
mod sensing;

use std::sync::LazyLock;

use anyhow::Result;
use irtool_ir::{Arg, Effects, Op, Signature, Type};
use irtool_runtime::{Extern, Value};
use rustc_hash::FxHashMap;

use super::host::World;
use super::lower::{Cares, Script, Tail};
use super::manifest::Hat;
use super::project::Node;

/// One input of a block, and what is made of it before the block sees it.
#[derive(Clone, Copy)]
pub enum In {
    Num(&'static str),
    Text(&'static str),
    Bool(&'static str),
    /// As it is. Says in what ways the block can tell a number from text that spells it.
    Any(&'static str, Cares),
    /// As it is, and bound for the block's variable or list.
    Stored(&'static str),
    /// The block's list.
    List,
}

impl In {
    fn typ(self) -> Type {
        match self {
            In::Num(_) => Type::ORDERED,
            In::Text(_) => Type::STR,
            In::Bool(_) => Type::BOOL,
            In::Any(..) | In::Stored(_) => Type::ANY,
            In::List => Type::LIST,
        }
    }
}

pub type Action = Box<dyn Fn(&mut World<'_>, &[Value]) -> Value + Send + Sync>;

pub enum Body {
    /// One operation on the inputs.
    Op(Op),
    /// The function of the prelude that has the block's opcode as its name.
    Prelude,
    /// An extern that needs no host.
    Function(fn(&[Value]) -> Value),
    /// An extern that acts on the world, for the script's own target.
    Host(Action),
    /// IR made from the inputs.
    Lowered(fn(&mut Script<'_, '_>, &Node, &[Arg]) -> Result<Arg>),
    /// IR that evaluates the inputs itself, and may hold other blocks.
    Control(fn(&mut Script<'_, '_>, &Node, Tail) -> Result<()>),
    Hat(fn(&Node) -> Hat),
    /// A hat that fires when its test, an extern like `Host`, turns true.
    Edge(Action),
}

/// How a block of the host gives up its turn.
#[derive(Clone, Copy, PartialEq)]
pub enum Waits {
    Never,
    /// Its extern also takes whether the script runs without screen refresh, and says whether to yield.
    Sometimes,
    /// Always, until the host wakes it. Scratch does this with a promise, which has quirks: see [`Tail`].
    Parked,
}

pub struct Block {
    pub opcode: &'static str,
    pub inputs: &'static [In],
    pub body: Body,
    pub waits: Waits,
    /// Whether it reads the clock, keys or mouse, so that a loop around it must not keep its turn for ever.
    pub polls: bool,
    result: Type,
    effects: Effects,
}

/// What a Rust function may give, with its type in the IR.
pub trait Reported: Into<Value> + 'static {
    const TYPE: Type;
}

macro_rules! reported {
    ($($rust:ty => $typ:expr),*) => {$(
        impl Reported for $rust {
            const TYPE: Type = $typ;
        }
    )*};
}

reported!(() => Type::UNIT, bool => Type::BOOL, i64 => Type::INT, f64 => Type::NUM, Value => Type::ANY);

impl Block {
    fn new(opcode: &'static str, inputs: &'static [In], body: Body) -> Block {
        Block { opcode, inputs, body, waits: Waits::Never, polls: false, result: Type::ANY, effects: Effects::empty() }
    }

    fn function(opcode: &'static str, inputs: &'static [In], result: Type, body: fn(&[Value]) -> Value) -> Block {
        Block { result, ..Block::new(opcode, inputs, Body::Function(body)) }
    }

    fn host<R: Reported>(
        opcode: &'static str,
        inputs: &'static [In],
        action: fn(&mut World<'_>, &[Value]) -> R,
    ) -> Block {
        let body = Body::Host(Box::new(move |world, arguments| action(world, arguments).into()));
        Block { result: R::TYPE, effects: Effects::IO, ..Block::new(opcode, inputs, body) }
    }

    fn edge(opcode: &'static str, inputs: &'static [In], test: fn(&mut World<'_>, &[Value]) -> bool) -> Block {
        let body = Body::Edge(Box::new(move |world, arguments| test(world, arguments).into()));
        Block { body, ..Block::host(opcode, inputs, test) }
    }

    fn control(opcode: &'static str, lower: fn(&mut Script<'_, '_>, &Node, Tail) -> Result<()>) -> Block {
        Block::new(opcode, &[], Body::Control(lower))
    }

    /// An obsolete block, which does nothing and reports nothing.
    fn obsolete(opcode: &'static str) -> Block {
        Block::new(opcode, &[], Body::Lowered(|_, _, _| Ok(Arg::Unit)))
    }

    fn giving(self, result: Type) -> Block {
        Block { result, ..self }
    }

    /// For a block that looks at variables or lists.
    fn reading(self) -> Block {
        Block { effects: self.effects | Effects::READS, ..self }
    }

    fn polling(self) -> Block {
        Block { polls: true, ..self }
    }

    fn waiting(self, waits: Waits) -> Block {
        Block { waits, ..self }
    }

    fn as_extern(&self) -> Option<Extern> {
        let body = match self.body {
            Body::Function(body) => Some(body),
            Body::Host(_) | Body::Edge(_) => None,
            _ => return None,
        };
        let params =
            self.inputs.iter().map(|input| input.typ()).chain((self.waits == Waits::Sometimes).then_some(Type::BOOL));
        Some(Extern { name: self.opcode, signature: Signature::new(params, self.result), effects: self.effects, body })
    }
}

/// Entries whose names start with this are parts of blocks, which lowerings and the prelude call.
pub const PART: &str = "scratch_";

pub struct Table {
    /// Those that are externs come first, in the order of `externs`.
    blocks: Vec<Block>,
    by_name: FxHashMap<&'static str, usize>,
    pub externs: Vec<Extern>,
}

pub static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let groups =
        [control::all, data::all, events::all, looks::all, motion::all, operators::all, procedures::all, sensing::all];
    let mut blocks: Vec<Block> = groups.into_iter().flat_map(|all| all()).collect();
    blocks.sort_by_cached_key(|block| block.as_extern().is_none());
    let by_name = blocks.iter().enumerate().map(|(index, block)| (block.opcode, index)).collect();
    Table { externs: blocks.iter().filter_map(Block::as_extern).collect(), blocks, by_name }
});

impl Table {
    /// The block that a project means by an opcode.
    pub fn get(&self, opcode: &str) -> Option<&Block> {
        self.by_name.get(opcode).filter(|_| !opcode.starts_with(PART)).map(|&index| &self.blocks[index])
    }

    /// A block or part that is known to be an extern.
    pub fn external(&self, name: &str) -> &Extern {
        &self.externs[self.by_name[name]]
    }

    pub fn act(&self, index: usize, world: &mut World<'_>, arguments: &[Value]) -> Value {
        world.polls += u64::from(self.blocks[index].polls);
        match &self.blocks[index].body {
            Body::Host(action) | Body::Edge(action) => action(world, arguments),
            _ => unreachable!("only these are externs without a body"),
        }
    }
}

/// Whether a block at the top of a stack could start it. One that we do not know has to be taken for a hat, and
/// so refused, unless it is of a category whose hats all say "when".
pub fn may_be_hat(opcode: &str) -> bool {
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
    match TABLE.get(opcode) {
        Some(block) => matches!(block.body, Body::Hat(_) | Body::Edge(_)),
        None if is_menu(opcode) => false,
        None => opcode
            .split_once('_')
            .is_none_or(|(category, name)| !CATEGORIES.contains(&category) || name.starts_with("when")),
    }
}

/// Whether a block only holds a typed or chosen value.
pub fn is_menu(opcode: &str) -> bool {
    let others = ["text", "colour_picker", "looks_costume", "looks_backdrops", "sensing_keyoptions", "note", "matrix"];
    opcode.starts_with("math_") || opcode.contains("menu") || others.contains(&opcode)
}
