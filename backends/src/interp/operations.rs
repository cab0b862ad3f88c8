//! The meaning of each operation. The runtime defines those on plain values, since constant folding shares them.

use std::mem::take;

use cranelift_entity::EntityRef;
use irtool_ir::{FuncId, Op, Statement, Symbol};
use irtool_runtime::{Context, Trap, Value, heap, ops};

use super::Program;
use super::thread::{Local, Pause, State};

impl State {
    /// Executes a definition whose operands have been read. One that starts a call gets its value when that returns.
    #[inline]
    pub fn define(
        &mut self,
        program: &Program,
        context: &mut Context<'_>,
        statement: &Statement,
    ) -> Result<Option<Pause>, Trap> {
        let symbols = &program.module.symbols;
        let store = context.machine().store();
        let (op, atoms) = statement.as_op().expect("phis are run on the way into their block");
        let symbol = || atoms.iter().find_map(|atom| atom.as_symbol()).expect("verified: a symbol");
        let named_function = || statement.named_function().expect("verified: a function");

        // This match has no default arm, so a new operation does not compile until it has a meaning here.
        let result = match op {
            Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Rem | Op::Neg => self.evaluate(context, op)?,
            Op::Abs | Op::Floor | Op::Ceil | Op::Round | Op::Sqrt => self.evaluate(context, op)?,
            Op::Trunc | Op::RoundEven | Op::Min | Op::Max | Op::CopySign => self.evaluate(context, op)?,
            Op::ToSingle | Op::ToBits | Op::FromBits | Op::ToBits32 | Op::FromBits32 => self.evaluate(context, op)?,
            Op::DivUnsigned | Op::RemUnsigned | Op::BitAnd | Op::BitOr | Op::BitXor => self.evaluate(context, op)?,
            Op::ShiftLeft | Op::ShiftRight | Op::ShiftRightUnsigned | Op::SignExtend => self.evaluate(context, op)?,
            Op::Rotate | Op::Rotate32 => self.evaluate(context, op)?,
            Op::LeadingZeros | Op::TrailingZeros | Op::CountOnes => self.evaluate(context, op)?,
            Op::MemLoad | Op::MemStore | Op::MemAt | Op::MemPut => self.evaluate(context, op)?,
            Op::MemFill | Op::MemCopy | Op::MemSize | Op::MemGrow => self.evaluate(context, op)?,
            Op::And | Op::Or | Op::Not | Op::Select => self.evaluate(context, op)?,
            Op::Eq | Op::Ne | Op::Lt | Op::Le | Op::Gt | Op::Ge | Op::Below => self.evaluate(context, op)?,
            Op::Box | Op::ToInt | Op::ToNum | Op::Numeric | Op::ToStr => self.evaluate(context, op)?,
            Op::Concat | Op::Prepend | Op::StrLen | Op::StrAt | Op::StrKey | Op::WordKey => {
                self.evaluate(context, op)?
            }
            Op::ListNew | Op::ListLen | Op::ListGet | Op::ListAt | Op::ListSet => self.evaluate(context, op)?,
            Op::ListPush | Op::ListInsert | Op::ListRemove | Op::ListClear => self.evaluate(context, op)?,
            Op::ListPut => {
                let Symbol::Type(claimed) = symbol() else { unreachable!("verified: a type") };
                let item = take(&mut self.operands[2]);
                let list = self.operands[0].as_list().expect("verified: a list");
                let index = self.operands[1].as_int().expect("verified: an index");
                let old = context.list_put(list, index, item)?;
                if !old.has_type(claimed) {
                    return Err(Trap::failed_cast(&old, symbols));
                }
                Value::UNIT
            }
            Op::Same => {
                let (left, right) = (&self.operands[0], &self.operands[1]);
                (ops::same(left, right) || program.are_same_closure(left, right)).into()
            }
            Op::Is => {
                let Symbol::Type(typ) = symbol() else { unreachable!("verified: a type") };
                self.executed.type_checks += 1;
                self.operands[0].has_type(typ).into()
            }
            // `complete` checks the type of every definition.
            Op::Cast | Op::Assume => {
                self.executed.type_checks += u64::from(op == Op::Cast);
                take(&mut self.operands[0])
            }

            Op::Load => match symbol() {
                Symbol::Slot(slot) => {
                    let base = self.current().base;
                    self.registers[base + slot.index()].clone()
                }
                Symbol::Global(global) => store.global(global),
                Symbol::Field(variable) => self.load_variable(program, variable),
                _ => unreachable!("verified: a slot, a global or a variable"),
            },
            Op::Store => {
                let value = take(&mut self.operands[0]);
                match symbol() {
                    Symbol::Global(global) => context.set_global(global, value),
                    Symbol::Field(variable) => self.store_variable(program, context, variable, value),
                    _ => unreachable!("verified: a global or a variable"),
                }
                Value::UNIT
            }
            Op::New if self.operands.iter().any(|value| self.on_stack.contains(&value.bits())) => {
                return Err(Trap::new("a record on the heap holds one on the stack"));
            }
            Op::New | Op::Local => {
                let Symbol::Shape(shape) = symbol() else { unreachable!("verified: a shape") };
                let record = context.new_record(shape, self.operands.iter_mut().map(take));
                if op == Op::Local {
                    self.note_local(program, &record);
                }
                record
            }
            Op::Get => {
                let Symbol::Field(field) = symbol() else { unreachable!("verified: a field") };
                self.operands[0].as_record().expect("verified: a record").get(symbols.fields[field].index)
            }
            Op::Set => {
                let Symbol::Field(field) = symbol() else { unreachable!("verified: a field") };
                let value = take(&mut self.operands[1]);
                let record = self.operands[0].as_record().expect("verified: a record");
                context.set_field(record, symbols.fields[field].index, value);
                Value::UNIT
            }

            Op::Call => {
                self.executed.calls += 1;
                match symbol() {
                    Symbol::Func(callee) => return self.call(program, context, callee).map(|()| None),
                    Symbol::Extern(_) if store.is_interrupted() => return Err(Trap::interrupted()),
                    Symbol::Extern(callee) => context.call_extern(callee, &self.operands)?,
                    _ => unreachable!("verified: a function or an extern"),
                }
            }

            Op::Frame => {
                let function = self.current().function;
                self.environment_of(program, function)
            }
            Op::FrameFor => {
                let parent = symbols.funcs[named_function()].parent;
                parent.map_or(Value::UNIT, |parent| self.environment_of(program, parent))
            }
            Op::NewFrame => program.new_environment(context, named_function(), &[], &self.operands[0]),
            Op::Adopt => {
                let environment = take(&mut self.operands[0]);
                self.adopt(program, context, environment);
                Value::UNIT
            }
            Op::Closure => program.new_closure(context, named_function(), take(&mut self.operands[0])),
            Op::Apply | Op::ApplyIn => {
                self.executed.calls += 1;
                let closure = self.operands.remove(0);
                let environment = (op == Op::ApplyIn).then(|| self.operands.remove(0));
                return self.apply(program, context, &closure, environment).map(|()| None);
            }

            Op::Spawn => {
                self.executed.calls += 1;
                self.call(program, context, named_function())?;
                self.move_call_to_new_task(program, context)
            }
            Op::Resume => {
                let task = take(&mut self.operands[0]);
                return self.resume_task(program, context, task).map(|()| None);
            }
            Op::Done => program.has_ended(&self.operands[0])?.into(),
            Op::Yield => {
                let yielded = take(&mut self.operands[0]);
                self.complete(program, Value::UNIT)?;
                if self.tasks.is_empty() {
                    return Ok(Some(Pause::Yielded(yielded)));
                }
                // The resumer's `resume` is then the current statement.
                self.suspend_task(context);
                heap::reserve(0)?;
                yielded
            }
            Op::Run => {
                // The state machines run on a thread of their own, which must see the fuel that this one has used.
                program.executed.update(|total| total + take(&mut self.executed));
                context.run_frames(self.operands[0].as_list().expect("verified: a list"))?
            }

            Op::Poll if store.is_interrupted() => return Err(Trap::interrupted()),
            Op::Poll => Value::UNIT,
            Op::Stopping => store.is_interrupted().into(),
            Op::Overdue => context.is_overdue(self.stack_growth()).into(),
            Op::Preempt => context.preempt(self.stack_growth())?.into(),
            Op::Print => context.print(&self.operands[0])?.into(),
            Op::ReadBytes => context.read_bytes(self.integer(0), self.integer(1))?.into(),
            Op::WriteBytes => context.write_bytes(self.integer(0), self.integer(1), self.operands[2].is_true())?.into(),
            // The ledger has counted these.
            Op::Retain | Op::Release | Op::Borrow => Value::UNIT,
        };
        if result.is_on_heap() {
            heap::reserve(0)?;
        }
        self.complete(program, result).map(|()| None)
    }

    #[inline]
    fn evaluate(&mut self, context: &Context<'_>, op: Op) -> Result<Value, Trap> {
        context.eval(op, &mut self.operands).expect("verified: operands that fit")
    }

    fn integer(&self, operand: usize) -> i64 {
        self.operands[operand].as_int().expect("verified: an integer")
    }

    /// Starts a direct call, with the operands as its arguments.
    fn call(&mut self, program: &Program, context: &Context<'_>, callee: FuncId) -> Result<(), Trap> {
        self.check_stack(context)?;
        let owner = program.layouts[callee].needs_environment_of;
        let environment = owner.map_or(Value::UNIT, |owner| self.environment_of(program, owner));
        self.enter(program, context, callee, environment);
        Ok(())
    }

    /// Keeps the record of a `local` statement, to check on return that nothing else refers to it.
    fn note_local(&mut self, program: &Program, record: &Value) {
        self.executed.locals += 1;
        let call = self.calls.last_mut().expect("a call is under way");
        for earlier in call.locals.extract_if(.., |local| local.site == call.at) {
            self.on_stack.remove(&earlier.record.bits());
        }
        if program.module.flat {
            self.on_stack.insert(record.bits());
        }
        call.locals.push(Local { site: call.at, record: record.clone() });
    }
}
