//! Lowers statements.

use irtool_ir::{Id, Op, Type};

use super::Lowering;
use crate::tiny::syntax::{Expr, Statement};

impl<'p, 's> Lowering<'_, 'p, 's> {
    pub(super) fn jump_if_open(&mut self, target: Id) {
        if self.body.is_open() {
            self.body.jump(target);
        }
    }

    pub(super) fn block(&mut self, statements: &'p [Statement<'s>]) {
        self.shared.declare_all(self.body.builder, statements, Some(self.home));
        statements.iter().for_each(|statement| self.statement(statement));
        self.shared.scopes.close();
    }

    pub(super) fn statement(&mut self, statement: &'p Statement<'s>) {
        if let Some((name, function)) = statement.as_function() {
            return self.shared.define_named(self.body.builder, name, function);
        }
        if !self.body.is_open() {
            let unreachable = self.body.block("unreachable");
            self.body.enter(unreachable);
        }
        match statement {
            Statement::Fn(..) | Statement::LetFn(..) => {}
            Statement::Let(name, value) => {
                let (value, variable) = (self.expression(value), self.shared.scopes.arrive_at(*name));
                self.assign(variable, value);
            }
            Statement::Assign(assignment) => self.assignment(assignment),
            Statement::Expr(expression) => _ = self.expression(expression),
            Statement::Block(statements) => self.block(statements),
            Statement::If(arms, otherwise) => self.conditional(arms, otherwise),
            Statement::Loop(repetition) => self.repeat(repetition),
            Statement::Break(at) | Statement::Continue(at) => match self.innermost_loop {
                Some(exits) if matches!(statement, Statement::Break(_)) => self.body.jump(exits.done),
                Some(exits) => self.body.jump(exits.next),
                None => _ = self.error(*at, "this is not in a loop".into()),
            },
            Statement::Return(value) => {
                let value = self.expression(value);
                self.body.ret(value);
            }
            Statement::Yield(yielded) => {
                let value = self.expression(yielded);
                self.primitive("tiny.may_yield", &[]);
                self.body.op(Op::Yield, &[value]);
            }
        }
    }

    /// Goes on in a new block if the condition holds, and else to `otherwise`.
    pub(super) fn test(&mut self, condition: &'p Expr<'s>, label: &str, otherwise: Id) {
        let (value, then) = (self.expression(condition), self.body.block(label));
        let holds = self.narrow(value, Type::BOOL, "a condition");
        self.body.branch(holds, then, otherwise);
        self.body.enter(then);
    }

    fn conditional(&mut self, arms: &'p [(Expr<'s>, Vec<Statement<'s>>)], otherwise: &'p [Statement<'s>]) {
        let join = self.body.block("join");
        for (index, (condition, block)) in arms.iter().enumerate() {
            let next = if index + 1 == arms.len() && otherwise.is_empty() { join } else { self.body.block("else") };
            self.test(condition, "then", next);
            self.block(block);
            self.jump_if_open(join);
            self.body.enter(next);
        }
        if !otherwise.is_empty() {
            self.block(otherwise);
            self.jump_if_open(join);
            self.body.enter(join);
        }
    }
}
