//! Which functions are not worth a back end's best effort.

use cranelift_entity::EntitySet;
use irtool_ir::analysis::{Analyses, CallGraph, Frequencies};
use irtool_ir::{FuncId, Module};

/// A function of fewer statements costs too little to be worth skimping on.
const SMALL: usize = 300;

/// The long functions that no loop or recursion reaches. They run at most once each time that the host calls.
pub fn straight_functions(module: &Module) -> EntitySet<FuncId> {
    let mut analyses = Analyses::default();
    let calls = analyses.of_module::<CallGraph>(module);
    let frequencies = analyses.of_module::<Frequencies>(module);
    let loops = |&id: &FuncId| calls.is_recursive(id) || frequencies.of(id).has_cycle();
    // A program that runs tasks of its own can resume them in a loop.
    let resumes = module.symbols.shapes.values().filter_map(|shape| shape.resume);
    let resumed = module.uses_any(&[irtool_ir::Op::Run]).then_some(resumes).into_iter().flatten();
    let repeated = calls.reachable_from(module.bodies.ids().into_iter().filter(loops).chain(resumed));
    let mut straight = EntitySet::new();
    straight.extend(
        module.bodies.iter().filter(|body| body.size() > SMALL && !repeated.contains(body.id)).map(|body| body.id),
    );
    straight
}
