//! The text, numbers and booleans of project.json, read as leniently as JavaScript reads them.

use std::borrow::Borrow;
use std::ops::Deref;

use anyhow::{Result, bail};
use irtool_runtime::{Value, View};
use serde::Deserialize;
use serde::de::{Deserializer, Error, Visitor};
use serde_json::value::RawValue;

use super::json::Loose;
use irtool_scratch_host::values::{name_of, numeric, truth};

/// A string that names something. It may hold half a surrogate pair: see [`name_of`].
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Name(pub String);

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Name {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_bytes(NameVisitor)
    }
}

struct NameVisitor;

impl Visitor<'_> for NameVisitor {
    type Value = Name;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<Name, E> {
        Ok(Name(match std::str::from_utf8(bytes) {
            Ok(text) if !bytes.contains(&BACKSPACE) => text.to_owned(),
            _ => name_of(&text_of(bytes)),
        }))
    }
}

/// Scratch drops backspaces when it loads a project.
const BACKSPACE: u8 = 8;

pub struct TextVisitor;

impl Visitor<'_> for TextVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<Value, E> {
        Ok(text_of(bytes))
    }
}

/// serde_json gives WTF-8: UTF-8, but for lone surrogates as three bytes each.
fn text_of(bytes: &[u8]) -> Value {
    let mut units = Vec::with_capacity(bytes.len());
    let mut surrogate: Vec<u16> = Vec::new();
    for chunk in bytes.utf8_chunks() {
        units.extend(chunk.valid().encode_utf16().filter(|&unit| unit != u16::from(BACKSPACE)));
        surrogate.extend(chunk.invalid().iter().map(|&byte| u16::from(byte & 0x3f)));
        if let [_, middle, last] = surrogate[..] {
            units.push(0xd000 | middle << 6 | last);
            surrogate.clear();
        }
    }
    units.as_slice().into()
}

/// A member that should hold a number or a boolean, but may hold anything or be absent.
#[derive(Default)]
pub struct Member(Option<Value>);

impl<'de> Deserialize<'de> for Member {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let loose = serde_json::from_str::<Loose>(<&RawValue>::deserialize(deserializer)?.get());
        Ok(Member(Some(loose.map(|loose| loose.value()).unwrap_or_default())))
    }
}

impl Member {
    /// None if the member is absent. JSON's null is `unit`.
    pub fn as_saved(&self) -> Option<&Value> {
        self.0.as_ref()
    }

    fn unless_null(&self) -> Option<&Value> {
        self.as_saved().filter(|value| !matches!(value.view(), View::Unit))
    }

    /// A finite number, or text that spells one. None for anything else.
    pub fn number(&self) -> Option<f64> {
        self.unless_null().and_then(numeric).filter(|number| number.is_finite())
    }

    /// As [`Member::number`], for a member that Scratch insists on: only null may stand in for a number.
    pub fn required_number(&self, name: &str) -> Result<Option<f64>> {
        match (self.number(), self.unless_null()) {
            (None, Some(value)) => bail!("its {name} is {:?}, which is not a finite number", value.to_string()),
            (number, _) => Ok(number),
        }
    }

    /// None if the member is absent or null.
    pub fn truth(&self) -> Option<bool> {
        self.unless_null().map(truth)
    }

    pub fn is_true(&self) -> bool {
        self.truth() == Some(true)
    }

    /// None unless the member is a string.
    pub fn text(&self) -> Option<String> {
        self.as_saved().filter(|value| value.as_str().is_some()).map(name_of)
    }
}
