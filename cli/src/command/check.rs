//! `irtool check`: looks for a miscompilation in one program, or in each program of a folder.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::Args;

use crate::Toolchain;
use crate::console::child;
use crate::console::progress::Progress;
use crate::console::terminal::{self, inert, tell};
use crate::files::programs::{self, FoundProgram};
use crate::files::{self, InputPath};
use crate::options::{CheckFlags, CheckRequest, Input};

const DEFAULT_LEVEL: u8 = 2;

#[derive(Args)]
pub struct Check {
    /// One program (- for standard input), or several programs and folders to search for them. Each of several takes its arguments from NAME.args, or from an `ARGS:` comment
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<InputPath>,
    /// Read the programs with this front end, whatever their extension is
    #[arg(long, value_name = "NAME")]
    from: Option<String>,
    /// Check only this one of the programs. The command gives this to its child processes
    #[arg(long, hide = true, value_name = "PATH")]
    only: Option<InputPath>,
    #[command(flatten)]
    flags: CheckFlags,
}

pub fn check(toolchain: &Toolchain, arguments: Check) -> Result<()> {
    let Check { paths, from, only, mut flags } = arguments;
    match (only, paths.as_slice()) {
        (Some(file), _) => {
            if flags.play.arguments.is_empty() {
                flags.play.arguments = programs::arguments_of(&file)?;
            }
            check_one(toolchain, &Input { file, from }, &flags)
        }
        (None, [file]) if !programs::is_collection(file) => {
            check_one(toolchain, &Input { file: file.clone(), from }, &flags)
        }
        (None, _) => {
            flags.validate(toolchain, DEFAULT_LEVEL)?;
            check_each(&programs::find(toolchain, &paths)?)
        }
    }
}

fn check_one(toolchain: &Toolchain, input: &Input, flags: &CheckFlags) -> Result<()> {
    let CheckRequest { program, pipeline, options } = CheckRequest::of(toolchain, input, flags, DEFAULT_LEVEL)?;
    let name = files::name_of(&input.file);
    let progress = Progress::on_terminal();
    progress.tell(format_args!("running the input"));
    let announce = |step: &str| progress.tell(format_args!("checking `{step}`"));
    let verdict = toolchain.check_aloud(program, &pipeline, &options, &announce).with_context(|| name.clone())?;
    drop(progress);
    if verdict.culprit.is_some() {
        bail!("{name}: {verdict}");
    }
    terminal::print(format!("{verdict}\n"))
}

/// Each program gets a process of its own, so that a pass or back end that crashes on one does not hide the rest.
fn check_each(programs: &[FoundProgram]) -> Result<()> {
    child::listen_for_signals()?;
    let mut failures = 0;
    for (number, program) in (1..).zip(programs) {
        let progress = Progress::on_terminal();
        progress.tell(format_args!("{number} of {}: {}", programs.len(), program.name));
        let mut only = OsString::from("--only=");
        only.push(&program.path);
        // The first two words are the binary and `check`.
        let own_arguments = std::env::args_os().skip(2);
        let ended = child::run(child::own_command("check")?.arg(only).args(own_arguments), Duration::MAX)?;
        drop(progress);

        let path = inert(program.path.display());
        if !ended.errors.start.is_empty() {
            tell(ended.errors.start.trim_end());
        }
        if let Some(status) = ended.status.filter(|status| !matches!(status.code(), Some(0..=2))) {
            tell(format_args!("error: {path}: the check crashes ({status})"));
        }
        for line in ended.output.start.lines() {
            terminal::print(format!("{path}: {line}\n"))?;
        }
        failures += usize::from(!ended.succeeded());
    }
    if failures > 0 {
        bail!("{failures} of {} programs failed the check", programs.len());
    }
    Ok(())
}
