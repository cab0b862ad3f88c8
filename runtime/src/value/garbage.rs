//! Frees objects. Reference counting frees most, and a cycle collector frees the rest by trial deletion, as in CPython.
//!
//! The collector tracks, or *watches*, the lists and records that can become part of a cycle. If a watched object has
//! more references than other watched objects hold, something else holds it, so it and all that it reaches are live. The
//! remaining objects are garbage. The collector therefore needs no roots, and adds no cost to a release.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use super::layout::{LIST, ON_STACK, RECORD, TEXT, UNWATCHED, WIDE};
use super::object::Header;
use super::{ListObject, RecordObject, Value, WideObject};
use crate::heap;

thread_local! {
    /// These hold no references.
    static WATCHED: RefCell<Vec<ManuallyDrop<Value>>> = const { RefCell::new(Vec::new()) };
}

impl Value {
    #[inline]
    fn is_container(&self) -> bool {
        matches!(self.tag(), LIST | RECORD)
    }

    fn alias(&self) -> ManuallyDrop<Value> {
        ManuallyDrop::new(Value(self.0, self.1))
    }

    /// The header of a list or record.
    #[inline]
    pub(super) fn container(&self) -> Option<&Header> {
        self.header().filter(|_| self.is_container())
    }

    fn index_if_watched(&self) -> Option<usize> {
        let mark = self.container()?.capacity.get();
        (mark != UNWATCHED && mark as u64 != ON_STACK).then(|| mark - 1)
    }

    /// Lets a list or record be freed even if it comes to hold itself.
    #[inline(never)]
    pub(crate) fn watch(&self) {
        if let Some(header) = self.container().filter(|header| header.capacity.get() == UNWATCHED) {
            WATCHED.with_borrow_mut(|watched| {
                watched.push(self.alias());
                header.capacity.set(watched.len());
            });
        }
    }

    #[inline(never)]
    fn unwatch(index: usize) {
        // The list is gone only if the thread is ending.
        let _ = WATCHED.try_with(|watched| {
            let mut watched = watched.borrow_mut();
            let _alias = watched.swap_remove(index);
            watched.get(index).and_then(|moved| moved.container()).inspect(|header| header.capacity.set(index + 1));
        });
    }

    /// The items of a list, or the fields of a record. They stay where they are only while nothing changes it.
    #[inline]
    pub(super) fn contents(&self) -> *mut [Value] {
        // SAFETY: the tag says what the object is, and the caller has it as a list or record.
        unsafe {
            match self.tag() {
                LIST => (*self.pointer::<ListObject>()).head.storage.as_slice(),
                _ => RecordObject::tail(self.pointer()),
            }
        }
    }

    /// # Safety
    /// The last reference to this value's object has just been given up.
    #[inline(never)]
    pub(crate) unsafe fn free(&self) {
        // SAFETY: by the caller's promise.
        unsafe { self.free_inline() }
    }

    /// # Safety
    /// As for [`Value::free`].
    #[inline(always)]
    pub(crate) unsafe fn free_inline(&self) {
        // SAFETY: by the caller's promise, and the tag says what the object is.
        unsafe {
            match self.tag() {
                TEXT => self.free_text(),
                WIDE => WideObject::deallocate(self.pointer(), 0),
                _ => self.free_container(),
            }
        }
    }

    /// Needs no stack for what the list or record holds, however deep that goes.
    ///
    /// # Safety
    /// As for [`Value::free`].
    #[inline(never)]
    unsafe fn free_container(&self) {
        // The dead lists and records that are still to be emptied, each with the next in the place of its count.
        let mut waiting = self.0 as usize;
        // SAFETY: nothing refers to what is dead, so each reference that it holds is given up once.
        unsafe {
            (*self.pointer::<Header>()).count.set(0);
            while waiting != 0 {
                let dead = ManuallyDrop::new(Value::from_bits(waiting as u64));
                let Header { count, capacity, .. } = &*dead.pointer::<Header>();
                let (contents, mark) = (&*dead.contents(), capacity.get());
                waiting = count.get();
                for held in contents {
                    let Some(Header { count, .. }) = held.header() else { continue };
                    match count.replace(count.get() - 1) {
                        1 if held.is_container() => count.set(std::mem::replace(&mut waiting, held.0 as usize)),
                        1 => held.free(),
                        _ => {}
                    }
                }
                match mark {
                    UNWATCHED => {}
                    _ if mark as u64 == ON_STACK => continue,
                    _ => Value::unwatch(mark - 1),
                }
                if dead.tag() == RECORD {
                    RecordObject::deallocate(dead.pointer(), contents.len());
                } else {
                    let body = &mut (*dead.pointer::<ListObject>()).head;
                    body.memo.take();
                    let mut items = body.storage.take();
                    heap::note_resized(size_of::<Value>() * items.capacity(), 0);
                    items.set_len(0);
                    ListObject::deallocate(dead.pointer(), 0);
                }
            }
        }
    }
}

/// Frees the watched objects that only each other hold, and says how many they were.
pub(crate) fn collect_cycles() -> usize {
    let garbage: Vec<Value> = WATCHED.try_with(|watched| unreachable(&watched.borrow())).unwrap_or_default();
    for object in &garbage {
        // SAFETY: `garbage` keeps it alive, and nothing else can reach it to change it.
        unsafe { &mut *object.contents() }.iter_mut().for_each(|held| drop(std::mem::take(held)));
    }
    garbage.len()
}

fn unreachable(watched: &[ManuallyDrop<Value>]) -> Vec<Value> {
    // SAFETY: a watched object is alive, and nothing runs meanwhile.
    let held_by = |index: usize| unsafe { &*watched[index].contents() }.iter().filter_map(Value::index_if_watched);
    let mut from_elsewhere: Vec<usize> =
        watched.iter().filter_map(|object| Some(object.header()?.count.get())).collect();
    (0..watched.len()).flat_map(held_by).for_each(|held| from_elsewhere[held] -= 1);
    let mut pending: Vec<usize> = (0..watched.len()).filter(|&index| from_elsewhere[index] > 0).collect();
    while let Some(index) = pending.pop() {
        pending.extend(held_by(index).filter(|&held| std::mem::replace(&mut from_elsewhere[held], 1) == 0));
    }
    watched.iter().zip(from_elsewhere).filter(|object| object.1 == 0).map(|object| Value::clone(object.0)).collect()
}

/// Makes the collector's thread-local state now, so that it outlives any thread-local value that is made later.
pub fn prepare_collector() {
    WATCHED.with(|_| {});
}
