//! `irtool fuzz`: checks a pipeline on [random programs](crate::random), and reduces the first fault.
//!
//! The seeds are split into batches. Each [`batch`] is checked in a process of its own, since a faulty pass may crash or
//! hang. The results are added up in the order of their seeds, so they do not depend on the number of processes.

mod batch;
mod tally;

use std::collections::BTreeMap;
use std::num::NonZero;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::channel;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use batch::{Batch, Fault};
use clap::Args;
use irtool_passes::Step;
use irtool_passes::rules::Rules;
use tally::Tally;

use super::reduce::{Case, Reduction, refuse_other_formats};
use crate::console::child;
use crate::console::progress::Progress;
use crate::console::terminal::{self, tell};
use crate::failure::Failure;
use crate::files::{OutputFolder, OutputPath};
use crate::options::{Passes, Play, seconds};
use crate::random::{self, Language};
use crate::{Pipeline, Toolchain};

#[derive(Args)]
pub struct Fuzz {
    #[command(flatten)]
    passes: Passes,
    /// Check this many programs
    #[arg(long, value_name = "N", default_value_t = 2000, value_parser = clap::value_parser!(u64).range(1..))]
    count: u64,
    /// The seed of the first program. Each further program has the next seed
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Write the reduced fault to this file instead of standard output
    #[arg(short, long, value_name = "OUT.ir", default_value = "-", hide_default_value = true)]
    output: OutputPath,
    /// Generate programs in this language
    #[arg(long, value_enum, default_value_t = Language::Ir)]
    language: Language,
    /// Generate IR whose values are all integers, doubles and booleans
    #[arg(long)]
    scalar: bool,
    /// Generate IR without loops or recursion
    #[arg(long)]
    acyclic: bool,
    /// Check every program on this back end, and on no other. With interp, only the passes are checked [default: cranelift, and all for every tenth seed]
    #[arg(long, value_name = "NAME")]
    backend: Option<String>,
    /// Check this many programs at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// Treat the compiler as hung if the check of one program takes longer than this
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "30")]
    time_limit: Duration,
    /// Write the programs to this folder, and do not check them
    #[arg(long, value_name = "FOLDER", conflicts_with = "output")]
    write_programs: Option<OutputFolder>,
    /// Check only the batch that starts at this seed. The command gives this to its child processes
    #[arg(long, hide = true, requires = "journal")]
    batch: Option<u64>,
    #[arg(long, hide = true)]
    journal: Option<OutputPath>,
}

/// What the command and its child processes both work out from the arguments.
struct Plan<'a> {
    toolchain: &'a Toolchain,
    arguments: &'a Fuzz,
    pipeline: Pipeline,
    generator: random::Options,
    seeds: Range<u64>,
}

pub fn fuzz(toolchain: &Toolchain, arguments: &Fuzz) -> Result<()> {
    let plan = Plan::new(toolchain, arguments).map_err(Failure::Usage)?;
    if let (Some(first), Some(journal)) = (arguments.batch, &arguments.journal) {
        return batch::check(&plan, first, journal);
    }
    if let Some(folder) = &arguments.write_programs {
        let mut sources = plan.seeds.clone().map(|seed| random::source(arguments.language, seed, &plan.generator));
        return sources.try_for_each(|source| folder.add(&source.name, &source.bytes));
    }
    refuse_other_formats(toolchain, &arguments.output)?;

    child::listen_for_signals()?;
    let mut tally = Tally::default();
    let ending = plan.search(&mut tally);
    let summary = tally.summary(&plan.named_passes());
    let fault = match ending {
        Ok(Some(fault)) => fault,
        Ok(None) => {
            terminal::print(format!("no fault in {summary}\n"))?;
            return tally.warn_of_idleness(&plan.named_passes());
        }
        Err(error) => {
            if tally.programs > 0 {
                tell(format_args!("stopped after {summary}"));
            }
            return Err(error);
        }
    };
    tell(format_args!("before the fault: {summary}"));
    plan.reduce(&fault)?;
    bail!("seed {}: {}", fault.seed, fault.details)
}

