//! What a run is given and what it gives back, and how a module with no host section runs.

use std::fs::File;
use std::io::Write;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use irtool_ir::{Cell, Module, Type};
use irtool_runtime::{Cause, Host, Machine, Plain, Trap, Value, View};
use serde_json::{Map, json};

use crate::Source;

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
    /// Whether to honour the settings that TurboWarp has stored in a Scratch project, which the official VM ignores.
    pub stored_settings: bool,
    /// Events to play, as JSON lines.
    pub input: Option<Source>,
    /// The project that has the pictures of a Scratch module's costumes.
    pub assets: Option<Source>,
    pub wants_state: bool,
    pub wants_picture: bool,
    /// The file that a GIF of the run is written to, frame by frame.
    pub recording: Option<Arc<File>>,
}

#[derive(Debug, Default)]
pub struct RunReport {
    pub trap: Option<Trap>,
    /// The final state as JSON, if it was asked for and the program has not failed.
    pub state: Option<String>,
    /// On the same terms, the stage at the end as a PNG.
    pub picture: Option<Vec<u8>>,
    /// Whether [`RunOptions::recording`] holds a complete GIF. It does not if the program has failed.
    pub has_recorded: bool,
}

/// Reads the arguments by the types of `@main`'s parameters, and runs it with a host that only prints.
pub(crate) fn run_plainly(machine: &Machine, options: &RunOptions, output: &mut dyn Write) -> Result<RunReport> {
    let module = machine.module();
    let main = module.main().context("there is no @main to run")?;
    let params = &module.symbols.funcs[main].signature.params;
    ensure!(params.len() == options.arguments.len(), "@main takes {} argument(s), after `--`", params.len());
    let read = |(text, &typ): (&String, &Type)| {
        ensure!(!typ.is_within(Type::RECORD.join(Type::LIST)), "@main has a parameter that no argument can spell");
        argument(text, typ)
            .with_context(|| format!("the argument {text:?} is not of type `{}`", module.symbols.show(typ)))
    };
    let arguments = options.arguments.iter().zip(params).map(read).collect::<Result<_>>()?;
    call_main(machine, arguments, options, &mut Plain(output))
}

/// Runs `@main` to its end, for a front end with a host of its own. The final state is its result and the globals.
pub fn call_main(
    machine: &Machine,
    arguments: Vec<Value>,
    options: &RunOptions,
    host: &mut dyn Host,
) -> Result<RunReport> {
    let module = machine.module();
    ensure!(options.input.is_none(), "--input is for Scratch projects");
    ensure!(
        !options.wants_picture && options.recording.is_none(),
        "only a Scratch project has a stage to take pictures of"
    );
    let ending = machine.call(module.main().context("there is no @main to run")?, arguments, host);
    let result = ending.as_ref().map_or_else(
        |trap| (trap.cause() == Cause::Interruption).then_some(Value::UNIT),
        |result| Some(result.clone()),
    );
    let state = result.as_ref().filter(|_| options.wants_state).map(|result| {
        let globals = module
            .symbols
            .globals
            .iter()
            .filter(|(_, global)| !global.name.starts_with(Cell::INSTRUMENT))
            .map(|(id, global)| (global.name.clone(), describe(&machine.store().global(id), module, 0)));
        format!("{:#}\n", json!({"result": describe(result, module, 0), "globals": globals.collect::<Map<_, _>>()}))
    });
    Ok(RunReport { trap: ending.err(), state, ..RunReport::default() })
}

/// Containers deeper than this are left out of the state, since they may share their parts or hold themselves.
const STATE_DEPTH: usize = 2;

/// A value as JSON. A scalar is its kind and its text, so that 1, 1.0 and "1" differ.
fn describe(value: &Value, module: &Module, depth: usize) -> serde_json::Value {
    match value.view() {
        View::List(_) | View::Record(_) if depth == STATE_DEPTH => "...".into(),
        View::List(list) => list.with(|items| items.iter().map(|item| describe(item, module, depth + 1)).collect()),
        View::Record(record) => {
            if let Some(kind) = module.symbols.opaque(record.shape()) {
                return kind.name().into();
            }
            let fields = module.symbols.shapes[record.shape()].fields.iter().map(|&id| &module.symbols.fields[id]);
            fields
                .map(|field| (field.cell.name.clone(), describe(&record.get(field.index), module, depth + 1)))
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
