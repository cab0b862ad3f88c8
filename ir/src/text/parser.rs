//! Reads a module's declarations, as a client of the builder. A bad line is reported and the next is read.
//!
//! Names may be used before they are declared, so it goes over the text three times: for the names of records,
//! for all other declarations, and for the functions' bodies.

use super::body::parse_body;
use super::lexer::{Cursor, Parsed, Token, lines};
use super::{ACCESS_WORDS, EFFECT_WORDS};
use crate::{
    Cell, Const, Diagnostic, Diagnostics, Effects, FuncId, HostSection, Init, Location, Module, ModuleBuilder, Rule,
    ShapeId, Signature, Site, Symbol, Symbols, Type,
};

/// Parses and verifies.
pub fn parse(source: &str) -> Result<Module, Diagnostics> {
    let mut builder = ModuleBuilder::new();
    parse_into(&mut builder, source)?;
    builder.finish()
}

/// Adds the declarations of `source` to a module under construction, whose symbols it may use.
pub fn parse_into(builder: &mut ModuleBuilder, source: &str) -> Result<(), Diagnostics> {
    let lines = lines(source);
    let cursors: Vec<Cursor<'_>> = lines.iter().map(|line| Cursor::new(source, line)).collect();
    let mut errors = Vec::new();
    let (mut records, others): (Vec<_>, Vec<_>) =
        items(&cursors, &mut errors).into_iter().partition(|item| item.head.sees(0, "record"));

    let shapes: Vec<Option<ShapeId>> =
        records.iter_mut().map(|item| keep(&mut errors, declare_shape(&mut item.head, builder.symbols()))).collect();
    let mut functions = Vec::new();
    for mut item in others {
        if let Some(Some(function)) = keep(&mut errors, declaration(&mut item, builder)) {
            functions.push((function, item.body));
        }
    }
    for (mut item, shape) in records.into_iter().zip(shapes) {
        let Some(shape) = shape else { continue };
        keep(&mut errors, record_head(&mut item.head, shape, builder.symbols()));
        for line in item.body {
            keep(&mut errors, cell(&mut line.clone(), Some(shape), builder.symbols()));
        }
    }
    // Uses of a declaration that could not be read would only echo its error.
    if errors.is_empty() {
        for ((id, params), body) in functions {
            parse_body(builder.define(id), &params, body, &mut errors);
        }
    }
    errors.sort_by_key(Diagnostic::line);
    if errors.is_empty() { Ok(()) } else { Err(Diagnostics(errors)) }
}

fn keep<T>(errors: &mut Vec<Diagnostic>, result: Parsed<T>) -> Option<T> {
    result.map_err(|error| errors.push(error)).ok()
}

/// A declaration's first line, and the lines between its braces.
struct Item<'a> {
    head: Cursor<'a>,
    body: &'a [Cursor<'a>],
}

fn items<'a>(mut lines: &'a [Cursor<'a>], errors: &mut Vec<Diagnostic>) -> Vec<Item<'a>> {
    let opens = |line: &Cursor<'_>| {
        ["func", "record", "host", "entry", "inline"].iter().any(|word| line.sees(0, word)) && !line.sees(1, ":")
    };
    let mut items = Vec::new();
    while let [head, rest @ ..] = lines {
        let length =
            if opens(head) { rest.iter().take_while(|line| !line.sees(0, "}") && !opens(line)).count() } else { 0 };
        let body;
        (body, lines) = rest.split_at(length);
        if opens(head) {
            match lines {
                [close, rest @ ..] if close.sees(0, "}") => {
                    let mut close = close.clone();
                    close.eat("}");
                    keep(errors, close.expect_end());
                    lines = rest;
                }
                _ => errors.push(head.error_ahead(Rule::Syntax, "this has no `}` on a line of its own")),
            }
        }
        items.push(Item { head: head.clone(), body });
    }
    items
}

