//! Converts between numbers and strings by JavaScript's rules.

use smallvec::SmallVec;

use crate::{Trap, Value, View, ops};

/// JavaScript's `Number`: NaN if the value stands for no number, and 0 for a blank string.
#[inline]
pub fn to_num(value: &Value) -> f64 {
    let number = numeric(value);
    let is_blank = number.is_nan() && value.as_str().is_some_and(|units| units.iter().all(|&unit| is_space(unit)));
    if is_blank { 0.0 } else { number }
}

/// The operation `numeric`. It differs from [`to_num`] only in giving NaN for a blank string.
#[inline(always)]
pub fn numeric(value: &Value) -> f64 {
    match value.view() {
        View::Num(number) => number,
        View::Str(_) => value.numeric_text(),
        View::Bool(truth) => f64::from(truth),
        View::Int(integer) => integer as f64,
        View::Unit | View::List(_) | View::Record(_) => f64::NAN,
    }
}

#[inline]
pub fn to_str(value: Value) -> Value {
    if value.as_str().is_some() { value } else { text_of(&value) }
}

/// As [`to_str`], for a value that is only borrowed.
#[inline]
pub fn text_of(value: &Value) -> Value {
    if value.as_str().is_some() { value.clone() } else { spell(value, &mut [0; 32]).into() }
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

/// Lends what [`to_str`] would give, without allocating.
#[inline]
pub fn with_text<R>(value: &Value, work: impl FnOnce(&[u16]) -> R) -> R {
    match value.as_str() {
        Some(units) => work(units),
        None => work(spell(value, &mut [0; 32])),
    }
}

/// The text of a value. Unless the value is a string, its text is written to the buffer.
fn spell<'a>(value: &'a Value, buffer: &'a mut [u16; 32]) -> &'a [u16] {
    let mut widen = |text: &str| {
        buffer.iter_mut().zip(text.bytes()).for_each(|(unit, byte)| *unit = byte.into());
        text.len()
    };
    let length = match value.view() {
        View::Str(units) => return units,
        View::Num(number) if f64::from(number as i32) == number => widen(itoa::Buffer::new().format(number as i32)),
        View::Num(number) => widen(ryu_js::Buffer::new().format(number)),
        View::Int(integer) => widen(itoa::Buffer::new().format(integer)),
        View::Bool(truth) => widen(if truth { "true" } else { "false" }),
        View::Unit => widen("undefined"),
        View::List(_) => widen("[list]"),
        View::Record(_) => widen("[record]"),
    };
    &buffer[..length]
}

/// Whether JavaScript counts the unit as white space.
pub fn is_space(unit: u16) -> bool {
    matches!(unit, 9..=13 | 32 | 0xa0 | 0x1680 | 0x2000..=0x200a | 0x2028 | 0x2029 | 0x202f | 0x205f | 0x3000 | 0xfeff)
}

/// The number that a string spells in JavaScript. It is NaN unless all of the string, but for blanks, is one number.
#[inline]
pub(crate) fn parse_number(units: &[u16]) -> f64 {
    /// So many digits are always exact in a double.
    const EXACT_DIGITS: usize = 15;
    let add_digit =
        |number: i64, &unit: &u16| Some(10 * number + i64::from(char::from_u32(unit.into())?.to_digit(10)?));
    let is_short = (1..=EXACT_DIGITS).contains(&units.len());
    match is_short.then(|| units.iter().try_fold(0, add_digit)).flatten() {
        Some(whole) => whole as f64,
        // Of all that starts with a letter, only Infinity is a number.
        None if matches!(units, [] | [_] | [0x3a..=0x48 | 0x4a..=0x7f, ..]) => f64::NAN,
        None => parse_any_number(units),
    }
}

fn parse_any_number(units: &[u16]) -> f64 {
    let Some(first) = units.iter().position(|&unit| !is_space(unit)) else { return f64::NAN };
    if !matches!(u8::try_from(units[first]), Ok(b'0'..=b'9' | b'+' | b'-' | b'.' | b'I')) {
        return f64::NAN;
    }
    let last = units.iter().rposition(|&unit| !is_space(unit)).unwrap_or(first);
    // No number has a unit outside ASCII, so any other unit may as well be DEL.
    let bytes: SmallVec<[u8; 64]> = units[first..=last].iter().map(|&unit| unit.min(0x7f) as u8).collect();
    let text = std::str::from_utf8(&bytes).expect("ASCII is UTF-8");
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
        let longer = text.clone().concat(&"3".into());
        assert_eq!((text.to_string(), to_num(&longer)), ("12".to_owned(), 123.0));
        assert_eq!(to_num(&longer.concat(&"4".into())), 1234.0);
    }
}
