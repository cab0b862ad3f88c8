//! WebAssembly 2.0 without vectors, with the part of WASI that command-line programs need. `docs/wasm.md` describes it.
//!
//! [`encoding`] gives a module's binary form and the line of each instruction, [`sections`] validates and indexes that,
//! and [`lower`] makes IR of it. The instructions that take several steps are in `prelude.ir`. WASI is in `wasi.ir`,
//! over the few externs of [`WasiRunner`]. [`script`] runs the specification's test scripts.

mod disassembly;
mod encoding;
mod lower;
mod script;
mod sections;

use std::path::Path;

use anyhow::Result;
use encoding::Encoding;
use irtool_hosts::WasiRunner;
use irtool_ir::{Module, Site};
use lower::Role;
pub use script::run_wast;
use wast::lexer::{Lexer, TokenKind};

use crate::{Frontend, Outline, Runner, Source};

const NAME: &str = "wasm";
const MAGIC: &[u8] = b"\0asm";

pub struct Wasm;

impl Frontend for Wasm {
    fn name(&self) -> &'static str {
        NAME
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["wasm", "wat"]
    }

    fn recognises(&self, bytes: &[u8]) -> bool {
        bytes.starts_with(MAGIC) || std::str::from_utf8(bytes).is_ok_and(starts_with_module)
    }

    fn lower(&self, source: &Source) -> Result<Module> {
        let encoding =
            if is_binary(source) { Encoding::of_binary(&source.bytes) } else { Encoding::of_text(source.text()?)? };
        let name = Path::new(&source.name).file_name().unwrap_or_default().to_string_lossy();
        Ok(lower::lower(&encoding, Role::Program { name: &name })?.module)
    }

    fn outline(&self, source: &Source, module: &Module) -> Result<Outline> {
        if !is_binary(source) {
            return Ok(Outline::of(source, module));
        }
        let mut outline = Outline::default();
        for (number, line) in (1..).zip(disassembly::text(&source.bytes)?) {
            outline.push(line, Some(Site::Line(number)), None);
        }
        Ok(outline)
    }

    fn player(&self) -> Option<&'static str> {
        crate::PLAYER
    }

    fn runner(&self) -> &'static dyn Runner {
        &WasiRunner
    }
}

/// No text has a zero byte, so a file that starts with one is a binary, if perhaps a damaged one.
fn is_binary(source: &Source) -> bool {
    source.bytes.starts_with(&MAGIC[..1]) || (source.name.ends_with(".wasm") && source.text().is_err())
}

/// Why a module is not accepted, and the offset in its binary form that is to blame.
struct Refusal {
    offset: u64,
    message: String,
}

impl Refusal {
    fn new(offset: u64, message: impl Into<String>) -> Refusal {
        Refusal { offset, message: message.into() }
    }
}

impl From<wasmparser::Error> for Refusal {
    fn from(error: wasmparser::Error) -> Refusal {
        let message = error.message().split_whitespace().collect::<Vec<_>>().join(" ");
        let note = error.missing_wasm_feature().map_or("", |_| " (irtool reads WebAssembly 2.0 without vectors)");
        Refusal::new(error.offset(), message + note)
    }
}

fn starts_with_module(text: &str) -> bool {
    let text = text.trim_start_matches('\u{feff}');
    let lexer = Lexer::new(text);
    let is_blank = |kind| matches!(kind, TokenKind::Whitespace | TokenKind::LineComment | TokenKind::BlockComment);
    let tokens = lexer.iter(0).map_while(Result::ok).filter(|token| !is_blank(token.kind));
    tokens.map(|token| token.src(text)).take(2).eq(["(", "module"])
}
