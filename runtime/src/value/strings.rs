//! Strings on the heap. Joining at either end of one takes amortised time in proportion to what is added.
//!
//! A string's units are contiguous, so reading it never has to flatten anything. They lie in a buffer that has room at
//! one or both ends. The string that was allocated with the buffer is its *base*. Joining to a long string writes the
//! new units into the adjacent room, and returns a *slice*: a small object that refers to the base and covers a longer
//! part of its buffer. The older string still covers only its own part, so its other holders see no change.
//!
//! ```text
//! buffer   . . . . h e l l o , _ w o r l d . . . .
//! base             |-------|
//! slice            |---------------------|
//! ```
//!
//! The base records how much of the room its slices have *claimed*. A string can grow at an end only if nothing beyond
//! that end is claimed. Otherwise it is copied to a new buffer, as a slice in Go is. A string that has only one holder
//! needs no slice, and grows in place.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ptr;

use super::Value;
use super::layout::{EMPTY, LETTER, TEXT};
use super::object::Object;
use crate::ops::MAX_TEXT;
use crate::{cast, text};

pub(super) type TextObject = Object<TextHead, u16>;

/// A short string is allocated with room for at least this many more units, since most are made to be added to.
const ROOM: u32 = 5;
/// The same before a short string that `prepend` has made, which is nearly always added to again.
const FRONT_ROOM: u32 = 24;
/// A string of fewer units than this is copied, which is as quick as sharing its buffer.
const SHARED_LENGTH: usize = 24;

/// The header's `capacity` counts the units from `units` to the end of the buffer. It is 0 for a slice.
#[repr(C)]
pub(super) struct TextHead {
    /// This and the next three fields are facts that are computed on first use. Each is 0 until then.
    pub word_key: Cell<u64>,
    pub str_key: Cell<i64>,
    /// The bits of the operation `numeric`, inverted.
    pub numeric: Cell<u64>,
    caseless_hash: Cell<u32>,
    /// How many slices of this string's buffer are alive. Each of them also holds a reference to this string.
    slices: Cell<u32>,
    pub units: Cell<*mut u16>,
    /// Null unless this is a slice.
    base: *mut TextObject,
    /// How many units before and after this string's own have been claimed by its slices.
    claimed: Cell<Room>,
}

#[derive(Clone, Copy, Default)]
struct Room {
    before: u32,
    after: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    Front,
    Back,
}

impl End {
    #[inline]
    fn opposite(self) -> End {
        if self == End::Front { End::Back } else { End::Front }
    }
}

impl Room {
    #[inline]
    fn at(&mut self, end: End) -> &mut u32 {
        match end {
            End::Front => &mut self.before,
            End::Back => &mut self.after,
        }
    }
}

impl TextHead {
    #[inline]
    fn new(units: *mut u16, base: *mut TextObject) -> TextHead {
        TextHead {
            word_key: Cell::new(0),
            str_key: Cell::new(0),
            numeric: Cell::new(0),
            caseless_hash: Cell::new(0),
            slices: Cell::new(0),
            units: Cell::new(units),
            base,
            claimed: Cell::default(),
        }
    }
}

/// A live string object. It holds a raw pointer, because the buffer lies beyond what a reference would cover.
#[derive(Clone, Copy)]
struct Text<'a>(*mut TextObject, PhantomData<&'a Value>);

