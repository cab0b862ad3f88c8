//! Terms of SMT-LIB's theories of bit vectors and floating point.
//!
//! Terms are hash-consed, so two equal computations are one term, and no solver is needed to see that they agree. Only
//! logic is simplified here. Arithmetic is left to the solver, because its algebra is what is being checked.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A term's index is greater than those of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(pub(super) u32);

impl Term {
    pub const FALSE: Term = Term(0);
    pub const TRUE: Term = Term(1);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sort {
    Bool,
    /// Sixteen bits, for counting events.
    Count,
    /// Sixty-four bits.
    Word,
    Double,
    /// Thirty-two bits, and a single-precision float. They occur only inside the formulas of conversions.
    Half,
    Single,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Head {
    /// The bits of a constant.
    Literal(u64),
    /// A function of SMT-LIB, with its rounding mode if it has one.
    Builtin(&'static str),
    /// A built-in function whose circuit is large. A script may leave it uninterpreted.
    Costly(&'static str),
    /// An uninterpreted function, or a variable if it has no operands.
    Unknown(Rc<str>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Node {
    pub sort: Sort,
    pub head: Head,
    pub operands: SmallVec<[Term; 3]>,
}

#[derive(Default)]
pub(super) struct Tables {
    pub nodes: Vec<Node>,
    indices: FxHashMap<Node, Term>,
    /// What is known of a term besides its definition.
    pub facts: FxHashMap<Term, Vec<Term>>,
    /// What is known of an uninterpreted function at particular arguments.
    pub rows: FxHashMap<Rc<str>, Vec<Term>>,
    /// The strings that have been given numbers, in order.
    pub texts: Vec<Rc<[u16]>>,
    pub text_indices: FxHashMap<Rc<[u16]>, usize>,
}

/// The arena of terms. Its methods take `&self`, so that calls of them can nest as a formula does.
pub struct Terms(pub(super) RefCell<Tables>);

const COMMUTATIVE: [&str; 9] = ["=", "bvadd", "bvmul", "bvand", "bvor", "bvxor", "fp.add RNE", "fp.mul RNE", "fp.eq"];

impl Default for Terms {
    fn default() -> Terms {
        let terms = Terms(RefCell::default());
        assert_eq!([terms.literal(Sort::Bool, 0), terms.literal(Sort::Bool, 1)], [Term::FALSE, Term::TRUE]);
        terms
    }
}

impl Terms {
    fn make(&self, sort: Sort, head: Head, operands: &[Term]) -> Term {
        let commutes = matches!(head, Head::Builtin(name) | Head::Costly(name) if COMMUTATIVE.contains(&name));
        let starts_with_literal = commutes && self.bits(operands[0]).is_some();
        let mut node = Node { sort, head, operands: operands.into() };
        let tables = &mut *self.0.borrow_mut();
        if let Some(&term) = tables.indices.get(&node) {
            return term;
        }
        // The operands are not sorted, since two functions that agree may make their terms in different orders.
        if commutes {
            node.operands.reverse();
            if let Some(&term) = tables.indices.get(&node) {
                return term;
            }
            if !starts_with_literal {
                node.operands.reverse();
            }
        }
        let term = Term(tables.nodes.len() as u32);
        tables.nodes.push(node.clone());
        tables.indices.insert(node, term);
        term
    }

    pub fn literal(&self, sort: Sort, bits: u64) -> Term {
        self.make(sort, Head::Literal(bits), &[])
    }

    pub fn word(&self, value: i64) -> Term {
        self.literal(Sort::Word, value.cast_unsigned())
    }

    pub fn double(&self, value: f64) -> Term {
        self.literal(Sort::Double, if value.is_nan() { f64::NAN } else { value }.to_bits())
    }

    pub fn builtin(&self, sort: Sort, name: &'static str, operands: &[Term]) -> Term {
        self.make(sort, Head::Builtin(name), operands)
    }

    /// A built-in function with a boolean result.
    pub fn test(&self, name: &'static str, operands: &[Term]) -> Term {
        self.builtin(Sort::Bool, name, operands)
    }

    pub(super) fn costly(&self, sort: Sort, name: &'static str, operands: &[Term]) -> Term {
        self.make(sort, Head::Costly(name), operands)
    }

    /// An application of an uninterpreted function, which its name and its sorts identify.
    pub fn unknown(&self, sort: Sort, name: &str, operands: &[Term]) -> Term {
        self.make(sort, Head::Unknown(name.into()), operands)
    }

    /// Records a fact that always holds. A script asserts it if the script leaves `about` uninterpreted.
    pub fn note(&self, about: Term, fact: Term) {
        let tables = &mut *self.0.borrow_mut();
        let facts = tables.facts.entry(about).or_default();
        if fact != Term::TRUE && facts.last() != Some(&fact) {
            facts.push(fact);
        }
    }

    /// Records one value of an uninterpreted function.
    pub(super) fn tabulate(&self, name: &str, argument: Term, result: Term) {
        let row = self.equal(self.unknown(self.sort(result), name, &[argument]), result);
        self.0.borrow_mut().rows.entry(name.into()).or_default().push(row);
    }

    pub fn sort(&self, term: Term) -> Sort {
        self.0.borrow().nodes[term.0 as usize].sort
    }

    /// The bits of a term that is a constant.
    pub fn bits(&self, term: Term) -> Option<u64> {
        if let Head::Literal(bits) = self.0.borrow().nodes[term.0 as usize].head { Some(bits) } else { None }
    }

    /// Whether a script may leave a term uninterpreted, although it has a definition.
    pub fn is_costly(&self, term: Term) -> bool {
        matches!(self.0.borrow().nodes[term.0 as usize].head, Head::Costly(_))
    }

    /// The operands of a term, if it applies this built-in function.
    fn operands_of<const N: usize>(&self, term: Term, name: &'static str) -> Option<[Term; N]> {
        let node = &self.0.borrow().nodes[term.0 as usize];
        node.operands[..].try_into().ok().filter(|_| node.head == Head::Builtin(name))
    }

    fn are_opposite(&self, a: Term, b: Term) -> bool {
        self.operands_of(a, "not") == Some([b]) || self.operands_of(b, "not") == Some([a])
    }

    /// If `a` and `b` are the conditions of the two arms of a branch: the condition of reaching the branch, and that of
    /// then taking `a`.
    pub fn fork(&self, a: Term, b: Term) -> Option<(Term, Term)> {
        if self.are_opposite(a, b) {
            return Some((Term::TRUE, a));
        }
        let [stem, choice] = self.operands_of(a, "and")?;
        let [other_stem, other_choice] = self.operands_of(b, "and")?;
        (stem == other_stem && self.are_opposite(choice, other_choice)).then_some((stem, choice))
    }

    pub fn not(&self, term: Term) -> Term {
        match (term, self.operands_of(term, "not")) {
            (Term::TRUE, _) => Term::FALSE,
            (Term::FALSE, _) => Term::TRUE,
            (_, Some([inner])) => inner,
            _ => self.test("not", &[term]),
        }
    }

    pub fn and(&self, a: Term, b: Term) -> Term {
        match (a, b) {
            (Term::FALSE, _) | (_, Term::FALSE) => Term::FALSE,
            (Term::TRUE, other) | (other, Term::TRUE) => other,
            _ if a == b => a,
            _ if self.are_opposite(a, b) => Term::FALSE,
            _ => self.test("and", &[a, b]),
        }
    }

    pub fn or(&self, a: Term, b: Term) -> Term {
        match (a, b) {
            (Term::TRUE, _) | (_, Term::TRUE) => Term::TRUE,
            (Term::FALSE, other) | (other, Term::FALSE) => other,
            _ if a == b => a,
            _ => self.fork(a, b).map_or_else(|| self.test("or", &[a, b]), |(stem, _)| stem),
        }
    }

    pub fn all(&self, terms: impl IntoIterator<Item = Term>) -> Term {
        terms.into_iter().fold(Term::TRUE, |all, term| self.and(all, term))
    }

    pub fn any(&self, terms: impl IntoIterator<Item = Term>) -> Term {
        terms.into_iter().fold(Term::FALSE, |any, term| self.or(any, term))
    }

    pub fn implies(&self, premise: Term, conclusion: Term) -> Term {
        self.or(self.not(premise), conclusion)
    }

    /// If-then-else.
    pub fn ite(&self, condition: Term, yes: Term, no: Term) -> Term {
        if let Some([opposite]) = self.operands_of(condition, "not") {
            return self.ite(opposite, no, yes);
        }
        match (condition, yes, no) {
            (Term::TRUE, ..) => yes,
            (Term::FALSE, ..) => no,
            _ if yes == no => yes,
            (_, Term::TRUE, Term::FALSE) => condition,
            (_, Term::FALSE, Term::TRUE) => self.not(condition),
            _ => self.builtin(self.sort(yes), "ite", &[condition, yes, no]),
        }
    }

    /// Identity: NaN is equal to itself, and -0 is not equal to 0.
    pub fn equal(&self, a: Term, b: Term) -> Term {
        match (a, b) {
            _ if a == b => Term::TRUE,
            _ if self.bits(a).is_some() && self.bits(b).is_some() => Term::FALSE,
            (Term::TRUE, other) | (other, Term::TRUE) => other,
            (Term::FALSE, other) | (other, Term::FALSE) => self.not(other),
            _ => self.test("=", &[a, b]),
        }
    }

    /// One more than a count.
    pub fn successor(&self, count: Term) -> Term {
        if let Some(bits) = self.bits(count) {
            return self.literal(Sort::Count, bits + 1);
        }
        let [base, offset] = self.operands_of(count, "bvadd").unwrap_or([count, self.literal(Sort::Count, 0)]);
        self.builtin(Sort::Count, "bvadd", &[base, self.successor(offset)])
    }
}
