//! Interprocedural optimisations: they work across the functions of a module.

pub mod inline;
pub mod peval;
pub mod results;
pub mod specialize;
pub mod types;
