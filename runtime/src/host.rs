//! The interface between a running program and the application that embeds it.

use std::io::Write;

use crate::{Expiry, Trap, Value};

/// Where `write_bytes` sends its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Output,
    Error,
}

pub trait Host {
    /// Writes one line of the program's output.
    fn print(&mut self, line: &Value) -> Result<(), Trap>;

    /// Runs an extern that has no body of its own. `index` is its position among the externs that were offered.
    fn call(&mut self, index: usize, arguments: &[Value]) -> Result<Value, Trap>;

    /// Writes bytes of the program's standard output or standard error.
    fn write(&mut self, _stream: Stream, _bytes: &[u8]) -> Result<(), Trap> {
        Err(Trap::new("this host has no stream of bytes to write to"))
    }

    /// Reads some of the program's standard input, as [`std::io::Read::read`] does. By default the input is empty.
    fn read(&mut self, _buffer: &mut [u8]) -> Result<usize, Trap> {
        Ok(0)
    }

    /// Is called just before a `preempt` suspends a [preemptible](crate::Machine::start_preemptible) task.
    fn preempting(&mut self, _expiry: Expiry) {}
}

/// A host that only prints. Both streams of bytes go to its one writer.
pub struct Plain<'a>(pub &'a mut dyn Write);

impl Host for Plain<'_> {
    fn print(&mut self, line: &Value) -> Result<(), Trap> {
        Ok(writeln!(self.0, "{line}")?)
    }

    fn write(&mut self, _: Stream, bytes: &[u8]) -> Result<(), Trap> {
        Ok(self.0.write_all(bytes)?)
    }

    fn call(&mut self, _: usize, _: &[Value]) -> Result<Value, Trap> {
        Err(Trap::new("this host has no externs"))
    }
}
