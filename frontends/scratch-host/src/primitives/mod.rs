//! The primitives: the blocks, and parts of blocks, that are Rust functions. Compiled code calls each as an extern.
//!
//! Every other block is lowered to IR, and is defined in the front end.

mod control;
mod data;
mod events;
mod inputs;
mod looks;
mod motion;
mod music;
mod operators;
mod pen;
mod sensing;
mod sound;
mod table;
mod unconnected;

use std::sync::Arc;

pub use inputs::{Cares, In};
use irtool_ir::{Effects, Signature, Type};
use irtool_runtime::{Extern, ExternBody, TypedFunction, Value};
pub use sensing::{ATTRIBUTES, Attribute, NO_LOUDNESS};
pub use table::Primitives;

use crate::World;

type Action = Arc<dyn Fn(&mut World<'_>, &[Value]) -> Value + Send + Sync>;

#[derive(Clone)]
enum Behaviour {
    /// It needs no host.
    Function(ExternBody),
    /// It acts on the world, for the script's own target.
    Host(Action),
    /// It is the test of a hat, which fires when the test turns true.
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

/// A block that is a Rust function. The function is given the inputs in the order in which they are listed.
#[derive(Clone)]
pub struct Primitive {
    pub opcode: &'static str,
    pub inputs: &'static [In],
    pub waits: Waits,
    /// Whether it reads the clock, keys or mouse, so that a loop around it must not keep its turn for ever.
    pub polls: bool,
    pub result: Type,
    behaviour: Behaviour,
    params: Vec<Type>,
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

impl Primitive {
    fn new(
        opcode: &'static str,
        inputs: &'static [In],
        behaviour: Behaviour,
        result: Type,
        effects: Effects,
    ) -> Primitive {
        let params = inputs.iter().map(|input| input.typ()).collect();
        Primitive { opcode, inputs, waits: Waits::Never, polls: false, result, behaviour, params, effects }
    }

    /// A reporter that depends only on its inputs, and so can be folded. It must give a value of the type `result`.
    pub fn function(
        opcode: &'static str,
        inputs: &'static [In],
        result: Type,
        body: fn(&[Value]) -> Value,
    ) -> Primitive {
        Primitive::new(opcode, inputs, Behaviour::Function(ExternBody::boxed(body)), result, Effects::empty())
    }

    /// As [`Primitive::function`], but native code calls the function with unboxed inputs, one for each parameter. The
    /// block's result type and effects follow from the Rust types.
    pub fn typed<Types>(opcode: &'static str, inputs: &'static [In], function: impl TypedFunction<Types>) -> Primitive {
        let (result, effects) = (function.signature().result, function.effects());
        Primitive::new(opcode, inputs, Behaviour::Function(function.into_body()), result, effects)
    }

    /// An extern that only the prelude calls, with the signature that its Rust types give.
    fn part<Types>(name: &'static str, function: impl TypedFunction<Types>) -> Primitive {
        Primitive { params: function.signature().params.to_vec(), ..Primitive::typed(name, &[], function) }
    }

    /// A command or reporter that acts on the world.
    pub fn host<R: Reported>(
        opcode: &'static str,
        inputs: &'static [In],
        action: impl Fn(&mut World<'_>, &[Value]) -> R + Send + Sync + 'static,
    ) -> Primitive {
        let behaviour = Behaviour::Host(Arc::new(move |world, arguments| action(world, arguments).report()));
        Primitive::new(opcode, inputs, behaviour, R::TYPE, Effects::IO)
    }

    /// A hat that is tested in every frame, and fires when its test turns true.
    pub fn edge(
        opcode: &'static str,
        inputs: &'static [In],
        test: impl Fn(&mut World<'_>, &[Value]) -> bool + Send + Sync + 'static,
    ) -> Primitive {
        let behaviour = Behaviour::Edge(Arc::new(move |world, arguments| test(world, arguments).into()));
        Primitive::new(opcode, inputs, behaviour, Type::BOOL, Effects::IO)
    }

    /// Narrows the type of what it reports. Its function must keep to that.
    pub fn giving(self, result: Type) -> Primitive {
        Primitive { result, ..self }
    }

    /// For a block that looks at variables or lists.
    pub fn reading(self) -> Primitive {
        Primitive { effects: self.effects | Effects::READS, ..self }
    }

    /// For a block that reads the clock or the user.
    pub fn polling(self) -> Primitive {
        Primitive { polls: true, ..self }
    }

    pub fn waiting(self, waits: Waits) -> Primitive {
        Primitive { waits, ..self }
    }

    /// Whether it is a command or reporter that acts on the world.
    pub fn is_action(&self) -> bool {
        matches!(self.behaviour, Behaviour::Host(_))
    }

    pub fn is_hat(&self) -> bool {
        matches!(self.behaviour, Behaviour::Edge(_))
    }

    fn as_extern(&self) -> Extern {
        let body = if let Behaviour::Function(body) = &self.behaviour { Some(body.clone()) } else { None };
        let params = self.params.iter().copied().chain((self.waits == Waits::Sometimes).then_some(Type::BOOL));
        Extern { name: self.opcode, signature: Signature::new(params, self.result), effects: self.effects, body }
    }
}
