//! Coroutine lowering: turns each function that can yield into a state machine. Other functions stay as they are.
//!
//! ```text
//! func @f(%n) {            func @f(%n) -> record<@f.frame> { return new @f.frame(%n) }
//!     %a = ...
//!     yield %v             func @f.resume(%frame) -> small {
//!     ... %a ...               switch (get %frame.state), start, resume
//! }                        start:  %a = ...
//!                                  set %frame.a, %a;  set %frame.state, 1;  set %frame.mailbox, %v
//!                                  return YIELDED
//!                          resume: ... (get %frame.a) ...
//!                          }
//! ```
//!
//! # The model
//!
//! A function that can yield is split in two. The *ramp function* keeps the original's name and parameters, and only
//! allocates the *coroutine state*. The *resume function* has the original's body. Each call of it runs from one
//! *suspension point* to the next.
//!
//! The coroutine state is a record, whose shape is named `@f.frame`. It has these fields:
//!
//! - `mailbox` carries a value out of the coroutine, or a callee's result into it.
//! - `state` is the number of the suspension point at which the coroutine waits. It is 0 before the first resume.
//! - One field holds each parameter that is used, and one holds each value that is live across a suspension point.
//!
//! The resume function returns a signal that says what the mailbox holds: a yielded value, the result, or the state of
//! a callee. [`irtool_ir::frame`] defines the signals.
//!
//! A call of a function that can yield is a suspension point too. The caller hands the callee's state to its task,
//! which keeps a stack of states and resumes only the top one. So a resume costs the same at any call depth.
//!
//! The result uses only records and branches, which every back end knows. A saved reference is cleared when it is
//! restored, so a state owns only its arguments and what is live where it waits. Dropping a task frees all of that.
//!
//! [`machine`] builds the resume functions. [`tasks`] lowers the operations with which a program runs its own tasks.

mod machine;
mod tasks;

use std::iter::zip;

use irtool_ir::analysis::CallGraph;
use irtool_ir::{Atom, Function, Module, Op, Position, Shape, ShapeId, Statement, Symbols, Traits, Type};

use crate::{Pass, PassContext};

pub const PASS: Pass = Pass::on_module("coroutines", "Turns each function that can yield into a state machine", run)
    .needs(&["ssa"])
    .done_when(|module| !module.uses_any(&[Op::Yield]) && !module.uses_any_with(Traits::TASKS));

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    let mut yielding = context.analyses.of_module::<CallGraph>(module).yielding(module);
    tasks::wrap_plain_functions(module, &mut yielding);
    let symbols = &mut module.symbols;
    // All the signatures change first, because a caller must know the shape of the state that its callee returns.
    let mut shapes = Vec::new();
    for id in yielding.iter() {
        let shape = symbols.add_shape(&format!("{}.frame", symbols.funcs[id].name));
        symbols.funcs[id].signature.result = Type::record(shape);
        shapes.push((id, shape));
    }
    for (id, shape) in shapes {
        context.focus(id);
        let original = module.bodies.remove(id);
        module.bodies.insert(ramp_function(&original, shape, symbols));
        module.bodies.insert(machine::resume_function(original, shape, &yielding, symbols, context.analyses));
        let Shape { fields, suspensions, .. } = &symbols.shapes[shape];
        context.remark(None, || {
            format!("the coroutine has {} suspension point(s) and {} fields", suspensions.len() - 1, fields.len())
        });
    }
    tasks::lower(module);
}

/// The function that takes the original's place. It allocates the coroutine state from the parameters that are used.
fn ramp_function(original: &Function, shape: ShapeId, symbols: &Symbols) -> Function {
    let mut ramp = Function::new(original.id, &symbols.funcs[original.id].signature.params);
    let mut operands: Vec<Atom> = vec![shape.into()];
    for (param, &original_param) in zip(ramp.params().to_vec(), original.params()) {
        if let Some(name) = original.name(original_param) {
            ramp.set_name(param, name);
        }
        if original.use_count(original_param) > 0 {
            operands.push(param.into());
        }
    }
    let end = Position::End(ramp.entry());
    let state = ramp.insert_op(end, Type::record(shape), Op::New, &operands);
    ramp.insert(end, Statement::Return(state));
    ramp
}
