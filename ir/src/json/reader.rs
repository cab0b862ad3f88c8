//! Reads the JSON form.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::value::RawValue;

use super::*;
use crate::names::{Reader, Space, read_module};
use crate::text::{ACCESS_WORDS, EFFECT_WORDS, parse_type};
use crate::{
    self as ir, Arg, CellDef, Diagnostic, Diagnostics, FunctionFlags, HostSection, Id, Module, Op, Rule, SourceMap,
    Span, Start, Terminator, Ty,
};

/// The outline of a module. Each declaration is still unparsed text, so that an error can point at it.
#[derive(Deserialize)]
struct Outline<'a> {
    irtool: Option<u32>,
    #[serde(default, borrow)]
    externs: Vec<&'a RawValue>,
    #[serde(default)]
    records: Vec<&'a RawValue>,
    #[serde(default)]
    globals: Vec<&'a RawValue>,
    memory: Option<&'a RawValue>,
    #[serde(default)]
    functions: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
struct MemoryOutline<'a> {
    #[serde(default, borrow)]
    data: Vec<&'a RawValue>,
}

/// Reads a module from its JSON form, and verifies it.
pub fn read(source: &str) -> Result<Module, Diagnostics> {
    let text = source.trim_start_matches('\u{feff}');
    let places = SourceMap::of(source)?;
    let outline: Outline<'_> = parse(&places, text)?;
    match outline.irtool {
        Some(1..=VERSION) => {}
        Some(newer) if newer > VERSION => {
            return Err(Diagnostic::new(
                Rule::Format,
                format!("this file is of version {newer}, and this irtool reads only up to {VERSION}"),
                None,
            )
            .into());
        }
        _ => {
            return Err(Diagnostic::new(
                Rule::Format,
                format!("this is not irtool's JSON: it lacks \"irtool\": {VERSION}. `--from` names another kind"),
                None,
            )
            .into());
        }
    }
    let document: Document<&RawValue> = parse(&places, text)?;

    read_module(|builder| {
        if document.flat {
            builder.set_flat();
        }
        document.host.into_iter().for_each(|host| builder.set_host(HostSection { name: host.name, text: host.text }));
        let mut reader = JsonReader { names: Reader::new(builder), span: places.span(&text[..0]), places };
        reader.each(&document.externs, &outline.externs, JsonReader::external);
        reader.each(&document.records, &outline.records, JsonReader::record);
        reader.each(&document.globals, &outline.globals, |reader, cell| reader.cell(cell, None));
        if let Some((memory, text)) = document.memory.as_ref().zip(outline.memory) {
            reader.at(reader.places.span(head(text.get())), |reader| reader.memory(memory, text));
        }
        reader.each(&document.functions, &outline.functions, |reader, function| {
            let result = reader.function(function);
            reader.names.end_function();
            result
        });
        reader.names.end()
    })
}

/// The source file that a module in JSON names, if it does.
pub fn named_source(text: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Named {
        source: String,
    }
    serde_json::from_str(text.trim_start_matches('\u{feff}')).ok().map(|Named { source }| source)
}

/// The text of a declaration as far as its first comma. That has its name, which `write` and most people put first.
fn head(part: &str) -> &str {
    &part[..part.find(',').unwrap_or(part.len())]
}

fn parse<'a, T: Deserialize<'a>>(places: &SourceMap<'a>, part: &'a str) -> Read<T> {
    places.json(part).map_err(|error| {
        let hint = r#": write text with half a surrogate pair as its units, {"str": [55296]}"#;
        let hint = if error.message.contains("hex escape") { hint } else { "" };
        Diagnostic::new(Rule::Syntax, error.message + hint, error.span)
    })
}

struct JsonReader<'a, 'b> {
    names: Reader<'b>,
    places: SourceMap<'a>,
    span: Span,
}

type Read<T> = Result<T, Diagnostic>;

