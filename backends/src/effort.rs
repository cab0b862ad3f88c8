//! Which functions are not worth a back end's best effort.

use cranelift_entity::EntitySet;
use irtool_ir::analysis::{Analyses, CallGraph, Frequencies};
use irtool_ir::{FuncId, Module};

/// A function of fewer statements costs too little to be worth skimping on.
const SMALL: usize = 300;
/// The time that Cranelift's optimiser takes grows with the cube of the depth of a nest of loops.
const MAX_LOOP_DEPTH: usize = 200;

/// The functions to compile in haste. They are the long ones that no loop or recursion reaches, which run at most once
/// each time that the host calls, and those whose loops are nested too deeply to optimise.
pub fn hasty_functions(module: &Module) -> EntitySet<FuncId> {
    let mut analyses = Analyses::default();
    let calls = analyses.of_module::<CallGraph>(module);
    let frequencies = analyses.of_module::<Frequencies>(module);
    let loops = |&id: &FuncId| calls.is_recursive(id) || frequencies.of(id).has_cycle();
    // A program that runs tasks of its own can resume them in a loop.
    let resumes = module.symbols.shapes.values().filter_map(|shape| shape.resume);
    let resumed = module.uses_any(&[irtool_ir::Op::Run]).then_some(resumes).into_iter().flatten();
    let repeated = calls.reachable_from(module.bodies.ids().into_iter().filter(loops).chain(resumed));
    let is_too_deep = |id: FuncId| {
        let frequency = frequencies.of(id);
        module.bodies[id].blocks().any(|block| frequency.summary(block).height > MAX_LOOP_DEPTH)
    };
    let long = module.bodies.iter().filter(|body| body.size() > SMALL).map(|body| body.id);
    let mut hasty = EntitySet::new();
    hasty.extend(long.filter(|&id| !repeated.contains(id) || is_too_deep(id)));
    hasty
}
