//! The interestingness test: decides whether a case still fails in the same way as the input. Each case is written as
//! the text IR that the user will get, and is tried in a new process.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use irtool_ir::{Module, text};
use irtool_passes::Step;
use tempfile::TempDir;

use super::case::{Case, Way, pass_list};
use super::trial::{Event, gist};
use crate::console::child::{self, Ended};
use crate::console::terminal::inert;
use crate::files::InputPath;
use crate::options::Play;

/// A case that takes this much longer than three times the best has most likely been made to loop for ever.
const SLACK: Duration = Duration::from_secs(2);

#[derive(Default)]
struct Finding {
    /// The pass or back end that is to blame.
    step: String,
    symptom: Option<String>,
    details: String,
    /// How the input ends. An edit that makes a claim false makes it trap, and no pass is to blame for what follows.
    trap: Option<String>,
    executed: u64,
    time: Duration,
}

pub struct Judge {
    folder: TempDir,
    script: Option<Vec<String>>,
    /// That of the best case.
    known: Finding,
    time_limit: Option<Duration>,
    fuel: u64,
}

impl Judge {
    /// Finds how a case fails, and how little of it has to run for that.
    pub fn new(case: &mut Case, script: Option<Vec<String>>, time_limit: Option<Duration>, fuel: u64) -> Result<Judge> {
        let folder = tempfile::Builder::new().prefix("irtool-reduce-").tempdir().context("cannot make a folder")?;
        let mut judge = Judge { folder, script, known: Finding::default(), time_limit, fuel };
        let mut ways = vec![Way { runs: false, ..case.way.clone() }];
        if judge.script.is_none() {
            // Every pass costs a run, and most faults show in the first frames.
            let is_shorter =
                |&frames: &u64| case.module.main().is_none() && case.way.play.frames.is_none_or(|most| frames < most);
            let short = [1, 8, 64]
                .into_iter()
                .filter(is_shorter)
                .map(|frames| Play { frames: Some(frames), ..case.way.play.clone() });
            ways.extend(short.map(|play| Way { play, ..case.way.clone() }).chain([case.way.clone()]));
        }
        for way in ways {
            case.way = way;
            judge.known = judge.examine(case, Duration::MAX, fuel)?;
            if judge.known.symptom.is_some() {
                return Ok(judge);
            }
        }
        match judge.known.details.as_str() {
            "" => bail!("there is nothing to reduce: `irtool check` finds no fault. For another property, give --test"),
            details => bail!("there is nothing to reduce: {details}"),
        }
    }

    pub fn culprit(&self) -> &str {
        &self.known.step
    }

    pub fn has_script(&self) -> bool {
        self.script.is_some()
    }

    fn patience(&self) -> Duration {
        3 * self.known.time + SLACK
    }

    pub fn fails_alike(&mut self, case: &Case) -> Result<bool> {
        // Enough for a strict check of a program that runs twice as long.
        let fuel = self.fuel.min(20 * self.known.executed + 100_000);
        let fuel = if self.known.executed == 0 { self.fuel } else { fuel };
        let found = self.examine(case, self.patience(), fuel)?;
        let is_alike = (&found.step, &found.symptom) == (&self.known.step, &self.known.symptom)
            && (found.trap.is_none() || found.trap == self.known.trap);
        if is_alike {
            self.known = found;
        }
        Ok(is_alike)
    }

    fn write(&self, module: &Module) -> Result<PathBuf> {
        let path = self.folder.path().join("case.ir");
        std::fs::write(&path, module.to_string()).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }

    fn examine(&self, case: &Case, limit: Duration, fuel: u64) -> Result<Finding> {
        let (file, way) = (self.write(&case.module)?, &case.way);
        if let Some([program, words @ ..]) = self.script.as_deref() {
            let (mut command, limit) = (Command::new(program), limit.min(self.time_limit.unwrap_or(limit)));
            let ended = child::run(command.args(words).arg(file).env("IRTOOL_PASSES", pass_list(&way.steps)), limit)?;
            let ending = ended.status.map_or("it is still running at the time limit".to_owned(), |it| it.to_string());
            let details = format!("the test does not succeed on the input ({ending})\n{}", ended.errors.start);
            let (symptom, details) = (ended.succeeded().then(String::new), details.trim_end().to_owned());
            return Ok(Finding { symptom, details, time: ended.time, ..Finding::default() });
        }
        let mut command = child::own_command("trial")?;
        command.arg(file).args(["--fuel", &fuel.to_string()]).args((!way.runs).then_some("--compile-only"));
        let journal = self.folder.path().join("journal");
        std::fs::write(&journal, "")?;
        command
            .arg("--journal")
            .arg(&journal)
            .args(self.time_limit.map(|it| format!("--time-limit={}", it.as_secs_f64())));
        let ended = child::run(command.args(way.pass_options()).args(way.check_options()), limit)?;
        Ok(Finding::of(&ended, &std::fs::read_to_string(journal)?))
    }

