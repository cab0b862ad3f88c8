//! The commands for studying a compiler: `fuzz`, `reduce`, `prove`, `explain`, `report` and `eval`.

mod eval;
mod explain;
mod fuzz;
mod prove;
mod reduce;
mod report;

use anyhow::{Context, Result};
pub use eval::{Eval, eval};
pub use explain::{Explain, explain};
pub use fuzz::{Fuzz, fuzz};
use irtool_frontends::{Outline, Source};
pub use prove::{Prove, prove};
pub use reduce::{Reduce, Trial, reduce, trial};
pub use report::{Report, report};

use crate::console::terminal::tell;
use crate::options::{Input, Passes};
use crate::{Program, Toolchain};

fn load_with_outline(toolchain: &Toolchain, input: &Input, passes: &Passes) -> Result<(Program, Source, Outline)> {
    let (program, source) = input.load_for(passes, toolchain)?;
    let frontend = input.chosen_frontend(toolchain)?.unwrap_or_else(|| toolchain.reader_of(&source));
    let outline = frontend.outline(&source, &program.module).with_context(|| source.name.clone())?;
    if let Some(warning) = &outline.warning {
        tell(format_args!("warning: {}: {warning}", source.name));
    }
    Ok((program, source, outline))
}

/// 1234567 as 1,234,567.
fn grouped(number: u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}
