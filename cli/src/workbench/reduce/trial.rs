//! `irtool trial`: the hidden command that `reduce` runs for each attempt. It checks one case as `check` does, and
//! appends each event to a journal of JSON lines, which survives a crash.

use std::cell::Cell;
use std::fs::File;
use std::io::Write;
use std::rc::Rc;
use std::sync::mpsc::Sender;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use irtool_backends::{Backend, Interpreter};
use irtool_ir::Module;
use irtool_passes::{Fault, Observer, Pass, PassError};
use serde::{Deserialize, Serialize};

use crate::console::watchdog::deadline;
use crate::files::OutputPath;
use crate::options::CheckRequest;
use crate::options::{CheckFlags, Input, seconds};
use crate::{Pipeline, Toolchain};

#[derive(Args)]
pub struct Trial {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    check: CheckFlags,
    #[arg(long)]
    compile_only: bool,
    /// For each step of compiling.
    #[arg(long, value_parser = seconds)]
    time_limit: Option<Duration>,
    #[arg(long)]
    journal: OutputPath,
}

#[derive(Serialize, Deserialize)]
pub enum Event {
    /// A pass or a back end, which is to blame for whatever follows.
    Begins(String),
    /// What the input does. `trap` has no backtrace.
    Ran { trap: Option<String>, executed: u64 },
    /// Failures with one `symptom` count as the same.
    Fails { symptom: String, details: String },
    /// Nothing can be said of this case, and why.
    Unusable(String),
}

struct Journal {
    file: File,
    time_limit: Option<Duration>,
    /// Ends the process, unless it is dropped in time.
    deadline: Cell<Option<Sender<()>>>,
}

impl Journal {
    fn tell(&self, event: &Event) {
        let line = serde_json::to_string(event).expect("an event has no map") + "\n";
        (&self.file).write_all(line.as_bytes()).expect("the temporary folder has room");
    }

    fn begin(&self, step: &str) {
        self.tell(&Event::Begins(step.to_owned()));
        let watch = |limit: Duration| deadline(limit, format!("it is still running after {} s", limit.as_secs_f64()));
        self.deadline.set(self.time_limit.map(watch));
    }
}

impl Observer for &Journal {
    fn before(&mut self, pass: &Pass, _: &Module) {
        self.begin(pass.name);
    }
}

/// A message without its numbers and the names in it, which change as a module shrinks.
pub fn gist(message: &str) -> String {
    let words = message.lines().next().unwrap_or_default().split_whitespace();
    words.filter(|word| word.chars().all(|letter| letter.is_alphabetic() || ",.:".contains(letter))).collect()
}

pub fn trial(toolchain: &Toolchain, arguments: &Trial) -> Result<()> {
    let time_limit = arguments.time_limit.filter(|_| arguments.compile_only);
    let journal = Journal { file: File::create(&*arguments.journal)?, time_limit, deadline: Cell::new(None) };
    let attempt = if arguments.compile_only { compile } else { run };
    let Err(error) = attempt(toolchain, CheckRequest::of(toolchain, &arguments.input, &arguments.check, 0)?, &journal)
    else {
        return Ok(());
    };
    let symptom = match error.downcast_ref() {
        Some(PassError::Failed(failure)) => match &failure.fault {
            Fault::Panic { message, .. } => format!("panic {}", gist(message)),
            Fault::Invalid(errors) => format!("invalid {:?}", errors.0.first().and_then(|error| error.rule)),
        },
        Some(PassError::Refused(_, reason)) if !reason.starts_with("cannot run ") => {
            format!("refusal {}", gist(reason))
        }
        _ if error.is::<BackendError>() => format!("error {}", gist(&error.root_cause().to_string())),
        _ => {
            journal.tell(&Event::Unusable(format!("{error:#}")));
            return Ok(());
        }
    };
    journal.tell(&Event::Fails { symptom, details: format!("{error:#}") });
    Ok(())
}

fn run(
    toolchain: &Toolchain,
    CheckRequest { program, pipeline, options }: CheckRequest,
    journal: &Journal,
) -> Result<()> {
    let verdict = toolchain.check_aloud(program, &pipeline, &options, &|step| journal.begin(step))?;
    let trap = verdict.trap.as_deref().map(gist);
    journal.tell(&Event::Ran { trap, executed: verdict.executed });
    match &verdict.culprit {
        Some(culprit) => {
            journal.tell(&Event::Fails { symptom: format!("{:?}", culprit.symptom), details: verdict.to_string() })
        }
        None if !verdict.inconclusive.is_empty() => journal.tell(&Event::Unusable(verdict.to_string())),
        None => {}
    }
    Ok(())
}

#[derive(Debug)]
struct BackendError(&'static str);

impl std::fmt::Display for BackendError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the back end `{}` fails", self.0)
    }
}

fn compile(
    toolchain: &Toolchain,
    CheckRequest { program, pipeline, options }: CheckRequest,
    journal: &Journal,
) -> Result<()> {
    let natives = toolchain.natives(options.backend.as_deref());
    let last: &dyn Backend = natives.first().copied().unwrap_or(&Interpreter);
    let pipeline = Pipeline { verify_each: true, ..pipeline };
    let module = Rc::new(toolchain.prepare(program, &pipeline, last, &mut &*journal)?);
    for backend in natives {
        journal.begin(backend.name());
        backend.compile(&module, &pipeline.settings()).map_err(|error| error.context(BackendError(backend.name())))?;
    }
    Ok(())
}
