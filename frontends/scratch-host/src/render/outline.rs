//! The convex outline of a costume, by which Scratch bounces sprites and places their bubbles.

use super::geometry::single;
use super::{Bitmap, Effects, Point};

/// The most rows or columns that are looked at.
const MAX_STEPS: f64 = 4096.0;

/// Its corners, as the column and row of whole units of a costume of this size.
pub fn trace(bitmap: &Bitmap, size: [f64; 2], effects: Effects) -> Vec<Point> {
    let [columns, rows] = size.map(|side| {
        let stride = (side / MAX_STEPS).ceil();
        (0..(side / stride).ceil() as u32).map(move |step| f64::from(step) * stride)
    });
    let covers = |&[column, row]: &Point| {
        bitmap.covers(effects.distort([single(column / size[0]), single(row / size[1])], size), true)
    };
    let (mut left, mut right) = (Vec::new(), Vec::new());
    for row in rows {
        let Some(first) = columns.clone().map(|column| [column, row]).find(covers) else { continue };
        // From the right Scratch counts down from the width, whole or not.
        let last =
            columns.clone().map(|column| [size[0] - 1.0 - column, row]).take_while(|at| at[0] >= 0.0).find(covers);
        extend(&mut left, first, 1.0);
        extend(&mut right, last.unwrap_or(first), -1.0);
    }
    left.append(&mut right);
    left
}

/// Adds a corner to one side, and drops those that it leaves inside.
fn extend(side: &mut Vec<Point>, next: Point, outwards: f64) {
    while let [.., [ax, ay], [bx, by]] = side[..]
        && outwards * ((ax - bx) * (next[1] - by) - (ay - by) * (next[0] - bx)) <= 0.0
    {
        side.pop();
    }
    side.push(next);
}
