//! Puts on the stack each record that nothing outlives, be it a frame, a closure or any other.
//!
//! A record escapes if it may be returned (other than to the caller that lent it), stored, yielded, kept by the
//! host or carried round a loop, or be put by `new` in one that escapes. The search goes backwards from those uses,
//! across calls, and through a field to every `new` that fills it. It follows one shape at a time where a type says
//! which, so that one closure's frame does not take all the others with it. A record on the stack is still counted,
//! and releases its fields as any other does.
//!
//! No object on the heap ever points to one on the stack, because the cycle collector and the host follow such
//! pointers. So a record that stays on the heap for any other reason makes all that it is given escape.

use cranelift_entity::{EntitySet, SecondaryMap};
use irtool_ir::analysis::{CallGraph, Cfg};
use irtool_ir::text::Name;
use irtool_ir::{
    Atom, Effects, FieldId, FuncId, Function, Module, Op, Rhs, SSADef, Scope, ShapeId, SsaId, Statement, StmtId,
    Symbol, Type,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Pass, PassContext};

pub const PASS: Pass =
    Pass::on_module("stack", "Puts the records, frames and closures that nothing outlives on the stack", run)
        .needs(&["ssa"]);

/// One function's records take no more words than this, which the stack's reserve has ample room for.
const MAX_WORDS: usize = 4096;
/// A value that escapes as more shapes than this counts as escaping as all, which keeps the search linear.
const MAX_SHAPES: usize = 16;

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    module.bodies.iter_mut().for_each(move_to_heap);
    let is_returned = |function: &Function, id: StmtId| {
        function.users(function.def(id).id).iter().any(|&user| function[user].is_terminator())
    };
    if module.bodies.iter().all(|function| function.find(Op::New).all(|id| is_returned(function, id))) {
        return;
    }
    let yielding = CallGraph::new(module).yielding(module);
    let mut search = Search::run(module, context);
    let mut obstacles = FxHashMap::default();
    for function in module.bodies.iter() {
        let mut words = 0;
        for (id, shape) in allocations(function) {
            let size = 4 + module.symbols.shapes[shape].fields.len();
            let obstacle = match () {
                () if search.escapes[function.id].contains(id) => continue,
                () if yielding.contains(function.id) => "its function may yield",
                () if module.symbols.starts_with_list(shape) => "a field starts as a list",
                () if words + size > MAX_WORDS => "the function has too many on the stack",
                () => {
                    words += size;
                    continue;
                }
            };
            obstacles.insert((function.id, id), obstacle);
            function[id].uses().for_each(|held| search.escape(Node::Value(function.id, held), None));
        }
    }
    search.propagate();

    let escapes = search.escapes;
    for function in module.bodies.iter_mut() {
        context.focus(function.id);
        for (id, shape) in allocations(function).collect::<Vec<_>>() {
            let escape = escapes[function.id].contains(id).then_some("it may escape");
            let objection = obstacles.get(&(function.id, id)).copied().or(escape);
            let name = Name('@', &module.symbols.shapes[shape].name);
            context.remark(function.location(id), || match objection {
                None => format!("a {name} is on the stack"),
                Some(reason) => format!("a {name} is on the heap: {reason}"),
            });
            if objection.is_none() {
                set_op(function, id, Op::Local);
            }
        }
    }
}

/// Each `new` statement, with the shape that it makes.
fn allocations(function: &Function) -> impl Iterator<Item = (StmtId, ShapeId)> {
    function.find(Op::New).filter_map(|id| match function[id].operands().next()? {
        Atom::Symbol(Symbol::Shape(shape)) => Some((id, shape)),
        _ => None,
    })
}

/// Withdraws every claim that a record may be on the stack.
pub fn move_to_heap(function: &mut Function) {
    function.find(Op::Local).collect::<Vec<_>>().into_iter().for_each(|id| set_op(function, id, Op::New));
}

fn set_op(function: &mut Function, id: StmtId, op: Op) {
    function.set_rhs(id, Rhs::Op(op, function[id].operands().collect()));
}

/// Which parameter an atom is, perhaps narrowed.
fn position_as_param(function: &Function, atom: Atom) -> Option<usize> {
    let narrowed = |value: SsaId| match function.made_by(value.into())? {
        (Op::Cast | Op::Assume, &[inner]) => inner.as_value(),
        _ => None,
    };
    let value = atom.as_value().map(|value| narrowed(value).unwrap_or(value))?;
    function.params().iter().position(|&param| param == value)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Value(FuncId, SsaId),
    Field(FieldId),
}

struct Search<'a> {
    module: &'a Module,
    /// What each parameter is given, and what each field is made with.
    sources: FxHashMap<Node, Vec<Node>>,
    /// The positions of the parameters that each function may give back.
    returned: SecondaryMap<FuncId, Vec<usize>>,
    /// The shapes as which each node escapes. None stands for all.
    found: FxHashMap<Node, SmallVec<[Option<ShapeId>; 2]>>,
    pending: Vec<(Node, Option<ShapeId>)>,
    /// The `new` statements whose records may escape.
    escapes: SecondaryMap<FuncId, EntitySet<StmtId>>,
}

