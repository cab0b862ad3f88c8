//! Recursive descent. After an error it skips the rest of the statement, and reads on.

use std::ops::Range;

use irtool_ir::text::unquote;
use irtool_ir::{Diagnostic, Diagnostics};
use irtool_runtime::cast;
use logos::Logos;
use rustc_hash::FxHashMap;

use super::syntax::*;
use crate::tokens::{Parsed, Tokens};

#[derive(Logos, Clone, Copy, PartialEq)]
#[logos(skip r"[\s\u{feff}]+")]
#[logos(skip(r"//[^\r\n]*", allow_greedy = true))]
enum Kind {
    #[regex("let|fn|if|else|while|break|continue|return|yield|spawn|nil|true|false", priority = 10)]
    Keyword,
    #[regex(r"[\p{XID_Start}_]\p{XID_Continue}*")]
    Name,
    #[regex(r"[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?|0[xX][0-9A-Fa-f]+")]
    Number,
    #[regex(r#""([^"\\\r\n]|\\[^\r\n])*""#)]
    Text,
    #[regex(r"[(){}\[\],;:.~]|([-+*/%<>=!&|^]|<<|>>|>>>)=?|\.\.|&&|\|\|")]
    Punctuation,
}

/// From the loosest to the tightest.
const OPERATORS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>", ">>>"],
    &["+", "-"],
    &["*", "/", "%"],
];
const ASSIGNMENTS: [&str; 12] = ["=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", ">>>="];
const MAX_NESTING: usize = 2000;

pub fn parse(source: &str) -> Result<Vec<Statement<'_>>, Diagnostics> {
    let (assigned, errors, uses, function_spans) = Default::default();
    let mut parser = Parser { tokens: Tokens::of(source)?, assigned, errors, uses, function_spans, depth: 0 };
    let mut items = Vec::new();
    while !parser.tokens.look(0).is_empty() {
        let at = parser.tokens.span();
        match parser.statement_or_skip() {
            Some(item @ (Statement::Fn(..) | Statement::Let(..))) => items.push(item),
            Some(_) => parser.errors.push(Diagnostic::at(at, "only `fn` and `let` stand outside `fn main()`")),
            None => {}
        }
        while parser.tokens.eat(";") {}
    }
    let items = parser.find_let_fns(items, 0);
    Diagnostics::check(parser.errors).map(|()| items)
}

/// `for` and `in` are not reserved. No expression starts with two names, so `for` before a name can only be a loop.
fn starts_for_loop(tokens: &Tokens<'_, Kind>) -> bool {
    tokens.look(0) == "for" && tokens.kind_ahead(1) == Some(Kind::Name)
}

fn starts_statement(tokens: &Tokens<'_, Kind>) -> bool {
    starts_for_loop(tokens) || tokens.kind() == Some(Kind::Keyword) && tokens.look(0) != "else"
}

struct Parser<'s> {
    tokens: Tokens<'s, Kind>,
    /// Where each name was last assigned.
    assigned: FxHashMap<&'s str, usize>,
    errors: Vec<Diagnostic>,
    /// Each use of a name, and the range of those in each function that no other read so far is around.
    uses: Vec<&'s str>,
    function_spans: Vec<Range<usize>>,
    depth: usize,
}

