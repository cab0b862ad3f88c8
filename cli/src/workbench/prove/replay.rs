//! Runs both versions of a function on the interpreter, to find a difference or to confirm the solver's.
//!
//! An extern with effects is never really called. A stub notes the call, and returns a value from the inputs.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use irtool_backends::{Backend, Interpreter, Settings};
use irtool_ir::text::{FunctionText, Name};
use irtool_ir::{
    Access, Atom, Bodies, Cell, Const, Effects, ExternDecl, FuncId, GlobalId, Init, Module, Op, Position, Regions,
    Scope, Type,
};
use irtool_runtime::{Cause, Extern, Host, Machine, Step, Stream, Trap, Value};
use rustc_hash::FxHashMap;

use super::pair::{Pair, Side};
use super::samples::{self, awkward_values, show, show_in};
use super::snapshot::{self, Snapshot};
use super::verdict::Difference;

/// The most statements of one run. Many awkward values make a loop very long, and the solver's rarely do.
const SAMPLE_FUEL: u64 = 2_000;
const FUEL: u64 = 200_000;
const MEMORY: usize = 1 << 24;
/// The most bytes that a counterexample may add to the linear memory's initial size.
const MAX_GROWTH: u64 = 1 << 20;
/// The most bytes of linear memory that one run may copy into its snapshots.
const MAX_SNAPSHOTS: usize = 1 << 26;
/// A sample gives each stub this many results, which it returns in turn.
const RESULTS_OF_A_STUB: usize = 3;

#[derive(Clone, PartialEq)]
pub enum Input {
    Argument(usize),
    Global(String),
    /// One of the results of an extern. The extern returns them in the order in which they are listed.
    ResultOf(String),
    /// The size that the linear memory has grown to.
    MemorySize,
    /// The byte at this address of the linear memory.
    Byte(u64),
}

pub struct Replay<'a> {
    pair: &'a Pair,
    /// The function in the first module.
    id: FuncId,
    params: &'a [Type],
    before: Runner<'a>,
    after: Runner<'a>,
    /// The globals whose final values are compared.
    globals: BTreeSet<&'a str>,
}

/// What the samples show.
pub struct Sampled {
    pub difference: Option<Difference>,
    /// Whether the first function has ended on some sample, with all its claims true.
    pub has_ended: bool,
}

/// A module with one entry point, ready to run.
struct Runner<'a> {
    side: &'a Side,
    module: Rc<Module>,
    function: FuncId,
    /// This global is true while a claim is being tested, which tells a false claim from any other trap.
    is_claiming: GlobalId,
}

/// What one run does, in order.
struct Behaviour {
    steps: Vec<Snapshot>,
    has_false_claim: bool,
}

/// The results of the stubs. Both runs share them, so that equal calls get equal results.
#[derive(Default)]
struct Answers {
    supplied: BTreeMap<String, Vec<Value>>,
    given: BTreeMap<String, Vec<Value>>,
    by_call: FxHashMap<String, Value>,
}

struct Recorder<'a> {
    machine: &'a Machine,
    /// The globals that are compared.
    globals: Vec<GlobalId>,
    answers: &'a mut Answers,
    steps: Vec<Snapshot>,
    /// The bytes of linear memory that the steps hold.
    copied: usize,
}

/// What the interpreter links a module's externs to: a real one if that is harmless, and otherwise a stub.
pub fn offers(module: &Module, offered: &[Extern]) -> Vec<Extern> {
    let offer = |declared: &ExternDecl| {
        let real = offered.iter().find(|offer| offer.name == declared.name);
        let is_harmless = !declared.effects.intersects(Effects::IO | Effects::WRITES);
        real.filter(|real| is_harmless && real.body.is_some() && real.is(declared)).cloned().unwrap_or_else(|| {
            let name = real.map_or_else(|| &*declared.name.clone().leak(), |real| real.name);
            Extern::hosted(name, &declared.signature.params, declared.signature.result, declared.effects)
        })
    };
    module.symbols.externs.values().map(offer).collect()
}

