//! Writes a term as the declarations and the assertion of an SMT-LIB script, and reads the values of a model.

use std::collections::BTreeSet;
use std::fmt::Write;

use rustc_hash::{FxHashMap, FxHashSet};

use super::terms::{Head, Sort, Tables, Term, Terms};

/// Z3 is much faster on doubles if a script has no uninterpreted function. So each application of one becomes a variable,
/// with a constraint for each pair of applications (Ackermann's reduction), unless there are more than this many.
const MAX_EXPANDED: usize = 100;

/// Which of the costly operations, such as products and quotients, a script defines.
///
/// The others are uninterpreted functions. That admits more models, so a proof still holds but a counterexample may not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Precision {
    Only(BTreeSet<Term>),
    Exact,
}

impl Precision {
    fn defines(&self, term: Term) -> bool {
        match self {
            Precision::Only(defined) => defined.contains(&term),
            Precision::Exact => true,
        }
    }
}

/// The bits of each observed term in a solver's model.
pub struct Model(FxHashMap<Term, u64>);

impl Sort {
    fn name(self) -> &'static str {
        match self {
            Sort::Bool => "Bool",
            Sort::Count => "(_ BitVec 16)",
            Sort::Word => "(_ BitVec 64)",
            Sort::Double => "(_ FloatingPoint 11 53)",
            Sort::Half => "(_ BitVec 32)",
            Sort::Single => "(_ FloatingPoint 8 24)",
        }
    }

    fn spell(self, bits: u64) -> String {
        match self {
            Sort::Bool => (bits != 0).to_string(),
            Sort::Count => format!("#x{bits:04x}"),
            Sort::Word => format!("#x{bits:016x}"),
            Sort::Half => format!("#x{bits:08x}"),
            Sort::Single => format!("((_ to_fp 8 24) #x{bits:08x})"),
            Sort::Double if f64::from_bits(bits).is_nan() => "(_ NaN 11 53)".to_owned(),
            Sort::Double => format!("(fp #b{} #b{:011b} #x{:013x})", bits >> 63, bits << 1 >> 53, bits << 12 >> 12),
        }
    }
}

/// The terms that some roots depend on, and the facts that apply to them.
struct Cone {
    terms: BTreeSet<Term>,
    facts: BTreeSet<Term>,
}

impl Tables {
    fn cone(&self, roots: impl IntoIterator<Item = Term>, precision: &Precision) -> Cone {
        let mut cone = Cone { terms: BTreeSet::new(), facts: BTreeSet::new() };
        let mut tabulated = FxHashSet::default();
        let mut pending: Vec<Term> = roots.into_iter().collect();
        while let Some(term) = pending.pop() {
            if !cone.terms.insert(term) {
                continue;
            }
            let node = &self.nodes[term.0 as usize];
            pending.extend(&node.operands);
            let rows = match &node.head {
                Head::Unknown(name) => self.rows.get(name).filter(|_| tabulated.insert(name)),
                Head::Costly(_) if !precision.defines(term) => None,
                _ => continue,
            };
            for &fact in rows.into_iter().chain(self.facts.get(&term)).flatten() {
                cone.facts.insert(fact);
                pending.push(fact);
            }
        }
        cone
    }

    /// The applications of each function that a script leaves uninterpreted.
    fn uninterpreted(&self, cone: &Cone, precision: &Precision) -> Vec<Vec<Term>> {
        let mut indices = FxHashMap::default();
        let mut functions: Vec<Vec<Term>> = Vec::new();
        for &term in &cone.terms {
            let node = &self.nodes[term.0 as usize];
            if matches!(node.head, Head::Unknown(_))
                || (matches!(node.head, Head::Costly(_)) && !precision.defines(term))
            {
                let sorts: Vec<Sort> =
                    node.operands.iter().map(|operand| self.nodes[operand.0 as usize].sort).collect();
                let index = *indices.entry((&node.head, sorts, node.sort)).or_insert(functions.len());
                functions.resize(indices.len(), Vec::new());
                functions[index].push(term);
            }
        }
        functions
    }

    fn costly_under(&self, roots: impl IntoIterator<Item = Term>) -> BTreeSet<Term> {
        let mut terms = self.cone(roots, &Precision::Exact).terms;
        terms.retain(|term| matches!(self.nodes[term.0 as usize].head, Head::Costly(_)));
        terms
    }
}

impl Terms {
    /// The precisions at which to try a goal that compares two computations, cheapest first.
    ///
    /// Most of what a pass leaves alone is proved by congruence. So the middle precision defines only the operations
    /// that have no counterpart, with the same function and constants, in the other computation.
    pub fn precisions(&self, goal: Term, before: &[Term], after: &[Term]) -> Vec<Precision> {
        let tables = self.0.borrow();
        let costly = tables.costly_under([goal]);
        let outline = |term: &Term| {
            let node = &tables.nodes[term.0 as usize];
            let constants: Vec<_> = node.operands.iter().map(|&operand| self.bits(operand)).collect();
            (&node.head, constants)
        };
        let mut balance = FxHashMap::default();
        for (roots, weight) in [(before, 1), (after, -1)] {
            for term in tables.costly_under(roots.iter().copied()) {
                *balance.entry(outline(&term)).or_insert(0) += weight;
            }
        }
        let unmatched: BTreeSet<Term> =
            costly.iter().copied().filter(|term| balance.get(&outline(term)) != Some(&0)).collect();
        let mut precisions = Vec::new();
        if !costly.is_empty() {
            precisions.push(Precision::Only(BTreeSet::new()));
        }
        if !unmatched.is_empty() && unmatched != costly {
            precisions.push(Precision::Only(unmatched));
        }
        precisions.push(Precision::Exact);
        precisions
    }

