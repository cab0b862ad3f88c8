//! Differential testing of the compiler: finds the first pass or back end that changes what a program does.
//!
//! The reference is the input on the interpreter, with no pass before it. The program runs again after each pass that
//! changes it, and then on each native back end. Its output, printed values, trap, exit status, final state and
//! leaks are compared.

use std::fmt;
use std::rc::Rc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use indexmap::IndexMap;
use irtool_backends::{Backend, Cranelift, Interpreter, Settings};
use irtool_frontends::{Pace, RunOptions};
use irtool_ir::Module;
use irtool_ir::binary::uncompressed;
use irtool_passes::{Observer, Pass, Remark, distrust};
use irtool_runtime::Cause;

use crate::{Pipeline, Program, Toolchain};

/// Native code has no fuel, so it gets this long, and ten times what the interpreter took.
const NATIVE_TIME: Duration = Duration::from_secs(5);

/// No sound pass makes a program execute this many times as many statements.
const SPARE_FUEL: u64 = 10;

pub struct CheckOptions {
    /// The pace is always deterministic.
    pub run: RunOptions,
    /// The most statements that one run of the interpreter may execute.
    pub fuel: u64,
    /// The one back end to try, if not all. With the interpreter, the module is not even flattened.
    pub backend: Option<String>,
    /// Whether a step is to blame if the program runs out of something after it, where the input had fuel to spare.
    pub strict: bool,
}

impl Default for CheckOptions {
    fn default() -> CheckOptions {
        CheckOptions { run: RunOptions::default(), fuel: 200_000_000, backend: None, strict: false }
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
    pub culprit: Option<Culprit>,
    /// How many statements the input executes.
    pub executed: u64,
    /// Each pass that has run, and whether any of its runs changed the module.
    pub changes: IndexMap<&'static str, bool>,
}

/// The first step that changed what a program does.
#[derive(Debug)]
pub struct Culprit {
    pub step: String,
    pub symptom: Symptom,
    pub change: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symptom {
    /// Another output or final state.
    WrongResult,
    /// Another trap, one more or less, or another exit status.
    WrongEnding,
    Leak,
    /// It runs out of fuel, stack, memory or time, in a strict check.
    Runaway,
    /// It can no longer be compiled or started.
    Broken,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Culprit { step, change, .. }) = &self.culprit {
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
    output: Vec<u8>,
    /// A line for each value that was printed, which tells apart values that print alike, such as 0 and -0.
    printed_values: String,
    /// With its backtrace.
    trap: Option<String>,
    exit_status: u8,
    state: String,
    leaked: u64,
    executed: u64,
}

impl Behaviour {
    fn change_from(&self, before: &Behaviour) -> Option<(Symptom, String)> {
        let ending = |behaviour: &Behaviour| match (&behaviour.trap, behaviour.exit_status) {
            (Some(trap), _) => format!("trap: {trap}"),
            (None, 0) => "no trap".to_owned(),
            (None, status) => format!("exit status {status}"),
        };
        if self.trap != before.trap || self.exit_status != before.exit_status {
            let change = format!("changes how the program ends\nbefore: {}\nafter: {}", ending(before), ending(self));
            return Some((Symptom::WrongEnding, change));
        }
        (first_difference("output", &before.output, &self.output))
            .or_else(|| {
                first_difference("printed values", before.printed_values.as_bytes(), self.printed_values.as_bytes())
            })
            .or_else(|| first_difference("final state", before.state.as_bytes(), self.state.as_bytes()))
            .map(|change| (Symptom::WrongResult, change))
            .or_else(|| {
                (self.leaked > before.leaked)
                    .then(|| (Symptom::Leak, format!("leaks {} object(s)", self.leaked - before.leaked)))
            })
    }
}

fn first_difference(what: &str, before: &[u8], after: &[u8]) -> Option<String> {
    if before == after {
        return None;
    }
    let lines = |text| <[u8]>::split_inclusive(text, |&byte| byte == b'\n').map(Some).chain([None]);
    let (number, (old, new)) = (1..).zip(lines(before).zip(lines(after))).find(|(_, (old, new))| old != new)?;
    // Indentation is noise, unless it is the difference.
    let differs_in_spaces = old.map(<[u8]>::trim_ascii) == new.map(<[u8]>::trim_ascii);
    let show = |line: Option<&[u8]>| match line.map(|line| if differs_in_spaces { line } else { line.trim_ascii() }) {
        None => "its end".to_owned(),
        Some(line) => std::str::from_utf8(line)
            .map_or_else(|_| format!("\"{}\"", line.escape_ascii()), |text| format!("{text:?}")),
    };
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
    /// The module that the first pass is given, which has lost its unreachable blocks to the pass manager.
    first_input: Option<Vec<u8>>,
    passes: usize,
    is_strict: bool,
    verdict: Verdict,
    announce: &'a dyn Fn(&str),
}

impl Toolchain {
    /// Runs a program on the interpreter as it is and after each pass, and then on each native back end.
    ///
    /// An error means that the program cannot be run at all, or that a pass panicked or left invalid IR.
    ///
    /// ```
    /// use irtool::{CheckOptions, Pipeline, Toolchain, frontends::Source};
    ///
    /// let toolchain = Toolchain::default();
    /// let program = toolchain.load(&Source::new("a.tiny", "fn main() { print(6 * 7); }"), None)?;
    /// let verdict = toolchain.check(program, &Pipeline::level(2), &CheckOptions::default())?;
    /// assert!(verdict.culprit.is_none() && verdict.agreeing > 0);
    /// # anyhow::Ok(())
    /// ```
    pub fn check(&self, program: Program, pipeline: &Pipeline, options: &CheckOptions) -> Result<Verdict> {
        self.check_aloud(program, pipeline, options, &|_| {})
    }

