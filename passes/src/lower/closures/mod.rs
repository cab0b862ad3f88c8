//! Closure conversion: lowers nested functions and closures to plain functions, records and direct calls.
//!
//! ```text
//! func @f() with @f.vars {               func @f() {
//!     store @f.vars.n, 1                     %frame = new @f.vars(1)
//!     %c = closure @g, (frame_for @g)        %c = new @closure(0, %frame)
//!     apply %c()                             call @g(get %c, @closure.frame)
//! }                                      }
//! func @g() in @f {                      func @g(%parent: record<@f.vars>) {
//!     load @f.vars.n                         get %parent, @f.vars.n
//! }                                      }
//! ```
//!
//! The *environment* of a function holds the variables that it shares with the functions nested in it. The operations
//! and the text form call it a frame. The pass has three steps:
//!
//! 1. [`environments`] turns each environment into a record, which nested functions take as their first argument.
//!    [`captures`] tells it which variables and links each record needs.
//! 2. [`targets`] finds the functions that each value may be a closure of.
//! 3. [`dispatch`] turns each closure into a record, and each call of a closure into direct calls. [`helpers`] writes
//!    the functions that this needs.
//!
//! Environments and closures are allocated with `new`. The `stack` pass later moves those that do not escape to the
//! stack.

mod captures;
mod dispatch;
mod environments;
mod helpers;
mod targets;

use irtool_ir::Module;
use irtool_ir::analysis::Nesting;

use crate::utils::promote_slots;
use crate::{Pass, PassContext, PassOption};

pub const PASS: Pass =
    Pass::on_module("closures", "Lowers nested functions and closures to records and direct calls", run)
        .with_options(&[PassOption {
            name: "targets",
            default: "8",
            meaning: "The most functions that are tracked for one closure value. Beyond that, it may be any closure",
        }])
        .done_when(|module| !module.has_nesting());

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    if !module.has_nesting() {
        return;
    }
    // Both are taken first, because lowering the environments erases the nesting.
    let nesting = Nesting::new(module);
    let roots = module.roots();
    environments::lower(module, &nesting, context);
    for function in module.bodies.iter_mut() {
        promote_slots(function, context.analyses);
    }
    let targets = targets::find(module, &nesting, &roots, context.number("targets"), context.analyses);
    dispatch::lower(module, &nesting, &targets, context);
}
