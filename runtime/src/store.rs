//! The words that native code reaches through its one hidden argument: a few of control, then the module's
//! globals, then its string constants.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use cranelift_entity::EntityRef;
use irtool_ir::analysis::Cyclic;
use irtool_ir::{Const, GlobalId, Init, ShapeId, Symbols, TextId};

use crate::value::collect_cycles;
use crate::{Trap, Value};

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
const FIRST_VALUE: usize = 5;

pub const INTERRUPTED: u64 = u64::MAX;

pub fn global_word(id: GlobalId) -> usize {
    FIRST_VALUE + id.index()
}

pub fn text_word(symbols: &Symbols, id: TextId) -> usize {
    FIRST_VALUE + symbols.globals.len() + id.index()
}

/// Each word from `FIRST_VALUE` on owns a box. Other threads touch only the stack limit.
pub struct Store {
    words: Arc<[AtomicU64]>,
    values: PhantomData<Value>,
    cyclic: Cyclic,
    is_acyclic: bool,
}

/// Stops a run from another thread.
#[derive(Clone)]
pub struct Interrupter(Arc<[AtomicU64]>);

impl Interrupter {
    pub fn interrupt(&self) {
        self.0[STACK_LIMIT].store(INTERRUPTED, Relaxed);
    }
}

impl Store {
    pub(crate) fn new(symbols: &Symbols, cyclic: Cyclic) -> Store {
        let length = FIRST_VALUE + symbols.globals.len() + symbols.texts().len();
        // Zero is the box of the number 0.
        let store = Store {
            words: (0..length).map(|_| AtomicU64::new(0)).collect(),
            values: PhantomData,
            is_acyclic: cyclic.is_none(),
            cyclic,
        };
        store.words[ADDRESS_BITS].store(crate::value::layout::PAYLOAD, Relaxed);
        for id in symbols.texts().keys() {
            store.replace(text_word(symbols, id), Value::of_const(Const::Str(id), symbols));
        }
        for (id, global) in &symbols.globals {
            store.set_global(id, global.init.as_ref().map_or(Value::UNIT, |init| store.initial(symbols, init)));
        }
        store
    }

    pub fn constant(&self, symbols: &Symbols, constant: Const) -> Value {
        match constant {
            Const::Str(id) => self.get(text_word(symbols, id)),
            _ => Value::of_const(constant, symbols),
        }
    }

    fn initial(&self, symbols: &Symbols, init: &Init) -> Value {
        match init {
            Init::Const(constant) => self.constant(symbols, *constant),
            Init::List(items) => {
                self.watched(Value::list(items.iter().map(|&item| self.constant(symbols, item)).collect()))
            }
            Init::Record(shape) => self.new_record(symbols, *shape, std::iter::empty()),
        }
    }

    /// The operation `new`.
    pub fn new_record(&self, symbols: &Symbols, shape: ShapeId, mut given: impl Iterator<Item = Value>) -> Value {
        let fields = symbols.shapes[shape].fields.iter().map(|&field| match &symbols.fields[field].cell.init {
            Some(init) => self.initial(symbols, init),
            None => given.next().expect("verified: a value for each such field"),
        });
        self.watched(Value::record(shape, fields))
    }

    /// Has the collector of cycles watch a new value, if it is of a kind that the program can make a cycle of.
    #[inline]
    pub fn watched(&self, value: Value) -> Value {
        if self.is_acyclic {
            return value;
        }
        let is_cyclic = match value.as_record() {
            Some(record) => self.cyclic.shapes.contains(record.shape()),
            None => self.cyclic.lists,
        };
        if is_cyclic {
            value.watch();
        }
        value
    }

    pub fn global(&self, id: GlobalId) -> Value {
        self.get(global_word(id))
    }

    /// Compiled code relies on the global's declared type, so keep to it.
    pub fn set_global(&self, id: GlobalId, value: Value) {
        self.replace(global_word(id), value);
    }

    fn get(&self, word: usize) -> Value {
        // SAFETY: the word owns a box, and keeps it.
        Value::clone(&ManuallyDrop::new(unsafe { Value::from_bits(self.words[word].load(Relaxed)) }))
    }

    fn replace(&self, word: usize, value: Value) {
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
        let here = 0_u8;
        match self.words[STACK_LIMIT].load(Relaxed) {
            INTERRUPTED => Err(Trap::interrupted()),
            limit if ((&raw const here).addr() as u64) < limit => Err(Trap::too_deep()),
            _ => Ok(()),
        }
    }

    /// Lets code run again after an interruption, for a host to read the final state with. Not while any runs.
    pub fn clear_interruption(&self) {
        self.words[STACK_LIMIT].store(0, Relaxed);
    }

    pub(crate) fn set_stack_limit(&self, address: usize) {
        let _ = self.words[STACK_LIMIT]
            .fetch_update(Relaxed, Relaxed, |old| (old != INTERRUPTED).then_some(address as u64));
    }

    pub(crate) fn words(&self) -> &[AtomicU64] {
        &self.words
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        (FIRST_VALUE..self.words.len()).for_each(|word| self.replace(word, Value::UNIT));
        // One cycle may hold another through what is not watched.
        while !self.is_acyclic && collect_cycles() > 0 {}
    }
}
