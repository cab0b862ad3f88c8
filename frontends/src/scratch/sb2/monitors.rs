//! Monitors, which Scratch 2 keeps among the sprites and calls watchers.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::json::{Json, Scalar};
use super::names::{Names, STAGE};
use super::{Target, blocks, scripts};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Monitor<'a> {
    id: String,
    opcode: &'static str,
    params: IndexMap<&'static str, Scalar<'a>>,
    sprite_name: Option<String>,
    visible: bool,
    mode: &'static str,
    /// The place, the size and the slider's range, which both formats name alike.
    #[serde(flatten)]
    measures: IndexMap<&'static str, f64>,
    is_discrete: bool,
}

const MEASURES: [&str; 6] = ["x", "y", "width", "height", "sliderMin", "sliderMax"];

/// The targets must still be in the order of their layers. A monitor of an unknown block or target is left out.
pub fn upgrade<'a>(stage: &Json<'a>, targets: &[Target<'a>], names: &mut Names) -> Vec<Monitor<'a>> {
    // Of two targets with one name the first counts, and of two with a list of one name the last.
    let stage_name = stage["objName"].to_string();
    let mut by_name: FxHashMap<&str, usize> =
        targets.iter().rev().map(|target| (target.name.as_str(), target.layer_order)).collect();
    by_name.insert(&stage_name, STAGE);
    let mut by_list: FxHashMap<&str, usize> = FxHashMap::default();
    for target in targets {
        by_list.extend(target.lists.values().map(|(name, _)| (name.as_str(), target.layer_order)));
    }

    let mut monitors = IndexMap::new();
    for watcher in stage["children"].items().iter().filter(|child| !child.has("objName")) {
        let (selector, argument) = match watcher.has("listName") {
            true => ("contentsOfList:".to_owned(), &watcher["listName"]),
            false => (watcher["cmd"].to_string(), &watcher["param"]),
        };
        let owner = match watcher.has("target") {
            true => by_name.get(watcher["target"].to_string().as_str()),
            false => by_list.get(argument.to_string().as_str()),
        };
        let Some(&owner) = owner else { continue };
        let Some((opcode, slots)) = blocks::find(&selector, &[], owner == STAGE) else { continue };
        // Scratch 3 has no monitor of a block with inputs, which in Scratch 2 only the video's motion has.
        if slots.iter().any(|slot| slot.input_name().is_some()) {
            continue;
        }
        let mut monitor = Monitor {
            id: format!("{owner} {selector}"),
            opcode,
            params: IndexMap::new(),
            sprite_name: (owner != STAGE).then(|| targets[owner].name.clone()),
            visible: watcher["visible"].boolean().unwrap_or(false),
            mode: match watcher["mode"].number() {
                Some(2.0) => "large",
                Some(3.0) => "slider",
                _ => "default",
            },
            measures: MEASURES.into_iter().filter_map(|name| Some((name, watcher[name].number()?))).collect(),
            is_discrete: watcher["isDiscrete"].boolean().unwrap_or(true),
        };
        for (name, (value, id)) in slots.iter().filter_map(|&slot| scripts::field(slot, argument, owner, names)) {
            monitor.id = id.unwrap_or_else(|| format!("{} {value}", monitor.id));
            monitor.params.insert(name, value);
        }
        monitors.insert(monitor.id.clone(), monitor);
    }
    monitors.into_values().collect()
}
