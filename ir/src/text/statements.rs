//! Reads the slots, labels and statements of one function.

use std::sync::Arc;

use smallvec::SmallVec;

use super::lexer::{Cursor, Parsed, Token};
use crate::names::{Reader, Space};
use crate::{Arg, Id, Op, Operand, Rule, Site, Terminator};

pub(super) struct OpenFunction {
    id: Id,
    name: Arc<str>,
    block: Option<Id>,
    /// Whether a `loc` has been seen. Until then each statement is located at its own line.
    located: bool,
}

impl OpenFunction {
    pub fn new(id: Id, name: &str) -> OpenFunction {
        OpenFunction { id, name: name.into(), block: None, located: false }
    }

    pub fn line(&mut self, line: &mut Cursor<'_>, reader: &mut Reader<'_>) -> Parsed<()> {
        let cold = line.sees(2, ":") && line.eat("cold");
        if line.sees(1, ":") && matches!(line.look(0), Some((Token::Word | Token::Int | Token::Str, _))) {
            let (mut block, errors_before) = (line.declare(reader, Space::Block)?, reader.builder.errors().len());
            reader.builder.read_at(line.taken());
            reader.builder.define_block(block, self.id, cold);
            if reader.builder.errors().len() > errors_before {
                // The statements after a duplicate label still get a block of their own.
                block = reader.builder.reserve();
                reader.builder.define_block(block, self.id, cold);
            }
            self.block = Some(block);
            line.expect(":")?;
        }
        if line.is_done() {
            return Ok(());
        }
        let span = line.rest();
        reader.builder.read_at(span);
        if line.eat("slot") {
            let slot = line.declare(reader, Space::Slot)?;
            line.expect(":")?;
            return line.typ(reader).map(|typ| reader.builder.define_slot(slot, self.id, typ));
        } else if line.eat("loc") {
            self.located = true;
            return line.location(reader).map(|location| reader.builder.locate(location));
        }

        if !self.located {
            reader.builder.locate_at(self.name.clone(), Site::Line(span.line));
        }
        let block = *self.block.get_or_insert_with(|| {
            let entry = reader.builder.reserve_named("entry");
            reader.builder.define_block(entry, self.id, false);
            entry
        });
        statement(line, reader, block)
    }
}

fn atom(line: &mut Cursor<'_>, reader: &mut Reader<'_>) -> Parsed<Arg> {
    match line.look(0) {
        Some((Token::Value, _)) => line.mention(reader, Space::Value).map(Arg::Id),
        Some((Token::Slot, _)) => line.mention(reader, Space::Slot).map(Arg::Id),
        _ if sees_call(line) || line.sees(0, "(") && line.sees(1, "call") => {
            Err(line.error_ahead(Rule::NestedCall, "a call stands as an operand"))
        }
        Some((Token::Symbol, _)) => line.mention(reader, Space::Symbol).map(Arg::Id),
        _ => line.constant(reader),
    }
}

fn sees_call(line: &Cursor<'_>) -> bool {
    line.sees(0, "call") || matches!(line.look(0), Some((Token::Symbol, _))) && line.sees(1, "(")
}

fn statement(line: &mut Cursor<'_>, reader: &mut Reader<'_>, block: Id) -> Parsed<()> {
    let targets;
    let terminator = match line.look(0) {
        Some((Token::Value, _)) => return definition(line, reader, block),
        Some((Token::Slot, _)) => {
            let slot = line.mention(reader, Space::Slot)?;
            line.expect("=")?;
            if sees_call(line) {
                return Err(line.error_ahead(Rule::CallInSlotAssignment, "a slot is assigned a call"));
            }
            return atom(line, reader).map(|value| reader.builder.assign(block, slot, value));
        }
        _ if sees_call(line) => return Err(line.error_ahead(Rule::BareCall, "a call stands as a statement of its own")),
        _ if line.eat("jump") => Terminator::Jump(line.mention(reader, Space::Block)?),
        _ if line.eat("branch") => {
            let condition = atom(line, reader)?;
            let mut target = || line.expect(",").and_then(|()| line.mention(reader, Space::Block));
            Terminator::Branch(condition, target()?, target()?)
        }
        _ if line.eat("switch") => {
            let index = atom(line, reader)?;
            line.expect(",")?;
            targets = line.list("", |line| line.mention(reader, Space::Block))?;
            Terminator::Switch(index, &targets)
        }
        _ if line.eat("return") => Terminator::Return(if line.is_done() { Arg::Unit } else { atom(line, reader)? }),
        _ if line.eat("trap") => Terminator::Trap(atom(line, reader)?),
        Some((_, word)) if Op::named(word).is_some() => {
            return Err(line.expected(&format!("a definition, such as `%v: TYPE = {word} ...`, even for `unit`")));
        }
        _ => return Err(line.expected("a statement, such as `%v: TYPE = ...`")),
    };
    reader.builder.terminate(block, terminator);
    Ok(())
}

fn definition(line: &mut Cursor<'_>, reader: &mut Reader<'_>, block: Id) -> Parsed<()> {
    let id = line.declare(reader, Space::Value)?;
    line.expect(":")?;
    let typ = line.typ(reader)?;
    line.expect("=")?;
    let word = line.expect_token(Token::Word, "an operation")?;
    if word == "phi" {
        let inputs = line.list("", |line| {
            line.expect("[")?;
            let from = line.mention(reader, Space::Block)?;
            line.expect(":")?;
            let value = atom(line, reader)?;
            line.expect("]").map(|()| (from, value))
        })?;
        reader.builder.define_phi(id, block, typ, &inputs);
        return Ok(());
    }

    let op = Op::named(word).ok_or_else(|| line.error(Rule::Syntax, "there is no such operation"))?;
    let mut kinds = op.info().operands.iter();
    let operands: SmallVec<[Arg; 4]> = if op.is_written_as_call() {
        let head = if line.sees(1, "(") && line.look(0).is_some_and(|next| next.0 == Token::Symbol) {
            line.mention(reader, Space::Symbol)?.into()
        } else {
            atom(line, reader)?
        };
        line.expect("(")?;
        [head].into_iter().chain(line.list(")", |line| atom(line, reader))?).collect()
    } else {
        line.list("", |line| match kinds.next() {
            Some(Operand::TypeName) => line.typ(reader).map(Arg::Type),
            _ => atom(line, reader),
        })?
    };
    reader.builder.define_value(id, block, Some(typ), op, &operands);
    Ok(())
}
