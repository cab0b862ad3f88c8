//! What can be done with a finished module.
// Every unsafe operation here reads a pointer that the caller has promised is null or valid.
#![allow(unsafe_op_in_unsafe_fn)]

use std::ffi::c_char;

use irtool::frontends::{Pace, RunOptions, Source};
use irtool::ir::{Diagnostics, verify};
use irtool::passes::Step;
use irtool::{Form, Pipeline, Program, Toolchain};

use crate::arguments::{array, bad, out, string};
use crate::handles::{IrtoolModule, MODULES};
use crate::status::{Failure, IrtoolBytes, IrtoolStatus, guard};

fn level(level: u32) -> Result<Pipeline, Failure> {
    if level <= 2 { Ok(Pipeline::level(level as u8)) } else { Err(bad("the level is 0, 1 or 2")) }
}

fn failed(error: anyhow::Error) -> Failure {
    IrtoolStatus::Failed.because(error)
}

/// Reads the bytes of any file that irtool knows. `name` stands in messages, and its extension picks the front end.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn irtool_module_read(
    name: *const c_char,
    data: *const c_char,
    length: usize,
    module: *mut IrtoolModule,
) -> IrtoolStatus {
    guard(|| {
        let result = out(module)?.write(0);
        let source = Source::new(string(name)?, array(data.cast(), length)?);
        let program =
            Toolchain::default().load(&source, None).map_err(|error| match error.downcast_ref::<Diagnostics>() {
                Some(errors) => IrtoolStatus::InvalidIr
                    .because(errors.render(&source.name, &String::from_utf8_lossy(&source.bytes))),
                None => IrtoolStatus::InvalidIr.because(error.context(source.name.clone())),
            })?;
        *result = MODULES.add(program.module);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn irtool_module_free(module: IrtoolModule) -> IrtoolStatus {
    guard(|| MODULES.take(module).map(drop))
}

#[unsafe(no_mangle)]
pub extern "C" fn irtool_module_verify(module: IrtoolModule) -> IrtoolStatus {
    guard(|| MODULES.with(module, |module| verify(module).map_err(|errors| IrtoolStatus::InvalidIr.because(errors))))
}

/// Runs the passes of a level, and then `passes`, such as "ssa,inline<anywhere=40>". A failure changes nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn irtool_module_optimise(
    module: IrtoolModule,
    opt_level: u32,
    passes: *const c_char,
) -> IrtoolStatus {
    guard(|| {
        let (toolchain, passes) = (Toolchain::default(), Step::parse_list(string(passes)?).map_err(bad)?);
        let pipeline = Pipeline { passes, ..level(opt_level)? };
        toolchain.validate(&pipeline).map_err(bad)?;
        MODULES.with(module, |module| toolchain.optimise(module, &pipeline, &mut ()).map_err(failed))
    })
}

/// `form` is "ir", "irb", "json" or "dot".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn irtool_module_print(
    module: IrtoolModule,
    form: *const c_char,
    printed: *mut IrtoolBytes,
) -> IrtoolStatus {
    guard(|| {
        let (result, name) = (out(printed)?, string(form)?);
        let form = Form::named(name).ok_or_else(|| bad(format!("there is no form {name:?}")))?;
        MODULES.with(module, |module| Ok(form.write(module))).map(|bytes| _ = result.write(IrtoolBytes::keep(bytes)))
    })
}

/// Compiles a copy of the module for "interp", "cranelift" or "llvm", checking its claims, and runs it. `output` gets
/// what it prints, also if it traps. A Scratch project runs in deterministic mode and without its pictures, so one
/// that senses pixels traps.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn irtool_module_run(
    module: IrtoolModule,
    backend: *const c_char,
    opt_level: u32,
    arguments: *const *const c_char,
    count: usize,
    output: *mut IrtoolBytes,
) -> IrtoolStatus {
    guard(|| {
        let (toolchain, result) = (Toolchain::default(), out(output)?);
        let backend = toolchain.backend(string(backend)?).map_err(bad)?;
        let arguments =
            array(arguments, count)?.iter().map(|&word| string(word).map(String::from)).collect::<Result<_, _>>()?;
        let program = Program { module: MODULES.with(module, |module| Ok(module.clone()))?, trusted: false };
        let compiled = toolchain.compile(program, &level(opt_level)?, backend).map_err(failed)?;
        let mut printed = Vec::new();
        let finished =
            compiled.run(&RunOptions { arguments, pace: Pace::Deterministic, ..RunOptions::default() }, &mut printed);
        result.write(IrtoolBytes::keep(printed));
        finished.map_err(failed)?.trap.map_or(Ok(()), |trap| Err(IrtoolStatus::Trap.because(trap)))
    })
}
