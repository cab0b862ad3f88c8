//! The meaning of each of Bril's operations, with the checks that the reference interpreter makes.

use irtool_ir::{Arg, Id, Op};

use super::function::{Fault, Lowered, Lowering, Typed, ensure_arity};
use crate::bril::blocks::{Block, GET, PHI_COPY, SET};
use crate::bril::inference::{allocated_by, may_return_anything};
use crate::bril::operations::{Meaning, Operation, operation};
use crate::bril::program::{Dialect, Instruction, Literal};
use crate::bril::values::{Region, Values};

fn ill_formed<T>(message: impl Into<String>) -> Lowered<T> {
    Err(Fault::Static(message.into()))
}

fn operands(arguments: &[Typed]) -> Vec<Arg> {
    arguments.iter().map(|argument| argument.operand).collect()
}

impl Lowering<'_> {
    pub fn instruction(&mut self, instruction: &Instruction, block: &Block) -> Lowered<()> {
        if let Some(flaw) = &instruction.flaw {
            return ill_formed(flaw);
        }
        let op = instruction.op.as_str();
        let labels = instruction.target_count().unwrap_or(0);
        let funcs = usize::from(op == "call");
        if op != "phi" && (instruction.labels.len() != labels || instruction.funcs.len() != funcs) {
            self.object(format!("`{op}` takes {labels} label(s) and {funcs} function(s)"));
        }
        match (&instruction.dest, self.compute(instruction, block)?) {
            (Some(dest), Some(result)) => self.assign(instruction, dest, result),
            (Some(dest), None) => self.object(format!("this gives no value for `{dest}`")),
            (None, Some(_)) => self.object(format!("`{op}` needs a variable for its result")),
            (None, None) => {}
        }
        Ok(())
    }

    /// The reference interpreter does not compare a value with its destination's type.
    fn assign(&mut self, instruction: &Instruction, dest: &str, result: Typed) {
        let defined = result.values & Values::DEFINED;
        let declared = instruction.typ.map_or(Values::ALL, Values::accepted_by);
        // What a load gives may have been stored anywhere, so a mismatch is not this instruction's error.
        if !defined.is_empty() && !defined.overlaps(declared) && instruction.op != "load" {
            self.object(format!("the value for `{dest}` is of type {}, not {}", defined.spell(), declared.spell()));
        }
        self.body.assign(self.slots[dest].id, result.operand);
    }

    /// Gives the result, if the operation has one.
    fn compute(&mut self, instruction: &Instruction, block: &Block) -> Lowered<Option<Typed>> {
        let result = match instruction.op.as_str() {
            "const" => self.constant(instruction)?,
            "id" | SET => self.arguments(instruction, &[Values::ASSIGNED])?[0],
            GET => self.get(instruction)?,
            PHI_COPY => ensure_arity(instruction, 1).map(|()| self.load(&instruction.args[0]))?,
            "undef" => {
                ensure_arity(instruction, 0).map(|()| Typed { operand: self.body.text(""), values: Values::UNDEF })?
            }
            "alloc" => self.alloc(instruction)?,
            "ptradd" => {
                let arguments = self.arguments(instruction, &[Values::POINTERS, Values::INT])?;
                Typed { operand: self.primitive("bril.ptradd", &operands(&arguments)), values: arguments[0].values }
            }
            "load" => self.load_cell(instruction)?,
            "call" => return self.call(instruction),
            op => match operation(op) {
                Some(operation) => self.operate(instruction, &operation)?,
                None => return self.effect(instruction, block).map(|()| None),
            },
        };
        Ok(Some(result))
    }

    fn effect(&mut self, instruction: &Instruction, block: &Block) -> Lowered<()> {
        match instruction.op.as_str() {
            "nop" => ensure_arity(instruction, 0)?,
            "print" => self.print(instruction)?,
            "store" => self.store(instruction)?,
            "free" => {
                let pointer = self.arguments(instruction, &[Values::POINTERS])?[0];
                self.primitive("bril.free", &[pointer.operand]);
            }
            "jmp" => {
                ensure_arity(instruction, 0)?;
                let target = block.targets[0].ok_or_else(|| missing_label(instruction, 0))?;
                self.body.jump(self.label(target));
            }
            "br" => self.branch(instruction, block)?,
            "ret" => self.ret(instruction)?,
            "speculate" => ensure_arity(instruction, 0).map(|()| self.speculate())?,
            "commit" => ensure_arity(instruction, 0).map(|()| self.commit())?,
            "guard" => {
                let condition = self.arguments(instruction, &[Values::BOOL])?[0];
                self.guard(condition.operand, block.targets[0].ok_or_else(|| missing_label(instruction, 0)));
            }
            "phi" if self.dialect() == Dialect::Reference => {
                return ill_formed(
                    "the reference interpreter has `set` and `get` in place of `phi`, which `irtool run` runs",
                );
            }
            op @ ("set" | "get" | "phi") => return ill_formed(format!("these are not the operands that `{op}` takes")),
            op => return ill_formed(format!("there is no operation `{op}`")),
        }
        Ok(())
    }

    fn constant(&mut self, instruction: &Instruction) -> Lowered<Typed> {
        let Some(literal) = instruction.value else { return ill_formed("a `const` needs a value") };
        if !instruction.args.is_empty() {
            self.object("a `const` takes no argument");
        }
        let operand = match literal {
            Literal::Int(integer) => integer.into(),
            Literal::Float(number) => number.into(),
            Literal::Bool(truth) => truth.into(),
            Literal::Char(letter) => self.body.text(&letter.to_string()),
        };
        Ok(Typed { operand, values: Values::of_literal(literal) })
    }

    fn get(&mut self, instruction: &Instruction) -> Lowered<Typed> {
        ensure_arity(instruction, 1)?;
        let shadow = self.load(&instruction.args[0]);
        let dest = instruction.dest.as_deref().unwrap_or_default();
        self.narrow(shadow, Values::ASSIGNED, &format!("no `set` has run before the `get` of `{dest}`, so it"))
    }

    fn operate(&mut self, instruction: &Instruction, operation: &Operation) -> Lowered<Typed> {
        let arguments = match operation.meaning {
            Meaning::Op(op @ (Op::And | Op::Or)) => self.logical_arguments(instruction, op)?,
            _ => operands(&self.arguments(instruction, operation.operands)?),
        };
        let operand = match operation.meaning {
            Meaning::Op(op) => self.body.op(op, &arguments),
            Meaning::Primitive(name) => self.primitive(name, &arguments),
            Meaning::OnRanks(op) => {
                let rank = if self.dialect() == Dialect::Reference { "bril.rank" } else { "bril.code" };
                let ranks: Vec<Arg> = arguments.iter().map(|&letter| self.primitive(rank, &[letter])).collect();
                self.body.op(op, &ranks)
            }
        };
        Ok(Typed { operand, values: operation.result })
    }

    /// The reference interpreter does not look at the second argument of `and` or `or` if the first decides.
    fn logical_arguments(&mut self, instruction: &Instruction, op: Op) -> Lowered<Vec<Arg>> {
        ensure_arity(instruction, 2)?;
        let first = self.read(&instruction.args[0], Values::BOOL)?.operand;
        let name = &instruction.args[1];
        let second = self.load(name);
        if second.values == Values::BOOL {
            return Ok(vec![first, second.operand]);
        }
        let is_needed = if op == Op::And { first } else { self.body.op(Op::Not, &[first]) };
        self.check_if(is_needed, |this| this.read(name, Values::BOOL).map(drop));
        Ok(vec![first, self.body.op(Op::Same, &[second.operand, true.into()])])
    }

    fn print(&mut self, instruction: &Instruction) -> Lowered<()> {
        let show = if self.dialect() == Dialect::Reference { "bril.show_as_reference" } else { "bril.show" };
        let arguments = self.arguments(instruction, &vec![Values::DEFINED; instruction.args.len()])?;
        let texts: Vec<Arg> = arguments.iter().map(|argument| self.primitive(show, &[argument.operand])).collect();
        self.body.print_line(&texts);
        Ok(())
    }

    fn alloc(&mut self, instruction: &Instruction) -> Lowered<Typed> {
        let size = self.arguments(instruction, &[Values::INT])?[0];
        let Some(values) = allocated_by(instruction, self.dialect()) else {
            return ill_formed("the type of an `alloc` must be a pointer");
        };
        let tag = values.regions().next().map_or(0, Region::tag);
        Ok(Typed { operand: self.primitive("bril.alloc", &[size.operand, tag.into()]), values })
    }

    fn load_cell(&mut self, instruction: &Instruction) -> Lowered<Typed> {
        let pointer = self.arguments(instruction, &[Values::POINTERS])?[0];
        let cell = self.primitive("bril.load", &[pointer.operand]);
        let values = self.shared.inferred.loaded_through(pointer.values);
        if values.is_empty() {
            return Err(Fault::Dynamic("a cell of an unknown type holds no value".into()));
        }
        // Every store has been checked, so the cell needs no test.
        let typ = self.ty(values);
        Ok(Typed { operand: self.body.op_as(typ, Op::Assume, &[cell]), values })
    }

    /// The value must have the type that the region was allocated with, whatever type its pointer is declared with.
    fn store(&mut self, instruction: &Instruction) -> Lowered<()> {
        let arguments = self.arguments(instruction, &[Values::POINTERS, Values::ASSIGNED])?;
        let (pointer, mut value) = (arguments[0], arguments[1]);
        let what = format!("the stored `{}`", instruction.args[1]);
        let narrow = |this: &mut Self, region: Region| {
            let narrowed = this.narrow(arguments[1], region.accepts(), &what);
            narrowed.map_err(|(Fault::Static(message) | Fault::Dynamic(message))| Fault::Dynamic(message))
        };
        let mut regions: Vec<Region> = pointer.values.regions().collect();
        regions.sort_by_key(|region| region.tag());
        regions.dedup_by_key(|region| region.tag());
        if let [only] = regions[..] {
            value = narrow(self, only)?;
        } else {
            for region in regions.into_iter().filter(|region| !value.values.is_within(region.accepts())) {
                let is_that = self.primitive("bril.has_cells", &[pointer.operand, region.tag().into()]);
                self.check_if(is_that, |this| narrow(this, region).map(drop));
            }
        }
        self.primitive("bril.store", &[pointer.operand, value.operand]);
        Ok(())
    }

    /// A label that is missing is a fault only when the branch goes to it.
    fn branch(&mut self, instruction: &Instruction, block: &Block) -> Lowered<()> {
        let condition = self.arguments(instruction, &[Values::BOOL])?[0];
        let labels: [Id; 2] = [0, 1].map(|side| match block.targets[side] {
            Some(target) => self.label(target),
            None => self.body.block("fail"),
        });
        self.body.branch(condition.operand, labels[0], labels[1]);
        for side in (0..2).filter(|&side| block.targets[side].is_none()) {
            self.body.enter_cold(labels[side]);
            self.fail(missing_label(instruction, side));
        }
        Ok(())
    }

    /// The value's type is checked by the caller, against the type of the call's destination.
    fn ret(&mut self, instruction: &Instruction) -> Lowered<()> {
        let function = self.routine.function;
        let count = match may_return_anything(function, self.dialect()) {
            true => instruction.args.len().min(1),
            false => usize::from(function.result.is_some()),
        };
        self.forbid_while_speculating("a `ret`");
        let result = self.arguments(instruction, &vec![Values::ASSIGNED; count])?.pop();
        if let (Some(result), Some(declared)) = (result, function.result) {
            let defined = result.values & Values::DEFINED;
            if !defined.is_empty() && !defined.overlaps(Values::accepted_by(declared)) {
                self.object(format!("`{}` is of type {}, not {declared}", instruction.args[0], defined.spell()));
            }
        }
        self.leave(result.map_or(Arg::Unit, |result| result.operand));
        Ok(())
    }

    /// What is wrong with the result is a fault only once the callee has run, with all that it prints.
    fn call(&mut self, instruction: &Instruction) -> Lowered<Option<Typed>> {
        let shared = self.shared;
        let Some(name) = instruction.funcs.first() else { return ill_formed("a `call` needs a function") };
        let index = match shared.callees.get(name.as_str()) {
            Some(&Some(index)) => index,
            Some(None) => return Err(Fault::Dynamic(format!("`@{name}` is defined twice"))),
            None => return ill_formed(format!("there is no function `@{name}`")),
        };
        let callee = shared.routines[index].function;
        self.forbid_while_speculating("a `call`");
        let wanted: Vec<Values> = callee.params.iter().map(|param| Values::accepted_by(param.typ)).collect();
        let arguments = self.arguments(instruction, &wanted)?;
        let operand = self.body.call(shared.ids[index], &operands(&arguments));
        let result = Typed { operand, values: shared.inferred.functions[index].result };

        match (&instruction.dest, callee.result, instruction.typ) {
            (None, None, _) if result.values == Values::UNASSIGNED => Ok(None),
            (None, None, _) => {
                let is_nothing = self.body.op(Op::Same, &[operand, Arg::Unit]);
                self.require(is_nothing, &format!("`@{name}` returns a value, and the call has no variable for it"));
                Ok(None)
            }
            (None, Some(typ), _) => Err(Fault::Dynamic(format!(
                "`@{name}` is declared to return {typ}, and the call has no variable for it"
            ))),
            (Some(dest), None, _) => ill_formed(format!("this gives no value for `{dest}`")),
            (Some(_), _, None) if self.dialect() == Dialect::Reference => {
                ill_formed("a `call` with a result needs a type")
            }
            (Some(dest), Some(declared), typ) => {
                let wanted = typ.map_or(Values::ASSIGNED, Values::accepted_by);
                let result = self.narrow(result, wanted, &format!("the value for `{dest}`"))?;
                match typ.filter(|typ| !typ.agrees_with(declared)) {
                    Some(typ) => Err(Fault::Dynamic(format!("`@{name}` is declared to return {declared}, not {typ}"))),
                    None => Ok(Some(result)),
                }
            }
        }
    }
}

fn missing_label(instruction: &Instruction, position: usize) -> Fault {
    Fault::Static(match instruction.labels.get(position) {
        Some(label) => format!("there is no label `.{label}`"),
        None => format!("`{}` lacks a label", instruction.op),
    })
}
