//! The sprites and their clones, and what changes how they look. Such a change asks for a redraw if it can be seen.

use std::rc::Rc;

use irtool_ir::{FuncId, Place};
use irtool_runtime::ops::round;
use irtool_runtime::{Value, cast};
use rustc_hash::FxHashMap;

use super::fence;
use super::talk::Bubble;
use super::threads::Thread;
use crate::scratch::manifest::{Costume, Hat, Pose};
use crate::scratch::values::{units, utf16, wrap};

const MAX_CLONES: usize = 300;
pub const EFFECTS: [&str; 7] = ["color", "fisheye", "whirl", "pixelate", "mosaic", "brightness", "ghost"];

/// What an original and its clones share.
pub struct Sprite {
    pub name: String,
    /// The original's record, and the pose that it starts in.
    pub original: Value,
    pub pose: Pose,
    pub costumes: Vec<Costume>,
    pub costume_names: Vec<Value>,
    pub costumes_by_name: FxHashMap<Vec<u16>, usize>,
    pub data: Vec<(String, Place)>,
    pub scripts: Vec<Script>,
    pub scripts_by_hat: FxHashMap<Hat, Vec<usize>>,
}

#[derive(Clone, Copy)]
pub struct Script {
    pub entry: FuncId,
    pub test: Option<FuncId>,
}

/// The stage, a sprite or a clone. An original has its sprite's index as its own.
pub struct Target {
    pub sprite: usize,
    /// The record that holds its variables.
    pub instance: Value,
    pub pose: Pose,
    pub effects: [f64; EFFECTS.len()],
    pub bubble: Bubble,
    /// For each script, the thread that last ran it.
    pub threads: Vec<Option<Rc<Thread>>>,
    /// For each script with an edge-activated hat, what its test last gave.
    pub edges: Vec<bool>,
}

pub struct Stage {
    sprites: Vec<Sprite>,
    sprites_by_name: FxHashMap<Vec<u16>, usize>,
    targets: Vec<Target>,
    /// The index of the stage's own target.
    pub stage: usize,
    /// Oldest first.
    pub clones: Vec<usize>,
    /// The living targets, from back to front.
    pub layers: Vec<usize>,
    /// Deleted clones, whose last script may still be finishing its turn.
    deleted: Vec<usize>,
    vacant: Vec<usize>,
    pub redraw: bool,
}

impl std::ops::Index<usize> for Stage {
    type Output = Target;

    fn index(&self, id: usize) -> &Target {
        &self.targets[id]
    }
}

impl std::ops::IndexMut<usize> for Stage {
    fn index_mut(&mut self, id: usize) -> &mut Target {
        &mut self.targets[id]
    }
}

impl Target {
    fn new(index: usize, sprite: &Sprite) -> Target {
        let (threads, edges) = (vec![None; sprite.scripts.len()], vec![false; sprite.scripts.len()]);
        let (effects, bubble) = Default::default();
        Target { sprite: index, instance: sprite.original.clone(), pose: sprite.pose, effects, bubble, threads, edges }
    }
}

impl Stage {
    pub fn new(sprites: Vec<Sprite>, stage: usize, layers: Vec<usize>) -> Stage {
        let targets = sprites.iter().enumerate().map(|(index, sprite)| Target::new(index, sprite)).collect();
        let named = sprites.iter().enumerate().rev().filter(|&(index, _)| index != stage);
        let sprites_by_name = named.map(|(index, sprite)| (utf16(&sprite.name), index)).collect();
        let (clones, deleted, vacant) = Default::default();
        Stage { sprites, sprites_by_name, targets, stage, clones, layers, deleted, vacant, redraw: false }
    }

    pub fn sprite_count(&self) -> usize {
        self.sprites.len()
    }

    pub fn sprite(&self, id: usize) -> &Sprite {
        &self.sprites[self[id].sprite]
    }

    /// The originals, and then the clones.
    pub fn living(&self) -> Vec<usize> {
        (0..self.sprites.len()).chain(self.clones.iter().copied()).collect()
    }

    pub fn sprite_named(&self, name: &Value) -> Option<usize> {
        self.sprites_by_name.get(units(name)).copied()
    }

    pub fn has_hat(&self, hat: &Hat) -> bool {
        self.sprites.iter().any(|sprite| sprite.scripts_by_hat.contains_key(hat))
    }

    pub fn costume_named(&self, id: usize, name: &Value) -> Option<usize> {
        self.sprite(id).costumes_by_name.get(units(&cast::to_str(name.clone()))).copied()
    }

    pub fn costume_name(&self, id: usize) -> Value {
        self.sprite(id).costume_names[self[id].pose.costume].clone()
    }

