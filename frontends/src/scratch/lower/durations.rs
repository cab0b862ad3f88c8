//! Decides where code without screen refresh needs a checkpoint, at which it can be cut off.
//!
//! Each stack gets an upper bound on the work that it can do between two checkpoints. A loop needs a checkpoint unless
//! its count is a literal that keeps it within [`BRIEF`]. A call needs one if its custom block is recursive, or does
//! more work than that.

use crate::scratch::blocks::{Body, Table};
use crate::scratch::project::{Node, Procedure, walk};
use irtool_scratch_host::Primitive;
use irtool_scratch_host::values::number;

/// The most blocks that may run without a checkpoint. It is small because one block may search a long text or list, and
/// because a deep recursion does so much at each level as it returns.
const BRIEF: f64 = 2048.0;
/// The number of blocks that one counts as if the host runs it, since it may draw or sense.
const HOST_BLOCK: f64 = 8.0;

#[derive(Clone, Copy, Default)]
struct Duration {
    /// The most work that a call does if it meets no checkpoint.
    work: f64,
    /// Whether each call needs a checkpoint.
    is_long: bool,
    /// Whether there is a checkpoint in it or in its callees, when it runs without screen refresh.
    has_checkpoint: bool,
}

/// The durations of one target's custom blocks.
pub struct Durations {
    table: &'static Table,
    procedures: Vec<Duration>,
}

/// The work of a loop whose iterations each do so much, or None if the loop is not sure to be brief.
fn brief_work(node: &Node, iteration: f64) -> Option<f64> {
    let times = node.literal("TIMES").filter(|_| node.opcode == "control_repeat")?;
    Some(number(times).round().max(1.0) * iteration).filter(|&work| work <= BRIEF)
}

impl Durations {
    pub fn new(table: &'static Table, procedures: usize) -> Durations {
        Durations { table, procedures: vec![Duration::default(); procedures] }
    }

    /// Measures one strongly connected component of the call graph. Its callees must have been measured.
    pub fn measure(&mut self, procedures: &[Procedure], members: &[usize], is_recursive: bool) {
        for &member in members {
            let body = &procedures[member].body;
            let work = self.work(body);
            let is_long = is_recursive || work > BRIEF;
            let has_own = walk(body).any(|node| self.may_be_loop(node) && !self.is_brief_loop(node));
            self.procedures[member] = Duration {
                work: if is_long { 0.0 } else { work },
                is_long,
                has_checkpoint: is_long || has_own || self.may_be_cut_off(body),
            };
        }
    }

    pub fn is_brief_loop(&self, node: &Node) -> bool {
        brief_work(node, self.work_of_one_pass(node)).is_some()
    }

    pub fn is_brief_call(&self, procedure: usize) -> bool {
        !self.procedures[procedure].is_long
    }

    /// Whether a stack calls a custom block that may have a checkpoint.
    pub fn may_be_cut_off(&self, stack: &[Node]) -> bool {
        walk(stack).filter_map(|node| node.callee).any(|callee| self.procedures[callee].has_checkpoint)
    }

    /// An extension may add loops of its own, so the blocks that are not loops are the ones that are listed.
    fn may_be_loop(&self, node: &Node) -> bool {
        let is_control = self.table.get(&node.opcode).is_some_and(|block| matches!(block.body, Body::Control(_)));
        let others = ["control_if", "control_if_else", "control_stop", "control_wait_until", "procedures_call"];
        is_control && !others.contains(&node.opcode.as_str())
    }

    fn work(&self, stack: &[Node]) -> f64 {
        let work_of = |node| {
            let once = self.work_of_one_pass(node);
            brief_work(node, once).unwrap_or(once)
        };
        stack.iter().map(work_of).sum()
    }

    /// The work of a block and of its inputs, with each of its stacks counted once.
    fn work_of_one_pass(&self, node: &Node) -> f64 {
        let own = match (node.callee, self.table.get(&node.opcode)) {
            (Some(callee), _) => 1.0 + self.procedures[callee].work,
            (None, Some(block)) if block.primitive().is_some_and(Primitive::is_action) => HOST_BLOCK,
            (None, _) => 1.0,
        };
        own + node.inputs.iter().map(|(_, input)| self.work(input.blocks())).sum::<f64>()
    }
}
