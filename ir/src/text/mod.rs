//! The text form, which `docs/ir.md` describes. A module is printed with `Display`, and the output can be parsed again.
//!
//! A location that is only a line number would clutter the output, so it is printed only with `{:#}`.

mod dot;
mod lexer;
mod memory;
mod operands;
mod parser;
mod printer;
mod statements;

pub use dot::dot;
pub use lexer::{parse_int, unquote};
pub(crate) use operands::parse_type;
pub use parser::{parse, parse_into};
pub use printer::{FunctionText, Line, Name, Notes};

use crate::{Access, Effects};

pub(crate) const ACCESS_WORDS: [(&str, Access); 3] =
    [("const", Access::Const), ("var", Access::Var), ("shared", Access::Shared)];

/// The effects that an extern can declare. An extern cannot yield: to wait, it returns and lets its caller yield.
pub(crate) const EFFECT_WORDS: [(&str, Effects); 7] = [
    ("reads", Effects::READS),
    ("writes", Effects::WRITES),
    ("io", Effects::IO),
    ("traps", Effects::TRAPS),
    ("creates", Effects::CREATES),
    ("argmem", Effects::ARGMEM),
    ("commutes", Effects::COMMUTES),
];
