//! Removes declarations from a module. Ids refer to them throughout a module and would all shift, so the edit is made
//! on the JSON form, which refers to them by name.

use irtool_ir::{Module, json};
use rustc_hash::FxHashSet;
use serde_json::Value;

/// The keys under which they stand. What refers to others comes before those.
pub const KINDS: [&str; 5] = ["slots", "externs", "fields", "globals", "records"];

fn document(module: &Module) -> Value {
    serde_json::from_str(&json::write(module)).expect("it has just been written")
}

fn lists<'a>(document: &'a mut Value, kind: &str) -> Vec<&'a mut Vec<Value>> {
    let owners: Vec<&mut Value> = match kind {
        "slots" | "fields" => {
            let owners = document.get_mut(if kind == "slots" { "functions" } else { "records" });
            owners.and_then(Value::as_array_mut).into_iter().flatten().collect()
        }
        _ => vec![document],
    };
    owners.into_iter().filter_map(|owner| owner.get_mut(kind)?.as_array_mut()).collect()
}

fn items<'a>(value: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> {
    value[key].as_array().into_iter().flatten()
}

/// The names of those that no statement has as an operand or a destination.
pub fn unused(module: &Module, kind: &str) -> Vec<String> {
    let mut document = document(module);
    let statements =
        items(&document, "functions").flat_map(|it| items(it, "blocks")).flat_map(|it| items(it, "statements"));
    let mentions = statements.flat_map(|statement| items(statement, "args").chain([&statement["dest"]]));
    let sigil = if kind == "slots" { '$' } else { '@' };
    let used: FxHashSet<String> =
        mentions.filter_map(|it| Some(it.as_str()?.strip_prefix(sigil)?.to_owned())).collect();
    let declared = lists(&mut document, kind).into_iter().flatten().filter_map(|item| item["name"].as_str());
    declared.filter(|&name| !used.contains(name)).map(String::from).collect()
}

/// None if something still needs one of them.
pub fn without(module: &Module, kind: &str, names: &[String]) -> Option<Module> {
    let (mut document, names) = (document(module), names.iter().map(String::as_str).collect::<FxHashSet<_>>());
    for list in lists(&mut document, kind) {
        list.retain(|item| item["name"].as_str().is_none_or(|name| !names.contains(name)));
    }
    json::read(&document.to_string()).ok()
}
