//! Stack allocation: turns `new` into `local` for each record that [`Escapes`] shows not to outlive its stack frame.
//! Environments and closures are records by now, so it serves them too.
//!
//! A record on the stack is still reference counted, and releases its fields as any other record does. No object on
//! the heap may point to one on the stack, because the cycle collector and the host follow such pointers. So a record
//! that stays on the heap for any other reason makes all the records that it is given escape.

use irtool_ir::analysis::CallGraph;
use irtool_ir::text::Name;
use irtool_ir::{Atom, FuncId, Function, Module, Op, Rhs, ShapeId, StmtId, Symbol};
use rustc_hash::FxHashMap;

use crate::analysis::Escapes;
use crate::utils::move_to_heap;
use crate::{Pass, PassContext};

pub const PASS: Pass = Pass::on_module("stack", "Allocates on the stack the records that do not escape", run)
    .also_called(&["heap2stack"])
    .needs(&["ssa"]);

/// The records of one function take at most this many words, which the stack's reserve has ample room for.
const MAX_WORDS: usize = 4096;
const HEADER_WORDS: usize = 4;

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    module.bodies.iter_mut().for_each(move_to_heap);
    // Most modules allocate only coroutine states, which are returned at once and need no analysis.
    let is_returned = |function: &Function, id: StmtId| {
        function.users(function.def(id).id).iter().any(|&user| function[user].is_terminator())
    };
    if module.bodies.iter().all(|function| function.find(Op::New).all(|id| is_returned(function, id))) {
        return;
    }
    for ((id, site), obstacle) in decide(module, context) {
        context.focus(id);
        let function = &mut module.bodies[id];
        let name = Name('@', &module.symbols.shapes[shape_of(function, site)].name);
        context.remark(function.location(site), || match obstacle {
            None => format!("a {name} is on the stack"),
            Some(reason) => format!("a {name} is on the heap: {reason}"),
        });
        if obstacle.is_none() {
            function.set_rhs(site, Rhs::Op(Op::Local, function[site].operands().collect()));
        }
    }
}

/// Each `new` statement, with the reason why its record must be on the heap, if there is one.
fn decide(module: &Module, context: &mut PassContext<'_>) -> Vec<((FuncId, StmtId), Option<&'static str>)> {
    let yielding = context.analyses.of_module::<CallGraph>(module).yielding(module);
    let mut escapes = Escapes::new(module, context.analyses);
    let mut obstacles = FxHashMap::default();
    for function in module.bodies.iter() {
        let mut words = 0;
        for id in function.find(Op::New).filter(|&id| !escapes.may_escape((function.id, id))) {
            let shape = shape_of(function, id);
            let size = HEADER_WORDS + module.symbols.shapes[shape].fields.len();
            let obstacle = if yielding.contains(function.id) {
                "its function may yield"
            } else if module.symbols.starts_with_list(shape) {
                "a field starts as a list"
            } else if words + size > MAX_WORDS {
                "the function has too many on the stack"
            } else {
                words += size;
                continue;
            };
            obstacles.insert((function.id, id), obstacle);
        }
    }
    obstacles.keys().for_each(|&site| escapes.keep_on_heap(site));

    let sites = module.bodies.iter().flat_map(|function| function.find(Op::New).map(|id| (function.id, id)));
    let obstacle = |site| obstacles.get(&site).copied().or(escapes.may_escape(site).then_some("it may escape"));
    sites.map(|site| (site, obstacle(site))).collect()
}

fn shape_of(function: &Function, new: StmtId) -> ShapeId {
    match function[new].operands().next() {
        Some(Atom::Symbol(Symbol::Shape(shape))) => shape,
        _ => unreachable!("verified: `new` names a shape"),
    }
}
