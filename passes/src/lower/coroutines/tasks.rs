//! Lowers `spawn`, `resume` and `done`.
//!
//! A task becomes a record of its status and its coroutine states. Most tasks yield only from the function that was
//! spawned. Such a task holds that one state, its status says which function the state belongs to, and `resume` calls
//! that function directly.
//!
//! Once a task has called another coroutine, it holds a list, which is its stack of states. The `run` operation resumes
//! the top of that stack until a coroutine yields or the stack is empty.

use std::iter::once;

use cranelift_entity::EntitySet;
use indexmap::IndexSet;
use irtool_ir::{
    Access, Atom, BlockId, Cell, FieldId, FuncId, Function, Module, Op, Opaque, Position, Rhs, ShapeId, Signature,
    Statement, Symbols, Traits, Type, frame,
};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::utils::FunctionBuilder;

// The statuses of a task. `resume` switches on them, so their order matters.
const RUNNING: i64 = 0;
const ENDED: i64 = 1;
const SUSPENDED_WITH_STACK: i64 = 2;
/// A task that is suspended with one state has this status, plus the index of that state's shape.
const FIRST_DIRECT: i64 = 3;

/// A task needs a coroutine state. So a function that never yields is spawned through a wrapper that only calls it, and
/// the wrapper is added to `yielding`.
pub fn wrap_plain_functions(module: &mut Module, yielding: &mut EntitySet<FuncId>) {
    let mut wrappers = FxHashMap::default();
    for id in module.bodies.ids() {
        for spawn in module.bodies[id].find(Op::Spawn).collect::<Vec<_>>() {
            let (callee, _) = module.bodies[id][spawn].as_spawn().expect("a `spawn` names a function");
            if yielding.contains(callee) {
                continue;
            }
            let wrapper = *wrappers.entry(callee).or_insert_with(|| write_wrapper(module, callee));
            yielding.insert(wrapper);
            module.bodies[id].update(spawn, |statement| {
                let callee = statement.operands_mut().next().expect("a `spawn` names a function");
                *callee = wrapper.into();
            });
        }
    }
}

fn write_wrapper(module: &mut Module, callee: FuncId) -> FuncId {
    let declared = module.symbols.funcs[callee].clone();
    let mut builder = FunctionBuilder::new(module, &format!("{}.task", declared.name), declared.signature);
    let operands: Vec<Atom> = once(callee.into()).chain(builder.params()).collect();
    let result = builder.op(Op::Call, &operands);
    builder.finish_returning(result)
}

/// Every function that is spawned must already be a ramp function, which returns its coroutine state.
pub fn lower(module: &mut Module) {
    if !module.uses_any_with(Traits::TASKS) {
        return;
    }
    let layout = TaskLayout::declare(module);
    let resume = layout.write_resume(module);
    let done = layout.write_done(module);
    for function in module.bodies.iter_mut() {
        layout.lower_spawns(function, &module.symbols);
        replace_with_calls(function, Op::Resume, resume);
        replace_with_calls(function, Op::Done, done);
    }
}

fn replace_with_calls(function: &mut Function, op: Op, helper: FuncId) {
    for id in function.find(op).collect::<Vec<_>>() {
        let operands = once(helper.into()).chain(function[id].operands());
        function.set_rhs(id, Rhs::Op(Op::Call, operands.collect()));
    }
}

/// The shape of the coroutine state that a `spawn` starts with.
fn state_of(spawn: &Statement, symbols: &Symbols) -> ShapeId {
    let (callee, _) = spawn.as_spawn().expect("a `spawn` names a function");
    symbols.funcs[callee].signature.result.shape().expect("a ramp function returns its state")
}

/// The record that a task becomes.
struct TaskLayout {
    shape: ShapeId,
    /// The field that holds the one coroutine state, or the stack of them, or nothing once the task has ended.
    states: FieldId,
    status: FieldId,
    /// The shapes of the states of the functions that are spawned.
    spawned: IndexSet<ShapeId, FxBuildHasher>,
}

impl TaskLayout {
    fn declare(module: &mut Module) -> TaskLayout {
        let spawns = module.bodies.iter().flat_map(|function| function.find(Op::Spawn).map(|id| &function[id]));
        let spawned = spawns.map(|spawn| state_of(spawn, &module.symbols)).collect();
        let symbols = &mut module.symbols;
        let shape = symbols.add_shape(Opaque::Task.name());
        let typ = Type::UNIT.or(Type::LIST).or(Type::RECORD);
        let states = symbols.add_field(shape, Cell::new(Opaque::Task.first_field(), Access::Var, typ, None));
        let status = symbols.add_field(shape, Cell::new("task.state", Access::Var, Type::SMALL, None));
        TaskLayout { shape, states, status, spawned }
    }

    fn direct_status(&self, state: ShapeId) -> i64 {
        FIRST_DIRECT + self.spawned.get_index_of(&state).expect("every spawn has been seen") as i64
    }

