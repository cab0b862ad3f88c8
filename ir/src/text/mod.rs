//! The text form, which `docs/ir.md` describes. A module prints with `Display`, and what it prints parses back.
//!
//! Locations that are only lines of a text file would swamp what they locate, so they print only with `{:#}`.

mod dot;
mod lexer;
mod operands;
mod parser;
mod printer;
mod statements;

pub use dot::dot;
pub use lexer::unquote;
pub(crate) use operands::parse_type;
pub use parser::{parse, parse_into};
pub use printer::{FunctionText, Line, Name, Notes};

use crate::{Access, Effects};

pub(crate) const ACCESS_WORDS: [(&str, Access); 3] =
    [("const", Access::Const), ("var", Access::Var), ("shared", Access::Shared)];

/// The effects that an extern can declare. One that waits returns, and its caller yields.
pub(crate) const EFFECT_WORDS: [(&str, Effects); 7] = [
    ("reads", Effects::READS),
    ("writes", Effects::WRITES),
    ("io", Effects::IO),
    ("traps", Effects::TRAPS),
    ("creates", Effects::CREATES),
    ("argmem", Effects::ARGMEM),
    ("commutes", Effects::COMMUTES),
];
