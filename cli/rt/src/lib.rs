//! `libirtool_rt.a`: the runtime as a static library, for the object files of `irtool opt --emit obj`.
//!
//! An object's own wrappers call `entries` and `programs`. `include/irtool_rt.h` declares the little that C itself calls.
#![allow(unsafe_code)]

mod entries;
mod programs;
mod stdout;

/// The [table](irtool_runtime::artifact::object) of an object file.
type Table = *const *const u8;
