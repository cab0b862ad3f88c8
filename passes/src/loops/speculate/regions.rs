//! Chooses what to copy: the loops that do not yield, and the functions that those or a recursion call.

use std::cmp::Reverse;

use irtool_ir::analysis::{CallGraph, Frequencies, LoopSummary, Loops};
use irtool_ir::{BlockId, FuncId, Module};

use crate::PassContext;

pub struct Region {
    pub function: FuncId,
    /// A loop's header, or the function's entry.
    pub start: BlockId,
    size: usize,
    /// How many loops are around its deepest statement, those of callers included.
    depth: usize,
}

/// By function.
pub fn find(module: &Module, context: &mut PassContext<'_>) -> Vec<Region> {
    let frequencies = context.analyses.of_module::<Frequencies>(module);
    let largest = context.number("region");
    let mut regions = Vec::new();
    for id in context.analyses.of_module::<CallGraph>(module).top_down() {
        let function = &module.bodies[id];
        let frequency = frequencies.of(id);
        let loops = context.analyses.get::<Loops>(function);
        if frequency.entry_depth() > 0 && !frequencies.yields(id) && function.size() <= largest {
            let depth =
                loops.headers().iter().map(|&header| frequency.depth(header)).fold(frequency.entry_depth(), usize::max);
            regions.push(Region { function: id, start: function.entry(), size: function.size(), depth });
            continue;
        }
        let fits = |header: BlockId| !frequency.summary(header).yields && frequency.summary(header).size <= largest;
        for &start in loops.headers().iter().filter(|&&header| fits(header) && !loops.parent(header).is_some_and(fits))
        {
            let LoopSummary { size, height, .. } = frequency.summary(start);
            regions.push(Region { function: id, start, size, depth: frequency.depth(start) + height });
        }
    }

    regions.sort_by_key(|region| Reverse(region.depth));
    let mut left = context.number("total");
    regions.retain(|region| left.checked_sub(region.size).map(|rest| left = rest).is_some());
    regions.sort_by_key(|region| region.function);
    regions
}
