//! `irtool reduce`: delta debugging (Zeller and Hildebrandt, 2002) on IR that stays valid.
//!
//! A [`Case`] is a module and the way to try it. [`search`] proposes simpler cases, with the [`edits`] and
//! [`declarations`], and keeps each that the [`Judge`] finds to fail as the first did.

mod case;
mod declarations;
mod edits;
mod judge;
mod search;
mod trial;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use case::Case;
use clap::Args;
use judge::Judge;
use search::Search;
pub use trial::{Trial, trial};

use super::child;
use crate::command::Failure;
use crate::command::arguments::{Check, seconds};
use crate::command::check::Request;
use crate::command::progress::Progress;
use crate::command::run::events_beside;
use crate::command::terminal::tell;
use crate::{Form, Toolchain, files};

#[derive(Args)]
pub struct Reduce {
    #[command(flatten)]
    check: Check,
    /// Write here, each time that it has got smaller, and not to standard output
    #[arg(short, long, value_name = "OUT.ir", default_value = "-", hide_default_value = true)]
    output: PathBuf,
    /// Keep what this command succeeds on, and not what `check` finds. It is given an .ir file as its last argument, and the passes in $IRTOOL_PASSES
    #[arg(long, value_name = "CMD")]
    test: Option<String>,
    /// Take a pass or back end that compiles for longer to hang. With --test, give up on the command after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time_limit: Option<Duration>,
}

pub fn reduce(toolchain: &Toolchain, arguments: &Reduce) -> Result<()> {
    let (input, output) = (&arguments.check.input, &arguments.output);
    super::check_output(output, [&input.file].into_iter().chain(&arguments.check.passes.profile))?;
    if output
        .extension()
        .and_then(|it| Form::named(&it.to_string_lossy().to_lowercase()))
        .is_some_and(|form| form != Form::Text)
    {
        return Err(Failure::Usage(anyhow!("a golden test is text: give -o an .ir file")).into());
    }
    let script = arguments.test.as_deref().map(|text| shlex::split(text).filter(|words| !words.is_empty()));
    let script = script.map(|words| words.context("--test is empty, or a quote in it is not closed")).transpose();
    let script = script.map_err(Failure::Usage)?;
    let Request { program, pipeline, options } =
        Request::of(toolchain, &arguments.check, if script.is_some() { 0 } else { 2 })?;

    let mut play = arguments.check.play.clone();
    let lasting = |path: Option<PathBuf>| path.and_then(|path| path.canonicalize().ok());
    play.events = lasting(play.events.or_else(|| events_beside(input, &program.module)));
    play.assets = lasting(play.assets.or(options.run.assets.and_then(|source| source.path)));
    let mut case = Case::new(program, pipeline, options.backend, play);

    child::listen_for_signals()?;
    let (name, progress) = (files::name_of(&input.file), Progress::on_terminal());
    progress.tell(format_args!("looking for the failure"));
    let judge = Judge::new(&mut case, script, arguments.time_limit, options.fuel).with_context(|| name.clone())?;
    let (first, draft) = (case.size(), Some(output.as_path()).filter(|&path| !files::is_standard(path)));
    let mut search = Search { toolchain, best: case, judge, progress, draft, attempts: 0 };
    let ending = search.save().and_then(|()| search.run());

    let Search { best, judge, attempts, progress, .. } = search;
    drop(progress);
    files::write(output, judge.golden_test(&best, output).as_bytes())?;
    tell(format_args!("{name}: from {first} to {}, in {attempts} attempts", best.size()));
    if let Some(command) = judge.command_that_shows(&best, draft.unwrap_or("FILE".as_ref())) {
        tell(format_args!("note: to see it fail, run: {command}"));
    }
    ending
}
