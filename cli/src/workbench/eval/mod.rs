//! `irtool eval`: [`measure`]s each pipeline on each program, compares them in a [`summary`], and writes that as a
//! [`table`], a [`sheet`], JSON and a [`plot`].

mod measure;
mod plot;
mod programs;
mod sheet;
mod summary;
mod table;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::Args;
use measure::{Contender, Meter};
use summary::Evaluation;

use super::child;
use crate::command::arguments::{Arguments, Command, seconds};
use crate::command::progress::Progress;
use crate::command::{Failure, terminal};
use crate::{Pipeline, Toolchain, files};

#[derive(Args)]
pub struct Eval {
    /// Programs, or folders to search for them. Arguments come from NAME.args, or from an `ARGS:` comment
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Options of `irtool run` to measure, such as '-O1 --pass licm'. Give it once for each [default: -O2]
    #[arg(long = "pipeline", value_name = "OPTIONS", allow_hyphen_values = true)]
    pipelines: Vec<String>,
    /// What to compare them with [default: -O0, or -O2 with --leave-one-out]
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    baseline: Option<String>,
    /// Measure the baseline without each of its passes in turn, but for those that others need
    #[arg(long)]
    leave_one_out: bool,
    /// For each pipeline that names none [default: cranelift]
    #[arg(long, value_name = "NAME")]
    backend: Option<String>,
    /// How often to time each. One more run counts the instructions and checks the result
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Give up on a run after this long
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    time_limit: Duration,
    /// Stop a Scratch project after this many frames [default: 1800]
    #[arg(long, value_name = "N")]
    frames: Option<u64>,
    /// Write a row for each program and pipeline here
    #[arg(long, value_name = "OUT.csv")]
    csv: Option<PathBuf>,
    /// Write every measurement and ratio here
    #[arg(long, value_name = "OUT.json")]
    json: Option<PathBuf>,
    /// Plot the ratios here
    #[arg(long, value_name = "OUT.svg")]
    svg: Option<PathBuf>,
}

pub fn eval(toolchain: &Toolchain, arguments: &Eval) -> Result<()> {
    let contenders = contenders(toolchain, arguments).map_err(Failure::Usage)?;
    let programs = programs::find(toolchain, &arguments.paths)?;
    let outputs = [&arguments.csv, &arguments.json, &arguments.svg];
    outputs.into_iter().flatten().try_for_each(|path| super::check_output(path, programs.iter().map(|it| &it.path)))?;

    child::listen_for_signals()?;
    let (meter, progress) = (Meter::new(arguments)?, Progress::on_terminal());
    let (mut measured, mut ending) = (Vec::new(), Ok(()));
    for (number, program) in (1..).zip(&programs) {
        let announce =
            |name: &str| progress.tell(format_args!("{number} of {}: {}, {name}", programs.len(), program.name));
        match meter.measure(program, &contenders, &announce) {
            Ok(outcomes) => measured.push((program.name.clone(), outcomes)),
            // What has been measured is still written.
            Err(error) => {
                ending = Err(error);
                break;
            }
        }
    }
    drop(progress);

    let evaluation = Evaluation::new(contenders.into_iter().map(|contender| contender.name).collect(), measured);
    let texts = [sheet::csv(&evaluation)?, serde_json::to_string_pretty(&evaluation)? + "\n", plot::svg(&evaluation)];
    let mut written: Vec<_> = outputs
        .into_iter()
        .zip(texts)
        .filter_map(|(path, text)| Some(files::write(path.as_ref()?, text.as_bytes())))
        .collect();
    if !outputs.into_iter().flatten().any(|path| files::is_standard(path)) {
        written.push(terminal::show(&table::table(&evaluation, arguments.leave_one_out)));
    }
    ending.and(written.into_iter().collect::<Result<()>>())?;
    match evaluation.failures().count() {
        0 => Ok(()),
        count => bail!("{count} of {} measurements failed", evaluation.programs.len() * evaluation.pipelines.len()),
    }
}

/// The baseline comes first.
fn contenders(toolchain: &Toolchain, arguments: &Eval) -> Result<Vec<Contender>> {
    let read = |options: &str| {
        contender(toolchain, options, arguments.backend.as_deref()).with_context(|| format!("in `{options}`"))
    };
    let (baseline, pipeline) =
        read(arguments.baseline.as_deref().unwrap_or(if arguments.leave_one_out { "-O2" } else { "-O0" }))?;
    let mut all = vec![baseline.clone()];
    let default = (arguments.pipelines.is_empty() && !arguments.leave_one_out).then_some("-O2");
    for options in arguments.pipelines.iter().map(String::as_str).chain(default) {
        all.push(read(options)?.0);
    }
    for step in pipeline.steps().into_iter().filter(|_| arguments.leave_one_out) {
        let name = format!("without {}", step.name);
        let is_needed = toolchain.passes.iter().any(|pass| pass.needs.contains(&step.name.as_str()));
        if !is_needed && all.iter().all(|other| other.name != name) {
            all.push(Contender {
                name,
                words: [baseline.words.clone(), vec!["--disable-pass".into(), step.name]].concat(),
            });
        }
    }
    if all.len() == 1 {
        bail!("the baseline has no pass to leave out");
    }
    Ok(all)
}

fn contender(toolchain: &Toolchain, options: &str, backend: Option<&str>) -> Result<(Contender, Pipeline)> {
    let mut words = shlex::split(options).context("a quote is not closed")?;
    let run = match Arguments::read(["run".to_owned(), "-".to_owned()].into_iter().chain(words.clone())) {
        Ok(Command::Run(run)) => run,
        other => {
            let message = other.err().map(|error| error.to_string()).unwrap_or_default();
            bail!("{}", message.split("\n\n").next().unwrap_or_default().trim_start_matches("error: "));
        }
    };
    let writes =
        [&run.stats, &run.state, &run.profile_out, &run.screenshot, &run.record].into_iter().any(Option::is_some);
    let is_ours = writes || run.time_limit.is_some() || run.turbo || run.deterministic;
    if is_ours || run.play.frames.is_some() || !run.play.arguments.is_empty() {
        bail!("`eval` itself sets the pace, the limits, the arguments and the files that a run writes");
    }
    let pipeline = run.passes.pipeline(2);
    toolchain.validate(&pipeline)?;
    run.backend.as_deref().or(backend).map(|name| toolchain.backend(name)).transpose()?;
    words.extend(backend.filter(|_| run.backend.is_none()).map(|name| format!("--backend={name}")));
    Ok((Contender { name: options.to_owned(), words }, pipeline))
}
