//! `irtool eval`: benchmarks pass pipelines on a set of programs.
//!
//! [`measure`] runs each pipeline on each program, and [`summary`] compares the results with the baseline. [`table`],
//! [`sheet`] and [`plot`] write that comparison for the terminal, as CSV and as SVG.

mod measure;
mod plot;
mod sheet;
mod summary;
mod table;

use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::Args;
use irtool_passes::Step;
use measure::{Contender, Meter};
use summary::Evaluation;

use crate::console::child;
use crate::console::progress::Progress;
use crate::console::terminal;
use crate::failure::Failure;
use crate::files::{InputPath, OutputPath, programs};
use crate::options::{self, CommandLine, Run, seconds};
use crate::{Pipeline, Toolchain};

#[derive(Args)]
pub struct Eval {
    /// The programs, or folders to search for them. Each takes its arguments from NAME.args, or from an `ARGS:` comment
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<InputPath>,
    /// Measure these options of `irtool run`, such as '-O1 --pass licm'. Repeat this for each pipeline [default: -O2]
    #[arg(long = "pipeline", value_name = "OPTIONS", allow_hyphen_values = true)]
    pipelines: Vec<CommandLine>,
    /// Compare the pipelines with these options [default: -O0, or -O2 with --leave-one-out]
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    baseline: Option<CommandLine>,
    /// Do an ablation: measure the baseline without each of its passes in turn, except those that other passes need
    #[arg(long)]
    leave_one_out: bool,
    /// Use this back end for each pipeline that names none [default: cranelift]
    #[arg(long, value_name = "NAME")]
    backend: Option<String>,
    /// Time each pipeline this many times. An extra run counts the instructions and checks the result
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Give up on a run after this long
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    time_limit: Duration,
    /// Stop a Scratch project after this many frames [default: 1800]
    #[arg(long, value_name = "N")]
    frames: Option<u64>,
    /// Give each program this file as its standard input, or a Scratch project as its events [default: NAME.stdin or NAME.input.jsonl beside the program]
    #[arg(long, value_name = "FILE")]
    input: Option<InputPath>,
    /// Write a row for each program and pipeline to this file
    #[arg(long, value_name = "OUT.csv")]
    csv: Option<OutputPath>,
    /// Write every measurement and ratio to this file
    #[arg(long, value_name = "OUT.json")]
    json: Option<OutputPath>,
    /// Write a plot of the ratios to this file
    #[arg(long, value_name = "OUT.svg")]
    svg: Option<OutputPath>,
}

pub fn eval(toolchain: &Toolchain, arguments: &Eval) -> Result<()> {
    let contenders = contenders(toolchain, arguments).map_err(Failure::Usage)?;
    let programs = programs::find(toolchain, &arguments.paths)?;
    let outputs = [&arguments.csv, &arguments.json, &arguments.svg];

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
    let mut written: Vec<_> =
        outputs.into_iter().zip(texts).filter_map(|(path, text)| Some(path.as_ref()?.write(text))).collect();
    if !outputs.into_iter().flatten().any(OutputPath::is_stdout) {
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
    for options in arguments.pipelines.iter().map(|line| &**line).chain(default) {
        all.push(read(options)?.0);
    }
    for step in toolchain.expanded_steps(&pipeline, 1).into_iter().filter(|_| arguments.leave_one_out) {
        let name = format!("without {}", step.name);
        let is_needed = toolchain.passes.iter().any(|pass| pass.needs.contains(&step.name.as_str()));
        if !is_needed && all.iter().all(|other| other.name != name) {
            all.push(Contender {
                name,
                words: [baseline.words.clone(), vec!["--disable-pass".into(), step.name]].concat(),
                ..baseline.clone()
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
    let run: Run = options::parse(["-".to_owned()].into_iter().chain(words.clone()))?;
    let writes = [&run.flags.stats, &run.flags.state, &run.profile_out, &run.flags.screenshot, &run.flags.record]
        .into_iter()
        .any(Option::is_some);
    let is_ours = writes
        || run.flags.time_limit.is_some()
        || run.flags.turbo
        || run.flags.deterministic
        || run.external_claims_hold;
    if is_ours || run.flags.play.frames.is_some() || !run.flags.play.arguments.is_empty() {
        bail!("`eval` itself sets the pace, the limits, the arguments and the files that a run writes");
    }
    let pipeline = run.passes.pipeline(2);
    toolchain.validate(&pipeline)?;
    run.backend.as_deref().or(backend).map(|name| toolchain.backend(name)).transpose()?;
    words.extend(backend.filter(|_| run.backend.is_none()).map(|name| format!("--backend={name}")));
    let has_external_pass = pipeline.passes.iter().any(Step::is_external);
    Ok((Contender { name: options.to_owned(), words, has_external_pass }, pipeline))
}
