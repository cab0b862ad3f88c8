//! JSON as a tree whose scalars stay as they were written.
//!
//! `serde_json::Value` will not do: Scratch 2 nests arrays as deeply as blocks, and a string may hold half a surrogate
//! pair. serde_json still checks the syntax and reads each scalar.

use std::borrow::Cow;
use std::fmt;

use anyhow::{Result, ensure};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::scratch::sb3::{Loose, MAX_NESTING};

/// A block in a stack is two arrays below the block around it, and a few levels lead to a sprite's scripts.
const MAX_DEPTH: usize = 2 * MAX_NESTING + 8;

/// Text, a number, a boolean or null, as JSON.
pub type Scalar<'a> = Cow<'a, RawValue>;

pub fn scalar(value: impl Serialize) -> Scalar<'static> {
    Cow::Owned(serde_json::value::to_raw_value(&value).expect("a scalar can be written"))
}

/// Indexing gives `Missing` for whatever is not there, since Scratch has a default for nearly everything.
pub enum Json<'a> {
    Missing,
    Scalar(&'a RawValue),
    Array(Vec<Json<'a>>),
    /// Keys and values, alternately.
    Object(Vec<Json<'a>>),
}

impl<'a> Json<'a> {
    pub fn parse(text: &'a str) -> Result<Json<'a>> {
        serde_json::from_str::<IgnoredAny>(text)?;
        let mut enclosing = Vec::new();
        let mut items = Vec::new();
        let mut rest = text;
        while let Some(first) = rest.bytes().next() {
            let mut length = 1;
            match first {
                b'[' | b'{' => {
                    ensure!(enclosing.len() < MAX_DEPTH, "a block is nested deeper than the limit of {MAX_NESTING}");
                    enclosing.push(std::mem::take(&mut items));
                }
                b']' | b'}' => {
                    let mut inner = std::mem::replace(&mut items, enclosing.pop().expect("the brackets match"));
                    inner.shrink_to_fit();
                    items.push(if first == b']' { Json::Array(inner) } else { Json::Object(inner) });
                }
                b',' | b':' | b' ' | b'\t' | b'\n' | b'\r' => {}
                _ => {
                    let raw = <&RawValue>::deserialize(&mut serde_json::Deserializer::from_str(rest))?;
                    length = raw.get().len();
                    items.push(Json::Scalar(raw));
                }
            }
            rest = &rest[length..];
        }
        Ok(items.pop().expect("the text is one value"))
    }

    pub fn has(&self, key: &str) -> bool {
        !matches!(self[key], Json::Missing)
    }

    pub fn is_array(&self) -> bool {
        matches!(self, Json::Array(_))
    }

    pub fn items(&self) -> &[Json<'a>] {
        if let Json::Array(items) = self { items } else { &[] }
    }

    /// A finite number, which may have been saved as text.
    pub fn number(&self) -> Option<f64> {
        let Json::Scalar(raw) = self else { return None };
        raw.get().trim_matches('"').parse().ok().filter(|number: &f64| number.is_finite())
    }

    pub fn boolean(&self) -> Option<bool> {
        let Json::Scalar(raw) = self else { return None };
        raw.get().parse().ok()
    }

    /// An array or an object becomes its text.
    pub fn scalar(&self) -> Scalar<'a> {
        match self {
            Json::Missing => Cow::Borrowed(RawValue::NULL),
            Json::Scalar(raw) => Cow::Borrowed(raw),
            _ => scalar(self.to_string()),
        }
    }

    pub fn scalars(&self) -> Vec<Scalar<'a>> {
        self.items().iter().map(Json::scalar).collect()
    }
}

impl<'a> std::ops::Index<usize> for Json<'a> {
    type Output = Json<'a>;

    fn index(&self, index: usize) -> &Json<'a> {
        self.items().get(index).unwrap_or(&Json::Missing)
    }
}

impl<'a> std::ops::Index<&str> for Json<'a> {
    type Output = Json<'a>;

    fn index(&self, key: &str) -> &Json<'a> {
        let Json::Object(members) = self else { return &Json::Missing };
        let found = members.as_chunks().0.iter().rfind(|[name, _]| name.to_string() == key);
        found.map_or(&Json::Missing, |[_, value]| value)
    }
}

/// JavaScript's conversion to text, except that what is missing is empty. Scratch applies it even to a block that was
/// put in the place of a name.
impl fmt::Display for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Json::Missing => Ok(()),
            Json::Scalar(raw) => {
                f.write_str(&serde_json::from_str::<Loose>(raw.get()).map(|value| value.text()).unwrap_or_default())
            }
            Json::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    f.write_str(if index == 0 { "" } else { "," })?;
                    item.fmt(f)?;
                }
                Ok(())
            }
            Json::Object(_) => f.write_str("[object Object]"),
        }
    }
}
