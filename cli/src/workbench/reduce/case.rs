//! A test case for the reducer: a module, with the passes and options under which it fails.

use irtool_ir::{Function, Module};
use irtool_passes::{Pass, Step};

use crate::options::Play;
use crate::{Pipeline, Program, Toolchain};

#[derive(Clone)]
pub struct Case {
    pub module: Module,
    pub way: Way,
}

#[derive(Clone, PartialEq)]
pub struct Way {
    /// Whether the module's claims reach the passes.
    pub trusted: bool,
    pub steps: Vec<Step>,
    pub disabled: Vec<String>,
    pub effort: u8,
    pub backend: Option<String>,
    pub strict: bool,
    /// If not, it is only compiled.
    pub runs: bool,
    pub play: Play,
}

impl Case {
    pub fn new(
        toolchain: &Toolchain,
        program: Program,
        pipeline: Pipeline,
        backend: Option<String>,
        play: Play,
    ) -> Case {
        // The members of a group are tried one by one, so that the pass at fault can be left by itself.
        let steps = toolchain.expanded_steps(&pipeline, Pass::MAX_ROUNDS);
        let effort = pipeline.settings().level;
        let way = Way {
            trusted: program.trusted,
            steps,
            disabled: pipeline.disabled,
            effort,
            backend,
            strict: true,
            runs: true,
            play,
        };
        Case { module: program.module, way }
    }

    pub fn statements(&self) -> usize {
        self.module.bodies.iter().map(Function::size).sum()
    }

    /// Each edit must make it so, for the search to end. Printing is dear, and so only breaks a tie.
    pub fn is_smaller_than(&self, other: &Case) -> bool {
        let length = |case: &Case| case.module.to_string().len();
        self.statements().cmp(&other.statements()).then_with(|| length(self).cmp(&length(other))).is_lt()
    }

    /// Whether neither is smaller, and they are tried in the same way.
    pub fn is_level_with(&self, other: &Case) -> bool {
        self.way == other.way && !self.is_smaller_than(other) && !other.is_smaller_than(self)
    }

    pub fn size(&self) -> String {
        format!("{} statement(s) and {} pass(es)", self.statements(), self.way.steps.len())
    }
}

pub fn pass_list(steps: &[Step]) -> String {
    steps.iter().map(Step::to_string).collect::<Vec<_>>().join(",")
}

fn option(name: &str, value: impl ToString) -> [String; 2] {
    [name.to_owned(), value.to_string()]
}

impl Way {
    /// The options that choose the passes, at -O0.
    pub fn pass_options(&self) -> Vec<String> {
        let passes = (!self.steps.is_empty()).then(|| option("--pass", pass_list(&self.steps)));
        let disabled = self.disabled.iter().map(|name| option("--disable-pass", name));
        let effort = (self.effort > 0).then(|| option("--effort", self.effort));
        passes.into_iter().chain(disabled).chain(effort).flatten().collect()
    }

    /// The other options of `check`. They come last.
    pub fn check_options(&self) -> Vec<String> {
        let Play { seed, stored_settings, frames, events, assets, arguments } = &self.play;
        let given = [
            self.backend.as_ref().map(|name| option("--backend", name)),
            seed.map(|seed| option("--seed", seed)),
            frames.map(|frames| option("--frames", frames)),
            events.as_ref().map(|path| option("--input", path.display())),
            assets.as_ref().map(|path| option("--assets", path.display())),
        ];
        let mut words: Vec<String> = given.into_iter().flatten().flatten().collect();
        words.extend(stored_settings.then(|| "--stored-settings".into()));
        words.extend(self.strict.then(|| "--strict".into()));
        words.extend(self.trusted.then(|| "--trust".into()));
        words.extend((!arguments.is_empty()).then(|| "--".into()));
        [words, arguments.clone()].concat()
    }
}