impl<'a> Search<'a> {
    fn run(module: &'a Module, context: &mut PassContext<'_>) -> Search<'a> {
        let mut search = Search {
            module,
            sources: FxHashMap::default(),
            returned: SecondaryMap::new(),
            found: FxHashMap::default(),
            pending: Vec::new(),
            escapes: SecondaryMap::new(),
        };
        for function in module.bodies.iter() {
            let cfg = context.analyses.get::<Cfg>(function);
            function.all_statements().for_each(|id| search.read(module.scope(function.id), &cfg, id));
        }
        search.propagate();
        search
    }

    fn propagate(&mut self) {
        let module = self.module;
        while let Some((node, shape)) = self.pending.pop() {
            self.sources.get(&node).cloned().into_iter().flatten().for_each(|source| self.escape(source, shape));
            let Node::Value(func, value) = node else { continue };
            let Some(id) = module.bodies[func].definition(value) else { continue };
            let statement = &module.bodies[func][id];
            let operands = statement.uses().map(|operand| Node::Value(func, operand));
            match statement.as_op() {
                None | Some((Op::Cast | Op::Assume | Op::Box, _)) => operands.for_each(|from| self.escape(from, shape)),
                Some((Op::Call, &[Atom::Symbol(Symbol::Func(callee)), ref arguments @ ..])) => {
                    for lent in self.returned[callee].clone().into_iter().filter_map(|at| arguments[at].as_value()) {
                        self.escape(Node::Value(func, lent), shape);
                    }
                }
                Some((Op::Get, &[_, Atom::Symbol(Symbol::Field(field))])) => self.escape(Node::Field(field), shape),
                Some((Op::New, &[Atom::Symbol(Symbol::Shape(made)), ..]))
                    if shape.is_none_or(|shape| shape == made) =>
                {
                    self.escapes[func].insert(id);
                    operands.for_each(|held| self.escape(held, None));
                }
                _ => {}
            }
        }
    }

    fn read(&mut self, Scope { symbols, function }: Scope<'_>, cfg: &Cfg, id: StmtId) {
        let node = |atom: Atom| {
            let value = atom.as_value().filter(|&value| function.type_of(value).overlaps(Type::RECORD));
            value.map(|value| Node::Value(function.id, value))
        };
        let mut flow = |from: &[Atom], to: &mut dyn Iterator<Item = Node>| {
            for (from, to) in from.iter().zip(to).filter_map(|(&from, to)| Some((node(from)?, to))) {
                self.sources.entry(to).or_default().push(from);
            }
        };
        let kept: SmallVec<[Atom; 4]> = match (&function[id], function[id].as_op()) {
            (Statement::Def(SSADef { rhs: Rhs::Phi(inputs), .. }), _) => {
                let carried = inputs.iter().filter(|input| cfg.is_back_edge(input.0, function.block_of(id)));
                carried.map(|input| input.1).collect()
            }
            (_, Some((Op::Call, &[Atom::Symbol(Symbol::Func(callee)), ref arguments @ ..]))) => {
                let params = self.module.bodies[callee].params().iter();
                return flow(arguments, &mut params.map(|&param| Node::Value(callee, param)));
            }
            (_, Some((Op::New, &[Atom::Symbol(Symbol::Shape(shape)), ref values @ ..]))) => {
                return flow(values, &mut symbols.required_fields(shape).map(Node::Field));
            }
            (_, Some((Op::Call, &[Atom::Symbol(Symbol::Extern(callee)), ..]))) => {
                let declared = &symbols.externs[callee];
                let can_keep = declared.effects.intersects(Effects::WRITES | Effects::IO)
                    || declared.signature.result.overlaps(Type::LIST.join(Type::RECORD));
                function[id].operands().filter(|_| can_keep).collect()
            }
            (&Statement::Return(value), _) if let Some(at) = position_as_param(function, value) => {
                return self.returned[function.id].push(at);
            }
            (_, Some((Op::Set, &[_, _, value]))) => smallvec::smallvec![value],
            (_, Some((Op::Get | Op::Is | Op::Same | Op::Cast | Op::Assume | Op::Box, _))) => return,
            (_, Some((Op::ToNum | Op::ToStr | Op::Print, _))) => return,
            (statement, _) => statement.operands().collect(),
        };
        kept.into_iter().filter_map(node).for_each(|node| self.escape(node, None));
    }

    fn escape(&mut self, node: Node, shape: Option<ShapeId>) {
        let typ = match node {
            Node::Value(function, value) => self.module.bodies[function].type_of(value),
            Node::Field(field) => self.module.symbols.fields[field].cell.typ,
        };
        let records = typ.meet(shape.map_or(Type::RECORD, Type::record));
        if records.is_never() {
            return;
        }
        let known = self.found.entry(node).or_default();
        if !known.contains(&None) && !known.contains(&records.shape()) {
            let shape = records.shape().filter(|_| known.len() < MAX_SHAPES);
            known.push(shape);
            self.pending.push((node, shape));
        }
    }
}
