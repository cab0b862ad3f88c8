//! The Cranelift back end, which is the default. It compiles quickly, and needs no library outside Rust.

mod declarations;
#[cfg(feature = "disassembler")]
mod disassembly;
mod emitter;
mod meter;

use std::rc::Rc;
use std::sync::{Arc, Mutex};

use anyhow::{Result, anyhow, ensure};
use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{self, UserFuncName};
use cranelift_frontend::FunctionBuilderContext;
use cranelift_module::{Module as _, ModuleReloc};
use declarations::{Callee, Declared, Target};
use emitter::ClifEmitter;
use irtool_ir::Module;
use irtool_runtime::artifact::Cpu;
use irtool_runtime::{Artifact, Executable, Extern};
use meter::Meter;
pub use meter::{Metered, Metering};
use rustc_hash::FxHashSet;

use crate::effort::hasty_functions;
use crate::lower::{CInterface, Unit};
use crate::{Backend, Listing, ObjectForm, Settings, emit_and_load, link};

pub struct Cranelift;

impl Backend for Cranelift {
    fn name(&self) -> &'static str {
        "cranelift"
    }

    fn needs_flat(&self) -> bool {
        true
    }

    fn compile(&self, module: &Rc<Module>, settings: &Settings) -> Result<Box<dyn Executable>> {
        emit_and_load(self, module, settings)
    }

    fn emit(&self, module: &Module, settings: &Settings) -> Result<Artifact> {
        emit(module, settings, None)
    }

    fn emit_for_c(&self, module: &Module, hosted: &[Extern], settings: &Settings, form: ObjectForm) -> Result<Vec<u8>> {
        ensure!(form == ObjectForm::Elf, "Cranelift's IR has no form that can be linked");
        let interface = CInterface::new(module, hosted, settings.cpu)?;
        let target = Target { level: settings.level, cpu: settings.cpu, is_pic: true };
        let (mut object, mut declared) = Declared::new(module, target)?;
        declared.add_interface(&mut object, module, interface)?;
        write_object(module, object, &declared)
    }

    fn list(&self, module: &Module, level: u8, listing: Listing) -> Result<String> {
        let (_, declared) = Declared::new(module, Target { level, cpu: Cpu::Native, is_pic: false })?;
        let show = |callee: Callee, id: cranelift_module::FuncId, context: Context| {
            let body = match (listing, context.compiled_code().and_then(|code| code.vcode.as_ref())) {
                (Listing::Assembly, Some(assembly)) => assembly.clone(),
                _ => context.func.display().to_string(),
            };
            Ok(format!("; u0:{} is {}\n{body}\n", id.as_u32(), callee.symbol(module)))
        };
        Ok(compile_all(module, &declared, true, show)?.concat())
    }

    #[cfg(feature = "disassembler")]
    fn disassemble(&self, module: &Module, level: u8) -> Result<Vec<(irtool_ir::FuncId, Vec<crate::Instruction>)>> {
        let (_, declared) = Declared::new(module, Target { level, cpu: Cpu::Native, is_pic: false })?;
        let title = |callee: Callee| match callee {
            Callee::Unit(unit) => unit.title(module),
            Callee::Shielded(helper) => helper.name().to_owned(),
            _ => callee.symbol(module),
        };
        let titles = declared.ids.iter().map(|(&callee, id)| (id.as_u32(), title(callee))).collect();
        let decode = |callee, _, context: Context| match callee {
            Callee::Unit(Unit::Body(id)) => Ok(Some((id, disassembly::instructions(&context, &titles)?))),
            _ => Ok(None),
        };
        Ok(compile_all(module, &declared, true, decode)?.into_iter().flatten().collect())
    }
}

fn emit(module: &Module, settings: &Settings, meter: Option<Arc<Meter>>) -> Result<Artifact> {
    let (object, mut declared) =
        Declared::new(module, Target { level: settings.level, cpu: settings.cpu, is_pic: false })?;
    declared.meter = meter;
    link(module, &[write_object(module, object, &declared)?], settings.cpu)
}

fn write_object(module: &Module, mut object: cranelift_object::ObjectModule, declared: &Declared) -> Result<Vec<u8>> {
    let keep = |callee, id, context: Context| {
        let code = context.compiled_code().expect("it has been compiled");
        let relocations = code.buffer.relocs().iter().map(|it| ModuleReloc::from_mach_reloc(it, &context.func, id));
        Ok((callee, id, code.buffer.alignment, code.code_buffer().to_vec(), relocations.collect::<Vec<_>>()))
    };
    for (callee, id, alignment, bytes, relocations) in compile_all(module, declared, false, keep)? {
        declared.mark_defined(&mut object, module, callee)?;
        object.define_function_bytes(id, alignment.into(), &bytes, &relocations)?;
    }
    Ok(object.finish().emit()?)
}

/// Compiles on every core. A context is many times the size of its code, so only what `keep` takes from it stays.
///
/// A shield is compiled only if something calls it.
fn compile_all<T: Send>(
    module: &Module,
    declared: &Declared,
    disassemble: bool,
    keep: impl Fn(Callee, cranelift_module::FuncId, Context) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    use rayon::prelude::*;
    let hasty = hasty_functions(module);
    let hasty_isa = declared.target.hasty_isa()?;
    let wrapper_isa = Target { cpu: Cpu::Common, ..declared.target }.isa()?;
    let shields = Mutex::new(FxHashSet::default());
    let compile = |builder_context: &mut FunctionBuilderContext, &callee: &Callee| {
        let id = declared.ids[&callee];
        let function =
            ir::Function::with_name_signature(UserFuncName::user(0, id.as_u32()), declared.signature(module, callee));
        let mut context = Context::for_function(function);
        let marks = disassemble || declared.meter.is_some();
        let called = ClifEmitter::build(&mut context.func, builder_context, module, declared, callee, marks);
        if let (Some(meter), Callee::Unit(Unit::Body(id))) = (&declared.meter, callee) {
            meter.instrument(&mut context.func, &module.bodies[id], declared);
        }
        shields.lock().expect("no thread panics with the lock").extend(called);
        context.set_disasm(disassemble);
        let isa = match callee {
            Callee::Unit(Unit::Body(id)) if hasty.contains(id) => &hasty_isa,
            Callee::Wrapper(_) => &wrapper_isa,
            _ => &declared.isa,
        };
        context
            .compile(&**isa, &mut ControlPlane::default())
            .map_err(|error| anyhow!("Cranelift: {:?}", error.inner))?;
        keep(callee, id, context)
    };
    let compile_each = |callees: Vec<Callee>| -> Result<Vec<T>> {
        callees.par_iter().map_init(FunctionBuilderContext::new, compile).collect()
    };
    let mut kept = compile_each(declared.functions.clone())?;
    let called = std::mem::take(&mut *shields.lock().expect("no thread panics with the lock"));
    kept.extend(compile_each(Callee::shields().filter(|shield| called.contains(shield)).collect())?);
    Ok(kept)
}
