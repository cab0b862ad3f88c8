//! Takes the measurements. Each is a call of `irtool run` in a child process, so a user can reproduce any figure by
//! hand.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::Eval;
use crate::console::child::{self, Printed};
use crate::files::programs::FoundProgram;

#[derive(Clone)]
pub struct Contender {
    pub name: String,
    /// Options of `irtool run`.
    pub words: Vec<String>,
    pub has_external_pass: bool,
}

/// What a run is made for. Counting and writing the state take time, so timed runs do neither.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// To find out whether the claims of `exec:` passes hold, by running with each of them checked.
    ///
    /// Those checks are no part of what such a pass is worth, and a built-in pass has none. Every run is deterministic
    /// and has the same input, so the other runs can safely leave them out once this one has passed.
    CheckClaims,
    Count,
    Time,
}

#[derive(Serialize)]
pub struct Measurement {
    pub instructions: u64,
    pub allocations: u64,
    pub statements: u64,
    /// None for the interpreter.
    pub code_bytes: Option<u64>,
    pub compile_ms: Vec<f64>,
    pub run_ms: Vec<f64>,
}

/// What went wrong, if something did.
pub type Outcome = Result<Measurement, String>;

#[derive(Deserialize)]
struct Statistics {
    #[serde(default)]
    instructions: u64,
    allocations: u64,
    statements: u64,
    code_bytes: Option<u64>,
    compile_ms: f64,
    run_ms: f64,
    #[serde(default)]
    exit_status: u8,
}

/// What must be the same whatever the pipeline.
#[derive(Clone)]
struct Results {
    output: Printed,
    state: u32,
    exit_status: u8,
}

pub struct Meter {
    folder: TempDir,
    runs: u32,
    time_limit: Duration,
    frames: Option<u64>,
    input: Option<PathBuf>,
}

impl Meter {
    pub fn new(&Eval { runs, time_limit, frames, ref input, .. }: &Eval) -> Result<Meter> {
        let input = input.as_deref().map(std::path::absolute).transpose()?;
        let folder = tempfile::Builder::new().prefix("irtool-eval-").tempdir().context("cannot make a folder")?;
        Ok(Meter { folder, runs, time_limit, frames, input })
    }

    /// The contenders take turns, so that a change in the machine's speed falls on all alike.
    pub fn measure(
        &self,
        program: &FoundProgram,
        contenders: &[Contender],
        announce: &dyn Fn(&str),
    ) -> Result<Vec<Outcome>> {
        let (mut outcomes, mut expected) = (Vec::new(), None);
        for contender in contenders {
            announce(&contender.name);
            if contender.has_external_pass
                && let Err(reason) = self.run(program, contender, Purpose::CheckClaims)?
            {
                outcomes.push(Err(reason));
                continue;
            }
            outcomes.push(self.run(program, contender, Purpose::Count)?.and_then(|(counted, results)| {
                let (reference, wanted) = expected.get_or_insert_with(|| (&contender.name, results.clone()));
                match (results.output == wanted.output, results.state == wanted.state) {
                    _ if results.exit_status != wanted.exit_status => {
                        Err(format!("its exit status differs from that of `{reference}`"))
                    }
                    (false, _) => Err(format!("its output differs from that of `{reference}`")),
                    (_, false) => Err(format!("its final state differs from that of `{reference}`")),
                    _ => Ok(Measurement::of(counted)),
                }
            }));
        }
        for (index, contender) in (0..self.runs).flat_map(|_| contenders.iter().enumerate()) {
            let Ok(measurement) = &mut outcomes[index] else { continue };
            announce(&contender.name);
            match self.run(program, contender, Purpose::Time)? {
                Ok((_, results)) if expected.as_ref().is_some_and(|it| it.1.output != results.output) => {
                    outcomes[index] = Err("its output differs from one run to the next".into());
                }
                Ok((timed, _)) => measurement.add(&timed),
                Err(reason) => outcomes[index] = Err(reason),
            }
        }
        Ok(outcomes)
    }

    fn run(
        &self,
        program: &FoundProgram,
        contender: &Contender,
        purpose: Purpose,
    ) -> Result<Result<(Statistics, Results), String>> {
        let [statistics, state] = ["stats.json", "state.json"].map(|name| self.folder.path().join(name));
        let mut command = child::own_command("run")?;
        // An absolute path cannot be taken for an option.
        let path = std::path::absolute(&program.path)?;
        command.arg(&path).args(&contender.words).args(["--deterministic", "--stats"]).arg(&statistics);
        command.args(self.frames.map(|frames| format!("--frames={frames}"))).env("TMPDIR", self.folder.path());
        command.args((purpose != Purpose::CheckClaims).then_some("--external-claims-hold"));
        if let Some(input) = &self.input {
            command.arg("--input").arg(input);
        }
        // Those of an earlier run must not pass for this one's.
        std::fs::write(&statistics, "")?;
        let counts = purpose == Purpose::Count;
        if counts {
            // A front end may have no state to write.
            std::fs::write(&state, "")?;
            command.args(["--count-instructions", "--state"]).arg(&state);
        }
        let ended = child::run(command.arg("--").args(&program.arguments), self.time_limit)?;
        let said = ended.errors.start.lines().find(|line| line.starts_with("error")).map(|line| {
            line.trim_start_matches("error: ").trim_start_matches(&format!("{}: ", path.display())).to_owned()
        });
        let statistics: Option<Statistics> = serde_json::from_slice(&std::fs::read(statistics)?).ok();
        Ok(match (ended.status, statistics) {
            (None, _) => Err(format!("still running after {} s", self.time_limit.as_secs_f64())),
            // A status that the program has chosen is a result, and no failure.
            (Some(status), Some(statistics)) if status.code() == Some(statistics.exit_status.into()) => {
                let state = if counts { crc32fast::hash(&std::fs::read(state)?) } else { 0 };
                let results = Results { output: ended.output, state, exit_status: statistics.exit_status };
                Ok((statistics, results))
            }
            (Some(status), _) => Err(said.unwrap_or_else(|| format!("it crashes ({status})"))),
        })
    }
}

impl Measurement {
    fn of(Statistics { instructions, allocations, .. }: Statistics) -> Measurement {
        Measurement {
            instructions,
            allocations,
            statements: 0,
            code_bytes: None,
            compile_ms: Vec::new(),
            run_ms: Vec::new(),
        }
    }

    fn add(&mut self, timed: &Statistics) {
        (self.statements, self.code_bytes) = (timed.statements, timed.code_bytes);
        self.compile_ms.push(timed.compile_ms);
        self.run_ms.push(timed.run_ms);
    }
}
