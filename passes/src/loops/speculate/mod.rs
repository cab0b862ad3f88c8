//! Gives hot code a second copy, in which nothing rare happens: numbers are not text or NaN, counters are whole, and
//! items exist. One test guards each such bet, and a lost bet goes on in the general code.
//!
//! ```text
//! loop:  %x = list_get %l, %i, ""        loop:   branch (below %i, (list_len %l)), next, exit
//!        %n = to_num %x, 0.0             next:   %x = list_at %l, %i
//!        ...                                     branch (is %x, ordered), on, exit
//!        jump loop                       on:     ... with %x as a plain number ...
//!                                        exit:   the general loop, from its last side effect
//! ```
//!
//! The general code tries the copy again only at the heads of loops. So within a round what a test has shown stays
//! known, and later passes drop the tests that it makes needless.

mod copy;
mod counters;
mod regions;

use copy::{Copier, Seams};
use counters::Counters;
use irtool_ir::analysis::{Cfg, Dominators, Loops};
use irtool_ir::{Module, Position, Statement};

use crate::analysis::types::{Certainty, Prediction};
use crate::utils::{demote, repair_ssa};
use crate::{Pass, PassContext, PassOption};

pub const PASS: Pass = Pass::on_module(
    "speculate",
    "Copies hot code for the types that are likely, with the general code as its exit",
    run,
)
.also_called(&["loop-versioning"])
.needs(&["ssa"])
.with_options(&[
    PassOption { name: "region", default: "8000", meaning: "The most statements in a loop or function that is copied" },
    PassOption { name: "total", default: "30000", meaning: "The most in all that are, the deepest loops first" },
]);

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    let regions = regions::find(module, context);
    if regions.is_empty() {
        return;
    }
    let predictions =
        [Certainty::Certain, Certainty::Likely].map(|certainty| Prediction::new(module, certainty, context.analyses));
    for group in regions.chunk_by(|a, b| a.function == b.function) {
        let function = &mut module.bodies[group[0].function];
        context.focus(function.id);
        let (cfg, dominators) = (context.analyses.get::<Cfg>(function), context.analyses.get::<Dominators>(function));
        let (loops, counters) = (context.analyses.get::<Loops>(function), Counters::of(function, &predictions[1]));
        let mut copier = Copier::new(function, &module.symbols, &predictions, &counters, (&cfg, &dominators, &loops));
        group.iter().for_each(|region| copier.copy(region));
        let Seams { exits, entrances, shared } = copier.finish();

        // Last to first, so that splitting a block moves each statement at most once.
        for (resume, exit) in exits.into_iter().rev() {
            let (before, rest) = (function.block_of(resume), function.split_before(resume));
            let start = entrances.get(&resume).copied();
            start.inspect(|_| context.remark(function.location(resume), || "copied for its likely types".into()));
            function.insert(Position::End(before), Statement::Jump(start.unwrap_or(rest)));
            function.insert(Position::End(exit), Statement::Jump(rest));
        }
        shared.into_iter().for_each(|(value, slot)| demote(function, value, slot));
        repair_ssa(function, context.analyses);
    }
}
