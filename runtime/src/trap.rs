//! A trap is an error that ends a run, with a message and a backtrace. A program cannot catch one.

use std::fmt;

use irtool_ir::{LocId, Location, Symbols};

/// Frames beyond this many are only counted.
const BACKTRACE_LIMIT: usize = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cause {
    /// The program did something wrong, and would however it were run.
    #[default]
    Fault,
    /// It ran out of stack, memory or fuel, which another way of running it might not.
    Exhaustion,
    /// It was stopped from outside.
    Interruption,
}

/// Boxed, so that results which may be traps stay small.
#[derive(Debug)]
pub struct Trap(Box<Details>);

#[derive(Debug, Default)]
struct Details {
    message: String,
    cause: Cause,
    /// Innermost first.
    backtrace: Vec<Location>,
    omitted: usize,
}

impl Trap {
    pub fn new(message: impl Into<String>) -> Trap {
        Trap(Box::new(Details { message: message.into(), ..Details::default() }))
    }

    fn because(mut self, cause: Cause) -> Trap {
        self.0.cause = cause;
        self
    }

    pub fn interrupted() -> Trap {
        Trap::new("the run was stopped").because(Cause::Interruption)
    }

    pub fn exhausted(message: impl Into<String>) -> Trap {
        Trap::new(message).because(Cause::Exhaustion)
    }

    pub(crate) fn over_memory_limit(limit: usize) -> Trap {
        let limit = bytesize::ByteSize(limit as u64);
        Trap::exhausted(format!("the program needs more memory than the limit of {limit}"))
    }

    pub fn too_deep() -> Trap {
        Trap::exhausted("calls are nested too deeply")
    }

    pub fn division_by_zero() -> Trap {
        Trap::new("division by zero")
    }

    pub fn out_of_bounds() -> Trap {
        Trap::new("out of bounds memory access")
    }

    pub fn failed_cast(value: &crate::Value, symbols: &Symbols) -> Trap {
        let typ = match value.as_record().and_then(|record| symbols.opaque(record.shape())) {
            Some(kind) => format!("record<@{}>", kind.name()),
            None => symbols.show(value.typ()).to_string(),
        };
        Trap::new(format!("a value of type `{typ}` is not of the type that is needed here"))
    }

    pub fn cause(&self) -> Cause {
        self.0.cause
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Notes one more statement that the trap has passed on its way out, with each call that it was inlined through.
    pub fn pass(&mut self, symbols: &Symbols, location: Option<LocId>) {
        for location in symbols.user_chain(location) {
            match self.0.backtrace.len() {
                ..BACKTRACE_LIMIT => self.0.backtrace.push(location.clone()),
                _ => self.0.omitted += 1,
            }
        }
    }
}

/// For a failure to write the program's output.
impl From<std::io::Error> for Trap {
    fn from(error: std::io::Error) -> Trap {
        match error.kind() {
            // Whoever was reading has seen enough.
            std::io::ErrorKind::BrokenPipe => Trap::interrupted(),
            _ => Trap::new(format!("cannot write the output: {error}")),
        }
    }
}

impl std::error::Error for Trap {}

/// The message, and then a line for each call that was under way.
impl fmt::Display for Trap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message.replace(char::is_control, " "))?;
        self.0.backtrace.iter().try_for_each(|location| write!(f, "\n  at {location}"))?;
        if self.0.omitted > 0 { write!(f, "\n  and {} more", self.0.omitted) } else { Ok(()) }
    }
}
