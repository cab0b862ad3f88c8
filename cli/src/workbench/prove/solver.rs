//! Asks Z3, which runs as a separate program, whether a term can be true.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{ErrorKind, Seek, Write};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, anyhow, bail};
use irtool_runtime::formulas::{Model, Precision, Term, Terms};

/// The limits of time and memory are for the work that Z3 does not count in its effort.
const SECONDS_FOR_EACH_EFFORT: u64 = 6;
const MEGABYTES: u32 = 4096;

const HOW_TO_INSTALL: &str = "Install it with `apt install z3`, `brew install z3` or `pip install z3-solver`, and \
    put `z3` on the PATH or name it with --solver";

pub struct Solver<'a> {
    program: &'a OsStr,
    /// Z3's resource limit for one query, in millions. It counts steps, so a verdict does not depend on the machine.
    effort: u32,
}

pub enum Answer {
    Unsatisfiable,
    Satisfiable(Model),
    /// The solver has reached a limit.
    Unknown,
}

impl<'a> Solver<'a> {
    /// Fails unless the program is Z3.
    pub fn new(program: &'a OsStr, effort: u32) -> Result<Solver<'a>> {
        let solver = Solver { program, effort };
        if !solver.run(&["--version"], Stdio::null())?.stdout.starts_with(b"Z3 ") {
            bail!("{} is not the solver Z3. {HOW_TO_INSTALL}", program.display());
        }
        Ok(solver)
    }

    /// The reason for a verdict of undecided after [`Answer::Unknown`].
    pub fn gave_up(&self) -> String {
        format!("the solver gave up at --effort {}", self.effort)
    }

    pub fn check(&self, terms: &Terms, goal: Term, observed: &[Term], precision: &Precision) -> Result<Answer> {
        if goal == Term::FALSE {
            return Ok(Answer::Unsatisfiable);
        }
        let mut script = terms.script(goal, observed, precision);
        script += &format!("(set-option :rlimit {})\n(check-sat)\n", u64::from(self.effort) * 1_000_000);
        script += &Model::request(observed);
        let input = as_file(&script).context("cannot write a query for the solver")?;
        let time = format!("-T:{}", 60 + SECONDS_FOR_EACH_EFFORT * u64::from(self.effort));
        let output = self.run(&["-in", &time, &format!("-memory:{MEGABYTES}")], input.into())?;

        // An error in the script comes before the answer, so an answer on the first line is about the whole script.
        let reply = String::from_utf8_lossy(&output.stdout);
        let errors = String::from_utf8_lossy(&output.stderr);
        let (answer, values) = reply.split_once('\n').unwrap_or((&reply, ""));
        let has_reached_limit =
            |text: &str| ["out of memory", "resource limit", "canceled"].iter().any(|it| text.contains(it));
        match answer.trim_end() {
            "unsat" => Ok(Answer::Unsatisfiable),
            "sat" => match Model::parse(values, observed) {
                Some(model) => Ok(Answer::Satisfiable(model)),
                None if has_reached_limit(values) => Ok(Answer::Unknown),
                None => bail!("cannot read the solver's model: {}", values.trim()),
            },
            "unknown" | "timeout" => Ok(Answer::Unknown),
            _ if has_reached_limit(answer) || has_reached_limit(&errors) => Ok(Answer::Unknown),
            _ => bail!("the solver failed ({}): {answer} {}", output.status, errors.trim()),
        }
    }

    fn run(&self, arguments: &[&str], input: Stdio) -> Result<Output> {
        let name = self.program.display();
        Command::new(self.program).args(arguments).stdin(input).output().map_err(|error| match error.kind() {
            ErrorKind::NotFound => anyhow!("`prove` needs the solver Z3, and cannot find `{name}`. {HOW_TO_INSTALL}"),
            _ => anyhow!("cannot run the solver {name}: {error}"),
        })
    }
}

/// With a pipe, the solver could block on its output while irtool is still writing.
fn as_file(script: &str) -> std::io::Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(script.as_bytes())?;
    file.rewind()?;
    Ok(file)
}
