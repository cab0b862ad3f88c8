//! What the partial evaluator knows of the source before it starts. Most of it predicts where evaluation will pay.

use std::rc::Rc;

use cranelift_entity::{EntitySet, SecondaryMap};
use irtool_ir::analysis::{Analyses, CallGraph, ModRef, Node};
use irtool_ir::{
    Access, Atom, Bodies, Const, Effects, FuncId, Function, Init, Module, Op, Place, Regions, Scope, Statement, StmtId,
    Symbols, Type,
};
use rustc_hash::FxHashSet;

use super::slices::{Slice, SliceKind, Slicer};

pub struct SourceFacts {
    pub calls: Rc<CallGraph>,
    pub modref: Rc<ModRef>,
    pub slicer: Slicer,
    params: SecondaryMap<FuncId, Vec<Node>>,
    /// The functions that may return an object that they have just allocated.
    allocators: EntitySet<FuncId>,
    /// The functions that have more than one `return`. Their paths merge after each call.
    pub with_several_returns: EntitySet<FuncId>,
    /// The functions that may yield. They wait more than they compute, so no code is cloned to spare them a branch.
    yielding: EntitySet<FuncId>,
    /// The variables that hold *constant lists*. Such a variable keeps its initial list, and nothing writes that list.
    constant_lists: FxHashSet<Place>,
    /// The values that decide a branch, or an index into a constant list, if they are constant.
    pub decides_branch: Slice,
    /// The values that are compared with constants, as an interpreter's opcodes are.
    dispatched_on: Slice,
    /// The strings that are read one character at a time.
    scanned: Slice,
}

impl SourceFacts {
    pub fn new(module: &Module, analyses: &mut Analyses) -> SourceFacts {
        let calls = analyses.of_module::<CallGraph>(module);
        let modref = analyses.of_module::<ModRef>(module);
        let mut facts = SourceFacts {
            yielding: calls.yielding(module),
            calls: calls.clone(),
            constant_lists: constant_lists(module, &modref),
            modref,
            slicer: Slicer::new(module, analyses),
            params: SecondaryMap::new(),
            allocators: EntitySet::new(),
            with_several_returns: EntitySet::new(),
            decides_branch: Slice::default(),
            dispatched_on: Slice::default(),
            scanned: Slice::default(),
        };
        for &id in calls.bottom_up().iter().flatten() {
            if !facts.yielding.contains(id) {
                facts.slice_tests(module.scope(id), &module.bodies);
            }
            if facts.returns_new_object(&module.bodies[id]) {
                facts.allocators.insert(id);
            }
        }
        for function in module.bodies.iter() {
            // Within a recursion, a function may have been visited before an allocator that it calls.
            if facts.returns_new_object(function) {
                facts.allocators.insert(function.id);
            }
            if returned_values(function).count() > 1 {
                facts.with_several_returns.insert(function.id);
            }
            facts.params[function.id] =
                function.params().iter().map(|&param| Node::Value(function.id, param)).collect();
        }
        facts
    }

    /// The nodes of a function's parameters, in order.
    pub fn params(&self, function: FuncId) -> &[Node] {
        &self.params[function]
    }

