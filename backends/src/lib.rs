//! The interpreter, which defines what IR means, and the native back ends, which must agree with it.
//!
//! Cranelift and LLVM share the lowering in [`lower`], and each only translates its few machine operations. A back end
//! in another crate can do the same.
//!
//! ```
//! use irtool_backends::{Backend, Cranelift, Listing};
//!
//! let module = irtool_ir::text::parse("form flat\nfunc @f(%x: int) -> int {\n %0: int = mul %x, %x\n return %0\n}")?;
//! assert!(Cranelift.list(&module, 2, Listing::OwnIr)?.contains("imul"));
//! # anyhow::Ok(())
//! ```

mod cranelift;
mod effort;
mod interp;
mod link;
#[cfg(feature = "llvm")]
mod llvm;
pub mod lower;

use std::rc::Rc;

use anyhow::{Result, anyhow, bail};
pub use cranelift::{Cranelift, Metered, Metering};
pub use interp::Interpreter;
use irtool_ir::{FuncId, Module, StmtId};
use irtool_runtime::artifact::Cpu;
use irtool_runtime::{Artifact, Executable, Extern};
pub use link::link;
#[cfg(feature = "llvm")]
pub use llvm::Llvm;

pub trait Backend {
    fn name(&self) -> &'static str;

    /// Whether it takes only flat modules.
    fn needs_flat(&self) -> bool;

    /// Compiles a verified module, whose claims it trusts.
    fn compile(&self, module: &Rc<Module>, settings: &Settings) -> Result<Box<dyn Executable>>;

    /// Compiles a verified module to code that the runtime can load later, in any process. A back end that can do so
    /// implements [`Backend::compile`] with [`emit_and_load`].
    fn emit(&self, _module: &Module, _settings: &Settings) -> Result<Artifact> {
        bail!("the back end `{}` makes no machine code that can be saved", self.name())
    }

    /// Compiles a verified module for C to link with the runtime library. That library has the `hosted` externs, and
    /// any other is a C function.
    fn emit_for_c(
        &self,
        _module: &Module,
        _hosted: &[Extern],
        _settings: &Settings,
        _form: ObjectForm,
    ) -> Result<Vec<u8>> {
        bail!("the back end `{}` makes no object files", self.name())
    }

    /// What it would make of a module, as text.
    fn list(&self, module: &Module, level: u8, listing: Listing) -> Result<String>;

    /// The machine code of each function, with the statement that each instruction comes from.
    fn disassemble(&self, _module: &Module, _level: u8) -> Result<Vec<(FuncId, Vec<Instruction>)>> {
        bail!("the back end `{}` has no machine code to show", self.name())
    }
}

/// Runs a native back end, and loads its artifact into this process. irtool trusts a back end, as it does a pass.
#[allow(unsafe_code)]
pub fn emit_and_load(backend: &dyn Backend, module: &Module, settings: &Settings) -> Result<Box<dyn Executable>> {
    let artifact = backend.emit(module, settings)?;
    // SAFETY: the back end has just emitted it.
    let code = unsafe { artifact.load() };
    Ok(Box::new(code.map_err(|reason| anyhow!(reason))?))
}

pub struct Instruction {
    pub text: String,
    pub statement: Option<StmtId>,
}

/// Each back end heeds those that mean something to it.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// How hard to optimise: 0, 1 or 2.
    pub level: u8,
    /// The processors that native code is to run on.
    pub cpu: Cpu,
    /// The most statements that the interpreter may execute.
    pub fuel: Option<u64>,
    /// Whether the interpreter shows each statement on standard error.
    pub trace: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    /// The back end's own intermediate form, after its optimisations.
    OwnIr,
    Assembly,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectForm {
    /// A relocatable ELF file.
    Elf,
    /// The back end's own intermediate form as text, for its own tools to compile.
    OwnIr,
}

/// The back ends of this build.
pub const BACKENDS: &[&dyn Backend] = &[
    &Interpreter,
    &Cranelift,
    #[cfg(feature = "llvm")]
    &Llvm,
];
