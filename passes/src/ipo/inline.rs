//! Inlining: replaces calls with the bodies of their callees, bottom-up over the call graph.
//!
//! `inline-primitives` inlines only the *primitives*, which are the functions marked `inline`. `inline` also takes the
//! callees that are very small, that have one call site, or that are of modest size and called in a loop. A recursive
//! function is inlined only into itself, and only while it is small.
//!
//! A caller stops growing at a fixed size. Callees that are inlined only because they are called in a loop also draw on
//! the module's budget for growth. A function is removed as soon as its only call is inlined, so that a long chain of calls does not take quadratic memory.

use std::fmt;

use cranelift_entity::{EntitySet, SecondaryMap};
use irtool_ir::analysis::{CallGraph, Frequencies};
use irtool_ir::text::Name;
use irtool_ir::{FuncId, Function, Module, Position, Rhs, SSADef, Scope, Statement, StmtId, Symbols};
use rustc_hash::FxHashMap;

use crate::utils::{clone_body, inlined_at, tidy};
use crate::{Pass, PassContext, PassOption};

pub const PASS: Pass = Pass::on_module(
    "inline",
    "Inlines small callees, callees in loops, and callees with one call site",
    inline_all,
)
.needs(&["ssa"])
.with_options(&[
    PassOption {
        name: "anywhere",
        default: "16",
        meaning: "The most statements that a callee may have to be inlined at any call site",
    },
    PassOption {
        name: "loop",
        default: "160",
        meaning: "The most statements that a callee may have to be inlined in code that a loop or a recursion repeats",
    },
    PassOption {
        name: "once",
        default: "600",
        meaning: "The most statements that a callee may have to be inlined at its only call site",
    },
    PassOption {
        name: "unroll",
        default: "300",
        meaning: "The most statements that a recursive function may gain by being inlined into itself",
    },
    PassOption { name: "caller", default: "3000", meaning: "The most statements that a caller may grow to" },
    PassOption {
        name: "total",
        default: "20000",
        meaning: "The most statements that may be added by callees that have several call sites and are not small",
    },
]);

pub const PRIMITIVES: Pass =
    Pass::on_module("inline-primitives", "Inlines the functions marked `inline`", inline_primitives).needs(&["ssa"]);

/// Even a primitive is not inlined above this size, because primitives can call each other and double at each level.
const MAX_PRIMITIVE_SIZE: usize = 200;
/// The most levels of calls that are inlined into one function. Every function on a chain of calls gets a clone of all
/// that has been inlined below it, and this limit keeps those clones few.
const MAX_DEPTH: usize = 8;
/// A call that a profile has seen this often gets the `once` threshold. Any other profiled call gets `anywhere`.
const HOT_CALL_COUNT: u64 = 1000;
/// The most times that a function is inlined into itself. Each unrolling doubles the number of levels of recursion that
/// the function's body contains.
const MAX_UNROLLINGS: usize = 2;

/// The values of the pass's options, in statements.
#[derive(Clone, Copy)]
struct Thresholds {
    anywhere: usize,
    in_loop: usize,
    once: usize,
    unroll: usize,
    caller: usize,
}

/// What the cost model needs for callees that are not primitives.
#[derive(Clone, Copy)]
struct Heuristics<'a> {
    thresholds: Thresholds,
    frequencies: &'a Frequencies,
    budget: usize,
}

fn inline_all(module: &mut Module, context: &mut PassContext<'_>) {
    let thresholds = Thresholds {
        anywhere: context.number("anywhere"),
        in_loop: context.number("loop"),
        once: context.number("once"),
        unroll: context.number("unroll"),
        caller: context.number("caller"),
    };
    let frequencies = context.analyses.of_module::<Frequencies>(module);
    let budget = context.budget("total", module);
    inline_bottom_up(module, context, Some(Heuristics { thresholds, frequencies: &frequencies, budget }));
}

fn inline_primitives(module: &mut Module, context: &mut PassContext<'_>) {
    if module.symbols.funcs.values().any(|declared| declared.inline) {
        inline_bottom_up(module, context, None);
    }
}

