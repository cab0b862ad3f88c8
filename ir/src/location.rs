//! Source locations. A statement holds only the id of its location, so passes can copy locations at no cost.

use std::fmt;
use std::sync::Arc;

use crate::text::Name;
use crate::{LocId, Symbols};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The name of the function that the statement was written in. Inlining may since have removed that function.
    pub function: Arc<str>,
    pub site: Site,
    /// If the statement has been inlined, the location of the call that it was inlined at.
    pub inlined_at: Option<LocId>,
    /// The statement's execution count, if a profile gives one. This is a hint, and no file format stores it.
    pub runs: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Site {
    /// A line number, counted from 1.
    Line(u32),
    /// A description, for sources that are not text.
    Label(Arc<str>),
}

impl Symbols {
    /// The execution count of the statement at a location, if a profile gives one.
    pub fn runs(&self, location: Option<LocId>) -> Option<u64> {
        self.locations[location?].runs
    }

    /// The inlining chain of a location: the location itself, and then each call that it has been inlined at.
    pub fn chain(&self, innermost: LocId) -> impl Iterator<Item = &Location> {
        std::iter::successors(Some(&self.locations[innermost]), |location| Some(&self.locations[location.inlined_at?]))
    }

    /// The inlining chain without the language's primitives, which are no part of the user's program.
    pub fn user_chain(&self, innermost: Option<LocId>) -> impl Iterator<Item = &Location> {
        let is_primitive = |name: &str| self.function_named(name).is_some_and(|id| self.funcs[id].inline);
        innermost.into_iter().flat_map(|id| self.chain(id)).filter(move |location| !is_primitive(&location.function))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let function = Name('@', &self.function);
        match &self.site {
            Site::Line(line) => write!(f, "{function}, line {line}"),
            Site::Label(label) => write!(f, "{function}, {}", label.replace(char::is_control, " ")),
        }
    }
}
