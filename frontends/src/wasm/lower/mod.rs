//! Lowers a module: its memory, globals and functions, and the code that starts it.
//!
//! Every value that crosses a call or lies in a global is an `int`. An i32 is extended with zeros, a float is its
//! encoding, and a reference is 0 for null. A function returns its first result, and leaves the others in globals.

mod control;
mod function;
mod imports;
mod locals;
mod numeric;
mod operands;
mod tables;

use std::sync::LazyLock;

use anyhow::Result;
use irtool_hosts::{Runner, WasiRunner};
use irtool_ir::{Access, Arg, Builder, CellDef, FunctionFlags, HostSection, Id, Memory, Module, Start, Ty, Type};
use rustc_hash::FxHashMap;
use tables::Tables;
use wasmparser::{ExternalKind, FuncType, ValType};

use super::encoding::Encoding;
use super::sections::{Constant, Sections};
use super::{NAME, Refusal};
use crate::Prelude;

static PRELUDE: LazyLock<Prelude> = LazyLock::new(|| {
    Prelude::new(concat!(include_str!("prelude.ir"), "\n", include_str!("wasi.ir")), WasiRunner.externs())
});

/// A page of memory has 2 to this power of bytes.
const PAGE_BITS: i64 = 16;

pub const INSTANTIATE: &str = irtool_hosts::WasiRunner::INSTANTIATE;

/// The global that holds a function's result at this position, which is not 0.
pub fn result_name(position: usize) -> String {
    format!("wasm.result.{position}")
}

#[derive(Clone, Copy)]
pub enum Role<'a> {
    /// It is a command if it exports `_start`, and gets this name as its first argument.
    Program { name: &'a str },
    /// It is part of a test script, which calls its exports and offers it the functions of `spectest`.
    Script,
}

pub struct Lowered {
    pub module: Module,
    pub exports: FxHashMap<String, Export>,
}

/// What the IR calls an exported function or global, and its type.
#[derive(Clone)]
pub enum Export {
    Function(String, FuncType),
    Global(String, ValType),
}

pub fn lower(encoding: &Encoding<'_>, role: Role<'_>) -> Result<Lowered> {
    let locate = |refusal| encoding.locate(refusal);
    let sections = Sections::read(&encoding.bytes).map_err(locate)?;
    let imports = imports::resolve(&sections, role).map_err(locate)?;
    let command = command_of(&sections, role).map_err(locate)?;
    let lines = encoding.lines()?;

    let mut builder = Builder::new();
    builder.make_room(encoding.bytes.len() / 4);
    let text =
        if let Role::Program { name } = role { name.replace(char::is_control, " ") + "\n" } else { String::new() };
    builder.set_host(HostSection { name: NAME.to_owned(), text });
    let mut scope = ModuleScope::declare(&mut builder, &sections, command.is_none());
    let tables = scope.tables.declare(&mut builder);
    let memory = declare_memory(&mut builder, &sections);

    for (index, import) in imports.iter().enumerate() {
        import.define(builder.body(scope.functions[index].id));
    }
    for (index, body) in (imports.len() as u32..).zip(&sections.bodies) {
        function::lower(&mut builder, &mut scope, &lines, index, body).map_err(locate)?;
    }
    scope.tables.define_callers(&mut builder, &scope.functions);
    scope.define_start(&mut builder, command, tables.and(memory).err());
    let exports = scope.exports(&builder);
    Ok(Lowered { module: builder.finish()?, exports })
}

/// The function that runs the module as a command.
fn command_of(sections: &Sections<'_>, role: Role<'_>) -> Result<Option<u32>, Refusal> {
    let found =
        sections.exports.iter().find(|(_, export)| export.name == "_start" && export.kind == ExternalKind::Func);
    let (Some(&(offset, export)), Role::Program { .. }) = (found, role) else { return Ok(None) };
    if *sections.type_of(export.index) != FuncType::new([], []) {
        return Err(Refusal::new(offset, "`_start` must have no parameter and no result"));
    }
    Ok(Some(export.index))
}

