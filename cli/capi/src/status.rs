//! How calls report back.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// What every call gives. Unless it is OK, `irtool_message` says more.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IrtoolStatus {
    Ok = 0,
    /// A builder, module or id that is null, stale, of another kind, or another builder's.
    BadHandle,
    /// A null pointer, text that is not UTF-8, or a name that there is nothing of.
    BadArgument,
    /// The builder, the verifier or a reader has refused the IR.
    InvalidIr,
    /// A pass or a back end could not do its work.
    Failed,
    /// The program ran, and trapped.
    Trap,
    /// A bug in irtool.
    Panic,
}

pub struct Failure(IrtoolStatus, String);

impl IrtoolStatus {
    pub fn because(self, message: impl Display) -> Failure {
        Failure(self, format!("{message:#}"))
    }
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
    static RESULT: RefCell<Vec<u8>> = RefCell::default();
}

/// Why this thread's last call failed, or empty text. It lasts until the thread's next call.
#[unsafe(no_mangle)]
pub extern "C" fn irtool_message() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

pub fn guard(call: impl FnOnce() -> Result<(), Failure>) -> IrtoolStatus {
    let result = catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Err(IrtoolStatus::Panic.because(format!("irtool panicked: {}", message.unwrap_or("no message"))))
    });
    let Failure(status, message) = result.err().unwrap_or(Failure(IrtoolStatus::Ok, String::new()));
    // While a thread is ending there is nowhere to keep the message.
    let _ = MESSAGE.try_with(|kept| kept.replace(CString::new(message.replace('\0', " ")).unwrap_or_default()));
    status
}

/// Bytes that irtool owns, with a zero after them. They last until the thread's next call that gives bytes.
#[repr(C)]
pub struct IrtoolBytes {
    pub data: *const c_char,
    pub length: usize,
}

impl IrtoolBytes {
    pub fn keep(mut bytes: Vec<u8>) -> IrtoolBytes {
        let length = bytes.len();
        bytes.push(0);
        let data = bytes.as_ptr().cast();
        RESULT.set(bytes);
        IrtoolBytes { data, length }
    }
}
