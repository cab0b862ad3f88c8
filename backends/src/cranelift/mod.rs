//! The default back end: quick to compile, and needs nothing but Rust.

mod disassembly;
mod emitter;

use std::rc::Rc;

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
use irtool_runtime::{CodeRange, Executable};
use rustc_hash::FxHashMap;

use crate::effort::straight_functions;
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

    #[allow(unsafe_code)]
    fn compile(&self, module: &Rc<Module>, settings: &Settings) -> Result<Box<dyn Executable>> {
        let (mut jit, declared) = declare(module, settings.level)?;
        let mut sizes = Vec::new();
        let keep = |_, id, context: Context| {
            let code = context.compiled_code().expect("it has been compiled");
            let relocations = code.buffer.relocs().iter().map(|it| ModuleReloc::from_mach_reloc(it, &context.func, id));
            Ok((id, code.buffer.alignment, code.code_buffer().to_vec(), relocations.collect::<Vec<_>>()))
        };
        for (id, alignment, bytes, relocations) in compile_all(module, &declared, false, keep)? {
            jit.module().define_function_bytes(id, alignment.into(), &bytes, &relocations)?;
            sizes.push(bytes.len());
        }
        jit.module().finalize_definitions()?;
        let mut address = |callee| jit.module().get_finalized_function(declared.ids[&callee]).addr();
        let entries: Vec<_> =
            module.roots().into_iter().map(|root| (root, address(Callee::Unit(Unit::Entry(root))))).collect();
        let range = |(&callee, size): (&Callee, usize)| {
            let name = if let Callee::Unit(unit) = callee { unit.title(module) } else { callee.symbol(module) };
            CodeRange { name, address: address(callee), size }
        };
        let map = declared.defined.iter().zip(sizes).filter(|_| settings.code_map).map(range).collect();
        // SAFETY: these are the entries that the shared lowering made, and `jit` keeps them mapped.
        Ok(Box::new(unsafe { NativeCode::new(entries, map, Box::new(jit)) }))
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
        };
        let titles = declared.ids.iter().map(|(&callee, id)| (id.as_u32(), title(callee))).collect();
        let decode = |callee, _, context: Context| match callee {
            Callee::Unit(Unit::Body(id)) => Ok(Some((id, disassembly::instructions(&context, &titles)?))),
            _ => Ok(None),
        };
        Ok(compile_all(module, &declared, true, decode)?.into_iter().flatten().collect())
    }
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
}

impl Callee {
    fn symbol(self, module: &Module) -> String {
        match self {
            Callee::Unit(unit) => unit.name(module),
            Callee::Helper(helper) => helper.name().to_owned(),
            Callee::Shielded(helper) => format!("shielded_{}", helper.name()),
        }
    }
}

struct Declared {
    isa: OwnedTargetIsa,
    /// What must be compiled, in order.
    defined: Vec<Callee>,
    ids: FxHashMap<Callee, cranelift_module::FuncId>,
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

    let units = Unit::all(module)?.into_iter().map(Callee::Unit);
    let defined = units.chain(Helper::ALL.iter().map(|&helper| Callee::Shielded(helper))).collect();
    let mut declared = Declared { isa, defined, ids: FxHashMap::default() };
    for callee in declared.defined.clone().into_iter().chain(Helper::ALL.iter().map(|&helper| Callee::Helper(helper))) {
        let linkage = if let Callee::Helper(_) = callee { Linkage::Import } else { Linkage::Local };
        let id = jit.module().declare_function(&callee.symbol(module), linkage, &declared.signature(module, callee))?;
        declared.ids.insert(callee, id);
    }
    Ok((jit, declared))
}

/// Compiles on every core. A context is many times the size of its code, so only what `keep` takes from it stays.
fn compile_all<T: Send>(
    module: &Module,
    declared: &Declared,
    disassemble: bool,
    keep: impl Fn(Callee, cranelift_module::FuncId, Context) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    use rayon::prelude::*;
    let (straight, hasty) = (straight_functions(module), host_isa("none", "single_pass")?);
    let compile = |builder_context: &mut FunctionBuilderContext, &callee: &Callee| {
        let id = declared.ids[&callee];
        let function =
            ir::Function::with_name_signature(UserFuncName::user(0, id.as_u32()), declared.signature(module, callee));
        let mut context = Context::for_function(function);
        ClifEmitter::build(&mut context.func, builder_context, module, declared, callee, disassemble);
        context.set_disasm(disassemble);
        let is_straight = matches!(callee, Callee::Unit(Unit::Body(id)) if straight.contains(id));
        context
            .compile(if is_straight { &*hasty } else { &*declared.isa }, &mut ControlPlane::default())
            .map_err(|error| anyhow!("Cranelift: {:?}", error.inner))?;
        keep(callee, id, context)
    };
    declared.defined.par_iter().map_init(FunctionBuilderContext::new, compile).collect()
}
