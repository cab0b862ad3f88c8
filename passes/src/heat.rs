//! Where a program is likely to spend its time: in loops that do not yield, in recursions, and in what those call.

use cranelift_entity::{EntitySet, SecondaryMap};
use irtool_ir::analysis::{Analyses, CallGraph, Loops};
use irtool_ir::{BlockId, FuncId, Function, Module, Op};

pub struct Heat {
    pub yielding: EntitySet<FuncId>,
    /// How many such loops are around each function's entry. A recursion counts as one.
    bases: SecondaryMap<FuncId, usize>,
    repeating: EntitySet<FuncId>,
    /// Callers before their callees.
    pub order: Vec<FuncId>,
}

/// Of a loop and those within it.
#[derive(Clone, Copy, Default)]
pub struct Summary {
    pub size: usize,
    /// How deep the loops within it are nested.
    pub height: usize,
    /// Other than rarely.
    pub yields: bool,
}

impl Heat {
    pub fn new(module: &Module, analyses: &mut Analyses) -> Heat {
        let calls = CallGraph::new(module);
        let (yielding, order) = (calls.yielding(module), calls.bottom_up().iter().flatten().rev().copied().collect());
        let mut heat = Heat { yielding, bases: SecondaryMap::new(), repeating: EntitySet::new(), order };
        let mut placed = EntitySet::new();
        for id in heat.order.clone() {
            placed.insert(id);
            let (function, recurs) = (&module.bodies[id], calls.is_recursive(id) && !heat.yielding.contains(id));
            heat.bases[id] += usize::from(recurs);
            let (depths, base) = (heat.depths(function, id, analyses), heat.bases[id]);
            for block in function.blocks().filter(|&block| !function.is_cold(block)) {
                heat.repeating.extend((recurs || depths[block] > base).then_some(id));
                for (callee, _) in function.statements(block).filter_map(|id| function[id].as_call()) {
                    if !placed.contains(callee) {
                        heat.bases[callee] = heat.bases[callee].max(depths[block]);
                    }
                }
            }
        }
        heat
    }

    pub fn base(&self, function: FuncId) -> usize {
        self.bases[function]
    }

    /// Whether a function has such a loop of its own, or is recursive.
    pub fn repeats(&self, function: FuncId) -> bool {
        self.repeating.contains(function)
    }

    /// How many such loops are around each block of a body that is called as `original` is.
    pub fn depths(
        &self,
        function: &Function,
        original: FuncId,
        analyses: &mut Analyses,
    ) -> SecondaryMap<BlockId, usize> {
        let (loops, base) = (analyses.get::<Loops>(function), self.bases[original]);
        let (summaries, mut depths) = (self.summarise(function, &loops), SecondaryMap::with_default(base));
        for &header in loops.headers().iter().rev() {
            let depth =
                loops.parent(header).map_or(base, |outer| depths[outer]) + usize::from(!summaries[header].yields);
            loops.own_blocks(header).for_each(|block| depths[block] = depth);
        }
        depths
    }

    pub fn summarise(&self, function: &Function, loops: &Loops) -> SecondaryMap<BlockId, Summary> {
        let mut summaries: SecondaryMap<BlockId, Summary> = SecondaryMap::new();
        for &header in loops.headers() {
            for (block, id) in
                loops.own_blocks(header).flat_map(|block| function.statements(block).map(move |id| (block, id)))
            {
                let yields = matches!(function[id].as_op(), Some((Op::Yield, _)))
                    || function[id].as_call().is_some_and(|call| self.yielding.contains(call.0));
                summaries[header].size += 1;
                summaries[header].yields |= yields && !function.is_cold(block);
            }
            if let Some(outer) = loops.parent(header) {
                let (Summary { size, height, yields }, old) = (summaries[header], summaries[outer]);
                summaries[outer] =
                    Summary { size: old.size + size, height: old.height.max(height + 1), yields: old.yields || yields };
            }
        }
        summaries
    }
}
