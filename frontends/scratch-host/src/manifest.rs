//! The host section of a lowered project: all that the host needs besides the code. Symbols appear by name.

use anyhow::{Context, Result};
use irtool_ir::{HostSection, Module};
use serde::{Deserialize, Serialize};

use super::settings::Settings;

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub targets: Vec<TargetSpec>,
    pub stage: usize,
    /// The targets from back to front.
    pub layers: Vec<usize>,
    pub messages: Vec<String>,
    pub monitors: Vec<MonitorSpec>,
    pub tempo: f64,
    /// Those that TurboWarp has stored in the project.
    #[serde(default, skip_serializing_if = "Settings::is_default")]
    pub settings: Settings,
    /// What reading the project gave cause to warn of.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl Manifest {
    pub fn of(host: Option<&HostSection>) -> Result<Manifest> {
        let host = host.filter(|host| host.name == crate::HOST).context("this is not a Scratch project")?;
        Ok(serde_json::from_str(&host.text)?)
    }

    pub fn to_text(&self) -> String {
        serde_json::to_string_pretty(self).expect("the keys are text") + "\n"
    }

    /// Forgets the scripts, monitors, variables and sprites that a module no longer has.
    pub fn keep_what_exists(&mut self, module: &Module) {
        let has_body = |name: &String| module.symbols.function_named(name).is_some_and(|id| module.bodies.contains(id));
        let exists = |name: &str| module.symbols.lookup(name).is_some();
        let (mut kept, mut positions) = (0, Vec::new());
        for (index, mut target) in std::mem::take(&mut self.targets).into_iter().enumerate() {
            let stays = index == self.stage || exists(&target.instance);
            positions.push(stays.then_some(kept));
            kept += usize::from(stays);
            target.scripts.retain(|script| has_body(&script.entry) && script.test.iter().all(has_body));
            target.data.retain(|(_, symbol)| exists(symbol));
            self.targets.extend(stays.then_some(target));
        }
        let moved = |index: usize| positions.get(index).copied().flatten();
        self.stage = moved(self.stage).unwrap_or_default();
        self.layers = self.layers.iter().filter_map(|&index| moved(index)).collect();
        self.monitors.retain_mut(|monitor| {
            monitor.setter.take_if(|setter| !has_body(setter));
            has_body(&monitor.entry)
                && monitor.list.as_deref().is_none_or(exists)
                && moved(monitor.target).map(|target| monitor.target = target).is_some()
        });
    }

    /// Leaves each target only the costume that it wears, and no sound.
    pub fn strip(&mut self) {
        for target in &mut self.targets {
            let worn = std::mem::take(&mut target.pose.costume);
            target.costumes = target.costumes.get(worn).cloned().into_iter().collect();
            target.sounds.clear();
        }
    }

    /// One sentence for them all, if there are any.
    pub fn missing_assets(&self) -> Option<String> {
        let mut missing = self.targets.iter().flat_map(|target| {
            let costumes = target.costumes.iter().map(|costume| ("costume", &costume.name, &costume.asset));
            let sounds = target.sounds.iter().map(|sound| ("sound", &sound.name, &sound.asset));
            let missing = costumes.chain(sounds).filter(|asset| asset.2.is_none());
            missing.map(|(kind, name, _)| format!("the {kind} {name:?} of {:?}", target.name))
        });
        let which = match (missing.next()?, missing.count()) {
            (first, 0) => format!("{first} is"),
            (first, more) => format!("{first} and {more} more are"),
        };
        let lacks_costume = self.targets.iter().flat_map(|target| &target.costumes).any(|it| it.asset.is_none());
        let effect = if lacks_costume { "; as in Scratch, such a costume is a question mark" } else { "" };
        Some(format!("{which} missing or broken{effect}"))
    }
}

#[derive(Serialize, Deserialize)]
pub struct TargetSpec {
    pub name: String,
    /// The global that holds the original's record, which its scripts take as `self`.
    pub instance: String,
    pub pose: Pose,
    #[serde(default, skip_serializing_if = "OddMembers::is_empty")]
    pub odd_members: OddMembers,
    pub costumes: Vec<Costume>,
    pub sounds: Vec<Sound>,
    /// The name of each variable and list, and its global or field.
    pub data: Vec<(String, String)>,
    pub scripts: Vec<ScriptSpec>,
}

/// The stage's `x`, `y`, `size` and `visible`, where the file gives one a value of the wrong type. Scratch neither checks
/// nor changes those, so the state reports them as they were saved.
pub type OddMembers = serde_json::Map<String, serde_json::Value>;

/// What a clone inherits of where and how its parent stands.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Pose {
    pub x: f64,
    pub y: f64,
    pub direction: f64,
    pub size: f64,
    pub visible: bool,
    pub draggable: bool,
    /// From 0.
    pub costume: usize,
    pub rotation: Rotation,
    pub volume: f64,
}

impl Pose {
    pub fn drawn_direction(&self) -> f64 {
        if self.rotation == Rotation::AllAround { self.direction } else { 90.0 }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rotation {
    AllAround,
    LeftRight,
    Fixed,
}

impl Rotation {
    pub fn named(name: &str) -> Option<Rotation> {
        match name {
            "all around" => Some(Rotation::AllAround),
            "left-right" => Some(Rotation::LeftRight),
            "don't rotate" => Some(Rotation::Fixed),
            _ => None,
        }
    }
}

/// In stage units, with the centre measured from the top left.
#[derive(Clone, Serialize, Deserialize)]
pub struct Costume {
    pub name: String,
    pub size: [f64; 2],
    pub centre: [f64; 2],
    pub vector: bool,
    /// Its file in the project. None if that is missing or broken.
    pub asset: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Sound {
    pub name: String,
    pub milliseconds: f64,
    pub asset: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct ScriptSpec {
    pub hat: Hat,
    pub entry: String,
    /// For an edge-activated hat, the function whose turning true starts the script.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test: Option<String>,
    /// Whether the script may reach a `preempt`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_preemptible: bool,
}

/// Names are in upper case, which is how Scratch matches them.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hat {
    Flag,
    Key(String),
    SpriteClicked,
    StageClicked,
    Backdrop(String),
    Message(String),
    Cloned,
    /// With its opcode.
    Edge(String),
}

impl Hat {
    /// Whether the event starts a running script again, and does not leave it be.
    pub fn restarts(&self) -> bool {
        !matches!(self, Hat::Key(_) | Hat::Cloned | Hat::Edge(_))
    }
}

#[derive(Serialize, Deserialize)]
pub struct MonitorSpec {
    pub opcode: String,
    pub sprite: Option<String>,
    pub params: serde_json::Map<String, serde_json::Value>,
    pub visible: bool,
    /// Scratch sees no change from 0 to -0, and goes on showing the first.
    pub shows_zero: bool,
    pub target: usize,
    /// The function that gives its value, unless it shows a list.
    pub entry: String,
    /// The global or field of that list. One that a function gave to the host could afterwards hold anything.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub list: Option<String>,
    /// For a slider, the function that sets its variable to a number. Being code, it counts for type inference.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setter: Option<String>,
    #[serde(default)]
    pub layout: Layout,
}

/// Where and how a monitor is shown, in stage units from the top left.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// None if the monitor has never been placed.
    pub corner: Option<[f64; 2]>,
    pub style: Style,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Style {
    #[default]
    Normal,
    Large,
    Slider {
        min: f64,
        max: f64,
        is_discrete: bool,
    },
    List {
        size: [f64; 2],
    },
}

impl Style {
    /// Of a list's monitor that has never been resized.
    pub const LIST_SIZE: [f64; 2] = [100.0, 200.0];
}
