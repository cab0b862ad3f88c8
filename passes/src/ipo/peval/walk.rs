//! Walks the source from one version to the next places where paths meet, and drafts what is left of it.

use irtool_ir::{Atom, BlockId, Const, Function, Op, Rhs, SsaId, Statement, StmtId, Symbol, Type};
use rustc_hash::FxHashMap;

use super::calls::CallId;
use super::code::{Pen, Site};
use super::evaluator::Evaluator;
use super::heap::{Heap, Known};
use super::lessons::Overflow;
use super::report::{Escape, Note, Time};
use super::state::State;
use super::versions::{Exit, VersionId};
use crate::utils::Variable;

/// One way through the source.
#[derive(Clone)]
pub struct Path {
    pub site: Site,
    pub block: BlockId,
    pub heap: Heap,
    pub variables: Vec<(Variable, Const)>,
    /// The latest tests that have been drafted, and what branches have shown of dynamic values.
    pub tests: Vec<(Rhs, SsaId)>,
    pub shown: Vec<(SsaId, Type)>,
    pub has_polled: bool,
}

/// Only so many tests and variables are kept in mind on a path.
const REMEMBERED: usize = 32;

pub fn remember<T>(memory: &mut Vec<T>, fact: T) {
    memory.drain(..(memory.len() + 1).saturating_sub(REMEMBERED));
    memory.push(fact);
}

/// The paths from one version form a tree, in which no value is defined twice. So they can share the shadow frames.
pub struct Walk<'e, 'a> {
    pub evaluator: &'e mut Evaluator<'a>,
    pub version: VersionId,
    pub path: Path,
    frames: FxHashMap<(CallId, SsaId), Known>,
    /// The paths that have forked off, each with the block of the source that it is about to enter.
    forks: Vec<(Path, BlockId)>,
    exits: Vec<Exit>,
}

/// Whether the path goes on.
type Step = Result<bool, Overflow>;

impl Evaluator<'_> {
    pub fn walk(&mut self, version: VersionId) -> Result<(), Overflow> {
        let (site, State { values, heap, variables }) =
            (self.versions[version].site, self.versions[version].pattern.clone());
        let block = self.code.add_block(site);
        self.versions[version].block = Some(block);
        let meeting = self.meeting(site);
        meeting.last_walked = Some(version);
        let frames = meeting.live.iter().map(|live| (live.call, live.value)).zip(values).collect();
        let path = Path { site, block, heap, variables, tests: Vec::new(), shown: Vec::new(), has_polled: false };
        let mut walk = Walk { evaluator: self, version, path, frames, forks: Vec::new(), exits: Vec::new() };
        walk.note_arrivals();
        let mut goes_on = true;
        loop {
            while goes_on {
                goes_on = walk.step()?;
            }
            let Some((path, target)) = walk.forks.pop() else { break };
            walk.path = path;
            goes_on = walk.go_to(target)?;
        }
        self.versions[version].exits = walk.exits;
        Ok(())
    }
}

