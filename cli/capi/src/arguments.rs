//! What calls take, and how it becomes Rust's. Each `unsafe fn` asks that its pointers are null or valid.

use std::ffi::{CStr, c_char};

use irtool::ir::{Arg, Id, Ty, Type};

use crate::handles::IrtoolId;
use crate::status::{Failure, IrtoolStatus};

/// A type: its kinds as the text form spells them, such as "int|str", and the shape of its records or 0.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct IrtoolType {
    pub kinds: *const c_char,
    pub shape: IrtoolId,
}

/// An operand. Make one with the `irtool_arg_` functions.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct IrtoolArg {
    pub tag: u32,
    pub bits: u64,
    pub kinds: *const c_char,
}

const UNIT: u32 = 1;
const BOOL: u32 = 2;
const INT: u32 = 3;
const NUM: u32 = 4;
const ID: u32 = 5;
const TYPE: u32 = 6;

fn tagged(tag: u32, bits: u64) -> IrtoolArg {
    IrtoolArg { tag, bits, kinds: std::ptr::null() }
}

#[unsafe(no_mangle)]
pub extern "C" fn irtool_arg_unit() -> IrtoolArg {
    tagged(UNIT, 0)
}

#[unsafe(no_mangle)]
pub extern "C" fn irtool_arg_bool(value: bool) -> IrtoolArg {
    tagged(BOOL, value.into())
}

#[unsafe(no_mangle)]
pub extern "C" fn irtool_arg_int(value: i64) -> IrtoolArg {
    tagged(INT, value as u64)
}

#[unsafe(no_mangle)]
pub extern "C" fn irtool_arg_num(value: f64) -> IrtoolArg {
    tagged(NUM, value.to_bits())
}

/// A value, text, slot or symbol.
#[unsafe(no_mangle)]
pub extern "C" fn irtool_arg_id(id: IrtoolId) -> IrtoolArg {
    tagged(ID, id)
}

/// The second operand of `is`.
#[unsafe(no_mangle)]
pub extern "C" fn irtool_arg_type(type_: IrtoolType) -> IrtoolArg {
    IrtoolArg { tag: TYPE, bits: type_.shape, kinds: type_.kinds }
}

pub fn bad(message: impl std::fmt::Display) -> Failure {
    IrtoolStatus::BadArgument.because(message)
}

pub fn optional(id: IrtoolId) -> Option<Id> {
    (id != 0).then(|| Id::from_bits(id))
}

pub unsafe fn string<'a>(pointer: *const c_char) -> Result<&'a str, Failure> {
    // SAFETY: by the caller's promise.
    let text = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) });
    text.ok_or_else(|| bad("a string is null"))?.to_str().map_err(|_| bad("a string is not UTF-8"))
}

pub unsafe fn array<'a, T>(pointer: *const T, count: usize) -> Result<&'a [T], Failure> {
    match count {
        0 => Ok(&[]),
        _ if pointer.is_null() => Err(bad("an array is null, and its count is not 0")),
        // SAFETY: by the caller's promise.
        _ => Ok(unsafe { std::slice::from_raw_parts(pointer, count) }),
    }
}

/// Somewhere to leave a result.
pub unsafe fn out<'a, T>(pointer: *mut T) -> Result<&'a mut std::mem::MaybeUninit<T>, Failure> {
    // SAFETY: by the caller's promise.
    unsafe { pointer.cast::<std::mem::MaybeUninit<T>>().as_mut() }
        .ok_or_else(|| bad("the pointer for the result is null"))
}

impl IrtoolType {
    pub unsafe fn read(self) -> Result<Ty, Failure> {
        // SAFETY: by the caller's promise.
        let text = unsafe { string(self.kinds) }?;
        let kinds = Type::named(text).ok_or_else(|| bad(format!("{text:?} is not a type")))?.kinds();
        Ok(Ty { kinds, shape: optional(self.shape) })
    }

    pub unsafe fn read_all(pointer: *const IrtoolType, count: usize) -> Result<Vec<Ty>, Failure> {
        // SAFETY: by the caller's promise.
        unsafe { array(pointer, count)?.iter().map(|typ| typ.read()).collect() }
    }
}

impl IrtoolArg {
    pub unsafe fn read(self) -> Result<Arg, Failure> {
        Ok(match self.tag {
            UNIT => Arg::Unit,
            BOOL => Arg::Bool(self.bits != 0),
            INT => Arg::Int(self.bits as i64),
            NUM => Arg::Num(f64::from_bits(self.bits)),
            ID => Arg::Id(Id::from_bits(self.bits)),
            // SAFETY: by the caller's promise.
            TYPE => Arg::Type(unsafe { IrtoolType { kinds: self.kinds, shape: self.bits }.read() }?),
            _ => return Err(bad("an operand was not made by an irtool_arg_ function")),
        })
    }

    pub unsafe fn read_all(pointer: *const IrtoolArg, count: usize) -> Result<Vec<Arg>, Failure> {
        // SAFETY: by the caller's promise.
        unsafe { array(pointer, count)?.iter().map(|operand| operand.read()).collect() }
    }
}
