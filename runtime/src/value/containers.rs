//! Lists and records. Any code may read them, but only this crate may change them, because compiled code relies on the
//! types of their contents.

use std::any::Any;
use std::cell::Cell;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use cranelift_entity::EntityRef;
use irtool_ir::ShapeId;
use rustc_hash::FxHashMap;

use super::items::{ListBody, ListHead};
use super::layout::{LIST, ON_STACK, RECORD, UNWATCHED};
use super::{ListObject, RecordObject, Value};
use crate::{Trap, heap};

/// The machine that a list or record belongs to, and for a list whether it is open.
///
/// A list is *open* if the passes have had to assume that the host puts anything in it. The items of any other may be
/// claimed to have a narrower type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Owner(u32);

impl Owner {
    /// Of a list that the host has made and not yet given to a machine, and of a record on the stack or its copy.
    pub const NOBODY: Owner = Owner(0);
    const OPEN: u32 = 1;

    /// None once they have all been used, since objects may outlive their machine.
    pub fn unique() -> Option<Owner> {
        static NEXT: AtomicU32 = AtomicU32::new(2);
        NEXT.fetch_update(Relaxed, Relaxed, |next| next.checked_add(2)).ok().map(Owner)
    }

    pub fn open(self) -> Owner {
        Owner(self.0 | Owner::OPEN)
    }

    pub fn machine(self) -> Owner {
        Owner(self.0 & !Owner::OPEN)
    }

    pub fn with_length(self, length: usize) -> usize {
        (self.0 as usize) << u32::BITS | length as u32 as usize
    }
}

thread_local! {
    /// How many calls of [`List::with`] are under way.
    static BORROWS: Cell<usize> = const { Cell::new(0) };
}

/// While this holds, no list may change.
#[inline]
pub(crate) fn is_any_list_borrowed() -> bool {
    BORROWS.get() > 0
}

impl Value {
    /// A list that belongs to the first machine that it is given to.
    pub fn list(items: Vec<Value>) -> Value {
        heap::note_resized(0, size_of::<Value>() * items.capacity());
        Value::boxed(LIST, ListObject::allocate(ListBody { storage: items.into(), memo: Cell::new(None) }, 0))
    }

    pub(crate) fn record(owner: Owner, shape: ShapeId, fields: impl ExactSizeIterator<Item = Value>) -> Value {
        let object = RecordObject::allocate(shape.index() as u64, fields.len());
        // SAFETY: the object is new, and no more fields are written than it has room for.
        unsafe {
            let slots = RecordObject::tail(object).cast::<Value>();
            let written = (0..fields.len()).zip(fields).map(|(index, field)| slots.add(index).write(field)).count();
            (*object).header.length.set(owner.with_length(written));
            (*object).header.capacity.set(UNWATCHED);
        }
        Value::boxed(RECORD, object)
    }

    /// # Safety
    /// Each field is written, without reading it, before the record is used or dropped.
    #[inline]
    pub(crate) unsafe fn blank_record(owner: Owner, shape: ShapeId, fields: usize) -> Value {
        let object = RecordObject::allocate(shape.index() as u64, fields);
        // SAFETY: the object is new, and has that much room.
        let header = unsafe { &(*object).header };
        header.length.set(owner.with_length(fields));
        header.capacity.set(UNWATCHED);
        Value::boxed(RECORD, object)
    }

    /// None for anything but a list or record.
    #[inline]
    pub(crate) fn owner(&self) -> Option<Owner> {
        self.container().map(|header| Owner((header.length.get() >> u32::BITS) as u32))
    }

    #[inline]
    pub(crate) fn set_owner(&self, owner: Owner) {
        self.container().inspect(|header| header.length.update(|length| owner.with_length(length)));
    }

    #[inline]
    pub(super) fn is_on_stack(&self) -> bool {
        self.tag() == RECORD && self.header().is_some_and(|header| header.capacity.get() as u64 == ON_STACK)
    }

