//! Runs passes by name, each after whatever it needs, and finds the one to blame if something goes wrong.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use irtool_ir::analysis::Analyses;
use irtool_ir::text::Name;
use irtool_ir::{Diagnostics, Module, verify};
use irtool_runtime::Extern;

use crate::pass::Run;
use crate::sizes::Sizes;
use crate::{Pass, PassContext, Remark, Step, exec, garbage, simplify_cfg};

/// Sees each pass that runs, those that are only needed by others too.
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
        let Some(pass) = external.or_else(|| self.passes.iter().find(|pass| pass.name == step.name)) else {
            return refuse(format!(
                "there is no pass {:?}; {}",
                step.name,
                suggest(&step.name, self.passes.iter().map(|pass| pass.name))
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
        let mut run =
            Attempt { manager: self, observer, analyses: Analyses::default(), admitted: Vec::new(), input: None };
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
        let input = Some(module.clone());
        let mut again = Attempt {
            manager: self,
            observer: &mut replay,
            analyses: Analyses::default(),
            admitted: Vec::new(),
            input,
        };
        let failure = match (again.all(&mut module.clone(), steps), again.input) {
            (Err(Problem::Fault(step, fault)), Some(input)) => PassFailure { step, fault, input },
            _ => PassFailure { step, fault, input: module.clone() },
        };
        Err(PassError::Failed(Box::new(failure)))
    }

    fn is_disabled(&self, name: &str) -> bool {
        self.disabled.iter().any(|disabled| disabled == name)
    }
}

/// Admits what was admitted the first time.
struct Replay(std::vec::IntoIter<bool>);

impl Observer for Replay {
    fn admits(&mut self, _: &Pass, _: Option<&str>) -> bool {
        self.0.next().unwrap_or(true)
    }
}

enum Problem {
    /// One that needs no search for its cause.
    Plain(PassError),
    Fault(Step, Fault),
}

struct Attempt<'a> {
    manager: &'a Manager<'a>,
    observer: &'a mut dyn Observer,
    analyses: Analyses,
    admitted: Vec<bool>,
    /// On a replay, the module before the latest pass.
    input: Option<Module>,
}

impl Attempt<'_> {
    fn all(&mut self, module: &mut Module, steps: &[Step]) -> Result<(), Problem> {
        module.bodies.iter_mut().for_each(|function| simplify_cfg::remove_unreachable(function, &mut self.analyses));
        let manager = self.manager;
        steps
            .iter()
            .filter(|step| !manager.is_disabled(&step.name))
            .try_for_each(|step| self.apply(step, module, false))
    }

    fn apply(&mut self, step: &Step, module: &mut Module, is_needed: bool) -> Result<(), Problem> {
        let manager = self.manager;
        let pass = manager.find(step).map_err(Problem::Plain)?;
        let targets: Vec<_> = match pass.run {
            Run::OnFunction(_) => module.bodies.iter().map(|function| Some(function.id)).collect(),
            Run::OnModule(_) => vec![None],
        };
        let mut refused = rustc_hash::FxHashSet::default();
        for &target in targets.iter().filter(|_| !is_needed) {
            let admitted = self.observer.admits(pass, target.map(|id| module.symbols.funcs[id].name.as_str()));
            self.admitted.push(admitted);
            refused.extend((!admitted).then_some(target));
        }
        if !refused.is_empty() && refused.len() == targets.len() {
            return Ok(());
        }

        for &name in pass.needs {
            if !(manager.find(&name.into()).map_err(Problem::Plain)?.is_done)(module) {
                if manager.is_disabled(name) {
                    return Err(Problem::Plain(PassError::Usage(format!(
                        "`{name}` is disabled, but `{}` needs it",
                        pass.name
                    ))));
                }
                self.apply(&name.into(), module, true)?;
            }
        }
        self.input.iter_mut().for_each(|input| input.clone_from(module));
        self.observer.before(pass, module);
        let sizes = self.observer.wants_remarks().then(|| Sizes::of(module));
        let start = Instant::now();
        if !pass.keeps_flat {
            garbage::untrack(module);
        }
        let remarks = sizes.is_some().then(Vec::new);
        let mut context = PassContext { remarks, ..PassContext::new(pass, step, manager.externs, &mut self.analyses) };
        let ran = catch_unwind(AssertUnwindSafe(|| match pass.run {
            Run::OnModule(run) => run(module, &mut context),
            Run::OnFunction(run) => {
                for function in module.bodies.iter_mut().filter(|function| !refused.contains(&Some(function.id))) {
                    context.focus(function.id);
                    run(function, &mut module.symbols, &mut context);
                }
            }
        }));
        let time = start.elapsed();

        if let Err(payload) = ran {
            let message =
                payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
            let function =
                context.focus.and_then(|id| module.symbols.funcs.get(id)).map(|declared| declared.name.clone());
            return Err(Problem::Fault(
                step.clone(),
                Fault::Panic { function, message: message.unwrap_or("no message").into() },
            ));
        }
        if let Some(reason) = context.failure {
            return Err(Problem::Plain(PassError::Refused(step.clone(), reason)));
        }
        if manager.verify_each || self.input.is_some() {
            verify(module).map_err(|errors| Problem::Fault(step.clone(), Fault::Invalid(errors)))?;
        }
        let mut remarks = context.remarks.unwrap_or_default();
        if let Some(before) = sizes {
            before.remark_on_the_rest(module, &mut remarks);
        }
        self.observer.after(pass, module, time, &remarks);
        Ok(())
    }
}