impl<'a> Text<'a> {
    #[inline]
    fn object(self) -> &'a TextObject {
        // SAFETY: the object is alive, and all that can change in it is in cells.
        unsafe { &*self.0 }
    }

    #[inline]
    fn head(self) -> &'a TextHead {
        &self.object().head
    }

    #[inline]
    fn len(self) -> usize {
        self.object().header.length.get()
    }

    #[inline]
    fn start(self) -> *mut u16 {
        self.head().units.get()
    }

    #[inline]
    fn units(self) -> &'a [u16] {
        // SAFETY: the string keeps its buffer alive, and nothing writes the units that a live string covers.
        unsafe { std::slice::from_raw_parts(self.start(), self.len()) }
    }

    #[inline]
    fn is_slice(self) -> bool {
        !self.head().base.is_null()
    }

    #[inline]
    fn base(self) -> Text<'a> {
        if self.is_slice() { Text(self.head().base, PhantomData) } else { self }
    }

    /// How far the buffer of a base reaches beyond the base's own units.
    #[inline]
    fn room(self) -> Room {
        let buffer = self.0.addr() + size_of::<TextObject>();
        let after = self.object().header.capacity.get() - self.len();
        Room { before: ((self.start().addr() - buffer) / size_of::<u16>()) as u32, after: after as u32 }
    }

    /// How far this string reaches beyond the units of its base.
    #[inline]
    fn reach(self) -> Room {
        let before = (self.base().start().addr() - self.start().addr()) / size_of::<u16>();
        Room { before: before as u32, after: (self.len() - self.base().len() - before) as u32 }
    }

    /// Writes `more` next to one end of this string and claims that room. Returns false if the room is not free.
    #[inline]
    fn claim(self, end: End, more: &[u16]) -> bool {
        let base = self.base();
        let mut reach = self.reach();
        // The claims of the slices that have died no longer count.
        let has_rival = base.head().slices.get() > u32::from(self.is_slice());
        let mut claimed = if has_rival { base.head().claimed.get() } else { reach };
        let wanted = *reach.at(end) as usize + more.len();
        if *claimed.at(end) != *reach.at(end) || wanted > *base.room().at(end) as usize {
            return false;
        }
        *claimed.at(end) = wanted as u32;
        base.head().claimed.set(claimed);
        // SAFETY: these units are within the buffer, and no live string covers them, so neither does `more`.
        unsafe {
            let target = if end == End::Front { self.start().sub(more.len()) } else { self.start().add(self.len()) };
            copy_units(more, target);
        }
        true
    }

    /// A new slice of this string's buffer.
    ///
    /// # Safety
    /// The units have been claimed, and they include this string's own.
    #[inline]
    unsafe fn slice(self, start: *mut u16, length: usize) -> Value {
        let base = self.base();
        base.object().header.count.update(|count| count + 1);
        base.head().slices.update(|slices| slices + 1);
        let object = TextObject::allocate(TextHead::new(start, base.0), 0);
        // SAFETY: the object is new.
        unsafe { (*object).header.length.set(length) };
        Value::boxed(TEXT, object)
    }

    /// Makes a string that has only one holder cover the units that it has just claimed.
    #[inline]
    fn grow_in_place(self, end: End, added: usize) {
        if end == End::Front {
            self.head().units.set(self.start().wrapping_sub(added));
            self.object().header.capacity.update(|capacity| if self.is_slice() { 0 } else { capacity + added });
        }
        self.object().header.length.update(|length| length + added);
        self.head().word_key.set(0);
        self.head().str_key.set(0);
        self.head().numeric.set(0);
        self.head().caseless_hash.set(0);
    }

    /// The room for a copy that grows at one end. It keeps the room that the other end has, so that a string which
    /// grows at both ends by turns is not copied each time.
    fn room_to_grow(self, end: End, added: usize) -> Room {
        let whole = self.base().room();
        let reach = self.reach();
        let mut room = Room { before: whole.before - reach.before, after: whole.after - reach.after };
        // With what is being added, this is enough growth to pay for the next copy.
        let length = self.len() + added;
        *room.at(end) = (length / 2).saturating_sub(added).min(MAX_TEXT - length) as u32;
        room
    }
}

/// # Safety
/// `target` has room for the units, and does not overlap them.
#[inline]
unsafe fn copy_units(units: &[u16], target: *mut u16) {
    // SAFETY: by the caller's promise.
    unsafe {
        match *units {
            [] => {}
            // This saves a call of `memcpy` in the commonest case.
            [unit] => target.write(unit),
            _ => target.copy_from_nonoverlapping(units.as_ptr(), units.len()),
        }
    }
}

/// A new base, which holds one text after the other.
#[inline]
fn allocate(left: &[u16], right: &[u16], room: Room) -> Value {
    let length = left.len() + right.len();
    let before = room.before as usize;
    // The allocator rounds each size up to 16 bytes anyway.
    let bytes = size_of::<TextObject>() + size_of::<u16>() * (before + length + room.after as usize);
    let capacity = (bytes.next_multiple_of(16) - size_of::<TextObject>()) / size_of::<u16>();
    let object = TextObject::allocate(TextHead::new(ptr::null_mut(), ptr::null_mut()), capacity);
    // SAFETY: the object is new, and has room for both texts after `before`.
    unsafe {
        let start = TextObject::tail(object).cast::<u16>().add(before);
        copy_units(left, start);
        copy_units(right, start.add(left.len()));
        (*object).head.units.set(start);
        (*object).header.length.set(length);
        (*object).header.capacity.set(capacity - before);
    }
    Value::boxed(TEXT, object)
}

