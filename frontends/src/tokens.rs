//! A cursor over a file's tokens, for the parsers of Tiny and Bril.

use irtool_ir::{Diagnostic, SourceMap, Span};
use logos::Logos;

pub type Parsed<T> = Result<T, Diagnostic>;

pub struct Tokens<'s, Kind> {
    /// Each token's text, with no kind if it is none of the language's.
    tokens: Vec<(Option<Kind>, &'s str)>,
    map: SourceMap<'s>,
    next: usize,
    /// Empty text, just after the last token.
    end: &'s str,
}

impl<'s, Kind: Logos<'s, Source = str, Extras = ()> + Copy + PartialEq> Tokens<'s, Kind> {
    pub fn of(source: &'s str) -> Parsed<Self> {
        let map = SourceMap::of(source)?;
        let tokens: Vec<_> = Kind::lexer(source).spanned().map(|(kind, range)| (kind.ok(), &source[range])).collect();
        let end = tokens.last().map_or(&source[..0], |last| &last.1[last.1.len()..]);
        Ok(Tokens { tokens, map, next: 0, end })
    }

    /// The text of the token `ahead` of the next one. It is empty at the end of the file.
    pub fn look(&self, ahead: usize) -> &'s str {
        self.tokens.get(self.next + ahead).map_or(self.end, |token| token.1)
    }

    pub fn kind(&self) -> Option<Kind> {
        self.kind_ahead(0)
    }

    /// The kind of the token `ahead` of the next one.
    pub fn kind_ahead(&self, ahead: usize) -> Option<Kind> {
        let &(kind, _) = self.tokens.get(self.next + ahead)?;
        kind
    }

    /// Where the next token is.
    pub fn span(&self) -> Span {
        self.map.span(self.look(0))
    }

    pub fn take(&mut self) -> &'s str {
        let text = self.look(0);
        self.next = self.tokens.len().min(self.next + 1);
        text
    }

    pub fn eat(&mut self, text: &str) -> bool {
        (self.look(0) == text).then(|| self.take()).is_some()
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn expect_kind(&mut self, kind: Kind, what: &str) -> Parsed<&'s str> {
        if self.kind() == Some(kind) { Ok(self.take()) } else { Err(self.expected(what)) }
    }

    /// How many tokens have been taken.
    pub fn position(&self) -> usize {
        self.next
    }

    /// After an error in the statement that began at `start`, goes on to where the next seems to begin: after a `;`
    /// or a block, before a `}` that the statement has not opened, or where a line starts as `is_opener` likes.
    pub fn skip_statement(&mut self, start: usize, is_opener: impl Fn(&Self) -> bool) {
        let change = |text: &str| isize::from(text == "{") - isize::from(text == "}");
        let mut depth: isize = self.tokens[start..self.next].iter().map(|token| change(token.1)).sum();
        while !self.look(0).is_empty() {
            if depth <= 0 && self.next > start && (self.look(0) == "}" || self.starts_line() && is_opener(self)) {
                return;
            }
            let text = self.take();
            depth += change(text);
            if depth <= 0 && (text == ";" || text == "}" && (depth < 0 || self.starts_line() && self.look(0) != "else"))
            {
                return;
            }
        }
    }

    /// Whether the next token is the first on its line.
    fn starts_line(&self) -> bool {
        self.next > 0 && self.map.span(self.tokens[self.next - 1].1).line < self.span().line
    }

    /// Something that is missing at the end of a line is reported there, and not on the next.
    pub fn expected(&self, what: &str) -> Diagnostic {
        let found = match self.look(0) {
            "" => "the end of the file".to_owned(),
            text if self.kind().is_none() && text.starts_with('"') => "a quote that is not closed".to_owned(),
            text => format!("`{}`", text.chars().take(20).collect::<String>()),
        };
        let previous = self.next.checked_sub(1).map(|at| self.tokens[at].1);
        let previous = previous.filter(|text| self.starts_line() && ![";", "{", "}", ":", ","].contains(text));
        let span = previous.map_or(self.span(), |text| self.map.span(&text[text.len()..]));
        Diagnostic::at(span, format!("expected {what}, but found {found}"))
    }
}
