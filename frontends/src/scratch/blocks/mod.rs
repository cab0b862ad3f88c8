//! Every block, each defined in one place: its opcode, its inputs, and its lowering or its Rust function.

mod comparisons;
mod control;
mod data;
mod events;
mod looks;
mod motion;
mod music;
mod operators;
mod pen;
mod procedures;
mod sensing;
mod sound;
mod strings;
mod table;
mod unconnected;

use anyhow::Result;
use irtool_ir::{Arg, Effects, Op, Signature, Type};
use irtool_runtime::{Extern, ExternBody, TypedFunction, Value};
pub use table::{PART, STANDARD, Table, is_menu};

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
    /// The function of irtool's own prelude that has the block's opcode as its name.
    Prelude,
    /// A value that is always the same, or `unit` for a block that does nothing.
    Constant(Arg),
    /// An extern that needs no host.
    Function(ExternBody),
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
    /// Its function also takes whether the script runs without screen refresh, and says whether to yield.
    Sometimes,
    /// If its function has called [`World::sleep`] or the like. Scratch does this with a promise, which has quirks.
    Parked,
}

/// A block's one definition. Its function is given its inputs in the order in which they are listed.
pub struct Block {
    pub(crate) opcode: &'static str,
    pub(crate) inputs: &'static [In],
    pub(crate) body: Body,
    pub(crate) waits: Waits,
    /// Whether it reads the clock, keys or mouse, so that a loop around it must not keep its turn for ever.
    pub(crate) polls: bool,
    /// For a block that waits sometimes, the IR of its waiting, if that is more than one yield.
    pub(crate) waiting_code: Option<fn(&mut Script<'_, '_>, &Node) -> Result<()>>,
    params: Vec<Type>,
    result: Type,
    effects: Effects,
}

/// What a Rust function may give, with its type in the IR.
pub trait Reported: Into<Value> + 'static {
    const TYPE: Type;

    fn report(self) -> Value {
        self.into()
    }
}

macro_rules! reported {
    ($($rust:ty => $typ:expr),*) => {$(
        impl Reported for $rust {
            const TYPE: Type = $typ;
        }
    )*};
}

reported!(() => Type::UNIT, bool => Type::BOOL, i64 => Type::INT, f64 => Type::NUM);

/// Scratch has no objects, and so the type shows that no project can make a cycle.
impl Reported for Value {
    const TYPE: Type = Type::UNIT.or(Type::BOOL).or(Type::INT).or(Type::NUM).or(Type::STR);

    fn report(self) -> Value {
        if self.typ().is_within(Self::TYPE) { self } else { irtool_runtime::cast::to_str(self) }
    }
}

impl Block {
    pub fn new(opcode: &'static str, inputs: &'static [In], body: Body) -> Block {
        let params = inputs.iter().map(|input| input.typ()).collect();
        Block {
            opcode,
            inputs,
            body,
            waits: Waits::Never,
            polls: false,
            waiting_code: None,
            params,
            result: Type::ANY,
            effects: Effects::empty(),
        }
    }

    /// A reporter that depends only on its inputs, and so can be folded. It must give a value of the type `result`.
    pub fn function(opcode: &'static str, inputs: &'static [In], result: Type, body: fn(&[Value]) -> Value) -> Block {
        Block { result, ..Block::new(opcode, inputs, Body::Function(ExternBody::boxed(body))) }
    }

    /// As [`Block::function`], but native code calls the function with unboxed inputs, one for each parameter. The
    /// block's result type and effects follow from the Rust types.
    pub fn typed<Types>(opcode: &'static str, inputs: &'static [In], function: impl TypedFunction<Types>) -> Block {
        let (result, effects) = (function.signature().result, function.effects());
        Block { result, effects, ..Block::new(opcode, inputs, Body::Function(function.into_body())) }
    }

    /// An extern that only the prelude calls, with the signature that its Rust types give.
    fn part<Types>(name: &'static str, function: impl TypedFunction<Types>) -> Block {
        Block { params: function.signature().params.to_vec(), ..Block::typed(name, &[], function) }
    }

    /// A command or reporter that acts on the world.
    pub fn host<R: Reported>(
        opcode: &'static str,
        inputs: &'static [In],
        action: impl Fn(&mut World<'_>, &[Value]) -> R + Send + Sync + 'static,
    ) -> Block {
        let body = Body::Host(Box::new(move |world, arguments| action(world, arguments).report()));
        Block { result: R::TYPE, effects: Effects::IO, ..Block::new(opcode, inputs, body) }
    }

    /// A hat that is tested in every frame, and fires when its test turns true.
    pub fn edge(
        opcode: &'static str,
        inputs: &'static [In],
        test: impl Fn(&mut World<'_>, &[Value]) -> bool + Send + Sync + 'static,
    ) -> Block {
        let body = Body::Edge(Box::new(move |world, arguments| test(world, arguments).into()));
        Block { result: Type::BOOL, effects: Effects::IO, ..Block::new(opcode, inputs, body) }
    }

    pub fn control(opcode: &'static str, lower: fn(&mut Script<'_, '_>, &Node, Tail) -> Result<()>) -> Block {
        Block::new(opcode, &[], Body::Control(lower))
    }

    fn constant(opcode: &'static str, value: impl Into<Arg>) -> Block {
        Block::new(opcode, &[], Body::Constant(value.into()))
    }

    /// One that does nothing and reports nothing.
    fn inert(opcode: &'static str) -> Block {
        Block::constant(opcode, Arg::Unit)
    }

    /// Narrows the type of what it reports. Its function must keep to that.
    pub fn giving(self, result: Type) -> Block {
        Block { result, ..self }
    }

    /// For a block that looks at variables or lists.
    pub fn reading(self) -> Block {
        Block { effects: self.effects | Effects::READS, ..self }
    }

    /// For a block that reads the clock or the user.
    pub fn polling(self) -> Block {
        Block { polls: true, ..self }
    }

    pub fn waiting(self, waits: Waits) -> Block {
        Block { waits, ..self }
    }

    pub(crate) fn may_give(&self, typ: Type) -> bool {
        self.result.overlaps(typ)
    }

    fn as_extern(&self) -> Option<Extern> {
        let body = match &self.body {
            Body::Function(body) => Some(body.clone()),
            Body::Host(_) | Body::Edge(_) => None,
            _ => return None,
        };
        let params = self.params.iter().copied().chain((self.waits == Waits::Sometimes).then_some(Type::BOOL));
        Some(Extern { name: self.opcode, signature: Signature::new(params, self.result), effects: self.effects, body })
    }
}
