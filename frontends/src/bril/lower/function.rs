//! Lowers the blocks of one function, reads its variables, and turns its faults into errors or traps.

use irtool_ir::{Arg, Body, Diagnostic, Id, Op, Site, Span, Ty, Type};
use rustc_hash::FxHashMap;

use super::speculation::Speculation;
use super::{EXECUTED, Shared};
use crate::bril::blocks::Block;
use crate::bril::inference::{Routine, Variable, may_return_anything};
use crate::bril::program::{Dialect, Instruction};
use crate::bril::values::Values;

/// Why an instruction fails whenever it is executed.
pub enum Fault {
    /// The instruction is ill-formed, so [`Dialect::Checked`] refuses the program.
    Static(String),
    /// It traps in either dialect.
    Dynamic(String),
}

pub type Lowered<T> = Result<T, Fault>;

/// An operand, with the values that it may have.
#[derive(Clone, Copy)]
pub struct Typed {
    pub operand: Arg,
    pub values: Values,
}

#[derive(Clone, Copy)]
pub struct Slot {
    pub id: Id,
    pub variable: Variable,
}

pub struct Lowering<'a> {
    pub body: Body<'a>,
    pub shared: &'a Shared<'a>,
    pub routine: &'a Routine<'a>,
    pub slots: FxHashMap<&'a str, Slot>,
    pub speculation: Option<Speculation>,
    /// The label of each block that is reachable, except for the first.
    labels: Vec<Option<Id>>,
    /// The slot that counts the instructions of one call, if they are counted. Unlike a global, it can be a register.
    counter: Option<Id>,
    errors: Vec<Diagnostic>,
    /// The instruction that is being lowered.
    at: Span,
}

