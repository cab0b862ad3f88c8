//! A call that can be suspended. Dropping a task frees all that it holds, at any depth, without running it.

use irtool_ir::{FuncId, Symbols, frame};

use crate::{Context, Continuation, MAX_DEPTH, Outcome, Trap, Value};

pub struct Task {
    /// What to do before any frame is resumed.
    pending: Option<Pending>,
    /// The frames of the calls under way, each with its resume function. A resume goes straight to the last.
    frames: Vec<(FuncId, Value)>,
}

enum Pending {
    Call(FuncId, Vec<Value>),
    Continue(Box<dyn Continuation>),
}

pub enum Step {
    Yielded(Value),
    Done(Value),
}

impl Task {
    pub(crate) fn new(function: FuncId, arguments: Vec<Value>) -> Task {
        Task { pending: Some(Pending::Call(function, arguments)), frames: Vec::new() }
    }

    #[inline]
    pub(crate) fn advance(&mut self, context: &mut Context<'_>) -> Result<Step, Trap> {
        self.run(context).map_err(|trap| self.unwind(&context.machine.module().symbols, trap))
    }

    /// Adds the suspended callers to a backtrace. The innermost frame was running, and has added itself.
    #[cold]
    fn unwind(&self, symbols: &Symbols, mut trap: Trap) -> Trap {
        for record in self.frames.iter().rev().skip(1).filter_map(|(_, frame)| frame.as_record()) {
            let shape = &symbols.shapes[record.shape()];
            let state = (frame::STATE < shape.fields.len()).then(|| record.get(frame::STATE).as_int()).flatten();
            trap.pass(symbols, state.and_then(|state| *shape.suspensions.get(usize::try_from(state).ok()?)?));
        }
        trap
    }

    #[inline]
    fn run(&mut self, context: &mut Context<'_>) -> Result<Step, Trap> {
        if self.pending.is_some()
            && let Some(step) = self.begin(context)?
        {
            return Ok(step);
        }
        while let Some((resume, frame)) = self.frames.last() {
            let Outcome::Returned(signal) = context.machine.code.call(context, *resume, std::slice::from_ref(frame))?
            else {
                return Err(Trap::new("a resume function yields"));
            };
            let mail = swap_mail(frame, Value::UNIT);
            match signal.as_int() {
                Some(frame::YIELDED) => return Ok(Step::Yielded(mail)),
                Some(frame::CALLED) if self.frames.len() >= MAX_DEPTH => return Err(Trap::too_deep()),
                Some(frame::CALLED) => self.push(context, mail).map_err(|_| Trap::new("the callee is not a frame"))?,
                _ => {
                    self.frames.pop();
                    let Some((_, caller)) = self.frames.last() else { return Ok(Step::Done(mail)) };
                    swap_mail(caller, mail);
                }
            }
        }
        Err(Trap::new("a task that has ended is resumed"))
    }

    /// None if the call turns out to be a state machine, whose frame is then ready to resume.
    fn begin(&mut self, context: &mut Context<'_>) -> Result<Option<Step>, Trap> {
        let outcome = match self.pending.take() {
            Some(Pending::Call(function, arguments)) => context.machine.code.call(context, function, &arguments)?,
            Some(Pending::Continue(continuation)) => continuation.resume(context)?,
            None => return Ok(None),
        };
        Ok(match outcome {
            Outcome::Returned(value) => self.push(context, value).err().map(Step::Done),
            Outcome::Yielded(value, continuation) => {
                self.pending = Some(Pending::Continue(continuation));
                Some(Step::Yielded(value))
            }
        })
    }

    /// Gives the value back if it is not a frame.
    fn push(&mut self, context: &Context<'_>, frame: Value) -> Result<(), Value> {
        let Some(resume) = context.machine.module().symbols.resumer_of(frame.typ()) else { return Err(frame) };
        self.frames.push((resume, frame));
        Ok(())
    }
}

#[inline]
fn swap_mail(frame: &Value, mail: Value) -> Value {
    frame.as_record().expect("a frame is a record").replace(frame::MAILBOX, mail)
}
