//! Finds the values that are likely to be text, among those that may be either text or a number.
//!
//! Two things speak for text. A use that inspects a string *needs* text, and that need flows backwards along the
//! value-flow graph. An operation that *computes* a string, as a parser does, is likely to do so often, and that fact
//! flows forwards. Any other string is a constant that is only ever read as a number, such as a marker in a list of
//! numbers, and is likely to be rare. Statements in cold blocks do not count.

use irtool_ir::analysis::{Analyses, Edge, FlowKind, Node, ValueFlow};
use irtool_ir::{Module, Op, Role, Traits, Type};
use rustc_hash::FxHashSet;

pub fn likely_texts(module: &Module, analyses: &mut Analyses) -> FxHashSet<Node> {
    let graph = ValueFlow::carrying(Type::STR, module, analyses);
    let is_warm = |edge: &&Edge| {
        edge.site.is_some_and(|(function, id)| !module.bodies[function].is_cold(module.bodies[function].block_of(id)))
    };
    let mut computed: Vec<Node> = Vec::new();
    // What goes into a record or to the outside may be used in any way.
    let is_lost = |edge: &&Edge| edge.to == Node::Outside || edge.kind == FlowKind::Initialize;
    let mut needed: Vec<Node> = graph.edges().iter().filter(is_lost).filter(is_warm).map(|edge| edge.from).collect();
    for function in module.bodies.iter() {
        let warm_blocks = function.blocks().filter(|&block| !function.is_cold(block));
        for statement in warm_blocks.flat_map(|block| function.statements(block)).map(|id| &function[id]) {
            let Some((op, operands)) =
                statement.as_op().filter(|(op, _)| !matches!(op, Op::ToNum | Op::Numeric | Op::Is))
            else {
                continue;
            };
            let calls_extern = op == Op::Call && statement.as_call().is_none();
            let is_moved = op == Op::Call || op.is_copy() || op.is(Traits::BORROWED);
            if let Some(def) = statement.as_def().filter(|def| def.typ.overlaps(Type::TEXT) && !is_moved) {
                computed.push(Node::Value(function.id, def.id));
            }
            for (index, &operand) in operands.iter().enumerate() {
                let is_inspected = calls_extern || matches!(op.role(index), Role::Read | Role::Container);
                if is_inspected && function.type_of(operand).overlaps(Type::STR) {
                    needed.extend(Node::of(function.id, operand));
                }
            }
        }
    }

    let mut texts = reachable(needed, |node| graph.incoming(node).filter(is_warm).map(|edge| edge.from));
    texts.extend(reachable(computed, |node| graph.outgoing(node).filter(is_warm).map(|edge| edge.to)));
    texts
}

fn reachable<Next: Iterator<Item = Node>>(mut pending: Vec<Node>, next: impl Fn(Node) -> Next) -> FxHashSet<Node> {
    let mut reached = FxHashSet::default();
    while let Some(node) = pending.pop() {
        if reached.insert(node) {
            pending.extend(next(node));
        }
    }
    reached
}
