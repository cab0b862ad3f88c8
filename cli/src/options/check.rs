//! The options of `irtool check`, which `reduce` and golden tests also take.

use anyhow::Result;
use clap::Args;
use irtool_frontends::Pace;

use super::{Input, Passes, Play};
use crate::failure::Failure;
use crate::{CheckOptions, Pipeline, Program, Toolchain};

#[derive(Args)]
pub struct CheckFlags {
    #[command(flatten)]
    pub passes: Passes,
    /// Check only this back end. With interp, only the passes are checked
    #[arg(long, value_name = "NAME")]
    pub backend: Option<String>,
    /// Give up on a run of the interpreter after this many statements
    #[arg(long, value_name = "N", default_value_t = CheckOptions::default().fuel)]
    pub fuel: u64,
    /// Fail if the program runs out of fuel, stack or memory after a step, when the input used under a tenth of the fuel
    #[arg(long)]
    pub strict: bool,
    /// Let the passes rely on the claims (unproved types and bounds) in an IR file, as they do on a front end's
    #[arg(long)]
    pub trust: bool,
    #[command(flatten)]
    pub play: Play,
}

impl CheckFlags {
    /// Refuses a pass or back end that does not exist, and otherwise gives the pipeline.
    pub fn validate(&self, toolchain: &Toolchain, default_level: u8) -> Result<Pipeline> {
        let pipeline = self.passes.pipeline(default_level);
        toolchain.validate(&pipeline).map_err(Failure::Usage)?;
        if let Some(name) = &self.backend {
            toolchain.backend(name).map_err(Failure::Usage)?;
        }
        Ok(pipeline)
    }
}

/// The arguments of [`Toolchain::check`] that a command line asks for.
pub struct CheckRequest {
    pub program: Program,
    pub pipeline: Pipeline,
    pub options: CheckOptions,
}

impl CheckRequest {
    pub fn of(toolchain: &Toolchain, input: &Input, flags: &CheckFlags, default_level: u8) -> Result<CheckRequest> {
        let pipeline = flags.validate(toolchain, default_level)?;
        let (mut program, source) = input.load_for(&flags.passes, toolchain)?;
        let own_assets = program.trusted.then_some(source);
        let run = super::run_options(&flags.play, input, &program.module, Pace::Deterministic, own_assets)?;
        program.trusted |= flags.trust;
        let options = CheckOptions { run, fuel: flags.fuel, backend: flags.backend.clone(), strict: flags.strict };
        Ok(CheckRequest { program, pipeline, options })
    }
}
