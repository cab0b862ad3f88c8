//! Interprocedural optimisations: they work across the functions of a module.

pub mod constants;
pub mod inline;
pub mod outline;
pub mod peval;
pub mod results;
pub mod specialize;
pub mod types;
