//! The call stack, and the statements that transfer control.
//!
//! The stack is two vectors, so neither a call nor a `resume` recurses in Rust.

use std::mem::take;
use std::rc::Rc;

use cranelift_entity::EntityRef;
use irtool_ir::{Atom, BlockId, Const, FuncId, Function, Statement, StmtId};
use irtool_runtime::{Context, Continuation, Executed, MAX_DEPTH, Outcome, Trap, Value};
use rustc_hash::FxHashSet;

use super::Program;
use super::ledger::Ledger;
use super::tasks::RunningTask;

/// The most bytes that the call stack may take.
const MAX_STACK: usize = 1 << 30;

/// One call from the host, with all the calls and tasks that are running under it.
pub struct Thread {
    program: Rc<Program>,
    state: State,
}

#[derive(Default)]
pub struct State {
    pub calls: Vec<Call>,
    pub registers: Vec<Value>,
    /// The tasks that are running. Each was resumed by the one before it.
    pub tasks: Vec<RunningTask>,
    /// The values among the current statement's operands.
    pub operands: Vec<Value>,
    pub executed: Executed,
    /// The size of the call stack when the host last resumed the thread.
    bytes_at_resume: usize,
    /// In flat IR, the boxes of the `locals` of all the calls. In other forms, `stack` may yet run again and move them.
    pub on_stack: FxHashSet<u64>,
}

/// A stack frame.
pub struct Call {
    pub function: FuncId,
    /// The statement that is being executed.
    pub at: StmtId,
    /// The index of its first register.
    pub base: usize,
    pub ledger: Ledger,
    /// The latest record from each of its `local` statements.
    pub locals: Vec<Local>,
}

pub struct Local {
    pub site: StmtId,
    pub record: Value,
}

/// Why control goes back to the host.
pub enum Pause {
    Returned(Value),
    Yielded(Value),
}

impl Thread {
    pub fn new(program: Rc<Program>, context: &Context<'_>, function: FuncId, arguments: &[Value]) -> Thread {
        let mut state = State { operands: arguments.to_vec(), ..State::default() };
        state.enter(&program, context, function, Value::UNIT);
        Thread { program, state }
    }
}

impl Continuation for Thread {
    fn resume(mut self: Box<Self>, context: &mut Context<'_>) -> Result<Outcome, Trap> {
        let Thread { program, state } = &mut *self;
        state.bytes_at_resume = state.stack_bytes();
        let pause = loop {
            if let Some(pause) = state.step(program, context).transpose() {
                break pause;
            }
        };
        program.executed.update(|total| total + take(&mut state.executed));
        match pause {
            Ok(Pause::Returned(value)) => Ok(Outcome::Returned(value)),
            Ok(Pause::Yielded(value)) => Ok(Outcome::Yielded(value, self)),
            Err(trap) => Err(state.unwind(program, context, trap)),
        }
    }
}

impl State {
    pub fn current(&mut self) -> &mut Call {
        self.calls.last_mut().expect("a call is under way")
    }

    fn stack_bytes(&self) -> usize {
        size_of_val(&self.calls[..]) + size_of_val(&self.registers[..])
    }

    /// By how many bytes the call stack has grown since the host resumed the thread.
    pub fn stack_growth(&self) -> usize {
        self.stack_bytes().saturating_sub(self.bytes_at_resume)
    }

    /// Traps unless the run may go on, and the stack has room for another call.
    #[inline]
    pub fn check_stack(&self, context: &Context<'_>) -> Result<(), Trap> {
        if context.machine().store().is_interrupted() {
            return Err(Trap::interrupted());
        }
        let depth = self.calls.len() + self.tasks.last().map_or(0, |task| task.saved_calls);
        if depth >= MAX_DEPTH || self.stack_bytes() > context.machine().memory_limit().min(MAX_STACK) {
            return Err(Trap::too_deep());
        }
        Ok(())
    }

    /// Pushes a stack frame, with the operands as its arguments.
    pub fn enter(&mut self, program: &Program, context: &Context<'_>, id: FuncId, parent_environment: Value) {
        let function = &program.module.bodies[id];
        let layout = &program.layouts[id];
        let base = self.registers.len();
        self.registers.resize_with(base + layout.size, Value::default);
        if let Some(offset) = layout.environment {
            self.registers[base + offset] = program.new_environment(context, id, &self.operands, &parent_environment);
        }
        if let Some(offset) = layout.parent_environment {
            self.registers[base + offset] = parent_environment;
        }
        for (&param, argument) in function.params().iter().zip(self.operands.drain(..)) {
            self.registers[base + layout.registers[param].offset] = argument;
        }
        let at = function.first_after_phis(function.entry());
        self.calls.push(Call { function: id, at, base, ledger: Ledger::default(), locals: Vec::new() });
    }

