//! Variables and lists. The list blocks that must be fast are in the prelude.

use anyhow::Result;
use irtool_ir::{Arg, Op};

use super::In::{self, *};
use super::{Block, Body};
use crate::scratch::lower::{Cares, Script};
use crate::scratch::project::Node;
use irtool_scratch_host::values::is_text;

const INDEX: In = Any("INDEX", Cares::empty());

pub fn all() -> Vec<Block> {
    vec![
        Block::new("data_variable", &[], Body::Lowered(|script, node, _| Ok(script.read(script.variable(node)?)))),
        Block::new(
            "data_setvariableto",
            &[Stored("VALUE")],
            Body::Lowered(|script, node, a| Ok(script.write(script.variable(node)?, a[0]))),
        ),
        Block::new("data_changevariableby", &[Num("VALUE")], Body::Lowered(change)),
        Block::new("data_addtolist", &[List, Stored("ITEM")], Body::Prelude),
        Block::new("data_deleteoflist", &[List, INDEX], Body::Lowered(at_item)),
        Block::new("data_deletealloflist", &[List], Body::Op(Op::ListClear)),
        Block::new("data_insertatlist", &[List, INDEX, Stored("ITEM")], Body::Lowered(at_gap)),
        Block::new("data_replaceitemoflist", &[List, INDEX, Stored("ITEM")], Body::Lowered(at_item)),
        Block::new("data_itemoflist", &[List, INDEX], Body::Lowered(at_item)),
        Block::new("data_lengthoflist", &[List], Body::Prelude),
        Block::new("data_showvariable", &[], Body::Lowered(|script, node, _| show(script, node, true))),
        Block::new("data_showlist", &[], Body::Lowered(|script, node, _| show(script, node, true))),
        Block::new("data_hidevariable", &[], Body::Lowered(|script, node, _| show(script, node, false))),
        Block::new("data_hidelist", &[], Body::Lowered(|script, node, _| show(script, node, false))),
    ]
}

/// A block whose index names an item.
fn at_item(script: &mut Script<'_, '_>, node: &Node, inputs: &[Arg]) -> Result<Arg> {
    Ok(at_index(script, node, inputs, 0.0))
}

/// A block whose index may also name the place after the last item.
fn at_gap(script: &mut Script<'_, '_>, node: &Node, inputs: &[Arg]) -> Result<Arg> {
    Ok(at_index(script, node, inputs, 1.0))
}

/// Calls the block's function in the prelude. A literal "last" becomes the list's length plus `spare`.
fn at_index(script: &mut Script<'_, '_>, node: &Node, inputs: &[Arg], spare: f64) -> Arg {
    let mut inputs = inputs.to_vec();
    if node.literal("INDEX").is_some_and(|index| is_text(index, "last")) {
        let length = script.call("data_lengthoflist", &inputs[..1]);
        inputs[1] = script.b.op(Op::Add, &[length, spare.into()]);
    }
    script.call(&node.opcode, &inputs)
}

fn change(script: &mut Script<'_, '_>, node: &Node, amount: &[Arg]) -> Result<Arg> {
    let variable = script.variable(node)?;
    let old = script.read(variable);
    let old = script.number(old);
    let new = script.b.op(Op::Add, &[old, amount[0]]);
    Ok(script.write(variable, new))
}

/// Only a monitor that was saved with the project can be shown.
fn show(script: &mut Script<'_, '_>, node: &Node, visible: bool) -> Result<Arg> {
    let datum = Some(script.datum(node)?);
    if let Some(index) = script.project().monitors.iter().position(|monitor| monitor.node.datum == datum) {
        script.call("scratch_show_monitor", &[(index as f64).into(), visible.into()]);
    }
    Ok(Arg::Unit)
}
