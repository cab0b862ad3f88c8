//! The pass manager, and one file or folder for each pass. `docs/passes.md` describes them.
//!
//! ```
//! use irtool_passes::{Manager, PASSES, Step};
//!
//! let mut module = irtool_ir::text::parse("func @f() -> int {\n %0: int = mul 6, 7\n return %0\n}")?;
//! let manager = Manager { passes: PASSES, externs: &[], disabled: &[], verify_each: true };
//! manager.run(&mut module, &Step::parse_list("fold,dce")?, &mut ())?;
//! assert!(module.to_string().contains("return 42"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod append;
mod author;
mod claims;
mod closures;
mod coroutines;
mod cse;
mod dce;
mod dead_stores;
mod exec;
mod fold;
mod forward;
mod garbage;
mod heat;
mod inline;
mod integers;
mod licm;
mod likelihood;
mod manager;
mod narrow;
mod pass;
mod peval;
mod polls;
mod profile;
mod promote;
mod ranges;
mod results;
mod select;
mod simplify_cfg;
mod sizes;
mod specialize;
mod speculate;
mod splice;
mod ssa;
mod stack;
mod step;
mod superblocks;
mod tally;
mod types;
mod unbox;
mod unssa;
mod views;

pub use claims::{distrust, distrust_ownership};
pub use heat::Heat;
use irtool_ir::{Module, Op};
pub use manager::{Fault, Manager, Observer, PassError, PassFailure, suggest};
pub use pass::{Pass, PassContext, PassOption, Remark};
pub use profile::{Counters, Profile};
pub use simplify_cfg::remove_unreachable;
pub use step::Step;
pub use tally::Tally;
pub use types::{At, Fact, Origin, Origins, SORTS, Seed};
pub use views::{VIEWS, View};

/// Every built-in pass.
pub const PASSES: &[Pass] = &[
    closures::PASS,
    ssa::PASS,
    unssa::PASS,
    types::PASS,
    inline::PRIMITIVES,
    peval::PASS,
    specialize::PASS,
    inline::PASS,
    speculate::PASS,
    superblocks::PASS,
    results::PASS,
    promote::PASS,
    forward::PASS,
    fold::PASS,
    cse::PASS,
    narrow::PASS,
    integers::PASS,
    ranges::PASS,
    dead_stores::PASS,
    select::PASS,
    licm::PASS,
    dce::PASS,
    simplify_cfg::PASS,
    append::PASS,
    stack::PASS,
    coroutines::PASS,
    polls::PASS,
    unbox::PASS,
    garbage::PASS,
];

/// What `-O1` and `-O2` start with.
const LOCAL: &[&str] = &["ssa", "inline-primitives", "types", "fold", "simplify-cfg", "dce"];
/// What `-O2` adds. Sizes are known once primitives have folded, and types sharpen once variables are in registers.
const GLOBAL: &[&str] = &[
    "peval",
    "specialize",
    "types",
    "fold",
    "simplify-cfg",
    "inline",
    "types",
    "fold",
    "simplify-cfg",
    "speculate",
    "superblocks",
    "results",
    "promote",
    "forward",
    "cse",
    "narrow",
    "types",
    "fold",
    "simplify-cfg",
    "cse",
    "narrow",
    "types",
    "fold",
    "integers",
    "fold",
    "ranges",
    "cse",
    "narrow",
    "fold",
    "simplify-cfg",
    "dead-stores",
    "dce",
    "select",
    "simplify-cfg",
    "licm",
];
/// What both end with.
const FINISH: &[&str] = &["cse", "append-in-place", "dce", "stack"];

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
    steps(&["inline-primitives", "coroutines", "stack", "polls", "track-garbage"])
}

/// The passes that rid a module of what not even the interpreter runs.
pub fn lowering(module: &Module) -> Vec<Step> {
    let (is_nested, has_tasks) = (module.has_nesting(), module.uses_any(Op::OF_TASKS));
    let passes = [("closures", is_nested), ("coroutines", has_tasks), ("stack", is_nested)];
    passes.into_iter().filter(|pass| pass.1).map(|pass| pass.0.into()).collect()
}

fn steps(names: &[&str]) -> Vec<Step> {
    names.iter().map(|&name| name.into()).collect()
}
