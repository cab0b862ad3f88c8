//! The linear SSA IR that every other part of irtool reads or writes.
//!
//! A [`Module`] is a whole program. Its functions are [`Statement`]s in labelled blocks, and whatever computes is
//! an [`SSADef`] whose operands are [`Atom`]s. Make a module with a [`ModuleBuilder`] or with [`text::parse`];
//! change one through the editing methods of [`Function`].
//!
//! ```
//! use irtool_ir::{Const, ModuleBuilder, Op, Signature, Type};
//!
//! let mut module = ModuleBuilder::new();
//! let main = module.declare_function("main", Signature::new([], Type::INT));
//! let mut body = module.define(main);
//! let sum = body.op(Op::Add, &[Const::Int(40).into(), Const::Int(2).into()]);
//! body.ret(sum);
//! body.finish();
//! assert!(module.finish().unwrap().to_string().contains("%0: int = add 40, 2"));
//! ```

pub mod analysis;
mod builder;
mod diagnostic;
mod edit;
mod function;
mod ids;
mod module;
mod ops;
mod statement;
pub mod text;
mod types;
mod typing;
mod verify;

pub use builder::{FunctionBuilder, ModuleBuilder};
pub use diagnostic::{Diagnostic, Diagnostics};
pub use edit::Position;
pub use function::{Function, Slot};
pub use ids::*;
pub use module::*;
pub use ops::{Effects, Op, OpInfo, Operand};
pub use statement::{Atom, Const, Rhs, SSADef, Statement, Symbol};
pub use types::{Kinds, Repr, Type};
pub use typing::{Expected, Scope};
pub use verify::{Rule, verify};
