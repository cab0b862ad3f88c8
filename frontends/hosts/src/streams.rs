//! The standard streams of a running program, for any host.

use std::fmt::Debug;
use std::io::{Read, Write};

use irtool_runtime::{Host, Plain, Stream, Trap, Value};

use crate::RunOptions;

/// The standard input and standard error of the process, for a run that may use them.
pub trait Console: Debug + Send + Sync {
    /// Waits for some input, as [`Read::read`] does, unless the run is stopped meanwhile.
    fn read(&self, buffer: &mut [u8]) -> Result<usize, Trap>;

    fn write_error(&self, bytes: &[u8]) -> Result<(), Trap>;

    /// Whether a signal or a time limit has asked the run to stop.
    fn is_stopped(&self) -> bool;

    /// Whether standard input (0), output (1) or error (2) is a terminal.
    fn is_terminal(&self, descriptor: i64) -> bool;
}

/// A host that has the three standard streams and no externs.
///
/// The input is [`RunOptions::input`], or else the console's. Without a console it is empty, and what the program writes
/// to standard error joins its output.
pub struct Streams<'a> {
    output: &'a mut dyn Write,
    /// What is left of the input, if that has been given.
    unread: Option<&'a [u8]>,
    console: Option<&'a dyn Console>,
}

impl<'a> Streams<'a> {
    pub fn new(options: &'a RunOptions, output: &'a mut dyn Write) -> Streams<'a> {
        let unread = options.input.as_ref().map(|input| &input.bytes[..]);
        Streams { output, unread, console: options.console.as_deref() }
    }
}

impl Host for Streams<'_> {
    fn print(&mut self, line: &Value) -> Result<(), Trap> {
        Plain(self.output).print(line)
    }

    fn call(&mut self, index: usize, arguments: &[Value]) -> Result<Value, Trap> {
        Plain(self.output).call(index, arguments)
    }

    fn write(&mut self, stream: Stream, bytes: &[u8]) -> Result<(), Trap> {
        let (Stream::Error, Some(console)) = (stream, self.console) else { return Ok(self.output.write_all(bytes)?) };
        // Both streams may go to one place, and must then stay in order.
        self.output.flush()?;
        console.write_error(bytes)
    }

    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Trap> {
        match (&mut self.unread, self.console) {
            (Some(unread), _) => Ok(unread.read(buffer)?),
            (None, Some(console)) if !buffer.is_empty() => {
                // A prompt must show before the program waits for its answer.
                self.output.flush()?;
                console.read(buffer)
            }
            (None, _) => Ok(0),
        }
    }
}
