//! Reads Bril's text form. After an error it skips the rest of the instruction, and reads on.

use irtool_ir::{Diagnostic, Diagnostics};
use logos::Logos;

use super::program::{Base, Declared, Dialect, Function, Instruction, Item, Literal, NO_IMPORTS, Param};
use crate::tokens::Parsed;

#[derive(Logos, Clone, Copy, PartialEq)]
#[logos(skip r"[\s\u{feff}]+")]
#[logos(skip(r"#[^\r\n]*", allow_greedy = true))]
#[logos(subpattern name = r"[_%A-Za-z][_%.A-Za-z0-9]*")]
enum Kind {
    #[regex("(?&name)")]
    Name,
    #[regex("@(?&name)")]
    Function,
    #[regex(r"\.(?&name)")]
    Label,
    #[regex(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")]
    Number,
    #[regex(r"'([^\r\n]|\\[0abtnvfr])'")]
    Char,
    #[regex("[(){}<>,:;=]")]
    Punctuation,
}

type Tokens<'s> = crate::tokens::Tokens<'s, Kind>;

pub fn parse(source: &str, dialect: Dialect) -> Result<Vec<Function>, Diagnostics> {
    let (mut tokens, mut functions, mut errors) = (Tokens::of(source)?, Vec::new(), Vec::new());
    while !tokens.look(0).is_empty() {
        let start = tokens.position();
        match function(&mut tokens, dialect, &mut errors) {
            Ok(function) => functions.push(function),
            Err(error) => {
                errors.push(error);
                tokens.skip_statement(start, |tokens| tokens.kind() == Some(Kind::Function));
            }
        }
    }
    Diagnostics::check(errors).map(|()| functions)
}

fn function(tokens: &mut Tokens<'_>, dialect: Dialect, errors: &mut Vec<Diagnostic>) -> Parsed<Function> {
    if tokens.look(0) == "from" {
        return Err(Diagnostic::at(tokens.span(), NO_IMPORTS));
    }
    let (at, name) = (tokens.span(), &tokens.expect_kind(Kind::Function, "a function, such as `@main {`")?[1..]);
    let (mut params, has_params) = (Vec::new(), tokens.eat("("));
    while has_params && !tokens.eat(")") {
        if !params.is_empty() {
            tokens.expect(",")?;
        }
        let name = tokens.expect_kind(Kind::Name, "a parameter")?;
        tokens.expect(":")?;
        params.push(Param { name: name.to_owned(), typ: typ(tokens, dialect)? });
    }
    let result = tokens.eat(":").then(|| typ(tokens, dialect)).transpose()?;
    tokens.expect("{")?;

    let mut items = Vec::new();
    while !["}", ""].contains(&tokens.look(0)) {
        let start = tokens.position();
        match item(tokens, dialect) {
            Ok(item) => items.push(item),
            Err(error) => {
                errors.push(error);
                tokens.skip_statement(start, |_| true);
            }
        }
    }
    tokens.expect("}").map(|()| Function { name: name.to_owned(), at, params, result, items })
}

fn typ(tokens: &mut Tokens<'_>, dialect: Dialect) -> Parsed<Declared> {
    let mut pointers = 0;
    while tokens.eat("ptr") {
        tokens.expect("<")?;
        pointers += 1;
    }
    let at = tokens.span();
    let base =
        Base::named(tokens.expect_kind(Kind::Name, "a type")?, dialect).map_err(|why| Diagnostic::at(at, why))?;
    (0..pointers).try_for_each(|_| tokens.expect(">"))?;
    Ok(Declared { pointers, base })
}

fn item(tokens: &mut Tokens<'_>, dialect: Dialect) -> Parsed<Item> {
    let mut instruction = Instruction::new(tokens.span(), "");
    if tokens.kind() == Some(Kind::Label) {
        let label = tokens.take()[1..].to_owned();
        return tokens.expect(":").map(|()| Item::Label(label, instruction.at));
    }
    if let ":" | "=" = tokens.look(1) {
        instruction.dest = Some(tokens.expect_kind(Kind::Name, "a variable")?.to_owned());
        instruction.typ = tokens.eat(":").then(|| typ(tokens, dialect)).transpose()?;
        tokens.expect("=")?;
    }
    instruction.op = tokens.expect_kind(Kind::Name, "an operation")?.to_owned();
    if instruction.op == "const" {
        instruction.value = Some(literal(tokens, instruction.typ, dialect)?);
    }
    // What stands before a `:` or `=` starts the next item, and this one lacks its `;`.
    while ![":", "="].contains(&tokens.look(1)) {
        match tokens.kind() {
            Some(Kind::Name) => instruction.args.push(tokens.take().to_owned()),
            Some(Kind::Function) => instruction.funcs.push(tokens.take()[1..].to_owned()),
            Some(Kind::Label) => instruction.labels.push(tokens.take()[1..].to_owned()),
            _ => break,
        }
    }
    instruction.at.end = tokens.span().end;
    tokens.expect(";").map(|()| Item::Instruction(instruction))
}

fn literal(tokens: &mut Tokens<'_>, typ: Option<Declared>, dialect: Dialect) -> Parsed<Literal> {
    let at = tokens.span();
    match tokens.kind() {
        Some(Kind::Number) => Literal::number(tokens.take(), typ, dialect).map_err(|why| Diagnostic::at(at, why)),
        Some(Kind::Char) => Ok(Literal::Char(match tokens.take() {
            r"'\0'" => '\0',
            r"'\a'" => '\x07',
            r"'\b'" => '\x08',
            r"'\t'" => '\t',
            r"'\n'" => '\n',
            r"'\v'" => '\x0b',
            r"'\f'" => '\x0c',
            r"'\r'" => '\r',
            quoted => quoted.chars().nth(1).expect("the token has a character"),
        })),
        _ if ["true", "false"].contains(&tokens.look(0)) => Ok(Literal::Bool(tokens.take() == "true")),
        _ => Err(tokens.expected("a number, `true`, `false` or a character")),
    }
}
