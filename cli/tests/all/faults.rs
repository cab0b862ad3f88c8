//! What faults are planted with, here and in `tests/planted`.

use std::rc::Rc;

use irtool::backends::{Backend, Cranelift, Listing, Settings};
use irtool::ir::{Atom, Function, Module, Op, StmtId};
use irtool::runtime::Executable;

/// Changes each statement that has an operation, given its operands.
pub fn each(function: &mut Function, op: Op, change: impl Fn(&mut Function, StmtId, Vec<Atom>)) {
    for id in function.find(op).collect::<Vec<_>>() {
        let operands = function[id].operands().collect();
        change(function, id, operands);
    }
}

/// Cranelift, on functions that it has first spoilt in this way.
pub struct Sloppy(pub fn(&mut Function));

impl Backend for Sloppy {
    fn name(&self) -> &'static str {
        "sloppy"
    }

    fn needs_flat(&self) -> bool {
        true
    }

    fn compile(&self, module: &Rc<Module>, settings: &Settings) -> anyhow::Result<Box<dyn Executable>> {
        let mut changed = Module::clone(module);
        changed.bodies.iter_mut().for_each(self.0);
        Cranelift.compile(&Rc::new(changed), settings)
    }

    fn list(&self, module: &Module, level: u8, listing: Listing) -> anyhow::Result<String> {
        Cranelift.list(module, level, listing)
    }
}
