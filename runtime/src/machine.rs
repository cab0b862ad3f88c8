//! A compiled module with its state: the thing that a host drives.

use std::cell::Cell;
use std::rc::Rc;

use cranelift_entity::{EntitySet, PrimaryMap};
use irtool_ir::analysis::Cyclic;
use irtool_ir::text::Name;
use irtool_ir::{Effects, ExternId, FuncId, Module};

use crate::heap::{self, Budget};
use crate::{Extern, Host, Step, Store, Task, Trap, Value, link};

/// The most calls that may be under way in the interpreter, or suspended in one task.
pub const MAX_DEPTH: usize = 4_000_000;
/// Address space only: pages are touched as calls nest.
const STACK_BYTES: usize = 512 << 20;
/// Room below the limit for the frame that meets it, and for the runtime and the host.
const STACK_RESERVE: usize = 64 << 20;

/// Runs `work` on a stack that deep recursion, in a program or over one, has room on.
pub fn on_large_stack<R>(work: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(STACK_BYTES - STACK_RESERVE, STACK_BYTES, work)
}

/// What a back end makes of a module.
pub trait Executable {
    /// Calls an entry point or a resume function, with arguments of its parameters' types.
    fn call(&self, context: &mut Context<'_>, function: FuncId, arguments: &[Value]) -> Result<Outcome, Trap>;

    /// Calls a frame's resume function, and gives its signal. Each back end gets a copy with its `call` inline.
    fn resume(&self, context: &mut Context<'_>, function: FuncId, frame: &Value) -> Result<i64, Trap> {
        match self.call(context, function, std::slice::from_ref(frame))? {
            Outcome::Returned(signal) => Ok(signal.as_int().unwrap_or(irtool_ir::frame::RETURNED)),
            Outcome::Yielded(..) => Err(Trap::new("a resume function yields")),
        }
    }

    /// What has run so far, if this back end counts it.
    fn executed(&self) -> Option<Executed> {
        None
    }

    /// Where its machine code lies, if it has any and was asked to say.
    fn code_map(&self) -> &[CodeRange] {
        &[]
    }
}

/// The machine code of one function.
#[derive(Clone, Debug)]
pub struct CodeRange {
    pub name: String,
    pub address: usize,
    pub size: usize,
}

pub enum Outcome {
    Returned(Value),
    /// Only from a back end that can run `yield` itself, without the `coroutines` pass.
    Yielded(Value, Box<dyn Continuation>),
}

pub trait Continuation {
    fn resume(self: Box<Self>, context: &mut Context<'_>) -> Result<Outcome, Trap>;
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Executed {
    pub instructions: u64,
    pub calls: u64,
    pub type_checks: u64,
    /// The records that native code has on its stack, and that the interpreter has made on the heap.
    pub locals: u64,
}

impl std::ops::Add for Executed {
    type Output = Executed;

    fn add(self, more: Executed) -> Executed {
        Executed {
            instructions: self.instructions + more.instructions,
            calls: self.calls + more.calls,
            type_checks: self.type_checks + more.type_checks,
            locals: self.locals + more.locals,
        }
    }
}

#[derive(Clone, Copy)]
enum Linked {
    Body(fn(&[Value]) -> Value),
    Hosted { index: usize, may_trap: bool },
}

pub struct Machine {
    module: Rc<Module>,
    store: Store,
    externs: PrimaryMap<ExternId, Linked>,
    roots: EntitySet<FuncId>,
    pub(crate) code: Box<dyn Executable>,
    /// Whether the stack limit has been set for the stack that is in use.
    entered: Cell<bool>,
    budget: Cell<Budget>,
}

/// What running code can reach.
pub struct Context<'a> {
    pub machine: &'a Machine,
    pub host: &'a mut dyn Host,
    /// The trap that native code is on its way out with.
    pub(crate) trap: Option<Trap>,
}

impl Context<'_> {
    #[inline]
    pub fn call_extern(&mut self, id: ExternId, arguments: &[Value]) -> Result<Value, Trap> {
        let (result, may_trap) = match self.machine.externs[id] {
            Linked::Body(body) => (body(arguments), false),
            Linked::Hosted { index, may_trap } => (self.host.call(index, arguments)?, may_trap),
        };
        // A caller is ready for a trap also wherever it may be given an object.
        if may_trap || result.is_on_heap() {
            heap::reserve(0)?;
        }
        Ok(if result.is_on_heap() { self.machine.store.watched(result) } else { result })
    }
}

impl Machine {
    /// Gives the globals their initial values. `code` must have been compiled from `module`.
    pub fn new(module: Rc<Module>, code: Box<dyn Executable>, offered: &[Extern]) -> Result<Machine, String> {
        let indices = link(&module.symbols, offered)?;
        let hosted = |index: usize| Linked::Hosted {
            index,
            may_trap: offered[index].effects.intersects(Effects::IO | Effects::TRAPS),
        };
        let externs = indices.values().map(|&index| offered[index].body.map_or(hosted(index), Linked::Body)).collect();
        let mut roots = EntitySet::new();
        roots.extend(module.roots());
        let budget = Budget { before: heap::bytes(), limit: heap::DEFAULT_LIMIT }.into();
        let store = Store::new(&module.symbols, Cyclic::of(&module));
        Ok(Machine { store, module, externs, roots, code, entered: false.into(), budget })
    }

