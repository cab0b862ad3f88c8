//! The syntax tree. Runs of operators, suffixes and `else if` are lists, so only real nesting makes it deep.

use irtool_ir::Span;
use rustc_hash::FxHashSet;

/// A name or an operator.
#[derive(Clone, Copy)]
pub struct Word<'s> {
    pub text: &'s str,
    pub at: Span,
}

pub struct Function<'s> {
    pub params: Vec<Word<'s>>,
    pub body: Vec<Statement<'s>>,
    pub has_functions: bool,
}

pub struct Loop<'s> {
    pub header: Header<'s>,
    pub body: Vec<Statement<'s>>,
    /// The names that the functions in it use, or None if there is no function in it.
    pub captures: Option<FxHashSet<&'s str>>,
}

/// What stands before the body of a loop.
pub enum Header<'s> {
    /// `while condition`
    While(Expr<'s>),
    /// `for variable in sequence`
    Each { variable: Word<'s>, sequence: Expr<'s> },
    /// `for variable in start..end`
    Range { variable: Word<'s>, start: Expr<'s>, end: Expr<'s> },
}

/// What can be assigned.
pub enum Target<'s> {
    Variable(Word<'s>),
    Item { holder: Expr<'s>, index: Expr<'s> },
    Field { holder: Expr<'s>, name: Word<'s> },
}

pub struct Assignment<'s> {
    pub target: Target<'s>,
    /// The `+` of a `+=`, and so on. A plain `=` has none.
    pub operator: Option<Word<'s>>,
    pub value: Expr<'s>,
}

pub enum Statement<'s> {
    Let(Word<'s>, Expr<'s>),
    Fn(Word<'s>, Function<'s>),
    /// A `let f = fn...` that its block never assigns. It is called directly, and makes no cycle with a frame.
    LetFn(Word<'s>, Function<'s>),
    Assign(Assignment<'s>),
    Expr(Expr<'s>),
    Block(Vec<Statement<'s>>),
    /// Each condition with its block, and then the block after the last `else`.
    If(Vec<(Expr<'s>, Vec<Statement<'s>>)>, Vec<Statement<'s>>),
    Loop(Loop<'s>),
    Break(Span),
    Continue(Span),
    Return(Expr<'s>),
    Yield(Expr<'s>),
}

impl<'s> Statement<'s> {
    pub fn as_function(&self) -> Option<(Word<'s>, &Function<'s>)> {
        match self {
            Statement::Fn(name, function) | Statement::LetFn(name, function) => Some((*name, function)),
            _ => None,
        }
    }
}

pub struct Expr<'s> {
    /// Its first token.
    pub at: Span,
    pub kind: ExprKind<'s>,
}

pub enum ExprKind<'s> {
    Nil,
    Bool(bool),
    Number(f64),
    Text(Vec<u16>),
    Name(Word<'s>),
    List(Vec<Expr<'s>>),
    Record(Vec<(Word<'s>, Expr<'s>)>),
    Function(Function<'s>),
    Unary(Word<'s>, Box<Expr<'s>>),
    /// The operators apply from left to right.
    Binary(Box<Expr<'s>>, Vec<(Word<'s>, Expr<'s>)>),
    Suffixed(Box<Expr<'s>>, Vec<Suffix<'s>>),
}

pub enum Suffix<'s> {
    Call { at: Span, arguments: Vec<Expr<'s>>, spawns: bool },
    Index(Expr<'s>),
    Field(Word<'s>),
}
