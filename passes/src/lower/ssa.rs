//! SSA construction: replaces slots with values, and puts phis where their assignments meet.
//!
//! It leaves the control-flow graph unchanged. The algorithm is [`promote_slots`], which other passes use too.

use irtool_ir::Module;

use crate::Pass;
use crate::utils::promote_slots;

pub const PASS: Pass =
    Pass::on_function("ssa", "Builds pruned SSA form, replacing slots with phis", |function, _, context| {
        promote_slots(function, context.analyses)
    })
    .also_called(&["mem2reg"])
    .needs(&["closures"])
    .done_when(is_done);

fn is_done(module: &Module) -> bool {
    !module.has_nesting() && module.bodies.iter().all(|function| function.slots.is_empty())
}
