//! The store is a machine's state, and its address is the context pointer that every native function takes.
//!
//! It is an array of 64-bit words: a few control words, the module's globals, its string constants, the addresses
//! of its externs, a table of the letters' keys, and a word for each shape. Native code reaches all of these at fixed offsets, so it contains no absolute address.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use cranelift_entity::{EntityRef, PrimaryMap};
use irtool_ir::analysis::Cyclic;
use irtool_ir::{Const, ExternId, GlobalId, Init, Place, ShapeId, Symbols, TextId};
use rustc_hash::FxHashSet;

use crate::boundary::Writable;
use crate::externs::Linked;
use crate::memory::Memory;
use crate::value::{Owner, collect_cycles};
use crate::{Image, Trap, Value, heap, stack};

/// The address of the [`Context`](crate::Context) of the call under way.
pub const CONTEXT: usize = 0;
/// The lowest address that the stack may reach, or [`INTERRUPTED`], so that one test serves both ends.
pub const STACK_LIMIT: usize = 1;
/// Not zero while a trap is on its way out. Native code tests it after each call that can trap.
pub const TRAPPED: usize = 2;
/// Free for a back end's own use within one operation.
pub const SPARE: usize = 3;
/// The bits of a box that are an address. Cranelift would apply a constant anew in each block, and applies this once.
pub const ADDRESS_BITS: usize = 4;
/// The address of the thread's [heap].
pub const HEAP: usize = 5;
/// The address below which the stack makes the turn `overdue`, or [`INTERRUPTED`]. It is 0 unless the task is preemptible.
pub const TURN_LIMIT: usize = 6;
/// The address of the linear memory's first byte.
pub const MEMORY_BASE: usize = 7;
const FIRST_BOUND: usize = 8;
/// The number of control words.
pub const FIRST_VALUE: usize = FIRST_BOUND + irtool_ir::Memory::WIDTHS.len();

pub const INTERRUPTED: u64 = u64::MAX;
/// A turn limit that is above any stack pointer.
const EXPIRED: u64 = INTERRUPTED - 1;

/// The word that holds the [`bound`] for accesses of this width. That of width 1 is the size of the memory.
pub fn bound_word(width: u64) -> usize {
    FIRST_BOUND + width.ilog2() as usize
}

/// An access of this width lies within a memory of this size exactly if its address is below the bound.
pub fn bound(size: u64, width: u64) -> u64 {
    (size + 1).saturating_sub(width)
}

pub fn global_word(id: GlobalId) -> usize {
    FIRST_VALUE + id.index()
}

pub fn text_word(symbols: &Symbols, id: TextId) -> usize {
    FIRST_VALUE + symbols.globals.len() + id.index()
}

/// The word that holds the address by which native code calls an extern.
pub fn extern_word(symbols: &Symbols, id: ExternId) -> usize {
    end_of_values(symbols) + id.index()
}

/// The number of letters whose `word_key` the store has in a table. They are those of ASCII.
pub const LETTER_KEYS: usize = 128;

/// The first word of that table.
pub fn letter_keys_word(symbols: &Symbols) -> usize {
    end_of_values(symbols) + symbols.externs.len()
}

/// The word that holds the length field of a new record of this shape. It is 0 if the runtime must make the record.
pub fn shape_word(symbols: &Symbols, id: ShapeId) -> usize {
    letter_keys_word(symbols) + LETTER_KEYS + id.index()
}

fn end_of_values(symbols: &Symbols) -> usize {
    FIRST_VALUE + symbols.globals.len() + symbols.texts().len()
}

/// A program's state. Compiled code relies on what that holds, so each method that writes it checks the value first.
pub struct Store {
    pub(crate) image: Rc<Image>,
    /// Marks the lists and records of this machine.
    pub(crate) owner: Owner,
    /// What the host may change now.
    pub(crate) writable: Cell<Writable>,
    /// The boxes of the arguments that are lists, while an `argmem writes` extern runs.
    pub(crate) given_lists: RefCell<Vec<u64>>,
    /// What the stack limit's word holds unless the run is interrupted.
    stack_limit: Cell<usize>,
    /// The word of each global and string constant owns a box. Other threads touch only the two limits.
    words: Arc<[AtomicU64]>,
    values: PhantomData<Value>,
    pub(crate) memory: Memory,
    cyclic: Cyclic,
    is_acyclic: bool,
    places_with_memos: FxHashSet<Place>,
}

