//! Sets up Cranelift for a target, and declares an object file's functions and data before any is compiled.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use cranelift_codegen::ir;
use cranelift_codegen::isa::{self, CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_module::{DataDescription, DataId, FuncId, Linkage, Module as _};
use cranelift_object::{ObjectBuilder, ObjectModule};
use irtool_ir::Module;
use irtool_runtime::MAX_DIRECT_PARAMS;
use irtool_runtime::artifact::Cpu;
use irtool_runtime::native::Helper;
use rustc_hash::FxHashMap;
use target_lexicon::{BinaryFormat, Triple};

use super::emitter::signature;
use super::meter::Meter;
use crate::lower::{CInterface, Ty, Unit, Wrapper};

#[derive(Clone, Copy)]
pub struct Target {
    pub level: u8,
    pub cpu: Cpu,
    /// Whether the code is for a system's linker. Otherwise it holds the helpers' addresses, for our loader to write.
    pub is_pic: bool,
}

impl Target {
    pub fn isa(self) -> Result<OwnedTargetIsa> {
        self.isa_with(if self.level == 0 { "none" } else { "speed" }, "backtracking")
    }

    pub fn hasty_isa(self) -> Result<OwnedTargetIsa> {
        self.isa_with("none", "single_pass")
    }

    fn isa_with(self, optimisation: &str, allocator: &str) -> Result<OwnedTargetIsa> {
        let mut flags = settings::builder();
        flags.set("opt_level", optimisation)?;
        flags.set("regalloc_algorithm", allocator)?;
        flags.set("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" })?;
        flags.set("unwind_info", "false")?;
        flags.set("is_pic", &self.is_pic.to_string())?;
        let mut builder = isa::lookup(Triple { binary_format: BinaryFormat::Elf, ..Triple::host() })?;
        match self.cpu {
            Cpu::Native => {
                cranelift_native::infer_native_flags(&mut builder).map_err(|why| anyhow!("Cranelift: {why}"))?
            }
            Cpu::Common if cfg!(target_arch = "x86_64") => builder.enable("x86-64-v2")?,
            Cpu::Common => {}
        }
        Ok(builder.finish(settings::Flags::new(flags))?)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Callee {
    Unit(Unit),
    Wrapper(Wrapper),
    Helper(Helper),
    /// Calls a helper and preserves every register, so that a rare path costs the hot path around it no spills.
    /// That convention has no result, so it leaves the helper's in the store's spare word.
    Shielded(Helper),
    /// The same for an indirect call with so many arguments. The address to call is one more argument, after them.
    ShieldedIndirect(usize),
}

impl Callee {
    pub fn shields() -> impl Iterator<Item = Callee> {
        // An extern's entry takes the store and the extern's id before the arguments.
        let indirect = (2..=2 + MAX_DIRECT_PARAMS).map(Callee::ShieldedIndirect);
        Helper::ALL.iter().copied().map(Callee::Shielded).chain(indirect)
    }

    pub fn symbol(self, module: &Module) -> String {
        match self {
            Callee::Unit(unit) => unit.name(module),
            Callee::Wrapper(wrapper) => wrapper.name(module),
            Callee::Helper(helper) => helper.name().to_owned(),
            Callee::Shielded(helper) => format!("{}_shielded", helper.name()),
            Callee::ShieldedIndirect(arity) => format!("irtool_indirect{arity}_shielded"),
        }
    }

    fn linkage(self) -> Linkage {
        match self {
            // A shield becomes local when it is defined, which it is only if something calls it.
            Callee::Helper(_) | Callee::Shielded(_) | Callee::ShieldedIndirect(_) => Linkage::Import,
            Callee::Wrapper(Wrapper::Export(_)) => Linkage::Export,
            Callee::Wrapper(Wrapper::Main) => Linkage::Preemptible,
            _ => Linkage::Local,
        }
    }
}

pub struct Declared {
    pub target: Target,
    pub isa: OwnedTargetIsa,
    /// Those to compile, but for the shields.
    pub functions: Vec<Callee>,
    pub ids: FxHashMap<Callee, FuncId>,
    /// The inverse of `ids`.
    pub callees: FxHashMap<FuncId, Callee>,
    /// The counters, if the code is to count its work.
    pub meter: Option<Arc<Meter>>,
    /// The table of an object for C, and the C functions that its wrappers call.
    pub table: Option<DataId>,
    pub c_functions: FxHashMap<String, FuncId>,
}

impl Declared {
    pub fn new(module: &Module, target: Target) -> Result<(ObjectModule, Declared)> {
        let isa = target.isa()?;
        let builder = ObjectBuilder::new(isa.clone(), "irtool", cranelift_module::default_libcall_names())?;
        let mut object = ObjectModule::new(builder);
        let mut declared = Declared {
            target,
            isa,
            functions: Unit::all(module)?.into_iter().map(Callee::Unit).collect(),
            ids: FxHashMap::default(),
            callees: FxHashMap::default(),
            meter: None,
            table: None,
            c_functions: FxHashMap::default(),
        };
        let helpers = Helper::ALL.iter().copied().map(Callee::Helper);
        for callee in declared.functions.clone().into_iter().chain(Callee::shields()).chain(helpers) {
            declared.declare(&mut object, module, callee)?;
        }
        Ok((object, declared))
    }

    fn declare(&mut self, object: &mut ObjectModule, module: &Module, callee: Callee) -> Result<()> {
        let id = object.declare_function(&callee.symbol(module), callee.linkage(), &self.signature(module, callee))?;
        self.ids.insert(callee, id);
        self.callees.insert(id, callee);
        Ok(())
    }

    /// Must come before a function's definition.
    pub fn mark_defined(&self, object: &mut ObjectModule, module: &Module, callee: Callee) -> Result<()> {
        if callee.linkage() == Linkage::Import {
            object.declare_function(&callee.symbol(module), Linkage::Local, &self.signature(module, callee))?;
        }
        Ok(())
    }

    /// Declares the wrappers and what they call, and defines the table.
    pub fn add_interface(&mut self, object: &mut ObjectModule, module: &Module, interface: CInterface) -> Result<()> {
        for wrapper in interface.wrappers {
            self.declare(object, module, Callee::Wrapper(wrapper))?;
            self.functions.push(Callee::Wrapper(wrapper));
            // Only the symbol reaches the object file. Each call has a signature of its own.
            let any_signature = signature(self.isa.default_call_conv(), &[], None);
            let name = wrapper.callee(module);
            let id = object.declare_function(&name, Linkage::Import, &any_signature)?;
            self.c_functions.insert(name, id);
        }
        let mut data = DataDescription::new();
        data.define(interface.description.into());
        let description = object.declare_anonymous_data(false, false)?;
        object.define_data(description, &data)?;

        let ids: FxHashMap<String, FuncId> = self.ids.iter().map(|(callee, &id)| (callee.symbol(module), id)).collect();
        let mut data = DataDescription::new();
        data.define(vec![0; 8 * (1 + interface.table.len())].into());
        data.set_align(8);
        let description = object.declare_data_in_data(description, &mut data);
        data.write_data_addr(0, description, 0);
        for (row, symbol) in (1..).zip(&interface.table) {
            let function = object.declare_func_in_data(ids[symbol], &mut data);
            data.write_function_addr(8 * row, function);
        }
        let table = object.declare_anonymous_data(false, false)?;
        object.define_data(table, &data)?;
        self.table = Some(table);
        Ok(())
    }

    pub fn signature(&self, module: &Module, callee: Callee) -> ir::Signature {
        let c = self.isa.default_call_conv();
        match callee {
            Callee::Unit(unit) => {
                let (params, result) = unit.signature(module);
                signature(if matches!(unit, Unit::Body(_)) { CallConv::Fast } else { c }, &params, Some(result))
            }
            Callee::Wrapper(wrapper) => {
                let (params, result) = wrapper.signature(module);
                signature(c, &params, Some(result))
            }
            Callee::Helper(helper) => signature(c, &vec![Ty::Word; 1 + helper.arity()], Some(Ty::Word)),
            Callee::Shielded(helper) => signature(CallConv::PreserveAll, &vec![Ty::Word; 1 + helper.arity()], None),
            Callee::ShieldedIndirect(arity) => signature(CallConv::PreserveAll, &vec![Ty::Word; arity + 1], None),
        }
    }
}
