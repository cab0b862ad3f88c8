//! Finds the values that may be needed as text. Any other string is only ever read as a number, so it is likely to be
//! a number already.
//!
//! The need for text flows backwards along the value-flow graph, from each use that inspects a string. Statements in
//! cold blocks do not count.

use irtool_ir::analysis::{Analyses, Edge, FlowKind, Node, ValueFlow};
use irtool_ir::{Module, Op, Role, Type};
use rustc_hash::FxHashSet;

pub fn needed_as_text(module: &Module, analyses: &mut Analyses) -> FxHashSet<Node> {
    let graph = ValueFlow::carrying(Type::STR, module, analyses);
    let is_warm = |edge: &&Edge| {
        edge.site.is_some_and(|(function, id)| !module.bodies[function].is_cold(module.bodies[function].block_of(id)))
    };
    // What goes into a record or to the outside may be used in any way.
    let is_lost = |edge: &&Edge| edge.to == Node::Outside || edge.kind == FlowKind::Initialize;
    let mut pending: Vec<Node> = graph.edges().iter().filter(is_lost).filter(is_warm).map(|edge| edge.from).collect();
    for function in module.bodies.iter() {
        let warm_blocks = function.blocks().filter(|&block| !function.is_cold(block));
        for statement in warm_blocks.flat_map(|block| function.statements(block)).map(|id| &function[id]) {
            let Some((op, operands)) = statement.as_op().filter(|(op, _)| !matches!(op, Op::ToNum | Op::Is)) else {
                continue;
            };
            let calls_extern = op == Op::Call && statement.as_call().is_none();
            for (index, &operand) in operands.iter().enumerate() {
                let is_inspected = calls_extern || matches!(op.role(index), Role::Read | Role::Container);
                if is_inspected && function.type_of(operand).overlaps(Type::STR) {
                    pending.extend(Node::of(function.id, operand));
                }
            }
        }
    }

    let mut needed = FxHashSet::default();
    while let Some(node) = pending.pop() {
        if needed.insert(node) {
            pending.extend(graph.incoming(node).filter(is_warm).map(|edge| edge.from));
        }
    }
    needed
}
