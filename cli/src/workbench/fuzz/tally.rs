//! Adds up what the programs of a run have shown.

use anyhow::{Result, ensure};
use indexmap::IndexMap;

use super::batch::Outcome;
use crate::console::terminal::{inert, tell};
use crate::workbench::grouped;

#[derive(Default)]
pub struct Tally {
    pub programs: u64,
    trapping: u64,
    inconclusive: u64,
    /// For each pass that has run, the number of programs that it has changed.
    changed: IndexMap<String, u64>,
}

impl Tally {
    pub fn add(&mut self, outcome: &Outcome) {
        self.programs += 1;
        self.trapping += u64::from(outcome.traps);
        self.inconclusive += u64::from(outcome.is_inconclusive);
        for (pass, has_changed) in &outcome.passes {
            *self.changed.entry(pass.clone()).or_default() += u64::from(*has_changed);
        }
    }

    fn changed_by(&self, pass: &str) -> u64 {
        self.changed.get(pass).copied().unwrap_or(0)
    }

    /// The counts of programs, and a line for each of the named passes or, if there are none, for every pass.
    pub fn summary(&self, named: &[String]) -> String {
        let [programs, trapping, inconclusive] = [self.programs, self.trapping, self.inconclusive].map(grouped);
        let mut text = format!("{programs} program(s), of which {trapping} trap and {inconclusive} are inconclusive");
        let shown: Vec<&String> = self.changed.keys().filter(|pass| named.is_empty() || named.contains(pass)).collect();
        let width = shown.iter().map(|pass| pass.chars().count()).max().unwrap_or(0);
        for pass in shown {
            let changed = grouped(self.changed_by(pass));
            text += &format!("\n  {:width$}  changed {changed:>digits$}", inert(pass), digits = programs.len());
        }
        text
    }

    /// Warns of each named pass that has changed nothing, and fails if most programs have shown nothing at all.
    pub fn warn_of_idleness(&self, named: &[String]) -> Result<()> {
        for pass in named.iter().filter(|pass| self.changed_by(pass) == 0) {
            tell(format_args!("warning: `{pass}` changed none of the programs, so it has not been tested"));
        }
        // A short run may meet a few such programs by chance.
        let is_telling = self.inconclusive <= self.programs / 2 || self.inconclusive < 10;
        ensure!(is_telling, "most of the programs ran out of fuel, stack or memory, so little has been tested");
        Ok(())
    }
}
