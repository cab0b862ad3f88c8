//! Runs one golden test, for `irtool test` and for the functions of [`super`].

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use irtool_frontends::{Pace, RunOptions, Source, run_wast};
use irtool_ir::{Diagnostic, Diagnostics, text};

use super::calls::Call;
use super::directives::{self, Directive};
use super::golden_files::{self, Mode, expected_path, snapshot_path};
use super::patterns::{self, Pattern};
use super::ways::Way;
use crate::files::{self, InputPath, programs};
use crate::options::{CheckRequest, Input};
use crate::{Pipeline, Program, Toolchain};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Directives say which passes to run, and what must hold.
    Passes,
    /// A program prints `NAME.expected`.
    Output,
    /// A file is refused with the errors in `NAME.snap`.
    Errors,
    /// A WebAssembly script makes its own assertions.
    Script,
}

pub fn is_script(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("wast"))
}

impl Kind {
    /// None for a program that is not a test.
    pub fn of(path: &Path) -> Result<Option<Kind>> {
        let source = read(path)?;
        Ok(if is_script(path) {
            Some(Kind::Script)
        } else if directives::all(&text_of(&source)).iter().any(Directive::is_known) {
            Some(Kind::Passes)
        } else if expected_path(path).exists() {
            Some(Kind::Output)
        } else {
            snapshot_path(path).exists().then_some(Kind::Errors)
        })
    }
}

pub enum Event<'a> {
    /// A step is about to start, so it is to blame if the test crashes or hangs.
    Starting(&'a str),
    Blessed(&'a Path),
}

pub struct Harness<'a> {
    pub toolchain: &'a Toolchain,
    /// The one back end to run on, if not all.
    pub backend: Option<&'a str>,
    /// The one level to run at, if not 0 and 2.
    pub level: Option<u8>,
    pub mode: Mode,
    pub listener: &'a dyn Fn(Event<'_>),
}

/// A program at one stage of its test.
struct Version<'a> {
    program: &'a Program,
    /// How a message names the stage, such as "after the passes, ".
    stage: &'static str,
}