impl<'a> Replay<'a> {
    pub fn new(pair: &'a Pair, before: FuncId, after: FuncId, params: &'a [Type]) -> Replay<'a> {
        let reached_before = pair.before.reachable_from(before);
        let reached_after = pair.after.reachable_from(after);
        let mut globals = &pair.before.globals_in(&reached_before) | &pair.after.globals_in(&reached_after);
        globals.retain(|name| pair.before.global_named(name).and(pair.after.global_named(name)).is_some());
        Replay {
            pair,
            id: before,
            params,
            before: Runner::new(&pair.before, before, &reached_before),
            after: Runner::new(&pair.after, after, &reached_after),
            globals,
        }
    }

    /// Whether an extern's results are inputs.
    pub fn is_stub(&self, name: &str) -> bool {
        self.pair
            .before
            .externs
            .iter()
            .chain(&self.pair.after.externs)
            .any(|offer| offer.name == name && offer.body.is_none())
    }

    /// Whether both modules have a global, so that it can be an input.
    pub fn compares(&self, global: &str) -> bool {
        self.globals.contains(global)
    }

    pub fn greatest_memory_size(&self) -> u64 {
        self.pair.before.module.symbols.memory.size + MAX_GROWTH
    }

    /// Tries awkward values.
    pub fn sample(&self, count: usize) -> Sampled {
        let mut inputs: Vec<Input> = (0..self.params.len()).map(Input::Argument).collect();
        let variables = self.pair.variables(self.globals.iter().copied());
        let mut others: Vec<Input> = variables.into_iter().map(|variable| Input::Global(variable.name)).collect();
        for name in self.before.stubs_called() {
            others.extend(std::iter::repeat_n(Input::ResultOf(name.to_owned()), RESULTS_OF_A_STUB));
        }
        inputs.extend(others.into_iter().filter(|input| !self.pool(input).is_empty()));
        let pools: Vec<Vec<Value>> = inputs.iter().map(|input| self.pool(input)).collect();

        let mut has_ended = false;
        for values in samples::choices(&pools, count) {
            match self.compare(&inputs, &values, SAMPLE_FUEL) {
                Some(Some(_)) => return Sampled { difference: self.confirm(&inputs, values), has_ended: true },
                Some(None) => has_ended = true,
                None => {}
            }
        }
        Sampled { difference: None, has_ended }
    }

    /// The difference on these inputs, if there is one, with the inputs made as simple as it allows.
    pub fn confirm(&self, inputs: &[Input], mut values: Vec<Value>) -> Option<Difference> {
        self.compare(inputs, &values, FUEL)??;
        let pools: Vec<Vec<Value>> = inputs.iter().map(|input| self.pool(input)).collect();
        let differs = |values: &[Value]| self.compare(inputs, values, SAMPLE_FUEL).flatten().is_some();
        samples::simplify(&mut values, &pools, differs);
        self.compare(inputs, &values, FUEL)?
    }

    /// The values to try for an input. A global's initial value comes first.
    fn pool(&self, input: &Input) -> Vec<Value> {
        let symbols = &self.pair.before.module.symbols;
        match input {
            Input::Argument(index) => awkward_values(self.params[*index]),
            Input::Global(name) => {
                let variables = self.pair.variables([name.as_str()]);
                let values = variables.iter().flat_map(|variable| awkward_values(variable.typ.without(Type::LIST)));
                self.initial_value(name).into_iter().chain(values).collect()
            }
            Input::ResultOf(name) => {
                let declared = symbols.lookup(name).and_then(|symbol| symbols.signature(symbol));
                declared.map(|signature| awkward_values(signature.result)).unwrap_or_default()
            }
            Input::MemorySize => vec![symbols.memory.size.cast_signed().into()],
            &Input::Byte(address) => [self.initial_byte(address).cast_signed(), 0, 1, 0xff].map(Value::from).into(),
        }
    }

    fn initial_byte(&self, address: u64) -> u64 {
        let data = &self.pair.before.module.symbols.memory.data;
        let segment = data.iter().rfind(|segment| (segment.address..segment.end()).contains(&address));
        segment.map_or(0, |segment| segment.bytes[(address - segment.address) as usize].into())
    }

    fn initial_value(&self, name: &str) -> Option<Value> {
        let symbols = &self.pair.before.module.symbols;
        match symbols.globals[self.pair.before.global_named(name)?].init {
            Some(Init::Const(constant)) => Some(Value::of_const(constant, symbols)),
            _ => None,
        }
    }

    /// The outer result is None if the runs show nothing: one is too long, or the first has a false claim.
    fn compare(&self, inputs: &[Input], values: &[Value], fuel: u64) -> Option<Option<Difference>> {
        let mut answers = Answers::default();
        for (input, value) in inputs.iter().zip(values) {
            if let Input::ResultOf(name) = input {
                answers.supplied.entry(name.clone()).or_default().push(value.clone());
            }
        }
        let before = self.before.run(inputs, values, &self.globals, &mut answers, fuel)?;
        if before.has_false_claim {
            return None;
        }
        let after = self.after.run(inputs, values, &self.globals, &mut answers, fuel)?;
        let first_change = before.steps.iter().zip(&after.steps).find_map(|(before, after)| before.difference(after));
        Some(first_change.map(|[before, after]| Difference {
            inputs: self.describe(inputs, values, &answers),
            before,
            after,
        }))
    }

    /// It leaves out the globals and bytes that have their initial values, and the results that say nothing.
    fn describe(&self, inputs: &[Input], values: &[Value], answers: &Answers) -> Vec<String> {
        let Scope { symbols, function } = self.pair.before.module.scope(self.id);
        let text = FunctionText::new(symbols, function);
        let mut described = Vec::new();
        for (input, value) in inputs.iter().zip(values) {
            match input {
                Input::Argument(index) => {
                    described.push(format!("{} = {}", text.atom(function.params()[*index].into()), show(value)));
                }
                Input::Global(name) if self.initial_value(name).is_none_or(|initial| show(&initial) != show(value)) => {
                    described.push(format!("{} = {}", Name('@', name), show(value)));
                }
                Input::MemorySize if unsigned(value) != symbols.memory.size => {
                    described.push(snapshot::size(unsigned(value)))
                }
                &Input::Byte(address) if unsigned(value) != self.initial_byte(address) => {
                    described.push(snapshot::byte(address, unsigned(value)));
                }
                Input::Global(_) | Input::ResultOf(_) | Input::MemorySize | Input::Byte(_) => {}
            }
        }
        for (name, results) in
            answers.given.iter().filter(|(_, results)| !results.iter().all(|it| it.has_type(Type::UNIT)))
        {
            let results: Vec<String> = results.iter().map(show).collect();
            described.push(format!("{} returning {}", Name('@', name), results.join(" then ")));
        }
        described
    }
}

