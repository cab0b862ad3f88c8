//! A stack of calls, and the meaning of each statement. Operations on plain values are the runtime's.

use std::mem::take;
use std::rc::Rc;

use cranelift_entity::EntityRef;
use irtool_ir::{Atom, BlockId, Const, FuncId, Function, Op, Statement, StmtId, Symbol};
use irtool_runtime::{Context, Continuation, Executed, MAX_DEPTH, Outcome, Trap, Value, heap};
use rustc_hash::FxHashSet;

use super::Program;
use super::ledger::Ledger;

/// The most bytes for the calls under way.
const MAX_STACK: usize = 1 << 30;

pub struct Thread {
    program: Rc<Program>,
    state: State,
}

#[derive(Default)]
struct State {
    calls: Vec<Call>,
    registers: Vec<Value>,
    /// The values among the current statement's operands.
    operands: Vec<Value>,
    executed: Executed,
    /// The boxes of the `locals` of all the calls.
    on_stack: FxHashSet<u64>,
}

struct Call {
    function: FuncId,
    at: StmtId,
    /// Where its registers start.
    base: usize,
    ledger: Ledger,
    /// The latest record from each of its `local` statements.
    locals: Vec<(StmtId, Value)>,
}

enum Pause {
    Returned(Value),
    Yielded(Value),
}

impl Thread {
    pub fn new(program: Rc<Program>, function: FuncId, arguments: &[Value]) -> Thread {
        let mut state = State { operands: arguments.to_vec(), ..State::default() };
        state.enter(&program, function);
        Thread { program, state }
    }
}

impl Continuation for Thread {
    fn resume(mut self: Box<Self>, context: &mut Context<'_>) -> Result<Outcome, Trap> {
        let Thread { program, state } = &mut *self;
        let pause = loop {
            if let Some(pause) = state.step(program, context).transpose() {
                break pause;
            }
        };
        program.executed.update(|total| total + take(&mut state.executed));
        match pause {
            Ok(Pause::Returned(value)) => Ok(Outcome::Returned(value)),
            Ok(Pause::Yielded(value)) => Ok(Outcome::Yielded(value, self)),
            Err(mut trap) => {
                state.calls.last().inspect(|call| program.trace(call.function, call.at, None));
                state.calls.iter().rev().for_each(|call| {
                    trap.pass(&program.module.symbols, program.module.bodies[call.function].location(call.at))
                });
                Err(trap)
            }
        }
    }
}

impl State {
    fn current(&mut self) -> &mut Call {
        self.calls.last_mut().expect("a call is under way")
    }

    fn is_full(&self, context: &Context<'_>) -> bool {
        let bytes = size_of_val(&self.calls[..]) + size_of_val(&self.registers[..]);
        self.calls.len() >= MAX_DEPTH || bytes > context.machine().memory_limit().min(MAX_STACK)
    }

    /// Starts a call, with the operands as its arguments.
    fn enter(&mut self, program: &Program, id: FuncId) {
        let (function, layout, base) = (&program.module.bodies[id], &program.layouts[id], self.registers.len());
        self.registers.resize_with(base + layout.size, Value::default);
        for (&param, argument) in function.params().iter().zip(self.operands.drain(..)) {
            self.registers[base + layout.registers[param].offset] = argument;
        }
        let at = function.first_after_phis(function.entry());
        self.calls.push(Call { function: id, at, base, ledger: Ledger::default(), locals: Vec::new() });
    }

    fn read_operands(&mut self, program: &Program, context: &Context<'_>, atoms: impl Iterator<Item = Atom>) {
        let &mut Call { function, base, .. } = self.current();
        self.operands.clear();
        for atom in atoms {
            self.operands.push(match atom {
                Atom::Value(value) => {
                    let register = program.layouts[function].registers[value];
                    let held = &mut self.registers[base + register.offset];
                    if register.read_once { take(held) } else { held.clone() }
                }
                Atom::Const(constant) => context.machine().store().constant(constant),
                Atom::Symbol(_) => continue,
            });
        }
    }

