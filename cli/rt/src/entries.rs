//! Calls an object file's entry points for C. Each thread has a machine of its own for each object, made at its first call.

use std::cell::{Cell, RefCell};
use std::ffi::{CString, c_char};
use std::io::Write;
use std::rc::Rc;
use std::sync::LazyLock;

use cranelift_entity::EntityRef;
use irtool_hosts::{WasiRunner, runner_for};
use irtool_ir::FuncId;
use irtool_player::console::terminal::tell;
use irtool_runtime::artifact::object::{self, from_word, to_word};
use irtool_runtime::{Executable, LargeStack, Machine, Plain, Trap, Value};
use rustc_hash::FxHashMap;

use crate::Table;
use crate::stdout::CStdout;

type TrapHandler = unsafe extern "C" fn(message: *const c_char);

#[derive(Default)]
struct ThreadState {
    machines: RefCell<FxHashMap<Table, Rc<Machine>>>,
    /// It is taken out while it is in use, because C may call `exit` on it, and that drops what is here.
    stack: Cell<Option<LargeStack>>,
}

impl Drop for ThreadState {
    fn drop(&mut self) {
        HAS_ENDED.set(true);
    }
}

thread_local! {
    static STATE: ThreadState = ThreadState::default();
    /// C's destructors and `atexit` handlers run after Rust's. This has no destructor, and so can still be read then.
    static HAS_ENDED: Cell<bool> = const { Cell::new(false) };
    static HANDLER: Cell<Option<TrapHandler>> = const { Cell::new(None) };
}

fn with_state<R>(work: impl FnOnce(&ThreadState) -> R) -> Result<R, Trap> {
    if HAS_ENDED.get() {
        return Err(Trap::new("the module's state has been freed, because its thread is ending"));
    }
    // A thread drops its locals in the reverse order of their first uses, and a machine needs the collector's to the end.
    irtool_runtime::value::prepare_collector();
    Ok(STATE.with(work))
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
    // SAFETY: by the caller's promise.
    let machine = unsafe { machine_of(table) }?;
    let params = machine.image().symbols.funcs[function].signature.params.iter().enumerate();
    // SAFETY: by the caller's promise.
    let arguments = params.map(|(index, typ)| from_word(unsafe { words.add(index).read() }, typ.repr())).collect();
    run(&machine, function, arguments).map(|value| to_word(&value))
}

fn run(machine: &Machine, function: FuncId, arguments: Vec<Value>) -> Result<Value, Trap> {
    static OUTPUT: LazyLock<CStdout> = LazyLock::new(CStdout::new);
    let mut stack = with_state(|state| state.stack.take())?.map_or_else(LargeStack::new, Ok)?;
    let result = stack.run(|| machine.call(function, arguments, &mut Plain(&mut { *OUTPUT })));
    with_state(|state| state.stack.set(Some(stack)))?;
    result
}

/// # Safety
/// The table is an object's.
unsafe fn machine_of(table: Table) -> Result<Rc<Machine>, Trap> {
    if let Some(machine) = with_state(|state| state.machines.borrow().get(&table).cloned())? {
        return Ok(machine);
    }
    // SAFETY: by the caller's promise.
    let (code, c_functions) = unsafe { object::bind(table) }.map_err(Trap::new)?;
    let hosted = runner_for(code.image().host.as_ref()).map_err(|error| Trap::new(error.to_string()))?.externs();
    let machine = Rc::new(Machine::new(Box::new(code), &[hosted, &c_functions].concat()).map_err(Trap::new)?);
    if let Some(start) = machine.image().symbols.function_named(WasiRunner::INSTANTIATE) {
        run(&machine, start, Vec::new())?;
    }
    with_state(|state| state.machines.borrow_mut().insert(table, machine.clone()))?;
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
    drop(with_state(|state| (state.machines.take(), state.stack.take())));
}
