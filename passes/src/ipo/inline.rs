//! Replaces calls with the bodies of their callees, bottom-up over the call graph.
//!
//! `inline-primitives` does it for the functions marked `inline`. `inline` also does it for callees that are very small,
//! called once, or modest and called in a loop. A recursive function is inlined only into itself, and only while it
//! is small. A caller stops growing at a fixed size, so the module grows by a bounded amount for each function.
//! A function whose one call is inlined goes at once, so that a chain of calls is not held many times over.

use cranelift_entity::{EntitySet, SecondaryMap};
use irtool_ir::analysis::{CallGraph, Frequencies};
use irtool_ir::text::Name;
use irtool_ir::{FuncId, Function, Module, Position, Rhs, SSADef, Statement, StmtId, Symbols};
use rustc_hash::FxHashMap;

use crate::utils::{clone_body, inlined_at, tidy};
use crate::{Pass, PassContext, PassOption};

pub const PASS: Pass =
    Pass::on_module("inline", "Inlines the calls that are worth it, bottom-up", |module, context| {
        let [anywhere, in_loop, once, unrolled, caller] = OPTIONS.map(|option| context.number(option.name));
        run(module, context, Some(Limits { anywhere, in_loop, once, unrolled, caller }));
    })
    .needs(&["ssa"])
    .with_options(&OPTIONS);

pub const PRIMITIVES: Pass =
    Pass::on_module("inline-primitives", "Inlines the functions marked `inline`", |module, context| {
        if module.symbols.funcs.values().any(|declared| declared.inline) {
            run(module, context, None);
        }
    })
    .needs(&["ssa"]);

const OPTIONS: [PassOption; 5] = [
    PassOption { name: "anywhere", default: "16", meaning: "The most statements in a callee that is inlined anywhere" },
    PassOption { name: "loop", default: "160", meaning: "The most in one that is called in a loop or a recursion" },
    PassOption { name: "once", default: "600", meaning: "The most in one that has only one call" },
    PassOption { name: "unroll", default: "200", meaning: "The most that a recursive function gains from itself" },
    PassOption { name: "caller", default: "3000", meaning: "The most that a caller may grow to" },
];

#[derive(Clone, Copy)]
struct Limits {
    anywhere: usize,
    in_loop: usize,
    once: usize,
    unrolled: usize,
    caller: usize,
}

/// Bounds even what is marked `inline`, since such functions can call each other and double at each level.
const MAX_PRIMITIVE: usize = 200;
/// Every function on a chain of calls gets a copy of all that has been inlined below it. This keeps the copies few.
const MAX_DEPTH: usize = 8;
/// A call that a profile has seen so often is worth as much as one that is the only one, and any other little.
const HOT: u64 = 1000;

/// Each doubles the levels of a recursion that one call does.
const MAX_UNROLLINGS: usize = 2;

/// What a function has become, once its own calls have been dealt with.
#[derive(Clone, Copy, Default)]
struct Measure {
    size: usize,
    /// How many levels of calls have been inlined into it.
    depth: usize,
}

struct Judge<'a> {
    calls: &'a CallGraph,
    /// None if only primitives are to be inlined.
    limits: Option<Limits>,
    frequencies: Option<&'a Frequencies>,
    measures: SecondaryMap<FuncId, Measure>,
}

impl Judge<'_> {
    fn is_in_cycle(&self, caller: &Function, site: StmtId) -> bool {
        self.frequencies.is_some_and(|frequencies| frequencies.of(caller.id).is_in_cycle(caller.block_of(site)))
    }

    /// Why a call is not to be inlined, if it is not. `size` is the caller's so far.
    fn objection(
        &self,
        caller: &Function,
        size: usize,
        site: StmtId,
        callee: FuncId,
        runs: Option<u64>,
    ) -> Option<Objection> {
        let (block, measure) = (caller.block_of(site), self.measures[callee]);
        let limit = match self.limits {
            Some(_) if caller.is_cold(block) => return Some(Objection::Because("the call is cold")),
            Some(limits) if size + measure.size > limits.caller => {
                return Some(Objection::Because("the caller is full"));
            }
            Some(limits) if self.calls.is_called_once(callee) => limits.once,
            Some(limits) if let Some(runs) = runs => {
                if runs >= HOT {
                    limits.once
                } else {
                    limits.anywhere
                }
            }
            Some(limits) if self.is_in_cycle(caller, site) || self.calls.is_recursive(caller.id) => limits.in_loop,
            limits => limits.map_or(0, |limits| limits.anywhere),
        };
        (measure.size > limit).then_some(Objection::Size(limit))
    }
}

