//! The memory of a reference-counted object. One allocation holds a common header, a fixed part that depends on the
//! object's kind (its head), and an array.

use std::cell::Cell;
use std::ptr;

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

/// The index of the record's shape.
pub(super) type RecordHead = u64;

impl<Head, Item> Object<Head, Item> {
    #[inline]
    fn bytes(capacity: usize) -> usize {
        size_of::<Self>() + size_of::<Item>() * capacity
    }

    /// An object with one reference and an empty tail.
    #[inline]
    pub fn allocate(head: Head, capacity: usize) -> *mut Self {
        let object = heap::allocate(Self::bytes(capacity)).cast::<Self>();
        // SAFETY: the block has room for `Self`, and is aligned for words.
        unsafe {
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

    /// Drops neither the head nor the tail.
    ///
    /// # Safety
    /// `object` is alive, has room for `capacity` items, and nothing refers to it.
    #[inline]
    pub unsafe fn deallocate(object: *mut Self, capacity: usize) {
        // SAFETY: by the caller's promise.
        unsafe { heap::deallocate(object.cast(), Self::bytes(capacity)) }
    }
}
