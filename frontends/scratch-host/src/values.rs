//! Scratch's rules for comparing and converting values, where they need more than the prelude's fast paths.

use std::char::DecodeUtf16Error;
use std::cmp::Ordering;
use std::ops::Range;

use irtool_runtime::{Value, View, cast, text};

pub fn units(value: &Value) -> &[u16] {
    value.as_str().unwrap_or_default()
}

const SURROGATES: Range<u32> = 0xd800..0xe000;
/// The first of the last 2048 private-use code points, which stand in for the surrogates in a name.
const FIRST_STAND_IN: u32 = 0x10_f800;

/// Text as a name. A name that was cut in the middle of an emoji holds half a surrogate pair, which a Rust string
/// cannot. A stand-in takes its place, so that the name stays distinct and [`utf16`] can restore it.
pub fn name_of(value: &Value) -> String {
    let Some(units) = value.as_str() else { return value.to_string() };
    let stand_in = |half: DecodeUtf16Error| {
        let code = FIRST_STAND_IN + (u32::from(half.unpaired_surrogate()) - SURROGATES.start);
        char::from_u32(code).expect("there is a stand-in for each surrogate")
    };
    char::decode_utf16(units.iter().copied()).map(|letter| letter.unwrap_or_else(stand_in)).collect()
}

/// The surrogate that a letter of a name stands in for, if any.
pub fn surrogate_for(letter: char) -> Option<u16> {
    u32::from(letter).checked_sub(FIRST_STAND_IN).map(|offset| (SURROGATES.start + offset) as u16)
}

fn units_of_name(name: &str) -> impl Iterator<Item = u16> {
    name.chars().flat_map(|letter| {
        let mut units = [0; 2];
        let mut length = letter.encode_utf16(&mut units).len();
        if let Some(half) = surrogate_for(letter) {
            units[0] = half;
            length = 1;
        }
        units.into_iter().take(length)
    })
}

/// The inverse of [`name_of`].
pub fn utf16(name: &str) -> Vec<u16> {
    units_of_name(name).collect()
}

/// Whether a value is the text of a name that [`name_of`] has made.
pub fn is_name(value: &Value, name: &str) -> bool {
    value.as_str().is_some_and(|units| units.iter().copied().eq(units_of_name(name)))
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
