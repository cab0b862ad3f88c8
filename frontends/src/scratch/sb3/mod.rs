//! Reads a project: a zip of project.json and the assets, or the same unpacked.

mod assets;
mod json;
mod monitors;
mod names;
mod repair;
mod scalars;
mod scripts;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use irtool_runtime::View;
pub use irtool_scratch_host::assets::Archive;
use irtool_scratch_host::assets::{Folder, PROJECT, ZIP_MAGIC, is_json};
pub use json::Loose;
use json::{Markers, ProjectFile, TargetFile};
use names::{Names, unused_name};
use rustc_hash::FxHashSet;
use scalars::Member;

use super::blocks::Table;
use super::project::{Project, Target};
use super::sb2;
use crate::Source;
use irtool_scratch_host::manifest::{OddMembers, Pose, Rotation};
use irtool_scratch_host::settings::Settings;
use irtool_scratch_host::values::wrap;

/// The deepest that blocks may be nested.
pub const MAX_NESTING: usize = 10_000;

/// How the projects and the sprites of Scratch 1 begin.
const FIRST_MAGICS: [&[u8]; 2] = [b"ScratchV0", b"ObjS\x01Stch"];
const CONVERT: &str = "open it in the Scratch 3 editor, and save it from there as an .sb3 file";
pub const LONE_SPRITE: &str = "this is a lone sprite: upload it into a project in the Scratch editor, and save that";

fn markers(bytes: &[u8]) -> Option<Markers> {
    serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)).ok()
}

pub fn recognises(bytes: &[u8]) -> bool {
    let is_ours = |markers: Markers| markers.targets.or(markers.obj_name).or(markers.is_stage).is_some();
    // A broken project is still ours to complain about.
    let names_a_stage = || bytes.windows(9).any(|word| word == br#""isStage""# || word == br#""objName""#);
    FIRST_MAGICS.iter().chain([&ZIP_MAGIC]).any(|magic| bytes.starts_with(magic))
        || (is_json(bytes) && markers(bytes).map_or_else(names_a_stage, is_ours))
}

/// The costumes and sounds that lie beside an unzipped project.
pub fn loose_assets(source: &Source) -> Vec<PathBuf> {
    let folder = source.path.as_deref().filter(|_| is_json(&source.bytes)).and_then(Path::parent);
    let Some(folder) = folder.map(Folder::new) else { return Vec::new() };
    let text = String::from_utf8_lossy(&source.bytes);
    let text = text.trim_start_matches('\u{feff}');
    let Some(targets) = serde_json::from_str::<ProjectFile<'_>>(text).ok().and_then(|file| file.targets) else {
        return sb2::asset_files(text).into_iter().filter_map(|name| folder.find(&name)).collect();
    };
    let assets = targets.iter().flat_map(|target| target.costumes.iter().chain(&target.sounds));
    assets.flat_map(|asset| asset.file_names()).filter_map(|name| folder.find(&name?)).collect()
}

pub fn read(source: &Source, table: &'static Table) -> Result<Project> {
    ensure!(!source.bytes.starts_with(FIRST_MAGICS[0]), "this is a Scratch 1.4 project: {CONVERT}");
    ensure!(!source.bytes.starts_with(FIRST_MAGICS[1]), LONE_SPRITE);
    let mut archive = Archive::open(source)?;
    let Some(text) = archive.read(PROJECT)? else {
        bail!(if archive.has("sprite.json") {
            LONE_SPRITE
        } else {
            "the zip has no project.json, so it is not a Scratch project"
        });
    };
    let mut warnings = Vec::new();
    let text = decode(text, &mut warnings)?;
    let mut project = read_json(text.trim_start_matches('\u{feff}'), archive, table)?;
    project.warnings.splice(..0, warnings);
    Ok(project)
}

fn read_scratch2(text: &str, archive: Archive, table: &'static Table) -> Result<Project> {
    let upgraded = sb2::upgrade(text, &archive)?;
    let mut project = read_json(&upgraded.json, archive, table)?;
    project.warnings.extend(upgraded.warning);
    Ok(project)
}

