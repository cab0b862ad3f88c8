//! How a run ends early. Nothing catches a trap.

use std::fmt::Write;

use irtool_ir::text::Name;
use irtool_ir::{LocId, Symbols};

/// Frames beyond this many are only counted.
const BACKTRACE_LIMIT: usize = 16;

/// Boxed, so that results which may be traps stay small.
#[derive(Debug)]
pub struct Trap(Box<Details>);

#[derive(Debug, Default)]
struct Details {
    message: String,
    interrupted: bool,
    /// Innermost first.
    backtrace: Vec<LocId>,
    omitted: usize,
}

impl Trap {
    pub fn new(message: impl Into<String>) -> Trap {
        Trap(Box::new(Details { message: message.into(), ..Details::default() }))
    }

    pub fn interrupted() -> Trap {
        let mut trap = Trap::new("the run was stopped");
        trap.0.interrupted = true;
        trap
    }

    pub fn too_deep() -> Trap {
        Trap::new("calls are nested too deeply")
    }

    pub fn division_by_zero() -> Trap {
        Trap::new("division by zero")
    }

    pub fn failed_cast(value: &crate::Value, symbols: &Symbols) -> Trap {
        Trap::new(format!(
            "a value of type `{}` does not have the type that is claimed for it",
            symbols.show(value.typ())
        ))
    }

    /// Whether the run was stopped from outside, and did nothing wrong.
    pub fn is_interruption(&self) -> bool {
        self.0.interrupted
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Notes one more statement that the trap has passed on its way out.
    pub fn pass(&mut self, location: Option<LocId>) {
        if self.0.backtrace.len() < BACKTRACE_LIMIT {
            self.0.backtrace.extend(location);
        } else {
            self.0.omitted += 1;
        }
    }

    /// The message, and then a line for each call that was under way, inlined ones too.
    pub fn describe(&self, symbols: &Symbols) -> String {
        let mut lines = self.0.message.replace(char::is_control, " ");
        for &innermost in &self.0.backtrace {
            for id in std::iter::successors(Some(innermost), |&id| symbols.locations[id].inlined_at) {
                let location = &symbols.locations[id];
                // A language's primitives are no part of the user's program.
                if let Some(function) = location.function.map(|id| &symbols.funcs[id]).filter(|decl| !decl.inline) {
                    let _ = write!(lines, "\n  at {}, {}", Name('@', &function.name), location.site);
                }
            }
        }
        if self.0.omitted > 0 {
            let _ = write!(lines, "\n  and {} more", self.0.omitted);
        }
        lines
    }
}
