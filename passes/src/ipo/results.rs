//! Promotes a variable that a recursive function uses for its result to a parameter and a return value.
//!
//! Where a language has no return values, programs leave their results in a variable, and each call of a recursion
//! waits for the previous call's store to reach memory. After this pass the variable's value travels in a register:
//!
//! ```text
//! func @f() -> unit {           func @f(%in: num) -> num {
//!     ...                           store @v, %in
//!     call @f()                     ...
//!     ...                           store @v, (call @f(load @v))
//!     return                        ...
//! }                                 return (load @v)
//!                               }
//! ```
//!
//! The variable is still stored, so memory stays correct. Every load now follows a store, and `forward` removes it.

use cranelift_entity::{EntitySet, SecondaryMap};
use irtool_ir::analysis::CallGraph;
use irtool_ir::text::Name;
use irtool_ir::{Atom, FuncId, Function, Module, Op, Position, Repr, Rhs, SSADef, Scope, Statement, StmtId, Type};
use rustc_hash::FxHashSet;

use crate::utils::{Variable, VariableAccess};
use crate::{Pass, PassContext};

pub const PASS: Pass = Pass::on_module(
    "results",
    "Turns the variable in which a recursive function leaves its result into a parameter and a return value",
    run,
)
.needs(&["ssa"]);

/// The variable that a function takes as its last parameter and returns.
#[derive(Clone, Copy)]
struct ResultVariable {
    /// The variable as the callee names it.
    variable: Variable,
    /// For a field, the position of the parameter that is its record.
    holder_position: Option<usize>,
    typ: Type,
}

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    let calls = context.analyses.of_module::<CallGraph>(module);
    let mut keeps_signature: EntitySet<FuncId> = calls.yielding(module);
    keeps_signature.extend(module.roots());

    let mut promoted: SecondaryMap<FuncId, Option<ResultVariable>> = SecondaryMap::new();
    let mut callers = EntitySet::new();
    for id in module.bodies.ids() {
        if !calls.is_recursive(id) || calls.is_spawned(id) || keeps_signature.contains(id) {
            continue;
        }
        let Some(result) = choose_variable(module.scope(id)) else { continue };
        context.focus(id);
        let name = Name('@', &module.symbols.cell(result.variable.place).name);
        context.remark(None, || format!("the function now takes and returns the value of {name}"));
        rewrite_callee(&mut module.bodies[id], result);
        let signature = &mut module.symbols.funcs[id].signature;
        signature.params.push(result.typ);
        signature.result = result.typ;
        promoted[id] = Some(result);
        callers.extend(calls.callers(id));
    }
    for caller in callers.iter() {
        let function = &mut module.bodies[caller];
        for call in function.find(Op::Call).collect::<Vec<_>>() {
            if let Some(result) = function[call].as_call().and_then(|(callee, _)| promoted[callee]) {
                rewrite_call(function, call, result);
            }
        }
    }
}

/// Chooses the unboxed variable that a function stores last, among those that it also loads. The function must return
/// `unit`, and a field's record must be a parameter, so that callers can name the field too.
fn choose_variable(scope: Scope<'_>) -> Option<ResultVariable> {
    let Scope { symbols, function } = scope;
    if symbols.funcs[function.id].signature.result != Type::UNIT {
        return None;
    }
    let loads = function.all_statements().filter_map(|id| VariableAccess::load(scope, id));
    let loaded: FxHashSet<Variable> = loads.map(|load| load.variable).collect();
    let as_candidate = |VariableAccess { variable, .. }| {
        let typ = symbols.cell(variable.place).typ;
        if !loaded.contains(&variable) || typ.repr() == Repr::Boxed {
            return None;
        }
        let holder_position = match variable.holder {
            Some(holder) => Some(function.params().iter().position(|&param| holder == param.into())?),
            None => None,
        };
        Some(ResultVariable { variable, holder_position, typ })
    };
    function.all_statements().filter_map(|id| VariableAccess::store(scope, id)).filter_map(as_candidate).last()
}

/// Stores the new parameter on entry, and loads the variable at each `return`.
fn rewrite_callee(function: &mut Function, ResultVariable { variable, typ, .. }: ResultVariable) {
    let param = function.add_param(typ);
    let first = function.first_after_phis(function.entry());
    function.insert_def(Position::Before(first), Type::UNIT, variable.store(param.into()));
    for terminator in function.blocks().map(|block| function.terminator(block)).collect::<Vec<_>>() {
        if let Statement::Return(_) = function[terminator] {
            let result = function.insert_def(Position::Before(terminator), typ, variable.load());
            function.replace(terminator, Statement::Return(result.into()));
        }
    }
}

/// Loads the variable for the new argument, and stores what the call returns.
fn rewrite_call(function: &mut Function, call: StmtId, result: ResultVariable) {
    let ResultVariable { variable, holder_position, typ } = result;
    let (_, arguments) = function[call].as_call().expect("the statement is a call");
    let variable = Variable { place: variable.place, holder: holder_position.map(|position| arguments[position]) };
    let mut operands: Vec<Atom> = function[call].operands().collect();
    let argument = function.insert_def(Position::Before(call), typ, variable.load());
    operands.push(argument.into());

    let returned = function.def(call).id;
    function.replace_uses(returned, Atom::UNIT);
    function.replace(call, Statement::Def(SSADef { id: returned, typ, rhs: Rhs::op(Op::Call, &operands) }));
    function.insert_def(Position::After(call), Type::UNIT, variable.store(returned.into()));
}
