//! The commands for studying a compiler. `docs/workbench.md` describes them.

mod child;
mod eval;
mod explain;
mod reduce;
mod report;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
pub use eval::{Eval, eval};
pub use explain::{Explain, explain};
use irtool_frontends::Outline;
pub use reduce::{Reduce, Trial, reduce, trial};
pub use report::{Report, report};

use crate::command::arguments::{Input, Passes};
use crate::command::{Failure, load_for};
use crate::{Program, Toolchain, files};

fn load_with_outline(toolchain: &Toolchain, input: &Input, passes: &Passes) -> Result<(Program, Outline)> {
    let (program, source) = load_for(passes, toolchain, input)?;
    let frontend = input.from.as_ref().map_or(Ok(toolchain.reader_of(&source)), |name| toolchain.frontend(name))?;
    let outline = frontend.outline(&source, &program.module).context(source.name)?;
    Ok((program, outline))
}

/// Refuses, before any work is done, an output that cannot be written or that would replace an input.
fn check_output<'a>(output: &Path, mut inputs: impl Iterator<Item = &'a PathBuf>) -> Result<()> {
    if inputs.any(|input| files::are_same(input, output) || files::are_same(&input.join("project.json"), output)) {
        return Err(Failure::Usage(anyhow!("{} is an input, which would be lost", output.display())).into());
    }
    files::can_write(output)
}

/// 1234567 as 1,234,567.
fn grouped(number: u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}
