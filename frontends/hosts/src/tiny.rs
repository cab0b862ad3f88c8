//! The parts of Tiny's primitives that are written in Rust: showing values, and saying what has gone wrong.

use std::io::Write;
use std::rc::Rc;
use std::sync::LazyLock;

use anyhow::Result;
use irtool_ir::{Effects, Symbols, Type};
use irtool_runtime::{Extern, Host, List, Machine, Stream, Trap, Value, View, cast, ops};
use rustc_hash::FxHashSet;

use crate::{RunOptions, RunReport, Runner, Streams, call_main};

pub struct TinyRunner;

impl Runner for TinyRunner {
    fn externs(&self) -> &[Extern] {
        &EXTERNS
    }

    fn run(&self, machine: &Rc<Machine>, options: &RunOptions, output: &mut dyn Write) -> Result<RunReport> {
        let streams = Streams::new(options, output);
        let mut host = TinyHost { symbols: &machine.image().symbols, arguments: &options.arguments, streams };
        call_main(machine, Vec::new(), options, &mut host)
    }
}

static EXTERNS: LazyLock<Vec<Extern>> = LazyLock::new(|| {
    let (any, text) = (Type::ANY, Type::STR);
    vec![
        Extern::hosted("tiny.fail", &[text, any, any], Type::NEVER, Effects::TRAPS),
        Extern::hosted("tiny.show", &[any], text, Effects::READS | Effects::TRAPS),
        // The prelude has no use for this one, but stored modules call it.
        Extern::hosted("tiny.kind", &[any], text, Effects::empty()),
        Extern::hosted("tiny.arguments", &[], Type::LIST, Effects::CREATES),
        Extern::typed("tiny.precedes", |left: &[u16], right: &[u16]| left < right),
        Extern::typed("tiny.unit_of", |text: &[u16]| text.first().map_or(f64::NAN, |&unit| unit.into())),
        Extern::typed("tiny.text_of", |unit: f64| Value::from([unit as u16].as_slice())).returning(text),
        Extern::typed("tiny.part", part).returning(text),
        Extern::pure("tiny.parse", &[text], Type::NUM, |arguments| parse(&arguments[0]).into()),
        Extern::typed("tiny.sine", f64::sin),
        Extern::typed("tiny.cosine", f64::cos),
        Extern::typed("tiny.logarithm", f64::ln),
        Extern::typed("tiny.power", f64::powf),
    ]
});

fn part(text: &[u16], from: i64, to: i64) -> Value {
    text.get(from as usize..to as usize).unwrap_or_default().into()
}

/// Unlike JavaScript's `Number`, it gives NaN for blank text. It takes the value, because that caches its number.
fn parse(text: &Value) -> f64 {
    let is_blank = text.as_str().is_some_and(|units| units.iter().all(|&unit| cast::is_space(unit)));
    if is_blank { f64::NAN } else { cast::to_num(text) }
}

/// The `x` of the field `{N}.x`.
fn source_name(field: &str) -> &str {
    field.rsplit('.').next().unwrap_or(field)
}

struct TinyHost<'a> {
    symbols: &'a Symbols,
    arguments: &'a [String],
    streams: Streams<'a>,
}

impl Host for TinyHost<'_> {
    fn print(&mut self, line: &Value) -> Result<(), Trap> {
        self.streams.print(line)
    }

    fn write(&mut self, stream: Stream, bytes: &[u8]) -> Result<(), Trap> {
        self.streams.write(stream, bytes)
    }

    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Trap> {
        self.streams.read(buffer)
    }

    fn call(&mut self, index: usize, arguments: &[Value]) -> Result<Value, Trap> {
        match (EXTERNS[index].name, arguments) {
            ("tiny.fail", [message, first, second]) => {
                Err(Trap::new(self.fill_in(&message.to_string(), [first, second])))
            }
            ("tiny.show", [value]) => self.show(value),
            ("tiny.kind", [value]) => Ok(self.kind_of(value).into()),
            _ => Ok(Value::list(self.arguments.iter().map(|argument| argument.as_str().into()).collect())),
        }
    }
}

