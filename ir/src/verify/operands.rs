//! Rules about single statements: their operands, their types, and what each form forbids.

use super::{Report, Rule};
use crate::{Atom, Expected, Memory, Module, Op, Operand, Place, Repr, Scope, StmtId, Symbol, Symbols, Traits, Type};

pub(super) fn check(module: &Module, report: &mut Report<'_, '_>) {
    let function = report.scope.function;
    if module.flat && !function.slots.is_empty() {
        report.error(Rule::FlatForm, None, "a flat function has a slot");
    }
    for id in function.all_statements() {
        let errors_before = report.count();
        operands_fit(module.flat, id, report);
        if let Some((op, operands)) = function[id].as_op().filter(|_| report.count() == errors_before) {
            result_fits(module.flat, id, op, operands, report);
            operation_is_allowed(module, id, op, operands, report);
        }
    }
}

/// If `atom` is not the kind of symbol that the operand needs, this describes that kind.
fn missing_symbol(symbols: &Symbols, operand: Operand, atom: Atom) -> Option<&'static str> {
    let symbol = atom.as_symbol();
    let is_variable = match symbol {
        Some(Symbol::Field(field)) => symbols.shapes[symbols.fields[field].shape].owner.is_some(),
        _ => matches!(symbol, Some(Symbol::Global(_))),
    };
    let (fits, wanted) = match operand {
        Operand::Readable => {
            (is_variable || matches!(symbol, Some(Symbol::Slot(_))), "a global, a slot or a frame's variable")
        }
        Operand::Writable => (is_variable, "a global or a frame's variable"),
        Operand::Function => (matches!(symbol, Some(Symbol::Func(_))), "a function"),
        Operand::Field => (matches!(symbol, Some(Symbol::Field(_))), "a field"),
        Operand::Shape => (matches!(symbol, Some(Symbol::Shape(_))), "a kind of record"),
        Operand::Callee => (matches!(symbol, Some(Symbol::Func(_) | Symbol::Extern(_))), "a function or extern"),
        Operand::Width => {
            (atom.as_int().is_some_and(|width| Memory::WIDTHS.contains(&(width as u64))), "a width of 1, 2, 4 or 8")
        }
        _ => (matches!(symbol, Some(Symbol::Type(_))), "a type"),
    };
    (!fits).then_some(wanted)
}

fn operands_fit(flat: bool, id: StmtId, report: &mut Report<'_, '_>) {
    let Scope { symbols, function } = report.scope;
    let expected = report.scope.expected(&function[id]);
    // A callee or shape is not counted among its own arguments.
    let lead =
        usize::from(function[id].as_op().is_some_and(|(op, _)| op.info().operands.contains(&Operand::Arguments)));
    let noun = ["operand", "argument"][lead];

    for (index, (atom, &expected)) in function[id].operands().zip(&expected).enumerate() {
        let position = index + 1 - lead;
        match expected {
            Expected::Symbol(operand) => {
                if let Some(wanted) = missing_symbol(symbols, operand, atom) {
                    return report.error(
                        Rule::ConstantOperand,
                        id,
                        format!("operand {} must name {wanted}", index + 1),
                    );
                }
            }
            Expected::Value { .. } if atom.as_symbol().is_some() => {
                let is_variable = matches!(atom, Atom::Symbol(Symbol::Slot(_) | Symbol::Global(_)));
                let hint = if is_variable { ": `load` gives that of a slot or global" } else { "" };
                return report.error(Rule::ConstantOperand, id, format!("{noun} {position} must be a value{hint}"));
            }
            Expected::Value { typ, any_repr, .. } => {
                let found = function.type_of(atom);
                if !found.is_within(typ) {
                    let message =
                        format!("{noun} {position} is `{}`, not `{}`", symbols.show(found), symbols.show(typ));
                    let is_frame = typ.shape().is_some_and(|shape| symbols.shapes[shape].owner.is_some());
                    report.error(if is_frame { Rule::WrongFrame } else { Rule::TypeMismatch }, id, message);
                } else if flat && !any_repr && function.needs_box(atom, typ) {
                    report.error(Rule::ImplicitBoxing, id, format!("{noun} {position} needs a box"));
                }
            }
        }
    }
    let (wanted, found) = (expected.len(), function[id].operands().count());
    if found != wanted {
        let (wanted, found) = (wanted - lead, found.saturating_sub(lead));
        report.error(Rule::Arity, id, format!("this takes {wanted} {noun}(s), and has {found}"));
    }
}

fn result_fits(flat: bool, id: StmtId, op: Op, operands: &[Atom], report: &mut Report<'_, '_>) {
    let Scope { symbols, function } = report.scope;
    if function[id].uses().any(|value| !function.is_defined(value)) {
        return;
    }
    let declared = function.def(id).typ;
    let given: Type = report.scope.narrowest_type(op, operands, declared);
    if !given.is_within(declared) {
        let (name, given, declared) = (op.info().name, symbols.show(given), symbols.show(declared));
        report.error(Rule::TypeMismatch, id, format!("this `{name}` gives `{given}`, not `{declared}`"));
    } else if flat && op == Op::Box && given.repr() == Repr::Boxed {
        report.error(Rule::ImplicitBoxing, id, "this value is in a box already");
    } else if flat && op == Op::Select && given.repr() == Repr::Boxed {
        report.error(Rule::FlatForm, id, format!("a flat function selects a boxed `{}`", symbols.show(given)));
    } else if flat && op != Op::Box && given.widens_to_box(declared) {
        report.error(Rule::ImplicitBoxing, id, "this result needs a box");
    }
}

fn operation_is_allowed(module: &Module, id: StmtId, op: Op, operands: &[Atom], report: &mut Report<'_, '_>) {
    let written = Place::accessed_by(op, operands).filter(|_| !op.info().facts.writes.is_empty());
    let writes_const = written.is_some_and(|place| module.symbols.is_const(place));
    match (op, operands) {
        _ if writes_const => {
            report.error(Rule::WriteToConst, id, "this writes a `const`");
        }
        (_, &[Atom::Symbol(Symbol::Func(callee)), ..]) if !module.bodies.contains(callee) => {
            report.error(Rule::UndefinedName, id, "the callee has no body");
        }
        (Op::Yield, _) if module.flat => report.error(Rule::FlatForm, id, "a flat function yields"),
        _ if module.flat && (op.is(Traits::NESTING) || op.is(Traits::TASKS)) => {
            report.error(Rule::FlatForm, id, format!("a flat function has a `{}`", op.info().name));
        }
        (Op::Local, &[Atom::Symbol(Symbol::Shape(shape)), ..]) if module.symbols.starts_with_list(shape) => {
            report.error(Rule::Initializer, id, "a record on the stack has a field that starts as a list");
        }
        _ if op.is(Traits::COUNTING) && !module.flat => {
            report.error(Rule::FlatForm, id, "this counts references in a module that is not flat");
        }
        _ => {}
    }
}
