//! Converts between numbers and strings by JavaScript's rules.

use crate::{Trap, Value, View, ops};

/// NaN if the value stands for no number.
#[inline]
pub fn to_num(value: &Value) -> f64 {
    match value.view() {
        View::Num(number) => number,
        View::Str(units) => value.parsed(units),
        View::Bool(truth) => f64::from(truth),
        View::Int(integer) => integer as f64,
        View::Unit | View::List(_) | View::Record(_) => f64::NAN,
    }
}

pub fn to_str(value: Value) -> Value {
    if value.as_str().is_some() { value } else { text_of(&value) }
}

/// As [`to_str`], for a value that is only borrowed.
pub fn text_of(value: &Value) -> Value {
    match value.view() {
        View::Str(_) => value.clone(),
        View::Num(number) => spell(number, &mut [0; 32]).into(),
        View::Int(integer) => integer.to_string().as_str().into(),
        View::Bool(truth) => if truth { "true" } else { "false" }.into(),
        View::Unit => "undefined".into(),
        View::List(_) => "[list]".into(),
        View::Record(_) => "[record]".into(),
    }
}

/// The values as text, with `separator` between them.
pub fn join(items: &[Value], separator: &[u16]) -> Result<Value, Trap> {
    let mut text = Vec::new();
    for (index, item) in items.iter().enumerate() {
        text.extend_from_slice(if index == 0 { &[] } else { separator });
        with_text(item, |units| text.extend_from_slice(units));
        ops::make_room_for_text(text.len())?;
    }
    Ok(text.as_slice().into())
}

/// Lends what [`to_str`] would give, without making a string of a number.
#[inline]
pub fn with_text<R>(value: &Value, work: impl FnOnce(&[u16]) -> R) -> R {
    match value.view() {
        View::Str(units) => work(units),
        View::Num(number) => work(spell(number, &mut [0; 32])),
        _ => work(to_str(value.clone()).as_str().unwrap_or_default()),
    }
}

fn spell(number: f64, units: &mut [u16; 32]) -> &[u16] {
    let mut start = units.len();
    let mut prepend = |byte: u8| {
        start -= 1;
        units[start] = u16::from(byte);
    };
    let mut whole = number as u32;
    if whole > 0 && f64::from(whole) == number {
        while whole > 0 {
            prepend(b'0' + (whole % 10) as u8);
            whole /= 10;
        }
    } else {
        ryu_js::Buffer::new().format(number).bytes().rev().for_each(prepend);
    }
    &units[start..]
}

/// Whether JavaScript counts the unit as white space.
pub fn is_space(unit: u16) -> bool {
    matches!(unit, 9..=13 | 32 | 0xa0 | 0x1680 | 0x2000..=0x200a | 0x2028 | 0x2029 | 0x202f | 0x205f | 0x3000 | 0xfeff)
}

/// JavaScript's `Number(text)`: 0 for blank text, and NaN unless all of it is one number.
#[inline]
pub fn parse_number(units: &[u16]) -> f64 {
    match *units {
        [unit @ 0x30..=0x39] => f64::from(unit - 0x30),
        [unit] if is_space(unit) => 0.0,
        [_] => f64::NAN,
        _ => parse_long_number(units),
    }
}

fn parse_long_number(units: &[u16]) -> f64 {
    let Some(first) = units.iter().position(|&unit| !is_space(unit)) else { return 0.0 };
    if !matches!(u8::try_from(units[first]), Ok(b'0'..=b'9' | b'+' | b'-' | b'.' | b'I')) {
        return f64::NAN;
    }
    let last = units.iter().rposition(|&unit| !is_space(unit)).unwrap_or(first);
    let text = String::from_utf16_lossy(&units[first..=last]);
    match text.as_bytes() {
        b"Infinity" | b"+Infinity" => Some(f64::INFINITY),
        b"-Infinity" => Some(f64::NEG_INFINITY),
        [b'0', b'x' | b'X', _, ..] => parse_digits(&text[2..], 4),
        [b'0', b'o' | b'O', _, ..] => parse_digits(&text[2..], 3),
        [b'0', b'b' | b'B', _, ..] => parse_digits(&text[2..], 1),
        // Rust's grammar is JavaScript's, once its words `inf` and `nan` are kept out.
        bytes if bytes.iter().all(|byte| b"0123456789+-.eE".contains(byte)) => text.parse().ok(),
        _ => None,
    }
    .unwrap_or(f64::NAN)
}

/// Reads digits of `bits` bits each, and rounds once.
fn parse_digits(digits: &str, bits: u32) -> Option<f64> {
    let (mut leading, mut scale) = (0_u128, 1.0);
    for digit in digits.chars() {
        let digit = u128::from(digit.to_digit(1 << bits)?);
        if leading < 1 << 120 {
            leading = leading << bits | digit;
        } else {
            // Digits this far down can only break a tie.
            leading |= u128::from(digit != 0);
            scale *= f64::from(1 << bits);
        }
    }
    Some(leading as f64 * scale)
}

/// JavaScript's `toFixed`, for numbers below 1e21 and at least one decimal.
pub fn to_fixed(number: f64, decimals: u8) -> String {
    let sign = if number < 0.0 { "-" } else { "" };
    let places = usize::from(decimals);
    // Rust sends an exact half to the even digit, and JavaScript away from zero.
    if number.abs() * 2_f64.powi(i32::from(decimals) + 1) % 2.0 == 1.0 {
        // Such a number ends in 25 or 75, so rounding up carries nowhere.
        let exact = format!("{:.*}", places + 1, number.abs());
        let (kept, end) = exact.split_at(exact.len() - 2);
        return format!("{sign}{kept}{}", if end == "25" { '3' } else { '8' });
    }
    format!("{sign}{:.places$}", number.abs())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn number(text: &str) -> f64 {
        to_num(&text.into())
    }

    #[test]
    fn text_is_a_number_only_if_all_of_it_parses() {
        for (text, value) in
            [("", 0.0), (" \u{feff}7\n", 7.0), ("5.", 5.0), ("+.5e1", 5.0), ("0b11", 3.0), ("0XfF", 255.0)]
        {
            assert_eq!(number(text), value, "{text:?}");
        }
        for text in [".", "1e", "inf", "+inf", "infinity", "nan", "-0x1", "0x", "0b2", "1_0", "1 2", "\u{85}1", "1é"] {
            assert!(number(text).is_nan(), "{text:?}");
        }
    }

    #[test]
    fn long_hexadecimals_round_once() {
        let tie = format!("0x20000000000001{}", "0".repeat(30));
        let above = format!("0x20000000000001{}1", "0".repeat(29));
        assert_eq!(number(&tie), 2_f64.powi(53 + 120));
        assert_eq!(number(&above), 2_f64.powi(53 + 120).next_up());
    }

    #[test]
    fn halves_round_away_from_zero() {
        let fixed: Vec<_> = [0.125, -0.375, 1.005, 0.5, -0.001].iter().map(|&x| to_fixed(x, 2)).collect();
        assert_eq!(fixed, ["0.13", "-0.38", "1.00", "0.50", "-0.00"]);
    }

    #[test]
    fn appending_leaves_other_holders_alone_and_forgets_the_old_number() {
        let text = Value::from("12");
        assert_eq!(to_num(&text), 12.0);
        let longer = text.clone().append(&[0x33]);
        assert_eq!((text.to_string(), to_num(&longer)), ("12".to_owned(), 123.0));
        assert_eq!(to_num(&longer.append(&[0x34])), 1234.0);
    }
}
