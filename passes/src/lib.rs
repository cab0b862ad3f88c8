//! The middle end: the pass manager, the passes, and all that passes share. `docs/passes.md` describes it.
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
//!
//! A pass is a client of three public layers, and never imports another pass:
//!
//! | Layer | Holds |
//! | --- | --- |
//! | [`irtool_ir::analysis`] and [`analysis`] | Facts about the program, such as loops, ranges, aliases and types |
//! | [`utils`] | Edits that several passes make, such as cloning blocks and repairing SSA form |
//! | [`rules`] | Local rewrites, as a table in a small text language |

pub mod analysis;
mod instrument;
mod ipo;
mod loops;
mod lower;
mod manager;
mod memory;
pub mod pipeline;
mod registry;
pub mod rules;
mod scalar;
pub mod utils;

pub use analysis::View;
pub use instrument::{Counters, Profile, Tally, distrust, distrust_ownership};
pub use manager::{
    Fault, Manager, Observer, Pass, PassContext, PassError, PassFailure, PassOption, Placement, Remark, Step, suggest,
};
pub use pipeline::{flattening, pipeline};
pub use registry::{PASSES, VIEWS};
pub use utils::remove_unreachable;
