//! Decides whether the functions of one name in two modules are equivalent.
//!
//! Each function is first proved by itself, with its calls as events. Such a proof holds only if the callees are proved
//! too, so the verdicts are then propagated from callees to callers. If the solver finds a difference that the
//! interpreter does not confirm, a second attempt unfolds more: it inlines the calls, keeps the allocations that only one
//! version still uses, and lets the second version loop longer.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use irtool_ir::text::Name;
use irtool_ir::{FuncId, Type};
use irtool_runtime::Value;
use irtool_runtime::formulas::{Class, Model, Precision, Symbolic, Term, Terms};

use super::execute::{Executor, Unfolding};
use super::memory::{InitialByte, MemoryModel};
use super::pair::{Pair, Variable};
use super::replay::{Input, Replay};
use super::solver::Answer;
use super::trace::Trace;
use super::verdict::{Difference, Verdict};
use super::{Prover, UNCONFIRMED};

pub struct Finding {
    /// The name of a function or of a global, with its sigil.
    pub subject: String,
    pub verdict: Verdict,
}

/// A verdict that holds if some other functions are equivalent.
struct Conditional {
    verdict: Verdict,
    callees: BTreeSet<FuncId>,
}

impl From<Verdict> for Conditional {
    fn from(verdict: Verdict) -> Conditional {
        Conditional { verdict, callees: BTreeSet::new() }
    }
}

/// The two versions of one function.
struct Comparison<'a> {
    prover: &'a Prover<'a>,
    pair: &'a Pair,
    before: FuncId,
    after: FuncId,
    params: &'a [Type],
    replay: Replay<'a>,
    /// Whether a sample has shown that some run ends with all its claims true.
    has_ended: bool,
}

/// Both traces of a function, over the same inputs.
struct Encoding {
    terms: Terms,
    arguments: Vec<Symbolic>,
    variables: Vec<Variable>,
    initial_values: Vec<Symbolic>,
    memory_size: Term,
    before: Trace,
    after: Trace,
}

struct Attempt {
    result: Conditional,
    /// Whether the solver has found a difference that a fuller unfolding may remove.
    may_gain_from_unfolding: bool,
}

impl Prover<'_> {
    pub fn compare_modules(&self, pair: &Pair, announce: &dyn Fn(&str)) -> Result<Vec<Finding>> {
        let symbols = &pair.before.module.symbols;
        let subject = |id: FuncId| Name('@', &symbols.funcs[id].name).to_string();
        let unmatched: Vec<&str> = pair.unmatched_globals().collect();
        let mut results = BTreeMap::new();
        for id in pair.before.module.bodies.ids() {
            announce(&subject(id));
            match pair.after.function_named(&symbols.funcs[id].name) {
                Some(after) => _ = results.insert(id, self.compare_functions(pair, id, after, &unmatched)?),
                None if pair.before.roots.contains(&id) => {
                    results.insert(id, Verdict::Undecided("the second module does not have it".into()).into());
                }
                // A pass may remove a function, once it has inlined or removed the calls of it.
                None => {}
            }
        }
        propagate(&mut results, self.unroll, &subject);

        let mut findings: Vec<Finding> =
            results.into_iter().map(|(id, result)| Finding { subject: subject(id), verdict: result.verdict }).collect();
        findings.extend(unmatched.iter().map(|name| Finding {
            subject: Name('@', name).to_string(),
            verdict: Verdict::Undecided("the second module does not declare this global in the same way".into()),
        }));
        if !pair.has_one_memory() {
            let reason = "the second module does not declare it in the same way";
            findings.push(Finding { subject: "the memory".into(), verdict: Verdict::Undecided(reason.into()) });
        }
        Ok(findings)
    }

    fn compare_functions(&self, pair: &Pair, before: FuncId, after: FuncId, unmatched: &[&str]) -> Result<Conditional> {
        if pair.is_unchanged(before, after) {
            return Ok(Conditional { verdict: Verdict::Unchanged, callees: pair.before.callees(before) });
        }
        let Some(params) = common_params(pair, before, after) else {
            return Ok(Verdict::Undecided("its two versions take different arguments".into()).into());
        };
        let replay = Replay::new(pair, before, after, &params);
        let sampled = replay.sample(self.samples);
        if let Some(difference) = sampled.difference {
            return Ok(Verdict::Differs(difference).into());
        }
        if !pair.has_one_memory() {
            return Ok(Verdict::Undecided("the modules declare their memories differently".into()).into());
        }
        let comparison =
            Comparison { prover: self, pair, before, after, params: &params, replay, has_ended: sampled.has_ended };
        let first = comparison.attempt(false)?;
        let result = if first.may_gain_from_unfolding { comparison.attempt(true)?.result } else { first.result };
        // The proof starts both versions in one state, which the two modules would not.
        Ok(match (&result.verdict, unmatched.iter().find(|name| comparison.replay.compares(name))) {
            (Verdict::Proved | Verdict::Bounded(_), Some(name)) => {
                Verdict::Undecided(format!("it uses {}, which the modules declare differently", Name('@', name))).into()
            }
            _ => result,
        })
    }
}