/// Without heuristics, this inlines only primitives.
fn inline_bottom_up(module: &mut Module, context: &mut PassContext<'_>, heuristics: Option<Heuristics<'_>>) {
    let calls = context.analyses.of_module::<CallGraph>(module);
    let mut model = CostModel { calls: &calls, heuristics, costs: SecondaryMap::new() };
    let mut roots = EntitySet::new();
    roots.extend(module.roots());
    for &id in calls.bottom_up().iter().flatten() {
        context.focus(id);
        let mut caller = module.bodies.remove(id);
        let InlinePlan { sites, depth } = model.plan(Scope { symbols: &module.symbols, function: &caller }, context);
        // Going from last to first means that splitting a block moves each statement at most once.
        for &CallSite { call, callee } in sites.iter().rev() {
            inline_call(&mut caller, call, &module.bodies[callee], &mut module.symbols);
            if calls.is_called_once(callee) && !roots.contains(callee) {
                module.bodies.remove(callee);
            }
        }
        if !sites.is_empty() {
            tidy(&mut caller, context.analyses);
        }
        if let Some(Heuristics { thresholds, .. }) = heuristics
            && calls.is_recursive(id)
        {
            unroll_recursion(&mut caller, &mut module.symbols, thresholds.unroll, context);
        }
        model.costs[id] = InlineCost { size: caller.size(), depth };
        module.bodies.insert(caller);
    }
}

#[derive(Clone, Copy)]
struct CallSite {
    call: StmtId,
    callee: FuncId,
}

/// The calls to inline into one function.
struct InlinePlan {
    sites: Vec<CallSite>,
    /// How many levels of calls the function will then have inlined into it.
    depth: usize,
}

/// The cost of inlining a function, measured after its own calls have been inlined.
#[derive(Clone, Copy, Default)]
struct InlineCost {
    size: usize,
    /// How many levels of calls have been inlined into the function.
    depth: usize,
}

/// Why a call is not inlined.
enum InlineFailure {
    Recursive,
    TooDeep,
    ColdCall,
    CallerTooLarge,
    OverBudget,
    CalleeTooLarge { size: usize, threshold: usize },
}

impl fmt::Display for InlineFailure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            InlineFailure::Recursive => formatter.write_str("it is recursive"),
            InlineFailure::TooDeep => formatter.write_str("too many levels of calls are already inlined into it"),
            InlineFailure::ColdCall => formatter.write_str("the call is cold"),
            InlineFailure::CallerTooLarge => formatter.write_str("the caller would grow too large"),
            InlineFailure::OverBudget => formatter.write_str("the budget for growth is spent"),
            InlineFailure::CalleeTooLarge { size, threshold } => {
                write!(formatter, "it has {size} statements, and the limit is {threshold}")
            }
        }
    }
}

struct CostModel<'a> {
    calls: &'a CallGraph,
    heuristics: Option<Heuristics<'a>>,
    costs: SecondaryMap<FuncId, InlineCost>,
}

