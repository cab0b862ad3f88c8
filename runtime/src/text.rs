//! Compares, searches and hashes UTF-16 strings without regard to case.
//!
//! Each function gives the result that it would give on the [lower cases](to_lower) of its strings. Nearly every unit
//! has a lower case of one unit, whatever its neighbours are, so the functions lower one unit at a time from a table.
//! Only a string with a capital sigma, a dotted capital I or a surrogate is lowered as a whole.

use std::cmp::Ordering;
use std::sync::OnceLock;

use smallvec::SmallVec;

/// Its lower case depends on whether it ends a word.
const SIGMA: u16 = 0x3a3;
/// The only unit outside ASCII whose lower case is within it.
pub const KELVIN_SIGN: u16 = 0x212a;
/// How many units are compared at once.
const CHUNK: usize = 32;

type Lowered = SmallVec<[u16; 64]>;

#[inline]
fn ascii_lower(unit: u16) -> u16 {
    unit | u16::from(unit.wrapping_sub(0x41) < 26) << 5
}

#[inline]
fn is_ascii(units: &[u16]) -> bool {
    units.iter().fold(0, |all, unit| all | unit) < 0x80
}

/// The lower case of a unit, if that is one unit and does not depend on its neighbours.
#[inline]
fn simple_lower(unit: u16) -> Option<u16> {
    /// One page for each high byte, filled on first use. It has 0 for a unit with no simple lower case.
    static PAGES: [OnceLock<Box<[u16; 256]>>; 256] = [const { OnceLock::new() }; 256];
    if unit < 0x80 {
        return Some(ascii_lower(unit));
    }
    let [high, low] = unit.to_be_bytes();
    let entry = |low: usize| {
        let unit = u16::from_be_bytes([high, low as u8]);
        let lowered = char::from_u32(unit.into()).filter(|_| unit != SIGMA).map(char::to_lowercase);
        let sole = lowered.filter(|letters| letters.len() == 1).and_then(|mut letters| letters.next());
        sole.and_then(|letter| u16::try_from(letter).ok()).unwrap_or(0)
    };
    let page = PAGES[usize::from(high)].get_or_init(|| Box::new(std::array::from_fn(entry)));
    Some(page[usize::from(low)]).filter(|&lowered| lowered != 0)
}

/// Full Unicode lower case. Half a surrogate pair stays as it is.
pub fn to_lower(units: &[u16]) -> Vec<u16> {
    lowered(units).into_vec()
}

fn lowered(units: &[u16]) -> Lowered {
    let mut copy = Lowered::from_slice(units);
    copy.iter_mut().for_each(|unit| *unit = ascii_lower(*unit));
    if is_ascii(units) {
        return copy;
    }
    for unit in copy.iter_mut().filter(|unit| **unit >= 0x80) {
        let Some(lower) = simple_lower(*unit) else { return lowered_as_a_whole(units).into() };
        *unit = lower;
    }
    copy
}

#[cold]
fn lowered_as_a_whole(units: &[u16]) -> Vec<u16> {
    let mut lowered = Vec::with_capacity(units.len());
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
    let skipped = if a.len().min(b.len()) > CHUNK { identical_prefix(a, b) } else { 0 };
    for (&x, &y) in a[skipped..].iter().zip(&b[skipped..]) {
        match simple_lower(x).zip(simple_lower(y)) {
            Some((x, y)) if x == y => {}
            Some((x, y)) => return x.cmp(&y),
            None => return compare_lowered(a, b),
        }
    }
    a.len().cmp(&b.len())
}

/// The length of a prefix that both strings have, and that has the same lower case in both.
fn identical_prefix(a: &[u16], b: &[u16]) -> usize {
    if std::ptr::eq(a, b) {
        return a.len();
    }
    let is_identical = |(x, y): &(&[u16; CHUNK], &[u16; CHUNK])| {
        x.iter().zip(*y).fold(true, |so_far, (&x, &y)| so_far & (x == y) & (x != SIGMA))
    };
    let (first, _) = a.as_chunks();
    let (second, _) = b.as_chunks();
    CHUNK * first.iter().zip(second).take_while(is_identical).count()
}

#[cold]
#[inline(never)]
fn compare_lowered(a: &[u16], b: &[u16]) -> Ordering {
    lowered(a).cmp(&lowered(b))
}

#[inline]
pub fn contains_caseless(text: &[u16], part: &[u16]) -> bool {
    /// Up to here it is quicker to look at every unit than to guess wrongly where to stop.
    const SHORT: usize = 128;
    if let (&[letter], ..=SHORT) = (part, text.len()) {
        let look = |(found, all), &unit: &u16| (found | (ascii_lower(unit) == ascii_lower(letter)), all | unit);
        if let (found, ..0x80) = text.iter().fold((false, letter), look) {
            return found;
        }
    }
    contains_any_part(text, part)
}

