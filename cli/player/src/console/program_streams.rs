//! The standard input and standard error of a running program.
//!
//! No signal or timer can end a blocked read, so a thread does the reading, and the program waits for that thread only
//! for as long as the run has not been stopped. The thread starts at the first read: most programs leave the input alone.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, IsTerminal, Read};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use irtool_hosts::Console;
use irtool_runtime::Trap;

use super::program_output::whole_characters;
use super::terminal;

const CHUNK: usize = 64 << 10;
/// A wait for input notices within this time that the run has been stopped.
const PATIENCE: Duration = Duration::from_millis(20);

pub struct ProgramStreams {
    /// None if standard input has been used up for something else, such as the program itself.
    input: Option<Mutex<Input>>,
    /// The start of a character whose other bytes have yet to be written to a terminal.
    unfinished: Mutex<Vec<u8>>,
    is_stopped: Box<dyn Fn() -> bool + Send + Sync>,
}

#[derive(Default)]
struct Input {
    /// An empty chunk is the end of the input. A terminal may give more after it.
    chunks: Option<Receiver<io::Result<Vec<u8>>>>,
    unread: VecDeque<u8>,
}

impl ProgramStreams {
    pub fn new(has_input: bool, is_stopped: impl Fn() -> bool + Send + Sync + 'static) -> ProgramStreams {
        ProgramStreams {
            input: has_input.then(Mutex::default),
            unfinished: Mutex::default(),
            is_stopped: Box::new(is_stopped),
        }
    }

    fn next_chunk(&self, input: &mut Input) -> Result<Vec<u8>, Trap> {
        let failed = |error: io::Error| Trap::new(format!("cannot read the input: {error}"));
        let chunks = match &mut input.chunks {
            Some(chunks) => chunks,
            none => none.insert(start_reading().map_err(failed)?),
        };
        loop {
            match chunks.recv_timeout(PATIENCE) {
                Ok(chunk) => return chunk.map_err(failed),
                Err(RecvTimeoutError::Timeout) if !(self.is_stopped)() => {}
                Err(_) => return Err(Trap::interrupted()),
            }
        }
    }
}

fn start_reading() -> io::Result<Receiver<io::Result<Vec<u8>>>> {
    let (sender, chunks) = sync_channel(0);
    std::thread::Builder::new().spawn(move || {
        let mut buffer = vec![0; CHUNK];
        loop {
            let chunk = io::stdin().read(&mut buffer).map(|length| buffer[..length].to_vec());
            let is_retried = chunk.as_ref().is_err_and(|error| error.kind() == ErrorKind::Interrupted);
            if !is_retried && sender.send(chunk).is_err() {
                break;
            }
        }
    })?;
    Ok(chunks)
}

impl Console for ProgramStreams {
    fn read(&self, buffer: &mut [u8]) -> Result<usize, Trap> {
        let Some(input) = &self.input else { return Ok(0) };
        let mut input = input.lock().unwrap_or_else(PoisonError::into_inner);
        if input.unread.is_empty() {
            input.unread = self.next_chunk(&mut input)?.into();
        }
        Ok(input.unread.read(buffer)?)
    }

    fn write_error(&self, bytes: &[u8]) -> Result<(), Trap> {
        let mut pending = self.unfinished.lock().unwrap_or_else(PoisonError::into_inner);
        for chunk in bytes.chunks(CHUNK) {
            pending.extend_from_slice(chunk);
            let length = if io::stderr().is_terminal() { whole_characters(&pending) } else { pending.len() };
            terminal::write_inertly(io::stderr(), pending.drain(..length).as_slice())?;
        }
        Ok(())
    }

    fn is_stopped(&self) -> bool {
        (self.is_stopped)()
    }

    fn is_terminal(&self, descriptor: i64) -> bool {
        match descriptor {
            0 => self.input.is_some() && io::stdin().is_terminal(),
            1 => io::stdout().is_terminal(),
            2 => io::stderr().is_terminal(),
            _ => false,
        }
    }
}

impl std::fmt::Debug for ProgramStreams {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ProgramStreams").finish_non_exhaustive()
    }
}
