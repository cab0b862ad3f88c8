//! Handles LLVM's fatal errors, so that the application can report them. LLVM itself would print several lines and abort.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_void};
use std::ptr::null_mut;
use std::sync::OnceLock;

// The C API has neither of these.
unsafe extern "C" {
    #[link_name = "_ZN4llvm31install_bad_alloc_error_handlerEPFvPvPKcbES0_"]
    fn install_bad_alloc_error_handler(handler: extern "C" fn(*mut c_void, *const c_char, bool), data: *mut c_void);

    /// Sends a failure of C++'s `new` to that handler.
    #[link_name = "_ZN4llvm33install_out_of_memory_new_handlerEv"]
    fn install_out_of_memory_new_handler();
}

static HANDLER: OnceLock<fn(&str) -> !> = OnceLock::new();

impl super::Llvm {
    /// Has LLVM call `handler` with the reason when it runs out of memory or meets a fatal error. This holds for the
    /// whole process, and only the first call counts.
    pub fn on_fatal_error(handler: fn(&str) -> !) {
        if HANDLER.set(handler).is_ok() {
            // SAFETY: the signatures are those of LLVM 19's ErrorHandling.h, and neither handler returns.
            unsafe {
                inkwell::support::error_handling::install_fatal_error_handler(on_fatal_error);
                install_bad_alloc_error_handler(on_bad_alloc, null_mut());
                install_out_of_memory_new_handler();
            }
        }
    }
}

extern "C" fn on_fatal_error(reason: *const c_char) {
    // SAFETY: LLVM passes a C string.
    let reason = unsafe { CStr::from_ptr(reason) };
    HANDLER.wait()(reason.to_str().unwrap_or_default())
}

extern "C" fn on_bad_alloc(_: *mut c_void, _: *const c_char, _: bool) {
    HANDLER.wait()("the system refuses more memory")
}
