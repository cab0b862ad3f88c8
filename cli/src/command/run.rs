//! `irtool run` and `irtool play`: compiles a program, and hands it to a [`Supervisor`] to run.

use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use irtool_backends::Settings;
use irtool_frontends::Frontend;
use irtool_ir::Function;
use irtool_passes::{Counters, Tally};
use irtool_player::run::{Extras, Supervisor, timed};
use irtool_player::window::WindowFlags;
use irtool_runtime::{CodeRange, Machine};

use super::play::open_window;
use super::watch::Watcher;
use crate::console::program_output::ProgramOutput;
use crate::console::watchdog::deadline;
use crate::failure::Failure;
use crate::options::{Run, quiet_run_options, warn_of_settings};
use crate::{Pipeline, Toolchain, files, profile};

/// A limit that is meant to cut a run short is not meant for compiling it.
const LEAST_COMPILE_TIME: Duration = Duration::from_secs(10);

pub fn run(toolchain: &Toolchain, arguments: &Run, window_flags: Option<&WindowFlags>) -> Result<()> {
    let flags = &arguments.flags;
    let pipeline = Pipeline {
        trusts_external: arguments.trust,
        external_claims_hold: arguments.external_claims_hold,
        ..arguments.passes.pipeline(2)
    };
    let backend = arguments.backend.as_deref().unwrap_or(if arguments.trace { "interp" } else { "cranelift" });
    let backend = toolchain.validate(&pipeline).and_then(|()| toolchain.backend(backend)).map_err(Failure::Usage)?;
    if (arguments.trace && backend.needs_flat()) || (flags.perf_map && !backend.needs_flat()) {
        return Err(Failure::Usage(anyhow!("--trace is for the interpreter, and --perf-map for native code")).into());
    }
    let mut watcher = Watcher::new(toolchain, &arguments.watch)?;
    let name = files::name_of(&arguments.input.file);

    let compiling = flags.time_limit.map(|limit| limit.max(LEAST_COMPILE_TIME)).map(|limit| {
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
    let options = quiet_run_options(&flags.play, &arguments.input, &program.module, flags.pace(), own_assets)?;
    let mut options = flags.ask_for_results(options)?;
    let window = window_flags.map(|window_flags| open_window(arguments, window_flags, &program.module)).transpose()?;
    window.as_ref().inspect(|window| window.adjust(&mut options));
    warn_of_settings(&arguments.input, &program.module, &options);
    let runner = toolchain.host_of(&program.module).map(Frontend::runner);
    if let Ok(host) = toolchain.host_of(&program.module)
        && program.module.host.as_ref().is_some_and(|section| host.runner().allows_lean(section, &options))
    {
        host.make_lean(&mut program.module);
    }
    let settings = Settings { trace: arguments.trace, ..pipeline.settings() };
    let (mut tally, mut statements) = (None, 0);
    watcher.show_progress();
    watcher.progress.listener = window.as_ref().map(|window| window.progress());
    let (compiled, compile_time) = timed(|| {
        let mut module = toolchain.prepare(program, &pipeline, backend, &mut watcher)?;
        tally = (arguments.count_instructions && backend.needs_flat()).then(|| Tally::add_to(&mut module));
        statements = module.bodies.iter().map(Function::size).sum();
        watcher.progress.tell(format_args!("generating code with `{}`", backend.name()));
        toolchain.generate(Rc::new(module), backend, &settings)
    });
    let compiled = compiled.with_context(|| name.clone())?;
    drop(compiling);
    watcher.finish();
    let compiled = match window {
        Some(window) => window.attach(compiled, runner?)?,
        None => compiled,
    };

    let read_counts = |machine: &Machine| {
        let mut extras = Extras::default();
        extras.statistics.push(("statements", statements as u64));
        extras.statistics.extend(backend.needs_flat().then(|| ("code_bytes", own_code(machine.code_map()) as u64)));
        extras.statistics.extend(tally.map(|tally| ("instructions", tally.read(machine.store()))));
        let counts = counting.map(|(counters, program)| profile::write(counters.read(machine.store()), program));
        extras.files.extend(arguments.profile_out.clone().zip(counts));
        extras
    };
    let has_input = !files::is_standard(&arguments.input.file);
    let input_record = window_flags.map_or(&None, |window_flags| &window_flags.record_input);
    let supervisor = Supervisor { name: &name, flags, input_record, has_input, load_time, compile_time };
    supervisor.run(compiled, options, &mut ProgramOutput::new(arguments.trace)?, read_counts)
}

/// Without the stubs that a back end adds to every program.
fn own_code(ranges: &[CodeRange]) -> usize {
    ranges.iter().filter(|range| range.name.starts_with('@')).map(|range| range.size).sum()
}
