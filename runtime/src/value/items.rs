//! The storage of a list: a contiguous array with room at both ends.
//!
//! Adding or removing an item at either end takes amortised constant time, and elsewhere it moves the shorter part.
//! A ring buffer would do that too, but native code would then have to wrap each index.

use std::any::Any;
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ptr;

use super::Value;

/// The fixed part of a list object.
#[repr(C)]
pub(super) struct ListBody {
    pub storage: ListHead,
    /// None unless the list may carry a memo, and has none out on loan. A list that has no memo yet holds `()`.
    pub memo: Cell<Option<Box<Box<dyn Any>>>>,
}

/// A `Vec<Value>` whose first `front` slots are empty, with its fields in an order that native code can rely on.
#[repr(C)]
pub(super) struct ListHead {
    /// The first item.
    pub items: *mut Value,
    pub length: usize,
    /// The number of slots from `items` to the end of the allocation.
    pub capacity: usize,
    /// The number of empty slots before `items`.
    front: usize,
}

impl From<Vec<Value>> for ListHead {
    #[inline]
    fn from(items: Vec<Value>) -> ListHead {
        let mut items = ManuallyDrop::new(items);
        ListHead { items: items.as_mut_ptr(), length: items.len(), capacity: items.capacity(), front: 0 }
    }
}

impl ListHead {
    #[inline]
    pub fn as_slice(&self) -> *mut [Value] {
        ptr::slice_from_raw_parts_mut(self.items, self.length)
    }

    /// The size of the allocation, in bytes.
    #[inline]
    pub fn bytes(&self) -> usize {
        size_of::<Value>() * (self.front + self.capacity)
    }

    /// Returns the items, and leaves the list empty.
    #[inline]
    pub fn take(&mut self) -> Vec<Value> {
        if self.front > 0 {
            self.slide_to(0);
        }
        let old = std::mem::replace(self, Vec::new().into());
        // SAFETY: the parts came from a Vec, the items are at its start again, and nothing else owns them now.
        unsafe { Vec::from_raw_parts(old.items, old.length, old.capacity) }
    }

    /// Moves the items within the allocation, so that `front` slots are empty before them.
    #[cold]
    fn slide_to(&mut self, front: usize) {
        let slots = self.front + self.capacity;
        assert!(front + self.length <= slots);
        // SAFETY: both the old and the new places are within the allocation.
        unsafe {
            let items = self.items.sub(self.front).add(front);
            items.copy_from(self.items, self.length);
            *self = ListHead { items, length: self.length, capacity: slots - front, front };
        }
    }

    /// Whether an insertion at this index moves the items before it, and not those after it.
    #[inline]
    fn is_near_front(&self, index: usize) -> bool {
        index < self.length / 2
    }

    #[inline]
    pub fn has_room_at(&self, index: usize) -> bool {
        if self.is_near_front(index) { self.front > 0 } else { self.length < self.capacity }
    }

    /// How many slots [`ListHead::make_room_at`] leaves the allocation with, at the least.
    fn slots_wanted(&self) -> usize {
        let slots = self.front + self.capacity;
        let is_roomy = slots >= self.length + self.length / 2 + 2;
        if is_roomy { slots } else { (2 * self.length).max(4) }
    }

    /// How many more bytes [`ListHead::make_room_at`] needs.
    pub fn growth(&self) -> usize {
        size_of::<Value>() * self.slots_wanted() - self.bytes()
    }

    /// Makes room for a number of insertions that is in proportion to the length. A list that has never used its front
    /// gets no room there.
    pub fn make_room_at(&mut self, index: usize) {
        let uses_front = self.front > 0 || self.is_near_front(index);
        let spare = self.slots_wanted() - self.length;
        let mut items = self.take();
        items.reserve_exact(spare);
        *self = items.into();
        if uses_front {
            self.slide_to(spare / 2);
        }
    }

    /// Panics unless the index is at most the length, and there is room for the item.
    #[inline]
    pub fn insert(&mut self, index: usize, item: Value) {
        assert!(index <= self.length && self.has_room_at(index));
        // SAFETY: the slot before the first item or after the last is free, whichever is used.
        unsafe {
            if self.is_near_front(index) {
                self.items = self.items.sub(1);
                self.front -= 1;
                self.capacity += 1;
                shift(self.items.add(1), self.items, index);
            } else {
                shift(self.items.add(index), self.items.add(index + 1), self.length - index);
            }
            self.items.add(index).write(item);
        }
        self.length += 1;
    }

    #[inline]
    pub fn remove(&mut self, index: usize) -> Option<Value> {
        if index >= self.length {
            return None;
        }
        // SAFETY: the item exists, and its slot is filled or given up before anything else can read it.
        unsafe {
            let item = self.items.add(index).read();
            if self.is_near_front(index) {
                shift(self.items, self.items.add(1), index);
                self.items = self.items.add(1);
                self.front += 1;
                self.capacity -= 1;
            } else {
                shift(self.items.add(index + 1), self.items.add(index), self.length - index - 1);
            }
            self.length -= 1;
            Some(item)
        }
    }
}

/// As [`ptr::copy`], but it calls nothing to move no items.
///
/// # Safety
/// As for [`ptr::copy`].
#[inline]
unsafe fn shift(from: *const Value, to: *mut Value, count: usize) {
    if count > 0 {
        // SAFETY: by the caller's promise.
        unsafe { to.copy_from(from, count) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns whether the items had to be moved to make room.
    fn insert(head: &mut ListHead, index: usize, number: i64) -> bool {
        let is_full = !head.has_room_at(index);
        if is_full {
            head.make_room_at(index);
        }
        head.insert(index, number.into());
        is_full
    }

    #[test]
    fn a_list_acts_as_a_vector_does() {
        let mut random = fastrand::Rng::with_seed(11);
        let mut head = ListHead::from(Vec::new());
        let mut model: Vec<i64> = Vec::new();
        for step in 0..40_000 {
            let index = [0, model.len(), random.usize(..=model.len())][random.usize(..3)];
            let is_growing = step / 500 % 2 == 0;
            if (random.usize(..4) > 0) == is_growing {
                insert(&mut head, index, step);
                model.insert(index, step);
            } else {
                let expected = (index < model.len()).then(|| model.remove(index));
                assert_eq!(head.remove(index).and_then(|item| item.as_int()), expected);
            }
            // SAFETY: nothing changes the list meanwhile.
            assert!(unsafe { &*head.as_slice() }.iter().filter_map(Value::as_int).eq(model.iter().copied()));
        }
        assert_eq!(head.take().len(), model.len());
    }

    #[test]
    fn a_queue_in_either_direction_is_seldom_moved_and_stays_small() {
        for (added_at, removed_at) in [(1000, 0), (0, 1000)] {
            let mut head = ListHead::from(vec![Value::UNIT; 1000]);
            let mut moves = 0;
            for step in 0..100_000 {
                moves += usize::from(insert(&mut head, added_at, step));
                head.remove(removed_at);
            }
            assert!(moves <= 100_000 / 250, "{moves}");
            assert!(head.take().capacity() <= 2000);
        }
    }
}