/// The types of the arguments to compare a function on.
///
/// An entry point must accept all that it did. Any other function may have had its parameters narrowed, since the
/// verifier shows that its callers pass nothing else.
fn common_params(pair: &Pair, before: FuncId, after: FuncId) -> Option<Vec<Type>> {
    let first = &pair.before.module.symbols.funcs[before].signature.params;
    let second = &pair.after.module.symbols.funcs[after].signature.params;
    let is_root = pair.before.roots.contains(&before);
    let common = |(&first, &second): (&Type, &Type)| {
        let common = first.meet(pair.translate(second));
        let keeps_shape = second.shape().is_none() || pair.translate(second).shape().is_some();
        (keeps_shape && (common == first || (!is_root && !common.is_never()))).then_some(common)
    };
    first.iter().zip(second).map(common).collect::<Option<_>>().filter(|_| first.len() == second.len())
}

/// Weakens the verdict of each function that may run one with a weaker verdict.
fn propagate(results: &mut BTreeMap<FuncId, Conditional>, bound: u32, subject: &dyn Fn(FuncId) -> String) {
    let mut callers: BTreeMap<FuncId, Vec<FuncId>> = BTreeMap::new();
    for (&caller, result) in results.iter() {
        result.callees.iter().for_each(|&callee| callers.entry(callee).or_default().push(caller));
    }
    let verdict_of = |id: &FuncId| results.get(id).map(|result| &result.verdict);
    let is_unproved = |id: &FuncId| matches!(verdict_of(id), None | Some(Verdict::Undecided(_) | Verdict::Differs(_)));
    let unproved = callers.keys().copied().filter(is_unproved);
    let bounded = callers.keys().copied().filter(|id| matches!(verdict_of(id), Some(Verdict::Bounded(_))));
    let mut causes: Vec<(FuncId, Verdict)> = unproved
        .map(|id| (id, Verdict::Undecided(format!("it may call {}, which is not proved", subject(id)))))
        .collect();
    causes.extend(bounded.map(|id| (id, Verdict::Bounded(bound))));

    let mut weakened = BTreeSet::new();
    for (cause, verdict) in causes {
        let mut pending = vec![cause];
        while let Some(callee) = pending.pop() {
            for &caller in callers.get(&callee).into_iter().flatten().filter(|&&caller| weakened.insert(caller)) {
                let own = &mut results.get_mut(&caller).expect("a caller has a result").verdict;
                if matches!(own, Verdict::Proved | Verdict::Bounded(_)) {
                    *own = verdict.clone();
                }
                pending.push(caller);
            }
        }
    }
}

