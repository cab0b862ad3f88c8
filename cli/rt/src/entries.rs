//! Calls an object file's entry points for C. Each thread has a machine of its own for each object, made at its first call.

use std::cell::{Cell, RefCell};
use std::ffi::{CString, c_char};
use std::io::Write;
use std::rc::Rc;
use std::sync::LazyLock;

use cranelift_entity::EntityRef;
use irtool_hosts::runner_for;
use irtool_ir::FuncId;
use irtool_player::console::terminal::tell;
use irtool_runtime::artifact::object::{self, from_word, to_word};
use irtool_runtime::{Executable, LargeStack, Machine, Plain, Trap};
use rustc_hash::FxHashMap;

use crate::Table;
use crate::stdout::CStdout;

type TrapHandler = unsafe extern "C" fn(message: *const c_char);

thread_local! {
    static MACHINES: RefCell<FxHashMap<Table, Rc<Machine>>> = RefCell::default();
    /// It is taken out while it is in use, because C may call `exit` on it, and that drops what is here.
    static STACK: Cell<Option<LargeStack>> = const { Cell::new(None) };
    static HANDLER: Cell<Option<TrapHandler>> = const { Cell::new(None) };
}

/// What an object's wrapper of an entry point calls.
#[unsafe(no_mangle)]
unsafe extern "C" fn irtool_rt_call(table: Table, function: usize, words: *const u64) -> u64 {
    // SAFETY: the wrapper passes its own table and function, and a word for each parameter.
    unsafe { call(table, FuncId::new(function), words) }.unwrap_or_else(|trap| {
        report(&trap);
        0
    })
}

/// # Safety
/// The function is a root of the table's module, and there is a word for each of its parameters.
unsafe fn call(table: Table, function: FuncId, words: *const u64) -> Result<u64, Trap> {
    static OUTPUT: LazyLock<CStdout> = LazyLock::new(CStdout::new);
    // SAFETY: by the caller's promise.
    let machine = unsafe { machine_of(table) }.map_err(Trap::new)?;
    let params = machine.image().symbols.funcs[function].signature.params.iter().enumerate();
    // SAFETY: by the caller's promise.
    let arguments = params.map(|(index, typ)| from_word(unsafe { words.add(index).read() }, typ.repr())).collect();

    let mut stack = STACK.take().map_or_else(LargeStack::new, Ok)?;
    let result = stack.run(|| machine.call(function, arguments, &mut Plain(&mut { *OUTPUT })));
    STACK.set(Some(stack));
    result.map(|value| to_word(&value))
}

/// # Safety
/// The table is an object's.
unsafe fn machine_of(table: Table) -> Result<Rc<Machine>, String> {
    // A thread drops its locals in the reverse order of their first uses, and a machine needs the collector's to the end.
    irtool_runtime::value::prepare_collector();
    if let Some(machine) = MACHINES.with_borrow(|machines| machines.get(&table).cloned()) {
        return Ok(machine);
    }
    // SAFETY: by the caller's promise.
    let (code, c_functions) = unsafe { object::bind(table) }?;
    let hosted = runner_for(code.image().host.as_ref()).map_err(|error| error.to_string())?.externs();
    let machine = Rc::new(Machine::new(Box::new(code), &[hosted, &c_functions].concat())?);
    MACHINES.with_borrow_mut(|machines| machines.insert(table, machine.clone()));
    Ok(machine)
}

fn report(trap: &Trap) {
    let Some(handler) = HANDLER.get() else {
        let _ = CStdout::new().flush();
        tell(format_args!("error: trap: {trap}"));
        std::process::exit(1)
    };
    let message = CString::new(trap.to_string()).unwrap_or_default();
    // SAFETY: C has given this function for just such a call.
    unsafe { handler(message.as_ptr()) }
}

#[unsafe(no_mangle)]
extern "C" fn irtool_rt_on_trap(handler: Option<TrapHandler>) {
    HANDLER.set(handler);
}

#[unsafe(no_mangle)]
extern "C" fn irtool_rt_reset() {
    irtool_runtime::value::prepare_collector();
    drop(MACHINES.take());
    drop(STACK.take());
}