    fn step(&mut self, program: &Program, context: &mut Context<'_>) -> Result<Option<Pause>, Trap> {
        let &mut Call { function: id, at, base, .. } = self.current();
        let scope = program.module.scope(id);
        let statement = &scope.function[at];
        self.executed.instructions += 1;
        if self.executed.instructions + program.executed.get().instructions > program.fuel {
            return Err(Trap::exhausted(format!("the fuel of {} statements has run out", program.fuel)));
        }
        // The rest are shown once they have their value. A call is shown again when it returns.
        if statement.as_call().is_some() || (statement.as_def().is_none() && !matches!(statement, Statement::Trap(_))) {
            program.trace(id, at, None);
        }
        self.read_operands(program, context, statement.operands());
        if let Some(call) = self.calls.last_mut().filter(|_| program.module.flat) {
            call.ledger.give(scope, statement, &self.operands)?;
        }

        match statement {
            Statement::Def(_) => return self.define(program, context, statement),
            Statement::Assign(slot, _) => {
                self.registers[base + slot.index()] = take(&mut self.operands[0]);
                self.advance(scope.function);
            }
            Statement::Jump(target) => self.go_to(program, context, *target)?,
            Statement::Branch(..) | Statement::Switch(..) => {
                let selector = self.operands[0].as_int().map_or(Const::Bool(self.operands[0].is_true()), Const::Int);
                self.go_to(program, context, statement.target_for(selector).expect("verified: a target"))?;
            }
            Statement::Return(_) => {
                let result = take(&mut self.operands[0]);
                self.registers.truncate(base);
                take(&mut self.current().ledger).close();
                // One local record may hold an earlier one, so they go last to first.
                for (_, local) in take(&mut self.current().locals).into_iter().rev() {
                    self.on_stack.remove(&local.bits());
                    if local.is_shared() {
                        return Err(Trap::new("a record on the stack outlives its call"));
                    }
                }
                self.calls.pop();
                if self.calls.is_empty() {
                    return Ok(Some(Pause::Returned(result)));
                }
                self.complete(program, result)?;
            }
            Statement::Trap(_) => return Err(Trap::new(self.operands[0].to_string())),
        }
        Ok(None)
    }

    fn advance(&mut self, function: &Function) {
        let call = self.current();
        call.at = function.next(call.at).expect("verified: a terminator comes last");
    }

    fn go_to(&mut self, program: &Program, context: &Context<'_>, target: BlockId) -> Result<(), Trap> {
        let &mut Call { function: id, at, base, .. } = self.current();
        if context.machine().store().is_interrupted() && program.layouts[id].stops.contains(target) {
            return Err(Trap::interrupted());
        }
        let function = &program.module.bodies[id];
        // Phis act at once: all are read before any is written.
        self.read_operands(program, context, function.phi_inputs(function.block_of(at), target).map(|input| input.1));
        for (phi, value) in function.phis(target).zip(self.operands.drain(..)) {
            program.trace(id, phi, Some(&value));
            self.registers[base + program.layouts[id].registers[function.def(phi).id].offset] = value;
        }
        self.current().at = function.first_after_phis(target);
        Ok(())
    }

    /// Gives the current definition its value, and moves on.
    fn complete(&mut self, program: &Program, result: Value) -> Result<(), Trap> {
        let &mut Call { function: id, at, base, .. } = self.current();
        let function = &program.module.bodies[id];
        let def = function.def(at);
        if !result.typ().is_within(def.typ) {
            return Err(Trap::failed_cast(&result, &program.module.symbols));
        }
        program.trace(id, at, Some(&result));
        if program.module.flat {
            self.current().ledger.receive(&function[at], &result);
        }
        self.registers[base + program.layouts[id].registers[def.id].offset] = result;
        self.advance(function);
        Ok(())
    }