/// Stops a run from another thread.
#[derive(Clone)]
pub struct Interrupter(Arc<[AtomicU64]>);

impl Interrupter {
    pub fn interrupt(&self) {
        self.0[STACK_LIMIT].store(INTERRUPTED, Relaxed);
        self.0[TURN_LIMIT].store(INTERRUPTED, Relaxed);
    }

    pub(crate) fn expire_turn(&self) {
        set_limit(&self.0[TURN_LIMIT], EXPIRED);
    }
}

/// Does not undo an interruption.
#[inline]
fn set_limit(word: &AtomicU64, limit: u64) {
    let _ = word.fetch_update(Relaxed, Relaxed, |old| (old != INTERRUPTED).then_some(limit));
}

impl Store {
    pub(crate) fn new(
        image: &Rc<Image>,
        owner: Owner,
        externs: &PrimaryMap<ExternId, Linked>,
    ) -> Result<Store, String> {
        let symbols = &image.symbols;
        let mut cyclic = Cyclic { lists: image.has_cyclic_lists, ..Cyclic::default() };
        cyclic.shapes.extend(image.cyclic_shapes.iter().copied());
        let length = letter_keys_word(symbols) + LETTER_KEYS + symbols.shapes.len();
        // Zero is the box of the number 0.
        let store = Store {
            image: image.clone(),
            owner,
            writable: Cell::new(Writable::Everything),
            given_lists: RefCell::default(),
            stack_limit: Cell::new(0),
            words: (0..length).map(|_| AtomicU64::new(0)).collect(),
            values: PhantomData,
            memory: Memory::new(&symbols.memory)?,
            is_acyclic: cyclic.is_none(),
            cyclic,
            places_with_memos: image.places_with_memos.iter().copied().collect(),
        };
        store.words[ADDRESS_BITS].store(crate::value::layout::PAYLOAD, Relaxed);
        for (word, unit) in store.words[letter_keys_word(symbols)..].iter().zip(0..LETTER_KEYS as u16) {
            word.store(Value::from(&[unit][..]).word_key().cast_unsigned(), Relaxed);
        }
        store.words[MEMORY_BASE].store(store.memory.base() as u64, Relaxed);
        store.update_bounds();
        store.words[HEAP].store(heap::address() as u64, Relaxed);
        for (id, shape) in symbols.shapes.iter().filter(|&(id, _)| !store.cyclic.shapes.contains(id)) {
            store.words[shape_word(symbols, id)].store(owner.with_length(shape.fields.len()) as u64, Relaxed);
        }
        for (id, linked) in externs {
            store.words[extern_word(symbols, id)].store(linked.entry as u64, Relaxed);
        }
        for id in symbols.texts().keys() {
            store.replace(text_word(symbols, id), Value::of_const(Const::Str(id), symbols));
        }
        for (id, global) in &symbols.globals {
            store.replace(
                global_word(id),
                global.init.as_ref().map_or(Value::UNIT, |init| store.initial(Place::Global(id), init)),
            );
        }
        Ok(store)
    }

    /// The operation `mem_grow`.
    pub(crate) fn grow_memory(&self, more: i64) -> Result<i64, Trap> {
        let old = self.memory.grow(more as usize)?;
        self.update_bounds();
        Ok(old.map_or(-1, |old| old as i64))
    }

    fn update_bounds(&self) {
        for width in irtool_ir::Memory::WIDTHS {
            self.words[bound_word(width)].store(bound(self.memory.size() as u64, width), Relaxed);
        }
    }

    #[inline]
    pub(crate) fn symbols(&self) -> &Symbols {
        &self.image.symbols
    }

    pub fn constant(&self, constant: Const) -> Value {
        match constant {
            Const::Str(id) => self.get(text_word(self.symbols(), id)),
            _ => Value::of_const(constant, self.symbols()),
        }
    }

