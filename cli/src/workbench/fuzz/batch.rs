//! Checks the programs of some consecutive seeds in a child process.
//!
//! The child appends each event to a journal of JSON lines. So if it crashes, the journal names the program at fault.

use std::ffi::OsString;
use std::fs::File;
use std::io::Write;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use irtool_backends::{Backend, Cranelift, Interpreter};
use irtool_frontends::{RunOptions, Source};
use irtool_passes::PassError;
use serde::{Deserialize, Serialize};

use super::Plan;
use crate::console::child;
use crate::console::watchdog::deadline;
use crate::files::OutputPath;
use crate::random::{self, Language};
use crate::{CheckOptions, Program};

/// Every back end checks the programs whose seeds are multiples of this. LLVM would take most of the time otherwise.
const ALL_BACKENDS_PERIOD: u64 = 10;

/// How long a Scratch project runs.
const FRAMES: u64 = 40;

/// What the check of a program has shown, if not a fault.
#[derive(Serialize, Deserialize)]
pub struct Outcome {
    pub traps: bool,
    /// Whether the program ran out of fuel, stack or memory, so that some step could not be judged.
    pub is_inconclusive: bool,
    /// Each pass that ran, and whether it changed anything.
    pub passes: Vec<(String, bool)>,
}

pub struct Fault {
    pub seed: u64,
    pub details: String,
}

#[derive(Serialize, Deserialize)]
enum Event {
    /// The seed of the program that the following event is about.
    Begins(u64),
    Agrees(Outcome),
    Fails(String),
}

pub struct Batch {
    pub outcomes: Vec<Outcome>,
    /// A batch ends at its first fault.
    pub fault: Option<Fault>,
}

impl Batch {
    pub fn in_child_process(first: u64) -> Result<Batch> {
        let journal = tempfile::NamedTempFile::new().context("cannot make a temporary file")?;
        let mut journal_option = OsString::from("--journal=");
        journal_option.push(journal.path());
        let mut command = child::own_command("fuzz")?;
        // The first two words are the binary and `fuzz`.
        command.arg(format!("--batch={first}")).arg(journal_option).args(std::env::args_os().skip(2));
        // The other cores have batches of their own.
        let ended = child::run(command.env("RAYON_NUM_THREADS", "1"), Duration::MAX)?;

        let mut batch = Batch { outcomes: Vec::new(), fault: None };
        let mut unfinished = None;
        for line in std::fs::read_to_string(journal.path())?.lines() {
            match serde_json::from_str(line).context("the journal of a batch is damaged")? {
                Event::Begins(seed) => unfinished = Some(seed),
                Event::Agrees(outcome) => {
                    batch.outcomes.push(outcome);
                    unfinished = None;
                }
                Event::Fails(details) => batch.fault = unfinished.take().map(|seed| Fault { seed, details }),
            }
        }
        let said = ended.errors.start.trim().trim_start_matches("error: ");
        let status = ended.status.map_or("no status".to_owned(), |status| status.to_string());
        match unfinished {
            Some(seed) => {
                let details = format!("the check ends its process ({status})\n{said}").trim_end().to_owned();
                batch.fault = Some(Fault { seed, details });
            }
            None if !ended.succeeded() && said.is_empty() => bail!("a child process has failed ({status})"),
            None if !ended.succeeded() => bail!("{said}"),
            None => {}
        }
        Ok(batch)
    }
}

/// The work of the child process.
pub fn check(plan: &Plan<'_>, first: u64, journal: &OutputPath) -> Result<()> {
    let mut file = File::create(&**journal)?;
    let mut record = |event: Event| file.write_all((serde_json::to_string(&event)? + "\n").as_bytes());
    let limit = plan.arguments.time_limit;
    let watch = || deadline(limit, format!("it is still running after {} s", limit.as_secs_f64()));
    if first == plan.seeds.start {
        let _deadline = watch();
        plan.refuse_unusable_pass()?;
    }
    // Each run would otherwise allocate a large stack of its own.
    irtool_runtime::on_large_stack(|| {
        for seed in first..plan.seeds.end.min(first.saturating_add(plan.batch_size())) {
            record(Event::Begins(seed))?;
            let _deadline = watch();
            match plan.check_one(seed) {
                Ok(outcome) => record(Event::Agrees(outcome))?,
                Err(fault) => return Ok(record(Event::Fails(format!("{fault:#}")))?),
            }
        }
        Ok(())
    })?
}

impl Plan<'_> {
    /// A batch takes about a second.
    pub(super) fn batch_size(&self) -> u64 {
        if self.arguments.language == Language::Ir { 50 } else { 10 }
    }

    /// The generator makes only true claims, so the passes are given them as they are given those of a front end.
    pub(super) fn program(&self, seed: u64) -> Result<Program> {
        let source = random::source(self.arguments.language, seed, &self.generator);
        let program = self.toolchain.load(&source, None).context("the generated program is refused")?;
        Ok(Program { trusted: true, ..program })
    }

    pub(super) fn check_options(&self, seed: u64) -> CheckOptions {
        let usual = (!seed.is_multiple_of(ALL_BACKENDS_PERIOD)).then(|| Cranelift.name().to_owned());
        CheckOptions {
            run: RunOptions {
                frames: (self.arguments.language == Language::Scratch).then_some(FRAMES),
                ..RunOptions::default()
            },
            fuel: if self.arguments.language == Language::Ir { 1_000_000 } else { 20_000_000 },
            backend: self.arguments.backend.clone().or(usual),
            // The programs are short, so a step after which one runs out of fuel has made it endless.
            strict: true,
        }
    }

    fn check_one(&self, seed: u64) -> Result<Outcome> {
        let verdict = self.toolchain.check(self.program(seed)?, &self.pipeline, &self.check_options(seed))?;
        if verdict.culprit.is_some() {
            bail!("{verdict}");
        }
        if let Some(trap) = verdict.trap.as_ref().filter(|trap| trap.contains(random::WRONG_RESULT)) {
            bail!("the program is wrong before any pass: {trap}");
        }
        Ok(Outcome {
            traps: verdict.trap.is_some(),
            is_inconclusive: !verdict.inconclusive.is_empty(),
            passes: verdict.changes.into_iter().map(|(name, has_changed)| (name.to_owned(), has_changed)).collect(),
        })
    }

    /// A pass that refuses even an empty program, as for want of its file or its command, has no fault to reduce.
    fn refuse_unusable_pass(&self) -> Result<()> {
        let empty = Source::new("empty.ir", "func @main() -> unit {\n return\n}");
        let program = self.toolchain.load(&empty, None)?;
        let options = CheckOptions { backend: Some(Interpreter.name().to_owned()), ..CheckOptions::default() };
        match self.toolchain.check(program, &self.pipeline, &options) {
            Err(error) if matches!(error.downcast_ref(), Some(PassError::Refused(..) | PassError::Usage(_))) => {
                Err(error)
            }
            _ => Ok(()),
        }
    }
}
