//! Tasks, as stackful coroutines.
//!
//! A running task has its stack frames on the thread's stack, above those of its resumer. A `yield` moves them into a
//! list in the task's record. Everything that a suspended task holds is therefore on the heap, where reference
//! counting and the cycle collector find it.
//!
//! A `resume` moves back only the innermost stack frame, and a caller's follows when its callee returns. So a switch
//! takes amortised constant time at any depth.
//!
//! A saved stack frame is its registers, a site and a record for each `local`, the number of those, its current
//! statement and its function. It has no ledger, because flat IR has no tasks.

use std::rc::Rc;

use cranelift_entity::EntityRef;
use irtool_ir::{Access, Cell, FuncId, Init, Module, Op, Opaque, ShapeId, StmtId, Type};
use irtool_runtime::{Context, Record, Trap, Value};

use super::ledger::Ledger;
use super::thread::{Call, Local, State};
use super::{Program, decode_index, encode_index};

/// The indices of a task's fields: the list of saved stack frames, their number, and the task's status.
const STACK: usize = 0;
const DEPTH: usize = 1;
const STATUS: usize = 2;

/// The values of the field `STATUS`.
const SUSPENDED: usize = 0;
const RUNNING: usize = 1;
const ENDED: usize = 2;

pub struct RunningTask {
    task: Value,
    /// The index of its outermost stack frame on the thread's stack.
    pub first_call: usize,
    /// How many more of its stack frames are still in its record.
    pub saved_calls: usize,
}

impl RunningTask {
    fn record(&self) -> Record<'_> {
        self.task.as_record().expect("a task is a record")
    }

    fn edit_stack<R>(&self, context: &Context<'_>, work: impl FnOnce(&mut Vec<Value>) -> R) -> R {
        let stack = self.record().get(STACK);
        context.edit_saved_stack(stack.as_list().expect("a task has a list"), work)
    }
}

/// Declares the shape of tasks, if the module spawns any.
pub fn declare_shape(module: &mut Rc<Module>) -> Option<ShapeId> {
    if !module.uses_any(&[Op::Spawn]) {
        return None;
    }
    let symbols = &mut Rc::make_mut(module).symbols;
    let shape = symbols.add_shape(Opaque::Task.name());
    let empty = Some(Init::List(Vec::new()));
    symbols.add_field(shape, Cell::new(Opaque::Task.first_field(), Access::Const, Type::LIST, empty));
    symbols.add_field(shape, Cell::new("task.depth", Access::Var, Type::SMALL, None));
    symbols.add_field(shape, Cell::new("task.status", Access::Var, Type::SMALL, None));
    Some(shape)
}

impl Program {
    fn as_task<'v>(&self, value: &'v Value) -> Result<Record<'v>, Trap> {
        let task = value.as_record().filter(|record| Some(record.shape()) == self.task_shape);
        task.ok_or_else(|| Trap::new("this is not a task"))
    }

    pub fn has_ended(&self, task: &Value) -> Result<bool, Trap> {
        Ok(decode_index(&self.as_task(task)?.get(STATUS)) == ENDED)
    }
}

impl State {
    /// Makes a suspended task of the call that has just been entered.
    pub fn move_call_to_new_task(&mut self, program: &Program, context: &Context<'_>) -> Value {
        let shape = program.task_shape.expect("the module spawns tasks");
        let task = context.new_record(shape, [0, RUNNING].map(encode_index).into_iter());
        self.tasks.push(RunningTask { task: task.clone(), first_call: self.calls.len() - 1, saved_calls: 0 });
        self.suspend_task(context);
        task
    }

    pub fn resume_task(&mut self, program: &Program, context: &Context<'_>, task: Value) -> Result<(), Trap> {
        let record = program.as_task(&task)?;
        match decode_index(&record.get(STATUS)) {
            RUNNING => return Err(Trap::new("a task that is running is resumed")),
            ENDED => return Err(Trap::new("a task that has ended is resumed")),
            _ => self.check_stack(context)?,
        }
        context.set_field(record, STATUS, encode_index(RUNNING));
        let saved_calls = decode_index(&record.get(DEPTH));
        self.tasks.push(RunningTask { task, first_call: self.calls.len(), saved_calls });
        self.restore_call(program, context);
        Ok(())
    }

    /// Moves the stack frames of the innermost task into its record.
    pub fn suspend_task(&mut self, context: &Context<'_>) {
        let running = self.tasks.pop().expect("a task is running");
        let depth = running.saved_calls + self.calls.len() - running.first_call;
        let start = self.calls[running.first_call].base;
        let end = self.registers.len();
        let mut registers = self.registers.drain(start..);
        let mut calls = self.calls.drain(running.first_call..).peekable();
        running.edit_stack(context, |stack| {
            while let Some(call) = calls.next() {
                let end_of_call = calls.peek().map_or(end, |callee| callee.base);
                stack.extend(registers.by_ref().take(end_of_call - call.base));
                let locals = call.locals.len();
                stack
                    .extend(call.locals.into_iter().flat_map(|local| [encode_index(local.site.index()), local.record]));
                stack.extend([locals, call.at.index(), call.function.index()].map(encode_index));
            }
        });
        context.set_field(running.record(), DEPTH, encode_index(depth));
        context.set_field(running.record(), STATUS, encode_index(SUSPENDED));
    }

    /// Moves the last saved stack frame of the innermost task back to the thread's stack.
    pub fn restore_call(&mut self, program: &Program, context: &Context<'_>) {
        let running = self.tasks.last_mut().expect("a task is running");
        running.saved_calls -= 1;
        let call = running.edit_stack(context, |stack| {
            let mut pop = || stack.pop().expect("the task has a saved stack frame");
            let function = FuncId::new(decode_index(&pop()));
            let at = StmtId::new(decode_index(&pop()));
            let mut locals = Vec::new();
            for _ in 0..decode_index(&pop()) {
                let record = pop();
                locals.push(Local { site: StmtId::new(decode_index(&pop())), record });
            }
            locals.reverse();
            let base = self.registers.len();
            self.registers.extend(stack.drain(stack.len() - program.layouts[function].size..));
            Call { function, at, base, ledger: Ledger::default(), locals }
        });
        self.calls.push(call);
    }

    /// Goes on after the innermost task has returned from the last of its calls that were on the thread's stack.
    pub fn restore_caller_or_end_task(&mut self, program: &Program, context: &Context<'_>) {
        let Some(ended) = self.tasks.pop_if(|task| task.saved_calls == 0) else {
            return self.restore_call(program, context);
        };
        ended.edit_stack(context, Vec::shrink_to_fit);
        context.set_field(ended.record(), STATUS, encode_index(ENDED));
    }
}
