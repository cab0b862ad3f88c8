//! What memory a statement may write, callees included.

use std::rc::Rc;

use cranelift_entity::{EntityRef, SecondaryMap};
use fixedbitset::FixedBitSet;

use super::CallGraph;
use crate::{Effects, FuncId, Module, Op, Place, Scope, Statement};

/// A part of the program's memory. Different parts never overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    Place(Place),
    /// The items and length of every list.
    Lists,
}

impl Memory {
    /// What a statement that reads or writes one part touches.
    pub fn accessed_by(statement: &Statement) -> Option<Memory> {
        use Op::*;
        match statement.as_op()? {
            (ListLen | ListGet | ListSet | ListPush | ListInsert | ListRemove | ListClear, _) => Some(Memory::Lists),
            (op, operands) => Place::accessed_by(op, operands).map(Memory::Place),
        }
    }

    fn bit(self) -> usize {
        match self {
            Memory::Lists => 0,
            Memory::Place(Place::Global(id)) => 1 + 2 * id.index(),
            Memory::Place(Place::Field(id)) => 2 + 2 * id.index(),
        }
    }
}

/// The write set of each function.
pub struct Writes {
    /// None stands for everything.
    sets: SecondaryMap<FuncId, Option<Rc<FixedBitSet>>>,
}

enum Write {
    Nothing,
    One(Memory),
    AsCallee(FuncId),
    Everything,
}

fn write_of(scope: Scope<'_>, statement: &Statement) -> Write {
    match (statement.as_call(), statement.as_op()) {
        (Some((callee, _)), _) => Write::AsCallee(callee),
        (_, Some((op, operands))) if scope.effects(op, operands).contains(Effects::WRITES) => {
            Memory::accessed_by(statement).map_or(Write::Everything, Write::One)
        }
        _ => Write::Nothing,
    }
}

impl Writes {
    pub fn new(module: &Module) -> Writes {
        let mut writes = Writes { sets: SecondaryMap::with_default(Some(Rc::default())) };
        for component in CallGraph::new(module).bottom_up() {
            let set = writes.of_component(module, component).map(Rc::new);
            component.iter().for_each(|&member| writes.sets[member] = set.clone());
        }
        writes
    }

    fn of_component(&self, module: &Module, members: &[FuncId]) -> Option<FixedBitSet> {
        let mut set = FixedBitSet::new();
        for scope in members.iter().map(|&member| module.scope(member)) {
            for id in scope.function.all_statements() {
                match write_of(scope, &scope.function[id]) {
                    Write::Nothing => {}
                    Write::One(memory) => set.grow_and_insert(memory.bit()),
                    Write::AsCallee(callee) => set.union_with(self.sets[callee].as_ref()?),
                    Write::Everything => return None,
                }
            }
        }
        Some(set)
    }

    pub fn may_write_any(&self, scope: Scope<'_>, statement: &Statement) -> bool {
        match write_of(scope, statement) {
            Write::Nothing => false,
            Write::AsCallee(callee) => self.sets[callee].as_ref().is_none_or(|set| !set.is_clear()),
            Write::One(_) | Write::Everything => true,
        }
    }

    pub fn may_write(&self, scope: Scope<'_>, statement: &Statement, memory: Memory) -> bool {
        match write_of(scope, statement) {
            Write::Nothing => false,
            Write::One(written) => written == memory,
            Write::AsCallee(callee) => self.sets[callee].as_ref().is_none_or(|set| set.contains(memory.bit())),
            Write::Everything => true,
        }
    }
}
