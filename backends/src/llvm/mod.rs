//! The LLVM back end. It makes the fastest code, and takes many times as long as Cranelift to compile.

mod emitter;
mod failures;
mod jit;
mod lines;
mod plan;

use std::rc::Rc;
use std::sync::LazyLock;

use anyhow::{Context as _, Result, anyhow};
use cranelift_entity::EntitySet;
use emitter::{Declared, LlvmEmitter};
use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetMachine};
use irtool_ir::{FuncId, Module};
use irtool_runtime::native::NativeCode;
use irtool_runtime::{CodeRange, Executable};
use jit::Jit;
use plan::Part;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::effort::hasty_functions;
use crate::lower::Unit;
use crate::{Backend, Instruction, Listing, Settings};

pub struct Llvm;

impl Backend for Llvm {
    fn name(&self) -> &'static str {
        "llvm"
    }

    fn needs_flat(&self) -> bool {
        true
    }

    #[allow(unsafe_code)]
    fn compile(&self, module: &Rc<Module>, settings: &Settings) -> Result<Box<dyn Executable>> {
        let job = Job::new(module, settings.level)?;
        let parts = plan::parts(module, &job.units, &job.hasty);
        let objects: Vec<Object> =
            parts.par_iter().with_max_len(1).map(|part| job.object(part)).collect::<Result<_>>()?;
        let jit = Jit::link(objects.iter().map(|object| &object.bytes[..]))?;
        let entry = |root| Ok((root, jit.address_of(&Unit::Entry(root).name(module))?));
        let entries: Vec<_> = module.roots().into_iter().map(entry).collect::<Result<_>>()?;
        let range = |&(unit, size): &(Unit, usize)| {
            Ok(CodeRange { name: unit.title(module), address: jit.address_of(&unit.name(module))?, size })
        };
        let sizes = objects.iter().flat_map(|object| &object.sizes);
        let map = sizes.filter(|_| settings.code_map).map(range).collect::<Result<_>>()?;
        // SAFETY: these are the entries that the shared lowering made, and `jit` keeps them mapped.
        Ok(Box::new(unsafe { NativeCode::new(module.clone(), entries, map, Box::new(jit)) }))
    }

    fn list(&self, module: &Module, level: u8, listing: Listing) -> Result<String> {
        Job::new(module, level)?.list(listing)
    }

    fn disassemble(&self, module: &Module, level: u8) -> Result<Vec<(FuncId, Vec<Instruction>)>> {
        let assembly = Job { has_lines: true, ..Job::new(module, level)? }.list(Listing::Assembly)?;
        let symbols = module.bodies.ids().into_iter().map(|id| (Unit::Body(id).name(module), id));
        Ok(lines::functions(&assembly, &symbols.collect()))
    }
}

fn failure(message: impl std::fmt::Display) -> anyhow::Error {
    anyhow!("LLVM: {message}")
}

fn effort(level: u8) -> OptimizationLevel {
    [OptimizationLevel::None, OptimizationLevel::Less, OptimizationLevel::Default][usize::from(level.min(2))]
}

/// Both the code generator and the linker need this, and a module without functions uses only the linker.
fn register_host_target() -> Result<()> {
    static READY: LazyLock<Result<(), String>> =
        LazyLock::new(|| Target::initialize_native(&InitializationConfig::default()));
    READY.clone().map_err(failure)
}

fn host_target(level: u8) -> Result<TargetMachine> {
    let triple = TargetMachine::get_default_triple();
    let (cpu, features) =
        (TargetMachine::get_host_cpu_name().to_string(), TargetMachine::get_host_cpu_features().to_string());
    let target = Target::from_triple(&triple).map_err(failure)?;
    let machine =
        target.create_target_machine(&triple, &cpu, &features, effort(level), RelocMode::PIC, CodeModel::Small);
    machine.context("LLVM cannot make code for this machine")
}

struct Job<'a> {
    module: &'a Module,
    level: u8,
    units: Vec<Unit>,
    hasty: EntitySet<FuncId>,
    has_lines: bool,
}

struct Object {
    bytes: Vec<u8>,
    /// Of each function's machine code.
    sizes: Vec<(Unit, usize)>,
}

impl Job<'_> {
    fn new(module: &Module, level: u8) -> Result<Job<'_>> {
        register_host_target()?;
        Ok(Job { module, level, units: Unit::all(module)?, hasty: hasty_functions(module), has_lines: false })
    }

    fn list(&self, listing: Listing) -> Result<String> {
        let context = Context::create();
        let (native, target) = self.translate(&context, &self.units, self.level)?;
        Ok(match listing {
            Listing::OwnIr => native.to_string(),
            Listing::Assembly => {
                let buffer = target.write_to_memory_buffer(&native, FileType::Assembly).map_err(failure)?;
                String::from_utf8_lossy(buffer.as_slice()).trim_end_matches('\0').to_owned()
            }
        })
    }

    fn object(&self, part: &Part) -> Result<Object> {
        let context = Context::create();
        let level = if part.is_hasty { 0 } else { self.level };
        let (native, target) = self.translate(&context, &part.units, level)?;
        let buffer = target.write_to_memory_buffer(&native, FileType::Object).map_err(failure)?;
        let sizes = symbol_sizes(&buffer)?;
        let sizes = part.units.iter().filter_map(|&unit| Some((unit, *sizes.get(&unit.name(self.module))?))).collect();
        Ok(Object { bytes: buffer.as_slice().to_vec(), sizes })
    }

    fn translate<'c>(
        &self,
        context: &'c Context,
        part: &[Unit],
        level: u8,
    ) -> Result<(inkwell::module::Module<'c>, TargetMachine)> {
        let target = host_target(level)?;
        let native = context.create_module("irtool");
        native.set_triple(&target.get_triple());
        native.set_data_layout(&target.get_target_data().get_data_layout());

        let mut declared = Declared::new(context, &native, self.module, &self.units);
        declared.lines = self.has_lines.then(|| lines::Lines::new(context, &native));
        for &unit in part {
            let is_hasty = matches!(unit, Unit::Body(id) if self.hasty.contains(id));
            unit.lower(self.module, &mut LlvmEmitter::new(&declared, unit, is_hasty));
        }
        drop(declared);
        if cfg!(debug_assertions) {
            native.verify().map_err(failure)?;
        }
        if level > 0 {
            native.run_passes(&format!("default<O{level}>"), &target, PassBuilderOptions::create()).map_err(failure)?;
        }
        Ok((native, target))
    }
}

fn symbol_sizes(object: &MemoryBuffer<'_>) -> Result<FxHashMap<String, usize>> {
    let (file, mut sizes) = (object.create_binary_file(None).map_err(failure)?, FxHashMap::default());
    let mut symbols = file.get_symbols().context("LLVM has made an object without symbols")?;
    while let Some(symbol) = symbols.next_symbol() {
        sizes.extend(symbol.get_name().map(|name| (name.to_string_lossy().into_owned(), symbol.get_size() as usize)));
    }
    Ok(sizes)
}