fn new_name(line: &mut Cursor<'_>, symbols: &Symbols) -> Parsed<(String, Site)> {
    let site = line.rest();
    let name = line.name(Token::Symbol, "a name such as `@f`")?;
    match symbols.lookup(&name) {
        Some(_) => Err(line.error(Rule::Redefinition, "this name is declared twice")),
        None => Ok((name, site)),
    }
}

fn note_site(symbols: &mut Symbols, symbol: Symbol, site: Site) {
    let location = symbols.locations.push(Location { function: None, site, inlined_at: None });
    symbols.declared_at.insert(symbol, location);
}

fn open_brace(line: &mut Cursor<'_>) -> Parsed<()> {
    line.expect("{")?;
    line.expect_end()
}

/// Reads any item but a record. For a function, gives its id and the names of its parameters.
fn declaration(item: &mut Item<'_>, builder: &mut ModuleBuilder) -> Parsed<Option<(FuncId, Vec<String>)>> {
    let line = &mut item.head;
    if ["func", "entry", "inline"].iter().any(|word| line.sees(0, word)) {
        return function_head(line, builder).map(Some);
    } else if line.eat("form") {
        line.expect("flat")?;
        line.expect_end()?;
        builder.set_flat();
    } else if line.eat("extern") {
        external(line, builder.symbols())?;
    } else if line.eat("host") {
        let name = line.expect_token(Token::Word, "the host's name")?.to_owned();
        open_brace(line)?;
        let mut text = String::new();
        for line in item.body {
            let quoted = &line.clone().expect_token(Token::Quoted, "a line that starts with `>>`")?[2..];
            text.extend([quoted.strip_prefix(' ').unwrap_or(quoted), "\n"]);
        }
        builder.set_host(HostSection { name, text });
    } else if ACCESS_WORDS.iter().any(|(word, _)| line.sees(0, word)) {
        cell(line, None, builder.symbols())?;
    } else {
        return Err(line.expected("`func`, `extern`, `var`, `const`, `shared`, `record`, `host` or `form`"));
    }
    Ok(None)
}

fn function_head(line: &mut Cursor<'_>, builder: &mut ModuleBuilder) -> Parsed<(FuncId, Vec<String>)> {
    let (is_entry, inline) = (line.eat("entry"), line.eat("inline"));
    line.expect("func")?;
    let symbols = builder.symbols();
    let (name, site) = new_name(line, symbols)?;
    line.expect("(")?;
    let mut names = Vec::new();
    let params = line.list(")", |line| {
        let name = line.name(Token::Value, "a parameter such as `%x`")?;
        if names.contains(&name) {
            return Err(line.error(Rule::Redefinition, "two parameters have this name"));
        }
        names.push(name);
        line.expect(":")?;
        typ(line, symbols)
    })?;
    line.expect("->")?;
    let signature = Signature { params, result: typ(line, symbols)? };
    open_brace(line)?;

    let id = symbols.add_function(&name, signature);
    symbols.funcs[id].inline = inline;
    note_site(symbols, Symbol::Func(id), site);
    if is_entry {
        builder.add_entry(id);
    }
    Ok((id, names))
}

fn external(line: &mut Cursor<'_>, symbols: &mut Symbols) -> Parsed<()> {
    let (name, site) = new_name(line, symbols)?;
    line.expect("(")?;
    let params = line.list(")", |line| typ(line, symbols))?;
    line.expect("->")?;
    let signature = Signature { params, result: typ(line, symbols)? };
    let effects: Effects = std::iter::from_fn(|| line.eat_one_of(&EFFECT_WORDS)).collect();
    let id = symbols.add_extern(&name, signature, effects);
    note_site(symbols, Symbol::Extern(id), site);
    line.expect_end()
}

