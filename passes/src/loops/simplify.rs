//! Puts every natural loop into canonical form, with a preheader, one latch and dedicated exits.
//!
//! A pass in Rust calls [`canonical_loops`] itself. This pass serves an `exec:` pass, and shows what the form is.

use crate::Pass;
use crate::utils::canonical_loops;

pub const PASS: Pass = Pass::on_function(
    "loop-simplify",
    "Gives every loop a preheader, one latch and dedicated exits",
    |function, _, context| drop(canonical_loops(function, context.analyses)),
);
