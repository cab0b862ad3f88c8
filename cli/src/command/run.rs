//! `irtool run`.

use std::io::{BufWriter, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use irtool_frontends::{Pace, RunOptions};
use irtool_runtime::Interrupter;
use serde_json::json;

use super::arguments::Run;
use super::{Failure, load};
use crate::{Finished, Toolchain, files};

pub fn run(toolchain: &Toolchain, arguments: &Run) -> Result<()> {
    let pipeline = arguments.passes.pipeline(2);
    let backend =
        toolchain.check(&pipeline).and_then(|()| toolchain.backend(&arguments.backend)).map_err(Failure::Usage)?;
    let name = files::name_of(&arguments.input.file);

    let (program, load_time) = timed(|| load(toolchain, &arguments.input));
    let mut program = program?;
    program.trusted |= arguments.trust;
    let options = options(arguments)?;
    let (compiled, compile_time) = timed(|| toolchain.compile(program, &pipeline, backend));
    let compiled = compiled.with_context(|| name.clone())?;

    let timed_out = watch(compiled.interrupter(), arguments.time_limit)?;
    let stdout = std::io::stdout().lock();
    let mut output: Box<dyn Write> =
        if stdout.is_terminal() { Box::new(stdout) } else { Box::new(BufWriter::new(stdout)) };
    let (finished, run_time) = timed(|| compiled.run(&options, &mut output));
    let flushed = files::unless_closed(output.flush());
    drop(output);
    let finished = finished.with_context(|| name.clone())?;

    if let Some(path) = &arguments.stats {
        files::write(path, &statistics(&finished, [load_time, compile_time, run_time]))?;
    }
    if let Some((path, state)) = arguments.state.as_ref().zip(finished.state) {
        files::write(path, &state)?;
    }
    match (finished.trap, arguments.time_limit) {
        (Some(trap), _) => bail!("{name}: trap: {trap}"),
        (_, Some(limit)) if finished.interrupted && timed_out.load(Ordering::SeqCst) => {
            bail!("{name}: still running at the time limit of {} s", limit.as_secs_f64())
        }
        _ => flushed,
    }
}

fn timed<R>(work: impl FnOnce() -> R) -> (R, Duration) {
    let start = Instant::now();
    (work(), start.elapsed())
}

fn options(arguments: &Run) -> Result<RunOptions> {
    let beside = Some(arguments.input.file.with_extension("input.jsonl"))
        .filter(|path| arguments.deterministic && path.exists());
    Ok(RunOptions {
        arguments: arguments.arguments.clone(),
        pace: match (arguments.deterministic, arguments.turbo) {
            (true, _) => Pace::Deterministic,
            (_, true) => Pace::Turbo,
            _ => Pace::RealTime,
        },
        frames: arguments.frames,
        seed: arguments.seed,
        input: arguments.events.as_ref().or(beside.as_ref()).map(|path| files::read(path)).transpose()?,
        wants_state: arguments.state.is_some(),
    })
}

/// Lets Ctrl-C and the time limit stop the run. Gives a flag that says whether it was the limit.
fn watch(interrupter: Interrupter, limit: Option<Duration>) -> Result<Arc<AtomicBool>> {
    let timed_out = Arc::new(AtomicBool::new(false));
    if let Some(limit) = limit {
        let (interrupter, timed_out) = (interrupter.clone(), timed_out.clone());
        std::thread::spawn(move || {
            std::thread::sleep(limit);
            timed_out.store(true, Ordering::SeqCst);
            interrupter.interrupt();
        });
    }
    let mut asked = false;
    let on_ctrl_c = move || {
        // A second one gets out even of a write that is blocked.
        if std::mem::replace(&mut asked, true) {
            std::process::exit(130);
        }
        interrupter.interrupt();
    };
    ctrlc::set_handler(on_ctrl_c).context("cannot listen for Ctrl-C")?;
    Ok(timed_out)
}

fn statistics(finished: &Finished, times: [Duration; 3]) -> String {
    let [load, compile, run] = times.map(|time| time.as_nanos() as f64 / 1e6);
    let mut statistics = json!({
        "load_ms": load,
        "compile_ms": compile,
        "run_ms": run,
        "allocations": finished.allocations,
        "leaked": finished.leaked,
    });
    if let Some(executed) = finished.executed {
        statistics["instructions"] = executed.instructions.into();
        statistics["calls"] = executed.calls.into();
        statistics["type_checks"] = executed.type_checks.into();
    }
    format!("{statistics:#}\n")
}
