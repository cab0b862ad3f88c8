//! Observes the pass manager for `opt` and `run`: prints IR dumps, timings and remarks, and skips passes for bisection.

use std::time::Duration;

use anyhow::Result;
use irtool_ir::Module;
use irtool_ir::text::Name;
use irtool_passes::{Observer, Pass, Remark};
use similar::TextDiff;

use crate::console::progress::Progress;
use crate::console::terminal::tell;
use crate::failure::Failure;
use crate::options::{Changes, Steps, Watch};
use crate::{Pipeline, Toolchain};

/// After this long a difference is still right, but may not be the shortest.
const DIFF_TIME: Duration = Duration::from_secs(2);

pub struct Watcher<'a> {
    asked: &'a Watch,
    /// The text before the pass that is running, if changes are wanted.
    previous: String,
    times: Vec<(&'static str, usize, Duration)>,
    numbered: usize,
    pub progress: Progress,
}

impl<'a> Watcher<'a> {
    pub fn new(toolchain: &Toolchain, asked: &'a Watch) -> Result<Watcher<'a>> {
        let passes = [Steps::concat(&asked.print_before), Steps::concat(&asked.print_after)].concat();
        toolchain.validate(&Pipeline { passes, ..Pipeline::default() }).map_err(Failure::Usage)?;
        Ok(Watcher { asked, previous: String::new(), times: Vec::new(), numbered: 0, progress: Progress::default() })
    }

    /// Starts the progress line, unless dumps or remarks would be mixed up with it.
    pub fn show_progress(&mut self) {
        let Watch { print_before, print_after, print_after_all, print_changed, remarks, bisect_limit, .. } = self.asked;
        let prints = !print_before.is_empty() || !print_after.is_empty() || *print_after_all || print_changed.is_some();
        if !prints && !remarks && bisect_limit.is_none() {
            self.progress = Progress::on_terminal();
        }
    }

    pub fn finish(mut self) {
        drop(self.progress);
        for step in [Steps::concat(&self.asked.print_before), Steps::concat(&self.asked.print_after)].concat() {
            if self.times.iter().all(|(name, ..)| *name != step.name) {
                tell(format_args!("warning: no IR was printed for `{}`, because that pass did not run", step.name));
            }
        }
        if self.asked.time_passes {
            self.times.sort_by_key(|row| std::cmp::Reverse(row.2));
            let total =
                self.times.iter().fold(("total", 0, Duration::ZERO), |sum, row| (sum.0, sum.1 + row.1, sum.2 + row.2));
            tell(format_args!("{:>10} {:>6} {:>5}  pass", "ms", "share", "runs"));
            for (name, runs, time) in self.times.into_iter().chain([total]) {
                let share = 100.0 * time.div_duration_f64(total.2.max(Duration::from_nanos(1)));
                tell(format_args!("{:10.3} {share:5.1}% {runs:5}  {name}", time.as_secs_f64() * 1000.0));
            }
        }
    }
}

fn lists(option: &[Steps], pass: &Pass) -> bool {
    option.iter().any(|Steps(steps)| steps.iter().any(|step| pass.answers_to(&step.name)))
}

impl Observer for Watcher<'_> {
    fn admits(&mut self, pass: &Pass, function: Option<&str>) -> bool {
        let Some(limit) = self.asked.bisect_limit else { return true };
        self.numbered += 1;
        let verb = if self.numbered <= limit { "running" } else { "skipping" };
        let target = function.map_or("the module".to_owned(), |name| Name('@', name).to_string());
        tell(format_args!("bisect: {verb} ({}) {} on {target}", self.numbered, pass.name));
        self.numbered <= limit
    }

    fn wants_remarks(&self) -> bool {
        self.asked.remarks
    }

    fn before(&mut self, pass: &Pass, module: &Module) {
        self.progress.tell(format_args!("running the pass `{}`", pass.name));
        if lists(&self.asked.print_before, pass) {
            tell(format_args!("; *** before {} ***\n{module}", pass.name));
        }
        if self.asked.print_changed.is_some() {
            self.previous = module.to_string();
        }
    }

    fn after(&mut self, pass: &Pass, module: &Module, time: Duration, remarks: &[Remark]) {
        match self.times.iter_mut().find(|row| row.0 == pass.name) {
            Some(row) => *row = (row.0, row.1 + 1, row.2 + time),
            None => self.times.push((pass.name, 1, time)),
        }
        for remark in remarks {
            let place = match (remark.location, remark.function) {
                (Some(location), _) => format!("{}: ", module.symbols.locations[location]),
                (_, Some(function)) => format!("{}: ", Name('@', &module.symbols.funcs[function].name)),
                _ => String::new(),
            };
            tell(format_args!("remark[{}]: {place}{}", pass.name, remark.message));
        }

        let is_wanted = self.asked.print_after_all || lists(&self.asked.print_after, pass);
        if !is_wanted && self.asked.print_changed.is_none() {
            return;
        }
        let text = module.to_string();
        match self.asked.print_changed.filter(|_| !is_wanted) {
            Some(_) if text == self.previous => tell(format_args!("; *** {} changed nothing ***", pass.name)),
            Some(Changes::Diff) => {
                let difference = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&self.previous, &text);
                tell(format_args!("; *** after {} ***\n{}", pass.name, difference.unified_diff()));
            }
            _ => tell(format_args!("; *** after {} ***\n{text}", pass.name)),
        }
    }
}
