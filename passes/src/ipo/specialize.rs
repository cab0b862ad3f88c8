//! Copies a function for the sorts of argument that its callers really pass, so that one caller's text does not cost
//! the others their plain numbers. It also converts an argument once, where it was converted at each use.

use std::cmp::Reverse;

use indexmap::IndexMap;
use irtool_ir::analysis::{CallGraph, Dominators};
use irtool_ir::text::Name;
use irtool_ir::{
    Atom, BlockId, FuncId, Function, Module, Op, Position, Repr, Rhs, Scope, Signature, StmtId, Symbols, Type,
};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{Pass, PassContext, PassOption};

pub const PASS: Pass =
    Pass::on_module("specialize", "Copies functions for the types of the arguments that they get", run)
        .needs(&["ssa"])
        .with_options(&[
            PassOption { name: "copies", default: "3", meaning: "The most copies of one function" },
            PassOption { name: "total", default: "4000", meaning: "The most statements in all the copies" },
        ]);

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    let (most, mut left) = (context.number("copies"), context.number("total"));
    let mut copies: FxHashMap<FuncId, Vec<FuncId>> = FxHashMap::default();
    let mut pending: Vec<FuncId> = context.analyses.of_module::<CallGraph>(module).bottom_up().concat();
    while let Some(caller) = pending.pop() {
        context.focus(caller);
        convert_arguments_once(&mut module.bodies[caller], &module.symbols, context);
        // The copies go to the calls that a profile has seen most.
        let mut sites: Vec<StmtId> = module.bodies[caller].find(Op::Call).collect();
        sites.sort_by_key(|&site| Reverse(module.symbols.runs(module.bodies[caller].location(site))));
        for site in sites {
            let Some((callee, params)) = wanted_signature(module, caller, site) else { continue };
            let (made, size) = (copies.entry(callee).or_default(), module.bodies[callee].size());
            let mut copy = made.iter().copied().find(|&copy| module.symbols.funcs[copy].signature.params == params);
            if copy.is_none() && made.len() < most && size <= left {
                copy = Some(copy_function(module, callee, params));
                made.extend(copy);
                pending.extend(copy);
                left -= size;
            }
            let function = &mut module.bodies[caller];
            context.remark(function.location(site), || match copy {
                Some(copy) => format!("calls the copy {}", Name('@', &module.symbols.funcs[copy].name)),
                None => format!("did not copy {}: the budget is spent", Name('@', &module.symbols.funcs[callee].name)),
            });
            copy.inspect(|&copy| {
                function.update(site, |call| call.operands_mut().take(1).for_each(|callee| *callee = copy.into()))
            });
        }
    }
}

/// The callee of a call that passes a number, text or boolean for a parameter that may be something else, and the
/// parameters that would suit it.
fn wanted_signature(module: &Module, caller: FuncId, site: StmtId) -> Option<(FuncId, Vec<Type>)> {
    let function = &module.bodies[caller];
    let (callee, arguments) = function[site].as_call().filter(|_| !function.is_cold(function.block_of(site)))?;
    let params = &module.symbols.funcs[callee].signature.params;
    let narrow = |(&param, &argument): (&Type, &Atom)| {
        let sort = [Type::NUM, Type::BOOL, Type::INT, Type::STR]
            .into_iter()
            .find(|&sort| function.type_of(argument).is_within(sort));
        sort.filter(|_| param.repr() == Repr::Boxed).map_or(param, |sort| param.meet(sort))
    };
    let wanted: Vec<Type> = params.iter().zip(arguments).map(narrow).collect();
    (wanted != *params && !module.symbols.funcs[callee].inline).then_some((callee, wanted))
}

fn copy_function(module: &mut Module, original: FuncId, params: Vec<Type>) -> FuncId {
    let (mut copy, declared) = (module.bodies[original].clone(), module.symbols.funcs[original].clone());
    copy.params().to_vec().into_iter().zip(&params).for_each(|(param, &typ)| copy.set_type(param, typ));
    let id = module.symbols.add_function(&declared.name, Signature::new(params, declared.signature.result));
    copy.id = id;
    module.bodies.insert(copy);
    id
}

/// Moves the first of several equal conversions of a parameter to where it serves them all.
fn convert_arguments_once(function: &mut Function, symbols: &Symbols, context: &mut PassContext<'_>) {
    let mut conversions: IndexMap<(Rhs, Type), Vec<StmtId>, FxBuildHasher> = IndexMap::default();
    for &param in function.params().iter().filter(|&&param| function.type_of(param).repr() == Repr::Boxed) {
        for user in function.users(param).into_iter().filter(|&user| !function.is_cold(function.block_of(user))) {
            if let Some((op @ (Op::ToNum | Op::ToStr | Op::Call), operands)) = function[user].as_op()
                && function[user].uses().count() == 1
                && (Scope { symbols, function }).effects(op, operands).is_empty()
            {
                conversions.entry((function.def(user).rhs.clone(), function.def(user).typ)).or_default().push(user);
            }
        }
    }
    for uses in conversions.into_values().filter(|uses| uses.len() > 1) {
        let dominators = context.analyses.get::<Dominators>(function);
        let above = |mut common: BlockId, block: BlockId| {
            while !dominators.dominates(common, block) {
                common = dominators.parent(common).expect("the entry dominates all");
            }
            common
        };
        let home = uses.iter().map(|&id| function.block_of(id)).reduce(above).expect("there are several");
        let def = function.def(uses[0]).clone();
        let converted = function.insert_def(Position::Before(function.first_after_phis(home)), def.typ, def.rhs);
        uses.into_iter().for_each(|id| function.replace_def(id, converted.into()));
    }
}
