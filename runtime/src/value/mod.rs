//! A dynamically typed value, NaN-boxed in eight bytes as [`layout`] describes.
//!
//! Heap objects are reference counted. Cloning a value increments the count and dropping it decrements the count, as
//! with an `Rc`.
#![allow(unsafe_code)]

mod containers;
mod garbage;
pub mod layout;
mod object;

use std::fmt;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;

pub use containers::{List, Record};
pub(crate) use containers::{Owner, is_any_list_borrowed};
pub(crate) use garbage::collect_cycles;
use irtool_ir::{Const, Kinds, Symbols, Type};
use layout::*;
use object::{Header, ListHead, Object, RecordHead, TextHead};

use crate::{cast, text};

/// Text is made with room for this many more units, since most is made to be added to.
const ROOM: usize = 7;

type TextObject = Object<TextHead, u16>;
type ListObject = Object<ListHead, ()>;
type WideObject = Object<i64, ()>;
type RecordObject = Object<RecordHead, Value>;

/// If its tag is a heap tag, it owns one reference to a live object of that kind.
#[repr(transparent)]
pub struct Value(u64, PhantomData<*const Header>);

/// A value, opened for matching.
#[derive(Clone, Copy)]
pub enum View<'a> {
    Unit,
    Bool(bool),
    Int(i64),
    Num(f64),
    /// UTF-16, which need not be well formed.
    Str(&'a [u16]),
    List(List<'a>),
    Record(Record<'a>),
}

impl Value {
    pub const UNIT: Value = Value(UNIT, PhantomData);
    pub const EMPTY: Value = Value(EMPTY, PhantomData);

    fn boxed<T>(tag: u64, object: *mut T) -> Value {
        Value(tag | object.expose_provenance() as u64, PhantomData)
    }

    /// One text after the other.
    pub fn joined(left: &[u16], right: &[u16]) -> Value {
        match (left, right) {
            ([], []) => Value::EMPTY,
            (&[unit], []) | ([], &[unit]) => Value(LETTER | u64::from(unit), PhantomData),
            _ => {
                let object =
                    TextObject::allocate(TextHead::default(), (left.len() + right.len() + ROOM).next_multiple_of(8));
                // SAFETY: the object is new, and has room for both.
                unsafe {
                    let start = TextObject::tail(object).cast::<u16>();
                    start.copy_from_nonoverlapping(left.as_ptr(), left.len());
                    start.add(left.len()).copy_from_nonoverlapping(right.as_ptr(), right.len());
                    (*object).header.length.set(left.len() + right.len());
                }
                Value::boxed(TEXT, object)
            }
        }
    }

    /// This text and then `more`. Text that nothing else refers to grows in place.
    #[inline]
    pub fn append(self, more: &[u16]) -> Value {
        if self.tag() != TEXT || self.is_shared() {
            return Value::joined(self.as_str().unwrap_or_default(), more);
        }
        let object: *mut TextObject = ManuallyDrop::new(self).pointer();
        // SAFETY: this was the only reference, so `more` cannot point into the object either.
        unsafe {
            (*object).head = TextHead::default();
            Value::boxed(TEXT, TextObject::extend(object, more.iter().copied()))
        }
    }

    pub fn of_const(constant: Const, symbols: &Symbols) -> Value {
        match constant {
            Const::Unit => Value::UNIT,
            Const::Bool(value) => value.into(),
            Const::Int(value) => value.into(),
            Const::Num(bits) => f64::from_bits(bits).into(),
            Const::Str(text) => (*symbols.texts()[text]).into(),
        }
    }

    /// Lists and records have an identity, which no constant has.
    pub fn to_const(&self, symbols: &mut Symbols) -> Option<Const> {
        match self.view() {
            View::Unit => Some(Const::Unit),
            View::Bool(value) => Some(Const::Bool(value)),
            View::Int(value) => Some(Const::Int(value)),
            View::Num(value) => Some(Const::num(value)),
            View::Str(units) => Some(Const::Str(symbols.intern(units))),
            View::List(_) | View::Record(_) => None,
        }
    }

    /// The box as native code sees it. The reference stays with `self`.
    pub fn bits(&self) -> u64 {
        self.0
    }

    pub(crate) fn into_bits(self) -> u64 {
        ManuallyDrop::new(self).0
    }

    /// # Safety
    /// `bits` is a valid box, and its reference is the caller's to give.
    pub(crate) unsafe fn from_bits(bits: u64) -> Value {
        Value(bits, PhantomData)
    }

    fn tag(&self) -> u64 {
        self.0 & !PAYLOAD
    }

    fn pointer<T>(&self) -> *mut T {
        std::ptr::with_exposed_provenance_mut((self.0 & PAYLOAD) as usize)
    }

    pub fn is_on_heap(&self) -> bool {
        self.0 >= TEXT
    }

    /// Whether anything else holds this value's object.
    pub fn is_shared(&self) -> bool {
        self.header().is_some_and(|header| header.count.get() > 1)
    }

    fn header(&self) -> Option<&Header> {
        // SAFETY: every object starts with a header, and `self` keeps this one alive.
        self.is_on_heap().then(|| unsafe { &*self.pointer() })
    }

    fn text_head(&self) -> Option<&TextHead> {
        // SAFETY: the tag says what the object is.
        (self.tag() == TEXT).then(|| unsafe { &(*self.pointer::<TextObject>()).head })
    }

    #[inline]
    pub fn view(&self) -> View<'_> {
        match self.tag() {
            ..UNIT => View::Num(f64::from_bits(self.0)),
            EMPTY | TEXT => View::Str(self.as_str().unwrap_or_default()),
            SMALL | WIDE => View::Int(self.as_int().unwrap_or_default()),
            LIST => View::List(List(self)),
            RECORD => View::Record(Record(self)),
            _ if self.0 == UNIT => View::Unit,
            _ => View::Bool(self.is_true()),
        }
    }

    /// The narrowest type that holds this value.
    pub fn typ(&self) -> Type {
        match self.view() {
            View::Unit => Type::UNIT,
            View::Bool(value) => Const::Bool(value).typ(),
            View::Int(value) => Type::of_int(value),
            View::Num(value) => Type::of_num(value),
            View::Str([]) => Type::EMPTY,
            View::Str(_) => Type::TEXT,
            View::List(_) => Type::LIST,
            View::Record(record) => Type::record(record.shape()),
        }
    }

    /// Whether [`Value::typ`] lies within `typ`. The common cases take only a few instructions.
    #[inline]
    pub fn has_type(&self, typ: Type) -> bool {
        let kind = match self.0 {
            UNIT => Kinds::UNIT,
            FALSE => Kinds::FALSE,
            TRUE => Kinds::TRUE,
            LETTER..LIST => Kinds::TEXT,
            bits if !f64::from_bits(bits).is_nan() && typ.kinds().contains(Type::ORDERED.kinds()) => return true,
            _ => return self.typ().is_within(typ),
        };
        typ.kinds().contains(kind)
    }

    pub fn is_true(&self) -> bool {
        self.0 == TRUE
    }

    #[inline]
    pub fn as_int(&self) -> Option<i64> {
        match self.tag() {
            SMALL => Some((self.0 as i64) << (64 - TAG_SHIFT) >> (64 - TAG_SHIFT)),
            // SAFETY: the tag says what the object is, and `self` keeps it alive.
            WIDE => Some(unsafe { (*self.pointer::<WideObject>()).head }),
            _ => None,
        }
    }

    #[inline]
    pub fn as_num(&self) -> Option<f64> {
        (self.0 < UNIT).then_some(f64::from_bits(self.0))
    }

    #[inline]
    pub fn as_str(&self) -> Option<&[u16]> {
        match self.tag() {
            // SAFETY: the tag says what the object is, and `self` keeps it alive.
            TEXT => Some(unsafe { &*TextObject::tail(self.pointer()) }),
            EMPTY => {
                // SAFETY: a letter is the low bytes of the box itself.

                Some(unsafe { std::slice::from_raw_parts((&raw const self.0).cast(), usize::from(self.0 != EMPTY)) })
            }
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<List<'_>> {
        (self.tag() == LIST).then_some(List(self))
    }

    pub fn as_record(&self) -> Option<Record<'_>> {
        (self.tag() == RECORD).then_some(Record(self))
    }

    /// [`cast::parse_number`] of this text, worked out only once.
    #[inline]
    pub(crate) fn parsed(&self, units: &[u16]) -> f64 {
        f64::from_bits(!remembered(self.text_head().map(|head| &head.number), || !cast::parse_number(units).to_bits()))
    }

    /// If this is text, a hash that is the same for all text with the same lower case. Worked out only once.
    #[inline]
    pub fn caseless_hash(&self) -> Option<u32> {
        let units = self.as_str()?;
        Some(!remembered(self.text_head().map(|head| &head.caseless_hash), || !u64::from(text::caseless_hash(units)))
            as u32)
    }

    /// The operation `word_key`. Worked out only once.
    #[inline]
    pub fn word_key(&self) -> i64 {
        let Some(units) = self.as_str() else { return text::NO_WORD };
        remembered(self.text_head().map(|head| &head.word_key), || text::word_key(units) as u64) as i64
    }
}

#[inline]
fn remembered(memo: Option<&std::cell::Cell<u64>>, compute: impl FnOnce() -> u64) -> u64 {
    memo.map(std::cell::Cell::get).filter(|&known| known != 0).unwrap_or_else(|| {
        let fact = compute();
        memo.inspect(|memo| memo.set(fact));
        fact
    })
}

/// A clone is another reference to the same object. Only a record on native code's stack, which an extern may be lent,
/// is copied instead, so that no Rust code can hold it once its function has returned.
impl Clone for Value {
    #[inline]
    fn clone(&self) -> Value {
        if self.is_on_stack() {
            return self.copy_to_heap();
        }
        self.header().inspect(|header| header.count.set(header.count.get() + 1));
        Value(self.0, PhantomData)
    }
}

impl Drop for Value {
    #[inline]
    fn drop(&mut self) {
        if self.header().is_some_and(|header| header.count.replace(header.count.get() - 1) == 1) {
            // SAFETY: that was the last reference.
            unsafe { self.free() }
        }
    }
}

impl Default for Value {
    fn default() -> Value {
        Value::UNIT
    }
}

impl From<()> for Value {
    fn from((): ()) -> Value {
        Value::UNIT
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Value {
        Value(FALSE | u64::from(value), PhantomData)
    }
}

impl From<i64> for Value {
    #[inline]
    fn from(value: i64) -> Value {
        match Type::of_int(value) {
            Type::SMALL => Value(SMALL | (value as u64 & PAYLOAD), PhantomData),
            _ => Value::boxed(WIDE, WideObject::allocate(value, 0)),
        }
    }
}

impl From<f64> for Value {
    fn from(value: f64) -> Value {
        Value(if value.is_nan() { f64::NAN } else { value }.to_bits(), PhantomData)
    }
}

impl From<&[u16]> for Value {
    fn from(units: &[u16]) -> Value {
        Value::joined(units, &[])
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Value {
        text.encode_utf16().collect::<smallvec::SmallVec<[u16; 64]>>().as_slice().into()
    }
}

/// As `to_str` writes it, with U+FFFD for half a surrogate pair.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = cast::text_of(self);
        let units = text.as_str().unwrap_or_default();
        // Most printed lines are short and ASCII, and those need no allocation.
        let mut buffer = [0; 128];
        match buffer.get_mut(..units.len()) {
            Some(bytes) if units.iter().all(|&unit| unit < 0x80) => {
                bytes.iter_mut().zip(units).for_each(|(byte, &unit)| *byte = unit as u8);
                f.write_str(std::str::from_utf8(bytes).expect("ASCII is UTF-8"))
            }
            _ => f.write_str(&String::from_utf16_lossy(units)),
        }
    }
}
