//! The rule that every id refers to something in this module. The builder ensures that, but an edit can break it.

use super::{Errors, Report, Rule, Subject};
use crate::{Atom, Const, Init, LocId, Statement, Symbol, Symbols, Type};

const MESSAGE: &str = "this names something that the module does not have";

fn has_type(symbols: &Symbols, typ: Type) -> bool {
    typ.shape().is_none_or(|shape| symbols.shapes.is_valid(shape))
}

fn has_const(symbols: &Symbols, constant: Const) -> bool {
    match constant {
        Const::Str(text) => symbols.texts().is_valid(text),
        // Only the canonical NaN is allowed, because another would be mistaken for a NaN-boxed value.
        Const::Num(bits) => Const::num(f64::from_bits(bits)) == constant,
        _ => true,
    }
}

fn has_location(symbols: &Symbols, location: Option<LocId>) -> bool {
    location.is_none_or(|id| symbols.locations.is_valid(id))
}

pub(super) fn declarations_exist(errors: &mut Errors<'_>) -> bool {
    let module = errors.module;
    let symbols = &module.symbols;
    let mut require = |symbol, holds: bool| {
        if !holds {
            errors.add(Subject::Symbol(symbol), Rule::ForeignId, MESSAGE);
        }
    };
    for callee in symbols.funcs.keys().map(Symbol::Func).chain(symbols.externs.keys().map(Symbol::Extern)) {
        let types = symbols
            .signature(callee)
            .into_iter()
            .flat_map(|signature| signature.params.iter().chain([&signature.result]));
        require(callee, types.copied().all(|typ| has_type(symbols, typ)));
    }
    for (id, declared) in &symbols.funcs {
        let holds = declared.parent.is_none_or(|parent| symbols.funcs.is_valid(parent))
            && declared.frame.is_none_or(|frame| symbols.shapes.is_valid(frame));
        require(Symbol::Func(id), holds);
    }
    for place in symbols.places() {
        let cell = symbols.cell(place);
        let starts_well = match &cell.init {
            Some(Init::Const(constant)) => has_const(symbols, *constant),
            Some(Init::List(items)) => items.iter().all(|&item| has_const(symbols, item)),
            other => other.as_ref().is_none_or(|init| has_type(symbols, init.typ())),
        };
        require(place.into(), starts_well && has_type(symbols, cell.typ));
    }
    for (id, shape) in &symbols.shapes {
        let is_held = |(index, &field)| symbols.fields.get(field).is_some_and(|f| (f.shape, f.index) == (id, index));
        let holds = shape.fields.iter().enumerate().all(is_held)
            && shape.resume.into_iter().chain(shape.owner).all(|function| symbols.funcs.is_valid(function))
            && shape.suspensions.iter().all(|&location| has_location(symbols, location));
        require(Symbol::Shape(id), holds);
    }
    // A call's location is added before the locations that are inlined at it, so no inlining chain is cyclic.
    let rest_exists = symbols.locations.iter().all(|(id, location)| location.inlined_at.is_none_or(|outer| outer < id))
        && module.entries.iter().all(|&entry| symbols.funcs.is_valid(entry))
        && module.bodies.are_in_place(|id| symbols.funcs.is_valid(id));
    require(Symbol::Type(Type::NEVER), rest_exists);
    errors.found.is_empty()
}

pub(super) fn statements_exist(report: &mut Report<'_, '_>) -> bool {
    let (symbols, function, errors_before) = (report.scope.symbols, report.scope.function, report.count());
    let has_atom = |atom: Atom| match atom {
        Atom::Value(value) => function.values.is_valid(value),
        Atom::Const(constant) => has_const(symbols, constant),
        Atom::Symbol(Symbol::Func(id)) => symbols.funcs.is_valid(id),
        Atom::Symbol(Symbol::Extern(id)) => symbols.externs.is_valid(id),
        Atom::Symbol(Symbol::Global(id)) => symbols.globals.is_valid(id),
        Atom::Symbol(Symbol::Shape(id)) => symbols.shapes.is_valid(id),
        Atom::Symbol(Symbol::Field(id)) => symbols.has_field(id),
        Atom::Symbol(Symbol::Slot(id)) => function.slots.is_valid(id),
        Atom::Symbol(Symbol::Type(typ)) => has_type(symbols, typ),
    };
    let params = function.params().iter().map(|&param| function.type_of(param));
    if !params.chain(function.slots.values().map(|slot| slot.typ)).all(|typ| has_type(symbols, typ)) {
        report.error(Rule::ForeignId, None, MESSAGE);
    }
    for id in function.all_statements() {
        let own = match function[id] {
            Statement::Def(ref def) => def.typ.into(),
            Statement::Assign(slot, _) => slot.into(),
            _ => Atom::UNIT,
        };
        let holds = function[id].operands().chain([own]).all(has_atom)
            && function[id].blocks().all(|block| function.blocks.is_valid(block))
            && has_location(symbols, function.location(id));
        if !holds {
            report.error(Rule::ForeignId, id, MESSAGE);
        }
    }
    report.count() == errors_before
}
