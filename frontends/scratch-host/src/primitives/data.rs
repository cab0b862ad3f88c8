//! Searching and joining lists, reading an index that is a word, and showing monitors.

use irtool_ir::Type;
use irtool_runtime::{List as Items, Trap, Value, cast};

use super::In::{self, *};
use super::{Cares, Primitive};
use crate::search::find;
use crate::values::{is_text, number};

const INDEX: In = Any("INDEX", Cares::empty());
const ITEM: In = Any("ITEM", Cares::empty());

pub fn all() -> Vec<Primitive> {
    vec![
        Primitive::typed("data_itemnumoflist", &[List, ITEM], |list: Items<'_>, item: &Value| {
            find(list, item).map_or(0, |at| at as u32 + 1)
        }),
        Primitive::typed("data_listcontainsitem", &[List, ITEM], |list: Items<'_>, item: &Value| {
            find(list, item).is_some()
        }),
        Primitive::host("data_listcontents", &[List], |world, a| {
            world.or_fail(with_items(&a[0], contents)).unwrap_or(Value::EMPTY)
        })
        .giving(Type::STR)
        .reading(),
        Primitive::typed("scratch_is_all", &[INDEX], |index: &Value| is_text(index, "all")),
        Primitive::host("scratch_read_index", &[INDEX, Num("LENGTH")], |world, a| {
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
        Primitive::host("scratch_show_monitor", &[Num("MONITOR"), Bool("VISIBLE")], |world, a| {
            world.show_monitor(number(&a[0]) as usize, a[1].is_true());
        }),
    ]
}

fn with_items<R>(list: &Value, work: impl FnOnce(&[Value]) -> R) -> R {
    list.as_list().expect("verified: a list").with(work)
}

fn contents(items: &[Value]) -> Result<Value, Trap> {
    let all_letters = items.iter().all(|item| item.as_str().is_some_and(|units| units.len() == 1));
    cast::join(items, if all_letters { &[] } else { &[b' ' as u16] })
}