    /// What some passes make of a module, unless they fail.
    pub fn after(&self, module: &Module, steps: &[Step]) -> Result<Option<Module>> {
        let (file, result) = (self.write(module)?, self.folder.path().join("after.ir"));
        let mut command = child::own_command("opt")?;
        // If a pass fails, its input is saved in the temporary folder.
        command.arg(file).args(["--pass", &pass_list(steps), "-o"]).arg(&result).env("TMPDIR", self.folder.path());
        if !child::run(&mut command, self.patience())?.succeeded() {
            return Ok(None);
        }
        let module = text::parse(&std::fs::read_to_string(&result)?);
        ensure!(module.is_ok(), "what the passes `{}` print does not parse back", pass_list(steps));
        Ok(module.ok())
    }

    /// For the file `path`.
    pub fn golden_test(&self, Case { module, way }: &Case, path: &Path) -> String {
        let (mut way, folder) = (way.clone(), std::path::absolute(path).unwrap_or_default().with_file_name(""));
        for InputPath(file) in [&mut way.play.events, &mut way.play.assets].into_iter().flatten() {
            if let Some(relative) = folder.canonicalize().ok().and_then(|folder| pathdiff::diff_paths(&file, folder)) {
                *file = relative;
            }
        }
        let story = match &self.script {
            Some(words) => format!("This succeeds on it: {}", quoted(words)),
            None => self.known.details.clone(),
        };
        let mut lines: Vec<String> = story.lines().take(8).map(|line| format!("| {line}")).collect();
        lines.push(format!("opt: {}", quoted(&way.pass_options())));
        lines.push(if way.runs { format!("check: {}", quoted(&way.check_options())) } else { "run: nothing".into() });
        let comments: String = lines.iter().map(|line| format!("; {}\n", inert(line).trim_end())).collect();
        format!("{comments}\n{module}")
    }

    pub fn command_that_shows(&self, Case { way, .. }: &Case, file: &Path) -> Option<String> {
        let (verb, rest) = match way.backend.as_deref() {
            _ if way.runs => (vec!["check", "-O0"], way.check_options()),
            None | Some("interp") => (vec!["opt", "--verify-each"], Vec::new()),
            Some(backend) => (vec!["opt", "--verify-each", "--emit", "asm", "--backend", backend], Vec::new()),
        };
        let program = std::env::args().next().filter(|_| self.script.is_none())?;
        let start = [program].into_iter().chain(verb.into_iter().map(String::from)).chain([file.display().to_string()]);
        Some(quoted(&start.chain(way.pass_options()).chain(rest).collect::<Vec<_>>()))
    }
}

fn quoted(words: &[String]) -> String {
    shlex::try_join(words.iter().map(String::as_str)).expect("a command's words hold no zero byte")
}

impl Finding {
    fn of(ended: &Ended, journal: &str) -> Finding {
        let mut found = Finding { time: ended.time, ..Finding::default() };
        for event in journal.lines().filter_map(|line| serde_json::from_str(line).ok()) {
            match event {
                Event::Begins(step) => found.step = step,
                Event::Ran { trap, executed } => (found.trap, found.executed) = (trap, executed),
                Event::Fails { symptom, details } => (found.symptom, found.details) = (Some(symptom), details),
                Event::Unusable(reason) => found.details = reason,
            }
        }
        if let Some(status) = ended.status.filter(|status| !status.success()) {
            // Before the first step there is only the input to blame.
            let (culprit, said) = (Some(&found.step).filter(|step| !step.is_empty()), ended.errors.start.trim());
            let culprit_name = culprit.map_or("the input".to_owned(), |step| format!("`{step}`"));
            found.details = format!("{culprit_name} ends the process ({status})\n{said}");
            found.symptom = culprit.map(|_| format!("{status} {}", gist(said)));
        }
        found
    }
}
