//! A log of the values that a program prints, for comparing two runs.
//!
//! Printed text is lossy: -0 prints as 0, the integer 1 as the double 1.0, and a lone surrogate as U+FFFD. The log
//! spells each value so that no two look alike.

use std::cell::RefCell;
use std::fmt::{self, Write};

use crate::{Value, View};

/// It records nothing until it is started.
#[derive(Default)]
pub struct PrintLog(RefCell<Option<String>>);

impl PrintLog {
    pub fn start(&self) {
        self.0.replace(Some(String::new()));
    }

    /// Stops the log, and gives a line for each value that has been printed.
    pub fn take(&self) -> String {
        self.0.take().unwrap_or_default()
    }

    #[inline]
    pub(crate) fn record(&self, value: &Value) {
        if let Some(log) = &mut *self.0.borrow_mut() {
            write_line(log, value).expect("a string takes any text");
        }
    }
}

fn write_line(log: &mut String, value: &Value) -> fmt::Result {
    write_exactly(log, value)?;
    if let Some(list) = value.as_list() {
        list.with(|items| {
            items.iter().try_for_each(|item| log.write_str(", ").and_then(|()| write_exactly(log, item)))
        })?;
    }
    log.write_char('\n')
}

/// `print` does not look inside a record or a nested list, so neither does this.
fn write_exactly(log: &mut String, value: &Value) -> fmt::Result {
    match value.view() {
        View::Unit => log.write_str("unit"),
        View::Bool(truth) => write!(log, "bool {truth}"),
        View::Int(integer) => write!(log, "int {integer}"),
        View::Num(number) => write!(log, "num {number:?}"),
        View::Str(units) => match String::from_utf16(units) {
            Ok(text) => write!(log, "str {text:?}"),
            Err(_) => write!(log, "str {units:04x?}"),
        },
        View::List(_) => log.write_str("list"),
        View::Record(_) => log.write_str("record"),
    }
}
