//! Runs a rule on particular values: matches it as a pass would, and evaluates both of its sides as the interpreter does.

use cranelift_entity::EntityRef;
use irtool_ir::analysis::Range;
use irtool_ir::{Atom, Const, Op, SsaId, Symbols, Type};
use irtool_runtime::{Value, ops};

use super::{Operands, Pattern, Rule, Term};
use crate::utils::can_evaluate;

/// The value of one variable of a rule.
#[derive(Clone, Copy, Debug)]
pub struct Binding {
    pub value: Const,
    /// The range that the rule is told of. Without one, the range of a whole number is exact.
    pub range: Option<Range>,
}

/// What one side of a rule computes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Value(Const),
    /// A trap, with its message.
    Trap(String),
    /// This operation is given an operand of the wrong type.
    IllTyped(Op),
}

pub struct Sides {
    pub pattern: Outcome,
    pub replacement: Outcome,
}

impl Rule {
    /// What both sides compute, given a binding for each variable. It is None if the rule does not apply.
    pub fn try_on(&self, bindings: &[Binding], symbols: &mut Symbols) -> Option<Sides> {
        let mut instance = Instance { values: bindings.to_vec(), definitions: vec![None; bindings.len()] };
        let operands = instance.build_all(&self.operands, symbols)?;
        let pattern = instance.evaluate(self.op, &operands, symbols);
        if matches!(pattern, Outcome::IllTyped(_)) {
            return None;
        }
        let term = self.apply(&operands, &instance, symbols)?;
        Some(Sides { pattern, replacement: instance.run(&term, symbols) })
    }
}

/// A pattern as SSA values: first its variables, and then its inner operations.
struct Instance {
    values: Vec<Binding>,
    definitions: Vec<Option<(Op, Vec<Atom>)>>,
}

impl Instance {
    fn value(&self, atom: Atom) -> Const {
        match atom {
            Atom::Value(value) => self.values[value.index()].value,
            _ => atom.as_const().expect("a rule has no symbols"),
        }
    }

    fn build_all(&mut self, patterns: &[Pattern], symbols: &mut Symbols) -> Option<Vec<Atom>> {
        patterns.iter().map(|pattern| self.build(pattern, symbols)).collect()
    }

    /// It is None if an operation is ill typed or traps, since no run then reaches the statement that the rule replaces.
    fn build(&mut self, pattern: &Pattern, symbols: &mut Symbols) -> Option<Atom> {
        match pattern {
            Pattern::Literal(constant) => Some((*constant).into()),
            Pattern::Variable { index, must_be_constant: true, .. } => Some(self.values[*index].value.into()),
            Pattern::Variable { index, .. } => Some(SsaId::new(*index).into()),
            Pattern::Op(op, patterns) => {
                let operands = self.build_all(patterns, symbols)?;
                let Outcome::Value(value) = self.evaluate(*op, &operands, symbols) else { return None };
                self.values.push(Binding { value, range: None });
                self.definitions.push(Some((*op, operands)));
                Some(SsaId::new(self.values.len() - 1).into())
            }
        }
    }

    fn evaluate(&self, op: Op, operands: &[Atom], symbols: &mut Symbols) -> Outcome {
        let constants: Vec<Atom> = operands.iter().map(|&operand| self.value(operand).into()).collect();
        if !can_evaluate(op, &constants) {
            return Outcome::IllTyped(op);
        }
        let mut values: Vec<Value> = operands.iter().map(|&atom| Value::of_const(self.value(atom), symbols)).collect();
        match ops::eval(op, &mut values).expect("a rule's operations need only their operands") {
            Ok(value) => Outcome::Value(value.to_const(symbols).expect("a rule's operations make no object")),
            Err(trap) => Outcome::Trap(trap.message().to_owned()),
        }
    }

    fn run(&self, term: &Term, symbols: &mut Symbols) -> Outcome {
        let (op, terms) = match term {
            Term::Atom(atom) => return Outcome::Value(self.value(*atom)),
            Term::Op(op, terms) => (*op, terms),
        };
        let mut operands = Vec::new();
        for term in terms {
            match self.run(term, symbols) {
                Outcome::Value(value) => operands.push(value.into()),
                failure => return failure,
            }
        }
        self.evaluate(op, &operands, symbols)
    }
}

impl Operands for Instance {
    fn type_of(&self, atom: Atom) -> Type {
        self.value(atom).typ()
    }

    fn made_by(&self, atom: Atom) -> Option<(Op, &[Atom])> {
        self.definitions[atom.as_value()?.index()].as_ref().map(|(op, operands)| (*op, &operands[..]))
    }

    fn range_of(&self, atom: Atom) -> Option<Range> {
        let given = atom.as_value().and_then(|value| self.values[value.index()].range);
        given.or_else(|| Atom::from(self.value(atom)).as_whole().map(Range::single))
    }
}
