//! Writes the functions that lowered closures call: the downcast, the comparison and the dispatchers.

use std::iter::{once, repeat_n};

use irtool_ir::text::Name;
use irtool_ir::{Atom, BlockId, FieldId, FuncId, Module, Op, Signature, Statement, Type};

use super::dispatch::{DirectCall, Lowering};
use super::targets::{TargetSet, own_params};
use crate::utils::FunctionBuilder;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Helper {
    /// Returns its argument as a closure, and traps if it is not one.
    Downcast,
    /// Implements `same`, under which two closures are equal if their tags and environments are.
    Same,
    Dispatcher(Dispatcher),
}

/// A function that takes a tag, an environment and `arity` arguments, and calls the target that has the tag.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Dispatcher {
    pub targets: TargetSet,
    pub arity: usize,
    /// Whether the environment comes from `apply_in`, and so may belong to another function.
    pub checks_environment: bool,
}

/// The block to which a dispatcher goes for one target.
struct Arm {
    target: FuncId,
    block: BlockId,
    /// Whether the target takes another number of arguments, so that the block only traps.
    traps: bool,
}

impl Lowering<'_> {
    /// Returns a helper, which is written when it is first needed.
    pub fn helper(&mut self, module: &mut Module, helper: Helper) -> FuncId {
        if let Some(&id) = self.helpers.get(&helper) {
            return id;
        }
        let id = match &helper {
            Helper::Downcast => self.write_downcast(module),
            Helper::Same => self.write_same(module),
            Helper::Dispatcher(dispatcher) => self.write_dispatcher(module, dispatcher),
        };
        self.helpers.insert(helper, id);
        id
    }

    fn write_downcast(&self, module: &mut Module) -> FuncId {
        let typ = Type::record(self.shape);
        let mut builder = FunctionBuilder::primitive(module, "closure.open", Signature::new([Type::ANY], typ));
        let not_a_closure = builder.trap("what is called is not a function");
        let closure = builder.narrow(builder.params()[0], typ, not_a_closure);
        builder.finish_returning(closure)
    }

    fn write_same(&self, module: &mut Module) -> FuncId {
        let signature = Signature::new([Type::ANY; 2], Type::BOOL);
        let mut builder = FunctionBuilder::primitive(module, "closure.same", signature);
        let params = builder.params();
        let not_closures = builder.block();
        let left = builder.narrow(params[0], Type::record(self.shape), not_closures);
        let right = builder.narrow(params[1], Type::record(self.shape), not_closures);
        let mut compare = |field: FieldId, comparison: Op| {
            let of_left = builder.op(Op::Get, &[left, field.into()]);
            let of_right = builder.op(Op::Get, &[right, field.into()]);
            builder.op(comparison, &[of_left, of_right])
        };
        let same_tag = compare(self.tag_field, Op::Eq);
        let same_environment = compare(self.environment_field, Op::Same);
        let same_closure = builder.op(Op::And, &[same_tag, same_environment]);
        builder.terminate(Statement::Return(same_closure));

        builder.enter(not_closures);
        let same_value = builder.op(Op::Same, &params);
        builder.finish_returning(same_value)
    }

    fn write_dispatcher(&self, module: &mut Module, dispatcher: &Dispatcher) -> FuncId {
        let param_types = once(Type::SMALL).chain(repeat_n(Type::ANY, 1 + dispatcher.arity));
        let mut builder = FunctionBuilder::new(module, "closure.call", Signature::new(param_types, Type::ANY));
        let params = builder.params();
        let &[tag, environment, ref arguments @ ..] = &params[..] else { unreachable!("the signature has these") };
        let arms = self.add_arms(&mut builder, dispatcher);
        self.select_arm(&mut builder, tag, &arms, dispatcher);

        let checks_environment = dispatcher.checks_environment;
        for arm in arms.iter().filter(|arm| !arm.traps) {
            builder.enter(arm.block);
            let (function, symbols, end) = builder.end();
            let direct = DirectCall { target: arm.target, environment, checks_environment, arguments };
            let call = self.direct_call(direct, function, symbols, end);
            let result = function.insert_def(end, Type::ANY, call);
            builder.terminate(Statement::Return(result.into()));
        }
        builder.finish()
    }

    /// Adds an empty block for each target, or a trap if the target takes another number of arguments.
    fn add_arms(&self, builder: &mut FunctionBuilder<'_>, dispatcher: &Dispatcher) -> Vec<Arm> {
        let given = dispatcher.arity;
        let mut arms = Vec::new();
        for &target in dispatcher.targets.as_ref().unwrap_or(&self.targets.all) {
            let taken = own_params(builder.module, self.nesting, target).len();
            let block = if taken == given {
                builder.block()
            } else {
                let name = Name('@', &builder.module.symbols.funcs[target].name);
                let message = format!("the function {name} takes {taken} argument(s), and is given {given}");
                builder.trap(&message)
            };
            arms.push(Arm { target, block, traps: taken != given });
        }
        arms
    }

    /// Ends the current block with the branches that go to the arm for a tag.
    fn select_arm(&self, builder: &mut FunctionBuilder<'_>, tag: Atom, arms: &[Arm], dispatcher: &Dispatcher) {
        let Some((last, others)) = arms.split_last() else {
            let unreachable = builder.trap("unreachable");
            return builder.terminate(Statement::Jump(unreachable));
        };
        if dispatcher.targets.is_none() {
            return builder.terminate(Statement::Switch(tag, arms.iter().map(|arm| arm.block).collect()));
        }
        // A switch needs a row for every tag of the module, so a few targets are tested one by one.
        for arm in others {
            let is_another = builder.op(Op::Ne, &[tag, self.tag_of(arm.target)]);
            builder.when(is_another, arm.block);
        }
        builder.terminate(Statement::Jump(last.block));
    }
}
