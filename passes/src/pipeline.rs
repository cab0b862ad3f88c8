//! The optimisation pipeline: named phases, with the clean-ups run to a fixed point between them.

use crate::{Pass, Placement, Step};

/// The passes that tidy up after every phase. None of them makes code larger or slower, so running one again is safe.
pub const CLEANUPS: &[&str] = &["fold", "simplify-cfg", "cse", "forward", "narrow", "dce"];

pub(crate) const CLEANUP: Pass =
    Pass::group("cleanup", "Runs the clean-up passes in turn, until none of them changes anything", CLEANUPS);

pub struct Phase {
    pub name: &'static str,
    pub purpose: &'static str,
    /// The lowest optimisation level that runs the phase.
    pub level: u8,
    pub passes: &'static [&'static str],
}

pub const PHASES: &[Phase] = &[
    Phase {
        name: "canonicalize",
        purpose: "Builds SSA form, inlines the language's primitives, and infers types",
        level: 1,
        passes: &["ssa", "reroll", "inline-primitives", "outline", "types", "constants", "bits", "cleanup"],
    },
    Phase {
        name: "specialize",
        purpose: "Specialises functions for their constant arguments and their argument types",
        level: 2,
        passes: &["thread-jumps", "peval", "specialize", "types", "cleanup"],
    },
    Phase {
        name: "inline",
        purpose: "Inlines calls, and propagates what that reveals",
        level: 2,
        passes: &["constants", "inline", "thread-jumps", "sccp", "types", "cleanup"],
    },
    Phase {
        name: "speculate",
        purpose: "Gives hot code a fast path, behind guards",
        level: 2,
        passes: &["licm", "speculate", "superblocks", "results", "promote", "forward", "types", "cleanup"],
    },
    Phase {
        name: "numbers",
        purpose: "Turns whole doubles into integers, and removes the tests that ranges decide",
        level: 2,
        passes: &["types", "integers", "fold", "bits", "ranges", "cleanup", "bounds"],
    },
    Phase {
        name: "loops",
        purpose: "Moves work out of loops, and removes their dead stores and unpredictable branches",
        level: 2,
        passes: &["select", "dead-stores", "licm", "sink", "cleanup"],
    },
    Phase { name: "allocate", purpose: "Avoids heap allocation", level: 1, passes: &["append-in-place", "stack"] },
];

/// A rule about the order of passes. Wherever both run, the first run of `before` precedes the first run of `after`.
pub struct Constraint {
    pub before: &'static str,
    pub after: &'static str,
    pub reason: &'static str,
}

const fn order(before: &'static str, after: &'static str, reason: &'static str) -> Constraint {
    Constraint { before, after, reason }
}

/// These orders are for speed. What a pass needs in order to be correct is in its [`needs`](Pass::needs).
pub const CONSTRAINTS: &[Constraint] = &[
    order("reroll", "inline-primitives", "a primitive's branches would break a run up"),
    order("outline", "forward", "variables that are kept in registers would all have to be passed to each piece"),
    order("inline-primitives", "types", "a shared primitive would join the types of all its uses"),
    order("types", "constants", "a store that never runs would keep its variable from being constant"),
    order("constants", "thread-jumps", "the constants of tag fields are what decide a chain of tests"),
    order("fold", "inline", "a callee's size is known only once its primitives have folded"),
    order("peval", "inline", "partial evaluation unfolds only the calls that it gains from"),
    order("specialize", "inline", "a specialised copy is smaller, and so is inlined more often"),
    order("inline", "speculate", "a call that may write a variable ends what a guard has shown about it"),
    order("inline", "results", "a recursion that is inlined into itself needs its variable passed only once"),
    order("speculate", "superblocks", "a fast copy has no rare joins left to duplicate"),
    order("speculate", "promote", "only the fast copy of a loop is free of calls that see memory"),
    order("speculate", "integers", "a guard is what shows most counters to be whole"),
    order("integers", "ranges", "bounds checks compare integers"),
    order("bits", "inline", "a callee's size is known only once its needless masks have gone"),
    order("inline", "bounds", "a check in the caller may cover an access of the callee's"),
    order("promote", "select", "a branch whose stores have left the loop is easier to convert"),
    order("select", "dead-stores", "a store that was conditional may now overwrite an earlier one"),
    order("licm", "speculate", "an invariant that is outside the loop is neither cloned nor guarded in it"),
    order("integers", "sink", "an integer's conversion back to a double is often needed only at a side exit"),
    order("dead-stores", "append-in-place", "the store that empties the variable must stay"),
    order("peval", "stack", "an object that is never allocated needs no stack space"),
    order("speculate", "coroutines", "a state machine hides the loops that yield"),
    order("coroutines", "polls", "a loop that yields in every iteration needs no poll"),
    order("promote", "polls", "a loop with promoted variables polls in a way of its own"),
];

/// A run of steps: a phase, or the passes that have been added between two phases or at the end.
pub struct Stage {
    pub phase: Option<&'static Phase>,
    pub steps: Vec<Step>,
}

/// The passes of an optimisation level.
pub fn pipeline(level: u8) -> Vec<Step> {
    stages(level, &[]).into_iter().flat_map(|stage| stage.steps).collect()
}

/// The phases of a level, and some added passes. Each of those stands where its placement says, or else at the end.
pub fn stages(level: u8, added: &[Step]) -> Vec<Stage> {
    let placed = |placement: Option<Placement>| {
        let here = added.iter().filter(move |step| step.placement == placement);
        Stage { phase: None, steps: here.map(|step| Step { placement: None, ..step.clone() }).collect() }
    };
    let mut stages = Vec::new();
    for phase in PHASES {
        let own = phase.passes.iter().filter(|_| level >= phase.level).map(|&name| Step::from(name));
        stages.push(placed(Some(Placement::Before(phase.name))));
        stages.push(Stage { phase: Some(phase), steps: own.collect() });
        stages.push(placed(Some(Placement::After(phase.name))));
    }
    stages.push(placed(None));
    stages.retain(|stage| !stage.steps.is_empty());
    stages
}

/// The passes that make any module fit for a native back end.
pub fn flattening() -> Vec<Step> {
    // Optimised code has been split already, and its fast copies should not make it seem huge again.
    let steps = "inline-primitives,outline<function=40000>,coroutines,stack,polls,track-garbage";
    Step::parse_list(steps).expect("the list is well formed")
}
