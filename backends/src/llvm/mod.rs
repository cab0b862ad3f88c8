//! The LLVM back end. It makes the fastest code, and takes many times as long as Cranelift to compile.

mod declarations;
mod emitter;
mod failures;
mod lines;
mod plan;

use std::rc::Rc;
use std::sync::LazyLock;

use anyhow::{Context as _, Result, anyhow};
use cranelift_entity::EntitySet;
use declarations::Declared;
use emitter::LlvmEmitter;
use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetMachine};
use irtool_ir::{FuncId, Module};
use irtool_runtime::artifact::Cpu;
use irtool_runtime::{Artifact, Executable, Extern};
use plan::Part;
use rayon::prelude::*;

use crate::effort::hasty_functions;
use crate::lower::{CInterface, Unit};
use crate::{Backend, Instruction, Listing, ObjectForm, Settings, emit_and_load, link};

pub struct Llvm;

impl Backend for Llvm {
    fn name(&self) -> &'static str {
        "llvm"
    }

    fn needs_flat(&self) -> bool {
        true
    }

    fn compile(&self, module: &Rc<Module>, settings: &Settings) -> Result<Box<dyn Executable>> {
        emit_and_load(self, module, settings)
    }

    fn emit(&self, module: &Module, settings: &Settings) -> Result<Artifact> {
        let job = Job { cpu: settings.cpu, ..Job::new(module, settings.level)? };
        let parts = plan::parts(module, &job.units, &job.hasty);
        let objects: Vec<_> = parts.par_iter().with_max_len(1).map(|part| job.object(part)).collect::<Result<_>>()?;
        link(module, &objects, settings.cpu)
    }

    fn emit_for_c(&self, module: &Module, hosted: &[Extern], settings: &Settings, form: ObjectForm) -> Result<Vec<u8>> {
        let interface = Some(CInterface::new(module, hosted, settings.cpu)?);
        let job = Job { cpu: settings.cpu, interface, ..Job::new(module, settings.level)? };
        match form {
            ObjectForm::Elf => job.object(&Part::whole(job.units.clone())),
            ObjectForm::OwnIr => job.list(Listing::OwnIr).map(String::into_bytes),
        }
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

fn register_host_target() -> Result<()> {
    static READY: LazyLock<Result<(), String>> =
        LazyLock::new(|| Target::initialize_native(&InitializationConfig::default()));
    READY.clone().map_err(failure)
}

/// Each function says which processors it is for, so that the module still does when it is saved as text.
fn host_target(level: u8) -> Result<TargetMachine> {
    let triple = TargetMachine::get_default_triple();
    let target = Target::from_triple(&triple).map_err(failure)?;
    let machine = target.create_target_machine(&triple, "", "", effort(level), RelocMode::PIC, CodeModel::Small);
    machine.context("LLVM cannot make code for this machine")
}

struct Job<'a> {
    module: &'a Module,
    level: u8,
    units: Vec<Unit>,
    hasty: EntitySet<FuncId>,
    cpu: Cpu,
    has_lines: bool,
    interface: Option<CInterface>,
}

impl Job<'_> {
    fn new(module: &Module, level: u8) -> Result<Job<'_>> {
        register_host_target()?;
        let (units, hasty) = (Unit::all(module)?, hasty_functions(module));
        Ok(Job { module, level, units, hasty, cpu: Cpu::Native, has_lines: false, interface: None })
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

    fn object(&self, part: &Part) -> Result<Vec<u8>> {
        let context = Context::create();
        let level = if part.is_hasty { 0 } else { self.level };
        let (native, target) = self.translate(&context, &part.units, level)?;
        let buffer = target.write_to_memory_buffer(&native, FileType::Object).map_err(failure)?;
        Ok(buffer.as_slice().to_vec())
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

        let mut declared = Declared::new(context, &native, self.module, &self.units, self.cpu);
        declared.lines = self.has_lines.then(|| lines::Lines::new(context, &native));
        for &unit in part {
            let is_hasty = matches!(unit, Unit::Body(id) if self.hasty.contains(id));
            unit.lower(self.module, &mut LlvmEmitter::new(&declared, declared.units[&unit], is_hasty));
        }
        if let Some(interface) = &self.interface {
            for (wrapper, function) in declared.add_interface(self.module, interface) {
                wrapper.lower(self.module, &mut LlvmEmitter::new(&declared, function, false));
            }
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
