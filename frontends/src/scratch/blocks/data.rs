//! Variables and lists. The list blocks that must be fast are in the prelude.

use anyhow::Result;
use irtool_ir::{Arg, Op, Type};
use irtool_runtime::{Trap, Value, cast};

use super::In::{self, *};
use super::{Block, Body};
use crate::scratch::lower::{Cares, Script};
use crate::scratch::project::Node;
use crate::scratch::values::{find, is_text, number};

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
        Block::new("data_deleteoflist", &[List, INDEX], Body::Prelude),
        Block::new("data_deletealloflist", &[List], Body::Op(Op::ListClear)),
        Block::new("data_insertatlist", &[List, INDEX, Stored("ITEM")], Body::Prelude),
        Block::new("data_replaceitemoflist", &[List, INDEX, Stored("ITEM")], Body::Prelude),
        Block::new("data_itemoflist", &[List, INDEX], Body::Prelude),
        Block::new("data_lengthoflist", &[List], Body::Prelude),
        Block::function("data_itemnumoflist", &[List, ITEM], Type::NATURAL, |a| {
            search(&a[0], &a[1]).map_or(0.0, |at| at as f64 + 1.0).into()
        })
        .reading(),
        Block::typed("data_listcontainsitem", &[List, ITEM], |list: &Value, item: &Value| search(list, item).is_some())
            .reading(),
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

fn search(list: &Value, wanted: &Value) -> Option<usize> {
    with_items(list, |items| find(items, wanted))
}

fn contents(items: &[Value]) -> Result<Value, Trap> {
    let all_letters = items.iter().all(|item| item.as_str().is_some_and(|units| units.len() == 1));
    cast::join(items, if all_letters { &[] } else { &[b' ' as u16] })
}
