//! Proves a rewrite rule: wherever its pattern matches and its conditions hold, its replacement does the same.

use std::collections::BTreeMap;

use anyhow::Result;
use irtool_ir::analysis::Range;
use irtool_ir::{Const, Op, Operand, Symbols, Type};
use irtool_passes::rules::{Binding, Expression, Intrinsic, Outcome, Pattern, Rule};
use irtool_runtime::Value;
use irtool_runtime::formulas::{Class, Formula, Model, Precision, Sort, Symbolic, Term, Terms};

use super::samples::{self, awkward_values};
use super::solver::Answer;
use super::verdict::{Difference, Verdict};
use super::{Prover, UNCONFIRMED};

const NUMBER: Type = Type::INT.or(Type::NUM);

/// So many variables are proved as integers and as doubles apart, which keeps each query within one theory.
const MAX_SPLITS: usize = 6;

/// After an undecided case the others can still refute a rule, but each may take the solver's whole effort.
const MAX_UNDECIDED_CASES: usize = 3;

/// A rule as formulas of its variables.
struct Encoder<'a> {
    terms: &'a Terms,
    rule: &'a Rule,
    variables: Vec<Symbolic>,
    /// The bounds of each variable whose range the rule asks for.
    ranges: BTreeMap<usize, Bounds>,
    /// The condition that the rule applies.
    applies: Term,
    /// An operation of the rule that has no formula.
    unmodelled: Option<Op>,
}

#[derive(Clone, Copy)]
struct Bounds {
    low: Term,
    high: Term,
}

/// What an expression computes.
struct Evaluated {
    value: Symbolic,
    traps: Term,
    is_ill_typed: Term,
}

/// The values of a variable that one query is about.
#[derive(Clone, Copy, PartialEq)]
enum Domain {
    Of(Type),
    Exactly(i64),
}

/// What the solver says of a rule, for one choice of its variables' domains.
enum Case {
    NeverApplies,
    Decided(Verdict),
}

impl Prover<'_> {
    pub fn prove_rule(&self, rule: &Rule) -> Result<Verdict> {
        let mut types = vec![Type::ANY; rule.variables.len()];
        narrow_variables(rule.op, &rule.operands, &mut types);
        let pools: Vec<Vec<Value>> = types.iter().map(|&typ| awkward_values(typ.without(Type::LIST))).collect();
        let exact_ranges = BTreeMap::new();
        let mut has_applied = false;
        for values in samples::choices(&pools, self.samples) {
            match compare(rule, &values, &exact_ranges) {
                Some(Some(_)) => return Ok(confirm(rule, values, &exact_ranges, &pools).expect("it has just differed")),
                Some(None) => has_applied = true,
                None => {}
            }
        }

        let mut undecided = Vec::new();
        for domains in split_powers(rule, split_numbers(types)) {
            match self.prove_case(rule, &domains, &pools, has_applied)? {
                Case::NeverApplies => {}
                Case::Decided(Verdict::Proved) => has_applied = true,
                Case::Decided(verdict @ Verdict::Differs(_)) => return Ok(verdict),
                Case::Decided(verdict) => undecided.push(verdict),
            }
            if undecided.len() == MAX_UNDECIDED_CASES {
                break;
            }
        }
        let otherwise = if has_applied { Verdict::Proved } else { Verdict::Undecided("it never applies".into()) };
        Ok(undecided.pop().unwrap_or(otherwise))
    }

    fn prove_case(&self, rule: &Rule, domains: &[Domain], pools: &[Vec<Value>], has_applied: bool) -> Result<Case> {
        let terms = &Terms::default();
        let symbols = Symbols::default();
        let variables = rule.variables.iter().zip(domains).map(|(name, domain)| match *domain {
            Domain::Of(typ) => terms.arbitrary(name, &[], typ, &symbols),
            Domain::Exactly(integer) => Symbolic::of(Class::Int, terms.word(integer)),
        });
        let applies = if domains.contains(&Domain::Of(Type::NEVER)) { Term::FALSE } else { Term::TRUE };
        let mut encoder =
            Encoder { terms, rule, variables: variables.collect(), ranges: BTreeMap::new(), applies, unmodelled: None };
        let goal = encoder.fails();
        if let Some(op) = encoder.unmodelled {
            return Ok(Case::Decided(Verdict::Undecided(format!("`{}` has no formula", op.info().name))));
        }
        let bounds = encoder.ranges.values().flat_map(|bounds| [bounds.low, bounds.high]);
        let observed: Vec<Term> = encoder.variables.iter().flat_map(Symbolic::terms).chain(bounds).collect();

        Ok(Case::Decided(match self.solver.check(terms, goal, &observed, &Precision::Exact)? {
            Answer::Unknown => Verdict::Undecided(self.solver.gave_up()),
            Answer::Satisfiable(model) => {
                encoder.confirm(&model, pools).unwrap_or(Verdict::Undecided(UNCONFIRMED.into()))
            }
            Answer::Unsatisfiable if has_applied => Verdict::Proved,
            Answer::Unsatisfiable => match self.solver.check(terms, encoder.applies, &[], &Precision::Exact)? {
                Answer::Unsatisfiable => return Ok(Case::NeverApplies),
                Answer::Satisfiable(_) | Answer::Unknown => Verdict::Proved,
            },
        }))
    }
}

