//! How the runtime finds a module in an object file that has been linked with it.
//!
//! The object has a *table* of addresses, which it passes to the runtime whenever C calls it. The first address is that
//! of the encoded [`Description`], after eight bytes that give its length. Then come the entry of each of the image's
//! roots, and the thunk of each C function that the module calls.
//!
//! C and the runtime pass each other scalars as arrays of words: an integer as itself, a double as its bits, and a
//! boolean as 0 or 1.

use std::rc::Rc;

use irtool_ir::{ExternDecl, ExternId, Repr, Signature};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Requirements, decode, encode};
use crate::native::NativeCode;
use crate::{Extern, ExternBody, Image, Value, View};

/// Calls one C function with the arguments in an array.
type Thunk = unsafe extern "C" fn(*const u64) -> u64;

#[derive(Serialize, Deserialize)]
pub struct Description {
    pub image: Image,
    pub requirements: Requirements,
    /// The externs that are C functions.
    pub imports: Vec<ExternId>,
}

impl Description {
    pub fn to_bytes(&self) -> Vec<u8> {
        let bytes = encode(self);
        [&bytes.len().to_ne_bytes()[..], &bytes].concat()
    }
}

/// Gives the code that a table leads to, and an extern for each of its C functions.
///
/// # Safety
/// `table` is the table of an object file that a back end has emitted, and the object is never unloaded.
pub unsafe fn bind(table: *const *const u8) -> Result<(NativeCode, Vec<Extern>), String> {
    // SAFETY: by the caller's promise, the table has the layout that this module describes.
    unsafe {
        let length = table.read().cast::<usize>().read_unaligned();
        let bytes = std::slice::from_raw_parts(table.read().add(size_of::<usize>()), length);
        let Description { image, requirements, imports } = decode(bytes)?;
        requirements.check()?;

        let roots = image.roots().to_vec();
        let addresses = std::slice::from_raw_parts(table.add(1), roots.len() + imports.len());
        let (entries, thunks) = addresses.split_at(roots.len());
        let externs = imports.iter().zip(thunks).map(|(&id, &thunk)| {
            c_function(&image.symbols.externs[id], std::mem::transmute::<*const u8, Thunk>(thunk))
        });
        let externs = externs.collect();
        let entries = roots.into_iter().zip(entries.iter().map(|entry| entry.expose_provenance()));
        Ok((NativeCode::new(Rc::new(image), entries, Vec::new(), Box::new(())), externs))
    }
}

/// # Safety
/// The thunk is that of the declared extern.
unsafe fn c_function(declared: &ExternDecl, thunk: Thunk) -> Extern {
    let ExternDecl { name, signature, effects } = declared.clone();
    let result = signature.result.repr();
    let body = ExternBody::boxed(move |arguments| {
        let words: SmallVec<[u64; 8]> = arguments.iter().map(to_word).collect();
        // SAFETY: the module has been verified, so these are the arguments that the thunk takes.
        from_word(unsafe { thunk(words.as_ptr()) }, result)
    });
    Extern { name: name.leak(), signature, effects, body: Some(body) }
}

/// Whether C has a type for each parameter and for the result.
pub fn is_scalar(signature: &Signature) -> bool {
    let are_scalar = signature.params.iter().all(|param| matches!(param.repr(), Repr::Bool | Repr::Int | Repr::Num));
    are_scalar && signature.result.repr() != Repr::Boxed
}

pub fn to_word(scalar: &Value) -> u64 {
    match scalar.view() {
        View::Int(integer) => integer.cast_unsigned(),
        View::Num(number) => number.to_bits(),
        _ => scalar.is_true().into(),
    }
}

/// C leaves any bits above a boolean's lowest byte.
pub fn from_word(word: u64, repr: Repr) -> Value {
    match repr {
        Repr::Int => word.cast_signed().into(),
        Repr::Num => f64::from_bits(word).into(),
        Repr::Bool => (word as u8 != 0).into(),
        Repr::Unit | Repr::Boxed => Value::UNIT,
    }
}
