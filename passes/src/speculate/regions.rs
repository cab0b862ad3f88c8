//! Chooses what to copy: the loops that do not yield, and the functions that those or a recursion call.

use std::cmp::Reverse;

use irtool_ir::analysis::Loops;
use irtool_ir::{BlockId, FuncId, Module};

use crate::PassContext;
use crate::heat::{Heat, Summary};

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
    let (heat, largest, mut regions) = (Heat::new(module, context.analyses), context.number("region"), Vec::new());
    for &id in &heat.order {
        let (function, base) = (&module.bodies[id], heat.base(id));
        let loops = context.analyses.get::<Loops>(function);
        let (summaries, depths) = (heat.summarise(function, &loops), heat.depths(function, id, context.analyses));
        if base > 0 && !heat.yielding.contains(id) && function.size() <= largest {
            let depth = loops.headers().iter().map(|&header| depths[header]).fold(base, usize::max);
            regions.push(Region { function: id, start: function.entry(), size: function.size(), depth });
            continue;
        }
        let fits = |header: BlockId| !summaries[header].yields && summaries[header].size <= largest;
        for &start in loops.headers().iter().filter(|&&header| fits(header) && !loops.parent(header).is_some_and(fits))
        {
            let Summary { size, height, .. } = summaries[start];
            regions.push(Region { function: id, start, size, depth: depths[start] + height });
        }
    }

    regions.sort_by_key(|region| Reverse(region.depth));
    let mut left = context.number("total");
    regions.retain(|region| left.checked_sub(region.size).map(|rest| left = rest).is_some());
    regions.sort_by_key(|region| region.function);
    regions
}