/// An error is the message with which instantiation traps.
fn declare_memory(builder: &mut Builder, sections: &Sections<'_>) -> Result<(), &'static str> {
    let Some(declared) = sections.memory else { return Ok(()) };
    let size = declared.initial << PAGE_BITS;
    let max_size = declared.maximum.map_or(Memory::LIMIT, |pages| pages << PAGE_BITS);
    let active = sections.data.iter().filter_map(|segment| Some((segment.target?.start, segment.items)));
    let (fitting, outside): (Vec<_>, Vec<_>) = active.partition(|&(start, bytes)| start + bytes.len() as u64 <= size);
    let data =
        fitting.into_iter().map(|(address, bytes)| irtool_ir::Segment { address, bytes: bytes.into() }).collect();
    // The bounds of a memory that cannot grow are constants.
    builder.set_memory(Memory { size, max_size: if sections.grows_memory { max_size } else { size }, data });
    if outside.is_empty() { Ok(()) } else { Err("out of bounds memory access") }
}

struct Function {
    id: Id,
    /// What backtraces call it. Unlike a symbol, this need not be unique.
    name: String,
}

/// The symbols that instructions name by index.
struct ModuleScope<'a> {
    sections: &'a Sections<'a>,
    functions: Vec<Function>,
    globals: Vec<Id>,
    tables: Tables<'a>,
}

impl<'a> ModuleScope<'a> {
    fn declare(builder: &mut Builder, sections: &'a Sections<'a>, exports_are_entries: bool) -> ModuleScope<'a> {
        let tables = Tables::new(sections);
        let mut scope = ModuleScope { sections, functions: Vec::new(), globals: Vec::new(), tables };
        scope.declare_functions(builder, exports_are_entries);
        scope.declare_globals(builder);
        scope
    }

    /// The first name under which each item of a kind is exported.
    fn export_names(&self, kind: ExternalKind) -> FxHashMap<u32, &'a str> {
        let exports = self.sections.exports.iter().rev().filter(|(_, export)| export.kind == kind);
        exports.map(|(_, export)| (export.index, export.name)).collect()
    }

    fn declare_functions(&mut self, builder: &mut Builder, exports_are_entries: bool) {
        let sections = self.sections;
        let exported = self.export_names(ExternalKind::Func);
        for index in 0..sections.functions.len() as u32 {
            let imported = sections.imports.get(index as usize).map(|(_, import)| &import.name);
            let given = sections.function_names.get(&index).or(exported.get(&index)).or(imported);
            let name = source_name(given.copied(), "function", index);
            let (params, result) = signature(sections.type_of(index));
            let flags = FunctionFlags {
                entry: exports_are_entries && exported.contains_key(&index),
                ..FunctionFlags::default()
            };
            let id = builder.function(&symbol_name(builder, &name), &params, result, flags);
            self.functions.push(Function { id, name });
        }
    }

    fn declare_globals(&mut self, builder: &mut Builder) {
        let exported = self.export_names(ExternalKind::Global);
        for (index, global) in (0..).zip(&self.sections.globals) {
            let given = self.sections.global_names.get(&index).or(exported.get(&index));
            let name = symbol_name(builder, &source_name(given.copied(), "global", index));
            let access = if global.typ.mutable { Access::Var } else { Access::Const };
            // A `small` is boxed without a test.
            let typ = if is_narrow(global.typ.content_type) { Type::SMALL } else { Type::INT };
            let start = Start::Const(self.tables.value_of(global.initial));
            self.globals.push(define_global(builder, &name, access, typ, start));
        }
    }

    /// Defines `@main` for a command, and otherwise [`INSTANTIATE`] if it is needed.
    fn define_start(&self, builder: &mut Builder, command: Option<u32>, failure: Option<&str>) {
        let calls: Vec<u32> = self.sections.start.into_iter().chain(command).collect();
        if calls.is_empty() && failure.is_none() {
            return;
        }
        let name = if command.is_some() { "main" } else { INSTANTIATE };
        let flags = FunctionFlags { entry: command.is_none(), ..FunctionFlags::default() };
        let function = builder.function(name, &[], Type::UNIT.into(), flags);
        let mut body = builder.body(function);
        if let Some(message) = failure {
            return body.trap(message);
        }
        for callee in calls {
            body.call(self.functions[callee as usize].id, &[]);
        }
        body.ret(Arg::Unit);
    }

    fn exports(&self, builder: &Builder) -> FxHashMap<String, Export> {
        let describe = |kind, index: u32| match kind {
            ExternalKind::Func => {
                let name = builder.name_of(self.functions[index as usize].id).to_owned();
                Some(Export::Function(name, self.sections.type_of(index).clone()))
            }
            ExternalKind::Global => {
                let name = builder.name_of(self.globals[index as usize]).to_owned();
                Some(Export::Global(name, self.sections.globals[index as usize].typ.content_type))
            }
            _ => None,
        };
        let exports = self.sections.exports.iter().map(|(_, export)| export);
        exports.filter_map(|export| Some((export.name.to_owned(), describe(export.kind, export.index)?))).collect()
    }

    /// The list that holds the bytes of a data segment. That of an active segment has already been dropped.
    fn data_segment(&self, builder: &mut Builder, index: u32) -> Id {
        let segment = &self.sections.data[index as usize];
        let bytes = segment.items.iter().filter(|_| segment.target.is_none());
        list_global(builder, &format!("wasm.data.{index}"), bytes.map(|&byte| Arg::Int(byte.into())))
    }

    /// The value of a global that never changes.
    fn constant_global(&self, index: u32) -> Option<Constant> {
        let global = &self.sections.globals[index as usize];
        (!global.typ.mutable).then_some(global.initial)
    }
}

