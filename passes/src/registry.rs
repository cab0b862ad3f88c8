//! The lists of built-in passes and views. This is the only file that names a pass's module.

use crate::analysis::views;
use crate::{Pass, View, ipo, loops, lower, memory, pipeline, scalar};

/// Every built-in pass, by role.
pub const PASSES: &[Pass] = &[
    lower::closures::PASS,
    lower::ssa::PASS,
    lower::unssa::PASS,
    lower::coroutines::PASS,
    lower::polls::PASS,
    lower::unbox::PASS,
    lower::garbage::PASS,
    pipeline::CLEANUP,
    scalar::fold::PASS,
    scalar::rewrite::PASS,
    scalar::sccp::PASS,
    scalar::cse::PASS,
    scalar::narrow::PASS,
    scalar::integers::PASS,
    scalar::ranges::PASS,
    scalar::select::PASS,
    scalar::simplify_cfg::PASS,
    scalar::thread_jumps::PASS,
    scalar::dce::PASS,
    memory::forward::PASS,
    memory::dead_stores::PASS,
    memory::promote::PASS,
    memory::append::PASS,
    memory::stack::PASS,
    loops::simplify::PASS,
    loops::licm::PASS,
    loops::reroll::PASS,
    loops::sink::PASS,
    loops::speculate::PASS,
    loops::superblocks::PASS,
    ipo::types::PASS,
    ipo::constants::PASS,
    ipo::outline::PASS,
    ipo::inline::PRIMITIVES,
    ipo::inline::PASS,
    ipo::peval::PASS,
    ipo::specialize::PASS,
    ipo::results::PASS,
];

/// Every analysis that `irtool opt --print-analysis` can show.
pub const VIEWS: &[View] = &[
    views::DOMINATORS,
    views::POST_DOMINATORS,
    views::LOOPS,
    views::INDUCTION,
    views::FREQUENCY,
    views::LIVENESS,
    views::RANGES,
    views::VALUE_FLOW,
    views::ALIASES,
    views::MOD_REF,
    views::LIKELY_TYPES,
    ipo::peval::BINDING_TIMES,
];
