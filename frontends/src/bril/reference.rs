//! Reads, lowers and starts a program as Bril's reference interpreter, `brili`, does.

use anyhow::{Context, Result, ensure};
use irtool_ir::Module;
use irtool_runtime::{Machine, Value, View, cast};

use super::lower::{self, EXECUTED, Settings};
use super::program::{Base, Dialect, Function, Param, wrap};
use super::{json, start_of, text};
use crate::Source;

/// A program in which nothing is an error until it is executed, and then only if the reference interpreter fails on it.
pub struct Brili {
    functions: Vec<Function>,
}

impl Brili {
    /// Reads JSON or text.
    pub fn read(source: &Source) -> Result<Brili> {
        let start = start_of(&source.bytes);
        ensure!(!start.is_empty(), "the input is empty, where a Bril program as JSON or text is wanted");
        let read = if start.starts_with(b"{") { json::read } else { text::parse };
        Ok(Brili { functions: read(source.text()?, Dialect::Reference)? })
    }

    /// Checks the words of a command line against the parameters of `@main`, and spells them as
    /// [`RunOptions::arguments`](crate::RunOptions::arguments) needs.
    pub fn arguments(&self, words: &[String]) -> Result<Vec<String>> {
        let main = self.functions.iter().find(|function| function.name == "main");
        let params = &main.context("the program has no `@main`")?.params;
        ensure!(params.len() == words.len(), "@main takes {} argument(s), and is given {}", params.len(), words.len());
        params.iter().zip(words).map(|(param, word)| argument(param, word)).collect()
    }

    /// If the module `counts`, [`Brili::executed`] gives the count after its run.
    pub fn lower(self, counts: bool) -> Result<Module> {
        Ok(lower::lower(self.functions, Settings { dialect: Dialect::Reference, counts })?)
    }

    /// How many instructions a run has executed, if it has counted them. The count is exact if the run has not failed.
    pub fn executed(machine: &Machine) -> Option<i64> {
        let (counter, _) = machine.image().symbols.globals.iter().find(|(_, global)| global.name == EXECUTED)?;
        if let View::Int(count) = machine.store().global(counter).view() { Some(count) } else { None }
    }
}

/// The reference interpreter reads numbers as JavaScript does, so `1e3` and `0x10` are ints and `inf` is no float.
fn argument(param: &Param, word: &str) -> Result<String> {
    let Param { name, typ } = param;
    let number = cast::to_num(&Value::from(word));
    let spelled = match typ.base {
        _ if typ.pointers > 0 => None,
        Base::Int => {
            let exact = word.trim().parse::<i64>().ok();
            exact.or((number.fract() == 0.0).then(|| wrap(number))).map(|integer| integer.to_string())
        }
        Base::Float => (!number.is_nan() && word.trim().parse::<f64>().is_ok()).then(|| format!("{number:?}")),
        Base::Bool => word.parse::<bool>().ok().map(|_| word.to_owned()),
        Base::Char => word.parse::<char>().ok().map(String::from),
        Base::Any | Base::Unknown => None,
    };
    spelled.with_context(|| match typ.base {
        Base::Any => format!("`{name}` is a parameter of @main, which cannot be of type {typ}"),
        _ => format!("the argument {word:?} for `{name}` is not of type {typ}"),
    })
}
