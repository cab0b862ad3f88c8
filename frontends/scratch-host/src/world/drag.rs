//! Dragging a sprite with the mouse, as Scratch's player does it.

use super::stage::Stage;
use crate::render::Point;

/// The mouse must move further than this before a press becomes a drag.
const THRESHOLD: f64 = 3.0;

/// A draggable sprite on which the mouse has been pressed.
#[derive(Clone, Copy)]
pub struct Hold {
    pub target: usize,
    pressed_at: Point,
    /// From the mouse to the sprite, once the drag has begun.
    offset: Option<Point>,
}

impl Stage {
    pub(super) fn take_hold(&mut self, target: usize, pressed_at: Point) {
        self.hold = self[target].pose.draggable.then_some(Hold { target, pressed_at, offset: None });
    }

    /// No script can move such a sprite, and no other sprite touches it.
    #[inline]
    pub(super) fn is_dragged(&self, id: usize) -> bool {
        self.hold.is_some_and(|hold| hold.target == id && hold.offset.is_some())
    }

    pub(super) fn drag_to(&mut self, [x, y]: Point) {
        let Some(Hold { target, pressed_at, offset }) = self.hold else { return };
        if offset.is_none() {
            if (x - pressed_at[0]).hypot(y - pressed_at[1]) <= THRESHOLD {
                return;
            }
            self.move_layers(target, f64::INFINITY);
        }
        let pose = self[target].pose;
        let offset = offset.unwrap_or([pose.x - pressed_at[0], pose.y - pressed_at[1]]);
        self.hold = None;
        self.move_to(target, [x + offset[0], y + offset[1]]);
        self.hold = Some(Hold { target, pressed_at, offset: Some(offset) });
    }

    /// Says whether this ends a drag.
    pub(super) fn let_go(&mut self) -> bool {
        self.hold.take().is_some_and(|hold| hold.offset.is_some())
    }
}