impl<'a> JsonReader<'a, '_> {
    fn at(&mut self, span: Span, read: impl FnOnce(&mut Self) -> Read<()>) {
        let outer = std::mem::replace(&mut self.span, span);
        self.names.builder.read_at(span);
        let result = read(self);
        self.names.errors.extend(result.err());
        self.span = outer;
        self.names.builder.read_at(outer);
    }

    fn each<T>(&mut self, items: &[T], texts: &[&RawValue], read: impl Fn(&mut Self, &T) -> Read<()>) {
        items
            .iter()
            .zip(texts)
            .for_each(|(item, text)| self.at(self.places.span(head(text.get())), |this| read(this, item)));
    }

    fn error(&self, rule: Rule, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(rule, message, Some(self.span))
    }

    fn mention(&mut self, space: Space, name: &str) -> Id {
        self.names.mention(space, name, self.span)
    }

    fn declare(&mut self, space: Space, name: &str) -> Id {
        self.names.declare(space, name, self.span)
    }

    fn word<T: Copy>(&self, words: &[(&str, T)], word: &str) -> Read<T> {
        let choices = || words.iter().map(|choice| choice.0).collect::<Vec<_>>().join(", ");
        let found = words.iter().find(|choice| choice.0 == word);
        found
            .map(|choice| choice.1)
            .ok_or_else(|| self.error(Rule::Syntax, format!("{word:?} is not one of {}", choices())))
    }

    fn typ(&mut self, text: &str) -> Read<Ty> {
        parse_type(text, &mut self.names, self.span)
            .ok_or_else(|| self.error(Rule::Syntax, format!("{text:?} is not a type")))
    }

    fn atom(&mut self, atom: &Atom) -> Read<Arg> {
        let malformed =
            |this: &Self, text: &str, what: &str| this.error(Rule::Syntax, format!("{text:?} is not {what}"));
        Ok(match atom {
            Atom::Unit(()) => Arg::Unit,
            Atom::Bool(truth) => Arg::Bool(*truth),
            Atom::Name(name) => match name.split_at_checked(1) {
                Some(("%", name)) => self.mention(Space::Value, name).into(),
                Some(("$", name)) => self.mention(Space::Slot, name).into(),
                Some(("@", name)) => self.mention(Space::Symbol, name).into(),
                _ => return Err(malformed(self, name, r#"a name after %, $ or @; text is written {"str": ...}"#)),
            },
            Atom::Tagged(Tagged::Int(Int::Number(integer))) => Arg::Int(*integer),
            Atom::Tagged(Tagged::Int(Int::Digits(text))) => {
                Arg::Int(text.parse().map_err(|_| malformed(self, text, "an int"))?)
            }
            Atom::Tagged(Tagged::Num(Num::Number(number))) => Arg::Num(*number),
            Atom::Tagged(Tagged::Num(Num::Spelt(text))) => {
                Arg::Num(text.parse().map_err(|_| malformed(self, text, "a num"))?)
            }
            Atom::Tagged(Tagged::Str(Text::Unicode(text))) => self.names.builder.text_of(text).into(),
            Atom::Tagged(Tagged::Str(Text::Units(units))) => self.names.builder.text(units).into(),
            Atom::Tagged(Tagged::Type(text)) => self.typ(text)?.into(),
            Atom::Nested { op } if op == "call" => {
                return Err(self.error(Rule::NestedCall, "a call stands as an operand"));
            }
            Atom::Nested { .. } => return Err(self.error(Rule::Syntax, "an operation stands as an operand")),
        })
    }

    fn location(&mut self, chain: &[Link]) -> Option<Id> {
        chain.iter().rev().fold(None, |outer, link| {
            let site = match &link.site {
                Site::Line(line) => ir::Site::Line(*line),
                Site::Label(label) => ir::Site::Label(label.as_str().into()),
            };
            Some(self.names.builder.location(link.function.as_str().into(), site, outer))
        })
    }

    fn external(&mut self, declared: &Extern) -> Read<()> {
        let id = self.declare(Space::Symbol, &declared.name);
        let params: Vec<Ty> = declared.params.iter().map(|param| self.typ(param)).collect::<Read<_>>()?;
        let effects = declared.effects.iter().map(|effect| self.word(&EFFECT_WORDS, effect)).collect::<Read<_>>()?;
        self.typ(&declared.result)
            .map(|result| self.names.builder.define_extern(id, &declared.name, &params, result, effects))
    }

    fn record(&mut self, record: &Record) -> Read<()> {
        let id = self.declare(Space::Symbol, &record.name);
        let resume = record.resumes.as_ref().map(|resume| self.mention(Space::Symbol, resume));
        let suspensions: Vec<_> = record.suspensions.iter().map(|chain| self.location(chain)).collect();
        self.names.builder.define_shape(id, &record.name, resume, &suspensions);
        record.fields.iter().for_each(|field| self.at(self.span, |this| this.cell(field, Some(id))));
        Ok(())
    }

    fn cell(&mut self, cell: &Cell, shape: Option<Id>) -> Read<()> {
        let id = self.declare(Space::Symbol, &cell.name);
        let start = match &cell.init {
            None => None,
            Some(Init::Value(value)) => Some(Start::Const(self.atom(value)?)),
            Some(Init::List(items)) => {
                Some(Start::List(items.iter().map(|item| self.atom(item)).collect::<Read<_>>()?))
            }
            Some(Init::New(shape)) => Some(Start::Record(self.mention(Space::Symbol, shape))),
        };
        let cell = CellDef {
            name: &cell.name,
            access: self.word(&ACCESS_WORDS, &cell.access)?,
            typ: self.typ(&cell.typ)?,
            start,
        };
        self.names.builder.define_cell(id, shape, &cell);
        Ok(())
    }

    fn memory(&mut self, memory: &Memory, text: &'a RawValue) -> Read<()> {
        self.names.builder.define_memory(memory.size, memory.max.unwrap_or(memory.size));
        let outline: MemoryOutline<'_> = parse(&self.places, text.get())?;
        self.each(&memory.data, &outline.data, JsonReader::segment);
        Ok(())
    }

    fn segment(&mut self, segment: &Segment) -> Read<()> {
        let bytes = BASE64_STANDARD.decode(&segment.base64);
        let bytes = bytes.map_err(|error| self.error(Rule::Syntax, format!("the data is not Base64: {error}")))?;
        self.names.builder.add_data(segment.address, bytes);
        Ok(())
    }

    fn function(&mut self, function: &Function<&'a RawValue>) -> Read<()> {
        let (id, result) = (self.declare(Space::Symbol, &function.name), self.typ(&function.result)?);
        let [parent, frame] =
            [&function.parent, &function.frame].map(|name| name.as_ref().map(|name| self.mention(Space::Symbol, name)));
        let flags = FunctionFlags { entry: function.entry, inline: function.inline, parent, frame };
        self.names.builder.define_function(id, &function.name, result, flags);
        for param in &function.params {
            let (value, typ) = (self.declare(Space::Value, &param.name), self.typ(&param.typ)?);
            self.names.builder.define_param(value, id, typ);
        }
        for slot in &function.slots {
            let (declared, typ) = (self.declare(Space::Slot, &slot.name), self.typ(&slot.typ)?);
            self.names.builder.define_slot(declared, id, typ);
        }
        for block in &function.blocks {
            let label = self.declare(Space::Block, &block.label);
            self.names.builder.define_block(label, id, block.cold);
            for &text in &block.statements {
                self.at(self.places.span(text.get()), |this| this.statement(label, &parse(&this.places, text.get())?));
            }
        }
        Ok(())
    }

    fn statement(&mut self, block: Id, statement: &Statement) -> Read<()> {
        let Statement { dest, typ, op, args, labels, loc } = statement;
        if op == "assign" && matches!(args.last(), Some(Atom::Nested { op }) if op == "call") {
            return Err(self.error(Rule::CallInSlotAssignment, "a slot is assigned a call"));
        }
        let location = self.location(loc);
        self.names.builder.locate(location);
        let args: Vec<Arg> = args.iter().map(|arg| self.atom(arg)).collect::<Read<_>>()?;
        let labels: Vec<Id> = labels.iter().map(|label| self.mention(Space::Block, label)).collect();
        let misshapen =
            |this: &Self| this.error(Rule::Arity, format!("these are not the args and labels that {op:?} takes"));

        let known = Op::named(op);
        if known.is_some() || op == "phi" {
            let (dest, typ) = match (dest, typ) {
                (Some(dest), Some(typ)) => (self.declare(Space::Value, dest), self.typ(typ)?),
                (None, _) if op == "call" => {
                    return Err(self.error(Rule::BareCall, "a call stands as a statement of its own"));
                }
                _ => return Err(self.error(Rule::Syntax, "a definition needs a \"dest\" and a \"type\"")),
            };
            match known {
                Some(op) if labels.is_empty() => self.names.builder.define_value(dest, block, Some(typ), op, &args),
                None if labels.len() == args.len() => {
                    self.names.builder.define_phi(dest, block, typ, &labels.into_iter().zip(args).collect::<Vec<_>>());
                }
                _ => return Err(misshapen(self)),
            }
            return Ok(());
        }
        let terminator = match (op.as_str(), args.as_slice(), labels.as_slice()) {
            ("assign" | "jump" | "branch" | "switch" | "return" | "trap", ..) if dest.is_some() || typ.is_some() => {
                return Err(self.error(Rule::Syntax, format!("{op:?} defines no value")));
            }
            ("assign", &[Arg::Id(slot), value], []) => {
                self.names.builder.assign(block, slot, value);
                return Ok(());
            }
            ("jump", [], &[to]) => Terminator::Jump(to),
            ("branch", &[condition], &[yes, no]) => Terminator::Branch(condition, yes, no),
            ("switch", &[index], targets) => Terminator::Switch(index, targets),
            ("return", [], []) => Terminator::Return(Arg::Unit),
            ("return", &[value], []) => Terminator::Return(value),
            ("trap", &[message], []) => Terminator::Trap(message),
            ("assign" | "jump" | "branch" | "switch" | "return" | "trap", ..) => return Err(misshapen(self)),
            _ => return Err(self.error(Rule::Syntax, format!("there is no operation {op:?}"))),
        };
        self.names.builder.terminate(block, terminator);
        Ok(())
    }
}
