//! The shared native lowering. It turns flat IR into a few machine operations, so that a back end is only an [`Emitter`].
//!
//! The lowering does the NaN-boxing, the reference counting, the inline fast paths and the traps. A back end:
//!
//! 1. declares a native function for each of [`Unit::all`], with [`Unit::name`] and [`Unit::signature`];
//! 2. calls [`Unit::lower`] for each, with an emitter that is at the start of that function;
//! 3. writes the functions to ELF objects, in which each [`Helper`] is an undefined symbol;
//! 4. passes the objects to [`link`](crate::link), which makes the artifact that [`Backend::emit`](crate::Backend::emit)
//!    returns.
//!
//! A native function takes the address of the [store] and then its parameters, which are unboxed where their types
//! allow. A function that calls others first compares the stack pointer with the store's limit. After a call that can
//! trap, it tests the store's trap flag. If the flag is set, the function releases what it owns and returns a value that
//! its caller ignores.

mod arithmetic;
mod boxes;
mod c_interface;
mod calls;
mod conversions;
mod emitter;
mod encodings;
mod linear_memory;
mod memory;
mod narrow;
mod operations;
mod owned;
mod records;
mod statements;
mod text;
mod unwind;
mod widths;

pub use c_interface::{CEmitter, CInterface, Wrapper};
use cranelift_entity::{EntityRef, SecondaryMap};
pub use emitter::{Binary, Comparison, Edge, Emitter, Region, Ty, Unary, Values};
use irtool_ir::analysis::{Cfg, Dominators, Loops};
use irtool_ir::text::Name;
use irtool_ir::{Atom, BlockId, FuncId, LocId, Module, Op, Repr, Scope, SsaId, StmtId, Symbol};
use irtool_runtime::native::Helper;
use irtool_runtime::{MAX_DIRECT_PARAMS, store};
use smallvec::SmallVec;
use unwind::Unwinding;
use widths::Widths;

/// This bounds a frame, which must fit the reserve below the stack's limit.
const MAX_OPERANDS: usize = 3_000_000;

/// One native function that a back end must make.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    /// The code of an IR function. Only other units call it, so the back end may choose the calling convention.
    Body(FuncId),
    /// The wrapper through which the runtime calls a function. It is a C function that takes the store and an array of
    /// boxed arguments, and returns a boxed result.
    Entry(FuncId),
}

impl Unit {
    /// The units of a verified module. It fails if the module is not flat, or if a function is too large.
    pub fn all(module: &Module) -> anyhow::Result<Vec<Unit>> {
        anyhow::ensure!(module.flat, "a native back end takes only flat IR");
        for function in module.bodies.iter() {
            let words: usize = function.all_statements().map(|id| function[id].operands().count().max(1)).sum();
            let name = Name('@', &module.symbols.funcs[function.id].name);
            anyhow::ensure!(
                words <= MAX_OPERANDS,
                "{name} has more operands than the limit of {MAX_OPERANDS} for native code"
            );
        }
        Ok(module.bodies.ids().into_iter().map(Unit::Body).chain(module.roots().into_iter().map(Unit::Entry)).collect())
    }

    /// A symbol that is unique in the module, and has only ASCII letters, digits and underscores.
    pub fn name(self, module: &Module) -> String {
        let (prefix, id) = match self {
            Unit::Body(id) => ("f", id),
            Unit::Entry(id) => ("entry", id),
        };
        let plain =
            module.symbols.funcs[id].name.chars().take(64).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' });
        format!("irtool_{prefix}{}_{}", id.index(), plain.collect::<String>())
    }

    /// The name to show in a profiler.
    pub fn title(self, module: &Module) -> String {
        let (Unit::Body(id) | Unit::Entry(id)) = self;
        format!(
            "{}{}",
            Name('@', &module.symbols.funcs[id].name),
            if self == Unit::Entry(id) { " (entry)" } else { "" }
        )
    }

    /// The types of the parameters and of the result.
    pub fn signature(self, module: &Module) -> (Vec<Ty>, Ty) {
        let Unit::Body(id) = self else { return (vec![Ty::Word; 2], Ty::Word) };
        let signature = &module.symbols.funcs[id].signature;
        let params = [Ty::Word].into_iter().chain(signature.params.iter().map(|typ| typ.repr().into()));
        (params.collect(), signature.result.repr().into())
    }

