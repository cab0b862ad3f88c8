//! The binary's global allocator, which is mimalloc. When the system refuses memory, the command prints one line of
//! error instead of aborting or panicking.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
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
    give_up(format_args!("irtool needs more memory than the system allows"))
}

/// Allocates nothing. It keeps the lock, so that only the first thread to fail is heard.
pub fn give_up(reason: std::fmt::Arguments<'_>) -> ! {
    let mut errors = std::io::stderr().lock();
    let _ = writeln!(errors, "error: {reason}");
    // `exit` would run LLVM's destructors under the threads that are still compiling.
    signal_hook::low_level::exit(1)
}

/// Under `ulimit -v`, has mimalloc reserve 32 MiB at a time. It would take 1 GiB, and might leave none for the stack.
///
/// The first allocation reserves, and a binary makes its toolchain before it calls `main`. So the system's loader runs this,
/// and its priority puts it before the constructors of other crates, which may allocate.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array.00200")]
static RESERVE_LITTLE: extern "C" fn() = {
    extern "C" fn reserve_little() {
        const KIB: std::ffi::c_long = 32 << 10;
        if irtool_runtime::address_space_limit().is_some() {
            mimalloc::option_set(mimalloc::sys::mi_option_arena_reserve, KIB);
        }
    }
    reserve_little
};

/// With less address space left than this, a panic is put down to the lack of it.
const HEADROOM: usize = 32 << 20;

/// Runs a command. Under `ulimit -v` it reserves no more address space than is needed, and running out is an error.
pub fn within_address_space_limit<R>(command: impl FnOnce() -> R) -> R {
    if irtool_runtime::address_space_limit().is_none() {
        return command();
    }
    // glibc would reserve 64 MiB for each thread.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it only sets an option.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1)
    };
    // The standard library and rayon panic if they cannot map a thread's stacks, and not all of that can be caught.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| if has_headroom() { report(panic) } else { refused() }));
    // The stack is taken once and first, so that no later step fails for the lack of one and gets the blame.
    irtool_runtime::on_large_stack(command).unwrap_or_else(|trap| give_up(format_args!("{}", trap.message())))
}

/// Under `ulimit -v`, keeps other threads from adding their lack of memory to the error that this one is about to give.
pub(crate) fn silence_other_threads() {
    if irtool_runtime::address_space_limit().is_some() {
        std::mem::forget(std::io::stderr().lock());
    }
}

fn has_headroom() -> bool {
    let layout = Layout::new::<[u8; HEADROOM]>();
    // SAFETY: the layout is not empty, and the block is freed with it.
    unsafe {
        // The optimiser may otherwise remove the allocation, and assume that it succeeds.
        let block = std::hint::black_box(System.alloc(layout));
        if !block.is_null() {
            System.dealloc(block, layout);
        }
        !block.is_null()
    }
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
