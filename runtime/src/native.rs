//! The interface to native code: how the runtime enters that code, and the helpers that the code calls by symbol.
//!
//! Every native function and every helper takes the address of the [store](crate::store) first. A trap does not unwind
//! the stack. It sets a flag in the store, and each caller that sees the flag releases the references that it owns, adds
//! its location to the backtrace and returns. A helper that traps has already dropped the arguments that it consumes.
#![allow(unsafe_code)]

use std::any::Any;
use std::mem::ManuallyDrop;
use std::rc::Rc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use cranelift_entity::{EntityRef, SecondaryMap};
use irtool_ir::{ExternId, FuncId, LocId, ShapeId};

use crate::store::{CONTEXT, TRAPPED};
use crate::{CodeRange, Context, Executable, Image, Outcome, Trap, Value, cast, heap, ops};

/// Takes the store and an array of borrowed boxes, and gives a box.
type Entry = unsafe extern "C" fn(*const AtomicU64, *const Value) -> u64;

pub struct NativeCode {
    image: Rc<Image>,
    entries: SecondaryMap<FuncId, Option<Entry>>,
    map: Vec<CodeRange>,
    /// Keeps the machine code mapped.
    _owner: Box<dyn Any>,
}

impl NativeCode {
    /// # Safety
    /// Each address is that of an entry for its function, compiled from the module of `image`, and stays valid while `owner` lives.
    /// The module is flat and verified, and its claims are true.
    pub unsafe fn new(
        image: Rc<Image>,
        addresses: impl IntoIterator<Item = (FuncId, usize)>,
        map: Vec<CodeRange>,
        owner: Box<dyn Any>,
    ) -> NativeCode {
        let mut entries = SecondaryMap::new();
        for (function, address) in addresses {
            // SAFETY: by the caller's promise.
            entries[function] = Some(unsafe { std::mem::transmute::<usize, Entry>(address) });
        }
        NativeCode { image, entries, map, _owner: owner }
    }

    /// Keeps something alive that the code refers to by its address.
    pub fn keeping(self, value: impl Any) -> NativeCode {
        NativeCode { _owner: Box::new((self._owner, value)), ..self }
    }
}

impl Executable for NativeCode {
    fn image(&self) -> &Rc<Image> {
        &self.image
    }

    fn code_map(&self) -> &[CodeRange] {
        &self.map
    }

    #[inline]
    fn call(&self, context: &mut Context<'_>, function: FuncId, arguments: &[Value]) -> Result<Outcome, Trap> {
        // Then the store is this module's, and only the machine itself can have made this call.
        if !std::ptr::addr_eq(self, &*context.machine().code) {
            return Err(Trap::new("native code runs only in the machine that was made from it"));
        }
        let entry = self.entries[function].expect("entry points and resume functions have entries");
        let words = context.machine().store().words();
        let outer = words[CONTEXT].load(Relaxed);
        words[CONTEXT].store((&raw mut *context).expose_provenance() as u64, Relaxed);
        // SAFETY: by the promises of `new`, and the machine has checked the arguments.
        let result = unsafe { entry(words.as_ptr(), arguments.as_ptr()) };
        words[CONTEXT].store(outer, Relaxed);
        if context.trap.is_some() {
            words[TRAPPED].store(0, Relaxed);
        }
        // SAFETY: an entry that has not trapped gives an owned box.
        context.trap.take().map_or_else(|| Ok(Outcome::Returned(unsafe { Value::from_bits(result) })), Err)
    }
}

/// A type that a helper takes in one word.
trait FromWord {
    /// # Safety
    /// The word is what native code passes for this type.
    unsafe fn from_word(word: u64) -> Self;
}

/// A box whose reference stays with the caller.
type Borrowed = ManuallyDrop<Value>;

macro_rules! from_word {
    ($($typ:ty = |$word:ident| $convert:expr;)*) => {$(
        impl FromWord for $typ {
            #[allow(unused_unsafe)]
            unsafe fn from_word($word: u64) -> Self {
                // SAFETY: by the caller's promise.
                unsafe { $convert }
            }
        }
    )*};
}

from_word! {
    i64 = |word| word as i64;
    usize = |word| word as usize;
    f64 = |word| f64::from_bits(word);
    Value = |word| Value::from_bits(word);
    Borrowed = |word| ManuallyDrop::new(Value::from_bits(word));
    *const [u64; 2] = |word| std::ptr::with_exposed_provenance(word as usize);
    *const Value = |word| std::ptr::with_exposed_provenance(word as usize);
}

