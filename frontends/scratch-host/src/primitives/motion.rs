//! Position and direction.

use irtool_ir::Type;
use irtool_runtime::Value;
use irtool_runtime::ops::round;

use super::In::{self, *};
use super::{Primitive, Waits};
use crate::manifest::Rotation;
use crate::values::{degrees, is_text, number, radians};
use crate::world::World;

const GLIDE_TO: &[In] = &[Num("SECS"), Text("TO")];

pub fn all() -> Vec<Primitive> {
    let glide_to = Primitive::host("motion_glideto", GLIDE_TO, |world, a| {
        destination(world, &a[1]).is_some_and(|point| world.glide(number(&a[0]), point, a[2].is_true()))
    });
    vec![
        Primitive::host("motion_movesteps", &[Num("STEPS")], |world, a| {
            let (steps, angle) = (number(&a[0]), radians(90.0 - world.pose().direction));
            shift(world, steps * angle.cos(), steps * angle.sin());
        }),
        Primitive::host("motion_gotoxy", &[Num("X"), Num("Y")], |world, a| {
            place(world, [number(&a[0]), number(&a[1])])
        }),
        Primitive::host("motion_setx", &[Num("X")], |world, a| place(world, [number(&a[0]), world.pose().y])),
        Primitive::host("motion_sety", &[Num("Y")], |world, a| place(world, [world.pose().x, number(&a[0])])),
        Primitive::host("motion_changexby", &[Num("DX")], |world, a| {
            place(world, [world.pose().x + number(&a[0]), world.pose().y])
        }),
        Primitive::host("motion_changeyby", &[Num("DY")], |world, a| {
            place(world, [world.pose().x, world.pose().y + number(&a[0])])
        }),
        Primitive::host("motion_goto", &[Text("TO")], |world, a| {
            destination(world, &a[0]).into_iter().for_each(|point| place(world, point));
        }),
        Primitive::host("motion_glidesecstoxy", &[Num("SECS"), Num("X"), Num("Y")], |world, a| {
            world.glide(number(&a[0]), [number(&a[1]), number(&a[2])], a[3].is_true())
        })
        .waiting(Waits::Sometimes),
        glide_to.waiting(Waits::Sometimes),
        Primitive::host("scratch_hold_glide", &[], |world, _| world.hold_wait()),
        Primitive::host("scratch_random_state", &[], |world, _| f64::from(world.random_state)).giving(Type::ORDERED),
        Primitive::host("scratch_glide_on", &[Text("TO"), Num("RANDOM_STATE")], |world, a| {
            // Deterministic mode prescribes that evaluating inputs again draws no number and counts no poll.
            world.random_state = number(&a[1]) as u32;
            world.polls = 0;
            let has_destination = is_text(&a[0], "_random_") || world.position_of(&a[0]).is_some();
            world.resume_held_wait(has_destination)
        }),
        Primitive::host("motion_turnright", &[Num("DEGREES")], |world, a| {
            face(world, world.pose().direction + number(&a[0]))
        }),
        Primitive::host("motion_turnleft", &[Num("DEGREES")], |world, a| {
            face(world, world.pose().direction - number(&a[0]))
        }),
        Primitive::host("motion_pointindirection", &[Num("DIRECTION")], |world, a| face(world, number(&a[0]))),
        Primitive::host("motion_pointtowards", &[Text("TOWARDS")], |world, a| {
            if is_text(&a[0], "_random_") {
                let direction = round(world.random() * 360.0) - 180.0;
                face(world, direction);
            } else if let Some([x, y]) = world.position_of(&a[0]) {
                face(world, 90.0 - degrees((y - world.pose().y).atan2(x - world.pose().x)));
            }
        }),
        Primitive::host("motion_ifonedgebounce", &[], |world, _| bounce(world)),
        Primitive::host("motion_setrotationstyle", &[Text("STYLE")], |world, a| {
            let style = Rotation::named(&a[0].to_string());
            world.stage.change(world.current, |target| target.pose.rotation = style.unwrap_or(target.pose.rotation));
        }),
        Primitive::host("motion_xposition", &[], |world, _| snap(world.pose().x)),
        Primitive::host("motion_yposition", &[], |world, _| snap(world.pose().y)),
        Primitive::host("motion_direction", &[], |world, _| world.pose().direction),
    ]
}

fn place(world: &mut World<'_>, point: [f64; 2]) {
    world.stage.move_to(world.current, point);
}

fn shift(world: &mut World<'_>, dx: f64, dy: f64) {
    place(world, [world.pose().x + dx, world.pose().y + dy]);
}

fn face(world: &mut World<'_>, direction: f64) {
    world.stage.turn_to(world.current, direction);
}

/// Turns away from the first edge that it is on, by at least a little, and then moves back in.
fn bounce(world: &mut World<'_>) {
    const LEAST: f64 = 0.2;
    let (bounds, stage) = (world.stage.tight_bounds(world.current), world.stage.edges());
    let angle = radians(90.0 - world.pose().direction);
    let (right, down) = (angle.cos(), -angle.sin());
    let (right, down) = match () {
        () if bounds.left <= stage.left => (right.abs().max(LEAST), down),
        () if bounds.top >= stage.top => (right, down.abs().max(LEAST)),
        () if bounds.right >= stage.right => (-right.abs().max(LEAST), down),
        () if bounds.bottom <= stage.bottom => (right, -down.abs().max(LEAST)),
        () => return,
    };
    face(world, degrees(down.atan2(right)) + 90.0);
    let bounds = world.stage.tight_bounds(world.current);
    let dx = (stage.left - bounds.left).max(0.0) + (stage.right - bounds.right).min(0.0);
    shift(world, dx, (stage.top - bounds.top).min(0.0) + (stage.bottom - bounds.bottom).max(0.0));
}

fn destination(world: &mut World<'_>, name: &Value) -> Option<[f64; 2]> {
    if is_text(name, "_random_") {
        return Some(world.stage.edges().size().map(|extent| round(extent * (world.random() - 0.5))));
    }
    world.position_of(name)
}

/// Hides the rounding errors of moving.
fn snap(coordinate: f64) -> f64 {
    if (coordinate - round(coordinate)).abs() < 1e-9 { round(coordinate) } else { coordinate }
}
