//! The builder's calls.
// Every unsafe operation here reads a pointer that the caller has promised is null or valid.
#![allow(unsafe_op_in_unsafe_fn)]

use std::ffi::c_char;

use irtool::ir::{
    Access, Builder, CellDef, Effects, FunctionFlags, HostSection, Id, Op, Rule, Site, Start, Terminator,
};

use crate::arguments::{IrtoolArg, IrtoolType, array, bad, optional, out, string};
use crate::handles::{BUILDERS, IrtoolBuilder, IrtoolId, IrtoolModule, MODULES};
use crate::status::{Failure, IrtoolStatus, guard};

fn id(bits: IrtoolId) -> Id {
    Id::from_bits(bits)
}

/// Makes a call, and reports it if the builder refuses. `irtool_builder_finish` then fails too.
fn build(builder: IrtoolBuilder, call: impl FnOnce(&mut Builder) -> Result<(), Failure>) -> IrtoolStatus {
    guard(|| {
        BUILDERS.with(builder, |builder| {
            let errors_before = builder.errors().len();
            call(builder)?;
            let Some(error) = builder.errors().get(errors_before) else { return Ok(()) };
            let status =
                if error.rule == Some(Rule::ForeignId) { IrtoolStatus::BadHandle } else { IrtoolStatus::InvalidIr };
            Err(status.because(format!("error[{}]: {}", error.rule.map_or("", Rule::name), error.message)))
        })
    })
}

fn terminate(builder: &mut Builder, block: IrtoolId, terminator: Terminator<'_>) {
    builder.terminate(id(block), terminator);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn irtool_builder_new(builder: *mut IrtoolBuilder) -> IrtoolStatus {
    guard(|| out(builder).map(|result| _ = result.write(BUILDERS.add(Builder::new()))))
}

/// For a builder that is not to be finished.
#[unsafe(no_mangle)]
pub extern "C" fn irtool_builder_free(builder: IrtoolBuilder) -> IrtoolStatus {
    guard(|| BUILDERS.take(builder).map(drop))
}

/// Gives a verified module, or every error in the message. Either way the builder is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn irtool_builder_finish(builder: IrtoolBuilder, module: *mut IrtoolModule) -> IrtoolStatus {
    guard(|| {
        let result = out(module)?.write(0);
        *result =
            MODULES.add(BUILDERS.take(builder)?.finish().map_err(|errors| IrtoolStatus::InvalidIr.because(errors))?);
        Ok(())
    })
}

/// An id that any call may name, and that one call must define.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn irtool_reserve(builder: IrtoolBuilder, reserved: *mut IrtoolId) -> IrtoolStatus {
    build(builder, |builder| out(reserved).map(|result| _ = result.write(builder.reserve().to_bits())))
}

/// A string constant, from UTF-8.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn irtool_text(builder: IrtoolBuilder, utf8: *const c_char, text: *mut IrtoolId) -> IrtoolStatus {
    build(builder, |builder| {
        out(text).and_then(|result| string(utf8).map(|utf8| _ = result.write(builder.text_of(utf8).to_bits())))
    })
}

/// A string constant, from UTF-16 that need not be well formed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn irtool_text_utf16(
    builder: IrtoolBuilder,
    units: *const u16,
    count: usize,
    text: *mut IrtoolId,
) -> IrtoolStatus {
    build(builder, |builder| {
        out(text).and_then(|result| array(units, count).map(|units| _ = result.write(builder.text(units).to_bits())))
    })
}

/// What a value, slot or block is to be printed as.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn irtool_name(builder: IrtoolBuilder, local: IrtoolId, name: *const c_char) -> IrtoolStatus {
    build(builder, |builder| string(name).map(|name| builder.name(id(local), name)))
}

/// Says where the next statements come from, for backtraces. A null `function` says that it is not known.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn irtool_locate(builder: IrtoolBuilder, function: *const c_char, line: u32) -> IrtoolStatus {
    build(builder, |builder| {
        let function = (!function.is_null()).then(|| string(function)).transpose()?;
        let location = function.map(|function| builder.location(function.into(), Site::Line(line), None));
        builder.locate(location);
        Ok(())
    })
}

