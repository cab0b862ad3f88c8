//! The IR's own text form.

use anyhow::{Result, anyhow, ensure};
use irtool_ir::{Module, text};

use crate::{Frontend, Source};

pub struct TextIr;

impl Frontend for TextIr {
    fn name(&self) -> &'static str {
        "ir"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["ir"]
    }

    fn reads_ir(&self) -> bool {
        true
    }

    fn lower(&self, source: &Source) -> Result<Module> {
        let text = std::str::from_utf8(&source.bytes).map_err(|error| anyhow!("this is not UTF-8 text: {error}"))?;
        ensure!(!text.contains('\0'), "this is not UTF-8 text: it holds zero bytes");
        Ok(text::parse(text)?)
    }
}
