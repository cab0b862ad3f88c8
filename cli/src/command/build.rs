//! `irtool build`: compiles a program, and writes it after a player as an executable of its own.

use std::io::{IsTerminal, Read};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Args;
use irtool_hosts::BundleContents;
use irtool_player::options::is_scratch;

use super::watch::Watcher;
use crate::build::read_player;
use crate::console::terminal::tell;
use crate::failure::Failure;
use crate::files::{self, InputPath, OutputPath};
use crate::options::{CpuOption, Input, Passes, Watch};
use crate::scratch::Scratch;
use crate::{BuildOptions, Pipeline, Toolchain};

#[derive(Args)]
pub struct Build {
    #[command(flatten)]
    input: Input,
    /// Write the executable to this file
    #[arg(short, long, value_name = "OUT")]
    output: OutputPath,
    #[command(flatten)]
    passes: Passes,
    /// Compile with this back end: cranelift or llvm
    #[arg(long, value_name = "NAME", default_value = "cranelift")]
    backend: String,
    #[command(flatten)]
    cpu: CpuOption,
    /// Do not check the claims (unproved types and bounds) or redo the reference counting in an IR file or from an `exec:` pass. A false claim can then crash the program
    #[arg(long)]
    trust: bool,
    /// Write only the compiled program and its assets, for a Rust program to load
    #[arg(long)]
    no_player: bool,
    /// Take the costumes and sounds from this project, when building IR that was lowered from it
    #[arg(long, value_name = "PROJECT", help_heading = "Scratch")]
    assets: Option<InputPath>,
    /// Make a program that runs without a window, as `irtool run` does
    #[arg(long, help_heading = "Scratch")]
    headless: bool,
    #[command(flatten)]
    watch: Watch,
}

pub fn build(toolchain: &Toolchain, arguments: &Build) -> Result<()> {
    let pipeline = Pipeline { trusts_external: arguments.trust, ..arguments.passes.pipeline(2) };
    let backend = toolchain.validate(&pipeline).and_then(|()| toolchain.backend(&arguments.backend));
    let backend = backend.map_err(Failure::Usage)?;
    if !backend.needs_flat() {
        return Err(
            Failure::Usage(anyhow!("`build` needs a native back end, and `{}` is not one", backend.name())).into()
        );
    }
    check_output(toolchain, &arguments.output).map_err(Failure::Usage)?;
    let mut watcher = Watcher::new(toolchain, &arguments.watch)?;

    let name = files::name_of(&arguments.input.file);
    let (mut program, source) = arguments.input.load_for(&arguments.passes, toolchain)?;
    let has_start = program.module.main().is_some() || is_scratch(program.module.host.as_ref());
    let host = toolchain.host_of(&program.module).with_context(|| name.clone())?;
    let is_plug_in = host.player().is_none();
    ensure!(has_start || is_plug_in || arguments.no_player, "{name}: {}", host.runner().why_no_main());
    let assets = arguments.assets.as_deref().map(files::read).transpose()?.or(program.trusted.then_some(source));
    if !program.trusted
        && let Some(costume) = Scratch::lacking_costume(&program.module, assets.as_ref())?
    {
        tell(format_args!(
            "warning: {name}: the picture of the costume {costume:?} is missing: name its project with --assets"
        ));
    }
    program.trusted |= arguments.trust;
    let options =
        BuildOptions { name: &name, assets: assets.as_ref(), pipeline: &pipeline, backend, cpu: arguments.cpu.get() };
    watcher.show_progress();
    let mut bundle = toolchain.bundle(program, &options, &mut watcher).with_context(|| name.clone())?;
    bundle.is_headless = arguments.headless;
    watcher.finish();

    if arguments.no_player {
        return arguments.output.write(bundle.to_bytes(None)?);
    }
    arguments.output.write_executable(&bundle.to_bytes(Some(&player(toolchain, &bundle)?))?)
}

fn check_output(toolchain: &Toolchain, output: &OutputPath) -> Result<()> {
    if toolchain.frontend_for(output).is_some() {
        bail!("an executable named {} would pass for a source file", output.display());
    }
    ensure!(output.format() != "o", "`build` makes an executable; `opt -o {}` makes an object file", output.display());
    ensure!(!output.is_stdout() || !std::io::stdout().is_terminal(), "an executable is not for a terminal");
    Ok(())
}

/// The compiler can always be its own player, since it has every host and extern of its toolchain.
fn player(toolchain: &Toolchain, bundle: &BundleContents) -> Result<Vec<u8>> {
    match toolchain.player_for(&bundle.artifact.image)?.map(read_player) {
        Some(Ok(player)) => return Ok(player),
        Some(Err(error)) => tell(format_args!("warning: {error:#}, so the executable holds the whole compiler")),
        None => {}
    }
    let mut compiler = Vec::new();
    irtool_player::open_own_file()?.read_to_end(&mut compiler)?;
    Ok(compiler)
}
