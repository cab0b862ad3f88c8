//! Externs: the functions that a module declares, and that a host or a plug-in provides.
//!
//! An [`Extern`] is an offer: a name, a signature, effects, and perhaps a body. [`link`] matches each declaration of a
//! module with an offer. Folding, the interpreter and native code all run the same body.

mod body;
mod call;
mod entry;
mod typed;

pub use body::ExternBody;
pub(crate) use call::Linked;
use cranelift_entity::PrimaryMap;
pub use entry::MAX_DIRECT_PARAMS;
use irtool_ir::text::Name;
use irtool_ir::{Effects, ExternDecl, ExternId, Signature, Symbols, Type};
pub use typed::TypedFunction;

use crate::Value;

/// A function that is offered to programs.
#[derive(Clone, Debug)]
pub struct Extern {
    pub name: &'static str,
    pub signature: Signature,
    pub effects: Effects,
    /// The definition, if the extern needs no host. Calls with constant arguments fold if it also has no effects.
    pub body: Option<ExternBody>,
}

impl Extern {
    /// An extern that the host runs, in [`Host::call`](crate::Host::call).
    pub fn hosted(name: &'static str, params: &[Type], result: Type, effects: Effects) -> Extern {
        Extern { name, signature: Signature::new(params.iter().copied(), result), effects, body: None }
    }

    /// An extern without effects, whose body takes a slice of values. [`Extern::typed`] makes a faster one.
    pub fn pure(name: &'static str, params: &[Type], result: Type, body: fn(&[Value]) -> Value) -> Extern {
        Extern { body: Some(ExternBody::boxed(body)), ..Extern::hosted(name, params, result, Effects::empty()) }
    }

    /// An extern made from a plain Rust function, which native code calls with unboxed arguments.
    ///
    /// The signature and the effects follow from the function's Rust types, as [`TypedFunction`] lists.
    ///
    /// ```
    /// use irtool_ir::{Signature, Type};
    /// use irtool_runtime::Extern;
    ///
    /// let hypot = Extern::typed("hypot", f64::hypot);
    /// assert_eq!(hypot.signature, Signature::new([Type::NUM, Type::NUM], Type::NUM));
    /// ```
    pub fn typed<Types>(name: &'static str, function: impl TypedFunction<Types>) -> Extern {
        let (signature, effects) = (function.signature(), function.effects());
        Extern { name, signature, effects, body: Some(function.into_body()) }
    }

    /// Declares more effects.
    pub fn with_effects(self, effects: Effects) -> Extern {
        Extern { effects: self.effects | effects, ..self }
    }

    /// Declares another result type, such as `str` for a function that returns a [`Value`]. A result that is not of
    /// this type is a trap.
    pub fn returning(mut self, result: Type) -> Extern {
        self.signature.result = result;
        self
    }

    /// Whether a module's declaration may be linked to this extern.
    ///
    /// Passes trust the declaration, so it must have the same signature, and must promise nothing that the extern does
    /// not. It may have more effects, and may leave out `argmem` and `commutes`.
    pub fn is(&self, declared: &ExternDecl) -> bool {
        let promises = Effects::ARGMEM | Effects::COMMUTES;
        let mut kept = self.effects & promises;
        if !self.effects.intersects(Effects::READS | Effects::WRITES) {
            kept |= Effects::ARGMEM;
        }
        self.name == declared.name
            && self.signature == declared.signature
            && declared.effects.contains(self.effects - promises)
            && kept.contains(declared.effects & promises)
    }
}

/// For each extern that a module declares, finds the index of the first offer with its name.
pub fn link(symbols: &Symbols, offered: &[Extern]) -> Result<PrimaryMap<ExternId, usize>, String> {
    let find = |declared: &ExternDecl| {
        let name = Name('@', &declared.name);
        match offered.iter().position(|offer| offer.name == declared.name) {
            Some(index) if offered[index].is(declared) => Ok(index),
            Some(_) => Err(format!("the host's extern {name} has another signature or other effects")),
            None => Err(format!("the host offers no extern {name}")),
        }
    };
    symbols.externs.values().map(find).collect()
}
