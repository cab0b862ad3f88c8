//! Symbolic execution: follows every path through a function at once, and merges the paths where they meet.
//!
//! The strongly connected components of the control-flow graph are taken in topological order, and the blocks of each in
//! reverse postorder. A component with a cycle is swept repeatedly, so nested and irreducible loops need no special
//! case. [`statements`](super::statements) has the effect of each definition.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use cranelift_entity::{EntityRef, EntitySet};
use irtool_ir::analysis::{Cfg, Liveness};
use irtool_ir::{Atom, BlockId, FuncId, Function, Op, Scope, SsaId, Statement, StmtId};
use irtool_runtime::Value;
use irtool_runtime::formulas::{Class, Sort, Symbolic, Term, Terms};

use super::memory::{MemoryModel, MemoryState};
use super::pair::{Pair, Side, Variable};
use super::trace::{Event, Trace};

/// The most statements to execute. A statement has at most two events, so their positions fit a [`Sort::Count`].
const MAX_STATEMENTS: usize = 20_000;
/// The most values to carry along edges, which bounds the work that statements do not account for.
const MAX_COPIES: usize = 4_000_000;
/// So many iterations do not count against the bound, if no input decides whether the loop goes on.
const MAX_CONSTANT_ITERATIONS: u32 = 256;
const MAX_CALL_DEPTH: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub struct Unfolding {
    /// The most iterations of each nest of loops, and the most recursive calls of each function.
    pub bound: u32,
    /// Whether to execute the functions that are called. Otherwise a call is an event.
    pub inlines: bool,
    /// Whether to execute the statements that nothing needs. An unused allocation is then an event.
    pub keeps_unused: bool,
}

#[derive(Clone)]
pub struct State {
    /// The condition that the branches lead here.
    pub path: Term,
    /// The condition that the run has not ended on the way. It is kept apart so that paths stay simple.
    pub running: Term,
    /// The number of events so far.
    pub position: Term,
    /// The number of events so far that may have written the heap.
    pub heap_version: Term,
    pub memory: MemoryState,
    /// The value of each of [`Executor::variables`].
    pub variables: Vec<Symbolic>,
    pub locals: Locals,
}

#[derive(Clone, Default)]
pub struct Locals {
    pub values: BTreeMap<SsaId, Symbolic>,
    pub slots: Vec<Symbolic>,
    /// What the function has returned.
    pub result: Symbolic,
}

pub struct Executor<'a> {
    pub terms: &'a Terms,
    pub pair: &'a Pair,
    pub side: &'a Side,
    /// The globals that are tracked, sorted by name.
    pub variables: &'a [Variable],
    pub unfolding: Unfolding,
    pub trace: Trace,
    pub memory: MemoryModel<'a>,
    calls: Vec<FuncId>,
    statements: usize,
    copies: usize,
}

/// One call of a function.
struct Activation<'a> {
    scope: Scope<'a>,
    liveness: Liveness,
    /// The statements to execute, if not all.
    needed: Option<EntitySet<StmtId>>,
    /// The states that have reached each block, and that have not yet run it.
    waiting: BTreeMap<BlockId, Vec<State>>,
    returned: Vec<State>,
}

impl<'a> Executor<'a> {
    pub fn new(
        terms: &'a Terms,
        pair: &'a Pair,
        side: &'a Side,
        variables: &'a [Variable],
        unfolding: Unfolding,
    ) -> Self {
        let trace = Trace::default();
        let memory = MemoryModel::new(terms, &side.module.symbols.memory);
        Executor { terms, pair, side, variables, unfolding, trace, memory, calls: Vec::new(), statements: 0, copies: 0 }
    }

    /// The trace of a function. An error is the reason why the function cannot be modelled.
    pub fn run(mut self, function: FuncId, arguments: &[Symbolic], variables: &[Symbolic]) -> Result<Trace> {
        let zero = self.terms.literal(Sort::Count, 0);
        let start = State {
            path: Term::TRUE,
            running: Term::TRUE,
            position: zero,
            heap_version: zero,
            memory: self.memory.start(),
            variables: variables.to_vec(),
            locals: Locals::default(),
        };
        if let Some(mut state) = self.call(function, arguments, start)? {
            let result = state.locals.result.clone();
            self.end(&mut state, Term::TRUE, "return", result);
        }
        ensure!(!self.memory.is_too_large(), "it has too many loads and stores to follow");
        Ok(Trace { initial_bytes: self.memory.initial_bytes, ..self.trace })
    }

