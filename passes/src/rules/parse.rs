//! Reads rules, and checks all that can be checked before one is applied.

use std::fmt;
use std::iter::Peekable;
use std::ops::Range;
use std::vec;

use irtool_ir::text::parse_int;
use irtool_ir::{Const, Effects, Op, Role, Traits, Type};
use logos::Logos;

use super::{Expression, Intrinsic, Pattern, Rule};
use crate::suggest;

/// The most operations in one rule. It bounds the depth of recursion.
const MAX_OPERATIONS: usize = 24;
/// The most commutative operations in one pattern. Each doubles the number of operand orders that matching may try.
const MAX_COMMUTATIVE: usize = 8;

/// What is wrong with a text of rules, and where. Lines and columns count from 1.
#[derive(Debug)]
pub struct RuleError {
    pub line: usize,
    pub column: usize,
    pub message: String,
}

impl fmt::Display for RuleError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.line, self.column, self.message)
    }
}

impl std::error::Error for RuleError {}

#[derive(Logos, Clone, Copy, PartialEq)]
#[logos(skip r"\s+")]
#[logos(skip(r";[^\r\n]*", allow_greedy = true))]
enum Token {
    #[regex(r"#?[A-Za-z_][A-Za-z0-9_-]*")]
    Word,
    #[regex(r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")]
    #[regex(r"-?0x[0-9A-Fa-f]+")]
    #[token("-inf")]
    Number,
    #[regex(r"[(),:|]|=>")]
    Punctuation,
    Unknown,
}

struct Parser<'a> {
    text: &'a str,
    tokens: Peekable<vec::IntoIter<(Token, Range<usize>)>>,
    /// Where the token that was read last starts.
    offset: usize,
    variables: Vec<String>,
    operations: usize,
    commutative: usize,
}

type Parsed<T> = Result<T, RuleError>;

pub fn rules(text: &str) -> Parsed<Vec<Rule>> {
    let text = text.trim_start_matches('\u{feff}');
    let tokens: Vec<_> =
        Token::lexer(text).spanned().map(|(token, at)| (token.unwrap_or(Token::Unknown), at)).collect();
    let tokens = tokens.into_iter().peekable();
    let mut parser = Parser { text, tokens, offset: 0, variables: Vec::new(), operations: 0, commutative: 0 };
    let mut rules = Vec::new();
    while parser.tokens.peek().is_some() {
        rules.push(parser.rule()?);
    }
    Ok(rules)
}

/// Whether an operation is a function of its operands' values alone, so that a rule may match it or write it.
fn is_rewritable(op: Op) -> bool {
    let info = op.info();
    (info.facts.effects - Effects::TRAPS).is_empty()
        && !info.roles.is_empty()
        && !info.roles.contains(&Role::Name)
        && !op.is_copy()
        && !op.is(Traits::NESTING)
}

fn literal(word: &str) -> Option<Const> {
    match word {
        "true" | "false" => Some(Const::Bool(word == "true")),
        "nan" | "inf" | "-inf" => word.parse().ok().map(Const::num),
        _ if !word.starts_with(|first: char| first == '-' || first.is_ascii_digit()) => None,
        _ if word.contains(['.', 'e', 'E']) && !word.contains('x') => word.parse().ok().map(Const::num),
        _ => parse_int(word).map(Const::Int),
    }
}

impl<'a> Parser<'a> {
    fn rule(&mut self) -> Parsed<Rule> {
        self.operations = 0;
        self.commutative = 0;
        let name = self.word("a rule's name")?.to_owned();
        self.expect(":", "`:` after the rule's name")?;
        let Pattern::Op(op, operands) = self.pattern()? else {
            return Err(self.error("a rule must match an operation, such as `add(x, 0)`"));
        };
        self.expect("=>", "`=>`")?;
        let replacement = self.expression(false)?;
        let mut conditions = Vec::new();
        while self.accept(if conditions.is_empty() { "if" } else { "," }) {
            conditions.push(self.condition()?);
        }
        Ok(Rule { name, op, operands, replacement, conditions, variables: std::mem::take(&mut self.variables) })
    }

    fn pattern(&mut self) -> Parsed<Pattern> {
        let word = self.word("a pattern")?;
        if self.peek() == "(" {
            let op = self.operation(word)?;
            self.commutative += usize::from(op.is(Traits::COMMUTES));
            if self.commutative > MAX_COMMUTATIVE {
                return Err(self.error(format!("a pattern may have at most {MAX_COMMUTATIVE} commutative operations")));
            }
            return Ok(Pattern::Op(op, self.operands(word, op.info().operands.len(), Parser::pattern)?));
        }
        if let Some(constant) = self.literal(word)? {
            return Ok(Pattern::Literal(constant));
        }
        let index = self.variables.iter().position(|known| known == word).unwrap_or_else(|| {
            self.variables.push(word.to_owned());
            self.variables.len() - 1
        });
        let guard = if self.accept(":") { self.guard()? } else { Type::ANY };
        Ok(Pattern::Variable { index, guard, must_be_constant: word.starts_with('#') })
    }

