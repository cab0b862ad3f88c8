//! The analyses that need more than the IR crate has, and the views that print analyses.
//!
//! The analyses of control flow, ranges, aliases and memory are in [`irtool_ir::analysis`].

mod escapes;
pub mod types;
pub(crate) mod views;

pub use escapes::Escapes;
pub use views::{View, notes_on_blocks, notes_on_statements, notes_on_values};
