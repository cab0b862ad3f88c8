//! Whole-program type inference: what types are certain, what types are likely, and why.

mod likely;
mod origins;
mod solver;
mod texts;

pub use likely::takes_bits;
pub use origins::{Origin, Origins, SORTS, Seed};
pub use solver::{Certainty, Prediction};
