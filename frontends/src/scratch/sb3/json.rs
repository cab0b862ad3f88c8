//! The shape of project.json.

use indexmap::IndexMap;
use irtool_runtime::Value;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde::de::{Deserializer, Error, IgnoredAny, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::scalars::{Member, Name, TextVisitor};
use irtool_scratch_host::values::name_of;

#[derive(Deserialize)]
pub struct ProjectFile<'a> {
    #[serde(borrow)]
    pub targets: Option<Vec<TargetFile<'a>>>,
    /// Read one by one, so that a broken one can be left out.
    #[serde(borrow)]
    pub monitors: Option<&'a RawValue>,
}

/// The members by which the kinds of Scratch's JSON are told apart.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Markers {
    pub targets: Option<IgnoredAny>,
    /// Scratch 2 has it in projects and sprites.
    pub obj_name: Option<IgnoredAny>,
    /// A lone sprite has it at the top.
    pub is_stage: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TargetFile<'a> {
    pub name: Loose,
    #[serde(default)]
    pub is_stage: Member,
    #[serde(default)]
    pub variables: Object<Loose>,
    #[serde(default)]
    pub lists: Object<ListFile>,
    #[serde(default)]
    pub broadcasts: Object<Loose>,
    /// Read one by one, so that an error can name its block.
    #[serde(default, borrow)]
    pub blocks: Object<&'a RawValue>,
    #[serde(default)]
    pub costumes: Vec<AssetFile>,
    #[serde(default)]
    pub sounds: Vec<AssetFile>,
    #[serde(borrow)]
    pub comments: Option<&'a RawValue>,
    #[serde(default)]
    pub tempo: Member,
    #[serde(default)]
    pub current_costume: Member,
    #[serde(default)]
    pub layer_order: Member,
    #[serde(default)]
    pub x: Member,
    #[serde(default)]
    pub y: Member,
    #[serde(default)]
    pub direction: Member,
    #[serde(default)]
    pub size: Member,
    #[serde(default)]
    pub volume: Member,
    #[serde(default)]
    pub visible: Member,
    #[serde(default)]
    pub draggable: Member,
    #[serde(default)]
    pub rotation_style: Member,
}

/// A costume or a sound.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AssetFile {
    pub name: Option<Loose>,
    #[serde(default)]
    pub asset_id: Member,
    #[serde(default)]
    pub md5ext: Member,
    #[serde(default)]
    pub data_format: Member,
    #[serde(default)]
    pub bitmap_resolution: Member,
    #[serde(default)]
    pub rotation_center_x: Member,
    #[serde(default)]
    pub rotation_center_y: Member,
    #[serde(default)]
    pub sample_count: Member,
    #[serde(default)]
    pub rate: Member,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BlockFile {
    pub opcode: Name,
    pub next: Option<Name>,
    #[serde(default)]
    pub inputs: Object<Loose>,
    #[serde(default)]
    pub fields: Object<Loose>,
    #[serde(default)]
    pub shadow: Member,
    #[serde(default)]
    pub top_level: Member,
    pub mutation: Option<Mutation>,
}

/// The lists of arguments are JSON inside strings.
#[derive(Deserialize)]
pub struct Mutation {
    pub proccode: Option<Loose>,
    pub argumentids: Option<Loose>,
    pub argumentnames: Option<Loose>,
    pub argumentdefaults: Option<Loose>,
    pub warp: Option<Loose>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MonitorFile<'a> {
    #[serde(default)]
    pub id: Member,
    pub opcode: Name,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(default)]
    pub sprite_name: Member,
    #[serde(borrow)]
    pub value: Option<&'a RawValue>,
    #[serde(default)]
    pub visible: Member,
    #[serde(default)]
    pub mode: Member,
    #[serde(default)]
    pub x: Member,
    #[serde(default)]
    pub y: Member,
    #[serde(default)]
    pub width: Member,
    #[serde(default)]
    pub height: Member,
    #[serde(default)]
    pub slider_min: Member,
    #[serde(default)]
    pub slider_max: Member,
    #[serde(default)]
    pub is_discrete: Member,
}

impl<'a> MonitorFile<'a> {
    /// Anything but an object holds none.
    pub fn params(&self) -> IndexMap<Name, &'a RawValue> {
        let object = self.params.and_then(|raw| serde_json::from_str::<Object<_>>(raw.get()).ok());
        object.unwrap_or_default().0
    }
}

/// The members of an object in JavaScript's order: array indices ascending, then the rest as written.
pub struct Object<T>(pub IndexMap<Name, T>);

