//! The runtime: values, and the one definition of each operation, which folding, the interpreter and native code share.
//!
//! A native back end emits an [`Artifact`], which the runtime loads with no compiler. A [`Machine`] joins the code to its
//! globals and its [`Extern`]s. A [`Host`] drives the machine by calling entry points and resuming [`Task`]s. The
//! [`Store`] checks every value that a host gives to the program. `unsafe` is confined to [`value`], [`heap`], [`store`],
//! [`native`], [`artifact`], preemption, and the entries through which native code calls externs.

pub mod artifact;
mod boundary;
pub mod cast;
mod context;
mod externs;
pub mod formulas;
pub mod heap;
mod host;
mod image;
mod machine;
mod memo;
mod memory;
pub mod native;
pub mod ops;
mod preemption;
mod print_log;
mod stack;
pub mod store;
mod task;
pub mod text;
mod trap;
pub mod value;

pub use artifact::Artifact;
pub use context::Context;
pub use externs::{Extern, ExternBody, MAX_DIRECT_PARAMS, TypedFunction, link};
pub use heap::HeapCounts;
pub use host::{Host, Plain, Stream};
pub use image::Image;
pub use machine::{CodeRange, Continuation, Executable, Executed, MAX_DEPTH, Machine, Outcome};
pub use preemption::{Expiry, TIME_SLICE};
pub use print_log::PrintLog;
pub use stack::{LargeStack, address_space_limit, on_large_stack};
pub use store::{Interrupter, Store};
pub use task::{Step, Task};
pub use trap::{Cause, Trap};
pub use value::{List, Record, Value, View};
