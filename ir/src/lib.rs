//! The linear SSA IR that every other part of irtool reads or writes.
//!
//! A [`Module`] is a whole program. A function consists of [`Statement`]s in labelled blocks. Every computation is an
//! [`SSADef`], whose operands are [`Atom`]s. The only way to make a module is a [`Builder`], which the [`text`],
//! [`binary`] and [`json`] readers also use. To change a module, use the editing methods of [`Function`].
//!
//! ```
//! use irtool_ir::{Builder, FunctionFlags, Op, Type};
//!
//! let mut builder = Builder::new();
//! let main = builder.function("main", &[], Type::INT.into(), FunctionFlags::default());
//! let mut body = builder.body(main);
//! let sum = body.op(Op::Add, &[40.into(), 2.into()]);
//! body.ret(sum);
//! assert!(builder.finish().unwrap().to_string().contains("%0: int = add 40, 2"));
//! ```

pub mod analysis;
pub mod binary;
mod builder;
mod diagnostic;
mod doubles;
mod edit;
mod function;
mod ids;
pub mod json;
mod location;
mod memory;
mod module;
mod names;
mod opaque;
mod ops;
mod serial;
mod source_map;
mod statement;
mod symbols;
pub mod text;
mod types;
mod typing;
mod verify;

pub use builder::{Arg, Body, Builder, CellDef, FunctionFlags, Id, Start, Terminator, Ty};
pub use diagnostic::{Diagnostic, Diagnostics, Span};
pub use edit::Position;
pub use function::{Function, Revision, Slot};
pub use ids::*;
pub use location::{Location, Site};
pub use memory::{Memory, MemoryAccess, Segment};
pub use module::*;
pub use opaque::Opaque;
pub use ops::{Effects, Facts, Op, OpInfo, Operand, Regions, Role, Traits};
pub use source_map::SourceMap;
pub use statement::{Atom, Const, Rhs, SSADef, Statement, Symbol};
pub use symbols::*;
pub use types::{Kinds, Repr, Type};
pub use typing::{Expected, Scope};
pub use verify::{Rule, verify};
