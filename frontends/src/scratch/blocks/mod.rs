//! The blocks that are lowered to IR, each with its opcode, its inputs and its lowering. The others are the host's
//! [primitives](Primitive), which [`Table`] adds to these.

mod comparisons;
mod constants;
mod control;
mod data;
mod events;
mod motion;
mod operators;
mod procedures;
mod sensing;
mod strings;
mod table;

use anyhow::Result;
use irtool_ir::{Arg, Op, Type};
use irtool_runtime::{TypedFunction, Value};
use irtool_scratch_host::manifest::Hat;
pub use irtool_scratch_host::{In, Waits};
use irtool_scratch_host::{Primitive, Reported, World};
pub use table::{PART, STANDARD, Table, is_menu};

use super::lower::{Script, Tail};
use super::project::Node;

pub enum Body {
    /// One operation on the inputs.
    Op(Op),
    /// The function of irtool's own prelude that has the block's opcode as its name.
    Prelude,
    /// A value that is always the same, or `unit` for a block that does nothing.
    Constant(Arg),
    /// A call of an extern.
    Primitive(Primitive),
    /// IR made from the inputs.
    Lowered(fn(&mut Script<'_, '_>, &Node, &[Arg]) -> Result<Arg>),
    /// IR that evaluates the inputs itself, and may hold other blocks.
    Control(fn(&mut Script<'_, '_>, &Node, Tail) -> Result<()>),
    Hat(fn(&Node) -> Hat),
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
}

impl From<Primitive> for Block {
    fn from(primitive: Primitive) -> Block {
        let Primitive { opcode, inputs, waits, polls, .. } = primitive;
        Block { waits, polls, ..Block::new(opcode, inputs, Body::Primitive(primitive)) }
    }
}

impl Block {
    pub fn new(opcode: &'static str, inputs: &'static [In], body: Body) -> Block {
        Block { opcode, inputs, body, waits: Waits::Never, polls: false, waiting_code: None }
    }

    /// See [`Primitive::function`].
    pub fn function(opcode: &'static str, inputs: &'static [In], result: Type, body: fn(&[Value]) -> Value) -> Block {
        Primitive::function(opcode, inputs, result, body).into()
    }

    /// See [`Primitive::typed`].
    pub fn typed<Types>(opcode: &'static str, inputs: &'static [In], function: impl TypedFunction<Types>) -> Block {
        Primitive::typed(opcode, inputs, function).into()
    }

    /// See [`Primitive::host`].
    pub fn host<R: Reported>(
        opcode: &'static str,
        inputs: &'static [In],
        action: impl Fn(&mut World<'_>, &[Value]) -> R + Send + Sync + 'static,
    ) -> Block {
        Primitive::host(opcode, inputs, action).into()
    }

    /// See [`Primitive::edge`].
    pub fn edge(
        opcode: &'static str,
        inputs: &'static [In],
        test: impl Fn(&mut World<'_>, &[Value]) -> bool + Send + Sync + 'static,
    ) -> Block {
        Primitive::edge(opcode, inputs, test).into()
    }

    pub fn control(opcode: &'static str, lower: fn(&mut Script<'_, '_>, &Node, Tail) -> Result<()>) -> Block {
        Block::new(opcode, &[], Body::Control(lower))
    }

    /// See [`Primitive::giving`].
    pub fn giving(self, result: Type) -> Block {
        self.map_primitive(|primitive| primitive.giving(result))
    }

    /// See [`Primitive::reading`].
    pub fn reading(self) -> Block {
        self.map_primitive(Primitive::reading)
    }

    /// See [`Primitive::polling`].
    pub fn polling(self) -> Block {
        Block { polls: true, ..self.map_primitive(Primitive::polling) }
    }

    pub fn waiting(self, waits: Waits) -> Block {
        Block { waits, ..self.map_primitive(|primitive| primitive.waiting(waits)) }
    }

    fn map_primitive(self, change: impl FnOnce(Primitive) -> Primitive) -> Block {
        match self.body {
            Body::Primitive(primitive) => Block { body: Body::Primitive(change(primitive)), ..self },
            _ => self,
        }
    }

    pub(crate) fn primitive(&self) -> Option<&Primitive> {
        if let Body::Primitive(primitive) = &self.body { Some(primitive) } else { None }
    }

    pub(crate) fn may_give(&self, typ: Type) -> bool {
        self.primitive().is_none_or(|primitive| primitive.result.overlaps(typ))
    }
}
