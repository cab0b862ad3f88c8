//! A module's binary form, and the way back from an offset in it to a line of text.
//!
//! Text is assembled first, so that there is one reader. The lines of a module that came as text are those of that text.
//! The lines of one that came as a binary are those of its [disassembly].

use std::borrow::Cow;

use anyhow::{Result, anyhow};
use irtool_ir::{Diagnostic, Diagnostics, SourceMap, Span};
use wasmparser::{FromReader, Parser, Payload, SectionLimited};
use wast::Wat;
use wast::core::{Func, FuncKind, ModuleField, ModuleKind};
use wast::parser::{self, ParseBuffer};

use super::{Refusal, disassembly};

pub struct Encoding<'a> {
    pub bytes: Cow<'a, [u8]>,
    /// For a module that came as text, where each declaration and instruction was written, in the order of their offsets.
    spans: Option<Vec<(u64, Span)>>,
}

/// The offset at which each line's code starts, in the order of the offsets.
pub struct Lines(Vec<(u64, u32)>);

impl Lines {
    pub fn at(&self, offset: u64) -> u32 {
        covering(&self.0, offset).unwrap_or(1)
    }
}

fn covering<T: Copy>(entries: &[(u64, T)], offset: u64) -> Option<T> {
    let after = entries.partition_point(|&(start, _)| start <= offset);
    entries[..after].last().map(|&(_, entry)| entry)
}

/// A text of modules or of a script.
pub struct Text<'a> {
    text: &'a str,
    map: SourceMap<'a>,
}

impl<'a> Text<'a> {
    pub fn new(text: &'a str) -> Result<Text<'a>, Diagnostics> {
        Ok(Text { text, map: SourceMap::of(text)? })
    }

    /// The tokens, for a parser that is to note where each instruction stands.
    pub fn tokens(&self) -> Result<ParseBuffer<'a>, Diagnostics> {
        let mut tokens = ParseBuffer::new(self.without_mark()).map_err(|error| self.diagnose(&error))?;
        tokens.track_instr_spans(true);
        Ok(tokens)
    }

    fn without_mark(&self) -> &'a str {
        self.text.trim_start_matches('\u{feff}')
    }

    /// The span of the first character of a token.
    pub fn span(&self, token: wast::token::Span) -> Span {
        let text = self.without_mark();
        let start = text.floor_char_boundary(token.offset());
        self.map.span(&text[start..text.ceil_char_boundary(start + 1)])
    }

    pub fn diagnose(&self, error: &wast::Error) -> Diagnostics {
        Diagnostic::at(self.span(error.span()), error.message()).into()
    }

    /// Assembles a module that has been parsed from this text.
    pub fn assemble(&self, wat: &mut Wat<'_>) -> Result<Encoding<'static>, Diagnostics> {
        let bytes = wat.encode().map_err(|error| self.diagnose(&error))?;
        let spans = match wat {
            Wat::Module(wast::core::Module { kind: ModuleKind::Text(fields), span, .. }) => {
                let origins = [(0, *span)].into_iter().chain(origins(&bytes, fields, *span));
                Some(origins.map(|(offset, token)| (offset, self.span(token))).collect())
            }
            _ => None,
        };
        Ok(Encoding { bytes: bytes.into(), spans })
    }
}

type Origin = (u64, wast::token::Span);

/// Pairs the items of each section with the fields that they were assembled from, which are in the same order.
fn origins(bytes: &[u8], fields: &[ModuleField<'_>], module: wast::token::Span) -> Vec<Origin> {
    macro_rules! spans_of {
        ($kind:ident) => {
            fields.iter().filter_map(|field| if let ModuleField::$kind(it) = field { Some(it.span) } else { None })
        };
    }
    let mut functions =
        fields.iter().filter_map(|field| if let ModuleField::Func(it) = field { Some(it) } else { None });
    let mut origins = Vec::new();
    for payload in Parser::new(0).parse_all(bytes).map_while(Result::ok) {
        origins.extend(payload.as_section().map(|(_, range)| (range.start, module)));
        origins.extend(match payload {
            Payload::ImportSection(section) => paired(section, spans_of!(Import)),
            Payload::FunctionSection(section) => paired(section, spans_of!(Func)),
            Payload::TableSection(section) => paired(section, spans_of!(Table)),
            Payload::MemorySection(section) => paired(section, spans_of!(Memory)),
            Payload::GlobalSection(section) => paired(section, spans_of!(Global)),
            Payload::ExportSection(section) => paired(section, spans_of!(Export)),
            Payload::ElementSection(section) => paired(section, spans_of!(Elem)),
            Payload::DataSection(section) => paired(section, spans_of!(Data)),
            Payload::CodeSectionEntry(body) => functions.next().map_or_else(Vec::new, |it| instructions(&body, it)),
            _ => Vec::new(),
        });
    }
    origins
}

fn paired<'a, T: FromReader<'a>>(
    section: SectionLimited<'a, T>,
    spans: impl Iterator<Item = wast::token::Span>,
) -> Vec<Origin> {
    section.into_iter_with_offsets().map_while(Result::ok).map(|(offset, _)| offset).zip(spans).collect()
}

/// The locals and the final `end` have no token of their own, so they get that of the function.
fn instructions(body: &wasmparser::FunctionBody<'_>, function: &Func<'_>) -> Vec<Origin> {
    let FuncKind::Inline { expression, .. } = &function.kind else { return Vec::new() };
    let operators = body.get_operators_reader().into_iter().flat_map(|reader| reader.into_iter_with_offsets());
    let offsets = operators.map_while(Result::ok).map(|(_, offset)| offset);
    let spans = expression.instr_spans.iter().flatten().copied().chain([function.span]);
    [(body.range().start, function.span)].into_iter().chain(offsets.zip(spans)).collect()
}

impl<'a> Encoding<'a> {
    pub fn of_binary(bytes: impl Into<Cow<'a, [u8]>>) -> Encoding<'a> {
        Encoding { bytes: bytes.into(), spans: None }
    }

    pub fn of_text(text: &str) -> Result<Encoding<'static>, Diagnostics> {
        let text = Text::new(text)?;
        let tokens = text.tokens()?;
        let mut wat = parser::parse(&tokens).map_err(|error| text.diagnose(&error))?;
        text.assemble(&mut wat)
    }

    /// The module must be valid.
    pub fn lines(&self) -> Result<Lines> {
        if let Some(spans) = &self.spans {
            return Ok(Lines(spans.iter().map(|&(offset, span)| (offset, span.line)).collect()));
        }
        disassembly::line_starts(&self.bytes).map(Lines)
    }

    /// An error that names the place in the terms of the source.
    pub fn locate(&self, Refusal { offset, message }: Refusal) -> anyhow::Error {
        match self.spans.as_ref().and_then(|spans| covering(spans, offset)) {
            Some(span) => Diagnostics::from(Diagnostic::at(span, message)).into(),
            None => anyhow!("at offset {offset:#x}: {message}"),
        }
    }
}