    fn costume(&self, id: usize) -> &Costume {
        &self.sprite(id).costumes[self[id].pose.costume]
    }

    pub fn request_redraw(&mut self) {
        self.redraw = true;
    }

    pub fn change(&mut self, id: usize, change: impl FnOnce(&mut Target)) {
        change(&mut self[id]);
        self.redraw |= self[id].pose.visible;
    }

    /// For the changes that the stage itself ignores.
    fn change_sprite(&mut self, id: usize, change: impl FnOnce(&mut Pose)) {
        if id != self.stage {
            self.change(id, |target| change(&mut target.pose));
        }
    }

    pub fn move_to(&mut self, id: usize, wanted: [f64; 2]) {
        let position = fence::fenced(self[id].pose, self.costume(id), wanted);
        self.change_sprite(id, |pose| [pose.x, pose.y] = position);
    }

    pub fn turn_to(&mut self, id: usize, direction: f64) {
        if direction.is_finite() {
            self.change_sprite(id, |pose| pose.direction = wrap(direction, -179.0, 180.0));
        }
    }

    pub fn resize(&mut self, id: usize, wanted: f64) {
        let size = fence::limited_size(self.costume(id), wanted);
        self.change_sprite(id, |pose| pose.size = size);
    }

    pub fn set_visible(&mut self, id: usize, visible: bool) {
        self.change_sprite(id, |pose| pose.visible = visible);
        self.draw_bubble(id);
    }

    /// `index` counts from 0, and wraps.
    pub fn wear(&mut self, id: usize, index: f64) {
        let last = self.sprite(id).costumes.len() - 1;
        let index = if index.is_finite() { wrap(round(index), 0.0, last as f64) } else { 0.0 };
        self.change(id, |target| target.pose.costume = (index as usize).min(last));
    }

    pub fn set_effect(&mut self, id: usize, name: &Value, new: impl FnOnce(f64) -> f64) {
        let name = name.to_string().to_lowercase();
        let Some(index) = EFFECTS.iter().position(|&effect| effect == name) else { return };
        let value = match (EFFECTS[index], new(self[id].effects[index])) {
            ("ghost", value) => value.clamp(0.0, 100.0),
            ("brightness", value) => value.clamp(-100.0, 100.0),
            (_, value) => value,
        };
        self.change(id, |target| target.effects[index] = value);
    }

    pub fn clear_effects(&mut self, id: usize) {
        self.change(id, |target| target.effects = Default::default());
    }

    pub fn layer(&self, id: usize) -> Option<usize> {
        self.layers.iter().position(|&other| other == id)
    }

    /// Forwards, or backwards for a negative number.
    pub fn move_layers(&mut self, id: usize, steps: f64) {
        if let Some(old) = self.layer(id).filter(|_| id != self.stage) {
            self.layers.remove(old);
            self.insert_layer(id, old as f64 + steps);
        }
    }

    fn insert_layer(&mut self, id: usize, wanted: f64) {
        let backmost = usize::from(self.layers.first() == Some(&self.stage));
        self.layers.insert(if wanted <= 0.0 { backmost } else { (wanted as usize).min(self.layers.len()) }, id);
    }

    /// None for the stage, or if there are too many.
    pub fn add_clone(&mut self, parent: usize) -> Option<usize> {
        if parent == self.stage || self.clones.len() >= MAX_CLONES {
            return None;
        }
        let old = &self[parent];
        let clone = Target {
            instance: old.instance.as_record()?.duplicate(),
            pose: Pose { volume: 100.0, ..old.pose },
            effects: old.effects,
            edges: old.edges.clone(),
            ..Target::new(old.sprite, self.sprite(parent))
        };
        let id = self.vacant.pop().unwrap_or(self.targets.len());
        self.redraw |= clone.pose.visible;
        match self.targets.get_mut(id) {
            Some(vacant) => *vacant = clone,
            None => self.targets.push(clone),
        }
        self.clones.push(id);
        self.insert_layer(id, self.layer(parent).unwrap_or(0) as f64);
        Some(id)
    }

    /// Whether it was a living clone.
    pub fn remove_clone(&mut self, id: usize) -> bool {
        let Some(age) = self.clones.iter().position(|&clone| clone == id) else { return false };
        self.clones.remove(age);
        self.layers.retain(|&other| other != id);
        self.deleted.push(id);
        self.redraw |= self[id].pose.visible;
        true
    }

    /// Frees what deleted clones held. No script may be running.
    pub fn sweep(&mut self) {
        while let Some(id) = self.deleted.pop() {
            self[id].instance = Value::UNIT;
            self[id].threads.clear();
            self.vacant.push(id);
        }
    }
}