impl<T> Default for Object<T> {
    fn default() -> Self {
        Object(IndexMap::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Object<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut members = Option::<IndexMap<Name, T>>::deserialize(deserializer)?.unwrap_or_default();
        let rank = |key: &str| key.parse::<u32>().ok().filter(|index| index.to_string() == key).unwrap_or(u32::MAX);
        if members.keys().any(|key| rank(key) != u32::MAX) {
            members.sort_by_cached_key(|key, _| rank(key));
        }
        Ok(Object(members))
    }
}

/// A value or an array of them, where the format packs things by position.
///
/// It is read from the raw text because a string may hold half a surrogate pair, which Rust's cannot.
#[derive(Clone)]
pub enum Loose {
    Scalar(Value),
    Array(Vec<Loose>),
}

/// An input is an array of arrays, and nothing in the format is deeper.
const MAX_DEPTH: usize = 4;

impl Loose {
    pub const MISSING: &Loose = &Loose::Scalar(Value::UNIT);

    pub fn items(&self) -> &[Loose] {
        if let Loose::Array(items) = self { items } else { &[] }
    }

    /// An array is no value.
    pub fn value(&self) -> Value {
        if let Loose::Scalar(value) = self { value.clone() } else { Value::UNIT }
    }

    pub fn at(&self, index: usize) -> Value {
        self.items().get(index).map(Loose::value).unwrap_or_default()
    }

    pub fn text(&self) -> String {
        name_of(&self.value())
    }

    pub fn array(items: impl IntoIterator<Item = Value>) -> Loose {
        Loose::Array(items.into_iter().map(Loose::Scalar).collect())
    }

    pub fn item(&self, index: usize) -> &Loose {
        self.items().get(index).unwrap_or(Loose::MISSING)
    }

    /// The id of the block or variable that it links to. None unless it is text that is not empty.
    pub fn id(&self) -> Option<String> {
        let Loose::Scalar(value) = self else { return None };
        value.as_str().is_some_and(|units| !units.is_empty()).then(|| name_of(value))
    }

    fn parse(raw: &str, depth: usize) -> serde_json::Result<Loose> {
        Ok(Loose::Scalar(match raw.as_bytes()[0] {
            b'[' if depth < MAX_DEPTH => {
                let items: Vec<&RawValue> = serde_json::from_str(raw)?;
                return items
                    .iter()
                    .map(|item| Loose::parse(item.get(), depth + 1))
                    .collect::<Result<_, _>>()
                    .map(Loose::Array);
            }
            // No block looks into an object, so all that shows of one is the text that JavaScript makes of it.
            b'{' => "[object Object]".into(),
            b'[' => return Err(Error::custom("expected text, a number or a boolean")),
            b'"' if !raw.contains('\\') => raw[1..raw.len() - 1].into(),
            b'"' => serde_json::Deserializer::from_str(raw).deserialize_bytes(TextVisitor)?,
            b'n' => Value::UNIT,
            b't' | b'f' => (raw == "true").into(),
            _ => raw.parse::<f64>().map_err(Error::custom)?.into(),
        }))
    }
}

impl<'de> Deserialize<'de> for Loose {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Loose::parse(<&RawValue>::deserialize(deserializer)?.get(), 0).map_err(Error::custom)
    }
}

/// A list's name and its saved items, of which there may be millions.
pub struct ListFile {
    pub name: String,
    pub items: Vec<Value>,
}

impl<'de> Deserialize<'de> for ListFile {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        ListFile::parse(<&RawValue>::deserialize(deserializer)?.get()).map_err(Error::custom)
    }
}

impl ListFile {
    fn parse(raw: &str) -> serde_json::Result<ListFile> {
        let Ok((name, Items(items))) = serde_json::from_str::<(Loose, Items)>(raw) else {
            // Scratch also takes an entry that lacks a part, or has more.
            let entry = Loose::parse(raw, 0)?;
            let items = entry.items().get(1).map_or(&[][..], Loose::items).iter().map(Loose::value).collect();
            return Ok(ListFile { name: entry.item(0).text(), items });
        };
        Ok(ListFile { name: name.text(), items })
    }
}

/// Equal items share one string, since a long list is mostly data with few distinct values.
struct Items(Vec<Value>);

impl<'de> Deserialize<'de> for Items {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Items(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Items {
    type Value = Items;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut array: A) -> Result<Items, A::Error> {
        /// A larger table would no longer fit the processor's cache.
        const MAX_SHARED: usize = 4096;
        let mut shared: FxHashMap<&str, Value> = FxHashMap::default();
        while let Some(raw) = array.next_element::<&RawValue>()? {
            let item = match shared.get(raw.get()) {
                Some(known) => known.clone(),
                None => {
                    let item = Loose::parse(raw.get(), 2).map_err(Error::custom)?.value();
                    shared.extend((shared.len() < MAX_SHARED).then(|| (raw.get(), item.clone())));
                    item
                }
            };
            self.0.push(item);
        }
        Ok(self)
    }
}