impl CostModel<'_> {
    /// Decides on each call of a function in order, and makes a remark for each decision.
    fn plan(&mut self, scope: Scope<'_>, context: &mut PassContext<'_>) -> InlinePlan {
        let Scope { symbols, function: caller } = scope;
        let mut plan = InlinePlan { sites: Vec::new(), depth: 0 };
        let mut caller_size = caller.size();
        for call in caller.all_statements() {
            let Some((callee, _)) = caller[call].as_call() else { continue };
            if self.heuristics.is_none() && !symbols.funcs[callee].inline {
                continue;
            }
            let site = CallSite { call, callee };
            let name = Name('@', &symbols.funcs[callee].name);
            if let Err(failure) = self.decide(scope, caller_size, site).and_then(|()| self.pay_for(callee, symbols)) {
                context.remark(caller.location(call), || format!("did not inline {name}: {failure}"));
                continue;
            }
            context.remark(caller.location(call), || format!("inlined {name}"));
            caller_size += self.costs[callee].size;
            plan.depth = plan.depth.max(self.costs[callee].depth + 1);
            plan.sites.push(site);
        }
        plan
    }

    /// `caller_size` includes the callees that have been chosen so far.
    fn decide(&self, scope: Scope<'_>, caller_size: usize, site: CallSite) -> Result<(), InlineFailure> {
        let InlineCost { size, depth } = self.costs[site.callee];
        if self.calls.is_recursive(site.callee) {
            return Err(InlineFailure::Recursive);
        }
        if depth >= MAX_DEPTH {
            return Err(InlineFailure::TooDeep);
        }
        let threshold = match self.heuristics {
            Some(heuristics) if !scope.symbols.funcs[site.callee].inline => {
                if scope.function.is_cold(scope.function.block_of(site.call)) {
                    return Err(InlineFailure::ColdCall);
                }
                if caller_size + size > heuristics.thresholds.caller {
                    return Err(InlineFailure::CallerTooLarge);
                }
                self.threshold(heuristics, scope, site)
            }
            _ => MAX_PRIMITIVE_SIZE,
        };
        if size > threshold { Err(InlineFailure::CalleeTooLarge { size, threshold }) } else { Ok(()) }
    }

    /// Charges the budget, unless inlining the callee hardly grows the module.
    fn pay_for(&mut self, callee: FuncId, symbols: &Symbols) -> Result<(), InlineFailure> {
        let Some(Heuristics { thresholds, budget, .. }) = &mut self.heuristics else { return Ok(()) };
        let size = self.costs[callee].size;
        if size > thresholds.anywhere && !symbols.funcs[callee].inline && !self.calls.is_called_once(callee) {
            *budget = budget.checked_sub(size).ok_or(InlineFailure::OverBudget)?;
        }
        Ok(())
    }

    /// The size of the largest callee that is worth inlining at a call site.
    fn threshold(&self, heuristics: Heuristics<'_>, scope: Scope<'_>, site: CallSite) -> usize {
        let Heuristics { thresholds, frequencies, .. } = heuristics;
        let Scope { symbols, function: caller } = scope;
        if self.calls.is_called_once(site.callee) {
            return thresholds.once;
        }
        if let Some(count) = symbols.runs(caller.location(site.call)) {
            return if count >= HOT_CALL_COUNT { thresholds.once } else { thresholds.anywhere };
        }
        let frequency = frequencies.of(caller.id);
        let is_repeated = frequency.is_in_cycle(caller.block_of(site.call)) || frequency.entry_depth() > 0;
        if is_repeated || self.calls.is_recursive(caller.id) { thresholds.in_loop } else { thresholds.anywhere }
    }
}

/// Inlines a function into itself. Where a recursion branches, most calls only reach the base case. An inlined clone
/// handles the base case without the cost of a call.
fn unroll_recursion(function: &mut Function, symbols: &mut Symbols, mut budget: usize, context: &mut PassContext<'_>) {
    for _ in 0..MAX_UNROLLINGS {
        let is_self_call = |&call: &StmtId| function[call].as_call().is_some_and(|(callee, _)| callee == function.id);
        let self_calls: Vec<StmtId> = function.all_statements().filter(is_self_call).collect();
        let growth = function.size() * self_calls.len();
        if self_calls.is_empty() || growth > budget {
            return;
        }
        budget -= growth;
        context.remark(None, || "inlined the function into itself".into());
        let original = function.clone();
        for call in self_calls.into_iter().rev() {
            inline_call(function, call, &original, symbols);
        }
        tidy(function, context.analyses);
    }
}

/// Replaces a call with a jump to a clone of the callee, whose returns jump to the statements after the call.
fn inline_call(caller: &mut Function, call: StmtId, callee: &Function, symbols: &mut Symbols) {
    let block = caller.block_of(call);
    let location = caller.location(call);
    let (_, arguments) = caller[call].as_call().expect("the statement is a call");
    let arguments = arguments.to_vec();
    let continuation = caller.split_after(call);
    // A primitive is no part of the user's program, so its statements take the location of the call.
    let is_primitive = symbols.funcs[callee.id].inline;
    let mut relocated = FxHashMap::default();
    let clones = clone_body(caller, block, callee, &arguments, |inner| match inner {
        Some(inner) if !is_primitive => *relocated.entry(inner).or_insert_with(|| inlined_at(symbols, inner, location)),
        _ => location,
    });

    let &SSADef { id, typ, .. } = caller.def(call);
    caller.replace(call, Statement::Jump(clones.block(callee.entry())));
    let mut results = Vec::new();
    for clone in callee.blocks().map(|original| clones.block(original)) {
        if let Statement::Return(result) = caller[caller.terminator(clone)] {
            caller.replace(caller.terminator(clone), Statement::Jump(continuation));
            results.push((clone, result));
        }
    }
    let phi = caller.insert(Position::Start(continuation), Statement::Def(SSADef { id, typ, rhs: Rhs::Phi(results) }));
    caller.set_location(phi, location);
}
