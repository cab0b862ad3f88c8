//! Finds the values of a flat function that are aliases of the same counted reference.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use super::Cfg;
use crate::{Atom, Const, Op, Place, Scope, SsaId, Statement, Type};

/// Where a value's reference comes from. The result of a `cast` or an `assume` is an alias of its operand.
#[derive(Clone, Copy, Default)]
pub struct Origin {
    /// The value that this one is an alias of, or else the value itself. It is None if the value is never on the heap.
    pub root: Option<Atom>,
    /// Whether the value stays alive for the whole call.
    pub is_pinned: bool,
}

pub struct References<'a> {
    scope: Scope<'a>,
    origins: SecondaryMap<SsaId, Origin>,
    borrowing_phis: FxHashSet<SsaId>,
}

impl<'a> References<'a> {
    pub fn new(scope: Scope<'a>, cfg: &Cfg) -> References<'a> {
        let function = scope.function;
        // Unreachable blocks are removed before any pass runs, and that must not change what a phi owns.
        let marks = function.find(Op::Borrow).filter(|&id| cfg.is_reachable(function.block_of(id)));
        let borrowing_phis = marks.flat_map(|id| function[id].uses()).collect();
        let mut references = References { scope, origins: SecondaryMap::new(), borrowing_phis };
        for &param in function.params().iter().filter(|&&param| function.type_of(param).is_counted()) {
            references.origins[param] = Origin { root: Some(param.into()), is_pinned: true };
        }
        for statement in cfg.order().iter().flat_map(|&block| function.statements(block)).map(|id| &function[id]) {
            let Some(def) = statement.as_def().filter(|def| def.typ.is_counted()) else { continue };
            references.origins[def.id] = match statement.as_op() {
                Some((Op::Box, &[value])) if !function.type_of(value).overlaps(Type::WIDE) => Origin::default(),
                Some((Op::Cast | Op::Assume, &[value])) => references.origin(value),
                _ => {
                    let lasts = |atom| references.root(atom).is_none() || references.origin(atom).is_pinned;
                    Origin {
                        root: Some(def.id.into()),
                        is_pinned: references.reads_const(statement) && statement.operands().all(lasts),
                    }
                }
            };
        }
        references
    }

    pub fn origin(&self, atom: impl Into<Atom>) -> Origin {
        match atom.into() {
            Atom::Value(value) => self.origins[value],
            text @ Atom::Const(Const::Str(id)) if self.scope.symbols.texts()[id].len() > 1 => {
                Origin { root: Some(text), is_pinned: true }
            }
            _ => Origin::default(),
        }
    }

    pub fn root(&self, atom: impl Into<Atom>) -> Option<Atom> {
        self.origin(atom).root
    }

    /// Whether a phi takes over a reference from each of its inputs.
    pub fn is_owning_phi(&self, phi: SsaId) -> bool {
        self.root(phi).is_some() && !self.is_borrowing_phi(phi)
    }

    pub fn is_borrowing_phi(&self, phi: SsaId) -> bool {
        self.root(phi).is_some() && self.borrowing_phis.contains(&phi)
    }

    fn reads_const(&self, statement: &Statement) -> bool {
        let place = statement.as_op().and_then(|(op, operands)| Place::accessed_by(op, operands));
        place.is_some_and(|place| self.scope.symbols.is_const(place))
    }
}
