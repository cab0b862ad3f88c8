//! Matches rules against an operation, and works out what replaces it.

use irtool_ir::analysis::Range;
use irtool_ir::{Atom, Const, Op, Symbols, Traits, Type};
use smallvec::SmallVec;

use super::{Expression, Intrinsic, Pattern, Rule, Rules, exact_reciprocal};
use crate::utils::evaluate;

/// What a rule may ask about the operands that it matches.
pub trait Operands {
    fn type_of(&self, atom: Atom) -> Type;

    /// The operation that defines an operand. Without it, only the rules with no nested pattern apply.
    fn made_by(&self, _atom: Atom) -> Option<(Op, &[Atom])> {
        None
    }

    /// The range of an operand, if more is known of it than its type says.
    fn range_of(&self, _atom: Atom) -> Option<Range> {
        None
    }
}

/// What replaces an operation.
#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    Atom(Atom),
    Op(Op, Vec<Term>),
}

impl Term {
    fn as_atom(&self) -> Option<Atom> {
        if let Term::Atom(atom) = self { Some(*atom) } else { None }
    }

    fn is(&self, op: Op, operands: &[Atom]) -> bool {
        let Term::Op(own, terms) = self else { return false };
        *own == op && terms.iter().map(Term::as_atom).eq(operands.iter().copied().map(Some))
    }
}

impl Rules {
    /// The first rule that changes an operation, and what it makes of it.
    pub fn apply(
        &self,
        op: Op,
        operands: &[Atom],
        context: &impl Operands,
        symbols: &mut Symbols,
    ) -> Option<(&Rule, Term)> {
        let mut candidates = self.by_op[op as usize].iter().map(|&index| &self.rules[index]);
        candidates.find_map(|rule| Some((rule, rule.apply(operands, context, symbols)?)))
    }
}

impl Rule {
    /// What the rule makes of its operation on these operands. It is None if the rule would change nothing.
    pub fn apply(&self, operands: &[Atom], context: &impl Operands, symbols: &mut Symbols) -> Option<Term> {
        let mut swaps = 0;
        loop {
            let mut attempt = Attempt { context, bindings: SmallVec::new(), swaps, choices: 0 };
            if attempt.match_operands(self.op, &self.operands, operands)
                && let Some(term) = attempt.replacement(self, symbols).filter(|term| !term.is(self.op, operands))
            {
                return Some(term);
            }
            swaps = attempt.next_swaps()?;
        }
    }
}

/// One way to match a pattern, with a fixed order for the operands of each commutative operation in it.
struct Attempt<'a, C> {
    context: &'a C,
    /// The operand of each variable. Variables are numbered in the order in which matching meets them.
    bindings: SmallVec<[Atom; 4]>,
    /// Bit `n` says whether the operands of the `n`th commutative operation are exchanged.
    swaps: u32,
    /// How many commutative operations matching has met.
    choices: u32,
}

impl<C: Operands> Attempt<'_, C> {
    /// Backtracks: exchanges the operands at the latest choice where that has not been tried yet.
    fn next_swaps(&self) -> Option<u32> {
        let choice = (0..self.choices).rev().find(|choice| self.swaps >> choice & 1 == 0)?;
        Some(self.swaps & ((1 << choice) - 1) | 1 << choice)
    }

    fn match_operands(&mut self, op: Op, patterns: &[Pattern], operands: &[Atom]) -> bool {
        if op.is(Traits::COMMUTES) {
            self.choices += 1;
            if self.swaps >> (self.choices - 1) & 1 == 1 {
                return self.matches(&patterns[0], operands[1]) && self.matches(&patterns[1], operands[0]);
            }
        }
        patterns.iter().zip(operands).all(|(pattern, &operand)| self.matches(pattern, operand))
    }

    fn matches(&mut self, pattern: &Pattern, operand: Atom) -> bool {
        match pattern {
            Pattern::Literal(constant) => operand == Atom::Const(*constant),
            Pattern::Variable { must_be_constant: true, .. } if operand.as_const().is_none() => false,
            Pattern::Variable { index, guard, .. } => {
                if *index == self.bindings.len() {
                    self.bindings.push(operand);
                }
                // A value of type `never` would pass every guard.
                let typ = self.context.type_of(operand);
                self.bindings[*index] == operand && typ.is_within(*guard) && !typ.is_never()
            }
            Pattern::Op(op, patterns) => {
                let made = self.context.made_by(operand).filter(|(found, _)| found == op);
                made.is_some_and(|(_, operands)| self.match_operands(*op, patterns, operands))
            }
        }
    }

    fn replacement(&self, rule: &Rule, symbols: &mut Symbols) -> Option<Term> {
        let holds = |condition| self.atom(condition, symbols) == Some(true.into());
        rule.conditions.iter().all(holds).then(|| self.build(&rule.replacement, symbols))?
    }

    /// The operand or the constant that an expression comes to, if it needs no new statement.
    fn atom(&self, expression: &Expression, symbols: &mut Symbols) -> Option<Atom> {
        match expression {
            Expression::Literal(constant) => Some((*constant).into()),
            Expression::Variable(index) => Some(self.bindings[*index]),
            Expression::Intrinsic(intrinsic, operand) => {
                Some(self.call(*intrinsic, self.atom(operand, symbols)?)?.into())
            }
            Expression::Op(op, operands) => {
                let atoms: SmallVec<[Atom; 3]> =
                    operands.iter().map(|operand| self.atom(operand, symbols)).collect::<Option<_>>()?;
                evaluate(*op, &atoms, symbols, &[]).map(Atom::from)
            }
        }
    }

    fn build(&self, expression: &Expression, symbols: &mut Symbols) -> Option<Term> {
        match (self.atom(expression, symbols), expression) {
            (Some(atom), _) => Some(Term::Atom(atom)),
            (None, Expression::Op(op, operands)) => {
                let terms = operands.iter().map(|operand| self.build(operand, symbols));
                Some(Term::Op(*op, terms.collect::<Option<_>>()?))
            }
            (None, _) => None,
        }
    }

    fn call(&self, intrinsic: Intrinsic, operand: Atom) -> Option<Const> {
        let range = || {
            let of_constant = operand.as_whole().map(Range::single);
            of_constant.or(self.context.range_of(operand)).or(Range::of_type(self.context.type_of(operand)))
        };
        match intrinsic {
            Intrinsic::Log2 => {
                let power = operand.as_int().filter(|&number| number > 0 && number.count_ones() == 1)?;
                Some(Const::Int(power.ilog2().into()))
            }
            Intrinsic::ExactReciprocal => exact_reciprocal(operand.as_num()?).map(Const::num),
            Intrinsic::Lowest => Some(Const::Int(range()?.low)),
            Intrinsic::Highest => Some(Const::Int(range()?.high)),
        }
    }
}
