//! Makes a closure a record of a function's number and a frame, and each call of one a direct call.
//!
//! Where the closure may be of several functions, the call is of a dispatcher that picks one by its number. So no
//! back end needs an indirect call, and the call graph is exact enough to inline by and to know what can yield.

use irtool_ir::analysis::Nesting;
use irtool_ir::text::Name;
use irtool_ir::{
    Access, Atom, Cell, FieldId, FuncId, Function, Module, Op, Opaque, Position, Rhs, ShapeId, Signature, Statement,
    StmtId, Symbol, Symbols, Type,
};
use rustc_hash::FxHashMap;

use super::targets::{ClosureCall, TargetSet, Targets, own_params};
use crate::PassContext;
use crate::utils::FunctionBuilder;

pub fn lower(module: &mut Module, nesting: &Nesting, targets: &Targets, context: &mut PassContext<'_>) {
    if !module.uses_any(&[Op::Closure, Op::Apply, Op::ApplyIn]) {
        return;
    }
    let functions = module.bodies.ids();
    let shape = module.symbols.add_shape(Opaque::Closure.name());
    let [target, frame] =
        [(Opaque::Closure.first_field(), Type::SMALL), ("closure.frame", Type::RECORD.join(Type::UNIT))]
            .map(|(name, typ)| module.symbols.add_field(shape, Cell::new(name, Access::Const, typ, None)));
    let helpers = FxHashMap::default();
    let mut lowering = Lowering { nesting, targets, shape, target, frame, helpers };
    for id in functions {
        context.focus(id);
        for site in module.bodies[id].all_statements().collect::<Vec<_>>() {
            let may_be_closure = |atom| targets.of(id, atom).is_none_or(|set| !set.is_empty());
            let rhs = match module.bodies[id][site].as_op() {
                Some((Op::Closure, &[Atom::Symbol(Symbol::Func(target)), frame])) => {
                    Rhs::op(Op::New, &[shape.into(), lowering.number(target), frame])
                }
                Some((Op::Same, &[a, b])) if may_be_closure(a) && may_be_closure(b) => {
                    Rhs::op(Op::Call, &[lowering.helper(module, Helper::Same), a, b])
                }
                Some((Op::Apply | Op::ApplyIn, _)) => lowering.call(module, id, site, context),
                _ => continue,
            };
            module.bodies[id].set_rhs(site, rhs);
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Helper {
    /// Gives a value as a closure, or traps.
    Open,
    Same,
    /// Takes the closure's number, a frame, and so many arguments. A frame that was given by hand is checked.
    Dispatcher {
        set: TargetSet,
        arity: usize,
        checks_frame: bool,
    },
}

struct Lowering<'a> {
    nesting: &'a Nesting,
    targets: &'a Targets,
    shape: ShapeId,
    target: FieldId,
    frame: FieldId,
    helpers: FxHashMap<Helper, FuncId>,
}

impl Lowering<'_> {
    fn number(&self, target: FuncId) -> Atom {
        (self.targets.all.partition_point(|&other| other < target) as i64).into()
    }

    fn call(&mut self, module: &mut Module, id: FuncId, site: StmtId, context: &mut PassContext<'_>) -> Rhs {
        let statement = module.bodies[id][site].clone();
        let ClosureCall { closure, environment: given_frame, arguments } =
            ClosureCall::of(&statement).expect("the site calls a closure");
        let (set, arity, checks_frame) = (self.targets.of(id, closure), arguments.len(), given_frame.is_some());
        let sole = match set.as_deref() {
            Some(&[target]) if own_params(module, self.nesting, target).len() == arity => Some(target),
            _ => None,
        };
        context.remark(module.bodies[id].location(site), || match (sole, &set) {
            (Some(target), _) => format!("calls {} directly", Name('@', &module.symbols.funcs[target].name)),
            (_, Some(set)) => format!("calls one of {} functions", set.len()),
            (_, None) => "may call any closure".into(),
        });
        let open = self.helper(module, Helper::Open);
        let dispatcher = Helper::Dispatcher { set, arity, checks_frame };
        let callee = sole.map_or_else(|| self.helper(module, dispatcher), Atom::from);

        let (function, symbols, before) = (&mut module.bodies[id], &module.symbols, Position::Before(site));
        let closure = function.insert_op(before, Type::record(self.shape), Op::Call, &[open, closure]);
        let mut get = |field: FieldId| {
            function.insert_op(before, symbols.fields[field].cell.typ, Op::Get, &[closure, field.into()])
        };
        let needs_frame = sole.is_none_or(|target| self.nesting.needed_by(target).is_some());
        let frame = given_frame.or_else(|| needs_frame.then(|| get(self.frame))).unwrap_or(Atom::UNIT);
        match sole {
            Some(target) => self.direct_call((function, symbols, before), target, (frame, checks_frame), arguments),
            None => Rhs::op(Op::Call, &[&[callee, get(self.target), frame], arguments].concat()),
        }
    }

    /// Narrows the operands to what the target takes.
    fn direct_call(
        &self,
        (function, symbols, position): (&mut Function, &Symbols, Position),
        target: FuncId,
        (frame, checks_frame): (Atom, bool),
        arguments: &[Atom],
    ) -> Rhs {
        let frame = self.nesting.needed_by(target).map(|_| (frame, if checks_frame { Op::Cast } else { Op::Assume }));
        let operands = frame.into_iter().chain(arguments.iter().map(|&argument| (argument, Op::Cast)));
        let narrowed = operands.zip(&symbols.funcs[target].signature.params).map(|((operand, op), &typ)| {
            if function.type_of(operand).is_within(typ) {
                operand
            } else {
                function.insert_op(position, typ, op, &[operand])
            }
        });
        Rhs::Op(Op::Call, [target.into()].into_iter().chain(narrowed).collect())
    }

    fn helper(&mut self, module: &mut Module, helper: Helper) -> Atom {
        let id = self.helpers.get(&helper).copied().unwrap_or_else(|| match &helper {
            Helper::Open => self.write_open(module),
            Helper::Same => self.write_same(module),
            Helper::Dispatcher { set, arity, checks_frame } => {
                self.write_dispatcher(module, set, *arity, *checks_frame)
            }
        });
        self.helpers.insert(helper, id);
        id.into()
    }

    fn write_open(&self, module: &mut Module) -> FuncId {
        let typ = Type::record(self.shape);
        let mut builder = FunctionBuilder::primitive(module, "closure.open", Signature::new([Type::ANY], typ));
        let fail = builder.trap("what is called is not a function");
        let closure = builder.narrow(builder.params()[0], typ, fail);
        builder.finish_returning(closure)
    }

    fn write_same(&self, module: &mut Module) -> FuncId {
        let mut builder =
            FunctionBuilder::primitive(module, "closure.same", Signature::new([Type::ANY; 2], Type::BOOL));
        let (params, other) = (builder.params(), builder.block());
        let closures = [0, 1].map(|at| builder.narrow(params[at], Type::record(self.shape), other));
        let agreements = [(self.target, Op::Eq), (self.frame, Op::Same)].map(|(field, op)| {
            let parts = closures.map(|closure| builder.op(Op::Get, &[closure, field.into()]));
            builder.op(op, &parts)
        });
        let both = builder.op(Op::And, &agreements);
        builder.terminate(Statement::Return(both));
        builder.enter(other);
        let same = builder.op(Op::Same, &params);
        builder.finish_returning(same)
    }

    fn write_dispatcher(&self, module: &mut Module, set: &TargetSet, arity: usize, checks_frame: bool) -> FuncId {
        let signature = Signature::new([Type::SMALL].into_iter().chain(vec![Type::ANY; 1 + arity]), Type::ANY);
        let mut builder = FunctionBuilder::new(module, "closure.call", signature);
        let (params, targets) = (builder.params(), set.as_ref().unwrap_or(&self.targets.all));
        let mut refusals = FxHashMap::default();
        let arms: Vec<_> = (targets.iter())
            .map(|&target| match own_params(builder.module, self.nesting, target).len() {
                takes if takes == arity => (builder.block(), true),
                takes => {
                    let message = || format!("the function takes {takes} argument(s), and is given {arity}");
                    (*refusals.entry(takes).or_insert_with(|| builder.trap(&message())), false)
                }
            })
            .collect();

        match (set, arms.split_last()) {
            (_, None) => {
                let fail = builder.trap("unreachable");
                builder.terminate(Statement::Jump(fail));
            }
            (None, _) => builder.terminate(Statement::Switch(params[0], arms.iter().map(|arm| arm.0).collect())),
            // A switch would need a row for every closure of the module.
            (Some(_), Some((last, others))) => {
                for (&target, arm) in targets.iter().zip(others) {
                    let is_another = builder.op(Op::Ne, &[params[0], self.number(target)]);
                    builder.when(is_another, arm.0);
                }
                builder.terminate(Statement::Jump(last.0));
            }
        }
        for (&target, (block, _)) in targets.iter().zip(arms).filter(|arm| arm.1.1) {
            builder.enter(block);
            let (function, symbols, end) = builder.end();
            let call = self.direct_call((function, symbols, end), target, (params[1], checks_frame), &params[2..]);
            let result = function.insert_def(end, Type::ANY, call);
            builder.terminate(Statement::Return(result.into()));
        }
        builder.finish()
    }
}