    /// Pops a stack frame, and gives the result to whatever is waiting for it.
    fn leave(&mut self, program: &Program, context: &Context<'_>, result: Value) -> Result<Option<Pause>, Trap> {
        let base = self.current().base;
        self.registers.truncate(base);
        take(&mut self.current().ledger).close();
        // One local record may hold an earlier one, so they go last to first.
        for local in take(&mut self.current().locals).into_iter().rev() {
            self.on_stack.remove(&local.record.bits());
            if local.record.is_shared() {
                return Err(Trap::new("a record on the stack outlives its call"));
            }
        }
        self.calls.pop();
        if self.calls.is_empty() {
            return Ok(Some(Pause::Returned(result)));
        }
        if self.tasks.last().is_some_and(|task| task.first_call == self.calls.len()) {
            self.restore_caller_or_end_task(program, context);
        }
        self.complete(program, result)?;
        Ok(None)
    }

    /// Pops every stack frame, and adds it to the trap's backtrace.
    #[cold]
    fn unwind(&mut self, program: &Program, context: &Context<'_>, mut trap: Trap) -> Trap {
        self.calls.last().inspect(|call| program.trace(call.function, call.at, None));
        while let Some(call) = self.calls.pop() {
            trap.pass(&program.module.symbols, program.module.bodies[call.function].location(call.at));
            self.registers.truncate(call.base);
            match self.tasks.last() {
                Some(task) if task.first_call < self.calls.len() => {}
                Some(task) if task.saved_calls > 0 => self.restore_call(program, context),
                // The task stays marked as running, so it can never be resumed.
                _ => drop(self.tasks.pop()),
            }
        }
        trap
    }

    fn read_operands(&mut self, program: &Program, context: &Context<'_>, atoms: impl Iterator<Item = Atom>) {
        let &mut Call { function, base, .. } = self.current();
        self.operands.clear();
        for atom in atoms {
            self.operands.push(match atom {
                Atom::Value(value) => {
                    let register = program.layouts[function].registers[value];
                    let held = &mut self.registers[base + register.offset];
                    if register.read_once { take(held) } else { held.clone() }
                }
                Atom::Const(constant) => context.machine().store().constant(constant),
                Atom::Symbol(_) => continue,
            });
        }
    }

    fn step(&mut self, program: &Program, context: &mut Context<'_>) -> Result<Option<Pause>, Trap> {
        let &mut Call { function: id, at, base, .. } = self.current();
        let scope = program.module.scope(id);
        let statement = &scope.function[at];
        self.executed.instructions += 1;
        if self.executed.instructions + program.executed.get().instructions > program.fuel {
            return Err(Trap::exhausted(format!("the fuel of {} statements has run out", program.fuel)));
        }
        program.tracer.as_ref().inspect(|tracer| tracer.announce(id, at, statement));
        self.read_operands(program, context, statement.operands());
        if let Some(call) = self.calls.last_mut().filter(|_| program.module.flat) {
            call.ledger.give(scope, statement, &self.operands)?;
        }

        match statement {
            Statement::Def(_) => return self.define(program, context, statement),
            Statement::Assign(slot, _) => {
                self.registers[base + slot.index()] = take(&mut self.operands[0]);
                self.advance(scope.function);
            }
            Statement::Jump(target) => self.go_to(program, context, *target)?,
            Statement::Branch(..) | Statement::Switch(..) => {
                let selector = self.operands[0].as_int().map_or(Const::Bool(self.operands[0].is_true()), Const::Int);
                self.go_to(program, context, statement.target_for(selector).expect("verified: a target"))?;
            }
            Statement::Return(_) => {
                let result = take(&mut self.operands[0]);
                return self.leave(program, context, result);
            }
            Statement::Trap(_) => return Err(Trap::new(self.operands[0].to_string())),
        }
        Ok(None)
    }

    fn advance(&mut self, function: &Function) {
        let call = self.current();
        call.at = function.next(call.at).expect("verified: a terminator comes last");
    }

    fn go_to(&mut self, program: &Program, context: &Context<'_>, target: BlockId) -> Result<(), Trap> {
        let &mut Call { function: id, at, base, .. } = self.current();
        if context.machine().store().is_interrupted() && program.layouts[id].safepoints.contains(target) {
            return Err(Trap::interrupted());
        }
        let function = &program.module.bodies[id];
        // Phis act at once: all are read before any is written.
        let inputs = function.phi_inputs(function.block_of(at), target).map(|(_, input)| input);
        self.read_operands(program, context, inputs);
        for (phi, value) in function.phis(target).zip(self.operands.drain(..)) {
            program.trace(id, phi, Some(&value));
            self.registers[base + program.layouts[id].registers[function.def(phi).id].offset] = value;
        }
        self.current().at = function.first_after_phis(target);
        Ok(())
    }

    /// Gives the current definition its value, and moves on.
    pub fn complete(&mut self, program: &Program, result: Value) -> Result<(), Trap> {
        let &mut Call { function: id, at, base, .. } = self.current();
        let function = &program.module.bodies[id];
        let def = function.def(at);
        if !result.has_type(def.typ) {
            return Err(Trap::failed_cast(&result, &program.module.symbols));
        }
        program.trace(id, at, Some(&result));
        if program.module.flat {
            self.current().ledger.receive(&function[at], &result);
        }
        self.registers[base + program.layouts[id].registers[def.id].offset] = result;
        self.advance(function);
        Ok(())
    }
}