    fn initial(&self, place: Place, init: &Init) -> Value {
        match init {
            Init::Const(constant) => self.constant(*constant),
            Init::List(items) => self.make_list_for(place, items.iter().map(|&item| self.constant(item)).collect()),
            Init::Record(shape) => self.make_record(*shape, std::iter::empty()),
        }
    }

    /// A list of the program's own.
    #[inline]
    pub(crate) fn make_list(&self, items: Vec<Value>) -> Value {
        let list = Value::list(items);
        list.set_owner(self.owner);
        self.watched(list)
    }

    /// A list that a global or a field starts with.
    pub(crate) fn make_list_for(&self, place: Place, items: Vec<Value>) -> Value {
        let list = self.make_list(items);
        list.as_list().filter(|_| self.places_with_memos.contains(&place)).inspect(|list| list.allow_memo());
        list
    }

    /// The operation `new`.
    pub(crate) fn make_record(&self, shape: ShapeId, mut given: impl Iterator<Item = Value>) -> Value {
        let symbols = self.symbols();
        let fields = symbols.shapes[shape].fields.iter().map(|&field| match &symbols.fields[field].cell.init {
            Some(init) => self.initial(Place::Field(field), init),
            None => given.next().expect("verified: a value for each such field"),
        });
        self.watched(Value::record(self.owner, shape, fields))
    }

    /// Has the collector of cycles watch a new value, if it is of a kind that the program can make a cycle of.
    #[inline]
    pub(crate) fn watched(&self, value: Value) -> Value {
        if !self.is_acyclic {
            self.watch(&value);
        }
        value
    }

    #[inline]
    pub(crate) fn watch(&self, value: &Value) {
        let is_cyclic = match value.as_record() {
            Some(record) => self.cyclic.shapes.contains(record.shape()),
            None => self.cyclic.lists,
        };
        if is_cyclic {
            value.watch();
        }
    }

    pub(crate) fn get(&self, word: usize) -> Value {
        // SAFETY: the word owns a box, and keeps it.
        Value::clone(&ManuallyDrop::new(unsafe { Value::from_bits(self.words[word].load(Relaxed)) }))
    }

    pub(crate) fn replace(&self, word: usize, value: Value) {
        let old = self.words[word].load(Relaxed);
        self.words[word].store(value.into_bits(), Relaxed);
        // SAFETY: the word owned that box, and no longer does.
        drop(unsafe { Value::from_bits(old) });
    }

    pub fn interrupter(&self) -> Interrupter {
        Interrupter(self.words.clone())
    }

    pub fn is_interrupted(&self) -> bool {
        self.words[STACK_LIMIT].load(Relaxed) == INTERRUPTED
    }

    /// What native code tests on entry to a function that calls another.
    pub(crate) fn check_stack(&self) -> Result<(), Trap> {
        match self.words[STACK_LIMIT].load(Relaxed) {
            INTERRUPTED => Err(Trap::interrupted()),
            limit if (stack::pointer() as u64) < limit => Err(Trap::too_deep()),
            _ => Ok(()),
        }
    }

    /// Lets code run again after an interruption, for a host to read the final state with.
    pub fn clear_interruption(&self) {
        self.words[STACK_LIMIT].store(self.stack_limit.get() as u64, Relaxed);
        self.words[TURN_LIMIT].store(0, Relaxed);
    }

    #[inline]
    pub(crate) fn stack_limit(&self) -> usize {
        self.stack_limit.get()
    }

    #[inline]
    pub(crate) fn set_stack_limit(&self, address: usize) {
        set_limit(&self.words[STACK_LIMIT], address as u64);
        self.stack_limit.set(address);
    }

    #[inline]
    pub(crate) fn turn_limit(&self) -> usize {
        self.words[TURN_LIMIT].load(Relaxed) as usize
    }

    #[inline]
    pub(crate) fn set_turn_limit(&self, address: usize) {
        set_limit(&self.words[TURN_LIMIT], address as u64);
    }

    pub(crate) fn words(&self) -> &[AtomicU64] {
        &self.words
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        (FIRST_VALUE..end_of_values(self.symbols())).for_each(|word| self.replace(word, Value::UNIT));
        // One cycle may hold another through what is not watched.
        while !self.is_acyclic && collect_cycles() > 0 {}
    }
}
