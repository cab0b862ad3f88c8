//! Finds an item in a list, for `item # of` and `contains`.
//!
//! Projects use these two blocks as their dictionaries. A list that the program only adds to or clears gets a hash
//! index once it has been searched a few times. Any other list is scanned, by the keys that its strings remember.

use irtool_runtime::{List, Value, View, cast, text};
use rustc_hash::FxHashMap;

use super::values::{compare, numeric};

/// A list of fewer items is scanned sooner than an index is consulted.
const INDEXED_LENGTH: usize = 16;
/// Building an index takes about as long as this many scans.
const SCANS_BEFORE_INDEX: u32 = 8;

/// The position of the first item that equals `wanted`.
#[inline]
pub fn find(list: List<'_>, wanted: &Value) -> Option<usize> {
    if list.len() < INDEXED_LENGTH {
        return list.with(|items| scan(items, wanted));
    }
    list.with_memo(|items, index: Option<&mut Index>| match index {
        Some(index) => index.find(items, wanted),
        None => scan(items, wanted),
    })
}

/// Equal values have equal keys. Only hashes can be equal for unequal values.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Number(u64),
    Word(i64),
    Hash(u32),
}

impl Key {
    /// None for a value that may equal values with different keys, as `true` equals both 1 and "true".
    #[inline(always)]
    fn of(value: &Value) -> Option<Key> {
        if let Some(key) = short_word_key(value) {
            return Some(Key::Word(key));
        }
        let number = cast::numeric(value);
        match value.view() {
            // Adding zero turns -0 into 0.
            View::Num(_) | View::Str(_) if number.is_finite() => Some(Key::Number((number + 0.0).to_bits())),
            View::Str(units) if units.len() <= text::KEY_UNITS && units.contains(&text::KELVIN_SIGN) => None,
            _ => value.caseless_hash().filter(|_| number.is_nan()).map(Key::Hash),
        }
    }
}

/// The `word_key` of a string that reads as no number, if the key holds all of the string.
#[inline(always)]
fn short_word_key(value: &Value) -> Option<i64> {
    Some(value.word_key()).filter(|key| key & text::KEY_MARKS == 0)
}

#[derive(Default)]
struct Index {
    scans: u32,
    /// The position of the first item with each key.
    positions: FxHashMap<Key, u32>,
    /// How many items have been entered. The next one, if it is there, has no key.
    entered: usize,
}

impl Index {
    #[inline]
    fn find(&mut self, items: &[Value], wanted: &Value) -> Option<usize> {
        let Some(key) = Key::of(wanted).filter(|_| self.scans == SCANS_BEFORE_INDEX) else {
            self.scans = SCANS_BEFORE_INDEX.min(self.scans + 1);
            return scan(items, wanted);
        };
        if self.entered < items.len() {
            self.enter_new(items);
        }
        let start = match self.positions.get(&key) {
            Some(&position) if !matches!(key, Key::Hash(_)) => return Some(position as usize),
            Some(&position) => position as usize,
            None if self.entered == items.len() => return None,
            None => self.entered,
        };
        // No item before `start` can equal what is wanted.
        scan(&items[start..], wanted).map(|distance| start + distance)
    }

    #[inline(never)]
    fn enter_new(&mut self, items: &[Value]) {
        for key in items[self.entered..].iter().map_while(Key::of) {
            self.positions.entry(key).or_insert(self.entered as u32);
            self.entered += 1;
        }
    }
}

#[inline]
fn scan(items: &[Value], wanted: &Value) -> Option<usize> {
    let Some(key) = short_word_key(wanted) else { return scan_for_other(items, wanted) };
    items.iter().position(|item| match item.word_key() {
        text::NO_WORD => equals_non_number(item, wanted),
        held => held == key,
    })
}

#[inline(never)]
fn scan_for_other(items: &[Value], wanted: &Value) -> Option<usize> {
    if let Some(number) = numeric(wanted) {
        // Only a boolean or an infinity can equal a text that reads as no number.
        let may_equal_word = number.is_infinite() || matches!(wanted.view(), View::Bool(_));
        let is_wanted = |item: &Value| match numeric(item) {
            Some(held) => held == number,
            None => may_equal_word && equals(item, wanted),
        };
        return items.iter().position(is_wanted);
    }
    let hash = wanted.caseless_hash();
    items.iter().position(|item| match item.caseless_hash().zip(hash) {
        Some((held, hash)) => held == hash && equals(item, wanted),
        None => equals_non_number(item, wanted),
    })
}

/// The text of a finite number always reads as a number, so it cannot equal something that does not.
#[inline(always)]
fn equals_non_number(item: &Value, wanted: &Value) -> bool {
    !item.as_num().is_some_and(f64::is_finite) && equals(item, wanted)
}

/// This stays out of line, so that the loops of a scan are small.
#[inline(never)]
fn equals(item: &Value, wanted: &Value) -> bool {
    item.bits() == wanted.bits() || compare(item, wanted).is_eq()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_index_and_a_scan_find_the_first_equal_item() {
        let texts = "| |a|A|k|\u{212a}|ж|Ж|0|-0|1|01|1.0|true|TRUE|NaN|Infinity|infinity|undefined|a long word|A LONG WORD|ΑΣ|ας";
        let mut values: Vec<Value> = texts.split('|').map(Value::from).collect();
        values.extend([0.0, -0.0, 1.0, 0.5, f64::INFINITY, f64::NAN].map(Value::from));
        values.extend([true.into(), false.into(), Value::UNIT]);
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..300 {
            let mut index = Index::default();
            let mut items = Vec::new();
            for _ in 0..12 {
                items.push(values[random.usize(..values.len())].clone());
                for wanted in &values {
                    let first = items.iter().position(|item| compare(item, wanted).is_eq());
                    assert_eq!(scan(&items, wanted), first, "{wanted}");
                    assert_eq!(index.find(&items, wanted), first, "{wanted}");
                }
            }
        }
    }
}
