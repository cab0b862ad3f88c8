//! Lowers expressions. Each gives an operand, and leaves the location at its own line.

use irtool_ir::{Arg, Id, Op, Span, Type};
use rustc_hash::FxHashSet;

use super::{Declared, Lowering, Meaning, declare_function};
use crate::tiny::syntax::{Expr, ExprKind, Suffix, Word};

/// Each is the function `@tiny.NAME`, and takes so many arguments. A direct call of `print` takes any number.
const BUILT_INS: [(&str, usize); 24] = [
    ("print", 1),
    ("str", 1),
    ("num", 1),
    ("type", 1),
    ("error", 1),
    ("args", 0),
    ("len", 1),
    ("push", 2),
    ("pop", 1),
    ("slice", 3),
    ("join", 2),
    ("ord", 1),
    ("chr", 1),
    ("floor", 1),
    ("abs", 1),
    ("min", 2),
    ("max", 2),
    ("sqrt", 1),
    ("sin", 1),
    ("cos", 1),
    ("log", 1),
    ("pow", 2),
    ("resume", 1),
    ("done", 1),
];

/// The bitwise operators, and their functions in the prelude.
const BITWISE: [(&str, &str); 6] = [
    ("&", "tiny.and"),
    ("|", "tiny.or"),
    ("^", "tiny.xor"),
    ("<<", "tiny.shift_left"),
    (">>", "tiny.shift_right"),
    (">>>", "tiny.shift_right_unsigned"),
];