    /// The most bytes that its objects may take, and apart from those its calls.
    pub fn memory_limit(&self) -> usize {
        self.budget.get().limit
    }

    pub fn set_memory_limit(&self, limit: usize) {
        self.budget.update(|budget| Budget { limit, ..budget });
    }

    pub fn module(&self) -> &Rc<Module> {
        &self.module
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn executed(&self) -> Option<Executed> {
        self.code.executed()
    }

    pub fn code_map(&self) -> &[CodeRange] {
        self.code.code_map()
    }

    /// Runs `work` on the program's own stack. Each resume does this if need be; a host that resumes often does
    /// it once, around them all.
    pub fn enter<R>(&self, work: impl FnOnce() -> R) -> R {
        if self.entered.get() {
            return work();
        }
        on_large_stack(|| {
            let here = 0_u8;
            let room = stacker::remaining_stack().unwrap_or(0).saturating_sub(STACK_RESERVE).min(self.memory_limit());
            self.store.set_stack_limit((&raw const here).addr() - room);
            self.entered.set(true);
            let outer = heap::set_budget(Some(self.budget.get()));
            let result = work();
            heap::set_budget(outer);
            self.entered.set(false);
            result
        })
    }

    /// A task that will call an entry point when it is first resumed.
    pub fn start(&self, function: FuncId, arguments: Vec<Value>) -> Result<Task, Trap> {
        let decl = &self.module.symbols.funcs[function];
        let params = &decl.signature.params;
        let fits =
            params.len() == arguments.len() && arguments.iter().zip(params).all(|(a, &typ)| a.typ().is_within(typ));
        if fits && self.roots.contains(function) {
            return Ok(Task::new(function, arguments.into_iter().map(|value| self.store.watched(value)).collect()));
        }
        let types: Vec<String> = arguments.iter().map(|a| self.module.symbols.show(a.typ()).to_string()).collect();
        Err(Trap::new(format!("{} is not an entry point that takes ({})", Name('@', &decl.name), types.join(", "))))
    }

    /// Runs a task until it yields or ends.
    #[inline]
    pub fn resume(&self, task: &mut Task, host: &mut dyn Host) -> Result<Step, Trap> {
        if !self.entered.get() {
            return self.enter_and_resume(task, host);
        }
        task.advance(&mut Context { machine: self, host, trap: None })
    }

    #[cold]
    fn enter_and_resume(&self, task: &mut Task, host: &mut dyn Host) -> Result<Step, Trap> {
        self.enter(|| self.resume(task, host))
    }

    /// Runs an entry point to its end, resuming it at once whenever it yields.
    pub fn call(&self, function: FuncId, arguments: Vec<Value>, host: &mut dyn Host) -> Result<Value, Trap> {
        let mut task = self.start(function, arguments)?;
        self.enter(|| {
            loop {
                match self.resume(&mut task, host)? {
                    Step::Done(result) => return Ok(result),
                    Step::Yielded(_) if self.store.is_interrupted() => return Err(Trap::interrupted()),
                    Step::Yielded(_) => {}
                }
            }
        })
    }
}