    /// Asserts the goal and the facts about its terms. The constants `o0`, `o1` and so on are the observed terms.
    pub fn script(&self, goal: Term, observed: &[Term], precision: &Precision) -> String {
        let mut script = String::new();
        self.write(&mut script, goal, observed, precision).expect("a string takes any text");
        script
    }

    fn write(&self, script: &mut String, goal: Term, observed: &[Term], precision: &Precision) -> std::fmt::Result {
        let tables = self.0.borrow();
        let cone = tables.cone(observed.iter().copied().chain([goal]), precision);
        let mut heads: FxHashMap<Term, String> = FxHashMap::default();
        let mut congruences = String::new();
        // Names come from programs, so they are numbered and never quoted.
        for applications in tables.uninterpreted(&cone, precision) {
            let first = &tables.nodes[applications[0].0 as usize];
            if applications.len() > MAX_EXPANDED {
                let name = format!("f{}", applications[0].0);
                let sorts: Vec<&str> = first.operands.iter().map(|&operand| self.sort(operand).name()).collect();
                writeln!(script, "(declare-fun {name} ({}) {})", sorts.join(" "), first.sort.name())?;
                heads.extend(applications.iter().map(|&term| (term, name.clone())));
                continue;
            }
            for (index, &term) in applications.iter().enumerate() {
                writeln!(script, "(declare-const t{} {})", term.0, first.sort.name())?;
                congruences.extend(applications[..index].iter().filter_map(|&earlier| self.congruence(earlier, term)));
            }
        }

        // Nested `let`s keep the sharing, and Z3 reads them much faster than a chain of definitions.
        let mut bindings = Vec::new();
        for &term in &cone.terms {
            let node = &tables.nodes[term.0 as usize];
            let head = match (&node.head, heads.remove(&term)) {
                (_, Some(function)) => function,
                (Head::Literal(bits), _) => node.sort.spell(*bits),
                (Head::Builtin(name), _) => (*name).to_owned(),
                (Head::Costly(name), _) if precision.defines(term) => (*name).to_owned(),
                (Head::Costly(_) | Head::Unknown(_), _) => continue,
            };
            let operands: String = node.operands.iter().map(|operand| format!(" t{}", operand.0)).collect();
            let value = if operands.is_empty() { head } else { format!("({head}{operands})") };
            bindings.push(format!("(let ((t{} {value}))\n", term.0));
        }
        for (number, &term) in observed.iter().enumerate() {
            writeln!(script, "(declare-const o{number} {})", self.sort(term).name())?;
        }
        write!(script, "(assert\n{}(and true{congruences} t{}", bindings.concat(), goal.0)?;
        for fact in &cone.facts {
            write!(script, " t{}", fact.0)?;
        }
        for (number, term) in observed.iter().enumerate() {
            write!(script, " (= o{number} t{})", term.0)?;
        }
        writeln!(script, "){})", ")".repeat(bindings.len()))
    }

    /// The constraint that two applications of one function agree if their operands do. It is None if they cannot.
    fn congruence(&self, a: Term, b: Term) -> Option<String> {
        let tables = self.0.borrow();
        let operands = tables.nodes[a.0 as usize].operands.iter().zip(&tables.nodes[b.0 as usize].operands);
        let mut premises = String::new();
        for (&left, &right) in operands.filter(|(left, right)| left != right) {
            if self.bits(left).is_some() && self.bits(right).is_some() {
                return None;
            }
            premises += &format!(" (= t{} t{})", left.0, right.0);
        }
        Some(format!("\n(=> (and true{premises}) (= t{} t{}))", a.0, b.0))
    }
}

impl Model {
    /// The command that asks for the values of a script's observed terms.
    pub fn request(observed: &[Term]) -> String {
        let names: Vec<String> = (0..observed.len()).map(|number| format!("o{number}")).collect();
        if names.is_empty() { String::new() } else { format!("(get-value ({}))\n", names.join(" ")) }
    }

    /// Reads the solver's reply to [`Model::request`].
    pub fn parse(reply: &str, observed: &[Term]) -> Option<Model> {
        let is_separator = |letter: char| letter.is_whitespace() || letter == '(' || letter == ')';
        let mut words = reply.split(is_separator).filter(|word| !word.is_empty());
        let mut values = FxHashMap::default();
        for (number, &term) in observed.iter().enumerate() {
            words.next().filter(|name| *name == format!("o{number}"))?;
            values.insert(term, parse_value(&mut words)?);
        }
        Some(Model(values))
    }

    pub fn bits(&self, term: Term) -> Option<u64> {
        self.0.get(&term).copied()
    }
}

fn parse_value<'a>(words: &mut impl Iterator<Item = &'a str>) -> Option<u64> {
    let bit_vector = |word: &str| match word.split_at_checked(2)? {
        ("#x", digits) => u64::from_str_radix(digits, 16).ok(),
        ("#b", digits) => u64::from_str_radix(digits, 2).ok(),
        _ => None,
    };
    match words.next()? {
        "false" => Some(0),
        "true" => Some(1),
        "fp" => {
            let sign = bit_vector(words.next()?)?;
            let exponent = bit_vector(words.next()?)?;
            let fraction = bit_vector(words.next()?)?;
            Some(sign << 63 | exponent << 52 | fraction)
        }
        "_" => {
            let special = match words.next()? {
                "+zero" => 0.0,
                "-zero" => -0.0,
                "+oo" => f64::INFINITY,
                "-oo" => f64::NEG_INFINITY,
                "NaN" => f64::NAN,
                _ => return None,
            };
            // The widths of the exponent and the significand follow.
            words.nth(1).map(|_| special.to_bits())
        }
        word => bit_vector(word),
    }
}
