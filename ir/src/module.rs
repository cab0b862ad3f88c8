//! A whole program: its declarations, its functions' bodies, its entry points and its host section.

use cranelift_entity::SecondaryMap;
use serde::{Deserialize, Serialize};

use crate::{FuncId, Function, Op, Scope, Symbols, Traits};

#[derive(Clone, Debug, Default)]
pub struct Module {
    /// The declarations are kept apart from the bodies, so that a pass can edit a body while it reads or adds
    /// declarations.
    pub symbols: Symbols,
    pub bodies: Bodies,
    /// The functions that the host may call, besides `@main`.
    pub entries: Vec<FuncId>,
    pub host: Option<HostSection>,
    /// Whether the module is in flat form. It then has no slots and no yields, and its boxing and reference counting
    /// are explicit.
    pub flat: bool,
}

/// The data that a front end's host needs to run the module. It is opaque to everything else.
///
/// Every line of the text ends in a line feed, and the text has no carriage return.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostSection {
    pub name: String,
    pub text: String,
}

impl Module {
    pub fn scope(&self, id: FuncId) -> Scope<'_> {
        Scope { symbols: &self.symbols, function: &self.bodies[id] }
    }

    pub fn main(&self) -> Option<FuncId> {
        self.symbols.function_named("main").filter(|&id| self.bodies.contains(id))
    }

    /// Whether any statement has one of these operations.
    pub fn uses_any(&self, ops: &[Op]) -> bool {
        self.bodies.iter().any(|function| ops.iter().any(|&op| function.uses(op)))
    }

    /// Whether any statement has an operation with all of these traits.
    pub fn uses_any_with(&self, traits: Traits) -> bool {
        self.bodies.iter().any(|function| function.find_with(traits).next().is_some())
    }

    /// Whether the module has nested functions, environments or closures. The `closures` pass lowers all of those.
    pub fn has_nesting(&self) -> bool {
        self.symbols.funcs.values().any(|declared| declared.parent.is_some() || declared.frame.is_some())
            || self.uses_any_with(Traits::NESTING)
    }

    /// The functions that can be called from outside: entry points and resume functions. A module with no entry point
    /// and no host is a library, and all of its functions that are not nested are roots.
    pub fn roots(&self) -> Vec<FuncId> {
        let mut roots: Vec<FuncId> = self.entries.iter().copied().chain(self.main()).collect();
        if roots.is_empty() && self.host.is_none() {
            return self.bodies.ids().into_iter().filter(|&id| self.symbols.funcs[id].parent.is_none()).collect();
        }
        roots.extend(self.symbols.shapes.values().filter_map(|shape| shape.resume));
        roots.sort_unstable();
        roots.dedup();
        roots
    }
}

/// The body of each function that has not been removed.
#[derive(Clone, Debug, Default)]
pub struct Bodies(SecondaryMap<FuncId, Option<Function>>);

impl Bodies {
    pub fn contains(&self, id: FuncId) -> bool {
        self.0[id].is_some()
    }

    pub fn insert(&mut self, function: Function) {
        let id = function.id;
        self.0[id] = Some(function);
    }

    pub fn remove(&mut self, id: FuncId) -> Function {
        self.0[id].take().expect("the function has a body")
    }

    /// Whether each body is stored under its own id, and `declared` accepts that id.
    pub(crate) fn are_in_place(&self, declared: impl Fn(FuncId) -> bool) -> bool {
        self.0.iter().all(|(id, body)| body.as_ref().is_none_or(|body| body.id == id && declared(id)))
    }

    pub fn ids(&self) -> Vec<FuncId> {
        self.iter().map(|function| function.id).collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Function> {
        self.0.values().flatten()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Function> {
        self.0.values_mut().flatten()
    }
}

impl std::ops::Index<FuncId> for Bodies {
    type Output = Function;

    fn index(&self, id: FuncId) -> &Function {
        self.0[id].as_ref().expect("the function has a body")
    }
}

impl std::ops::IndexMut<FuncId> for Bodies {
    fn index_mut(&mut self, id: FuncId) -> &mut Function {
        self.0[id].as_mut().expect("the function has a body")
    }
}
