//! Whether a figure touches another, or a colour, at any whole point of a rectangle.
//!
//! The answers are those of testing every point. The search halves the rectangle recursively, as Warnock's algorithm
//! does, and sets aside each figure that is clear, flat or hidden in a part. It also skips a part whose colours cannot
//! blend to the one sought. So single points are tested only near the edges of shapes, and in pictures with no flat colour.

use super::bitmap::{CLEAR, Pixel, WHITE};
use super::colour::to_byte;
use super::gamut::Gamut;
use super::{Figure, Point, Rect};
use crate::settings::MAX_SIDE;

/// A rectangle with no more points than this is tested point by point.
const LEAF_POINTS: f64 = 32.0;
/// How many of the highest bits of each channel Scratch compares.
const TOUCHED_BITS: [u8; 3] = [5, 5, 4];
const OWN_BITS: [u8; 3] = [6, 6, 6];

#[inline]
fn is_like(a: &[u8], b: &[u8], bits: [u8; 3]) -> bool {
    (0..3).all(|channel| (a[channel] ^ b[channel]) >> (8 - bits[channel]) == 0)
}

pub fn passes_for_white(colour: &[u8]) -> bool {
    is_like(colour, &WHITE, TOUCHED_BITS)
}

/// Without fencing a sprite may have any size, so no more of an area is searched than the largest stage holds.
fn searched(area: Rect) -> Rect {
    area.cropped(MAX_SIDE.into())
}

pub fn touches_any(own: &Figure, others: &[Figure], area: Rect) -> bool {
    overlaps(own, &others.iter().collect::<Vec<_>>(), searched(area))
}

fn overlaps(own: &Figure, others: &[&Figure], area: Rect) -> bool {
    let others: Vec<&Figure> = others.iter().copied().filter(|other| !other.misses(area)).collect();
    if others.is_empty() || own.misses(area) {
        false
    } else if area.points() > LEAF_POINTS {
        area.halves().into_iter().any(|half| overlaps(own, &others, half))
    } else {
        area.any_point(|point| own.touches(point) && others.iter().any(|other| other.touches(point)))
    }
}

/// The first of the others is in front. With `own_colour`, only the figure's pixels of that colour count.
pub fn touches_colour(own: &Figure, own_colour: Option<&[u8]>, others: &[Figure], colour: &[u8], area: Rect) -> bool {
    let stack: Vec<Cover<'_>> = others.iter().map(Cover::Varied).collect();
    ColourSearch { own, own_colour, colour }.search(&stack, searched(area))
}

/// What a figure lays over the rectangle that is being searched.
#[derive(Clone, Copy)]
enum Cover<'a> {
    Flat(Pixel),
    Varied(&'a Figure),
}

struct ColourSearch<'a> {
    own: &'a Figure,
    own_colour: Option<&'a [u8]>,
    colour: &'a [u8],
}

impl ColourSearch<'_> {
    fn search(&self, stack: &[Cover<'_>], area: Rect) -> bool {
        if self.rules_out(area) {
            return false;
        }
        let stack = visible_in(stack, area);
        let shows = |point| is_like(&composite(&stack, point), self.colour, TOUCHED_BITS);
        let is_flat = stack.iter().all(|cover| matches!(cover, Cover::Flat(_)));
        let is_possible = if is_flat { shows([area.left, area.top]) } else { self.may_show(&stack) };
        if !is_possible {
            false
        } else if area.points() > LEAF_POINTS {
            area.halves().into_iter().any(|half| self.search(&stack, half))
        } else {
            area.any_point(|point| shows(point) && self.counts(point))
        }
    }

    fn may_show(&self, stack: &[Cover<'_>]) -> bool {
        let gamuts = stack.iter().map(|cover| match cover {
            Cover::Flat(pixel) => Gamut::of(*pixel),
            Cover::Varied(figure) => figure.gamut(),
        });
        let is_opaque = matches!(stack.last(), Some(Cover::Flat([.., 255])));
        let ground = if is_opaque { Gamut::EMPTY } else { Gamut::of(WHITE) };
        let wanted = [0, 1, 2].map(|channel| {
            let ignored = u8::MAX >> TOUCHED_BITS[channel];
            self.colour[channel] & !ignored..=self.colour[channel] | ignored
        });
        gamuts.fold(ground, Gamut::union).may_blend_to(&wanted, stack.len() + 1)
    }

    fn is_own_colour(&self, pixel: Pixel) -> bool {
        self.own_colour.is_some_and(|wanted| pixel[3] > 0 && is_like(&pixel, wanted, OWN_BITS))
    }

    fn counts(&self, point: Point) -> bool {
        match self.own_colour {
            Some(_) => self.is_own_colour(self.own.colour_at(point)),
            None => self.own.touches(point),
        }
    }

    /// True only if no point of an area [counts](Self::counts).
    fn rules_out(&self, area: Rect) -> bool {
        match self.own_colour {
            Some(_) => self.own.flat_colour(area).is_some_and(|pixel| !self.is_own_colour(pixel)),
            None => self.own.misses(area),
        }
    }
}

/// Leaves out what is clear in an area, and what lies behind something opaque.
fn visible_in<'a>(stack: &[Cover<'a>], area: Rect) -> Vec<Cover<'a>> {
    let mut visible = Vec::with_capacity(stack.len());
    for &cover in stack {
        let cover = match cover {
            Cover::Varied(figure) => figure.flat_colour(area).map_or(cover, Cover::Flat),
            Cover::Flat(_) => cover,
        };
        if !matches!(cover, Cover::Flat(CLEAR)) {
            visible.push(cover);
        }
        if matches!(cover, Cover::Flat([.., 255])) {
            break;
        }
    }
    visible
}

