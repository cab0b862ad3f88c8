//! Runs a compiled program until it ends or is stopped, and writes its state, statistics and pictures.

use std::io::{Seek, Write};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use irtool_hosts::{Compiled, Finished, RunOptions};
use irtool_runtime::{Cause, CodeRange, Interrupter, Machine};
use serde_json::json;

use crate::console::program_streams::ProgramStreams;
use crate::console::signals::{self, SIGINT};
use crate::console::terminal::{tell, unless_closed};
use crate::console::watchdog::deadline;
use crate::failure::{Failure, INTERRUPTED};
use crate::files::OutputPath;
use crate::options::RunFlags;

/// How long a run has to stop by itself, and to make its state and pictures.
const GRACE: Duration = Duration::from_secs(5);
/// `timeout` and `cargo run` deliver one signal twice, within this time.
const ECHO_TIME: Duration = Duration::from_millis(500);

pub struct Supervisor<'a> {
    /// What messages call the program.
    pub name: &'a str,
    pub flags: &'a RunFlags,
    /// Where to write what the user has done, if the run records that.
    pub input_record: &'a Option<OutputPath>,
    /// Whether standard input is left for the program to read.
    pub has_input: bool,
    pub load_time: Duration,
    pub compile_time: Duration,
}

/// What only the compiler can read from a machine after its run.
#[derive(Default)]
pub struct Extras {
    pub statistics: Vec<(&'static str, u64)>,
    pub files: Vec<(OutputPath, Vec<u8>)>,
}

impl Supervisor<'_> {
    pub fn run(
        &self,
        compiled: Compiled,
        mut options: RunOptions,
        output: &mut dyn Write,
        inspect: impl FnOnce(&Machine) -> Extras,
    ) -> Result<()> {
        let &Supervisor { name, flags, .. } = self;
        flags.max_memory.inspect(|limit| compiled.machine().set_memory_limit(limit.as_u64() as usize));
        if flags.perf_map {
            write_perf_map(compiled.machine().code_map())?;
        }
        let stop = listen(compiled.machine().store().interrupter(), flags.time_limit)?;
        let running = flags.time_limit.map(|limit| {
            let reason =
                format!("{name}: still in one operation well past the time limit of {} s", limit.as_secs_f64());
            deadline(limit.saturating_add(GRACE), reason)
        });
        let reason = stop.clone();
        options.console = Some(Arc::new(ProgramStreams::new(self.has_input, move || reason.get().is_some())));

        let mut extras = Extras::default();
        let (finished, run_time) =
            timed(|| compiled.run_and_inspect(&options, output, |machine| extras = inspect(machine)));
        drop(running);
        let flushed = unless_closed(output.flush());
        let finished = finished.with_context(|| name.to_owned())?;
        self.write_results(&finished, &extras, options, run_time)?;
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

    /// A file that cannot be written does not cost the others.
    fn write_results(
        &self,
        finished: &Finished,
        extras: &Extras,
        options: RunOptions,
        run_time: Duration,
    ) -> Result<()> {
        let statistics = self.statistics(finished, extras, run_time);
        let results = [
            (&self.flags.stats, Some(statistics.as_bytes())),
            (&self.flags.state, finished.state.as_ref().map(String::as_bytes)),
            (&self.flags.screenshot, finished.picture.as_deref()),
            (self.input_record, finished.recorded_input.as_ref().map(String::as_bytes)),
        ];
        let replay = self.input_record.as_ref().map(|path| replay_options(path, &options));
        let mut written: Vec<Result<()>> =
            results.into_iter().filter_map(|(path, bytes)| Some(path.as_ref()?.write(bytes?))).collect();
        written.extend(extras.files.iter().map(|(path, bytes)| path.write(bytes)));
        let recordings = [(&self.flags.record, options.recording), (&self.flags.record_sound, options.sound_recording)];
        for recording in recordings.into_iter().filter(|_| finished.has_recorded) {
            if let (Some(path), Some(mut spool)) = recording {
                written.push(spool.rewind().map_err(Into::into).and_then(|()| path.write_from(&*spool)));
            }
        }
        written.into_iter().collect::<Result<()>>()?;
        replay.inspect(|options| tell(format_args!("note: to replay it, give `run` the options {options}")));
        Ok(())
    }

    fn statistics(&self, finished: &Finished, extras: &Extras, run_time: Duration) -> String {
        let milliseconds = |time: Duration| time.as_nanos() as f64 / 1e6;
        let mut statistics = json!({
            "load_ms": milliseconds(self.load_time),
            "compile_ms": milliseconds(self.compile_time),
            "run_ms": milliseconds(run_time),
            "allocations": finished.allocations,
            "leaked": finished.leaked,
        });
        extras.statistics.iter().for_each(|&(name, count)| statistics[name] = count.into());
        if finished.exit_status != 0 {
            statistics["exit_status"] = finished.exit_status.into();
        }
        if let Some(executed) = finished.executed {
            statistics["instructions"] = executed.instructions.into();
            statistics["calls"] = executed.calls.into();
            statistics["type_checks"] = executed.type_checks.into();
        }
        format!("{statistics:#}\n")
    }
}

fn replay_options(record: &OutputPath, options: &RunOptions) -> String {
    let seed = options.seed.map(|seed| format!(" --seed {seed}")).unwrap_or_default();
    let settings = if options.stored_settings { " --stored-settings" } else { "" };
    format!("--deterministic{settings}{seed} --input {}", record.display())
}

pub fn timed<R>(work: impl FnOnce() -> R) -> (R, Duration) {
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

pub enum Stop {
    TimeLimit(Duration),
    Signal,
}

/// Lets a signal or the time limit stop the run. The result will hold whichever comes first.
pub fn listen(interrupter: Interrupter, limit: Option<Duration>) -> Result<Arc<OnceLock<Stop>>> {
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
