//! The interface between a running program and the application that embeds it.

use std::io::Write;

use crate::{Expiry, Trap, Value};

pub trait Host {
    /// Writes one line of the program's output.
    fn print(&mut self, line: &Value) -> Result<(), Trap>;

    /// Runs an extern that has no body of its own. `index` is its position among the externs that were offered.
    fn call(&mut self, index: usize, arguments: &[Value]) -> Result<Value, Trap>;

    /// Is called just before a `preempt` suspends a [preemptible](crate::Machine::start_preemptible) task.
    fn preempting(&mut self, _expiry: Expiry) {}
}

/// A host that only prints.
pub struct Plain<'a>(pub &'a mut dyn Write);

impl Host for Plain<'_> {
    fn print(&mut self, line: &Value) -> Result<(), Trap> {
        Ok(writeln!(self.0, "{line}")?)
    }

    fn call(&mut self, _: usize, _: &[Value]) -> Result<Value, Trap> {
        Err(Trap::new("this host has no externs"))
    }
}
