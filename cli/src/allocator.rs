//! mimalloc, with an error in the place of an abort when the system refuses memory.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout};
use std::io::Write;

use mimalloc::MiMalloc;

/// For a binary's `#[global_allocator]`.
pub struct Allocator;

#[inline]
fn granted(pointer: *mut u8) -> *mut u8 {
    if pointer.is_null() { refused() } else { pointer }
}

#[cold]
fn refused() -> ! {
    let _ = std::io::stderr().write_all(b"error: the input needs more memory than the system allows\n");
    std::process::exit(1)
}

// SAFETY: each call is passed on to mimalloc as it is, with the caller's promises.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        granted(unsafe { MiMalloc.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        granted(unsafe { MiMalloc.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        granted(unsafe { MiMalloc.realloc(pointer, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { MiMalloc.dealloc(pointer, layout) }
    }
}
