//! Reads a module's declarations, as a client of the builder. A bad line is reported and the next is read.

use super::lexer::{Cursor, Lines, Parsed, Token};
use super::memory::{self, OpenSegment};
use super::statements::OpenFunction;
use super::{ACCESS_WORDS, EFFECT_WORDS};
use crate::names::{Reader, Space, check_length, read_module};
use crate::{
    Builder, CellDef, Diagnostic, Diagnostics, Effects, FunctionFlags, HostSection, Id, Module, Rule, Span, Start,
};

const DECLARATIONS: &str = "`func`, `extern`, `var`, `const`, `shared`, `record`, `memory`, `data`, `host` or `form`";

/// Parses and verifies.
pub fn parse(source: &str) -> Result<Module, Diagnostics> {
    read_module(|builder| parse_into(builder, source))
}

/// Adds the declarations of `source` to a module under construction, whose symbols it may use. A function that
/// is being built can go on afterwards.
pub fn parse_into(builder: &mut Builder, source: &str) -> Result<(), Diagnostics> {
    check_length(source)?;
    // No statement is shorter than `return`, so a file of blank lines asks for little.
    let line_count = source.bytes().filter(|&byte| byte == b'\n').count();
    let most_statements = line_count.min(source.len() / "return".len());
    builder.make_room(most_statements);
    builder.make_room_for_locations(most_statements);
    let place = builder.place();
    let mut parser = Parser { reader: Reader::new(builder), open: None, segment: None, has_host: false };
    let mut lines = Lines::new(source);
    while let Some(mut line) = lines.next_line() {
        if !matches!(line.look(0), Some((Token::Str, _))) {
            parser.close_segment();
        }
        parser.reader.builder.read_at(line.rest());
        let result = parser.line(&mut line).and_then(|()| line.expect_end());
        parser.reader.errors.extend(result.err());
    }
    parser.close_unclosed();
    parser.close_segment();
    parser.reader.builder.return_to(place);
    parser.reader.end()
}

struct Parser<'b> {
    reader: Reader<'b>,
    /// The declaration whose `}` is still to come, and its first line.
    open: Option<(Open, Span)>,
    segment: Option<OpenSegment>,
    has_host: bool,
}

enum Open {
    Function(OpenFunction),
    Record {
        id: Id,
        name: String,
        resume: Option<Id>,
        suspensions: Vec<Option<Id>>,
    },
    Host(HostSection),
    /// Its first line was bad, so the rest is passed over.
    Broken,
}