impl<'a> Walk<'_, 'a> {
    pub fn source(&self) -> &'a Function {
        self.evaluator.body(self.path.site.call)
    }

    pub fn pen(&mut self) -> Pen<'_> {
        Pen { code: &mut self.evaluator.code, block: self.path.block, site: self.path.site }
    }

    /// For an operand of the source that is not a symbol.
    pub fn known(&self, atom: Atom) -> Known {
        match atom {
            Atom::Value(value) => self.path.heap.resolve(self.frames[&(self.path.site.call, value)]),
            _ => Known::Static(atom.as_const().expect("a symbol is no value")),
        }
    }

    pub fn type_of(&self, known: Known) -> Type {
        self.path.heap.type_of(known, &self.evaluator.code)
    }

    /// With what the branches on this path have shown.
    pub fn type_here(&self, known: Known) -> Type {
        let shown = self.path.shown.iter().filter(|shown| known == Known::Dynamic(shown.0));
        shown.fold(self.type_of(known), |typ, shown| typ.meet(shown.1))
    }

    pub fn build(&mut self, known: Known, escape: Escape) -> Atom {
        let mut pen = Pen { code: &mut self.evaluator.code, block: self.path.block, site: self.path.site };
        self.path.heap.build(known, escape, &mut pen, self.evaluator.symbols)
    }

    fn define(&mut self, value: SsaId, known: Known) {
        self.frames.insert((self.path.site.call, value), known);
        self.note_time(value, known);
    }

    fn note_time(&mut self, value: SsaId, known: Known) {
        if self.evaluator.notes_times {
            let time = Time::of(known, &self.path.heap);
            self.pen().note(Note::Time(value, time));
        }
    }

    /// Notes the binding times of the values that the version starts by giving a meaning.
    fn note_arrivals(&mut self) {
        let (function, Site { call, id }) = (self.source(), self.path.site);
        let mut own: Vec<(SsaId, Known)> =
            self.frames.iter().filter(|entry| entry.0.0 == call).map(|(key, &known)| (key.1, known)).collect();
        own.retain(|&(value, _)| match function.definition(value) {
            Some(def) if function[def].is_phi() => function.first_after_phis(function.block_of(def)) == id,
            Some(def) => function.next(def) == Some(id),
            None => self.version == 0,
        });
        own.into_iter().for_each(|(value, known)| self.note_time(value, known));
    }

    fn step(&mut self) -> Step {
        self.evaluator.spend(1)?;
        let (function, id) = (self.source(), self.path.site.id);
        match &function[id] {
            Statement::Def(def) => {
                let (op, operands) = function[id].as_op().expect("phis are passed on the way into their block");
                if let Some((callee, arguments)) = function[id].as_call() {
                    let arguments: Vec<Known> = arguments.iter().map(|&argument| self.known(argument)).collect();
                    if let Some(call) = self.evaluator.unfold(self.path.site, callee, &arguments, &self.path.heap)? {
                        self.enter(call, arguments);
                        return Ok(true);
                    }
                }
                let Some(result) = self.evaluate(op, operands, def.typ) else {
                    let message = self.evaluator.symbols.intern_str("unreachable");
                    self.pen().write(Statement::Trap(message.into()));
                    return Ok(false);
                };
                self.define(def.id, result);
                self.path.site.id = function.next(id).expect("a terminator follows");
                Ok(true)
            }
            &Statement::Jump(target) => self.go_to(target),
            choice @ &(Statement::Branch(selector, _) | Statement::Switch(selector, _)) => {
                self.choose(choice, selector)
            }
            &Statement::Return(value) => self.leave(self.known(value)),
            &Statement::Trap(message) => {
                let message = self.build(self.known(message), Escape::Used);
                self.pen().write(Statement::Trap(message));
                Ok(false)
            }
            Statement::Assign(..) => unreachable!("the pass needs `ssa`"),
        }
    }

    fn enter(&mut self, call: CallId, arguments: Vec<Known>) {
        let callee = self.evaluator.body(call);
        self.pen().note(Note::Unfolded(callee.id));
        self.path.site = Site { call, id: callee.first_after_phis(callee.entry()) };
        callee.params().iter().zip(arguments).for_each(|(&param, argument)| self.define(param, argument));
    }

    fn leave(&mut self, result: Known) -> Step {
        let Some(site) = self.evaluator.calls[self.path.site.call].site else {
            let result = self.build(result, Escape::Returned);
            self.pen().write(Statement::Return(result));
            return Ok(false);
        };
        let returns_once = self.evaluator.survey.graph(self.source()).returns_once;
        self.path.site = site;
        let (next, value) = (self.source().next(site.id).expect("a terminator follows"), self.source().def(site.id).id);
        self.move_to(next, vec![(value, result)], if returns_once { Way::Only } else { Way::Forward })
    }

    fn go_to(&mut self, target: BlockId) -> Step {
        let function = self.source();
        let (from, graph) = (function.block_of(self.path.site.id), self.evaluator.survey.graph(function));
        let inputs = function.phi_inputs(from, target).map(|(phi, input)| (phi, self.known(input))).collect();
        let way = match () {
            () if graph.cfg.predecessors(target).len() == 1 => Way::Only,
            () if graph.cfg.is_back_edge(from, target) => Way::Back,
            () if graph.cfg.heads_cycle(target) => Way::IntoLoop,
            () => Way::Forward,
        };
        self.move_to(function.first_after_phis(target), inputs, way)
    }

    /// Goes on at a statement of the same call, with some values newly defined.
    fn move_to(&mut self, id: StmtId, defined: Vec<(SsaId, Known)>, way: Way) -> Step {
        let site = Site { id, ..self.path.site };
        let evaluator = &mut *self.evaluator;
        let is_alone = || {
            self.forks.is_empty()
                && !evaluator.meetings.contains_key(&site)
                && evaluator.waiting.first().is_none_or(|next| next.0 > evaluator.rank(site))
        };
        if way == Way::Only || (way == Way::Forward && is_alone()) {
            self.path.site = site;
            defined.into_iter().for_each(|(value, known)| self.define(value, known));
            return Ok(true);
        }
        // Another path may still need the old value of a phi, so the frames stay as they are.
        let live = evaluator.meeting(site).live.clone();
        let values = live.iter().map(|live| {
            let new = defined.iter().find(|new| (site.call, new.0) == (live.call, live.value));
            new.map_or_else(|| self.frames[&(live.call, live.value)], |new| new.1)
        });
        let state = State::new(values, &self.path.heap, std::mem::take(&mut self.path.variables));
        let to = evaluator.arrive(site, &state, way == Way::Back)?;
        self.exits.push(Exit { from: self.path.block, state, to });
        Ok(false)
    }

    fn choose(&mut self, choice: &Statement, selector: Atom) -> Step {
        let known = self.known(selector);
        let constant = known.as_atom().and_then(Atom::as_const).or(Const::sole_value_of(self.type_here(known)));
        if let Some(target) = constant.and_then(|constant| choice.target_for(constant)) {
            return self.go_to(target);
        }
        let (function, selector) = (self.source(), self.build(known, Escape::Used));
        let mut targets = function.distinct_successors(function.block_of(self.path.site.id));
        // The ways out of a loop are walked first, and are then out of the way of the one that stays in it.
        let graph = self.evaluator.survey.graph(function);
        targets.sort_by_key(|&target| (function.is_cold(target), graph.loops.position(target)));
        // Each way may come to need its own copy of the heap.
        let cells: usize = self.path.heap.objects().map(|object| 1 + object.items.len()).sum();
        self.evaluator.spend(targets.len() * (1 + cells / 16))?;
        let mut drafts = FxHashMap::default();
        for target in targets {
            let block = self.evaluator.code.add_block(Site { id: function.first_after_phis(target), ..self.path.site });
            let mut fork = Path { block, ..self.path.clone() };
            if let (&Statement::Branch(_, [yes, no]), Atom::Value(condition)) = (choice, selector)
                && yes != no
            {
                self.learn(&mut fork, condition, target == yes);
            }
            drafts.insert(target, block);
            self.forks.push((fork, target));
        }
        let mut left = choice.clone();
        left.operands_mut().for_each(|operand| *operand = selector);
        left.targets_mut().iter_mut().for_each(|target| *target = drafts[target]);
        self.pen().write(left);
        Ok(false)
    }

    fn learn(&self, fork: &mut Path, condition: SsaId, holds: bool) {
        remember(&mut fork.shown, (condition, Const::Bool(holds).typ()));
        if let Some((Rhs::Op(Op::Is, operands), _)) = self.path.tests.iter().find(|test| test.1 == condition)
            && let [Atom::Value(value), Atom::Symbol(Symbol::Type(tested))] = operands[..]
        {
            let typ = self.type_here(Known::Dynamic(value));
            remember(&mut fork.shown, (value, if holds { typ.meet(tested) } else { typ.without(tested) }));
        }
    }
}

/// How a path comes to a statement.
#[derive(Clone, Copy, PartialEq)]
enum Way {
    Only,
    Forward,
    IntoLoop,
    Back,
}
