//! The sprites and their clones, and what changes how they look. Such a change asks for a redraw if it can be seen.

use std::collections::BTreeSet;
use std::rc::Rc;

use irtool_ir::{FuncId, Place};
use irtool_runtime::{Store, ops::round};
use irtool_runtime::{Value, cast};
use rustc_hash::FxHashMap;

use super::drag::Hold;
use super::pen::Pen;
use super::sound::Voice;
use super::talk::Bubble;
use super::threads::Thread;
use super::touch::Drawn;
use crate::manifest::{Costume, Hat, OddMembers, Pose, Sound};
use crate::render::{Detail, Effects, Rect, Renderer, fence};
use crate::settings::Settings;
use crate::values::{units, utf16, wrap};

/// What an original and its clones share.
pub struct Sprite {
    pub name: String,
    /// The original's record, and the pose that it starts in.
    pub original: Value,
    pub pose: Pose,
    pub odd_members: OddMembers,
    /// Where its costumes begin among the renderer's.
    pub first_skin: usize,
    pub sounds: Vec<Sound>,
    pub costume_names: Vec<Value>,
    pub costumes_by_name: FxHashMap<Vec<u16>, usize>,
    pub data: Vec<(String, Place)>,
    pub scripts: Vec<Script>,
    pub scripts_by_hat: FxHashMap<Hat, Vec<usize>>,
}

#[derive(Clone, Copy)]
pub struct Script {
    pub is_preemptible: bool,
    pub entry: FuncId,
    pub test: Option<FuncId>,
}

/// The stage, a sprite or a clone. An original has its sprite's index as its own.
pub struct Target {
    pub sprite: usize,
    /// The record that holds its variables.
    pub instance: Value,
    pub pose: Pose,
    pub effects: Effects,
    /// See [`Stage::trace`].
    pub outline: Option<Detail>,
    pub pen: Pen,
    pub voice: Voice,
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
    /// The same as they are drawn, which can differ since bubbles take up places.
    pub(super) drawn: Vec<Drawn>,
    /// The kinds of edge-activated hat that there are, in the order in which they are tested.
    pub(super) edge_hats: Vec<Hat>,
    pub renderer: Renderer,
    /// Those that are in force.
    pub(crate) settings: Settings,
    /// Deleted clones, whose last script may still be finishing its turn.
    deleted: Vec<usize>,
    vacant: Vec<usize>,
    pub redraw: bool,
    pub(super) hold: Option<Hold>,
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
        Target {
            sprite: index,
            instance: sprite.original.clone(),
            pose: sprite.pose,
            effects: Effects::default(),
            outline: None,
            pen: Pen::default(),
            voice: Voice::default(),
            bubble: Bubble::default(),
            threads: vec![None; sprite.scripts.len()],
            edges: vec![false; sprite.scripts.len()],
        }
    }
}

/// Touching comes first, then `when ... > ...`, and then the extensions.
fn edge_hats(sprites: &[Sprite]) -> Vec<Hat> {
    let opcodes = sprites.iter().flat_map(|sprite| sprite.scripts_by_hat.keys()).filter_map(|hat| match hat {
        Hat::Edge(opcode) => Some((opcode != "event_whentouchingobject", opcode != "event_whengreaterthan", opcode)),
        _ => None,
    });
    opcodes.collect::<BTreeSet<_>>().into_iter().map(|(_, _, opcode)| Hat::Edge(opcode.clone())).collect()
}

impl Stage {
    pub(super) fn new(
        sprites: Vec<Sprite>,
        stage: usize,
        layers: Vec<usize>,
        renderer: Renderer,
        settings: Settings,
    ) -> Stage {
        let named = sprites.iter().enumerate().rev().filter(|&(index, _)| index != stage);
        Stage {
            sprites_by_name: named.map(|(index, sprite)| (utf16(&sprite.name), index)).collect(),
            targets: sprites.iter().enumerate().map(|(index, sprite)| Target::new(index, sprite)).collect(),
            stage,
            clones: Vec::new(),
            drawn: layers.iter().filter(|&&id| id != stage).map(|&id| Drawn::Sprite(id)).collect(),
            layers,
            edge_hats: edge_hats(&sprites),
            renderer,
            settings,
            deleted: Vec::new(),
            vacant: Vec::new(),
            redraw: false,
            hold: None,
            sprites,
        }
    }

