//! Survives the loss of the display. Xlib would end the process, and the results of the play with it.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::c_int;

use x11_dl::xlib::{Display, Xlib};

thread_local! {
    static LAST_WORDS: Cell<Option<Box<dyn FnOnce()>>> = Cell::default();
}

/// If this thread loses its connection to the display, it calls `last_words` and then sleeps for ever.
pub fn on_loss(last_words: impl FnOnce() + 'static) {
    LAST_WORDS.set(Some(Box::new(last_words)));
    if let Ok(xlib) = Xlib::open() {
        // SAFETY: the handler does not touch the display.
        unsafe { (xlib.XSetIOErrorHandler)(Some(handle_loss)) };
    }
}

/// Xlib calls `exit` if this returns.
extern "C" fn handle_loss(_: *mut Display) -> c_int {
    let Some(last_words) = LAST_WORDS.take() else { return 0 };
    last_words();
    loop {
        std::thread::park();
    }
}
