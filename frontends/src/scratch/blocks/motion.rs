//! How a script waits for a glide.

use anyhow::Result;

use super::In::Text;
use super::{Block, Body, Waits};
use crate::scratch::lower::Script;
use crate::scratch::project::{Node, walk};

/// Of the primitives, only `glide to` waits with more than a yield.
pub fn with_waiting_code(block: Block) -> Block {
    if block.opcode == "motion_glideto" { Block { waiting_code: Some(await_glide), ..block } } else { block }
}

/// Scratch evaluates the name again before each step of a glide. The sprite keeps to its first destination, but stops
/// where it is once the name means nothing.
fn await_glide(script: &mut Script<'_, '_>, node: &Node) -> Result<()> {
    let table = script.project().table;
    let is_plain_reporter = |node: &Node| {
        table
            .get(&node.opcode)
            .is_none_or(|block| block.waits == Waits::Never && !matches!(block.body, Body::Control(_)))
    };
    let can_repeat = node.children().all(|input| walk(std::slice::from_ref(input)).all(is_plain_reporter));
    if node.choice("TO").is_some() || !can_repeat {
        script.give_way();
        return Ok(());
    }
    script.call("scratch_hold_glide", &[]);
    script.give_way();
    script.wait_while(|script| {
        let random_state = script.call("scratch_random_state", &[]);
        let name = script.inputs(node, &[Text("TO")])?[0];
        Ok(script.call("scratch_glide_on", &[name, random_state]))
    })
}
