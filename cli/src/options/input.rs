//! The option that names a command's program, and loading that program.

use anyhow::{Context, Result};
use clap::Args;
use irtool_frontends::{Frontend, Source};
use irtool_ir::Diagnostics;

use super::Passes;
use crate::console::terminal::tell;
use crate::failure::Failure;
use crate::files::{self, InputPath};
use crate::{Program, Toolchain, profile};

#[derive(Args)]
pub struct Input {
    /// The program: an .ir, .irb, .json, .sb3, .sb2, .tiny, .bril, .wasm or .wat file, an unzipped Scratch project, or - for standard input
    pub file: InputPath,
    /// Read the program with this front end, whatever its extension is
    #[arg(long, value_name = "NAME")]
    pub from: Option<String>,
}

impl Input {
    /// The front end that `--from` names.
    pub fn chosen_frontend(&self, toolchain: &Toolchain) -> Result<Option<&'static dyn Frontend>> {
        Ok(self.from.as_ref().map(|name| toolchain.frontend(name)).transpose().map_err(Failure::Usage)?)
    }

    /// Lowers the program and prints its warnings. The source is returned too, since it may hold assets.
    pub fn load(&self, toolchain: &Toolchain) -> Result<(Program, Source)> {
        let from = self.chosen_frontend(toolchain)?;
        let source = files::read(&self.file)?;
        let program = toolchain.load(&source, from).map_err(|error| match error.downcast_ref::<Diagnostics>() {
            Some(diagnostics) => {
                let text = std::str::from_utf8(&source.bytes).unwrap_or_default();
                Failure::Rendered(diagnostics.render(&source.name, text)).into()
            }
            None => error.context(source.name.clone()),
        })?;
        for warning in toolchain.warnings(&program.module) {
            tell(format_args!("warning: {}: {warning}", source.name));
        }
        Ok((program, source))
    }

    /// As [`Input::load`], and then applies the `--profile` that the passes are given.
    pub fn load_for(&self, passes: &Passes, toolchain: &Toolchain) -> Result<(Program, Source)> {
        let (mut program, source) = self.load(toolchain)?;
        if let Some(path) = &passes.profile {
            let counts = profile::read(&files::read(path)?, &source).with_context(|| files::name_of(path))?;
            counts.apply(&mut program.module);
        }
        Ok((program, source))
    }
}
