//! Defunctionalisation: turns each closure into a record of a tag and an environment, and calls it with direct calls.
//!
//! The *tag* is the index of the closure's function among all functions that closures are made of. Where a closure may
//! be of several functions, the call goes to a *dispatcher*, which selects the function by the tag. So no back end
//! needs an indirect call, and the call graph is exact enough to guide inlining and to tell which functions can yield.

use irtool_ir::analysis::Nesting;
use irtool_ir::text::Name;
use irtool_ir::{
    Access, Atom, Cell, FieldId, FuncId, Function, Module, Op, Opaque, Position, Rhs, ShapeId, StmtId, Symbol, Symbols,
    Type,
};
use rustc_hash::FxHashMap;

use super::helpers::{Dispatcher, Helper};
use super::targets::{ClosureCall, Targets, own_params};
use crate::PassContext;

pub fn lower(module: &mut Module, nesting: &Nesting, targets: &Targets, context: &mut PassContext<'_>) {
    if !module.uses_any(&[Op::Closure, Op::Apply, Op::ApplyIn]) {
        return;
    }
    let shape = module.symbols.add_shape(Opaque::Closure.name());
    let mut add_field = |name, typ| module.symbols.add_field(shape, Cell::new(name, Access::Const, typ, None));
    let mut lowering = Lowering {
        nesting,
        targets,
        shape,
        tag_field: add_field(Opaque::Closure.first_field(), Type::SMALL),
        environment_field: add_field("closure.frame", Type::RECORD.join(Type::UNIT)),
        helpers: FxHashMap::default(),
    };
    for id in module.bodies.ids() {
        context.focus(id);
        for statement in module.bodies[id].all_statements().collect::<Vec<_>>() {
            let may_be_closure = |atom| targets.of(id, atom).is_none_or(|set| !set.is_empty());
            let rhs = match module.bodies[id][statement].as_op() {
                Some((Op::Closure, &[Atom::Symbol(Symbol::Func(target)), environment])) => {
                    Rhs::op(Op::New, &[shape.into(), lowering.tag_of(target), environment])
                }
                Some((Op::Same, &[a, b])) if may_be_closure(a) && may_be_closure(b) => {
                    Rhs::op(Op::Call, &[lowering.helper(module, Helper::Same).into(), a, b])
                }
                Some((Op::Apply | Op::ApplyIn, _)) => lowering.lower_call(module, id, statement, context),
                _ => continue,
            };
            module.bodies[id].set_rhs(statement, rhs);
        }
    }
}

pub struct Lowering<'a> {
    pub nesting: &'a Nesting,
    pub targets: &'a Targets,
    /// The shape of every closure.
    pub shape: ShapeId,
    pub tag_field: FieldId,
    pub environment_field: FieldId,
    /// The helpers that have been written so far.
    pub helpers: FxHashMap<Helper, FuncId>,
}

/// A call of one known function through a closure.
pub struct DirectCall<'a> {
    pub target: FuncId,
    pub environment: Atom,
    /// Whether the environment comes from `apply_in`, and so may belong to another function.
    pub checks_environment: bool,
    pub arguments: &'a [Atom],
}

impl Lowering<'_> {
    pub fn tag_of(&self, target: FuncId) -> Atom {
        (self.targets.all.partition_point(|&other| other < target) as i64).into()
    }

    /// Emits the unpacking of a closure in front of its call, and returns the call that replaces the `apply`.
    fn lower_call(&mut self, module: &mut Module, caller: FuncId, call: StmtId, context: &mut PassContext<'_>) -> Rhs {
        let statement = module.bodies[caller][call].clone();
        let ClosureCall { closure, environment, arguments } =
            ClosureCall::of(&statement).expect("the statement calls a closure");
        let checks_environment = environment.is_some();
        let targets = self.targets.of(caller, closure);
        let sole_target = match targets.as_deref() {
            Some(&[target]) if own_params(module, self.nesting, target).len() == arguments.len() => Some(target),
            _ => None,
        };
        context.remark(module.bodies[caller].location(call), || match (sole_target, &targets) {
            (Some(target), _) => format!("the call goes directly to {}", Name('@', &module.symbols.funcs[target].name)),
            (None, Some(targets)) => format!("the call goes to one of {} functions", targets.len()),
            (None, None) => "the call may go to any closure".into(),
        });
        let downcast = self.helper(module, Helper::Downcast);
        let dispatcher = Dispatcher { targets, arity: arguments.len(), checks_environment };
        let callee = sole_target.unwrap_or_else(|| self.helper(module, Helper::Dispatcher(dispatcher)));

        let function = &mut module.bodies[caller];
        let symbols = &module.symbols;
        let before = Position::Before(call);
        let closure = function.insert_op(before, Type::record(self.shape), Op::Call, &[downcast.into(), closure]);
        let mut get = |field: FieldId| {
            function.insert_op(before, symbols.fields[field].cell.typ, Op::Get, &[closure, field.into()])
        };
        let needs_environment = sole_target.is_none_or(|target| self.nesting.needed_by(target).is_some());
        let environment = match environment {
            Some(explicit) => explicit,
            None if needs_environment => get(self.environment_field),
            None => Atom::UNIT,
        };
        if sole_target.is_none() {
            return Rhs::op(Op::Call, &[&[callee.into(), get(self.tag_field), environment], arguments].concat());
        }
        let direct = DirectCall { target: callee, environment, checks_environment, arguments };
        self.direct_call(direct, function, symbols, before)
    }

    /// Emits at `position` the casts that narrow the operands to the target's parameter types, and returns the call.
    pub fn direct_call(
        &self,
        call: DirectCall<'_>,
        function: &mut Function,
        symbols: &Symbols,
        position: Position,
    ) -> Rhs {
        let mut params = symbols.funcs[call.target].signature.params.iter();
        let mut narrow = |operand: Atom, op: Op| {
            let typ = *params.next().expect("the target has a parameter for each operand");
            let fits = function.type_of(operand).is_within(typ);
            if fits { operand } else { function.insert_op(position, typ, op, &[operand]) }
        };
        let mut operands = vec![call.target.into()];
        if self.nesting.needed_by(call.target).is_some() {
            operands.push(narrow(call.environment, if call.checks_environment { Op::Cast } else { Op::Assume }));
        }
        for &argument in call.arguments {
            operands.push(narrow(argument, Op::Cast));
        }
        Rhs::op(Op::Call, &operands)
    }
}
