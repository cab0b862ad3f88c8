//! Load elimination: replaces a read of memory with a value that is already at hand. It works in three steps.
//!
//! 1. A read of a variable, an item or a length reuses an equal read that dominates it, if [`MemorySsa`] shows that
//!    nothing between the two can have written that memory.
//! 2. A load of the linear memory reuses a dominating load or store of the same [`bytes`].
//! 3. A load of an unboxed variable is removed if an earlier load or store supplies its value on every path. The
//!    variable then stays in a register, with phis at joins and loop headers: see [`registers`].
//!
//! Stores stay where they are. So memory is up to date at every call, yield and trap, and nothing is written back.

mod bytes;
mod registers;

use cranelift_entity::{EntityRef, entity_impl};
use indexmap::IndexSet;
use irtool_ir::analysis::{Cfg, Dominators, MemorySsa, ModRef};
use irtool_ir::{Function, MemoryAccess, Module, Op, Rhs, Scope, Symbols};
use rustc_hash::FxBuildHasher;

use crate::utils::ScopedTable;
use crate::{Pass, PassContext};

pub const PASS: Pass =
    Pass::on_module("forward", "Removes redundant reads of memory, and keeps unboxed variables in registers", run)
        .also_called(&["load-elim"])
        .keeping_modref()
        .needs(&["ssa"]);

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    let modref = context.modref(module);
    let symbols = &module.symbols;
    for function in module.bodies.iter_mut() {
        let scope = Scope { symbols, function };
        if context.is_settled(function.id) || modref.of_function(function.id).reads.is_empty() {
            continue;
        }
        context.focus(function.id);
        let cfg = context.analyses.get::<Cfg>(function);
        let dominators = context.analyses.get::<Dominators>(function);
        let memory = MemorySsa::new(scope, &cfg, &modref);
        reuse_dominating_reads(function, symbols, &dominators, &modref, &memory);
        if function.uses(Op::MemLoad) || function.uses(Op::MemAt) {
            bytes::reuse_dominating_accesses(function, symbols, &dominators, &modref, &memory);
        }
        registers::keep_variables(function, symbols, &modref, &memory, context.analyses);
    }
}

/// A value number for reads. Two reads have the same address if they have the same operation and operands.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Address(u32);
entity_impl!(Address);

fn reuse_dominating_reads(
    function: &mut Function,
    symbols: &Symbols,
    dominators: &Dominators,
    modref: &ModRef,
    memory: &MemorySsa<'_>,
) {
    let mut addresses: IndexSet<Rhs, FxBuildHasher> = IndexSet::default();
    // Maps each address to the value last read from it, and to the latest memory state known to hold that value.
    let mut available = ScopedTable::new(dominators);
    for &block in dominators.preorder() {
        let mut next = function.statements(block).next();
        while let Some(id) = next {
            next = function.next(id);
            let scope = Scope { symbols, function };
            let region = modref.region_loaded(scope, &function[id]);
            let Some(region) = region.filter(|_| MemoryAccess::of(&function[id]).is_none()) else { continue };
            let read = function.def(id);
            let (index, _) = addresses.insert_full(read.rhs.clone());
            let address = Address::new(index);
            let now = memory.before(id);
            let earlier = available.get(address, block).filter(|&(value, then)| {
                function.type_of(value).is_within(read.typ) && memory.is_unchanged(scope, region, then, now)
            });
            let (value, _) = earlier.unwrap_or((read.id, now));
            available.insert(address, block, (value, now));
            if earlier.is_some() {
                function.replace_def(id, value.into());
            }
        }
    }
}
