//! The definition of an extern that needs no host.

use std::any::Any;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use irtool_ir::text::Name;
use irtool_ir::{Repr, Signature, Type};

use crate::{Trap, Value};

type OnValues = dyn Fn(&[Value]) -> Result<Value, Trap> + Send + Sync;

/// The Rust function behind an extern. [`TypedFunction::into_body`](crate::TypedFunction::into_body) makes a typed one.
#[derive(Clone)]
pub struct ExternBody {
    pub(super) on_values: Arc<OnValues>,
    pub(super) typed: Option<TypedEntry>,
}

/// How native code reaches a typed function without making a slice of values.
#[derive(Clone)]
pub(super) struct TypedEntry {
    /// The signature that the Rust types stand for. Unlike an [`Extern`](crate::Extern)'s, it cannot be changed.
    pub signature: Signature,
    pub address: usize,
    /// The function or closure, which has the Rust type that the code at `address` was compiled for.
    pub function: Arc<dyn Send + Sync>,
}

impl ExternBody {
    /// A body that takes its arguments as a slice of values.
    pub fn boxed(function: impl Fn(&[Value]) -> Value + Send + Sync + 'static) -> ExternBody {
        ExternBody { on_values: Arc::new(move |arguments| Ok(function(arguments))), typed: None }
    }

    /// Runs the function. A panic becomes a trap, whose message has the extern's `name`.
    #[inline]
    pub fn call(&self, name: &str, arguments: &[Value]) -> Result<Value, Trap> {
        catch_unwind(AssertUnwindSafe(|| (self.on_values)(arguments)))
            .unwrap_or_else(|panic| Err(panicked(name, panic)))
    }
}

impl fmt::Debug for ExternBody {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ExternBody").field("is_typed", &self.typed.is_some()).finish_non_exhaustive()
    }
}

impl TypedEntry {
    /// Whether this entry is safe to call from code that was compiled for the declared signature.
    pub fn serves(&self, declared: &Signature) -> bool {
        let fits = |given: Type, wanted: Type| given.repr() == wanted.repr() && given.is_within(wanted);
        let own = &self.signature;
        // The entry checks a boxed result against the declared type when it has one.
        let is_checked = own.result.repr() == Repr::Boxed && declared.result.repr() == Repr::Boxed;
        own.params.len() == declared.params.len()
            && declared.params.iter().zip(&own.params).all(|(&given, &wanted)| fits(given, wanted))
            && (is_checked || fits(own.result, declared.result))
    }
}

#[cold]
pub(super) fn panicked(name: &str, panic: Box<dyn Any + Send>) -> Trap {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    let message = formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
    Trap::new(format!("the extern {} has panicked: {message}", Name('@', name)))
}
