//! Links object files in memory with LLVM's ORC JIT. It uses the C API, because inkwell does not wrap ORC.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString};
use std::ptr::null_mut;

use anyhow::Result;
use inkwell::llvm_sys::core::LLVMCreateMemoryBufferWithMemoryRangeCopy;
use inkwell::llvm_sys::error::{LLVMDisposeErrorMessage, LLVMErrorRef, LLVMGetErrorMessage};
use inkwell::llvm_sys::orc2::lljit::*;
use inkwell::llvm_sys::orc2::*;
use irtool_runtime::native::Helper;

use super::failure;

/// Keeps the code mapped.
pub struct Jit(LLVMOrcLLJITRef);

/// # Safety
/// `error` is what a call of LLVM has just given.
unsafe fn checked(error: LLVMErrorRef) -> Result<()> {
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: by the caller's promise, and the message is copied before it is freed.
    unsafe {
        let message = LLVMGetErrorMessage(error);
        let failure = failure(CStr::from_ptr(message).to_string_lossy());
        LLVMDisposeErrorMessage(message);
        Err(failure)
    }
}

impl Jit {
    /// The objects may call each other and the runtime's helpers.
    pub fn link<'a>(objects: impl Iterator<Item = &'a [u8]>) -> Result<Jit> {
        let mut handle = null_mut();
        // SAFETY: a null builder asks for the defaults.
        unsafe { checked(LLVMOrcCreateLLJIT(&raw mut handle, null_mut()))? };
        let jit = Jit(handle);
        let mut helpers: Vec<_> = Helper::ALL.iter().map(|&helper| jit.symbol_of(helper)).collect::<Result<_>>()?;
        // SAFETY: the handle is alive. The library takes over the names and the copies of the objects.
        unsafe {
            let library = LLVMOrcLLJITGetMainJITDylib(handle);
            checked(LLVMOrcJITDylibDefine(library, LLVMOrcAbsoluteSymbols(helpers.as_mut_ptr(), helpers.len())))?;
            for object in objects {
                let copy =
                    LLVMCreateMemoryBufferWithMemoryRangeCopy(object.as_ptr().cast(), object.len(), c"".as_ptr());
                checked(LLVMOrcLLJITAddObjectFile(handle, library, copy))?;
            }
        }
        Ok(jit)
    }

    fn symbol_of(&self, helper: Helper) -> Result<LLVMOrcCSymbolMapPair> {
        let (name, exported) =
            (CString::new(helper.name())?, LLVMJITSymbolGenericFlags::LLVMJITSymbolGenericFlagsExported);
        let flags = LLVMJITSymbolFlags { GenericFlags: exported as u8, TargetFlags: 0 };
        Ok(LLVMOrcCSymbolMapPair {
            // SAFETY: the handle is alive, and the name is copied.
            Name: unsafe { LLVMOrcLLJITMangleAndIntern(self.0, name.as_ptr()) },
            Sym: LLVMJITEvaluatedSymbol { Address: helper.address().addr() as u64, Flags: flags },
        })
    }

    pub fn address_of(&self, function: &str) -> Result<usize> {
        let (name, mut address) = (CString::new(function)?, 0);
        // SAFETY: the handle is alive.
        unsafe { checked(LLVMOrcLLJITLookup(self.0, &raw mut address, name.as_ptr()))? };
        Ok(address as usize)
    }
}

impl Drop for Jit {
    fn drop(&mut self) {
        // SAFETY: the only pointers into the code are in the `NativeCode` that owned this.
        drop(unsafe { checked(LLVMOrcDisposeLLJIT(self.0)) });
    }
}
