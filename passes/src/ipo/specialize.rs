//! Function specialisation: clones a function for the types of the arguments that its callers pass.
//!
//! A parameter's type is the join of all its arguments, so one caller that passes a string makes every other caller box
//! its numbers. A call whose arguments have narrower types is redirected to a clone with those parameter types. Callers
//! are visited before their callees, and each new clone is visited too, so specialisation spreads down the call graph.
//!
//! Where a function converts a boxed parameter in the same way several times, the pass also merges the conversions.

use std::cmp::Reverse;

use indexmap::IndexMap;
use irtool_ir::analysis::{CallGraph, Dominators};
use irtool_ir::text::Name;
use irtool_ir::{
    BlockId, Facts, FuncId, Function, Module, Op, Position, Repr, Rhs, Scope, Signature, StmtId, Symbols, Type,
};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{Pass, PassContext, PassOption};

pub const PASS: Pass =
    Pass::on_module("specialize", "Clones functions for the types of the arguments that their callers pass", run)
        .needs(&["ssa"])
        .with_options(&[
            PassOption { name: "copies", default: "3", meaning: "The most clones that one function may have" },
            PassOption {
                name: "total",
                default: "4000",
                meaning: "The most statements that all the clones together may have",
            },
        ]);

/// The types that a boxed parameter may be specialised for.
const SPECIALIZED_TYPES: [Type; 4] = [Type::NUM, Type::BOOL, Type::INT, Type::STR];

/// A function, and the parameter types that a call wants it to have.
struct Specialization {
    callee: FuncId,
    params: Vec<Type>,
}

struct Specializer {
    max_clones: usize,
    /// How many more statements may be cloned.
    budget: usize,
    clones: FxHashMap<FuncId, Vec<FuncId>>,
    /// The functions whose calls have not been visited yet. The last is visited next.
    pending: Vec<FuncId>,
}

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    let mut specializer = Specializer {
        max_clones: context.number("copies"),
        budget: context.budget("total", module),
        clones: FxHashMap::default(),
        pending: context.analyses.of_module::<CallGraph>(module).bottom_up().concat(),
    };
    while let Some(caller) = specializer.pending.pop() {
        context.focus(caller);
        merge_conversions(&mut module.bodies[caller], &module.symbols, context);
        // The calls that a profile has seen most often get the first clones.
        let mut calls: Vec<StmtId> = module.bodies[caller].find(Op::Call).collect();
        calls.sort_by_key(|&call| Reverse(module.symbols.runs(module.bodies[caller].location(call))));
        for call in calls {
            specializer.specialize_call(module, caller, call, context);
        }
    }
}

impl Specializer {
    fn specialize_call(&mut self, module: &mut Module, caller: FuncId, call: StmtId, context: &mut PassContext<'_>) {
        let Some(wanted) = wanted_specialization(module.scope(caller), call) else { return };
        let location = module.bodies[caller].location(call);
        let Some(clone) = self.find_or_make_clone(module, &wanted) else {
            let name = Name('@', &module.symbols.funcs[wanted.callee].name);
            context.remark(location, || format!("did not clone {name}: the budget is spent"));
            return;
        };
        let name = Name('@', &module.symbols.funcs[clone].name);
        context.remark(location, || format!("redirected the call to the clone {name}"));
        module.bodies[caller].update(call, |statement| {
            let callee = statement.operands_mut().next().expect("a call names its callee");
            *callee = clone.into();
        });
    }

    /// Returns None if the clone does not exist and the limits allow no more.
    fn find_or_make_clone(&mut self, module: &mut Module, wanted: &Specialization) -> Option<FuncId> {
        let clones = self.clones.entry(wanted.callee).or_default();
        let matches = |clone: &FuncId| module.symbols.funcs[*clone].signature.params == wanted.params;
        if let Some(clone) = clones.iter().copied().find(matches) {
            return Some(clone);
        }
        let size = module.bodies[wanted.callee].size();
        if clones.len() >= self.max_clones || size > self.budget {
            return None;
        }
        let clone = clone_function(module, wanted);
        clones.push(clone);
        self.pending.push(clone);
        self.budget -= size;
        Some(clone)
    }
}

/// The specialisation that would suit a call, if the call is not cold and passes a narrower type for a boxed parameter.
fn wanted_specialization(scope: Scope<'_>, call: StmtId) -> Option<Specialization> {
    let Scope { symbols, function } = scope;
    let (callee, arguments) = function[call].as_call()?;
    let declared = &symbols.funcs[callee];
    if declared.inline || function.is_cold(function.block_of(call)) {
        return None;
    }
    let mut params = declared.signature.params.clone();
    for (param, &argument) in params.iter_mut().zip(arguments) {
        if param.repr() == Repr::Boxed
            && let Some(typ) = SPECIALIZED_TYPES.into_iter().find(|&typ| function.type_of(argument).is_within(typ))
        {
            *param = param.meet(typ);
        }
    }
    (params != declared.signature.params).then_some(Specialization { callee, params })
}

fn clone_function(module: &mut Module, Specialization { callee, params }: &Specialization) -> FuncId {
    let declared = module.symbols.funcs[*callee].clone();
    let id = module.symbols.add_function(&declared.name, Signature::new(params.clone(), declared.signature.result));
    let original = &module.bodies[*callee];
    let mut clone = original.clone();
    clone.id = id;
    for (&param, &typ) in original.params().iter().zip(params) {
        clone.set_type(param, typ);
    }
    module.bodies.insert(clone);
    id
}

/// Replaces each group of equal conversions of a parameter with one conversion in their nearest common dominator.
fn merge_conversions(function: &mut Function, symbols: &Symbols, context: &mut PassContext<'_>) {
    for group in equal_conversions(Scope { symbols, function }) {
        let dominators = context.analyses.get::<Dominators>(function);
        let common_dominator = |mut common: BlockId, block: BlockId| {
            while !dominators.dominates(common, block) {
                common = dominators.parent(common).expect("the entry dominates every block");
            }
            common
        };
        let blocks = group.iter().map(|&id| function.block_of(id));
        let home = blocks.reduce(common_dominator).expect("a group is not empty");
        let def = function.def(group[0]).clone();
        let merged = function.insert_def(Position::Before(function.first_after_phis(home)), def.typ, def.rhs);
        // A profile should charge a line that needs the conversion, and not the line that it now stands before.
        function.definition(merged).inspect(|&new| function.set_location(new, function.location(group[0])));
        for id in group {
            function.replace_def(id, merged.into());
        }
    }
}

/// The groups of two or more equal conversions of a boxed parameter, outside cold blocks. A conversion is a `to_num`, a
/// `numeric` or a call of a pure extern, whose other operands are constants. One that allocates costs too much to be
/// moved to where it may not be needed.
fn equal_conversions(scope: Scope<'_>) -> Vec<Vec<StmtId>> {
    let function = scope.function;
    let mut groups: IndexMap<(&Rhs, Type), Vec<StmtId>, FxBuildHasher> = IndexMap::default();
    for &param in function.params().iter().filter(|&&param| function.type_of(param).repr() == Repr::Boxed) {
        for user in function.users(param) {
            let statement = &function[user];
            let is_conversion = matches!(statement.as_op(), Some((Op::ToNum | Op::Numeric | Op::Call, _)))
                && statement.uses().count() == 1
                && scope.facts_of(statement) == Facts::PURE;
            if is_conversion && !function.is_cold(function.block_of(user)) {
                let def = function.def(user);
                groups.entry((&def.rhs, def.typ)).or_default().push(user);
            }
        }
    }
    groups.into_values().filter(|group| group.len() > 1).collect()
}
