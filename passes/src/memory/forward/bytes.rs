//! Load elimination for the linear memory: a load reuses what a dominating load or store has at the same address.
//!
//! An address is taken as a base plus a constant. A store between the two is harmless if it has the same base and
//! touches other bytes, as the stores to the other variables of a stack frame do. Any other store may alias. The earlier
//! access has passed its bounds check, so the load cannot have trapped.

use cranelift_entity::EntityRef;
use indexmap::IndexSet;
use irtool_ir::analysis::{Dominators, MemorySsa, ModRef, Region};
use irtool_ir::{Atom, Function, MemoryAccess, Op, Rhs, Scope, Statement, Symbols, Type};
use rustc_hash::FxBuildHasher;

use super::Address;
use crate::utils::ScopedTable;

/// The bytes that an access touches.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Span {
    base: Atom,
    offset: i64,
    width: u64,
}

impl Span {
    fn of(function: &Function, access: MemoryAccess) -> Span {
        let absolute = access.address.as_int().map(|address| (Atom::from(0), address));
        let (base, offset) = absolute.or_else(|| function.offset_of(access.address)).unwrap_or((access.address, 0));
        Span { base, offset, width: access.width }
    }

    fn is_apart_from(self, other: Span) -> bool {
        let ends_before = |a: Span, b: Span| b.offset.wrapping_sub(a.offset).cast_unsigned() >= a.width;
        self.base == other.base && ends_before(self, other) && ends_before(other, self)
    }
}

pub(super) fn reuse_dominating_accesses(
    function: &mut Function,
    symbols: &Symbols,
    dominators: &Dominators,
    modref: &ModRef,
    memory: &MemorySsa<'_>,
) {
    let mut spans: IndexSet<Span, FxBuildHasher> = IndexSet::default();
    // Maps each span to a value whose low bytes it held, and to the latest memory state known to hold them.
    let mut available = ScopedTable::new(dominators);
    for &block in dominators.preorder() {
        let mut next = function.statements(block).next();
        while let Some(id) = next {
            next = function.next(id);
            let Some(access) = MemoryAccess::of(&function[id]) else { continue };
            let span = Span::of(function, access);
            let address = Address::new(spans.insert_full(span).0);
            if let Some(stored) = access.stored {
                available.insert(address, block, (stored, memory.after_write(id)));
                continue;
            }
            let scope = Scope { symbols, function };
            let may_clobber = |write: &Statement| match MemoryAccess::of(write) {
                Some(store) => !Span::of(function, store).is_apart_from(span),
                None => modref.may_write(scope, write, Region::Memory),
            };
            let now = memory.before(id);
            let earlier = available.get(address, block);
            let earlier =
                earlier.filter(|&(_, then)| memory.is_unclobbered(scope, Region::Memory, then, now, may_clobber));
            available.insert(address, block, (earlier.map_or(function.def(id).id.into(), |(value, _)| value), now));
            match earlier {
                Some((value, _)) if access.width == 8 || is_load_of(function, value, access.width) => {
                    function.replace_def(id, value);
                }
                Some((value, _)) => {
                    function.set_rhs(id, Rhs::op(Op::BitAnd, &[value, access.mask().cast_signed().into()]))
                }
                None => {}
            }
        }
    }
}

/// Whether a value is a load of at most so many bytes, and so needs no mask.
fn is_load_of(function: &Function, value: Atom, width: u64) -> bool {
    let load = function.made_by(value).and_then(|(op, operands)| MemoryAccess::by(op, operands));
    load.is_some_and(|load| load.width <= width) && function.type_of(value) == Type::SMALL
}
