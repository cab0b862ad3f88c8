//! Lowers `spawn`, `resume` and `done`. A task is a record with a list of frames, which `run` takes on.

use cranelift_entity::EntitySet;
use irtool_ir::{
    Access, Atom, Cell, Const, FieldId, FuncId, Init, Module, Op, Opaque, Position, Rhs, ShapeId, Signature, Statement,
    Type,
};
use rustc_hash::FxHashMap;

use crate::utils::FunctionBuilder;

const WAITING: i64 = 0;
const RUNNING: i64 = 1;
const ENDED: i64 = 2;

/// A task needs a state machine, so a function that never yields is spawned through one that only calls it.
pub fn wrap_plain_functions(module: &mut Module, yielding: &mut EntitySet<FuncId>) {
    let mut wrappers = FxHashMap::default();
    for id in module.bodies.ids() {
        for site in module.bodies[id].find(Op::Spawn).collect::<Vec<_>>() {
            let Some((callee, _)) = module.bodies[id][site].as_spawn().filter(|call| !yielding.contains(call.0)) else {
                continue;
            };
            let wrapper = *wrappers.entry(callee).or_insert_with(|| {
                let declared = module.symbols.funcs[callee].clone();
                let mut builder = FunctionBuilder::new(module, &format!("{}.task", declared.name), declared.signature);
                let result = builder.op(Op::Call, &[vec![callee.into()], builder.params()].concat());
                builder.finish_returning(result)
            });
            yielding.insert(wrapper);
            module.bodies[id]
                .update(site, |spawn| spawn.operands_mut().take(1).for_each(|head| *head = wrapper.into()));
        }
    }
}

/// For when each function that is spawned has come to give its frame.
pub fn lower(module: &mut Module) {
    if !module.uses_any_with(irtool_ir::Traits::TASKS) {
        return;
    }
    let shape = module.symbols.add_shape(Opaque::Task.name());
    let waiting = Some(Init::Const(Const::Int(WAITING)));
    let frames =
        module.symbols.add_field(shape, Cell::new(Opaque::Task.first_field(), Access::Const, Type::LIST, None));
    let state = module.symbols.add_field(shape, Cell::new("task.state", Access::Var, Type::SMALL, waiting));
    let layout = Layout { shape, frames, state };
    let helpers = [(Op::Resume, layout.write_resume(module)), (Op::Done, layout.write_done(module))];

    for function in module.bodies.iter_mut() {
        for site in function.find(Op::Spawn).collect::<Vec<_>>() {
            let Some((callee, _)) = function[site].as_spawn() else { continue };
            let (before, call) = (Position::Before(site), Rhs::Op(Op::Call, function[site].operands().collect()));
            let frame = function.insert_def(before, module.symbols.funcs[callee].signature.result, call);
            let list = function.insert_op(before, Type::LIST, Op::ListNew, &[]);
            function.insert_op(before, Type::UNIT, Op::ListPush, &[list, frame.into()]);
            function.set_rhs(site, Rhs::op(Op::New, &[shape.into(), list]));
        }
        for (op, helper) in helpers {
            for site in function.find(op).collect::<Vec<_>>() {
                let operands = [helper.into()].into_iter().chain(function[site].operands());
                function.set_rhs(site, Rhs::Op(Op::Call, operands.collect()));
            }
        }
    }
}

struct Layout {
    shape: ShapeId,
    frames: FieldId,
    state: FieldId,
}

impl Layout {
    /// Starts a function of a task, and gives the task and its state.
    fn begin<'m>(&self, module: &'m mut Module, name: &str, result: Type) -> (FunctionBuilder<'m>, Atom, Atom) {
        let mut builder = FunctionBuilder::primitive(module, name, Signature::new([Type::RECORD], result));
        let fail = builder.trap("this is not a task");
        let task = builder.narrow(builder.params()[0], Type::record(self.shape), fail);
        let state = builder.op(Op::Get, &[task, self.state.into()]);
        (builder, task, state)
    }

    fn write_done(&self, module: &mut Module) -> FuncId {
        let (mut builder, _, state) = self.begin(module, "task.done", Type::BOOL);
        let has_ended = builder.op(Op::Eq, &[state, ENDED.into()]);
        builder.finish_returning(has_ended)
    }

    fn write_resume(&self, module: &mut Module) -> FuncId {
        let (mut builder, task, state) = self.begin(module, "task.resume", Type::ANY);
        let (go, last) = (builder.block(), builder.block());
        let refusals = ["is running", "has ended"].map(|why| builder.trap(&format!("a task that {why} is resumed")));
        builder.terminate(Statement::Switch(state, vec![go, refusals[0], refusals[1]]));

        builder.enter(go);
        builder.op(Op::Set, &[task, self.state.into(), RUNNING.into()]);
        let frames = builder.op(Op::Get, &[task, self.frames.into()]);
        let (value, left) = (builder.op(Op::Run, &[frames]), builder.op(Op::ListLen, &[frames]));
        let goes_on = builder.op(Op::Gt, &[left, 0.into()]);
        builder.when(goes_on, last);
        builder.op(Op::Set, &[task, self.state.into(), WAITING.into()]);
        builder.terminate(Statement::Return(value));

        builder.enter(last);
        builder.op(Op::Set, &[task, self.state.into(), ENDED.into()]);
        builder.finish_returning(value)
    }
}
