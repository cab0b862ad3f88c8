//! Finds in a module what its host section names. The section may have been edited, so nothing in it is assumed.

use anyhow::{Context, Result, bail, ensure};
use irtool_hosts::{Pace, RunOptions};
use irtool_ir::{FuncId, HostSection, Place, Symbol, Symbols, Type};
use irtool_runtime::{Machine, Value, text};
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::monitors::Monitor;
use super::stage::{Script, Sprite, Stage};
use crate::assets::Archive;
use crate::manifest::{Hat, Manifest, TargetSpec};
use crate::render::{Fonts, Renderer};
use crate::settings::Settings;
use crate::values::utf16;

/// The hat that each message starts, by the message's name in lower case.
pub type Messages = FxHashMap<Vec<u16>, Hat>;

pub struct Linked {
    pub stage: Stage,
    pub messages: Messages,
    pub monitors: Vec<Monitor>,
    pub tempo: f64,
}

/// Reads only this member of the manifest. None if it is absent or broken.
pub fn stored_settings(host: &HostSection) -> Option<Settings> {
    #[derive(Deserialize)]
    struct Part {
        settings: Option<Settings>,
    }
    serde_json::from_str::<Part>(&host.text).ok()?.settings
}

pub fn link(machine: &Machine, assets: Option<Archive>, options: &RunOptions) -> Result<Linked> {
    let symbols = &machine.image().symbols;
    let manifest = Manifest::of(machine.image().host.as_ref())?;
    let count = manifest.targets.len();
    let mut sorted = manifest.layers.clone();
    sorted.sort_unstable();
    ensure!(sorted.into_iter().eq(0..count), "the layers do not list each target once");
    ensure!(manifest.stage < count, "the stage is not a target");

    let costumes = || manifest.targets.iter().flat_map(|target| &target.costumes);
    ensure!(costumes().flat_map(|costume| costume.size).all(|side| side >= 0.0), "a costume's size is negative");
    let settings = if options.stored_settings { manifest.settings.bounded() } else { Settings::SCRATCH };
    let fonts = if options.pace == Pace::Deterministic { Fonts::BuiltIn } else { Fonts::WithSystem };
    let renderer = Renderer::new(costumes().cloned(), assets, [settings.width, settings.height], fonts);
    let mut skins = 0;
    let sprites = manifest.targets.into_iter().map(|spec| {
        let first_skin = skins;
        skins += spec.costumes.len();
        sprite(machine, spec, first_skin)
    });
    let stage = Stage::new(sprites.collect::<Result<_>>()?, manifest.stage, manifest.layers, renderer, settings);
    // Backwards, so that the first of two alike wins.
    let messages =
        manifest.messages.iter().rev().map(|name| (text::to_lower(&utf16(name)), Hat::Message(name.to_uppercase())));
    let monitors = manifest.monitors.into_iter().map(|spec| {
        ensure!(spec.target < count, "a monitor's target does not exist");
        let list = spec.list.as_ref().map(|symbol| place_named(symbols, symbol)).transpose()?;
        let is_own = |place: Place| {
            matches!(place, Place::Global(_)) || stage.sprite(spec.target).data.iter().any(|datum| datum.1 == place)
        };
        ensure!(list.is_none_or(is_own), "a monitor shows another sprite's list");
        let setter = spec.setter.as_ref().map(|name| function(symbols, name)).transpose()?;
        Ok(Monitor { entry: function(symbols, &spec.entry)?, list, setter, first_row: 0, spec })
    });
    let monitors = monitors.collect::<Result<_>>()?;
    Ok(Linked { stage, messages: messages.collect(), monitors, tempo: manifest.tempo })
}

pub fn place_named(symbols: &Symbols, symbol: &str) -> Result<Place> {
    symbols.lookup(symbol).and_then(Place::named_by).with_context(|| format!("there is no variable {symbol:?}"))
}

fn function(symbols: &Symbols, name: &str) -> Result<FuncId> {
    symbols.function_named(name).with_context(|| format!("there is no function {name:?}"))
}

fn sprite(machine: &Machine, spec: TargetSpec, first_skin: usize) -> Result<Sprite> {
    let symbols = &machine.image().symbols;
    let original: Value = match symbols.lookup(&spec.instance) {
        Some(Symbol::Global(id)) if symbols.globals[id].typ.is_within(Type::RECORD) => machine.store().global(id),
        _ => bail!("there is no global {:?} that holds a record", spec.instance),
    };
    ensure!(spec.pose.costume < spec.costumes.len(), "{:?} wears a costume that it does not have", spec.name);
    let data = spec.data.into_iter().map(|(name, symbol)| match place_named(symbols, &symbol)? {
        Place::Field(id) if Some(symbols.fields[id].shape) != original.typ().shape() => {
            bail!("{symbol:?} is another sprite's")
        }
        place => Ok((name, place)),
    });
    let data = data.collect::<Result<_>>()?;

    let mut scripts = Vec::new();
    let mut scripts_by_hat: FxHashMap<Hat, Vec<usize>> = FxHashMap::default();
    for (index, script) in spec.scripts.into_iter().enumerate() {
        let test = script.test.map(|test| function(symbols, &test)).transpose()?;
        scripts.push(Script { entry: function(symbols, &script.entry)?, test, is_preemptible: script.is_preemptible });
        scripts_by_hat.entry(script.hat).or_default().push(index);
    }
    let costume_names: Vec<Value> =
        spec.costumes.iter().map(|costume| utf16(&costume.name).as_slice().into()).collect();
    let costumes_by_name =
        spec.costumes.iter().enumerate().rev().map(|(index, costume)| (utf16(&costume.name), index)).collect();
    let TargetSpec { name, pose, sounds, odd_members, .. } = spec;
    Ok(Sprite {
        name,
        original,
        pose,
        odd_members,
        first_skin,
        sounds,
        costume_names,
        costumes_by_name,
        data,
        scripts,
        scripts_by_hat,
    })
}
