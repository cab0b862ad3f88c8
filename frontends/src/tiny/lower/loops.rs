//! Lowers loops. A `for` becomes the `while` that a programmer would write, with a counter that the body cannot name:
//!
//! ```text
//! for i in a..b { ... }       counter = a; while counter < b { let i = counter; ...; counter += 1; }
//! for x in xs { ... }         counter = 0; while counter < len(xs) { let x = xs[counter]; ...; counter += 1; }
//! ```
//!
//! `a`, `b` and `xs` are evaluated once, before the loop, and `continue` goes to the increment.

use irtool_ir::{Arg, Id, Op, Type};

use super::Lowering;
use crate::tiny::syntax::{Expr, Header, Loop, Word};

/// The blocks that `continue` and `break` go to.
#[derive(Clone, Copy)]
pub(super) struct LoopExits {
    pub next: Id,
    pub done: Id,
}

/// Where the counter of a `for` stops.
#[derive(Clone, Copy)]
enum Limit {
    Number(Arg),
    /// The length of a list or string. It is read in each iteration, because the body may change a list.
    LengthOf(Arg),
}

impl<'p, 's> Lowering<'_, 'p, 's> {
    pub(super) fn repeat(&mut self, repetition: &'p Loop<'s>) {
        let outer_home = self.home;
        let outer_loop = self.innermost_loop;
        match &repetition.header {
            Header::While(condition) => self.while_loop(condition, repetition),
            Header::Each { variable, sequence } => {
                let sequence = self.expression(sequence);
                self.for_loop(*variable, 0.0.into(), Limit::LengthOf(sequence), repetition);
            }
            Header::Range { variable, start, end } => {
                let start = self.bound(start);
                let end = self.bound(end);
                self.for_loop(*variable, start, Limit::Number(end), repetition);
            }
        }
        self.home = outer_home;
        self.innermost_loop = outer_loop;
    }

    fn bound(&mut self, bound: &'p Expr<'s>) -> Arg {
        let value = self.expression(bound);
        self.narrow(value, Type::NUM, "`..`")
    }

    /// Gives the iteration an environment of its own, if a function in the loop may capture its variables.
    fn start_iteration(&mut self, repetition: &'p Loop<'s>, exits: LoopExits) {
        self.innermost_loop = Some(exits);
        if let Some(captures) = &repetition.captures {
            self.home = self.home.open_round(&mut self.body, captures);
        }
    }

    fn while_loop(&mut self, condition: &'p Expr<'s>, repetition: &'p Loop<'s>) {
        let head = self.body.block("loop");
        let done = self.body.block("done");
        self.body.jump(head);
        self.body.enter(head);
        self.start_iteration(repetition, LoopExits { next: head, done });
        self.test(condition, "body", done);
        self.block(&repetition.body);
        self.jump_if_open(head);
        self.body.enter(done);
    }

    fn for_loop(&mut self, name: Word<'s>, start: Arg, limit: Limit, repetition: &'p Loop<'s>) {
        let [head, body, next, done] = ["loop", "body", "next", "done"].map(|label| self.body.block(label));
        let counter = match limit {
            Limit::Number(_) => self.body.slot(name.text, Type::NUM),
            Limit::LengthOf(_) => self.body.slot(&format!("{}.index", name.text), Type::NUM),
        };
        self.locate(name.at);
        self.body.assign(counter, start);
        self.body.jump(head);

        self.body.enter(head);
        let count = self.body.op(Op::Load, &[counter.into()]);
        let end = match limit {
            Limit::Number(end) => end,
            Limit::LengthOf(sequence) => {
                let message = self.body.text("`for` needs a list, a string or a range, not $1");
                self.primitive("tiny.length", &[sequence, message])
            }
        };
        let has_more = self.body.op(Op::Lt, &[count, end]);
        self.body.branch(has_more, body, done);

        self.body.enter(body);
        self.start_iteration(repetition, LoopExits { next, done });
        let value = match limit {
            Limit::Number(_) => count,
            Limit::LengthOf(sequence) => self.primitive("tiny.item", &[sequence, count]),
        };
        let variable = self.home.variable(self.body.builder, name.text, false);
        self.assign(variable, value);
        self.shared.scopes.open();
        self.shared.scopes.declare(name, variable, true).expect("the scope is empty");
        self.block(&repetition.body);
        self.shared.scopes.close();
        self.jump_if_open(next);

        self.body.enter(next);
        self.locate(name.at);
        let count = self.body.op(Op::Load, &[counter.into()]);
        let incremented = self.body.op(Op::Add, &[count, 1.0.into()]);
        self.body.assign(counter, incremented);
        self.body.jump(head);
        self.body.enter(done);
    }
}
