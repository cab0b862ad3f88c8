//! `irtool trial`: tries a case as `check` does, and tells `reduce` what happens, as lines of JSON.

use std::rc::Rc;

use anyhow::Result;
use clap::Args;
use irtool_backends::{Backend, Interpreter};
use irtool_ir::Module;
use irtool_passes::{Fault, Observer, Pass, PassError};
use serde::{Deserialize, Serialize};

use crate::command::arguments::Check;
use crate::command::check::Request;
use crate::{Pipeline, Toolchain};

#[derive(Args)]
pub struct Trial {
    #[command(flatten)]
    check: Check,
    #[arg(long)]
    compile_only: bool,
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

fn tell(event: &Event) {
    // A pass may have left a line of its own unfinished.
    println!("\n{}", serde_json::to_string(event).expect("an event has no map"));
}

fn begin(step: &str) {
    tell(&Event::Begins(step.to_owned()));
}

/// A message without its numbers and the names in it, which change as a module shrinks.
pub fn gist(message: &str) -> String {
    let words = message.lines().next().unwrap_or_default().split_whitespace();
    words.filter(|word| word.chars().all(|letter| letter.is_alphabetic() || ",.:".contains(letter))).collect()
}

pub fn trial(toolchain: &Toolchain, arguments: &Trial) -> Result<()> {
    let attempt = if arguments.compile_only { compile } else { run };
    let Err(error) = attempt(toolchain, Request::of(toolchain, &arguments.check, 0)?) else { return Ok(()) };
    let symptom = match error.downcast_ref() {
        Some(PassError::Failed(failure)) => match &failure.fault {
            Fault::Panic { message, .. } => format!("panic {}", gist(message)),
            Fault::Invalid(errors) => format!("invalid {:?}", errors.0.first().and_then(|error| error.rule)),
        },
        Some(PassError::Refused(_, reason)) => format!("refusal {}", gist(reason)),
        _ if error.is::<BackendError>() => format!("error {}", gist(&error.root_cause().to_string())),
        _ => {
            tell(&Event::Unusable(format!("{error:#}")));
            return Ok(());
        }
    };
    tell(&Event::Fails { symptom, details: format!("{error:#}") });
    Ok(())
}

fn run(toolchain: &Toolchain, Request { program, pipeline, options }: Request) -> Result<()> {
    let verdict = toolchain.check_aloud(program, &pipeline, &options, &begin)?;
    let trap = verdict.trap.as_deref().map(gist);
    tell(&Event::Ran { trap, executed: verdict.executed });
    match &verdict.culprit {
        Some(culprit) => {
            tell(&Event::Fails { symptom: format!("{:?}", culprit.symptom), details: verdict.to_string() })
        }
        None if !verdict.inconclusive.is_empty() => tell(&Event::Unusable(verdict.to_string())),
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

struct Announcer;

impl Observer for Announcer {
    fn before(&mut self, pass: &Pass, _: &Module) {
        begin(pass.name);
    }
}

fn compile(toolchain: &Toolchain, Request { program, pipeline, options }: Request) -> Result<()> {
    let natives = toolchain.natives(options.backend.as_deref());
    let last: &dyn Backend = natives.first().copied().unwrap_or(&Interpreter);
    let pipeline = Pipeline { verify_each: true, ..pipeline };
    let module = Rc::new(toolchain.prepare(program, &pipeline, last, &mut Announcer)?);
    for backend in natives {
        begin(backend.name());
        backend.compile(&module, &pipeline.settings()).map_err(|error| error.context(BackendError(backend.name())))?;
    }
    Ok(())
}
