//! Backward slices: follows a value back to the values that it is computed from, across calls and through variables.

use std::rc::Rc;

use irtool_ir::analysis::{Analyses, FlowKind, Node, ValueFlow};
use irtool_ir::{Bodies, Module, Op, Regions, Role};
use rustc_hash::FxHashSet;

pub type Slice = FxHashSet<Node>;

/// Which dependences a slice follows. Every kind follows phis, arguments and results.
#[derive(Clone, Copy, PartialEq)]
pub enum SliceKind {
    /// The slice passes only through operations that have one operand that is not a constant. So any one of its values
    /// is enough to determine the result.
    Unary,
    /// As `Unary`, and also through globals and fields.
    UnaryThroughMemory,
    /// The slice has everything that contributes to the result.
    Full,
}

pub struct Slicer {
    graph: Rc<ValueFlow>,
}

impl Slicer {
    pub fn new(module: &Module, analyses: &mut Analyses) -> Slicer {
        Slicer { graph: analyses.of_module(module) }
    }

    /// Adds a node to a slice, with the nodes that it depends on. A slice ends at an item of a list or of a string.
    pub fn extend(&self, slice: &mut Slice, start: Node, kind: SliceKind, bodies: &Bodies) {
        let is_followed = |flow: FlowKind| match flow {
            // The operands of a statement, whether they are copied or not, are handled below.
            FlowKind::Copy => false,
            FlowKind::Load => kind != SliceKind::Unary,
            _ => true,
        };
        let mut pending = vec![start];
        while let Some(node) = pending.pop() {
            if matches!(node, Node::Const(_) | Node::Items(_) | Node::Outside) || !slice.insert(node) {
                continue;
            }
            pending.extend(self.graph.incoming(node).filter(|edge| is_followed(edge.kind)).map(|edge| edge.from));

            let Node::Value(func, value) = node else { continue };
            let Some(statement) = bodies[func].definition(value).map(|id| &bodies[func][id]) else { continue };
            let is_computed = statement.as_call().is_none() && statement.as_op().is_some_and(|(op, _)| computes(op));
            if is_computed && (kind == SliceKind::Full || statement.uses().count() == 1) {
                pending.extend(statement.uses().map(|operand| Node::Value(func, operand)));
            }
        }
    }
}

/// Whether an operation computes its result from its operands, and does not merely look something up in them.
fn computes(op: Op) -> bool {
    let info = op.info();
    let looks_up = info.facts.reads.intersects(Regions::VARIABLE | Regions::LIST) || info.roles.contains(&Role::Index);
    !looks_up && !matches!(op, Op::StrLen | Op::Is)
}
