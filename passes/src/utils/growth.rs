//! The one budget for growth, which keeps compile time in proportion to the program.

use irtool_ir::{Function, Module};

/// The size in statements that passes may grow a small module towards.
const CEILING: usize = 40_000;
/// Even the largest module may get a fast copy of its hottest code.
const FLOOR: usize = 8_000;

/// How many statements a pass may add to the module, by cloning or inlining. A pass should spend them on the most
/// frequent blocks first.
///
/// Each pass gets half of the room that the earlier ones have left. The budget depends only on the module as it is now,
/// so a pass does the same whether it runs alone or in a pipeline.
pub fn growth_budget(module: &Module) -> usize {
    let size: usize = module.bodies.iter().map(Function::size).sum();
    (CEILING.saturating_sub(size) / 2).max(FLOOR + size / 32)
}
