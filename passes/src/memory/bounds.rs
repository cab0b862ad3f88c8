//! Bounds-check elimination for the linear memory: turns a `mem_load` into a `mem_at`, and a `mem_store` into a `mem_put`.
//!
//! The memory never shrinks, so an access needs no check in two cases:
//!
//! - [`Ranges`] shows that it lies within the memory's initial size.
//! - It is dominated by an access to the same base that reaches at least as far, as `p + 8` does for `p + 4`.
//!
//! No check is moved, so a program traps at the same statement as before.

use irtool_ir::analysis::{Dominators, Range, Ranges};
use irtool_ir::{Atom, Function, Memory, MemoryAccess, Op, Rhs, SsaId, StmtId, Symbols};

use crate::utils::ScopedTable;
use crate::{Pass, PassContext};

pub const PASS: Pass =
    Pass::on_function("bounds", "Removes the bounds checks of the linear memory that cannot fail", run)
        .also_called(&["bce"])
        .needs(&["ssa"]);

/// No sum of two of these wraps around.
const ADDRESSES: Range = Range { low: 0, high: 2 * Memory::LIMIT as i64 };

fn run(function: &mut Function, symbols: &mut Symbols, context: &mut PassContext<'_>) {
    if !function.uses(Op::MemLoad) && !function.uses(Op::MemStore) {
        return;
    }
    let ranges = context.analyses.get::<Ranges>(function);
    let dominators = context.analyses.get::<Dominators>(function);
    // For each base, how many bytes from it are known to be in bounds.
    let mut reached: ScopedTable<'_, SsaId, u64> = ScopedTable::new(&dominators);
    for &block in dominators.preorder() {
        for id in function.statements(block).collect::<Vec<_>>() {
            let Some(access) = MemoryAccess::of(&function[id]) else { continue };
            let addresses = ranges.at(function, id, access.address).filter(|range| range.is_within(ADDRESSES));
            let mut is_safe = addresses.is_some_and(|range| range.high as u64 + access.width <= symbols.memory.size);
            if let Some((base, end)) = extent(function, &ranges, access) {
                match reached.get(base, block) {
                    Some(known) if known >= end => is_safe = true,
                    _ => reached.insert(base, block, end),
                }
            }
            if is_safe && access.is_checked {
                remove_check(function, id, access);
            }
        }
    }
}

/// The base of an access, and the distance from there to the end of the access.
fn extent(function: &Function, ranges: &Ranges, access: MemoryAccess) -> Option<(SsaId, u64)> {
    let is_address = |atom: Atom| ranges.of(function, atom).is_some_and(|range| range.is_within(ADDRESSES));
    let sum =
        function.offset_of(access.address).filter(|&(base, offset)| is_address(base) && ADDRESSES.contains(offset));
    let (base, offset) = sum.unwrap_or((access.address, 0));
    Some((base.as_value()?, offset as u64 + access.width))
}

fn remove_check(function: &mut Function, id: StmtId, access: MemoryAccess) {
    let operands: Vec<Atom> = function[id].operands().collect();
    function.set_rhs(id, Rhs::op(MemoryAccess { is_checked: false, ..access }.op(), &operands));
}