/// Whether values of this type have 32 bits.
fn is_narrow(typ: ValType) -> bool {
    matches!(typ, ValType::I32 | ValType::F32)
}

fn signature(typ: &FuncType) -> (Vec<Ty>, Ty) {
    let result = if typ.results().is_empty() { Type::UNIT } else { Type::INT };
    (vec![Type::INT.into(); typ.params().len()], result.into())
}

/// A module's own names must not be taken for those of the prelude or of irtool.
fn source_name(given: Option<&str>, kind: &str, index: u32) -> String {
    match given.filter(|name| !name.is_empty()) {
        None => format!("{kind}{index}"),
        Some(name) if ["wasm.", "wasi.", "irtool."].iter().any(|prefix| name.starts_with(prefix)) => format!("_{name}"),
        Some(name) => name.to_owned(),
    }
}

/// `@main` is the function that starts the module, and not the `main` of a C program.
fn symbol_name(builder: &Builder, name: &str) -> String {
    builder.fresh_name(if name == "main" { "main.0" } else { name })
}

fn define_global(builder: &mut Builder, name: &str, access: Access, typ: Type, start: Start) -> Id {
    let id = builder.reserve();
    builder.define_global(id, &CellDef { name, access, typ: typ.into(), start: Some(start) });
    id
}

/// The global with this name, which is defined to hold a list of these items on first use.
fn list_global(builder: &mut Builder, name: &str, items: impl Iterator<Item = Arg>) -> Id {
    let known = builder.lookup(name);
    known.unwrap_or_else(|| define_global(builder, name, Access::Const, Type::LIST, Start::List(items.collect())))
}

fn result_global(builder: &mut Builder, position: usize) -> Id {
    let name = result_name(position);
    let known = builder.lookup(&name);
    known.unwrap_or_else(|| define_global(builder, &name, Access::Var, Type::INT, Start::Const(Arg::Int(0))))
}
