//! Listens for the signals that ask a command to stop: Ctrl-C (SIGINT), `kill` (SIGTERM) and a closed terminal (SIGHUP).

use std::ffi::c_int;

use anyhow::{Context, Result};
pub use signal_hook::consts::SIGINT;
use signal_hook::consts::{SIGHUP, SIGTERM};
use signal_hook::iterator::Signals;

/// From now on these signals no longer end the process. Each is passed to `handler`, on a thread of its own.
pub fn listen(handler: impl FnMut(c_int) + Send + 'static) -> Result<()> {
    let mut wanted = vec![SIGINT, SIGTERM];
    // `nohup` starts a command with SIGHUP ignored, so that the command outlives its terminal.
    if !is_ignored(SIGHUP) {
        wanted.push(SIGHUP);
    }
    let mut signals = Signals::new(wanted).context("cannot listen for signals")?;
    let listener = std::thread::Builder::new().spawn(move || signals.forever().for_each(handler));
    listener.map(drop).context("cannot listen for signals")
}

#[allow(unsafe_code)]
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeros is a valid `sigaction`. With no new action, the call only writes the present one into it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
