//! Tiny, a small dynamic language. `docs/tiny.md` describes it.
//!
//! [`parser`] reads a [`syntax`] tree and [`lower`] makes IR of it. What each operator and built-in means is in
//! `prelude.ir` and `bitwise.ir`, and the few that need Rust are in [`TinyRunner`].

mod lower;
mod parser;
mod syntax;

use anyhow::Result;
use irtool_hosts::TinyRunner;
use irtool_ir::{Module, Type};
use irtool_runtime::on_large_stack;

use crate::{Advice, Frontend, Outline, Runner, Source};

/// How a program writes the externs and operations that give something else than a number.
const WORDS: [(&str, &str); 11] = [
    ("tiny.show", "str"),
    ("to_str", "str"),
    ("concat", "+"),
    ("str_at", "[]"),
    ("tiny.kind", "type"),
    ("tiny.arguments", "args"),
    ("tiny.text_of", "chr"),
    ("tiny.part", "slice"),
    ("list_new", "[]"),
    ("new", "{}"),
    ("local", "{}"),
];

pub struct Tiny;

impl Frontend for Tiny {
    fn name(&self) -> &'static str {
        "tiny"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["tiny"]
    }

    fn lower(&self, source: &Source) -> Result<Module> {
        let text = source.text()?;
        // Both recurse as deeply as the program is nested.
        Ok(on_large_stack(|| lower::lower(&parser::parse(text)?, self.name()))??)
    }

    fn outline(&self, source: &Source, module: &Module) -> Result<Outline> {
        let mut outline = Outline::of(source, module);
        outline.names.extend(WORDS.map(|(name, word)| (name.to_owned(), word.to_owned())));
        outline.advice = Advice {
            on_write: "if it is always a number, convert it there, as in `num(text) + 0`",
            // `num` takes a string, and `+ 0` rules out the nil that it may return.
            convertible: Type::STR.or(Type::UNIT),
            on_start: "a top-level or captured `let` is nil until it is reached, so make it a local or a parameter",
        };
        Ok(outline)
    }

    fn player(&self) -> Option<&'static str> {
        crate::PLAYER
    }

    fn runner(&self) -> &'static dyn Runner {
        &TinyRunner
    }
}
