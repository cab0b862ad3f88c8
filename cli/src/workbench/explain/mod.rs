//! `irtool explain`: reports which values stay boxed or dynamically typed after the passes, and why, in the terms of
//! the source.
//!
//! [`survey`] gathers an [`Explanation`] from the optimised module, [`causes`] describes where each type comes from,
//! and [`text`] formats the result.

mod causes;
mod landmarks;
mod survey;
mod text;

use anyhow::{Context, Result};
use clap::Args;
use serde::Serialize;

use crate::console::terminal;
use crate::failure::Failure;
use crate::options::{Input, Passes};
use crate::{Toolchain, files};

/// They copy code for what is only likely, and a copy would hide what cannot be proved.
const BETS: [&str; 2] = ["speculate", "superblocks"];

#[derive(Args)]
pub struct Explain {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    passes: Passes,
    /// Print the explanation as JSON instead of text
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Explanation {
    /// The hottest first, as are the functions.
    loops: Vec<Loop>,
    functions: Vec<Routine>,
}

/// A loop, or a recursion.
#[derive(Serialize)]
struct Loop {
    at: Spot,
    /// By the profile.
    rounds: Option<u64>,
    /// How many loops that do not yield it is or lies in.
    depth: usize,
    unboxed: bool,
    /// Its variables that are not unboxed.
    variables: Vec<Variable>,
    allocations: Vec<Spot>,
    /// The functions that it still calls.
    calls: Vec<String>,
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

pub fn explain(toolchain: &Toolchain, arguments: &Explain) -> Result<()> {
    let mut pipeline = arguments.passes.pipeline(2);
    toolchain.validate(&pipeline).map_err(Failure::Usage)?;
    pipeline.disabled.extend(BETS.map(String::from));
    pipeline.passes.extend(["inline-primitives", "ssa", "types"].map(Into::into));

    let (mut program, outline) = super::load_with_outline(toolchain, &arguments.input, &arguments.passes)?;
    let landmarks = landmarks::Landmarks::of(&program.module, &outline);
    toolchain
        .optimise(&mut program.module, &pipeline, &mut ())
        .with_context(|| files::name_of(&arguments.input.file))?;
    let explanation = survey::survey(&program.module, &outline, &landmarks);
    match arguments.json {
        true => terminal::print(serde_json::to_string_pretty(&explanation)? + "\n"),
        false => terminal::show(&text::layout(&explanation)),
    }
}
