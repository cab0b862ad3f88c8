//! The parts of Bril's operations that are written in Rust.

use std::sync::LazyLock;

use irtool_ir::{Effects, Type};
use irtool_runtime::{Extern, Value, View, cast, ops};

use crate::Runner;

pub struct BrilRunner;

impl Runner for BrilRunner {
    fn externs(&self) -> &[Extern] {
        &EXTERNS
    }
}

static EXTERNS: LazyLock<Vec<Extern>> = LazyLock::new(|| {
    vec![
        Extern::typed("bril.show", show).returning(Type::STR),
        Extern::typed("bril.code", code),
        Extern::typed("bril.letter", letter).returning(Type::STR),
        Extern::typed("bril.region", region).returning(Type::LIST).with_effects(Effects::CREATES),
        Extern::typed("bril.show_as_reference", show_as_reference).returning(Type::STR),
    ]
});

fn show(value: &Value) -> Value {
    match value.view() {
        View::Num(number) => show_float(number).as_str().into(),
        View::Record(_) => "<pointer>".into(),
        _ => cast::to_str(value.clone()),
    }
}

/// The reference interpreter prints a pointer as JavaScript prints any object.
fn show_as_reference(value: &Value) -> Value {
    if let View::Record(_) = value.view() { "[object Object]".into() } else { show(value) }
}

/// The code point of a character, or -1 if the text is not one character.
fn code(text: &[u16]) -> i32 {
    String::from_utf16_lossy(text).parse::<char>().map_or(-1, |letter| letter as i32)
}

/// The character with a code point, or empty text if there is none.
fn letter(code: i64) -> Value {
    let letter = u32::try_from(code).ok().and_then(char::from_u32);
    letter.map_or(Value::EMPTY, |letter| (*letter.encode_utf16(&mut [0; 2])).into())
}

/// A list of so many undefined cells. It is empty if no list can have that size.
fn region(size: i64) -> Value {
    let size = usize::try_from(size).ok().filter(|&size| size <= ops::MAX_LIST).unwrap_or(0);
    Value::list(std::iter::repeat_with(|| Value::UNIT).take(size).collect())
}

/// With 17 decimals, and an exponent if it has ten digits or more before the point or zeros after it.
fn show_float(number: f64) -> String {
    let sign = if number.is_sign_negative() { "-" } else { "" };
    match number.abs() {
        size if !size.is_finite() => Value::from(number).to_string(),
        size if size != 0.0 && size.log10().abs() >= 10.0 => format!("{sign}{}", to_exponential(size)),
        size => format!("{sign}{}", cast::to_fixed(size, 17)),
    }
}

/// JavaScript's `toExponential(17)`, which rounds an exact half up where Rust rounds it to even.
fn to_exponential(size: f64) -> String {
    // A double has fewer digits than this, so none is rounded yet.
    let exact = format!("{size:.800e}");
    let (digits, exponent) = exact.split_once('e').expect("the format has an exponent");
    let is_half = digits[19..].trim_end_matches('0') == "5";
    // Such a number ends in 25 or 75, so rounding up carries nowhere.
    let rounded = match is_half {
        true => format!("{}{}e{exponent}", &digits[..18], if digits[18..].starts_with('2') { '3' } else { '8' }),
        false => format!("{size:.17e}"),
    };
    if rounded.contains("e-") { rounded } else { rounded.replace('e', "e+") }
}