macro_rules! helpers {
    ($($(#[$doc:meta])* $helper:ident $name:ident($context:pat $(, $arg:ident: $typ:ty)*) $body:block)*) => {
        /// A function of the runtime that takes the store and some words, and gives an owned box.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Helper {
            $($(#[$doc])* $helper,)*
        }

        impl Helper {
            pub const ALL: &[Helper] = &[$(Helper::$helper),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Helper::$helper => concat!("irtool_rt_", stringify!($name)),)*
                }
            }

            /// How many words it takes after the store.
            pub fn arity(self) -> usize {
                match self {
                    $(Helper::$helper => <[&str]>::len(&[$(stringify!($arg)),*]),)*
                }
            }

            pub fn address(self) -> *const u8 {
                match self {
                    $(Helper::$helper => $name as *const u8,)*
                }
            }
        }

        $(#[unsafe(export_name = concat!("irtool_rt_", stringify!($name)))]
        unsafe extern "C" fn $name(words: *const AtomicU64 $(, $arg: u64)*) -> u64 {
            #[inline(always)]
            fn body($context: &mut Context<'_> $(, $arg: $typ)*) -> Result<Value, Trap> $body

            // SAFETY: native code passes its store, and operands of the verified types.
            unsafe {
                let context = context_of(words);
                body(context $(, <$typ>::from_word($arg))*).unwrap_or_else(|trap| raise(context, trap)).into_bits()
            }
        })*
    };
}

impl Helper {
    /// Whether the helper touches no global, field or list. One that allocates may run the cycle collector, which does.
    pub fn touches_only_strings(self) -> bool {
        matches!(self, Helper::Rem | Helper::Same | Helper::ToNum | Helper::Numeric | Helper::StrKey | Helper::WordKey)
    }
}

/// The context that [`NativeCode::call`] has left in the store.
///
/// # Safety
/// `store` is that of the running native code, and the result is used only until that code continues.
#[inline]
pub(crate) unsafe fn context_of<'a>(store: *const AtomicU64) -> &'a mut Context<'a> {
    // SAFETY: by the caller's promise.
    unsafe { &mut *std::ptr::with_exposed_provenance_mut((*store.add(CONTEXT)).load(Relaxed) as usize) }
}

/// Sets the trap flag, and returns a result that native code will ignore.
#[cold]
pub(crate) fn raise(context: &mut Context<'_>, trap: Trap) -> Value {
    context.trap = Some(trap);
    context.machine().store().words()[TRAPPED].store(1, Relaxed);
    Value::UNIT
}

helpers! {
    /// Frees an object whose count has just reached zero.
    Free free(_, object: Borrowed) {
        // SAFETY: that is when native code calls this.
        unsafe { object.free_inline() };
        Ok(Value::UNIT)
    }
    BoxInt box_int(_, integer: i64) { Ok(integer.into()) }
    /// The same where the box may be kept, so that it can trap.
    BoxIntToKeep box_int_to_keep(_, integer: i64) { heap::reserve(0).map(|()| integer.into()) }
    Rem rem(_, a: f64, b: f64) { Ok((a % b).into()) }
    Same same(_, a: Borrowed, b: Borrowed) { Ok(ops::same(&a, &b).into()) }
    ToNum to_num(_, value: Borrowed, fallback: f64) { Ok(ops::to_num(&value, fallback).into()) }
    Numeric numeric(_, value: Borrowed) { Ok(cast::numeric(&value).into()) }
    ToStr to_str(_, value: Value) { heap::reserve(0).map(|()| cast::to_str(value)) }
    Concat concat(_, left: Value, right: Borrowed) { ops::concat(left, &right) }
    Prepend prepend(_, right: Value, left: Borrowed) { ops::prepend(right, &left) }
    /// It gives the plain integer, as the bits of a box that is never looked into.
    WordKey word_key(_, value: Borrowed) {
        // SAFETY: a helper's result is only turned back into bits.
        Ok(unsafe { Value::from_bits(value.word_key() as u64) })
    }
    /// It too gives a plain integer.
    StrKey str_key(_, value: Borrowed) {
        // SAFETY: a helper's result is only turned back into bits.
        Ok(unsafe { Value::from_bits(value.str_key() as u64) })
    }
    ListNew list_new(context) { heap::reserve(0).map(|()| context.machine().store().make_list(Vec::new())) }
    ListPush list_push(_, list: Borrowed, item: Value) { ops::list_push(ops::list(&list), item).map(Value::from) }
    ListInsert list_insert(_, list: Borrowed, index: i64, item: Value) {
        ops::list_insert(ops::list(&list), index, item).map(Value::from)
    }
    ListRemove list_remove(_, list: Borrowed, index: i64) { Ok(ops::list_remove(ops::list(&list), index).into()) }
    ListClear list_clear(_, list: Borrowed) {
        ops::list(&list).edit(Vec::clear);
        Ok(Value::UNIT)
    }
    New new(context, shape: usize, given: *const Value) {
        // SAFETY: native code has laid out an owned box for each field that asks for one.
        let given = (0..).map(|index| unsafe { given.add(index).read() });
        let record = context.new_record(ShapeId::new(shape), given);
        heap::reserve(0).map(|()| record)
    }
    /// A record with so many fields, which the caller fills before anything else sees it.
    Allocate allocate(context, shape: usize, fields: usize) {
        heap::reserve(0)?;
        let store = context.machine().store();
        // SAFETY: native code does fill them.
        Ok(store.watched(unsafe { Value::blank_record(store.owner, ShapeId::new(shape), fields) }))
    }
    Run run(context, frames: Borrowed) { context.run_own_frames(ops::list(&frames)) }
    /// Calls an extern that has too many parameters for an entry of its own.
    CallExtern call_extern(context, id: usize, arguments: *const Value, count: usize) {
        // SAFETY: native code has laid out that many boxes.
        context.call_extern(ExternId::new(id), unsafe { std::slice::from_raw_parts(arguments, count) })
    }
    MemFill mem_fill(context, address: i64, length: i64, value: i64) {
        context.machine().store().memory.fill(address, length, value).map(Value::from)
    }
    MemCopy mem_copy(context, to: i64, length: i64, from: i64) {
        context.machine().store().memory.copy(to, length, from).map(Value::from)
    }
    MemGrow mem_grow(context, more: i64) { context.machine().store().grow_memory(more).map(Value::from) }
    ReadBytes read_bytes(context, address: i64, length: i64) { context.read_bytes(address, length).map(Value::from) }
    WriteBytes write_bytes(context, address: i64, length: i64, is_error: i64) {
        context.write_bytes(address, length, is_error != 0).map(Value::from)
    }
    Preempt preempt(context) { context.preempt(0).map(Value::from) }
    Print print(context, value: Borrowed) { context.print(&value).map(Value::from) }

    Trap trap(_, message: Borrowed) { Err(Trap::new(message.to_string())) }
    DivisionByZero division_by_zero(_) { Err(Trap::division_by_zero()) }
    OutOfBounds out_of_bounds(_) { Err(Trap::out_of_bounds()) }
    FailedCast failed_cast(context, value: Borrowed) { Err(Trap::failed_cast(&value, &context.machine().image().symbols)) }
    /// For a stack pointer below the limit.
    OverLimit over_limit(context) {
        Err(if context.machine().store().is_interrupted() { Trap::interrupted() } else { Trap::too_deep() })
    }
    /// Gives up a reference on the way out after a trap.
    Release release(_, value: Value) {
        drop(value);
        Ok(Value::UNIT)
    }
    /// The same for a table, in which each row is a count and then a box that is owned so many times.
    ReleaseTable release_table(_, table: *const [u64; 2], rows: usize) {
        for row in (0..rows).map(|index| table.wrapping_add(index).cast::<u64>()) {
            // SAFETY: native code has set each count, and the box of each row whose count is not zero.
            unsafe { (0..row.read()).for_each(|_| drop(Value::from_bits(row.add(1).read()))) };
        }
        Ok(Value::UNIT)
    }
    /// Adds a location to the backtrace, unless it is negative.
    Unwind unwind(context, location: i64) {
        let symbols = &context.machine().image().symbols;
        if let Some(trap) = &mut context.trap {
            trap.pass(symbols, usize::try_from(location).ok().map(LocId::new));
        }
        Ok(Value::UNIT)
    }
}
