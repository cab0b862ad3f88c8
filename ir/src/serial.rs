//! How serde writes the parts of a [symbol table](crate::Symbols) that cannot derive it. Each module is for `#[serde(with)]`.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub mod bits {
    use bitflags::Flags;

    use super::*;

    pub fn serialize<F: Flags<Bits: Serialize>, S: Serializer>(flags: &F, to: S) -> Result<S::Ok, S::Error> {
        flags.bits().serialize(to)
    }

    pub fn deserialize<'a, F: Flags<Bits: Deserialize<'a>>, D: Deserializer<'a>>(from: D) -> Result<F, D::Error> {
        F::Bits::deserialize(from).map(F::from_bits_truncate)
    }
}

/// The bits of a round number end in zeros. Swapping the bytes makes those leading zeros, which a varint omits.
pub mod double {
    use super::*;

    pub fn serialize<S: Serializer>(bits: &u64, to: S) -> Result<S::Ok, S::Error> {
        bits.swap_bytes().serialize(to)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<u64, D::Error> {
        u64::deserialize(from).map(u64::swap_bytes)
    }
}

/// serde would reserve only 1 MiB, and a list of a million items would then be copied several times as it grew.
pub mod long_list {
    use std::marker::PhantomData;

    use serde::de::{SeqAccess, Visitor};

    use super::*;

    struct Items<T>(PhantomData<T>);

    impl<'a, T: Deserialize<'a>> Visitor<'a> for Items<T> {
        type Value = Vec<T>;

        fn expecting(&self, to: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            to.write_str("a list")
        }

        fn visit_seq<A: SeqAccess<'a>>(self, mut from: A) -> Result<Vec<T>, A::Error> {
            let mut items = Vec::with_capacity(from.size_hint().unwrap_or_default());
            while let Some(item) = from.next_element()? {
                items.push(item);
            }
            Ok(items)
        }
    }

    pub fn deserialize<'a, T: Deserialize<'a>, D: Deserializer<'a>>(from: D) -> Result<Vec<T>, D::Error> {
        from.deserialize_seq(Items(PhantomData))
    }
}

pub mod shared_slice {
    use std::sync::Arc;

    use super::*;

    pub fn serialize<S: Serializer>(bytes: &[u8], to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(bytes)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Arc<[u8]>, D::Error> {
        <&[u8]>::deserialize(from).map(Arc::from)
    }
}

pub mod entities {
    use cranelift_entity::{EntityRef, PrimaryMap};

    use super::*;

    pub fn serialize<K: EntityRef, V: Serialize, S: Serializer>(
        map: &PrimaryMap<K, V>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        to.collect_seq(map.values())
    }

    pub fn deserialize<'a, K, V, D>(from: D) -> Result<PrimaryMap<K, V>, D::Error>
    where
        K: EntityRef,
        V: Deserialize<'a>,
        D: Deserializer<'a>,
    {
        Vec::deserialize(from).map(PrimaryMap::from)
    }
}

/// Locations are many and their names are few, so each name is written once. Execution counts are left out.
pub mod locations {
    use std::sync::Arc;

    use cranelift_entity::PrimaryMap;
    use indexmap::IndexSet;
    use rustc_hash::FxBuildHasher;

    use super::*;
    use crate::{LocId, Location, Site};

    #[derive(Serialize, Deserialize)]
    struct Table<'a> {
        #[serde(borrow)]
        names: Vec<&'a str>,
        rows: Vec<Row>,
    }

    #[derive(Serialize, Deserialize)]
    struct Row {
        function: usize,
        site: RowSite,
        inlined_at: Option<LocId>,
    }

    #[derive(Serialize, Deserialize)]
    enum RowSite {
        Line(u32),
        Label(usize),
    }

    pub fn serialize<S: Serializer>(locations: &PrimaryMap<LocId, Location>, to: S) -> Result<S::Ok, S::Error> {
        let mut names = IndexSet::<&str, FxBuildHasher>::default();
        let mut rows = Vec::new();
        for location in locations.values() {
            let function = names.insert_full(&location.function).0;
            let site = match &location.site {
                &Site::Line(line) => RowSite::Line(line),
                Site::Label(label) => RowSite::Label(names.insert_full(label).0),
            };
            rows.push(Row { function, site, inlined_at: location.inlined_at });
        }
        Table { names: names.into_iter().collect(), rows }.serialize(to)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<PrimaryMap<LocId, Location>, D::Error> {
        let table = Table::deserialize(from)?;
        let names: Vec<Arc<str>> = table.names.into_iter().map(Arc::from).collect();
        let name = |index: usize| names.get(index).cloned().ok_or_else(|| D::Error::custom("a name is missing"));
        let location = |row: Row| {
            let site = match row.site {
                RowSite::Line(line) => Site::Line(line),
                RowSite::Label(label) => Site::Label(name(label)?),
            };
            Ok(Location { function: name(row.function)?, site, inlined_at: row.inlined_at, runs: None })
        };
        table.rows.into_iter().map(location).collect()
    }
}
