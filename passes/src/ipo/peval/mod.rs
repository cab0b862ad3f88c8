//! Partial evaluation: does at compile time the work that depends only on constants, and allocates an object only where
//! it escapes.
//!
//! ```text
//! loop:  %p = phi [entry: %first], [loop: %q]       loop:  %x = phi [entry: 0], [loop: %y]
//!        %q = call @moved(%p, 2)                           %y = add %x, 2
//!        ...                                               ...
//! done:  store @last, %q                            done:  store @last, (new @Point(%y))
//! ```
//!
//! This is an online partial evaluator (Jones, Gomard and Sestoft, 1993), whose merges are those of partial escape
//! analysis (Stadler, Würthinger and Mössenböck, 2014).
//!
//! # The model
//!
//! The evaluator interprets the *source* function, and emits *residual code* for whatever it cannot do itself. It holds
//! each value in one of three forms:
//!
//! - A *static* value is a constant.
//! - A *virtual* object is a record or a list that exists only in the evaluator's *shadow heap*. Its fields are values
//!   of any of the three forms. Where it escapes, it is *materialised*: the residual code allocates it there.
//! - A *dynamic* value is a value of the residual code.
//!
//! A branch on a dynamic value forks the path. A call that is worth it is *unfolded*: the evaluator pushes a shadow
//! frame and goes on in the callee.
//!
//! Paths meet again at *merge points*. Each merge point has one or more *versions*, and each version has an entry state
//! and residual code of its own. A path continues in the version whose key it matches. If that version's entry state
//! does not cover the path's state, the entry state is generalised (differing values become phis, and differing objects
//! are materialised) and the version is evaluated again. The fixed point of this process is the binding-time analysis.
//!
//! An attempt that exceeds a budget is dropped. The evaluator then rules out the likeliest cause and tries again.
//!
//! # The files
//!
//! | File | Job |
//! | --- | --- |
//! | `driver`, `clones` | Choose the functions to evaluate, and clone callees for constant arguments |
//! | `source_facts`, `slices` | Analyse the source, to predict where evaluation pays |
//! | `evaluator`, `feedback` | Run one attempt to its fixed point, and learn from one that fails |
//! | `walk`, `control_flow`, `unfolding` | Follow paths through statements, branches and calls |
//! | `operations`, `memory`, `heap` | Evaluate operations, on constants and on the shadow heap |
//! | `versions`, `state` | Choose the version at a merge point, and generalise its entry state |
//! | `residual`, `link` | Hold the residual code, and turn it into a function |
//! | `remarks`, `binding_times` | Report what was done |

mod binding_times;
mod clones;
mod control_flow;
mod driver;
mod evaluator;
mod feedback;
mod heap;
mod link;
mod memory;
mod operations;
mod remarks;
mod residual;
mod slices;
mod source_facts;
mod state;
mod unfolding;
mod versions;
mod walk;

pub use binding_times::BINDING_TIMES;
use driver::Driver;
use irtool_ir::Module;

use crate::{Pass, PassContext, PassOption};

pub const PASS: Pass = Pass::on_module(
    "peval",
    "Evaluates what depends only on constants, across calls and loops, and allocates objects only where they escape",
    run,
)
.also_called(&["partial-eval"])
.needs(&["ssa"])
.with_options(&[
    PassOption { name: "size", default: "6000", meaning: "The most statements that an evaluated function may have" },
    PassOption {
        name: "growth",
        default: "3000",
        meaning: "The most statements that one function may grow by. The module may grow by twice this, plus an \
                  eighth of its size",
    },
    PassOption {
        name: "work",
        default: "100000",
        meaning: "The most steps that one attempt at a function may take. The module may take eight times this, plus \
                  16 steps for each statement",
    },
]);

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    Driver::new(module, context, None).run(module);
}
