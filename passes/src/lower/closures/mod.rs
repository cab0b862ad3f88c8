//! Lowers nested functions and closures to plain functions, records and direct calls.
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
//! [`frames`] makes each frame a record and an ordinary argument, [`targets`] finds the functions that each closure
//! may be made of, and [`dispatch`] calls them. Frames and closures come out as `new` records, and the `stack` pass
//! then takes those that nothing outlives off the heap.

mod dispatch;
mod frames;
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
            meaning: "The most functions that a closure is followed as. Beyond that it may be of any",
        }])
        .done_when(|module| !module.has_nesting());

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    if !module.has_nesting() {
        return;
    }
    let (nesting, roots) = (Nesting::new(module), module.roots());
    frames::lower(module, &nesting, context);
    module.bodies.iter_mut().for_each(|function| promote_slots(function, context.analyses));
    let targets = targets::find(module, &nesting, &roots, context.number("targets"), context.analyses);
    dispatch::lower(module, &nesting, &targets, context);
}
