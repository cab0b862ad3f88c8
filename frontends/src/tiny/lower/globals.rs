//! Chooses what each global holds before its `let` has run.
//!
//! That is nil, which only a function that is called by an earlier `let` can see. Where there is no such call, the
//! global starts with the value that it is about to get instead. Its type then does not include nil, and if the program
//! never assigns it, the optimiser sees a constant.

use irtool_ir::{Arg, Builder, Start};
use rustc_hash::FxHashMap;

use crate::tiny::syntax::{Expr, ExprKind, Statement, Suffix};

/// The starts of the globals that need not start as nil, by name.
pub fn starts<'s>(builder: &mut Builder, items: &[Statement<'s>]) -> FxHashMap<&'s str, Start> {
    let mut numbers = FxHashMap::default();
    let mut starts = FxHashMap::default();
    for item in items.iter().filter(|item| item.as_function().is_none()) {
        let Statement::Let(name, value) = item else { break };
        if has_call(value) {
            break;
        }
        let number = evaluate(value, &numbers);
        numbers.extend(number.map(|number| (name.text, number)));
        let start = match &value.kind {
            ExprKind::Bool(truth) => Some(Start::Const((*truth).into())),
            ExprKind::Text(units) => Some(Start::Const(builder.text(units).into())),
            ExprKind::List(_) => Some(Start::List(Vec::new())),
            _ => number.map(|number| Start::Const(Arg::from(number))),
        };
        starts.extend(start.map(|start| (name.text, start)));
    }
    starts
}

fn has_call(expression: &Expr<'_>) -> bool {
    match &expression.kind {
        ExprKind::Nil | ExprKind::Bool(_) | ExprKind::Number(_) | ExprKind::Text(_) => false,
        ExprKind::Name(_) | ExprKind::Function(_) => false,
        ExprKind::List(items) => items.iter().any(has_call),
        ExprKind::Record(fields) => fields.iter().any(|(_, value)| has_call(value)),
        ExprKind::Unary(_, operand) => has_call(operand),
        ExprKind::Binary(first, rest) => has_call(first) || rest.iter().any(|(_, operand)| has_call(operand)),
        ExprKind::Suffixed(first, suffixes) => {
            let calls = |suffix: &Suffix<'_>| match suffix {
                Suffix::Call { .. } => true,
                Suffix::Index(index) => has_call(index),
                Suffix::Field(_) => false,
            };
            has_call(first) || suffixes.iter().any(calls)
        }
    }
}

/// The value of arithmetic on literals and on earlier globals.
fn evaluate(expression: &Expr<'_>, numbers: &FxHashMap<&str, f64>) -> Option<f64> {
    match &expression.kind {
        ExprKind::Number(number) => Some(*number),
        ExprKind::Name(name) => numbers.get(name.text).copied(),
        ExprKind::Unary(operator, operand) if operator.text == "-" => Some(-evaluate(operand, numbers)?),
        ExprKind::Binary(first, rest) => rest.iter().try_fold(evaluate(first, numbers)?, |left, (operator, right)| {
            let right = evaluate(right, numbers)?;
            match operator.text {
                "+" => Some(left + right),
                "-" => Some(left - right),
                "*" => Some(left * right),
                "/" => Some(left / right),
                _ => None,
            }
        }),
        _ => None,
    }
}
