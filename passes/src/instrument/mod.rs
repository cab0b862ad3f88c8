//! Instrumentation: rewrites that add counters or checks to a module, outside any pipeline.

mod claims;
mod profile;
mod tally;

pub use claims::{distrust, distrust_ownership};
pub use profile::{Counters, Profile};
pub use tally::Tally;
