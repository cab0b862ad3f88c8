//! Loop optimisations, and the passes that duplicate hot code.

pub mod licm;
pub mod reroll;
pub mod simplify;
pub mod sink;
pub mod speculate;
pub mod superblocks;
