//! Cuts text into lines of tokens, and gives a cursor over one line.

use std::borrow::Cow;
use std::ops::Range;

use logos::Logos;
use smallvec::SmallVec;

use crate::{Diagnostic, Rule, Span};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\u{feff}\u{a0}]+")]
#[logos(skip(r";[^\r\n]*", allow_greedy = true))]
#[logos(subpattern name = r"[-A-Za-z0-9_.\u{c0}-\u{1fff}\u{3040}-\u{d7ff}]+")]
#[logos(subpattern string = r#""([^"\\\n]|\\[^\n])*""#)]
pub(super) enum Token {
    #[regex(r"[A-Za-z_.\u{c0}-\u{1fff}\u{3040}-\u{d7ff}](?&name)?")]
    Word,
    #[regex(r"%((?&name)|(?&string))")]
    Value,
    #[regex(r"@((?&name)|(?&string))")]
    Symbol,
    #[regex(r"\$((?&name)|(?&string))")]
    Slot,
    #[regex(r"-?([0-9]+|0x[0-9A-Fa-f]+)")]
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
    #[regex(r"\r{0,2}\n|\r")]
    Newline,
    Unknown,
}

pub(super) type Parsed<T> = Result<T, Diagnostic>;

pub(super) struct Lines<'s> {
    lexer: logos::Lexer<'s, Token>,
    number: u32,
    tokens: Vec<(Token, Range<usize>)>,
}

impl<'s> Lines<'s> {
    pub fn new(source: &'s str) -> Lines<'s> {
        Lines { lexer: Token::lexer(source), number: 1, tokens: Vec::new() }
    }

    /// The next line that is not blank.
    pub fn next_line(&mut self) -> Option<Cursor<'_>> {
        self.tokens.clear();
        let mut number = self.number;
        while let Some(token) = self.lexer.next() {
            if token != Ok(Token::Newline) {
                self.tokens.push((token.unwrap_or(Token::Unknown), self.lexer.span()));
                continue;
            }
            self.number += 1;
            if !self.tokens.is_empty() {
                break;
            }
            number = self.number;
        }
        (!self.tokens.is_empty()).then(|| Cursor { source: self.lexer.source(), tokens: &self.tokens, number, at: 0 })
    }
}

pub(super) struct Cursor<'a> {
    source: &'a str,
    tokens: &'a [(Token, Range<usize>)],
    number: u32,
    at: usize,
}

impl<'a> Cursor<'a> {
    /// The token `ahead` of the next one, with its text.
    pub fn look(&self, ahead: usize) -> Option<(Token, &'a str)> {
        self.tokens.get(self.at + ahead).map(|(token, span)| (*token, &self.source[span.clone()]))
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
        let next = self.look(0)?.1;
        words.iter().find(|word| word.0 == next).map(|word| word.1).inspect(|_| self.at += 1)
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

    pub fn skip_rest(&mut self) {
        self.at = self.tokens.len();
    }

    /// The name after a `%`, `@` or `$`.
    pub fn name(&mut self, wanted: Token, what: &str) -> Parsed<Cow<'a, str>> {
        let name = &self.expect_token(wanted, what)?[1..];
        self.plain_or_quoted(name)
    }

    /// The next token, which is a word, a number or a string, as a name.
    pub fn label(&mut self) -> Parsed<Cow<'a, str>> {
        let name = self.look(0).map_or("", |next| next.1);
        self.at += 1;
        self.plain_or_quoted(name)
    }

    fn plain_or_quoted(&self, name: &'a str) -> Parsed<Cow<'a, str>> {
        Ok(if name.starts_with('"') { String::from_utf16_lossy(&self.unquote(name)?).into() } else { name.into() })
    }

    /// Items between commas, up to and including `close`, or up to the end of the line if that is empty.
    pub fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<SmallVec<[T; 4]>> {
        let mut items = SmallVec::new();
        while !(self.eat(close) || close.is_empty() && self.is_done()) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// An integer without a sign.
    pub fn unsigned(&mut self, what: &str) -> Parsed<u64> {
        let digits = self.expect_token(Token::Int, what)?;
        let number = parse_int(digits).and_then(|number| u64::try_from(number).ok());
        number.ok_or_else(|| self.error(Rule::Syntax, format!("this is out of range for {what}")))
    }

    /// The UTF-16 of the quoted text that was just taken.
    pub fn unquote(&self, quoted: &str) -> Parsed<Vec<u16>> {
        unquote(quoted).map_err(|why| self.error(Rule::Syntax, why))
    }

    /// From the next token to the end of the line.
    pub fn rest(&self) -> Span {
        self.span(self.at, self.tokens.len())
    }

    /// The token that was just taken.
    pub fn taken(&self) -> Span {
        self.span(self.at.saturating_sub(1), self.at.saturating_sub(1))
    }

    fn span(&self, first: usize, last: usize) -> Span {
        let [first, last] = [first, last].map(|index| &self.tokens[index.min(self.tokens.len() - 1)].1);
        Span { line: self.number, start: first.start as u32, end: last.end as u32 }
    }

    /// An error about the token that was just taken.
    pub fn error(&self, rule: Rule, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(rule, message, Some(self.taken()))
    }

    /// An error about the next token.
    pub fn error_ahead(&self, rule: Rule, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(rule, message, Some(self.span(self.at, self.at)))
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

/// The value of an integer literal. Hexadecimal digits give its 64 bits, so `0xffffffffffffffff` is -1.
pub fn parse_int(literal: &str) -> Option<i64> {
    let Some((sign @ ("" | "-"), digits)) = literal.split_once("0x") else { return literal.parse().ok() };
    let bits = u64::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))?;
    if sign.is_empty() { Some(bits.cast_signed()) } else { 0_i64.checked_sub_unsigned(bits) }
}

/// The UTF-16 of text in double quotes, with the escapes of the text form.
pub fn unquote(quoted: &str) -> Result<Vec<u16>, &'static str> {
    let mut units = Vec::new();
    let mut rest = quoted.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).ok_or("this is not in quotes")?;
    while let Some((plain, escape)) = rest.split_once('\\') {
        units.extend(plain.encode_utf16());
        let (unit, length) = match escape.bytes().next().unwrap_or_default() {
            b'n' => (Some(10), 1),
            b'r' => (Some(13), 1),
            b't' => (Some(9), 1),
            byte @ (b'"' | b'\\') => (Some(byte.into()), 1),
            b'u' => (
                escape
                    .get(1..5)
                    .filter(|digits| !digits.starts_with('+'))
                    .and_then(|digits| u16::from_str_radix(digits, 16).ok()),
                5,
            ),
            _ => (None, 0),
        };
        units.push(unit.ok_or(r#"the escapes are \n \r \t \" \\ and \uXXXX"#)?);
        rest = &escape[length..];
    }
    units.extend(rest.encode_utf16());
    Ok(units)
}
