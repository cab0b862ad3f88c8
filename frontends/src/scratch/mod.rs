//! Scratch 3. `docs/scratch.md` says what it does, and `docs/architecture.md` how.
//!
//! [`sb3`] reads a file into a [`project`], [`lower`] turns that into IR with a [`manifest`] as its host section,
//! and [`host`] runs it. Each block is defined once, in [`blocks`].

mod blocks;
mod host;
mod lower;
mod manifest;
mod project;
mod sb3;
mod values;

use std::io::Write;

use anyhow::Result;
use irtool_ir::Module;
use irtool_runtime::{Extern, Machine, on_large_stack};

use crate::{Frontend, RunOptions, RunReport, Source};

pub struct Scratch;

impl Frontend for Scratch {
    fn name(&self) -> &'static str {
        "scratch"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["sb3"]
    }

    fn recognises(&self, bytes: &[u8]) -> bool {
        bytes.starts_with(sb3::ZIP_MAGIC)
    }

    fn lower(&self, source: &Source) -> Result<Module> {
        // Blocks are nested as deeply as `sb3::MAX_NESTING`, and are walked by recursion.
        on_large_stack(|| lower::lower(&sb3::read(&source.bytes)?, self.name()))
    }

    fn externs(&self) -> &[Extern] {
        &blocks::TABLE.externs
    }

    fn run(&self, machine: &Machine, options: &RunOptions, output: &mut dyn Write) -> Result<RunReport> {
        host::run(machine, options, output)
    }
}
