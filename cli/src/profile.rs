//! Reads and writes the profile files of profile-guided optimisation. `docs/passes.md` describes the format.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use irtool_frontends::Source;
use irtool_passes::Profile;
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

#[derive(Deserialize)]
struct Header {
    irtool_profile: u32,
}

#[derive(Serialize, Deserialize)]
struct File {
    irtool_profile: u32,
    program: String,
    counts: BTreeMap<String, BTreeMap<String, Vec<u64>>>,
}

/// Tells one program's file from another's.
pub fn fingerprint(program: &Source) -> String {
    format!("{} bytes, CRC-32 {:08x}", program.bytes.len(), crc32fast::hash(&program.bytes))
}

pub fn write(profile: Profile, fingerprint: String) -> Vec<u8> {
    let file = File { irtool_profile: VERSION, program: fingerprint, counts: profile.0 };
    (serde_json::to_string_pretty(&file).expect("the keys are text") + "\n").into()
}

/// Refuses the profile of any other program.
pub fn read(file: &Source, program: &Source) -> Result<Profile> {
    let text = file.text()?.trim_start_matches('\u{feff}');
    let Header { irtool_profile: version } = serde_json::from_str(text).context("this is not a profile")?;
    ensure!(version == VERSION, "this is a profile of version {version}, and this irtool reads version {VERSION}");
    let file: File = serde_json::from_str(text).context("the profile is damaged")?;
    ensure!(
        file.program == fingerprint(program),
        "this is the profile of another program than {}, or of an earlier state of it: make a new one with --profile-out",
        program.name
    );
    Ok(Profile(file.counts))
}