impl<'s> Parser<'s> {
    fn word(&mut self) -> Word<'s> {
        Word { at: self.tokens.span(), text: self.tokens.take() }
    }

    fn name(&mut self) -> Parsed<Word<'s>> {
        Ok(Word { at: self.tokens.span(), text: self.tokens.expect_kind(Kind::Name, "a name")? })
    }

    /// A field may be called as a keyword is.
    fn field(&mut self) -> Parsed<Word<'s>> {
        if self.tokens.kind() == Some(Kind::Keyword) { Ok(self.word()) } else { self.name() }
    }

    /// Items between commas, up to and including `close`.
    fn list<T>(&mut self, close: &str, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.tokens.eat(close) {
            items.push(item(self)?);
            if self.tokens.look(0) != close && !self.tokens.eat(",") {
                return Err(self.tokens.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_NESTING {
            return Err(Diagnostic::at(self.tokens.span(), format!("this is nested more than {MAX_NESTING} deep")));
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    fn statement_or_skip(&mut self) -> Option<Statement<'s>> {
        let start = self.tokens.position();
        let error = match self.nested(Parser::statement) {
            Ok(statement) => return Some(statement),
            Err(error) => error,
        };
        // Each block that the end of the file cuts off would say so again.
        if self.errors.last().is_none_or(|last| last.span != error.span) {
            self.errors.push(error);
        }
        self.tokens.skip_statement(start, starts_statement);
        None
    }

    fn block(&mut self) -> Parsed<Vec<Statement<'s>>> {
        self.tokens.expect("{")?;
        let (start, mut statements) = (self.tokens.position(), Vec::new());
        while !["}", ""].contains(&self.tokens.look(0)) {
            if !self.tokens.eat(";") {
                statements.extend(self.statement_or_skip());
            }
        }
        self.tokens.expect("}").map(|()| self.find_let_fns(statements, start))
    }

    /// For the block that began at `start` and has just ended.
    fn find_let_fns(&self, block: Vec<Statement<'s>>, start: usize) -> Vec<Statement<'s>> {
        let is_fixed = |name: Word<'_>| self.assigned.get(name.text).is_none_or(|&at| at < start);
        let marked = block.into_iter().map(|statement| match statement {
            Statement::Let(name, Expr { kind: ExprKind::Function(value), .. }) if is_fixed(name) => {
                Statement::LetFn(name, value)
            }
            other => other,
        });
        marked.collect()
    }

    fn statement(&mut self) -> Parsed<Statement<'s>> {
        let at = self.tokens.span();
        let statement = if self.tokens.look(0) == "{" {
            return self.block().map(Statement::Block);
        } else if self.tokens.look(1) != "(" && self.tokens.eat("fn") {
            return Ok(Statement::Fn(self.name()?, self.function()?));
        } else if self.tokens.eat("if") {
            return self.conditional();
        } else if self.tokens.eat("while") {
            return self.while_loop();
        } else if starts_for_loop(&self.tokens) {
            return self.for_loop();
        } else if self.tokens.eat("let") {
            Statement::Let(self.name()?, self.tokens.expect("=").and_then(|()| self.expression())?)
        } else if self.tokens.eat("break") {
            Statement::Break(at)
        } else if self.tokens.eat("continue") {
            Statement::Continue(at)
        } else if let keyword @ ("return" | "yield") = self.tokens.look(0) {
            self.tokens.take();
            let value = if self.tokens.look(0) == ";" { Expr { at, kind: ExprKind::Nil } } else { self.expression()? };
            if keyword == "return" { Statement::Return(value) } else { Statement::Yield(value) }
        } else {
            self.assignment_or_expression()?
        };
        self.tokens.expect(";").map(|()| statement)
    }

    fn conditional(&mut self) -> Parsed<Statement<'s>> {
        let mut arms = Vec::new();
        loop {
            arms.push((self.expression()?, self.block()?));
            if !self.tokens.eat("else") {
                return Ok(Statement::If(arms, Vec::new()));
            } else if !self.tokens.eat("if") {
                return Ok(Statement::If(arms, self.block()?));
            }
        }
    }

    fn while_loop(&mut self) -> Parsed<Statement<'s>> {
        // The condition is evaluated in each iteration, so its functions are the loop's too.
        let functions_before = self.function_spans.len();
        let condition = self.expression()?;
        self.loop_body(Header::While(condition), functions_before)
    }

    fn for_loop(&mut self) -> Parsed<Statement<'s>> {
        self.tokens.expect("for")?;
        let variable = self.name()?;
        self.tokens.expect("in")?;
        let first = self.expression()?;
        let header = if self.tokens.eat("..") {
            Header::Range { variable, start: first, end: self.expression()? }
        } else {
            Header::Each { variable, sequence: first }
        };
        self.loop_body(header, self.function_spans.len())
    }

    fn loop_body(&mut self, header: Header<'s>, functions_before: usize) -> Parsed<Statement<'s>> {
        let body = self.block()?;
        let functions = &self.function_spans[functions_before..];
        let names = functions.iter().flat_map(|span| &self.uses[span.clone()]).copied();
        let captures = (!functions.is_empty()).then(|| names.collect());
        Ok(Statement::Loop(Loop { header, body, captures }))
    }

    fn assignment_or_expression(&mut self) -> Parsed<Statement<'s>> {
        let left = self.expression()?;
        if !ASSIGNMENTS.contains(&self.tokens.look(0)) {
            return Ok(Statement::Expr(left));
        }
        let sign = self.word();
        let operator = (sign.text != "=").then(|| Word { text: sign.text.trim_end_matches('='), at: sign.at });
        let target = self.target(left)?;
        Ok(Statement::Assign(Assignment { target, operator, value: self.expression()? }))
    }

    fn target(&mut self, Expr { at, kind }: Expr<'s>) -> Parsed<Target<'s>> {
        let refusal = Diagnostic::at(at, "only a variable, an item or a field can be assigned");
        match kind {
            ExprKind::Name(name) => {
                self.assigned.insert(name.text, self.tokens.position());
                Ok(Target::Variable(name))
            }
            ExprKind::Suffixed(first, mut suffixes) => {
                let last = suffixes.pop();
                let holder = Expr { at, kind: ExprKind::Suffixed(first, suffixes) };
                match last {
                    Some(Suffix::Index(index)) => Ok(Target::Item { holder, index }),
                    Some(Suffix::Field(name)) => Ok(Target::Field { holder, name }),
                    _ => Err(refusal),
                }
            }
            _ => Err(refusal),
        }
    }

    fn function(&mut self) -> Parsed<Function<'s>> {
        self.tokens.expect("(")?;
        let (first_use, functions_before) = (self.uses.len(), self.function_spans.len());
        let (params, body) = (self.list(")", Parser::name)?, self.block()?);
        let has_functions = self.function_spans.drain(functions_before..).count() > 0;
        self.function_spans.push(first_use..self.uses.len());
        Ok(Function { params, body, has_functions })
    }

    fn expression(&mut self) -> Parsed<Expr<'s>> {
        self.binary(0)
    }

    /// Takes the operators of this level, and tighter ones.
    fn binary(&mut self, loosest: usize) -> Parsed<Expr<'s>> {
        let (first, mut rest) = (self.nested(Parser::unary)?, Vec::new());
        while let Some(level) = (loosest..OPERATORS.len()).find(|&at| OPERATORS[at].contains(&self.tokens.look(0))) {
            rest.push((self.word(), self.binary(level + 1)?));
        }
        Ok(if rest.is_empty() { first } else { Expr { at: first.at, kind: ExprKind::Binary(first.into(), rest) } })
    }

    fn unary(&mut self) -> Parsed<Expr<'s>> {
        let at = self.tokens.span();
        if let "-" | "!" | "~" = self.tokens.look(0) {
            return Ok(Expr { at, kind: ExprKind::Unary(self.word(), self.nested(Parser::unary)?.into()) });
        }
        let is_spawn = self.tokens.eat("spawn");
        let (first, mut suffixes) = (self.primary()?, Vec::new());
        while let "(" | "[" | "." = self.tokens.look(0) {
            suffixes.push(match self.word() {
                Word { text: "(", at } => {
                    Suffix::Call { at, arguments: self.list(")", Parser::expression)?, spawns: false }
                }
                Word { text: "[", .. } => Suffix::Index(self.closed_by("]")?),
                _ => Suffix::Field(self.field()?),
            });
        }
        match suffixes.last_mut() {
            Some(Suffix::Call { spawns, .. }) => *spawns = is_spawn,
            _ if is_spawn => return Err(Diagnostic::at(at, "`spawn` needs a call, as in `spawn f(1)`")),
            Some(_) => {}
            None => return Ok(first),
        }
        Ok(Expr { at, kind: ExprKind::Suffixed(first.into(), suffixes) })
    }

    fn closed_by(&mut self, close: &str) -> Parsed<Expr<'s>> {
        let inner = self.expression()?;
        self.tokens.expect(close).map(|()| inner)
    }

    fn primary(&mut self) -> Parsed<Expr<'s>> {
        let at = self.tokens.span();
        let kind = match self.tokens.kind() {
            Some(Kind::Name) => {
                self.uses.push(self.tokens.look(0));
                ExprKind::Name(self.word())
            }
            Some(Kind::Number) => ExprKind::Number(cast::to_num(&self.tokens.take().into())),
            Some(Kind::Text) => ExprKind::Text(unquote(self.tokens.take()).map_err(|why| Diagnostic::at(at, why))?),
            _ if self.tokens.eat("nil") => ExprKind::Nil,
            _ if self.tokens.eat("true") => ExprKind::Bool(true),
            _ if self.tokens.eat("false") => ExprKind::Bool(false),
            _ if self.tokens.eat("fn") => ExprKind::Function(self.function()?),
            _ if self.tokens.eat("(") => return self.closed_by(")"),
            _ if self.tokens.eat("[") => ExprKind::List(self.list("]", Parser::expression)?),
            _ if self.tokens.eat("{") => ExprKind::Record(
                self.list("}", |this| Ok((this.field()?, this.tokens.expect(":").and_then(|()| this.expression())?)))?,
            ),
            _ => return Err(self.tokens.expected("an expression")),
        };
        Ok(Expr { at, kind })
    }
}
