//! The standard output of a running program.
//!
//! Output is buffered, because a system call for each line would dominate a program that prints much. A timer thread
//! flushes the buffer, so that a reader still sees each line promptly while the program computes. On a terminal each
//! line is written at once, with its control characters replaced.

use std::fmt;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};

use super::terminal;

/// The buffer is written once it holds this many bytes.
const CAPACITY: usize = 32 << 10;
/// No output waits in the buffer for longer than this.
const FLUSH_INTERVAL: Duration = Duration::from_millis(20);

pub struct ProgramOutput(Arc<Mutex<Buffer>>);

struct Buffer {
    bytes: Vec<u8>,
    is_terminal: bool,
    flushes_each_line: bool,
    /// The first error, which every later write reports, since the timer thread may be the one that met it.
    error: Option<io::Error>,
}

impl ProgramOutput {
    /// `flushes_each_line` keeps the output in order with what goes to standard error.
    pub fn new(flushes_each_line: bool) -> Result<ProgramOutput> {
        let is_terminal = io::stdout().is_terminal();
        let flushes_each_line = flushes_each_line || is_terminal;
        let buffer = Arc::new(Mutex::new(Buffer { bytes: Vec::new(), is_terminal, flushes_each_line, error: None }));
        let while_in_use = Arc::downgrade(&buffer);
        let timer = move || {
            while while_in_use.upgrade().is_some_and(|buffer| lock(&buffer).flush().is_ok()) {
                std::thread::sleep(FLUSH_INTERVAL);
            }
        };
        std::thread::Builder::new().spawn(timer).context("cannot start the thread that flushes the output")?;
        Ok(ProgramOutput(buffer))
    }

    /// Writes what is left.
    pub fn finish(self) -> Result<()> {
        terminal::unless_closed(lock(&self.0).flush())
    }
}

fn lock(buffer: &Mutex<Buffer>) -> MutexGuard<'_, Buffer> {
    buffer.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Buffer {
    fn append(&mut self, write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> io::Result<()> {
        let start = self.bytes.len();
        write(&mut self.bytes)?;
        let ends_line = self.flushes_each_line && self.bytes[start..].contains(&b'\n');
        if ends_line || self.bytes.len() >= CAPACITY || self.error.is_some() { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        // A program may write a character one byte at a time, and only whole characters can be judged.
        let length = if self.is_terminal { whole_characters(&self.bytes) } else { self.bytes.len() };
        if self.error.is_none() && length > 0 {
            self.error = terminal::write_inertly(io::stdout(), &self.bytes[..length]).err();
        }
        self.bytes.drain(..length);
        self.bytes.shrink_to(2 * CAPACITY);
        match &self.error {
            None => Ok(()),
            // A terminal that has hung up is a reader that has gone away, and no fault of the program's.
            Some(error) if self.is_terminal && error.raw_os_error() == Some(libc::EIO) => {
                Err(ErrorKind::BrokenPipe.into())
            }
            Some(error) => Err(io::Error::new(error.kind(), error.to_string())),
        }
    }
}

/// The length of `bytes`, less an unfinished UTF-8 character at the end.
pub(super) fn whole_characters(bytes: &[u8]) -> usize {
    let tail = bytes.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
    let is_unfinished = std::str::from_utf8(tail).is_err_and(|error| error.error_len().is_none());
    if is_unfinished { bytes.len() - tail.len() } else { bytes.len() }
}

impl Write for ProgramOutput {
    /// Takes no more than a buffer's worth, so that a large write needs no copy of its size.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let part = &bytes[..bytes.len().min(CAPACITY)];
        lock(&self.0).append(|buffer| buffer.write_all(part)).map(|()| part.len())
    }

    /// Takes the lock once for a whole line, and not once for each of its parts.
    fn write_fmt(&mut self, text: fmt::Arguments<'_>) -> io::Result<()> {
        lock(&self.0).append(|buffer| buffer.write_fmt(text))
    }

    fn flush(&mut self) -> io::Result<()> {
        lock(&self.0).flush()
    }
}

#[cfg(test)]
mod tests {
    use super::whole_characters;

    #[test]
    fn only_an_unfinished_last_character_is_held_back() {
        let cases: [(&[u8], usize); 5] =
            [(b"", 0), (b"a\xc3\xa9", 3), (b"a\xc2", 1), (b"\xffa\xf0\x9f\x98", 2), (b"a\x9b", 2)];
        for (bytes, length) in cases {
            assert_eq!(whole_characters(bytes), length, "{bytes:?}");
        }
    }
}
