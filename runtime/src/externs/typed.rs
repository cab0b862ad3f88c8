//! Makes an extern of a plain Rust function.
//!
//! Each function gets an [entry](super::entry) of its own, into which Rust can inline it. The traits that tie a Rust
//! type to an IR type cannot be named outside this crate, so no one else can implement them.
#![allow(unsafe_code)]

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use cranelift_entity::EntityRef;
use irtool_ir::{Effects, ExternId, Signature, Type};

use super::body::{ExternBody, TypedEntry, panicked};
use crate::native::{context_of, raise};
use crate::{List, Trap, Value};

/// A Rust function or closure of up to six parameters, which [`Extern::typed`](crate::Extern::typed) accepts.
///
/// | IR type | Parameter | Result |
/// | --- | --- | --- |
/// | `int` | `i64` | `i64` |
/// | `small` | | `i32` |
/// | `num` | `f64` | `f64` |
/// | `natural` | | `u32` |
/// | `bool` | `bool` | `bool` |
/// | `unit` | | `()` |
/// | `str` | `&[u16]` | `String` |
/// | `list` | [`List`], which declares `reads argmem` | |
/// | `any` | `&`[`Value`] | [`Value`] |
///
/// A function that can fail returns `Result<_, Trap>`, which declares `traps`. A panic is a trap too, but passes do not
/// expect one: they may remove the call, or hoist it to where the program would not have made it.
pub trait TypedFunction<Types>: Send + Sync + 'static {
    fn signature(&self) -> Signature;
    fn effects(&self) -> Effects;
    fn into_body(self) -> ExternBody;
}

pub trait Parameter {
    const TYPE: Type;
    const EFFECTS: Effects = Effects::empty();
    /// This type with the lifetime of one call, so that the function cannot keep a borrowed argument.
    type Borrowed<'a>;

    fn from_value(value: &Value) -> Option<Self::Borrowed<'_>>;

    /// # Safety
    /// The word is what native code passes for [`Parameter::TYPE`].
    #[inline]
    unsafe fn from_word(word: &u64) -> Self::Borrowed<'_> {
        // SAFETY: the scalar types override this method, so the word is a box, and a `Value` is a transparent `u64`.
        let value = unsafe { &*std::ptr::from_ref(word).cast::<Value>() };
        Self::from_value(value).expect("verified: an argument of the declared type")
    }
}

macro_rules! scalar_parameters {
    ($($rust:ty: $typ:expr, $from_value:expr, $from_word:expr;)*) => {$(
        impl Parameter for $rust {
            const TYPE: Type = $typ;
            type Borrowed<'a> = $rust;

            #[inline]
            fn from_value(value: &Value) -> Option<$rust> {
                $from_value(value)
            }

            #[inline]
            unsafe fn from_word(word: &u64) -> $rust {
                $from_word(*word)
            }
        }
    )*};
}

scalar_parameters! {
    i64: Type::INT, Value::as_int, u64::cast_signed;
    f64: Type::NUM, Value::as_num, f64::from_bits;
    bool: Type::BOOL, |value: &Value| value.has_type(Type::BOOL).then(|| value.is_true()), |word| word != 0;
}

impl Parameter for &[u16] {
    const TYPE: Type = Type::STR;
    type Borrowed<'a> = &'a [u16];

    #[inline]
    fn from_value(value: &Value) -> Option<&[u16]> {
        value.as_str()
    }
}

impl Parameter for List<'_> {
    const TYPE: Type = Type::LIST;
    const EFFECTS: Effects = Effects::READS.union(Effects::ARGMEM);
    type Borrowed<'a> = List<'a>;

    #[inline]
    fn from_value(value: &Value) -> Option<List<'_>> {
        value.as_list()
    }
}

impl Parameter for &Value {
    const TYPE: Type = Type::ANY;
    type Borrowed<'a> = &'a Value;

    #[inline]
    fn from_value(value: &Value) -> Option<&Value> {
        Some(value)
    }
}

pub trait Returned: Sized {
    const TYPE: Type;
    const EFFECTS: Effects = Effects::empty();

    fn into_value(self) -> Result<Value, Trap>;

    /// The word that native code expects. A boxed result must pass `check` first.
    #[inline]
    fn into_word(self, check: impl FnOnce(Value) -> Result<Value, Trap>) -> Result<u64, Trap> {
        check(self.into_value()?).map(Value::into_bits)
    }
}

macro_rules! scalar_results {
    ($($rust:ty: $typ:expr, $into_value:expr, $into_word:expr;)*) => {$(
        impl Returned for $rust {
            const TYPE: Type = $typ;

            #[inline]
            fn into_value(self) -> Result<Value, Trap> {
                Ok($into_value(self))
            }

            #[inline]
            fn into_word(self, _: impl FnOnce(Value) -> Result<Value, Trap>) -> Result<u64, Trap> {
                Ok($into_word(self))
            }
        }
    )*};
}

scalar_results! {
    (): Type::UNIT, Value::from, |()| 0;
    bool: Type::BOOL, Value::from, u64::from;
    i64: Type::INT, Value::from, i64::cast_unsigned;
    i32: Type::SMALL, |small| Value::from(i64::from(small)), |small| i64::from(small).cast_unsigned();
    u32: Type::NATURAL, |natural| Value::from(f64::from(natural)), |natural| f64::from(natural).to_bits();
    // This makes a NaN canonical. Any other NaN could pass for a pointer once it is stored.
    f64: Type::NUM, Value::from, |number| Value::from(number).into_bits();
}

