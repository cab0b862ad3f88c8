//! The memory of a reference-counted object. One allocation holds a common header, a fixed part that depends on the
//! object's kind (its head), and an array.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ptr;

use super::Value;
use crate::heap;

#[repr(C)]
pub(super) struct Header {
    pub count: Cell<usize>,
    /// How much of the tail is in use. A list or record has its [`Owner`](super::Owner) in the upper half.
    pub length: Cell<usize>,
    /// For a list or record, which never grows in place, this says instead whether it is watched or on the stack.
    pub capacity: Cell<usize>,
}

#[repr(C)]
pub(super) struct Object<Head, Item> {
    pub header: Header,
    pub head: Head,
    pub tail: [Item; 0],
}

/// Facts about a text that are worked out on first use. Each is 0 until then.
#[derive(Default)]
#[repr(C)]
pub(super) struct TextHead {
    pub word_key: Cell<u64>,
    /// Both of these have every bit flipped.
    pub number: Cell<u64>,
    pub caseless_hash: Cell<u64>,
}

/// The index of the record's shape.
pub(super) type RecordHead = u64;

/// The parts of a `Vec<Value>`, in an order that native code can rely on.
#[repr(C)]
pub(super) struct ListHead {
    pub items: *mut Value,
    pub length: usize,
    pub capacity: usize,
}

impl From<Vec<Value>> for ListHead {
    fn from(items: Vec<Value>) -> ListHead {
        let mut items = ManuallyDrop::new(items);
        ListHead { items: items.as_mut_ptr(), length: items.len(), capacity: items.capacity() }
    }
}

impl ListHead {
    pub fn as_slice(&self) -> *mut [Value] {
        ptr::slice_from_raw_parts_mut(self.items, self.length)
    }

    /// Leaves the list empty.
    pub fn take(&mut self) -> Vec<Value> {
        let old = ManuallyDrop::new(std::mem::replace(self, Vec::new().into()));
        // SAFETY: the parts came from a Vec, and nothing else owns them now.
        unsafe { Vec::from_raw_parts(old.items, old.length, old.capacity) }
    }
}

impl<Head, Item> Object<Head, Item> {
    #[inline]
    fn layout(capacity: usize) -> Layout {
        let size = size_of::<Self>() + size_of::<Item>() * capacity;
        // SAFETY: the alignment is a type's, and each capacity is of items that are in memory or within a limit.
        unsafe { Layout::from_size_align_unchecked(size, align_of::<Self>()) }
    }

    /// An object with one reference and an empty tail.
    #[inline]
    pub fn allocate(head: Head, capacity: usize) -> *mut Self {
        let layout = Self::layout(capacity);
        heap::note_made(layout.size());
        // SAFETY: the layout is not empty, and has room for `Self`.
        unsafe {
            let object = alloc::alloc(layout).cast::<Self>();
            if object.is_null() {
                alloc::handle_alloc_error(layout);
            }
            object.write(Object {
                header: Header { count: Cell::new(1), length: Cell::new(0), capacity: Cell::new(capacity) },
                head,
                tail: [],
            });
            object
        }
    }

    /// # Safety
    /// `object` is alive.
    pub unsafe fn tail(object: *mut Self) -> *mut [Item] {
        // SAFETY: by the caller's promise.
        unsafe {
            ptr::slice_from_raw_parts_mut(
                (&raw mut (*object).tail).cast(),
                (*object).header.length.get() as u32 as usize,
            )
        }
    }

    /// Adds to the tail. The object moves if it runs out of room.
    ///
    /// # Safety
    /// `object` is alive, and nothing else refers to it.
    #[inline(always)]
    pub unsafe fn extend(mut object: *mut Self, items: impl ExactSizeIterator<Item = Item>) -> *mut Self {
        // SAFETY: by the caller's promise, and no more items are written than there is room for.
        unsafe {
            let (length, capacity) = ((*object).header.length.get(), (*object).header.capacity.get());
            let added = items.len();
            if length + added > capacity {
                let larger = Self::layout(2 * (length + added));
                object = alloc::realloc(object.cast(), Self::layout(capacity), larger.size()).cast();
                if object.is_null() {
                    alloc::handle_alloc_error(larger);
                }
                (*object).header.capacity.set(2 * (length + added));
                heap::note_resized(Self::layout(capacity).size(), larger.size());
            }
            let end = Self::tail(object).cast::<Item>().add(length);
            let written = (0..added).zip(items).map(|(index, item)| end.add(index).write(item)).count();
            (*object).header.length.set(length + written);
            object
        }
    }

    /// Drops neither the head nor the tail.
    ///
    /// # Safety
    /// `object` is alive, has room for `capacity` items, and nothing refers to it.
    #[inline]
    pub unsafe fn deallocate(object: *mut Self, capacity: usize) {
        heap::note_freed(Self::layout(capacity).size());
        // SAFETY: by the caller's promise.
        unsafe { alloc::dealloc(object.cast(), Self::layout(capacity)) }
    }
}
