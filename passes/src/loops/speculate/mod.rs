//! Speculative loop versioning: clones hot code, and specialises the clone for the case in which nothing rare happens.
//!
//! Type inference must allow for every case. A variable that can ever hold a string is boxed throughout,
//! any arithmetic may give NaN, and any index may be out of bounds. This pass therefore keeps two versions of a hot
//! loop or function. The *general code* is the original. The *clone* assumes that values used as numbers are neither
//! strings nor NaN, that *counters* (the doubles that indices are computed from) are whole, and that indices are in
//! bounds. A *guard* tests each assumption, and takes a *side exit* to the general code if the assumption is false.
//!
//! ```text
//! loop:  %x = list_get %l, %i, ""        loop:   branch (below %i, (list_len %l)), next, exit
//!        %n = to_num %x, 0.0             next:   %x = list_at %l, %i
//!        ...                                     branch (is %x, ordered), on, exit
//!        jump loop                       on:     ... with %x as an unboxed number ...
//!                                        exit:   the general loop, from its last side effect
//! ```
//!
//! The assumptions come from two runs of type inference. One gives the types that are certain, and the other gives
//! those that are likely. A guard is added where the likely type is cheaper to compute with than the certain one.
//!
//! The general code enters the clone only at the start of the cloned region and at loop headers. No slow path joins the
//! clone in the middle of an iteration, so the result of a guard stays known until the iteration ends, and later passes
//! remove the guards that it makes redundant.
//!
//! The pass has three steps. [`regions`] chooses what to clone, [`cloner`] builds the clones, and [`connect`] adds the
//! edges between the two versions.

mod cloner;
mod counters;
mod regions;

use cloner::{Cloner, Connections, SharedValue};
use counters::Counters;
use cranelift_entity::EntitySet;
use irtool_ir::analysis::{Cfg, Dominators, Liveness, Loops};
use irtool_ir::{Function, Module, Place, Position, Statement, Symbols};
use regions::Region;

use crate::analysis::types::{Certainty, Prediction};
use crate::utils::{demote, repair_ssa};
use crate::{Pass, PassContext, PassOption};

pub const PASS: Pass = Pass::on_module(
    "speculate",
    "Clones hot code for its likely types, with guards that exit to the general code",
    run,
)
.also_called(&["loop-versioning"])
.needs(&["ssa"])
.with_options(&[
    PassOption {
        name: "region",
        default: "8000",
        meaning: "The most statements that a cloned loop or function may have",
    },
    PassOption {
        name: "total",
        default: "30000",
        meaning: "The most statements that may be cloned in the module. The deepest loops are cloned first",
    },
]);

/// What the cloner knows about the general code of one function.
#[derive(Clone, Copy)]
struct GeneralCode<'a> {
    certain: &'a Prediction,
    likely: &'a Prediction,
    counters: &'a Counters,
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    loops: &'a Loops,
    /// Covers only the values that the regions use or define.
    liveness: &'a Liveness,
}

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    let regions = regions::find(module, context);
    if regions.is_empty() {
        return;
    }
    for regions_of_function in regions.chunk_by(|a, b| a.function == b.function) {
        reload_constants(&mut module.bodies[regions_of_function[0].function], &module.symbols);
    }
    let certain = Prediction::new(module, Certainty::Certain, context.analyses);
    let likely = Prediction::new(module, Certainty::Likely, context.analyses);
    for regions_of_function in regions.chunk_by(|a, b| a.function == b.function) {
        let function = &mut module.bodies[regions_of_function[0].function];
        context.focus(function.id);
        let cfg = context.analyses.get::<Cfg>(function);
        let loops = context.analyses.get::<Loops>(function);
        let general = GeneralCode {
            certain: &certain,
            likely: &likely,
            counters: &Counters::of(function, &likely),
            cfg: &cfg,
            dominators: &context.analyses.get(function),
            loops: &loops,
            liveness: &liveness_in(regions_of_function, function, &cfg, &loops),
        };
        let mut cloner = Cloner::new(function, &module.symbols, general);
        for region in regions_of_function {
            cloner.clone_region(region.start);
        }
        let connections = cloner.finish();
        connect(function, connections, context);
    }
}

/// Moves each load of a `const` to its uses. Otherwise both versions would load it, and phis would have to carry it
/// through every side exit and entrance. Later passes merge the loads and hoist them again.
fn reload_constants(function: &mut Function, symbols: &Symbols) {
    for id in function.all_statements().collect::<Vec<_>>() {
        let Some((op, operands)) = function[id].as_op() else { continue };
        let is_const = Place::accessed_by(op, operands).is_some_and(|place| symbols.is_const(place));
        if !is_const || function[id].uses().any(|holder| function.definition(holder).is_some()) {
            continue;
        }
        let load = function.def(id).clone();
        for user in function.users(load.id) {
            if !function[user].is_phi() {
                let reloaded = function.insert_def(Position::Before(user), load.typ, load.rhs.clone());
                function.update(user, |statement| {
                    let uses = statement.operands_mut().filter(|operand| **operand == load.id.into());
                    uses.for_each(|operand| *operand = reloaded.into());
                });
            }
        }
        if function.use_count(load.id) == 0 {
            function.remove(id);
        }
    }
}

fn liveness_in(regions: &[Region], function: &Function, cfg: &Cfg, loops: &Loops) -> Liveness {
    let mut values = EntitySet::new();
    for region in regions {
        let blocks = regions::blocks(region.start, function, cfg, loops);
        for id in blocks.iter().flat_map(|&block| function.statements(block)) {
            values.extend(function[id].uses());
            values.extend(function[id].as_def().map(|def| def.id));
        }
    }
    Liveness::new(function, cfg, |value| values.contains(value))
}

/// Splits the general code wherever a side exit resumes it, adds the edges to and from the clones, and repairs SSA
/// form.
fn connect(function: &mut Function, connections: Connections, context: &mut PassContext<'_>) {
    // Going from last to first means that splitting a block moves each statement at most once.
    for (resume_point, side_exit) in connections.side_exits.into_iter().rev() {
        let before = function.block_of(resume_point);
        let rest = function.split_before(resume_point);
        let entrance = connections.entrances.get(&resume_point).copied();
        if entrance.is_some() {
            context.remark(function.location(resume_point), || "cloned this code for its likely types".into());
        }
        function.insert(Position::End(before), Statement::Jump(entrance.unwrap_or(rest)));
        function.insert(Position::End(side_exit), Statement::Jump(rest));
    }
    for SharedValue { value, slot } in connections.shared_values {
        demote(function, value, slot);
    }
    repair_ssa(function, context.analyses);
}
