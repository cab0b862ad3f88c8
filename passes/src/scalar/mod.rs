//! Scalar optimisations: they work on the values and the control flow of one function.

pub mod bits;
pub mod cse;
pub mod dce;
pub mod fold;
pub mod integers;
pub mod narrow;
pub mod ranges;
pub mod rewrite;
pub mod sccp;
pub mod select;
pub mod simplify_cfg;
pub mod thread_jumps;