    /// Generates the unit's code. The emitter must be at the start of an empty function with the unit's signature.
    pub fn lower<E: Emitter>(self, module: &Module, emitter: &mut E) {
        let (Unit::Body(id) | Unit::Entry(id)) = self;
        let params = emitter.params();
        let mut lowering = Lowering {
            scope: module.scope(id),
            store: params[0],
            stack: None,
            locals: None,
            values: SecondaryMap::new(),
            widths: Widths::default(),
            blocks: SecondaryMap::new(),
            unwinding: Unwinding::default(),
            location: None,
            current: None,
            cold: false,
            in_loop: false,
            is_hot: false,
            e: emitter,
        };
        match self {
            Unit::Body(_) => lowering.body(&params[1..], module.entries.contains(&id)),
            Unit::Entry(_) => lowering.entry(params[1]),
        }
    }
}

/// The offset of a word in the store or in an array.
fn offset(word: usize) -> i32 {
    i32::try_from(8 * word).expect("a module has fewer than 2^28 globals and strings")
}

struct Lowering<'a, E: Emitter> {
    e: &'a mut E,
    scope: Scope<'a>,
    store: E::Value,
    /// Room for the array of boxes that is passed to `new`, or to an extern with many parameters.
    stack: Option<E::Value>,
    /// Room for the records of the `local` statements, and how many bytes of it have been handed out.
    locals: Option<(E::Value, u64)>,
    values: SecondaryMap<SsaId, Option<E::Value>>,
    widths: Widths,
    blocks: SecondaryMap<BlockId, Option<E::Block>>,
    unwinding: Unwinding<'a, E>,
    location: Option<LocId>,
    /// The current statement of the IR.
    current: Option<StmtId>,
    /// Whether the code now being made runs rarely.
    cold: bool,
    /// Whether it is in a loop of its own function.
    in_loop: bool,
    /// Whether the statement may run often enough for a fast path to be worth its size.
    is_hot: bool,
}