    /// Copies this record, and all on the stack that it holds. No object on the heap points to the stack.
    #[cold]
    pub(super) fn copy_to_heap(&self) -> Value {
        let mut copies: FxHashMap<u64, Value> = FxHashMap::default();
        let mut copy_of = |original: &Value, pending: &mut Vec<_>| {
            let make_blank = || {
                let fields = std::iter::repeat_n(Value::UNIT, original.contents().len());
                let copy = Value::record(Owner::NOBODY, Record(original).shape(), fields);
                pending.push((original.contents(), copy.clone()));
                copy
            };
            copies.entry(original.0).or_insert_with(make_blank).clone()
        };
        let mut pending = Vec::new();
        let root = copy_of(self, &mut pending);
        while let Some((fields, copy)) = pending.pop() {
            // SAFETY: `self` keeps each original alive, and nothing runs meanwhile.
            for (index, field) in unsafe { &*fields }.iter().enumerate() {
                let field = if field.is_on_stack() { copy_of(field, &mut pending) } else { field.clone() };
                Record(&copy).replace(index, field);
            }
        }
        root
    }
}

/// To change a list, see [`Store::splice`](crate::Store::splice).
#[derive(Clone, Copy)]
pub struct List<'a>(pub(super) &'a Value);

impl<'a> List<'a> {
    pub(crate) fn value(self) -> &'a Value {
        self.0
    }

    #[inline]
    pub fn len(self) -> usize {
        self.0.contents().len()
    }

    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// Lends the items. Meanwhile this thread can neither run a program nor change a list.
    ///
    /// A list among the items that is to be changed or given to a program must be taken with [`List::get`].
    #[inline]
    pub fn with<R>(self, work: impl FnOnce(&[Value]) -> R) -> R {
        BORROWS.set(BORROWS.get() + 1);
        scopeguard::defer!(BORROWS.set(BORROWS.get() - 1));
        // SAFETY: the list is alive, and whatever could change it first asks `is_any_list_borrowed`.
        work(unsafe { &*self.0.contents() })
    }

    /// Lends the items with the list's *memo*, in which an extern can keep what it has derived from them, such as an
    /// index. The memo starts as `M::default()`, and starts again whenever the list changes other than by appending.
    ///
    /// Only a list that a global or a field starts with has a memo, and only if the module never replaces or removes
    /// one of its items. A memo must not hold values, and does not count towards the memory limit.
    #[inline]
    pub fn with_memo<M: Any + Default, R>(self, work: impl FnOnce(&[Value], Option<&mut M>) -> R) -> R {
        let Some(mut memo) = self.memo().take() else { return self.with(|items| work(items, None)) };
        let known = match memo.downcast_mut() {
            Some(known) => Some(known),
            None => {
                *memo = Box::new(M::default());
                memo.downcast_mut()
            }
        };
        let result = self.with(|items| work(items, known));
        self.memo().set(Some(memo));
        result
    }

    #[inline]
    fn memo(self) -> &'a Cell<Option<Box<Box<dyn Any>>>> {
        // SAFETY: the object is a live list, and nothing takes a unique reference to this field.
        unsafe { &(*self.0.pointer::<ListObject>()).head.memo }
    }

    pub(crate) fn allow_memo(self) {
        self.memo().set(Some(Box::new(Box::new(()))));
    }

    #[inline]
    fn discard_memo(self) {
        if let Some(mut memo) = self.memo().take() {
            *memo = Box::new(());
            self.memo().set(Some(memo));
        }
    }

    pub fn get(self, index: usize) -> Option<Value> {
        let item = self.with(|items| items.get(index).cloned())?;
        // The lists in an open list are open too.
        if item.as_list().is_some() && self.0.owner() == item.owner().map(Owner::open) {
            self.0.owner().inspect(|&open| item.set_owner(open));
        }
        Some(item)
    }

    pub fn to_vec(self) -> Vec<Value> {
        (0..self.len()).filter_map(|index| self.get(index)).collect()
    }

    /// Lends the storage to be changed. `work` must not reach this list in any other way.
    ///
    /// Every way into this crate that leads here has seen that no list is borrowed.
    #[inline]
    fn with_head<R>(self, work: impl FnOnce(&mut ListHead) -> R) -> R {
        debug_assert!(!is_any_list_borrowed());
        // SAFETY: the object is a live list, and nothing else refers into it meanwhile.
        work(unsafe { &mut (*self.0.pointer::<ListObject>()).head.storage })
    }

    /// Inserts an item at an index that is at most the length.
    #[inline]
    pub(crate) fn insert(self, index: usize, item: Value) -> Result<(), Trap> {
        if !self.with_head(|head| head.has_room_at(index)) {
            self.make_room_at(index)?;
        }
        if index < self.len() {
            self.discard_memo();
        }
        self.with_head(|head| head.insert(index, item));
        Ok(())
    }

    #[inline(never)]
    fn make_room_at(self, index: usize) -> Result<(), Trap> {
        heap::reserve(self.with_head(|head| head.growth()))?;
        self.with_head(|head| {
            let bytes = head.bytes();
            head.make_room_at(index);
            heap::note_resized(bytes, head.bytes());
        });
        Ok(())
    }

    /// Returns the item, or None if there is none at the index.
    #[inline]
    pub(crate) fn remove(self, index: usize) -> Option<Value> {
        self.with_head(|head| head.remove(index))
    }

    /// Returns the old item, or None if there is none at the index.
    #[inline]
    pub(crate) fn replace(self, index: usize, item: Value) -> Option<Value> {
        // SAFETY: the slice is the list's items, and it is used only within `with_head`.
        self.with_head(|head| Some(std::mem::replace(unsafe { &mut *head.as_slice() }.get_mut(index)?, item)))
    }

    /// Lends the items to be changed in any way. Meanwhile the list looks empty to anything else.
    #[inline]
    pub(crate) fn edit<R>(self, work: impl FnOnce(&mut Vec<Value>) -> R) -> R {
        self.discard_memo();
        let mut items = self.with_head(ListHead::take);
        let old_bytes = size_of::<Value>() * items.capacity();
        let result = work(&mut items);
        let new_bytes = size_of::<Value>() * items.capacity();
        let mut meanwhile = self.with_head(|head| std::mem::replace(head, items.into()));
        if (old_bytes, meanwhile.bytes()) != (new_bytes, 0) {
            heap::note_resized(old_bytes + meanwhile.bytes(), new_bytes);
            drop(meanwhile.take());
        }
        result
    }
}

/// To change a record, see [`Store::set_field`](crate::Store::set_field).
#[derive(Clone, Copy)]
pub struct Record<'a>(pub(super) &'a Value);

impl<'a> Record<'a> {
    pub(crate) fn value(self) -> &'a Value {
        self.0
    }

    pub fn shape(self) -> ShapeId {
        // SAFETY: the object is a live record.
        ShapeId::new(unsafe { (*self.0.pointer::<RecordObject>()).head } as usize)
    }

    fn with<R>(self, work: impl FnOnce(&mut [Value]) -> R) -> R {
        // SAFETY: the object is a live record, and no caller's `work` reaches its fields in another way.
        work(unsafe { &mut *RecordObject::tail(self.0.pointer()) })
    }

    /// The field at an index within its shape. A list that is to be changed or given to a program must be taken with
    /// [`Store::field`](crate::Store::field).
    pub fn get(self, index: usize) -> Value {
        self.with(|fields| fields[index].clone())
    }

    /// Gives the old value.
    #[inline]
    pub(crate) fn replace(self, index: usize, value: Value) -> Value {
        self.with(|fields| std::mem::replace(&mut fields[index], value))
    }
}
