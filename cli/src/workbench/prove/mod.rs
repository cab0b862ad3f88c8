//! `irtool prove`: translation validation with an SMT solver. `docs/prove.md` says what a proof covers.
//!
//! | Step | Module |
//! | --- | --- |
//! | Match the names of two modules | [`pair`] |
//! | Run both versions on awkward values, and later on the solver's counterexample | [`samples`], [`replay`] |
//! | Turn each version into formulas, from those of [`irtool_runtime::formulas`] | [`execute`], [`statements`] |
//! | Ask Z3 for inputs on which the formulas differ | [`trace`], [`solver`] |
//! | Take those steps for each function, or for each rewrite rule | [`functions`], [`rules`] |

mod execute;
mod functions;
mod memory;
mod pair;
mod replay;
mod rules;
mod samples;
mod snapshot;
mod solver;
mod statements;
#[cfg(test)]
mod tests;
mod trace;
mod verdict;

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use irtool_ir::Module;
use irtool_passes::rules::Rules;
use irtool_passes::utils::untrack;
use pair::{Pair, Side};
use solver::Solver;
use verdict::Tally;

use crate::console::progress::Progress;
use crate::console::terminal::tell;
use crate::failure::Failure;
use crate::files::{self, InputPath, programs};
use crate::options::{Input, Steps};
use crate::{Pipeline, Toolchain};

const UNCONFIRMED: &str =
    "the solver's counterexample relies on what is not modelled exactly, and a run does not confirm it";

#[derive(Args)]
pub struct Prove {
    /// Two programs to compare, or files of rewrite rules (.rules), or with --pass any programs and folders to search for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<InputPath>,
    /// Compare each program with what these passes make of it, as in `--pass a --pass b` or `--passes 'a,b<key=value>'`
    #[arg(long = "pass", visible_alias = "passes", value_name = "PASSES", value_parser = Steps::parse)]
    passes: Vec<Steps>,
    /// Read the programs with this front end, whatever their extension is
    #[arg(long, value_name = "NAME")]
    from: Option<String>,
    /// Fail if anything is undecided
    #[arg(long)]
    strict: bool,
    /// Follow each nest of loops, and each recursion, this many times
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u32).range(..=10_000))]
    unroll: u32,
    /// Let each query take this many million steps of the solver
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..=4_000))]
    effort: u32,
    /// Run on this many choices of awkward values before asking the solver
    #[arg(long, value_name = "N", default_value_t = 128)]
    samples: usize,
    /// The Z3 program to run
    #[arg(long, value_name = "PROGRAM", default_value = "z3")]
    solver: String,
}

struct Prover<'a> {
    solver: Solver<'a>,
    unroll: u32,
    samples: usize,
}

pub fn prove(toolchain: &Toolchain, arguments: &Prove) -> Result<()> {
    let Prove { paths, passes, .. } = arguments;
    let pipeline = Pipeline { passes: Steps::concat(passes), verify_each: true, ..Pipeline::default() };
    toolchain.validate(&pipeline)?;
    let is_rules = |path: &InputPath| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("rules"));
    let has_rules = paths.iter().any(is_rules);
    let is_well_formed = match (has_rules, passes.is_empty()) {
        (true, has_no_pass) => has_no_pass && paths.iter().all(is_rules),
        (false, has_no_pass) => !has_no_pass || paths.len() == 2,
    };
    if !is_well_formed {
        let forms = "give two programs, or programs and --pass, or only files of rules, whose names end in .rules";
        return Err(Failure::Usage(anyhow!(forms)).into());
    }

    let program = OsString::from(&arguments.solver);
    let solver = Solver::new(&program, arguments.effort)?;
    let prover = Prover { solver, unroll: arguments.unroll, samples: arguments.samples };
    let mut session = Session { toolchain, arguments, prover, tally: Tally::default() };
    // Each run of the interpreter would otherwise allocate a stack of its own.
    irtool_runtime::on_large_stack(|| match (has_rules, passes.is_empty()) {
        (true, _) => paths.iter().try_for_each(|path| session.prove_rules(path)),
        (false, true) => session.compare_files(&paths[0], &paths[1]),
        (false, false) => session.validate(&pipeline),
    })??;
    session.tally.finish(arguments.strict, if has_rules { "rule(s)" } else { "function(s)" })
}

