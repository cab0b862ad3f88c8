//! The NaN-boxing of values and the offsets of fields within heap objects. Native code relies on both.
//!
//! A *box* is the 64 bits of a value. A double's box is the double itself. Every other value is a quiet NaN whose top 16
//! bits are a tag and whose low 48 bits are a payload, and the tags lie above the two NaNs that hardware produces. So
//! comparing a box with itself as a double tells a number other than NaN from every other value, and one unsigned
//! comparison tells whether a box points to the heap.

use std::mem::offset_of;

use super::ListObject;
use super::object::{Header, Object, RecordHead};
use super::strings::TextObject;

pub const TAG_SHIFT: u32 = 48;
pub const PAYLOAD: u64 = (1 << TAG_SHIFT) - 1;

/// Every box below this one is a double.
pub const UNIT: u64 = 0xfff9 << TAG_SHIFT;
pub const FALSE: u64 = UNIT + 2;
pub const TRUE: u64 = UNIT + 3;
/// The payload is a signed integer.
pub const SMALL: u64 = 0xfffa << TAG_SHIFT;
/// Empty text. Text of one unit is [`LETTER`] plus that unit; only longer text is on the heap.
pub const EMPTY: u64 = 0xfffb << TAG_SHIFT;
pub const LETTER_SHIFT: u32 = 16;
pub const LETTER: u64 = EMPTY | 1 << LETTER_SHIFT;
/// This tag and those after it have a pointer as their payload.
pub const TEXT: u64 = 0xfffc << TAG_SHIFT;
pub const LIST: u64 = 0xfffd << TAG_SHIFT;
pub const WIDE: u64 = 0xfffe << TAG_SHIFT;
pub const RECORD: u64 = 0xffff << TAG_SHIFT;

/// The capacity of a list or a record on the heap, unless the cycle collector watches it. Then it is its index plus one.
pub const UNWATCHED: usize = 0;
/// The capacity of a record that lies on the stack. Freeing it only releases its fields.
pub const ON_STACK: u64 = u64::MAX;

// Each of these fields is one 64-bit word.
pub const COUNT: i32 = offset_of!(Header, count) as i32;
/// Of a text's units, or a record's fields.
pub const LENGTH: i32 = offset_of!(Header, length) as i32;
pub const CAPACITY: i32 = offset_of!(Header, capacity) as i32;
pub const WIDE_VALUE: i32 = offset_of!(Object<i64, ()>, head) as i32;
pub const LIST_ITEMS: i32 = offset_of!(ListObject, head.storage.items) as i32;
pub const LIST_LENGTH: i32 = offset_of!(ListObject, head.storage.length) as i32;
pub const LIST_CAPACITY: i32 = offset_of!(ListObject, head.storage.capacity) as i32;
/// The first of [`TEXT_FACTS`] words, which are all 0 for a string that has one holder and has just changed.
pub const TEXT_WORD_KEY: i32 = offset_of!(TextObject, head.word_key) as i32;
pub const TEXT_FACTS: i32 = 4;
pub const TEXT_STR_KEY: i32 = offset_of!(TextObject, head.str_key) as i32;
/// The inverted bits of the operation `numeric`, or 0 if it has not been computed.
pub const TEXT_NUMERIC: i32 = offset_of!(TextObject, head.numeric) as i32;
/// Where the buffer starts, in a string that has one of its own.
pub const TEXT_BUFFER: i32 = size_of::<TextObject>() as i32;
/// The address of the first unit.
pub const TEXT_UNITS: i32 = offset_of!(TextObject, head.units) as i32;
pub const RECORD_SHAPE: i32 = offset_of!(Object<RecordHead, u64>, head) as i32;

/// Where the array of fields starts.
pub const RECORD_FIELDS: i32 = offset_of!(Object<RecordHead, u64>, tail) as i32;

const _: () = assert!(TEXT_WORD_KEY + 8 * TEXT_FACTS == TEXT_UNITS);
const _: () = assert!(cfg!(all(target_pointer_width = "64", target_endian = "little")));
