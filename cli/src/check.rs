//! Finds the first pass or back end that changes what a program does.

use std::fmt;
use std::rc::Rc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use irtool_backends::{Backend, Cranelift, Interpreter, Settings};
use irtool_frontends::{Pace, RunOptions};
use irtool_ir::Module;
use irtool_passes::{Observer, Pass, Remark, distrust, lowering};
use irtool_runtime::Cause;

use crate::{Form, Pipeline, Program, Toolchain};

/// Native code has no fuel, so it gets this long, and ten times what the interpreter took.
const NATIVE_TIME: Duration = Duration::from_secs(5);

pub struct CheckOptions {
    /// The pace is always deterministic.
    pub run: RunOptions,
    /// The most statements that one run of the interpreter may execute.
    pub fuel: u64,
    /// The one native back end to try, if not all.
    pub backend: Option<String>,
}

impl Default for CheckOptions {
    fn default() -> CheckOptions {
        CheckOptions { run: RunOptions::default(), fuel: 200_000_000, backend: None }
    }
}

#[derive(Debug, Default)]
pub struct Verdict {
    /// The steps after which the program did the same.
    pub agreeing: usize,
    /// How the input ends, if with a trap.
    pub trap: Option<String>,
    /// Each step after which it ran out of something, and of what.
    pub inconclusive: Vec<(String, String)>,
    /// The first step that changed what it does, and how.
    pub culprit: Option<(String, String)>,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((step, change)) = &self.culprit {
            return write!(f, "{step} {change}");
        }
        self.inconclusive.iter().try_for_each(|(step, reason)| writeln!(f, "inconclusive: {step}: {reason}"))?;
        write!(
            f,
            "{}: {} step(s) agree with the input",
            if self.inconclusive.is_empty() { "ok" } else { "no difference found" },
            self.agreeing
        )?;
        self.trap.iter().try_for_each(|trap| write!(f, ", which traps: {trap}"))
    }
}

struct Behaviour {
    output: String,
    /// With its backtrace.
    trap: Option<String>,
    state: String,
    leaked: u64,
}

impl Behaviour {
    fn change_from(&self, before: &Behaviour) -> Option<String> {
        let ending = |behaviour: &Behaviour| {
            behaviour.trap.as_ref().map_or("no trap".to_owned(), |trap| format!("trap: {trap}"))
        };
        if self.trap != before.trap {
            return Some(format!("changes how the program ends\nbefore: {}\nafter: {}", ending(before), ending(self)));
        }
        (first_difference("output", &before.output, &self.output))
            .or_else(|| first_difference("final state", &before.state, &self.state))
            // A trap leaves what native code holds.
            .or_else(|| {
                (self.trap.is_none() && self.leaked > before.leaked)
                    .then(|| format!("leaks {} object(s)", self.leaked - before.leaked))
            })
    }
}

fn first_difference(what: &str, before: &str, after: &str) -> Option<String> {
    let lines = |text| str::split_inclusive(text, '\n').map(Some).chain([None]);
    let (number, (old, new)) = (1..).zip(lines(before).zip(lines(after))).find(|(_, (old, new))| old != new)?;
    let show = |line: Option<&str>| line.map_or("its end".to_owned(), |line| format!("{:?}", line.trim_ascii()));
    Some(format!("changes the {what} at line {number}\nbefore: {}\nafter: {}", show(old), show(new)))
}

struct Checker<'a> {
    toolchain: &'a Toolchain,
    options: RunOptions,
    settings: Settings,
    time_limit: Duration,
    expected: Option<Behaviour>,
    /// The module that was last run, so that a pass that changes nothing costs no run.
    last_run: Vec<u8>,
    passes: usize,
    verdict: Verdict,
}

