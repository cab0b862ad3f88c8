//! The text form, which `docs/ir.md` describes. A module prints with `Display`, and what it prints parses back.

mod body;
mod lexer;
mod parser;
mod printer;

pub use parser::{parse, parse_into};
pub use printer::Name;

use crate::{Access, Effects};

const ACCESS_WORDS: [(&str, Access); 3] = [("const", Access::Const), ("var", Access::Var), ("shared", Access::Shared)];

/// The effects that an extern can declare. One that waits returns, and its caller yields.
const EFFECT_WORDS: [(&str, Effects); 5] = [
    ("reads", Effects::READS),
    ("writes", Effects::WRITES),
    ("io", Effects::IO),
    ("traps", Effects::TRAPS),
    ("creates", Effects::CREATES),
];