    /// Makes each `spawn` call the ramp function, and allocate a task that holds the result.
    fn lower_spawns(&self, function: &mut Function, symbols: &Symbols) {
        for spawn in function.find(Op::Spawn).collect::<Vec<_>>() {
            let shape = state_of(&function[spawn], symbols);
            let call = Rhs::Op(Op::Call, function[spawn].operands().collect());
            let state = function.insert_def(Position::Before(spawn), Type::record(shape), call);
            let status = self.direct_status(shape);
            function.set_rhs(spawn, Rhs::op(Op::New, &[self.shape.into(), state.into(), status.into()]));
        }
    }

    /// Emits the check that a helper's parameter is a task, and returns the task.
    fn task_param(&self, builder: &mut FunctionBuilder<'_>) -> Atom {
        let not_a_task = builder.trap("this is not a task");
        builder.narrow(builder.params()[0], Type::record(self.shape), not_a_task)
    }

    fn write_done(&self, module: &mut Module) -> FuncId {
        let mut builder = FunctionBuilder::primitive(module, "task.done", Signature::new([Type::RECORD], Type::BOOL));
        let task = self.task_param(&mut builder);
        let status = builder.op(Op::Get, &[task, self.status.into()]);
        let has_ended = builder.op(Op::Eq, &[status, ENDED.into()]);
        builder.finish_returning(has_ended)
    }

    fn write_resume(&self, module: &mut Module) -> FuncId {
        let mut builder = FunctionBuilder::primitive(module, "task.resume", Signature::new([Type::RECORD], Type::ANY));
        let task = self.task_param(&mut builder);
        let status = builder.op(Op::Get, &[task, self.status.into()]);
        let states = builder.op(Op::Get, &[task, self.states.into()]);
        let if_running = builder.trap("a task that is running is resumed");
        let if_ended = builder.trap("a task that has ended is resumed");
        let with_stack = builder.block();
        let direct: Vec<BlockId> = self.spawned.iter().map(|_| builder.block()).collect();
        let targets = [if_running, if_ended, with_stack].into_iter().chain(direct.iter().copied());
        builder.terminate(Statement::Switch(status, targets.collect()));

        for (block, &shape) in direct.into_iter().zip(&self.spawned) {
            builder.enter(block);
            let state = builder.op_as(Type::record(shape), Op::Assume, &[states]);
            self.resume_directly(&mut builder, task, state, shape, with_stack);
        }
        builder.enter(with_stack);
        self.resume_stack(&mut builder, task);
        builder.finish()
    }

    /// If the state calls a coroutine, the task gets a stack of the two, and the code goes on at `with_stack`.
    fn resume_directly(
        &self,
        builder: &mut FunctionBuilder<'_>,
        task: Atom,
        state: Atom,
        shape: ShapeId,
        with_stack: BlockId,
    ) {
        let declared = &builder.module.symbols.shapes[shape];
        let resume = declared.resume.expect("a coroutine state has a resume function");
        let mailbox = declared.fields[frame::MAILBOX];
        self.set_status(builder, task, RUNNING);
        let signal = builder.op(Op::Call, &[resume.into(), state]);
        let mail = builder.op(Op::Get, &[state, mailbox.into()]);
        builder.op(Op::Set, &[state, mailbox.into(), Atom::UNIT]);

        let [if_not_yielded, if_called] = [builder.block(), builder.block()];
        let has_yielded = builder.op(Op::Eq, &[signal, frame::YIELDED.into()]);
        builder.when(has_yielded, if_not_yielded);
        self.set_status(builder, task, self.direct_status(shape));
        builder.terminate(Statement::Return(mail));

        builder.enter(if_not_yielded);
        let has_returned = builder.op(Op::Eq, &[signal, frame::RETURNED.into()]);
        builder.when(has_returned, if_called);
        self.end(builder, task, mail);

        builder.enter(if_called);
        let stack = builder.op(Op::ListNew, &[]);
        builder.op(Op::ListPush, &[stack, state]);
        builder.op(Op::ListPush, &[stack, mail]);
        builder.op(Op::Set, &[task, self.states.into(), stack]);
        builder.terminate(Statement::Jump(with_stack));
    }

    fn resume_stack(&self, builder: &mut FunctionBuilder<'_>, task: Atom) {
        self.set_status(builder, task, RUNNING);
        let states = builder.op(Op::Get, &[task, self.states.into()]);
        let stack = builder.op_as(Type::LIST, Op::Assume, &[states]);
        let value = builder.op(Op::Run, &[stack]);
        let depth = builder.op(Op::ListLen, &[stack]);
        let has_yielded = builder.op(Op::Gt, &[depth, 0.into()]);
        let if_returned = builder.block();
        builder.when(has_yielded, if_returned);
        self.set_status(builder, task, SUSPENDED_WITH_STACK);
        builder.terminate(Statement::Return(value));
        builder.enter(if_returned);
        self.end(builder, task, value);
    }

    fn set_status(&self, builder: &mut FunctionBuilder<'_>, task: Atom, status: i64) {
        builder.op(Op::Set, &[task, self.status.into(), status.into()]);
    }

    /// Frees the task's states, and returns its result.
    fn end(&self, builder: &mut FunctionBuilder<'_>, task: Atom, result: Atom) {
        self.set_status(builder, task, ENDED);
        builder.op(Op::Set, &[task, self.states.into(), Atom::UNIT]);
        builder.terminate(Statement::Return(result));
    }
}
