//! The state of a project at the end of a run, as JSON. `testdata/scratch/oracle/README.md` has the format.

use anyhow::Result;
use indexmap::IndexMap;
use irtool_runtime::{Value, View, cast};
use serde::ser::{Error, SerializeMap};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::Reading;
use super::World;
use super::talk::Speech;
use crate::render::Effects;
use crate::values::{surrogate_for, units};

/// A longer list is given as its length, its hash and its first few items.
const LONGEST_LIST: usize = 1000;
const LIST_HEAD: usize = 20;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct State<'a> {
    frames: u64,
    stopped: &'a str,
    log_count: u64,
    log: Vec<LogEntry<'a>>,
    targets: Vec<TargetState<'a>>,
    monitors: Vec<Reading>,
}

#[derive(Serialize)]
struct LogEntry<'a> {
    frame: u64,
    sprite: &'a str,
    kind: Speech,
    text: Text<'a>,
}

#[derive(Serialize)]
struct BubbleState<'a> {
    kind: Speech,
    text: Text<'a>,
}

#[derive(Serialize)]
struct TargetState<'a> {
    name: &'a str,
    clone: bool,
    x: Datum,
    y: Datum,
    direction: Datum,
    size: Datum,
    costume: usize,
    visible: Datum,
    layer: Option<usize>,
    effects: IndexMap<&'a str, Datum>,
    volume: Datum,
    bubble: Option<BubbleState<'a>>,
    variables: IndexMap<&'a str, Datum>,
    lists: IndexMap<&'a str, Datum>,
}

pub(super) fn as_datum<S: Serializer>(value: &Value, serializer: S) -> Result<S::Ok, S::Error> {
    Datum(value.clone()).serialize(serializer)
}

impl World<'_> {
    pub(super) fn state(&mut self, stopped: &str) -> Result<String> {
        let monitors = self.read_monitors()?;
        let log = self.talk.log.iter().map(|entry| LogEntry {
            frame: entry.frame,
            sprite: &self.stage.sprite(entry.sprite).name,
            kind: entry.kind,
            text: Text(&entry.text),
        });
        let targets = self.stage.living().into_iter().map(|id| self.target_state(id)).collect();
        let state = State {
            frames: self.clock.frames,
            stopped,
            log_count: self.talk.log_count,
            log: log.collect(),
            targets,
            monitors,
        };
        Ok(restore_surrogates(&serde_json::to_string_pretty(&state)?) + "\n")
    }

    fn target_state(&self, id: usize) -> TargetState<'_> {
        let (target, sprite) = (&self.stage[id], self.stage.sprite(id));
        let number = |number: f64| Datum(number.into());
        let member = |name: &str, value: Value| {
            Datum(match sprite.odd_members.get(name) {
                None => value,
                Some(serde_json::Value::String(text)) => text.as_str().into(),
                Some(serde_json::Value::Bool(truth)) => (*truth).into(),
                Some(other) => other.as_f64().map(Value::from).unwrap_or_default(),
            })
        };
        let (mut variables, mut lists) = (IndexMap::new(), IndexMap::new());
        for (name, place) in &sprite.data {
            let value = self.read(id, *place);
            if value.as_list().is_some() { &mut lists } else { &mut variables }
                .entry(name.as_str())
                .or_insert(Datum(value));
        }
        let effects = Effects::NAMES.into_iter().zip(target.effects.0).filter(|effect| effect.1 != 0.0);
        TargetState {
            name: &sprite.name,
            clone: id != target.sprite,
            x: member("x", target.pose.x.into()),
            y: member("y", target.pose.y.into()),
            direction: number(target.pose.direction),
            size: member("size", target.pose.size.into()),
            costume: target.pose.costume + 1,
            visible: member("visible", target.pose.visible.into()),
            layer: self.stage.layer(id),
            effects: effects.map(|(name, value)| (name, number(value))).collect(),
            volume: number(target.pose.volume),
            bubble: target.bubble.text.as_ref().map(|text| BubbleState { kind: target.bubble.kind, text: Text(text) }),
            variables,
            lists,
        }
    }
}

/// Spells the half surrogate pairs of names, which are held as stand-ins, as JSON escapes.
fn restore_surrogates(json: &str) -> String {
    let mut restored = String::with_capacity(json.len());
    for letter in json.chars() {
        match surrogate_for(letter) {
            Some(half) => restored += &format!("\\u{half:04x}"),
            None => restored.push(letter),
        }
    }
    restored
}

fn raw<S: Serializer>(json: String, serializer: S) -> Result<S::Ok, S::Error> {
    RawValue::from_string(json).map_err(Error::custom)?.serialize(serializer)
}

/// Text that may hold half a surrogate pair, which JSON can spell and a Rust string cannot.
struct Text<'a>(&'a Value);

impl Serialize for Text<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let Ok(text) = String::from_utf16(units(self.0))
            && text.chars().all(|letter| surrogate_for(letter).is_none())
        {
            return serializer.serialize_str(&text);
        }
        raw(
            format!("\"{}\"", units(self.0).iter().map(|unit| format!("\\u{unit:04x}")).collect::<String>()),
            serializer,
        )
    }
}

/// Text that is exactly how a number prints counts as that number, since a compiler may hold it either way.
fn normalised(value: &Value) -> Value {
    let number = cast::to_num(value);
    let spells_it = number.is_finite() && value.as_str() == cast::to_str(number.into()).as_str();
    if spells_it { number.into() } else { value.clone() }
}

struct Datum(Value);

impl Serialize for Datum {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let value = normalised(&self.0);
        let data = |items: &[Value]| items.iter().cloned().map(Datum).collect::<Vec<_>>();
        match value.view() {
            View::Unit | View::Record(_) => serializer.serialize_none(),
            View::Bool(truth) => serializer.serialize_bool(truth),
            View::Str(_) => Text(&value).serialize(serializer),
            View::Num(number) if number == 0.0 && number.is_sign_negative() => {
                serializer.collect_map([("number", "-0")])
            }
            View::Num(number) if !number.is_finite() => serializer.collect_map([("number", value.to_string())]),
            View::Num(_) | View::Int(_) => raw(value.to_string(), serializer),
            View::List(list) => list.with(|items| {
                if items.len() <= LONGEST_LIST {
                    return data(items).serialize(serializer);
                }
                let mut map = serializer.serialize_map(None)?;
                map.serialize_entry("length", &items.len())?;
                map.serialize_entry("hash", &format!("{:08x}", hash(items)))?;
                map.serialize_entry("head", &data(&items[..LIST_HEAD]))?;
                map.end()
            }),
        }
    }
}

/// 32-bit FNV-1a, over a tag and the little-endian bytes of each item.
fn hash(items: &[Value]) -> u32 {
    let bytes = items.iter().flat_map(|item| match normalised(item).view() {
        View::Num(number) => [&[0], &if number.is_nan() { f64::NAN } else { number }.to_le_bytes()[..]].concat(),
        View::Str(units) => [1]
            .into_iter()
            .chain((units.len() as u32).to_le_bytes())
            .chain(units.iter().flat_map(|unit| unit.to_le_bytes()))
            .collect(),
        View::Bool(truth) => vec![2 + u8::from(truth)],
        _ => vec![4],
    });
    bytes.fold(0x811c_9dc5, |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}
