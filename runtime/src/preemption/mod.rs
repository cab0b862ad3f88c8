//! Preemption: suspends a task at a `preempt` once its turn has gone on for too long.
//!
//! A `yield` makes each function above it a state machine, which is slow to call. A `preempt` hardly ever suspends, so
//! its callers stay plain functions. Instead, each turn of a preemptible task runs on a stack of its own, called a
//! *fiber*, and a preempted task keeps that stack until it is resumed.
//!
//! `overdue` compares the stack pointer with one word of the store, the turn limit. So one test sees both ways in which
//! a turn can expire: the [`Alarm`] has raised the limit, or a recursion has descended below it.
#![allow(unsafe_code)]

mod alarm;

use std::cell::{Cell, OnceCell};
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use alarm::Alarm;
use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};
use irtool_ir::FuncId;

use crate::stack::{self, Extent};
use crate::store::{CONTEXT, TRAPPED};
use crate::value::is_any_list_borrowed;
use crate::{Context, Continuation, Host, Machine, Outcome, Step, Task, Trap, Value};

/// How long a preemptible task may run in one turn.
pub const TIME_SLICE: Duration = Duration::from_millis(500);
/// How far its stack may grow in one turn. Without this, a recursion that waits would overflow before its time was up.
const STACK_SLICE: usize = 32 << 20;
/// What a call of a state machine counts towards that, though its state is on the heap.
pub(crate) const BYTES_PER_STATE: isize = 64;

/// Why a task is preempted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expiry {
    /// Its turn has lasted for [`TIME_SLICE`].
    Time,
    /// Its calls have nested very deeply within one turn.
    Depth,
}

/// What the preemptible tasks of one machine share.
#[derive(Default)]
pub(crate) struct Preemption {
    alarm: OnceCell<Alarm>,
    /// The stack of the last turn that ended by itself.
    spare_stack: Cell<Option<DefaultStack>>,
}

/// The host that a fiber may use until it is next suspended. None tells the fiber to unwind.
type Loan = Option<*mut (dyn Host + 'static)>;

/// The inside of a fiber.
pub(crate) struct Turn<'a> {
    yielder: &'a Yielder<Loan, ()>,
    stack: Extent,
    /// The turn expires if the stack pointer falls below this address.
    floor: Cell<usize>,
}

/// What a fiber returns when the turn ends by itself.
struct Ending {
    task: Task,
    step: Result<Step, Trap>,
}

/// The outside of a fiber.
struct Fiber {
    machine: Rc<Machine>,
    coroutine: Option<Coroutine<Loan, (), Ending, DefaultStack>>,
}

struct Preemptible {
    /// None while the task is in the fiber.
    task: Option<Task>,
    fiber: Fiber,
}

impl Machine {
    /// As [`start`](Machine::start), but a `preempt` may suspend the task, which then yields `unit`.
    pub fn start_preemptible(self: &Rc<Self>, function: FuncId, arguments: Vec<Value>) -> Result<Task, Trap> {
        let task = Some(self.start(function, arguments)?);
        let fiber = Fiber { machine: self.clone(), coroutine: None };
        Ok(Task::continuing(self.store().owner, Box::new(Preemptible { task, fiber })))
    }

    fn alarm(&self) -> Result<&Alarm, Trap> {
        if let Some(alarm) = self.preemption.alarm.get() {
            return Ok(alarm);
        }
        let alarm = Alarm::new(self.store().interrupter())
            .map_err(|error| Trap::exhausted(format!("the system refuses a thread to keep the time: {error}")))?;
        Ok(self.preemption.alarm.get_or_init(|| alarm))
    }
}

impl Continuation for Preemptible {
    fn resume(mut self: Box<Self>, context: &mut Context<'_>) -> Result<Outcome, Trap> {
        let alarm = context.machine().alarm()?;
        if let Some(task) = self.task.take() {
            self.fiber.prepare(task)?;
        }
        // SAFETY: only the lifetime changes, and the fiber uses the host only until `switch` returns.
        let host = unsafe { std::mem::transmute::<*mut (dyn Host + '_), *mut (dyn Host + 'static)>(context.host) };
        alarm.start_turn();
        let ending = self.fiber.switch(Some(host));
        alarm.end_turn();
        let Some(Ending { task, step }) = ending else { return Ok(Outcome::Yielded(Value::UNIT, self)) };
        self.task = Some(task);
        Ok(match step? {
            Step::Yielded(value) => Outcome::Yielded(value, self),
            Step::Done(result) => Outcome::Returned(result),
        })
    }
}