#[inline(never)]
fn contains_any_part(text: &[u16], part: &[u16]) -> bool {
    let (text, part) = (lowered(text), lowered(part));
    let mut bytes: &[u8] = bytemuck::cast_slice(&text);
    while let Some(offset) = memchr::memmem::find(bytes, bytemuck::cast_slice(&part)) {
        if offset % size_of::<u16>() == 0 {
            return true;
        }
        // That match starts in the middle of a unit.
        bytes = &bytes[offset + 1..];
    }
    false
}

#[inline]
pub(crate) fn caseless_hash(units: &[u16]) -> u32 {
    const FNV_PRIME: u32 = 0x0100_0193;
    let hash = |units: &[u16]| {
        units.iter().fold(1, |hash: u32, &unit| (hash ^ u32::from(ascii_lower(unit))).wrapping_mul(FNV_PRIME))
    };
    match *units {
        [unit @ ..0x80] => hash(&[unit]),
        _ if is_ascii(units) => hash(units),
        _ => hash(&lowered(units)),
    }
}

pub const NO_WORD: i64 = -1;
/// The bits of a key that say that its string is longer than the key, or reads as a number.
pub const KEY_MARKS: i64 = 3;
/// How many units a key holds, one in each of its high bytes.
pub const KEY_UNITS: usize = 7;

/// The `word_key` of a string of one unit.
#[inline(always)]
pub(crate) fn letter_key(unit: u16) -> i64 {
    let is_digit = unit.wrapping_sub(0x30) < 10;
    if (1..0x80).contains(&unit) { i64::from(ascii_lower(unit)) << 56 | i64::from(is_digit) << 1 } else { NO_WORD }
}

/// `numeric` gives the operation `numeric` of the same string.
#[inline]
pub(crate) fn word_key(units: &[u16], numeric: impl FnOnce() -> f64) -> i64 {
    let head = &units[..units.len().min(KEY_UNITS)];
    if !head.iter().all(|unit| (1..0x80).contains(unit)) {
        return NO_WORD;
    }
    let bytes = head.iter().fold(0, |bytes, &unit| bytes << 8 | i64::from(ascii_lower(unit)));
    let is_long = units.len() > KEY_UNITS;
    (bytes << (8 * (KEY_UNITS - head.len())) << 8) + i64::from(is_long) + 2 * i64::from(!numeric().is_nan())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_unit_is_lowered_as_the_standard_library_lowers_it() {
        for unit in 0..=u16::MAX {
            assert_eq!(to_lower(&[0x41, unit]), lowered_as_a_whole(&[0x41, unit]), "{unit:#x}");
        }
    }

    #[test]
    fn a_letter_has_the_key_that_a_longer_string_would() {
        for unit in 0..=u16::MAX {
            assert_eq!(letter_key(unit), word_key(&[unit], || crate::cast::parse_number(&[unit])), "{unit:#x}");
        }
    }

    #[test]
    fn comparing_searching_and_hashing_agree_with_lowering_first() {
        // Some have a lower case that is longer, is ASCII or depends on what follows. Some match at odd byte offsets.
        let alphabet: Vec<u16> = "aAkK\u{212a}iİ\u{307}ΣσςΑ.ЖжĀ\u{1}\u{101}\0𐐀𐐨".encode_utf16().collect();
        let mut random = fastrand::Rng::with_seed(3);
        let mut word = |most: usize| -> Vec<u16> {
            (0..random.usize(..=most)).map(|_| alphabet[random.usize(..alphabet.len())]).collect()
        };
        for step in 0..60_000 {
            let prefix = [vec![0x41; step % 3 * 31], word(2)].concat();
            let (a, b) = ([&prefix[..], &word(3)].concat(), [&prefix[..], &word(3)].concat());
            let (lower_a, lower_b) = (lowered_as_a_whole(&a), lowered_as_a_whole(&b));
            assert_eq!(compare_caseless(&a, &b), lower_a.cmp(&lower_b), "{a:x?} {b:x?}");
            assert!(lower_a != lower_b || caseless_hash(&a) == caseless_hash(&b), "{a:x?} {b:x?}");

            let part = word(2);
            let wanted = lowered_as_a_whole(&part);
            let is_there = wanted.is_empty() || lower_a.windows(wanted.len()).any(|window| window == wanted);
            assert_eq!(contains_caseless(&a, &part), is_there, "{a:x?} {part:x?}");
        }
    }
}