impl Comparison<'_> {
    fn attempt(&self, unfolds_fully: bool) -> Result<Attempt> {
        let encoding = match self.encode(unfolds_fully) {
            Ok(encoding) => encoding,
            Err(reason) => {
                return Ok(Attempt {
                    result: Verdict::Undecided(reason.to_string()).into(),
                    may_gain_from_unfolding: false,
                });
            }
        };
        let Encoding { terms, before, after, .. } = &encoding;
        let goal = before.differs_from(after, terms);
        let observed = encoding.observed();
        let overruns = terms.any(after.overruns.iter().copied());
        let mut reason = UNCONFIRMED.to_owned();
        let mut has_found_model = false;
        for precision in terms.precisions(goal, &before.roots(), &after.roots()) {
            let result = match self.prover.solver.check(terms, goal, &observed, &precision)? {
                Answer::Unsatisfiable => {
                    Conditional { verdict: self.extent(&encoding)?, callees: before.callees.clone() }
                }
                Answer::Unknown => {
                    reason = self.prover.solver.gave_up();
                    break;
                }
                Answer::Satisfiable(model) => {
                    has_found_model = true;
                    if model.bits(overruns) == Some(1) {
                        reason = format!("its second version may need more than --unroll {}", self.prover.unroll);
                    }
                    match self.confirm(&encoding, goal, model, &precision)? {
                        Some(difference) => Verdict::Differs(difference).into(),
                        None => continue,
                    }
                }
            };
            return Ok(Attempt { result, may_gain_from_unfolding: false });
        }
        let has_calls = !before.callees.is_empty() || !after.callees.is_empty();
        let can_unfold = has_calls || after.overruns != before.overruns || after.events.len() != before.events.len();
        Ok(Attempt {
            result: Verdict::Undecided(reason).into(),
            may_gain_from_unfolding: has_found_model && can_unfold,
        })
    }

    /// Neither a record nor a vast memory can be made up for a run. If the model has one, the solver is asked for another.
    fn confirm(
        &self,
        encoding: &Encoding,
        goal: Term,
        model: Model,
        precision: &Precision,
    ) -> Result<Option<Difference>> {
        let terms = &encoding.terms;
        let mut inputs = encoding.inputs_in(&model, &self.replay);
        if inputs.is_none() {
            let has_record = terms.any(encoding.arguments.iter().map(|argument| argument.is(Class::Record)));
            let is_modest = terms.is_between(encoding.memory_size, 0, self.replay.greatest_memory_size().cast_signed());
            let goal = terms.all([goal, terms.not(has_record), is_modest]);
            if let Answer::Satisfiable(model) =
                self.prover.solver.check(terms, goal, &encoding.observed(), precision)?
            {
                inputs = encoding.inputs_in(&model, &self.replay);
            }
        }
        Ok(inputs.and_then(|(inputs, values)| self.replay.confirm(&inputs, values)))
    }

    /// An error is the reason why the function cannot be modelled.
    fn encode(&self, unfolds_fully: bool) -> Result<Encoding> {
        let Comparison { pair, before, after, .. } = *self;
        let [first, second] = [(&pair.before, before), (&pair.after, after)].map(|(side, id)| {
            side.globals_in(&if unfolds_fully { side.reachable_from(id) } else { BTreeSet::from([id]) })
        });
        let variables = pair.variables(&first | &second);

        let terms = Terms::default();
        let input = |name: String, typ: Type| terms.arbitrary(&name, &[], typ, &pair.before.module.symbols);
        let arguments: Vec<Symbolic> =
            (0..).zip(self.params).map(|(index, &typ)| input(format!("%{index}"), typ)).collect();
        let initial_values: Vec<Symbolic> =
            variables.iter().map(|variable| input(format!("@{}", variable.name), variable.typ)).collect();

        let bound = self.prover.unroll;
        // A pass may have rotated a loop or merged two, so that the same run takes more iterations.
        let second_bound = if unfolds_fully { 2 * bound + 2 } else { bound };
        let trace = |side, id, bound| {
            let unfolding = Unfolding { bound, inlines: unfolds_fully, keeps_unused: unfolds_fully };
            Executor::new(&terms, pair, side, &variables, unfolding).run(id, &arguments, &initial_values)
        };
        let before = trace(&pair.before, before, bound)?;
        let after = trace(&pair.after, after, second_bound)?;
        let memory_size = MemoryModel::new(&terms, &pair.before.module.symbols.memory).start().size;
        Ok(Encoding { terms, arguments, variables, initial_values, memory_size, before, after })
    }

    /// The verdict on a function that has no difference in the runs that are covered. There may be no such run.
    fn extent(&self, encoding: &Encoding) -> Result<Verdict> {
        let Encoding { terms, before, .. } = encoding;
        let bound = self.prover.unroll;
        let is_bounded = !before.overruns.is_empty();
        if !is_bounded && (self.has_ended || before.false_claims.is_empty()) {
            return Ok(Verdict::Proved);
        }
        let ends = terms.and(before.covers(terms), terms.any(before.endings.iter().copied()));
        Ok(match self.prover.solver.check(terms, ends, &[], &Precision::Only(BTreeSet::new()))? {
            Answer::Satisfiable(_) if is_bounded => Verdict::Bounded(bound),
            Answer::Satisfiable(_) => Verdict::Proved,
            Answer::Unsatisfiable if is_bounded => Verdict::Undecided(format!("no run ends within --unroll {bound}")),
            Answer::Unsatisfiable => Verdict::Undecided("every run of its first version makes a false claim".into()),
            Answer::Unknown => Verdict::Undecided(self.prover.solver.gave_up()),
        })
    }
}

