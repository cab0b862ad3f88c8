//! Rectangles, and where a costume lies on the stage.

use irtool_runtime::ops::round;

use crate::manifest::{Costume, Pose, Rotation};
use crate::values::radians;

/// On the stage, y goes up from the middle. In a costume it goes down, and both run from 0 to 1.
pub type Point = [f64; 2];

/// Scratch's renderer keeps its geometry in single precision, and whole steps and pixels depend on it.
#[inline]
pub fn single(number: f64) -> f64 {
    f64::from(number as f32)
}

/// It includes its edges.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Rect {
    pub left: f64,
    pub right: f64,
    pub bottom: f64,
    pub top: f64,
}

impl Rect {
    pub const fn centred([width, height]: [f64; 2]) -> Rect {
        Rect { left: -width / 2.0, right: width / 2.0, bottom: -height / 2.0, top: height / 2.0 }
    }

    pub fn size(self) -> [f64; 2] {
        [self.right - self.left, self.top - self.bottom]
    }

    pub fn at([x, y]: Point) -> Rect {
        Rect { left: x, right: x, bottom: y, top: y }
    }

    pub fn around(points: impl IntoIterator<Item = Point>) -> Option<Rect> {
        points.into_iter().map(Rect::at).reduce(Rect::union)
    }

    pub fn union(self, other: Rect) -> Rect {
        let (left, bottom) = (self.left.min(other.left), self.bottom.min(other.bottom));
        Rect { left, right: self.right.max(other.right), bottom, top: self.top.max(other.top) }
    }

    pub fn overlap(self, other: Rect) -> Option<Rect> {
        let (left, right) = (self.left.max(other.left), self.right.min(other.right));
        let (bottom, top) = (self.bottom.max(other.bottom), self.top.min(other.top));
        (left <= right && bottom <= top).then_some(Rect { left, right, bottom, top })
    }

    /// Grown to whole numbers.
    pub fn snapped(self) -> Rect {
        Rect { left: self.left.floor(), right: self.right.ceil(), bottom: self.bottom.floor(), top: self.top.ceil() }
    }

    /// Its whole pixels within another, if it has any.
    pub fn pixels_within(self, other: Rect) -> Option<Rect> {
        self.overlap(other).map(Rect::snapped).filter(|area| area.left < area.right && area.bottom < area.top)
    }

    /// Its part nearest to the middle of the stage that is at most `side` wide and high.
    pub fn cropped(self, side: f64) -> Rect {
        let start = |low: f64, high: f64| (-side / 2.0).min(high - side).max(low);
        let (left, bottom) = (start(self.left, self.right), start(self.bottom, self.top));
        Rect { left, right: self.right.min(left + side), bottom, top: self.top.min(bottom + side) }
    }

    /// How many whole points a snapped rectangle has.
    pub fn points(self) -> f64 {
        let [width, height] = self.size();
        (width + 1.0) * (height + 1.0)
    }

    /// Divides the whole points of a snapped rectangle across its longer side.
    pub fn halves(self) -> [Rect; 2] {
        let [width, height] = self.size();
        let half = |side: f64| f64::from(side as u32 / 2);
        if width > height {
            let middle = self.left + half(width);
            [Rect { right: middle, ..self }, Rect { left: middle + 1.0, ..self }]
        } else {
            let middle = self.bottom + half(height);
            [Rect { top: middle, ..self }, Rect { bottom: middle + 1.0, ..self }]
        }
    }

    /// Whether something holds at any whole point of a snapped rectangle.
    pub fn any_point(self, mut holds: impl FnMut(Point) -> bool) -> bool {
        let columns = self.left as i32..self.right as i32 + 1;
        (self.bottom as i32..self.top as i32 + 1).any(|y| columns.clone().any(|x| holds([x.into(), y.into()])))
    }
}

#[derive(Clone, Copy)]
pub struct Placement {
    /// The costume's size before it is scaled.
    pub size: [f64; 2],
    /// From its middle to its left edge and to its bottom, each doubled.
    across: Point,
    down: Point,
    middle: Point,
}

impl Placement {
    pub fn of(pose: &Pose, costume: &Costume) -> Placement {
        let flip = if pose.rotation == Rotation::LeftRight && pose.direction < 0.0 { -1.0 } else { 1.0 };
        let scale = [single(flip * pose.size), single(pose.size)];
        let (sin, cos) = match pose.drawn_direction() {
            // Most sprites are never turned, and the compiler works this one out.
            90.0 => radians(180.0).sin_cos(),
            direction => radians(270.0 - direction).sin_cos(),
        };
        let (sin, cos) = (single(sin), single(cos));

        let [width, height] = [0, 1].map(|axis| single(costume.size[axis] * scale[axis] / 100.0));
        let [right, down] =
            [0, 1].map(|axis| single((single(costume.centre[axis]) - costume.size[axis] / 2.0) * scale[axis] / 100.0));
        let [x, y] = Placement::origin(pose);
        Placement {
            size: costume.size,
            across: [width * cos, width * sin].map(single),
            down: [-height * sin, height * cos].map(single),
            middle: [cos * right + sin * down + x, sin * right - cos * down + y].map(single),
        }
    }

    /// A sprite is drawn at whole coordinates.
    pub fn origin(pose: &Pose) -> Point {
        [pose.x, pose.y].map(|coordinate| single(round(coordinate)))
    }

    pub fn upright(size: [f64; 2], [left, top]: Point) -> Placement {
        let middle = [left + size[0] / 2.0, top - size[1] / 2.0];
        Placement { size, across: [-size[0], 0.0], down: [0.0, -size[1]], middle }
    }

    /// For comparing and hashing.
    pub fn bits(&self) -> [[u64; 2]; 4] {
        [self.size, self.across, self.down, self.middle].map(|pair| pair.map(f64::to_bits))
    }

    pub fn bounds(&self) -> Rect {
        let ([x, y], half) =
            (self.middle, |axis: usize| (0.5 * self.across[axis]).abs() + (0.5 * self.down[axis]).abs());
        Rect { left: x - half(0), right: x + half(0), bottom: y - half(1), top: y + half(1) }
    }

    /// Where the middle of one of the costume's units lies on the stage.
    pub fn place(&self, [column, row]: Point) -> Point {
        let leftwards = single(0.5 - column / self.size[0] - 1.0 / self.size[0] / 2.0);
        let downwards = single(row / self.size[1] - 0.5 + 1.0 / self.size[1] / 2.0);
        [0, 1].map(|axis| single(leftwards * self.across[axis] + downwards * self.down[axis] + self.middle[axis]))
    }

    /// What x, y and 1 add to each coordinate of a point in the costume, measured from its middle.
    pub fn inverse(&self) -> [[f64; 3]; 2] {
        let ([a, b], [c, d], [x, y]) = (self.across, self.down, self.middle);
        let factor = 1.0 / (a * d - b * c);
        [[-d, c, d * x - c * y], [-b, a, b * x - a * y]].map(|row| row.map(|entry| entry * factor))
    }
}