impl<E: Emitter> Lowering<'_, E> {
    fn entry(&mut self, boxes: E::Value) {
        let id = self.scope.function.id;
        let signature = &self.scope.symbols.funcs[id].signature;
        let mut arguments = vec![self.store];
        for (index, typ) in signature.params.iter().enumerate() {
            let boxed = self.e.load(Ty::Word, Region::Runtime, boxes, offset(index));
            arguments.push(self.unbox(boxed, *typ));
        }
        let result = self.e.call(id, &arguments);
        let boxed = self.boxed(result, signature.result);
        self.e.ret(boxed);
    }

    fn body(&mut self, arguments: &[E::Value], is_entry_point: bool) {
        let function = self.scope.function;
        let cfg = Cfg::new(function);
        self.widths = Widths::new(function, &cfg);
        for (&param, &argument) in function.params().iter().zip(arguments) {
            self.values[param] = Some(argument);
        }
        for &block in &cfg.order()[1..] {
            let params: Vec<Ty> = function.phis(block).map(|phi| self.held(function.def(phi).id)).collect();
            self.blocks[block] = Some(self.e.block(&params, function.is_cold(block)));
        }
        self.plan_unwinding(&cfg);
        self.prologue();

        let (cyclic, loops) = (cfg.cyclic_blocks(), Loops::new(&cfg, &Dominators::new(&cfg)));
        for &block in cfg.order() {
            self.cold = function.is_cold(block);
            self.in_loop = cyclic.contains(block);
            // The host calls an entry point seldom, but any other function may be called in a loop.
            self.is_hot = !self.cold && (self.in_loop || !is_entry_point);
            let params = self.blocks[block].map(|native| self.e.enter(native)).unwrap_or_default();
            for (phi, param) in function.phis(block).zip(params) {
                self.values[function.def(phi).id] = Some(param);
            }
            for id in function.statements(block).filter(|&id| !function[id].is_phi()) {
                self.location = function.location(id);
                self.current = Some(id);
                self.e.mark(id);
                self.with_unwinding(id, |this| this.statement(block, &function[id], &loops));
            }
        }
        self.finish_unwinding();
    }

    fn prologue(&mut self) {
        let function = self.scope.function;
        let boxes = function.all_statements().filter_map(|id| match function[id].as_op()? {
            (Op::Call, [Atom::Symbol(Symbol::Extern(_)), rest @ ..]) => {
                (rest.len() > MAX_DIRECT_PARAMS).then_some(rest.len())
            }
            (Op::New, &[Atom::Symbol(Symbol::Shape(shape)), ref rest @ ..]) => {
                self.scope.symbols.starts_with_list(shape).then_some(rest.len())
            }
            _ => None,
        });
        self.stack = boxes.max().map(|words| self.e.reserve_stack(words.max(1)));
        self.reserve_locals();
        if function.all_statements().any(|id| function[id].as_call().is_some()) {
            let too_deep = self.is_stack_below(store::STACK_LIMIT);
            self.trap_if(too_deep, |this| this.helper(Helper::OverLimit, &[]));
        }
    }

    /// Compares the stack pointer with the limit that a word of the store holds.
    fn is_stack_below(&mut self, word: usize) -> E::Value {
        let pointer = self.e.stack_pointer();
        let limit = self.e.load_shared(self.store, offset(word));
        self.e.compare(Comparison::Below, pointer, limit)
    }

    fn word(&mut self, bits: u64) -> E::Value {
        self.e.constant(Ty::Word, bits)
    }

    fn float(&mut self, number: f64) -> E::Value {
        self.e.constant(Ty::Float, number.to_bits())
    }

    fn flag(&mut self, truth: bool) -> E::Value {
        self.e.constant(Ty::Flag, truth.into())
    }

    fn zero(&mut self, repr: Repr) -> E::Value {
        self.e.constant(repr.into(), 0)
    }

    fn with_word(&mut self, op: Binary, a: E::Value, bits: u64) -> E::Value {
        let b = self.word(bits);
        self.e.binary(op, a, b)
    }

    fn compare_word(&mut self, how: Comparison, a: E::Value, bits: u64) -> E::Value {
        let b = self.word(bits);
        self.e.compare(how, a, b)
    }

    fn helper(&mut self, helper: Helper, words: &[E::Value]) -> E::Value {
        let arguments: SmallVec<[E::Value; 4]> = [self.store].into_iter().chain(words.iter().copied()).collect();
        let result = self.e.call_helper(helper, &arguments);
        if helper.touches_only_strings() {
            self.e.confine_call(result, Region::Runtime);
        }
        result
    }

    fn block(&mut self, params: &[Ty], cold: bool) -> E::Block {
        self.e.block(params, cold || self.cold)
    }

    /// Fills a block of its own, which ends by going to `join` with what `work` gives.
    fn arm(&mut self, block: E::Block, cold: bool, join: E::Block, work: impl FnOnce(&mut Self) -> Option<E::Value>) {
        let was_cold = self.cold;
        self.cold |= cold;
        self.e.enter(block);
        let result = work(self);
        self.e.jump((join, result.as_slice()));
        self.cold = was_cold;
    }

    fn when(&mut self, condition: E::Value, rarely: bool, work: impl FnOnce(&mut Self)) {
        let (then, join) = (self.block(&[], rarely), self.block(&[], false));
        self.e.branch(condition, (then, &[]), (join, &[]));
        self.arm(then, rarely, join, |this| {
            work(this);
            None
        });
        self.e.enter(join);
    }

    /// Goes on if the condition holds, and else to `otherwise`.
    fn require(&mut self, condition: E::Value, otherwise: E::Block) {
        let next = self.block(&[], false);
        self.e.branch(condition, (next, &[]), (otherwise, &[]));
        self.e.enter(next);
    }

    /// One of two values, of which only the chosen is computed.
    fn choose(
        &mut self,
        (condition, ty): (E::Value, Ty),
        usually: impl FnOnce(&mut Self) -> E::Value,
        rarely: impl FnOnce(&mut Self) -> E::Value,
    ) -> E::Value {
        let (fast, slow, join) = (self.block(&[], false), self.block(&[], true), self.block(&[ty], false));
        self.e.branch(condition, (fast, &[]), (slow, &[]));
        self.arm(fast, false, join, |this| Some(usually(this)));
        self.arm(slow, true, join, |this| Some(rarely(this)));
        self.e.enter(join)[0]
    }
}
