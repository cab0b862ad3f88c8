//! An operation of the plug-in's own. A module in any language can declare it and call it.

use irtool::runtime::Extern;

/// Rotates the 64 bits of an integer to the left. The count is taken modulo 64.
fn rotate_left(value: i64, count: i64) -> i64 {
    value.rotate_left(count as u32)
}

pub fn operation() -> Extern {
    Extern::typed("rotate_left", rotate_left)
}