    /// The state in which a function returns, or None if it never does.
    pub fn call(&mut self, id: FuncId, arguments: &[Symbolic], mut state: State) -> Result<Option<State>> {
        if self.calls.iter().filter(|&&caller| caller == id).count() > self.unfolding.bound as usize {
            self.trace.overruns.push(self.guard(&state));
            return Ok(None);
        }
        ensure!(self.calls.len() < MAX_CALL_DEPTH, "its calls are nested more than {MAX_CALL_DEPTH} deep");
        let scope = self.side.module.scope(id);
        let function = scope.function;
        self.spend_copies(function.size())?;
        let cfg = Cfg::new(function);
        state.locals = Locals {
            values: function.params().iter().copied().zip(arguments.iter().cloned()).collect(),
            slots: vec![Symbolic::default(); function.slots.len()],
            result: Symbolic::default(),
        };
        let mut activation = Activation {
            scope,
            liveness: Liveness::new(function, &cfg, |_| true),
            needed: (!self.unfolding.keeps_unused).then(|| needed_statements(scope)),
            waiting: BTreeMap::from([(function.entry(), vec![state])]),
            returned: Vec::new(),
        };
        self.calls.push(id);
        let graph = cfg.graph();
        for mut nodes in petgraph::algo::kosaraju_scc(&graph).into_iter().rev() {
            nodes.sort_unstable();
            let blocks: Vec<BlockId> = nodes.into_iter().map(|node| graph[node]).collect();
            self.run_component(&blocks, &mut activation)?;
        }
        self.calls.pop();
        Ok(self.merge(activation.returned))
    }

