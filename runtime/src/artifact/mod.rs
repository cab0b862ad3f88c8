//! An artifact is what a native back end emits: relocatable machine code, and the [`Image`] of its module.
//!
//! Loading one needs no IR, pass or compiler. `irtool run` emits and loads in one process, and `irtool build` saves the
//! artifact for a player to load. Code in an object file is loaded by the system instead, and [`object`] finds it.
#![allow(unsafe_code)]

mod cpu;
mod imports;
pub mod object;

use std::rc::Rc;

pub use cpu::{Cpu, Requirements};
pub use imports::{address_of_import, is_in_c_library};
use irtool_ir::FuncId;
use memmap2::MmapMut;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::native::NativeCode;
use crate::{CodeRange, Image};

/// Names this build of the runtime. Code that was compiled for any other is refused.
pub const FINGERPRINT: &str = concat!("irtool ", env!("CARGO_PKG_VERSION"), " (", env!("IRTOOL_SOURCES_CHECKSUM"), ")");

#[derive(Serialize, Deserialize)]
pub struct Artifact {
    pub image: Image,
    pub code: Code,
}

/// Machine code that can run at any address, once the addresses of its imports have been written into it.
#[derive(Serialize, Deserialize)]
pub struct Code {
    pub requirements: Requirements,
    /// The instructions and their constants.
    pub bytes: Vec<u8>,
    pub imports: Vec<Import>,
    /// The offset of the entry of each of the image's roots.
    pub entries: Vec<(FuncId, usize)>,
    /// For profilers. The address of each function is its offset.
    pub functions: Vec<CodeRange>,
}

/// A function outside the code, which [`address_of_import`] knows.
#[derive(Serialize, Deserialize)]
pub struct Import {
    pub symbol: String,
    /// Where the code has eight bytes for the function's address.
    pub offsets: Vec<usize>,
}

impl Artifact {
    /// Maps the code into memory. It fails if this processor lacks an instruction that the code may use.
    ///
    /// # Safety
    /// The artifact is as a back end has emitted it, from a verified module whose claims are true.
    pub unsafe fn load(self) -> Result<NativeCode, String> {
        let Artifact { image, code } = self;
        code.requirements.check()?;
        let refused = |error: std::io::Error| format!("the system refuses memory for the machine code: {error}");
        let mut memory = MmapMut::map_anon(code.bytes.len().max(1)).map_err(refused)?;
        memory[..code.bytes.len()].copy_from_slice(&code.bytes);
        for Import { symbol, offsets } in code.imports {
            let address = address_of_import(&symbol).ok_or_else(|| format!("the runtime has no function {symbol}"))?;
            for offset in offsets {
                memory[offset..][..size_of::<usize>()].copy_from_slice(&address.to_ne_bytes());
            }
        }
        let memory = memory.make_exec().map_err(refused)?;
        flush_instruction_cache(&memory);

        let base = memory.as_ptr().expose_provenance();
        let entries = code.entries.into_iter().map(|(root, offset)| (root, base + offset));
        let map = code.functions.into_iter().map(|range| CodeRange { address: base + range.address, ..range });
        // SAFETY: by the caller's promise, and the code stays mapped while `memory` lives.
        Ok(unsafe { NativeCode::new(Rc::new(image), entries, map.collect(), Box::new(memory)) })
    }
}

/// An x86 processor notices new code by itself.
fn flush_instruction_cache(_code: &[u8]) {
    #[cfg(not(target_arch = "x86_64"))]
    {
        unsafe extern "C" {
            fn __clear_cache(start: *const u8, end: *const u8);
        }
        let range = _code.as_ptr_range();
        // SAFETY: the range is mapped.
        unsafe { __clear_cache(range.start, range.end) }
    }
}

/// Encodes an artifact, or anything else that only this runtime may read. The fingerprint comes first, so that it can be
/// read whatever has changed after it.
pub fn encode(contents: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(&(FINGERPRINT, contents)).expect("every sequence knows its length")
}

/// Fails if the bytes are for another runtime. It does not notice every kind of damage.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    let damaged = |error: postcard::Error| format!("the compiled program is damaged: {error}");
    let (fingerprint, rest): (&str, &[u8]) = postcard::take_from_bytes(bytes).map_err(damaged)?;
    if fingerprint != FINGERPRINT {
        return Err(format!(
            "the program was compiled by {fingerprint}, and this is the runtime of {FINGERPRINT}: compile it again"
        ));
    }
    postcard::from_bytes(rest).map_err(damaged)
}