fn operand_type(operand: Operand) -> Type {
    match operand {
        Operand::Of(typ) | Operand::Consumed(typ) => typ,
        Operand::Number => NUMBER,
        _ => Type::ANY,
    }
}

/// Narrows the type of each variable to its guards, and to what the operations that it is an operand of accept.
fn narrow_variables(op: Op, patterns: &[Pattern], types: &mut [Type]) {
    for (pattern, &operand) in patterns.iter().zip(op.info().operands) {
        match pattern {
            Pattern::Literal(_) => {}
            Pattern::Variable { index, guard, .. } => {
                types[*index] = types[*index].meet(*guard).meet(operand_type(operand))
            }
            Pattern::Op(op, patterns) => narrow_variables(*op, patterns, types),
        }
    }
}

/// Each way to make the variables that are numbers either integers or doubles.
fn split_numbers(types: Vec<Type>) -> Vec<Vec<Type>> {
    let is_mixed = |typ: Type| typ.is_within(NUMBER) && typ.overlaps(Type::INT) && typ.overlaps(Type::NUM);
    let mixed: Vec<usize> = (0..types.len()).filter(|&index| is_mixed(types[index])).take(MAX_SPLITS).collect();
    let case = |number: usize| {
        let mut types = types.clone();
        for (bit, &index) in mixed.iter().enumerate() {
            types[index] = types[index].meet(if number >> bit & 1 == 0 { Type::INT } else { Type::NUM });
        }
        types
    };
    (0..1 << mixed.len()).map(case).collect()
}

/// Gives each power of two a case of its own, if the rule takes the logarithm of a variable. A solver can divide by a
/// constant, and hardly by a variable.
fn split_powers(rule: &Rule, cases: Vec<Vec<Type>>) -> Vec<Vec<Domain>> {
    let power = rule.conditions.iter().chain([&rule.replacement]).find_map(operand_of_log2);
    let mut split = Vec::new();
    for types in cases {
        let mut domains: Vec<Domain> = types.iter().copied().map(Domain::Of).collect();
        let Some(index) = power else {
            split.push(domains);
            continue;
        };
        for value in (0..63).map(|exponent| 1 << exponent).filter(|&value| Type::of_int(value).is_within(types[index]))
        {
            domains[index] = Domain::Exactly(value);
            split.push(domains.clone());
        }
    }
    split
}

fn operand_of_log2(expression: &Expression) -> Option<usize> {
    match expression {
        Expression::Intrinsic(intrinsic, operand) => match (intrinsic, &**operand) {
            (Intrinsic::Log2, Expression::Variable(index)) => Some(*index),
            _ => operand_of_log2(operand),
        },
        Expression::Op(_, operands) => operands.iter().find_map(operand_of_log2),
        Expression::Literal(_) | Expression::Variable(_) => None,
    }
}

/// Runs both sides of a rule. The outer result is None if the rule does not apply.
fn compare(rule: &Rule, values: &[Value], ranges: &BTreeMap<usize, Range>) -> Option<Option<Difference>> {
    let mut symbols = Symbols::default();
    let mut bindings = Vec::new();
    let mut inputs = Vec::new();
    for (index, (value, name)) in values.iter().zip(&rule.variables).enumerate() {
        let binding = Binding { value: value.to_const(&mut symbols)?, range: ranges.get(&index).copied() };
        let range = binding.range.map(|range| format!(" in the range {range}")).unwrap_or_default();
        inputs.push(format!("{name} = {}{range}", symbols.show_const(binding.value)));
        bindings.push(binding);
    }
    let sides = rule.try_on(&bindings, &mut symbols)?;
    let show = |outcome: &Outcome| match outcome {
        Outcome::Value(constant) => symbols.show_const(*constant).to_string(),
        Outcome::Trap(message) => format!("traps: {message}"),
        Outcome::IllTyped(op) => format!("gives `{}` an operand of the wrong type", op.info().name),
    };
    let differs = sides.pattern != sides.replacement;
    Some(differs.then(|| Difference { inputs, before: show(&sides.pattern), after: show(&sides.replacement) }))
}