impl Encoding {
    /// The terms that a counterexample is read from.
    fn observed(&self) -> Vec<Term> {
        let calls = self.before.extern_calls.iter().chain(&self.after.extern_calls);
        let of_calls = calls.flat_map(|call| call.result.terms().chain([call.guard]));
        let terms = self.arguments.iter().chain(&self.initial_values).flat_map(Symbolic::terms).chain(of_calls);
        let overruns = self.terms.any(self.after.overruns.iter().copied());
        let of_memory = self.initial_bytes().flat_map(|byte| [byte.address, byte.value]);
        terms.chain(of_memory).chain([overruns, self.memory_size]).collect::<BTreeSet<Term>>().into_iter().collect()
    }

    fn initial_bytes(&self) -> impl Iterator<Item = &InitialByte> {
        self.before.initial_bytes.iter().chain(&self.after.initial_bytes)
    }

    /// The inputs of a model, and their values. It is None if one of them cannot be made up.
    fn inputs_in(&self, model: &Model, replay: &Replay<'_>) -> Option<(Vec<Input>, Vec<Value>)> {
        let value_of = |symbolic| self.terms.value_in(model, symbolic);
        let mut found = Vec::new();
        for (index, argument) in self.arguments.iter().enumerate() {
            found.push((Input::Argument(index), value_of(argument)?));
        }
        for (variable, symbolic) in self.variables.iter().zip(&self.initial_values) {
            let value = value_of(symbolic).filter(|value| value.as_list().is_none() && replay.compares(&variable.name));
            found.extend(value.map(|value| (Input::Global(variable.name.clone()), value)));
        }
        let size = model.bits(self.memory_size).filter(|&size| size <= replay.greatest_memory_size())?;
        found.push((Input::MemorySize, size.cast_signed().into()));
        let bytes = self.initial_bytes().filter_map(|byte| model.bits(byte.address).zip(model.bits(byte.value)));
        for (&address, value) in bytes.collect::<BTreeMap<u64, u64>>().range(..size) {
            found.push((Input::Byte(address), value.cast_signed().into()));
        }
        let mut seen = BTreeSet::new();
        for call in self.before.extern_calls.iter().chain(&self.after.extern_calls) {
            if model.bits(call.guard) == Some(1) && replay.is_stub(&call.name) && seen.insert(&call.result) {
                found.extend(value_of(&call.result).map(|value| (Input::ResultOf(call.name.clone()), value)));
            }
        }
        Some(found.into_iter().unzip())
    }
}
