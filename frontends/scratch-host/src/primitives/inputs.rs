//! How a block takes its inputs.

use irtool_ir::Type;
use irtool_runtime::{Value, cast};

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
    pub(super) fn typ(self) -> Type {
        match self {
            In::Num(_) => Type::ORDERED,
            In::Text(_) => Type::STR,
            In::Bool(_) => Type::BOOL,
            In::Any(..) | In::Stored(_) => Type::ANY,
            In::List => Type::LIST,
        }
    }
}

bitflags::bitflags! {
    /// The numbers that a use can tell from their text.
    #[derive(Clone, Copy, Default, PartialEq)]
    pub struct Cares: u8 {
        /// `say` rounds the number 0.5 to "0.50".
        const FRACTIONS = 1;
        /// A list of single letters joins without spaces.
        const DIGITS = 2;
        /// A costume or key may be named by any.
        const OTHERS = 4;
    }
}

impl Cares {
    /// The number that the value spells, if that will do as well, or else the value.
    pub fn simplest(self, value: &Value) -> Value {
        let Some(text) = value.as_str() else { return value.clone() };
        let number = cast::numeric(value);
        let has = |letter: u8| text.contains(&letter.into());
        let class = match text {
            [_] => Cares::DIGITS,
            _ if has(b'.') => Cares::FRACTIONS,
            _ => Cares::OTHERS,
        };
        // `pick random` takes "1e+21" for a whole number, and 1e21 not.
        let will_do = !self.contains(class) && number.is_finite() && !has(b'e');
        if will_do && cast::with_text(&number.into(), |spelt| spelt == text) { number.into() } else { value.clone() }
    }
}