impl Toolchain {
    /// Runs a program on the interpreter as it is and after each pass, and then on each native back end.
    ///
    /// An error means that the program cannot be run at all, or that a pass panicked or left invalid IR.
    pub fn check(&self, mut program: Program, pipeline: &Pipeline, options: &CheckOptions) -> Result<Verdict> {
        let as_written = (!std::mem::replace(&mut program.trusted, true)).then(|| program.module.clone());
        if as_written.is_some() {
            distrust(&mut program.module);
        }
        let mut checker = Checker {
            toolchain: self,
            options: RunOptions { pace: Pace::Deterministic, wants_state: true, ..options.run.clone() },
            settings: Settings { level: pipeline.level, fuel: Some(options.fuel), ..Settings::default() },
            time_limit: Duration::MAX,
            expected: None,
            last_run: Form::Binary.write(&program.module),
            passes: 0,
            verdict: Verdict::default(),
        };
        let start = Instant::now();
        match checker.observe(Rc::new(program.module.clone()), &Interpreter)? {
            Ok(behaviour) => (checker.verdict.trap, checker.expected) = (behaviour.trap.clone(), Some(behaviour)),
            Err(reason) => return Ok(Verdict { inconclusive: vec![("the input".into(), reason)], ..checker.verdict }),
        }
        checker.time_limit = NATIVE_TIME + 10 * start.elapsed();
        // The interpreter is safe whatever a file claims, so here alone the file is taken at its word.
        if let Some(as_written) = as_written.filter(|module| Form::Binary.write(module) != checker.last_run) {
            checker.compare("trusting the input's claims".into(), Rc::new(as_written), &Interpreter);
        }

        let flat = self.prepare(program, &Pipeline { verify_each: true, ..pipeline.clone() }, &Cranelift, &mut checker);
        if checker.verdict.culprit.is_none() {
            let flat = Rc::new(flat?);
            let is_wanted = |backend: &dyn Backend| options.backend.as_ref().is_none_or(|name| name == backend.name());
            for &backend in self.backends.iter().filter(|&&backend| backend.needs_flat() && is_wanted(backend)) {
                checker.compare(format!("the back end `{}`", backend.name()), flat.clone(), backend);
            }
        }
        Ok(checker.verdict)
    }
}

impl Checker<'_> {
    /// Lowers what no back end runs, with nothing clever, so that the passes' cleverness shows as a difference.
    fn plainly_lowered(&self, mut module: Rc<Module>) -> Result<Rc<Module>> {
        if !module.is_runnable() {
            let mut passes = lowering(&module);
            passes.retain(|step| step.name != "stack");
            for step in passes.iter_mut().filter(|step| step.name == "closures") {
                step.options.push(("targets".into(), "0".into()));
            }
            Toolchain::default().optimise(
                Rc::make_mut(&mut module),
                &Pipeline { passes, ..Pipeline::default() },
                &mut (),
            )?;
        }
        Ok(module)
    }

    /// What a module does, or what it ran out of.
    fn observe(&self, module: Rc<Module>, backend: &dyn Backend) -> Result<Result<Behaviour, String>> {
        let compiled = self.toolchain.generate(self.plainly_lowered(module)?, backend, &self.settings)?;
        let (interrupter, (_running, watchdog)) = (compiled.machine().store().interrupter(), channel::<()>());
        let limit = if backend.needs_flat() { self.time_limit } else { Duration::MAX };
        std::thread::spawn(move || {
            (watchdog.recv_timeout(limit) == Err(RecvTimeoutError::Timeout)).then(|| interrupter.interrupt())
        });

        let mut output = Vec::new();
        let finished = compiled.run(&self.options, &mut output).context("it cannot be run")?;
        Ok(match finished.trap {
            Some(trap) if trap.cause() == Cause::Interruption => {
                Err(format!("still running after {} s", limit.as_secs()))
            }
            Some(trap) if trap.cause() == Cause::Exhaustion => Err(trap.message().to_owned()),
            trap => Ok(Behaviour {
                output: String::from_utf8_lossy(&output).into_owned(),
                trap: trap.map(|trap| trap.to_string()),
                state: finished.state.unwrap_or_default(),
                leaked: finished.leaked,
            }),
        })
    }

    fn compare(&mut self, step: String, module: Rc<Module>, backend: &dyn Backend) {
        let Some(expected) = self.expected.as_ref().filter(|_| self.verdict.culprit.is_none()) else { return };
        match self.observe(module, backend).map(|observed| observed.map(|behaviour| behaviour.change_from(expected))) {
            Ok(Ok(None)) => self.verdict.agreeing += 1,
            Ok(Ok(Some(change))) => self.verdict.culprit = Some((step, change)),
            Ok(Err(reason)) => self.verdict.inconclusive.push((step, reason)),
            Err(error) => self.verdict.culprit = Some((step, format!("breaks the program: {error:#}"))),
        }
    }
}

impl Observer for Checker<'_> {
    fn after(&mut self, pass: &Pass, module: &Module, _: Duration, _: &[Remark]) {
        self.passes += 1;
        let bytes = Form::Binary.write(module);
        if bytes != self.last_run {
            self.last_run = bytes;
            self.compare(
                format!("the pass `{}` (step {})", pass.name, self.passes),
                Rc::new(module.clone()),
                &Interpreter,
            );
        }
    }
}