/// `parent` is the function that it is nested in, and `frame` the shape of the variables that it shares with those
/// nested in it. Each may be 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn irtool_define_function(
    builder: IrtoolBuilder,
    function: IrtoolId,
    name: *const c_char,
    result: IrtoolType,
    is_entry: bool,
    is_inline: bool,
    parent: IrtoolId,
    frame: IrtoolId,
) -> IrtoolStatus {
    let flags = FunctionFlags { entry: is_entry, inline: is_inline, parent: optional(parent), frame: optional(frame) };
    build(builder, |builder| {
        string(name)
            .and_then(|name| result.read().map(|result| builder.define_function(id(function), name, result, flags)))
    })
}

/// The function's next parameter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn irtool_define_param(
    builder: IrtoolBuilder,
    param: IrtoolId,
    function: IrtoolId,
    type_: IrtoolType,
) -> IrtoolStatus {
    build(builder, |builder| type_.read().map(|typ| builder.define_param(id(param), id(function), typ)))
}

/// `effects` is words of the text form with spaces between them, such as "reads io".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn irtool_define_extern(
    builder: IrtoolBuilder,
    external: IrtoolId,
    name: *const c_char,
    params: *const IrtoolType,
    count: usize,
    result: IrtoolType,
    effects: *const c_char,
) -> IrtoolStatus {
    build(builder, |builder| {
        let params = IrtoolType::read_all(params, count)?;
        let effect = |word: &str| {
            Effects::from_name(&word.to_uppercase()).ok_or_else(|| bad(format!("{word:?} is not an effect")))
        };
        let effects = string(effects)?.split_whitespace().map(effect).collect::<Result<_, _>>()?;
        builder.define_extern(id(external), string(name)?, &params, result.read()?, effects);
        Ok(())
    })
}

/// A kind of record.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn irtool_define_shape(
    builder: IrtoolBuilder,
    shape: IrtoolId,
    name: *const c_char,
) -> IrtoolStatus {
    build(builder, |builder| string(name).map(|name| builder.define_shape(id(shape), name, None, &[])))
}

