//! The edits that passes share. A built-in pass uses nothing that is not public here.
//!
//! | To | Use |
//! | --- | --- |
//! | Duplicate blocks, and redirect edges to the clones | [`clone_blocks`], then [`repair_ssa`] |
//! | Know how much code a pass may add | [`growth_budget`] |
//! | Give a loop a preheader, one latch and dedicated exits | [`make_preheader`], [`canonical_loops`] |
//! | Keep a changing value without placing phis by hand | A slot, then [`repair_ssa`] |
//! | Evaluate an operation on constants | [`evaluate`] |
//! | Fold constants and apply rewrite rules | [`Simplifier`] |
//! | Carry facts down the dominator tree | [`ScopedTable`] |
//! | Add a function to a module | [`FunctionBuilder`] |
//! | Recognise or make a load or a store | [`VariableAccess`], [`Variable`] |
//! | Clear up after moving edges | [`remove_unreachable`], [`tidy`] |

mod builder;
mod cfg;
mod clone;
mod evaluate;
mod growth;
mod loops;
mod ownership;
mod simplify;
mod ssa;
mod variables;

pub use builder::FunctionBuilder;
pub use cfg::{merge_chains, merge_edges, remove_unreachable, tidy};
pub use clone::{CloneMap, clone_blocks, clone_body, clone_into, inlined_at};
pub use evaluate::{can_evaluate, evaluate};
pub use growth::growth_budget;
pub use irtool_ir::analysis::ScopedTable;
pub use loops::{CanonicalLoop, canonical_loops, make_preheader};
pub use ownership::{move_to_heap, untrack};
pub use simplify::{Simplifier, decide};
pub use ssa::{demote, demote_phi, promote_slots, repair_ssa};
pub use variables::{Variable, VariableAccess};
