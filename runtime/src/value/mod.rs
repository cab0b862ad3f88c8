//! A dynamically typed value, NaN-boxed in eight bytes as [`layout`] describes.
//!
//! Heap objects are reference counted. Cloning a value increments the count and dropping it decrements the count, as
//! with an `Rc`.
#![allow(unsafe_code)]

mod containers;
mod garbage;
mod items;
pub mod layout;
mod object;
mod strings;

use std::fmt;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;

pub use containers::{List, Record};
pub(crate) use containers::{Owner, is_any_list_borrowed};
pub(crate) use garbage::collect_cycles;
pub use garbage::prepare_collector;
use irtool_ir::{Const, Kinds, Symbols, Type};
use items::ListBody;
use layout::*;
use object::{Header, Object, RecordHead};

use crate::cast;

type ListObject = Object<ListBody, ()>;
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

    #[inline]
    fn boxed<T>(tag: u64, object: *mut T) -> Value {
        Value(tag | object.expose_provenance() as u64, PhantomData)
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
    #[inline]
    pub fn bits(&self) -> u64 {
        self.0
    }

    #[inline]
    pub(crate) fn into_bits(self) -> u64 {
        ManuallyDrop::new(self).0
    }

    /// # Safety
    /// `bits` is a valid box, and its reference is the caller's to give.
    #[inline]
    pub(crate) unsafe fn from_bits(bits: u64) -> Value {
        Value(bits, PhantomData)
    }

    #[inline]
    fn tag(&self) -> u64 {
        self.0 & !PAYLOAD
    }

    #[inline]
    fn pointer<T>(&self) -> *mut T {
        std::ptr::with_exposed_provenance_mut((self.0 & PAYLOAD) as usize)
    }

    #[inline]
    pub fn is_on_heap(&self) -> bool {
        self.0 >= TEXT
    }

    /// Whether anything else holds this value's object.
    #[inline]
    pub fn is_shared(&self) -> bool {
        self.header().is_some_and(|header| header.count.get() > 1)
    }

    #[inline]
    fn header(&self) -> Option<&Header> {
        // SAFETY: every object starts with a header, and `self` keeps this one alive.
        self.is_on_heap().then(|| unsafe { &*self.pointer() })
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

    #[inline]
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
    pub fn as_list(&self) -> Option<List<'_>> {
        (self.tag() == LIST).then_some(List(self))
    }

    #[inline]
    pub fn as_record(&self) -> Option<Record<'_>> {
        (self.tag() == RECORD).then_some(Record(self))
    }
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
    #[inline]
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
    #[inline]
    fn from(value: f64) -> Value {
        Value(if value.is_nan() { f64::NAN } else { value }.to_bits(), PhantomData)
    }
}

impl From<&[u16]> for Value {
    #[inline]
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
