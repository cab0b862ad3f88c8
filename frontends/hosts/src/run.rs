//! What a run is given and what it gives back, and how a module with no host section runs.

use std::fs::File;
use std::io::Write;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use irtool_ir::{Cell, Type};
use irtool_runtime::{Cause, Host, Image, Machine, Store, Trap, Value, View};
use serde_json::{Map, json};

use crate::{Console, FilePart, Source, Streams};

/// How the time of a program that has frames passes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pace {
    #[default]
    RealTime,
    /// The real clock, but a frame is not ended by a redraw and does not wait for the next.
    Turbo,
    /// A virtual clock, so that every run is the same.
    Deterministic,
}

#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    /// For `@main`.
    pub arguments: Vec<String>,
    pub pace: Pace,
    pub frames: Option<u64>,
    pub seed: Option<u32>,
    /// Whether a user watches the run, can act at any time, and says when it ends.
    pub is_interactive: bool,
    /// Whether to honour the settings that TurboWarp has stored in a Scratch project, which the official VM ignores.
    pub stored_settings: bool,
    /// The program's standard input, or for a Scratch project the events to play, as JSON lines.
    pub input: Option<Source>,
    /// The process's own streams, if the program may use them. See [`Streams`].
    pub console: Option<Arc<dyn Console>>,
    /// The project that has the pictures of a Scratch module's costumes.
    pub assets: Option<Source>,
    /// The assets that a bundle carries. They serve if `assets` is None.
    pub packed_assets: Option<FilePart>,
    pub wants_state: bool,
    pub wants_picture: bool,
    /// Whether that picture has the monitors of a Scratch project.
    pub shows_monitors: bool,
    /// Whether the report is to have what the user has done, as a file for [`RunOptions::input`].
    pub records_input: bool,
    /// The file that a GIF of the run is written to, frame by frame.
    pub recording: Option<Arc<File>>,
    /// The file that a WAV of the run's sound is written to.
    pub sound_recording: Option<Arc<File>>,
}

#[derive(Debug, Default)]
pub struct RunReport {
    pub trap: Option<Trap>,
    /// The status that the program has asked to exit with, or else 0.
    pub exit_status: u8,
    /// The final state as JSON, if it was asked for and the program has not failed.
    pub state: Option<String>,
    /// On the same terms, the stage at the end as a PNG.
    pub picture: Option<Vec<u8>>,
    /// Whether the recordings that the options ask for are complete. They are not if the program has failed.
    pub has_recorded: bool,
    /// If it was asked for, and even if the program has failed.
    pub recorded_input: Option<String>,
}

pub(crate) const NO_MAIN: &str = "there is no @main to run";

/// Reads the arguments by the types of `@main`'s parameters, and runs it with a host that has only the standard streams.
pub(crate) fn run_plainly(machine: &Machine, options: &RunOptions, output: &mut dyn Write) -> Result<RunReport> {
    let image = machine.image();
    let main = image.main().context(NO_MAIN)?;
    let params = &image.symbols.funcs[main].signature.params;
    ensure!(params.len() == options.arguments.len(), "@main takes {} argument(s), after `--`", params.len());
    let read = |(text, &typ): (&String, &Type)| {
        ensure!(!typ.is_within(Type::RECORD.join(Type::LIST)), "@main has a parameter that no argument can spell");
        argument(text, typ)
            .with_context(|| format!("the argument {text:?} is not of type `{}`", image.symbols.show(typ)))
    };
    let arguments = options.arguments.iter().zip(params).map(read).collect::<Result<_>>()?;
    call_main(machine, arguments, options, &mut Streams::new(options, output))
}

/// Runs `@main` to its end, for a front end with a host of its own. The final state is its result, the globals and a
/// checksum of the memory.
pub fn call_main(
    machine: &Machine,
    arguments: Vec<Value>,
    options: &RunOptions,
    host: &mut dyn Host,
) -> Result<RunReport> {
    let image = machine.image();
    let has_memory = image.symbols.memory.max_size > 0;
    ensure!(
        options.input.is_none() || has_memory,
        "--input is for Scratch projects, and programs with a memory to read it into"
    );
    ensure!(
        !options.wants_picture && options.recording.is_none(),
        "only a Scratch project has a stage to take pictures of"
    );
    ensure!(options.sound_recording.is_none(), "only a Scratch project has sound to record");
    let ending = machine.call(image.main().context(NO_MAIN)?, arguments, host);
    let result = ending.as_ref().map_or_else(
        |trap| (trap.cause() == Cause::Interruption).then_some(Value::UNIT),
        |result| Some(result.clone()),
    );
    let state = result.as_ref().filter(|_| options.wants_state).map(|result| {
        let globals = image
            .symbols
            .globals
            .iter()
            .filter(|(_, global)| !global.name.starts_with(Cell::INSTRUMENT))
            .map(|(id, global)| (global.name.clone(), describe(&machine.store().global(id), image, 0)));
        let mut state = json!({"result": describe(result, image, 0), "globals": globals.collect::<Map<_, _>>()});
        if has_memory {
            state["memory"] = describe_memory(machine.store());
        }
        format!("{state:#}\n")
    });
    Ok(RunReport { trap: ending.err(), state, ..RunReport::default() })
}

fn describe_memory(store: &Store) -> serde_json::Value {
    const CHUNK: usize = 64 << 10;
    let size = store.memory_size();
    let mut checksum = crc32fast::Hasher::new();
    let mut buffer = vec![0; CHUNK];
    for address in (0..size).step_by(CHUNK) {
        let chunk = &mut buffer[..CHUNK.min(size - address)];
        store.read_memory(address, chunk).expect("the chunk is in bounds, and the run has ended");
        checksum.update(chunk);
    }
    json!({"size": size, "crc32": format!("{:08x}", checksum.finalize())})
}

/// Containers deeper than this are left out of the state, since they may share their parts or hold themselves.
const STATE_DEPTH: usize = 2;

/// A value as JSON. A scalar is its kind and its text, so that 1, 1.0 and "1" differ.
fn describe(value: &Value, image: &Image, depth: usize) -> serde_json::Value {
    match value.view() {
        View::List(_) | View::Record(_) if depth == STATE_DEPTH => "...".into(),
        View::List(list) => list.with(|items| items.iter().map(|item| describe(item, image, depth + 1)).collect()),
        View::Record(record) => {
            if let Some(kind) = image.symbols.opaque(record.shape()) {
                return kind.name().into();
            }
            let fields = image.symbols.shapes[record.shape()].fields.iter().map(|&id| &image.symbols.fields[id]);
            fields
                .map(|field| (field.cell.name.clone(), describe(&record.get(field.index), image, depth + 1)))
                .collect::<Map<_, _>>()
                .into()
        }
        View::Num(number) => format!("num {number:?}").into(),
        View::Int(_) => format!("int {value}").into(),
        View::Str(units) => match String::from_utf16(units) {
            Ok(text) => format!("str {text}").into(),
            // U+FFFD in the place of each lone surrogate would make different strings look alike.
            Err(_) => format!("utf16 {units:04x?}").into(),
        },
        View::Bool(truth) => truth.into(),
        View::Unit => serde_json::Value::Null,
    }
}

/// The first reading of the text that has the type.
fn argument(text: &str, typ: Type) -> Option<Value> {
    let readings = [
        text.parse::<i64>().ok().map(Value::from),
        text.parse::<f64>().ok().map(Value::from),
        text.parse::<bool>().ok().map(Value::from),
        Some(text.into()),
    ];
    readings.into_iter().flatten().find(|value| value.typ().is_within(typ))
}
