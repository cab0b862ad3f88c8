//! The calling convention by which native code calls an extern, and the entries of the externs that are not typed.
//!
//! Native code loads the entry's address from [the store](crate::store::extern_word), so the code depends only on the
//! declaration, and holds no address. The entry is a C function of 64-bit words: the store, the extern's id, and then
//! one word for each argument. It returns one word, or sets the store's trap flag.
//!
//! | Declared type | The word |
//! | --- | --- |
//! | Within `int` | The integer |
//! | Within `num` | The bits of the double |
//! | Within `bool` | 0 or 1 |
//! | Any other | A NaN-boxed value. An argument is borrowed, and a result is owned. |
#![allow(unsafe_code)]

use std::mem::ManuallyDrop;
use std::sync::atomic::AtomicU64;

use cranelift_entity::EntityRef;
use irtool_ir::{ExternId, Repr};

use crate::Value;
use crate::native::{context_of, raise};

/// Native code passes the arguments of an extern with more parameters than this as an array of values, to
/// [`Helper::CallExtern`](crate::native::Helper::CallExtern).
pub const MAX_DIRECT_PARAMS: usize = 6;

/// The address of an entry that boxes so many arguments, for a host or a body that takes a slice of values.
pub(super) fn boxing(arity: usize) -> Option<usize> {
    macro_rules! entry {
        ($($word:ident)*) => {{
            unsafe extern "C" fn entry(store: *const AtomicU64, id: usize $(, $word: u64)*) -> u64 {
                // SAFETY: native code keeps to the convention.
                unsafe { call_boxed(store, ExternId::new(id), [$($word),*]) }
            }
            (entry as *const ()).expose_provenance()
        }};
    }
    let entries: [usize; MAX_DIRECT_PARAMS + 1] =
        [entry!(), entry!(a), entry!(a b), entry!(a b c), entry!(a b c d), entry!(a b c d e), entry!(a b c d e f)];
    entries.get(arity).copied()
}

/// # Safety
/// `store` is that of the running native code, and the words are arguments of the extern's declared types.
#[inline]
unsafe fn call_boxed<const ARITY: usize>(store: *const AtomicU64, id: ExternId, words: [u64; ARITY]) -> u64 {
    // SAFETY: by the caller's promise.
    let context = unsafe { context_of(store) };
    let linked = &context.machine().externs[id];
    let params = &linked.params[..ARITY];
    let mut arguments = ManuallyDrop::new(std::array::from_fn::<Value, ARITY, _>(|index| match params[index] {
        Repr::Int => Value::from(words[index] as i64),
        Repr::Bool => Value::from(words[index] != 0),
        // SAFETY: the word is a box, as a double's bits are. The array is never dropped, so the box stays borrowed.
        Repr::Unit | Repr::Num | Repr::Boxed => unsafe { Value::from_bits(words[index]) },
    }));
    let result = context.call_extern(id, &*arguments);
    // A wide integer's box was allocated above.
    for (argument, _) in arguments.iter_mut().zip(params).filter(|&(_, &repr)| repr == Repr::Int) {
        drop(std::mem::take(argument));
    }
    match (result, linked.result_repr) {
        (Ok(value), Repr::Int) => value.as_int().unwrap_or_default() as u64,
        (Ok(value), Repr::Bool) => value.is_true().into(),
        (Ok(value), Repr::Unit | Repr::Num | Repr::Boxed) => value.into_bits(),
        (Err(trap), _) => raise(context, trap).into_bits(),
    }
}
