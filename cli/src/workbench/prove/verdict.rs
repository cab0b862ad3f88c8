//! What the prover concludes about a function or a rule, and how that is reported.

use std::fmt;

use anyhow::{Result, bail};

use crate::console::terminal::{self, BAD, DOUBTFUL, GOOD, inert, styled};

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// Both modules have the same text for the function.
    Unchanged,
    Proved,
    /// It is proved for the runs that stay within this bound on loops and recursion.
    Bounded(u32),
    /// It is neither proved nor refuted, for this reason.
    Undecided(String),
    Differs(Difference),
}

/// A difference that a run has confirmed.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// Each input, as in `%x = -0.0`.
    pub inputs: Vec<String>,
    /// The first thing that the two sides do differently.
    pub before: String,
    pub after: String,
}

/// Prints verdicts and counts them.
#[derive(Default)]
pub struct Tally {
    unchanged: usize,
    proved: usize,
    bounded: usize,
    undecided: usize,
    different: usize,
}

impl Tally {
    pub fn report(&mut self, subject: impl fmt::Display, verdict: &Verdict) -> Result<()> {
        let subject = inert(subject);
        let text = match verdict {
            Verdict::Unchanged => {
                self.unchanged += 1;
                return Ok(());
            }
            Verdict::Proved => {
                self.proved += 1;
                format!("{}: {subject}\n", styled(GOOD, "proved"))
            }
            Verdict::Bounded(bound) => {
                self.bounded += 1;
                let heading = styled(GOOD, "bounded");
                format!("{heading}: {subject}: proved for runs that loop or recurse at most {bound} time(s)\n")
            }
            Verdict::Undecided(reason) => {
                self.undecided += 1;
                format!("{}: {subject}: {}\n", styled(DOUBTFUL, "undecided"), inert(reason))
            }
            Verdict::Differs(Difference { inputs, before, after }) => {
                self.different += 1;
                let inputs = if inputs.is_empty() { String::new() } else { format!(", with {}", inputs.join(", ")) };
                let [inputs, before, after] = [&inputs, before, after].map(inert);
                format!("{}: {subject}{inputs}\n  before: {before}\n  after: {after}\n", styled(BAD, "differs"))
            }
        };
        terminal::show(&text)
    }

    /// Prints the counts. It fails if there is a difference, or if it is strict and something is undecided.
    pub fn finish(self, is_strict: bool, subjects: &str) -> Result<()> {
        let Tally { unchanged, proved, bounded, undecided, different } = self;
        let others =
            [(bounded, "bounded"), (undecided, "undecided"), (different, "different"), (unchanged, "unchanged")];
        let others: String =
            others.iter().filter(|(count, _)| *count > 0).map(|(count, word)| format!(", {count} {word}")).collect();
        terminal::print(format!("{proved} proved{others}\n"))?;
        if different > 0 {
            bail!("found a difference in {different} {subjects}");
        }
        if is_strict && undecided > 0 {
            bail!("could not decide {undecided} {subjects}");
        }
        Ok(())
    }
}
