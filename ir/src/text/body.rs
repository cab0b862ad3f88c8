//! Reads the slots, labels and statements of one function.

use rustc_hash::FxHashMap;

use super::lexer::{Cursor, Parsed, Token};
use super::parser::{constant, symbol, typ};
use crate::{Atom, BlockId, Diagnostic, FunctionBuilder, Op, Operand, Rhs, Rule, SSADef, SlotId, SsaId, Statement};

pub(super) fn parse_body(
    builder: FunctionBuilder<'_>,
    params: &[String],
    lines: &[Cursor<'_>],
    errors: &mut Vec<Diagnostic>,
) {
    let (values, slots, blocks) = Default::default();
    let mut parser = BodyParser { builder, values, slots, blocks, started: false };
    for (index, name) in params.iter().enumerate() {
        let param = parser.builder.param(index);
        parser.builder.name(param, name);
        parser.values.insert(name.clone(), param);
    }
    errors.extend(lines.iter().filter_map(|line| parser.line(&mut line.clone()).err()));
    parser.builder.finish();
}

struct BodyParser<'m, 'a> {
    builder: FunctionBuilder<'m>,
    values: FxHashMap<String, SsaId>,
    slots: FxHashMap<String, SlotId>,
    blocks: FxHashMap<&'a str, BlockId>,
    /// Whether the entry block has had its label or a statement.
    started: bool,
}

impl<'a> BodyParser<'_, 'a> {
    fn line(&mut self, line: &mut Cursor<'a>) -> Parsed<()> {
        if line.sees(0, "slot") && !line.sees(1, ":") {
            return self.declare_slot(line);
        }
        let cold = line.sees(2, ":") && line.eat("cold");
        if line.sees(1, ":")
            && let Some(label) = line.eat_token(Token::Word)
        {
            self.start_block(label, line)?;
            if cold {
                self.builder.mark_current_cold();
            }
            line.expect(":")?;
        }
        if !line.is_done() {
            self.started = true;
            self.builder.locate(line.rest());
            let statement = self.statement(line)?;
            self.builder.push(statement);
        }
        line.expect_end()
    }

    fn declare_slot(&mut self, line: &mut Cursor<'a>) -> Parsed<()> {
        line.expect("slot")?;
        let name = line.name(Token::Slot, "a slot such as `$x`")?;
        if self.slots.contains_key(&name) {
            return Err(line.error(Rule::Redefinition, "this slot is declared twice"));
        }
        line.expect(":")?;
        let typ = typ(line, self.builder.symbols())?;
        self.slots.insert(name.clone(), self.builder.slot(&name, typ));
        line.expect_end()
    }

    fn start_block(&mut self, label: &'a str, line: &Cursor<'a>) -> Parsed<()> {
        if !std::mem::replace(&mut self.started, true) {
            self.builder.label_current(label);
            self.blocks.insert(label, self.builder.function().entry());
            return Ok(());
        }
        let block = self.block_named(label);
        if self.builder.function().has_block(block) {
            return Err(line.error(Rule::Redefinition, "two blocks have this label"));
        }
        self.builder.enter(block);
        Ok(())
    }

    fn block_named(&mut self, label: &'a str) -> BlockId {
        *self.blocks.entry(label).or_insert_with(|| self.builder.block(label))
    }

    fn block(&mut self, line: &mut Cursor<'a>) -> Parsed<BlockId> {
        Ok(self.block_named(line.expect_token(Token::Word, "a label")?))
    }

    fn value(&mut self, line: &mut Cursor<'a>) -> Parsed<SsaId> {
        let name = line.name(Token::Value, "a statement")?;
        Ok(*self.values.entry(name).or_insert_with_key(|name| {
            let value = self.builder.reserve_value();
            self.builder.name(value, name);
            value
        }))
    }

    fn slot(&mut self, line: &mut Cursor<'a>) -> Parsed<SlotId> {
        let name = line.name(Token::Slot, "a slot")?;
        self.slots.get(&name).copied().ok_or_else(|| line.error(Rule::UndefinedName, "this slot is not declared above"))
    }

    fn atom(&mut self, line: &mut Cursor<'a>) -> Parsed<Atom> {
        match line.look(0) {
            _ if line.sees(0, "call") || (line.sees(0, "(") && line.sees(1, "call")) => {
                Err(line.error_ahead(Rule::NestedCall, "a call stands as an operand"))
            }
            Some((Token::Value, _)) => self.value(line).map(Atom::from),
            Some((Token::Slot, _)) => self.slot(line).map(Atom::from),
            Some((Token::Symbol, _)) => symbol(line, self.builder.symbols()).map(Atom::from),
            _ => constant(line, self.builder.symbols()).map(Atom::from),
        }
    }

    fn statement(&mut self, line: &mut Cursor<'a>) -> Parsed<Statement> {
        if line.sees(0, "call") {
            Err(line.error_ahead(Rule::BareCall, "a call stands as a statement of its own"))
        } else if line.eat("jump") {
            self.block(line).map(Statement::Jump)
        } else if line.eat("branch") {
            let condition = self.atom(line)?;
            let mut target = || line.expect(",").and_then(|()| self.block(line));
            Ok(Statement::Branch(condition, [target()?, target()?]))
        } else if line.eat("switch") {
            let index = self.atom(line)?;
            line.expect(",")?;
            Ok(Statement::Switch(index, line.list("", |line| self.block(line))?))
        } else if line.eat("return") {
            Ok(Statement::Return(if line.is_done() { Atom::UNIT } else { self.atom(line)? }))
        } else if line.eat("trap") {
            self.atom(line).map(Statement::Trap)
        } else if matches!(line.look(0), Some((Token::Slot, _))) {
            let slot = self.slot(line)?;
            line.expect("=")?;
            if line.sees(0, "call") {
                return Err(line.error_ahead(Rule::CallInSlotAssignment, "a slot is assigned a call"));
            }
            Ok(Statement::Assign(slot, self.atom(line)?))
        } else {
            let id = self.value(line)?;
            line.expect(":")?;
            let typ = typ(line, self.builder.symbols())?;
            line.expect("=")?;
            Ok(Statement::Def(SSADef { id, typ, rhs: self.rhs(line)? }))
        }
    }

    fn rhs(&mut self, line: &mut Cursor<'a>) -> Parsed<Rhs> {
        let word = line.expect_token(Token::Word, "an operation")?;
        if word == "phi" {
            return line.list("", |line| self.phi_input(line)).map(Rhs::Phi);
        }
        let op = Op::named(word).ok_or_else(|| line.error(Rule::Syntax, "there is no such operation"))?;
        let mut kinds = op.info().operands.iter();
        let operands = if op.info().operands.contains(&Operand::Arguments) {
            let head = self.atom(line)?;
            line.expect("(")?;
            [vec![head], line.list(")", |line| self.atom(line))?].concat()
        } else {
            line.list("", |line| match kinds.next() {
                Some(Operand::TypeName) => typ(line, self.builder.symbols()).map(Atom::from),
                _ => self.atom(line),
            })?
        };
        Ok(Rhs::op(op, &operands))
    }

    fn phi_input(&mut self, line: &mut Cursor<'a>) -> Parsed<(BlockId, Atom)> {
        line.expect("[")?;
        let block = self.block(line)?;
        line.expect(":")?;
        let atom = self.atom(line)?;
        line.expect("]").map(|()| (block, atom))
    }
}
