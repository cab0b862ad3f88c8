//! `irtool check`.

use anyhow::{Context, Result, bail};
use irtool_frontends::Pace;

use super::arguments::Check;
use super::progress::Progress;
use super::{Failure, load_for, run};
use crate::{CheckOptions, Pipeline, Program, Toolchain, files};

/// What a command line asks to have checked.
pub struct Request {
    pub program: Program,
    pub pipeline: Pipeline,
    pub options: CheckOptions,
}

impl Request {
    pub fn of(toolchain: &Toolchain, arguments: &Check, default_level: u8) -> Result<Request> {
        let pipeline = arguments.passes.pipeline(default_level);
        toolchain.validate(&pipeline).map_err(Failure::Usage)?;
        arguments.backend.iter().try_for_each(|name| toolchain.backend(name).map(drop)).map_err(Failure::Usage)?;
        let (mut program, source) = load_for(&arguments.passes, toolchain, &arguments.input)?;
        let run = run::options(
            &arguments.input,
            &program.module,
            &arguments.play,
            Pace::Deterministic,
            program.trusted.then_some(source),
        )?;
        program.trusted |= arguments.trust;
        Ok(Request {
            program,
            pipeline,
            options: CheckOptions {
                run,
                fuel: arguments.fuel,
                backend: arguments.backend.clone(),
                strict: arguments.strict,
            },
        })
    }
}

pub fn check(toolchain: &Toolchain, arguments: &Check) -> Result<()> {
    let Request { program, pipeline, options } = Request::of(toolchain, arguments, 2)?;
    let (name, progress) = (files::name_of(&arguments.input.file), Progress::on_terminal());
    progress.tell(format_args!("running the input"));
    let announce = |step: &str| progress.tell(format_args!("checking `{step}`"));
    let verdict = toolchain.check_aloud(program, &pipeline, &options, &announce).with_context(|| name.clone())?;
    drop(progress);
    if verdict.culprit.is_some() {
        bail!("{name}: {verdict}");
    }
    files::write("-".as_ref(), format!("{verdict}\n").as_bytes())
}
