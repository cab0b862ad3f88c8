//! The pass manager, and one file or folder for each pass. `docs/passes.md` describes them.

mod append;
mod claims;
mod coroutines;
mod cse;
mod dce;
mod fold;
mod forward;
mod garbage;
mod inline;
mod manager;
mod pass;
mod polls;
mod simplify_cfg;
mod sizes;
mod splice;
mod ssa;
mod step;
mod types;
mod unbox;
mod unssa;

pub use claims::distrust;
pub use manager::{Fault, Manager, Observer, PassError, PassFailure, suggest};
pub use pass::{Pass, PassContext, PassOption, Remark};
pub use step::Step;

/// Every built-in pass.
pub const PASSES: &[Pass] = &[
    ssa::PASS,
    unssa::PASS,
    types::PASS,
    inline::PRIMITIVES,
    inline::PASS,
    forward::PASS,
    fold::PASS,
    cse::PASS,
    dce::PASS,
    simplify_cfg::PASS,
    append::PASS,
    coroutines::PASS,
    polls::PASS,
    unbox::PASS,
    garbage::PASS,
];

/// What `-O1` runs: everything that works within a function as written, with types from the whole module.
const LOCAL: &[&str] = &["ssa", "inline-primitives", "types", "fold", "simplify-cfg", "dce"];
/// What `-O2` adds. Sizes are known once primitives have folded, and types sharpen once variables are in registers.
const GLOBAL: &[&str] = &["inline", "types", "forward", "types", "fold", "simplify-cfg"];
const FINISH: &[&str] = &["cse", "append-in-place", "dce"];

/// The passes of an optimisation level.
pub fn pipeline(level: u8) -> Vec<Step> {
    steps(&match level {
        0 => Vec::new(),
        1 => [LOCAL, FINISH].concat(),
        _ => [LOCAL, GLOBAL, FINISH].concat(),
    })
}

/// The passes that make any module fit for a native back end.
pub fn flattening() -> Vec<Step> {
    steps(&["inline-primitives", "coroutines", "polls", "track-garbage"])
}

fn steps(names: &[&str]) -> Vec<Step> {
    names.iter().map(|&name| name.into()).collect()
}
