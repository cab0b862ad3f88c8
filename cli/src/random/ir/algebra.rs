//! Writes many small expressions over a few operands.
//!
//! A peephole rewrite matches two or three operations with particular operands, such as `x + 1 > x`. Statements that
//! choose their operands freely form such a chain too seldom, so some programs consist of nothing else.

use irtool_ir::{Atom, Const, Effects, Expected, Op, Traits, Type};

use super::Generator;
use super::style::{Family, SCALAR};

/// The operands that the expressions of one group share.
struct Terms {
    number: Type,
    x: Atom,
    y: Atom,
    constant: Atom,
}

fn whole_constant(value: i64, number: Type) -> Const {
    if number == Type::INT { Const::Int(value) } else { Const::num(value as f64) }
}

impl Generator<'_> {
    /// Computes an inner expression, and prints a few outer ones that use it.
    pub(super) fn algebra(&mut self) {
        let first = self.body.values.len();
        let number = self.dice.pick(self.style.numbers);
        let [x, y] = [(); 2].map(|()| self.leaf(number));
        let terms = Terms { number, x, y, constant: self.simple_constant(number) };

        let mut inner = self.inner_expression(&terms);
        for _ in 0..self.dice.between(1..=5) {
            let outer = self.outer_expression(inner, &terms);
            self.define(Op::Print, &[outer]);
            if self.dice.chance(0.15) {
                inner = outer;
            }
        }
        // The next group starts from the same inputs, and not from these results.
        self.body.values.truncate(first);
    }

    /// Mostly one of the constants that identities are about.
    fn simple_constant(&mut self, number: Type) -> Atom {
        let simple = whole_constant(self.dice.pick(&[0, 0, 0, 1, 1, 1, -1, 2, 2, 3, 4, 8]), number);
        match self.dice.below(10) {
            // Arithmetic on these rounds, as it does not on small whole numbers.
            0..=1 if number == Type::NUM => Const::num(self.dice.pick(&[0.1, 0.3, -0.7, 1e16])),
            0..=6 => simple,
            _ => self.constant(number).unwrap_or(simple),
        }
        .into()
    }

    /// The operations on scalars that have an operand of this type, with the types of their operands.
    fn operations_on(&self, typ: Type, number: Type) -> Vec<(Op, Vec<Type>)> {
        let signature = |op: Op| {
            let scalar = |expected| match expected {
                Expected::Value { typ, .. } if typ.is_within(SCALAR) => Some(typ),
                _ => None,
            };
            let types: Vec<Type> = self.expected(op, None, number).into_iter().map(scalar).collect::<Option<_>>()?;
            let is_function = (op.info().facts.effects - Effects::TRAPS).is_empty() && !op.is(Traits::CLAIM);
            (is_function && types.iter().any(|&wanted| typ.is_within(wanted))).then_some((op, types))
        };
        let has_bits = self.style.has(Family::Bits);
        let is_in_style = |family| family == Family::Arithmetic || (has_bits && family == Family::Bits);
        Op::ALL.iter().copied().filter(|&op| is_in_style(Family::of(op))).filter_map(signature).collect()
    }

    fn inner_expression(&mut self, terms: &Terms) -> Atom {
        let mut operations = self.operations_on(terms.number, terms.number);
        // Most identities are about the basic arithmetic.
        if self.dice.chance(0.5) {
            operations.retain(|(op, _)| op.is(Traits::PROPAGATES_NAN) && !op.info().result.is_within(Type::NUM));
        }
        let (op, types) = self.dice.pick(&operations);
        let other = self.dice.pick(&[terms.constant, terms.constant, terms.constant, terms.y, terms.y, terms.x]);
        self.combine(op, &types, terms.x, other)
    }

    fn outer_expression(&mut self, inner: Atom, terms: &Terms) -> Atom {
        let typ = self.type_of(inner);
        let number = [Type::INT, Type::NUM].into_iter().find(|&kind| typ.is_within(kind)).unwrap_or(terms.number);
        let mut operations = self.operations_on(typ, number);
        // Reassociation and idempotence are about one operation applied twice.
        if let Some((repeated, _)) = self.body.function.made_by(inner).filter(|_| self.dice.chance(0.15))
            && operations.iter().any(|&(op, _)| op == repeated)
        {
            operations.retain(|&(op, _)| op == repeated);
        }
        let (op, types) = self.dice.pick(&operations);
        let other = match self.dice.below(10) {
            _ if typ.is_within(Type::BOOL) && types.iter().all(|&wanted| wanted == Type::BOOL) => {
                let comparisons = Op::ALL.iter().copied().filter(|op| op.negated().is_some());
                let comparison = self.dice.pick_any(comparisons).expect("there are comparisons");
                let right = self.dice.pick(&[terms.y, terms.constant]);
                if types.len() > 1 { self.combine(comparison, &[number; 2], terms.x, right) } else { inner }
            }
            0..=2 => terms.x,
            3 => terms.y,
            4 => terms.constant,
            5 => self.inner_expression(terms),
            6 if op.negated().is_some() => whole_constant(0, number).into(),
            _ => self.simple_constant(number),
        };
        self.combine(op, &types, inner, other)
    }

    /// Applies an operation to two operands, mostly in this order. Other values fill the places that they do not fit.
    fn combine(&mut self, op: Op, types: &[Type], main: Atom, other: Atom) -> Atom {
        let mut unplaced = vec![main, other];
        if types.len() > 1 && self.dice.chance(0.25) {
            unplaced.reverse();
        }
        let mut operands = Vec::new();
        for &typ in types {
            let fitting = unplaced.iter().position(|&atom| self.type_of(atom).is_within(typ));
            operands.push(fitting.map_or_else(|| self.leaf(typ), |position| unplaced.remove(position)));
        }
        self.apply(op, &operands)
    }
}
