//! Rewrite rules: local algebraic rewrites as text. `docs/rules.md` describes the language.
//!
//! `built_in.rules` is the one table of such rewrites. The passes `fold`, `ranges` and `peval` all apply it, and
//! `rewrite<file=my.rules>` applies a user's own.
//!
//! ```
//! use irtool_passes::rules::Rules;
//! use irtool_passes::utils::Simplifier;
//!
//! let rules = Rules::parse("double: mul(x: int, 2) => add(x, x)")?;
//! let mut module = irtool_ir::text::parse("func @f(%x: int) -> int {\n %y: int = mul 2, %x\n return %y\n}")?;
//! let function = module.bodies.iter_mut().next().unwrap();
//! Simplifier { rules: &rules, ..Simplifier::new(&[]) }.run(function, &mut module.symbols, |_, _| {})?;
//! assert!(module.to_string().contains("%y: int = add %x, %x"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod apply;
mod instance;
mod parse;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

pub use apply::{Operands, Term};
pub use instance::{Binding, Outcome, Sides};
use irtool_ir::{Const, Op, Type};
pub use parse::RuleError;

/// A table of rules. Where several apply, the first is taken.
pub struct Rules {
    rules: Vec<Rule>,
    /// For each operation, the indices of the rules whose patterns start with it.
    by_op: Vec<Vec<usize>>,
}

/// `name: op(operands) => replacement if conditions`
pub struct Rule {
    pub name: String,
    pub op: Op,
    pub operands: Vec<Pattern>,
    pub replacement: Expression,
    /// Each must evaluate to `true`.
    pub conditions: Vec<Expression>,
    /// The names of the pattern's variables, which patterns and expressions refer to by index.
    pub variables: Vec<String>,
}

pub enum Pattern {
    Literal(Const),
    /// Matches an operand whose type is within the guard. A variable that stands twice matches equal operands.
    Variable {
        index: usize,
        guard: Type,
        must_be_constant: bool,
    },
    /// Matches a value that this operation defines. A commutative operation matches its operands in either order.
    Op(Op, Vec<Pattern>),
}

pub enum Expression {
    Literal(Const),
    Variable(usize),
    /// An operation of the IR. It is evaluated at once if its operands are constants.
    Op(Op, Vec<Expression>),
    Intrinsic(Intrinsic, Box<Expression>),
}

/// A function that gives a constant while a rule is applied. Where it has no result, the rule does not apply.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intrinsic {
    /// The exponent of an integer constant that is a power of two.
    Log2,
    /// The reciprocal of a double constant, if multiplying by that rounds exactly as dividing does.
    ExactReciprocal,
    /// The lower bound of an operand's range, as an integer.
    Lowest,
    /// The upper bound of an operand's range, as an integer.
    Highest,
}

impl Intrinsic {
    fn named(name: &str) -> Option<Intrinsic> {
        match name {
            "log2" => Some(Intrinsic::Log2),
            "exact_reciprocal" => Some(Intrinsic::ExactReciprocal),
            "lowest" => Some(Intrinsic::Lowest),
            "highest" => Some(Intrinsic::Highest),
            _ => None,
        }
    }
}

/// The reciprocal of a power of two. Multiplying by it rounds exactly as dividing by the number does.
pub fn exact_reciprocal(divisor: f64) -> Option<f64> {
    let has_no_mantissa = divisor.is_normal() && divisor.to_bits() << 12 == 0;
    Some(1.0 / divisor).filter(|reciprocal| has_no_mantissa && reciprocal.is_normal())
}

impl Rules {
    pub fn built_in() -> &'static Rules {
        static RULES: LazyLock<Rules> =
            LazyLock::new(|| Rules::parse(include_str!("built_in.rules")).expect("the built-in rules parse"));
        &RULES
    }

    /// Whether this is the table that [`Rules::built_in`] returns.
    pub fn is_built_in(&self) -> bool {
        std::ptr::eq(self, Rules::built_in())
    }

    pub fn parse(text: &str) -> Result<Rules, RuleError> {
        let rules = parse::rules(text)?;
        let mut by_op = vec![Vec::new(); Op::ALL.len()];
        for (index, rule) in rules.iter().enumerate() {
            by_op[rule.op as usize].push(index);
        }
        Ok(Rules { rules, by_op })
    }

    pub fn all(&self) -> &[Rule] {
        &self.rules
    }
}
