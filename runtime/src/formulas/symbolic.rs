//! Symbolic values: a value of a union type as one term for each of its classes, and the formulas of types.

use irtool_ir::{Symbols, Type};
use smallvec::{SmallVec, smallvec};

use super::{Model, Sort, Term, Terms};
use crate::{Value, View};

/// The values that share one encoding.
///
/// A list or a record is a word that identifies it. A string is its `str_key` if that is not negative, and otherwise a
/// negative word that stands for its contents. So two strings are equal exactly if their words are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Class {
    Unit,
    Bool,
    Int,
    Num,
    Str,
    List,
    Record,
}

impl Class {
    const ALL: [Class; 7] = [Class::Unit, Class::Bool, Class::Int, Class::Num, Class::Str, Class::List, Class::Record];

    fn typ(self) -> Type {
        match self {
            Class::Unit => Type::UNIT,
            Class::Bool => Type::BOOL,
            Class::Int => Type::INT,
            Class::Num => Type::NUM,
            Class::Str => Type::STR,
            Class::List => Type::LIST,
            Class::Record => Type::RECORD,
        }
    }

    fn sort(self) -> Sort {
        match self {
            Class::Unit | Class::Bool => Sort::Bool,
            Class::Num => Sort::Double,
            Class::Int | Class::Str | Class::List | Class::Record => Sort::Word,
        }
    }

    fn within(typ: Type) -> impl Iterator<Item = Class> {
        Class::ALL.into_iter().filter(move |class| class.typ().overlaps(typ))
    }
}

/// The value is of this class, and has this payload, if `when` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Case {
    pub class: Class,
    pub when: Term,
    pub payload: Term,
}

/// A value whose cases are sorted by class, and of which exactly one holds. The default has no case. It is a value of
/// type `never`, which no run computes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbolic(SmallVec<[Case; 1]>);

impl Symbolic {
    pub fn of(class: Class, payload: Term) -> Symbolic {
        Symbolic(smallvec![Case { class, when: Term::TRUE, payload }])
    }

    pub fn unit() -> Symbolic {
        Symbolic::of(Class::Unit, Term::FALSE)
    }

    fn case(&self, class: Class) -> Option<Case> {
        self.0.iter().copied().find(|case| case.class == class)
    }

    /// The condition that the value is of a class.
    pub fn is(&self, class: Class) -> Term {
        self.case(class).map_or(Term::FALSE, |case| case.when)
    }

    /// The same value, in code that runs only if it has a type.
    pub fn restricted(mut self, typ: Type) -> Symbolic {
        self.0.retain(|case| case.class.typ().overlaps(typ));
        if let [sole] = &mut self.0[..] {
            sole.when = Term::TRUE;
        }
        self
    }

    pub fn terms(&self) -> impl Iterator<Item = Term> {
        self.0.iter().flat_map(|case| [case.when, case.payload])
    }
}

impl Terms {
    /// The payload of a value, which means nothing unless the value is of this class.
    pub fn payload(&self, value: &Symbolic, class: Class) -> Term {
        value.case(class).map_or_else(|| self.literal(class.sort(), 0), |case| case.payload)
    }

    /// It is None for a list or a record.
    pub fn constant(&self, value: &Value) -> Option<Symbolic> {
        Some(match value.view() {
            View::Unit => Symbolic::unit(),
            View::Bool(truth) => Symbolic::of(Class::Bool, self.literal(Sort::Bool, truth.into())),
            View::Int(integer) => Symbolic::of(Class::Int, self.word(integer)),
            View::Num(number) => Symbolic::of(Class::Num, self.double(number)),
            View::Str(_) => Symbolic::of(Class::Str, self.text(value)),
            View::List(_) | View::Record(_) => return None,
        })
    }

    /// The value of a symbolic value that is a constant.
    pub fn as_constant(&self, value: &Symbolic) -> Option<Value> {
        self.decode(value, |term| self.bits(term))
    }

    /// The value in a model that has observed its terms. A list is empty, and a record has no value here.
    pub fn value_in(&self, model: &Model, value: &Symbolic) -> Option<Value> {
        self.decode(value, |term| model.bits(term))
    }

    fn decode(&self, value: &Symbolic, bits_of: impl Fn(Term) -> Option<u64>) -> Option<Value> {
        let case = value.0.iter().find(|case| bits_of(case.when) == Some(1))?;
        let bits = bits_of(case.payload)?;
        Some(match case.class {
            Class::Unit => Value::UNIT,
            Class::Bool => (bits != 0).into(),
            Class::Int => bits.cast_signed().into(),
            Class::Num => f64::from_bits(bits).into(),
            Class::Str => self.text_of_word(bits.cast_signed()),
            Class::List => Value::list(Vec::new()),
            Class::Record => return None,
        })
    }

    /// The result of an uninterpreted function, of which nothing is known but its type.
    pub fn arbitrary(&self, name: &str, operands: &[Term], typ: Type, symbols: &Symbols) -> Symbolic {
        let classes: Vec<Class> = Class::within(typ).collect();
        // The type is part of the name, so that facts about one type never constrain a value of another.
        let name = format!("{name}: {}", symbols.show(typ));
        let mut value = Symbolic::default();
        for &class in classes.iter().rev() {
            let payload = match class {
                Class::Unit => Term::FALSE,
                _ => self.unknown(class.sort(), &format!("{name} as {class:?}"), operands),
            };
            self.note(payload, self.payload_has_type(class, payload, typ, symbols));
            let is_chosen = self.unknown(Sort::Bool, &format!("{name} is {class:?}"), operands);
            value = self.choose(is_chosen, &Symbolic::of(class, payload), &value);
        }
        value
    }

