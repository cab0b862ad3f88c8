//! The heap. It allocates and counts this thread's objects, enforces a run's memory limit, and decides when the cycle
//! collector runs.
//!
//! While a program runs, the memory of a small object that is freed goes on a free list for its size class. Native code
//! allocates records from those lists inline. A block on a list still counts towards the heap's size, so neither step
//! updates that count. The lists are emptied whenever the size is checked against the limit.
#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::mem::offset_of;
use std::ptr;

use crate::Trap;
use crate::value::collect_cycles;

/// The most bytes of objects that a run may hold, unless it is told otherwise.
pub const DEFAULT_LIMIT: usize = 2 << 30;

/// The heap may grow by this much between two looks, however small it is.
const LEAST_GROWTH: usize = 256 << 10;

/// How many objects this thread has made and freed.
#[derive(Clone, Copy, Debug)]
pub struct HeapCounts {
    pub made: u64,
    pub freed: u64,
}

/// What the run under way may hold, beside what the thread held before it.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    pub before: usize,
    pub limit: usize,
}

/// The size of each block is a multiple of this.
const GRAIN: usize = 16;
/// The number of size classes. A larger object goes straight to the allocator.
const CLASSES: usize = 17;

#[repr(C)]
struct Heap {
    made: Cell<u64>,
    freed: Cell<u64>,
    bytes: Cell<usize>,
    next_look: Cell<usize>,
    budget: Cell<Option<Budget>>,
    /// For each size class, the first free block or null. A free block starts with the address of the next.
    free_lists: [Cell<*mut u8>; CLASSES],
}

thread_local! {
    static HEAP: Heap = const {
        Heap {
            made: Cell::new(0),
            freed: Cell::new(0),
            bytes: Cell::new(0),
            next_look: Cell::new(0),
            budget: Cell::new(None),
            free_lists: [const { Cell::new(ptr::null_mut()) }; CLASSES],
        }
    };
}

/// The offset of the count of objects made, from [the heap's address](crate::store::HEAP).
pub const MADE: i32 = offset_of!(Heap, made) as i32;

/// The offset of the free list for objects of this size, if there is one.
pub fn free_list(bytes: usize) -> Option<i32> {
    let class = bytes.div_ceil(GRAIN);
    (class < CLASSES).then(|| (offset_of!(Heap, free_lists) + class * size_of::<*mut u8>()) as i32)
}

/// The address of this thread's heap.
pub(crate) fn address() -> usize {
    HEAP.with(|heap| ptr::from_ref(heap).expose_provenance())
}

#[inline]
fn layout(class: usize) -> Layout {
    // SAFETY: the alignment is a power of two, and each size is that of an object within a limit.
    unsafe { Layout::from_size_align_unchecked(class * GRAIN, align_of::<u64>()) }
}

/// Memory for one object, which is not empty.
#[inline]
pub(crate) fn allocate(bytes: usize) -> *mut u8 {
    let class = bytes.div_ceil(GRAIN);
    HEAP.with(|heap| {
        heap.made.update(|made| made + 1);
        let Some(list) = heap.free_lists.get(class).filter(|list| !list.get().is_null()) else {
            return allocate_new(class);
        };
        // SAFETY: a free block starts with the address of the next.
        list.replace(unsafe { list.get().cast::<*mut u8>().read() })
    })
}

#[inline(never)]
fn allocate_new(class: usize) -> *mut u8 {
    note_resized(0, layout(class).size());
    // SAFETY: no object is empty.
    let block = unsafe { alloc::alloc(layout(class)) };
    if block.is_null() { alloc::handle_alloc_error(layout(class)) } else { block }
}

/// # Safety
/// The block is from [`allocate`] with the same size, and nothing refers to it.
#[inline]
pub(crate) unsafe fn deallocate(block: *mut u8, bytes: usize) {
    let class = bytes.div_ceil(GRAIN);
    HEAP.with(|heap| {
        heap.freed.update(|freed| freed + 1);
        // SAFETY: by the caller's promise.
        unsafe {
            match heap.free_lists.get(class).filter(|_| heap.budget.get().is_some()) {
                Some(list) => block.cast::<*mut u8>().write(list.replace(block)),
                None => give_back(block, class),
            }
        }
    });
}

/// # Safety
/// The block is of this size class, and nothing refers to it.
#[inline(never)]
unsafe fn give_back(block: *mut u8, class: usize) {
    note_resized(layout(class).size(), 0);
    // SAFETY: by the caller's promise.
    unsafe { alloc::dealloc(block, layout(class)) }
}

fn empty_free_lists() {
    for class in 0..CLASSES {
        let mut block = HEAP.with(|heap| heap.free_lists[class].replace(ptr::null_mut()));
        while !block.is_null() {
            // SAFETY: a free block starts with the address of the next, and is on no other list.
            unsafe {
                let next = block.cast::<*mut u8>().read();
                give_back(std::mem::replace(&mut block, next), class);
            }
        }
    }
}

impl HeapCounts {
    pub fn now() -> HeapCounts {
        HEAP.with(|heap| HeapCounts { made: heap.made.get(), freed: heap.freed.get() })
    }

    pub fn live(self) -> u64 {
        self.made - self.freed
    }
}

#[inline]
pub(crate) fn note_resized(old: usize, new: usize) {
    HEAP.with(|heap| heap.bytes.update(|bytes| bytes + new - old));
}

/// The size of this thread's objects.
pub(crate) fn bytes() -> usize {
    empty_free_lists();
    HEAP.with(|heap| heap.bytes.get())
}

/// Gives the one that it replaces.
pub(crate) fn set_budget(budget: Option<Budget>) -> Option<Budget> {
    empty_free_lists();
    HEAP.with(|heap| {
        heap.next_look.update(|next| next.min(budget.map_or(usize::MAX, Budget::end)));
        heap.budget.replace(budget)
    })
}

impl Budget {
    fn end(self) -> usize {
        self.before.saturating_add(self.limit)
    }
}

/// Traps unless there is room for so many more bytes. It may free cycles, so every record must have all its fields.
#[inline]
pub fn reserve(more: usize) -> Result<(), Trap> {
    if HEAP.with(|heap| heap.bytes.get() + more <= heap.next_look.get()) { Ok(()) } else { look(more) }
}

/// A look takes time in proportion to the heap, so the next is when that has doubled, or is at its limit.
#[cold]
fn look(more: usize) -> Result<(), Trap> {
    collect_cycles();
    // One cycle may hold another through what is not watched.
    while HEAP.with(|heap| heap.budget.get()).is_some_and(|budget| bytes() + more > budget.end())
        && collect_cycles() > 0
    {}
    let (wanted, budget) = (bytes() + more, HEAP.with(|heap| heap.budget.get()));
    if let Some(Budget { limit, .. }) = budget.filter(|budget| wanted > budget.end()) {
        return Err(Trap::over_memory_limit(limit));
    }
    let latest = budget.map_or(usize::MAX, Budget::end).max(wanted + wanted / 16);
    HEAP.with(|heap| heap.next_look.set((2 * wanted + LEAST_GROWTH).min(latest)));
    Ok(())
}
