//! `irtool explain`: reports where a program spends its work, which calls of the runtime and which boxed values are left
//! there, and why, in the terms of the source.
//!
//! It compiles the program twice. [`run`] runs the code that `irtool run` would, with counters, and [`work`] attributes
//! the counts to the source. [`survey`] reads the types in a module that has no speculation in it, and [`causes`]
//! describes where each type comes from. [`ranking`] joins the two, and [`text`] formats the result.

mod causes;
mod costs;
mod landmarks;
mod marks;
mod names;
mod ranking;
mod run;
mod sizes;
mod survey;
mod text;
mod work;

use anyhow::{Context, Result};
use clap::Args;
use landmarks::Landmarks;
use marks::Marks;
use names::Names;
use run::RunFlags;
use serde::Serialize;

use crate::console::terminal;
use crate::failure::Failure;
use crate::options::{Input, Passes};
use crate::{Toolchain, files};

/// They copy code for what is only likely, and a copy would hide what cannot be proved.
const SPECULATIVE_PASSES: [&str; 2] = ["speculate", "superblocks"];

#[derive(Args)]
pub struct Explain {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    passes: Passes,
    /// Print the explanation as JSON instead of text
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    run: RunFlags,
}

#[derive(Serialize)]
struct Explanation {
    ranked_by: Ranking,
    /// None if the run was skipped.
    run: Option<RunSummary>,
    /// The hottest first, as are the functions.
    loops: Vec<Hotspot>,
    /// The functions that do not recurse, and that do a noticeable part of the work outside their loops.
    hot_functions: Vec<Hotspot>,
    functions: Vec<Routine>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Ranking {
    Run,
    Profile,
    Depth,
}

#[derive(Serialize)]
struct RunSummary {
    ending: Ending,
    /// That of the trap, or the reason why the run did not start.
    message: Option<String>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum Ending {
    Finished,
    Fuel,
    TimeLimit,
    Trap,
    NotStarted,
}

/// A loop without the loops inside it, or a function without its loops.
#[derive(Serialize)]
struct Hotspot {
    at: Spot,
    /// Its part of all the work, from 0 to 1.
    share: Option<f64>,
    /// Its iterations, by the profile.
    rounds: Option<u64>,
    /// How many loops that do not yield it is or lies in.
    depth: usize,
    unboxed: bool,
    /// Its variables that are not unboxed.
    variables: Vec<Variable>,
    allocations: Vec<Spot>,
    /// The functions that it still calls.
    calls: Vec<String>,
    /// The costliest first.
    runtime_calls: Vec<RuntimeCall>,
}

/// The calls that one line has made of one extern, or of one function of the runtime.
#[derive(Serialize)]
struct RuntimeCall {
    name: String,
    kind: CalleeKind,
    /// The IR operation whose code makes the call.
    operation: &'static str,
    /// From the operation table, if the function does the work of that operation.
    meaning: Option<&'static str>,
    count: u64,
    /// Whether the count is a proportion of that of a function which has several callers.
    estimated: bool,
    share: Option<f64>,
    at: Option<Spot>,
    /// The source's word for the block, operator or built-in function that causes it.
    block: Option<String>,
    /// What it converts.
    operand: Option<String>,
    /// The mean length of the list that it is given, and that of the longest text.
    list_length: Option<u64>,
    text_length: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
enum CalleeKind {
    /// The part of an operation that is not inline code.
    Runtime,
    /// An extern with a body of its own.
    Extern,
    /// An extern that the host runs.
    Host,
}

/// A function or a script.
#[derive(Serialize)]
struct Routine {
    name: String,
    variables: Vec<Variable>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
struct Spot {
    function: String,
    /// If the source's lines have numbers.
    line: Option<usize>,
    text: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Held {
    /// In a box that is tested at each use.
    Dynamic,
    /// Known to be text, which is counted.
    Boxed,
    Unboxed,
}

#[derive(Clone, Serialize)]
struct Variable {
    name: String,
    #[serde(rename = "type")]
    typ: String,
    ir_type: String,
    held: Held,
    likely_number: bool,
    causes: Vec<Cause>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
struct Cause {
    message: String,
    at: Option<Spot>,
    mend: Option<String>,
}

/// A part of a whole, to four decimals.
fn share(part: f64, whole: f64) -> f64 {
    (part / whole * 1e4).round() / 1e4
}

pub fn explain(toolchain: &Toolchain, arguments: &Explain) -> Result<()> {
    let Explain { input, passes, run: flags, json } = arguments;
    let pipeline = passes.pipeline(2);
    toolchain.validate(&pipeline).map_err(Failure::Usage)?;
    let name = files::name_of(&input.file);
    let (mut program, source, outline) = super::load_with_outline(toolchain, input, passes)?;
    let options = (!flags.no_run).then(|| flags.options(input, &program, source)).transpose()?;
    let landmarks = Landmarks::of(&program.module, &outline);

    let mut proving = pipeline.clone();
    proving.disabled.extend(SPECULATIVE_PASSES.map(String::from));
    proving.passes.extend(["inline-primitives", "ssa", "types"].map(Into::into));
    let mut module = program.module.clone();
    toolchain.optimise(&mut module, &proving, &mut ()).with_context(|| name.clone())?;
    let names = Names { module: &module, outline: &outline, landmarks: &landmarks };
    let findings = survey::survey(names);

    let marks = Marks::add_to(&mut program.module, &outline, &landmarks);
    let (work, run) = match options.map(|options| flags.run(toolchain, program, &pipeline, &options)) {
        None => (None, None),
        Some(Ok((counts, summary))) => {
            let externs = toolchain.externs_for(&counts.module);
            (Some(work::attribute(Names { module: &counts.module, ..names }, &marks, &counts, &externs)), Some(summary))
        }
        Some(Err(error)) if flags.has_input() => return Err(error.context(name)),
        // A module with no entry point, or one that needs arguments, still has types to explain.
        Some(Err(error)) => {
            (None, Some(RunSummary { ending: Ending::NotStarted, message: Some(format!("{error:#}")) }))
        }
    };
    let explanation = ranking::rank(findings, work, run);
    match json {
        true => terminal::print(serde_json::to_string_pretty(&explanation)? + "\n"),
        false => terminal::show(&text::layout(&explanation)),
    }
}