impl Parser<'_> {
    fn line(&mut self, line: &mut Cursor<'_>) -> Parsed<()> {
        let opens =
            matches!(line.look(0), Some((_, "func" | "entry" | "inline" | "record" | "host"))) && !line.sees(1, ":");
        if opens {
            self.close_unclosed();
            let span = line.rest();
            self.open = Some((Open::Broken, span));
            self.open = Some((self.head(line)?, span));
            return line.expect("{");
        }
        match self.open.as_mut().map(|open| &mut open.0) {
            Some(_) if line.eat("}") => self.close(),
            Some(Open::Function(function)) => function.line(line, &mut self.reader)?,
            Some(Open::Record { suspensions, .. }) if line.eat("loc") => {
                suspensions.push(line.location(&mut self.reader)?)
            }
            Some(&mut Open::Record { id, .. }) => cell(line, &mut self.reader, Some(id))?,
            Some(Open::Host(host)) => {
                let quoted = &line.expect_token(Token::Quoted, "a line that starts with `>>`")?[2..];
                host.text.extend([quoted.strip_prefix(' ').unwrap_or(quoted), "\n"]);
            }
            Some(Open::Broken) => line.skip_rest(),
            None if let Some(segment) = &mut self.segment => segment.extend(line)?,
            None if line.sees(0, "data") => self.segment.insert(OpenSegment::start(line)?).extend(line)?,
            None if line.eat("memory") => memory::declaration(line, self.reader.builder)?,
            None if line.eat("form") => line.expect("flat").map(|()| self.reader.builder.set_flat())?,
            None if line.eat("extern") => external(line, &mut self.reader)?,
            None if ACCESS_WORDS.iter().any(|(word, _)| line.sees(0, word)) => cell(line, &mut self.reader, None)?,
            None => return Err(line.expected(DECLARATIONS)),
        }
        Ok(())
    }

    fn head(&mut self, line: &mut Cursor<'_>) -> Parsed<Open> {
        let reader = &mut self.reader;
        if line.eat("host") {
            return Ok(Open::Host(HostSection { name: line.name_in(Space::Block)?.into_owned(), text: String::new() }));
        }
        let is_record = line.eat("record");
        let (entry, inline) = (!is_record && line.eat("entry"), !is_record && line.eat("inline"));
        if !is_record {
            line.expect("func")?;
        }
        let (id, name) = symbol(line, reader)?;
        if is_record {
            let resume = line.eat("resumes").then(|| line.mention(reader, Space::Symbol)).transpose()?;
            return Ok(Open::Record { id, name, resume, suspensions: Vec::new() });
        }
        line.expect("(")?;
        line.list(")", |line| {
            let param = line.declare(reader, Space::Value)?;
            line.expect(":")?;
            line.typ(reader).map(|typ| reader.builder.define_param(param, id, typ))
        })?;
        line.expect("->")?;
        let result = line.typ(reader)?;
        let mut symbol_after = |word| line.eat(word).then(|| line.mention(reader, Space::Symbol)).transpose();
        let flags = FunctionFlags { entry, inline, parent: symbol_after("in")?, frame: symbol_after("with")? };
        reader.builder.define_function(id, &name, result, flags);
        Ok(Open::Function(OpenFunction::new(id, &name)))
    }

    fn close(&mut self) {
        let Some((open, span)) = self.open.take() else { return };
        self.reader.builder.read_at(span);
        match open {
            Open::Record { id, name, resume, suspensions } => {
                self.reader.builder.define_shape(id, &name, resume, &suspensions)
            }
            Open::Host(_) if std::mem::replace(&mut self.has_host, true) => {
                self.reader.errors.push(Diagnostic::new(
                    Rule::Redefinition,
                    "this is a second host section",
                    Some(span),
                ));
            }
            Open::Host(host) => self.reader.builder.set_host(host),
            Open::Function(_) | Open::Broken => self.reader.end_function(),
        }
    }

    fn close_segment(&mut self) {
        if let Some(segment) = self.segment.take() {
            segment.close(self.reader.builder);
        }
    }

    fn close_unclosed(&mut self) {
        if let Some((_, span)) = self.open.as_ref().filter(|open| !matches!(open.0, Open::Broken)) {
            self.reader.errors.push(Diagnostic::new(Rule::Syntax, "this has no `}` on a line of its own", Some(*span)));
        }
        self.close();
    }
}

fn symbol(line: &mut Cursor<'_>, reader: &mut Reader<'_>) -> Parsed<(Id, String)> {
    let name = line.name_in(Space::Symbol)?;
    Ok((reader.declare(Space::Symbol, &name, line.taken()), name.into_owned()))
}

fn external(line: &mut Cursor<'_>, reader: &mut Reader<'_>) -> Parsed<()> {
    let (id, name) = symbol(line, reader)?;
    line.expect("(")?;
    let params = line.list(")", |line| line.typ(reader))?;
    line.expect("->")?;
    let result = line.typ(reader)?;
    let effects: Effects = std::iter::from_fn(|| line.eat_one_of(&EFFECT_WORDS)).collect();
    reader.builder.define_extern(id, &name, &params, result, effects);
    Ok(())
}

/// A global, or a field of `shape`.
fn cell(line: &mut Cursor<'_>, reader: &mut Reader<'_>, shape: Option<Id>) -> Parsed<()> {
    let access = line.eat_one_of(&ACCESS_WORDS).ok_or_else(|| line.expected("`var`, `const` or `shared`"))?;
    let (id, name) = symbol(line, reader)?;
    line.expect(":")?;
    let typ = line.typ(reader)?;
    let start = if !line.eat("=") {
        None
    } else if line.eat("[") {
        Some(Start::List(line.list("]", |line| line.constant(reader))?.into_vec()))
    } else if line.eat("new") {
        Some(Start::Record(line.mention(reader, Space::Symbol)?))
    } else {
        Some(Start::Const(line.constant(reader)?))
    };
    let cell = CellDef { name: &name, access, typ, start };
    reader.builder.define_cell(id, shape, &cell);
    Ok(())
}
