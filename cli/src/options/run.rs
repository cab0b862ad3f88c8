//! The options of `irtool run`, which `eval` also reads.

use anyhow::Result;
use clap::Args;
use irtool_frontends::{Pace, RunOptions, Scratch, Source};
use irtool_ir::Module;
use irtool_player::options::RunFlags;

use super::{Input, Passes, Play, Watch};
use crate::console::terminal::tell;
use crate::files::{self, OutputPath};

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub passes: Passes,
    /// Run on this back end: interp, cranelift or llvm [default: cranelift, or interp with --trace]
    #[arg(long, value_name = "NAME")]
    pub backend: Option<String>,
    /// Print each statement that the interpreter executes, on standard error
    #[arg(long)]
    pub trace: bool,
    /// Do not check the claims (unproved types and bounds) or redo the reference counting in an IR file or from an `exec:` pass. A false claim can then crash the program
    #[arg(long)]
    pub trust: bool,
    /// `eval` gives this once the same run has passed with the claims of `exec:` passes checked
    #[arg(long, hide = true)]
    pub external_claims_hold: bool,
    /// Count executed statements for --stats in native code too, which slows it down
    #[arg(long, requires = "stats")]
    pub count_instructions: bool,
    /// Count how often each block runs, and write that profile to this file for --profile
    #[arg(long, value_name = "OUT")]
    pub profile_out: Option<OutputPath>,
    #[command(flatten)]
    pub flags: RunFlags,
    #[command(flatten)]
    pub watch: Watch,
}

/// [`quiet_run_options`], and then [`warn_of_settings`].
pub fn run_options(
    play: &Play,
    input: &Input,
    module: &Module,
    pace: Pace,
    own_assets: Option<Source>,
) -> Result<RunOptions> {
    quiet_run_options(play, input, module, pace, own_assets).inspect(|options| warn_of_settings(input, module, options))
}

/// [`Play::run_options`] for a module. `own_assets` is the program's own source, unless that is IR.
pub fn quiet_run_options(
    play: &Play,
    input: &Input,
    module: &Module,
    pace: Pace,
    own_assets: Option<Source>,
) -> Result<RunOptions> {
    let mut options = play.run_options(&input.file, module.host.as_ref(), module.symbols.memory.max_size > 0, pace)?;
    options.assets = options.assets.or(own_assets);
    Ok(options)
}

/// Prints a warning if the run will not follow the project's stored settings.
pub fn warn_of_settings(input: &Input, module: &Module, options: &RunOptions) {
    if let Some(warning) = Scratch::settings_warning(module, options) {
        tell(format_args!("warning: {}: {warning}", files::name_of(&input.file)));
    }
}
