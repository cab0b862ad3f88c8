//! Scratch's rules for comparing and converting values, where they need more than the prelude's fast paths.

use std::cmp::Ordering;

use irtool_runtime::{Value, View, cast, text};

pub fn units(value: &Value) -> &[u16] {
    value.as_str().unwrap_or_default()
}

pub fn utf16(text: &str) -> Vec<u16> {
    text.encode_utf16().collect()
}

pub fn is_text(value: &Value, word: &str) -> bool {
    value.as_str().is_some_and(|units| units.iter().copied().eq(word.encode_utf16()))
}

/// What a numeric input makes of a value.
pub fn number(value: &Value) -> f64 {
    irtool_runtime::ops::to_num(value, 0.0)
}

/// The number that a value counts as when it is compared or names a costume. Blank text is none.
#[inline]
pub fn numeric(value: &Value) -> Option<f64> {
    Some(cast::numeric(value)).filter(|number| !number.is_nan())
}

pub fn truth(value: &Value) -> bool {
    match value.view() {
        View::Unit => false,
        View::Bool(truth) => truth,
        View::Str(units) => {
            !(units.is_empty()
                || is_text(value, "0")
                || text::compare_caseless(units, &b"false".map(u16::from)).is_eq())
        }
        _ => number(value) != 0.0,
    }
}

#[inline]
pub fn compare(a: &Value, b: &Value) -> Ordering {
    match (a.as_str(), b.as_str()) {
        (Some(a), Some(b)) if is_word(b) || is_word(a) => text::compare_caseless(a, b),
        _ => compare_in_full(a, b),
    }
}

/// Whether a glance shows that text is no number, as it does for most text that is compared.
#[inline]
fn is_word(units: &[u16]) -> bool {
    match *units {
        [unit] => !(0x30..=0x39).contains(&unit),
        [first, ..] => (0x3a..0x80).contains(&first) && first != u16::from(b'I'),
        [] => true,
    }
}

#[inline(never)]
fn compare_in_full(a: &Value, b: &Value) -> Ordering {
    numeric(a)
        .and_then(|a| a.partial_cmp(&numeric(b)?))
        .unwrap_or_else(|| cast::with_text(a, |a| cast::with_text(b, |b| text::compare_caseless(a, b))))
}

/// Whether a bound of `pick random` asks for whole numbers.
pub fn looks_whole(value: &Value) -> bool {
    match value.view() {
        View::Num(number) => number.is_nan() || (number.fract() == 0.0 && number.abs() < 1e21),
        View::Str(units) => !units.contains(&u16::from(b'.')),
        View::Bool(_) => true,
        _ => false,
    }
}

/// Wraps into the range from `least` up to but not including `most + 1`.
pub fn wrap(number: f64, least: f64, most: f64) -> f64 {
    let range = most - least + 1.0;
    number - ((number - least) / range).floor() * range
}

pub fn radians(degrees: f64) -> f64 {
    degrees * std::f64::consts::PI / 180.0
}

pub fn degrees(radians: f64) -> f64 {
    radians * 180.0 / std::f64::consts::PI
}

/// As JavaScript's `| 0`.
pub fn int32(number: f64) -> i32 {
    let whole = if number.abs() < 1e18 { number } else { number % 4_294_967_296.0 };
    whole as i64 as i32
}
