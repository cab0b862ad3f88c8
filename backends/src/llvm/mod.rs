//! The back end for the fastest code, at many times Cranelift's compile time.

mod emitter;

use std::rc::Rc;
use std::sync::LazyLock;

use anyhow::{Context as _, Result, anyhow};
use emitter::{Declared, LlvmEmitter};
use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::execution_engine::ExecutionEngine;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetMachine};
use irtool_ir::Module;
use irtool_runtime::native::{Helper, NativeCode};
use irtool_runtime::{CodeRange, Executable};

use crate::lower::Unit;
use crate::{Backend, Listing, Settings};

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
        let jit = Jit::try_new(Context::create(), |context| {
            let (native, _) = translate(context, module, settings.level, settings.code_map)?;
            let engine = native.create_jit_execution_engine(effort(settings.level)).map_err(failure)?;
            for helper in Helper::ALL {
                native
                    .get_function(helper.name())
                    .inspect(|used| engine.add_global_mapping(used, helper.address().addr()));
            }
            anyhow::Ok(engine)
        })?;
        let address = |root| Ok((root, jit.borrow_dependent().get_function_address(&Unit::Entry(root).name(module))?));
        let entries: Vec<_> = module.roots().into_iter().map(address).collect::<Result<_>>()?;
        let map = if settings.code_map { code_map(jit.borrow_dependent(), module)? } else { Vec::new() };
        // SAFETY: these are the entries that the shared lowering made, and `jit` keeps them mapped.
        Ok(Box::new(unsafe { NativeCode::new(entries, map, Box::new(jit)) }))
    }

    fn list(&self, module: &Module, level: u8, listing: Listing) -> Result<String> {
        let context = Context::create();
        let (native, target) = translate(&context, module, level, false)?;
        Ok(match listing {
            Listing::OwnIr => native.to_string(),
            Listing::Assembly => {
                let buffer = target.write_to_memory_buffer(&native, FileType::Assembly).map_err(failure)?;
                String::from_utf8_lossy(buffer.as_slice()).trim_end_matches('\0').to_owned()
            }
        })
    }
}

self_cell::self_cell! {
    /// The engine, and the context that it borrows.
    struct Jit {
        owner: Context,
        #[covariant]
        dependent: ExecutionEngine,
    }
}

/// The name of an empty function that comes after all others.
const END: &str = "end_of_code";

/// The engine tells only where functions start, so each is taken to end where the next does.
fn code_map(engine: &ExecutionEngine<'_>, module: &Module) -> Result<Vec<CodeRange>> {
    let start = |unit: Unit| Ok((engine.get_function_address(&unit.name(module))?, unit.title(module)));
    let mut starts: Vec<(usize, String)> = Unit::all(module)?.into_iter().map(start).collect::<Result<_>>()?;
    starts.push((engine.get_function_address(END)?, String::new()));
    starts.sort();
    Ok(starts
        .windows(2)
        .map(|pair| CodeRange { name: pair[0].1.clone(), address: pair[0].0, size: pair[1].0 - pair[0].0 })
        .collect())
}

fn failure(message: impl std::fmt::Display) -> anyhow::Error {
    anyhow!("LLVM: {message}")
}

fn effort(level: u8) -> OptimizationLevel {
    [OptimizationLevel::None, OptimizationLevel::Less, OptimizationLevel::Default][usize::from(level.min(2))]
}

fn host_target(level: u8) -> Result<TargetMachine> {
    static READY: LazyLock<Result<(), String>> =
        LazyLock::new(|| Target::initialize_native(&InitializationConfig::default()));
    READY.clone().map_err(failure)?;
    let triple = TargetMachine::get_default_triple();
    let (cpu, features) =
        (TargetMachine::get_host_cpu_name().to_string(), TargetMachine::get_host_cpu_features().to_string());
    let target = Target::from_triple(&triple).map_err(failure)?;
    let machine = target.create_target_machine(
        &triple,
        &cpu,
        &features,
        effort(level),
        RelocMode::Default,
        CodeModel::JITDefault,
    );
    machine.context("LLVM cannot make code for this machine")
}

/// If `findable`, every function keeps its name in the machine code.
fn translate<'c>(
    context: &'c Context,
    module: &Module,
    level: u8,
    findable: bool,
) -> Result<(inkwell::module::Module<'c>, TargetMachine)> {
    let target = host_target(level)?;
    let native = context.create_module("irtool");
    native.set_triple(&target.get_triple());
    native.set_data_layout(&target.get_target_data().get_data_layout());

    let units = Unit::all(module)?;
    let declared = Declared::new(context, &native, module, &units);
    for unit in units {
        unit.lower(module, &mut LlvmEmitter::new(&declared, unit));
    }
    if findable {
        native.get_functions().for_each(|function| function.set_linkage(inkwell::module::Linkage::External));
        let (end, builder) =
            (native.add_function(END, context.void_type().fn_type(&[], false), None), context.create_builder());
        builder.position_at_end(context.append_basic_block(end, ""));
        builder.build_return(None)?;
    }
    if cfg!(debug_assertions) {
        native.verify().map_err(failure)?;
    }
    if level > 0 {
        native.run_passes(&format!("default<O{level}>"), &target, PassBuilderOptions::create()).map_err(failure)?;
    }
    Ok((native, target))
}