    /// Announces each pass and back end before it tries it, so that the last one named is to blame, even for a crash.
    pub(crate) fn check_aloud(
        &self,
        mut program: Program,
        pipeline: &Pipeline,
        options: &CheckOptions,
        announce: &dyn Fn(&str),
    ) -> Result<Verdict> {
        let as_written = (!std::mem::replace(&mut program.trusted, true)).then(|| program.module.clone());
        if as_written.is_some() {
            distrust(&mut program.module);
        }
        let mut checker = Checker {
            toolchain: self,
            options: RunOptions { pace: Pace::Deterministic, wants_state: true, ..options.run.clone() },
            settings: Settings { fuel: Some(options.fuel), ..pipeline.settings() },
            time_limit: Duration::MAX,
            expected: None,
            last_run: uncompressed(&program.module),
            first_input: None,
            passes: 0,
            is_strict: false,
            verdict: Verdict::default(),
            announce,
        };
        let start = Instant::now();
        match checker.observe(Rc::new(program.module.clone()), &Interpreter)? {
            Ok(behaviour) => {
                (checker.verdict.trap, checker.verdict.executed) = (behaviour.trap.clone(), behaviour.executed);
                checker.expected = Some(behaviour);
            }
            Err(reason) => return Ok(Verdict { inconclusive: vec![("the input".into(), reason)], ..checker.verdict }),
        }
        checker.is_strict = options.strict && checker.verdict.executed <= options.fuel / SPARE_FUEL;
        checker.time_limit = NATIVE_TIME + 10 * start.elapsed();
        // The interpreter is safe whatever a file claims, so here alone the file is taken at its word.
        if let Some(as_written) = as_written.filter(|module| uncompressed(module) != checker.last_run) {
            checker.compare("trusting the input's claims".into(), Rc::new(as_written), &Interpreter);
        }

        let natives = self.natives(options.backend.as_deref());
        let last: &dyn Backend =
            if options.backend.as_deref() == Some(Interpreter.name()) { &Interpreter } else { &Cranelift };
        let ready = self.prepare(program, &Pipeline { verify_each: true, ..pipeline.clone() }, last, &mut checker);
        if checker.verdict.culprit.is_none() {
            let ready = Rc::new(ready?);
            for backend in natives {
                checker.begin(backend.name());
                checker.compare(format!("the back end `{}`", backend.name()), ready.clone(), backend);
            }
        }
        Ok(checker.verdict)
    }

