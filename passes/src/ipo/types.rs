//! Type inference over the whole module: narrows the type of every value, parameter, result, global and field.
//!
//! The types of the [`Prediction`] are written into the IR, where the verifier can check them. Code that the prediction
//! shows can never run is removed, since it need not fit the narrower types. A global's type covers all that anything
//! stores in it, so it holds across calls and yields. Between those, `forward` lets a variable have a narrower type.

use irtool_ir::analysis::Node;
use irtool_ir::text::Name;
use irtool_ir::{Atom, Const, Function, Module, Op, Rhs, Statement, StmtId, Symbols};

use crate::analysis::types::{Certainty, Prediction};
use crate::utils::remove_unreachable;
use crate::{Pass, PassContext};

pub const PASS: Pass = Pass::on_module(
    "types",
    "Infers types over the whole module, and removes the code that they prove unreachable",
    run,
)
.also_called(&["type-inference"])
.needs(&["ssa"]);

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    let prediction = Prediction::new(module, Certainty::Certain, context.analyses);
    for place in module.symbols.places() {
        let typ = prediction.of(Node::Place(place));
        if std::mem::replace(&mut module.symbols.cell_mut(place).typ, typ) != typ {
            context.remark(None, || {
                format!("{} is `{}`", Name('@', &module.symbols.cell(place).name), module.symbols.show(typ))
            });
        }
    }
    for id in module.bodies.ids() {
        context.focus(id);
        if prediction.is_called(id) {
            narrow(&mut module.bodies[id], &mut module.symbols, &prediction);
            remove_unreachable(&mut module.bodies[id], context.analyses);
        } else {
            context.remark(None, || "removed: it is never called".into());
            module.bodies.remove(id);
        }
    }
}

fn narrow(function: &mut Function, symbols: &mut Symbols, prediction: &Prediction) {
    let func = function.id;
    let signature = &mut symbols.funcs[func].signature;
    signature.result = prediction.of(Node::Result(func));
    for (param, typ) in function.params().to_vec().into_iter().zip(&mut signature.params) {
        *typ = prediction.of(Node::Value(func, param));
        function.set_type(param, *typ);
    }

    for block in function.blocks().collect::<Vec<_>>() {
        let terminator = function.terminator(block);
        for id in function.statements(block).collect::<Vec<_>>() {
            match &function[id] {
                // These follow a definition of type `never`.
                _ if !prediction.reaches(func, id) && id != terminator => function.remove(id),
                _ if !prediction.reaches(func, id) => {
                    function.set_terminator(block, Statement::Trap(symbols.intern_str("unreachable").into()));
                }
                Statement::Def(_) => narrow_definition(function, id, prediction),
                branch @ &Statement::Branch(condition, _) => {
                    let known = Const::sole_value_of(prediction.of_atom(func, condition));
                    if let Some(target) = known.and_then(|constant| branch.target_for(constant)) {
                        function.set_terminator(block, Statement::Jump(target));
                    }
                }
                _ => {}
            }
        }
    }
}

/// The verifier cannot know what a list holds, so that is written as a claim.
fn narrow_definition(function: &mut Function, id: StmtId, prediction: &Prediction) {
    let func = function.id;
    let value = function.def(id).id;
    let typ = prediction.of(Node::Value(func, value));
    match function[id].as_op() {
        Some((Op::ListPut, &[list, index, item, _])) => {
            let old = prediction.of(prediction.items_of(func, list));
            function.set_rhs(id, Rhs::op(Op::ListPut, &[list, index, item, Atom::from(old)]));
        }
        _ => function.set_type(value, typ),
    }
}
