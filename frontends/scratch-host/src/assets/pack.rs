//! Packs the assets that a built project carries.

use std::io::{Cursor, Write};

use anyhow::Result;
use indexmap::IndexSet;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::{Archive, Picture};
use crate::manifest::Manifest;
use crate::render::Files;

/// A zip of the files that a manifest's costumes and sounds are made from, and so without the project's scripts.
pub fn pack(manifest: &Manifest, archive: &mut Archive) -> Result<Vec<u8>> {
    let costumes = manifest.targets.iter().flat_map(|target| &target.costumes).map(|costume| &costume.asset);
    let sounds = manifest.targets.iter().flat_map(|target| &target.sounds).map(|sound| &sound.asset);
    let files_of = |asset| Picture::named(asset).map_or(vec![asset], |picture| picture.files());
    let files: IndexSet<&str> = costumes.chain(sounds).flatten().map(String::as_str).flat_map(files_of).collect();

    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for name in files {
        // A file that cannot be read is missing from a run of the project too.
        if let Ok(Some(bytes)) = archive.read(name) {
            zip.start_file(name, SimpleFileOptions::DEFAULT.compression_method(zip::CompressionMethod::Deflated))?;
            zip.write_all(&bytes)?;
        }
    }
    Ok(zip.finish()?.into_inner())
}

/// The name of the first costume whose file the archive does not have.
pub fn lacking_costume(manifest: &Manifest, mut archive: Option<Archive>) -> Option<&str> {
    let mut costumes = manifest.targets.iter().flat_map(|target| &target.costumes);
    let lacking = costumes.find(|costume| costume.asset.as_ref().is_some_and(|asset| archive.read(asset).is_none()));
    lacking.map(|costume| costume.name.as_str())
}
