//! Follows values back to what they are computed from, across calls and through variables.

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use irtool_ir::analysis::{Analyses, FlowKind, Node, ValueFlow};
use irtool_ir::{Bodies, FuncId, Module, Op, Regions, Role};
use rustc_hash::FxHashSet;

pub type Slice = FxHashSet<Node>;

/// How far a slice goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// To what alone decides a value, without a detour through memory.
    Directly,
    /// The same, through globals and fields too.
    Solely,
    /// To all that has a part in it.
    Partly,
}

/// Makes backward slices of the source module.
pub struct Flows {
    graph: Rc<ValueFlow>,
    params: SecondaryMap<FuncId, Vec<Node>>,
}

impl Flows {
    pub fn new(module: &Module, analyses: &mut Analyses) -> Flows {
        let mut params = SecondaryMap::new();
        for function in module.bodies.iter() {
            params[function.id] = function.params().iter().map(|&param| Node::Value(function.id, param)).collect();
        }
        Flows { graph: analyses.of_module(module), params }
    }

    /// The nodes of a function's parameters, in order.
    pub fn params(&self, function: FuncId) -> &[Node] {
        &self.params[function]
    }

    /// Adds a node to a slice, with the nodes that it depends on. A slice ends at an item of a list or of a string.
    pub fn extend(&self, slice: &mut Slice, start: Node, reach: Reach, bodies: &Bodies) {
        let mut pending = vec![start];
        while let Some(node) = pending.pop() {
            if matches!(node, Node::Const(_) | Node::Items(_) | Node::Outside) || !slice.insert(node) {
                continue;
            }
            // The operands of a statement, copied or not, are dealt with below.
            let is_followed = |kind| kind != FlowKind::Copy && (kind != FlowKind::Load || reach != Reach::Directly);
            pending.extend(self.graph.incoming(node).filter(|edge| is_followed(edge.kind)).map(|edge| edge.from));

            let Node::Value(func, value) = node else { continue };
            let Some(statement) = bodies[func].definition(value).map(|id| &bodies[func][id]) else { continue };
            let is_computed = statement.as_call().is_none() && statement.as_op().is_some_and(|(op, _)| computes(op));
            if is_computed && (reach == Reach::Partly || statement.uses().count() == 1) {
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
