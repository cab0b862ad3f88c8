//! Lowers `spawn`, `resume` and `done`.
//!
//! A task becomes a record of its status and of a list, which is its stack of coroutine states. The `run` operation
//! resumes the top of that stack until a coroutine yields or the stack is empty.

use std::iter::once;

use cranelift_entity::EntitySet;
use irtool_ir::{
    Access, Atom, Cell, Const, FieldId, FuncId, Function, Init, Module, Op, Opaque, Position, Rhs, ShapeId, Signature,
    Statement, Symbols, Traits, Type,
};
use rustc_hash::FxHashMap;

use crate::utils::FunctionBuilder;

// The statuses of a task. `resume` switches on them, so their order matters.
const SUSPENDED: i64 = 0;
const RUNNING: i64 = 1;
const ENDED: i64 = 2;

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
    let layout = TaskLayout::declare(&mut module.symbols);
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

/// The record that a task becomes.
struct TaskLayout {
    shape: ShapeId,
    stack: FieldId,
    status: FieldId,
}

impl TaskLayout {
    fn declare(symbols: &mut Symbols) -> TaskLayout {
        let shape = symbols.add_shape(Opaque::Task.name());
        let suspended = Some(Init::Const(Const::Int(SUSPENDED)));
        let stack = symbols.add_field(shape, Cell::new(Opaque::Task.first_field(), Access::Const, Type::LIST, None));
        let status = symbols.add_field(shape, Cell::new("task.state", Access::Var, Type::SMALL, suspended));
        TaskLayout { shape, stack, status }
    }

    /// Makes each `spawn` call the ramp function, and allocate a task whose stack has only the result.
    fn lower_spawns(&self, function: &mut Function, symbols: &Symbols) {
        for spawn in function.find(Op::Spawn).collect::<Vec<_>>() {
            let (callee, _) = function[spawn].as_spawn().expect("a `spawn` names a function");
            let before = Position::Before(spawn);
            let call = Rhs::Op(Op::Call, function[spawn].operands().collect());
            let coroutine = function.insert_def(before, symbols.funcs[callee].signature.result, call);
            let stack = function.insert_op(before, Type::LIST, Op::ListNew, &[]);
            function.insert_op(before, Type::UNIT, Op::ListPush, &[stack, coroutine.into()]);
            function.set_rhs(spawn, Rhs::op(Op::New, &[self.shape.into(), stack]));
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
        let if_suspended = builder.block();
        let if_returned = builder.block();
        let if_running = builder.trap("a task that is running is resumed");
        let if_ended = builder.trap("a task that has ended is resumed");
        builder.terminate(Statement::Switch(status, vec![if_suspended, if_running, if_ended]));

        builder.enter(if_suspended);
        builder.op(Op::Set, &[task, self.status.into(), RUNNING.into()]);
        let stack = builder.op(Op::Get, &[task, self.stack.into()]);
        let value = builder.op(Op::Run, &[stack]);
        let depth = builder.op(Op::ListLen, &[stack]);
        let has_yielded = builder.op(Op::Gt, &[depth, 0.into()]);
        builder.when(has_yielded, if_returned);
        builder.op(Op::Set, &[task, self.status.into(), SUSPENDED.into()]);
        builder.terminate(Statement::Return(value));

        builder.enter(if_returned);
        builder.op(Op::Set, &[task, self.status.into(), ENDED.into()]);
        builder.finish_returning(value)
    }
}