impl<'a> Runner<'a> {
    fn new(side: &'a Side, function: FuncId, reachable: &BTreeSet<FuncId>) -> Runner<'a> {
        let mut symbols = side.module.symbols.clone();
        // Only a `shared` global can be given a value from outside.
        symbols
            .globals
            .values_mut()
            .filter(|cell| cell.access == Access::Var)
            .for_each(|cell| cell.access = Access::Shared);
        let name = format!("{}is_claiming", Cell::INSTRUMENT);
        let is_claiming =
            symbols.add_global(Cell::new(&name, Access::Var, Type::BOOL, Some(Init::Const(Const::Bool(false)))));

        let mut bodies = Bodies::default();
        let resumed = symbols.shapes.values().filter_map(|shape| shape.resume);
        for id in reachable.iter().copied().chain(resumed).filter(|&id| side.module.bodies.contains(id)) {
            let mut body = side.module.bodies[id].clone();
            irtool_passes::utils::move_to_heap(&mut body);
            let scope = Scope { symbols: &symbols, function: &body };
            let claims: Vec<_> =
                body.all_statements().filter(|&id| body[id].as_def().is_some_and(|def| scope.is_claim(def))).collect();
            for claim in claims {
                for (position, flag) in [(Position::Before(claim), true), (body.just_after(claim), false)] {
                    body.insert_op(position, Type::UNIT, Op::Store, &[is_claiming.into(), Atom::from(flag)]);
                }
            }
            bodies.insert(body);
        }
        let module = Module { symbols, bodies, entries: vec![function], ..Module::default() };
        Runner { side, module: module.into(), function, is_claiming }
    }

    fn stubs_called(&self) -> BTreeSet<&str> {
        let calls = self.module.bodies.iter().flat_map(|body| body.find(Op::Call).map(|id| &body[id]));
        let names = calls.filter_map(|call| self.module.symbols.name(call.operands().next()?.as_symbol()?));
        names.filter(|&name| self.side.externs.iter().any(|offer| offer.name == name && offer.body.is_none())).collect()
    }

    /// It is None if the run cannot start, or if it runs out of something.
    fn run(
        &self,
        inputs: &[Input],
        values: &[Value],
        globals: &BTreeSet<&str>,
        answers: &mut Answers,
        fuel: u64,
    ) -> Option<Behaviour> {
        let settings = Settings { fuel: Some(fuel), ..Settings::default() };
        let size = inputs.iter().position(|input| *input == Input::MemorySize).map(|index| unsigned(&values[index]));
        let mut module = self.module.clone();
        if let Some(size) = size.filter(|&size| size > module.symbols.memory.size) {
            Rc::make_mut(&mut module).symbols.memory.size = size;
        }
        let machine = Machine::new(Interpreter.compile(&module, &settings).ok()?, &self.side.externs).ok()?;
        machine.set_memory_limit(MEMORY);
        let symbols = &machine.image().symbols;
        let mut arguments = Vec::new();
        for (input, value) in inputs.iter().zip(values) {
            match input {
                Input::Argument(_) => arguments.push(unshared(value)),
                Input::Global(name) => {
                    machine.store().set_global(self.side.global_named(name)?, unshared(value)).ok()?
                }
                // A byte beyond a size that has been simplified is left out.
                &Input::Byte(address) => _ = machine.store().write_memory(address as usize, &[unsigned(value) as u8]),
                Input::ResultOf(_) | Input::MemorySize => {}
            }
        }

        let mut task = machine.start(self.function, arguments).ok()?;
        let compared = globals.iter().filter(|name| !name.starts_with(Cell::INSTRUMENT));
        let globals = compared.map(|name| self.side.global_named(name)).collect::<Option<_>>()?;
        let mut host = Recorder { machine: &machine, globals, answers, steps: Vec::new(), copied: 0 };
        let mut has_false_claim = false;
        let ending = loop {
            match machine.resume(&mut task, &mut host) {
                Ok(Step::Yielded(value)) => host.note(format!("yields {}", show_in(&value, symbols))),
                Ok(Step::Done(value)) => break format!("returns {}", show_in(&value, symbols)),
                Err(trap) if trap.cause() != Cause::Fault => return None,
                Err(trap) => {
                    has_false_claim = machine.store().global(self.is_claiming).is_true();
                    let verb = if has_false_claim { "makes a false claim" } else { "traps" };
                    break format!("{verb}: {}", trap.message());
                }
            }
        };
        host.note(ending);
        host.note_state("leaves").ok()?;
        Some(Behaviour { steps: host.steps, has_false_claim })
    }
}

fn unsigned(value: &Value) -> u64 {
    value.as_int().expect("a size or a byte is an integer").cast_unsigned()
}

/// A list belongs to one machine, so each run needs a copy.
fn unshared(value: &Value) -> Value {
    value.as_list().map_or_else(|| value.clone(), |list| Value::list(list.to_vec()))
}

impl Recorder<'_> {
    fn note(&mut self, step: String) {
        self.steps.push(step.into());
    }

