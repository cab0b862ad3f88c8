//! Lowering passes: each takes the IR from one form to the next, or removes a feature that back ends lack.

pub mod closures;
pub mod coroutines;
pub mod garbage;
pub mod polls;
pub mod ssa;
pub mod unbox;
pub mod unssa;
