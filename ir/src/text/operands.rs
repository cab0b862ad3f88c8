//! Reads the small parts that declarations and statements share: names, types, constants and locations.

use super::lexer::{Cursor, Lines, Parsed, Token, parse_int};
use crate::names::{Reader, Space};
use crate::{Arg, Id, Kinds, Rule, Site, Span, Ty, Type};

impl Space {
    fn token(self) -> (Token, &'static str) {
        match self {
            Space::Symbol => (Token::Symbol, "a name such as `@f`"),
            Space::Value => (Token::Value, "a value such as `%x`"),
            Space::Slot => (Token::Slot, "a slot such as `$x`"),
            Space::Block => (Token::Word, "a label"),
        }
    }
}

impl<'a> Cursor<'a> {
    pub fn name_in(&mut self, space: Space) -> Parsed<std::borrow::Cow<'a, str>> {
        match (space, self.look(0)) {
            (Space::Block, Some((Token::Word | Token::Int | Token::Str, _))) => self.label(),
            _ => self.name(space.token().0, space.token().1),
        }
    }

    pub fn mention(&mut self, reader: &mut Reader<'_>, space: Space) -> Parsed<Id> {
        let name = self.name_in(space)?;
        Ok(reader.mention(space, &name, self.taken()))
    }

    pub fn declare(&mut self, reader: &mut Reader<'_>, space: Space) -> Parsed<Id> {
        let name = self.name_in(space)?;
        Ok(reader.declare(space, &name, self.taken()))
    }

    pub fn typ(&mut self, reader: &mut Reader<'_>) -> Parsed<Ty> {
        self.typ_at(reader, None)
    }

    /// If this cursor is not over the file itself, `outer` is the span of the type in the file.
    fn typ_at(&mut self, reader: &mut Reader<'_>, outer: Option<Span>) -> Parsed<Ty> {
        let mut union = Ty { kinds: Kinds::empty(), shape: None };
        loop {
            let part = self.eat_one_of(&Type::NAMES).ok_or_else(|| self.expected("a type"))?;
            let mut shape = None;
            if part == Type::RECORD && self.eat("<") {
                let name = self.name_in(Space::Symbol)?;
                shape = Some(reader.mention(Space::Symbol, &name, outer.unwrap_or(self.taken())));
                self.expect(">")?;
            }
            if part.overlaps(Type::RECORD) {
                union.shape = shape.filter(|_| !union.kinds.contains(Kinds::RECORD) || union.shape == shape);
            }
            union.kinds |= part.kinds();
            if !self.eat("|") {
                return Ok(union);
            }
        }
    }

    pub fn constant(&mut self, reader: &mut Reader<'_>) -> Parsed<Arg> {
        const WORDS: [(&str, Arg); 4] = [
            ("true", Arg::Bool(true)),
            ("false", Arg::Bool(false)),
            ("nan", Arg::Num(f64::NAN)),
            ("inf", Arg::Num(f64::INFINITY)),
        ];
        if let Some(digits) = self.eat_token(Token::Int) {
            parse_int(digits).map(Arg::Int).ok_or_else(|| self.error(Rule::Syntax, "this does not fit 64 bits"))
        } else if let Some(digits) = self.eat_token(Token::Num) {
            digits.parse().map(Arg::Num).map_err(|_| self.error(Rule::Syntax, "this is not a number"))
        } else if let Some(quoted) = self.eat_token(Token::Str) {
            Ok(reader.builder.text(&self.unquote(quoted)?).into())
        } else if self.eat("(") {
            self.expect(")").map(|()| Arg::Unit)
        } else {
            self.eat_one_of(&WORDS).ok_or_else(|| self.expected("an operand"))
        }
    }

    /// Reads what follows `loc`. That is `none`, or else a function and a site, with one `at` for each call that the
    /// statement was inlined at.
    pub fn location(&mut self, reader: &mut Reader<'_>) -> Parsed<Option<Id>> {
        let mut chain = Vec::new();
        while if chain.is_empty() { !self.eat("none") } else { self.eat("at") } {
            let function = self.name_in(Space::Symbol)?;
            let site = match self.eat_token(Token::Str) {
                Some(quoted) => Site::Label(String::from_utf16_lossy(&self.unquote(quoted)?).into()),
                None => {
                    let line = self.expect_token(Token::Int, "a line, or a quoted label")?;
                    Site::Line(line.parse().map_err(|_| self.error(Rule::Syntax, "this is not a line number"))?)
                }
            };
            chain.push((function, site));
        }
        Ok(chain
            .into_iter()
            .rev()
            .fold(None, |outer, (function, site)| Some(reader.builder.location(function.into(), site, outer))))
    }
}

/// Parses a type by itself. `span` is where it stands in a file of another format, such as JSON.
pub(crate) fn parse_type(text: &str, reader: &mut Reader<'_>, span: Span) -> Option<Ty> {
    let mut lines = Lines::new(text);
    let mut line = lines.next_line()?;
    line.typ_at(reader, Some(span)).ok().filter(|_| line.is_done()).filter(|_| !text.contains(['\r', '\n']))
}
