//! The verifier. It reports every broken [`Rule`] that it can check safely.

mod declarations;
mod flow;
mod operands;
mod rules;

pub use rules::Rule;

use crate::{Diagnostic, Diagnostics, LocId, Module, Scope, StmtId, Symbol, Symbols, text};

pub fn verify(module: &Module) -> Result<(), Diagnostics> {
    let mut errors = Vec::new();
    declarations::check(module, &mut errors);
    for function in module.bodies.iter() {
        let mut report = Report { scope: module.scope(function.id), errors: &mut errors };
        flow::check(&mut report);
        operands::check(module, &mut report);
    }
    errors.sort_by_key(Diagnostic::line);
    if errors.is_empty() { Ok(()) } else { Err(Diagnostics(errors)) }
}

fn diagnostic(symbols: &Symbols, within: Symbol, at: Option<LocId>, rule: Rule, message: String) -> Diagnostic {
    let location = at.or_else(|| symbols.declared_at.get(&within).copied());
    let site = location.map(|id| symbols.locations[id].site.clone());
    Diagnostic { rule, message, site, within: symbols.name(within).map(|name| text::Name('@', name).to_string()) }
}

/// Gathers the errors of one function.
struct Report<'a> {
    scope: Scope<'a>,
    errors: &'a mut Vec<Diagnostic>,
}

impl Report<'_> {
    fn error(&mut self, rule: Rule, at: impl Into<Option<StmtId>>, message: impl Into<String>) {
        let Scope { symbols, function } = self.scope;
        let location = at.into().and_then(|id| function.location(id));
        self.errors.push(diagnostic(symbols, Symbol::Func(function.id), location, rule, message.into()));
    }
}