    fn run_component(&mut self, blocks: &[BlockId], activation: &mut Activation<'a>) -> Result<()> {
        let terms = self.terms;
        let waiting_path = |activation: &Activation<'_>| {
            let states = blocks.iter().filter_map(|block| activation.waiting.get(block)).flatten();
            terms.any(states.map(|state| state.path))
        };
        let mut iterations = 0;
        let mut constant_iterations = 0;
        while iterations <= self.unfolding.bound {
            self.spend_copies(blocks.len())?;
            let entering = waiting_path(activation);
            for &block in blocks {
                if let Some(state) = self.merge(activation.waiting.remove(&block).unwrap_or_default()) {
                    self.run_block(block, state, activation)?;
                }
            }
            match waiting_path(activation) {
                Term::FALSE => return Ok(()),
                path if path == entering && constant_iterations < MAX_CONSTANT_ITERATIONS => constant_iterations += 1,
                _ => iterations += 1,
            }
        }
        for state in blocks.iter().filter_map(|block| activation.waiting.remove(block)).flatten() {
            self.trace.overruns.push(self.guard(&state));
        }
        Ok(())
    }

    fn run_block(&mut self, block: BlockId, mut state: State, activation: &mut Activation<'a>) -> Result<()> {
        let terms = self.terms;
        let function = activation.scope.function;
        for id in function.statements(block) {
            if self.guard(&state) == Term::FALSE {
                break;
            }
            self.statements += 1;
            ensure!(self.statements <= MAX_STATEMENTS, "it unrolls to more than {MAX_STATEMENTS} statements");
            let is_skipped = activation.needed.as_ref().is_some_and(|needed| !needed.contains(id));
            match &function[id] {
                Statement::Def(_) if function[id].is_phi() || is_skipped => {}
                Statement::Def(def) => {
                    let value = self.define(activation.scope, &function[id], &mut state)?;
                    state.locals.values.insert(def.id, value);
                }
                Statement::Assign(slot, atom) => state.locals.slots[slot.index()] = self.read(*atom, &state),
                Statement::Jump(target) => self.follow(block, *target, state.path, &state, activation)?,
                Statement::Branch(condition, [yes, no]) => {
                    let condition = terms.payload(&self.read(*condition, &state), Class::Bool);
                    self.follow(block, *yes, terms.and(state.path, condition), &state, activation)?;
                    self.follow(block, *no, terms.and(state.path, terms.not(condition)), &state, activation)?;
                }
                Statement::Switch(index, targets) => {
                    let index = terms.payload(&self.read(*index, &state), Class::Int);
                    let mut path = state.path;
                    for (number, &target) in targets.iter().enumerate() {
                        let is_last = number + 1 == targets.len();
                        let is_taken = if is_last { Term::TRUE } else { terms.equal(index, terms.word(number as i64)) };
                        self.follow(block, target, terms.and(path, is_taken), &state, activation)?;
                        path = terms.and(path, terms.not(is_taken));
                    }
                }
                Statement::Return(atom) => {
                    let locals = Locals { result: self.read(*atom, &state), ..Locals::default() };
                    activation.returned.push(State { locals, ..state });
                    break;
                }
                Statement::Trap(message) => {
                    let message = self.read(*message, &state);
                    self.end(&mut state, Term::TRUE, "trap", message);
                }
            }
        }
        Ok(())
    }

    /// Carries a state along an edge, with the values that are live at its target and those of the target's phis.
    fn follow(
        &mut self,
        from: BlockId,
        to: BlockId,
        path: Term,
        state: &State,
        activation: &mut Activation<'a>,
    ) -> Result<()> {
        if path == Term::FALSE {
            return Ok(());
        }
        let live = activation.liveness.live_in(to).iter().map(|&value| (value, Atom::Value(value)));
        let inputs = live.chain(activation.scope.function.phi_inputs(from, to));
        let locals = Locals {
            values: inputs.map(|(value, atom)| (value, self.read(atom, state))).collect(),
            slots: state.locals.slots.clone(),
            result: Symbolic::default(),
        };
        self.spend_copies(locals.values.len() + locals.slots.len() + state.variables.len())?;
        let arrival = State { path, variables: state.variables.clone(), locals, ..*state };
        activation.waiting.entry(to).or_default().push(arrival);
        Ok(())
    }

    pub fn spend_copies(&mut self, count: usize) -> Result<()> {
        self.copies += count;
        ensure!(self.copies <= MAX_COPIES, "it has too many values and paths to follow");
        Ok(())
    }

    /// Joins states whose paths exclude each other. The two arms of a branch are joined first, since that restores the
    /// path that led to the branch.
    fn merge(&mut self, states: Vec<State>) -> Option<State> {
        let mut unpaired: Vec<State> = Vec::new();
        for mut state in states {
            while let Some(arm) = unpaired.iter().rposition(|other| self.terms.fork(other.path, state.path).is_some()) {
                state = self.join(unpaired.remove(arm), state);
            }
            unpaired.push(state);
        }
        unpaired.into_iter().rev().reduce(|rest, state| self.join(state, rest))
    }

    fn join(&mut self, first: State, mut second: State) -> State {
        let terms = self.terms;
        let is_first = terms.fork(first.path, second.path).map_or(first.path, |(_, choice)| choice);
        second.path = terms.or(first.path, second.path);
        second.running = terms.ite(is_first, first.running, second.running);
        second.position = terms.ite(is_first, first.position, second.position);
        second.heap_version = terms.ite(is_first, first.heap_version, second.heap_version);
        second.memory = self.memory.choose(is_first, first.memory, second.memory);
        // Both states have come to one block, so they have the same values.
        let Locals { values, slots, result } = &first.locals;
        let firsts = first.variables.iter().chain(values.values()).chain(slots).chain([result]);
        let Locals { values, slots, result } = &mut second.locals;
        let seconds = second.variables.iter_mut().chain(values.values_mut()).chain(slots).chain([result]);
        for (yes, no) in firsts.zip(seconds) {
            *no = terms.choose(is_first, yes, no);
        }
        second
    }

    /// The value of an operand. One whose definition is not needed has none.
    pub fn read(&self, atom: Atom, state: &State) -> Symbolic {
        let value = match atom {
            Atom::Value(value) => state.locals.values.get(&value).cloned(),
            Atom::Const(constant) => self.terms.constant(&Value::of_const(constant, &self.side.module.symbols)),
            Atom::Symbol(_) => None,
        };
        value.unwrap_or_default()
    }

    /// The condition that a run gets to a state.
    pub fn guard(&self, state: &State) -> Term {
        self.terms.and(state.path, state.running)
    }

    /// Ends the runs for which a condition holds. The host can then see the value, every global and the memory.
    pub fn end(&mut self, state: &mut State, condition: Term, label: &str, value: Symbolic) {
        let guard = self.terms.and(self.guard(state), condition);
        if guard != Term::FALSE {
            let values = [state.variables.clone(), vec![value], self.memory.observe(state.memory)].concat();
            self.trace.events.push(Event { label: label.to_owned(), guard, position: state.position, values });
            self.trace.endings.push(guard);
        }
        state.running = self.terms.and(state.running, self.terms.not(condition));
    }
}

/// The statements that may have an effect or make a claim, and those that they depend on.
///
/// An allocation is an event, so removing an unused one would look like a difference if it were not left out.
/// An operation counts with its worst case in the table, so that a pass's finer reasoning about it is still checked.
fn needed_statements(scope: Scope<'_>) -> EntitySet<StmtId> {
    let function: &Function = scope.function;
    let is_root = |&id: &StmtId| match (function[id].as_def(), function[id].as_op()) {
        (_, Some((Op::Call, operands))) => scope.effects(Op::Call, operands).are_observable(),
        (Some(def), Some((op, _))) => op.info().facts.effects.are_observable() || scope.is_claim(def),
        (def, _) => def.is_none(),
    };
    let mut needed = EntitySet::new();
    let mut pending: Vec<StmtId> = function.all_statements().filter(is_root).collect();
    while let Some(id) = pending.pop() {
        if needed.insert(id) {
            pending.extend(function[id].uses().filter_map(|value| function.definition(value)));
        }
    }
    needed
}
