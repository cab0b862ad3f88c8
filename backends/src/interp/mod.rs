//! Runs any form of the IR, one statement at a time, and checks what the verifier cannot.
//!
//! A value outside its definition's type is a trap, so a false claim or a wrong prediction shows where it is made.
//! In flat IR, so is giving up a reference that the function does not own.

mod ledger;
mod thread;
mod trace;

use std::cell::Cell;
use std::rc::Rc;

use anyhow::{Result, bail, ensure};
use cranelift_entity::{EntitySet, SecondaryMap};
use irtool_ir::analysis::Cfg;
use irtool_ir::{BlockId, FuncId, Function, Module, SsaId, StmtId};
use irtool_runtime::{Context, Continuation, Executable, Executed, Outcome, Trap, Value};
use thread::Thread;
use trace::Tracer;

use crate::{Backend, Listing, Settings};

pub struct Interpreter;

impl Backend for Interpreter {
    fn name(&self) -> &'static str {
        "interp"
    }

    fn needs_flat(&self) -> bool {
        false
    }

    fn compile(&self, module: &Rc<Module>, settings: &Settings) -> Result<Box<dyn Executable>> {
        ensure!(module.is_runnable(), "the module has operations that only a pass can lower");
        let mut layouts = SecondaryMap::new();
        module.bodies.iter().for_each(|function| layouts[function.id] = Layout::of(function));
        let (fuel, tracer) = (settings.fuel.unwrap_or(u64::MAX), settings.trace.then(|| Tracer::new(module)));
        Ok(Box::new(Code(Rc::new(Program {
            module: module.clone(),
            layouts,
            executed: Cell::default(),
            fuel,
            tracer,
        }))))
    }

    fn list(&self, _: &Module, _: u8, _: Listing) -> Result<String> {
        bail!("the interpreter makes no machine code")
    }
}

struct Program {
    module: Rc<Module>,
    layouts: SecondaryMap<FuncId, Layout>,
    executed: Cell<Executed>,
    fuel: u64,
    tracer: Option<Tracer>,
}

impl Program {
    #[inline]
    fn trace(&self, function: FuncId, id: StmtId, result: Option<&Value>) {
        self.tracer.as_ref().inspect(|tracer| tracer.show(function, id, result));
    }
}

/// Where a call keeps its variables: its slots first, then its values.
#[derive(Clone, Default)]
struct Layout {
    registers: SecondaryMap<SsaId, Register>,
    size: usize,
    /// Where a run can be stopped. Elsewhere a variable may have yet to be stored.
    stops: EntitySet<BlockId>,
}

#[derive(Clone, Copy, Default)]
struct Register {
    offset: usize,
    /// Whether each value is read only once. It is then moved, so that strings grow in place here too.
    read_once: bool,
}

impl Layout {
    fn of(function: &Function) -> Layout {
        let mut layout = Layout { size: function.slots.len(), ..Layout::default() };
        layout.stops.extend(Cfg::new(function).unpolled_heads(function));
        for value in function.all_values() {
            let is_local = |user| function.block_of(user) == function.home(value) && !function[user].is_phi();
            let read_once = function.use_count(value) == 1 && function.users(value).into_iter().all(is_local);
            layout.registers[value] = Register { offset: layout.size, read_once };
            layout.size += 1;
        }
        layout
    }
}

struct Code(Rc<Program>);

impl Executable for Code {
    fn module(&self) -> &Rc<Module> {
        &self.0.module
    }

    fn call(&self, context: &mut Context<'_>, function: FuncId, arguments: &[Value]) -> Result<Outcome, Trap> {
        Box::new(Thread::new(self.0.clone(), function, arguments)).resume(context)
    }

    fn executed(&self) -> Option<Executed> {
        Some(self.0.executed.get())
    }
}
