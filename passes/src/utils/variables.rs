//! Loads and stores of globals and fields, in one form for both.

use irtool_ir::analysis::Region;
use irtool_ir::{Atom, Op, Place, Rhs, Scope, SsaId, StmtId};

/// A global, or a field of one record. Two variables with the same place may alias, and no others can.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable {
    pub place: Place,
    /// For a field, the record.
    pub holder: Option<Atom>,
}

impl Variable {
    pub fn region(self) -> Region {
        Region::Place(self.place)
    }

    /// The value that must be at hand wherever the variable is accessed, if any.
    pub fn holder_value(self) -> Option<SsaId> {
        self.holder?.as_value()
    }

    pub fn load(self) -> Rhs {
        let place = Atom::Symbol(self.place.into());
        match self.holder {
            Some(holder) => Rhs::op(Op::Get, &[holder, place]),
            None => Rhs::op(Op::Load, &[place]),
        }
    }

    pub fn store(self, value: Atom) -> Rhs {
        let place = Atom::Symbol(self.place.into());
        match self.holder {
            Some(holder) => Rhs::op(Op::Set, &[holder, place, value]),
            None => Rhs::op(Op::Store, &[place, value]),
        }
    }
}

/// A load or a store of a variable that can change.
#[derive(Clone, Copy, Debug)]
pub struct VariableAccess {
    pub variable: Variable,
    /// The value that is loaded or stored, which the variable has after the statement.
    pub value: Atom,
    pub is_store: bool,
}

impl VariableAccess {
    /// None for any other statement, and for a load of a `const`, which is a pure operation.
    pub fn of(scope: Scope<'_>, id: StmtId) -> Option<VariableAccess> {
        let (op, operands) = scope.function[id].as_op()?;
        let place = Place::accessed_by(op, operands).filter(|&place| !scope.symbols.is_const(place))?;
        let holder = operands.first().copied().filter(|first| first.as_symbol().is_none());
        let is_store = !op.info().facts.writes.is_empty();
        let value = if is_store { *operands.last()? } else { scope.function.def(id).id.into() };
        Some(VariableAccess { variable: Variable { place, holder }, value, is_store })
    }

    pub fn load(scope: Scope<'_>, id: StmtId) -> Option<VariableAccess> {
        VariableAccess::of(scope, id).filter(|access| !access.is_store)
    }

    pub fn store(scope: Scope<'_>, id: StmtId) -> Option<VariableAccess> {
        VariableAccess::of(scope, id).filter(|access| access.is_store)
    }
}
