//! Lowers a program, with a slot for each of its variables.
//!
//! This file declares the functions. [`function`] lowers blocks and tests values, [`instructions`] gives each operation
//! its meaning, and [`speculation`] saves and restores variables.

mod function;
mod instructions;
mod speculation;

use function::Lowering;
use irtool_hosts::{BrilRunner, Runner};
use irtool_ir::{Arg, Builder, Diagnostic, Diagnostics, FunctionFlags, Id, Module, Span, Ty, Type};
use rustc_hash::FxHashSet;

use super::Bril;
use super::blocks::{self, Block, Speculated};
use super::inference::{self, Callees, Inferred, Routine};
use super::program::{Dialect, Function};
use super::values::Values;
use crate::{Frontend, Prelude};

/// The global of the prelude that holds the count of executed instructions.
pub const EXECUTED: &str = "bril.executed";

#[derive(Clone, Copy)]
pub struct Settings {
    pub dialect: Dialect,
    /// Whether the program counts its instructions in [`EXECUTED`].
    pub counts: bool,
}

/// What the lowering of every function reads.
struct Shared<'a> {
    settings: Settings,
    prelude: Prelude,
    routines: &'a [Routine<'a>],
    callees: Callees<'a>,
    inferred: Inferred<'a>,
    /// The symbol of each routine.
    ids: Vec<Id>,
}

pub fn lower(mut functions: Vec<Function>, settings: Settings) -> Result<Module, Diagnostics> {
    let dialect = settings.dialect;
    let mut errors = Vec::new();
    let cut = |function: &mut Function| blocks::cut(std::mem::take(&mut function.items), dialect, &mut errors);
    let bodies: Vec<Vec<Block>> = functions.iter_mut().map(cut).collect();
    let routines: Vec<Routine<'_>> = (functions.iter().zip(&bodies))
        .map(|(function, blocks)| Routine { function, blocks, speculated: Speculated::of(blocks) })
        .collect();
    let callees = index_functions(&functions, dialect, &mut errors);
    let Some(main) = functions.iter().position(|function| function.name == "main") else {
        return Err(Diagnostic::at(Span { line: 1, start: 0, end: 0 }, "the program has no `@main`").into());
    };

    let mut builder = Builder::new();
    builder.set_host_name(Bril.name());
    let inferred = inference::infer(&routines, &callees, dialect);
    let prelude = Prelude::new(include_str!("../prelude.ir"), BrilRunner.externs());
    let mut shared = Shared { settings, prelude, routines: &routines, callees, inferred, ids: Vec::new() };
    let wrapper = shared.declare_wrapper(&mut builder, main);
    shared.ids = (0..routines.len()).map(|index| shared.declare(&mut builder, index)).collect();
    if let Some(wrapper) = wrapper {
        shared.lower_wrapper(&mut builder, wrapper, main);
    }
    for (index, &id) in shared.ids.iter().enumerate() {
        errors.extend(Lowering::new(builder.body(id), &shared, index).run());
    }
    Diagnostics::check(errors)?;
    builder.finish()
}

/// The reference interpreter minds two functions of one name only when it calls one, as it always does `@main`.
fn index_functions<'a>(functions: &'a [Function], dialect: Dialect, errors: &mut Vec<Diagnostic>) -> Callees<'a> {
    let mut callees = Callees::default();
    for (index, function) in functions.iter().enumerate() {
        let is_repeated =
            callees.entry(&function.name).and_modify(|first| *first = None).or_insert(Some(index)).is_none();
        if is_repeated && (dialect == Dialect::Checked || function.name == "main") {
            errors.push(Diagnostic::at(function.at, format!("`@{}` is defined twice", function.name)));
        }
        let names: FxHashSet<_> = function.params.iter().map(|param| &param.name).collect();
        if names.len() < function.params.len() && dialect == Dialect::Checked {
            errors.push(Diagnostic::at(function.at, "two parameters have one name"));
        }
    }
    callees
}

impl Shared<'_> {
    fn ty(&self, builder: &mut Builder, values: Values) -> Ty {
        let shape = values.overlaps(Values::POINTERS).then(|| self.prelude.symbol(builder, "bril.Pointer"));
        Ty { kinds: values.ir_type().kinds(), shape }
    }

    fn declare(&self, builder: &mut Builder, index: usize) -> Id {
        // The prelude's names are kept free.
        let name = builder.fresh_name(&self.routines[index].function.name.replace("bril.", "bril_"));
        let inferred = &self.inferred.functions[index];
        let params: Vec<Ty> = inferred.params.iter().map(|&values| self.ty(builder, values)).collect();
        let result = self.ty(builder, inferred.result);
        builder.function(&name, &params, result, FunctionFlags::default())
    }

    /// Checks before and after the program's own `@main`, which may call itself, need a function around it.
    fn declare_wrapper(&self, builder: &mut Builder, main: usize) -> Option<Id> {
        let blocks = self.routines.iter().flat_map(|routine| routine.blocks);
        let allocates = blocks.flat_map(|block| &block.instructions).any(|instruction| instruction.op == "alloc");
        let params = &self.inferred.functions[main].params;
        if !allocates && !params.contains(&Values::CHAR) {
            return None;
        }
        let param = |&values: &Values| if values == Values::CHAR { Type::STR.into() } else { self.ty(builder, values) };
        let params: Vec<Ty> = params.iter().map(param).collect();
        Some(builder.function("main", &params, Type::UNIT.into(), FunctionFlags::default()))
    }

    fn lower_wrapper(&self, builder: &mut Builder, wrapper: Id, main: usize) {
        let mut body = builder.body(wrapper);
        let mut arguments: Vec<Arg> = body.params().iter().map(|&param| param.into()).collect();
        for (argument, &values) in arguments.iter_mut().zip(&self.inferred.functions[main].params) {
            if values == Values::CHAR {
                *argument = self.prelude.call(&mut body, "bril.check_char", &[*argument]);
            }
        }
        body.call(self.ids[main], &arguments);
        self.prelude.call(&mut body, "bril.check_freed", &[]);
        body.ret(Arg::Unit);
    }
}
