//! Facts about functions and modules, as side tables. An edit outdates them.

mod calls;
mod cfg;
mod dominators;
mod liveness;
mod writes;

pub use calls::CallGraph;
pub use cfg::Cfg;
pub use dominators::Dominators;
pub use liveness::{Liveness, SlotUsage};
pub use writes::{Memory, Writes};
