//! Hands a variable from call to call of a recursion in a register.
//!
//! Where functions give no results, programs leave theirs in a variable, and each call would wait for the one before
//! to get it through memory. A recursive function that gives `unit` takes one such variable as an argument and gives
//! it back. It is still stored, so memory stays right, and `forward` then removes the loads.

use cranelift_entity::{EntitySet, SecondaryMap};
use irtool_ir::analysis::CallGraph;
use irtool_ir::text::Name;
use irtool_ir::{Atom, FuncId, Function, Module, Op, Position, Repr, Rhs, SSADef, Scope, Statement, StmtId, Type};

use crate::utils::{Variable, VariableAccess};
use crate::{Pass, PassContext};

pub const PASS: Pass =
    Pass::on_module("results", "Passes and returns the variable in which a recursion leaves its result", run)
        .needs(&["ssa"]);

/// The variable as the callee knows it, and which argument holds it if it is a field.
type Carried = (Variable, Option<usize>);

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    let calls = context.analyses.of_module::<CallGraph>(module);
    let mut fixed: EntitySet<FuncId> = calls.yielding(module);
    fixed.extend(module.roots());
    fixed.extend(module.bodies.ids().into_iter().filter(|&id| calls.is_spawned(id)));
    let (mut carried, mut callers) = (SecondaryMap::<FuncId, Option<Carried>>::new(), EntitySet::new());
    for id in module.bodies.ids().into_iter().filter(|&id| calls.is_recursive(id) && !fixed.contains(id)) {
        carried[id] = choose(module.scope(id));
        let Some((variable, _)) = carried[id] else { continue };
        let (function, cell) = (&mut module.bodies[id], module.symbols.cell(variable.place).clone());
        context.focus(id);
        context.remark(None, || format!("takes and gives {}", Name('@', &cell.name)));
        take_and_give(function, variable, cell.typ);
        let signature = &mut module.symbols.funcs[id].signature;
        signature.params.push(cell.typ);
        signature.result = cell.typ;
        callers.extend(calls.callers(id));
    }
    for caller in callers.iter() {
        let function = &mut module.bodies[caller];
        for site in function.find(Op::Call).collect::<Vec<_>>() {
            if let Some(carried) = function[site].as_call().and_then(|call| carried[call.0]) {
                pass_and_receive(function, site, carried, module.symbols.cell(carried.0.place).typ);
            }
        }
    }
}

/// The last variable that it stores, of those that it also loads.
fn choose(scope: Scope<'_>) -> Option<Carried> {
    let Scope { symbols, function } = scope;
    let accesses = || function.all_statements().filter_map(|id| VariableAccess::of(scope, id));
    let loaded: rustc_hash::FxHashSet<Variable> =
        accesses().filter(|access| !access.is_store).map(|access| access.variable).collect();
    let suits =
        |variable: &Variable| loaded.contains(variable) && symbols.cell(variable.place).typ.repr() != Repr::Boxed;
    let with_holder = |variable: Variable| match variable.holder {
        Some(holder) => Some((variable, Some(function.params().iter().position(|&param| holder == param.into())?))),
        None => Some((variable, None)),
    };
    let stored = accesses().filter(|access| access.is_store).map(|access| access.variable);
    stored
        .filter(suits)
        .filter_map(with_holder)
        .last()
        .filter(|_| symbols.funcs[function.id].signature.result == Type::UNIT)
}

fn take_and_give(function: &mut Function, variable: Variable, typ: Type) {
    let argument = function.add_param(typ);
    let first = function.first_after_phis(function.entry());
    function.insert_def(Position::Before(first), Type::UNIT, variable.store(argument.into()));
    for exit in function.blocks().map(|block| function.terminator(block)).collect::<Vec<_>>() {
        if let Statement::Return(_) = function[exit] {
            let result = function.insert_def(Position::Before(exit), typ, variable.load());
            function.replace(exit, Statement::Return(result.into()));
        }
    }
}

fn pass_and_receive(function: &mut Function, site: StmtId, (variable, holder): Carried, typ: Type) {
    let (mut operands, result): (Vec<Atom>, _) = (function[site].operands().collect(), function.def(site).id);
    let variable = Variable { holder: holder.map(|position| operands[1 + position]), ..variable };
    operands.push(function.insert_def(Position::Before(site), typ, variable.load()).into());
    function.replace_uses(result, Atom::UNIT);
    function.replace(site, Statement::Def(SSADef { id: result, typ, rhs: Rhs::op(Op::Call, &operands) }));
    function.insert_def(Position::After(site), Type::UNIT, variable.store(result.into()));
}
