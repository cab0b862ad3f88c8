//! Keeps a sprite from leaving the stage, or growing past it. Both go by the costume's rectangle, not its pixels.

use irtool_runtime::ops::round;

use crate::scratch::manifest::{Costume, Pose, Rotation};
use crate::scratch::values::radians;

const STAGE: [f64; 2] = [480.0, 360.0];
/// How much of a sprite must stay in view.
const FENCE: f64 = 15.0;

/// Scratch's renderer keeps its geometry in single precision, and whole steps of the result depend on it.
fn single(number: f64) -> f64 {
    f64::from(number as f32)
}

/// The middle and half the extent, on each axis, of the upright box around the costume as it is drawn.
fn bounds(pose: Pose, costume: &Costume, origin: [f64; 2]) -> [(f64, f64); 2] {
    let direction = if pose.rotation == Rotation::AllAround { pose.direction } else { 90.0 };
    let flip = if pose.rotation == Rotation::LeftRight && pose.direction < 0.0 { -1.0 } else { 1.0 };
    let scale = [single(flip * pose.size), single(pose.size)];
    let angle = radians(270.0 - direction);
    let (cos, sin) = (single(angle.cos()), single(angle.sin()));

    let [width, height] = [0, 1].map(|axis| single(costume.size[axis] * scale[axis] / 100.0));
    let [right, down] =
        [0, 1].map(|axis| single((single(costume.centre[axis]) - costume.size[axis] / 2.0) * scale[axis] / 100.0));
    let half = |a: f64, b: f64| (0.5 * single(a)).abs() + (0.5 * single(b)).abs();
    [
        (single(cos * right + sin * down + origin[0]), half(width * cos, height * sin)),
        (single(sin * right - cos * down + origin[1]), half(width * sin, height * cos)),
    ]
}

/// Where a sprite ends up that is sent to `wanted`.
pub fn fenced(pose: Pose, costume: &Costume, wanted: [f64; 2]) -> [f64; 2] {
    let origin = [pose.x, pose.y].map(|coordinate| single(round(coordinate)));
    let edges = bounds(pose, costume, origin).map(|(middle, half)| (middle - half, middle + half));
    let inset = ((edges[0].1 - edges[0].0).min(edges[1].1 - edges[1].0) / 2.0).floor();
    [0, 1].map(|axis| {
        let ((low, high), step) = (edges[axis], wanted[axis] - origin[axis]);
        let limit = STAGE[axis] / 2.0 - FENCE.min(inset);
        if high + step < -limit {
            (origin[axis] - (limit + high)).ceil()
        } else if low + step > limit {
            (origin[axis] + (limit - low)).floor()
        } else {
            wanted[axis]
        }
    })
}

/// The size, in percent, that a sprite gets which asks for `wanted`.
pub fn limited_size(costume: &Costume, wanted: f64) -> f64 {
    let [width, height] = costume.size;
    let least = (5.0 / width).max(5.0 / height).min(1.0);
    let most = (1.5 * STAGE[0] / width).min(1.5 * STAGE[1] / height);
    (wanted / 100.0).max(least).min(most) * 100.0
}
