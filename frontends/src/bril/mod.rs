//! Bril, the teaching IR, with its float, memory, character, SSA, speculation and dynamic extensions. `docs/bril.md` has
//! the details.
//!
//! [`text`] and [`json`] each read a [`program`]. [`blocks`] cuts a function into blocks, [`inference`] finds the
//! [`values`] that each variable may hold, and [`lower`] makes IR, with `prelude.ir` and [`BrilRunner`] for memory and
//! printing. [`Brili`] is the interface for a command that stands in for the reference interpreter.

mod blocks;
mod inference;
mod json;
mod lower;
mod operations;
mod program;
mod reference;
mod text;
mod values;

use anyhow::Result;
use irtool_hosts::BrilRunner;
use irtool_ir::Module;
use lower::Settings;
use program::Dialect;
pub use reference::Brili;

use crate::{Frontend, Runner, Source};

const CHECKED: Settings = Settings { dialect: Dialect::Checked, counts: false };

pub struct Bril;

impl Frontend for Bril {
    fn name(&self) -> &'static str {
        "bril"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["bril"]
    }

    /// No other language starts with a function's name, after comments of this form.
    fn recognises(&self, bytes: &[u8]) -> bool {
        let mut lines = start_of(bytes).split(|&byte| matches!(byte, b'\n' | b'\r')).map(<[u8]>::trim_ascii);
        lines.find(|line| !line.is_empty() && !line.starts_with(b"#")).is_some_and(|line| line.starts_with(b"@"))
    }

    fn lower(&self, source: &Source) -> Result<Module> {
        Ok(lower::lower(text::parse(source.text()?, Dialect::Checked)?, CHECKED)?)
    }

    fn player(&self) -> Option<&'static str> {
        crate::PLAYER
    }

    fn runner(&self) -> &'static dyn Runner {
        &BrilRunner
    }
}

/// Bril's JSON form. It shares the extension `.json` with irtool's own, so it is recognised by its keys.
pub struct BrilJson;

impl Frontend for BrilJson {
    fn name(&self) -> &'static str {
        "bril-json"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &[]
    }

    fn recognises(&self, bytes: &[u8]) -> bool {
        let has_key = |key: &str| {
            let is_key = |at: usize| bytes[at + key.len()..].trim_ascii_start().starts_with(b":");
            memchr::memmem::find_iter(bytes, key).any(is_key)
        };
        start_of(bytes).starts_with(b"{") && !has_key("\"irtool\"") && has_key("\"instrs\"")
    }

    fn lower(&self, source: &Source) -> Result<Module> {
        Ok(lower::lower(json::read(source.text()?, Dialect::Checked)?, CHECKED)?)
    }
}

/// The bytes after any byte order mark and white space.
fn start_of(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start()
}
