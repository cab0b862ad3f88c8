//! Writes a bundle.

use std::io::Write;

use anyhow::Result;
use flate2::Compression;
use flate2::write::DeflateEncoder;
use irtool_runtime::Artifact;
use irtool_runtime::artifact::encode;

use super::{CHECKSUM_BYTES, HEADER_BYTES, Index, MAGIC, elf};

pub struct BundleContents {
    /// What messages are to call the program.
    pub name: String,
    pub artifact: Artifact,
    /// That of the program's [lean variant](crate::Runner::allows_lean).
    pub lean: Option<Artifact>,
    /// A file for [`RunOptions::packed_assets`](crate::RunOptions::packed_assets).
    pub assets: Option<Vec<u8>>,
    /// Whether the player runs it without a window.
    pub is_headless: bool,
}

impl BundleContents {
    /// The file that holds this bundle, which is an executable if it is given a player's.
    pub fn to_bytes(&self, player: Option<&[u8]>) -> Result<Vec<u8>> {
        let mut parts = Vec::new();
        let mut add = |bytes: &[u8]| {
            parts.extend_from_slice(bytes);
            (parts.len() - bytes.len()) as u64..parts.len() as u64
        };
        let index = encode(&Index {
            name: self.name.clone(),
            host: self.artifact.image.host.clone(),
            has_memory: self.artifact.image.symbols.memory.max_size > 0,
            is_headless: self.is_headless,
            artifact: add(&deflate(&self.artifact)?),
            lean: self.lean.as_ref().map(deflate).transpose()?.as_deref().map(&mut add),
            assets: self.assets.as_deref().map(&mut add),
        });

        let mut file = player.map(elf::with_headers_last).transpose()?.unwrap_or_default();
        let length = file.len() + HEADER_BYTES + index.len() + parts.len() + CHECKSUM_BYTES;
        file.extend(MAGIC);
        file.extend((length as u64).to_le_bytes());
        file.extend((index.len() as u64).to_le_bytes());
        file.extend(index);
        file.extend(parts);
        file.extend(crc32fast::hash(&file).to_le_bytes());
        Ok(file)
    }
}

fn deflate(artifact: &Artifact) -> Result<Vec<u8>> {
    let bytes = encode(artifact);
    let mut encoder = DeflateEncoder::new((bytes.len() as u64).to_le_bytes().to_vec(), Compression::default());
    encoder.write_all(&bytes)?;
    Ok(encoder.finish()?)
}
