//! Makes a module count the statements that it executes, as the interpreter does, but at the speed of native code.

use irtool_ir::{Access, Cell, Const, GlobalId, Init, Module, Op, Position, Type};
use irtool_runtime::Store;

/// The counter of executed statements in an instrumented module.
pub struct Tally {
    total: GlobalId,
}

impl Tally {
    /// Instruments a module that is ready for its back end. A block adds all of its statements, except for its phis, as
    /// soon as it is entered.
    pub fn add_to(module: &mut Module) -> Tally {
        // A double counts exactly up to 2^53, and unlike a large `int` it is never boxed on the heap.
        let name = [Cell::INSTRUMENT, "executed"].concat();
        let zero = Some(Init::Const(Const::num(0.0)));
        let total = module.symbols.add_global(Cell::new(&name, Access::Var, Type::NUM, zero));
        for function in module.bodies.iter_mut() {
            for block in function.blocks().collect::<Vec<_>>() {
                let size = function.statements(block).filter(|&id| !function[id].is_phi()).count();
                let start = Position::Before(function.first_after_phis(block));
                let old = function.insert_op(start, Type::NUM, Op::Load, &[total.into()]);
                let new = function.insert_op(start, Type::NUM, Op::Add, &[old, (size as f64).into()]);
                function.insert_op(start, Type::UNIT, Op::Store, &[total.into(), new]);
            }
        }
        Tally { total }
    }

    /// The number of statements that the running module has executed so far.
    pub fn read(&self, store: &Store) -> u64 {
        store.global(self.total).as_num().unwrap_or_default() as u64
    }
}