impl Returned for Value {
    const TYPE: Type = Type::ANY;

    #[inline]
    fn into_value(self) -> Result<Value, Trap> {
        Ok(self)
    }
}

impl Returned for String {
    const TYPE: Type = Type::STR;

    fn into_value(self) -> Result<Value, Trap> {
        Ok(self.as_str().into())
    }
}

impl<R: Returned> Returned for Result<R, Trap> {
    const TYPE: Type = R::TYPE;
    const EFFECTS: Effects = Effects::TRAPS;

    #[inline]
    fn into_value(self) -> Result<Value, Trap> {
        self?.into_value()
    }

    #[inline]
    fn into_word(self, check: impl FnOnce(Value) -> Result<Value, Trap>) -> Result<u64, Trap> {
        self?.into_word(check)
    }
}

/// All that a typed entry does, apart from reading its arguments. For a function that captures nothing, returns a scalar
/// and cannot panic, only the function's own code is left of this.
///
/// # Safety
/// `store` is that of the running native code, and the extern `id` has a typed body whose function is an `F`.
#[inline(always)]
unsafe fn enter<F, R: Returned>(store: *const AtomicU64, id: usize, call: impl FnOnce(&F) -> R) -> u64 {
    // SAFETY: by the caller's promise. No reference to the context lasts across the call.
    let context = || unsafe { context_of(store) };
    let linked = || &context().machine().externs[ExternId::new(id)];
    let function: *const F = match size_of::<F>() {
        0 => NonNull::dangling().as_ptr(),
        _ => {
            let typed = linked().body.as_ref().and_then(|body| body.typed.as_ref());
            Arc::as_ptr(&typed.expect("the extern is typed").function).cast()
        }
    };
    // SAFETY: the machine keeps the function alive, and any aligned pointer will do for one of no size.
    let result = catch_unwind(AssertUnwindSafe(|| call(unsafe { &*function })));
    match result.map(|result| result.into_word(|value| context().accept_result(linked(), value))) {
        Ok(Ok(word)) => word,
        Ok(Err(trap)) => raise(context(), trap).into_bits(),
        // SAFETY: by the caller's promise.
        Err(panic) => unsafe { raise_panic(store, id, panic) },
    }
}

/// # Safety
/// `store` is that of the running native code.
#[cold]
unsafe fn raise_panic(store: *const AtomicU64, id: usize, panic: Box<dyn Any + Send>) -> u64 {
    // SAFETY: by the caller's promise.
    let context = unsafe { context_of(store) };
    let name = context.machine().externs[ExternId::new(id)].name;
    raise(context, panicked(name, panic)).into_bits()
}

/// This can happen only if the extern's signature has been changed since it was made.
#[cold]
fn wrong_arguments() -> Trap {
    Trap::new("the arguments of an extern do not fit its Rust function")
}

macro_rules! typed_function {
    ($($argument:ident: $param:ident),*) => {
        // The first bound lets Rust infer the parameters' types, and the second makes the function accept any lifetime.
        impl<F, R: Returned, $($param: Parameter),*> TypedFunction<fn($($param),*) -> R> for F
        where
            F: Fn($($param),*) -> R + Fn($($param::Borrowed<'_>),*) -> R + Send + Sync + 'static,
        {
            fn signature(&self) -> Signature {
                Signature::new([$($param::TYPE),*], R::TYPE)
            }

            fn effects(&self) -> Effects {
                R::EFFECTS $(| $param::EFFECTS)*
            }

            fn into_body(self) -> ExternBody {
                /// Picks one of the function's two `Fn` bounds, by the types of the arguments.
                #[inline(always)]
                fn apply<R, $($param),*>(function: &impl Fn($($param),*) -> R, $($argument: $param),*) -> R {
                    function($($argument),*)
                }

                unsafe extern "C" fn entry<F, R: Returned, $($param: Parameter),*>(
                    store: *const AtomicU64,
                    id: usize,
                    $($argument: u64),*
                ) -> u64
                where
                    F: Fn($($param::Borrowed<'_>),*) -> R,
                {
                    // SAFETY: this entry is linked only with its own function, and to a signature that it serves.
                    unsafe { enter(store, id, |function: &F| function($($param::from_word(&$argument)),*)) }
                }

                let signature = Signature::new([$($param::TYPE),*], R::TYPE);
                let address = (entry::<F, R, $($param),*> as *const ()).expose_provenance();
                let function = Arc::new(self);
                let typed = TypedEntry { signature, address, function: function.clone() };
                let on_values = move |arguments: &[Value]| {
                    let [$($argument),*] = arguments else { return Err(wrong_arguments()) };
                    $(let $argument = $param::from_value($argument).ok_or_else(wrong_arguments)?;)*
                    apply::<R, $($param::Borrowed<'_>),*>(&*function, $($argument),*).into_value()
                };
                ExternBody { on_values: Arc::new(on_values), typed: Some(typed) }
            }
        }
    };
}

typed_function!();
typed_function!(a: P0);
typed_function!(a: P0, b: P1);
typed_function!(a: P0, b: P1, c: P2);
typed_function!(a: P0, b: P1, c: P2, d: P3);
typed_function!(a: P0, b: P1, c: P2, d: P3, e: P4);
typed_function!(a: P0, b: P1, c: P2, d: P3, e: P4, f: P5);
