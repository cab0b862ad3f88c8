//! Heap accounting. It counts this thread's objects and their bytes, enforces a run's memory limit, and decides when
//! the cycle collector runs.

use std::cell::Cell;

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

struct Heap {
    made: Cell<u64>,
    freed: Cell<u64>,
    bytes: Cell<usize>,
    next_look: Cell<usize>,
    budget: Cell<Option<Budget>>,
}

thread_local! {
    static HEAP: Heap = const {
        Heap { made: Cell::new(0), freed: Cell::new(0), bytes: Cell::new(0), next_look: Cell::new(0), budget: Cell::new(None) }
    };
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
pub(crate) fn note_made(bytes: usize) {
    HEAP.with(|heap| heap.made.update(|made| made + 1));
    note_resized(0, bytes);
}

#[inline]
pub(crate) fn note_freed(bytes: usize) {
    HEAP.with(|heap| heap.freed.update(|freed| freed + 1));
    note_resized(bytes, 0);
}

#[inline]
pub(crate) fn note_resized(old: usize, new: usize) {
    HEAP.with(|heap| heap.bytes.update(|bytes| bytes + new - old));
}

#[inline]
pub(crate) fn bytes() -> usize {
    HEAP.with(|heap| heap.bytes.get())
}

/// Gives the one that it replaces.
pub(crate) fn set_budget(budget: Option<Budget>) -> Option<Budget> {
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
        let limit = bytesize::ByteSize(limit as u64);
        return Err(Trap::exhausted(format!("the program needs more memory than the limit of {limit}")));
    }
    let latest = budget.map_or(usize::MAX, Budget::end).max(wanted + wanted / 16);
    HEAP.with(|heap| heap.next_look.set((2 * wanted + LEAST_GROWTH).min(latest)));
    Ok(())
}
