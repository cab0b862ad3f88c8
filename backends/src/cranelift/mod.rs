//! The Cranelift back end, which is the default. It compiles quickly, and needs no library outside Rust.

mod disassembly;
mod emitter;
mod meter;

use std::rc::Rc;
use std::sync::{Arc, Mutex};

use anyhow::{Result, anyhow};
use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{self, UserFuncName};
use cranelift_codegen::isa::{CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::FunctionBuilderContext;
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Linkage, Module as _, ModuleReloc};
use emitter::{ClifEmitter, signature};
use irtool_ir::{FuncId, Module};
use irtool_runtime::native::{Helper, NativeCode};
use irtool_runtime::{CodeRange, Executable, MAX_DIRECT_PARAMS};
use meter::Meter;
pub use meter::{Metered, Metering};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::effort::hasty_functions;
use crate::lower::{Ty, Unit};
use crate::{Backend, Instruction, Listing, Settings};

pub struct Cranelift;

impl Backend for Cranelift {
    fn name(&self) -> &'static str {
        "cranelift"
    }

    fn needs_flat(&self) -> bool {
        true
    }

    fn compile(&self, module: &Rc<Module>, settings: &Settings) -> Result<Box<dyn Executable>> {
        compile(module, settings, None)
    }

    fn list(&self, module: &Module, level: u8, listing: Listing) -> Result<String> {
        let (_jit, declared) = declare(module, level)?;
        let show = |callee: Callee, id: cranelift_module::FuncId, context: Context| {
            let body = match (listing, context.compiled_code().and_then(|code| code.vcode.as_ref())) {
                (Listing::Assembly, Some(assembly)) => assembly.clone(),
                _ => context.func.display().to_string(),
            };
            Ok(format!("; u0:{} is {}\n{body}\n", id.as_u32(), callee.symbol(module)))
        };
        Ok(compile_all(module, &declared, true, show)?.concat())
    }

    fn disassemble(&self, module: &Module, level: u8) -> Result<Vec<(FuncId, Vec<Instruction>)>> {
        let (_jit, declared) = declare(module, level)?;
        let title = |callee: Callee| match callee {
            Callee::Unit(unit) => unit.title(module),
            Callee::Helper(helper) | Callee::Shielded(helper) => helper.name().to_owned(),
            Callee::ShieldedIndirect(_) => callee.symbol(module),
        };
        let titles = declared.ids.iter().map(|(&callee, id)| (id.as_u32(), title(callee))).collect();
        let decode = |callee, _, context: Context| match callee {
            Callee::Unit(Unit::Body(id)) => Ok(Some((id, disassembly::instructions(&context, &titles)?))),
            _ => Ok(None),
        };
        Ok(compile_all(module, &declared, true, decode)?.into_iter().flatten().collect())
    }
}

#[allow(unsafe_code)]
fn compile(module: &Rc<Module>, settings: &Settings, meter: Option<Arc<Meter>>) -> Result<Box<dyn Executable>> {
    let (mut jit, mut declared) = declare(module, settings.level)?;
    declared.meter = meter.clone();
    let mut sizes = Vec::new();
    let keep = |callee, id, context: Context| {
        let code = context.compiled_code().expect("it has been compiled");
        let relocations = code.buffer.relocs().iter().map(|it| ModuleReloc::from_mach_reloc(it, &context.func, id));
        Ok((callee, id, code.buffer.alignment, code.code_buffer().to_vec(), relocations.collect::<Vec<_>>()))
    };
    for (callee, id, alignment, bytes, relocations) in compile_all(module, &declared, false, keep)? {
        jit.module().define_function_bytes(id, alignment.into(), &bytes, &relocations)?;
        sizes.push((callee, bytes.len()));
    }
    jit.module().finalize_definitions()?;
    let mut address = |callee| jit.module().get_finalized_function(declared.ids[&callee]).addr();
    let entries: Vec<_> =
        module.roots().into_iter().map(|root| (root, address(Callee::Unit(Unit::Entry(root))))).collect();
    let range = |(callee, size): (Callee, usize)| {
        let name = if let Callee::Unit(unit) = callee { unit.title(module) } else { callee.symbol(module) };
        CodeRange { name, address: address(callee), size }
    };
    let map = sizes.into_iter().filter(|_| settings.code_map).map(range).collect();
    // SAFETY: these are the entries that the shared lowering made, and `jit` keeps them mapped. The counters that
    // metered code writes live as long.
    Ok(Box::new(unsafe { NativeCode::new(module.clone(), entries, map, Box::new((jit, meter))) }))
}

/// Unmaps the code when dropped, which a `JITModule` alone does not.
struct Jit(Option<JITModule>);

impl Jit {
    fn module(&mut self) -> &mut JITModule {
        self.0.as_mut().expect("it is taken only when dropped")
    }
}

