//! The functions that loaded code may call by name: the runtime's helpers, and the few of the C library that a code
//! generator uses in place of an instruction or a loop.

use std::ffi::{CString, c_char, c_int, c_void};

use crate::native::Helper;

unsafe extern "C" {
    fn dlopen(name: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, symbol: *const c_char) -> *mut c_void;
    fn fma(a: f64, b: f64, c: f64) -> f64;
    fn memcpy(to: *mut c_void, from: *const c_void, bytes: usize) -> *mut c_void;
    fn memmove(to: *mut c_void, from: *const c_void, bytes: usize) -> *mut c_void;
    fn memset(to: *mut c_void, byte: c_int, bytes: usize) -> *mut c_void;
}

pub fn address_of_import(symbol: &str) -> Option<usize> {
    let address = match symbol {
        "fma" => fma as *const u8,
        "memcpy" => memcpy as *const u8,
        "memmove" => memmove as *const u8,
        "memset" => memset as *const u8,
        _ => Helper::ALL.iter().find(|helper| helper.name() == symbol)?.address(),
    };
    Some(address.expose_provenance())
}

/// Whether the C library or its mathematics library defines a symbol, which the runtime may then rely on.
pub fn is_in_c_library(symbol: &str) -> bool {
    const LAZY: c_int = 1;
    let Ok(symbol) = CString::new(symbol) else { return false };
    // SAFETY: both strings end in a zero. The library is loaded already, and a search in it also covers the C library.
    unsafe {
        let library = dlopen(c"libm.so.6".as_ptr(), LAZY);
        !library.is_null() && !dlsym(library, symbol.as_ptr()).is_null()
    }
}
