//! `irtool run`: compiles a program, runs it until it ends or is stopped, and writes its state, statistics and pictures.

use std::io::{Seek, Write};
use std::rc::Rc;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use irtool_backends::Settings;
use irtool_frontends::{Pace, RunOptions};
use irtool_ir::Function;
use irtool_passes::{Counters, Tally};
use irtool_runtime::{Cause, CodeRange, Interrupter, Machine};
use serde_json::json;

use super::watch::Watcher;
use crate::console::program_output::ProgramOutput;
use crate::console::program_streams::ProgramStreams;
use crate::console::signals::{self, SIGINT};
use crate::console::watchdog::deadline;
use crate::failure::{Failure, INTERRUPTED};
use crate::files::{self, OutputPath};
use crate::options::Run;
use crate::{Finished, Pipeline, Toolchain, profile};

/// A limit that is meant to cut a run short is not meant for compiling it.
const LEAST_COMPILE_TIME: Duration = Duration::from_secs(10);
/// How long a run has to stop by itself, and to make its state and pictures.
const GRACE: Duration = Duration::from_secs(5);
/// `timeout` and `cargo run` deliver one signal twice, within this time.
const ECHO_TIME: Duration = Duration::from_millis(500);

pub fn run(toolchain: &Toolchain, arguments: &Run) -> Result<()> {
    let pipeline = Pipeline {
        trusts_external: arguments.trust,
        external_claims_hold: arguments.external_claims_hold,
        ..arguments.passes.pipeline(2)
    };
    let backend = arguments.backend.as_deref().unwrap_or(if arguments.trace { "interp" } else { "cranelift" });
    let backend = toolchain.validate(&pipeline).and_then(|()| toolchain.backend(backend)).map_err(Failure::Usage)?;
    if (arguments.trace && backend.needs_flat()) || (arguments.perf_map && !backend.needs_flat()) {
        return Err(Failure::Usage(anyhow!("--trace is for the interpreter, and --perf-map for native code")).into());
    }
    let mut watcher = Watcher::new(toolchain, &arguments.watch)?;
    let name = files::name_of(&arguments.input.file);

    let compiling = arguments.time_limit.map(|limit| limit.max(LEAST_COMPILE_TIME)).map(|limit| {
        deadline(
            limit,
            format!("{name}: still compiling after {} s, which is past the time limit", limit.as_secs_f64()),
        )
    });
    let (program, load_time) = timed(|| arguments.input.load_for(&arguments.passes, toolchain));
    let (mut program, source) = program?;
    let counting =
        arguments.profile_out.as_ref().map(|_| (Counters::add_to(&mut program.module), profile::fingerprint(&source)));
    let own_assets = program.trusted.then_some(source);
    program.trusted |= arguments.trust;
    let pace = match (arguments.deterministic, arguments.turbo) {
        (true, _) => Pace::Deterministic,
        (_, true) => Pace::Turbo,
        _ => Pace::RealTime,
    };
    let mut options = RunOptions {
        wants_state: arguments.state.is_some(),
        wants_picture: arguments.screenshot.is_some(),
        recording: arguments.record.as_ref().map(OutputPath::spool).transpose()?.map(Arc::new),
        ..arguments.play.run_options(&arguments.input, &program.module, pace, own_assets)?
    };
    if let Ok(host) = toolchain.host_of(&program.module) {
        host.tailor(&mut program.module, &options);
    }
    let code_map = arguments.perf_map || arguments.stats.is_some();
    let (settings, mut tally) = (Settings { code_map, trace: arguments.trace, ..pipeline.settings() }, None);
    watcher.show_progress();
    let (compiled, compile_time) = timed(|| {
        let mut module = toolchain.prepare(program, &pipeline, backend, &mut watcher)?;
        tally = (arguments.count_instructions && backend.needs_flat()).then(|| Tally::add_to(&mut module));
        watcher.progress.tell(format_args!("generating code with `{}`", backend.name()));
        toolchain.generate(Rc::new(module), backend, &settings)
    });
    let compiled = compiled.with_context(|| name.clone())?;
    drop(compiling);
    watcher.finish();
    arguments.max_memory.inspect(|limit| compiled.machine().set_memory_limit(limit.as_u64() as usize));
    if arguments.perf_map {
        write_perf_map(compiled.machine().code_map())?;
    }

    let stop = listen(compiled.machine().store().interrupter(), arguments.time_limit)?;
    let running = arguments.time_limit.map(|limit| {
        let reason = format!("{name}: still in one operation well past the time limit of {} s", limit.as_secs_f64());
        deadline(limit.saturating_add(GRACE), reason)
    });
    let reason = stop.clone();
    let has_input = !files::is_standard(&arguments.input.file);
    options.console = Some(Arc::new(ProgramStreams::new(has_input, move || reason.get().is_some())));
    let mut output = ProgramOutput::new(arguments.trace)?;
    let (mut counts, mut measures) = (None, Measures::default());
    let read_counts = |machine: &Machine| {
        measures = Measures {
            statements: machine.module().bodies.iter().map(Function::size).sum(),
            code_bytes: backend.needs_flat().then(|| own_code(machine.code_map())),
            instructions: tally.map(|tally| tally.read(machine.store())),
        };
        counts = counting.map(|(counters, program)| profile::write(counters.read(machine.store()), program));
    };
    let (finished, run_time) = timed(|| compiled.run_and_inspect(&options, &mut output, read_counts));
    drop(running);
    let flushed = output.finish();
    let finished = finished.with_context(|| name.clone())?;

    let outputs = [
        (&arguments.stats, Some(statistics(&finished, &measures, [load_time, compile_time, run_time]).into_bytes())),
        (&arguments.state, finished.state.map(String::into_bytes)),
        (&arguments.screenshot, finished.picture),
        (&arguments.profile_out, counts),
    ];
    // One that cannot be written does not cost the others.
    let mut written: Vec<Result<()>> =
        outputs.iter().filter_map(|(path, bytes)| Some(path.as_ref()?.write(bytes.as_ref()?))).collect();
    if let (true, Some(path), Some(mut spool)) = (finished.has_recorded, &arguments.record, options.recording) {
        written.push(spool.rewind().map_err(Into::into).and_then(|()| path.write_from(&*spool)));
    }
    written.into_iter().collect::<Result<()>>()?;
    match (finished.trap, stop.get()) {
        (Some(trap), _) if trap.cause() != Cause::Interruption => bail!("{name}: trap: {trap}"),
        (Some(_), Some(Stop::TimeLimit(limit))) => {
            bail!("{name}: still running at the time limit of {} s", limit.as_secs_f64())
        }
        (Some(_), Some(Stop::Signal)) => Err(Failure::Interrupted.into()),
        _ if finished.exit_status != 0 => flushed.and(Err(Failure::Exit(finished.exit_status).into())),
        _ => flushed,
    }
}