    /// The items of an operand, if it is a constant list.
    pub fn constant_list<'s>(&self, function: &Function, list: Atom, symbols: &'s Symbols) -> Option<&'s [Const]> {
        let (op, operands) = function.made_by(list)?;
        let place = Place::accessed_by(op, operands).filter(|place| self.constant_lists.contains(place))?;
        if let Some(Init::List(items)) = &symbols.cell(place).init { Some(items) } else { None }
    }

    /// Whether the result of a statement may be a new object that could be virtual.
    pub fn may_allocate_result(&self, statement: &Statement) -> bool {
        matches!(statement.as_op(), Some((Op::New | Op::Local | Op::ListNew, _)))
            || statement.as_call().is_some_and(|(callee, _)| self.allocators.contains(callee))
    }

    /// Whether an argument is a constant string that the callee reads one character at a time, as it would a format.
    pub fn is_scanned_string(&self, param: Node, argument: Const) -> bool {
        matches!(argument, Const::Str(_))
            && matches!(param, Node::Value(function, _) if !self.yielding.contains(function))
            && self.scanned.contains(&param)
    }

    /// Whether the result of a statement is compared with constants, as an interpreter's opcodes are.
    pub fn is_dispatched_on(&self, function: &Function, read: StmtId) -> bool {
        !self.yielding.contains(function.id)
            && self.dispatched_on.contains(&Node::Value(function.id, function.def(read).id))
    }

    /// Whether a function has anything, outside its cold blocks, that the simpler passes could not do as well.
    pub fn is_promising(&self, scope: Scope<'_>) -> bool {
        let function = scope.function;
        let warm_blocks = function.blocks().filter(|&block| !function.is_cold(block));
        warm_blocks.flat_map(|block| function.statements(block)).any(|id| {
            self.may_allocate_result(&function[id])
                || self.passes_scanned_string(&function[id])
                || self.is_promising_list_read(scope, id)
        })
    }

    fn passes_scanned_string(&self, statement: &Statement) -> bool {
        let Some((callee, arguments)) = statement.as_call() else { return false };
        let mut pairs = self.params(callee).iter().zip(arguments);
        pairs.any(|(&param, argument)| argument.as_const().is_some_and(|text| self.is_scanned_string(param, text)))
    }

    /// Whether a statement reads from a constant list its length, an item at a constant index, or an opcode.
    fn is_promising_list_read(&self, scope: Scope<'_>, id: StmtId) -> bool {
        let Some((op, operands)) = scope.function[id].as_op() else { return false };
        let is_index_constant = operands.get(1).is_none_or(|index| index.as_const().is_some());
        self.reads_constant_list(scope, op, operands)
            && (is_index_constant || self.is_dispatched_on(scope.function, id))
    }

    fn reads_constant_list(&self, scope: Scope<'_>, op: Op, operands: &[Atom]) -> bool {
        let facts = op.info().facts;
        let only_reads_list = facts.effects == Effects::READS && facts.reads.intersects(Regions::LIST);
        only_reads_list && self.constant_list(scope.function, operands[0], scope.symbols).is_some()
    }

    fn returns_new_object(&self, function: &Function) -> bool {
        let mut pending: Vec<Atom> = returned_values(function).collect();
        let mut visited = FxHashSet::default();
        while let Some(atom) = pending.pop() {
            let Some(id) = atom.as_value().and_then(|value| function.definition(value)) else { continue };
            let statement = &function[id];
            if function.type_of(atom).overlaps(Type::RECORD.or(Type::LIST)) && self.may_allocate_result(statement) {
                return true;
            }
            let is_copy = statement.as_op().is_some_and(|(op, _)| op.is_copy());
            if (is_copy || statement.is_phi()) && visited.insert(id) {
                pending.extend(statement.operands());
            }
        }
        false
    }

    /// Adds the values that a function tests, scans or indexes with to the three slices.
    fn slice_tests(&mut self, scope: Scope<'_>, bodies: &Bodies) {
        let function = scope.function;
        let add = |slice: &mut Slice, atom: Atom, kind: SliceKind| {
            if let Some(value) = atom.as_value() {
                self.slicer.extend(slice, Node::Value(function.id, value), kind, bodies);
            }
        };
        for id in function.all_statements() {
            match (&function[id], function[id].as_op()) {
                // A front end may compare through a function of its prelude, even on a cold path.
                (_, Some((Op::Call, &[_, value, Atom::Const(_)] | &[_, Atom::Const(_), value])))
                    if function.def(id).typ == Type::BOOL =>
                {
                    add(&mut self.dispatched_on, value, SliceKind::UnaryThroughMemory);
                }
                _ if function.is_cold(function.block_of(id)) => {}
                (&Statement::Branch(condition, _), _) => add(&mut self.decides_branch, condition, SliceKind::Unary),
                (&Statement::Switch(value, _), _)
                | (_, Some((Op::Eq | Op::Ne | Op::Same, &[value, Atom::Const(_)] | &[Atom::Const(_), value]))) => {
                    add(&mut self.decides_branch, value, SliceKind::Unary);
                    add(&mut self.dispatched_on, value, SliceKind::UnaryThroughMemory);
                }
                (_, Some((Op::StrAt, &[text, _]))) => add(&mut self.scanned, text, SliceKind::Unary),
                (_, Some((op, operands @ &[_, index, ..]))) if self.reads_constant_list(scope, op, operands) => {
                    add(&mut self.decides_branch, index, SliceKind::Unary);
                }
                _ => {}
            }
        }
    }
}

fn returned_values(function: &Function) -> impl Iterator<Item = Atom> {
    function.blocks().filter_map(|block| match function[function.terminator(block)] {
        Statement::Return(value) => Some(value),
        _ => None,
    })
}

/// The `const` variables whose initial value is a list that nothing ever writes.
fn constant_lists(module: &Module, modref: &ModRef) -> FxHashSet<Place> {
    let holds_constant_list = |&place: &Place| {
        let cell = module.symbols.cell(place);
        let is_const_list = cell.access == Access::Const && matches!(cell.init, Some(Init::List(_)));
        is_const_list && modref.is_immutable(modref.classes.of(Node::Place(place)))
    };
    module.symbols.places().filter(holds_constant_list).collect()
}
