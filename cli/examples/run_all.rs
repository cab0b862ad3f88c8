//! Runs many programs in one process and on the system's allocator, for `scripts/valgrind`: `run_all BACKEND FILE...`

use std::path::Path;

use irtool::anyhow::{Context, Result};
use irtool::frontends::{Pace, RunOptions, Source};
use irtool::{Pipeline, Toolchain};

fn main() -> Result<()> {
    let (toolchain, mut words) = (Toolchain::default(), std::env::args().skip(1));
    let backend = toolchain.backend(&words.next().context("name a back end")?)?;
    for name in words {
        let source = Source::read(&name)?;
        let arguments = std::fs::read_to_string(Path::new(&name).with_extension("args")).unwrap_or_default();
        let compiled = toolchain.compile(toolchain.load(&source, None)?, &Pipeline::level(2), backend)?;
        let arguments = arguments.lines().map(str::to_owned).collect();
        let options =
            RunOptions { arguments, pace: Pace::Deterministic, assets: Some(source), ..RunOptions::default() };
        let finished = compiled.run(&options, &mut std::io::sink()).with_context(|| name.clone())?;
        println!("{name} on {}: {}", backend.name(), if finished.trap.is_some() { "trapped" } else { "ended" });
    }
    Ok(())
}
