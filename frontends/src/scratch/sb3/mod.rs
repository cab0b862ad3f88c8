//! Reads an .sb3 file: a zip of project.json and the costumes' pictures.

mod costumes;
mod json;
mod names;
mod scripts;

use std::io::{Cursor, Read};

use anyhow::{Context, Result, anyhow, bail, ensure};
use json::{MonitorFile, ProjectFile, TargetFile};
use names::{Kind, Names, unused_name};
use rustc_hash::FxHashSet;
use zip::ZipArchive;

use super::manifest::{Pose, Rotation};
use super::project::{Input, Monitor, Node, Project, Target};
use super::values::wrap;

pub const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
const PROJECT: &str = "project.json";
/// The deepest that blocks may be nested.
pub const MAX_NESTING: usize = 10_000;
/// The most bytes that one file in the zip may unpack to.
const MAX_FILE: u64 = 512 << 20;

struct Archive<'a> {
    zip: ZipArchive<Cursor<&'a [u8]>>,
    /// Empty, unless the project was zipped with the folder around it.
    folder: String,
}

impl Archive<'_> {
    fn open(bytes: &[u8]) -> Result<Archive<'_>> {
        let zip = ZipArchive::new(Cursor::new(bytes))
            .map_err(|error| anyhow!("a Scratch 3 project is a zip file, and this is not a whole one ({error})"))?;
        let folders = zip.file_names().filter_map(|name| Some(name.ok()?.strip_suffix(PROJECT)?.to_owned()));
        let folder = folders.filter(|folder| folder.is_empty() || folder.ends_with('/')).min_by_key(String::len);
        Ok(Archive { zip, folder: folder.unwrap_or_default() })
    }

    /// None if there is no such file.
    fn read(&mut self, name: &str) -> Result<Option<Vec<u8>>> {
        let Some(index) = self.zip.index_for_name(&format!("{}{name}", self.folder)) else { return Ok(None) };
        let mut bytes = Vec::new();
        let unpacked = self
            .zip
            .by_index(index)
            .map_err(Into::into)
            .and_then(|file| file.take(MAX_FILE + 1).read_to_end(&mut bytes));
        unpacked.with_context(|| format!("cannot unpack {name:?}"))?;
        ensure!(bytes.len() as u64 <= MAX_FILE, "{name:?} unpacks to more than the limit of {} MiB", MAX_FILE >> 20);
        Ok(Some(bytes))
    }
}

pub fn read(bytes: &[u8]) -> Result<Project> {
    let mut archive = Archive::open(bytes)?;
    let text = archive.read(PROJECT)?.context("the zip has no project.json, so it is not a Scratch project")?;
    let text = String::from_utf8(text).context("project.json is not UTF-8 text")?;
    let file: ProjectFile<'_> =
        serde_json::from_str(text.trim_start_matches('\u{feff}')).context("project.json is broken")?;
    let Some(files) = file.targets else {
        bail!(
            "project.json has no \"targets\": if this is a Scratch 2 project, open it in Scratch 3 and save it again"
        );
    };
    let stage = files.iter().position(|target| target.is_stage).context("project.json has no stage")?;

    let mut names = Names::new(&files, stage);
    let mut targets = Vec::new();
    for (index, file) in files.iter().enumerate() {
        let target = read_target(file, index, &mut names, &mut archive);
        targets.push(target.with_context(|| format!("in sprite {:?}", file.name.text()))?);
    }
    let monitors = file.monitors.iter().map(|monitor| read_monitor(monitor, &targets, stage, &names)).collect();
    rename_twins(&mut targets, stage);
    let mut layers: Vec<usize> = (0..files.len()).collect();
    let order = |index: usize| files[index].layer_order.unwrap_or(index as f64);
    layers.sort_by(|&a, &b| order(a).total_cmp(&order(b)));
    let (data, messages) = names.finish();
    Ok(Project { targets, stage, layers, data, messages, monitors })
}

/// Scratch numbers a sprite whose name an earlier one has.
fn rename_twins(targets: &mut [Target], stage: usize) {
    let mut taken = FxHashSet::default();
    for (_, sprite) in targets.iter_mut().enumerate().filter(|&(index, _)| index != stage) {
        sprite.name = unused_name(&sprite.name, |name| taken.contains(name));
        taken.insert(sprite.name.clone());
    }
}

fn read_target(file: &TargetFile<'_>, index: usize, names: &mut Names, archive: &mut Archive<'_>) -> Result<Target> {
    let costumes = costumes::read(&file.costumes, archive)?;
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
    let (scripts, procedures) = scripts::read(&file.blocks, index, names)?;
    Ok(Target { name: file.name.text(), pose, costumes, scripts, procedures })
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
    Monitor { node, target, sprite: file.sprite_name.clone(), params, visible: file.visible }
}
