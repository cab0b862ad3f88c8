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
#[cfg(feature = "llvm")]
mod llvm;
pub mod lower;

use std::rc::Rc;

use anyhow::Result;
pub use cranelift::{Cranelift, Metered, Metering};
pub use interp::Interpreter;
use irtool_ir::{FuncId, Module, StmtId};
use irtool_runtime::Executable;
#[cfg(feature = "llvm")]
pub use llvm::Llvm;

pub trait Backend {
    fn name(&self) -> &'static str;

    /// Whether it takes only flat modules.
    fn needs_flat(&self) -> bool;

    /// Compiles a verified module, whose claims it trusts.
    fn compile(&self, module: &Rc<Module>, settings: &Settings) -> Result<Box<dyn Executable>>;

    /// What it would make of a module, as text.
    fn list(&self, module: &Module, level: u8, listing: Listing) -> Result<String>;

    /// The machine code of each function, with the statement that each instruction comes from.
    fn disassemble(&self, _module: &Module, _level: u8) -> Result<Vec<(FuncId, Vec<Instruction>)>> {
        anyhow::bail!("the back end `{}` has no machine code to show", self.name())
    }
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
    /// Whether native code is to say where each function lies.
    pub code_map: bool,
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

/// The back ends of this build.
pub const BACKENDS: &[&dyn Backend] = &[
    &Interpreter,
    &Cranelift,
    #[cfg(feature = "llvm")]
    &Llvm,
];
