//! Monitors. Scratch checks nothing about them when it opens a project, so any member may be odd.

use irtool_runtime::Value;
use irtool_scratch_host::manifest::{Layout, Style};
use serde_json::value::RawValue;

use super::json::{Loose, MonitorFile};
use super::names::{Kind, Names};
use super::scalars::Member;
use crate::scratch::project::{Input, Monitor, Node, Target};
use irtool_scratch_host::values::name_of;

pub fn read(
    file: Option<&RawValue>,
    targets: &[Target],
    stage: usize,
    names: &Names,
    warnings: &mut Vec<String>,
) -> Vec<Monitor> {
    let entries: Vec<&RawValue> = file.and_then(|file| serde_json::from_str(file.get()).ok()).unwrap_or_default();
    let mut monitors = Vec::new();
    let mut broken = Vec::new();
    for (number, entry) in (1..).zip(entries) {
        match serde_json::from_str(entry.get()) {
            Ok(file) => monitors.push(monitor(&file, targets, stage, names)),
            Err(_) => broken.push(format!("monitor {number}")),
        }
    }
    warnings.extend(super::summary(&broken).map(|which| format!("{which}: a monitor that has no opcode is left out")));
    monitors
}

fn value_of(raw: &RawValue) -> Value {
    serde_json::from_str::<Loose>(raw.get()).map(|loose| loose.value()).unwrap_or_default()
}

fn monitor(file: &MonitorFile<'_>, targets: &[Target], stage: usize, names: &Names) -> Monitor {
    let id = file.id.as_saved().map(name_of).unwrap_or_default();
    let sprite = file.sprite_name.text();
    let owner = targets.iter().position(|target| Some(&target.name) == sprite.as_ref());
    // A monitor that names no sprite runs on the one that the editor would show.
    let target = owner.unwrap_or(if targets.len() > 1 { 1 } else { stage });

    let mut node = Node { id, opcode: file.opcode.to_string(), ..Node::default() };
    let mut params = serde_json::Map::new();
    for (key, raw) in file.params() {
        let value = value_of(raw);
        // The host section must parse again, so it takes no array or object, which might nest too deeply.
        let plain = serde_json::from_str(raw.get()).ok().filter(|_| !raw.get().starts_with(['"', '[', '{']));
        params.insert(key.to_string(), plain.unwrap_or_else(|| name_of(&value).into()));
        match Kind::of_field(&key) {
            Some(kind) => node.datum = names.find(target, kind, &node.id, &name_of(&value)),
            None => node.inputs.push((key.to_string(), Input::Literal(value))),
        }
    }
    if let Some(list) = node.datum.filter(|_| params.contains_key("LIST")) {
        params["LIST"] = names.name(Kind::List, list).into();
    }
    let shows_zero = file.value.is_some_and(|value| value.get() == "0");
    // A list's saved items may be many, and are never shown.
    let saved = file.value.filter(|value| !value.get().starts_with('[')).map(value_of).unwrap_or_default();
    Monitor { node, target, shows_zero, saved, sprite, params, visible: file.visible.is_true(), layout: layout(file) }
}

fn layout(file: &MonitorFile<'_>) -> Layout {
    let number = |member: &Member| member.number().filter(|number| number.is_finite());
    let side = |member, default| number(member).filter(|&side| side > 0.0).unwrap_or(default);
    let style = match (file.opcode.to_string().as_str(), file.mode.text().as_deref()) {
        ("data_listcontents", _) => {
            Style::List { size: [side(&file.width, Style::LIST_SIZE[0]), side(&file.height, Style::LIST_SIZE[1])] }
        }
        ("data_variable", Some("slider")) => Style::Slider {
            min: number(&file.slider_min).unwrap_or(0.0),
            max: number(&file.slider_max).unwrap_or(100.0),
            is_discrete: file.is_discrete.as_saved().is_none() || file.is_discrete.is_true(),
        },
        (_, Some("large")) => Style::Large,
        _ => Style::Normal,
    };
    Layout { corner: number(&file.x).zip(number(&file.y)).map(Into::into), style }
}