/// The difference on these values, if there is one, with the values made as simple as it allows.
fn confirm(
    rule: &Rule,
    mut values: Vec<Value>,
    ranges: &BTreeMap<usize, Range>,
    pools: &[Vec<Value>],
) -> Option<Verdict> {
    compare(rule, &values, ranges)??;
    // Another value might lie outside its range.
    if ranges.is_empty() {
        samples::simplify(&mut values, pools, |values| compare(rule, values, ranges).flatten().is_some());
    }
    compare(rule, &values, ranges)?.map(Verdict::Differs)
}

impl Encoder<'_> {
    /// The condition that the rule applies and changes the result.
    fn fails(&mut self) -> Term {
        let Encoder { terms, rule, .. } = *self;
        let pattern = self.matched(rule.op, &rule.operands);
        for condition in &rule.conditions {
            let value = self.constant(condition);
            self.require(terms.and(value.is(Class::Bool), terms.payload(&value, Class::Bool)));
        }
        let replacement = self.expression(&rule.replacement);
        let agree = terms.all([
            terms.not(replacement.is_ill_typed),
            terms.equal(pattern.traps, replacement.traps),
            terms.or(pattern.traps, terms.identical(&pattern.value, &replacement.value)),
        ]);
        terms.and(self.applies, terms.not(agree))
    }

    fn confirm(&self, model: &Model, pools: &[Vec<Value>]) -> Option<Verdict> {
        let values: Vec<Value> =
            self.variables.iter().map(|value| self.terms.value_in(model, value)).collect::<Option<_>>()?;
        let mut ranges = BTreeMap::new();
        for (&index, bounds) in &self.ranges {
            let [low, high] = [model.bits(bounds.low)?, model.bits(bounds.high)?].map(u64::cast_signed);
            ranges.insert(index, Range { low, high });
        }
        // The ranges are shown only if the difference needs them.
        confirm(self.rule, values.clone(), &BTreeMap::new(), pools)
            .or_else(|| confirm(self.rule, values, &ranges, pools))
    }

    fn require(&mut self, condition: Term) {
        self.applies = self.terms.and(self.applies, condition);
    }

    fn literal(&self, constant: Const) -> Symbolic {
        self.terms.constant(&Value::of_const(constant, &Symbols::default())).expect("a literal is a constant")
    }

    /// An operation of a pattern. It stands in verified IR, and its operands have been computed without a trap.
    fn matched(&mut self, op: Op, patterns: &[Pattern]) -> Evaluated {
        let mut operands = Vec::new();
        for pattern in patterns {
            operands.push(match pattern {
                Pattern::Literal(constant) => self.literal(*constant),
                Pattern::Variable { index, .. } => self.variables[*index].clone(),
                Pattern::Op(op, patterns) => {
                    let inner = self.matched(*op, patterns);
                    self.require(self.terms.not(inner.traps));
                    inner.value
                }
            });
        }
        let evaluated = self.operation(op, &operands);
        self.require(self.terms.not(evaluated.is_ill_typed));
        evaluated
    }

    fn operation(&mut self, op: Op, operands: &[Symbolic]) -> Evaluated {
        let terms = self.terms;
        let symbols = Symbols::default();
        let fit_with = |number: Type| {
            let types =
                op.info().operands.iter().map(|&it| if it == Operand::Number { number } else { operand_type(it) });
            terms.all(operands.iter().zip(types).map(|(value, typ)| terms.has_type(value, typ, &symbols)))
        };
        let fits = terms.or(fit_with(Type::INT), fit_with(Type::NUM));
        let mut evaluated = Evaluated { value: Symbolic::default(), traps: Term::FALSE, is_ill_typed: terms.not(fits) };
        if fits != Term::FALSE {
            match terms.evaluate(op, operands) {
                Some(Formula { value, divides_by_zero }) => {
                    evaluated = Evaluated { value, traps: divides_by_zero, ..evaluated }
                }
                None => self.unmodelled = Some(op),
            }
        }
        evaluated
    }

    fn expression(&mut self, expression: &Expression) -> Evaluated {
        let terms = self.terms;
        let value = match expression {
            Expression::Literal(constant) => self.literal(*constant),
            Expression::Variable(index) => self.variables[*index].clone(),
            Expression::Intrinsic(intrinsic, operand) => self.intrinsic(*intrinsic, operand),
            Expression::Op(op, operands) => {
                let parts: Vec<Evaluated> = operands.iter().map(|operand| self.expression(operand)).collect();
                let values: Vec<Symbolic> = parts.iter().map(|part| part.value.clone()).collect();
                let whole = self.operation(*op, &values);
                let traps = terms.any(parts.iter().chain([&whole]).map(|part| part.traps));
                let is_ill_typed = terms.any(parts.iter().chain([&whole]).map(|part| part.is_ill_typed));
                return Evaluated { value: whole.value, traps, is_ill_typed };
            }
        };
        Evaluated { value, traps: Term::FALSE, is_ill_typed: Term::FALSE }
    }

    /// An expression that the compiler evaluates. The rule applies only if it can.
    fn constant(&mut self, expression: &Expression) -> Symbolic {
        let Evaluated { value, traps, is_ill_typed } = self.expression(expression);
        self.require(self.terms.not(self.terms.or(traps, is_ill_typed)));
        value
    }

    fn intrinsic(&mut self, intrinsic: Intrinsic, operand: &Expression) -> Symbolic {
        let terms = self.terms;
        let value = self.constant(operand);
        match intrinsic {
            Intrinsic::Log2 => {
                let power = terms.payload(&value, Class::Int);
                let is_power = |exponent: i64| terms.equal(power, terms.word(1 << exponent));
                self.require(terms.and(value.is(Class::Int), terms.any((0..63).map(is_power))));
                let choose = |otherwise, exponent| terms.ite(is_power(exponent), terms.word(exponent), otherwise);
                Symbolic::of(Class::Int, (1..63).fold(terms.word(0), choose))
            }
            Intrinsic::ExactReciprocal => {
                self.require(value.is(Class::Num));
                Symbolic::of(Class::Num, self.exact_reciprocal(terms.payload(&value, Class::Num)))
            }
            Intrinsic::Lowest => Symbolic::of(Class::Int, self.bounds(operand, &value).low),
            Intrinsic::Highest => Symbolic::of(Class::Int, self.bounds(operand, &value).high),
        }
    }

    /// The divisor has no fraction bits, and its reciprocal has the opposite exponent. Both are normal.
    fn exact_reciprocal(&mut self, divisor: Term) -> Term {
        let terms = self.terms;
        let bits = terms.unknown(Sort::Word, &format!("the bits of {divisor:?}"), &[]);
        let double = |bits| terms.builtin(Sort::Double, "(_ to_fp 11 53)", &[bits]);
        let masked = |mask: i64| terms.builtin(Sort::Word, "bvand", &[bits, terms.word(mask)]);
        // The exponent's bias is 1023. A subtraction modulo 2^64 keeps the sign bit.
        let reciprocal = double(terms.builtin(Sort::Word, "bvsub", &[terms.word((2 * 1023) << 52), bits]));
        self.require(terms.all([
            terms.equal(double(bits), divisor),
            terms.equal(masked((1 << 52) - 1), terms.word(0)),
            terms.test("fp.isNormal", &[divisor]),
            terms.test("fp.isNormal", &[reciprocal]),
        ]));
        reciprocal
    }

    /// The range of a constant is exact. That of any other variable may be any that holds its value.
    fn bounds(&mut self, operand: &Expression, value: &Symbolic) -> Bounds {
        let terms = self.terms;
        let double = terms.payload(value, Class::Num);
        let is_exact = terms.is_whole_below(double, (Range::EXACT.high + 1) as f64);
        self.require(terms.or(value.is(Class::Int), terms.and(value.is(Class::Num), is_exact)));
        let converted = self.operation(Op::ToInt, &[Symbolic::of(Class::Num, double)]).value;
        let whole = terms.payload(&terms.choose(value.is(Class::Int), value, &converted), Class::Int);

        let index = match operand {
            Expression::Variable(index) if !self.rule.variables[*index].starts_with('#') => *index,
            _ => return Bounds { low: whole, high: whole },
        };
        let [low, high] = ["lowest", "highest"].map(|name| terms.unknown(Sort::Word, &format!("{name}({index})"), &[]));
        self.require(terms.and(terms.test("bvsle", &[low, whole]), terms.test("bvsle", &[whole, high])));
        *self.ranges.entry(index).or_insert(Bounds { low, high })
    }
}