struct Session<'a> {
    toolchain: &'a Toolchain,
    arguments: &'a Prove,
    prover: Prover<'a>,
    tally: Tally,
}

impl Session<'_> {
    fn prove_rules(&mut self, path: &Path) -> Result<()> {
        let source = files::read(path)?;
        let name = &source.name;
        let rules =
            Rules::parse(source.text().with_context(|| name.clone())?).map_err(|error| anyhow!("{name}:{error}"))?;
        ensure!(!rules.all().is_empty(), "{name}: the file has no rule");
        let prefix = if self.arguments.paths.len() > 1 { format!("{name}: ") } else { String::new() };
        for rule in rules.all() {
            let progress = Progress::on_terminal();
            progress.tell(format_args!("proving {}", rule.name));
            let verdict = self.prover.prove_rule(rule)?;
            drop(progress);
            self.tally.report(format_args!("{prefix}{}", rule.name), &verdict)?;
        }
        Ok(())
    }

    fn compare_files(&mut self, first: &Path, second: &Path) -> Result<()> {
        let pair = Pair { before: self.side(self.load(first)?), after: self.side(self.load(second)?) };
        let symbols = &pair.before.module.symbols;
        let mut names = pair.before.module.bodies.iter().map(|function| &symbols.funcs[function.id].name);
        ensure!(
            names.any(|name| pair.after.function_named(name).is_some()),
            "{} and {} have no function of the same name",
            files::name_of(first),
            files::name_of(second)
        );
        self.compare(&pair, "")
    }

    /// Compares each program with what the pipeline makes of it.
    fn validate(&mut self, pipeline: &Pipeline) -> Result<()> {
        let mut paths = Vec::new();
        for root in &self.arguments.paths {
            let found = if programs::is_collection(root) {
                programs::search(self.toolchain, root)?
            } else {
                vec![root.to_path_buf()]
            };
            ensure!(!found.is_empty(), "there is no program in {}", root.display());
            paths.extend(found);
        }
        for path in &paths {
            let name = files::name_of(path);
            let before = self.load(path)?;
            let mut after = before.clone();
            self.toolchain.optimise(&mut after, pipeline, &mut ()).with_context(|| name.clone())?;
            // A pass may add nested functions too.
            self.lower_nesting(&mut after, &name)?;
            let pair = Pair { before: self.side(before), after: self.side(after) };
            self.compare(&pair, &if paths.len() > 1 { format!("{name}: ") } else { String::new() })?;
        }
        Ok(())
    }

    fn load(&self, path: &Path) -> Result<Module> {
        let input = Input { file: InputPath(path.to_owned()), from: self.arguments.from.clone() };
        let (program, source) = input.load(self.toolchain)?;
        let mut module = program.module;
        self.lower_nesting(&mut module, &source.name)?;
        Ok(module)
    }

    fn lower_nesting(&self, module: &mut Module, name: &str) -> Result<()> {
        if module.has_nesting() {
            tell(format_args!(
                "note: {name}: the pass `closures` lowers its nested functions first, and is not checked"
            ));
            let pipeline = Pipeline { passes: vec!["closures".into()], ..Pipeline::default() };
            self.toolchain.optimise(module, &pipeline, &mut ()).with_context(|| name.to_owned())?;
        }
        Ok(())
    }

    fn side(&self, mut module: Module) -> Side {
        untrack(&mut module);
        let externs = replay::offers(&module, &self.toolchain.externs_for(&module));
        Side::new(module, externs)
    }

    fn compare(&mut self, pair: &Pair, prefix: &str) -> Result<()> {
        let progress = Progress::on_terminal();
        let findings =
            self.prover.compare_modules(pair, &|name| progress.tell(format_args!("proving {prefix}{name}")))?;
        drop(progress);
        findings
            .iter()
            .try_for_each(|finding| self.tally.report(format_args!("{prefix}{}", finding.subject), &finding.verdict))
    }
}
