//! Replaces calls with the bodies of their callees, bottom-up over the call graph.
//!
//! `inline-primitives` does it for the functions marked `inline`. `inline` also does it for callees that are tiny,
//! called once, or modest and called in a loop. A recursive function is inlined only into itself, and only while it
//! is small. A caller stops growing at a fixed size, so the module grows by a bounded amount for each function.

use cranelift_entity::SecondaryMap;
use irtool_ir::analysis::{CallGraph, Cfg};
use irtool_ir::{FuncId, Function, LocId, Location, Module, Position, Rhs, SSADef, Statement, StmtId, Symbols};
use rustc_hash::FxHashMap;

use crate::Pass;
use crate::simplify_cfg::{merge_chains, remove_unreachable};
use crate::splice::splice;

pub const PASS: Pass = Pass::on_module("inline", |module| run(module, true)).needs(&["ssa"]);
pub const PRIMITIVES: Pass = Pass::on_module("inline-primitives", |module| run(module, false)).needs(&["ssa"]);

// Sizes are in statements.
const TINY: usize = 16;
const MODEST: usize = 160;
const CALLED_ONCE: usize = 600;
const UNROLLED: usize = 80;
const MAX_CALLER: usize = 3000;
/// Bounds even what is marked `inline`, since such functions can call each other and double at each level.
const MAX_PRIMITIVE: usize = 200;

fn run(module: &mut Module, by_cost: bool) {
    let calls = CallGraph::new(module);
    let mut sizes: SecondaryMap<FuncId, usize> = SecondaryMap::new();
    for &id in calls.bottom_up().iter().flatten() {
        let mut caller = module.bodies.remove(id);
        let mut size = caller.all_statements().count();
        let sites: Vec<(StmtId, FuncId)> =
            caller.all_statements().filter_map(|site| Some((site, caller[site].as_call()?.0))).collect();
        let in_loops = (by_cost && !sites.is_empty()).then(|| Cfg::new(&caller).cyclic_blocks());

        let mut chosen: Vec<(StmtId, FuncId)> = Vec::new();
        for (site, callee) in sites.into_iter().filter(|site| !calls.is_recursive(site.1)) {
            let block = caller.block_of(site);
            let limit = match &in_loops {
                _ if module.symbols.funcs[callee].inline => MAX_PRIMITIVE,
                Some(_) if size + sizes[callee] > MAX_CALLER || caller.is_cold(block) => 0,
                Some(_) if calls.callers(callee).nth(1).is_none() => CALLED_ONCE,
                Some(in_loops) if in_loops.contains(block) || calls.is_recursive(id) => MODEST,
                Some(_) => TINY,
                None => 0,
            };
            if sizes[callee] <= limit {
                size += sizes[callee];
                chosen.push((site, callee));
            }
        }

        // Last to first, so that splitting a block moves each statement at most once.
        for &(site, callee) in chosen.iter().rev() {
            inline_call(&mut caller, site, &module.bodies[callee], &mut module.symbols);
        }
        if !chosen.is_empty() {
            tidy(&mut caller);
        }
        if by_cost && calls.is_recursive(id) {
            unroll_recursion(&mut caller, &mut module.symbols);
        }
        sizes[id] = caller.all_statements().count();
        module.bodies.insert(caller);
    }
}

fn tidy(function: &mut Function) {
    remove_unreachable(function);
    merge_chains(function);
}

/// Most calls in a tree of recursion are of its leaves, and this does those without a call.
fn unroll_recursion(function: &mut Function, symbols: &mut Symbols) {
    let calls_itself = |&site: &StmtId| function[site].as_call().is_some_and(|call| call.0 == function.id);
    let sites: Vec<StmtId> = function.all_statements().filter(calls_itself).collect();
    if !sites.is_empty() && function.all_statements().count() * sites.len() <= UNROLLED {
        let original = function.clone();
        sites.into_iter().rev().for_each(|site| inline_call(function, site, &original, symbols));
        tidy(function);
    }
}

fn inline_call(caller: &mut Function, site: StmtId, callee: &Function, symbols: &mut Symbols) {
    let (block, location) = (caller.block_of(site), caller.location(site));
    let arguments = caller[site].as_call().expect("the site is a call").1.to_vec();
    let rest = caller.split_after(site);
    let is_primitive = symbols.funcs[callee.id].inline;
    let mut relocated = FxHashMap::default();
    let body = splice(caller, block, callee, &arguments, |inner| match inner {
        Some(inner) if !is_primitive => *relocated.entry(inner).or_insert_with(|| inlined_at(symbols, inner, location)),
        _ => location,
    });

    let &SSADef { id, typ, .. } = caller.def(site);
    caller.replace(site, Statement::Jump(body.entry));
    let inputs = body.returns.iter().map(|&(exit, value)| (caller.block_of(exit), value)).collect();
    body.returns.iter().for_each(|&(exit, _)| caller.replace(exit, Statement::Jump(rest)));
    let phi = caller.insert(Position::Start(rest), Statement::Def(SSADef { id, typ, rhs: Rhs::Phi(inputs) }));
    caller.set_location(phi, location);
}

/// A copy of the chain that starts at `inner`, with `call` at its far end.
fn inlined_at(symbols: &mut Symbols, inner: LocId, call: Option<LocId>) -> Option<LocId> {
    let locations = &mut symbols.locations;
    let chain: Vec<LocId> = std::iter::successors(Some(inner), |&id| locations[id].inlined_at).collect();
    chain
        .into_iter()
        .rev()
        .fold(call, |outer, id| Some(locations.push(Location { inlined_at: outer, ..locations[id].clone() })))
}
