//! Loop unrolling: repeats the body of each small innermost loop, so that one iteration does the work of several.
//!
//! A loop with a small constant trip count is repeated that often, and `sccp` then finds that it never goes round.

use irtool::ir::analysis::Induction;
use irtool::ir::{Function, Symbols};
use irtool::passes::utils::{CanonicalLoop, CloneMap, canonical_loops, clone_blocks, repair_ssa};
use irtool::passes::{Pass, PassContext, PassOption};

pub const PASS: Pass =
    Pass::on_function("unroll", "Unrolls small innermost loops", run).needs(&["ssa"]).with_options(&[
        PassOption { name: "factor", default: "2", meaning: "The number of bodies in a loop of unknown trip count" },
        PassOption { name: "size", default: "200", meaning: "The most statements in an unrolled loop" },
    ]);

fn run(function: &mut Function, _: &mut Symbols, context: &mut PassContext<'_>) {
    let loops: Vec<CanonicalLoop> = canonical_loops(function, context.analyses).collect();
    let induction = context.analyses.get::<Induction>(function);
    for the_loop in loops.iter().filter(|the_loop| the_loop.is_innermost) {
        let size: usize = the_loop.blocks.iter().map(|&block| function.statements(block).count()).sum();
        let most = context.number("size") / size;
        // The header runs once more than the loop goes round.
        let complete = induction.trip_count(the_loop.header).map(|trips| trips as usize).filter(|&trips| trips < most);
        let factor = complete.map_or(context.number("factor").min(most), |trips| trips + 1);
        if factor > 1 {
            let location = function.location(function.terminator(the_loop.header));
            context.remark(location, || format!("unrolled {factor} times"));
            unroll(function, the_loop, factor);
        }
    }
    repair_ssa(function, context.analyses);
}

/// Makes a chain of `factor` bodies, in which each latch goes to the next header, and the last to the first.
fn unroll(function: &mut Function, the_loop: &CanonicalLoop, factor: usize) {
    let CanonicalLoop { header, latch, blocks, .. } = the_loop;
    // An empty map stands for the original body.
    let mut bodies = vec![CloneMap::default()];
    bodies.extend((1..factor).map(|_| clone_blocks(function, blocks)));
    for (index, body) in bodies.iter().enumerate() {
        let next = &bodies[(index + 1) % factor];
        function.retarget(body.block(*latch), body.block(*header), next.block(*header));
    }
}
