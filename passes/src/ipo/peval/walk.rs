//! Evaluates one version: follows every path from its entry state to the next merge points, and emits residual code.

use std::collections::VecDeque;

use irtool_ir::{Atom, BlockId, Function, Rhs, SsaId, Statement, Type};
use rustc_hash::FxHashMap;

use super::binding_times::BindingTime;
use super::evaluator::{Evaluator, OverBudget};
use super::heap::{Heap, PartialValue};
use super::remarks::{EscapeReason, Event};
use super::residual::{Emitter, ProgramPoint};
use super::state::{ConstantVariable, State};
use super::unfolding::ContextId;
use super::versions::{ENTRY_VERSION, Exit, VersionId};

/// A path keeps at most this many facts of each kind, so that forking it stays cheap.
const MAX_FACTS: usize = 32;

/// Adds a fact to a path, and forgets the oldest fact if there would be too many.
pub fn remember<T>(facts: &mut VecDeque<T>, fact: T) {
    if facts.len() >= MAX_FACTS {
        facts.pop_front();
    }
    facts.push_back(fact);
}

/// A pure boolean operation that the residual code has already computed on a path.
#[derive(Clone)]
pub struct ComputedTest {
    pub rhs: Rhs,
    pub result: SsaId,
}

/// The type that a branch or a cast has shown a dynamic value to have on a path.
#[derive(Clone, Copy)]
pub struct Refinement {
    pub value: SsaId,
    pub typ: Type,
}

/// One path through the source, and all that is known on it except for the values of the shadow frames.
#[derive(Clone)]
pub struct Path {
    /// The next statement to evaluate.
    pub point: ProgramPoint,
    /// The residual block that statements are emitted to.
    pub block: BlockId,
    pub heap: Heap,
    pub variables: VecDeque<ConstantVariable>,
    pub tests: VecDeque<ComputedTest>,
    pub refinements: VecDeque<Refinement>,
    /// Whether the path has had a `poll` since its last I/O or yield. Another would then be redundant.
    pub has_polled: bool,
}

/// A path that has forked off at a dynamic branch, and waits to be followed.
pub struct Fork {
    pub path: Path,
    /// The block of the source that the path is about to enter.
    pub target: BlockId,
}

/// The evaluation of one version.
pub struct Walk<'e, 'a> {
    pub evaluator: &'e mut Evaluator<'a>,
    pub version: VersionId,
    pub path: Path,
    /// The values of all shadow frames. The paths from one version form a tree in which no value is defined twice, so
    /// they can share this.
    pub frames: FxHashMap<(ContextId, SsaId), PartialValue>,
    pub forks: Vec<Fork>,
    pub exits: Vec<Exit>,
}

/// What becomes of the current path after a step.
#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Continues,
    /// The path has returned, trapped, forked or reached a merge point.
    Ends,
}

impl Evaluator<'_> {
    /// Evaluates a version from its entry state. Any residual code that it had before is abandoned.
    pub fn walk(&mut self, version: VersionId) -> Result<(), OverBudget> {
        let point = self.versions[version].point;
        let State { values, heap, variables } = self.versions[version].entry_state.clone();
        let block = self.code.add_block(point);
        self.versions[version].block = Some(block);
        let merge_point = self.merge_point(point);
        merge_point.last_walked = Some(version);
        let frames = merge_point.live.iter().map(|live| (live.context, live.value)).zip(values).collect();
        let path = Path {
            point,
            block,
            heap,
            variables: variables.into(),
            tests: VecDeque::new(),
            refinements: VecDeque::new(),
            has_polled: false,
        };

        let mut walk = Walk { evaluator: self, version, path, frames, forks: Vec::new(), exits: Vec::new() };
        walk.record_entry_binding_times();
        walk.follow_path()?;
        while let Some(Fork { path, target }) = walk.forks.pop() {
            walk.path = path;
            if walk.go_to(target)? == Step::Continues {
                walk.follow_path()?;
            }
        }
        self.versions[version].exits = walk.exits;
        Ok(())
    }
}

