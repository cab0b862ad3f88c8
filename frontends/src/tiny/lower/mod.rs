//! Lowers a program. Tiny's functions nest as the IR's do, so a closure needs no work here.

mod assignments;
mod declarations;
mod expressions;
mod field_names;
mod globals;
mod loops;
mod records;
mod scopes;
mod statements;

use declarations::{Declared, Home, Meaning, NIL, declare_cell, declare_function};
use field_names::FieldNames;
use irtool_hosts::{Runner, TinyRunner};
use irtool_ir::{Arg, Body, Builder, Diagnostic, Diagnostics, Module, Op, Site, Span};
use loops::LoopExits;
use records::Records;
use scopes::Scopes;

use super::syntax::{Function, Statement, Word};
use crate::Prelude;

pub fn lower(items: &[Statement<'_>], host: &str) -> Result<Module, Diagnostics> {
    let mut builder = Builder::new();
    builder.set_host_name(host);
    let prelude =
        Prelude::new(concat!(include_str!("../prelude.ir"), "\n", include_str!("../bitwise.ir")), TinyRunner.externs());
    let mut shared = Shared {
        prelude,
        scopes: Scopes::default(),
        records: Records::default(),
        field_names: FieldNames::default(),
        errors: Vec::new(),
    };

    // Globals need a function to give them their values, which then calls the program's `main`.
    let has_globals = items.iter().any(|item| item.as_function().is_none());
    let starter = has_globals.then(|| declare_function(&mut builder, "main", 0, None, true));
    shared.declare_all(&mut builder, items, None);
    let main = shared.scopes.find("main", usize::MAX).and_then(|meaning| match meaning {
        Meaning::Function(main, _) if main.arity == 0 => Some(main.id),
        _ => None,
    });
    if let Some(starter) = starter {
        let mut lowering = Lowering::new(&mut builder, &mut shared, starter, "start", 0);
        items.iter().for_each(|item| lowering.statement(item));
        lowering.body.restore(None);
        main.inspect(|&main| _ = lowering.body.call(main, &[]));
        lowering.body.ret(Arg::Unit);
    } else {
        for (name, function) in items.iter().filter_map(Statement::as_function) {
            shared.define_named(&mut builder, name, function);
        }
    }
    if main.is_none() {
        let message = "a program needs a `fn main()`, with no parameters: `args()` gives its arguments";
        shared.errors.push(Diagnostic::at(Span { line: 1, start: 0, end: 0 }, message));
    }
    shared.errors.extend(shared.field_names.errors());
    Diagnostics::check(shared.errors)?;
    shared.records.define_accessors(&mut builder, &shared.prelude);
    shared.records.define_type_function(&mut builder, &shared.prelude);
    builder.finish()
}

/// What all of a program's functions have in common.
struct Shared<'s> {
    prelude: Prelude,
    scopes: Scopes<'s>,
    records: Records<'s>,
    field_names: FieldNames<'s>,
    errors: Vec<Diagnostic>,
}

impl<'s> Shared<'s> {
    /// Opens a scope with all that a block declares, so that its functions can use each other in any order. The
    /// program's top level has no home.
    fn declare_all(&mut self, builder: &mut Builder, block: &[Statement<'s>], home: Option<Home<'_, 's>>) {
        self.scopes.open();
        let mut starts = if home.is_none() { globals::starts(builder, block) } else { Default::default() };
        for statement in block {
            let (name, meaning) = match (statement.as_function(), statement, home) {
                (Some((name, function)), _, Some(home)) => {
                    (name, home.function(builder, name.text, function.params.len(), function.has_functions).1)
                }
                (Some((name, Function { params, has_functions, .. })), _, None) => (
                    name,
                    Meaning::Function(declare_function(builder, name.text, params.len(), None, *has_functions), None),
                ),
                (_, &Statement::Let(name, _), Some(home)) => (name, home.variable(builder, name.text, false)),
                (_, &Statement::Let(name, _), None) => {
                    let start = starts.remove(name.text).unwrap_or(NIL);
                    (name, Meaning::Cell(declare_cell(builder, name.text, None, Some(start)), None))
                }
                _ => continue,
            };
            self.errors.extend(self.scopes.declare(name, meaning, matches!(statement, Statement::Fn(..))).err());
        }
    }

    fn define_named(&mut self, builder: &mut Builder, name: Word<'s>, function: &Function<'s>) {
        if let Meaning::Function(declared, _) = self.scopes.arrive_at(name) {
            self.define(builder, declared, name.text, function);
        }
    }

    fn define(&mut self, builder: &mut Builder, declared: Declared, name: &str, function: &Function<'s>) {
        let level = self.scopes.open();
        let mut lowering = Lowering::new(builder, self, declared, name, level);
        for (&name, param) in function.params.iter().zip(lowering.body.params().to_vec()) {
            lowering.body.builder.name(param, name.text);
            let variable = lowering.home.variable(lowering.body.builder, name.text, true);
            if let Meaning::Slot(slot) = variable {
                lowering.body.assign(slot, param.into());
            }
            lowering.shared.errors.extend(lowering.shared.scopes.declare(name, variable, true).err());
        }
        lowering.block(&function.body);
        if lowering.body.is_open() {
            lowering.body.ret(Arg::Unit);
        }
        self.scopes.close();
    }
}

/// Lowers one function.
struct Lowering<'a, 'p, 's> {
    body: Body<'a>,
    shared: &'a mut Shared<'s>,
    home: Home<'p, 's>,
    /// How deep the scope of its parameters lies.
    level: usize,
    innermost_loop: Option<LoopExits>,
}

impl<'a, 'p, 's> Lowering<'a, 'p, 's> {
    fn new(builder: &'a mut Builder, shared: &'a mut Shared<'s>, function: Declared, name: &str, level: usize) -> Self {
        let mut body = builder.body(function.id);
        body.set_source_name(name);
        Lowering { body, shared, home: Home::of(function), level, innermost_loop: None }
    }

    fn locate(&mut self, at: Span) {
        self.body.locate(Site::Line(at.line));
    }

    fn error(&mut self, at: Span, message: String) -> Arg {
        self.shared.errors.push(Diagnostic::at(at, message));
        Arg::Unit
    }

    fn primitive(&mut self, name: &str, arguments: &[Arg]) -> Arg {
        self.shared.prelude.call(&mut self.body, name, arguments)
    }

    fn value_of(&mut self, meaning: Meaning) -> Arg {
        match meaning {
            Meaning::Slot(variable) | Meaning::Cell(variable, None) => self.body.op(Op::Load, &[variable.into()]),
            Meaning::Cell(variable, Some(frame)) => self.body.op(Op::Get, &[frame, variable.into()]),
            Meaning::Function(function, frame) => {
                let frame = frame.unwrap_or_else(|| self.body.op(Op::FrameFor, &[function.id.into()]));
                self.body.op(Op::Closure, &[function.id.into(), frame])
            }
        }
    }

    fn assign(&mut self, variable: Meaning, value: Arg) {
        match variable {
            Meaning::Slot(slot) => self.body.assign(slot, value),
            Meaning::Cell(cell, None) => _ = self.body.op(Op::Store, &[cell.into(), value]),
            Meaning::Cell(cell, Some(frame)) => _ = self.body.op(Op::Set, &[frame, cell.into(), value]),
            Meaning::Function(..) => {}
        }
    }
}
