//! `irtool reduce`: test-case reduction by delta debugging (Zeller and Hildebrandt, 2002), on IR that stays valid.
//!
//! A [`Case`] is a module with the options under which it fails. [`search`] proposes smaller cases, using [`edits`] and
//! [`declarations`], and keeps each one that the [`Judge`] finds to fail in the same way as the input.

mod case;
mod declarations;
mod edits;
mod judge;
mod memory;
mod search;
mod trial;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
pub use case::Case;
use clap::Args;
use irtool_frontends::Pace;
use judge::Judge;
use search::Search;
pub use trial::{Trial, trial};

use crate::console::child;
use crate::console::progress::Progress;
use crate::console::terminal::tell;
use crate::failure::Failure;
use crate::files::{self, InputPath, OutputPath};
use crate::options::CheckRequest;
use crate::options::{CheckFlags, CommandLine, Input, Play, seconds};
use crate::{Form, Toolchain};

#[derive(Args)]
pub struct Reduce {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    check: CheckFlags,
    /// Write to this file instead of standard output. The file always holds the smallest case so far
    #[arg(short, long, value_name = "OUT.ir", default_value = "-", hide_default_value = true)]
    output: OutputPath,
    /// Use this command as the interestingness test instead of `check`. It gets an .ir file as its last argument and the passes in $IRTOOL_PASSES, and exits with 0 to keep the case
    #[arg(long, value_name = "CMD")]
    test: Option<CommandLine>,
    /// Treat a pass or back end that compiles for longer than this as hung. With --test, give up on the command after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time_limit: Option<Duration>,
}

pub fn reduce(toolchain: &Toolchain, arguments: &Reduce) -> Result<()> {
    let (input, output) = (&arguments.input, &arguments.output);
    refuse_other_formats(toolchain, output)?;
    let script = arguments.test.as_deref().map(|text| shlex::split(text).filter(|words| !words.is_empty()));
    let script = script.map(|words| words.context("--test is empty, or a quote in it is not closed")).transpose();
    let script = script.map_err(Failure::Usage)?;
    let CheckRequest { program, pipeline, options } =
        CheckRequest::of(toolchain, input, &arguments.check, if script.is_some() { 0 } else { 2 })?;

    let given = &arguments.check.play;
    let lasting = |path: Option<PathBuf>| path.and_then(|path| path.canonicalize().ok()).map(InputPath);
    let play = Play {
        events: lasting(given.events_for(
            &input.file,
            program.module.host.as_ref(),
            program.module.symbols.memory.max_size > 0,
            Pace::Deterministic,
        )),
        assets: lasting(
            given.assets.as_deref().map(PathBuf::from).or(options.run.assets.and_then(|source| source.path)),
        ),
        ..given.clone()
    };
    let case = Case::new(toolchain, program, pipeline, options.backend, play);

    child::listen_for_signals()?;
    let name = files::name_of(&input.file);
    Reduction { name, script, time_limit: arguments.time_limit, fuel: options.fuel, output }.run(toolchain, case)
}

pub fn refuse_other_formats(toolchain: &Toolchain, output: &OutputPath) -> Result<()> {
    let names_known_format = Form::named(&output.format()).is_some() || toolchain.frontend_for(output).is_some();
    if names_known_format && output.format() != "ir" {
        return Err(Failure::Usage(anyhow!("a golden test is text: give -o an .ir file")).into());
    }
    Ok(())
}

/// How to judge the smaller cases, and where to write the smallest.
pub struct Reduction<'a> {
    /// What messages call the input.
    pub name: String,
    /// The words of the interestingness test, if that is not `check`.
    pub script: Option<Vec<String>>,
    pub time_limit: Option<Duration>,
    pub fuel: u64,
    pub output: &'a OutputPath,
}

impl Reduction<'_> {
    /// Writes the golden test, and says on standard error how to see it fail.
    pub fn run(self, toolchain: &Toolchain, mut case: Case) -> Result<()> {
        let Reduction { name, script, time_limit, fuel, output } = self;
        let progress = Progress::on_terminal();
        progress.tell(format_args!("looking for the failure"));
        let judge = Judge::new(&mut case, script, time_limit, fuel).with_context(|| name.clone())?;
        let (first, draft) = (case.size(), Some(output).filter(|path| path.is_regular_file()));
        let mut search = Search { toolchain, best: case, judge, progress, draft, attempts: 0 };
        let ending = search.save().and_then(|()| search.run());

        let Search { best, judge, attempts, progress, .. } = search;
        drop(progress);
        output.write(judge.golden_test(&best, output))?;
        tell(format_args!("{name}: from {first} to {}, in {attempts} attempts", best.size()));
        if let Some(command) = judge.command_that_shows(&best, draft.map_or("FILE".as_ref(), |path| path)) {
            tell(format_args!("note: to see it fail, run: {command}"));
        }
        ending
    }
}