    #[inline]
    pub fn edges(&self) -> Rect {
        self.renderer.edges()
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

    /// False for a deleted clone, whose script may still be finishing its turn, and whose index will be used again.
    pub(super) fn is_living(&self, id: usize) -> bool {
        id < self.sprites.len() || self.clones.contains(&id)
    }

    pub fn sprite_named(&self, name: &Value) -> Option<usize> {
        self.sprites_by_name.get(units(name)).copied()
    }

    /// The stage counts too.
    pub fn original_named(&self, name: &str) -> Option<usize> {
        self.sprites.iter().position(|sprite| sprite.name == name)
    }

    pub fn costume_named(&self, id: usize, name: &Value) -> Option<usize> {
        self.sprite(id).costumes_by_name.get(units(&cast::to_str(name.clone()))).copied()
    }

    pub fn costume_name(&self, id: usize) -> Value {
        self.sprite(id).costume_names[self[id].pose.costume].clone()
    }

    #[inline]
    pub(super) fn skin(&self, id: usize) -> usize {
        self.sprite(id).first_skin + self[id].pose.costume
    }

    fn costume(&self, id: usize) -> &Costume {
        self.renderer.costume(self.skin(id))
    }

    pub fn request_redraw(&mut self) {
        self.redraw = true;
    }

    #[inline]
    pub fn change(&mut self, id: usize, change: impl FnOnce(&mut Target)) {
        change(&mut self[id]);
        self.redraw |= self[id].pose.visible;
        if self[id].bubble.drawn {
            self.trace(id);
        }
    }

    /// For the changes that the stage itself ignores.
    fn change_sprite(&mut self, id: usize, change: impl FnOnce(&mut Pose)) {
        if id != self.stage {
            self.change(id, |target| change(&mut target.pose));
        }
    }

    pub fn move_to(&mut self, id: usize, wanted: [f64; 2]) {
        if self.is_dragged(id) {
            return;
        }
        let pose = &self[id].pose;
        let from = [pose.x, pose.y];
        let position =
            if self.settings.fencing { fence::fenced(pose, self.costume(id), wanted, self.edges()) } else { wanted };
        self.change_sprite(id, |pose| [pose.x, pose.y] = position);
        if self[id].pen.is_down && id != self.stage {
            self.draw_from(id, from);
        }
    }

    pub fn turn_to(&mut self, id: usize, direction: f64) {
        if direction.is_finite() {
            self.change_sprite(id, |pose| pose.direction = wrap(direction, -179.0, 180.0));
        }
    }

    pub fn resize(&mut self, id: usize, wanted: f64) {
        let size = fence::limited_size(self.costume(id), wanted, self.settings.fencing.then(|| self.edges()));
        self.change_sprite(id, |pose| pose.size = size);
    }

    pub fn set_visible(&mut self, id: usize, visible: bool) {
        if self[id].pose.visible != visible {
            self[id].outline = None;
        }
        self.change_sprite(id, |pose| pose.visible = visible);
        self.draw_bubble(id);
    }

    /// `index` counts from 0, and wraps.
    pub fn wear(&mut self, id: usize, index: f64) {
        let last = self.sprite(id).costume_names.len() - 1;
        let index = if index.is_finite() { wrap(round(index), 0.0, last as f64) } else { 0.0 };
        self.change(id, |target| {
            if std::mem::replace(&mut target.pose.costume, (index as usize).min(last)) != target.pose.costume {
                target.outline = None;
            }
        });
    }

    pub fn set_effect(&mut self, id: usize, name: &Value, new: impl FnOnce(f64) -> f64) {
        let is_it = |effect: &&str| units(name).iter().map(|&unit| unit | 0x20).eq(effect.bytes().map(u16::from));
        let Some(index) = Effects::NAMES.iter().position(is_it) else { return };
        let value = match (Effects::NAMES[index], new(self[id].effects.0[index])) {
            ("ghost", value) => value.clamp(0.0, 100.0),
            ("brightness", value) => value.clamp(-100.0, 100.0),
            (_, value) => value,
        };
        self[id].outline.take_if(|_| Effects::DISTORTIONS.contains(&index));
        self.change(id, |target| target.effects.0[index] = value);
    }

    pub fn clear_effects(&mut self, id: usize) {
        self.change(id, |target| (target.effects, target.outline) = (Effects::default(), None));
    }

    fn place_in_drawing(&self, id: usize) -> Option<usize> {
        self.drawn.iter().position(|&drawn| drawn == Drawn::Sprite(id))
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
        if let Some(old) = self.place_in_drawing(id) {
            let sprite = self.drawn.remove(old);
            self.drawn.insert(((old as f64 + steps) as usize).min(self.drawn.len()), sprite);
        }
    }

    fn insert_layer(&mut self, id: usize, wanted: f64) {
        let backmost = usize::from(self.layers.first() == Some(&self.stage));
        self.layers.insert(if wanted <= 0.0 { backmost } else { (wanted as usize).min(self.layers.len()) }, id);
    }

    /// None for the stage, or if there are too many.
    pub fn add_clone(&mut self, parent: usize, store: &Store) -> Option<usize> {
        if parent == self.stage || self.clones.len() >= self.settings.max_clones as usize {
            return None;
        }
        let (old, original) = (&self[parent], &self[self[parent].sprite]);
        let clone = Target {
            instance: store.duplicate(old.instance.as_record()?).ok()?,
            pose: Pose { volume: 100.0, ..old.pose },
            // Scratch copies the effects through JSON, which has no infinities and no NaN.
            effects: Effects(old.effects.0.map(|amount| if amount.is_finite() { amount } else { 0.0 })),
            // Scratch takes these from the original, whoever the parent is.
            pen: original.pen,
            voice: original.voice,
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
        // A parent's earlier clones are behind it, so it is found sooner from the front.
        let place = self.drawn.iter().rposition(|&drawn| drawn == Drawn::Sprite(parent));
        let layer = self.layers.iter().rposition(|&other| other == parent);
        self.drawn.insert(place.unwrap_or(0), Drawn::Sprite(id));
        self.insert_layer(id, layer.unwrap_or(0) as f64);
        Some(id)
    }

    /// Whether it was a living clone.
    pub fn remove_clone(&mut self, id: usize) -> bool {
        let Some(age) = self.clones.iter().position(|&clone| clone == id) else { return false };
        self.clones.remove(age);
        if let Some(layer) = self.layer(id) {
            self.layers.remove(layer);
        }
        if let Some(place) = self.place_in_drawing(id) {
            self.drawn.remove(place);
        }
        self.deleted.push(id);
        self.hold.take_if(|hold| hold.target == id);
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
