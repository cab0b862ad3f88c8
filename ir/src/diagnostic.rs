//! Diagnostics: errors in IR or in a front end's source, and their rendering.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::Rule;

/// A span of a file: the line on which it starts, counted from 1, and its range of bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub line: u32,
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    /// The verifier's rule that is broken. It is None for an error in a front end's own language.
    pub rule: Option<Rule>,
    pub message: String,
    pub span: Option<Span>,
    /// The declaration and location that the error is in. They are shown when there is no source text to point at.
    pub within: Option<String>,
}

/// One or more errors.
#[derive(Clone, Debug)]
pub struct Diagnostics(pub Vec<Diagnostic>);

/// How much of a long line is shown on each side of an error, in bytes.
const CONTEXT: usize = 200;

impl Diagnostic {
    pub(crate) fn new(rule: Rule, message: impl Into<String>, span: Option<Span>) -> Diagnostic {
        Diagnostic { rule: Some(rule), message: message.into(), span, within: None }
    }

    /// Makes an error in a front end's own language.
    pub fn at(span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic { rule: None, message: message.into(), span: Some(span), within: None }
    }

    fn render(&self, path: Option<&str>, source: &str) -> String {
        let title = Level::ERROR.primary_title(&self.message);
        let mut group = Group::with_title(self.rule.into_iter().fold(title, |title, rule| title.id(rule.name())));
        let marked = self.span.map(|span| (span.line, span.start as usize, span.end as usize));
        if let Some((line, from, to)) = marked.filter(|&(_, from, to)| source.get(from..to).is_some()) {
            // The renderer gets only the text around the error, so that many errors in a long file stay cheap.
            let earliest = source.floor_char_boundary(from.saturating_sub(CONTEXT));
            let start = source[earliest..from].rfind(['\r', '\n']).map_or(earliest, |newline| earliest + newline + 1);
            let latest = source.floor_char_boundary(to + CONTEXT);
            let end = source[to..latest].find(['\r', '\n']).map_or(latest, |newline| to + newline);
            let caret = AnnotationKind::Primary.span(from - start..to - start);
            group = group
                .element(Snippet::source(&source[start..end]).line_start(line as usize).path(path).annotation(caret));
        } else {
            let places: Vec<&str> = path.into_iter().chain(self.within.as_deref()).collect();
            group =
                group.elements((!places.is_empty()).then(|| Level::NOTE.message(format!("in {}", places.join(", ")))));
        }
        Renderer::plain().render(&[group.elements(self.rule.map(|rule| Level::HELP.message(rule.help())))])
    }
}

impl Diagnostics {
    /// Fails if there are any errors, and then sorts them by their places in the source.
    pub fn check(mut errors: Vec<Diagnostic>) -> Result<(), Diagnostics> {
        errors.sort_by_key(|error| error.span.map(|span| span.start));
        if errors.is_empty() { Ok(()) } else { Err(Diagnostics(errors)) }
    }

    /// Renders each error under its line of `source`, which is the text of the file `path`.
    pub fn render(&self, path: &str, source: &str) -> String {
        self.0.iter().map(|error| error.render(Some(path), source)).collect::<Vec<_>>().join("\n\n")
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(error: Diagnostic) -> Diagnostics {
        Diagnostics(vec![error])
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(|error| error.render(None, "")).collect::<Vec<_>>().join("\n\n"))
    }
}

impl std::error::Error for Diagnostics {}
