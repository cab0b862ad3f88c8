//! Enforces time and memory limits on code that cannot be interrupted, such as a reader, a pass or the SVG renderer, by
//! ending the process.

use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

use bytesize::ByteSize;
use irtool_runtime::heap::DEFAULT_LIMIT;

use super::terminal::tell;

/// For loading, compiling and pictures, beside the program's objects and its calls.
const OWN_MEMORY: u64 = 1 << 30;

/// Memory cannot be filled much in so short a time.
const PATROL: Duration = Duration::from_millis(20);

fn give_up(reason: &str) -> ! {
    tell(format_args!("error: {reason}"));
    std::process::exit(1)
}

/// Gives up with this reason, unless what it gives is dropped in time.
pub fn deadline(limit: Duration, reason: String) -> Sender<()> {
    let (guard, dropped) = channel();
    std::thread::spawn(move || {
        if dropped.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
            give_up(&reason);
        }
    });
    guard
}

/// Until what it gives is dropped.
pub fn bound_memory(max_memory: Option<ByteSize>) -> Sender<()> {
    let program = max_memory.map_or(DEFAULT_LIMIT as u64, |size| size.as_u64());
    let (ceiling, (guard, dropped)) = (ByteSize(program.saturating_mul(2).saturating_add(OWN_MEMORY)), channel());
    std::thread::spawn(move || {
        while dropped.recv_timeout(PATROL) == Err(RecvTimeoutError::Timeout) {
            if memory_stats::memory_stats().is_some_and(|usage| usage.physical_mem as u64 > ceiling.as_u64()) {
                give_up(&format!("the input needs more memory than the limit of {ceiling} for the whole process"));
            }
        }
    });
    guard
}