impl Drop for Jit {
    #[allow(unsafe_code)]
    fn drop(&mut self) {
        // SAFETY: the only pointers into the code are in the `NativeCode` that owned this.
        self.0.take().into_iter().for_each(|module| unsafe { module.free_memory() });
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Callee {
    Unit(Unit),
    Helper(Helper),
    /// Calls a helper and preserves every register, so that a rare path costs the hot path around it no spills.
    /// That convention has no result, so it leaves the helper's in the store's spare word.
    Shielded(Helper),
    /// The same for an indirect call with so many arguments. The address to call is one more argument, after them.
    ShieldedIndirect(usize),
}

impl Callee {
    fn shields() -> impl Iterator<Item = Callee> {
        // An extern's entry takes the store and the extern's id before the arguments.
        let indirect = (2..=2 + MAX_DIRECT_PARAMS).map(Callee::ShieldedIndirect);
        Helper::ALL.iter().copied().map(Callee::Shielded).chain(indirect)
    }

    fn symbol(self, module: &Module) -> String {
        match self {
            Callee::Unit(unit) => unit.name(module),
            Callee::Helper(helper) => helper.name().to_owned(),
            Callee::Shielded(helper) => format!("shielded_{}", helper.name()),
            Callee::ShieldedIndirect(arity) => format!("shielded_indirect_{arity}"),
        }
    }
}

struct Declared {
    isa: OwnedTargetIsa,
    units: Vec<Unit>,
    ids: FxHashMap<Callee, cranelift_module::FuncId>,
    /// The inverse of `ids`.
    callees: FxHashMap<cranelift_module::FuncId, Callee>,
    /// The counters, if the code is to count its work.
    meter: Option<Arc<Meter>>,
}

impl Declared {
    fn signature(&self, module: &Module, callee: Callee) -> ir::Signature {
        let c = self.isa.default_call_conv();
        match callee {
            Callee::Unit(unit) => {
                let (params, result) = unit.signature(module);
                signature(if matches!(unit, Unit::Body(_)) { CallConv::Fast } else { c }, &params, Some(result))
            }
            Callee::Helper(helper) => signature(c, &vec![Ty::Word; 1 + helper.arity()], Some(Ty::Word)),
            Callee::Shielded(helper) => signature(CallConv::PreserveAll, &vec![Ty::Word; 1 + helper.arity()], None),
            Callee::ShieldedIndirect(arity) => signature(CallConv::PreserveAll, &vec![Ty::Word; arity + 1], None),
        }
    }
}

fn host_isa(optimisation: &str, allocator: &str) -> Result<OwnedTargetIsa> {
    let mut flags = settings::builder();
    flags.set("opt_level", optimisation)?;
    flags.set("regalloc_algorithm", allocator)?;
    flags.set("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" })?;
    flags.set("unwind_info", "false")?;
    let builder = cranelift_native::builder().map_err(|reason| anyhow!("Cranelift: {reason}"))?;
    Ok(builder.finish(settings::Flags::new(flags))?)
}

fn declare(module: &Module, level: u8) -> Result<(Jit, Declared)> {
    let isa = host_isa(if level == 0 { "none" } else { "speed" }, "backtracking")?;
    let mut builder = JITBuilder::with_isa(isa.clone(), cranelift_module::default_libcall_names());
    builder.symbols(Helper::ALL.iter().map(|helper| (helper.name(), helper.address())));
    let mut jit = Jit(Some(JITModule::new(builder)));

    let mut declared = Declared {
        isa,
        units: Unit::all(module)?,
        ids: FxHashMap::default(),
        callees: FxHashMap::default(),
        meter: None,
    };
    let units = declared.units.clone().into_iter().map(Callee::Unit);
    let helpers = Helper::ALL.iter().copied().map(Callee::Helper);
    for callee in units.chain(Callee::shields()).chain(helpers) {
        let linkage = if let Callee::Helper(_) = callee { Linkage::Import } else { Linkage::Local };
        let id = jit.module().declare_function(&callee.symbol(module), linkage, &declared.signature(module, callee))?;
        declared.ids.insert(callee, id);
        declared.callees.insert(id, callee);
    }
    Ok((jit, declared))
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
    let hasty_isa = host_isa("none", "single_pass")?;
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
        let is_hasty = matches!(callee, Callee::Unit(Unit::Body(id)) if hasty.contains(id));
        context
            .compile(if is_hasty { &*hasty_isa } else { &*declared.isa }, &mut ControlPlane::default())
            .map_err(|error| anyhow!("Cranelift: {:?}", error.inner))?;
        keep(callee, id, context)
    };
    let compile_each = |callees: Vec<Callee>| -> Result<Vec<T>> {
        callees.par_iter().map_init(FunctionBuilderContext::new, compile).collect()
    };
    let mut kept = compile_each(declared.units.iter().copied().map(Callee::Unit).collect())?;
    let called = std::mem::take(&mut *shields.lock().expect("no thread panics with the lock"));
    kept.extend(compile_each(Callee::shields().filter(|shield| called.contains(shield)).collect())?);
    Ok(kept)
}