impl<'a> Walk<'_, 'a> {
    /// The source function that the path is in.
    pub fn source(&self) -> &'a Function {
        self.evaluator.body(self.path.point.context)
    }

    pub fn emitter(&mut self) -> Emitter<'_> {
        Emitter { code: &mut self.evaluator.code, block: self.path.block, point: self.path.point }
    }

    /// The value of an operand of the source, which must not be a symbol.
    pub fn value_of(&self, atom: Atom) -> PartialValue {
        match atom {
            Atom::Value(value) => self.path.heap.resolve(self.frames[&(self.path.point.context, value)]),
            _ => PartialValue::from_atom(atom),
        }
    }

    pub fn type_of(&self, value: PartialValue) -> Type {
        self.path.heap.type_of(value, &self.evaluator.code)
    }

    /// The type of a value, narrowed by what the branches and casts on this path have shown.
    pub fn refined_type(&self, value: PartialValue) -> Type {
        let refinements = self.path.refinements.iter().filter(|known| value == PartialValue::Dynamic(known.value));
        refinements.fold(self.type_of(value), |typ, known| typ.meet(known.typ))
    }

    /// Turns a value into an operand of the residual code. A virtual object is allocated here.
    pub fn materialize(&mut self, value: PartialValue, reason: EscapeReason) -> Atom {
        let mut emitter = Emitter { code: &mut self.evaluator.code, block: self.path.block, point: self.path.point };
        self.path.heap.materialize(value, reason, &mut emitter, self.evaluator.symbols)
    }

    /// Gives a value of the source its meaning in the current shadow frame.
    pub fn bind(&mut self, id: SsaId, value: PartialValue) {
        self.frames.insert((self.path.point.context, id), value);
        self.record_binding_time(id, value);
    }

    fn record_binding_time(&mut self, id: SsaId, value: PartialValue) {
        if self.evaluator.records_binding_times {
            let time = BindingTime::of(value, &self.path.heap);
            self.emitter().record(Event::Bound(id, time));
        }
    }

    /// Records the binding times of the values that the entry state defines: phis, a call's result, or parameters.
    fn record_entry_binding_times(&mut self) {
        let function = self.source();
        let start = self.path.point;
        let is_defined_here = |id: SsaId| match function.definition(id) {
            Some(phi) if function[phi].is_phi() => function.first_after_phis(function.block_of(phi)) == start.id,
            Some(call) => function.next(call) == Some(start.id),
            None => self.version == ENTRY_VERSION,
        };
        let own_frame =
            self.frames.iter().filter(|&(&(context, id), _)| context == start.context && is_defined_here(id));
        let defined: Vec<(SsaId, PartialValue)> = own_frame.map(|(&(_, id), &value)| (id, value)).collect();
        for (id, value) in defined {
            self.record_binding_time(id, value);
        }
    }

    fn follow_path(&mut self) -> Result<(), OverBudget> {
        while self.step()? == Step::Continues {}
        Ok(())
    }

    fn step(&mut self) -> Result<Step, OverBudget> {
        self.evaluator.spend(1)?;
        match &self.source()[self.path.point.id] {
            Statement::Def(_) => self.step_over_definition(),
            &Statement::Jump(target) => self.go_to(target),
            terminator @ &(Statement::Branch(selector, _) | Statement::Switch(selector, _)) => {
                self.branch(terminator, selector)
            }
            &Statement::Return(result) => self.return_from_call(self.value_of(result)),
            &Statement::Trap(message) => {
                let message = self.materialize(self.value_of(message), EscapeReason::Used);
                self.emitter().emit(Statement::Trap(message));
                Ok(Step::Ends)
            }
            Statement::Assign(..) => unreachable!("the pass needs `ssa`"),
        }
    }

    fn step_over_definition(&mut self) -> Result<Step, OverBudget> {
        let function = self.source();
        let point = self.path.point;
        if let Some((callee, arguments)) = function[point.id].as_call() {
            let arguments: Vec<PartialValue> = arguments.iter().map(|&argument| self.value_of(argument)).collect();
            if let Some(context) = self.evaluator.unfold(point, callee, &arguments, &self.path.heap)? {
                self.enter_call(context, arguments);
                return Ok(Step::Continues);
            }
        }
        let def = function.def(point.id);
        let (op, operands) = function[point.id].as_op().expect("phis are bound on the way into their block");
        let Some(result) = self.evaluate(op, operands, def.typ) else {
            let message = self.evaluator.symbols.intern_str("unreachable");
            self.emitter().emit(Statement::Trap(message.into()));
            return Ok(Step::Ends);
        };
        self.bind(def.id, result);
        self.path.point.id = function.next(point.id).expect("a terminator follows");
        Ok(Step::Continues)
    }
}
