//! Where each statement moves values to, unchanged. This is the one definition of value flow, derived from the roles
//! in the operation table. [`AliasClasses`](super::AliasClasses) and [`ValueFlow`](super::ValueFlow) are built on it.

use super::AliasClass;
use crate::{
    Access, Atom, BlockId, Const, Effects, FuncId, Function, Module, Op, Place, Regions, Rhs, Role, SSADef, SsaId,
    Statement, Symbol, Traits, Type,
};

/// Something that holds values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Const(Const),
    /// A parameter or a definition.
    Value(FuncId, SsaId),
    /// What a function returns.
    Result(FuncId),
    /// A global, or one field of every record of a shape.
    Place(Place),
    /// The items of every list in an alias class.
    Items(AliasClass),
    /// The host, the runtime and whatever else an analysis cannot see into.
    Outside,
}

impl Node {
    /// The node of an operand. A symbol has none.
    pub fn of(function: FuncId, atom: Atom) -> Option<Node> {
        match atom {
            Atom::Value(value) => Some(Node::Value(function, value)),
            Atom::Const(constant) => Some(Node::Const(constant)),
            Atom::Symbol(_) => None,
        }
    }

    /// The type that the module declares for the node.
    pub fn declared_type(self, module: &Module) -> Type {
        match self {
            Node::Const(constant) => constant.typ(),
            Node::Value(function, value) => module.bodies[function].type_of(value),
            Node::Result(function) => module.symbols.funcs[function].signature.result,
            Node::Place(place) => module.symbols.cell(place).typ,
            Node::Items(_) | Node::Outside => Type::ANY,
        }
    }
}

/// How a value gets from one node to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlowKind {
    /// From an operand to the result of its statement.
    Copy,
    /// From an input of a phi, which comes from this block, to the phi.
    Phi(BlockId),
    /// From an argument to a parameter.
    Argument,
    /// From the operand of a `return` to the function's result.
    Return,
    /// From a function's result to a call of it.
    CallResult,
    /// From an operand of `new` to a field of the new record.
    Initialize,
    /// Into a global, a field or a list.
    Store,
    /// Out of a global, a field or a list.
    Load,
    /// To or from [`Node::Outside`].
    External,
    /// Between [`Node::Outside`] and a function that a closure is made of, since any `apply` may call it.
    Indirect,
}

/// One end of a flow, before lists have been sorted into alias classes.
#[derive(Clone, Copy)]
pub(super) enum Port {
    Node(Node),
    /// The items of the list that this node holds.
    ItemsOf(Node),
}

/// Calls `emit` with the source, the destination and the kind of each flow that a statement makes.
pub(super) fn of_statement(
    module: &Module,
    function: &Function,
    statement: &Statement,
    mut emit: impl FnMut(Port, Port, FlowKind),
) {
    let mut emit_operand = |atom: Atom, to: Node, kind: FlowKind| {
        if let Some(from) = Node::of(function.id, atom) {
            emit(Port::Node(from), Port::Node(to), kind);
        }
    };
    match statement {
        Statement::Def(SSADef { id, rhs: Rhs::Phi(inputs), .. }) => {
            for &(block, input) in inputs {
                emit_operand(input, Node::Value(function.id, *id), FlowKind::Phi(block));
            }
        }
        Statement::Def(def @ SSADef { rhs: Rhs::Op(op, operands), .. }) => {
            let operation = Operation { module, function, op: *op, operands, def };
            operation.emit_operands(&mut emit);
            operation.emit_result(&mut emit);
        }
        &Statement::Return(value) => emit_operand(value, Node::Result(function.id), FlowKind::Return),
        // Slots are not followed: the `ssa` pass turns them into values that are.
        &Statement::Assign(_, value) => emit_operand(value, Node::Outside, FlowKind::External),
        Statement::Jump(_) | Statement::Branch(..) | Statement::Switch(..) | Statement::Trap(_) => {}
    }
}