impl<'a> Plan<'a> {
    fn new(toolchain: &'a Toolchain, arguments: &'a Fuzz) -> Result<Plan<'a>> {
        // After -O2 there would be little left for a pass to do, so it runs alone unless it is placed at a phase.
        let named = arguments.passes.pipeline(0).passes;
        let runs_alone = !named.is_empty() && named.iter().all(|step| step.placement.is_none());
        let pipeline = arguments.passes.pipeline(if runs_alone { 0 } else { 2 });
        toolchain.validate(&pipeline)?;
        if let Some(name) = &arguments.backend {
            toolchain.backend(name)?;
        }
        if arguments.passes.profile.is_some() {
            bail!("--profile belongs to one program, and cannot be applied to random ones");
        }
        if arguments.language != Language::Ir && (arguments.scalar || arguments.acyclic) {
            bail!("--scalar and --acyclic apply only to --language ir");
        }
        let end = arguments.seed.checked_add(arguments.count).context("the last seed does not fit 64 bits")?;
        let rules = named.iter().filter_map(rules_of).collect();
        let generator = random::Options { scalar: arguments.scalar, acyclic: arguments.acyclic, rules };
        Ok(Plan { toolchain, arguments, pipeline, generator, seeds: arguments.seed..end })
    }

    /// The passes that `--pass` names, by the names under which they run.
    fn named_passes(&self) -> Vec<String> {
        let named = Pipeline { level: 0, ..self.pipeline.clone() };
        let own_name = |step: Step| {
            let pass = self.toolchain.passes.iter().rfind(|pass| pass.answers_to(&step.name));
            pass.map_or(step.name, |pass| pass.name.to_owned())
        };
        self.toolchain.expanded_steps(&named, 1).into_iter().map(own_name).collect()
    }

    /// Checks batches until one has a fault. The tally counts the programs up to that fault.
    fn search(&self, tally: &mut Tally) -> Result<Option<Fault>> {
        let jobs = self.arguments.jobs.or(std::thread::available_parallelism().ok()).map_or(1, NonZero::get);
        let batches = self.arguments.count.div_ceil(self.batch_size());
        let next = AtomicU64::new(0);
        // No batch from this one on needs to be started.
        let end = AtomicU64::new(batches);
        let (sender, results) = channel::<(u64, Result<Batch>)>();
        std::thread::scope(|scope| {
            for _ in 0..batches.min(jobs as u64) {
                let (sender, next, end) = (sender.clone(), &next, &end);
                let (first_seed, size) = (self.seeds.start, self.batch_size());
                scope.spawn(move || {
                    while let number = next.fetch_add(1, Ordering::Relaxed)
                        && number < end.load(Ordering::Relaxed)
                    {
                        let batch = Batch::in_child_process(first_seed + number * size);
                        if !batch.as_ref().is_ok_and(|batch| batch.fault.is_none()) {
                            end.fetch_min(number, Ordering::Relaxed);
                        }
                        drop(sender.send((number, batch)));
                    }
                });
            }
            drop(sender);

            let progress = Progress::on_terminal();
            let mut early = BTreeMap::new();
            for wanted in 0..batches {
                progress.tell(format_args!("{} of {} programs", tally.programs, self.arguments.count));
                while !early.contains_key(&wanted) {
                    let (number, batch) = results.recv().context("no process has checked the next batch")?;
                    early.insert(number, batch);
                }
                let Batch { outcomes, fault } = early.remove(&wanted).expect("it has arrived")?;
                outcomes.iter().for_each(|outcome| tally.add(outcome));
                if fault.is_some() {
                    return Ok(fault);
                }
            }
            Ok(None)
        })
    }

    /// Writes the fault as a golden test. If it cannot be reduced, the whole program is written as IR.
    fn reduce(&self, fault: &Fault) -> Result<()> {
        let Fuzz { output, time_limit, .. } = self.arguments;
        let name = format!("seed {}", fault.seed);
        let program = self.program(fault.seed).with_context(|| name.clone())?;
        let options = self.check_options(fault.seed);
        let play = Play { frames: options.run.frames, ..Play::default() };
        let case = Case::new(self.toolchain, program, self.pipeline.clone(), options.backend, play);
        let whole = case.module.to_string();

        let reduction = Reduction { name, script: None, time_limit: Some(*time_limit), fuel: options.fuel, output };
        match reduction.run(self.toolchain, case) {
            Err(error) if !error.is::<Failure>() => {
                tell(format_args!("warning: the program is written whole, since it cannot be reduced: {error:#}"));
                output.write(whole)
            }
            ending => ending,
        }
    }
}

/// The rules of a step that applies a file of them. If they cannot be read, the pass itself says why.
fn rules_of(step: &Step) -> Option<Rules> {
    let (_, path) = step.options.iter().rfind(|(key, _)| step.name == "rewrite" && key == "file")?;
    Rules::parse(&std::fs::read_to_string(path).ok()?).ok()
}
