//! Keeps a sprite from leaving the stage, or growing past it. Both go by the costume's rectangle, not its pixels.

use super::{Placement, Point, Rect};
use crate::manifest::{Costume, Pose};

/// How much of a sprite must stay in view.
const FENCE: f64 = 15.0;

/// Where a sprite ends up that is sent to `wanted`.
#[inline]
pub fn fenced(pose: &Pose, costume: &Costume, wanted: Point, stage: Rect) -> Point {
    let half_stage = [stage.right, stage.top];
    // However it is turned, the middle of the costume is no further than this from where the sprite stands.
    let offset: f64 = [0, 1].map(|axis| (costume.centre[axis] - costume.size[axis] / 2.0).abs()).iter().sum();
    let reach = offset * pose.size.abs() * 0.01 + 1.0;
    let is_inside = |axis: usize| wanted[axis].abs() + reach <= half_stage[axis] - FENCE;
    if is_inside(0) && is_inside(1) { wanted } else { near_an_edge(pose, costume, wanted, half_stage) }
}

fn near_an_edge(pose: &Pose, costume: &Costume, wanted: Point, half_stage: [f64; 2]) -> Point {
    let (origin, Rect { left, right, bottom, top }) = (Placement::origin(pose), Placement::of(pose, costume).bounds());
    let inset = ((right - left).min(top - bottom) / 2.0).floor();
    [(0, left, right), (1, bottom, top)].map(|(axis, low, high)| {
        let (step, limit) = (wanted[axis] - origin[axis], half_stage[axis] - FENCE.min(inset));
        if high + step < -limit {
            (origin[axis] - (limit + high)).ceil()
        } else if low + step > limit {
            (origin[axis] + (limit - low)).floor()
        } else {
            wanted[axis]
        }
    })
}

/// The size, in percent, that a sprite gets which asks for `wanted`. Without a stage to fence it in, any size from 0 will do.
pub fn limited_size(costume: &Costume, wanted: f64, stage: Option<Rect>) -> f64 {
    let Some(stage) = stage else { return (wanted / 100.0).max(0.0) * 100.0 };
    let [width, height] = costume.size;
    let least = (5.0 / width).max(5.0 / height).min(1.0);
    let most = (3.0 * stage.right / width).min(3.0 * stage.top / height);
    (wanted / 100.0).max(least).min(most) * 100.0
}
