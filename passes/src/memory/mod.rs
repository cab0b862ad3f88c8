//! Memory optimisations: they remove loads, stores and allocations.

pub mod append;
pub mod bounds;
pub mod dead_stores;
pub mod forward;
pub mod promote;
pub mod stack;
