//! Compares and hashes UTF-16 strings without regard to case. No function allocates if its strings are ASCII.

use std::cmp::Ordering;

use crate::cast;

fn ascii_lower(unit: u16) -> u16 {
    unit | u16::from(unit.wrapping_sub(0x41) < 26) << 5
}

fn is_ascii(units: &[u16]) -> bool {
    units.iter().fold(0, |all, unit| all | unit) < 0x80
}

/// Full Unicode lower case. Half a surrogate pair stays as it is.
pub fn to_lower(units: &[u16]) -> Vec<u16> {
    let mut lowered = Vec::with_capacity(units.len());
    // Whole runs are lowered at once, since a sigma's lower case depends on its neighbours.
    let mut run = String::new();
    for decoded in char::decode_utf16(units.iter().copied()) {
        match decoded {
            Ok(letter) => run.push(letter),
            Err(lone) => lowered
                .extend(std::mem::take(&mut run).to_lowercase().encode_utf16().chain([lone.unpaired_surrogate()])),
        }
    }
    lowered.extend(run.to_lowercase().encode_utf16());
    lowered
}

/// The order of the lower cases, unit by unit.
#[inline]
pub fn compare_caseless(a: &[u16], b: &[u16]) -> Ordering {
    for (&x, &y) in a.iter().zip(b) {
        if x | y >= 0x80 {
            return compare_lowered(a, b);
        } else if ascii_lower(x) != ascii_lower(y) {
            return ascii_lower(x).cmp(&ascii_lower(y));
        }
    }
    a.len().cmp(&b.len())
}

#[cold]
#[inline(never)]
fn compare_lowered(a: &[u16], b: &[u16]) -> Ordering {
    to_lower(a).cmp(&to_lower(b))
}

#[inline]
pub fn contains_caseless(text: &[u16], part: &[u16]) -> bool {
    /// Up to here it is quicker to look at every unit than to guess wrongly where to stop.
    const SHORT: usize = 15;
    if let (&[letter], ..=SHORT) = (part, text.len()) {
        let look = |(found, all), &unit: &u16| (found | (ascii_lower(unit) == ascii_lower(letter)), all | unit);
        if let (found, ..0x80) = text.iter().fold((false, letter), look) {
            return found;
        }
    }
    contains_any_part(text, part)
}

fn contains_any_part(text: &[u16], part: &[u16]) -> bool {
    fn find(text: &[u16], part: &[u16]) -> bool {
        let matches = |window: &[u16]| window.iter().zip(part).all(|(&x, &y)| ascii_lower(x) == ascii_lower(y));
        part.is_empty() || text.windows(part.len()).any(matches)
    }
    if is_ascii(text) && is_ascii(part) { find(text, part) } else { find(&to_lower(text), &to_lower(part)) }
}

pub(crate) fn caseless_hash(units: &[u16]) -> u32 {
    let hash =
        |units: &[u16]| units.iter().fold(0, |hash: u32, &unit| hash.wrapping_mul(31) ^ u32::from(ascii_lower(unit)));
    if is_ascii(units) { hash(units) } else { hash(&to_lower(units)) }
}

pub const NO_WORD: i64 = -1;
/// How many units a key holds, one in each of its high bytes.
const KEY_UNITS: usize = 7;

/// Blank text is no number here.
pub(crate) fn word_key(units: &[u16]) -> i64 {
    let head = &units[..units.len().min(KEY_UNITS)];
    let (mut bytes, mut is_plain) = (0, true);
    for &unit in head {
        bytes = bytes << 8 | i64::from(ascii_lower(unit));
        is_plain &= (1..0x80).contains(&unit);
    }
    if !is_plain {
        return NO_WORD;
    }
    // Of all that starts with a letter, only Infinity is a number.
    let may_be_number = head.first().is_some_and(|&first| first < u16::from(b'A') || first == u16::from(b'I'));
    let is_number =
        may_be_number && !cast::parse_number(units).is_nan() && !units.iter().all(|&unit| cast::is_space(unit));
    (bytes << (8 * (KEY_UNITS - head.len())) << 8) + i64::from(units.len() > KEY_UNITS) + 2 * i64::from(is_number)
}