impl<'a> Lowering<'a> {
    pub fn new(mut body: Body<'a>, shared: &'a Shared<'a>, index: usize) -> Lowering<'a> {
        let routine = &shared.routines[index];
        body.set_source_name(&routine.function.name);
        let mut slots = FxHashMap::default();
        for (&name, &variable) in &shared.inferred.functions[index].variables {
            let typ = shared.ty(body.builder, variable.values);
            let id = body.slot(name, typ);
            if variable.values.overlaps(Values::UNASSIGNED) {
                body.assign(id, Arg::Unit);
            }
            slots.insert(name, Slot { id, variable });
        }
        for (param, value) in routine.function.params.iter().zip(body.params().to_vec()) {
            body.builder.name(value, &param.name);
            body.assign(slots[param.name.as_str()].id, value.into());
        }
        let mut label = |(index, block): (usize, &Block)| {
            (index > 0 && block.is_reachable).then(|| body.block(block.label.as_deref().unwrap_or("guarded")))
        };
        let labels = routine.blocks.iter().enumerate().map(&mut label).collect();
        let counter = shared.settings.counts.then(|| body.slot("instruction count", Type::INT));
        counter.inspect(|&counter| body.assign(counter, Arg::Int(0)));
        let at = routine.function.at;
        Lowering { body, shared, routine, slots, speculation: None, labels, counter, errors: Vec::new(), at }
    }

    /// Gives the errors. A block that control flow cannot reach is left out, whatever it holds.
    pub fn run(mut self) -> Vec<Diagnostic> {
        self.begin_speculation();
        for (index, block) in self.routine.blocks.iter().enumerate().filter(|(_, block)| block.is_reachable) {
            if let Some(label) = self.labels[index] {
                self.body.enter(label);
            }
            self.count(block);
            for instruction in &block.instructions {
                self.at = instruction.at;
                self.body.locate(Site::Line(instruction.at.line));
                if let Err(fault) = self.instruction(instruction, block) {
                    self.fail(fault);
                    // The rest of the block never runs, but may have errors of its own.
                    let rest = self.body.block("unreachable");
                    self.body.enter(rest);
                }
            }
            self.end_block(block);
        }
        self.lower_rollbacks();
        self.errors
    }

    /// A block runs to its end unless the program fails, and a failed program reports no count. So one addition for each
    /// block is exact.
    fn count(&mut self, block: &Block) {
        if let Some(counter) = self.counter.filter(|_| block.size > 0) {
            self.add_to_slot(counter, block.size as i64);
        }
    }

    pub fn add_to_slot(&mut self, slot: Id, change: i64) {
        let before = self.body.op(Op::Load, &[slot.into()]);
        let after = self.body.op(Op::Add, &[before, change.into()]);
        self.body.assign(slot, after);
    }

    /// Returns, and adds the instructions that this call has executed to the program's count.
    pub fn leave(&mut self, result: Arg) {
        if let Some(counter) = self.counter {
            let total = self.shared.prelude.symbol(self.body.builder, EXECUTED);
            let own = self.body.op(Op::Load, &[counter.into()]);
            let before = self.body.op(Op::Load, &[total.into()]);
            let after = self.body.op(Op::Add, &[before, own]);
            self.body.op(Op::Store, &[total.into(), after]);
        }
        self.body.ret(result);
    }

    fn end_block(&mut self, block: &Block) {
        let function = self.routine.function;
        if !self.body.is_open() {
            return;
        }
        if let Some(next) = block.next {
            self.body.jump(self.label(next));
        } else if function.result.is_none() || may_return_anything(function, self.dialect()) {
            self.forbid_while_speculating("the end of a function");
            self.leave(Arg::Unit);
        } else {
            self.body.trap(&format!("@{} ends without returning a value", function.name));
        }
    }

    pub fn dialect(&self) -> Dialect {
        self.shared.settings.dialect
    }

    pub fn label(&self, block: usize) -> Id {
        self.labels[block].expect("a reachable block goes only to reachable ones, and never to the first")
    }

    /// Notes that the instruction is ill-formed in a way that the reference interpreter may not mind. Only an
    /// instruction's first error is kept.
    pub fn object(&mut self, message: impl Into<String>) {
        if self.dialect() == Dialect::Checked && self.errors.last().is_none_or(|last| last.span != Some(self.at)) {
            self.errors.push(Diagnostic::at(self.at, message));
        }
    }

    /// Ends the current block in a trap.
    pub fn fail(&mut self, fault: Fault) {
        let (Fault::Static(message) | Fault::Dynamic(message)) = &fault;
        self.body.trap(message);
        if let Fault::Static(message) = fault {
            self.object(message);
        }
    }

    /// Traps unless a condition holds.
    pub fn require(&mut self, condition: Arg, message: &str) {
        let fits = self.body.block("fits");
        let fail = self.body.block("fail");
        self.body.branch(condition, fits, fail);
        self.body.enter_cold(fail);
        self.body.trap(message);
        self.body.enter(fits);
    }

    /// Makes checks only if a condition holds at run time, so that even their certain failure is not the instruction's.
    pub fn check_if(&mut self, condition: Arg, check: impl FnOnce(&mut Self) -> Lowered<()>) {
        let checking = self.body.block("check");
        let done = self.body.block("checked");
        self.body.branch(condition, checking, done);
        self.body.enter(checking);
        match check(self) {
            Ok(()) => self.body.jump(done),
            Err(fault) => self.fail(fault),
        }
        self.body.enter(done);
    }

    pub fn ty(&mut self, values: Values) -> Ty {
        self.shared.ty(self.body.builder, values)
    }

    pub fn primitive(&mut self, name: &str, arguments: &[Arg]) -> Arg {
        self.shared.prelude.call(&mut self.body, name, arguments)
    }

    /// Narrows an operand to the wanted values: it is left as it is if it must be one of them, and tested if it may be.
    pub fn narrow(&mut self, typed: Typed, wanted: Values, what: &str) -> Lowered<Typed> {
        let Typed { operand, values } = typed;
        if values.is_within(wanted) {
            return Ok(typed);
        }
        let is_mistyped = (values - wanted).overlaps(Values::DEFINED);
        if !values.overlaps(wanted) && is_mistyped {
            return Err(Fault::Static(format!("{what} is of type {}, not {}", values.spell(), wanted.spell())));
        }
        let message = match is_mistyped {
            true => format!("{what} is not a defined {}", wanted.spell()),
            false => format!("{what} is not defined"),
        };
        if !values.overlaps(wanted) {
            return Err(Fault::Dynamic(message));
        }
        let typ = self.ty(values & wanted);
        let holds = self.body.op(Op::Is, &[operand, typ.into()]);
        self.require(holds, &message);
        Ok(Typed { operand: self.body.op_as(typ, Op::Assume, &[operand]), values: values & wanted })
    }

    /// Reads a variable, whatever it holds.
    pub fn load(&mut self, name: &str) -> Typed {
        let Slot { id, variable } = self.slots[name];
        Typed { operand: self.body.op(Op::Load, &[id.into()]), values: variable.values }
    }

    /// Reads a variable, which must hold one of the wanted values.
    pub fn read(&mut self, name: &str, wanted: Values) -> Lowered<Typed> {
        if !self.slots[name].variable.is_assigned {
            return Err(Fault::Static(format!("nothing in this function assigns `{name}`")));
        }
        let loaded = self.load(name);
        self.narrow(loaded, wanted, &format!("`{name}`"))
    }

    /// Reads the arguments of an instruction, which must be as many as the sets of wanted values.
    pub fn arguments(&mut self, instruction: &Instruction, wanted: &[Values]) -> Lowered<Vec<Typed>> {
        ensure_arity(instruction, wanted.len())?;
        instruction.args.iter().zip(wanted).map(|(name, &wanted)| self.read(name, wanted)).collect()
    }
}

pub fn ensure_arity(instruction: &Instruction, count: usize) -> Lowered<()> {
    match instruction.args.len() {
        given if given == count => Ok(()),
        given => Err(Fault::Static(format!("this takes {count} argument(s), and is given {given}"))),
    }
}
