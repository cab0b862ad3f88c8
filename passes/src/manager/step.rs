//! Pipelines as text: `ssa,inline<anywhere=40,loop=0>,after-loops:dce`.

use std::fmt;

use super::{exec, suggest};
use crate::pipeline::PHASES;

/// A place in the pipeline, by the name of one of its [phases](PHASES).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    Before(&'static str),
    /// After the phase, and after the clean-ups that end it.
    After(&'static str),
}

impl Placement {
    pub fn phase(self) -> &'static str {
        let (Placement::Before(phase) | Placement::After(phase)) = self;
        phase
    }

    /// Splits `before-PHASE:` or `after-PHASE:` off the front of a step's name.
    fn split_off(name: &str) -> Result<(Option<Placement>, &str), String> {
        let Some((prefix, rest)) = name.split_once(':') else { return Ok((None, name)) };
        let (place, phase): (fn(&'static str) -> Placement, &str) = match prefix.split_once('-') {
            Some(("before", phase)) => (Placement::Before, phase),
            Some(("after", phase)) => (Placement::After, phase),
            _ => return Ok((None, name)),
        };
        let names = PHASES.iter().map(|phase| phase.name);
        match names.clone().find(|&known| known == phase) {
            Some(phase) => Ok((Some(place(phase)), rest.trim())),
            None => Err(format!("there is no phase {phase:?}; {}", suggest(phase, names))),
        }
    }
}

/// A pass by name, with its options.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub name: String,
    pub options: Vec<(String, String)>,
    /// Where it stands among the passes of an optimisation level. With none, it follows them.
    pub placement: Option<Placement>,
}

impl From<&str> for Step {
    fn from(name: &str) -> Step {
        Step { name: name.to_owned(), options: Vec::new(), placement: None }
    }
}

impl Step {
    /// Whether it is another program, whose claims are not ours.
    pub fn is_external(&self) -> bool {
        self.name.starts_with(exec::PREFIX)
    }

    pub fn parse_list(mut text: &str) -> Result<Vec<Step>, String> {
        let mut steps = Vec::new();
        while !text.trim().is_empty() {
            let (name, mut rest) = text.split_at(end_of_name(text));
            let (placement, name) = Placement::split_off(name.trim())?;
            let mut step = Step { placement, ..Step::from(name) };
            if let Some(inside) = rest.strip_prefix('<') {
                let options;
                (options, rest) =
                    inside.split_once('>').ok_or_else(|| format!("the options of {:?} have no `>`", step.name))?;
                for option in options.split([',', ';']).filter(|option| !option.trim().is_empty()) {
                    let (key, value) =
                        option.split_once('=').ok_or_else(|| format!("the option {option:?} has no `=value`"))?;
                    step.options.push((key.trim().to_owned(), value.trim().to_owned()));
                }
            }
            text = match rest.trim_start() {
                "" => "",
                rest => rest.strip_prefix(',').ok_or_else(|| format!("expected `,` before {rest:?}"))?,
            };
            steps.push(step);
        }
        Ok(steps)
    }
}

/// The first `,` or `<` outside quotes, which the command of an `exec:` may hold.
fn end_of_name(text: &str) -> usize {
    let mut open_quote = None;
    let end = text.find(|letter| {
        match (open_quote, letter) {
            (None, ',' | '<') => return true,
            (None, '"' | '\'') => open_quote = Some(letter),
            (Some(quote), _) if quote == letter => open_quote = None,
            _ => {}
        }
        false
    });
    end.unwrap_or(text.len())
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.placement {
            Some(Placement::Before(phase)) => write!(f, "before-{phase}:")?,
            Some(Placement::After(phase)) => write!(f, "after-{phase}:")?,
            None => {}
        }
        let options: Vec<String> = self.options.iter().map(|(key, value)| format!("{key}={value}")).collect();
        if options.is_empty() { f.write_str(&self.name) } else { write!(f, "{}<{}>", self.name, options.join(",")) }
    }
}