/// A global, or a field if `shape` is not 0. `access` is "const", "var" or "shared".
///
/// If `is_list` it starts as a list of the `count` operands. Otherwise `count` is 1 for a constant, or 0 for a field
/// that gets its value from `new`, or for a global that starts as a new record of its type's shape.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn irtool_define_cell(
    builder: IrtoolBuilder,
    cell: IrtoolId,
    shape: IrtoolId,
    name: *const c_char,
    access: *const c_char,
    type_: IrtoolType,
    is_list: bool,
    start: *const IrtoolArg,
    count: usize,
) -> IrtoolStatus {
    build(builder, |builder| {
        let (access, typ) = (string(access)?, type_.read()?);
        let access = Access::named(access).ok_or_else(|| bad(format!("{access:?} is not const, var or shared")))?;
        let start = match IrtoolArg::read_all(start, count)? {
            items if is_list => Some(Start::List(items)),
            items if items.len() > 1 => return Err(bad("only a list starts with several operands")),
            items => {
                items.first().map(|&value| Start::Const(value)).or(typ.shape.filter(|_| shape == 0).map(Start::Record))
            }
        };
        let definition = CellDef { name: string(name)?, access, typ, start };
        builder.define_cell(id(cell), optional(shape), &definition);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn irtool_define_slot(
    builder: IrtoolBuilder,
    slot: IrtoolId,
    function: IrtoolId,
    type_: IrtoolType,
) -> IrtoolStatus {
    build(builder, |builder| type_.read().map(|typ| builder.define_slot(id(slot), id(function), typ)))
}

/// The function's next block, open for statements. The first is its entry.
#[unsafe(no_mangle)]
pub extern "C" fn irtool_define_block(
    builder: IrtoolBuilder,
    block: IrtoolId,
    function: IrtoolId,
    is_cold: bool,
) -> IrtoolStatus {
    build(builder, |builder| {
        builder.define_block(id(block), id(function), is_cold);
        Ok(())
    })
}

/// Appends `value = op operands`. For `call` and `new`, the first operand is the callee or shape. If the type's
/// `kinds` is null, the value has the type that follows from what is defined so far.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn irtool_define_value(
    builder: IrtoolBuilder,
    value: IrtoolId,
    block: IrtoolId,
    type_: IrtoolType,
    op: *const c_char,
    operands: *const IrtoolArg,
    count: usize,
) -> IrtoolStatus {
    build(builder, |builder| {
        let (op, typ) = (string(op)?, (!type_.kinds.is_null()).then(|| type_.read()).transpose()?);
        let op = Op::named(op).ok_or_else(|| bad(format!("there is no operation {op:?}")))?;
        IrtoolArg::read_all(operands, count)
            .map(|operands| builder.define_value(id(value), id(block), typ, op, &operands))
    })
}

/// Appends a phi that takes `inputs[i]` when control comes from `predecessors[i]`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn irtool_define_phi(
    builder: IrtoolBuilder,
    value: IrtoolId,
    block: IrtoolId,
    type_: IrtoolType,
    predecessors: *const IrtoolId,
    inputs: *const IrtoolArg,
    count: usize,
) -> IrtoolStatus {
    build(builder, |builder| {
        let inputs: Vec<_> =
            array(predecessors, count)?.iter().copied().map(id).zip(IrtoolArg::read_all(inputs, count)?).collect();
        type_.read().map(|typ| builder.define_phi(id(value), id(block), typ, &inputs))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn irtool_assign(
    builder: IrtoolBuilder,
    block: IrtoolId,
    slot: IrtoolId,
    value: IrtoolArg,
) -> IrtoolStatus {
    build(builder, |builder| value.read().map(|value| builder.assign(id(block), id(slot), value)))
}

#[unsafe(no_mangle)]
pub extern "C" fn irtool_jump(builder: IrtoolBuilder, block: IrtoolId, target: IrtoolId) -> IrtoolStatus {
    build(builder, |builder| {
        terminate(builder, block, Terminator::Jump(id(target)));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn irtool_branch(
    builder: IrtoolBuilder,
    block: IrtoolId,
    condition: IrtoolArg,
    if_true: IrtoolId,
    if_false: IrtoolId,
) -> IrtoolStatus {
    build(builder, |builder| {
        condition.read().map(|on| terminate(builder, block, Terminator::Branch(on, id(if_true), id(if_false))))
    })
}

/// The last target is taken if the index is that of no other.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn irtool_switch(
    builder: IrtoolBuilder,
    block: IrtoolId,
    index: IrtoolArg,
    targets: *const IrtoolId,
    count: usize,
) -> IrtoolStatus {
    build(builder, |builder| {
        let targets: Vec<Id> = array(targets, count)?.iter().copied().map(id).collect();
        index.read().map(|index| terminate(builder, block, Terminator::Switch(index, &targets)))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn irtool_return(builder: IrtoolBuilder, block: IrtoolId, value: IrtoolArg) -> IrtoolStatus {
    build(builder, |builder| value.read().map(|value| terminate(builder, block, Terminator::Return(value))))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn irtool_trap(builder: IrtoolBuilder, block: IrtoolId, message: IrtoolArg) -> IrtoolStatus {
    build(builder, |builder| message.read().map(|message| terminate(builder, block, Terminator::Trap(message))))
}

/// The host section: the front end that is to run the module, and lines of text for it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn irtool_set_host(
    builder: IrtoolBuilder,
    name: *const c_char,
    text: *const c_char,
) -> IrtoolStatus {
    build(builder, |builder| {
        builder.set_host(HostSection { name: string(name)?.into(), text: string(text)?.into() });
        Ok(())
    })
}

/// The module's one linear memory, which starts with `size` bytes and may grow to `max_size`.
#[unsafe(no_mangle)]
pub extern "C" fn irtool_define_memory(builder: IrtoolBuilder, size: u64, max_size: u64) -> IrtoolStatus {
    build(builder, |builder| {
        builder.define_memory(size, max_size);
        Ok(())
    })
}

/// Adds initial contents to the memory. The bytes are copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn irtool_add_data(
    builder: IrtoolBuilder,
    address: u64,
    bytes: *const u8,
    count: usize,
) -> IrtoolStatus {
    build(builder, |builder| array(bytes, count).map(|bytes| builder.add_data(address, bytes)))
}

/// Defines a function that takes an index and then `params`, and calls the target at that index with them. Any other
/// index traps. The verifier checks each target's signature.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn irtool_function_table(
    builder: IrtoolBuilder,
    name: *const c_char,
    params: *const IrtoolType,
    param_count: usize,
    result: IrtoolType,
    targets: *const IrtoolId,
    target_count: usize,
    table: *mut IrtoolId,
) -> IrtoolStatus {
    build(builder, |builder| {
        let params = IrtoolType::read_all(params, param_count)?;
        let targets: Vec<Id> = array(targets, target_count)?.iter().copied().map(id).collect();
        let table = out(table)?;
        table.write(builder.function_table(string(name)?, &params, result.read()?, &targets).to_bits());
        Ok(())
    })
}