    fn guard(&mut self) -> Parsed<Type> {
        let mut guard = Type::NEVER;
        loop {
            let word = self.word("a type")?;
            guard = guard.join(Type::named(word).ok_or_else(|| self.error(format!("there is no type `{word}`")))?);
            if !self.accept("|") {
                return Ok(guard);
            }
        }
    }

    fn condition(&mut self) -> Parsed<Expression> {
        let condition = self.expression(true)?;
        let typ = match &condition {
            Expression::Literal(constant) => constant.typ(),
            Expression::Variable(_) => Type::ANY,
            Expression::Op(op, _) => op.info().result,
            Expression::Intrinsic(..) => Type::INT.join(Type::NUM),
        };
        if !typ.overlaps(Type::BOOL) {
            return Err(self.error("a condition must be true or false, such as `gt(#c, 0)`"));
        }
        Ok(condition)
    }

    /// In a condition, only an intrinsic may look at a variable that need not be a constant.
    fn expression(&mut self, must_be_constant: bool) -> Parsed<Expression> {
        let word = self.word("an expression")?;
        if self.peek() == "(" {
            if let Some(intrinsic) = Intrinsic::named(word) {
                let mut operands = self.operands(word, 1, |parser| parser.expression(false))?;
                return Ok(Expression::Intrinsic(intrinsic, Box::new(operands.remove(0))));
            }
            let op = self.operation(word)?;
            let arity = op.info().operands.len();
            return Ok(Expression::Op(op, self.operands(word, arity, |parser| parser.expression(must_be_constant))?));
        }
        if let Some(constant) = self.literal(word)? {
            return Ok(Expression::Literal(constant));
        }
        match self.variables.iter().position(|known| known == word) {
            None => Err(self.error(format!("the pattern has no variable `{word}`"))),
            Some(_) if must_be_constant && !word.starts_with('#') => Err(self.error(format!(
                "a condition needs a constant: match `#{word}`, or use `lowest({word})` or `highest({word})`"
            ))),
            Some(index) => Ok(Expression::Variable(index)),
        }
    }

    fn literal(&self, word: &str) -> Parsed<Option<Const>> {
        match literal(word) {
            None if word.starts_with(|first: char| first == '-' || first.is_ascii_digit()) => {
                Err(self.error(format!("{word} does not fit an `int`")))
            }
            constant => Ok(constant),
        }
    }

    fn operation(&self, word: &str) -> Parsed<Op> {
        let names = Op::ALL.iter().filter(|&&op| is_rewritable(op)).map(|op| op.info().name);
        match Op::named(word) {
            Some(op) if is_rewritable(op) => Ok(op),
            Some(_) => {
                Err(self.error(format!("a rule cannot use `{word}`: it depends on more than its operands' values")))
            }
            None => Err(self.error(format!("there is no operation `{word}`; {}", suggest(word, names)))),
        }
    }

    fn operands<T>(&mut self, name: &str, arity: usize, operand: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.operations += 1;
        if self.operations > MAX_OPERATIONS {
            return Err(self.error(format!("a rule may have at most {MAX_OPERATIONS} operations")));
        }
        self.expect("(", "`(`")?;
        let mut operands = vec![operand(self)?];
        while self.accept(",") {
            operands.push(operand(self)?);
        }
        self.expect(")", "`,` or `)`")?;
        if operands.len() != arity {
            return Err(self.error(format!("`{name}` takes {arity} operand(s), and has {}", operands.len())));
        }
        Ok(operands)
    }

    fn peek(&mut self) -> &'a str {
        self.tokens.peek().map_or("", |(_, at)| &self.text[at.clone()])
    }

    fn advance(&mut self) -> (Token, &'a str) {
        let end = self.text.trim_end().len();
        let (token, at) = self.tokens.next().unwrap_or((Token::Unknown, end..end));
        self.offset = at.start;
        (token, &self.text[at])
    }

    fn accept(&mut self, wanted: &str) -> bool {
        self.peek() == wanted && self.advance().0 != Token::Unknown
    }

    fn expect(&mut self, wanted: &str, described: &str) -> Parsed<()> {
        let (_, found) = self.advance();
        if found == wanted { Ok(()) } else { Err(self.unexpected(described, found)) }
    }

    fn word(&mut self, described: &str) -> Parsed<&'a str> {
        match self.advance() {
            (Token::Word | Token::Number, word) => Ok(word),
            (_, found) => Err(self.unexpected(described, found)),
        }
    }

    fn unexpected(&self, described: &str, found: &str) -> RuleError {
        match found {
            "" => self.error(format!("expected {described}, but the file ends")),
            "#" | "/" => self.error(format!("expected {described}, and found `{found}`; a comment starts with `;`")),
            _ => self.error(format!("expected {described}, and found `{}`", found.escape_debug())),
        }
    }

    fn error(&self, message: impl Into<String>) -> RuleError {
        let before = &self.text[..self.offset];
        let column = before.chars().rev().take_while(|&letter| letter != '\n').count() + 1;
        RuleError { line: before.matches('\n').count() + 1, column, message: message.into() }
    }
}
