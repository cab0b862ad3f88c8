//! Rules about globals, shapes, the memory, signatures and entry points.

use super::{Errors, Rule, Subject};
use crate::{Access, Effects, Init, Memory, Place, Signature, Symbol, Type, frame};

pub(super) fn check(errors: &mut Errors<'_>) {
    let module = errors.module;
    let symbols = &module.symbols;
    let mut error = |within, rule, message: String| errors.add(Subject::Symbol(within), rule, message);

    for place in symbols.places() {
        let cell = symbols.cell(place);
        let (symbol, is_global) = (place.into(), matches!(place, Place::Global(_)));
        match &cell.init {
            None if is_global => error(symbol, Rule::Initializer, "this global has no initial value".into()),
            Some(Init::Record(_)) if !is_global => {
                error(symbol, Rule::Initializer, "a field starts as a record".into())
            }
            Some(Init::Record(shape)) if symbols.required_fields(*shape).next().is_some() => {
                error(symbol, Rule::Initializer, "a field of this record has no initial value".into());
            }
            Some(init) if !init.typ().is_within(cell.typ) => {
                let (found, wanted) = (symbols.show(init.typ()), symbols.show(cell.typ));
                error(symbol, Rule::TypeMismatch, format!("the initial value is `{found}`, not `{wanted}`"));
            }
            _ => {}
        }
    }

    for (id, shape) in &symbols.shapes {
        let Some(resume) = shape.resume else { continue };
        let mailbox = shape.fields.get(frame::MAILBOX).map(|&field| &symbols.fields[field].cell);
        let Signature { params, result } = &symbols.funcs[resume].signature;
        let sound = mailbox.is_some_and(|cell| cell.access == Access::Shared && cell.typ == Type::ANY)
            && module.bodies.contains(resume)
            && params == &[Type::record(id)]
            && result.is_within(Type::INT);
        if !sound {
            error(Symbol::Shape(id), Rule::FrameShape, "this record cannot be resumed".into());
        }
    }

    for function in module.bodies.iter() {
        let params = function.params().iter().map(|&param| function.type_of(param));
        if !params.eq(symbols.funcs[function.id].signature.params.iter().copied()) {
            error(Symbol::Func(function.id), Rule::TypeMismatch, "the parameters differ from the signature".into());
        }
    }

    for (id, _) in symbols.externs.iter().filter(|(_, declared)| declared.effects.contains(Effects::YIELDS)) {
        error(Symbol::Extern(id), Rule::Format, "an extern cannot yield: it returns, and its caller yields".into());
    }
    for (id, declared) in symbols.externs.iter().filter(|(_, declared)| declared.effects.contains(Effects::COMMUTES)) {
        if !matches!(declared.signature.params[..], [left, right] if left == right) {
            let message = "an extern that `commutes` must have two parameters of one type";
            error(Symbol::Extern(id), Rule::TypeMismatch, message.into());
        }
    }
    if module
        .host
        .as_ref()
        .is_some_and(|host| host.text.contains('\r') || !(host.text.is_empty() || host.text.ends_with('\n')))
    {
        error(
            Symbol::Type(Type::NEVER),
            Rule::Format,
            "the host section is not lines that each end in a line feed".into(),
        );
    }

    for &entry in module.entries.iter().filter(|&&entry| !module.bodies.contains(entry)) {
        error(Symbol::Func(entry), Rule::UndefinedName, "this entry point has no body".into());
    }
    memory_fits(errors);
}

fn memory_fits(errors: &mut Errors<'_>) {
    let Memory { size, max_size, data } = &errors.module.symbols.memory;
    if *max_size > Memory::LIMIT {
        let message = format!("a memory of {max_size} bytes exceeds the limit of {}", Memory::LIMIT);
        errors.add(Subject::Memory, Rule::Memory, message);
    } else if size > max_size {
        let message = format!("the memory's size of {size} bytes exceeds its maximum of {max_size}");
        errors.add(Subject::Memory, Rule::Memory, message);
    }
    for (index, segment) in data.iter().enumerate().filter(|(_, segment)| segment.end() > *size) {
        let (length, address) = (segment.bytes.len(), segment.address);
        let message = format!("{length} byte(s) of data at address {address} do not fit in a memory of {size} bytes");
        errors.add(Subject::Segment(index), Rule::Memory, message);
    }
}
