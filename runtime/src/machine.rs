//! A machine is an instance of a compiled module: its code, its globals and its linked externs. A host drives it.

use std::cell::Cell;
use std::rc::Rc;

use cranelift_entity::{EntitySet, PrimaryMap};
use irtool_ir::text::Name;
use irtool_ir::{ExternId, FuncId};
use serde::{Deserialize, Serialize};

use crate::boundary::Writable;
use crate::externs::Linked;
use crate::heap::{self, Budget};
use crate::preemption::Preemption;
use crate::stack::{Extent, StackUse, on_large_stack};
use crate::value::Owner;
use crate::{Context, Extern, Host, Image, PrintLog, Step, Store, Task, Trap, Value, link};

/// The most calls that may be under way in the interpreter, or suspended in one task.
pub const MAX_DEPTH: usize = 4_000_000;

/// What a back end makes of a module.
pub trait Executable {
    /// The image of the module that it was compiled from, and so the one that its machine has.
    fn image(&self) -> &Rc<Image>;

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

    /// Where its machine code lies, if it has any.
    fn code_map(&self) -> &[CodeRange] {
        &[]
    }
}

/// The machine code of one function.
#[derive(Clone, Debug, Serialize, Deserialize)]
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

pub struct Machine {
    store: Store,
    pub(crate) externs: PrimaryMap<ExternId, Linked>,
    roots: EntitySet<FuncId>,
    pub(crate) code: Box<dyn Executable>,
    /// The stack that the store's limit has been set for.
    stack: Cell<Extent>,
    budget: Cell<Budget>,
    print_log: PrintLog,
    pub(crate) preemption: Preemption,
}

impl Machine {
    /// Links the externs of the code's module, and gives its globals their initial values.
    pub fn new(code: Box<dyn Executable>, offered: &[Extern]) -> Result<Machine, String> {
        let image = code.image().clone();
        let indices = link(&image.symbols, offered)?;
        let externs: PrimaryMap<ExternId, Linked> =
            indices.values().map(|&index| Linked::new(index, &offered[index])).collect();
        let mut roots = EntitySet::new();
        roots.extend(image.roots().iter().copied());
        let budget = Budget { before: heap::bytes(), limit: heap::DEFAULT_LIMIT }.into();
        let owner = Owner::unique().ok_or("this process has made 2^31 machines, and can make no more")?;
        Ok(Machine {
            store: Store::new(&image, owner, &externs)?,
            externs,
            roots,
            code,
            stack: Cell::default(),
            budget,
            print_log: PrintLog::default(),
            preemption: Preemption::default(),
        })
    }

    /// The most bytes that its objects may take, and apart from those its calls.
    pub fn memory_limit(&self) -> usize {
        self.budget.get().limit
    }

    pub fn set_memory_limit(&self, limit: usize) {
        self.budget.update(|budget| Budget { limit, ..budget });
    }

    #[inline]
    pub fn image(&self) -> &Rc<Image> {
        &self.store.image
    }

    #[inline]
    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn print_log(&self) -> &PrintLog {
        &self.print_log
    }

    pub fn executed(&self) -> Option<Executed> {
        self.code.executed()
    }

    pub fn code_map(&self) -> &[CodeRange] {
        self.code.code_map()
    }

    /// Runs `work` on the program's own stack. Each resume does this if need be; a host that resumes often does
    /// it once, around them all. It fails if the system grants no stack.
    pub fn enter<R>(&self, work: impl FnOnce() -> R) -> Result<R, Trap> {
        if self.stack.get().is_in_use() {
            return Ok(work());
        }
        on_large_stack(|| {
            let outer_stack = self.stack_in_use();
            let stack = Extent::current();
            self.use_stack(StackUse { of_thread: stack, of_machine: stack, limit: stack.limit(self.memory_limit()) });
            let outer_budget = heap::set_budget(Some(self.budget.get()));
            scopeguard::defer! {
                heap::set_budget(outer_budget);
                self.use_stack(outer_stack);
            }
            work()
        })
    }

    #[inline]
    pub(crate) fn stack_in_use(&self) -> StackUse {
        StackUse { of_thread: Extent::current(), of_machine: self.stack.get(), limit: self.store.stack_limit() }
    }

    #[inline]
    pub(crate) fn use_stack(&self, stack: StackUse) {
        stack.of_thread.make_current();
        self.stack.set(stack.of_machine);
        self.store.set_stack_limit(stack.limit);
    }

    /// A task that will call an entry point when it is first resumed.
    pub fn start(&self, function: FuncId, arguments: Vec<Value>) -> Result<Task, Trap> {
        if self.store.memory_size() > self.memory_limit() {
            return Err(Trap::over_memory_limit(self.memory_limit()));
        }
        let symbols = &self.image().symbols;
        let decl = &symbols.funcs[function];
        arguments.iter().try_for_each(|argument| self.store.admit(argument))?;
        let params = &decl.signature.params;
        let fits = params.len() == arguments.len() && arguments.iter().zip(params).all(|(a, &typ)| a.has_type(typ));
        if fits && self.roots.contains(function) {
            return Ok(Task::new(self.store.owner, function, arguments));
        }
        let types: Vec<String> = arguments.iter().map(|a| symbols.show(a.typ()).to_string()).collect();
        Err(Trap::new(format!("{} is not an entry point that takes ({})", Name('@', &decl.name), types.join(", "))))
    }

    /// Runs a task until it yields or ends. A trap ends it too.
    #[inline]
    pub fn resume(&self, task: &mut Task, host: &mut dyn Host) -> Result<Step, Trap> {
        if !self.stack.get().is_in_use() {
            return self.enter_and_resume(task, host);
        }
        if task.owner != self.store.owner {
            return Err(Trap::new("this task belongs to another machine"));
        }
        self.store.check_unlocked()?;
        self.store.writable.set(Writable::Nothing);
        scopeguard::defer!(self.store.writable.set(Writable::Everything));
        let step = task.advance(&mut Context::new(self, host))?;
        let (Step::Yielded(value) | Step::Done(value)) = &step;
        self.store.open(value);
        Ok(step)
    }

    #[cold]
    fn enter_and_resume(&self, task: &mut Task, host: &mut dyn Host) -> Result<Step, Trap> {
        self.enter(|| self.resume(task, host))?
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
        })?
    }
}
