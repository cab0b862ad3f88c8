//! The verifier. It reports every broken [`Rule`] that it can check safely, and never panics.

mod declarations;
mod flow;
mod ids;
mod nesting;
mod operands;
mod ownership;
mod resumption;
mod rules;

pub use rules::Rule;

use crate::analysis::{Analyses, ModRef};
use crate::text::Name;
use crate::{Diagnostic, Diagnostics, FuncId, Module, Scope, StmtId, Symbol};

pub fn verify(module: &Module) -> Result<(), Diagnostics> {
    let errors: Vec<Diagnostic> = verify_some(module, |_| true).into_iter().map(|found| found.1).collect();
    if errors.is_empty() { Ok(()) } else { Err(Diagnostics(errors)) }
}

/// The entity that an error is about.
#[derive(Clone, Copy)]
pub(crate) enum Subject {
    Symbol(Symbol),
    Statement(FuncId, StmtId),
    Memory,
    /// The memory's segment of data with this index.
    Segment(usize),
}

/// Checks the declarations, and the bodies of the functions that are `wanted`.
pub(crate) fn verify_some(module: &Module, wanted: impl Fn(FuncId) -> bool) -> Vec<(Subject, Diagnostic)> {
    let mut errors = Errors { module, found: Vec::new() };
    // Every other rule indexes tables by id, and could panic on a dangling one.
    if !ids::declarations_exist(&mut errors) {
        return errors.found;
    }
    declarations::check(&mut errors);
    let nesting = module.has_nesting().then(|| nesting::check_declarations(&mut errors));
    for function in module.bodies.iter().filter(|function| wanted(function.id)) {
        let mut report = Report { scope: module.scope(function.id), errors: &mut errors };
        if ids::statements_exist(&mut report) {
            flow::check(&mut report);
            operands::check(module, &mut report);
            nesting.as_ref().inspect(|nesting| nesting::check(nesting, &mut report));
        }
    }
    // The remaining rules are interprocedural, so they need the whole module, and need it to be otherwise valid.
    if !errors.found.is_empty() || !module.bodies.iter().all(|function| wanted(function.id)) {
        return errors.found;
    }
    resumption::check(&mut errors);
    if module.flat {
        let modref = Analyses::default().of_module::<ModRef>(module);
        for function in module.bodies.iter().filter(|function| function.handles_references()) {
            ownership::check(&modref, &mut Report { scope: module.scope(function.id), errors: &mut errors });
        }
    }
    errors.found
}

struct Errors<'m> {
    module: &'m Module,
    found: Vec<(Subject, Diagnostic)>,
}

impl Errors<'_> {
    fn add(&mut self, subject: Subject, rule: Rule, message: impl Into<String>) {
        let symbols = &self.module.symbols;
        let (symbol, location) = match subject {
            Subject::Symbol(symbol) => (Some(symbol), None),
            Subject::Statement(function, id) => {
                (Some(Symbol::Func(function)), self.module.bodies[function].location(id))
            }
            Subject::Memory | Subject::Segment(_) => (None, None),
        };
        let mut within = symbol.and_then(|symbol| symbols.name(symbol)).map(|name| Name('@', name).to_string());
        if let Some(location) = location.and_then(|id| symbols.locations.get(id)) {
            within = Some(format!("{}, from {location}", within.unwrap_or_default()));
        }
        self.found.push((subject, Diagnostic { within, ..Diagnostic::new(rule, message, None) }));
    }
}

/// Gathers the errors of one function.
struct Report<'a, 'm> {
    scope: Scope<'m>,
    errors: &'a mut Errors<'m>,
}

impl Report<'_, '_> {
    fn error(&mut self, rule: Rule, at: impl Into<Option<StmtId>>, message: impl Into<String>) {
        let function = self.scope.function.id;
        let subject = at.into().map_or(Subject::Symbol(Symbol::Func(function)), |id| Subject::Statement(function, id));
        self.errors.add(subject, rule, message);
    }

    fn count(&self) -> usize {
        self.errors.found.len()
    }
}
