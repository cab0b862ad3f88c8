//! Whole-program type inference: what types are certain, what types are likely, and why.

mod likely;
mod origins;
mod solver;
mod texts;

pub use likely::divides_by_power_of_two;
pub use origins::{Origin, Origins, SORTS, Seed};
pub use solver::{Certainty, Prediction};
