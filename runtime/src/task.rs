//! Tasks, which are stackless coroutines.
//!
//! A suspended task is a list of coroutine states (the IR's frames), one for each call that is under way. Dropping the
//! task frees all of them without running any of its code.

use irtool_ir::{FuncId, Symbols, frame};

use crate::preemption::BYTES_PER_STATE;
use crate::value::Owner;
use crate::{Context, Continuation, List, MAX_DEPTH, Outcome, Trap, Value};

/// A task of the host's. One that a program has spawned is only a list of frames.
pub struct Task {
    pub(crate) owner: Owner,
    /// What to do before any frame is resumed.
    pending: Option<Pending>,
    /// The frames of the calls under way. A resume goes straight to the last.
    frames: Vec<Value>,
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
    pub(crate) fn new(owner: Owner, function: FuncId, arguments: Vec<Value>) -> Task {
        Task { owner, pending: Some(Pending::Call(function, arguments)), frames: Vec::new() }
    }

    pub(crate) fn continuing(owner: Owner, continuation: Box<dyn Continuation>) -> Task {
        Task { owner, pending: Some(Pending::Continue(continuation)), frames: Vec::new() }
    }

    #[inline]
    pub(crate) fn advance(&mut self, context: &mut Context<'_>) -> Result<Step, Trap> {
        if self.pending.is_some()
            && let Some(step) = self.begin(context)?
        {
            return Ok(step);
        }
        run(&mut self.frames, context)
    }

    /// None if the call turns out to be a state machine, whose frame is then ready to resume.
    fn begin(&mut self, context: &mut Context<'_>) -> Result<Option<Step>, Trap> {
        let outcome = match self.pending.take() {
            Some(Pending::Call(function, arguments)) => context.machine().code.call(context, function, &arguments)?,
            Some(Pending::Continue(continuation)) => continuation.resume(context)?,
            None => return Ok(None),
        };
        Ok(match outcome {
            Outcome::Returned(frame) if resumer_of(&frame, &context.machine().image().symbols).is_some() => {
                self.frames.push(frame);
                None
            }
            Outcome::Returned(value) => Some(Step::Done(value)),
            Outcome::Yielded(value, continuation) => {
                self.pending = Some(Pending::Continue(continuation));
                Some(Step::Yielded(value))
            }
        })
    }
}

impl Context<'_> {
    /// The operation `run`. While it lasts the list looks empty to the program.
    pub fn run_frames(&mut self, frames: List<'_>) -> Result<Value, Trap> {
        self.assert_writable(frames.value());
        self.run_own_frames(frames)
    }

    /// Lends the items of the list in which an interpreter keeps a suspended task's stack frames.
    pub fn edit_saved_stack<R>(&self, stack: List<'_>, work: impl FnOnce(&mut Vec<Value>) -> R) -> R {
        self.assert_writable(stack.value());
        stack.edit(work)
    }

    /// For native code, which has only its own machine's lists.
    #[inline]
    pub(crate) fn run_own_frames(&mut self, frames: List<'_>) -> Result<Value, Trap> {
        self.machine().store().check_stack()?;
        let (Step::Yielded(value) | Step::Done(value)) = frames.edit(|frames| run(frames, self))?;
        Ok(value)
    }
}

#[inline]
fn resumer_of(frame: &Value, symbols: &Symbols) -> Option<FuncId> {
    symbols.shapes[frame.as_record()?.shape()].resume
}

#[inline]
fn run(frames: &mut Vec<Value>, context: &mut Context<'_>) -> Result<Step, Trap> {
    step(frames, context).map_err(|trap| unwind(frames, &context.machine().image().symbols, trap))
}

#[inline]
fn step(frames: &mut Vec<Value>, context: &mut Context<'_>) -> Result<Step, Trap> {
    let symbols = &context.machine().image().symbols;
    let mut result = None;
    while let Some(frame) = frames.last() {
        let resume = resumer_of(frame, symbols).ok_or_else(|| Trap::new("what is resumed is not a frame"))?;
        if let Some(result) = result.take() {
            swap_mail(frame, result);
        }
        let signal = context.machine().code.resume(context, resume, frame)?;
        let mail = swap_mail(frame, Value::UNIT);
        match signal {
            frame::YIELDED => return Ok(Step::Yielded(mail)),
            frame::CALLED if frames.len() >= MAX_DEPTH => return Err(Trap::too_deep()),
            frame::CALLED => {
                context.count_state(BYTES_PER_STATE);
                frames.push(mail);
            }
            _ => {
                context.count_state(-BYTES_PER_STATE);
                frames.pop();
                result = Some(mail);
            }
        }
    }
    result.map(Step::Done).ok_or_else(|| Trap::new("a task that has ended is resumed"))
}

/// Adds the suspended callers to a backtrace. The innermost frame was running, and has added itself.
///
/// That frame is now in none of its states, so the task ends, and can never be resumed.
#[cold]
fn unwind(frames: &mut Vec<Value>, symbols: &Symbols, mut trap: Trap) -> Trap {
    for record in frames.iter().rev().skip(1).filter_map(Value::as_record) {
        let shape = &symbols.shapes[record.shape()];
        let state = (frame::STATE < shape.fields.len()).then(|| record.get(frame::STATE).as_int()).flatten();
        trap.pass(symbols, state.and_then(|state| *shape.suspensions.get(usize::try_from(state).ok()?)?));
    }
    // The cycle collector relies on a mailbox being emptied as soon as its resume function returns.
    if let Some(frame) = frames.last().filter(|frame| resumer_of(frame, symbols).is_some()) {
        swap_mail(frame, Value::UNIT);
    }
    frames.clear();
    trap
}

#[inline]
fn swap_mail(frame: &Value, mail: Value) -> Value {
    frame.as_record().expect("a frame is a record").replace(frame::MAILBOX, mail)
}
