//! Where statements come from. A statement holds only an id, so locations cost passes nothing.

use std::fmt;
use std::sync::Arc;

use crate::text::Name;
use crate::{LocId, Symbols};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The function that it was written in, which inlining may since have removed.
    pub function: Arc<str>,
    pub site: Site,
    /// The call whose inlining brought it to where it is now.
    pub inlined_at: Option<LocId>,
    /// How often it ran, in all its calls, if a profile says so. This is a hint, which no file keeps.
    pub runs: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Site {
    /// From 1.
    Line(u32),
    /// A description, for sources that are not text.
    Label(Arc<str>),
}

impl Symbols {
    /// How often a statement ran, if a profile says so.
    pub fn runs(&self, location: Option<LocId>) -> Option<u64> {
        self.locations[location?].runs
    }

    /// A location, and then each call that it has been inlined through.
    pub fn chain(&self, innermost: LocId) -> impl Iterator<Item = &Location> {
        std::iter::successors(Some(&self.locations[innermost]), |location| Some(&self.locations[location.inlined_at?]))
    }

    /// The chain without a language's primitives, which are no part of the user's program.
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
