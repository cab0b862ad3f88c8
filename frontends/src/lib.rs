//! Front ends: each lowers one language to IR, and knows how to run what it has lowered.
//!
//! The features `scratch` and `wasm` bring those two front ends with their dependencies. Both are on by default.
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
#[cfg(feature = "scratch")]
pub mod scratch;
mod tiny;
mod tokens;
#[cfg(feature = "wasm")]
mod wasm;

use std::io::Write;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
pub use bril::{Bril, BrilJson, Brili};
pub use ir_files::{BinaryIr, JsonIr, TextIr};
pub use irtool_hosts::{Console, Pace, RunOptions, RunReport, Runner, Source, Streams, call_main};
use irtool_ir::Module;
use irtool_runtime::{Extern, Machine};
pub use outline::{Advice, Outline, SourceLine};
pub use prelude::Prelude;
#[cfg(feature = "scratch")]
pub use scratch::Scratch;
pub use tiny::Tiny;
#[cfg(feature = "wasm")]
pub use wasm::{Wasm, run_wast};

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

    /// Before the passes: removes from a module what only some runs need, and says whether there was any. The result is
    /// the module's [lean variant](Runner::allows_lean).
    fn make_lean(&self, _module: &mut Module) -> bool {
        false
    }

    /// For `build`: a file for [`RunOptions::packed_assets`], with those of the assets in `source` that the module uses.
    fn pack_assets(&self, _module: &Module, _source: &Source) -> Result<Option<Vec<u8>>> {
        Ok(None)
    }

    /// For `build`: the name of an executable beside irtool's that has this front end's [runner](Frontend::runner).
    /// Without one, a built program holds a copy of the whole compiler.
    fn player(&self) -> Option<&'static str> {
        None
    }

    /// Its run-time half, if that stands apart. A front end may instead implement the next two methods itself.
    fn runner(&self) -> &'static dyn Runner {
        &irtool_hosts::PlainRunner
    }

    /// What its host offers.
    fn externs(&self) -> &[Extern] {
        self.runner().externs()
    }

    /// Runs a compiled module. An error means that it could not be started; a trap is in the report.
    fn run(&self, machine: &Rc<Machine>, options: &RunOptions, output: &mut dyn Write) -> Result<RunReport> {
        self.runner().run(machine, options, output)
    }
}

/// The player that has the runners of `irtool-hosts`.
const PLAYER: Option<&str> = Some("irtool-player");

/// The built-in front ends.
pub const FRONTENDS: &[&dyn Frontend] = &[
    &TextIr,
    &BinaryIr,
    &JsonIr,
    #[cfg(feature = "scratch")]
    &Scratch::STANDARD,
    &Tiny,
    &Bril,
    &BrilJson,
    #[cfg(feature = "wasm")]
    &Wasm,
];
