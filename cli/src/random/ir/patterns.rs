//! Writes the left side of a rewrite rule. Chance alone would seldom make a chain of three given operations.

use irtool_ir::{Atom, Expected, Op, Type};
use irtool_passes::rules::{Pattern, Rules};

use super::Generator;
use super::style::{Family, SCALAR};

/// A pattern does not say whether its numbers are integers or doubles, so a guess may have to be made again.
const ATTEMPTS: usize = 4;

struct Match {
    /// The operand that each variable of the rule stands for.
    bound: Vec<Option<Atom>>,
    /// If not, the code is a near miss, on which a rewrite that forgets a guard goes wrong.
    obeys_guards: bool,
}

impl Generator<'_> {
    pub(super) fn instantiate_rule(&mut self) -> Option<Atom> {
        let options = self.options;
        let own = self.dice.pick_any(options.rules.iter().flat_map(Rules::all)).filter(|_| self.dice.chance(0.8));
        let is_in_style = |op: Op| self.style.has(Family::of(op));
        let built_in = Rules::built_in().all().iter().filter(|rule| is_in_style(rule.op));
        let rule = own.or_else(|| self.dice.pick_any(built_in))?;
        (0..ATTEMPTS).find_map(|_| {
            let mut found = Match { bound: vec![None; rule.variables.len()], obeys_guards: self.dice.chance(0.6) };
            self.instantiate(rule.op, &rule.operands, Type::ANY, &mut found)
        })
    }

    fn instantiate(&mut self, op: Op, patterns: &[Pattern], wanted: Type, found: &mut Match) -> Option<Atom> {
        if self.options.scalar && Family::of(op) == Family::Strings {
            return None;
        }
        let hinted = patterns.iter().find_map(|pattern| {
            let typ = match *pattern {
                Pattern::Literal(constant) => constant.typ(),
                Pattern::Variable { index, guard, .. } => found.bound[index].map_or(guard, |atom| self.type_of(atom)),
                Pattern::Op(inner, _) => inner.info().result,
            };
            [Type::INT, Type::NUM].into_iter().find(|&number| typ.is_within(number))
        });
        let number = hinted.unwrap_or_else(|| self.number_type(op, wanted));

        let mut operands = Vec::new();
        for (pattern, expected) in patterns.iter().zip(self.expected(op, None, number)) {
            let Expected::Value { typ, .. } = expected else { return None };
            let operand = self.instantiate_operand(pattern, typ, found)?;
            if !self.type_of(operand).is_within(typ) {
                return None;
            }
            operands.push(operand);
        }
        Some(self.apply(op, &operands))
    }

    fn instantiate_operand(&mut self, pattern: &Pattern, typ: Type, found: &mut Match) -> Option<Atom> {
        match *pattern {
            Pattern::Literal(constant) => Some(constant.into()),
            Pattern::Op(op, ref patterns) => self.instantiate(op, patterns, typ, found),
            Pattern::Variable { index, .. } if found.bound[index].is_some() => found.bound[index],
            Pattern::Variable { index, guard, must_be_constant } => {
                let allowed = if self.options.scalar { typ.meet(SCALAR) } else { typ };
                let typ = if found.obeys_guards { allowed.meet(guard) } else { allowed };
                found.bound[index] = match typ {
                    Type::NEVER => None,
                    _ if must_be_constant => self.constant(typ).map(Atom::from),
                    // A string that the program has built could be doubled in each iteration of a loop.
                    _ if typ.is_within(Type::STR) => self.unknown(typ),
                    _ => Some(self.varying(typ)),
                };
                found.bound[index]
            }
        }
    }
}
