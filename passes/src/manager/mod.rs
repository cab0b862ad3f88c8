//! The pass manager. It runs passes by name, each after the passes that it needs. If a pass panics or leaves invalid
//! IR, the manager runs the pipeline again, verifying after each pass, to find the one at fault.

mod attempt;
mod exec;
mod pass;
mod sizes;
mod step;

use std::fmt;
use std::time::Duration;

use attempt::{Attempt, Problem};
use irtool_ir::text::Name;
use irtool_ir::{Diagnostics, Module, verify};
use irtool_runtime::Extern;
pub use pass::{Pass, PassContext, PassOption, Remark};
pub use step::{Placement, Step};

/// Watches each pass that runs. That includes the members of a group, and the passes that run because others need them.
pub trait Observer {
    /// Whether to run a pass, on one function or on the module. It is not asked about one that another needs.
    fn admits(&mut self, _pass: &Pass, _function: Option<&str>) -> bool {
        true
    }

    fn wants_remarks(&self) -> bool {
        false
    }

    fn before(&mut self, _pass: &Pass, _module: &Module) {}

    fn after(&mut self, _pass: &Pass, _module: &Module, _time: Duration, _remarks: &[Remark]) {}
}

/// Observes nothing.
impl Observer for () {}

#[derive(Debug)]
pub enum PassError {
    /// The pipeline names a pass or option that there is not, or disables a pass that it needs.
    Usage(String),
    /// A pass has said that it cannot do its work, and why.
    Refused(Step, String),
    Failed(Box<PassFailure>),
}

#[derive(Debug)]
pub struct PassFailure {
    pub step: Step,
    pub fault: Fault,
    /// The module that the step fails on.
    pub input: Module,
}

#[derive(Debug)]
pub enum Fault {
    Panic { function: Option<String>, message: String },
    Invalid(Diagnostics),
}

impl fmt::Display for PassError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (step, fault) = match self {
            PassError::Usage(message) => return f.write_str(message),
            PassError::Refused(step, reason) => return write!(f, "the pass `{step}` failed: {reason}"),
            PassError::Failed(failure) => (&failure.step, &failure.fault),
        };
        match fault {
            Fault::Panic { function: Some(name), message } => {
                write!(f, "the pass `{step}` panicked in {}: {message}", Name('@', name))
            }
            Fault::Panic { function: None, message } => write!(f, "the pass `{step}` panicked: {message}"),
            Fault::Invalid(errors) => write!(f, "the pass `{step}` left invalid IR\n{errors}"),
        }
    }
}

impl std::error::Error for PassError {}

/// The name that a misspelt one was most likely meant to be, or else all of them.
pub fn suggest<'a>(wrong: &str, names: impl Iterator<Item = &'a str> + Clone) -> String {
    let scored = names.clone().map(|name| (strsim::damerau_levenshtein(&wrong.to_lowercase(), name), name));
    match scored.min().filter(|&(distance, _)| distance <= wrong.len().div_ceil(3)) {
        Some((_, nearest)) => format!("did you mean `{nearest}`?"),
        None if names.clone().next().is_none() => "there are none".to_owned(),
        None => format!("there are {}", names.collect::<Vec<_>>().join(", ")),
    }
}

pub struct Manager<'a> {
    pub passes: &'a [Pass],
    pub externs: &'a [Extern],
    pub disabled: &'a [String],
    /// Whether to run the verifier after each pass, and not only after the last.
    pub verify_each: bool,
}

impl Manager<'_> {
    /// The pass that a step names, if it has the step's options.
    pub fn find(&self, step: &Step) -> Result<&Pass, PassError> {
        let refuse = |message| Err(PassError::Usage(message));
        let external = step.is_external().then(|| exec::pass_named(&step.name));
        let Some(pass) = external.or_else(|| self.passes.iter().rfind(|pass| pass.answers_to(&step.name))) else {
            return refuse(format!(
                "there is no pass {:?}; {}",
                step.name,
                suggest(&step.name, self.passes.iter().flat_map(Pass::names))
            ));
        };
        for (key, value) in &step.options {
            let Some(option) = pass.options.iter().find(|option| option.name == key) else {
                let names = pass.options.iter().map(|option| option.name);
                return refuse(format!("`{}` has no option {key:?}; {}", pass.name, suggest(key, names)));
            };
            if option.default.parse::<usize>().is_ok() && value.parse::<usize>().is_err() {
                return refuse(format!("the option `{key}` of `{}` is a whole number, not {value:?}", pass.name));
            }
        }
        Ok(pass)
    }

    /// Runs the steps in order, but for those that are disabled. After an error the module is as it was before.
    pub fn run(&self, module: &mut Module, steps: &[Step], observer: &mut dyn Observer) -> Result<(), PassError> {
        steps.iter().try_for_each(|step| self.find(step).map(drop))?;
        let Some(last) = steps.last() else { return Ok(()) };
        let original = module.clone();
        let mut run = Attempt::new(self, observer, None);
        let problem = match run.all(module, steps).map(|()| if self.verify_each { Ok(()) } else { verify(module) }) {
            Ok(Ok(())) => return Ok(()),
            Ok(Err(errors)) => Problem::Fault(last.clone(), Fault::Invalid(errors)),
            Err(problem) => problem,
        };
        *module = original;
        let (step, fault) = match problem {
            Problem::Plain(error) => return Err(error),
            Problem::Fault(step, fault) => (step, fault),
        };

        // Copying and verifying the module around every pass is too slow to do always, so it is done only now.
        let mut replay = Replay(run.admitted.into_iter());
        let mut again = Attempt::new(self, &mut replay, Some(module.clone()));
        let failure = match (again.all(&mut module.clone(), steps), again.input) {
            (Err(Problem::Fault(step, fault)), Some(input)) => PassFailure { step, fault, input },
            _ => PassFailure { step, fault, input: module.clone() },
        };
        Err(PassError::Failed(Box::new(failure)))
    }

    /// The steps without those that are disabled, and with each group written out as `rounds` runs of its members.
    pub fn expand(&self, steps: &[Step], rounds: usize) -> Vec<Step> {
        let mut expanded = Vec::new();
        for step in steps {
            match self.find(step) {
                Ok(pass) if self.is_disabled(pass) => {}
                Ok(pass) if !pass.members().is_empty() => {
                    let members: Vec<Step> = pass.members().iter().map(|&name| name.into()).collect();
                    (0..rounds).for_each(|_| expanded.extend(self.expand(&members, rounds)));
                }
                _ => expanded.push(step.clone()),
            }
        }
        expanded
    }

    pub fn is_disabled(&self, pass: &Pass) -> bool {
        self.disabled.iter().any(|name| pass.answers_to(name))
    }
}

/// Admits what was admitted the first time.
struct Replay(std::vec::IntoIter<bool>);

impl Observer for Replay {
    fn admits(&mut self, _: &Pass, _: Option<&str>) -> bool {
        self.0.next().unwrap_or(true)
    }
}
