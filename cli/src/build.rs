//! Compiles a program for another process to run, and finds the player that makes an executable of it.

use std::any::Any;
use std::io::Write;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context, Result, anyhow, ensure};
use irtool_backends::{Backend, Settings};
use irtool_frontends::{Frontend, RunOptions, RunReport, Runner, Source};
use irtool_hosts::BundleContents;
use irtool_ir::HostSection;
use irtool_passes::Observer;
use irtool_runtime::artifact::{Cpu, FINGERPRINT};
use irtool_runtime::{Extern, Image, Machine, link};

use crate::{Pipeline, Program, Toolchain};

/// How [`Toolchain::bundle`] compiles a program.
pub struct BuildOptions<'a> {
    /// What the program's messages are to call it.
    pub name: &'a str,
    /// The project that has its assets, which is usually its own source.
    pub assets: Option<&'a Source>,
    pub pipeline: &'a Pipeline,
    pub backend: &'a dyn Backend,
    pub cpu: Cpu,
}

impl Toolchain {
    /// Compiles a program, and its [lean variant](Runner::allows_lean) if it has one, and packs its assets.
    pub fn bundle(
        &self,
        program: Program,
        options: &BuildOptions<'_>,
        observer: &mut dyn Observer,
    ) -> Result<BundleContents> {
        let BuildOptions { name, assets, pipeline, backend, cpu } = *options;
        let host = self.host_of(&program.module)?;
        let assets = assets.map(|source| host.pack_assets(&program.module, source)).transpose()?.flatten();
        let mut lean = program.clone();
        let lean = host.make_lean(&mut lean.module).then_some(lean);

        let mut emit = |program| {
            let module = self.prepare(program, pipeline, backend, observer)?;
            // A missing extern is the compiler's error, and not the built program's.
            link(&module.symbols, &self.externs_for(&module)).map_err(|reason| anyhow!(reason))?;
            backend.emit(&module, &Settings { cpu, ..pipeline.settings() })
        };
        Ok(BundleContents {
            name: name.to_owned(),
            artifact: emit(program)?,
            lean: lean.map(emit).transpose()?,
            assets,
            is_headless: false,
        })
    }

    /// The small player for a compiled program. None if only this toolchain has all that the program needs.
    pub(crate) fn player_for(&self, image: &Image) -> Result<Option<&'static str>> {
        let host = self.host_named(image.host.as_ref())?;
        Ok(host.player().filter(|_| link(&image.symbols, host.externs()).is_ok()))
    }

    /// For a built program whose player is a copy of the compiler.
    pub(crate) fn runner_for(&self, host: Option<&HostSection>) -> Result<&'static dyn Runner> {
        let frontend = self.host_named(host)?;
        let externs = [frontend.externs(), &self.externs].concat();
        Ok(Box::leak(Box::new(FrontendRunner { frontend, externs })))
    }
}

/// Reads the player of this name, which lies beside the compiler's own executable.
pub fn read_player(name: &str) -> Result<Vec<u8>> {
    let path: PathBuf = irtool_player::own_file()?.with_file_name(name);
    let player = std::fs::read(&path).with_context(|| format!("cannot read the player {}", path.display()))?;
    let is_ours = memchr::memmem::find(&player, FINGERPRINT.as_bytes()).is_some();
    ensure!(is_ours, "the player {} is from another build of irtool", path.display());
    Ok(player)
}

struct FrontendRunner {
    frontend: &'static dyn Frontend,
    /// With those of the toolchain.
    externs: Vec<Extern>,
}

impl Runner for FrontendRunner {
    fn externs(&self) -> &[Extern] {
        &self.externs
    }

    fn run(&self, machine: &Rc<Machine>, options: &RunOptions, output: &mut dyn Write) -> Result<RunReport> {
        self.frontend.run(machine, options, output)
    }

    fn allows_lean(&self, host: &HostSection, options: &RunOptions) -> bool {
        self.frontend.runner().allows_lean(host, options)
    }

    fn as_any(&self) -> Option<&dyn Any> {
        self.frontend.runner().as_any()
    }

    fn warning(&self, host: &HostSection, options: &RunOptions) -> Option<String> {
        self.frontend.runner().warning(host, options)
    }
}