    /// A value as the operands of an uninterpreted function whose parameter has this type.
    pub fn flatten(&self, value: &Symbolic, typ: Type) -> Vec<Term> {
        let masked =
            |class: Class| self.ite(value.is(class), self.payload(value, class), self.literal(class.sort(), 0));
        Class::within(typ).flat_map(|class| [value.is(class), masked(class)]).collect()
    }

    /// If-then-else on values.
    pub fn choose(&self, condition: Term, yes: &Symbolic, no: &Symbolic) -> Symbolic {
        if yes == no || no.0.is_empty() {
            return yes.clone();
        }
        if yes.0.is_empty() {
            return no.clone();
        }
        let merge = |class: Class| {
            let payload = match (yes.case(class), no.case(class)) {
                (Some(yes), Some(no)) => self.ite(condition, yes.payload, no.payload),
                (yes, no) => yes.or(no)?.payload,
            };
            let when = self.ite(condition, yes.is(class), no.is(class));
            (when != Term::FALSE).then_some(Case { class, when, payload })
        };
        Symbolic(Class::ALL.into_iter().filter_map(merge).collect())
    }

    /// Applies a function to whichever case of a value holds.
    pub(super) fn by_class(&self, value: &Symbolic, apply: impl Fn(Case) -> Symbolic) -> Symbolic {
        value.0.iter().rfold(Symbolic::default(), |rest, &case| self.choose(case.when, &apply(case), &rest))
    }

    /// The condition that two values are of one class, and that their payloads are related.
    pub(super) fn related(&self, a: &Symbolic, b: &Symbolic, relation: impl Fn(Class, Term, Term) -> Term) -> Term {
        let pairs = a.0.iter().filter_map(|&left| Some((left, b.case(left.class)?)));
        self.any(
            pairs.map(|(left, right)| {
                self.all([left.when, right.when, relation(left.class, left.payload, right.payload)])
            }),
        )
    }

    /// The condition that nothing can tell two values apart.
    pub fn identical(&self, a: &Symbolic, b: &Symbolic) -> Term {
        if a == b { Term::TRUE } else { self.related(a, b, |_, left, right| self.equal(left, right)) }
    }

    /// The formula of [`Value::has_type`].
    pub fn has_type(&self, value: &Symbolic, typ: Type, symbols: &Symbols) -> Term {
        let holds: Vec<Term> =
            value.0.iter().map(|case| self.payload_has_type(case.class, case.payload, typ, symbols)).collect();
        if holds.iter().all(|&term| term == Term::TRUE) {
            return Term::TRUE;
        }
        self.any(value.0.iter().zip(holds).map(|(case, term)| self.and(case.when, term)))
    }

    fn payload_has_type(&self, class: Class, payload: Term, typ: Type, symbols: &Symbols) -> Term {
        let admits = |kind: Type| self.literal(Sort::Bool, typ.overlaps(kind).into());
        if let Some(constant) = self.as_constant(&Symbolic::of(class, payload)) {
            return admits(constant.typ());
        }
        match class {
            Class::Unit | Class::List => admits(class.typ()),
            Class::Bool => self.ite(payload, admits(Type::TRUE), admits(Type::FALSE)),
            Class::Int => {
                let limit = Type::WHOLE_LIMIT as i64;
                self.ite(self.is_between(payload, -limit, limit - 1), admits(Type::SMALL), admits(Type::WIDE))
            }
            Class::Num => {
                let is_whole = self.is_whole_below(payload, Type::WHOLE_LIMIT);
                let is_infinite = self.test("fp.isInfinite", &[payload]);
                let of_sign = |[infinite, whole, other]: [Type; 3]| {
                    self.ite(is_infinite, admits(infinite), self.ite(is_whole, admits(whole), admits(other)))
                };
                let below_zero = of_sign([Type::MINUS_INF, Type::NEGATIVE, Type::MINUS]);
                let above_zero = of_sign([Type::PLUS_INF, Type::NATURAL, Type::PLUS]);
                let if_ordered = self.ite(self.test("fp.isNegative", &[payload]), below_zero, above_zero);
                self.ite(self.test("fp.isNaN", &[payload]), admits(Type::NAN), if_ordered)
            }
            Class::Str => self.ite(self.equal(payload, self.word(0)), admits(Type::EMPTY), admits(Type::TEXT)),
            Class::Record => typ.shape().map_or(admits(Type::RECORD), |shape| {
                let name = self.text(&symbols.shapes[shape].name.as_str().into());
                self.equal(self.unknown(Sort::Word, "shape", &[payload]), name)
            }),
        }
    }

    /// The condition that a word is within these signed bounds, both included.
    pub fn is_between(&self, word: Term, low: i64, high: i64) -> Term {
        self.and(self.test("bvsle", &[self.word(low), word]), self.test("bvsle", &[word, self.word(high)]))
    }

    /// The condition that a double is a whole number other than -0, whose magnitude is below a limit.
    pub fn is_whole_below(&self, double: Term, limit: f64) -> Term {
        let truncated = self.builtin(Sort::Double, "fp.roundToIntegral RTZ", &[double]);
        let magnitude = self.builtin(Sort::Double, "fp.abs", &[double]);
        self.all([
            self.test("fp.lt", &[magnitude, self.double(limit)]),
            self.test("fp.eq", &[truncated, double]),
            self.not(self.equal(double, self.double(-0.0))),
        ])
    }
}
