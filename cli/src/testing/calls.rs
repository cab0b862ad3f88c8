//! `run:` lines, which say what a call of one function must give.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use irtool_ir::{Access, Type};
use irtool_runtime::{Cause, HeapCounts, Machine, Plain, Value, View};

use super::ways::{Capture, Way};
use crate::Program;

/// `@f(1, 2) == 3` or `@f(0) traps`.
pub struct Call<'a> {
    function: &'a str,
    arguments: Vec<&'a str>,
    /// None if the call must trap.
    result: Option<&'a str>,
}

/// What must be the same wherever a call is made, though its line does not say it.
#[derive(Debug, PartialEq)]
pub struct Observed {
    output: String,
    /// This tells apart values that print alike, such as 0 and -0.
    printed_values: String,
    /// The result, if it is a double, for the same reason.
    double: Option<String>,
    /// The trap's message. None also if the call has run out of stack or memory, which depends on the back end.
    fault: Option<String>,
    /// The value of each `shared` global afterwards, by its name.
    shared: BTreeMap<String, String>,
}

impl Observed {
    pub fn ensure_same_as(&self, first: &Observed) -> Result<()> {
        ensure!(self.output == first.output, "it prints {:?}, but first printed {:?}", self.output, first.output);
        ensure!(
            self.printed_values == first.printed_values,
            "it prints the values {:?}, but first printed {:?}",
            self.printed_values,
            first.printed_values
        );
        if let (Some(now), Some(before)) = (&self.double, &first.double) {
            ensure!(now == before, "it gives {now}, but first gave {before}");
        }
        if let (Some(now), Some(before)) = (&self.fault, &first.fault) {
            ensure!(now == before, "it traps with {now:?}, but first trapped with {before:?}");
        }
        for (name, now) in &self.shared {
            let before = first.shared.get(name).unwrap_or(now);
            ensure!(now == before, "it leaves {now:?} in @{name}, but first left {before:?}");
        }
        Ok(())
    }
}

impl<'a> Call<'a> {
    pub fn parse(text: &'a str) -> Option<Call<'a>> {
        let (function, mut rest) = text.strip_prefix('@')?.split_once('(')?;
        let mut arguments = Vec::new();
        let claim = loop {
            let (argument, delimited) = rest.split_at(end_of_argument(rest)?);
            arguments.extend(Some(argument.trim()).filter(|argument| !argument.is_empty()));
            rest = &delimited[1..];
            if delimited.starts_with(')') {
                break rest.trim();
            }
        };
        let result = if claim == "traps" { None } else { Some(claim.strip_prefix("==")?.trim()) };
        Some(Call { function: function.trim(), arguments, result })
    }

    /// Makes the call, and fails unless it ends as the line says.
    pub fn check(&self, program: &Program, way: &Way<'_>) -> Result<Observed> {
        let live_before = HeapCounts::now().live();
        let (observed, has_returned) = {
            let compiled = way.try_compile(program)?;
            let machine = compiled.machine();
            let symbols = &machine.image().symbols;
            let name = self.function;
            let function = symbols.function_named(name).with_context(|| format!("there is no function @{name}"))?;
            // The machine would trap on a wrong argument, which must not satisfy `traps`.
            let params = &symbols.funcs[function].signature.params;
            ensure!(params.len() == self.arguments.len(), "@{name} takes {} argument(s)", params.len());
            let read = |(text, &typ): (&&str, &Type)| {
                argument(text, typ)
                    .with_context(|| format!("the argument {text} is not of type `{}`", symbols.show(typ)))
            };
            let arguments = self.arguments.iter().zip(params).map(read).collect::<Result<_>>()?;

            let mut output = Capture::default();
            machine.print_log().start();
            let ending = machine.call(function, arguments, &mut Plain(&mut output));
            let output = output.into_text()?;
            let double = ending.as_ref().ok().and_then(as_double).map(|number| format!("{number:?}"));
            match (&ending, self.result) {
                (Err(_), None) => {}
                (Err(trap), Some(_)) => bail!("it traps: {trap}"),
                (Ok(result), Some(expected)) if is_spelled(result, expected) => {}
                (Ok(result), _) => bail!("it gives {}", double.unwrap_or_else(|| result.to_string())),
            }
            let fault = ending.as_ref().err().filter(|trap| trap.cause() == Cause::Fault);
            let fault = fault.map(|trap| trap.message().to_owned());
            let printed_values = machine.print_log().take();
            (Observed { output, printed_values, double, fault, shared: shared_globals(machine) }, ending.is_ok())
        };
        ensure!(!has_returned || HeapCounts::now().live() == live_before, "it leaks");
        Ok(observed)
    }
}

fn shared_globals(machine: &Machine) -> BTreeMap<String, String> {
    let shared = machine.image().symbols.globals.iter().filter(|(_, cell)| cell.access == Access::Shared);
    shared.map(|(id, cell)| (cell.name.clone(), machine.store().global(id).to_string())).collect()
}

/// The first `,` or `)` outside quotes.
fn end_of_argument(text: &str) -> Option<usize> {
    let mut is_quoted = false;
    text.find(|letter| {
        is_quoted ^= letter == '"';
        !is_quoted && matches!(letter, ',' | ')')
    })
}

/// The first reading of the text that has the type.
fn argument(text: &str, typ: Type) -> Option<Value> {
    let readings = [
        text.parse::<i64>().ok().map(Value::from),
        text.parse::<f64>().ok().map(Value::from),
        text.parse::<bool>().ok().map(Value::from),
        Some(text.trim_matches('"').into()),
    ];
    readings.into_iter().flatten().find(|value| value.typ().is_within(typ))
}

fn as_double(value: &Value) -> Option<f64> {
    if let View::Num(number) = value.view() { Some(number) } else { None }
}

/// A result is spelled as `print` writes it. A double may also be spelled as in the IR, which tells -0.0 from 0.0.
fn is_spelled(result: &Value, text: &str) -> bool {
    let is_same_double = |number: f64| text.parse::<f64>().is_ok_and(|spelled| spelled.to_bits() == number.to_bits());
    result.to_string().trim() == text || as_double(result).is_some_and(is_same_double)
}
