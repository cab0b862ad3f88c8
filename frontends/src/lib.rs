//! Front ends: each lowers one language to IR, and knows how to run what it has lowered.
//!
//! ```
//! use irtool_frontends::{Frontend, Source, Tiny};
//!
//! let module = Tiny.lower(&Source::new("a.tiny", "fn main() { print(6 * 7); }"))?;
//! assert!(module.main().is_some());
//! # anyhow::Ok(())
//! ```

mod bril;
mod ir_files;
mod outline;
mod prelude;
mod run;
pub mod scratch;
mod streams;
mod tiny;
mod tokens;
mod wasm;

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, anyhow, ensure};
pub use bril::{Bril, BrilJson, Brili};
pub use ir_files::{BinaryIr, JsonIr, TextIr};
use irtool_ir::Module;
use irtool_runtime::{Extern, Machine};
pub use outline::{Advice, Outline, SourceLine};
pub use prelude::Prelude;
pub use run::{Pace, RunOptions, RunReport, call_main};
pub use scratch::Scratch;
pub use streams::{Console, Streams};
pub use tiny::Tiny;
pub use wasm::{Wasm, run_wast};

const MAX_BYTES: u64 = 1 << 30;

/// A file's contents, and what to call it in messages.
#[derive(Clone, Debug)]
pub struct Source {
    pub name: String,
    pub bytes: Vec<u8>,
    /// Where it lies, for a front end whose programs have files beside them.
    pub path: Option<PathBuf>,
}

impl Source {
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Source {
        Source { name: name.into(), bytes: bytes.into(), path: None }
    }

    /// A folder stands for the project.json in it.
    pub fn read(path: impl AsRef<Path>) -> Result<Source> {
        let path = if path.as_ref().is_dir() { path.as_ref().join("project.json") } else { path.as_ref().to_owned() };
        let name = path.display().to_string();
        let file = std::fs::File::open(&path).with_context(|| format!("cannot read {name}"))?;
        Ok(Source { path: Some(path), ..Source::read_from(name, file)? })
    }

    pub fn read_from(name: String, reader: impl Read) -> Result<Source> {
        let mut bytes = Vec::new();
        reader.take(MAX_BYTES + 1).read_to_end(&mut bytes).with_context(|| format!("cannot read {name}"))?;
        ensure!(bytes.len() as u64 <= MAX_BYTES, "{name} is larger than the limit of {} GiB", MAX_BYTES >> 30);
        Ok(Source::new(name, bytes))
    }

    pub fn text(&self) -> Result<&str> {
        let text = std::str::from_utf8(&self.bytes).map_err(|error| anyhow!("this is not UTF-8 text: {error}"))?;
        ensure!(!text.contains('\0'), "this is not UTF-8 text: it holds zero bytes");
        Ok(text)
    }
}

pub trait Frontend {
    /// Also the name on the host section of its modules, if they have one.
    fn name(&self) -> &'static str;

    /// Its files' extensions, in lower case.
    fn extensions(&self) -> &'static [&'static str];

    /// Whether bytes that come with no known extension are surely its own.
    fn recognises(&self, _bytes: &[u8]) -> bool {
        false
    }

    /// Whether it only reads IR, so that the claims in its modules are a stranger's and not its own.
    fn reads_ir(&self) -> bool {
        false
    }

    /// Gives a verified module.
    fn lower(&self, source: &Source) -> Result<Module>;

    /// The other files that it may read for this source, such as assets or included files. No command overwrites them.
    fn dependencies(&self, _source: &Source) -> Vec<PathBuf> {
        Vec::new()
    }

    /// What a user should know about one of its modules, though it can be run.
    fn warnings(&self, _module: &Module) -> Vec<String> {
        Vec::new()
    }

    /// For `explain` and `report`: the source that it has lowered to this module.
    fn outline(&self, source: &Source, module: &Module) -> Result<Outline> {
        Ok(Outline::of(source, module))
    }

    /// For `reduce`: drops from the host section whatever names something that the module has lost.
    fn mend_host(&self, _module: &mut Module) {}

    /// For `reduce`: drops from it what most programs can do without.
    fn strip_host(&self, _module: &mut Module) {}

    /// For `run`, before the passes: removes from a module whatever a run with these options cannot need.
    fn tailor(&self, _module: &mut Module, _options: &RunOptions) {}

    /// What its host offers.
    fn externs(&self) -> &[Extern] {
        &[]
    }

    /// Runs a compiled module. An error means that it could not be started; a trap is in the report.
    fn run(&self, machine: &Rc<Machine>, options: &RunOptions, output: &mut dyn Write) -> Result<RunReport> {
        run::run_plainly(machine, options, output)
    }
}

/// The built-in front ends.
pub const FRONTENDS: &[&dyn Frontend] =
    &[&TextIr, &BinaryIr, &JsonIr, &Scratch::STANDARD, &Tiny, &Bril, &BrilJson, &Wasm];
