//! The reference interpreter. It runs any verified module one statement at a time, with no pass before it.
//!
//! It also checks what the verifier cannot. A value outside its definition's type is a trap, so a false claim or a
//! wrong type inference shows where it is made. In flat IR, consuming a reference that is not owned is a trap too.
//!
//! [`thread`] has the call stack and control flow, and [`operations`] gives each operation its meaning. [`closures`]
//! and [`tasks`] define nested functions and coroutines. They share no code with the passes that lower those, so
//! `irtool check` can test the passes against them.

mod closures;
mod layout;
mod ledger;
mod operations;
mod tasks;
mod thread;
mod trace;

use std::cell::Cell;
use std::rc::Rc;

use anyhow::{Result, bail};
use cranelift_entity::SecondaryMap;
use irtool_ir::analysis::Nesting;
use irtool_ir::{FuncId, Module, ShapeId, StmtId};
use irtool_runtime::{Context, Continuation, Executable, Executed, Image, Outcome, Trap, Value};
use layout::Layout;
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
        let nesting = Nesting::new(module);
        let mut layouts = SecondaryMap::new();
        for function in module.bodies.iter() {
            layouts[function.id] = Layout::of(module.scope(function.id), &nesting);
        }
        let mut module = module.clone();
        closures::declare_parent_links(&mut module);
        let closure_shape = closures::declare_shape(&mut module);
        let task_shape = tasks::declare_shape(&mut module);
        let program = Program {
            layouts,
            closure_shape,
            task_shape,
            executed: Cell::default(),
            fuel: settings.fuel.unwrap_or(u64::MAX),
            tracer: settings.trace.then(|| Tracer::new(&module)),
            module,
        };
        Ok(Box::new(Code { image: Rc::new(Image::of(&program.module)), program: Rc::new(program) }))
    }

    fn list(&self, _: &Module, _: u8, _: Listing) -> Result<String> {
        bail!("the interpreter makes no machine code")
    }
}

struct Program {
    /// The input, with declarations added for the records that stand for closures and tasks.
    module: Rc<Module>,
    layouts: SecondaryMap<FuncId, Layout>,
    /// None if the module makes no closure.
    closure_shape: Option<ShapeId>,
    /// None if the module spawns no task.
    task_shape: Option<ShapeId>,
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

/// Encodes an id or a count as a value, so that a record or list can hold it.
fn encode_index(index: usize) -> Value {
    (index as i64).into()
}

fn decode_index(value: &Value) -> usize {
    value.as_int().expect("the interpreter has stored an index here") as usize
}

struct Code {
    program: Rc<Program>,
    image: Rc<Image>,
}

impl Executable for Code {
    fn image(&self) -> &Rc<Image> {
        &self.image
    }

    fn call(&self, context: &mut Context<'_>, function: FuncId, arguments: &[Value]) -> Result<Outcome, Trap> {
        Box::new(Thread::new(self.program.clone(), context, function, arguments)).resume(context)
    }

    fn executed(&self) -> Option<Executed> {
        Some(self.program.executed.get())
    }
}
