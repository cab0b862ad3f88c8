//! Reads a project: a zip of project.json and the assets, or the same unpacked.

mod archive;
mod assets;
mod json;
mod names;
mod scripts;

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
pub use archive::Archive;
use archive::{PROJECT, ZIP_MAGIC, is_json};
pub use json::Loose;
use json::{Markers, MonitorFile, ProjectFile, TargetFile};
use names::{Kind, Names, unused_name};
use rustc_hash::FxHashSet;

use super::blocks::Table;
use super::manifest::{Pose, Rotation};
use super::project::{Input, Monitor, Node, Project, Target};
use super::sb2;
use super::values::wrap;
use crate::Source;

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
    let Some(path) = source.path.as_ref().filter(|_| is_json(&source.bytes)) else { return Vec::new() };
    let text = source.text().unwrap_or_default().trim_start_matches('\u{feff}');
    let Some(targets) = serde_json::from_str::<ProjectFile<'_>>(text).ok().and_then(|file| file.targets) else {
        return sb2::asset_files(text).into_iter().map(|name| path.with_file_name(name)).collect();
    };
    let assets = targets.iter().flat_map(|target| target.costumes.iter().chain(&target.sounds));
    assets.map(|asset| path.with_file_name(asset.path())).collect()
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
    let text = String::from_utf8(text).context("project.json is not UTF-8 text")?;
    read_json(text.trim_start_matches('\u{feff}'), archive, table)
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
    let stage = files.iter().position(|target| target.is_stage).context("project.json has no stage")?;

    let mut names = Names::new(&files, stage);
    let (mut targets, mut unpacked) = (Vec::new(), 0);
    for (index, file) in files.iter().enumerate() {
        let target = read_target(file, index, &mut names, (&mut archive, &mut unpacked), table);
        targets.push(target.with_context(|| format!("in sprite {:?}", file.name.text()))?);
    }
    let monitors =
        file.monitors.iter().flatten().map(|monitor| read_monitor(monitor, &targets, stage, &names)).collect();
    rename_twins(&mut targets, stage);
    let mut layers: Vec<usize> = (0..files.len()).collect();
    let order = |index: usize| files[index].layer_order.unwrap_or(index as f64);
    layers.sort_by(|&a, &b| order(a).total_cmp(&order(b)));
    let (data, messages) = names.finish();
    let tempo = files[stage].tempo.unwrap_or(60.0);
    Ok(Project { table, targets, stage, layers, data, messages, monitors, tempo, warnings: Vec::new() })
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
) -> Result<Target> {
    let costumes = assets::costumes(&file.costumes, archive, unpacked)?;
    ensure!(!costumes.is_empty(), "there is no costume");
    let pose = Pose {
        x: file.x.unwrap_or(0.0),
        y: file.y.unwrap_or(0.0),
        direction: wrap(file.direction.unwrap_or(90.0), -179.0, 180.0),
        size: file.size.unwrap_or(100.0),
        visible: file.visible.unwrap_or(true),
        draggable: file.draggable.unwrap_or(false),
        costume: (file.current_costume.unwrap_or(0.0) as usize).min(costumes.len() - 1),
        rotation: file.rotation_style.as_deref().and_then(Rotation::named).unwrap_or(Rotation::AllAround),
        volume: file.volume.unwrap_or(100.0),
    };
    let (scripts, procedures) = scripts::read(&file.blocks, index, names, table)?;
    let sounds = file.sounds.iter().map(|sound| assets::sound(sound, archive)).collect();
    Ok(Target { name: file.name.text(), pose, costumes, sounds, scripts, procedures })
}

fn read_monitor(file: &MonitorFile, targets: &[Target], stage: usize, names: &Names) -> Monitor {
    let owner = targets.iter().position(|target| Some(&target.name) == file.sprite_name.as_ref());
    // A monitor that names no sprite runs on the one that the editor would show.
    let target = owner.unwrap_or(if targets.len() > 1 { 1 } else { stage });
    let mut params: serde_json::Map<_, _> =
        file.params.0.iter().map(|(key, value)| (key.clone(), value.text().into())).collect();
    let mut node = Node { id: file.id.clone(), opcode: file.opcode.clone(), ..Node::default() };
    for (key, value) in &file.params.0 {
        match Kind::of_field(key) {
            Some(kind) => node.datum = names.find(target, kind, &file.id, &value.text()),
            None => node.inputs.push((key.clone(), Input::Literal(value.value()))),
        }
    }
    if let Some(list) = node.datum.filter(|_| params.contains_key("LIST")) {
        params["LIST"] = names.name(Kind::List, list).into();
    }
    let shows_zero = file.value.as_ref().is_some_and(|value| value.get() == "0");
    Monitor { node, target, shows_zero, sprite: file.sprite_name.clone(), params, visible: file.visible }
}
