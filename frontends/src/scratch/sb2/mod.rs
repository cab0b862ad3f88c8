//! Upgrades a Scratch 2 project to Scratch 3, with the results that the official VM gets when it opens one.
//!
//! [`upgrade`] writes the project.json of an .sb3, which `sb3` then reads like any other. So both formats share the
//! binding of names, the limits and the errors. A costume that needs converting gets an asset name that says how, and
//! [`Picture`] converts it whenever the archive is asked for that name.

mod assets;
mod blocks;
mod json;
mod monitors;
mod names;
mod scripts;

use anyhow::{Context, Result, ensure};
use assets::{Costume, Sound};
use indexmap::IndexMap;
use irtool_runtime::on_large_stack;
use irtool_scratch_host::assets::Picture;
use json::{Json, Scalar};
use monitors::Monitor;
use names::{Kind, Names, STAGE};
use scripts::{Block, Skipped};
use serde::Serialize;

use super::sb3::{Archive, LONE_SPRITE};

pub struct Upgraded {
    /// The project.json of an .sb3.
    pub json: String,
    /// Names the blocks that were left out, if any were.
    pub warning: Option<String>,
}

#[derive(Serialize)]
struct Project<'a> {
    targets: Vec<Target<'a>>,
    monitors: Vec<Monitor<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Target<'a> {
    name: String,
    is_stage: bool,
    /// The name and the value, by id.
    variables: IndexMap<String, (String, Scalar<'a>)>,
    /// The name and the items, by id.
    lists: IndexMap<String, (String, Vec<Scalar<'a>>)>,
    broadcasts: IndexMap<String, String>,
    blocks: IndexMap<String, Block<'a>>,
    costumes: Vec<Costume>,
    sounds: Vec<Sound>,
    layer_order: usize,
    current_costume: f64,
    x: f64,
    y: f64,
    direction: f64,
    size: f64,
    visible: bool,
    draggable: bool,
    rotation_style: &'static str,
    tempo: f64,
}

/// It recurses as deeply as the blocks are nested, and so needs the large stack.
pub fn upgrade(text: &str, archive: &Archive) -> Result<Upgraded> {
    let stage = Json::parse(text).context("project.json is broken")?;
    ensure!(stage.has("children"), LONE_SPRITE);
    let objects = stage_and_sprites(&stage);

    let mut names = Names::default();
    let mut skipped = Skipped::default();
    let mut targets = Vec::new();
    for (layer, object) in objects.iter().enumerate() {
        targets.push(target(object, layer, &mut names, &mut skipped, archive));
    }
    let monitors = monitors::upgrade(&stage, &targets, &mut names);
    targets[STAGE].broadcasts = names.into_messages();

    // The file lists the sprites from back to front, and Scratch 3 lists them as the editor shows them.
    let ranks: Option<Vec<f64>> = objects[1..].iter().map(|sprite| sprite["indexInLibrary"].number()).collect();
    if let Some(ranks) = ranks {
        let rank = |sprite: &Target<'_>| ranks[sprite.layer_order - 1];
        targets[1..].sort_by(|a, b| rank(a).total_cmp(&rank(b)));
    }
    Ok(Upgraded { json: serde_json::to_string(&Project { targets, monitors })?, warning: skipped.warning() })
}

/// The names of all the files that a project may read its costumes and sounds from.
pub fn asset_files(text: &str) -> Vec<String> {
    let list = || Some(stage_and_sprites(&Json::parse(text).ok()?).into_iter().flat_map(assets::files).collect());
    on_large_stack(list).ok().flatten().unwrap_or_default()
}

/// The file's outermost object is the stage. Those of its children that have no name are monitors.
fn stage_and_sprites<'j, 'a>(stage: &'j Json<'a>) -> Vec<&'j Json<'a>> {
    let sprites = stage["children"].items().iter().filter(|child| child.has("objName"));
    std::iter::once(stage).chain(sprites).collect()
}

fn target<'a>(
    object: &Json<'a>,
    layer: usize,
    names: &mut Names,
    skipped: &mut Skipped,
    archive: &Archive,
) -> Target<'a> {
    let is_stage = layer == STAGE;
    let name = if is_stage { "Stage".to_owned() } else { object["objName"].to_string() };
    let mut variables = IndexMap::new();
    for variable in object["variables"].items() {
        let name = variable["name"].to_string();
        variables.insert(names.id(layer, Kind::Variable, &name), (name, variable["value"].scalar()));
    }
    let mut lists = IndexMap::new();
    for list in object["lists"].items() {
        let name = list["listName"].to_string();
        lists.insert(names.id(layer, Kind::List, &name), (name, list["contents"].scalars()));
    }
    Target {
        blocks: scripts::upgrade(&object["scripts"], layer, &name, names, skipped),
        name,
        is_stage,
        variables,
        lists,
        broadcasts: IndexMap::new(),
        costumes: object["costumes"].items().iter().map(|costume| Costume::new(costume, is_stage, archive)).collect(),
        sounds: object["sounds"].items().iter().map(|sound| Sound::new(sound, archive)).collect(),
        layer_order: layer,
        current_costume: object["currentCostumeIndex"].number().unwrap_or(0.0).floor(),
        x: object["scratchX"].number().unwrap_or(0.0),
        y: object["scratchY"].number().unwrap_or(0.0),
        direction: object["direction"].number().unwrap_or(90.0),
        size: object["scale"].number().unwrap_or(1.0) * 100.0,
        visible: object["visible"].boolean().unwrap_or(true),
        draggable: object["isDraggable"].boolean().unwrap_or(false),
        rotation_style: match object["rotationStyle"].to_string().as_str() {
            "none" => "don't rotate",
            "leftRight" => "left-right",
            _ => "all around",
        },
        tempo: object["tempoBPM"].number().unwrap_or(60.0),
    }
}
