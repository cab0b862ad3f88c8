//! Writes through C's `stdout`, so that a module's output stays in order with that of the C around it.

use std::io::{self, IsTerminal, Write};

use irtool_player::console::terminal::for_terminal;

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}

#[derive(Clone, Copy)]
pub struct CStdout {
    is_terminal: bool,
}

impl CStdout {
    pub fn new() -> CStdout {
        CStdout { is_terminal: io::stdout().is_terminal() }
    }
}

fn write_all(bytes: &[u8]) -> io::Result<()> {
    // SAFETY: the bytes are readable, and C keeps `stdout` valid.
    let written = unsafe { libc::fwrite(bytes.as_ptr().cast(), 1, bytes.len(), stdout) };
    if written == bytes.len() { Ok(()) } else { Err(io::Error::last_os_error()) }
}

impl Write for CStdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = if self.is_terminal { write_all(for_terminal(bytes).as_bytes()) } else { write_all(bytes) };
        written.map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        // SAFETY: C keeps `stdout` valid.
        if unsafe { libc::fflush(stdout) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }
}
