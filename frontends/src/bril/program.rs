//! A Bril program, as either of its forms gives it.

use std::fmt;

use irtool_ir::Span;

pub const NO_IMPORTS: &str = "imports are not supported: copy the functions into this file";

/// Bril's documentation and its reference interpreter accept different programs.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// An ill-formed instruction that control flow can reach is an error before the run. A type may be left out.
    Checked,
    /// Nothing is an error until it is executed, and then only if the reference interpreter fails on it.
    Reference,
}

pub struct Function {
    pub name: String,
    pub at: Span,
    pub params: Vec<Param>,
    pub result: Option<Declared>,
    pub items: Vec<Item>,
}

pub struct Param {
    pub name: String,
    pub typ: Declared,
}

pub enum Item {
    Label(String, Span),
    Instruction(Instruction),
}

pub struct Instruction {
    pub at: Span,
    pub op: String,
    pub dest: Option<String>,
    /// None where it has been left to be inferred.
    pub typ: Option<Declared>,
    pub args: Vec<String>,
    pub funcs: Vec<String>,
    pub labels: Vec<String>,
    pub value: Option<Literal>,
    /// Why it cannot be executed, if it is too malformed to be read. Its other parts are then empty.
    pub flaw: Option<String>,
}

#[derive(Clone, Copy)]
pub enum Literal {
    Int(i64),
    Float(f64),
    Bool(bool),
    Char(char),
}

/// A type as the program writes it: a base type inside so many `ptr<...>`.
#[derive(Clone, Copy, PartialEq)]
pub struct Declared {
    pub pointers: usize,
    pub base: Base,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Base {
    Int,
    Bool,
    Float,
    Char,
    Any,
    /// No value has this type. The reference interpreter only minds it when it tests a value against it.
    Unknown,
}

impl Base {
    pub const ALL: [Base; 6] = [Base::Int, Base::Bool, Base::Float, Base::Char, Base::Any, Base::Unknown];

    pub fn named(name: &str, dialect: Dialect) -> Result<Base, String> {
        let known = Base::ALL.into_iter().find(|&base| base != Base::Unknown && base.name() == name);
        (known.or((dialect == Dialect::Reference).then_some(Base::Unknown)))
            .ok_or_else(|| format!("there is no type `{name}`: there are int, bool, float, char, any and ptr"))
    }

    fn name(self) -> &'static str {
        match self {
            Base::Int => "int",
            Base::Bool => "bool",
            Base::Float => "float",
            Base::Char => "char",
            Base::Any => "any",
            Base::Unknown => "a null or unknown type",
        }
    }
}

impl From<Base> for Declared {
    fn from(base: Base) -> Declared {
        Declared { pointers: 0, base }
    }
}

impl Declared {
    /// Whether the two are one type, where `any` stands for every type.
    pub fn agrees_with(self, other: Declared) -> bool {
        let covers = |wide: Declared, narrow: Declared| wide.base == Base::Any && wide.pointers <= narrow.pointers;
        self == other || covers(self, other) || covers(other, self)
    }
}

impl fmt::Display for Declared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", "ptr<".repeat(self.pointers), self.base.name(), ">".repeat(self.pointers))
    }
}

impl Instruction {
    pub fn new(at: Span, op: &str) -> Instruction {
        Instruction {
            at,
            op: op.to_owned(),
            dest: None,
            typ: None,
            args: Vec::new(),
            funcs: Vec::new(),
            labels: Vec::new(),
            value: None,
            flaw: None,
        }
    }

    /// How many of its labels it may go to, if it ends a block.
    pub fn target_count(&self) -> Option<usize> {
        match self.op.as_str() {
            "ret" => Some(0),
            "jmp" | "guard" => Some(1),
            "br" => Some(2),
            _ => None,
        }
    }

    /// Its destination, unless its operation gives no value.
    pub fn assigned(&self) -> Option<&str> {
        let is_effect = matches!(self.op.as_str(), "print" | "nop" | "store" | "free" | "speculate" | "commit");
        self.dest.as_deref().filter(|_| !is_effect && self.target_count().is_none())
    }
}

impl Literal {
    /// A number is read as the type that it is declared to be, so that `float = const 1` is a float and
    /// `int = const 3.0` is an int.
    pub fn number(text: &str, typ: Option<Declared>, dialect: Dialect) -> Result<Literal, String> {
        /// 2^63.
        const INT_LIMIT: f64 = -(i64::MIN as f64);
        let number: f64 = text.parse().map_err(|_| format!("`{text}` is not a number"))?;
        if typ == Some(Base::Float.into()) {
            return Ok(Literal::Float(number));
        }
        if let Ok(integer) = text.parse() {
            return Ok(Literal::Int(integer));
        }
        let has_only_digits = text.trim_start_matches(['+', '-']).bytes().all(|byte| byte.is_ascii_digit());
        let fits = number.fract() == 0.0 && number.abs() < INT_LIMIT;
        match dialect {
            // The reference interpreter rounds every other number down to an int.
            Dialect::Reference if number.is_finite() => Ok(Literal::Int(wrap(number.floor()))),
            Dialect::Checked if fits && typ == Some(Base::Int.into()) => Ok(Literal::Int(number as i64)),
            Dialect::Checked if !has_only_digits => Ok(Literal::Float(number)),
            _ => Err(format!("{text} does not fit 64 bits")),
        }
    }
}

/// A whole double modulo 2^64, which is what integer arithmetic makes of it.
pub fn wrap(whole: f64) -> i64 {
    (whole % 2_f64.powi(64)) as i128 as i64
}
