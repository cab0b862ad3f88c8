//! Rules about nested functions, and about the environments that each function can reach.

use super::{Errors, Report, Rule, Subject};
use crate::analysis::Nesting;
use crate::text::Name;
use crate::{Atom, Init, Op, Symbol};

pub(super) fn check_declarations(errors: &mut Errors<'_>) -> Nesting {
    let module = errors.module;
    let (symbols, nesting) = (&module.symbols, Nesting::new(module));
    let mut require = |symbol, holds: bool, message: &str| {
        if !holds {
            errors.add(Subject::Symbol(symbol), Rule::Nesting, message);
        }
    };
    for (id, declared) in symbols.funcs.iter().filter(|function| module.bodies.contains(function.0)) {
        let mut require = |holds, message| require(Symbol::Func(id), holds, message);
        require(!module.flat || declared.parent.is_none() && declared.frame.is_none(), "flat IR has no nesting");
        if let Some(parent) = declared.parent {
            require(symbols.funcs[parent].frame.is_some(), "its parent has no frame: give it one with `with`");
            require(module.bodies.contains(parent), "its parent has no body");
            require(nesting.encloses(parent, id), "it is nested in itself, or in a function that is");
        }
        if let Some(frame) = declared.frame {
            require(symbols.shapes[frame].owner == Some(id), "its frame is another function's too");
            require(symbols.shapes[frame].resume.is_none(), "its frame is that of a state machine");
            let mut params = declared.signature.params.iter();
            let takes = |field| params.next().is_some_and(|param| param.is_within(symbols.fields[field].cell.typ));
            require(symbols.required_fields(frame).all(takes), "a variable with no initial value fits no parameter");
        }
    }
    for root in module.roots().into_iter().filter(|&root| module.bodies.contains(root)) {
        require(Symbol::Func(root), nesting.needed_by(root).is_none(), "the host has no frame to pass to it");
    }
    for (id, shape) in &symbols.shapes {
        let is_claimed = |owner| module.bodies.contains(owner) && symbols.funcs[owner].frame == Some(id);
        require(Symbol::Shape(id), shape.owner.is_none_or(is_claimed), "this is not the frame of its owner");
    }
    for (id, global) in &symbols.globals {
        let is_frame = matches!(global.init, Some(Init::Record(shape)) if symbols.shapes[shape].owner.is_some());
        require(Symbol::Global(id), !is_frame, "only a call of its function, or `new_frame`, makes a frame");
    }
    nesting
}

pub(super) fn check(nesting: &Nesting, report: &mut Report<'_, '_>) {
    let (symbols, function) = (report.scope.symbols, report.scope.function);
    let name = |id: crate::FuncId| Name('@', &symbols.funcs[id].name);
    let mut adoption = function.find(Op::Adopt).next().filter(|_| symbols.funcs[function.id].parent.is_some());
    for id in function.all_statements() {
        let Some((op, operands)) = function[id].as_op() else { continue };
        let problem = match (op, operands, nesting.reached_by(report.scope, &function[id])) {
            (Op::Adopt, ..) if symbols.funcs[function.id].parent.is_none() => "this function is not nested".into(),
            (Op::Adopt, ..) if adoption.take().is_none() || function.block_of(id) != function.entry() => {
                "a function has one `adopt`, in its first block".into()
            }
            (Op::New | Op::Local, &[Atom::Symbol(Symbol::Shape(shape)), ..], _)
                if symbols.shapes[shape].owner.is_some() =>
            {
                "only a call of its function, or `new_frame`, makes a frame".into()
            }
            (Op::NewFrame, &[Atom::Symbol(Symbol::Func(owner)), ..], _)
                if symbols.funcs[owner].frame.is_none_or(|frame| symbols.required_fields(frame).next().is_some()) =>
            {
                format!("{} has no frame whose variables all have initial values", name(owner))
            }
            (.., Some(owner)) if symbols.funcs[owner].frame.is_none() => format!("{} has no frame", name(owner)),
            (.., Some(owner)) if !nesting.encloses(owner, function.id) => {
                format!("this needs the frame of {}, and {} is not nested in that", name(owner), name(function.id))
            }
            (.., Some(_)) if adoption.is_some() => "this needs a frame before the `adopt`".into(),
            _ => continue,
        };
        report.error(Rule::WrongFrame, id, problem);
    }
}
