//! SSA destruction: replaces each phi with a slot, which its predecessors assign and its block loads.

use irtool_ir::{Function, Symbols};

use crate::utils::demote_phi;
use crate::{Pass, PassContext};

pub const PASS: Pass =
    Pass::on_function("unssa", "Leaves SSA form, replacing phis with slots", run).also_called(&["reg2mem"]);

fn run(function: &mut Function, _: &mut Symbols, _: &mut PassContext<'_>) {
    if function.has_phis() {
        for phi in function.blocks().flat_map(|block| function.phis(block)).collect::<Vec<_>>() {
            demote_phi(function, phi);
        }
    }
}
