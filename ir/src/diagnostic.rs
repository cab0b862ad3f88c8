//! Errors about IR, and how they are shown.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::{Rule, Site};

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub rule: Rule,
    pub message: String,
    pub site: Option<Site>,
    /// The function or declaration that it is about, for when the source cannot be shown.
    pub within: Option<String>,
}

/// One or more errors.
#[derive(Clone, Debug)]
pub struct Diagnostics(pub Vec<Diagnostic>);

impl Diagnostics {
    /// Shows each error under its line of `source`, the text of the file `path`.
    pub fn render(&self, path: &str, source: &str) -> String {
        let rendered: Vec<String> = self.0.iter().map(|error| error.render(Some((path, source)))).collect();
        rendered.join("\n\n")
    }
}

impl Diagnostic {
    pub(crate) fn line(&self) -> Option<usize> {
        if let Some(Site::Text { line, .. }) = self.site { Some(line) } else { None }
    }

    fn render(&self, file: Option<(&str, &str)>) -> String {
        let mut group = Group::with_title(Level::ERROR.primary_title(&self.message).id(self.rule.name()));
        if let (Some(Site::Text { line, span }), Some((path, source))) = (&self.site, file) {
            // Only the line itself is handed over, so that many errors in a long file stay cheap.
            let start = source[..span.start].rfind('\n').map_or(0, |newline| newline + 1);
            let end = source[span.end..].find('\n').map_or(source.len(), |newline| span.end + newline);
            let caret = AnnotationKind::Primary.span(span.start - start..span.end - start);
            let text = source[start..end].trim_end_matches('\r');
            let text = if span.end - start > text.len() { &source[start..span.end] } else { text };
            group = group.element(Snippet::source(text).line_start(*line).path(path).annotation(caret));
        } else {
            let places =
                [file.map(|file| file.0.to_owned()), self.within.clone(), self.site.as_ref().map(Site::to_string)];
            let places: Vec<String> = places.into_iter().flatten().collect();
            group = group.element(Level::NOTE.message(format!("in {}", places.join(", "))));
        }
        Renderer::plain().render(&[group.element(Level::HELP.message(self.rule.help()))])
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Site::Text { line, .. } => write!(f, "line {line}"),
            Site::Label(label) => f.write_str(label),
        }
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rendered: Vec<String> = self.0.iter().map(|error| error.render(None)).collect();
        f.write_str(&rendered.join("\n\n"))
    }
}

impl std::error::Error for Diagnostics {}
