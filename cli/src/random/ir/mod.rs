//! The generator of random IR.
//!
//! It builds a module statement by statement, and knows which values dominate the place that it has reached. It reads
//! an operation's operands and result from the operation table, so a new operation needs code here only if it has a
//! precondition. A `@main` calls the function under test several times, on inputs that no pass can know.
//!
//! | File | Makes |
//! | --- | --- |
//! | `style` | The choices that hold throughout one program |
//! | `values` | Operands, and the statements that show a result |
//! | `operations` | Any operation of the table, behind a guard if it needs one |
//! | `patterns` | Chains of operations that a rewrite rule matches |
//! | `algebra` | Many small expressions over a few operands |
//! | `idioms` | Updates of variables, accesses through aliases, and arithmetic on counters |
//! | `narrow` | The 32-bit integer and single-precision arithmetic of a systems language, and NaNs with payloads |
//! | `linear_memory` | The memory's declaration, addresses, accesses that overlap, and loops over bytes |
//! | `control` | Branches, loops and irreducible regions |
//! | `functions` | Functions, calls, closures and tasks |
//! | `declarations` | Shapes, globals and `@main` |
//!
//! Every program ends: loops count, a function calls only itself or those that were finished before it, and a
//! recursion has a depth. Every claim is true, since it stands behind a test.

mod algebra;
mod control;
mod declarations;
mod functions;
mod idioms;
mod linear_memory;
mod narrow;
mod operations;
mod patterns;
mod style;
mod values;

use control::Loop;
use functions::Callee;
use irtool_ir::{
    Atom, BlockId, Const, FuncId, Function, GlobalId, Module, Op, Position, Scope, ShapeId, SlotId, Statement, Type,
};
use irtool_passes::rules::Rules;
pub use operations::is_generated;
use style::Style;

use super::dice::Dice;

/// What a random module may contain. The default allows everything.
#[derive(Default)]
pub struct Options {
    /// Whether every value is an integer, a double or a boolean. There are still branches, traps, claims, globals,
    /// calls and prints. Every function is then an entry point, so that no pass changes its parameters.
    pub scalar: bool,
    /// Whether to leave out loops and recursion.
    pub acyclic: bool,
    /// The module gets code that these rules match, as it does for the built-in ones.
    pub rules: Vec<Rules>,
}

/// The module of a seed. It has a `@main` that takes no argument.
pub fn module(seed: u64, options: &Options) -> Module {
    let dice = Dice::new(seed);
    let mut module = Module::default();
    let style = Style::new(&dice, options);
    let body = Body::new(declarations::declare_main(&mut module), &[], 0);
    let mut generator = Generator {
        spare_functions: style.functions,
        dice,
        options,
        style,
        module,
        body,
        shapes: Vec::new(),
        globals: Vec::new(),
        callees: Vec::new(),
        constants: Vec::new(),
    };
    generator.declare_variables();
    generator.declare_linear_memory();
    generator.finish_main()
}

struct Generator<'a> {
    dice: Dice,
    options: &'a Options,
    style: Style,
    module: Module,
    /// The function that is being written.
    body: Body,
    /// The shapes that are not environments.
    shapes: Vec<ShapeId>,
    /// The globals that any statement may use.
    globals: Vec<GlobalId>,
    /// The functions that are finished.
    callees: Vec<Callee>,
    spare_functions: usize,
    /// The constants so far. Later constants and inputs often equal one of them, or miss it by one.
    constants: Vec<Const>,
}

/// A type, or one of the kinds of record that the IR's types do not tell apart.
#[derive(Clone, Copy, PartialEq)]
enum Sort {
    Plain(Type),
    /// A closure with the one signature that all of a program's closures have.
    Closure,
    Task,
    Environment(FuncId),
}

#[derive(Clone, Copy)]
struct Value {
    atom: Atom,
    sort: Sort,
}

/// A slot that the entry block has assigned.
#[derive(Clone, Copy)]
struct Variable {
    slot: SlotId,
    sort: Sort,
}

/// A function that is not finished.
struct Body {
    function: Function,
    /// The block that the next statement goes to.
    block: BlockId,
    /// The block that shows the variables and returns.
    exit: BlockId,
    /// The values that dominate the next statement, oldest first.
    values: Vec<Value>,
    variables: Vec<Variable>,
    /// The loops around the next statement, outermost first.
    loops: Vec<Loop>,
    /// The function takes no more statements once it has this size.
    wanted_size: usize,
    /// How many expressions are waiting for the next one as an operand.
    expression_depth: usize,
    /// The most times that the next statement runs in one call.
    frequency: usize,
    /// An estimate of the most statements that one call executes.
    cost: usize,
    /// The parameter that bounds the depth of recursion, until the function has called itself.
    recursion_depth: Option<Atom>,
    /// Whether the function is written to run as a task, and so yields often.
    is_task: bool,
}

impl Body {
    fn new(id: FuncId, params: &[Type], wanted_size: usize) -> Body {
        let mut function = Function::new(id, params);
        Body {
            block: function.entry(),
            exit: function.reserve_block(None),
            function,
            values: Vec::new(),
            variables: Vec::new(),
            loops: Vec::new(),
            wanted_size,
            expression_depth: 0,
            frequency: 1,
            cost: 0,
            recursion_depth: None,
            is_task: false,
        }
    }

    fn has_room(&self) -> bool {
        self.function.size() < self.wanted_size
    }
}

impl Generator<'_> {
    fn scope(&self) -> Scope<'_> {
        Scope { symbols: &self.module.symbols, function: &self.body.function }
    }

    fn type_of(&self, atom: Atom) -> Type {
        self.body.function.type_of(atom)
    }

    fn type_of_sort(&self, sort: Sort) -> Type {
        match sort {
            Sort::Plain(typ) => typ,
            Sort::Closure | Sort::Task => Type::RECORD,
            Sort::Environment(owner) => self.module.symbols.frame_type(Some(owner)),
        }
    }

    fn append(&mut self, statement: Statement) {
        self.body.cost += self.body.frequency;
        self.body.function.insert(Position::End(self.body.block), statement);
    }

    fn define_as(&mut self, typ: Type, op: Op, operands: &[Atom]) -> Atom {
        self.body.cost += self.body.frequency;
        self.body.function.insert_op(Position::End(self.body.block), typ, op, operands)
    }

    /// Appends an operation. No later statement uses its result, unless the caller [offers](Generator::offer) that.
    fn define(&mut self, op: Op, operands: &[Atom]) -> Atom {
        let typ = self.declared_type(op, operands);
        self.define_as(typ, op, operands)
    }

    /// A type that the verifier can prove: the narrowest, or the one that a person would write.
    fn declared_type(&self, op: Op, operands: &[Atom]) -> Type {
        let narrowest = self.scope().result_type(op, operands, op.info().result);
        let usual = [Type::BOOL, Type::INT, Type::NUM, Type::STR].into_iter().find(|&typ| narrowest.is_within(typ));
        match usual {
            _ if narrowest.is_never() => op.info().result,
            Some(usual) if !self.style.declares_narrow_types => usual,
            _ => narrowest,
        }
    }

    /// Lets the later statements of the current region use a value.
    fn offer(&mut self, atom: Atom) -> Atom {
        self.offer_as(atom, Sort::Plain(self.type_of(atom)))
    }

    fn offer_as(&mut self, atom: Atom, sort: Sort) -> Atom {
        if sort != Sort::Plain(Type::UNIT) {
            self.body.values.push(Value { atom, sort });
        }
        atom
    }
}