/// What a stack shows at a point, over white. Each step rounds to bytes, as in Scratch.
#[inline]
fn composite(stack: &[Cover<'_>], point: Point) -> [u8; 3] {
    let (mut sum, mut clearness) = ([0; 3], 1.0);
    let mut add = |pixel: Pixel, share: f64| {
        sum.iter_mut().zip(pixel).for_each(|(sum, more)| *sum = to_byte(f64::from(*sum) + f64::from(more) * share));
    };
    let pixels = stack.iter().map(|cover| match cover {
        Cover::Flat(pixel) => *pixel,
        Cover::Varied(figure) => figure.colour_at(point),
    });
    for pixel in pixels.filter(|&pixel| pixel != CLEAR) {
        if let ([red, green, blue, 255], 1.0) = (pixel, clearness) {
            return [red, green, blue];
        }
        add(pixel, clearness);
        clearness *= 1.0 - f64::from(pixel[3]) / 255.0;
        if clearness == 0.0 {
            return sum;
        }
    }
    add(WHITE, clearness);
    sum
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::super::blend::scaled;
    use super::super::{Bitmap, Effects, Placement};
    use super::*;
    use crate::manifest::{Costume, Pose, Rotation};

    /// Blocks of one colour, at several opacities, in any place and direction.
    fn figure(random: &mut Rng) -> Figure {
        let colour = [random.u8(..), random.u8(..), random.u8(..), 255];
        let shades = [CLEAR, colour, colour, scaled(colour, random.u8(..))];
        let blocks: Vec<Pixel> = (0..16).map(|_| shades[random.usize(..4)]).collect();
        let pixels = (0..32 * 32).map(|index| blocks[index / 256 * 4 + index % 32 / 8]).collect();
        let costume = Costume { name: String::new(), size: [32.0; 2], centre: [16.0; 2], vector: false, asset: None };
        let [x, y, direction] = [20, 20, 180].map(|most| random.i32(-most..most).into());
        let (size, rotation) = (random.u8(30..200).into(), Rotation::AllAround);
        let pose = Pose { x, y, direction, size, rotation, visible: true, draggable: false, costume: 0, volume: 0.0 };
        Figure::new(
            Bitmap::new(32, 32, pixels).into(),
            Placement::of(&pose, &costume),
            Effects::default(),
            random.bool(),
        )
    }

    #[test]
    fn a_search_gives_what_testing_every_point_does() {
        let mut random = Rng::with_seed(1);
        let area = Rect::centred([40.0; 2]);
        let mut found = 0;
        for _ in 0..2000 {
            let own = figure(&mut random);
            let others: Vec<Figure> = (0..random.usize(1..5)).map(|_| figure(&mut random)).collect();
            let touches = |point| own.touches(point) && others.iter().any(|other| other.touches(point));
            assert_eq!(touches_any(&own, &others, area), area.any_point(touches));

            let stack: Vec<Cover<'_>> = others.iter().map(Cover::Varied).collect();
            let shown = composite(&stack, [0; 2].map(|_| random.i32(-20..20).into()));
            let colour = shown.map(|level| level.saturating_add_signed(random.i8(-4..4)));
            let shows = |point| own.touches(point) && is_like(&composite(&stack, point), &colour, TOUCHED_BITS);
            let expected = area.any_point(shows);
            assert_eq!(touches_colour(&own, None, &others, &colour, area), expected);
            found += usize::from(expected);
        }
        assert!((200..1800).contains(&found), "{found}");
    }
}
