//! Cuts text into lines of tokens, and gives a cursor over one line.

use std::ops::Range;

use logos::Logos;

use crate::{Diagnostic, Rule, Site};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\u{feff}\u{a0}]+")]
#[logos(skip(r";[^\n]*", allow_greedy = true))]
#[logos(subpattern name = r"[A-Za-z0-9_.]+")]
#[logos(subpattern string = r#""([^"\\\n]|\\[^\n])*""#)]
pub(super) enum Token {
    #[regex(r"[A-Za-z_][A-Za-z0-9_.]*")]
    Word,
    #[regex(r"%((?&name)|(?&string))")]
    Value,
    #[regex(r"@((?&name)|(?&string))")]
    Symbol,
    #[regex(r"\$((?&name)|(?&string))")]
    Slot,
    #[regex(r"-?[0-9]+")]
    Int,
    #[regex(r"-?[0-9]+(\.[0-9]+([eE][+-]?[0-9]+)?|[eE][+-]?[0-9]+)|-inf")]
    Num,
    #[regex(r"(?&string)")]
    Str,
    /// A line of the host section.
    #[regex(r">>[^\r\n]*", allow_greedy = true)]
    Quoted,
    #[regex(r"[(){}\[\]<>,:=|]|->")]
    Punctuation,
    #[token("\n")]
    Newline,
    Unknown,
}

pub(super) type Parsed<T> = Result<T, Diagnostic>;

/// The tokens of one line that is not blank.
pub(super) struct Line {
    number: usize,
    tokens: Vec<(Token, Range<usize>)>,
}

pub(super) fn lines(source: &str) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    let mut number = 1;
    for (token, span) in Token::lexer(source).spanned() {
        match (token.unwrap_or(Token::Unknown), lines.last_mut()) {
            (Token::Newline, _) => number += 1,
            (token, Some(line)) if line.number == number => line.tokens.push((token, span)),
            (token, _) => lines.push(Line { number, tokens: vec![(token, span)] }),
        }
    }
    lines
}

#[derive(Clone)]
pub(super) struct Cursor<'a> {
    source: &'a str,
    line: &'a Line,
    at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(source: &'a str, line: &'a Line) -> Cursor<'a> {
        Cursor { source, line, at: 0 }
    }

    /// The token `ahead` of the next one, with its text.
    pub fn look(&self, ahead: usize) -> Option<(Token, &'a str)> {
        self.line.tokens.get(self.at + ahead).map(|(token, span)| (*token, &self.source[span.clone()]))
    }

    pub fn sees(&self, ahead: usize, text: &str) -> bool {
        self.look(ahead).is_some_and(|found| found.1 == text)
    }

    pub fn is_done(&self) -> bool {
        self.look(0).is_none()
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.sees(0, text);
        self.at += usize::from(found);
        found
    }

    pub fn eat_token(&mut self, wanted: Token) -> Option<&'a str> {
        let (_, text) = self.look(0).filter(|found| found.0 == wanted)?;
        self.at += 1;
        Some(text)
    }

    /// Takes the next token if it is one of the words, and gives its meaning.
    pub fn eat_one_of<T: Copy>(&mut self, words: &[(&str, T)]) -> Option<T> {
        words.iter().find(|(word, _)| self.eat(word)).map(|&(_, meaning)| meaning)
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn expect_token(&mut self, wanted: Token, what: &str) -> Parsed<&'a str> {
        self.eat_token(wanted).ok_or_else(|| self.expected(what))
    }

    pub fn expect_end(&self) -> Parsed<()> {
        if self.is_done() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    /// The name after a `%`, `@` or `$`.
    pub fn name(&mut self, wanted: Token, what: &str) -> Parsed<String> {
        let name = &self.expect_token(wanted, what)?[1..];
        if name.starts_with('"') { Ok(String::from_utf16_lossy(&self.unquote(name)?)) } else { Ok(name.to_owned()) }
    }

    /// Items between commas, up to and including `close`, or up to the end of the line if that is empty.
    pub fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !(self.eat(close) || close.is_empty() && self.is_done()) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// The UTF-16 of the quoted text that was just taken.
    pub fn unquote(&self, quoted: &str) -> Parsed<Vec<u16>> {
        let mut units = Vec::new();
        let mut rest = &quoted[1..quoted.len() - 1];
        while let Some((plain, escape)) = rest.split_once('\\') {
            units.extend(plain.encode_utf16());
            let (unit, length) = match escape.as_bytes()[0] {
                b'n' => (Some(10), 1),
                b'r' => (Some(13), 1),
                b't' => (Some(9), 1),
                byte @ (b'"' | b'\\') => (Some(byte.into()), 1),
                b'u' => (escape.get(1..5).and_then(|digits| u16::from_str_radix(digits, 16).ok()), 5),
                _ => (None, 0),
            };
            units.push(unit.ok_or_else(|| self.error(Rule::Syntax, r#"the escapes are \n \r \t \" \\ and \uXXXX"#))?);
            rest = &escape[length..];
        }
        units.extend(rest.encode_utf16());
        Ok(units)
    }

    /// From the next token to the end of the line.
    pub fn rest(&self) -> Site {
        self.site(self.at, self.line.tokens.len() - 1)
    }

    fn site(&self, first: usize, last: usize) -> Site {
        let tokens = &self.line.tokens;
        let span = tokens[first.min(tokens.len() - 1)].1.start..tokens[last.min(tokens.len() - 1)].1.end;
        Site::Text { line: self.line.number, span }
    }

    /// An error about the token that was just taken.
    pub fn error(&self, rule: Rule, message: impl Into<String>) -> Diagnostic {
        let previous = self.at.saturating_sub(1);
        Diagnostic { rule, message: message.into(), site: Some(self.site(previous, previous)), within: None }
    }

    /// An error about the next token.
    pub fn error_ahead(&self, rule: Rule, message: impl Into<String>) -> Diagnostic {
        Diagnostic { site: Some(self.site(self.at, self.at)), ..self.error(rule, message) }
    }

    pub fn expected(&self, what: &str) -> Diagnostic {
        let message = match self.look(0) {
            None => format!("expected {what}, but the line ends"),
            Some((Token::Unknown, text)) if text.starts_with('"') => "this string has no closing quote".to_owned(),
            Some(_) => format!("expected {what}"),
        };
        self.error_ahead(Rule::Syntax, message)
    }
}