    /// The native back ends: all, or only the one with this name.
    pub(crate) fn natives(&self, only: Option<&str>) -> Vec<&'static dyn Backend> {
        let is_wanted = |backend: &&dyn Backend| backend.needs_flat() && only.is_none_or(|name| name == backend.name());
        self.backends.iter().copied().filter(is_wanted).collect()
    }
}

impl Checker<'_> {
    fn begin(&self, step: &str) {
        if self.verdict.culprit.is_none() {
            (self.announce)(step);
        }
    }

    /// What a module does, or what it ran out of.
    fn observe(&self, module: Rc<Module>, backend: &dyn Backend) -> Result<Result<Behaviour, String>> {
        let compiled = self.toolchain.generate(module, backend, &self.settings)?;
        let (interrupter, (_running, watchdog)) = (compiled.machine().store().interrupter(), channel::<()>());
        let limit = if backend.needs_flat() { self.time_limit } else { Duration::MAX };
        if limit < Duration::MAX {
            std::thread::spawn(move || {
                (watchdog.recv_timeout(limit) == Err(RecvTimeoutError::Timeout)).then(|| interrupter.interrupt())
            });
        }

        let mut output = Vec::new();
        let mut printed_values = String::new();
        compiled.machine().print_log().start();
        let finished = compiled
            .run_and_inspect(&self.options, &mut output, |machine| printed_values = machine.print_log().take())
            .context("it cannot be run")?;
        Ok(match finished.trap {
            Some(trap) if trap.cause() == Cause::Interruption => {
                Err(format!("still running after {} s", limit.as_secs()))
            }
            Some(trap) if trap.cause() == Cause::Exhaustion => Err(trap.message().to_owned()),
            trap => Ok(Behaviour {
                output,
                printed_values,
                trap: trap.map(|trap| trap.to_string()),
                exit_status: finished.exit_status,
                state: finished.state.unwrap_or_default(),
                leaked: finished.leaked,
                executed: finished.executed.map_or(0, |executed| executed.instructions),
            }),
        })
    }

    fn compare(&mut self, step: String, module: Rc<Module>, backend: &dyn Backend) {
        let Some(expected) = self.expected.as_ref().filter(|_| self.verdict.culprit.is_none()) else { return };
        match self.observe(module, backend).map(|observed| observed.map(|behaviour| behaviour.change_from(expected))) {
            Ok(Ok(None)) => self.verdict.agreeing += 1,
            Ok(Ok(Some((symptom, change)))) => self.verdict.culprit = Some(Culprit { step, symptom, change }),
            Ok(Err(reason)) if self.is_strict => {
                self.verdict.culprit =
                    Some(Culprit { step, symptom: Symptom::Runaway, change: format!("makes it run away: {reason}") });
            }
            Ok(Err(reason)) => self.verdict.inconclusive.push((step, reason)),
            Err(error) => {
                let change = format!("breaks the program: {error:#}");
                self.verdict.culprit = Some(Culprit { step, symptom: Symptom::Broken, change });
            }
        }
    }
}

impl Observer for Checker<'_> {
    fn admits(&mut self, _: &Pass, _: Option<&str>) -> bool {
        self.verdict.culprit.is_none()
    }

    fn before(&mut self, pass: &Pass, module: &Module) {
        self.first_input = (self.passes == 0).then(|| uncompressed(module));
        self.begin(pass.name);
    }

    fn after(&mut self, pass: &Pass, module: &Module, _: Duration, _: &[Remark]) {
        self.passes += 1;
        let bytes = uncompressed(module);
        let has_changed = bytes != *self.first_input.as_ref().unwrap_or(&self.last_run);
        *self.verdict.changes.entry(pass.name).or_default() |= has_changed;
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
