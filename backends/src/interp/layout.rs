//! The layout of a function's stack frame: which register holds each slot, SSA value and environment.

use cranelift_entity::{EntitySet, SecondaryMap};
use irtool_ir::analysis::{Cfg, Nesting};
use irtool_ir::{BlockId, FuncId, Scope, SsaId};

/// The slots come first, then the SSA values, and then the environments.
#[derive(Clone, Default)]
pub struct Layout {
    pub registers: SecondaryMap<SsaId, Register>,
    /// The register of the function's own environment, if it has one.
    pub environment: Option<usize>,
    /// The register of its parent's environment, if it is nested.
    pub parent_environment: Option<usize>,
    /// The function whose environment a caller must pass.
    pub needs_environment_of: Option<FuncId>,
    pub size: usize,
    /// The loop headers where a run can be interrupted. Elsewhere a variable may have yet to be stored.
    pub safepoints: EntitySet<BlockId>,
}

#[derive(Clone, Copy, Default)]
pub struct Register {
    pub offset: usize,
    /// Whether each value is read only once. It is then moved, so that strings grow in place here too.
    pub read_once: bool,
}

impl Layout {
    pub fn of(Scope { symbols, function }: Scope<'_>, nesting: &Nesting) -> Layout {
        let mut layout = Layout { size: function.slots.len(), ..Layout::default() };
        layout.safepoints.extend(Cfg::new(function).unpolled_heads(function));
        for value in function.all_values() {
            let is_local = |user| function.block_of(user) == function.home(value) && !function[user].is_phi();
            let read_once = function.use_count(value) == 1 && function.users(value).into_iter().all(is_local);
            layout.registers[value] = Register { offset: layout.add_register(), read_once };
        }
        let declared = &symbols.funcs[function.id];
        layout.environment = declared.frame.map(|_| layout.add_register());
        layout.parent_environment = declared.parent.map(|_| layout.add_register());
        layout.needs_environment_of = nesting.needed_by(function.id);
        layout
    }

    fn add_register(&mut self) -> usize {
        self.size += 1;
        self.size - 1
    }
}