impl<'p, 's> Lowering<'_, 'p, 's> {
    pub(super) fn expression(&mut self, expression: &'p Expr<'s>) -> Arg {
        self.locate(expression.at);
        match &expression.kind {
            ExprKind::Nil => Arg::Unit,
            ExprKind::Bool(truth) => (*truth).into(),
            ExprKind::Number(number) => (*number).into(),
            ExprKind::Text(units) => self.body.builder.text(units).into(),
            ExprKind::Name(name) => self.meaning_of(*name).map_or(Arg::Unit, |meaning| self.value_of(meaning)),
            ExprKind::List(items) => {
                let list = self.body.op(Op::ListNew, &[]);
                for item in items {
                    let item = self.expression(item);
                    self.body.op(Op::ListPush, &[list, item]);
                }
                list
            }
            ExprKind::Record(fields) => self.record(fields),
            ExprKind::Function(function) => {
                // A trap for a wrong number of arguments shows this name.
                let symbol = format!("fn.line{}", expression.at.line);
                let (declared, meaning) =
                    self.home.function(self.body.builder, &symbol, function.params.len(), function.has_functions);
                self.shared.define(self.body.builder, declared, "fn", function);
                self.locate(expression.at);
                self.value_of(meaning)
            }
            ExprKind::Unary(operator, operand) if operator.text == "~" => {
                let operand = self.expression(operand);
                self.bitwise("tiny.xor", [operand, (-1.0).into()], *operator)
            }
            ExprKind::Unary(operator, operand) => {
                let (op, typ) = if operator.text == "-" { (Op::Neg, Type::NUM) } else { (Op::Not, Type::BOOL) };
                let operand = self.expression(operand);
                let operand = self.operand(operand, typ, *operator);
                self.body.op(op, &[operand])
            }
            ExprKind::Binary(first, rest) => {
                let first = self.expression(first);
                rest.iter().fold(first, |left, (operator, right)| self.binary(left, *operator, right))
            }
            ExprKind::Suffixed(first, suffixes) => self.suffixed(first, suffixes),
        }
    }

    fn expressions(&mut self, expressions: &'p [Expr<'s>]) -> Vec<Arg> {
        expressions.iter().map(|expression| self.expression(expression)).collect()
    }

    fn meaning_of(&mut self, name: Word<'s>) -> Option<Meaning> {
        let meaning = self.shared.scopes.find(name.text, self.level).or_else(|| {
            let &(_, arity) = BUILT_INS.iter().find(|built_in| built_in.0 == name.text)?;
            let id = match name.text {
                "type" => self.shared.records.type_function(self.body.builder),
                _ => self.shared.prelude.symbol(self.body.builder, &format!("tiny.{}", name.text)),
            };
            Some(Meaning::Function(Declared { id, frame: None, arity }, None))
        });
        if meaning.is_none() {
            self.error(name.at, format!("nothing is called `{}` here", name.text));
        }
        meaning
    }

    /// The value as a `num` or a `bool`. It traps if it is none, and says that `user` needs one.
    pub(super) fn narrow(&mut self, value: Arg, typ: Type, user: &str) -> Arg {
        if self.body.has_type(value, typ) {
            return value;
        }
        let kind = if typ == Type::NUM { "number" } else { "boolean" };
        let message = self.body.text(&format!("{user} needs a {kind}, not $1"));
        self.primitive(&format!("tiny.as_{kind}"), &[value, message])
    }

    fn operand(&mut self, value: Arg, typ: Type, operator: Word<'_>) -> Arg {
        self.locate(operator.at);
        self.narrow(value, typ, &format!("`{}`", operator.text))
    }

    pub(super) fn binary(&mut self, left: Arg, operator: Word<'s>, right: &'p Expr<'s>) -> Arg {
        if let "&&" | "||" = operator.text {
            return self.short_circuit(left, operator, right);
        }
        let right = self.expression(right);
        self.locate(operator.at);
        if let Some((_, primitive)) = BITWISE.iter().find(|(sign, _)| *sign == operator.text) {
            return self.bitwise(primitive, [left, right], operator);
        }
        // The operation on numbers, and the primitive that also takes two strings.
        let (op, general) = match operator.text {
            "==" => return self.primitive("tiny.equal", &[left, right]),
            "!=" => {
                let equal = self.primitive("tiny.equal", &[left, right]);
                return self.body.op(Op::Not, &[equal]);
            }
            "+" => (Op::Add, Some("tiny.plus")),
            "-" => (Op::Sub, None),
            "*" => (Op::Mul, None),
            "/" => (Op::Div, None),
            "%" => (Op::Rem, None),
            "<" => (Op::Lt, Some("tiny.less")),
            ">" => (Op::Gt, Some("tiny.less")),
            "<=" => (Op::Le, Some("tiny.at_most")),
            _ => (Op::Ge, Some("tiny.at_most")),
        };
        match general {
            Some(primitive) if op == Op::Add => self.primitive(primitive, &[left, right]),
            Some(primitive) => {
                let (low, high, kinds) =
                    if matches!(op, Op::Gt | Op::Ge) { (right, left, "$2 and $1") } else { (left, right, "$1 and $2") };
                let message = self.body.text(&format!("only two numbers or two strings have an order, not {kinds}"));
                self.primitive(primitive, &[low, high, message])
            }
            None => {
                let operands = [left, right].map(|operand| self.operand(operand, Type::NUM, operator));
                self.body.op(op, &operands)
            }
        }
    }

    fn bitwise(&mut self, primitive: &str, operands: [Arg; 2], operator: Word<'_>) -> Arg {
        let numbers = operands.map(|operand| self.operand(operand, Type::NUM, operator));
        self.primitive(primitive, &numbers)
    }

    fn short_circuit(&mut self, left: Arg, operator: Word<'s>, right: &'p Expr<'s>) -> Arg {
        let (result, second, join) =
            (self.body.slot("truth", Type::BOOL), self.body.block("second"), self.body.block("join"));
        let left = self.operand(left, Type::BOOL, operator);
        self.body.assign(result, left);
        if operator.text == "&&" {
            self.body.branch(left, second, join)
        } else {
            self.body.branch(left, join, second)
        }
        self.body.enter(second);
        let right = self.expression(right);
        let right = self.operand(right, Type::BOOL, operator);
        self.body.assign(result, right);
        self.body.jump(join);
        self.body.enter(join);
        self.body.op(Op::Load, &[result.into()])
    }

    fn record(&mut self, fields: &'p [(Word<'s>, Expr<'s>)]) -> Arg {
        fields.iter().for_each(|&(name, _)| self.shared.field_names.declare(name));
        let mut seen = FxHashSet::default();
        if let Some((name, _)) = fields.iter().find(|field| !seen.insert(field.0.text)) {
            // The values may have errors of their own, or declare fields.
            fields.iter().for_each(|(_, value)| _ = self.expression(value));
            return self.error(name.at, format!("the field `{}` is given twice", name.text));
        }
        let shape = self.shared.records.shape(self.body.builder, fields.iter().map(|field| field.0.text).collect());
        let operands: Vec<Arg> =
            [shape.into()].into_iter().chain(fields.iter().map(|field| self.expression(&field.1))).collect();
        self.body.op(Op::New, &operands)
    }

    fn suffixed(&mut self, first: &'p Expr<'s>, suffixes: &'p [Suffix<'s>]) -> Arg {
        let (start, rest) = match (&first.kind, suffixes) {
            (ExprKind::Name(name), [Suffix::Call { at, arguments, spawns }, rest @ ..]) => {
                (self.call_named(*name, *at, arguments, *spawns), rest)
            }
            _ => (self.expression(first), suffixes),
        };
        rest.iter().fold(start, |value, suffix| match suffix {
            Suffix::Call { at, arguments, spawns } => self.call_value(value, *at, arguments, *spawns),
            Suffix::Index(index) => {
                let index = self.expression(index);
                self.primitive("tiny.item", &[value, index])
            }
            Suffix::Field(name) => {
                self.shared.field_names.note_use(*name);
                self.access(*name, Op::Get, &[value])
            }
        })
    }

    pub(super) fn access(&mut self, field: Word<'s>, op: Op, operands: &[Arg]) -> Arg {
        let accessor = self.shared.records.accessor(self.body.builder, field.text, op);
        self.locate(field.at);
        self.body.call(accessor, operands)
    }

    fn call_named(&mut self, name: Word<'s>, at: Span, arguments: &'p [Expr<'s>], spawns: bool) -> Arg {
        if name.text == "print" && !spawns && self.shared.scopes.find(name.text, self.level).is_none() {
            return self.print(at, arguments);
        }
        self.locate(at);
        match self.meaning_of(name) {
            Some(Meaning::Function(Declared { arity, .. }, _)) if arity != arguments.len() => {
                // The arguments may have errors of their own, or declare fields.
                self.expressions(arguments);
                let message = format!("`{}` takes {arity} argument(s), and is given {}", name.text, arguments.len());
                self.error(name.at, message)
            }
            Some(Meaning::Function(function, None)) => {
                let arguments = self.expressions(arguments);
                self.locate(at);
                self.call(function.id, &arguments, spawns)
            }
            other => {
                let callee = other.map_or(Arg::Unit, |meaning| self.value_of(meaning));
                self.call_value(callee, at, arguments, spawns)
            }
        }
    }

    fn call(&mut self, callee: Id, arguments: &[Arg], spawns: bool) -> Arg {
        let result = self.body.op(if spawns { Op::Spawn } else { Op::Call }, &[&[callee.into()], arguments].concat());
        if spawns { self.primitive("tiny.wrap_task", &[result]) } else { result }
    }

    fn call_value(&mut self, callee: Arg, at: Span, arguments: &'p [Expr<'s>], spawns: bool) -> Arg {
        let operands = [vec![callee], self.expressions(arguments)].concat();
        if !spawns {
            self.locate(at);
            return self.body.op(Op::Apply, &operands);
        }
        // The IR spawns a function by its name, so this one is given the closure.
        let starter = declare_function(self.body.builder, "spawn", operands.len(), None, false);
        let mut body = self.body.builder.body(starter.id);
        let params: Vec<Arg> = body.params().iter().map(|&param| param.into()).collect();
        let result = body.op(Op::Apply, &params);
        body.ret(result);
        self.locate(at);
        self.call(starter.id, &operands, true)
    }

    fn print(&mut self, at: Span, arguments: &'p [Expr<'s>]) -> Arg {
        let values = self.expressions(arguments);
        self.locate(at);
        let texts: Vec<Arg> = values.into_iter().map(|value| self.primitive("tiny.str", &[value])).collect();
        self.body.print_line(&texts)
    }
}