    /// Notes each global and the linear memory after some words, as in `leaves @total = 3`.
    fn note_state(&mut self, words: &str) -> Result<(), Trap> {
        let (symbols, store) = (&self.machine.image().symbols, self.machine.store());
        for &id in &self.globals {
            let name = Name('@', &symbols.globals[id].name);
            self.steps.push(format!("{words} {name} = {}", show_in(&store.global(id), symbols)).into());
        }
        self.copied += store.memory_size();
        if self.copied > MAX_SNAPSHOTS {
            return Err(Trap::exhausted("the memory is shown too often to be compared"));
        }
        self.steps.push(Snapshot::showing_memory(words.to_owned(), store));
        Ok(())
    }
}

impl Host for Recorder<'_> {
    fn print(&mut self, line: &Value) -> Result<(), Trap> {
        self.note(format!("prints {}", show(line)));
        Ok(())
    }

    fn write(&mut self, stream: Stream, bytes: &[u8]) -> Result<(), Trap> {
        let destination = if stream == Stream::Error { " to standard error" } else { "" };
        self.note(format!("writes \"{}\"{destination}", bytes.escape_ascii()));
        Ok(())
    }

    fn call(&mut self, index: usize, arguments: &[Value]) -> Result<Value, Trap> {
        let declared =
            self.machine.image().symbols.externs.values().nth(index).expect("the offers follow the declarations");
        let mut arguments: Vec<String> = arguments.iter().map(show).collect();
        if declared.effects.contains(Effects::COMMUTES) {
            arguments.sort();
        }
        let mut call = format!("{}({})", Name('@', &declared.name), arguments.join(", "));
        if declared.effects.intersects(Effects::IO | Effects::WRITES) {
            self.note(format!("calls {call}"));
            if declared.facts().reads.contains(Regions::ALL) {
                self.note_state(&format!("calls {call} while"))?;
            }
            call += &format!(" as step {}", self.steps.len());
        }

        let Answers { supplied, given, by_call } = &mut *self.answers;
        if !by_call.contains_key(&call) {
            let given = given.entry(declared.name.clone()).or_default();
            let results =
                supplied.get(&declared.name).cloned().unwrap_or_else(|| awkward_values(declared.signature.result));
            let result =
                results.into_iter().cycle().nth(given.len()).filter(|it| it.has_type(declared.signature.result));
            let result = result.ok_or_else(|| Trap::exhausted("the stub has no value to return"))?;
            given.push(result.clone());
            by_call.insert(call.clone(), result);
        }
        Ok(unshared(&by_call[&call]))
    }
}