    fn define(
        &mut self,
        program: &Program,
        context: &mut Context<'_>,
        statement: &Statement,
    ) -> Result<Option<Pause>, Trap> {
        let (symbols, store) = (&program.module.symbols, context.machine().store());
        let (op, atoms) = statement.as_op().expect("phis are run on the way into their block");
        let base = self.current().base;
        self.executed.calls += u64::from(op == Op::Call);
        self.executed.type_checks += u64::from(matches!(op, Op::Is | Op::Cast));

        let result = match (op, atoms.iter().find_map(|atom| atom.as_symbol()), self.operands.as_mut_slice()) {
            (Op::Call | Op::Poll, ..) if store.is_interrupted() => return Err(Trap::interrupted()),
            (Op::Call, Some(Symbol::Func(callee)), _) => {
                if self.is_full(context) {
                    return Err(Trap::too_deep());
                }
                self.enter(program, callee);
                return Ok(None);
            }
            (Op::Yield, _, [value]) => {
                let yielded = take(value);
                return self.complete(program, Value::UNIT).map(|()| Some(Pause::Yielded(yielded)));
            }
            (Op::Call, Some(Symbol::Extern(id)), arguments) => context.call_extern(id, arguments)?,
            (Op::Print, _, [value]) => context.print(value)?.into(),
            (Op::Poll | Op::Retain | Op::Release, ..) => Value::UNIT,
            (Op::Stopping, ..) => store.is_interrupted().into(),
            (Op::Cast | Op::Assume, _, [value]) => take(value),
            (Op::Is, Some(Symbol::Type(typ)), [value]) => value.typ().is_within(typ).into(),
            (Op::ListPut, Some(Symbol::Type(typ)), [list, index, item]) => {
                let (list, index) = list.as_list().zip(index.as_int()).expect("verified: a list and an index");
                match context.list_put(list, index, take(item))? {
                    old if old.typ().is_within(typ) => Value::UNIT,
                    old => return Err(Trap::failed_cast(&old, symbols)),
                }
            }
            (Op::Load, Some(Symbol::Slot(slot)), _) => self.registers[base + slot.index()].clone(),
            (Op::Load, Some(Symbol::Global(id)), _) => store.global(id),
            (Op::Store, Some(Symbol::Global(id)), [value]) => {
                context.set_global(id, take(value));
                Value::UNIT
            }
            // Before the module is flat, `stack` may still run again and mend this.
            (Op::New, _, given)
                if program.module.flat && given.iter().any(|value| self.on_stack.contains(&value.bits())) =>
            {
                return Err(Trap::new("a record on the heap holds one on the stack"));
            }
            (Op::New | Op::Local, Some(Symbol::Shape(shape)), given) => {
                let record = context.new_record(shape, given.iter_mut().map(take));
                if op == Op::Local {
                    self.executed.locals += 1;
                    let call = self.calls.last_mut().expect("a call is under way");
                    for (_, earlier) in call.locals.extract_if(.., |(site, _)| *site == call.at) {
                        self.on_stack.remove(&earlier.bits());
                    }
                    self.on_stack.insert(record.bits());
                    call.locals.push((call.at, record.clone()));
                }
                record
            }
            (Op::Run, _, [frames]) => {
                // The frames run on a thread of their own, which must see the fuel that this one has used.
                program.executed.update(|total| total + take(&mut self.executed));
                context.run_frames(frames.as_list().expect("verified: a list"))?
            }
            (Op::Get | Op::Set, Some(Symbol::Field(field)), [holder, stored @ ..]) => {
                let (record, index) = (holder.as_record().expect("verified: a record"), symbols.fields[field].index);
                match stored {
                    [value] => {
                        context.set_field(record, index, take(value));
                        Value::UNIT
                    }
                    _ => record.get(index),
                }
            }
            (_, _, operands) => context.eval(op, operands).expect("verified: operands that fit")?,
        };
        if result.is_on_heap() {
            heap::reserve(0)?;
        }
        self.complete(program, result).map(|()| None)
    }
}