impl Fiber {
    /// Makes the fiber ready to run one step of a task.
    fn prepare(&mut self, mut task: Task) -> Result<(), Trap> {
        let machine = self.machine.clone();
        let memory = machine.preemption.spare_stack.take().map_or_else(stack::allocate, Ok)?;
        let stack = Extent::of(&memory);
        self.coroutine = Some(Coroutine::with_stack(memory, move |yielder, loan: Loan| {
            // SAFETY: the host is lent until the fiber is suspended, and `Context::preempt` then replaces this reference.
            let host = unsafe { &mut *loan.expect("a fiber is started as soon as it is prepared") };
            let turn = Turn { yielder, stack, floor: Cell::new(0) };
            turn.begin(&machine, 0);
            let mut context = Context::new(&machine, host);
            context.turn = Some(&turn);
            let step = task.advance(&mut context);
            Ending { task, step }
        }));
        Ok(())
    }

    /// Runs the fiber, and then restores the state of whatever was running before. Returns None if it was preempted.
    fn switch(&mut self, loan: Loan) -> Option<Ending> {
        let (machine, coroutine) = (&*self.machine, self.coroutine.as_mut()?);
        let words = machine.store().words();
        let outer_context = words[CONTEXT].load(Relaxed);
        let outer_trapped = words[TRAPPED].load(Relaxed);
        words[TRAPPED].store(0, Relaxed);
        let outer_stack = machine.stack_in_use();
        // A fiber may be dropped during the turn of another.
        let outer_turn_limit = machine.store().turn_limit();
        let restore = scopeguard::guard((), |()| {
            words[CONTEXT].store(outer_context, Relaxed);
            words[TRAPPED].store(outer_trapped, Relaxed);
            machine.use_stack(outer_stack);
            machine.store().set_turn_limit(outer_turn_limit);
        });
        let result = coroutine.resume(loan);
        drop(restore);
        let CoroutineResult::Return(ending) = result else { return None };
        machine.preemption.spare_stack.set(self.coroutine.take().map(Coroutine::into_stack));
        Some(ending)
    }
}

impl Drop for Fiber {
    /// A preempted task frees what it owns by trapping, since native code has no other way to unwind.
    fn drop(&mut self) {
        if self.coroutine.as_ref().is_some_and(|coroutine| !coroutine.done()) {
            self.switch(None);
        }
    }
}

impl Turn<'_> {
    /// Sets the machine's limits for a turn on this fiber.
    fn begin(&self, machine: &Machine, heap_depth: usize) {
        machine.use_stack(self.stack.whole(machine.memory_limit()));
        self.floor.set(stack::pointer().saturating_sub(heap_depth + STACK_SLICE));
        machine.store().set_turn_limit(self.floor.get());
    }
}

/// `heap_depth` is the size of the calls that an interpreter has nested on the heap since it was entered.
impl Context<'_> {
    /// The operation `overdue`.
    #[inline]
    pub fn is_overdue(&self, heap_depth: usize) -> bool {
        stack::pointer().saturating_sub(heap_depth) < self.machine().store().turn_limit()
    }

    /// The operation `preempt`.
    pub fn preempt(&mut self, heap_depth: usize) -> Result<(), Trap> {
        let machine = self.machine();
        if machine.store().is_interrupted() {
            return Err(Trap::interrupted());
        }
        // While `run` is under way it has borrowed its list, and no other task could run.
        let Some(turn) = self.turn.filter(|_| !is_any_list_borrowed()) else {
            machine.store().set_turn_limit(0);
            return Ok(());
        };
        // The alarm may have raised the limit just as an earlier turn ended, so it is asked again.
        machine.store().set_turn_limit(turn.floor.get());
        let expiry = if machine.alarm()?.has_rung() {
            Expiry::Time
        } else if self.is_overdue(heap_depth) {
            Expiry::Depth
        } else {
            return Ok(());
        };

        self.host.preempting(expiry);
        let context = machine.store().words()[CONTEXT].load(Relaxed);
        let loan = turn.yielder.suspend(());
        machine.store().words()[CONTEXT].store(context, Relaxed);
        turn.begin(machine, heap_depth);
        let Some(host) = loan else {
            // That host has no size, so nothing leaks.
            self.host = Box::leak(Box::new(Absent));
            return Err(Trap::interrupted());
        };
        // SAFETY: the host is lent until the fiber is next suspended, and this line then runs again before any use.
        self.host = unsafe { &mut *host };
        Ok(())
    }

    /// Counts a call of a state machine as if it had taken stack, or a return from one as if it had freed that.
    #[inline]
    pub(crate) fn count_state(&self, bytes: isize) {
        let Some(turn) = self.turn else { return };
        turn.floor.update(|floor| floor.saturating_add_signed(bytes));
        if stack::pointer() < turn.floor.get() {
            self.machine().store().set_turn_limit(turn.floor.get());
        }
    }
}

/// The host of a task that is being dropped.
struct Absent;

impl Host for Absent {
    fn print(&mut self, _: &Value) -> Result<(), Trap> {
        Err(Trap::interrupted())
    }

    fn call(&mut self, _: usize, _: &[Value]) -> Result<Value, Trap> {
        Err(Trap::interrupted())
    }
}