fn timed<R>(work: impl FnOnce() -> R) -> (R, Duration) {
    let start = Instant::now();
    (work(), start.elapsed())
}

/// Linux's perf looks for this file under this name, whatever the temporary folder is.
fn write_perf_map(ranges: &[CodeRange]) -> Result<()> {
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let lines: String =
        ranges.iter().map(|range| format!("{:x} {:x} {}\n", range.address, range.size, range.name)).collect();
    // One may be left from an earlier process with this id. It is removed, so that a link there is not followed.
    let _ = std::fs::remove_file(&path);
    std::fs::File::create_new(&path)
        .and_then(|mut file| file.write_all(lines.as_bytes()))
        .with_context(|| format!("cannot write {path}"))
}

pub(super) enum Stop {
    TimeLimit(Duration),
    Signal,
}

/// Lets a signal or the time limit stop the run. The result will hold whichever comes first.
pub(super) fn listen(interrupter: Interrupter, limit: Option<Duration>) -> Result<Arc<OnceLock<Stop>>> {
    let reason = Arc::new(OnceLock::new());
    let noted = reason.clone();
    let stop = move |why: Stop| {
        noted.get_or_init(|| why);
        interrupter.interrupt();
    };
    if let Some((limit, stop)) = limit.zip(Some(stop.clone())) {
        std::thread::spawn(move || {
            std::thread::sleep(limit);
            stop(Stop::TimeLimit(limit))
        });
    }
    let mut first_signal = None;
    let mut last_resort = None;
    signals::listen(move |signal| {
        stop(Stop::Signal);
        // A second signal gets out even of a write that is blocked.
        if first_signal.get_or_insert_with(Instant::now).elapsed() > ECHO_TIME {
            std::process::exit(INTERRUPTED.into());
        }
        // After `kill` or a hang-up, there may be nobody to send a second one.
        if signal != SIGINT {
            let reason = format!("the run has not stopped {} s after the signal", GRACE.as_secs());
            last_resort.get_or_insert_with(|| deadline(GRACE, reason));
        }
    })?;
    Ok(reason)
}

/// Without the stubs that a back end adds to every program.
fn own_code(ranges: &[CodeRange]) -> usize {
    ranges.iter().filter(|range| range.name.starts_with('@')).map(|range| range.size).sum()
}

#[derive(Default)]
struct Measures {
    statements: usize,
    code_bytes: Option<usize>,
    /// Those of native code, if it has counted them.
    instructions: Option<u64>,
}

fn statistics(finished: &Finished, measures: &Measures, times: [Duration; 3]) -> String {
    let [load, compile, run] = times.map(|time| time.as_nanos() as f64 / 1e6);
    let mut statistics = json!({
        "load_ms": load,
        "compile_ms": compile,
        "run_ms": run,
        "allocations": finished.allocations,
        "leaked": finished.leaked,
        "statements": measures.statements,
    });
    if finished.exit_status != 0 {
        statistics["exit_status"] = finished.exit_status.into();
    }
    measures.code_bytes.inspect(|&bytes| statistics["code_bytes"] = bytes.into());
    measures.instructions.inspect(|&count| statistics["instructions"] = count.into());
    if let Some(executed) = finished.executed {
        statistics["instructions"] = executed.instructions.into();
        statistics["calls"] = executed.calls.into();
        statistics["type_checks"] = executed.type_checks.into();
    }
    format!("{statistics:#}\n")
}