impl Value {
    /// A new string of one text after the other.
    #[inline]
    pub fn joined(left: &[u16], right: &[u16]) -> Value {
        match (left, right) {
            ([], []) => Value::EMPTY,
            (&[unit], []) | ([], &[unit]) => Value(LETTER | u64::from(unit), PhantomData),
            _ => allocate(left, right, Room { before: 0, after: ROOM }),
        }
    }

    /// The operation `concat`. The two lengths must add up to at most [`MAX_TEXT`].
    #[inline]
    pub(crate) fn concat(self, more: &Value) -> Value {
        self.extended(End::Back, more)
    }

    /// The operation `prepend`, with the same limit.
    #[inline]
    pub(crate) fn prepend(self, more: &Value) -> Value {
        self.extended(End::Front, more)
    }

    #[inline(always)]
    fn extended(self, end: End, more: &Value) -> Value {
        let own = self.as_str().unwrap_or_default();
        let added = more.as_str().unwrap_or_default();
        if own.is_empty() {
            return more.clone();
        }
        if added.is_empty() {
            return self;
        }
        if let Some(text) = self.text().filter(|_| !self.is_shared())
            && text.claim(end, added)
        {
            text.grow_in_place(end, added.len());
            return self;
        }
        let [first, second] = if end == End::Back { [own, added] } else { [added, own] };
        let length = first.len() + second.len();
        // The longer string lends its buffer, so that only the shorter one is copied.
        let (longer, growing_end, shorter) =
            if own.len() >= added.len() { (&self, end, added) } else { (more, end.opposite(), own) };
        let Some(text) = longer.text().filter(|_| length >= SHARED_LENGTH) else {
            let mut room = Room::default();
            *room.at(end) = if end == End::Back { ROOM } else { FRONT_ROOM };
            return allocate(first, second, room);
        };
        if text.base().head().slices.get() == u32::MAX || !text.claim(growing_end, shorter) {
            return allocate(first, second, text.room_to_grow(growing_end, shorter.len()));
        }
        let start = if growing_end == End::Front { text.start().wrapping_sub(shorter.len()) } else { text.start() };
        // SAFETY: the units of the shorter string have just been claimed, at that end.
        unsafe { text.slice(start, length) }
    }

    #[inline]
    fn text(&self) -> Option<Text<'_>> {
        (self.tag() == TEXT).then(|| Text(self.pointer(), PhantomData))
    }

    #[inline]
    pub fn as_str(&self) -> Option<&[u16]> {
        if let Some(text) = self.text() {
            return Some(text.units());
        }
        let length = usize::from(self.0 != EMPTY);
        // SAFETY: a letter is the low bytes of the box itself.
        (self.tag() == EMPTY).then(|| unsafe { std::slice::from_raw_parts((&raw const self.0).cast(), length) })
    }

    /// # Safety
    /// This is a string on the heap, and the last reference to it has just been given up.
    #[inline]
    pub(super) unsafe fn free_text(&self) {
        let text = Text(self.pointer(), PhantomData);
        let base = text.base();
        // SAFETY: by the caller's promise. A slice holds a reference to its base, which is no slice itself.
        unsafe {
            if text.is_slice() {
                TextObject::deallocate(text.0, 0);
                base.head().slices.update(|slices| slices - 1);
                base.object().header.count.update(|count| count - 1);
                if base.object().header.count.get() > 0 {
                    return;
                }
            }
            let capacity = base.room().before as usize + base.object().header.capacity.get();
            TextObject::deallocate(base.0, capacity);
        }
    }

    /// [`cast::numeric`] of a string. A string on the heap computes it only once.
    #[inline(always)]
    pub(crate) fn numeric_text(&self) -> f64 {
        let Some(text) = self.text() else { return cast::parse_number(self.as_str().unwrap_or_default()) };
        f64::from_bits(!remembered(&text.head().numeric, || !cast::parse_number(text.units()).to_bits()))
    }

    /// If this is a string, a hash that is the same for all strings with the same lower case. It is computed only once.
    #[inline(always)]
    pub fn caseless_hash(&self) -> Option<u32> {
        let Some(text) = self.text() else { return self.as_str().map(text::caseless_hash) };
        Some(remembered(&text.head().caseless_hash, || text::caseless_hash(text.units())))
    }

    /// The operation `str_key`. It is computed only once.
    #[inline]
    pub fn str_key(&self) -> i64 {
        let Some(text) = self.text() else { return self.as_str().map_or(-1, str_key) };
        remembered(&text.head().str_key, || str_key(text.units()))
    }

    /// The operation `word_key`. It is computed only once.
    #[inline(always)]
    pub fn word_key(&self) -> i64 {
        let Some(text) = self.text() else {
            return match self.as_str() {
                Some(&[unit]) => text::letter_key(unit),
                Some(_) => text::word_key(&[], || f64::NAN),
                None => text::NO_WORD,
            };
        };
        let compute = || text::word_key(text.units(), || self.numeric_text()).cast_unsigned();
        remembered(&text.head().word_key, compute).cast_signed()
    }
}