fn read_json(text: &str, mut archive: Archive, table: &'static Table) -> Result<Project> {
    let file: ProjectFile<'_> = serde_json::from_str(text).context("project.json is broken")?;
    let Some(files) = file.targets else {
        match markers(text.as_bytes()) {
            Some(Markers { obj_name: Some(_), .. }) => return read_scratch2(text, archive, table),
            Some(Markers { is_stage: Some(_), .. }) => bail!(LONE_SPRITE),
            _ => bail!("project.json has no \"targets\", so it is not a Scratch project"),
        }
    };
    let stage = files.iter().position(|target| target.is_stage.is_true()).context("project.json has no stage")?;

    let mut names = Names::new(&files, stage);
    let mut damage = scripts::Damage::default();
    let (mut targets, mut unpacked) = (Vec::new(), 0);
    for (index, file) in files.iter().enumerate() {
        let target = read_target(file, index, &mut names, (&mut archive, &mut unpacked), table, &mut damage);
        targets.push(target.with_context(|| format!("in sprite {:?}", file.name.text()))?);
    }
    let mut warnings = Vec::new();
    let damaged: Vec<String> = archive.damaged().iter().map(|name| format!("the file {name:?}")).collect();
    warnings.extend(summary(&damaged).map(|which| format!("{which}: the checksum is wrong, so it may be damaged")));
    warnings.extend(damage.warnings());
    let monitors = monitors::read(file.monitors, &targets, stage, &names, &mut warnings);
    rename_twins(&mut targets, stage);
    let mut layers: Vec<usize> = (0..files.len()).collect();
    let order = |index: usize| files[index].layer_order.number().unwrap_or(index as f64);
    layers.sort_by(|&a, &b| order(a).total_cmp(&order(b)));
    let (data, messages) = names.finish();
    let tempo = files[stage].tempo.number().unwrap_or(60.0);
    let settings = Settings::stored_in(files[stage].comments);
    Ok(Project { table, targets, stage, layers, data, messages, monitors, tempo, settings, warnings })
}

/// As in Scratch, bytes that are not UTF-8 become replacement characters.
fn decode(bytes: Vec<u8>, warnings: &mut Vec<String>) -> Result<String> {
    let error = match String::from_utf8(bytes) {
        Ok(text) => return Ok(text),
        Err(error) => error,
    };
    ensure!(is_json(error.as_bytes()), "project.json is not UTF-8 text: {error}");
    let offset = error.utf8_error().valid_up_to();
    warnings.push(format!("project.json, from byte {offset}: bytes that are not UTF-8 are read as U+FFFD"));
    Ok(String::from_utf8_lossy(error.as_bytes()).into_owned())
}

/// Names the first of the places that one warning covers, and counts the rest. None if there are none.
fn summary(places: &[String]) -> Option<String> {
    let (first, rest) = places.split_first()?;
    Some(if rest.is_empty() { first.clone() } else { format!("{first} (and {} more)", rest.len()) })
}

/// Scratch numbers a sprite whose name an earlier one has.
fn rename_twins(targets: &mut [Target], stage: usize) {
    let mut taken = FxHashSet::default();
    for (_, sprite) in targets.iter_mut().enumerate().filter(|&(index, _)| index != stage) {
        sprite.name = unused_name(&sprite.name, |name| taken.contains(name));
        taken.insert(sprite.name.clone());
    }
}

fn read_target(
    file: &TargetFile<'_>,
    index: usize,
    names: &mut Names,
    (archive, unpacked): (&mut Archive, &mut u64),
    table: &Table,
    damage: &mut scripts::Damage,
) -> Result<Target> {
    let costumes = assets::costumes(&file.costumes, archive, unpacked)?;
    ensure!(!costumes.is_empty(), "there is no costume");
    let pose = read_pose(file, costumes.len())?;
    let odd_members = if file.is_stage.is_true() { odd_members(file) } else { OddMembers::new() };
    let (scripts, procedures) = scripts::read(file, index, names, table, damage)?;
    let sounds = file.sounds.iter().map(|sound| assets::sound(sound, archive)).collect();
    Ok(Target { name: file.name.text(), pose, odd_members, costumes, sounds, scripts, procedures })
}

fn read_pose(file: &TargetFile<'_>, costumes: usize) -> Result<Pose> {
    // Scratch does not check the members of the stage that only a sprite should have.
    let number = |member: &Member, name| match file.is_stage.is_true() {
        true => Ok(member.number()),
        false => member.required_number(name),
    };
    let costume = number(&file.current_costume, "currentCostume")?.unwrap_or(0.0);
    Ok(Pose {
        x: number(&file.x, "x")?.unwrap_or(0.0),
        y: number(&file.y, "y")?.unwrap_or(0.0),
        direction: wrap(number(&file.direction, "direction")?.unwrap_or(90.0), -179.0, 180.0),
        size: number(&file.size, "size")?.unwrap_or(100.0),
        visible: file.visible.truth().unwrap_or(true),
        draggable: file.draggable.is_true(),
        costume: (costume as usize).min(costumes - 1),
        rotation: file.rotation_style.text().as_deref().and_then(Rotation::named).unwrap_or(Rotation::AllAround),
        volume: number(&file.volume, "volume")?.unwrap_or(100.0),
    })
}

fn odd_members(stage: &TargetFile<'_>) -> OddMembers {
    let mut odd = OddMembers::new();
    for (name, member) in [("x", &stage.x), ("y", &stage.y), ("size", &stage.size), ("visible", &stage.visible)] {
        let Some(value) = member.as_saved() else { continue };
        let saved = match (value.view(), name) {
            (View::Bool(_), "visible") | (View::Num(_), "x" | "y" | "size") => continue,
            (View::Bool(truth), _) => truth.into(),
            (View::Num(number), _) => number.into(),
            (View::Str(_), _) => value.to_string().into(),
            _ => serde_json::Value::Null,
        };
        odd.insert(name.to_owned(), saved);
    }
    odd
}