/// What is still to be written of a value.
enum Piece {
    Value(Value),
    Text(String),
    /// The end of the list or record with these bits.
    End(u64),
}

impl TinyHost<'_> {
    fn kind_of(&self, value: &Value) -> &'static str {
        match value.view() {
            View::Unit => "nil",
            View::Bool(_) => "boolean",
            View::Int(_) | View::Num(_) => "number",
            View::Str(_) => "string",
            View::List(_) => "list",
            View::Record(record) => match self.symbols.shapes[record.shape()].name.as_str() {
                "tiny.Task" => "task",
                name if name.starts_with('{') => "record",
                _ => "function",
            },
        }
    }

    /// `$1` and `$2` stand for the kinds of the values, and `#1` and `#2` for the values if they are numbers. `?1` and
    /// `?2` stand for a clause that lists the fields of a record, and for nothing if the value is not a record.
    fn fill_in(&self, message: &str, values: [&Value; 2]) -> String {
        (1..).zip(values).fold(message.to_owned(), |message, (place, value)| {
            let kind = if let View::Unit = value.view() { "nil".into() } else { format!("a {}", self.kind_of(value)) };
            let shown = if self.kind_of(value) == "number" { value.to_string() } else { kind.clone() };
            message
                .replace(&format!("${place}"), &kind)
                .replace(&format!("#{place}"), &shown)
                .replace(&format!("?{place}"), &self.list_fields(value))
        })
    }

    fn list_fields(&self, value: &Value) -> String {
        let ("record", View::Record(record)) = (self.kind_of(value), value.view()) else { return String::new() };
        let fields = self.symbols.shapes[record.shape()].fields.iter().map(|&id| &self.symbols.fields[id]);
        let names: Vec<String> = fields.map(|field| format!("`{}`", source_name(&field.cell.name))).collect();
        if names.is_empty() { ": it is empty".into() } else { format!(": it has only {}", names.join(", ")) }
    }

    /// As `str` gives a value that is not a string. A list or record within itself is `...`.
    fn show(&self, value: &Value) -> Result<Value, Trap> {
        let (mut text, mut pending, mut open) = (Value::EMPTY, vec![Piece::Value(value.clone())], FxHashSet::default());
        while let Some(piece) = pending.pop() {
            let more = match piece {
                Piece::Text(more) => more.as_str().into(),
                Piece::End(bits) => {
                    open.remove(&bits);
                    continue;
                }
                Piece::Value(value) => match (self.kind_of(&value), value.view()) {
                    ("nil", _) => "nil".into(),
                    (kind @ ("task" | "function"), _) => format!("<{kind}>").as_str().into(),
                    (_, View::Str(units)) => [&[0x22], units, &[0x22]].concat().as_slice().into(),
                    ("list" | "record", _) if !open.insert(value.bits()) => "...".into(),
                    ("list" | "record", _) => self.open(&value, &mut pending).into(),
                    _ => cast::to_str(value),
                },
            };
            text = ops::concat(text, &more)?;
        }
        Ok(text)
    }

    /// Gives the opening bracket of a list or record, and leaves the rest of it pending.
    fn open(&self, value: &Value, pending: &mut Vec<Piece>) -> &'static str {
        let ([opening, closing], parts): (_, Vec<(String, Value)>) = match value.view() {
            View::Record(record) => {
                let fields = self.symbols.shapes[record.shape()].fields.iter().map(|&id| &self.symbols.fields[id]);
                let label = |name: &str| format!("{}: ", source_name(name));
                (["{", "}"], fields.map(|field| (label(&field.cell.name), record.get(field.index))).collect())
            }
            _ => {
                let items = value.as_list().map(List::to_vec).unwrap_or_default();
                (["[", "]"], items.into_iter().map(|item| (String::new(), item)).collect())
            }
        };
        pending.extend([Piece::End(value.bits()), Piece::Text(closing.into())]);
        for (index, (label, part)) in parts.into_iter().enumerate().rev() {
            pending.extend([Piece::Value(part), Piece::Text(if index == 0 { label } else { format!(", {label}") })]);
        }
        opening
    }
}
