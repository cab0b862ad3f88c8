//! Closures and tasks are records whose fields are no part of the program's meaning.
//!
//! The lowering passes and the interpreter each lay them out in their own way. Both use the names here, which every
//! file format keeps, so that a final state or a trap message reads the same whichever of them made the record.

use crate::{ShapeId, Symbols};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opaque {
    Closure,
    Task,
}

impl Opaque {
    /// The name to ask for its shape.
    pub fn name(self) -> &'static str {
        match self {
            Opaque::Closure => "closure",
            Opaque::Task => "task",
        }
    }

    /// The name to ask for its shape's first field.
    pub fn first_field(self) -> &'static str {
        match self {
            Opaque::Closure => "closure.target",
            Opaque::Task => "task.frames",
        }
    }
}

impl Symbols {
    /// Says whether the records of a shape are closures or tasks.
    pub fn opaque(&self, shape: ShapeId) -> Option<Opaque> {
        let shape = &self.shapes[shape];
        let field = &self.fields[*shape.fields.first()?].cell;
        let mut kinds = [Opaque::Closure, Opaque::Task].into_iter();
        kinds.find(|kind| is_named(&shape.name, kind.name()) && is_named(&field.name, kind.first_field()))
    }
}

/// A name that was taken has been given a number as a suffix.
fn is_named(name: &str, wanted: &str) -> bool {
    let is_number = |suffix: &str| suffix.parse::<usize>().is_ok();
    name == wanted || name.rsplit_once('.').is_some_and(|(stem, suffix)| stem == wanted && is_number(suffix))
}