fn str_key(units: &[u16]) -> i64 {
    const PACKED_UNITS: usize = 9;
    if units.len() > PACKED_UNITS || !units.iter().all(|unit| (1..0x80).contains(unit)) {
        return -1 - units.len() as i64;
    }
    units.iter().rfold(0, |key, &unit| key << 7 | i64::from(unit))
}

/// The fact in a memo, which is 0 until it has been computed.
#[inline(always)]
fn remembered<T: Copy + Default + PartialEq>(memo: &Cell<T>, compute: impl FnOnce() -> T) -> T {
    #[inline(never)]
    fn fill<T>(memo: &Cell<T>, compute: impl FnOnce() -> T) {
        memo.set(compute());
    }
    if memo.get() == T::default() {
        fill(memo, compute);
    }
    memo.get()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{HeapCounts, heap};

    #[test]
    fn strings_that_share_a_buffer_keep_their_own_units() {
        let before = (HeapCounts::now().live(), heap::bytes());
        let mut random = fastrand::Rng::with_seed(7);
        let mut strings: Vec<(Value, String)> = vec![(Value::EMPTY, String::new()); 4];
        for step in 0..50_000 {
            let (from, to) = (random.usize(..4), random.usize(..4));
            let (text, model) = if random.bool() {
                strings[from].clone()
            } else {
                std::mem::replace(&mut strings[from], (Value::EMPTY, String::new()))
            };
            let digits = (step % [10, 100, 10_000][random.usize(..3)]).to_string();
            strings[to] = match random.usize(..40) {
                _ if model.len() > 300 => (Value::EMPTY, String::new()),
                0 => (text.clone().concat(&text), model.repeat(2)),
                1 => (text.concat(&strings[to].0), model + &strings[to].1),
                2..10 => (text.prepend(&digits.as_str().into()), digits + &model),
                10..20 => (Value::from(digits.as_str()).concat(&text), digits + &model),
                _ => (text.concat(&digits.as_str().into()), model + &digits),
            };
            for (text, model) in &strings {
                assert_eq!(&text.to_string(), model);
                let fresh = Value::from(model.as_str());
                assert_eq!(cast::numeric(text).to_bits(), cast::numeric(&fresh).to_bits());
                assert_eq!(text.str_key(), fresh.str_key());
                assert_eq!((text.word_key(), text.caseless_hash()), (fresh.word_key(), fresh.caseless_hash()));
            }
        }
        drop(strings);
        assert_eq!((HeapCounts::now().live(), heap::bytes()), before);
    }

    #[test]
    fn a_shared_string_grows_at_both_ends_with_few_copies() {
        let mut text = Value::from("middle");
        let mut copies = 0;
        for step in 0..100_000 {
            // A longer string that has died must not keep the room that it claimed.
            drop(text.clone().concat(&"?".into()));
            let longer = if step % 2 == 0 { text.clone().concat(&">".into()) } else { Value::from("<").concat(&text) };
            copies += usize::from(!longer.text().is_some_and(Text::is_slice));
            text = longer;
        }
        assert_eq!(text.to_string(), format!("{}middle{}", "<".repeat(50_000), ">".repeat(50_000)));
        assert!(copies < 100, "{copies}");
    }
}
