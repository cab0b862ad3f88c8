//! What targets touch, and what the stage looks like: the questions that take pixels.

use image::RgbaImage;

use super::stage::Stage;
use super::talk::Speech;
use crate::render::{Figure, Layer, Look, Point, Rect, Words, sense};

/// What the renderer stacks above the backdrop and the pen.
#[derive(Clone, Copy, PartialEq)]
pub enum Drawn {
    Sprite(usize),
    Bubble(usize),
}

/// Where sprites sense each other without fencing. Further out, single precision cannot tell pixels apart.
const UNFENCED: Rect = Rect::centred([(1 << 25) as f64; 2]);

impl Stage {
    pub fn look(&self, id: usize) -> Look {
        let target = &self[id];
        Look { skin: self.skin(id), pose: target.pose, effects: target.effects, outline: target.outline }
    }

    /// From now until its shape changes, Scratch goes by the target's outline, in sensing and stamping too.
    pub(super) fn trace(&mut self, id: usize) {
        if self[id].outline.is_none() && self[id].pose.visible {
            self[id].outline = Some(self.renderer.note_size(self.skin(id), self[id].pose.size));
        }
    }

    /// Drawing a frame has one effect on sensing, which is all that is done until someone looks.
    pub(super) fn note_frame(&mut self) {
        for index in 0..self.layers.len() {
            let id = self.layers[index];
            if self[id].pose.visible {
                self.renderer.note_size(self.skin(id), self[id].pose.size);
            }
        }
    }

    pub fn tight_bounds(&mut self, id: usize) -> Rect {
        self.trace(id);
        self.renderer.bounds(&self.look(id))
    }

    pub fn touches_edge(&mut self, id: usize) -> bool {
        let (Rect { left, right, bottom, top }, stage) = (self.tight_bounds(id), self.edges());
        left < stage.left || right > stage.right || bottom < stage.bottom || top > stage.top
    }

    /// Even while it is hidden.
    pub fn touches_point(&mut self, id: usize, point: Point) -> bool {
        self.renderer.sensed(&self.look(id)).touches(point)
    }

    fn sensing_area(&mut self, id: usize) -> Option<Rect> {
        self.renderer.note_size(self.skin(id), 100.0);
        let range = if self.settings.fencing { self.edges() } else { UNFENCED };
        self.renderer.bounds(&self.look(id)).pixels_within(range)
    }

    /// Those of the other visible targets whose boxes meet an area, and the box around where they do.
    fn meeting(&mut self, id: usize, area: Rect, others: impl Iterator<Item = usize>) -> (Vec<Figure>, Option<Rect>) {
        let (mut figures, mut shared) = (Vec::new(), None);
        for other in others.filter(|&other| other != id) {
            if self[other].pose.visible {
                let look = self.look(other);
                self.renderer.note_size(look.skin, look.pose.size);
                if let Some(overlap) = self.renderer.bounds(&look).snapped().overlap(area) {
                    figures.push(self.renderer.sensed(&look));
                    shared = Some(overlap.union(shared.unwrap_or(overlap)));
                }
            }
        }
        (figures, shared)
    }

    /// The sprite itself or any of its clones.
    pub fn touches_sprite(&mut self, id: usize, sprite: usize) -> bool {
        let Some(area) = self.sensing_area(id) else { return false };
        let clones: Vec<usize> = self.clones.iter().copied().filter(|&clone| self[clone].sprite == sprite).collect();
        let at_rest: Vec<usize> = clones.into_iter().chain([sprite]).filter(|&other| !self.is_dragged(other)).collect();
        let (others, shared) = self.meeting(id, area, at_rest.into_iter());
        shared.filter(|_| self[id].pose.visible).is_some_and(|shared| {
            let own = self.renderer.sensed(&self.look(id));
            sense::touches_any(&own, &others, shared)
        })
    }

    /// With `own_colour`, only its pixels of that colour count.
    pub fn touches_colour(&mut self, id: usize, colour: &[u8], own_colour: Option<&[u8]>) -> bool {
        let Some(area) = self.sensing_area(id) else { return false };
        let sprites = self.drawn.iter().rev().filter_map(|&drawn| match drawn {
            Drawn::Sprite(sprite) => Some(sprite),
            Drawn::Bubble(_) => None,
        });
        let (mut others, by_sprites) = self.meeting(id, area, sprites.collect::<Vec<_>>().into_iter());
        let (pen, (backdrop, by_backdrop)) =
            (self.renderer.sensed_pen(area), self.meeting(id, area, [self.stage].into_iter()));
        // Where there is nothing, there is white.
        let everywhere = Some(area).filter(|_| pen.is_some() || sense::passes_for_white(colour));
        let Some(shared) = [by_sprites, by_backdrop, everywhere].into_iter().flatten().reduce(Rect::union) else {
            return false;
        };
        others.extend(pen.into_iter().chain(backdrop));

        let own = self.renderer.sensed(&self.look(id)).without_ghost();
        sense::touches_colour(&own, own_colour, &others, colour, shared)
    }

    /// The target that a click at a point is for. One on a bubble is the stage's.
    pub fn target_at(&mut self, point: Point) -> usize {
        for drawn in self.drawn.clone().into_iter().rev() {
            match drawn {
                Drawn::Bubble(id) if self.bubble_figure(id).touches(point) => break,
                Drawn::Sprite(id) if self[id].pose.visible && !self[id].effects.is_unseen() => {
                    let is_near = self.renderer.bounds(&self.look(id)).overlap(Rect::at(point)).is_some();
                    if is_near && self.touches_point(id, point) {
                        return id;
                    }
                }
                _ => {}
            }
        }
        self.stage
    }

    fn words(&self, id: usize) -> Words {
        let bubble = &self[id].bubble;
        Words { text: bubble.text.clone().unwrap_or_default().to_string(), is_thought: bubble.kind == Speech::Think }
    }

    fn bubble_figure(&mut self, id: usize) -> Figure {
        self.renderer.bubble(&self.look(id), &self.words(id))
    }

    /// From back to front. Monitors are not among them.
    pub(super) fn visible_layers(&self) -> Vec<Layer> {
        let layer = |&drawn: &Drawn| match drawn {
            Drawn::Sprite(id) => self[id].pose.visible.then(|| Layer::Costume(self.look(id))),
            Drawn::Bubble(id) => Some(Layer::Bubble { speaker: self.look(id), words: self.words(id) }),
        };
        let backdrop = Layer::Costume(self.look(self.stage));
        std::iter::once(backdrop).chain(self.drawn.iter().filter_map(layer)).collect()
    }

    pub fn picture(&mut self) -> RgbaImage {
        self.renderer.paint(&self.visible_layers()).clone()
    }
}