/// Calls `emit` for the flows between the module and the outside that no single statement makes.
pub(super) fn across_boundary(module: &Module, mut emit: impl FnMut(Node, Node, FlowKind)) {
    for place in module.symbols.places() {
        if module.symbols.cell(place).access == Access::Shared {
            emit(Node::Outside, Node::Place(place), FlowKind::External);
            emit(Node::Place(place), Node::Outside, FlowKind::External);
        }
    }
    let named_by = |op: Op| {
        let statements = module.bodies.iter().flat_map(move |body| body.find(op).map(move |id| &body[id]));
        statements.filter_map(Statement::named_function)
    };
    let roots = module.roots().into_iter().map(|root| (root, FlowKind::External));
    for (function, kind) in roots.chain(named_by(Op::Closure).map(|target| (target, FlowKind::Indirect))) {
        for &param in module.bodies[function].params() {
            emit(Node::Outside, Node::Value(function, param), kind);
        }
        emit(Node::Result(function), Node::Outside, kind);
    }
    // The runtime takes a task's result, and gives it to whoever resumes the task.
    for function in named_by(Op::Spawn) {
        emit(Node::Result(function), Node::Outside, FlowKind::External);
    }
}

/// The kinds of value that have an identity, so that it matters who else holds them.
const OBJECT: Type = Type::LIST.or(Type::RECORD);

struct Operation<'a> {
    module: &'a Module,
    function: &'a Function,
    op: Op,
    operands: &'a [Atom],
    def: &'a SSADef,
}

impl Operation<'_> {
    fn result(&self) -> Port {
        Port::Node(Node::Value(self.function.id, self.def.id))
    }

    /// The memory that the operation stores into or loads from.
    fn memory(&self) -> Port {
        if let Some(place) = Place::accessed_by(self.op, self.operands) {
            return Port::Node(Node::Place(place));
        }
        Node::of(self.function.id, self.operands[0]).map_or(Port::Node(Node::Outside), Port::ItemsOf)
    }

    fn emit_operands(&self, emit: &mut impl FnMut(Port, Port, FlowKind)) {
        for (index, &atom) in self.operands.iter().enumerate() {
            let Some(from) = Node::of(self.function.id, atom).map(Port::Node) else { continue };
            match self.op.role(index) {
                Role::Name | Role::Read | Role::Container | Role::Index => {}
                Role::Copied => emit(from, self.result(), FlowKind::Copy),
                Role::Stored => emit(from, self.memory(), FlowKind::Store),
                Role::Escapes => emit(from, Port::Node(Node::Outside), FlowKind::External),
                Role::Passed => return self.emit_arguments(emit),
            }
        }
    }

    fn emit_arguments(&self, emit: &mut impl FnMut(Port, Port, FlowKind)) {
        let arguments = self.operands[1..].iter().filter_map(|&atom| Node::of(self.function.id, atom)).map(Port::Node);
        match self.operands[0].as_symbol() {
            Some(Symbol::Func(callee)) => {
                for (argument, &param) in arguments.zip(self.module.bodies[callee].params()) {
                    emit(argument, Port::Node(Node::Value(callee, param)), FlowKind::Argument);
                }
            }
            Some(Symbol::Shape(shape)) => {
                for (argument, field) in arguments.zip(self.module.symbols.required_fields(shape)) {
                    emit(argument, Port::Node(Node::Place(Place::Field(field))), FlowKind::Initialize);
                }
            }
            Some(Symbol::Extern(callee)) => {
                let declared = &self.module.symbols.externs[callee];
                let may_keep = declared.effects.intersects(Effects::WRITES | Effects::IO)
                    || declared.signature.result.overlaps(OBJECT);
                if may_keep {
                    arguments.for_each(|argument| emit(argument, Port::Node(Node::Outside), FlowKind::External));
                }
            }
            _ => {}
        }
    }

    fn emit_result(&self, emit: &mut impl FnMut(Port, Port, FlowKind)) {
        let facts = self.op.info().facts;
        if let (Op::Call, Some(&Atom::Symbol(Symbol::Func(callee)))) = (self.op, self.operands.first()) {
            emit(Port::Node(Node::Result(callee)), self.result(), FlowKind::CallResult);
        } else if facts.traits.contains(Traits::BORROWED) && !facts.reads.is_empty() {
            emit(self.memory(), self.result(), FlowKind::Load);
        } else if facts.writes.contains(Regions::ALL) && self.def.typ.overlaps(OBJECT) {
            emit(Port::Node(Node::Outside), self.result(), FlowKind::External);
        }
    }
}