impl Harness<'_> {
    pub fn test(&self, path: &Path, kind: Kind) -> Result<()> {
        match kind {
            Kind::Passes => self.test_passes(path),
            Kind::Output => self.test_output(path),
            Kind::Errors => self.test_errors(path).map(drop),
            Kind::Script => self.test_script(path),
        }
    }

    pub fn test_passes(&self, path: &Path) -> Result<()> {
        let source = read(path)?;
        let text = text_of(&source);
        let all = directives::all(&text);
        if let Some((directive, meant)) = all.iter().find_map(|directive| Some((directive, directive.misspells()?))) {
            bail!("{}: this directive is spelled `{meant}:`", directive.place());
        }
        let named = |name: &'static str| all.iter().filter(move |directive| directive.name == name);
        let mut patterns = Vec::new();
        for &directive in all.iter().filter(|directive| directive.is_pattern()) {
            patterns.push(Pattern::parse(directive).with_context(|| directive.place())?);
        }
        let has_output = expected_path(path).exists();
        let checks_behaviour = has_output || named("run").chain(named("check")).next().is_some();
        ensure!(checks_behaviour || !patterns.is_empty(), "it has no `run:`, `check:` or `CHECK:` line");

        let before = Program { trusted: true, ..load(self.toolchain, &source)? };
        let passes = named("opt").map(|directive| directive.text).collect::<Vec<_>>().join(" ");
        let pipeline = self.pipeline(path, &passes).context("the `opt:` line")?;
        for check in named("check") {
            self.step(&check.place(), || self.check(path, &format!("{passes} {}", check.text)))?;
        }
        (self.listener)(Event::Starting("the passes"));
        let mut module = before.module.clone();
        self.toolchain.optimise(&mut module, &pipeline, &mut ())?;
        let printed = module.to_string();
        let after = Program { module: text::parse(&printed).context("the printed IR does not parse")?, trusted: true };
        ensure!(after.module.to_string() == printed, "the printed IR does not parse back to itself");

        // Behaviour is checked first, so that a miscompilation is never blessed.
        let versions = [
            Version { program: &before, stage: "before the passes, " },
            Version { program: &after, stage: "after the passes, " },
        ];
        named("run").try_for_each(|run| self.check_run(run, &versions))?;
        patterns::match_all(&patterns, &printed)?;
        if has_output {
            // Text IR leaves out the source lines that a trap's backtrace names.
            let after = Program { module, trusted: true };
            let [before, _] = versions;
            self.check_output(path, &source, &[before, Version { program: &after, stage: "after the passes, " }])?;
        }
        if patterns.is_empty() || snapshot_path(path).exists() {
            self.note(golden_files::match_snapshot(path, &printed, self.mode)?);
        }
        Ok(())
    }

    pub fn test_output(&self, path: &Path) -> Result<()> {
        let source = read(path)?;
        let program = load(self.toolchain, &source)?;
        self.check_output(path, &source, &[Version { program: &program, stage: "" }])
    }

    pub fn test_errors(&self, path: &Path) -> Result<Vec<Diagnostic>> {
        let source = read(path)?;
        let Err(error) = self.toolchain.load(&source, None) else {
            bail!("it is not refused, though a test with a snapshot and no directive must be")
        };
        self.note(golden_files::match_snapshot(path, &render(&error, &source), self.mode)?);
        Ok(error.downcast().map(|Diagnostics(errors)| errors).unwrap_or_default())
    }

    pub fn test_script(&self, path: &Path) -> Result<()> {
        let source = read(path)?;
        for way in self.ways() {
            let compile = |module| Ok(way.try_compile(&Program { module, trusted: true })?.machine().clone());
            let run = || run_wast(source.text()?, &compile).map_err(|error| anyhow!(render(&error, &source)));
            self.step(&format!("with `{way}`"), run)?;
        }
        Ok(())
    }

    fn step<T>(&self, name: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        (self.listener)(Event::Starting(name));
        work().with_context(|| name.to_owned())
    }

    fn note(&self, blessed: Option<PathBuf>) {
        blessed.inspect(|path| (self.listener)(Event::Blessed(path)));
    }

    fn ways(&self) -> Vec<Way<'_>> {
        let mut ways = match self.level {
            Some(level) => Way::at_levels(self.toolchain, &[level]),
            None => Way::all(self.toolchain),
        };
        ways.retain(|way| self.backend.is_none_or(|name| name == way.backend));
        ways
    }

    fn pipeline(&self, path: &Path, options: &str) -> Result<Pipeline> {
        let mut pipeline = directives::check_flags(path, options)?.passes.pipeline(0);
        pipeline.passes.iter_mut().try_for_each(|step| directives::resolve_files(path, step))?;
        self.toolchain.validate(&pipeline)?;
        Ok(Pipeline { verify_each: true, ..pipeline })
    }

    fn check(&self, path: &Path, options: &str) -> Result<()> {
        let mut flags = directives::check_flags(path, options)?;
        flags.backend = flags.backend.or(self.backend.map(String::from));
        let input = Input { file: InputPath(path.to_owned()), from: None };
        let request = CheckRequest::of(self.toolchain, &input, &flags, 0)?;
        let verdict = self.toolchain.check(request.program, &self.pipeline(path, options)?, &request.options)?;
        ensure!(verdict.culprit.is_none() && verdict.inconclusive.is_empty(), "{verdict}");
        Ok(())
    }

    fn check_run(&self, run: &Directive<'_>, versions: &[Version<'_>]) -> Result<()> {
        let call = Call::parse(run.text);
        ensure!(
            call.is_some() || run.text == "nothing",
            "{}: this is neither `@f(ARGUMENTS) == RESULT`, `@f(ARGUMENTS) traps` nor `nothing`",
            run.place()
        );
        let mut first = None;
        for way in self.ways() {
            for Version { program, stage } in versions {
                self.step(&format!("{}: {stage}with `{way}`", run.place()), || {
                    let Some(call) = &call else { return way.try_compile(program).map(drop) };
                    let observed = call.check(program, &way)?;
                    first.iter().try_for_each(|first| observed.ensure_same_as(first))?;
                    first.get_or_insert(observed);
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    /// All runs must agree before their output is compared with the golden file, or blessed.
    fn check_output(&self, path: &Path, source: &Source, versions: &[Version<'_>]) -> Result<()> {
        let input =
            [crate::files::events_path(path), crate::files::stdin_path(path)].into_iter().find(|input| input.exists());
        let options = RunOptions {
            arguments: programs::arguments_of(path)?,
            pace: Pace::Deterministic,
            input: input.as_deref().map(files::read).transpose()?,
            assets: Some(source.clone()),
            ..RunOptions::default()
        };
        let mut first = None;
        for way in self.ways() {
            for Version { program, stage } in versions {
                let name = format!("{stage}with `{way}`");
                let (mut output, ending) = self.step(&name, || way.try_run(program, &options))?;
                // How deep an endless recursion gets depends on the back end.
                output
                    .extend(ending.trap.map(|trap| format!("trap: {}\n", trap.split("\n  and ").next().unwrap_or(""))));
                if ending.exit_status != 0 {
                    output += &format!("exit status: {}\n", ending.exit_status);
                }
                let (first_name, first_output) = first.get_or_insert_with(|| (name.clone(), output.clone()));
                if output != *first_output {
                    let difference = golden_files::difference(first_output, &output);
                    bail!("the output {name} differs from that {first_name}\n{difference}");
                }
            }
        }
        let (_, output) = first.context("there is no back end to run it on")?;
        self.note(golden_files::match_expected(path, &output, self.mode)?);
        Ok(())
    }
}

/// Gives the file its bare name, so that messages are the same wherever it lies.
pub fn read(path: &Path) -> Result<Source> {
    Ok(Source { name: path.file_name().unwrap_or_default().to_string_lossy().into(), ..files::read(path)? })
}

pub fn load(toolchain: &Toolchain, source: &Source) -> Result<Program> {
    toolchain.load(source, None).map_err(|error| anyhow!("it is refused\n{}", render(&error, source)))
}

/// A test that was saved in another encoding keeps its directives, so that it fails and is not passed over.
fn text_of(source: &Source) -> String {
    String::from_utf8_lossy(&source.bytes).replace('\0', "")
}

fn render(error: &anyhow::Error, source: &Source) -> String {
    match error.downcast_ref::<Diagnostics>() {
        Some(errors) => errors.render(&source.name, source.text().unwrap_or_default()),
        None => format!("{error:#}"),
    }
}
