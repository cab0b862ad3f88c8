//! Chooses the regions to clone. A region is a loop that does not yield, or a whole function that is called from such a
//! loop or from a recursion.

use std::cmp::Reverse;

use irtool_ir::analysis::{CallGraph, Cfg, Frequencies, LoopSummary, Loops};
use irtool_ir::{BlockId, FuncId, Function, Module, Type};

use crate::PassContext;

/// A function with none of these has only integers and booleans, about which there is nothing to assume.
const GUARDED: Type = Type::NUM.or(Type::STR).or(Type::LIST).or(Type::RECORD);

pub struct Region {
    pub function: FuncId,
    /// The header of the loop, or the entry block of the function.
    pub start: BlockId,
    /// The number of statements.
    size: usize,
    /// How many loops are around the region's deepest statement, those in callers included.
    depth: usize,
}

/// The blocks of the region that has this start.
pub fn blocks<'a>(start: BlockId, function: &Function, cfg: &'a Cfg, loops: &'a Loops) -> &'a [BlockId] {
    if start == function.entry() { cfg.order() } else { loops.blocks(start) }
}

/// The regions that fit the pass's budget, sorted by function.
pub fn find(module: &Module, context: &mut PassContext<'_>) -> Vec<Region> {
    let frequencies = context.analyses.of_module::<Frequencies>(module);
    let max_size = context.number("region");
    let mut candidates = Vec::new();
    for id in context.analyses.of_module::<CallGraph>(module).top_down() {
        let function = &module.bodies[id];
        if function.has_values_of(GUARDED) {
            let loops = context.analyses.get::<Loops>(function);
            candidates.extend(candidates_in(function, &loops, &frequencies, max_size));
        }
    }

    candidates.sort_by_key(|region| Reverse(region.depth));
    let mut budget = context.budget("total", module);
    let mut regions = Vec::new();
    for region in candidates {
        if region.size <= budget {
            budget -= region.size;
            regions.push(region);
        }
    }
    regions.sort_by_key(|region| region.function);
    regions
}

/// The whole function if it is hot and can be cloned, and otherwise its outermost loops that can be.
fn candidates_in(function: &Function, loops: &Loops, frequencies: &Frequencies, max_size: usize) -> Vec<Region> {
    let frequency = frequencies.of(function.id);
    if frequency.entry_depth() > 0 && !frequencies.yields(function.id) && function.size() <= max_size {
        let loop_depths = loops.headers().iter().map(|&header| frequency.depth(header));
        let depth = loop_depths.fold(frequency.entry_depth(), usize::max);
        return vec![Region { function: function.id, start: function.entry(), size: function.size(), depth }];
    }
    let can_clone = |header: BlockId| !frequency.summary(header).yields && frequency.summary(header).size <= max_size;
    let is_outermost = |&header: &BlockId| can_clone(header) && !loops.parent(header).is_some_and(can_clone);
    let region_of = |header: BlockId| {
        let LoopSummary { size, height, .. } = frequency.summary(header);
        Region { function: function.id, start: header, size, depth: frequency.depth(header) + height }
    };
    loops.headers().iter().copied().filter(is_outermost).map(region_of).collect()
}
