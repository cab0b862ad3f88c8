//! Variables and lists. The list blocks that must be fast are in the prelude.

use anyhow::Result;
use irtool_ir::{Arg, Op, Type};
use irtool_runtime::{List as Items, Trap, Value, cast};

use super::In::{self, *};
use super::{Block, Body};
use crate::scratch::lower::{Cares, Script};
use crate::scratch::project::Node;
use crate::scratch::search::find;
use crate::scratch::values::{is_text, number};

const INDEX: In = Any("INDEX", Cares::empty());
const ITEM: In = Any("ITEM", Cares::empty());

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
        Block::typed("data_itemnumoflist", &[List, ITEM], |list: Items<'_>, item: &Value| {
            find(list, item).map_or(0, |at| at as u32 + 1)
        }),
        Block::typed("data_listcontainsitem", &[List, ITEM], |list: Items<'_>, item: &Value| {
            find(list, item).is_some()
        }),
        Block::host("data_listcontents", &[List], |world, a| {
            world.or_fail(with_items(&a[0], contents)).unwrap_or(Value::EMPTY)
        })
        .giving(Type::STR)
        .reading(),
        Block::typed("scratch_is_all", &[INDEX], |index: &Value| is_text(index, "all")),
        Block::host("scratch_read_index", &[INDEX, Num("LENGTH")], |world, a| {
            let length = number(&a[1]);
            let index = match &a[0] {
                word if is_text(word, "last") => length,
                word if length > 0.0 && (is_text(word, "random") || is_text(word, "any")) => {
                    1.0 + (world.random() * length).floor()
                }
                other => number(other),
            };
            (index as i64).saturating_sub(1)
        }),
        Block::new("data_showvariable", &[], Body::Lowered(|script, node, _| show(script, node, true))),
        Block::new("data_showlist", &[], Body::Lowered(|script, node, _| show(script, node, true))),
        Block::new("data_hidevariable", &[], Body::Lowered(|script, node, _| show(script, node, false))),
        Block::new("data_hidelist", &[], Body::Lowered(|script, node, _| show(script, node, false))),
        Block::host("scratch_show_monitor", &[Num("MONITOR"), Bool("VISIBLE")], |world, a| {
            world.show_monitor(number(&a[0]) as usize, a[1].is_true());
        }),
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

fn with_items<R>(list: &Value, work: impl FnOnce(&[Value]) -> R) -> R {
    list.as_list().expect("verified: a list").with(work)
}

fn contents(items: &[Value]) -> Result<Value, Trap> {
    let all_letters = items.iter().all(|item| item.as_str().is_some_and(|units| units.len() == 1));
    cast::join(items, if all_letters { &[] } else { &[b' ' as u16] })
}