enum Objection {
    Because(&'static str),
    Size(usize),
}

fn run(module: &mut Module, context: &mut PassContext<'_>, limits: Option<Limits>) {
    let calls = context.analyses.of_module::<CallGraph>(module);
    let frequencies = limits.map(|_| context.analyses.of_module::<Frequencies>(module));
    let mut judge = Judge { calls: &calls, limits, frequencies: frequencies.as_deref(), measures: SecondaryMap::new() };
    let mut roots = EntitySet::new();
    roots.extend(module.roots());
    for &id in calls.bottom_up().iter().flatten() {
        context.focus(id);
        let mut caller = module.bodies.remove(id);
        let (chosen, depth) = choose(&caller, &judge, &module.symbols, context);
        // Last to first, so that splitting a block moves each statement at most once.
        for &(site, callee) in chosen.iter().rev() {
            inline_call(&mut caller, site, &module.bodies[callee], &mut module.symbols);
            if calls.is_called_once(callee) && !roots.contains(callee) {
                module.bodies.remove(callee);
            }
        }
        if !chosen.is_empty() {
            tidy(&mut caller, context.analyses);
        }
        if let Some(limits) = limits.filter(|_| calls.is_recursive(id)) {
            unroll_recursion(&mut caller, &mut module.symbols, limits.unrolled, context);
        }
        judge.measures[id] = Measure { size: caller.size(), depth };
        module.bodies.insert(caller);
    }
}

/// The calls to inline, and the depth that they give the caller.
fn choose(
    caller: &Function,
    judge: &Judge<'_>,
    symbols: &Symbols,
    context: &mut PassContext<'_>,
) -> (Vec<(StmtId, FuncId)>, usize) {
    let mut sites: Vec<(StmtId, FuncId)> = (caller.all_statements())
        .filter_map(|site| Some((site, caller[site].as_call()?.0)))
        .filter(|site| judge.limits.is_some() || symbols.funcs[site.1].inline)
        .collect();
    let mut grown = Measure { size: caller.size(), depth: 0 };
    sites.retain(|&(site, callee)| {
        let (measure, name) = (judge.measures[callee], Name('@', &symbols.funcs[callee].name));
        let objection = match () {
            () if judge.calls.is_recursive(callee) => Some(Objection::Because("it is recursive")),
            () if measure.depth >= MAX_DEPTH => Some(Objection::Because("too many levels are inlined in it")),
            () if symbols.funcs[callee].inline => {
                (measure.size > MAX_PRIMITIVE).then_some(Objection::Size(MAX_PRIMITIVE))
            }
            () => judge.objection(caller, grown.size, site, callee, symbols.runs(caller.location(site))),
        };
        context.remark(caller.location(site), || match objection {
            None => format!("inlined {name}"),
            Some(Objection::Because(reason)) => format!("did not inline {name}: {reason}"),
            Some(Objection::Size(limit)) => {
                format!("did not inline {name}: its {} statements are over {limit}", measure.size)
            }
        });
        if objection.is_none() {
            grown = Measure { size: grown.size + measure.size, depth: grown.depth.max(measure.depth + 1) };
        }
        objection.is_none()
    });
    (sites, grown.depth)
}

/// Most calls in a tree of recursion are of its leaves, and this does those without a call.
fn unroll_recursion(function: &mut Function, symbols: &mut Symbols, mut limit: usize, context: &mut PassContext<'_>) {
    for _ in 0..MAX_UNROLLINGS {
        let calls_itself = |&site: &StmtId| function[site].as_call().is_some_and(|call| call.0 == function.id);
        let sites: Vec<StmtId> = function.all_statements().filter(calls_itself).collect();
        match limit.checked_sub(function.size() * sites.len()).filter(|_| !sites.is_empty()) {
            Some(left) => limit = left,
            None => return,
        }
        context.remark(None, || "inlined into itself".into());
        let original = function.clone();
        sites.into_iter().rev().for_each(|site| inline_call(function, site, &original, symbols));
        tidy(function, context.analyses);
    }
}

fn inline_call(caller: &mut Function, site: StmtId, callee: &Function, symbols: &mut Symbols) {
    let block = caller.block_of(site);
    let location = caller.location(site);
    let (_, arguments) = caller[site].as_call().expect("the site is a call");
    let arguments = arguments.to_vec();
    let rest = caller.split_after(site);
    // A primitive is no part of the user's program, so its statements take the location of the call.
    let is_primitive = symbols.funcs[callee.id].inline;
    let mut relocated = FxHashMap::default();
    let clones = clone_body(caller, block, callee, &arguments, |inner| match inner {
        Some(inner) if !is_primitive => *relocated.entry(inner).or_insert_with(|| inlined_at(symbols, inner, location)),
        _ => location,
    });

    let &SSADef { id, typ, .. } = caller.def(site);
    caller.replace(site, Statement::Jump(clones.block(callee.entry())));
    let mut results = Vec::new();
    for clone in callee.blocks().map(|original| clones.block(original)) {
        if let Statement::Return(result) = caller[caller.terminator(clone)] {
            caller.replace(caller.terminator(clone), Statement::Jump(rest));
            results.push((clone, result));
        }
    }
    let phi = caller.insert(Position::Start(rest), Statement::Def(SSADef { id, typ, rhs: Rhs::Phi(results) }));
    caller.set_location(phi, location);
}
