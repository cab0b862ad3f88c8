//! Facts about functions and modules, as side tables. An edit outdates them, which [`Analyses`] sees.

mod cache;
mod calls;
mod cfg;
mod cycles;
mod dataflow;
mod dominators;
mod liveness;
mod loops;
mod nesting;
mod references;
mod writes;

pub use cache::{Analyses, Analysis};
pub use calls::CallGraph;
pub use cfg::Cfg;
pub use cycles::Cyclic;
pub use dataflow::{Dataflow, Solution};
pub use dominators::Dominators;
pub use liveness::{Liveness, SlotUsage};
pub use loops::Loops;
pub use nesting::Nesting;
pub use references::{Origin, References};
pub use writes::{Memory, Writes};