fn declare_shape(line: &mut Cursor<'_>, symbols: &mut Symbols) -> Parsed<ShapeId> {
    line.expect("record")?;
    let (name, site) = new_name(line, symbols)?;
    let id = symbols.add_shape(&name);
    note_site(symbols, Symbol::Shape(id), site);
    Ok(id)
}

fn record_head(line: &mut Cursor<'_>, shape: ShapeId, symbols: &mut Symbols) -> Parsed<()> {
    if line.eat("resumes") {
        let Symbol::Func(resume) = symbol(line, symbols)? else {
            return Err(line.error(Rule::ConstantOperand, "this is not a function"));
        };
        symbols.shapes[shape].resume = Some(resume);
    }
    open_brace(line)
}

/// A global, or a field of `shape`.
fn cell(line: &mut Cursor<'_>, shape: Option<ShapeId>, symbols: &mut Symbols) -> Parsed<()> {
    let access = line.eat_one_of(&ACCESS_WORDS).ok_or_else(|| line.expected("`var`, `const` or `shared`"))?;
    let (name, site) = new_name(line, symbols)?;
    line.expect(":")?;
    let typ = typ(line, symbols)?;
    let init = if !line.eat("=") {
        None
    } else if line.eat("[") {
        Some(Init::List(line.list("]", |line| constant(line, symbols))?))
    } else if line.eat("new") {
        Some(Init::Record(shape_name(line, symbols)?))
    } else {
        Some(Init::Const(constant(line, symbols)?))
    };
    let cell = Cell { name, typ, access, init };
    let symbol = match shape {
        Some(shape) => Symbol::Field(symbols.add_field(shape, cell)),
        None => Symbol::Global(symbols.add_global(cell)),
    };
    note_site(symbols, symbol, site);
    line.expect_end()
}

pub(super) fn symbol(line: &mut Cursor<'_>, symbols: &Symbols) -> Parsed<Symbol> {
    let name = line.name(Token::Symbol, "a name such as `@f`")?;
    symbols.lookup(&name).ok_or_else(|| line.error(Rule::UndefinedName, "nothing is declared by this name"))
}

fn shape_name(line: &mut Cursor<'_>, symbols: &Symbols) -> Parsed<ShapeId> {
    match symbol(line, symbols)? {
        Symbol::Shape(shape) => Ok(shape),
        _ => Err(line.error(Rule::ConstantOperand, "this is not a kind of record")),
    }
}

pub(super) fn typ(line: &mut Cursor<'_>, symbols: &Symbols) -> Parsed<Type> {
    let mut union = Type::NEVER;
    loop {
        let mut part = line.eat_one_of(&Type::NAMES).ok_or_else(|| line.expected("a type"))?;
        if part == Type::RECORD && line.eat("<") {
            part = Type::record(shape_name(line, symbols)?);
            line.expect(">")?;
        }
        union = union.join(part);
        if !line.eat("|") {
            return Ok(union);
        }
    }
}

pub(super) fn constant(line: &mut Cursor<'_>, symbols: &mut Symbols) -> Parsed<Const> {
    let words = [
        ("true", Const::Bool(true)),
        ("false", Const::Bool(false)),
        ("nan", Const::num(f64::NAN)),
        ("inf", Const::num(f64::INFINITY)),
    ];
    if let Some(constant) = line.eat_one_of(&words) {
        Ok(constant)
    } else if let Some(digits) = line.eat_token(Token::Int) {
        digits.parse().map(Const::Int).map_err(|_| line.error(Rule::Syntax, "this does not fit 64 bits"))
    } else if let Some(digits) = line.eat_token(Token::Num) {
        digits.parse().map(Const::num).map_err(|_| line.error(Rule::Syntax, "this is not a number"))
    } else if let Some(quoted) = line.eat_token(Token::Str) {
        Ok(Const::Str(symbols.intern(&line.unquote(quoted)?)))
    } else if line.eat("(") {
        line.expect(")").map(|()| Const::Unit)
    } else {
        Err(line.expected("an operand"))
    }
}
