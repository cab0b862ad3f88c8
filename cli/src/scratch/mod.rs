//! The Rust API for Scratch: embeds a project and steps it frame by frame, adds blocks, and tests them.
//! `docs/scratch-api.md` is its manual.

pub mod testing;

use anyhow::Result;
pub use irtool_frontends::scratch::*;
use irtool_frontends::{Frontend, Pace, RunOptions, Source};

use crate::{Pipeline, Toolchain};

/// How a project is to be loaded.
pub struct Embedding<'a> {
    /// The variables and lists that the embedder will write, each with its sprite. No others can be written.
    pub writes: &'a [(&'a str, &'a str)],
    pub pace: Pace,
    pub seed: Option<u32>,
    /// Whether to honour the settings that TurboWarp has stored in the project, which the official VM ignores.
    pub stored_settings: bool,
    pub backend: &'a str,
    pub pipeline: Pipeline,
    pub scratch: &'static Scratch,
}

impl Default for Embedding<'_> {
    fn default() -> Self {
        Embedding {
            writes: &[],
            pace: Pace::RealTime,
            seed: None,
            stored_settings: false,
            backend: "cranelift",
            pipeline: Pipeline::level(2),
            scratch: &Scratch::STANDARD,
        }
    }
}

impl Embedding<'_> {
    /// Compiles a project. The second result is what a user should be warned of.
    pub fn load(&self, source: Source) -> Result<(Player, Vec<String>)> {
        let toolchain = Toolchain::default().with_frontend(self.scratch);
        let mut program = toolchain.load(&source, Some(self.scratch))?;
        let mut warnings = self.scratch.warnings(&program.module);
        self.writes.iter().try_for_each(|(sprite, name)| declare_written(&mut program.module, sprite, name))?;
        let options = RunOptions {
            pace: self.pace,
            seed: self.seed,
            stored_settings: self.stored_settings,
            assets: Some(source),
            ..RunOptions::default()
        };
        warnings.extend(Scratch::settings_warning(&program.module, &options));
        let compiled = toolchain.compile(program, &self.pipeline, toolchain.backend(self.backend)?)?;
        Ok((self.scratch.player(compiled.machine().clone(), &options)?, warnings))
    }
}
